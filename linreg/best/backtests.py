"""Backtests, or rolling-origin evaluation: carry the series forward from earlier dates.

The errors on the later dates give the variance of a forecast at each distance. One series has too
few backtests to measure that well, so the errors of all the series are pooled:

    variance(series, distance) = scale(series) · shape(distance)
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from linreg.arrays import Floats
from linreg.best.outlook import TINY, History, Outlook, outlook
from linreg.cells.dates import YEAR
from linreg.workers import cores, threads

MOST_ORIGINS = 17
FEWEST_ORIGINS = 4
# A large panel gets only as many backtests as fit into this many cells.
CELLS_FOR_ORIGINS = 3_000_000
CELLS_FOR_THREADS = 50_000  # On a panel with fewer cells, threads would only wait for each other.
FEWEST_DATES = 3  # A backtest is fitted on at least this many dates.
TRIED_SHARE = 0.6  # The origins lie in this latest share of the history,
TRIED_DAYS = 8 * YEAR  # and within so many days of its end,
TRIED_STEPS = 24  # unless those days hold fewer steps than this.
# These are tuned on the first tables in benchmarks/forecasts.py and panels.py, among others.
WIDENING = 1.25  # A single series' standard deviations are multiplied by this.
POOLED_WIDENING = 1.12  # Standard deviations pooled over many series are multiplied by this.
PRIOR_BACKTESTS = 4  # A series' noise says as much of its scale as so many backtests do.
OWN_SHAPE = 0.7  # the weight of a series' own errors at a distance, beside the pooled shape


class Backtest(NamedTuple):
    """The fit to all the series up to one earlier date, which is called its origin."""

    known: int  # how many dates it was fitted on
    outlook: Outlook


class Variances(NamedTuple):
    """The variance of a forecast's error at some distances."""

    distances: Floats  # (B,), in days. They rise from 0, and about double.
    values: Floats  # (B, S)


def backtests(history: History, cells: int = CELLS_FOR_ORIGINS) -> list[Backtest]:
    """Return a fit from each of several earlier origins, the earliest first.

    Their number is limited so that about `cells` values are fitted in all.
    """
    places = origins(history, cells)
    tasks = (partial(outlook, history.take(slice(known))) for known in places)
    is_large = history.values.size > CELLS_FOR_THREADS
    with threads(min(cores(), 2) if is_large else 1) as pool:  # each holds copies of the panel
        return list(map(Backtest, places, pool.run(tasks)))


def origins(history: History, cells: int = CELLS_FOR_ORIGINS) -> list[int]:
    """Return a rising list that says how many of the first dates each backtest is fitted on.

    The latest part of the history is cut into equal slots. Each slot's origin is the date whose
    weekday, month and so on the earlier origins have used least.
    """
    days = history.days
    count = int(np.clip(cells / history.values.size, FEWEST_ORIGINS, MOST_ORIGINS))
    tried = min(TRIED_SHARE * np.ptp(days), max(TRIED_DAYS, TRIED_STEPS * history.step))
    first = max(FEWEST_DATES, int(days.searchsorted(days[-1] - tried, side="right")))
    places = np.arange(first, len(days))
    chosen: list[int] = []
    for slot in filter(len, np.array_split(places, count)):
        uses = np.zeros(len(slot))
        for parts in history.parts.values():
            uses += np.bincount(parts[chosen], minlength=parts.max() + 1)[parts[slot]]
        chosen.append(int(slot[uses.argmin()]))
    return chosen


def error_variances(
    history: History, tests: list[Backtest], residuals: Floats | None, noise: Floats
) -> Variances:
    """Return some distances ahead, in days, and the variance of each series' forecast error at
    each.

    The variances are a (distances, series) array, which starts at 0 and never falls as the distance
    grows. `residuals` are the (dates, series) errors within the history, if the range allows for
    those already, and their squares are then taken off. `noise` has each series' variance around
    its own moving average.
    """
    series = history.values.shape[1]
    if not tests:
        return Variances(np.zeros(1), np.zeros((1, series)))
    furthest = history.days[-1] - tests[0].outlook.last
    nearest = max(history.step, furthest / (2 * MOST_ORIGINS))  # a nearer band has too few dates
    bands = np.arange(round(np.log2(max(furthest / nearest, 1))) + 1)
    squares, counts, distance_sums = np.zeros((3, len(bands), series))
    tried = np.zeros(series)
    for known, fitted in tests:
        later = history.take(slice(known, None))
        distances = later.days - fitted.last
        in_band = np.log2(distances / nearest).round().clip(0, bands[-1]) == bands[:, None]
        had_history = (history.counts[:known] > 0).sum(axis=0) >= FEWEST_DATES
        weights = later.counts * had_history
        errors = (later.values - fitted.at(later)) ** 2
        if residuals is not None:
            errors -= residuals[known:] ** 2
        squares += in_band @ (weights * errors)
        counts += in_band @ weights
        distance_sums += (in_band * distances) @ weights
        tried += weights.any(axis=0)

    is_tried = counts.any(axis=1)
    if not is_tried.any():
        return Variances(np.zeros(1), np.zeros((1, series)))
    counts = counts[is_tried]
    middles = distance_sums[is_tried].sum(axis=1) / counts.sum(axis=1)
    variances = squares[is_tried] / counts.clip(min=1)
    if series > 1:
        variances = _pooled(variances, counts, tried, noise)
    independent_tests = furthest / middles  # Backtests that overlap in time are not independent.
    widening = POOLED_WIDENING if series > 1 else WIDENING
    variances *= widening**2 * (1 + 1 / independent_tests[:, None])

    # The nearest band's variance holds from the first step on.
    first_step = min(history.step, middles[0]) / 2
    rising = np.maximum.accumulate([np.zeros(series), variances[0], *variances])
    return Variances(np.array([0.0, first_step, *middles]), rising)


def _pooled(variances: Floats, counts: Floats, tried: Floats, noise: Floats) -> Floats:
    """Return the (distances, series) variances of forecast errors, shrunk towards a shared pattern.

    In that pattern all the series have the same growth with distance, and each has its own scale.
    """
    is_measured = counts > 0
    bands = is_measured.sum(axis=0).clip(min=1)
    scales = variances.sum(axis=0) / bands
    is_telling = is_measured & (scales > 0)
    shape = (variances / (scales + TINY)).sum(axis=1) / is_telling.sum(axis=1).clip(min=1) + TINY
    scales = (variances / shape[:, None]).sum(axis=0) / bands

    was_tried = tried > 0
    expected = noise * np.median(scales[was_tried] / (noise[was_tried] + TINY))
    expected = np.where(was_tried, expected, 2 * expected)  # a young series' seasons are a guess
    scales = (tried * scales + PRIOR_BACKTESTS * expected) / (tried + PRIOR_BACKTESTS)
    own_share = OWN_SHAPE * is_measured * tried / tried.max()
    return np.asarray(own_share * variances + (1 - own_share) * np.outer(shape, scales))
