"""Stray dates: the few that lie far outside all the others, as a mistyped year does.

One of them would become the table's last date, and no earlier date would then be forecast.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd

from linreg.arrays import Floats, Mask

MOST_STRAYS = 5  # rows, at each end
NEIGHBOURS = 20  # The gap before a stray is compared with the gaps between so many dates.
FEWEST_NEIGHBOURS = 8
STRAY_GAP = 3.0  # times the widest of those gaps, and more where they are uneven
LEAST_DAYS = 20  # A mistyped month moves a date further than this.


class Stray(NamedTuple):
    """A check for the reader: the rows of a block whose date is outside these limits."""

    column: str
    low: float
    high: float

    @property
    def cause(self) -> tuple[str, str]:
        return self.column, "is far from all the other dates, so is taken as mistyped"

    def __call__(self, frame: pd.DataFrame) -> Mask:
        days = frame[self.column].to_numpy()
        return np.asarray((days < self.low) | (days > self.high))


def stray_check(column: str, sample: pd.DataFrame) -> Stray:
    """Return the check with limits that suit a sample of the table's dates."""
    days = sample[column].dropna().to_numpy()
    return Stray(column, low=-_upper_limit(-days), high=_upper_limit(days))


def _upper_limit(days: Floats) -> float:
    """Return the day past which a date is a stray."""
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
