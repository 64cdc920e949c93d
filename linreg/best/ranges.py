"""The range of a --best model, from how far off its leave-one-out estimates were.

A row's miss is its usual size, times a ratio whose quantiles are measured. The usual size is a
small model of its own, of the estimate and of the features: a gamma regression with a log link.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd

from linreg.arrays import Floats
from linreg.best.candidates import smoothed
from linreg.best.knots import curve_of
from linreg.best.model.answer import BELL, NORMAL
from linreg.best.model.records import Misses
from linreg.best.shrinkage import Shrunk, Solver, design_of, left_out, places_of
from linreg.best.terms.codes import Codes
from linreg.best.terms.curve import Curve
from linreg.best.terms.effects import Interactions
from linreg.model import student
from linreg.model.terms.category import Category
from linreg.model.terms.product import Product

SCORES = np.arange(0, 8.1, 0.2).round(1)  # of the normal distribution
TAILS = np.array([student.f_tail(score**2, 1, NORMAL) / 2 for score in SCORES])  # beyond each
ESTIMATE = "\0estimate"  # a name that no column has
ESTIMATE_KNOTS = 8
WIDEST_TERM = 60  # thetas: a wider term has too few rows in each to tell their noise
NOISE_ROOM = 500
STIFFER = 30.0  # times the first λs of the mean: noise is harder to measure
ROUNDS = 5
LARGEST_RATIO = 8.0  # that one row may pull a size by
NEIGHBOURS = 600  # rows, at least, from which the ratios at one estimate are taken
NEIGHBOURING_GROUPS = 100  # likewise
GROUP_STIFFNESS = 0.1  # tuned: the first λs are multiplied by this for each row of a group
SMALLEST_SIZE = 0.01  # of the average miss: where rows fit exactly, a log has no floor
FIRST_SHIFT = 0.05  # of the average miss, so that a miss of 0 has a log to start from
ATOM_NEIGHBOURS = 150  # rows, that say how likely the lowest or highest value is
ATOM = 0.01  # the share of the rows at its lowest or highest value, past which a target stops there


class LeftOut(NamedTuple):
    """Some rows, and how the fit did on them. All is on the scale that was fitted."""

    frame: pd.DataFrame
    y: Floats
    fitted: Floats  # by the full fit. Leave-one-out estimates would sort rows by their own miss
    misses: Floats  # leave-one-out
    doubts: Floats  # the multiple of the noise's variance that is due to rare categories
    group_size: float  # how many of these rows an average group has, or 0 without --groups


class Noise(NamedTuple):
    """The usual size of a miss."""

    estimates: Floats
    sizes: Floats  # at each
    multipliers: Floats  # for the model's thetas
    left_out: Floats  # each row's size, from the fit without it


def doubts_of(parts: list[Shrunk], counts: Floats) -> Floats:
    """Multipliers for the variance of a row's miss, over that of the noise.

    The theta of a category with n rows is in doubt by 1/(n + λ), and that of a new one by 1/λ.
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
    """Return the expected size of an error, as a function of the estimate and the narrow terms.

    Rows in groups miss together, so terms would only memorise which groups missed. There, the size
    follows the estimate alone, with a fixed penalty that counts each group as one row.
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
    """`widening` is how much worse the model did on rows that had no part in choosing it."""
    row_sizes = noise.left_out * np.sqrt(rows.doubts)
    ratios = widening * rows.misses / row_sizes
    floor = _atom(rows.y, rows.y.min())
    ceiling = _atom(rows.y, rows.y.max())
    neighbours = max(NEIGHBOURS, len(ratios) // 4, round(NEIGHBOURING_GROUPS * rows.group_size))
    below = []
    above = []
    for estimate in noise.estimates:
        nearest = np.argsort(abs(rows.fitted - estimate), kind="stable")
        near = ratios[nearest[:neighbours]]
        closest = nearest[:ATOM_NEIGHBOURS]
        below.append(_to_atom(_reach(-near), floor, rows, closest, row_sizes))
        above.append(_to_atom(_reach(near), ceiling, rows, closest, row_sizes))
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
    """The terms that noise may vary with, by where their thetas start."""
    narrow = {}
    room = NOISE_ROOM
    for part, at in zip(parts, places_of(parts), strict=True):
        is_single = not isinstance(part.term, Product | Interactions)
        if is_single and part.size <= min(WIDEST_TERM, room):
            narrow[at.start] = part
            room -= part.size
    return narrow


def _flat(estimate: float) -> Curve:
    return Curve(ESTIMATE, [estimate, estimate + max(1.0, abs(estimate))], usual=estimate)


def _reach(ratios: Floats) -> Floats:
    """Their quantile at each score. Past the furthest that was seen, go on as Student's t does."""
    seen = TAILS * (len(ratios) + 1) >= 1
    reach = np.quantile(ratios, 1 - TAILS[seen], method="weibull").clip(min=0)
    slope = max(BELL, reach[-1] / max(SCORES[1], SCORES[seen][-1]))
    far = SCORES[~seen]
    student_t = far + (far**3 + far) / (4 * len(ratios))  # by Fisher's expansion
    return np.append(reach, slope * student_t)


def _atom(y: Floats, end: float) -> float | None:
    """The end of the target's range, if rows pile up there, as they do at 0 or at 0 and 1."""
    count = np.count_nonzero(y == end)
    return float(end) if count > max(4, ATOM * len(y)) else None


def _to_atom(
    reach: Floats, atom: float | None, rows: LeftOut, near: np.ndarray, sizes: Floats
) -> list[float]:
    """A range must go all the way to an atom, where that holds more than its tail may leave out."""
    if atom is not None:
        share = np.mean(rows.y[near] == atom)
        distances = abs(rows.fitted[near] - atom) / sizes[near]
        reach = np.where(share > TAILS, np.maximum(reach, 2 * distances.max()), reach)
    return [float(f"{value:.4g}") for value in reach]
