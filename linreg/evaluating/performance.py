"""How a set of estimates fared: its residuals, its worst rows, and how often its ranges held."""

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


@dataclass(frozen=True)
class Contest:
    """How each of several models did on the same rows."""

    each: list[Performance]
    pairs: Paired | None  # None for a single model

    def __add__(self, other: "Contest") -> "Contest":
        each = [own + more for own, more in zip(self.each, other.each, strict=True)]
        return Contest(each, self.pairs + other.pairs if self.pairs and other.pairs else None)

    def shifted(self, start: int) -> "Contest":
        """Return it with its rows' lines counted from the start of the table."""
        return Contest([own.shifted(start) for own in self.each], self.pairs)


def contest(
    frame: pd.DataFrame, estimators: list[Estimator], target: str, cluster: str | None
) -> Contest:
    """Return how the estimators do on one block. Rows that share a `cluster` miss together."""
    actual = frame[target]
    found = [estimator(frame) for estimator in estimators]
    each = [performance(actual, own) for own in found]
    if len(found) == 1:
        return Contest(each, None)
    errors = np.array([abs(actual.to_numpy() - own[0]) for own in found])
    return Contest(each, paired(frame, errors, cluster))
