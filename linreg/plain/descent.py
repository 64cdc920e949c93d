"""Plan a gradient descent, record its path, and check its end against the exact solution.

The cost is quadratic, so the eigenvalues of its hessian say which learning rates converge, and in
how many steps.
"""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from linreg.arrays import Floats
from linreg.model.records import Run
from linreg.model.solution import Problem
from linreg.model.trained import Draft
from linreg.options import Options
from linreg.plain.refinement import NEGLIGIBLE, TINY, Optimum, in_units, jacobian, share_off
from linreg.progress import progress

# These are budgets, in cells multiplied and in steps. A quick run takes under a second.
QUICK_CELLS = 2 * 10**8
QUICK_STEPS = 100_000
# A patient run, which is one that an option asked for, takes about ten seconds.
PATIENT_CELLS = 3 * 10**10
PATIENT_STEPS = 1_000_000
FEWEST_PATIENT_STEPS = 100

MOST_TERMS_TO_DESCEND = 300  # past this, `auto` does not try descent
EPOCHS_TO_DRAW = 1000  # A run that is not expected to converge gets this many epochs for its plot.
EPOCHS_TO_DIVERGE = 12  # enough to show in a plot

# These say how far a theta may be from the optimum, as a share of it.
NINE_DIGITS = 1e-9
SURELY_NINE_DIGITS = 2e-10  # If a default run is further off, the normal equation takes over.
ONE_PERCENT = 0.01
REFINED_ZERO = 1e-13  # A refined theta under this share of its natural size is a true zero.
ADVICE_MARGIN = 1000  # Advice on epochs aims this many times nearer than it must.

PATH_SPACING = 1.03  # The epochs that a path keeps grow by this ratio.
ROUND_EPOCHS = {10**k for k in range(13)}  # these are always kept
MOST_COSTS = 200  # The thetas file keeps at most this many costs.

Step = tuple[float, Floats]  # an epoch and its theta. A record would slow each of a million steps


class Curvature(NamedTuple):
    """The least and the greatest eigenvalue of the cost's hessian.

    Along an eigenvector with eigenvalue c, a step multiplies the distance left by 1 - rate · c.
    """

    least: float
    most: float

    @property
    def limit(self) -> float:
        """Return the learning rate at and above which descent diverges."""
        return 2 / self.most

    @property
    def rate(self) -> float:
        """Return the default learning rate, which is well inside the limit.

        It never goes all the way in one step, which would leave nothing to watch.
        """
        return min(0.75 * self.limit, 0.5 / self.least)

    def diverges(self, rate: float) -> bool:
        return rate >= self.limit * (1 - 1e-12)  # the limit itself is rounded

    def row_limit(self, size: int, rows: int, longest: float) -> float:
        """Return the largest learning rate that is safe for mini-batches of `size` rows.

        A batch's curvature lies between the whole table's and `longest`, which is the greatest ‖x‖²
        of any row. This bound is known as expected smoothness.
        """
        share = (rows - size) / (size * (rows - 1))  # 1 for a single row, and 0 for all of them
        return 2 / (share * longest + (1 - share) * self.most)

    def steps(self, rate: float, shrink: float) -> int:
        """Return how many steps at this rate multiply the distance to the optimum by `shrink`, at
        worst.
        """
        slowest = max(abs(1 - rate * self.least), abs(1 - rate * self.most))
        slowest = min(max(slowest, TINY), 1 - 1e-15)  # so that its log is finite, and not 0
        return math.ceil(math.log(shrink) / math.log(slowest))


def curvature_of(problem: Problem) -> Curvature:
    """Return the least and the greatest eigenvalue of the problem's hessian."""
    eigenvalues = np.linalg.eigvalsh(problem.hessian)  # in rising order
    least = max(float(eigenvalues[0]), TINY)  # rounding can take it to 0, or below
    return Curvature(least, float(eigenvalues[-1]))


def budget(cells: int, patient: bool) -> int:
    """Return the most steps that descent may take, if each step multiplies `cells` matrix entries.

    A `patient` run is allowed far more work.
    """
    if patient:
        return min(PATIENT_STEPS, FEWEST_PATIENT_STEPS + PATIENT_CELLS // cells)
    return min(QUICK_STEPS, QUICK_CELLS // cells)


class Descent(NamedTuple):
    """What a solver is to do, and then what it did."""

    solver: str
    rate: float = 0.0
    limit: float = math.inf  # the rate at which it would diverge
    epochs: int = 0  # the most that it may run
    diverged: bool = False
    curvature: Curvature | None = None
    steps_per_epoch: int = 1
    path: Sequence[Step] = ()  # some of the steps
    off: float = 0.0  # the worst theta's distance from the optimum, as a share of the optimum
    converged: bool = True

    @property
    def theta(self) -> Floats:
        """Return the z-scored thetas at the end of the run."""
        _, theta = self.path[-1]
        return theta

    @property
    def last_epoch(self) -> float:
        """Return the epoch at which the run ended, which is fractional if mini-batches stopped
        part-way.
        """
        epoch, _ = self.path[-1]
        return epoch

    def run(self, problem: Problem) -> Run:
        """Return the record of this descent for the thetas file: its solver, epochs, rate and some
        costs.
        """
        if self.solver == "normal":
            return Run()
        kept = np.linspace(0, len(self.path) - 1, min(len(self.path), MOST_COSTS)).round()
        costs = []
        for step in kept.astype(int):
            epoch, theta = self.path[step]
            cost = (problem.mean_square(theta) + float(problem.penalty @ theta**2)) / 2
            costs.append([float(epoch), cost])
        return Run(self.solver, math.ceil(self.last_epoch), self.rate, self.converged, costs)

    @property
    def tolerance(self) -> float:
        """Return the relative distance from the optimum within which this solver counts as
        converged.
        """
        return NINE_DIGITS if self.solver == "batch" else ONE_PERCENT

    @property
    def needed(self) -> int:
        """Return about how many epochs in all would converge at this rate, or 0 if that is not
        known.
        """
        if not (self.curvature and self.off):
            return 0
        goal = self.tolerance / ADVICE_MARGIN
        more_steps = self.curvature.steps(self.rate, shrink=min(1, goal / self.off))
        return math.ceil(self.last_epoch + more_steps / self.steps_per_epoch)


def plan_descent(problem: Problem, options: Options) -> Descent:
    """Return the solver, rate and number of epochs to use: those given, or else what the curvature
    allows.
    """
    may_give_way = _may_give_way(options)
    is_wide = len(problem.names) > MOST_TERMS_TO_DESCEND
    if options.solver == "normal" or (may_give_way and is_wide):
        return Descent("normal")
    curvature = curvature_of(problem)
    rate = options.learning_rate or curvature.rate
    epochs = options.epochs or budget(problem.moments.size, patient=not may_give_way)
    diverged = curvature.diverges(rate)
    if diverged:
        epochs = min(epochs, EPOCHS_TO_DIVERGE)
    elif may_give_way and curvature.steps(rate, NINE_DIGITS) > epochs:
        # It is not expected to arrive, so only a plot has any use for its steps.
        epochs = min(epochs, EPOCHS_TO_DRAW if options.plot else 1)
    return Descent(
        solver=options.solver.replace("auto", "batch"),
        rate=rate,
        limit=curvature.limit,
        epochs=epochs,
        diverged=diverged,
        curvature=curvature,
    )


@np.errstate(all="ignore")  # a diverging run overflows, and is refused later
def record_path(descent: Descent, steps: Iterable[Step]) -> Descent:
    """Run all the steps, and return the descent with its path.

    The path keeps the start, the end, and ever fewer of the steps between.
    """
    path: list[Step] = []
    for step in progress(steps, "descending", None, "steps"):
        if len(path) > 2:
            earlier_epoch, _ = path[-2]
            epoch, _ = path[-1]
            if epoch < PATH_SPACING * earlier_epoch and epoch not in ROUND_EPOCHS:
                path.pop()
        path.append(step)
    _, first_theta = path[0]
    start = (0.0, np.zeros_like(first_theta))
    return descent._replace(path=[start, *path])


@np.errstate(all="ignore")
def check_descent(
    descent: Descent, solution: Optimum, problem: Problem, draft: Draft, options: Options
) -> Descent:
    """Return the descent with its distance from the exact solution, and whether it converged.

    If no option asked for descent and it fell short, its solver is changed to "normal".
    """
    if descent.solver == "normal":
        return descent
    may_give_way = _may_give_way(options)
    sensitivity = jacobian(problem, draft)
    error = sensitivity @ (descent.theta - solution.theta.astype(float))
    zero = REFINED_ZERO if may_give_way and solution.refined else NEGLIGIBLE
    off = share_off(error, in_units(solution.theta, problem, draft), sensitivity, zero)
    if may_give_way and not off <= SURELY_NINE_DIGITS:  # a NaN falls short too
        return descent._replace(solver="normal")
    return descent._replace(off=off, converged=off <= descent.tolerance)


def _may_give_way(options: Options) -> bool:
    """Return whether the normal equation may take over, since no option asks for descent."""
    return options.solver == "auto" and not (options.learning_rate or options.epochs)


def equivalent_rows(moments: Floats) -> tuple[Floats, Floats]:
    """Return X and y for a few made-up rows that have the same second moments as the whole table.

    The cost and the gradient depend on the rows only through their moments, so descent takes
    the same steps on these p + 2 rows as on the table's m, however large m is.
    """
    # Each eigenvector becomes a row, of such a length that rowsᵀ·rows / (p + 2) is the moments.
    eigenvalues, eigenvectors = np.linalg.eigh(moments)
    lengths = np.sqrt(len(eigenvalues) * eigenvalues.clip(min=0))
    rows = lengths[:, None] * eigenvectors.T
    X = np.ascontiguousarray(rows[:, :-1])
    y = rows[:, -1].copy()
    return X, y
