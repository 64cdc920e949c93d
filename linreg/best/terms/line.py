"""A number as a z-score, flat beyond its range.

Multiplied by a category, it gives each its own slope.
"""

from typing import NamedTuple

from linreg.model.terms import Pair, Rows


class Line(NamedTuple):
    column: str
    low: float
    high: float
    mean: float  # It is also used for a blank cell.
    sd: float

    @property
    def label(self) -> str:
        return f"line({self.column})"

    def columns(self) -> list[str]:
        return [self.column]

    def names(self) -> list[str]:
        return [self.label]

    def pairs(self, rows: Rows) -> list[Pair]:
        math = rows.math
        x = rows.number(self.column)
        x = math.where(math.isnan(x), self.mean, x)
        x = math.minimum(math.maximum(x, self.low), self.high)
        return [(0, (x - self.mean) / self.sd)]
