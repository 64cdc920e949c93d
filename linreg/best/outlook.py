"""Carry a series forward: its slope, its seasons, and its level at the last date.

The slope is from changes over a year, which no season can sway. The seasons and the level are
exponentially weighted means, as in Holt and Winters' method.
"""

from typing import NamedTuple

import numpy as np

from linreg.cells.arrays import Floats, Ints
from linreg.model.terms.season import MONTH, PERIODS, YEAR

PASSES = 2  # the slope is clearer once the seasons are out, and they once it is
SLOPE_HALF_LIFE = 3 * YEAR
FEWEST_CHANGES = 2  # over a year, so that a slope needs 14 months
SLOPE_CAUTION = 1.0  # times the changes' variance: an unsteady slope is not carried on in full
HALF_LIVES = np.array([0.35, 0.7, 1.4, 2.8, 5.6, 12, 48])  # in cycles or stretches, that are tried
MEMORY = 48  # cycles or stretches
STRETCHES = 24  # that a short series is cut into, for its level
STANDS_OUT = 9.0  # times its variance: a day like Christmas, three standard errors from the rest
TINY = 1e-300


class Series(NamedTuple):
    """One value for each distinct date, the earliest first."""

    days: Floats
    values: Floats
    counts: Floats  # of the rows that each value is the mean of
    step: float  # the usual distance between dates
    parts: dict[str, Ints]  # by period: which part of it each date falls in

    def take(self, some: slice) -> "Series":
        parts = {period: codes[some] for period, codes in self.parts.items()}
        return Series(self.days[some], self.values[some], self.counts[some], self.step, parts)

    def ages(self, unit: float) -> Ints:
        """How many whole units back each date is. Half a step spares months of unequal length."""
        days_back = self.days[-1] - self.days + self.step / 2
        return np.asarray(days_back / unit, np.intp)


class Outlook(NamedTuple):
    last: float  # date
    level: float  # at that date
    slope: float  # for each day
    seasons: dict[str, Floats]  # by period, a theta for each part

    def at(self, later: Series) -> Floats:
        trend = self.level + self.slope * (later.days - self.last)
        return trend + _seasonal(self.seasons, later)


class Means(NamedTuple):
    """Of a series, by age, the latest first. Both are (ages, parts)."""

    values: Floats
    counts: Floats


class Cycles(NamedTuple):
    """Where a series' dates fall among cycles of one length. Several seasons share these."""

    ages: Ints  # how many whole cycles back each date is
    first: Ints  # the first date of the whole cycle around each, by its place in the series
    end: Ints  # and one past its last
    rows: Floats  # in that cycle


def outlook(series: Series) -> Outlook:
    last = float(series.days[-1])
    span = last - series.days[0]
    periods = [name for name in series.parts if PERIODS[name].fits_in(span)]
    lengths = {PERIODS[name].cycle for name in periods}
    cycles = {length: _cycles(series, length) for length in lengths}
    seasons: dict[str, Floats] = {}
    for _ in range(PASSES):
        slope = _slope(series, series.values - _seasonal(seasons, series))
        detrended = series.values - slope * (series.days - last)
        for name in periods:  # backfitting: each is fitted to what the others leave
            seasons.pop(name, None)
            left = detrended - _seasonal(seasons, series)
            seasons[name] = _season(series, left, name, cycles[PERIODS[name].cycle])
    level = _level(series, detrended - _seasonal(seasons, series))
    return Outlook(last, level, slope, seasons)


def _seasonal(seasons: dict[str, Floats], series: Series) -> Floats:
    total = np.zeros(len(series.days))
    for period, thetas in seasons.items():
        total += thetas[series.parts[period]]
    return total


def _slope(series: Series, values: Floats) -> float:
    """Like Sen's seasonal slope: a sudden step changes few of the changes, so it is no trend."""
    unit = MONTH * max(1, round(series.step / MONTH))
    lag = max(1, round(YEAR / unit))
    means, counts = map(np.ravel, _means(series, values, series.ages(unit)))
    [ages] = np.nonzero(counts[:-lag] * counts[lag:])
    if len(ages) < FEWEST_CHANGES:
        return 0.0
    changes = (means[ages] - means[ages + lag]) / (lag * unit)
    half_life = max(SLOPE_HALF_LIFE / unit, 6)  # yearly rows need more than three
    weights = 0.5 ** ((ages - ages[0]) / half_life)
    weights /= weights.sum()

    quartiles = np.quantile(changes, [0.25, 0.75], weights=weights, method="inverted_cdf")
    slope = weights @ changes.clip(*quartiles)  # a winsorised mean
    variance = weights @ (changes - slope) ** 2
    doubt = variance * (SLOPE_CAUTION + weights @ weights)
    return float(slope * _shrinkage(slope**2, doubt))


def _season(series: Series, values: Floats, period: str, cycles: Cycles) -> Floats:
    """Each part's mean, shrunk by how much it differs from one cycle to the next."""
    deviations = values - _moving_average(series, values, cycles)
    by_cycle = _means(series, deviations, cycles.ages, series.parts[period], PERIODS[period].size)
    weights = _recency_weights(by_cycle)
    means = (weights * by_cycle.values).sum(axis=0)
    shares = (weights**2).sum(axis=0)  # of one cycle's variance, that the mean still has
    seen = shares > 0
    repeated = seen & (shares < 0.99)
    if not repeated.any():
        return np.zeros(len(means))

    squares = (weights * (by_cycle.values - means) ** 2).sum(axis=0)
    own_variances = squares[repeated] / (1 - shares[repeated])
    usual_variance = own_variances.mean()
    variances = np.full(len(means), usual_variance)
    variances[repeated] = own_variances

    # Empirical Bayes: what noise does not explain of the means' squares is the season's variance.
    excess = (means**2 - variances * shares)[seen]
    common = max(0.0, excess.mean() - excess.std() / np.sqrt(len(excess)))
    own = means**2 - STANDS_OUT * np.maximum(variances, usual_variance) * shares
    return np.asarray(means * _shrinkage(np.maximum(common, own), usual_variance * shares))


def _level(series: Series, values: Floats) -> float:
    span = series.days[-1] - series.days[0]
    unit = max(series.step, min(span / STRETCHES, MONTH))
    if unit > 0.9 * MONTH:
        unit = MONTH * round(unit / MONTH)
    means = _means(series, values, series.ages(unit))
    weights = _recency_weights(means)
    return float(np.vdot(weights, means.values[: len(weights)]))


def _means(
    series: Series, values: Floats, ages: Ints, parts: Ints | int = 0, width: int = 1
) -> Means:
    """At each age and, if given, in each of its `width` parts."""
    cells = ages * width + parts
    size = (ages[0] + 1) * width
    counts = np.bincount(cells, series.counts, size).astype(float)
    means = np.bincount(cells, series.counts * values, size) / counts.clip(min=1)
    kept = MEMORY if width > 1 else None
    return Means(means.reshape(-1, width)[:kept], counts.reshape(-1, width)[:kept])


def _recency_weights(means: Means) -> Floats:
    """For each part, weights that add up to 1 over the ages.

    Each half-life counts by how well it would have foretold every age from the earlier ones.
    """
    values = means.values[:MEMORY]
    counts = means.counts[:MEMORY]
    ages = np.arange(len(values))
    lags = ages - ages[:, None]
    decay = np.triu(0.5 ** (abs(lags) / HALF_LIVES[:, None, None]))  # (half-lives, ages, ages)
    totals = decay @ counts
    smoothed = decay @ (counts * values) / totals.clip(min=TINY)

    had_earlier = totals[:, 1:] > 0
    misses = values[:-1] - smoothed[:, 1:]
    squares = had_earlier * counts[:-1] * misses**2
    losses = squares.sum(axis=2) @ 0.5 ** (2 * ages[:-1] / MEMORY) + TINY
    merits = (losses.min() / losses) ** (2 * np.sqrt(len(ages)))  # more ages, a surer choice
    weights = decay[:, 0, :, None] * counts / totals[:, :1].clip(min=TINY)
    return np.asarray(np.average(weights, axis=0, weights=merits))


def _cycles(series: Series, length: float) -> Cycles:
    """Near an end of the series, a date's cycle is the first or the last whole one."""
    days = series.days
    last_start = days[-1] + series.step - length
    starts = np.minimum(days - length / 2, last_start).clip(min=days[0])
    starts -= 0.499 * series.step  # between dates, so that rounding moves none in or out
    first = days.searchsorted(starts)
    end = days.searchsorted(starts + length)
    rows_before = np.append(0, np.cumsum(series.counts))
    return Cycles(series.ages(length), first, end, rows_before[end] - rows_before[first])


def _moving_average(series: Series, values: Floats, cycles: Cycles) -> Floats:
    """Over the whole cycle around each date."""
    sums = np.append(0, np.cumsum(series.counts * values))
    return np.asarray((sums[cycles.end] - sums[cycles.first]) / cycles.rows.clip(min=1))


def _shrinkage(signal: Floats | float, noise: Floats | float) -> Floats | float:
    """The share to keep of a measurement, from the variances of the truth and of its error."""
    return signal / (signal + noise + TINY)
