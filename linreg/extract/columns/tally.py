"""Count what a column's cells were like, and decide its kind, unit, decimal mark and order of
dates.
"""

from collections import Counter
from dataclasses import dataclass, field
from itertools import islice
from typing import NamedTuple

from linreg.cells.column import HIGH_CODES
from linreg.cells.dates import EITHER, ORDERS, SAME, is_serial, order_of
from linreg.cells.months import language_of, month_number
from linreg.cells.names import tidy, words
from linreg.cells.notations import Notation
from linreg.cells.numbers import is_currency, is_unit, unit_fits
from linreg.extract.columns.forms import Form, form

# These constants are tuned. In a column with more different numbers than the first, a repeated word
# is only a stray.
FEW_NUMBERS = 20
MOST_CATEGORIES = 250  # with more, a column is free text
DATES_TRIED = 50  # This many of a column's values are enough to tell whether most are dates.
CLEAR_MAJORITY = 10  # a reading wins if it has over this many cells for each of its rival's
FAR_ABOVE = 5  # 999 means missing only if it is over this many times every other value.
MOST_MONTH_WORDS = 40  # With more, the words of a column are not the months' names.
FEWEST_MONTHS = 3  # A language must match this many months, unless the column is named like dates.
# Losing over this share of the cells is systematic, as losing one month a year is.
SYSTEMATIC = 1 / 15
# A tally keeps an example of each of these. 1,234 and 01/02/2024 read two ways, and 100k was
# multiplied.
AMBIGUOUS = "?"
MULTIPLIED = "multiplied"
_UNITS_OR_MULTIPLIERS = ("m", "mm", "l", "b", "mil", "cr")
_SERIAL_WORDS = {"date", "datum", "fecha"}  # Sales "per day" may be 45,000 too.
_DATE_WORDS = {*_SERIAL_WORDS, "day", "month", "period", "monat", "mes", "mois"}


class Extent(NamedTuple):
    """The range of a column's numbers, and whether they rise or count."""

    low: float = 0.0
    high: float = 0.0
    rising: bool = False
    consecutive: bool = False  # 1, 2, 3, ... in any order
    usual_high: float = 0.0  # the highest that is no code like 999


class Example(NamedTuple):
    line: int
    text: str


@dataclass
class Tally:
    """Counts of the forms of cell in one column. The tallies of several blocks can be added."""

    forms: Counter[Form] = field(default_factory=Counter)
    # each category's spellings, if it was read as text
    values: dict[str, Counter[str]] = field(default_factory=dict)
    # the first ambiguous cell, and the first multiplied one
    examples: dict[str, Example] = field(default_factory=dict)
    # counts of numbers like -99 and 999, missing or not
    codes: Counter[float] = field(default_factory=Counter)
    short_years: set[int] = field(default_factory=set)  # those of dates with only two digits
    span: Extent | None = None
    declared: str = ""  # the unit that its file gives the whole column

    def add(self, other: "Tally", lines_above: int = 0) -> None:
        """Add another tally's counts to this one.

        Its examples' lines are moved down by `lines_above`.
        """
        self.forms.update(other.forms)
        for key, spellings in other.values.items():
            if key not in self.values:
                self.values[key] = Counter()
            for spelling, count in spellings.items():
                self.values[key][spelling] += count
        for concern, (line, text) in other.examples.items():
            self.examples.setdefault(concern, Example(line + lines_above, text))
        self.codes.update(other.codes)
        self.short_years |= other.short_years
        self.declared = self.declared or other.declared
        if self.span and other.span:
            self.span = Extent(
                low=min(self.span.low, other.span.low),
                high=max(self.span.high, other.span.high),
                rising=self.span.rising and other.span.rising,
                consecutive=self.span.consecutive and other.span.consecutive,
                usual_high=max(self.span.usual_high, other.span.usual_high),
            )
        elif other.span:
            self.span = other.span

    def count(self, *kinds: str) -> int:
        """Return how many cells are of any of these kinds."""
        return sum(count for its, count in self.forms.items() if its.kind in kinds)

    def says(self, *what: str) -> int:
        """Return how many cells give any of these codes as evidence of how the column is written.

        For example, "," counts the numbers whose decimal mark must be a comma, "?," those like
        1,234, and "dmy" the dates whose day must come first.
        """
        return sum(count for its, count in self.forms.items() if its.says in what)

    def number_forms(self) -> dict[Form, int]:
        """Return the count of each form of cell that is a number."""
        return {its: count for its, count in self.forms.items() if its.kind == "number"}

    def spellings(self) -> dict[str, str]:
        """Return a dict from each category to its commonest spelling in the cells.

        The keys are the categories' texts without case, padding or leading zeros.
        """
        return {key: tidy(cells.most_common(1)[0][0]) for key, cells in self.values.items()}

    @property
    def mostly_numbers(self) -> bool:
        """Return whether the column has more numbers than cells of text and dates together.

        It is also True if no cell is text or a date, or if the column is in a notation like h:mm.
        """
        others = self.count("text", "date")
        return self.count("number") > others or not others or bool(self.notation)

    @property
    def notation(self) -> Notation:
        """Return the special notation that the column is in, like "h:mm" or "ledger", or "" for
        none.
        """
        if not any(its.hint for its in self.forms):
            return ""
        hints = Counter[str]()
        for its, count in self.forms.items():
            hints[its.hint] += count
        if hints["credit"] and hints["debit"] and self._hints_prevail("credit", "debit"):
            return "ledger"
        strays = self._without_hints("text")
        if hints["years"] > strays and not self._without_hints("number", "date"):
            return "years"
        if hints["mm:ss"] + hints["h:mm"] > self._without_hints("number", "date", "text"):
            return "mm:ss" if hints["mm:ss"] else "h:mm"
        bare = [its for its in self.number_forms() if not its.hint]
        are_whole = all(its.says == "small" and its.plain for its in bare)
        is_a_scale = hints["scale"] and bare and are_whole and self._hints_prevail("scale")
        return "scale" if is_a_scale else ""

    def _without_hints(self, *kinds: str) -> int:
        """Return how many cells of these kinds do not look like a special notation,
        such as h:mm.
        """
        return sum(count for its, count in self.forms.items() if its.kind in kinds and not its.hint)

    def _hints_prevail(self, *hints: str) -> bool:
        """Return whether over half of the cells are numbers, or look like one of these notations.

        Empty and missing cells, and uncalculated formulas, are not counted.
        """
        read = sum(n for its, n in self.forms.items() if its.hint in hints or its.kind == "number")
        return 2 * read > self.count("number", "date", "text")

    @property
    def high_codes(self) -> list[float]:
        """Return the numbers like 999 that mean missing here, because they repeat far above all
        others.
        """
        span = self.span or Extent()
        seen = filter(self.codes.__getitem__, HIGH_CODES)
        codes = [code for code in seen if 0 < FAR_ABOVE * span.usual_high < code]
        return codes if any(self.codes[code] > 1 for code in codes) else []

    @property
    def numeric(self) -> bool:
        """Return whether the column should be read as numbers, and not as categories."""
        notation = self.notation
        if notation and (notation != "scale" or self._without_hints("text") < 2):
            return True
        all_bands = self.forms and all(its.band for its in self.forms)
        if not self.mostly_numbers or all_bands or self._are_postcodes_and_towns():
            return False
        return not self._may_lose_a_category()

    def _may_lose_a_category(self) -> bool:
        """Return whether reading numbers could lose a repeated value like `3+`, in a column of few
        values.
        """
        unit = self.unit
        rows = self.forms.total()
        lost = sum(count for its, count in self.forms.items() if _is_lost(its, unit))
        is_free_text = len(self.values) > min(MOST_CATEGORIES, rows / 2)
        if lost < 2 or is_free_text:
            return False

        rows_known = 0
        different_numbers = 0
        loses_a_repeat = False
        for spellings in self.values.values():
            its = form(_first(spellings))
            count = spellings.total()
            rows_known += count
            if _is_lost(its, unit):
                loses_a_repeat |= count > 1
            elif its.kind == "number":
                different_numbers += 1
        units_vary = unit and lost > rows / 4  # like 2 BHK and 4 Bedroom
        if different_numbers > FEW_NUMBERS and not units_vary:
            return False
        # Values are known only once a pass has read the column as text. Saying yes asks for that.
        return loses_a_repeat or rows_known < rows - self.count("empty")

    def _are_postcodes_and_towns(self) -> bool:
        """Return whether the cells are long whole numbers before varying words, like "42651
        Solingen".
        """
        worded = [its for its in self.number_forms() if its.unit]
        towns = {its.unit for its in worded}
        all_long = all(its.says == "whole" for its in worded)
        return len(towns) > 1 and all_long and bool(self.unit) and not is_unit(self.unit)

    @property
    def unit(self) -> str:
        """Return the commonest unit of the column's numbers, such as "km".

        If having no unit is commonest, it is the unit that the file declares for the column, or
        else "". But if there are several currencies, the commonest of those is returned even then.
        """
        if not any(its.unit for its in self.forms):
            return self.declared
        counts: Counter[str] = Counter()
        for its, count in self.number_forms().items():
            counts[its.unit] += count
        units = list(counts)
        currencies = list(filter(is_currency, units))
        if len(currencies) > 1 and counts[""] == max(counts.values()):
            units = currencies
        commonest = max(units, key=lambda unit: (counts[unit], unit), default="")
        return commonest or self.declared

    def readable(self, name: str) -> int:
        """Return how many cells are numbers whose unit fits a column of this name."""
        unit = self.unit
        numbers = self.number_forms()
        return sum(count for its, count in numbers.items() if unit_fits(its.unit, unit, name))

    @property
    def mixes_scales(self) -> bool:
        """Return whether cells like 1.2m stand beside 800k or 95000, so that m may mean million."""
        if self.unit not in _UNITS_OR_MULTIPLIERS or self.unit == self.declared:
            return False
        large = [its for its in self.forms if its.multiplied or its.says in ("whole", "?,")]
        return bool(large) and not any(its.unit for its in large)

    def mark(self, sep: str) -> str | None:
        """Return the column's decimal mark, "." or ",", or None if both fit and give different
        numbers.

        `sep` is the file's separator.
        """
        dots = self.says(".")
        commas = self.says(",")
        winner = "," if commas > dots else "."
        if not self.says("?.", "?,"):
            return winner
        if dots or commas:
            # One slip like "4,50" must not shrink a column of "45,000" a thousandfold.
            slip = sep == winner == "," and 2 * commas < self.says("?,")
            return None if _disputed(dots, commas) or slip else winner
        # No cell settles it. Where commas separate, dots are decimal, but not in 950 and 1.200.
        grouped_by_dots = self.says("?.") and self.says("small")
        return "." if sep == "," and not grouped_by_dots else None

    def holds_dates(self, name: str) -> bool:
        """Return whether the column should be read as dates.

        It is not if that would lose a systematic part of its rows. 10.2019, 20191031 and 45292 are
        dates only under a name that says so.
        """
        if self.notation:
            return False
        filled = self.count("number", "text", "date")
        language = self.language(name)
        dates = 0
        near_misses = 0  # They are written like dates, with a word that is no month.
        for its, count in self.forms.items():
            has_a_month = its.month and month_number(its.month, language)
            if has_a_month or its.says in (EITHER, SAME, *ORDERS):
                dates += count
            elif its.month:
                near_misses += count
        if dates > filled / 2:
            return near_misses <= max(2, SYSTEMATIC * filled)
        if not named_like_dates(name) or (dates and near_misses):
            return False
        tried = list(map(_first, islice(self.values.values(), DATES_TRIED)))
        serials = sum(map(is_serial, tried))
        if serials and _may_be_serials(name):
            return serials > (1 - SYSTEMATIC) * len(tried)
        return sum(bool(order_of(cell)) for cell in tried) - serials > len(tried) / 2

    def language(self, name: str) -> str:
        """Return the code of the language that names the column's months, or "" for English."""
        months = Counter[str]()
        for its, count in self.forms.items():
            if its.month:
                months[its.month] += count
        if 2 * months.total() <= self.count("number", "text", "date"):
            return ""
        fewest = 1 if named_like_dates(name) else FEWEST_MONTHS
        return language_of(months) if fewest <= len(months) <= MOST_MONTH_WORDS else ""

    @property
    def order(self) -> str | None:
        """Return "dmy" or "mdy" if the cells settle the order of day and month,
        and otherwise None.
        """
        dmy = self.says("dmy")
        mdy = self.says("mdy")
        if _disputed(dmy, mdy):
            return None
        return "dmy" if dmy > mdy else "mdy"


def pooled(tallies: list[dict[str, Tally]]) -> dict[str, Tally]:
    """Return a dict from each column to the sum of its cell counts over all the files.

    `tallies` has a dict for each file. All are keyed by the column's name without case or padding.
    """
    if len(tallies) == 1:
        return tallies[0]
    total = {key: Tally() for of_source in tallies for key in of_source}
    for of_source in tallies:
        for key, tally in of_source.items():
            total[key].add(tally)
    return total


def named_like_dates(name: str) -> bool:
    """Return whether a column's name has a word like date, day or month."""
    return not _DATE_WORDS.isdisjoint(words(name))


def _may_be_serials(name: str) -> bool:
    """Return whether a column's name allows its numbers to be a spreadsheet's serial dates.

    It must say date, and not "year to date", which is an amount.
    """
    own = words(name)
    return not _SERIAL_WORDS.isdisjoint(own) and own[-2:] != ["to", "date"]


def _is_lost(its: Form, unit: str) -> bool:
    """Return whether a cell of this form would be unreadable, or misread, among numbers in this
    unit.
    """
    return its.kind in ("text", "date") or its.band or its.unit not in ("", unit)


def _first(spellings: Counter[str]) -> str:
    return next(iter(spellings))


def _disputed(votes: int, rival_votes: int) -> bool:
    """Return whether neither of two readings clearly wins, as when no cell votes at all."""
    return CLEAR_MAJORITY * min(votes, rival_votes) >= max(votes, rival_votes)
