"""Sum up how estimates fared: their residuals, their worst rows, and how often
their ranges held.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from linreg.arrays import Floats
from linreg.evaluating.coverage import Hits, hits_of
from linreg.evaluating.paired import Paired, paired
from linreg.extract import LINES_IN_SOURCE
from linreg.metrics import Residuals, residuals_of

WORST_ROWS = 3
Estimator = Callable[[pd.DataFrame], Floats]  # gives the estimates, and any ends of their ranges


class Miss(NamedTuple):
    """One badly estimated row, with the file and the line that it came from."""

    source: int
    line: int
    actual: float
    estimate: float

    @property
    def size(self) -> float:
        return abs(self.actual - self.estimate)

    def shifted(self, start: int) -> "Miss":
        """Return a copy of this row's record, with the position `start` added to its file index and
        line.

        A position is a file's index times `LINES_IN_SOURCE`, plus a line. Adding a block's position
        turns a line within that block into a line within its file.
        """
        source, line = divmod(start + self.line, LINES_IN_SOURCE)
        return self._replace(source=self.source + source, line=line)


@dataclass(frozen=True)
class Performance:
    """How one estimator did on some rows. The performances on several blocks can be added."""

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
        """Return the share, from 0 to 1, of prediction intervals that held their row's actual
        value.

        It is None if no row had an interval.
        """
        return self.inside / self.ranged if self.ranged else None

    def shifted(self, start: int) -> "Performance":
        return replace(self, worst=tuple(miss.shifted(start) for miss in self.worst))


def performance(actual: "pd.Series[float]", found: Floats) -> Performance:
    """Return the residual sums, worst rows and coverage of some estimates of the `actual` values.

    The first row of `found` has the estimates. Two more rows, if present, have the ends of their
    ranges.
    """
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


@dataclass(frozen=True)
class Contest:
    """How each of several models did on the same rows."""

    each: list[Performance]
    pairs: Paired | None  # None for a single model

    def __add__(self, other: "Contest") -> "Contest":
        each = [own + more for own, more in zip(self.each, other.each, strict=True)]
        return Contest(each, self.pairs + other.pairs if self.pairs and other.pairs else None)

    def shifted(self, start: int) -> "Contest":
        """Return a copy whose worst rows' lines count from the top of their file, and not from the
        block's.
        """
        return Contest([own.shifted(start) for own in self.each], self.pairs)


def contest(
    frame: pd.DataFrame, estimators: list[Estimator], target: str, cluster: str | None
) -> Contest:
    """Return each estimator's performance on one block, with the sums for comparing them in pairs.

    Rows that share a value of the column `cluster` are taken to have correlated errors.
    """
    actual = frame[target]
    found = [estimator(frame) for estimator in estimators]
    each = [performance(actual, own) for own in found]
    if len(found) == 1:
        return Contest(each, None)
    errors = np.array([abs(actual.to_numpy() - own[0]) for own in found])
    return Contest(each, paired(frame, errors, cluster))
