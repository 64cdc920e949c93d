"""A theta for each category: its term is 1 in that category's rows, and 0 in the rest."""

from typing import NamedTuple

from linreg.cells.column import coder
from linreg.terms import Pair, Rows


class Category(NamedTuple):
    column: str
    levels: list[str]
    baseline: str | None = None  # the category with no theta

    @property
    def label(self) -> str:
        return self.column

    def columns(self) -> list[str]:
        return [self.column]

    def names(self) -> list[str]:
        return [f"{self.column}={level}" for level in self.levels]

    def pairs(self, rows: Rows) -> list[Pair]:
        known = self.levels if self.baseline is None else [*self.levels, self.baseline]
        code = coder(known)
        return [(rows.mapped(self.column, lambda text: min(code(text), len(self.levels))), 1.0)]
