"""A number as a z-score, flat beyond its range. Times a category, it is that one's own slope."""

from typing import NamedTuple

from linreg.model.terms import Pair, Rows


class Line(NamedTuple):
    column: str
    low: float
    high: float
    mean: float  # also stands in for a blank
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
