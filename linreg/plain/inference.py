"""How sure a fit is: what a range needs, standard errors, intervals, and the F test."""

from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from linreg.cells.arrays import Floats
from linreg.denormalise import denormalise
from linreg.model import student
from linreg.model.design import design
from linreg.model.least_squares import with_spread
from linreg.model.plain_model import PlainModel, StdErrors
from linreg.model.solution import Problem
from linreg.model.summary import EMPTY, Blocks, Summary, merge, summarise
from linreg.model.trained import Coefficient
from linreg.plain.refinement import Optimum, in_units, jacobian, optimum


class FTest(NamedTuple):
    """Of the hypothesis that every theta but the intercept is 0."""

    statistic: float
    freedoms: tuple[int, int]
    p_value: float


def infer(
    model: PlainModel, problem: Problem, plain: Problem, best: Optimum, blocks: Blocks
) -> tuple[PlainModel, list[Coefficient], FTest | None]:
    """Add ranges and standard errors. `plain` is the problem without ridge."""
    rows = [
        Coefficient(*pair) for pair in [("theta0", model.equation.theta0), *model.thetas.items()]
    ]
    if not model.run.converged or plain.freedom <= 0:
        return model, rows[not model.spec.intercept :], None
    best = best if plain is problem else optimum(plain, model, blocks)
    model = with_spread(model, plain, best.theta, best.mean_square)
    meat = _meat(model, problem, plain, best, blocks) if model.spec.robust else None
    errors = _std_errors(model, problem, meat, best.mean_square, plain.freedom)
    rows = [row._replace(std_error=error) for row, error in zip(rows, errors, strict=True)]
    thetas = dict(zip(model.thetas, errors[1:], strict=True))
    model = model.replace(std_errors=StdErrors(errors[0] if model.spec.intercept else None, thetas))
    if plain.names == problem.names:  # else least squares cannot tell ridge's terms apart
        if problem.ridge:
            errors = _std_errors(model, plain, meat, best.mean_square, plain.freedom)
        middles = in_units(best.theta, plain, model).tolist()
        test = partial(_tested, freedom=plain.freedom, shrunk=bool(problem.ridge))
        rows = list(map(test, rows, middles, errors))
    return (
        model,
        rows[not model.spec.intercept :],
        None if problem.ridge else _f_test(plain, best, meat),
    )


def _std_errors(
    model: PlainModel, problem: Problem, meat: Floats | None, mean_square: float, freedom: int
) -> list[float]:
    """From the sandwich A⁻¹·M·A⁻¹, with A = XᵀX + λI. M is s²·XᵀX, unless `meat` is given."""
    root = jacobian(problem, model, of=problem.factor.T)
    size = np.maximum(root.max(axis=1), -root.min(axis=1)).clip(min=1e-300)
    root /= size[:, None]  # so that squares cannot overflow
    if meat is None and not problem.ridge:
        variances = mean_square * np.vecdot(root, root)
    else:
        root = root @ problem.factor
        meat = mean_square * problem.moments[:-1, :-1] if meat is None else meat
        variances = np.vecdot(root @ meat, root).clip(min=0)
    return [float(error) for error in size * np.sqrt(variances / freedom)]


def _tested(
    row: Coefficient, middle: float, error: float, freedom: int, shrunk: bool
) -> Coefficient:
    """Ridge's thetas lean towards zero, so they get the least-squares interval, and no p-value."""
    half = student.quantile(0.95, freedom) * error
    t = abs(middle) / error if error and not shrunk else None
    return row._replace(
        interval=(min(middle - half, row.theta), max(middle + half, row.theta)),
        p_value=None if t is None else student.f_tail(t * t, 1, freedom),
    )


def _f_test(plain: Problem, best: Optimum, meat: Floats | None) -> FTest | None:
    count, theta = len(plain.names), best.theta.astype(float)[1:]
    pull = plain.moments[1:-1, 1:-1] @ theta
    if not best.mean_square > 1e-26:
        return None
    explained = theta / best.mean_square if meat is None else np.linalg.lstsq(meat[1:, 1:], pull)[0]
    statistic = float(pull @ explained) * plain.freedom / count
    return FTest(statistic, (count, plain.freedom), student.f_tail(statistic, count, plain.freedom))


def _meat(
    model: PlainModel, problem: Problem, plain: Problem, best: Optimum, blocks: Blocks
) -> Floats:
    """HC1's Σ w²e²·xxᵀ / m, on z-scores: the moments again, with each row weighted by (w·e)²."""
    scale, beta = problem.scale, denormalise(best.theta, plain.exact_scale).astype(float)
    own = dict(zip(plain.columns, [*-beta[1:], 1.0], strict=True))
    multipliers = np.array([own.get(name, 0.0) for name in problem.columns]) / scale.sd[-1]
    work = partial(_by_residual, model=model, multipliers=multipliers, start=beta[0] / scale.sd[-1])
    weights, summary, meat = 0.0, EMPTY, np.zeros_like(problem.factor)
    for weight, part in blocks(work):
        weights, summary = weights + weight, merge(summary, part)
    if summary.rows:
        offsets = np.append(scale.intercept, ((summary.mean - scale.mean) / scale.sd)[:-1])
        meat = summary.weight * np.outer(offsets, offsets)
        meat[1:, 1:] += (summary.cross / np.outer(scale.sd, scale.sd))[:-1, :-1]
    return meat * problem.rows / weights**2


def _by_residual(
    frame: pd.DataFrame, model: PlainModel, multipliers: Floats, start: float
) -> tuple[float, Summary]:
    block = design(frame, [*model.terms, model.goal], [*model.thetas, model.goal.label])
    weights = frame[model.spec.weights].to_numpy() if model.spec.weights else np.ones(len(frame))
    return weights.sum(), summarise(block, (weights * (block.times(multipliers) - start)) ** 2)
