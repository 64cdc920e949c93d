"""How fast descent may go, and how long it will take. The cost's curvatures tell both.

Along an eigenvector of the hessian with eigenvalue c, a step multiplies the distance left by
1 - rate·c.
"""

import math
from dataclasses import dataclass

import numpy as np

from linreg.model.solution import Problem

QUICK_CELLS, QUICK_STEPS = 2 * 10**8, 100_000  # under a second
PATIENT_CELLS, PATIENT_STEPS = 3 * 10**10, 1_000_000  # about ten


@dataclass(frozen=True)
class Curvature:
    least: float
    most: float

    @property
    def limit(self) -> float:
        """At this rate and above, the steepest direction overshoots for ever."""
        return 2 / self.most

    @property
    def rate(self) -> float:
        """Well inside the limit; and never all the way in one step, leaving nothing to watch."""
        return min(0.75 * self.limit, 0.5 / self.least)

    def diverges(self, rate: float) -> bool:
        return rate >= self.limit * (1 - 1e-12)  # the limit itself is rounded

    def row_limit(self, size: int, rows: int, longest: float) -> float:
        """The same for `size` rows at a time, which can be as steep as the `longest` row's |x|²."""
        share = (rows - size) / (size * (rows - 1))
        return 2 / (share * longest + (1 - share) * self.most)

    def steps(self, rate: float, shrink: float) -> int:
        """How many steps multiply the distance left by `shrink`, at worst."""
        slowest = max(abs(1 - rate * self.least), abs(1 - rate * self.most))
        return math.ceil(math.log(shrink) / math.log(min(max(slowest, 1e-300), 1 - 1e-15)))


def curvature_of(problem: Problem) -> Curvature:
    values = np.linalg.eigvalsh(problem.hessian)
    return Curvature(max(float(values[0]), 1e-300), float(values[-1]))


def budget(cells: int, patient: bool) -> int:
    """How many steps may be taken, on so many cells each."""
    if patient:
        return min(PATIENT_STEPS, 100 + PATIENT_CELLS // cells)
    return min(QUICK_STEPS, QUICK_CELLS // cells)
