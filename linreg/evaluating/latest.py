"""Score a model that has a date as a forecast: fit it on the earlier rows, and score the latest."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from linreg.arrays import Floats, Ints, Mask
from linreg.cells.column import Column
from linreg.errors import LinregError
from linreg.evaluating.cross_validation import refitting, score
from linreg.evaluating.first_pass import Entrant
from linreg.evaluating.held_out import HeldOut, material_of
from linreg.evaluating.performance import Contest, Estimator, Performance
from linreg.extract import Table
from linreg.model.blocks import some_rows
from linreg.model.panel import Repeating, sum_panel
from linreg.model.timeline import Timeline, timelines
from linreg.model.trained import Model

LATEST = 0.2  # the share of the rows that are scored
DATED_ROWS = 25_000  # enough to find where the latest start, and which columns name series
# It reads the table with all its columns, and gives it with a sample of its rows.
ReadWhole = Callable[[], tuple[Table, pd.DataFrame]]


class Latest(NamedTuple):
    """How the models did on the latest rows."""

    models: list[int]  # the indices of the models that could be fitted on the earlier rows
    contest: Contest  # the errors of the `models` on the latest rows
    repeating: Performance  # the errors of repeating each series' last season


def date_of(models: list[Model], columns: list[Column]) -> Column | None:
    """Return the most important date column of the first model that has one among `columns`, or
    None.
    """
    dates = {column.name: column for column in columns if column.is_date}
    names = (column.name for model in models for column in model.asking_order)
    return next((dates[name] for name in names if name in dates), None)


def scores(
    table: Table, entrants: list[Entrant], sample: pd.DataFrame, read_whole: ReadWhole
) -> Latest | None:
    """Return the models' errors on the latest fifth of the rows, when refitted on the other rows.

    The result has the indices of the models that could be refitted, their errors, and the errors of
    a seasonal naive forecast, which repeats each series' last season. It is None if no model has a
    date, no row is earlier than that fifth, or no model could be refitted.
    """
    models = [entrant.model for entrant in entrants]
    date = date_of(models, table.choice.used)
    if not date:
        return None
    column = date.name
    cut = sample[column].dropna().quantile(1 - LATEST, interpolation="higher")
    if not (sample[column] < cut).any():
        return None
    split = partial(_fold, column=column, cut=cut)
    fits: dict[int, Estimator] = {}
    for i, (model, view, *_) in enumerate(entrants):
        material = material_of(table, view, sample, summaries={})
        fit = None if model.stopped_short else refitting(model).held_out(material, model, split, 1)
        if fit:
            fits[i] = view.before(fit)
    if not fits:
        return None
    target = table.choice.used[-1].name

    # The baseline knows the series even where the model does not use the columns that name them.
    timeline = _timeline(table, sample, date)
    if not timeline.identifies_rows and len(table.choice.used) < len(table.pooled):
        table, sample = read_whole()
        timeline = _timeline(table, sample, date)
    earlier = some_rows(table.map, partial(_is_earlier, column=column, cut=cut))
    measure = partial(_target, name=target)
    try:
        panel = sum_panel(earlier, timeline, measure, by_hour=not timeline.identifies_rows)
    except LinregError:  # There are too many series, so their mean is repeated.
        panel = sum_panel(earlier, Timeline(column), measure, by_hour=True)
    repeating = HeldOut(split, [Repeating(panel, panel.means[0]).of_rows])

    latest_rows = some_rows(table.map, partial(_is_latest, column=column, cut=cut))
    cluster = next((model.spec.groups for model in models if model.spec.groups), column)
    found = score(latest_rows, [*fits.values(), repeating], target, cluster)
    *own, baseline = found.each
    return Latest(list(fits), Contest(own, found.pairs), baseline)


def _timeline(table: Table, sample: pd.DataFrame, date: Column) -> Timeline:
    """Return a `Timeline`, which names the columns that place each row in time and in a series.

    They are this date, any columns that only repeat it, and any that tell one time series from
    another, such as a shop's name.
    """
    roles = (table.choice.target, table.choice.weights)
    others = [each for each in table.choice.used if not each.is_date and each.name not in roles]
    [timeline] = timelines([date, *others], sample, table.account.used)
    return timeline


def _target(frame: pd.DataFrame, name: str) -> list[Floats]:
    return [frame[name].to_numpy()]


def _is_earlier(frame: pd.DataFrame, column: str, cut: float) -> Mask:
    return np.asarray(frame[column] < cut)


def _is_latest(frame: pd.DataFrame, column: str, cut: float) -> Mask:
    return np.asarray(frame[column] >= cut)


def _fold(frame: pd.DataFrame, column: str, cut: float) -> Ints:
    """Return 0 for each of the latest rows, and 1 for an earlier row or one with no date."""
    return np.asarray(~_is_latest(frame, column, cut), np.intp)
