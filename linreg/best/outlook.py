"""Forecast many series at once, from each one's slope, seasons and level at the last date.

    forecast(t) = level + slope·(t - last) + Σ season[part of its cycle that t falls in]

The slope comes from changes over a whole year, which no season can sway, as Sen's seasonal slope
does. The seasons and the level are exponentially weighted means, as in Holt and Winters' method.
Three things are this project's own: the half-lives are averaged and not chosen, each season is
shrunk by empirical Bayes, and a series starts from the slope and seasons that it shares with
others. All the series are worked on at once, in arrays of T dates by S series.
"""

from functools import cache
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csc_array

from linreg.arrays import Floats, Ints
from linreg.best.terms.season import MONTH, PERIODS
from linreg.cells.dates import YEAR

PASSES = 2  # The slope is clearer once the seasons are out, and the seasons once the slope is.
FEWEST_CHANGES = 2  # A slope needs this many year-on-year changes, which takes 14 months.
# These half-lives of the weights are averaged over. They are in cycles for a season, and in
# stretches of dates for a level.
HALF_LIVES = np.array([0.35, 0.7, 1.4, 2.8, 5.6, 12, 48])
MEMORY = 48  # The cycles or stretches before the latest 48 are ignored.
JUDGING_SERIES = 24  # The half-lives of a season are weighed on a sample of so many series.
# A part whose square is over this many variances, like Christmas, is hardly shrunk.
STANDS_OUT = 9.0
SMOOTHING_DATES = 9  # Noise is measured around a moving average of this many dates.
TINY = 1e-300
# These are tuned on the first tables in benchmarks/forecasts.py and panels.py, among others.
SLOPE_HALF_LIFE = 2 * YEAR
SLOPE_CAUTION = 0.75  # This share of the changes' autocovariance counts as error in their mean.
STRETCHES = 48  # A short series is cut into so many stretches, whose means give its level.
POOLED_EVIDENCE = 3  # In weighing half-lives, any number of series counts as at most this many.


class History(NamedTuple):
    """The series up to some date."""

    days: Floats  # (T,), rising
    values: Floats  # (T, S)
    counts: Floats  # (T, S): how many rows each value is the mean of, which is 0 in a gap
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
        """Return how many whole periods of `unit` days each date lies before the history's last
        date.

        Half the usual gap between dates is added before rounding down, since months differ in
        length.
        """
        days_back = self.days[-1] - self.days + self.step / 2  # months differ in length
        return np.asarray(days_back / unit, np.intp)

    def ends(self) -> tuple[Ints, Ints]:
        """Return the places of each series' first date and of its last, among all the dates."""
        is_observed = self.counts > 0
        return is_observed.argmax(axis=0), len(self.days) - 1 - is_observed[::-1].argmax(axis=0)


class Outlook(NamedTuple):
    """The fitted level, slope and seasons of S series, from which any later date is forecast."""

    last: float  # the last date of the history
    level: Floats  # (S,), at that date
    slope: Floats  # (S,), the change for each day
    seasons: dict[str, Floats]  # by period, (its parts, S)

    def at(self, dates: History) -> Floats:
        """Return the (dates, S) forecasts for the dates of another history."""
        trend = self.level + np.outer(dates.days - self.last, self.slope)
        return np.asarray(trend + _seasonal(self.seasons, dates))


class Means(NamedTuple):
    """Means of stretches of dates, the latest first, with their counts of rows.

    The last axis of both arrays is the series.
    """

    values: Floats
    counts: Floats


class MovingAverage:
    """A centred moving average over a window of days.

    Near either end of a series the window is shifted, so that it stays inside the series.
    """

    def __init__(self, history: History, length: float) -> None:
        days = history.days
        last_start = days[-1] + history.step - length
        starts = np.minimum(days - length / 2, last_start).clip(min=days[0])
        starts -= 0.499 * history.step  # between dates, so that rounding moves none in or out
        self.first = days.searchsorted(starts)
        self.end = days.searchsorted(starts + length)
        self.history = history
        self.rows = self._sums(history.counts).clip(min=1)

        first, last = history.ends()
        # Each series has a flag, which says whether it is as long as the window.
        self.fits = days[last] - days[first] + history.step > 0.99 * length
        self.partial = np.flatnonzero((first > 0) | (last < len(days) - 1))
        earliest = self.first.searchsorted(first[self.partial]).clip(max=len(days) - 1)
        latest = (self.end.searchsorted(last[self.partial] + 1, "right") - 1).clip(min=0)
        self.windows = np.arange(len(days))[:, None].clip(earliest, latest)

    def __call__(self, values: Floats) -> Floats:
        """Return the (T, S) moving averages of these values."""
        means = self._sums(self.history.counts * values) / self.rows
        means[:, self.partial] = means[self.windows, self.partial]
        return np.asarray(means)

    def _sums(self, values: Floats) -> Floats:
        """Return the (T, S) sums of these values over each date's window."""
        before = np.zeros((len(values) + 1, values.shape[1]))
        np.cumsum(values, axis=0, out=before[1:])
        return np.asarray(before[self.end] - before[self.first])


def outlook(history: History) -> Outlook:
    """Return the level, slope and seasons of each series, fitted by backfitting."""
    last = float(history.days[-1])
    periods = [name for name in history.parts if PERIODS[name].fits_in(np.ptp(history.days))]
    lengths = {PERIODS[name].cycle for name in periods}
    averages = {
        length: MovingAverage(_latest_cycles(history, length), length) for length in lengths
    }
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
            seasons[name] = _season(remainder, name, averages[PERIODS[name].cycle])
            remainder -= seasons[name][history.parts[name]]
    return Outlook(last, _levels(history, remainder), slope, seasons)


def noise_in(history: History, fitted: Outlook) -> Floats:
    """Return the (T, S) residuals after the fit and a short moving average are taken out.

    They are 0 where a series has no value.
    """
    remainder = history.values - fitted.at(history)
    smooth = MovingAverage(history, SMOOTHING_DATES * history.step)(remainder)
    return np.where(history.counts > 0, remainder - smooth, 0)


def _seasonal(seasons: dict[str, Floats], history: History) -> Any:
    """Return the (T, S) sum of all the seasons on the history's dates, or 0 if there are none."""
    return sum(thetas[history.parts[period]] for period, thetas in seasons.items())


def _slopes(history: History, values: Floats) -> Floats:
    """Return each series' slope per day: what its groups share, plus its own difference."""
    unit = MONTH * max(1, round(history.step / MONTH))
    lag = max(1, round(YEAR / unit))
    ages = history.ages(unit)
    means, counts = _means(ages, ages[0] + 1, values, history.counts)
    is_known = counts[:-lag] * counts[lag:] > 0
    is_known &= is_known.sum(axis=0) >= FEWEST_CHANGES
    if not is_known.any():
        return np.zeros(values.shape[1])
    changes = (means[:-lag] - means[lag:]) / (lag * unit)
    # Yearly rows need a half-life of more than two rows.
    half_life = max(SLOPE_HALF_LIFE / unit, 6)
    weights = is_known * 0.5 ** (np.arange(len(changes))[:, None] / half_life)

    slopes = np.zeros(values.shape[1])
    for groups in history.groupings:
        summing = _summing_matrix(groups, groups.max() + 1).T
        group_weights = weights @ summing
        group_changes = (weights * (changes - slopes)) @ summing / group_weights.clip(min=TINY)
        slopes += _steady_part(group_changes, group_weights)[groups]
    return slopes + _steady_part(changes - slopes, weights)


def _steady_part(changes: Floats, weights: Floats) -> Floats:
    """Return each column's weighted, winsorised mean, shrunk towards 0 where it is uncertain.

    Values are winsorised at their weighted quartiles.
    """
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


def _latest_cycles(history: History, cycle: float) -> History:
    """Return the part of the history from which a season of `cycle` days is fitted.

    That is the latest MEMORY cycles, one more for their moving averages to reach into, and one date
    before that, so that a gap in the dates is not taken for the start of the history.
    """
    start = history.days.searchsorted(history.days[-1] - (MEMORY + 1) * cycle)
    return history.take(slice(max(0, start - 1), None))


def _season(values: Floats, name: str, average: MovingAverage) -> Floats:
    """Return one season's (parts of the cycle, S) effects.

    Each is what the series' groups share, plus its own difference. Only the latest `values` are
    used, which are those on the dates of the moving `average`.
    """
    history = average.history
    values = values[-len(history.days) :]
    period = PERIODS[name]
    ages = history.ages(period.cycle)
    cells = ages * period.size + history.parts[name]
    size = min(ages[0] + 1, MEMORY) * period.size
    means, counts = _means(cells, size, values - average(values), history.counts)
    means = means.reshape(-1, period.size, values.shape[1])
    # A series that is shorter than one cycle is ignored.
    counts = counts.reshape(means.shape) * average.fits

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
    # `shares` is the variance of each weighted mean, as a share of one cycle's variance.
    shares = np.einsum("aps,aps->ps", weights, weights)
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
    """Return a weight for each past cycle, the latest first, which all the series share.

    Exponential weights are averaged over the half-lives, by how well each would have forecast.
    """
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
    """Return the (half-lives, columns) sums of squared one-step errors of exponential smoothing."""
    values, counts = means
    decay = _decay(len(values))
    totals = decay @ counts
    smoothed = decay @ (counts * values) / totals.clip(min=TINY)
    has_older = totals[:, 1:] > 0
    squares = has_older * counts[:-1] * (values[:-1] - smoothed[:, 1:]) ** 2
    recency = 0.5 ** (2 * np.arange(len(values) - 1) / MEMORY)
    return np.asarray(recency @ squares + TINY)


def _evidence(losses: Floats, ages: Ints | int) -> Floats:
    """Return the log weight of each half-life of exponential smoothing, for each column of
    `losses`.

    Both `losses` and the result have the shape (half-lives, columns). The half-life with the least
    loss gets 0, and the others less. `ages` is how many periods of history there are: the more, the
    further the others fall behind.
    """
    return np.asarray(2 * np.sqrt(ages) * (np.log(losses.min(axis=0)) - np.log(losses)))


@cache
def _decay(count: int) -> Floats:
    """Return (half-lives, ages, ages) exponential weights, in which age 0 is the latest.

    Entry [h, i, j] is the weight of age j as seen from age i, and is 0 if j is later than i.
    """
    ages = np.arange(count)
    decay = 0.5 ** (abs(ages - ages[:, None]) / HALF_LIVES[:, None, None])
    return np.asarray(np.triu(decay))


def _means(cells: Ints, size: int, values: Floats, counts: Floats) -> Means:
    """Return the (size, S) means and row counts of the dates in each cell.

    Cells numbered `size` or more are ignored.
    """
    summing = _summing_matrix(cells, size)
    totals = summing @ counts
    return Means(summing @ (counts * values) / totals.clip(min=1), totals)


def _summing_matrix(codes: Ints, size: int) -> Any:
    """Return a sparse (size, len(codes)) matrix, which adds up the rows that share a code."""
    is_kept = codes < size
    starts = np.append(0, is_kept.cumsum())  # of each column's entries: it has one, or none
    return csc_array((np.ones(starts[-1]), codes[is_kept], starts), (size, len(codes)))


def _kept_share(signal: Floats, noise: Floats) -> Floats:
    """Return the shrinkage factor signal / (signal + noise), from those two variances."""
    return signal / (signal + noise + TINY)
