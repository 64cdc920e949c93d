"""Columns, and the terms that they become: powers and categories."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from linreg.cells import fold
from linreg.errors import MAX_TERMS, LinregError

LOG = 0  # in place of a power, as in the Box-Cox family


class Column(NamedTuple):
    """A column of numbers or, where `levels` is not None, of categories."""

    name: str
    levels: list[str] | None = None  # alphabetical, baseline first; empty until they are known
    unit: str = ""
    decimal: str = "."
    low: float = 0.0
    high: float = 0.0
    degree: int = 1
    centre: float = 0.0  # powers are taken of (x - centre) / scale: raw ones are too alike
    scale: float = 1.0


class Term(NamedTuple):
    """One column of X: a power of a number, or 1 where a row is in a category."""

    column: str
    power: int = 1
    centre: float = 0.0
    scale: float = 1.0
    level: str | None = None  # folded

    def of(self, x: Any) -> Any:
        """The term's value for a number, an array of numbers, or a folded category."""
        if self.level is not None:
            return float(x == self.level)
        value = z = (x - self.centre) / self.scale
        for _ in range(self.power - 1):  # several times faster than ** on arrays
            value = value * z
        return value


def terms_of(columns: Iterable[Column]) -> dict[str, Term]:
    """Each term by its name: `km`, `km^2`, `fuel=Petrol`."""
    terms: dict[str, Term] = {}
    for column in columns:
        name = column.name
        if column.levels is None:
            new = {
                name if k == 1 else f"{name}^{k}": Term(name, k, column.centre, column.scale)
                for k in range(1, column.degree + 1)
            }
        else:
            new = {f"{name}={level}": Term(name, level=fold(level)) for level in column.levels[1:]}
        if clash := terms.keys() & new.keys():
            raise LinregError(f"two terms would be named {min(clash)}: rename that column")
        terms |= new
        check_count(len(terms))
    return terms


def check_count(terms: int) -> None:
    if terms > MAX_TERMS:
        raise LinregError(
            f"the model would have over {MAX_TERMS:,} terms, which is the limit: "
            "choose fewer columns with -x or --exclude"
        )
