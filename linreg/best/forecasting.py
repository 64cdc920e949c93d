"""Build a model's forecasts, and measure how far off they have been.

What the other columns add, such as a price's effect, is taken out of the target. The rest is
averaged by date and series, and each series is carried forward. A second forecast carries the
target itself forward, for rows in which none of the other columns is known.
"""

import math
from collections.abc import Sequence
from itertools import compress
from typing import NamedTuple

import numpy as np
import pandas as pd

from linreg.arrays import Floats
from linreg.best.backtests import Variances, backtests, error_variances
from linreg.best.forward import Forward, Rescaled, forward_miss, rescaled
from linreg.best.model.forecast import Forecast, Series, label_key
from linreg.best.model.trained import BestModel
from linreg.best.outlook import History
from linreg.best.scales import TargetScale
from linreg.best.terms.season import hour_of_week
from linreg.cells.column import Column
from linreg.model.blocks import Blocks
from linreg.model.design import FrameRows, design
from linreg.model.panel import Panel, sum_panel
from linreg.model.summary import LARGEST
from linreg.model.terms import owners_of
from linreg.model.timeline import Timeline

# This caps the standard deviation of a log's forecast. A 95% range then runs from a fiftieth of the
# estimate to 50 times it.
MOST_SD_OF_A_LOG = 2.0
# The standard deviation of a future change in slope is this share of the slope (tuned).
SLOPE_SD_SHARE = 1 / 3
CLOCK_STEPS = 2  # A column can supply a missing date if it gives it to within this many steps.
DIGITS = 4  # The thetas file keeps this many digits of seasons and standard deviations.
MOST_POINTS = 200  # the most points in one series' history, which is kept for plots
FEWEST_POINTS = 12
POINTS_IN_A_FILE = 20_000  # All the series together keep about this many points.
ROWS_IN_A_POINT = 3  # A point averages at least this many rows, so that the file holds no row.
DAYS_TO_SEE_A_WEEK = 13  # A weekday or an hour that so long a history lacks is taken as closed.


class Quantities(NamedTuple):
    """Works out what the panel averages, for the rows of any block."""

    model: BestModel
    scale: TargetScale
    kept: list[Floats]  # for each forecast, the multipliers of the terms that it does not replace
    needs_residuals: bool

    def of(self, frame: pd.DataFrame) -> list[Floats]:
        """Return a list of arrays, each with a value for every row.

        The first is the target. Then, for each forecast, comes the transformed target less the
        other columns' effects. The residuals come last, if they are needed.
        """
        actual = frame[self.model.target].to_numpy()
        y = self.scale.of(actual)
        rows = FrameRows(frame)
        quantities = [actual, *(y - self.others(rows, kept) for kept in self.kept)]
        if self.needs_residuals:
            quantities.append(y - _total(self.model, rows, np.array(self.model.multipliers)))
        return quantities

    def others(self, rows: FrameRows, kept: Floats) -> Floats:
        """Return each row's linear predictor with the coefficients `kept`, clipped as an estimate
        is.

        `kept` has the intercept first, and covers the terms that a forecast does not replace. The
        result is on the scale that was fitted.
        """
        return _total(self.model, rows, kept).clip(self.model.best.low, self.model.best.high)


def with_forecast(
    model: BestModel,
    scale: TargetScale,
    timeline: Timeline,
    sample: pd.DataFrame,
    blocks: Blocks,
    columns: list[Column],
) -> tuple[BestModel, list[Forward]]:
    """Return the model with a forecast for this timeline added, and a list of its backtests'
    errors.

    If the date and series identify each row, and there are other columns, the model also gets a
    forecast for when those columns are unknown. Its error comes second. The list is empty if the
    history is too short to backtest. `columns` are the features as they were read, with every
    spelling of a label.
    """
    sample = sample[sample[timeline.date].notna()]
    rows = FrameRows(sample)  # It remembers the terms' values, which are needed several times.
    y = scale.of(sample[model.target].to_numpy())
    multipliers = np.array(model.multipliers)
    is_kept = [not timeline.columns.issuperset(owners) for owners in owners_of(model.terms)]
    kept = [multipliers * [False, *is_kept]]
    if any(is_kept) and timeline.identifies_rows and not model.best.forecasts:
        kept.append(np.zeros(len(multipliers)))
    for own in kept:  # an intercept that centres the kept terms within the estimates' bounds
        own[0] = np.mean(y - _total(model, rows, own))

    quantities = Quantities(model, scale, kept, needs_residuals=not timeline.names)
    panel = sum_panel(blocks, timeline, quantities.of, by_hour=not timeline.names)
    if len(panel.days) < 2:
        return model, []
    in_sample = _total(model, rows, multipliers)
    residuals = None
    lift = None
    if not timeline.names:  # The model's own range and smearing then still hold.
        lift = float(np.mean(in_sample - y))
        residuals = panel.means[-1] + lift

    forecasts = []
    misses = []
    for values, own in zip(panel.means[1:], kept, strict=False):
        series = rescaled(panel, values, scale, lift)
        tests = series.lifted(backtests(series.history))
        variances = error_variances(series.history, tests, residuals, series.noise)
        forecast = _forecast(model, panel, series, variances, sample, columns)
        forecasts.append(forecast._replace(replaced=(multipliers - own).tolist()))
        others = quantities.others(rows, own)
        tried = sample, model.target, others, in_sample
        misses.append(forward_miss(panel, series, tests, scale, *tried))
    model = model.with_best(forecasts=[*model.best.forecasts, forecasts[0]])
    if len(forecasts) > 1:
        model = model.with_best(bare_forecast=forecasts[1])
    return model, list(filter(None, misses))


def _total(model: BestModel, rows: FrameRows, multipliers: Floats) -> Floats:
    """Return each row's linear predictor, with `multipliers` in place of the model's coefficients.

    The first multiplier is the intercept, and the others follow the order of the model's thetas.
    """
    thetas = multipliers[1:]
    names = list(compress(model.thetas, thetas))
    if not names:
        return np.full(len(rows.frame), multipliers[0])
    return np.asarray(multipliers[0] + design(rows, model.terms, names).times(thetas[thetas != 0]))


def _forecast(
    model: BestModel,
    panel: Panel,
    carried: Rescaled,
    variances: Variances,
    sample: pd.DataFrame,
    columns: list[Column],
) -> Forecast:
    """Return the forecast as the thetas file keeps it. The caller fills in its `replaced` terms."""
    timeline = panel.timeline
    history = carried.history
    fitted = carried.outlook
    sizes = carried.sizes
    last = model.feature(timeline.date).high
    lasts = history.days[history.ends()[1]] if timeline.names else np.array([last])
    levels = sizes * (fitted.level + fitted.slope * (lasts - fitted.last))
    seasons = {period: thetas for period, thetas in fitted.seasons.items() if thetas.any()}
    thetas = [_rounded(sizes * own).T for own in seasons.values()]

    distances = variances.distances
    doubts = np.sqrt(variances.values + np.outer(SLOPE_SD_SHARE * distances, fitted.slope) ** 2)
    # Past what was measured, anything that the series has done may happen again, and more.
    growth = (doubts[-1] + _standard_deviations(history)) / (distances[-1] or np.ptp(history.days))
    doubts = _rounded(sizes * doubts).T

    is_drawn = timeline.identifies_rows or model.is_series
    histories = _histories(panel) if is_drawn else [[[], []]]
    series = [
        Series(
            labels=labels,
            last=float(lasts[i]),
            level=float(levels[i]),
            slope=float(sizes[i] * fitted.slope[i]),
            seasons=[own[i].tolist() if own[i].any() else [] for own in thetas],
            doubts=doubts[i].tolist(),
            growth=float(sizes[i] * growth[i]),
            history_days=histories[i][0],
            history_means=histories[i][1],
        )
        for i, labels in enumerate(_spelt(panel, columns))
    ]
    days = np.unique(sample[timeline.date]) if timeline.identifies_rows else panel.days
    step = panel.step if timeline.names else float(np.median(np.diff(days)))
    sees_the_week = step < 6 and np.ptp(panel.days) >= DAYS_TO_SEE_A_WEEK
    return Forecast(
        timeline.date,
        last,
        step,
        replaced=[],
        distances=distances.tolist(),
        most_doubt=MOST_SD_OF_A_LOG if model.on_a_log else LARGEST,
        periods=list(seasons),
        series=_without_stray_blanks(series, model, timeline.names),
        names=list(timeline.names),
        attributes=list(timeline.attributes),
        clocks={name: _line(sample[name], sample[timeline.date], step) for name in timeline.clocks},
        hours=np.unique(hour_of_week(panel.days)).astype(int).tolist() if sees_the_week else [],
    )


def _line(clock: "pd.Series[float]", days: "pd.Series[float]", step: float) -> list[float]:
    """Return the intercept and slope that give the date from a column that repeats it.

    The list is empty if the column is too coarse for that, as a year is for a monthly series.
    """
    is_filled = clock.notna()
    line = np.polynomial.Polynomial.fit(clock[is_filled], days[is_filled], deg=1).convert()
    errors = days[is_filled] - line(clock[is_filled].to_numpy())
    return list(map(float, line.coef)) if errors.std() < CLOCK_STEPS * step else []


def _without_stray_blanks(
    series: list[Series], model: BestModel, names: Sequence[str]
) -> list[Series]:
    """Return the series without those that have a blank name, unless blanks were learnt there.

    If that would leave none, they are all returned.
    """

    def is_named(own: Series) -> bool:
        cells = zip(names, own.labels, strict=False)
        return all(label or name in model.best.learnt_blanks for name, label in cells)

    return list(filter(is_named, series)) or series


def _spelt(panel: Panel, columns: list[Column]) -> list[list[str]]:
    """Return each series' labels as the table spelt them."""
    levels = {column.name: column.categories for column in columns}
    spellings = [
        {label_key(level): level for level in levels[name]} for name in panel.timeline.labels
    ]
    return [
        [spelt.get(key, key) for key, spelt in zip(map(label_key, labels), spellings, strict=True)]
        for labels in panel.labels
    ]


def _standard_deviations(history: History) -> Floats:
    """Return each series' standard deviation over its whole history."""
    means = np.average(history.values, axis=0, weights=history.counts)
    return np.sqrt(np.average((history.values - means) ** 2, axis=0, weights=history.counts))


def _histories(panel: Panel) -> list[list[list[float]]]:
    """Return a pair of lists for each series, [dates, targets], that summarise its history for
    plots.

    Each entry is a mean over a stretch of consecutive dates. The dates are in days since 1970, and
    the targets in their own units. A stretch with very few rows is left out.
    """
    dates, series = panel.counts.shape
    points = np.clip(POINTS_IN_A_FILE // series, FEWEST_POINTS, MOST_POINTS)
    width = max(ROWS_IN_A_POINT, math.ceil(dates / points))  # the dates in a stretch
    if panel.step <= 1:  # whole weeks or days, or the points would seem to have their own season
        cycle = 7 if panel.step == 1 else round(1 / panel.step)
        width = cycle * math.ceil(width / cycle)
    starts = np.arange(dates - width, -width, -width)[::-1].clip(min=0)
    rows = np.add.reduceat(panel.counts, starts)
    days = np.add.reduceat(panel.counts * panel.days[:, None], starts) / rows.clip(min=1)
    means = np.add.reduceat(panel.counts * panel.means[0], starts) / rows.clip(min=1)
    pairs = np.stack([days.round(2), _rounded(means)])
    return [pairs[:, rows[:, i] >= ROWS_IN_A_POINT, i].tolist() for i in range(series)]


def _rounded(values: Floats) -> Floats:
    """Return a table with each column rounded to a few digits of its own range."""
    ranges = np.ptp(values, axis=0)
    exponents = np.floor(np.log10(np.where(ranges > 0, ranges, 1))).clip(-300, 300)
    rounded = np.empty_like(values)
    for exponent in np.unique(exponents):
        alike = exponents == exponent
        rounded[:, alike] = values[:, alike].round(DIGITS - 1 - int(exponent))
    return rounded
