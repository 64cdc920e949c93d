"""Check whether ranges held as often for low and for high estimates as they did on average."""

import math
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from linreg.arrays import Floats, Mask

LEVEL = 0.95  # the level of the range whose coverage is measured
MOST_ROWS = 8192  # At most this many rows are kept for the check.
SHORT = 0.90  # A fifth is clearly short if its coverage is under this,
CLEARLY = 3.0  # and is also this many binomial standard errors under the level.


class Fifth(NamedTuple):
    """A fifth of the rows, taken in the order of their estimates."""

    low: float  # its lowest estimate
    high: float
    coverage: float


@dataclass(frozen=True)
class Hits:
    """A bounded sample of rows: every `stride`th row's estimate, with 1 if its range held and else
    0.
    """

    rows: Floats = field(default_factory=lambda: np.zeros((0, 2)))
    stride: int = 1  # a power of two

    def __add__(self, other: "Hits") -> "Hits":
        stride = max(self.stride, other.stride)
        rows = np.vstack([each.rows[:: stride // each.stride] for each in (self, other)])
        return Hits(rows[::2], 2 * stride) if len(rows) > MOST_ROWS else Hits(rows, stride)

    def short_fifth(self) -> Fifth | None:
        """Return the fifth of the rows, ranked by estimate, whose prediction intervals held least
        often.

        The result has that fifth's lowest and highest estimates, and its coverage as a share. It is
        None if there are under five rows, or unless that coverage is both under `SHORT` and more
        than `CLEARLY` binomial standard errors under the nominal `LEVEL`.
        """
        if len(self.rows) < 5:
            return None
        in_order = self.rows[self.rows[:, 0].argsort(kind="stable")]
        worst = min(np.array_split(in_order, 5), key=lambda fifth: fifth[:, 1].mean())
        estimates, held = worst.T
        error = math.sqrt(LEVEL * (1 - LEVEL) / len(held))
        if held.mean() >= min(SHORT, LEVEL - CLEARLY * error):
            return None
        return Fifth(float(estimates[0]), float(estimates[-1]), float(held.mean()))


def hits_of(estimates: Floats, is_inside: Mask, has_range: Mask) -> Hits:
    """Return a `Hits` sample of evenly spaced rows, as pairs of an estimate and a 1 or 0.

    The 1 means that the actual value was inside its prediction interval. Rows with no interval are
    left out.
    """
    stride = 1 << (len(estimates) // MOST_ROWS).bit_length()
    rows = np.column_stack([estimates[::stride], is_inside[::stride]])
    return Hits(rows[has_range[::stride]], stride)
