"""A model with a date, judged forwards: fitted on the earlier rows, and scored on the latest."""

from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd

from linreg.cells.arrays import Floats, Ints, Mask
from linreg.errors import LinregError
from linreg.evaluating.cross_validation import HeldOut, refitting, score_held_out
from linreg.evaluating.first_pass import Findings
from linreg.evaluating.performance import Performance
from linreg.extract import Table
from linreg.model.blocks import some_rows
from linreg.model.panel import Repeating, sum_panel
from linreg.model.timeline import Timeline, timelines
from linreg.model.trained import Model

LATEST = 0.2  # the share of the rows that are scored
DATED_ROWS = 25_000  # enough to find where the latest start, and which columns name series
# It reads the table with all its columns, and gives it with a sample of its rows.
ReadWhole = Callable[[], tuple[Table, pd.DataFrame]]


def date_of(model: Model) -> str | None:
    """The column of dates that matters most."""
    return next((column.name for column in model.asking_order if column.is_date), None)


def scores(
    table: Table, model: Model, first: Findings, read_whole: ReadWhole
) -> tuple[Performance, Performance] | None:
    """Return how the model did on the latest rows, and how repeating each last season did.

    It is None for a model with no date, or with too few earlier rows.
    """
    column = date_of(model)
    if not column:
        return None
    sample = first.sample
    cut = sample[column].dropna().quantile(1 - LATEST, interpolation="higher")
    if not (sample[column] < cut).any():
        return None
    split = partial(_fold, column=column, cut=cut)
    refitted = refitting(model).held_out(table, model, first, split, 1)
    if not refitted:
        return None
    own = score_held_out(table, model.target, refitted)

    # The baseline knows the series even where the model does not use the columns that name them.
    timeline = _timeline(table, sample, model, column)
    if not timeline.identifies_rows and len(table.choice.used) < len(table.pooled):
        table, sample = read_whole()
        timeline = _timeline(table, sample, model, column)
    earlier = some_rows(table.map, partial(_is_earlier, column=column, cut=cut))
    measure = partial(_target, name=model.target)
    try:
        panel = sum_panel(earlier, timeline, measure, by_hour=not timeline.identifies_rows)
    except LinregError:  # There are too many series, so their mean is repeated.
        panel = sum_panel(earlier, Timeline(column), measure, by_hour=True)
    repeating = HeldOut(split, [Repeating(panel, panel.means[0]).of_rows])
    return own, score_held_out(table, model.target, repeating)


def _timeline(table: Table, sample: pd.DataFrame, model: Model, date: str) -> Timeline:
    """Return how the rows are laid out along this date."""
    roles = (model.target, model.spec.weights)
    others = [each for each in table.choice.used if not each.is_date and each.name not in roles]
    [timeline] = timelines([model.feature(date), *others], sample, table.account.used)
    return timeline


def _target(frame: pd.DataFrame, name: str) -> list[Floats]:
    return [frame[name].to_numpy()]


def _is_earlier(frame: pd.DataFrame, column: str, cut: float) -> Mask:
    return np.asarray(frame[column] < cut)


def _fold(frame: pd.DataFrame, column: str, cut: float) -> Ints:
    """Return 0 for each of the latest rows, and 1 for an earlier row or one with no date."""
    return np.asarray(~(frame[column] >= cut), np.intp)
