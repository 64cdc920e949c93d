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
    """How a column is read, and what training learnt of it. docs/thetas-file.md describes each
    field.
    """

    name: str
    kind: Kind = "number"
    levels: list[str] | None = None  # the categories, baseline first; or the texts that have thetas
    unit: str = ""
    decimal: str = "."
    low: float = 0.0
    high: float = 0.0
    degree: int = 1
    # Powers are taken of (x - centre) / scale, since raw ones are nearly collinear.
    centre: float = 0.0
    scale: float = 1.0
    dates: str | None = None  # for dates, the order of day and month
    fractions: bool = False  # it holds shares of one, so 12% is 0.12
    century: int = POSIX_CENTURY  # for dates, the first year that two digits can stand for
    language: str = ""  # for dates, the code of their months' language, if not English
    notation: Notation = ""  # for numbers, any special way of writing them
    # These numbers, like 999, were taken to mean missing.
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
        """Return the column's levels, which is an empty list for numbers and dates."""
        return self.levels or []

    @property
    def blank(self) -> float | str:
        """Return the value that stands for a missing cell: "" for text, and otherwise NaN."""
        return "" if self.is_text else math.nan

    @property
    def size(self) -> float:
        """Return the largest absolute value in the training range."""
        return max(-self.low, self.high)

    @property
    def missing_codes(self) -> list[float]:
        """Return the numbers that mean "not measured" in this column.

        One like -99 does, unless real values reach a twentieth of the way to it.
        """
        return [code for code in LOW_CODES if code < 20 * min(self.low, 0)] + self.high_codes

    def factor(self, unit: str) -> float | None:
        """Return what a number in this unit is multiplied by, or None if the unit does not fit the
        column.
        """
        if unit == "%" and self.fractions:
            return 0.01
        return 1.0 if unit_fits(unit, self.unit, self.name) else None

    def key_finder(self) -> Callable[[str], str | None]:
        """Return a function that maps a cell's text to the name of the category that it spells.

        Both are without case or padding. For text that spells none, the function gives None if the
        column has a fixed set of categories, and otherwise that text, with any number in a standard
        form such as 2134 for 02134.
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
        """Return a typed value as a number, as days since 1970, or as the category that it names.

        A value that cannot be read raises LinregError. With `may_be_blank`, a missing number gives
        NaN.
        """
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
        if number is not None:
            raise LinregError(f"{quoted(text)} in {self.name} is a code for missing")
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
        """Return a date as days since 1970, None if it cannot be read, or NaN if it stands for no
        date.
        """
        order = order_of(text, self.language) if self.dates == "ymd" else self.dates
        if order is None or order == EITHER:
            return None
        return read_date(text, order, self.century, self.language)

    def _read_text(self, text: str) -> str:
        """Return the level that a text spells, or the text itself.

        An unseen category raises LinregError.
        """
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
    """Return a mapping from the spellings of each category in `levels` to its index there.

    The spellings are its text without case or padding, and that text without leading zeros too. If
    two categories share one, the former kind wins.
    """
    loose = {level_key(level): code for code, level in enumerate(levels)}
    exact = {fold(level): code for code, level in enumerate(levels)}
    return loose | exact


def _is_null(value: object) -> bool:
    """Return whether a value is NaN, NaT or pandas' NA, without importing their libraries."""
    return not isinstance(value, str) and str(value) in ("nan", "NaN", "NaT", "<NA>")
