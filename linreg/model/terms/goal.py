"""The target as a last column of the design matrix, under a name that no term can have."""

from typing import NamedTuple

from linreg.model.terms import Pair, Rows


class Goal(NamedTuple):
    column: str
    logged: bool = False

    @property
    def label(self) -> str:
        """Return a name that starts with a space, which no column's name can, since those are
        stripped.
        """
        return " the log of the target" if self.logged else " the target"

    def columns(self) -> list[str]:
        return [self.column]

    def names(self) -> list[str]:
        return [self.label]

    def pairs(self, rows: Rows) -> list[Pair]:
        target = rows.number(self.column)
        return [(0, rows.math.log(target) if self.logged else target)]
