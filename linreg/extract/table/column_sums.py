"""The count, sums and extremes of each numeric column, which add up over blocks of rows."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from linreg.arrays import Floats, Mask
from linreg.cells.column import HIGH_CODES

FIRST_ROWS = 32  # Nearly every column falls within so many rows, and need not be searched further.
_HIGH_CODES = np.array(HIGH_CODES)
Extremes = tuple[Floats, Floats]  # each column's lowest number, and its highest


@dataclass(frozen=True)
class ColumnSums:
    """Totals and extremes over some rows. All but `rows` have an entry for each numeric column."""

    rows: int
    count: Any  # of the cells that are numbers
    total: Any
    squares: Any
    low: Any
    high: Any
    rising: Any  # whether each number is greater than the one before
    usual_high: Any = np.nan  # the highest that is no code like 999

    def __add__(self, other: "ColumnSums") -> "ColumnSums":
        """Return the sums over both sets of rows, of which `other` holds the later."""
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
        """Return the sums without the `other` rows.

        Extremes cannot be taken back out, so they become NaN.
        """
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
def sums_of(numbers: Floats, extremes: Extremes | None = None) -> ColumnSums:
    """Return each column's count, sums and extremes.

    `numbers` is (columns, rows), with NaN for blanks. Its `extremes` may be given, if known.
    """
    columns, rows = numbers.shape
    low, high = extremes or (
        np.fmin.reduce(numbers, axis=1, initial=np.nan),
        np.fmax.reduce(numbers, axis=1, initial=np.nan),
    )
    count = np.full(columns, rows)
    total = numbers.sum(axis=1)
    squares = np.vecdot(numbers, numbers)
    for i in np.flatnonzero(~np.isfinite(total)):  # only the columns with gaps are copied
        filled = numbers[i][np.isfinite(numbers[i])]
        count[i] = len(filled)
        total[i] = filled.sum()
        squares[i] = filled @ filled
    rising = _rises(numbers[:, :FIRST_ROWS])
    if rising.any():
        rising[rising] = _rises(numbers[rising])
    usual_high = high.copy()
    for i in np.flatnonzero(is_high_code(high)):
        usual_high[i] = np.fmax.reduce(numbers[i][~is_high_code(numbers[i])], initial=0)
    return ColumnSums(rows, count, total, squares, low, high, rising, usual_high)


def _rises(numbers: Floats) -> Mask:
    """Return a flag for each column: whether each of its numbers is above the one before.

    `numbers` has the shape (columns, rows). A step to or from NaN is ignored.
    """
    falls = numbers[:, 1:] <= numbers[:, :-1]
    return np.asarray(~falls.any(axis=1))


def is_high_code(numbers: Floats) -> Mask:
    """Return a flag for each number: whether it is a run of nines, like 999, that
    may mean missing.
    """
    return np.asarray((numbers[:, None] == _HIGH_CODES).any(axis=1))
