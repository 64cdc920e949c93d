"""A panel: a table's means by date and series, as arrays that have a column for each series.

It is summed block by block, and keeps only the latest dates, so its size has a bound.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from linreg.arrays import Floats, Ints
from linreg.cells.dates import YEAR
from linreg.errors import MAX_SERIES, LinregError
from linreg.model.blocks import Blocks
from linreg.model.design import FrameRows
from linreg.model.timeline import Timeline

MOST_CELLS = 4_000_000  # dates times series
MOST_DATES = 200_000
WHOLE_WEEKS = 364  # the days in 52 weeks, so that a Monday repeats a Monday
Labels = tuple[Any, ...]  # a series' cells in the naming columns, and then its attributes
Measure = Callable[[pd.DataFrame], list[Floats]]  # some quantities, each with a value for each row


@dataclass(frozen=True)
class Panel:
    """The means of k quantities, for T dates and S series."""

    timeline: Timeline
    labels: list[Labels]  # (S,), sorted
    days: Floats  # (T,), rising
    counts: Floats  # (T, S): the rows in each cell
    means: Floats  # (k, T, S), with 0 in a cell that has no rows

    @cached_property
    def step(self) -> float:
        """Return the usual number of days between two dates."""
        return float(np.median(np.diff(self.days))) if len(self.days) > 1 else 1.0

    def some_series(self, stride: int) -> "Panel":
        """Return the panel of one series in every `stride`."""
        some = slice(None, None, stride)
        counts = self.counts[:, some].copy()
        return Panel(self.timeline, self.labels[some], self.days, counts, self.means[:, :, some])

    def series_of(self, frame: pd.DataFrame) -> Ints:
        """Return the index of each row's series among the panel's, or -1 if it is not there."""
        names = self.timeline.names
        column_of = {labels[: len(names)]: i for i, labels in enumerate(self.labels)}
        codes, labels = _labelled(frame, self.timeline)
        return np.array([column_of.get(own[: len(names)], -1) for own in labels], np.intp)[codes]

    def dates_of(self, frame: pd.DataFrame) -> Ints:
        """Return, for each row, the index of the panel's last date that is not after the row's.

        It is -1 for a row that is before them all.
        """
        return self.days.searchsorted(frame[self.timeline.date].to_numpy() + 1e-7, "right") - 1


class Repeating:
    """The seasonal naive forecast: each series' own value on the same date of its last season."""

    def __init__(self, panel: Panel, actual: Floats) -> None:
        """Build a forecaster that repeats each series' value from the same date of its last season.

        `actual` is a (dates, series) array of the target's means. A date on which a series has no
        rows takes that series' previous value.
        """
        self.panel = panel
        observed = pd.DataFrame(np.where(panel.counts > 0, actual, np.nan))
        self.values = observed.ffill().to_numpy()  # a gap repeats the date before it

    def of_rows(self, frame: pd.DataFrame) -> Floats:
        """Return a (1, rows) array of forecasts for rows that are later than the whole panel."""
        return self(frame[self.panel.timeline.date].to_numpy(), self.panel.series_of(frame))

    def __call__(self, asked: Floats, series: Ints, known: int | None = None) -> Floats:
        """Return a (1, rows) array of forecasts, each its series' value whole seasons earlier.

        `asked` has each row's date in days since 1970, and `series` has its series' index. Only the
        history's first `known` dates are used, or all if that is None. A series with no last season
        repeats its last value, and a new series gets the mean of the others' last values.
        """
        days = self.panel.days[:known]
        values = self.values[:known]
        season = self._season(days)
        seasons_back = np.ceil((asked - days[-1] - self.panel.step / 2) / season).clip(min=1)
        places = np.interp(asked - seasons_back * season, days, np.arange(len(days)))
        found = values[places.round().astype(np.intp), series]
        found = np.where(np.isnan(found), values[-1, series], found)
        is_new = np.isnan(found) | (series < 0)
        if is_new.any():
            found[is_new] = np.nanmean(values[-1])
        return np.asarray(found[None])

    def _season(self, days: Floats) -> float:
        """Return the length in days of the season to repeat: a year, a week or a day.

        It is one step if the history is shorter than any that suits its dates.
        """
        step = self.panel.step
        if step < 1:
            seasons = [7, 1.0]
        elif step <= 7:
            seasons = [WHOLE_WEEKS, 7]
        else:
            seasons = [YEAR]
        span = np.ptp(days) + 1.1 * step
        return next((season for season in seasons if step <= season <= span), step)


class _Rows(NamedTuple):
    """One block's rows that have a date and a series."""

    labels: list[Labels]
    series: Ints  # each row's place among the labels
    days: Floats
    values: Floats  # (1 + k, rows): ones to count the rows by, and then the quantities


def sum_panel(blocks: Blocks, timeline: Timeline, measure: Measure, by_hour: bool) -> Panel:
    """Return the panel of the means of `measure`'s quantities, by date and series, over every
    block.

    With `by_hour`, times are rounded down to their hour.

    Only the latest dates are kept, up to the limits on dates and cells.
    """
    numbers: dict[Labels, int] = {}  # each series' column, by the cells that name it
    labels: dict[int, Labels] = {}
    days = np.zeros(0)
    sums = np.zeros((0, 0, 0))
    for rows in blocks(partial(_rows, timeline=timeline, measure=measure, by_hour=by_hour)):
        keys = (own[: len(timeline.names)] for own in rows.labels)
        columns = [numbers.setdefault(key, len(numbers)) for key in keys]
        labels.update(zip(columns, rows.labels, strict=True))

        check_series(len(numbers), timeline)
        if not columns:
            continue

        most_dates = min(MOST_DATES, MOST_CELLS // max(len(numbers), 1))
        new_days = np.union1d(days, rows.days)[-most_dates:]
        if sums.shape[2] < len(numbers) or not np.array_equal(days, new_days):
            stays = days >= new_days[0]
            grown = np.zeros((len(rows.values), len(new_days), len(numbers)))
            if sums.size:
                grown[:, new_days.searchsorted(days[stays]), : sums.shape[2]] = sums[:, stays]
            days = new_days
            sums = grown

        is_kept = rows.days >= days[0]
        cells = days.searchsorted(rows.days) * len(numbers) + np.take(columns, rows.series)
        for total, values in zip(sums, rows.values, strict=True):
            np.add.at(total.ravel(), cells[is_kept], values[is_kept])
    order = sorted((i for i in labels if sums[0, :, i].any()), key=labels.__getitem__)
    if not order:
        return Panel(timeline, [], days, np.zeros((0, 0)), sums)
    sums = sums.take(order, axis=2)
    sums[1:] /= sums[0].clip(min=1)
    return Panel(timeline, [labels[i] for i in order], days, counts=sums[0], means=sums[1:])


def check_series(count: int, timeline: Timeline) -> None:
    """Raise LinregError if a table has more series than the limit."""
    if count > MAX_SERIES:
        raise LinregError(
            f"the table holds over {MAX_SERIES:,} series by {' and '.join(timeline.names)}, which "
            "is the limit: split it into several tables, or leave a naming column out with "
            "--exclude"
        )


def _rows(frame: pd.DataFrame, timeline: Timeline, measure: Measure, by_hour: bool) -> _Rows:
    """Return the series, date and measured quantities of each of a block's rows that has them all.

    Dates are in days since 1970, rounded down to the hour if `by_hour`. The values are a (1 + k,
    rows) array: ones, for counting, and then the k quantities that `measure` gives.
    """
    values = np.array([np.ones(len(frame)), *measure(frame)])
    is_placed = frame[[timeline.date, *timeline.names]].notna().all(axis=1).to_numpy()
    is_placed = is_placed & np.isfinite(values).all(axis=0)
    frame = frame[is_placed]
    days = frame[timeline.date].to_numpy()
    if by_hour:
        days = np.floor(days * 24 + 1e-6) / 24  # rounding can leave a time just short of its hour
    series, labels = _labelled(frame, timeline)
    return _Rows(labels, series, days, values[:, is_placed])


def _labelled(frame: pd.DataFrame, timeline: Timeline) -> tuple[Ints, list[Labels]]:
    """Return each row's series as an index, and the list of the series' labels that it indexes."""
    if not timeline.names or frame.empty:
        return np.zeros(len(frame), np.intp), [()] * min(1, len(frame))
    series = FrameRows(frame[list(timeline.names)]).combinations(timeline.names)
    last_rows = np.zeros(series.max() + 1, np.intp)
    last_rows[series] = np.arange(len(frame))
    cells = [frame[name].take(last_rows).tolist() for name in timeline.labels]
    return series, list(zip(*cells, strict=True))
