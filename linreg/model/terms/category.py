"""A theta for each category: its term is 1 in that category's rows, and 0 in the rest."""

from typing import Any, NamedTuple

from linreg.cells.column import codes_of
from linreg.model.terms import Pair, Rows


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
        none = len(self.levels)
        # The baseline is listed too, or a looser spelling of it could match another level.
        baseline = () if self.baseline is None else (self.baseline,)
        codes = codes_of((*self.levels, *baseline))
        return [(rows.mapped(self.column, lambda text: codes.get(text, none)), 1.0)]

    def is_new(self, rows: Rows) -> Any:
        """Return, for each row, whether its cell is none of the levels that have a theta."""
        [(codes, _)] = rows.pairs(self)
        return codes == len(self.levels)
