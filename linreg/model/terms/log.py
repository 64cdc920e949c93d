"""The natural log of a number."""

from typing import NamedTuple

from linreg.errors import LinregError
from linreg.model.terms import Pair, Rows


class Log(NamedTuple):
    column: str

    @property
    def label(self) -> str:
        return f"log({self.column})"

    def columns(self) -> list[str]:
        return [self.column]

    def names(self) -> list[str]:
        return [self.label]

    def pairs(self, rows: Rows) -> list[Pair]:
        try:
            return [(0, rows.math.log(rows.number(self.column)))]
        except ValueError:  # typed values only: a file's rows are left out as they are read
            raise LinregError(f"{self.column} must be above 0: the model takes its log") from None
