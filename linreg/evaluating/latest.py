"""A model with a date, judged forwards: fitted on the earlier rows, and scored on the latest."""

from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from linreg.cells.arrays import Floats, Ints
from linreg.evaluating.cross_validation import HeldOut, refitting
from linreg.evaluating.first_pass import Findings
from linreg.extract import Table
from linreg.model.terms.season import YEAR
from linreg.model.trained import Model

LATEST = 0.2  # the share of the rows that are scored
DATED_ROWS = 100_000  # enough to find where the latest start, and to repeat
WHOLE_WEEKS = 364  # the days in a year of them, so that a Monday repeats a Monday


@dataclass(frozen=True)
class Repeating:
    """The seasonal naive estimate: the mean on the same date of the last whole season."""

    column: str
    days: Floats  # the earlier ones, rising
    means: Floats

    @property
    def season(self) -> float:
        """In days: a year, a week or a day. With too little history, one step."""
        if len(self.days) < 2:
            return 1.0
        step = float(np.median(np.diff(self.days)))
        if step < 1:
            seasons = [7, 1.0]
        elif step <= 7:
            seasons = [WHOLE_WEEKS, 7]
        else:
            seasons = [YEAR]
        span = np.ptp(self.days) + 1.1 * step
        return next((season for season in seasons if step <= season <= span), step)

    def __call__(self, frame: pd.DataFrame) -> Floats:
        days = frame[self.column].to_numpy()
        last = self.days[-1]
        slack = (last - self.days[-2]) / 2 if len(self.days) > 1 else 0  # months differ in length
        seasons_back = np.ceil((days - last - slack) / self.season).clip(min=1)
        places = np.interp(days - seasons_back * self.season, self.days, np.arange(len(self.days)))
        return np.asarray(self.means[None, places.round().astype(int)])


def date_of(model: Model) -> str | None:
    """The column of dates that matters most."""
    return next((column.name for column in model.asking_order if column.is_date), None)


def estimators(table: Table, model: Model, first: Findings) -> list[HeldOut]:
    """For the latest rows: the model, and repeating. Or none, with too few earlier rows."""
    column = date_of(model)
    if not column:
        return []
    sample = first.sample
    cut = sample[column].dropna().quantile(1 - LATEST, interpolation="higher")
    means = sample[sample[column] < cut].groupby(column)[model.target].mean()
    split = partial(_is_earlier, column=column, cut=cut)
    refitted = refitting(model).held_out(table, model, first, split, 1) if len(means) else None
    if not refitted:
        return []
    repeating = Repeating(column, means.index.to_numpy(), means.to_numpy())
    return [refitted, HeldOut(split, [repeating])]


def _is_earlier(frame: pd.DataFrame, column: str, cut: float) -> Ints:
    """Fold 0 is the latest rows, and fold 1 the rest, with those that have no date."""
    return np.asarray(~(frame[column] >= cut), np.intp)
