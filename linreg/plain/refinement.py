"""The optimum to every digit: solve the normal equation, then refine it against the rows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import partial

import numpy as np
import pandas as pd

from linreg.cells.arrays import EPSILON, Exact, Floats
from linreg.denormalise import denormalise
from linreg.model.design import FrameRows, entries_of
from linreg.model.least_squares import as_reported
from linreg.model.solution import Problem, exact, solve
from linreg.model.summary import Blocks
from linreg.model.trained import Draft
from linreg.plain.double_double import Double, double

ALWAYS_REFINED_CELLS = 300_000  # cells, up to which refinement costs too little to skip
MOST_ROUNDS = 12
NEGLIGIBLE = 1e-3  # of a theta's natural size, σy/σⱼ


@dataclass(frozen=True)
class Optimum:
    theta: Exact
    mean_square: float  # of the z-scored residuals
    refined: bool


def optimum(problem: Problem, draft: Draft, blocks: Blocks) -> Optimum:
    rough = solve(problem)
    theta, mean_square = exact(rough), problem.mean_square(rough)
    if not _worth_refining(problem, draft, rough, mean_square):
        return Optimum(theta, mean_square, refined=False)
    slopes, last_step = jacobian(problem, draft), np.inf
    for _ in range(MOST_ROUNDS):
        downhill, mean_square = _downhill(problem, draft, blocks, theta)
        step = problem.factor.T @ (problem.factor @ downhill)
        theta = theta + exact(step)
        # The squares were summed before this step; take off what it gains.
        gain = step @ (downhill + problem.penalty * (2 * theta.astype(float) - step))
        mean_square = max(0.0, mean_square - float(gain))
        beta, largest = in_units(theta, problem, draft), abs(step).max()
        if (abs(slopes @ step) <= 1e-14 * abs(beta)).all() or not 1e-28 < largest < last_step / 2:
            break
        last_step = largest
    return Optimum(theta, mean_square, refined=True)


def in_units(theta: Floats | Exact, problem: Problem, draft: Draft) -> Floats:
    """The thetas as they are reported: for raw powers, in the data's units."""
    return as_reported(problem.denormalised(theta), problem, draft)


def jacobian(problem: Problem, draft: Draft, of: Floats | None = None) -> Floats:
    """How the reported thetas move with the z-scored ones, or with the columns `of` a matrix."""
    linear = replace(problem.scale, mean=np.append(problem.scale.mean[:-1], 0))
    moves = np.eye(len(problem.factor)) if of is None else of
    return as_reported(np.apply_along_axis(denormalise, 0, moves, linear), problem, draft)


def share_off(error: Floats, beta: Floats, slopes: Floats, zero: float = NEGLIGIBLE) -> float:
    """The worst of these errors in the reported thetas, as a share of its theta.

    A theta under `zero` of its natural size is measured against the size at which it would
    begin to matter, so that a true zero can converge.
    """
    natural = abs(slopes).sum(axis=1)
    size = np.where(abs(beta) < zero * natural, NEGLIGIBLE * natural, abs(beta))
    return float(np.max(abs(error) / size.clip(min=1e-300)))


def _worth_refining(problem: Problem, draft: Draft, theta: Floats, mean_square: float) -> bool:
    """Whether the table is small, or rounding in its summary could reach the tenth digit."""
    scale, factor = problem.scale, problem.factor
    if problem.rows * len(theta) <= ALWAYS_REFINED_CELLS:
        return True
    # Means far from zero, like timestamps', are rounded more coarsely than the spread about them.
    offset = float(np.max(abs(scale.mean) / scale.sd))
    rounding = EPSILON * max(1.0, offset / 100) * (1 + float(np.linalg.norm(theta)))
    whitened = jacobian(problem, draft, of=factor.T)
    lengths = np.linalg.norm(whitened, axis=1)
    noise = np.sqrt(mean_square / problem.rows) * lengths
    allowed = 1e-10 * np.maximum(abs(in_units(theta, problem, draft)), noise)
    # A cheap bound clears most thetas; only the others need their error worked out.
    doubtful = rounding * lengths * np.linalg.norm(factor) > allowed
    error = rounding * np.linalg.norm(whitened[doubtful] @ factor, axis=1)
    return bool((error > allowed[doubtful]).any() or mean_square < 1e8 * rounding)


def _downhill(problem: Problem, draft: Draft, blocks: Blocks, theta: Exact) -> tuple[Floats, float]:
    """Minus the gradient at theta, from the rows and to 32 digits; and their mean square error."""
    scale = problem.exact_scale
    beta = denormalise(theta, scale)
    work = partial(_residual_sums, draft=draft, names=problem.names, beta=beta)
    total, *products, squares, weight = sum(blocks(work), start=exact(np.zeros(len(theta) + 2)))
    mean, sd = scale.mean, scale.sd
    centred = (np.array(products) - mean[:-1] * total) / sd[:-1]
    slope = np.array([total * scale.intercept, *centred]) / (sd[-1] * weight)
    downhill = (slope - exact(problem.penalty) * theta).astype(float)
    return downhill, float(squares / sd[-1] ** 2 / weight)


class _DoubleBlock(FrameRows):
    """Terms are rebuilt from this, since rounding a power to float64 would already lose digits."""

    def number(self, column: str) -> Double:
        return Double(self.numbers[column])


def _residual_sums(frame: pd.DataFrame, draft: Draft, names: Sequence[str], beta: Exact) -> Exact:
    """Over a block, the weighted sums of the residuals r, of each term times r, of r², and of 1."""
    sums = exact(np.zeros(len(beta) + 2))
    if frame.empty:
        return sums
    rows = _DoubleBlock(frame)
    pairs = list(entries_of(rows, draft.terms, names))
    high, low = np.array([*((d.high, d.low) for d in map(double, -beta[1:])), (0, 0)]).T
    residual = double(draft.goal.pairs(rows)[0][1]) + -beta[0]
    for places, codes, values in pairs:
        at = places if codes is None else places[codes]
        residual += Double(high[at], low[at]) * values

    weights = rows.numbers[draft.spec.weights] if draft.spec.weights else np.ones(len(frame))
    weighted = residual * weights
    for places, codes, values in pairs:
        if codes is None:
            sums[places + 1] += (weighted * values).total()
            continue
        own = places < len(names)
        for part in (weighted * values).summable():
            sums[places[own] + 1] += exact(np.bincount(codes, part, len(places))[own])
    sums[0], sums[-1] = weighted.total(), Double(weights).total()
    sums[-2] = Fraction(weighted.high @ residual.high)
    return sums
