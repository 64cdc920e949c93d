"""What a column's cells were like, and so its kind, unit, decimal mark or order of dates."""

from collections import Counter
from dataclasses import dataclass, field
from itertools import islice
from typing import NamedTuple

from linreg.cells.dates import EITHER, ORDERS, SAME, order_of
from linreg.cells.names import tidy, words
from linreg.cells.numbers import is_currency, is_unit, unit_fits
from linreg.extract.columns.forms import Form, form

FEW_NUMBERS = 20
MOST_CATEGORIES = 250
_DATE_WORDS = {"date", "day", "month", "period", "datum", "monat", "fecha", "mes", "mois"}


class Extent(NamedTuple):
    """Of a column's numbers."""

    low: float = 0.0
    high: float = 0.0
    rising: bool = False
    consecutive: bool = False  # 1, 2, 3, ... in any order


@dataclass
class Tally:
    forms: Counter[Form] = field(default_factory=Counter)
    values: dict[str, Counter[str]] = field(default_factory=dict)  # spellings, if read as text
    examples: dict[str, tuple[int, str]] = field(default_factory=dict)  # of doubts: line and text
    codes: set[float] = field(default_factory=set)  # like -999
    short_years: set[int] = field(default_factory=set)  # those of dates with only two digits
    span: Extent | None = None
    declared: str = ""  # the unit that its file gives the whole column

    def add(self, other: "Tally", lines_above: int = 0) -> None:
        self.forms.update(other.forms)
        for key, spellings in other.values.items():
            if key not in self.values:
                self.values[key] = Counter()
            for spelling, count in spellings.items():
                self.values[key][spelling] += count
        for doubt, (line, text) in other.examples.items():
            self.examples.setdefault(doubt, (line + lines_above, text))
        self.codes |= other.codes
        self.short_years |= other.short_years
        self.declared = self.declared or other.declared
        if (a := self.span or other.span) and (b := other.span or a):
            ends = min(a.low, b.low), max(a.high, b.high)
            self.span = Extent(*ends, a.rising and b.rising, a.consecutive and b.consecutive)

    def count(self, *kinds: str) -> int:
        return sum(count for form, count in self.forms.items() if form.kind in kinds)

    def says(self, *what: str) -> int:
        return sum(count for form, count in self.forms.items() if form.says in what)

    def spellings(self) -> dict[str, str]:
        """Each category by its key, in its most common spelling."""
        return {key: tidy(cells.most_common(1)[0][0]) for key, cells in self.values.items()}

    @property
    def mostly_numbers(self) -> bool:
        """Most filled cells are numbers, or there is nothing to tell by."""
        others = self.count("text", "date")
        return self.count("number") > others or not others

    @property
    def numeric(self) -> bool:
        """Unless that would cost a repeated value, like `3+` or `Loft`, in a column of few."""
        if not self.mostly_numbers or (self.forms and all(form.band for form in self.forms)):
            return False
        if self._are_postcodes_and_towns():
            return False
        unit, rows = self.unit, self.forms.total()
        lost = sum(count for form, count in self.forms.items() if _is_lost(form, unit))
        if lost < 2 or len(self.values) > min(MOST_CATEGORIES, rows / 2):
            return True
        counts = [(form(next(iter(cells))), cells.total()) for cells in self.values.values()]
        numbers = sum(its.kind == "number" and not _is_lost(its, unit) for its, _ in counts)
        if numbers > FEW_NUMBERS and not (unit and 4 * lost > rows):
            return True
        # Values are known only once a pass has read the column as text, so ask for that.
        known = sum(count for _, count in counts) >= rows - self.count("empty")
        return known and not any(count > 1 and _is_lost(its, unit) for its, count in counts)

    def _are_postcodes_and_towns(self) -> bool:
        """Long whole numbers before several words, the commonest of which is no known unit."""
        numbers = [its for its in self.forms if its.kind == "number" and its.unit]
        words = {its.unit for its in numbers}
        all_long = all(its.says == "whole" for its in numbers)
        return len(words) > 1 and all_long and bool(self.unit) and not is_unit(self.unit)

    @property
    def unit(self) -> str:
        """The most common, which may be none; but two currencies are not both bare numbers."""
        units: Counter[str] = Counter()
        for its, count in self.forms.items():
            units[its.unit] += count * (its.kind == "number")
        if sum(map(is_currency, units)) > 1 and units[""] == max(units.values()):
            units = Counter({unit: count for unit, count in units.items() if is_currency(unit)})
        return max(units, key=lambda unit: (units[unit], unit), default="") or self.declared

    def readable(self, name: str) -> int:
        unit = self.unit
        numbers = ((form, n) for form, n in self.forms.items() if form.kind == "number")
        return sum(count for form, count in numbers if unit_fits(form.unit, unit, name))

    @property
    def mixes_scales(self) -> bool:
        """Whether 1.2m stands beside 800k or 95000, and so may be millions, not metres."""
        if self.unit not in ("m", "mm", "l", "b", "mil", "cr") or self.unit == self.declared:
            return False
        large = {f.unit for f in self.forms if f.multiplied or f.says in ("whole", "?,")}
        return large == {""}

    def mark(self, sep: str) -> str | None:
        """The decimal mark, or None where two readings fit and differ."""
        dots, commas = self.says("."), self.says(",")
        winner = "," if commas > dots else "."
        if not self.says("?.", "?,"):
            return winner
        if dots or commas:
            # One slip like "4,50" must not shrink a column of "45,000" a thousandfold.
            slip = sep == winner == "," and 2 * commas < self.says("?,")
            return None if _disputed(dots, commas) or slip else winner
        grouped_by_dots = self.says("?.") and self.says("small")
        return "." if sep == "," and not grouped_by_dots else None

    def holds_dates(self, name: str) -> bool:
        """10.2019 and 20191031 are dates only under a name that says so."""
        if 2 * self.says(EITHER, SAME, *ORDERS) > self.count("number", "text", "date"):
            return True
        some = [next(iter(spellings)) for spellings in islice(self.values.values(), 50)]
        return named_like_dates(name) and 2 * sum(map(bool, map(order_of, some))) > len(some)

    @property
    def order(self) -> str | None:
        """Of day and month, if the cells settle it."""
        dmy, mdy = self.says("dmy"), self.says("mdy")
        return None if _disputed(dmy, mdy) else "dmy" if dmy > mdy else "mdy"


def pooled(tallies: list[dict[str, Tally]]) -> dict[str, Tally]:
    """One tally for each column, over all the files."""
    if len(tallies) == 1:
        return tallies[0]
    total = {key: Tally() for of_source in tallies for key in of_source}
    for of_source in tallies:
        for key, tally in of_source.items():
            total[key].add(tally)
    return total


def named_like_dates(name: str) -> bool:
    return not _DATE_WORDS.isdisjoint(words(name))


def _is_lost(its: Form, unit: str) -> bool:
    """Whether a real value would be unreadable, or might be misread, in a column of this unit."""
    return its.kind in ("text", "date") or its.band or its.unit not in ("", unit)


def _disputed(a: int, b: int) -> bool:
    return 10 * min(a, b) >= max(a, b)
