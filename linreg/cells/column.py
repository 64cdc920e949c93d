"""What is known of a column, and so how one of its cells is read."""

from collections.abc import Callable, Sequence
from typing import Literal, NamedTuple

from linreg.cells.dates import order_of, read_date
from linreg.cells.names import fold, level_key
from linreg.cells.numbers import read_number, unit_fits
from linreg.errors import LinregError, listing, quoted

MISSING_CODES = (-999.0, -999.9, -999.99, -9999.0, -9999.9, -99999.0, -999999.0)
_UNTICKED = ("no", "none", "false", "0", "-")


# number and date are read as numbers. A category is one of the column's levels; text is anything.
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

    def factor(self, unit: str) -> float | None:
        """What a number in this unit is multiplied by, or None if it does not belong here."""
        if unit == "%" and self.fractions:
            return 0.01
        return 1.0 if unit_fits(unit, self.unit, self.name) else None

    @property
    def size(self) -> float:
        """How far from zero its values reach."""
        return max(-self.low, self.high)

    @property
    def missing_codes(self) -> list[float]:
        """-999 means "not measured", unless real values reach a twentieth of the way to it."""
        return [code for code in MISSING_CODES if code < 20 * min(self.low, 0)]

    def read(self, value: object) -> float | str:
        """A typed value as a number, a number of days, or the category that it names."""
        text = str(value)
        if self.is_text:
            return self._level(text, self.categories)
        if self.is_date:
            return self._days(text, self.dates or "ymd")
        number = read_number(text, self.decimal if isinstance(value, str) else ".")
        if not number or number[0] in self.missing_codes:
            raise LinregError(f"{self.name} must be a number, not {quoted(text)}")
        if not (factor := self.factor(number[1])):
            way_out = f"give it in {self.unit}" if self.unit else "give the bare number"
            raise LinregError(f"{quoted(text)} is not in the unit of {self.name}: {way_out}")
        return number[0] * factor

    def _days(self, text: str, order: str) -> float:
        own = order_of(text) if order == "ymd" else order
        days = read_date(text, own) if own and own != "?" else None
        if days is None:
            raise LinregError(f"{self.name} must be a date like 2024-01-31, not {quoted(text)}")
        return days

    def _level(self, text: str, levels: list[str]) -> str:
        if (code := coder(levels)(text)) < len(levels):
            return levels[code]
        from difflib import get_close_matches

        spelt = {fold(level): level for level in levels}
        near = get_close_matches(fold(text), spelt, n=1)
        hint = f" Did you mean {spelt[near[0]]}?" if near else ""
        known = listing([level or "no" for level in levels], most=40)
        raise LinregError(f"{self.name} was never {quoted(text)} in training.{hint} Known: {known}")


def codes_of(levels: Sequence[str]) -> dict[str, int]:
    """Each level's place, under its folded spelling and its looser key. The exact one wins."""
    return {key(level): code for key in (level_key, fold) for code, level in enumerate(levels)}


def coder(levels: Sequence[str]) -> Callable[[str], int]:
    """From any spelling to its place among the levels, or to one past the last."""
    codes = (dict.fromkeys(_UNTICKED, levels.index("")) if "" in levels else {}) | codes_of(levels)
    return lambda text: codes.get(fold(text), codes.get(level_key(text), len(levels)))
