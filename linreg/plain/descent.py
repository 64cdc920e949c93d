"""Around the descent itself: its plan, the record of its path, and the check at its end."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field, replace

import numpy as np

from linreg.cells.arrays import Floats
from linreg.model.solution import Problem
from linreg.model.trained import Draft, Run
from linreg.options import Options
from linreg.plain.refinement import NEGLIGIBLE, Optimum, in_units, jacobian, share_off
from linreg.workers import progress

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


MOST_TERMS_TO_DESCEND = 300  # terms, past which `auto` does not try descent
EPOCHS_TO_DRAW = 1000  # of a run that cannot arrive
EPOCHS_TO_DIVERGE = 12
NINE_DIGITS = 1e-9
SURELY_NINE_DIGITS = 2e-10  # asked of a run that could give way to the normal equation
ONE_PERCENT = 0.01


@dataclass(frozen=True)
class Descent:
    """What a solver is to do, and then what it did."""

    solver: str
    rate: float = 0.0
    limit: float = math.inf  # of the rate
    epochs: int = 0  # at most
    diverged: bool = False
    curvature: Curvature | None = None
    steps_per_epoch: int = 1
    path: list[tuple[float, Floats]] = field(default_factory=list)  # theta at some of the epochs
    off: float = 0.0  # the worst theta's distance from the optimum, as a share of it
    converged: bool = True

    @property
    def theta(self) -> Floats:
        """Where it ended."""
        return self.path[-1][1]

    @property
    def run(self) -> Run:
        if self.solver == "normal":
            return Run()
        return Run(self.solver, math.ceil(self.path[-1][0]), self.rate, self.converged)

    @property
    def needed(self) -> int:
        """About how many epochs would converge at this rate."""
        if not (self.curvature and self.off):
            return 0
        goal = (NINE_DIGITS if self.solver == "batch" else ONE_PERCENT) / 1000
        more = self.curvature.steps(self.rate, min(1, goal / self.off)) / self.steps_per_epoch
        return math.ceil(self.path[-1][0] + more)


def plan_descent(problem: Problem, options: Options) -> Descent:
    """The solver, its rate and its epochs: those given, or else what the curvature allows."""
    free = _left_to_itself(options)
    if options.solver == "normal" or (free and len(problem.names) > MOST_TERMS_TO_DESCEND):
        return Descent("normal")
    curvature = curvature_of(problem)
    rate = options.learning_rate or curvature.rate
    epochs = options.epochs or budget(problem.moments.size, patient=not free)
    if diverged := curvature.diverges(rate):
        epochs = min(epochs, EPOCHS_TO_DIVERGE)
    elif free and curvature.steps(rate, NINE_DIGITS) > epochs:
        epochs = min(epochs, EPOCHS_TO_DRAW if options.plot else 1)
    solver = options.solver.replace("auto", "batch")
    return Descent(solver, rate, curvature.limit, epochs, diverged, curvature)


@np.errstate(all="ignore")  # a diverging run overflows, and is refused later
def record_path(descent: Descent, steps: Iterable[tuple[float, Floats]]) -> Descent:
    """Run to the end, keeping the start, the end, and ever fewer of the steps between."""
    path: list[tuple[float, Floats]] = []
    for step in progress(steps, "descending", None, "steps"):
        if len(path) > 2 and path[-1][0] < 1.03 * path[-2][0] and path[-1][0] not in _ROUND:
            path.pop()
        path.append(step)
    return replace(descent, path=[(0.0, np.zeros_like(path[0][1])), *path])


@np.errstate(all="ignore")
def check_descent(
    descent: Descent, best: Optimum, problem: Problem, draft: Draft, options: Options
) -> Descent:
    """Measure the run against the exact solution. `auto` gives way to that if it fell short."""
    if descent.solver == "normal":
        return descent
    free, slopes = _left_to_itself(options), jacobian(problem, draft)
    error = slopes @ (descent.theta - best.theta.astype(float))
    zero = 1e-13 if free and best.refined else NEGLIGIBLE
    off = share_off(error, in_units(best.theta, problem, draft), slopes, zero)
    if free and not off <= SURELY_NINE_DIGITS:
        return replace(descent, solver="normal")
    allowed = NINE_DIGITS if descent.solver == "batch" else ONE_PERCENT
    return replace(descent, off=off, converged=off <= allowed)


def _left_to_itself(options: Options) -> bool:
    return options.solver == "auto" and not (options.learning_rate or options.epochs)


_ROUND = {10**k for k in range(13)}


def stand_in(moments: Floats) -> tuple[Floats, Floats]:
    """The shortcut for long tables: a few rows, X and y, with the whole table's moments.

    The cost and the gradient depend on the rows only through their moments, so descent takes
    the same steps on these p + 2 rows as on the table's m, however large m is.
    """
    values, vectors = np.linalg.eigh(moments)
    rows = np.sqrt(len(values) * values.clip(min=0))[:, None] * vectors.T
    return np.ascontiguousarray(rows[:, :-1]), rows[:, -1].copy()
