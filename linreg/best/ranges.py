"""Size the prediction intervals of a --best model from its leave-one-out residuals.

    E|residual| = exp(curve(estimate) + Σ term·multiplier) · √(variance factor)
    end of a range = estimate ± E|residual| · quantile of (residual / E|residual|)

The first line is a penalised gamma regression with a log link. The variance factor adds the
posterior variance of a rare category's theta. The second line is like a normalised conformal
interval. This project's own choices are to take the quantiles among rows with similar estimates,
and to extend a range to a point mass, such as a target of exactly 0.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd

from linreg.arrays import Floats
from linreg.best.candidates import smoothed
from linreg.best.knots import curve_of
from linreg.best.model.answer import NORMAL, SD_PER_MAE
from linreg.best.model.records import Misses
from linreg.best.shrinkage import Shrunk, Solver, design_of, left_out, places_of
from linreg.best.terms.codes import Codes
from linreg.best.terms.curve import Curve
from linreg.best.terms.effects import Interactions
from linreg.model import student
from linreg.model.terms.category import Category
from linreg.model.terms.product import Product

SCORES = np.arange(0, 8.1, 0.2).round(1)  # the normal scores at which quantiles are kept
# This is the probability that a normal variable exceeds each of the scores.
TAILS = np.array([student.f_tail(score**2, 1, NORMAL) / 2 for score in SCORES])
ESTIMATE = "\0estimate"  # The estimates join the table under this name, which no column can have.
ESTIMATE_KNOTS = 8  # The constants from here on are tuned.
WIDEST_TERM = 60  # A term with more thetas has too few rows for each to measure their noise.
NOISE_ROOM = 500  # the most thetas that the terms of the gamma regression may have
STIFFER = 30.0  # The gamma regression starts from the main fit's starting λs times this.
ROUNDS = 5  # of Fisher scoring
LARGEST_RATIO = 8.0  # A residual counts as at most this many times its expected size.
NEIGHBOURS = 600  # The quantiles at one estimate come from at least this many rows.
NEIGHBOURING_GROUPS = 100  # With --groups, the quantiles come from at least this many groups.
GROUP_STIFFNESS = 0.1  # With --groups, the starting λs are multiplied by this times a group's rows.
SMALLEST_SIZE = 0.01  # An expected residual is at least this share of the mean absolute residual.
FIRST_SHIFT = 0.05  # This share of the mean absolute residual is added before the first log.
POINT_MASS_NEIGHBOURS = 150  # The probability of a point mass is measured on this many rows.
POINT_MASS_SHARE = (
    0.01  # The lowest or highest target is a point mass if over this share of the rows have it.
)


class LeftOut(NamedTuple):
    """Some training rows with their held-out residuals, all on the scale that was fitted."""

    frame: pd.DataFrame
    y: Floats
    # These are the full fit's estimates. Leave-one-out estimates would sort the rows by their own
    # residuals.
    fitted: Floats
    misses: Floats  # the held-out residuals: actual less estimate
    doubts: Floats  # each row's variance over that of the noise, which a rare category raises
    group_size: float  # how many of these rows an average group has, or 0 without --groups


class Noise(NamedTuple):
    """The fitted model of a residual's expected absolute size."""

    estimates: Floats  # the knots of the curve of the estimate
    sizes: Floats  # the expected absolute residual at each knot in `estimates`
    multipliers: Floats  # one for each theta of the main fit. They add to the log of the size.
    left_out: Floats  # each row's expected absolute residual, from a fit without that row


def variance_multipliers(parts: list[Shrunk], counts: Floats) -> Floats:
    """Return multipliers, one for each theta, whose total in a row is that row's variance factor.

    The factor is the variance of the row's error over that of the noise. A category with n rows
    adds its theta's posterior variance, 1/(n + λ), and a new category adds 1/λ. `counts` has n for
    each theta.
    """
    doubts = np.zeros(len(counts))
    doubts[0] = 1
    for part, at in zip(parts, places_of(parts), strict=True):
        if isinstance(part.term, Category | Codes):
            [strength] = part.lambdas
            doubts[0] += 1 / strength
            doubts[at] = 1 / (counts[at].clip(min=0) + strength) - 1 / strength
    return doubts


def learn_noise(rows: LeftOut, parts: list[Shrunk]) -> Noise:
    """Return a fitted model of a row's expected absolute residual, with its held-out value for each
    row.

    The log of that size is a curve of the row's estimate, plus effects of those single-column terms
    in `parts` that have few thetas.

    With --groups, the rows of a group have correlated residuals, so terms would only memorise which
    groups were badly estimated. The size then depends on the estimate alone, under a fixed penalty
    that counts each group as one row.
    """
    sizes = abs(rows.misses) / np.sqrt(rows.doubts)
    mean = max(sizes.mean(), 1e-150)
    curve = curve_of(ESTIMATE, rows.fitted, ESTIMATE_KNOTS) or _flat(rows.fitted[0])
    narrow = {} if rows.group_size else _narrow(parts)
    own = [part.restarted(STIFFER) for part in narrow.values()]
    own.append(smoothed(curve).restarted(GROUP_STIFFNESS * rows.group_size or 1))
    X = design_of(rows.frame.assign(**{ESTIMATE: rows.fitted}), [part.term for part in own])
    gram = X.gram()

    # Fisher scoring, from a fit of the logs. With gamma errors every row has the same weight.
    working = np.log(sizes + FIRST_SHIFT * mean)
    bounds = np.log(mean * SMALLEST_SIZE), working.max()
    for _ in range(ROUNDS):
        solver = Solver(gram, own)
        theta = solver.fit(X, working)
        logs = X.times(theta)
        residuals = working - logs
        if not rows.group_size:
            own, _ = solver.learn(theta, float(residuals @ residuals), len(sizes))
        logs_within = logs.clip(*bounds)
        working = logs_within + (sizes / np.exp(logs_within)).clip(max=LARGEST_RATIO) - 1
    last_working = logs + residuals
    logs_left_out = last_working - left_out(residuals, solver.leverage(X))
    logs_left_out = logs_left_out.clip(*bounds)

    *places, of_estimate = places_of(own)
    multipliers = np.zeros(places_of(parts)[-1].stop)
    for start, at in zip(narrow, places, strict=True):
        multipliers[start : start + at.stop - at.start] = theta[at]
    by_estimate = np.exp(theta[0] + theta[of_estimate])
    return Noise(np.array(curve.knots), by_estimate, multipliers, np.exp(logs_left_out))


def misses_of(rows: LeftOut, noise: Noise, doubts: Floats, widening: float) -> Misses:
    """Return the record from which a model works out its ranges.

    It holds the model of the noise and, at each of that model's knots, the lower and upper
    quantiles of the standardised residuals. `widening` multiplies the residuals first.
    """
    row_sizes = noise.left_out * np.sqrt(rows.doubts)
    ratios = widening * rows.misses / row_sizes
    floor = _point_mass(rows.y, rows.y.min())
    ceiling = _point_mass(rows.y, rows.y.max())
    neighbours = max(NEIGHBOURS, len(ratios) // 4, round(NEIGHBOURING_GROUPS * rows.group_size))
    below = []
    above = []
    for estimate in noise.estimates:
        nearest = np.argsort(abs(rows.fitted - estimate), kind="stable")
        near = ratios[nearest[:neighbours]]
        closest = nearest[:POINT_MASS_NEIGHBOURS]
        below.append(
            _extended_to_point_mass(_upper_quantiles(-near), floor, rows, closest, row_sizes)
        )
        above.append(
            _extended_to_point_mass(_upper_quantiles(near), ceiling, rows, closest, row_sizes)
        )
    return Misses(
        estimates=noise.estimates.tolist(),
        sizes=noise.sizes.tolist(),
        scores=SCORES.tolist(),
        below=below,
        above=above,
        noise=noise.multipliers.tolist(),
        doubts=doubts.tolist(),
        largest=float(noise.left_out.max()),
        floor=floor,
        ceiling=ceiling,
    )


def _narrow(parts: list[Shrunk]) -> dict[int, Shrunk]:
    """Return the small single-column parts, keyed by the place of their first theta.

    These are the terms that the noise may vary with.
    """
    narrow = {}
    room = NOISE_ROOM
    for part, at in zip(parts, places_of(parts), strict=True):
        is_single = not isinstance(part.term, Product | Interactions)
        if is_single and part.size <= min(WIDEST_TERM, room):
            narrow[at.start] = part
            room -= part.size
    return narrow


def _flat(estimate: float) -> Curve:
    """Return a piecewise-linear term of the estimate, with a knot at `estimate` and one above it.

    It stands in where every row has the same estimate, so that no knots can be had from quantiles.
    """
    return Curve(ESTIMATE, [estimate, estimate + max(1.0, abs(estimate))], usual=estimate)


def _upper_quantiles(ratios: Floats) -> Floats:
    """Return the quantile of the standardised residuals at each normal score in SCORES.

    None is below 0. Those further out than the sample can measure follow a Student-t tail.
    """
    seen = TAILS * (len(ratios) + 1) >= 1
    quantiles = np.quantile(ratios, 1 - TAILS[seen], method="weibull").clip(min=0)
    slope = max(SD_PER_MAE, quantiles[-1] / max(SCORES[1], SCORES[seen][-1]))
    far = SCORES[~seen]
    student_t = far + (far**3 + far) / (4 * len(ratios))  # by Fisher's expansion
    return np.append(quantiles, slope * student_t)


def _point_mass(y: Floats, end: float) -> float | None:
    """Return `end` if many targets equal it, as they may at 0, and otherwise None."""
    count = np.count_nonzero(y == end)
    return float(end) if count > max(4, POINT_MASS_SHARE * len(y)) else None


def _extended_to_point_mass(
    quantiles: Floats, point_mass: float | None, rows: LeftOut, near: np.ndarray, sizes: Floats
) -> list[float]:
    """Return the quantiles rounded to four digits, and extended past any likely point mass.

    A quantile is extended where the share of the `near` rows that lie on the point mass is greater
    than that quantile's tail probability. `sizes` has every row's expected absolute residual.
    """
    if point_mass is not None:
        share = np.mean(rows.y[near] == point_mass)
        distances = abs(rows.fitted[near] - point_mass) / sizes[near]
        quantiles = np.where(share > TAILS, np.maximum(quantiles, 2 * distances.max()), quantiles)
    return [float(f"{value:.4g}") for value in quantiles]
