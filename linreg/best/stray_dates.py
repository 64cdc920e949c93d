"""Stray dates: the few that lie far outside all the others, as a mistyped year does.

One of them would become the table's last date, and no earlier date would then be forecast.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd

from linreg.arrays import Floats, Mask

MOST_STRAYS = 5  # These constants are tuned. At most this many rows at each end can be strays.
NEIGHBOURS = 20  # The gap before a stray is compared with the gaps between so many dates.
FEWEST_NEIGHBOURS = 8
STRAY_GAP = 3.0  # A stray's gap is at least this many times the widest gap between neighbours.
LEAST_DAYS = 20  # A mistyped month moves a date further than this.


class Stray(NamedTuple):
    """A row check for the reader, which leaves out the rows whose date is outside these limits."""

    column: str
    low: float
    high: float

    @property
    def cause(self) -> tuple[str, str]:
        """Return the column's name and the reason, as the report of rows left out words them."""
        return self.column, "is far from all the other dates, so is taken as mistyped"

    def __call__(self, frame: pd.DataFrame) -> Mask:
        """Return a flag for each row: whether its date is outside the limits."""
        days = frame[self.column].to_numpy()
        return np.asarray((days < self.low) | (days > self.high))


def stray_check(column: str, sample: pd.DataFrame) -> Stray:
    """Return a check that flags dates lying far before or after those in the sample's `column`."""
    days = sample[column].dropna().to_numpy()
    return Stray(column, low=-_upper_limit(-days), high=_upper_limit(days))


def _upper_limit(days: Floats) -> float:
    """Return the day after which a date counts as mistyped.

    With few dates, it is the largest float.
    """
    distinct, counts = np.unique(days, return_counts=True)
    rows_after = len(days) - counts.cumsum()
    limit = float(np.finfo(float).max)
    for edge in np.flatnonzero(rows_after <= MOST_STRAYS):
        gaps = np.diff(distinct[: edge + 1])[-NEIGHBOURS:]
        if len(gaps) < FEWEST_NEIGHBOURS:
            continue
        unevenness = gaps.max() / np.median(gaps)
        limit = float(distinct[edge] + max(STRAY_GAP * unevenness * gaps.max(), LEAST_DAYS))
        if rows_after[edge] and distinct[edge + 1] > limit:
            break
    return limit
