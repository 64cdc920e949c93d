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
from linreg.model.design import Design, FrameRows, design
from linreg.model.forecast import Forecast
from linreg.model.summary import LARGEST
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
WANDERING_ROWS = 500
HISTORY_POINTS = 200
ROWS_IN_A_POINT = 3  # at least: the thetas file holds sums, never rows


class Forward(NamedTuple):
    """The average miss on later dates, in the target's units, when fitted on earlier ones.

    On a log, misses grow with the level, so they are scaled to the latest one.
    """

    column: str
    days: float  # ahead, at most
    miss: float
    in_sample_miss: float  # of the whole model, on the same rows


class Backtest(NamedTuple):
    first: int  # the first date that was estimated, by its place in the series
    distances: Floats  # of that one and the later ones, from the last that was known
    estimates: Floats


class Dated(NamedTuple):
    """The rows that have a date, and the series of their partial residuals."""

    series: Series
    places: Ints  # of each row, in the series
    actual: Floats
    others: Floats  # what all but the date adds
    own: Floats  # what the date adds
    spread: float = 0.0  # the standard deviation of the partial residuals


def forecasts(
    model: BestModel, scale: TargetScale, rows: FrameRows
) -> Iterator[tuple[Forecast, Forward | None]]:
    """One for each column of dates, with its miss if there was history enough to measure that."""
    for column in model.features:
        if not column.is_date or rows.frame[column.name].nunique() < 2:
            continue
        has_date = np.flatnonzero(~rows.is_blank(column.name))
        frame = rows.frame.iloc[has_date]
        X = design(rows, model.terms, list(model.thetas)).take(has_date)
        replaced = _own_thetas(model, column)
        dated = _dated(model, scale, frame, column, X, replaced)
        backtests = list(_backtests(dated.series))
        forecast = _forecast(model, frame, column, dated, backtests, replaced)
        forward = _forward(column.name, dated, backtests, scale)
        if forward and scale.is_log:
            forward = _at_the_latest_level(forward, dated, backtests)
        yield forecast, forward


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
        rows = Dated(series, places, actual, others=np.zeros(len(actual)), own=scale.of(actual))
        forward = _forward(column, rows, list(_backtests(series)), scale)
        if not forward:
            return scales
        misses[scale] = forward.miss
    return [min(misses, key=misses.__getitem__)]


def _own_thetas(model: BestModel, column: Column) -> Floats:
    """The model's thetas, with 0 for those that are not of this column alone."""
    is_own = [set(owners) == {column.name} for owners in owners_of(model.terms)]
    return np.where(is_own, model.multipliers[1:], 0.0)


def _dated(
    model: BestModel,
    scale: TargetScale,
    frame: pd.DataFrame,
    column: Column,
    X: Design,
    own_thetas: Floats,
) -> Dated:
    actual = frame[model.target].to_numpy()
    y = scale.of(actual)
    own = X.times(own_thetas)
    others = X.times(np.array(model.multipliers[1:]) - own_thetas)
    others += np.mean(y - others - own)  # the intercept, before it was raised to give means
    series, places = _series(column.name, frame[column.name].to_numpy(), y - others)
    return Dated(series, places, actual, others, own, spread=float(np.std(y - others)))


def _forecast(
    model: BestModel,
    frame: pd.DataFrame,
    column: Column,
    rows: Dated,
    backtests: list[Backtest],
    replaced: Floats,
) -> Forecast:
    series = rows.series
    ahead = outlook(series)
    seasons = {period: thetas for period, thetas in ahead.seasons.items() if thetas.any()}
    terms: list[Term] = [Season(column.name, period) for period in seasons]
    level = ahead.level + ahead.slope * (column.high - ahead.last)  # the sample may end earlier

    distances, variances = _excess_variances(rows, backtests)
    furthest = float(distances[-1])
    variances += (TREND_DOUBT * ahead.slope * distances) ** 2
    variances += _wandering(model, frame, column, furthest) * distances / (furthest or 1)
    doubts = np.sqrt(variances)
    # Past what was measured, anything that the series has done may happen again, and more.
    growth = (doubts[-1] + rows.spread) / (furthest or np.ptp(series.days))
    return Forecast(
        column.name,
        last=column.high,
        step=series.step,
        replaced=[0.0, *replaced.tolist()],
        seasons=Effect(terms, [thetas.tolist() for thetas in seasons.values()], level),
        slope=ahead.slope,
        distances=distances.tolist(),
        doubts=doubts.tolist(),
        growth=float(growth),
        most_doubt=MOST_DOUBT_OF_A_LOG if model.on_a_log else LARGEST,
        history=_history(rows) if model.is_series else [],
    )


def _series(name: str, days: Floats, values: Floats) -> tuple[Series, Ints]:
    """And each row's place in it. Times of day count to the hour."""
    hours = np.floor(days * 24 + 1e-6)
    distinct, places = np.unique(hours / 24 if np.ptp(hours) else days, return_inverse=True)
    counts = np.bincount(places).astype(float)
    means = np.bincount(places, values) / counts
    step = float(np.median(np.diff(distinct)))
    parts = {season.period: own for season, own in seasons_of(name, distinct).items()}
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


def _excess_variances(rows: Dated, backtests: list[Backtest]) -> tuple[Floats, Floats]:
    """Distances from 0 that about double, and the variance that forecasting so far adds."""
    if not backtests:
        return np.zeros(1), np.zeros(1)
    series = rows.series
    in_sample = series.values - np.bincount(rows.places, rows.own) / series.counts
    places = np.concatenate([np.arange(test.first, len(series.days)) for test in backtests])
    distances = np.concatenate([test.distances for test in backtests])
    estimates = np.concatenate([test.estimates for test in backtests])
    excess = (series.values[places] - estimates) ** 2 - in_sample[places] ** 2
    counts = series.counts[places]

    furthest = distances.max()
    nearest = max(series.step, furthest / (2 * ORIGINS))  # a nearer band would have few dates
    bands = np.log2(distances / nearest).round().clip(min=0)
    middles = []
    variances = []
    for band in np.unique(bands):
        weights = counts * (bands == band)
        middle = np.average(distances, weights=weights)
        independent_tests = furthest / middle  # those that overlap share their luck
        middles.append(middle)
        variances.append(np.average(excess, weights=weights) * (1 + 1 / independent_tests))

    # The nearest band's variance holds from the first step on, and it never falls.
    first_step = min(series.step, middles[0]) / 2
    rising = np.maximum.accumulate([0.0, variances[0], *variances])
    return np.array([0.0, first_step, *middles]), WIDENING**2 * rising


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
    name: str, rows: Dated, backtests: list[Backtest], scale: TargetScale
) -> Forward | None:
    if not backtests:
        return None
    nearest = min(test.distances[0] for test in backtests)
    days = max(min(REPORTED_SHARE * np.ptp(rows.series.days), YEAR + 1), nearest)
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


def _at_the_latest_level(forward: Forward, rows: Dated, backtests: list[Backtest]) -> Forward:
    days = rows.series.days
    latest = rows.actual[days[rows.places] > days[-1] - forward.days]
    tried = rows.actual[rows.places >= backtests[0].first]
    risen = float(latest.mean() / (tried.mean() or 1))
    return forward._replace(
        miss=risen * forward.miss, in_sample_miss=risen * forward.in_sample_miss
    )


def _history(rows: Dated) -> list[list[float]]:
    """For plots: the mean day and the mean target of each of a few stretches."""
    series = rows.series
    dates_in_a_point = max(ROWS_IN_A_POINT, math.ceil(len(series.days) / HISTORY_POINTS))
    if series.step <= 1:  # whole weeks or days, lest the points seem to have a season of their own
        cycle = 7 if series.step == 1 else round(1 / series.step)
        dates_in_a_point = cycle * math.ceil(dates_in_a_point / cycle)
    points_back = (len(series.days) - 1 - rows.places) // dates_in_a_point
    table = pd.DataFrame({"day": series.days[rows.places], "actual": rows.actual})
    points = table.groupby(-points_back)
    means = points.mean()[points.size() >= ROWS_IN_A_POINT]
    return list(means.to_numpy().tolist())
