"""Carry series forward: each one's slope, its seasons, and its level at the last date.

    forecast(t) = level + slope·(t - last) + Σ season[part of its cycle that t falls in]

The slope comes from changes over a whole year, which no season can sway, as Sen's seasonal slope
does. The seasons and the level are exponentially weighted means, as in Holt and Winters' method.
Three things are this project's own: the half-lives are averaged and not chosen, each season is
shrunk by empirical Bayes, and a series starts from the slope and seasons that it shares with
others. All the series are worked on at once, in arrays of T dates by S series.
"""

from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array

from linreg.arrays import Floats, Ints
from linreg.best.terms.season import MONTH, PERIODS
from linreg.cells.dates import YEAR

PASSES = 2  # The slope is clearer once the seasons are out, and the seasons once the slope is.
FEWEST_CHANGES = 2  # over a year, so that a slope needs 14 months
HALF_LIVES = np.array([0.35, 0.7, 1.4, 2.8, 5.6, 12, 48])  # in cycles, or in stretches
MEMORY = 48  # The cycles or stretches before the latest 48 are ignored.
JUDGING_SERIES = 24  # The half-lives of a season are weighed on a sample of so many series.
STANDS_OUT = 9.0  # times its variance: a day like Christmas, three standard errors from the rest
SMOOTHING_DATES = 9  # in the moving average that a series' noise is measured from
TINY = 1e-300
# These are tuned on the first tables in benchmarks/forecasts.py and panels.py, among others.
SLOPE_HALF_LIFE = 2 * YEAR
SLOPE_CAUTION = 0.75  # times the changes' autocovariance: an unsteady slope is carried on in part
STRETCHES = 48  # A short series is cut into so many stretches, whose means give its level.
POOLED_EVIDENCE = 3  # Many series weigh a season's half-lives as surely as three alone would.


class History(NamedTuple):
    """The series up to some date."""

    days: Floats  # (T,), rising
    values: Floats  # (T, S)
    counts: Floats  # (T, S): the rows that each value is the mean of, which is 0 in a gap
    step: float  # the usual number of days between dates
    parts: dict[str, Ints]  # by period, the part of its cycle that each date falls in
    groupings: list[Ints]  # each (S,): series with the same number share their seasons

    def take(self, dates: slice) -> "History":
        """Return the same series on these dates only."""
        return self._replace(
            days=self.days[dates],
            values=self.values[dates],
            counts=self.counts[dates],
            parts={period: codes[dates] for period, codes in self.parts.items()},
        )

    def ages(self, unit: float) -> Ints:
        """Return how many whole units of so many days each date is before the last."""
        days_back = self.days[-1] - self.days + self.step / 2  # months differ in length
        return np.asarray(days_back / unit, np.intp)

    def ends(self) -> tuple[Ints, Ints]:
        """Return the places of each series' first date and of its last, among all the dates."""
        is_observed = self.counts > 0
        return is_observed.argmax(axis=0), len(self.days) - 1 - is_observed[::-1].argmax(axis=0)


class Outlook(NamedTuple):
    """What is carried forward."""

    last: float  # the last date of the history
    level: Floats  # (S,), at that date
    slope: Floats  # (S,), for each day
    seasons: dict[str, Floats]  # by period, (its parts, S)

    def at(self, dates: History) -> Floats:
        """Return the (dates, S) forecasts for the dates of another history."""
        trend = self.level + np.outer(dates.days - self.last, self.slope)
        return np.asarray(trend + _seasonal(self.seasons, dates))


class Means(NamedTuple):
    """Means by age, with the latest first. The last axis of both arrays is the series."""

    values: Floats
    counts: Floats


class MovingAverage:
    """The mean over a window of days around each date. Near a series' end it stays inside it."""

    def __init__(self, history: History, length: float) -> None:
        days = history.days
        last_start = days[-1] + history.step - length
        starts = np.minimum(days - length / 2, last_start).clip(min=days[0])
        starts -= 0.499 * history.step  # between dates, so that rounding moves none in or out
        self.first = days.searchsorted(starts)
        self.end = days.searchsorted(starts + length)
        self.counts = history.counts
        self.rows = self._sums(history.counts).clip(min=1)

        first, last = history.ends()
        self.fits = days[last] - days[first] + history.step > 0.99 * length  # for each series
        self.partial = np.flatnonzero((first > 0) | (last < len(days) - 1))
        earliest = self.first.searchsorted(first[self.partial]).clip(max=len(days) - 1)
        latest = (self.end.searchsorted(last[self.partial] + 1, "right") - 1).clip(min=0)
        self.windows = np.arange(len(days))[:, None].clip(earliest, latest)

    def __call__(self, values: Floats) -> Floats:
        """Return the (T, S) moving averages of these values."""
        means = self._sums(self.counts * values) / self.rows
        means[:, self.partial] = means[self.windows, self.partial]
        return np.asarray(means)

    def _sums(self, values: Floats) -> Floats:
        before = np.zeros((len(values) + 1, values.shape[1]))
        np.cumsum(values, axis=0, out=before[1:])
        return np.asarray(before[self.end] - before[self.first])


def outlook(history: History) -> Outlook:
    """Return the level, slope and seasons of each series, fitted by backfitting."""
    last = float(history.days[-1])
    periods = [name for name in history.parts if PERIODS[name].fits_in(np.ptp(history.days))]
    lengths = {PERIODS[name].cycle for name in periods}
    averages = {length: MovingAverage(history, length) for length in lengths}
    seasons: dict[str, Floats] = {}
    slope = np.zeros(history.values.shape[1])
    remainder = history.values.copy()  # what the slope and the seasons do not explain
    for _ in range(PASSES):
        remainder += np.outer(history.days - last, slope)
        slope = _slopes(history, remainder)
        remainder -= np.outer(history.days - last, slope)
        for name in periods:
            if name in seasons:
                remainder += seasons[name][history.parts[name]]
            seasons[name] = _season(history, remainder, name, averages[PERIODS[name].cycle])
            remainder -= seasons[name][history.parts[name]]
    return Outlook(last, _levels(history, remainder), slope, seasons)


def noise_in(history: History, fitted: Outlook) -> Floats:
    """Return the (T, S) residuals from the seasons and a short moving average, 0 in a gap."""
    remainder = history.values - fitted.at(history)
    smooth = MovingAverage(history, SMOOTHING_DATES * history.step)(remainder)
    return np.where(history.counts > 0, remainder - smooth, 0)


def _seasonal(seasons: dict[str, Floats], history: History) -> Any:
    return sum(thetas[history.parts[period]] for period, thetas in seasons.items())


def _slopes(history: History, values: Floats) -> Floats:
    """Return each series' change for a day: what its groups share, plus its own difference."""
    unit = MONTH * max(1, round(history.step / MONTH))
    lag = max(1, round(YEAR / unit))
    ages = history.ages(unit)
    means, counts = _means(ages, ages[0] + 1, values, history.counts)
    is_known = counts[:-lag] * counts[lag:] > 0
    is_known &= is_known.sum(axis=0) >= FEWEST_CHANGES
    if not is_known.any():
        return np.zeros(values.shape[1])
    changes = (means[:-lag] - means[lag:]) / (lag * unit)
    half_life = max(SLOPE_HALF_LIFE / unit, 6)  # yearly rows need more than two
    weights = is_known * 0.5 ** (np.arange(len(changes))[:, None] / half_life)

    slopes = np.zeros(values.shape[1])
    for groups in history.groupings:
        summing = _summing_matrix(groups, groups.max() + 1).T
        group_weights = weights @ summing
        group_changes = (weights * (changes - slopes)) @ summing / group_weights.clip(min=TINY)
        slopes += _steady_part(group_changes, group_weights)[groups]
    return slopes + _steady_part(changes - slopes, weights)


def _steady_part(changes: Floats, weights: Floats) -> Floats:
    """Return each column's winsorised mean, shrunk towards 0 as far as its changes disagree."""
    weights = weights / weights.sum(axis=0).clip(min=TINY)
    order = changes.argsort(axis=0)
    columns = np.arange(changes.shape[1])
    shares = weights[order, columns].cumsum(axis=0)
    places = [order[(shares >= share).argmax(axis=0), columns] for share in (0.25, 0.75)]
    mean = (weights * changes.clip(*changes[places, columns])).sum(axis=0)
    deviations = np.sqrt(weights) * (changes - mean)
    variance = (deviations**2).sum(axis=0)
    # Noise does not last from one month's change to the next, but a change of slope does.
    lasting = (deviations[1:] * deviations[:-1]).sum(axis=0).clip(min=0)
    error_variance = SLOPE_CAUTION * lasting + variance * (weights**2).sum(axis=0)
    return np.asarray(mean * _kept_share(mean**2, error_variance))


def _season(history: History, values: Floats, name: str, average: MovingAverage) -> Floats:
    """Return a (parts, S) season: what each group of series shares, plus each series' own rest."""
    period = PERIODS[name]
    ages = history.ages(period.cycle)
    cells = ages * period.size + history.parts[name]
    size = min(ages[0] + 1, MEMORY) * period.size
    means, counts = _means(cells, size, values - average(values), history.counts)
    means = means.reshape(-1, period.size, values.shape[1])
    counts = counts.reshape(means.shape) * average.fits  # a young series has no say

    thetas = np.zeros(means.shape[1:])
    for groups in history.groupings:
        unexplained = ((means - thetas) * counts).reshape(size, -1)
        summing = _summing_matrix(groups, groups.max() + 1).T
        group_counts = counts.reshape(size, -1) @ summing
        group_means = unexplained @ summing / group_counts.clip(min=1)
        shape = *means.shape[:2], -1
        shared = _shrunk_season(Means(group_means.reshape(shape), group_counts.reshape(shape)))
        thetas += shared[:, groups]
    return thetas + _shrunk_season(Means(means - thetas, counts))


def _shrunk_season(by_cycle: Means) -> Floats:
    """Return the (parts, series) means over the cycles, shrunk by how much the cycles differ."""
    weights = _cycle_weights(by_cycle)[:, None, None] * by_cycle.counts
    weights /= weights.sum(axis=0).clip(min=TINY)
    weighted = weights * by_cycle.values
    means = weighted.sum(axis=0)
    shares = np.einsum("aps,aps->ps", weights, weights)  # of one cycle's variance, left in a mean
    is_repeated = (shares > 0) & (shares < 0.99)

    squares = np.einsum("aps,aps->ps", weighted, by_cycle.values) - means**2
    own_variances = is_repeated * squares.clip(min=0) / (1 - shares).clip(min=0.01)
    usual_variance = own_variances.sum(axis=0) / is_repeated.sum(axis=0).clip(min=1)
    variances = np.where(is_repeated, own_variances, usual_variance)

    # What noise does not explain of the means' squares is the variance of the season itself.
    # A standard error is taken off, or a recent step would pass for a season.
    excess = means**2 - variances * shares
    parts = (shares > 0).sum(axis=0).clip(min=1)
    mean_excess = excess.sum(axis=0) / parts
    standard_error = np.sqrt(((shares > 0) * (excess - mean_excess) ** 2).sum(axis=0)) / parts
    common = (mean_excess - standard_error).clip(min=0)
    own = means**2 - STANDS_OUT * np.maximum(variances, usual_variance) * shares
    kept = _kept_share(np.maximum(common, own), usual_variance * shares)
    return np.asarray(means * kept * is_repeated.any(axis=0))


def _cycle_weights(by_cycle: Means) -> Floats:
    """Return a weight for each age of cycle, which serves all the series."""
    ages, parts, series = by_cycle.values.shape
    stride = 1 + series // JUDGING_SERIES
    sample = Means(*(array[:, :, ::stride].reshape(ages, -1) for array in by_cycle))
    losses = _losses(sample).reshape(len(HALF_LIVES), parts, -1).sum(axis=1)
    evidence = min(series, POOLED_EVIDENCE) * _evidence(losses, ages).mean(axis=1)
    decay = _decay(ages)[:, 0]
    return np.asarray(np.exp(evidence - evidence.max()) @ (decay / decay.sum(axis=1)[:, None]))


def _levels(history: History, values: Floats) -> Floats:
    """Return each series' exponentially weighted mean, counted back from its own last date."""
    unit = max(history.step, min(np.ptp(history.days) / STRETCHES, MONTH))
    if unit > 0.9 * MONTH:
        unit = MONTH * round(unit / MONTH)
    ages = history.ages(unit)
    means, counts = _means(ages, ages[0] + 1 + MEMORY, values, history.counts)
    own_ages = (counts > 0).argmax(axis=0) + np.arange(min(ages[0] + 1, MEMORY))[:, None]
    means = np.take_along_axis(means, own_ages, axis=0)
    counts = np.take_along_axis(counts, own_ages, axis=0)

    evidence = _evidence(_losses(Means(means, counts)), (counts > 0).sum(axis=0))
    evidence = (evidence + evidence.mean(axis=1, keepdims=True)) / 2  # half own, and half pooled
    decay = _decay(len(means))[:, 0]
    levels = decay @ (counts * means) / (decay @ counts).clip(min=TINY)
    return np.asarray(np.average(levels, axis=0, weights=np.exp(evidence - evidence.max(axis=0))))


def _losses(means: Means) -> Floats:
    """Return the (half-lives, columns) squared errors of forecasting each age from older ones."""
    values, counts = means
    decay = _decay(len(values))
    totals = decay @ counts
    smoothed = decay @ (counts * values) / totals.clip(min=TINY)
    has_older = totals[:, 1:] > 0
    squares = has_older * counts[:-1] * (values[:-1] - smoothed[:, 1:]) ** 2
    recency = 0.5 ** (2 * np.arange(len(values) - 1) / MEMORY)
    return np.asarray(recency @ squares + TINY)


def _evidence(losses: Floats, ages: Ints | int) -> Floats:
    """Return the log of each half-life's weight. More ages make the choice surer."""
    return np.asarray(2 * np.sqrt(ages) * (np.log(losses.min(axis=0)) - np.log(losses)))


def _decay(count: int) -> Floats:
    """Return the (half-lives, ages, ages) weight of each older age, as seen from each age."""
    ages = np.arange(count)
    decay = 0.5 ** (abs(ages - ages[:, None]) / HALF_LIVES[:, None, None])
    return np.asarray(np.triu(decay))


def _means(cells: Ints, size: int, values: Floats, counts: Floats) -> Means:
    """Return the (size, S) means of the dates in each cell. Cells from `size` up are ignored."""
    summing = _summing_matrix(cells, size)
    totals = summing @ counts
    return Means(summing @ (counts * values) / totals.clip(min=1), totals)


def _summing_matrix(codes: Ints, size: int) -> Any:
    """Return a sparse (size, len(codes)) matrix, which adds up the rows that share a code."""
    [kept] = np.nonzero(codes < size)
    starts = np.append(0, np.bincount(codes[kept], minlength=size).cumsum())
    members = kept[codes[kept].argsort(kind="stable")]
    return csr_array((np.ones(len(kept)), members, starts), (size, len(codes)))


def _kept_share(signal: Floats, noise: Floats) -> Floats:
    """Return the share of a measurement to keep, from the variances of the truth and its error."""
    return signal / (signal + noise + TINY)
