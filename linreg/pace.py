"""How fast descent may go, and how long it will take. The cost's eigenvalues tell both."""

import math
from dataclasses import dataclass

import numpy as np

from linreg.arrays import Floats
from linreg.optimum import Optimum


@dataclass(frozen=True)
class Pace:
    """Along each eigenvector, a step multiplies the distance left by 1 - rate · curvature."""

    curvatures: Floats  # rising
    distances: Floats  # from zero to the optimum, along each

    @property
    def limit(self) -> float:
        """At this rate and above, the steepest direction overshoots for ever."""
        return 2 / float(self.curvatures[-1])

    @property
    def rate(self) -> float:
        """Well inside the limit; and never all the way in one step, leaving nothing to watch."""
        return min(0.75 * self.limit, 0.5 / max(float(self.curvatures[0]), 1e-300))

    def diverges(self, rate: float) -> bool:
        return rate >= self.limit * (1 - 1e-12)  # the limit itself is rounded

    def row_limit(self, size: int, rows: int, longest: float) -> float:
        """The same for `size` rows at a time, which can be as steep as the `longest` row's |x|²."""
        share = (rows - size) / (size * (rows - 1))
        return 2 / (share * longest + (1 - share) * 2 / self.limit)

    def steps(self, rate: float, within: float) -> int:
        """How many steps bring every direction `within` this distance of the optimum."""
        far = self.distances > within
        shrink = abs(1 - rate * self.curvatures[far]).clip(1e-300, 1 - 1e-15)
        steps = np.log(within / self.distances[far]) / np.log(shrink)
        return math.ceil(float(steps.max(initial=1)))


def steps_within_budget(cells: int, patient: bool) -> int:
    """How many steps, on so many cells each, take under a second or, if `patient`, about ten."""
    if patient:
        return min(1_000_000, 100 + 3 * 10**10 // cells)
    return min(100_000, 2 * 10**8 // cells)


def pace_of(best: Optimum) -> Pace:
    curvatures, directions = np.linalg.eigh(best.problem.hessian)
    return Pace(curvatures, abs(directions.T @ best.theta.astype(float)))
