"""A theta for each value of a number that repeats, such as a shop's number, or for each day."""

from typing import NamedTuple

from linreg.cells.dates import written
from linreg.model.terms import Pair, Rows


class Codes(NamedTuple):
    """A term with an indicator for each of these values of a numeric column."""

    column: str
    values: list[float]
    by_day: bool = False  # the numbers are dates, and their time of day is ignored

    @property
    def label(self) -> str:
        return f"code({self.column})"

    def columns(self) -> list[str]:
        return [self.column]

    def names(self) -> list[str]:
        shown = written if self.by_day else repr
        return [f"{self.label}={shown(value).removesuffix('.0')}" for value in self.values]

    def pairs(self, rows: Rows) -> list[Pair]:
        codes = {value: code for code, value in enumerate(self.values)}
        none = len(self.values)
        return [(rows.mapped(self.column, lambda x: codes.get(x, none), whole=self.by_day), 1.0)]
