"""Training, from end to end: extract, summarise, normalise, descend, denormalise."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd

from linreg import gradient_descent
from linreg.arrays import Floats
from linreg.denormalise import exact
from linreg.errors import LinregError
from linreg.extract.account import Account
from linreg.extract.sources import Data
from linreg.inference import Coefficient, Outcome, conclude
from linreg.model import Model
from linreg.normalise import stand_in
from linreg.optimum import Optimum, optimum
from linreg.pace import pace_of, steps_within_budget
from linreg.parallel import workers
from linreg.prepare import Prepared, prepare
from linreg.progress import progress
from linreg.settings import Settings
from linreg.shuffle import deck_of


@dataclass(frozen=True)
class Run:
    """What a solver did."""

    solver: str
    path: list[tuple[float, Floats]] = field(default_factory=list)  # theta at some of the epochs
    rate: float | None = None
    limit: float = math.inf  # of the rate
    needed: int = 0  # epochs, to reach the optimum at this rate
    off: float = 0.0  # the worst theta's distance from the optimum, as a share of it
    converged: bool = True
    diverged: bool = False


@dataclass(frozen=True)
class Lesson:
    """What a plot of the learning needs."""

    prepared: Prepared
    best: Optimum
    run: Run
    sample: pd.DataFrame


@dataclass(frozen=True)
class Training:
    model: Model
    coefficients: list[Coefficient]
    account: Account  # of the rows
    skipped: dict[str, str]  # columns and terms, each with its reason
    run: Run
    settings: Settings
    lesson: Lesson | None


class Diverged(LinregError):
    def __init__(self, run: Run, lesson: Lesson | None) -> None:
        super().__init__(
            f"a learning rate of {run.rate:g} cannot converge on this table: the limit is "
            f"{run.limit:.4g}. Give a lower -l, or none. No model was saved"
        )
        self.lesson = lesson


def train(data: Data, **options: Any) -> Training:
    """Fit a DataFrame, a path or paths. `options` are the fields of Settings and Reading."""
    settings = Settings.of(options)
    with workers(settings.jobs, settings.scheduler) as pool:
        prepared = prepare(data, settings, pool)
        best = optimum(prepared.problem, prepared.table)  # what descent is measured against
        with np.errstate(all="ignore"):  # a diverging run overflows, and is refused below
            if settings.solver == "normal":
                run = Run("normal")
            elif settings.solver in ("minibatch", "sgd"):
                run = _descend_by_rows(prepared, best, settings)
            else:
                run = _descend(best, settings)
        lesson = Lesson(prepared, best, run, prepared.table.sample()) if settings.lesson else None
        if run.diverged:
            raise Diverged(run, lesson)
        epochs, theta = (0, best.theta) if run.solver == "normal" else run.path[-1]
        outcome = Outcome(exact(theta), run.solver, math.ceil(epochs), run.converged, run.rate)
        model, coefficients = conclude(prepared, best, outcome, settings)
    account = prepared.table.account
    return Training(model, coefficients, account, prepared.skipped, run, settings, lesson)


def _descend(best: Optimum, settings: Settings) -> Run:
    """Batch descent. Left to itself, it gives way to the normal equation if it cannot arrive."""
    problem, pace = best.problem, pace_of(best)
    X, y = stand_in(problem.moments)
    rate = settings.learning_rate or pace.rate
    unguided = settings.solver == "auto" and not (settings.learning_rate or settings.epochs)
    diverged = pace.diverges(rate)
    budget = steps_within_budget(X.size, patient=not unguided)
    to_last_digit = pace.steps(rate, within=1e-15)
    epochs = settings.epochs or min(to_last_digit, budget)
    if diverged:
        epochs = min(epochs, 12)  # enough to draw
    elif unguided and to_last_digit > budget:  # it would not arrive, so run only for the plot
        epochs = min(epochs, 1000) if settings.lesson else 1

    steps = islice(gradient_descent.batch(X, y, rate, problem.penalty), epochs)
    path = _thinned(enumerate(progress(steps, "descending", epochs, "epochs"), start=1), X.shape[1])

    off = best.distance(path[-1][1], strict=unguided)
    run = Run("batch", path, rate, pace.limit, pace.steps(rate, 1e-12), off, off <= 1e-9, diverged)
    if unguided and not off <= 2e-10:
        return replace(run, solver="normal", rate=None, off=0.0, converged=True)
    return run


def _descend_by_rows(prepared: Prepared, best: Optimum, settings: Settings) -> Run:
    """Mini-batch or stochastic descent: the textbook's with -l, and steadied without."""
    problem, pace = best.problem, pace_of(best)
    whole, penalty, rows = stand_in(problem.moments), problem.penalty, problem.rows
    size = min(rows, 1 if settings.solver == "sgd" else settings.batch_size or 32)
    with deck_of(prepared.table, problem.scale) as deck:
        limit = pace.row_limit(size, rows, deck.longest + penalty[-1])
        rate = settings.learning_rate or min(pace.rate, limit / 3)
        chunks = deck.chunks(size, settings.seed)
        if settings.learning_rate:
            steps = gradient_descent.minibatch(chunks, size, rate, penalty)
        else:
            steps = gradient_descent.steadied(chunks, size, rate, penalty, whole)
        hopeless, needed = pace.diverges(rate), pace.steps(rate, within=1e-6)
        most_steps = min(
            20_000 + 3 * needed, steps_within_budget(size * len(penalty), patient=True)
        )
        most_rows = (
            rows * settings.epochs if settings.epochs else min(size * most_steps, rows * 50_000)
        )

        def until_done() -> Iterable[tuple[float, Floats]]:
            for theta in progress(steps, "descending", None, "chunks"):
                yield deck.dealt / rows, theta
                arrived = not settings.epochs and best.distance(theta) < 2e-3
                lost = not abs(theta).max() < 1e12 or (hopeless and deck.dealt > 12 * size)
                if arrived or lost or deck.dealt >= most_rows:
                    return

        path = _thinned(until_done(), len(penalty))
    # Between the rows' limit and the table's, only the run itself tells whether it diverges.
    first, last = (gradient_descent.cost(*whole, path[i][1], penalty) for i in (0, -1))
    off, epochs = best.distance(path[-1][1]), math.ceil(needed / math.ceil(rows / size))
    diverged = hopeless or (rate >= limit and not last <= first)
    return Run(settings.solver, path, rate, limit, epochs, off, off < 0.01, diverged)


def _thinned(steps: Iterable[tuple[float, Floats]], size: int) -> list[tuple[float, Floats]]:
    """Run to the end, keeping the start, the end, and ever fewer of the steps between."""
    path = [(0.0, np.zeros(size))]
    for step in steps:
        if len(path) > 2 and path[-1][0] < 1.03 * path[-2][0]:
            path.pop()
        path.append(step)
    return path
