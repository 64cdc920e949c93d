"""Estimates past the last date, judged forwards: fit on earlier dates, and estimate later ones.

What the other columns add is taken out of the target. The rest, as a mean for each date, is a
series. Carrying it forward from many earlier dates is rolling-origin evaluation, or backtesting.
"""

import math
from collections.abc import Iterator
from itertools import compress
from typing import NamedTuple

import numpy as np
import pandas as pd

from linreg.best.candidates import seasons_of
from linreg.best.outlook import Series, outlook
from linreg.best.scales import TargetScale
from linreg.cells.arrays import Floats, Ints
from linreg.cells.column import Column
from linreg.model.best_model import BestModel
from linreg.model.design import design
from linreg.model.forecast import Forecast
from linreg.model.terms import Term, owners_of
from linreg.model.terms.effects import Effect
from linreg.model.terms.season import YEAR, Season

ORIGINS = 17  # a prime, so that they fall in all parts of a season
FEWEST_DATES = 3  # before an origin
TRIED_SHARE = 0.6  # of the history, at most: its latest part
TRIED_DAYS = 8 * YEAR  # likewise, unless that is fewer steps than TRIED_STEPS
TRIED_STEPS = 24
REPORTED_SHARE = 0.2  # of the history: how far ahead the reported miss reaches, up to a year
MOST_DOUBT_OF_A_LOG = 2.0  # a 95% range is then from a fiftieth of the estimate to fifty times it
WIDENING = 1.15  # a level moves in rare jumps, so its misses have heavier tails than a bell
TREND_DOUBT = 1 / 3  # a trend may change by this share of itself, though it never has
WANDERING_ROWS = 1000
HISTORY_POINTS = 200
ROWS_IN_A_POINT = 3  # at least: the thetas file holds sums, never rows


class Forward(NamedTuple):
    """The average miss on later dates, in the target's units, when fitted on earlier ones."""

    column: str
    days: float  # ahead, at most
    miss: float
    in_sample_miss: float  # of the whole model, on the same rows


class Backtest(NamedTuple):
    first: int  # the first date that was estimated, by its place in the series
    distances: Floats  # of that one and the later ones, from the last that was known
    estimates: Floats


class Dated(NamedTuple):
    """The rows that have a date."""

    actual: Floats
    others: Floats  # what all but the date adds
    own: Floats  # what the date adds
    places: Ints  # in the series


def forecasts(
    model: BestModel, scale: TargetScale, frame: pd.DataFrame
) -> Iterator[tuple[Forecast, Forward | None]]:
    """One for each column of dates, with its miss if there was history enough to measure that."""
    for column in model.features:
        if column.is_date and frame[column.name].nunique() > 1:
            yield _forecast(model, scale, frame[frame[column.name].notna()], column)


def scale_for_series(
    frame: pd.DataFrame, column: str, target: str, scales: list[TargetScale]
) -> list[TargetScale]:
    """For a table of only dates and values: the scale that estimates later dates best."""
    frame = frame[frame[column].notna()]
    if len(scales) == 1 or frame[column].nunique() <= FEWEST_DATES:
        return scales
    actual = frame[target].to_numpy()
    misses = {}
    for scale in scales:
        series, places = _series(column, frame[column].to_numpy(), scale.of(actual))
        rows = Dated(actual, np.zeros(len(actual)), scale.of(actual), places)
        forward = _forward(column, series, rows, list(_backtests(series)), scale)
        if not forward:
            return scales
        misses[scale] = forward.miss
    return [min(misses, key=misses.__getitem__)]


def _forecast(
    model: BestModel, scale: TargetScale, frame: pd.DataFrame, column: Column
) -> tuple[Forecast, Forward | None]:
    is_own = [set(owners) == {column.name} for owners in owners_of(model.terms)]
    thetas = np.array(model.multipliers[1:])
    replaced = np.where(is_own, thetas, 0.0)
    X = design(frame, model.terms, list(model.thetas))
    actual = frame[model.target].to_numpy()
    own = X.times(replaced)
    others = X.times(thetas - replaced) + model.equation.theta0
    others += np.mean(scale.of(actual) - others - own)  # the intercept was raised to give means
    partial_residuals = scale.of(actual) - others

    series, places = _series(column.name, frame[column.name].to_numpy(), partial_residuals)
    rows = Dated(actual, others, own, places)
    backtests = list(_backtests(series))
    distances, doubts = _doubts(series, rows, backtests)
    ahead = outlook(series)
    wandering = _wandering(model, frame, column, distances[-1])
    shares = np.array(distances) / (distances[-1] or 1)
    trend_doubts = TREND_DOUBT * ahead.slope * np.array(distances)
    doubts = np.sqrt(np.square(doubts) + trend_doubts**2 + wandering * shares).tolist()
    seasons = {name: thetas for name, thetas in ahead.seasons.items() if thetas.any()}
    terms: list[Term] = [Season(column.name, period) for period in seasons]
    level = ahead.level + ahead.slope * (column.high - ahead.last)  # the sample may end earlier

    # Past what was measured, anything that the series has done may happen again, and more.
    reach = distances[-1] or float(np.ptp(series.days))
    growth = (doubts[-1] + partial_residuals.std()) / reach
    forecast = Forecast(
        column.name,
        last=column.high,
        step=series.step,
        replaced=[0.0, *replaced.tolist()],
        seasons=Effect(terms, [thetas.tolist() for thetas in seasons.values()], level),
        slope=ahead.slope,
        distances=distances,
        doubts=doubts,
        growth=float(growth),
        most_doubt=MOST_DOUBT_OF_A_LOG if scale.is_log else np.finfo(float).max.item(),
        history=_history(series, rows) if model.is_series else [],
    )
    forward = _forward(column.name, series, rows, backtests, scale)
    if forward and scale.is_log:  # misses grow with the level, so give them at the latest
        latest = series.days[places] > series.days[-1] - forward.days
        tried = places >= backtests[0].first
        risen = float(actual[latest].mean() / (actual[tried].mean() or 1))
        forward = forward._replace(
            miss=risen * forward.miss, in_sample_miss=risen * forward.in_sample_miss
        )
    return forecast, forward


def _series(name: str, days: Floats, values: Floats) -> tuple[Series, Ints]:
    """And each row's place in it. Times of day count to the hour."""
    hours = np.floor(days * 24 + 1e-6)
    distinct, places = np.unique(hours / 24 if np.ptp(hours) else days, return_inverse=True)
    counts = np.bincount(places).astype(float)
    means = np.bincount(places, values) / counts
    step = float(np.median(np.diff(distinct)))
    parts = {}
    for season in seasons_of(name, distinct):
        parts[season.period] = np.array(list(map(season.code, distinct.tolist())))
    return Series(distinct, means, counts, step, parts), places


def _backtests(series: Series) -> Iterator[Backtest]:
    days = series.days
    tried = min(TRIED_SHARE * np.ptp(days), max(TRIED_DAYS, TRIED_STEPS * series.step))
    origins = np.linspace(days[-1] - tried, days[-1], ORIGINS, endpoint=False)
    for first in np.unique(days.searchsorted(origins, side="right")).tolist():
        if first >= FEWEST_DATES:
            earlier = outlook(series.take(slice(first)))
            later = series.take(slice(first, None))
            yield Backtest(first, later.days - earlier.last, earlier.at(later))


def _doubts(
    series: Series, rows: Dated, backtests: list[Backtest]
) -> tuple[list[float], list[float]]:
    """At distances that double, the standard deviation that forecasting adds to the miss."""
    if not backtests:
        return [0.0], [0.0]
    in_sample = series.values - np.bincount(rows.places, rows.own) / series.counts
    places = np.concatenate([np.arange(test.first, len(series.days)) for test in backtests])
    distances = np.concatenate([test.distances for test in backtests])
    misses = series.values[places] - np.concatenate([test.estimates for test in backtests])
    excess = misses**2 - in_sample[places] ** 2

    furthest = distances.max()
    nearest = max(series.step, furthest / (2 * ORIGINS))  # a nearer band would have few dates
    bands = np.log2(distances / nearest).round().clip(min=0)
    tests = pd.DataFrame({"distance": distances, "excess": excess})
    tests["rows"] = series.counts[places]
    ends = []
    variances = []
    for _, band in tests.groupby(bands):
        distance = np.average(band.distance, weights=band.rows)
        # Tests that overlap share their luck, so far ahead there are few of them, in effect.
        independent = furthest / distance
        ends.append(float(distance))
        variances.append(np.average(band.excess, weights=band.rows) * (1 + 1 / independent))
    rising = np.maximum.accumulate([0.0, *variances])[1:]
    doubts = (WIDENING * np.sqrt(rising)).tolist()
    return [0.0, min(series.step, ends[0]) / 2, *ends], [0.0, doubts[0], *doubts]


def _wandering(model: BestModel, frame: pd.DataFrame, column: Column, days: float) -> float:
    """The variance of how far a shop or a product has gone its own way in so many days.

    The series cannot show that, since it is a mean over them all.
    """
    is_joint = [column.name in owners and len(set(owners)) > 1 for owners in owners_of(model.terms)]
    names = list(compress(model.thetas, is_joint))
    later = frame[frame[column.name] - days >= column.low]
    later = later.iloc[:: 1 + len(later) // WANDERING_ROWS]
    if not names or later.empty:
        return 0.0
    earlier = later.assign(**{column.name: later[column.name] - days})
    thetas = np.array([model.thetas[name] for name in names])
    now = design(later, model.terms, names).times(thetas)
    before = design(earlier, model.terms, names).times(thetas)
    return float(np.var(now - before))


def _forward(
    name: str, series: Series, rows: Dated, backtests: list[Backtest], scale: TargetScale
) -> Forward | None:
    if not backtests:
        return None
    nearest = min(test.distances[0] for test in backtests)
    days = max(min(REPORTED_SHARE * np.ptp(series.days), YEAR + 1), nearest)
    in_sample = abs(rows.actual - scale.in_units(rows.others + rows.own))
    misses = []
    in_sample_misses = []
    for test in backtests:
        end = test.first + np.count_nonzero(test.distances <= days)
        tried = (test.first <= rows.places) & (rows.places < end)
        fitted = rows.others[tried] + test.estimates[rows.places[tried] - test.first]
        misses.append(abs(rows.actual[tried] - scale.in_units(fitted)))
        in_sample_misses.append(in_sample[tried])
    miss = np.concatenate(misses).mean()
    in_sample_miss = np.concatenate(in_sample_misses).mean()
    return Forward(name, float(days), float(miss), float(in_sample_miss))


def _history(series: Series, rows: Dated) -> list[list[float]]:
    dates_in_a_point = max(ROWS_IN_A_POINT, math.ceil(len(series.days) / HISTORY_POINTS))
    if series.step <= 1:  # whole weeks or days, lest the points seem to have a season of their own
        cycle = 7 if series.step == 1 else round(1 / series.step)
        dates_in_a_point = cycle * math.ceil(dates_in_a_point / cycle)
    points = (len(series.days) - 1 - rows.places) // dates_in_a_point
    table = pd.DataFrame({"day": series.days[rows.places], "actual": rows.actual}).groupby(-points)
    means = table.mean()[table.size() >= ROWS_IN_A_POINT]
    return list(means.to_numpy().tolist())
