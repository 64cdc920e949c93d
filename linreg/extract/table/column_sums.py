"""The count, sums and extremes of each numeric column, which add up over blocks of rows."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from linreg.arrays import Floats, Mask
from linreg.cells.column import HIGH_CODES


@dataclass(frozen=True)
class ColumnSums:
    """Of some rows. All but `rows` are arrays, with an entry for each numeric column."""

    rows: int
    count: Any  # of the cells that are numbers
    total: Any
    squares: Any
    low: Any
    high: Any
    rising: Any
    usual_high: Any = np.nan  # the highest that is no code like 999

    def __add__(self, other: "ColumnSums") -> "ColumnSums":
        """`other` holds the later rows."""
        falls_between = other.low <= self.high  # not if either is NaN, for want of numbers
        return ColumnSums(
            rows=self.rows + other.rows,
            count=self.count + other.count,
            total=self.total + other.total,
            squares=self.squares + other.squares,
            low=np.fmin(self.low, other.low),
            high=np.fmax(self.high, other.high),
            rising=self.rising & other.rising & ~falls_between,
            usual_high=np.fmax(self.usual_high, other.usual_high),
        )

    def __sub__(self, other: "ColumnSums") -> "ColumnSums":
        """Extremes cannot be taken back out, so they become unknown."""
        return ColumnSums(
            rows=self.rows - other.rows,
            count=self.count - other.count,
            total=self.total - other.total,
            squares=self.squares - other.squares,
            low=np.nan,
            high=np.nan,
            rising=self.rising,
        )

    @property
    def mean(self) -> Any:
        return self.total / self.count


NO_ROWS = ColumnSums(
    rows=0, count=0, total=0.0, squares=0.0, low=np.nan, high=np.nan, rising=np.True_
)


@np.errstate(all="ignore")
def sums_of(numbers: Floats) -> ColumnSums:
    """`numbers` is (columns, rows), with NaN for what is no number."""
    columns, rows = numbers.shape
    low = np.fmin.reduce(numbers, axis=1, initial=np.nan)
    high = np.fmax.reduce(numbers, axis=1, initial=np.nan)
    count = np.full(columns, rows)
    total = numbers.sum(axis=1)
    squares = np.vecdot(numbers, numbers)
    for i in np.flatnonzero(~np.isfinite(total)):  # only the columns with gaps are copied
        filled = numbers[i][np.isfinite(numbers[i])]
        count[i] = len(filled)
        total[i] = filled.sum()
        squares[i] = filled @ filled
    falls = numbers[:, 1:] <= numbers[:, :-1]  # a step to or from NaN does not count
    rising = ~falls.any(axis=1)
    usual_high = high.copy()
    for i in np.flatnonzero(is_high_code(high)):
        usual_high[i] = np.fmax.reduce(numbers[i][~is_high_code(numbers[i])], initial=0)
    return ColumnSums(rows, count, total, squares, low, high, rising, usual_high)


def is_high_code(numbers: Floats) -> Mask:
    """Return which of these numbers are runs of nines, like 999, that may mean missing."""
    return np.asarray(np.equal.outer(numbers, HIGH_CODES).any(axis=-1))
