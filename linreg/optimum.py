"""The optimum to every digit: solve the normal equation, then refine it against the rows."""

from dataclasses import dataclass, replace
from fractions import Fraction
from functools import partial

import numpy as np
import pandas as pd

from linreg import double_double as dd
from linreg.arrays import Exact, Floats
from linreg.denormalise import denormalise, exact, unscale
from linreg.design import design
from linreg.extract import Table
from linreg.normal_equation import Problem, solve
from linreg.terms import LOG, Term

SMALL = 300_000  # cells, up to which refinement costs too little to skip
EPSILON = np.finfo(float).eps


@dataclass(frozen=True)
class Optimum:
    problem: Problem
    theta: Exact
    beta: Floats  # theta in the data's units
    jacobian: Floats  # how beta moves with theta
    mean_square: float  # of the z-scored residuals
    refined: bool

    def distance(self, theta: Floats, strict: bool = False) -> float:
        """How far off the worst of these thetas is, in the data's units, as a share of itself.

        A theta that barely matters is measured against the size at which it would begin to;
        if `strict`, only one that is zero.
        """
        usual, size = abs(self.jacobian).sum(axis=1), abs(self.beta)
        excused = size < usual * (1e-13 if strict and self.refined else 1e-3)
        off = abs(self.jacobian @ (theta - self.theta.astype(float)))
        return float(np.max(off / np.where(excused, usual * 1e-3, size).clip(min=1e-300)))


def optimum(problem: Problem, table: Table) -> Optimum:
    scale, rough = problem.scale, solve(problem)
    size = len(rough)
    centreless = replace(scale, mean=np.append(scale.mean[:-1], 0))  # leaves the linear part
    jacobian = denormalise(np.eye(size), centreless)
    theta, mean_square = exact(rough), problem.mean_square(rough)
    refined = _worth_refining(problem, rough, jacobian, mean_square)
    last_step = np.inf
    for _ in range(12 if refined else 0):
        downhill, mean_square = _downhill(problem, table, theta)
        step = np.linalg.solve(problem.hessian, downhill).astype(float)
        theta = theta + exact(step)
        # The squares were summed before this step; take off what it gains.
        gain = step @ (downhill + problem.penalty * (2 * theta.astype(float) - step))
        mean_square = max(0.0, mean_square - float(gain))
        beta, largest = denormalise(theta, scale).astype(float), abs(step).max()
        if (abs(jacobian @ step) <= 1e-14 * abs(beta)).all() or not 1e-28 < largest < last_step / 2:
            break
        last_step = largest
    beta = denormalise(theta, scale).astype(float)
    return Optimum(problem, theta, beta, jacobian, mean_square, refined)


def _worth_refining(problem: Problem, theta: Floats, jacobian: Floats, mean_square: float) -> bool:
    """Whether the table is small, or rounding in its summary could reach the tenth digit."""
    scale, factor = problem.scale, problem.factor
    if problem.rows * len(theta) <= SMALL:
        return True
    # Means far from zero, like timestamps', are rounded more coarsely than the spread about them.
    offset = float(np.max(abs(scale.mean) / scale.sd))
    rounding = EPSILON * max(1.0, offset / 100) * (1 + float(np.linalg.norm(theta)))
    whitened = jacobian @ factor.T
    error = rounding * np.linalg.norm(whitened @ factor, axis=1)
    noise = np.sqrt(mean_square / problem.rows) * np.linalg.norm(whitened, axis=1)
    beta = abs(denormalise(theta, scale))
    return bool((error > 1e-10 * np.maximum(beta, noise)).any() or mean_square < 1e8 * rounding)


def _downhill(problem: Problem, table: Table, theta: Exact) -> tuple[Floats, float]:
    """Minus the gradient at theta, from the rows and to 32 digits; and their mean square error."""
    scale = problem.scale
    work = partial(_residual_sums, terms=scale.terms, beta=unscale(theta, scale))
    total, *products, squares = sum(table.map(work), start=exact(np.zeros(len(theta) + 1)))
    mean, sd = exact(scale.mean), exact(scale.sd)
    centred = (np.array(products) - mean[:-1] * total) / sd[:-1]
    slope = np.array([total * scale.intercept, *centred]) / (sd[-1] * problem.rows)
    downhill = (slope - exact(problem.penalty) * theta).astype(float)
    return downhill, float(squares / sd[-1] ** 2 / problem.rows)


def _residual_sums(frame: pd.DataFrame, terms: tuple[Term, ...], beta: Exact) -> Exact:
    """Over a block, the sum of the residuals r, of each term times r, and of r squared."""
    sums = exact(np.zeros(len(beta) + 1))
    if frame.empty:
        return sums
    # Powers are rebuilt here, since rounding them to float64 would already lose digits.
    bare = [t if t.level is not None or t.power == LOG else Term(t.column) for t in terms]
    block = design(frame, bare)
    columns = {}
    for i, x in zip(block.numeric[:-1], block.numbers, strict=False):
        term = terms[i]
        high, low = dd.add((x, 0.0), (-term.centre, 0.0))
        columns[i] = z = high / term.scale, low / term.scale  # exact: scales are powers of two
        for _ in range(term.power - 1):
            columns[i] = dd.multiply(columns[i], z)

    residual = dd.add((block.numbers[-1], 0.0), dd.pair(-beta[0]))
    weights = np.array([*(dd.pair(-weight) for weight in beta[1:]), (0, 0), (0, 0)]).T
    for i, column in columns.items():
        residual = dd.add(residual, dd.multiply(column, (weights[0, i], weights[1, i])))
    for places, codes in block.groups:
        residual = dd.add(residual, (weights[0, places[codes]], weights[1, places[codes]]))

    sums[0], sums[-1] = dd.total(residual), Fraction(residual[0] @ residual[0])
    for i, column in columns.items():
        sums[i + 1] = dd.total(dd.multiply(column, residual))
    for places, codes in block.groups:
        has_term = places < len(terms)
        for part in dd.summable(residual):
            sums[places[has_term] + 1] += exact(np.bincount(codes, part, len(places))[has_term])
    return sums
