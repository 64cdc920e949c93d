"""How a set of estimates fared: its residuals, its worst rows, and how often its ranges held."""

from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from linreg.cells.arrays import Floats
from linreg.evaluating.coverage import Hits, hits_of
from linreg.extract import LINES_IN_SOURCE
from linreg.metrics import Residuals, residuals_of

WORST_ROWS = 3


class Miss(NamedTuple):
    source: int
    line: int
    actual: float
    estimate: float

    @property
    def size(self) -> float:
        return abs(self.actual - self.estimate)

    def shifted(self, start: int) -> "Miss":
        """From its line in a block, to its source and its line there."""
        source, line = divmod(start + self.line, LINES_IN_SOURCE)
        return self._replace(source=self.source + source, line=line)


@dataclass(frozen=True)
class Performance:
    """Over one block or many."""

    residuals: Residuals = Residuals()  # noqa: RUF009 (it is frozen)
    worst: tuple[Miss, ...] = ()
    inside: int = 0  # rows within their range
    ranged: int = 0  # rows that had one
    hits: Hits = field(default_factory=Hits)

    def __add__(self, other: "Performance") -> "Performance":
        worst = sorted(self.worst + other.worst, key=lambda miss: -miss.size)
        return Performance(
            self.residuals + other.residuals,
            worst=tuple(worst[:WORST_ROWS]),
            inside=self.inside + other.inside,
            ranged=self.ranged + other.ranged,
            hits=self.hits + other.hits,
        )

    @property
    def coverage(self) -> float | None:
        return self.inside / self.ranged if self.ranged else None

    def shifted(self, start: int) -> "Performance":
        return replace(self, worst=tuple(miss.shifted(start) for miss in self.worst))


def performance(actual: "pd.Series[float]", found: Floats) -> Performance:
    """`found` has the estimates and, if there are ranges, their ends."""
    values = actual.to_numpy(float)
    estimates, *ends = found
    sizes = abs(values - estimates)
    worst = []
    for _ in range(min(WORST_ROWS, len(sizes))):  # quicker than sorting them all
        row = sizes.argmax()
        sizes[row] = -1
        miss = Miss(0, 0, float(values[row]), float(estimates[row]))
        worst.append(miss.shifted(int(actual.index[row])))
    result = Performance(residuals_of(values, estimates), tuple(worst))
    if not ends:
        return result
    lower, upper = ends
    inside = (lower <= values) & (values <= upper)
    has_range = np.isfinite(lower)
    hits = hits_of(estimates, inside, has_range)
    return replace(result, inside=int(inside.sum()), ranged=int(has_range.sum()), hits=hits)
