"""What is known of a column, and so how one of its cells is read."""

import math
from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import Literal, NamedTuple

from linreg.cells.dates import EITHER, POSIX_CENTURY, order_of, read_date
from linreg.cells.names import fold, level_key
from linreg.cells.notations import Notation, first_year, hours, without_mark
from linreg.cells.numbers import is_missing, read_number, unit_fits
from linreg.errors import LinregError, listing, quoted

# Runs of nines that may stand for "not measured".
LOW_CODES = tuple(-float("9" * whole + end) for whole in range(2, 7) for end in ("", ".9", ".99"))
HIGH_CODES = (999.0, 999.9, 9999.0, 9999.9, 99999.0)
_UNTICKED = ("no", "none", "false", "0", "-")  # what people type for a tick's blank

# A category is one of the column's levels, and text is anything.
Kind = Literal["number", "date", "category", "text"]


class Column(NamedTuple):
    name: str
    kind: Kind = "number"
    levels: list[str] | None = None  # of categories, the baseline first; of text, those learnt
    unit: str = ""
    decimal: str = "."
    low: float = 0.0
    high: float = 0.0
    degree: int = 1
    centre: float = 0.0  # powers are taken of (x - centre) / scale: raw ones are too alike
    scale: float = 1.0
    dates: str | None = None  # of dates, the order of day and month
    fractions: bool = False  # it holds shares of one, so 12% is 0.12
    century: int = POSIX_CENTURY  # of dates, the first year that two digits can stand for
    language: str = ""  # of dates, the code of the one that names their months, if not English
    notation: Notation = ""  # of numbers
    high_codes: list[float] = []  # noqa: RUF012  like 999, if training took it for missing

    @property
    def is_text(self) -> bool:
        return self.kind in ("category", "text")

    @property
    def is_numeric(self) -> bool:
        return self.kind in ("number", "date")

    @property
    def is_date(self) -> bool:
        return self.kind == "date"

    @property
    def categories(self) -> list[str]:
        """The levels, which numbers and dates have none of."""
        return self.levels or []

    @property
    def blank(self) -> float | str:
        return "" if self.is_text else math.nan

    @property
    def size(self) -> float:
        """How far from zero its values reach."""
        return max(-self.low, self.high)

    @property
    def missing_codes(self) -> list[float]:
        """Return the numbers that mean "not measured".

        One like -99 does, unless real values reach a twentieth of the way to it.
        """
        return [code for code in LOW_CODES if code < 20 * min(self.low, 0)] + self.high_codes

    def factor(self, unit: str) -> float | None:
        """What a number in this unit is multiplied by, or None if it does not belong here."""
        if unit == "%" and self.fractions:
            return 0.01
        return 1.0 if unit_fits(unit, self.unit, self.name) else None

    def key_finder(self) -> Callable[[str], str | None]:
        """From any folded spelling, typed or in a file, to its folded level.

        Text that is no level keeps a key of its own. A category that is no level has none.
        """
        levels = tuple(self.categories)
        keys = {spelling: fold(levels[code]) for spelling, code in codes_of(levels).items()}
        if "" in levels:
            keys = dict.fromkeys(_UNTICKED, "") | keys
        takes_any = self.kind == "text"

        def key_of(key: str) -> str | None:
            if key[:1].isdigit() and key not in keys:
                key = level_key(key)
            return keys.get(key, key if takes_any else None)

        return key_of

    def read(self, value: object, may_be_blank: bool = False) -> float | str:
        """A typed value as a number, a number of days, or the category that it names."""
        text = "" if _is_null(value) else str(value).strip()
        if self.is_text:
            return self._read_text(text)
        if self.is_date:
            number = self._read_days(text)
        else:
            number = self._read_number(text, self.decimal if isinstance(value, str) else ".")
        if number is not None and not math.isnan(number):
            return number
        if may_be_blank and (number is not None or is_missing(text)):
            return math.nan
        wanted = "a date like 2024-01-31" if self.is_date else "a number"
        raise LinregError(f"{self.name} must be {wanted}, not {quoted(text)}")

    def number_in(self, text: str) -> float:
        """Return the number or the days in a cell, or NaN if it cannot be read as this column's."""
        try:
            return float(self.read(text, may_be_blank=True))
        except LinregError:
            return math.nan

    def _read_number(self, text: str, mark: str) -> float | None:
        """Return a text's number, None if it has none, or NaN for a code that means missing."""
        if self.unit == "h" and (elapsed := hours(text, self.notation)) is not None:
            return elapsed
        if self.notation == "years" and (year := first_year(text)):
            return year
        bare, sign = without_mark(text, self.notation)
        found = read_number(bare, mark)
        if not found:
            return None
        number, unit = found
        if number in self.missing_codes:
            return math.nan
        factor = self.factor(unit)
        if not factor:
            way_out = f"give it in {self.unit}" if self.unit else "give the bare number"
            raise LinregError(f"{quoted(text)} is not in the unit of {self.name}: {way_out}")
        return sign * number * factor

    def _read_days(self, text: str) -> float | None:
        order = order_of(text, self.language) if self.dates == "ymd" else self.dates
        if order is None or order == EITHER:
            return None
        return read_date(text, order, self.century, self.language)

    def _read_text(self, text: str) -> str:
        key = self.key_finder()(fold(text))
        spelt = {fold(level): level for level in self.categories}
        if key is not None:
            return spelt.get(key, text if key == fold(text) else key)
        from difflib import get_close_matches

        near = get_close_matches(fold(text), spelt, n=1)
        hint = f" Did you mean {spelt[near[0]]}?" if near else ""
        known = listing([level or "no" for level in self.categories], most=40)
        raise LinregError(f"{self.name} was never {quoted(text)} in training.{hint} Known: {known}")


@lru_cache(maxsize=256)
def codes_of(levels: tuple[str, ...]) -> Mapping[str, int]:
    """Each level's place, under its folded spelling and its looser key. The exact one wins."""
    loose = {level_key(level): code for code, level in enumerate(levels)}
    exact = {fold(level): code for code, level in enumerate(levels)}
    return loose | exact


def _is_null(value: object) -> bool:
    """Whether it is NaN, NaT or pandas' NA, told without importing their libraries."""
    return not isinstance(value, str) and str(value) in ("nan", "NaN", "NaT", "<NA>")
