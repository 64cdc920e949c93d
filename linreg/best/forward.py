"""Score forecasts as they will be used: fit on earlier dates, and compare on the later ones.

That gives the error that training reports, and it chooses the scale of a table of series.
"""

from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from linreg.arrays import Floats
from linreg.best.backtests import Backtest, backtests
from linreg.best.candidates import seasons_of
from linreg.best.outlook import TINY, History, Outlook, noise_in, outlook
from linreg.best.scales import TargetScale
from linreg.cells.dates import YEAR
from linreg.model.blocks import Blocks
from linreg.model.panel import Panel, Repeating, sum_panel
from linreg.model.timeline import Timeline

REPORTED_SHARE = 0.2  # The reported miss reaches this share of the history ahead, up to a year.
PRIOR_DATES = 4  # A series' noise starts from the typical one, as if measured on so many dates.
SLIGHT_SEASON = 0.02  # tuned: a season with less than this share of the noise's variance is dropped
MOST_LIFT = 1.0  # the cap on what is added to a log to turn its median into its mean
CELLS_TO_CHOOSE_ON = 60_000  # The scale of a larger panel is chosen on a sample of its series.
CELLS_IN_TRIALS = 600_000  # The backtests of one scale fit about this many cells in all.


class Forward(NamedTuple):
    """The mean absolute error on later dates, in the target's units.

    On a log, errors grow with the level, so they are scaled to the latest level.
    """

    column: str
    days: float  # the furthest that was forecast, in days ahead
    miss: float
    repeating: float  # the error of repeating each series' last season, on the same rows
    in_sample: float  # the error on the same rows of the model that was fitted to them


class Rescaled(NamedTuple):
    """A panel's series, each divided by its size so that they can share slopes and seasons."""

    history: History
    sizes: Floats  # (S,). On a log, and for a single series, they are 1.
    outlook: Outlook  # from the whole history, with the lift in its level
    lift: Floats  # (S,): what is added to a log's level so that its forecasts are means
    noise: Floats  # (S,): the variance around each series' moving average

    def lifted(self, tests: list[Backtest]) -> list[Backtest]:
        """Return the backtests with the log-to-mean correction added to their levels too."""
        return [test._replace(outlook=_lifted(test.outlook, self.lift)) for test in tests]


def rescaled(panel: Panel, values: Floats, scale: TargetScale, lift: float | None) -> Rescaled:
    """Return a record of the series divided by their sizes, with their fitted levels, slopes and
    seasons.

    `values` has the shape (dates, series). A series' size is about its mean absolute target, or 1
    on a log or where there is only one series. `lift` is added to the levels, to turn a log's
    median into its mean. If it is None, each series on a log gets its own, by Duan's smearing.
    """
    series = len(panel.labels)
    sizes = _sizes(panel) if series > 1 and not scale.is_log else np.ones(series)
    groupings = [np.zeros(series, np.intp)] if series > 1 else []
    for place in range(len(panel.timeline.names)):
        groups, distinct = pd.factorize(pd.Series([labels[place] for labels in panel.labels]))
        if 1 < len(distinct) < series:
            groupings.append(groups)
    seasons = seasons_of(panel.timeline.date, panel.days)
    parts = {season.period: own for season, own in seasons.items()}
    history = History(panel.days, values / sizes, panel.counts, panel.step, parts, groupings)
    fitted = outlook(history)

    residuals = noise_in(history, fitted)
    is_observed = panel.counts > 0
    dates = is_observed.sum(axis=0)
    squares = (residuals**2).sum(axis=0)
    noise = (squares + PRIOR_DATES * np.median(squares / dates)) / (dates + PRIOR_DATES)
    if series > 1:
        history, fitted = _without_slight_seasons(history, fitted, noise)
    lifts = np.full(series, lift or 0.0)
    if lift is None and scale.is_log:
        smearing = np.average(np.exp(residuals), axis=0, weights=is_observed)
        lifts = np.log(smearing).clip(0, MOST_LIFT)
    return Rescaled(history, sizes, _lifted(fitted, lifts), lifts, noise)


def _without_slight_seasons(
    history: History, fitted: Outlook, noise: Floats
) -> tuple[History, Outlook]:
    """Return the history and the fit without seasons that hardly matter, to save time and file
    space.

    A series loses its own slight seasons. The backtests try no period that is slight on average.
    """
    seasons = {}
    parts = {}
    for period, thetas in fitted.seasons.items():
        shares = (thetas[history.parts[period]] ** 2).mean(axis=0) / (noise + TINY)
        seasons[period] = thetas * (shares > SLIGHT_SEASON)
        if shares.mean() > SLIGHT_SEASON:
            parts[period] = history.parts[period]
    return history._replace(parts=parts), fitted._replace(seasons=seasons)


def _sizes(panel: Panel) -> Floats:
    """Return each series' mean absolute value, corrected for the dates that it lacks.

    A young shop that has not had its December is thus not taken for a small one.
    """
    values = abs(panel.means[0])
    sizes = np.average(values, axis=0, weights=panel.counts)
    sizes[sizes == 0] = sizes.mean() or 1
    by_date = (panel.counts * values) @ (1 / sizes) / panel.counts.sum(axis=1).clip(min=1)
    on_own_dates = by_date @ panel.counts / panel.counts.sum(axis=0)
    return np.asarray(sizes / np.where(on_own_dates > 0, on_own_dates, 1))


def forward_miss(
    panel: Panel,
    series: Rescaled,
    tests: list[Backtest],
    scale: TargetScale,
    rows: pd.DataFrame,
    target: str,
    others: Floats,
    in_sample: Floats,
) -> Forward | None:
    """Return the backtests' mean absolute error on these rows, beside those of two baselines.

    It is None if no row could be forecast. `others` is what the other columns add to each row, and
    `in_sample` is the whole model's estimate of it. Both are on the scale that was fitted.
    """
    if not tests:
        return None
    days = panel.days
    nearest = min(days[test.known] - test.outlook.last for test in tests)
    reach = max(min(REPORTED_SHARE * np.ptp(days), YEAR + 1), nearest)
    dates = panel.dates_of(rows)
    columns = panel.series_of(rows)
    first_dates = np.append(series.history.ends()[0], len(days))[columns]
    actual = rows[target].to_numpy()
    floor = 0 if actual.min() >= 0 else -np.inf
    repeating = Repeating(panel, panel.means[0])

    found = []
    for known, fitted in tests:
        end = days.searchsorted(fitted.last + reach + 1e-6)
        tried = (first_dates < known) & (known <= dates) & (dates < end)
        forecasts = series.sizes * fitted.at(series.history.take(slice(known, end)))
        own = forecasts[dates[tried] - known, columns[tried]]
        estimates = scale.in_units(others[tried] + own).clip(min=floor)
        [repeated] = repeating(days[dates[tried]], columns[tried], known)
        found.append([actual[tried], estimates, repeated, scale.in_units(in_sample[tried])])
    tried_actual, *estimated = np.hstack(found)
    if not len(tried_actual):
        return None
    misses = abs(tried_actual - estimated).mean(axis=1)
    latest = actual[days[dates] > days[-1] - reach]
    if scale.is_log and latest.any() and tried_actual.any():
        misses *= latest.mean() / tried_actual.mean()
    return Forward(panel.timeline.date, float(reach), *misses.tolist())


def best_scale(
    timeline: Timeline, target: str, scales: list[TargetScale], sample: pd.DataFrame, blocks: Blocks
) -> list[TargetScale]:
    """Return a list of the one scale with the best backtests, or all the scales if none
    can be run.
    """
    if len(scales) == 1:
        return scales
    measure = partial(_on_each_scale, target=target, scales=scales)
    panel = sum_panel(blocks, timeline, measure, by_hour=not timeline.names)
    if len(panel.days) < 2:
        return scales
    panel = panel.some_series(stride=1 + panel.counts.size // CELLS_TO_CHOOSE_ON)
    rows = sample[sample[timeline.date].notna()]
    nothing = np.zeros(len(rows))
    misses = {}
    for scale, values in zip(scales, panel.means[1:], strict=True):
        series = rescaled(panel, values, scale, lift=None)
        tests = series.lifted(backtests(series.history, CELLS_IN_TRIALS))
        forward = forward_miss(panel, series, tests, scale, rows, target, nothing, nothing)
        if not forward:
            return scales
        misses[scale] = forward.miss / (forward.repeating or 1)
    return [min(misses, key=misses.__getitem__)]


def _on_each_scale(frame: pd.DataFrame, target: str, scales: list[TargetScale]) -> list[Floats]:
    """Return the target in its own units, and then on each of the scales."""
    actual = frame[target].to_numpy()
    return [actual, *(scale.of(actual) for scale in scales)]


def _lifted(fitted: Outlook, lift: Floats) -> Outlook:
    return fitted._replace(level=fitted.level + lift)
