"""How a set of estimates fared: its residuals, its worst rows, and how often its ranges held."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from linreg.cells.arrays import Floats
from linreg.metrics import Residuals, residuals_of

WORST_ROWS = 3


class Miss(NamedTuple):
    source: int
    line: int
    actual: float
    estimate: float


@dataclass(frozen=True)
class Performance:
    """Over one block or many."""

    residuals: Residuals = Residuals()  # noqa: RUF009 (frozen)
    worst: tuple[tuple[int, float, float], ...] = ()  # position, actual, estimate
    inside: int = 0  # rows within their range
    ranged: int = 0  # rows that had one

    def __add__(self, other: "Performance") -> "Performance":
        worst = sorted(self.worst + other.worst, key=lambda row: -abs(row[1] - row[2]))
        counts = self.inside + other.inside, self.ranged + other.ranged
        return Performance(self.residuals + other.residuals, tuple(worst[:WORST_ROWS]), *counts)

    @property
    def coverage(self) -> float | None:
        return self.inside / self.ranged if self.ranged else None

    def shifted(self, start: int) -> "Performance":
        return replace(self, worst=tuple((start + at, y, guess) for at, y, guess in self.worst))


def performance(actual: "pd.Series[float]", found: Floats) -> Performance:
    """`found` has the estimates and, if there are ranges, their ends."""
    values, estimates = np.asarray(actual, np.float64), found[0]
    misses, worst = abs(values - estimates), []
    for _ in range(min(WORST_ROWS, len(misses))):
        row = int(misses.argmax())
        worst.append((int(actual.index[row]), float(values[row]), float(estimates[row])))
        misses[row] = -1
    if len(found) == 1:
        return Performance(residuals_of(values, estimates), tuple(worst))
    inside, ranged = (found[1] <= values) & (values <= found[2]), np.isfinite(found[1])
    counts = int(inside.sum()), int(ranged.sum())
    return Performance(residuals_of(values, estimates), tuple(worst), *counts)
