"""Find the optimum to every digit, by iterative refinement of the normal equation's solution.

    θ ← θ + (XᵀX + λI)⁻¹·(Xᵀ(y - Xθ) - λθ)

The residuals and their products are summed from the rows themselves, in double-double arithmetic,
so each round recovers digits that forming XᵀX lost.
"""

from collections.abc import Sequence
from fractions import Fraction
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from linreg.arrays import EPSILON, Exact, Floats
from linreg.denormalise import denormalise
from linreg.model.blocks import Blocks
from linreg.model.design import FrameRows, entries_of
from linreg.model.least_squares import as_reported
from linreg.model.solution import Problem, exact, solve
from linreg.model.trained import Draft
from linreg.plain.double_double import Double, double

ALWAYS_REFINED_CELLS = 300_000  # Up to this many cells, refinement costs too little to skip.
MOST_ROUNDS = 12
SETTLED = 1e-14  # After a step under this share of each theta, another would change nothing.
SMALLEST_STEP = 1e-28  # in z-scores. Near this, double-doubles run out of digits
TENTH_DIGIT = 1e-10
# A mean square under this many times its rounding has under eight sure digits.
NEARLY_PERFECT = 1e8
NEGLIGIBLE = 1e-3  # A theta under this share of its natural size, σy/σⱼ, hardly matters.
TINY = 1e-300  # This replaces a 0 that would be divided by.


class Optimum(NamedTuple):
    """The exact least-squares solution, on z-scores and as fractions."""

    theta: Exact
    mean_square: float  # of the z-scored residuals
    refined: bool


def optimum(problem: Problem, draft: Draft, blocks: Blocks) -> Optimum:
    """Return the z-scored thetas that minimise the cost, with their mean squared residual.

    They are refined against the rows if the table is small, or if rounding could otherwise reach
    their tenth digit.
    """
    rough = solve(problem)
    theta = exact(rough)
    mean_square = problem.mean_square(rough)
    if not _worth_refining(problem, draft, rough, mean_square):
        return Optimum(theta, mean_square, refined=False)

    sensitivity = jacobian(problem, draft)
    last_size = np.inf
    for _ in range(MOST_ROUNDS):
        downhill, mean_square = _downhill(problem, draft, blocks, theta)
        step = problem.factor.T @ (problem.factor @ downhill)  # hessian⁻¹ · downhill
        theta = theta + exact(step)
        # The squares were summed before this step; take off what it gains.
        gain = step @ (downhill + problem.penalty * (2 * theta.astype(float) - step))
        mean_square = max(0.0, mean_square - float(gain))

        beta = in_units(theta, problem, draft)
        is_settled = (abs(sensitivity @ step) <= SETTLED * abs(beta)).all()
        size = abs(step).max()
        is_closing_in = SMALLEST_STEP < size < last_size / 2
        if is_settled or not is_closing_in:
            break
        last_size = size
    return Optimum(theta, mean_square, refined=True)


def in_units(theta: Floats | Exact, problem: Problem, draft: Draft) -> Floats:
    """Return z-scored thetas as they are reported: in the data's units, and for raw powers."""
    return as_reported(problem.denormalised(theta), problem, draft)


def jacobian(problem: Problem, draft: Draft, of: Floats | None = None) -> Floats:
    """Return the matrix J that maps a change in the z-scored thetas to the change in the reported
    ones.

    If a matrix `of` is given, the result is J @ of.
    """
    # Without the target's mean, which is added to the intercept, denormalising is linear.
    linear = problem.scale._replace(mean=np.append(problem.scale.mean[:-1], 0))
    moves = np.eye(len(problem.factor)) if of is None else of
    moves = np.apply_along_axis(denormalise, 0, moves, linear)
    return as_reported(moves, problem, draft)


def share_off(error: Floats, beta: Floats, sensitivity: Floats, zero: float = NEGLIGIBLE) -> float:
    """Return the largest ratio of a theta's absolute `error` to its absolute value in `beta`.

    A theta's natural size is the sum of the absolute values in its row of `sensitivity`, the
    Jacobian from the z-scored thetas. A theta under `zero` times that size is measured against
    NEGLIGIBLE times the size instead, so that a true zero can converge.
    """
    natural = abs(sensitivity).sum(axis=1)
    size = np.where(abs(beta) < zero * natural, NEGLIGIBLE * natural, abs(beta))
    return float(np.max(abs(error) / size.clip(min=TINY)))


def _worth_refining(problem: Problem, draft: Draft, theta: Floats, mean_square: float) -> bool:
    """Return whether the table is small, or rounding in its summary could reach the tenth digit."""
    if problem.rows * len(theta) <= ALWAYS_REFINED_CELLS:
        return True
    # Means far from zero, like timestamps', are rounded more coarsely than the spread about them.
    # That begins to tell at about 100 standard deviations.
    offset = float(np.max(abs(problem.scale.mean) / problem.scale.sd))
    coarseness = max(1.0, offset / 100)
    rounding = EPSILON * coarseness * (1 + float(np.linalg.norm(theta)))  # in the gradient

    # A theta near zero need only be right to the tenth digit of its standard error.
    factor = problem.factor
    whitened = jacobian(problem, draft, of=factor.T)
    lengths = np.linalg.norm(whitened, axis=1)
    std_errors = np.sqrt(mean_square / problem.rows) * lengths
    allowed = TENTH_DIGIT * np.maximum(abs(in_units(theta, problem, draft)), std_errors)

    # A cheap bound clears most thetas; only the others need their error worked out.
    doubtful = rounding * lengths * np.linalg.norm(factor) > allowed
    error = rounding * np.linalg.norm(whitened[doubtful] @ factor, axis=1)
    return bool((error > allowed[doubtful]).any() or mean_square < NEARLY_PERFECT * rounding)


def _downhill(problem: Problem, draft: Draft, blocks: Blocks, theta: Exact) -> tuple[Floats, float]:
    """Return minus the cost's gradient at theta, and the mean squared residual, both on z-scores.

    The gradient is summed from the rows to about 32 digits, and only then rounded.
    """
    scale = problem.exact_scale
    beta = denormalise(theta, scale)
    work = partial(_residual_sums, draft=draft, names=problem.names, beta=beta)
    zeros = exact(np.zeros(len(theta) + 2))
    total, *products, squares, weight = sum(blocks(work), start=zeros)

    # Those sums are in the data's units. Make them what z-scores would have given.
    z_products = (np.array(products) - scale.mean[:-1] * total) / scale.sd[:-1]
    target_sd = scale.sd[-1]
    slope = np.array([total * scale.intercept, *z_products]) / (target_sd * weight)
    downhill = slope - exact(problem.penalty) * theta
    return downhill.astype(float), float(squares / target_sd**2 / weight)


class _DoubleBlock(FrameRows):
    """A block whose numbers are double-doubles, since rounding a power to float64 would lose
    digits.
    """

    def number(self, column: str) -> Double:
        return Double(self.numbers[column])


def _residual_sums(frame: pd.DataFrame, draft: Draft, names: Sequence[str], beta: Exact) -> Exact:
    """Return a block's [Σwr, Σwx₁r, …, Σwxₚr, Σwr², Σw] as fractions, for weights w and residuals
    r.

    They are one array so that blocks can be added up.
    """
    sums = exact(np.zeros(len(beta) + 2))
    if frame.empty:
        return sums
    rows = _DoubleBlock(frame)
    entries = list(entries_of(rows, draft.terms, names))

    # r = y - β₀ - Σβⱼxⱼ. The last place, with its 0, is for categories that have no theta.
    minus_betas = [double(value) for value in (*-beta[1:], 0.0)]
    high = np.array([value.high for value in minus_betas])
    low = np.array([value.low for value in minus_betas])
    [(_, y)] = draft.goal.pairs(rows)
    residual = double(y) + -beta[0]
    for places, codes, values in entries:
        at = places if codes is None else places[codes]
        residual += Double(high[at], low[at]) * values

    weights = rows.numbers[draft.spec.weights] if draft.spec.weights else np.ones(len(frame))
    weighted = residual * weights
    products = sums[1:-2]  # a view
    for places, codes, values in entries:
        if codes is None:
            products[places] += (weighted * values).total()
            continue
        has_theta = places < len(names)
        for part in (weighted * values).summable():
            by_code = np.bincount(codes, part, len(places))
            products[places[has_theta]] += exact(by_code[has_theta])
    sums[0] = weighted.total()
    sums[-2] = Fraction(weighted.high @ residual.high)  # squares cannot cancel, so floats will do
    sums[-1] = Double(weights).total()
    return sums
