"""The rows that a model is refitted on in cross-validation, and the estimator that results."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from linreg.arrays import Floats
from linreg.evaluating.performance import Estimator
from linreg.evaluating.shared_rows import View
from linreg.extract import Table
from linreg.model.blocks import Blocks
from linreg.model.folds import Split, members
from linreg.model.summary import Summary


@dataclass(frozen=True)
class HeldOut:
    """An estimator that answers each row from the fit that lacks that row's fold.

    Calling it returns a (3, rows) array of estimates, lower ends and upper ends. A row whose fold
    has no fit gets NaN.
    """

    split: Split
    fits: list[Estimator]

    def __call__(self, frame: pd.DataFrame) -> Floats:
        found = np.full((3, len(frame)), np.nan)
        for fold, rows in members(self.split(frame)):
            if fold < len(self.fits):
                for i, values in enumerate(self.fits[fold](frame.take(rows))):
                    found[i][rows] = values
        return found


class Material(NamedTuple):
    """The rows that a model is fitted again on, as that model sees them."""

    blocks: Blocks
    length: int  # in rows
    rows: pd.DataFrame | None  # all of them, if the table is short
    sample: pd.DataFrame
    summaries: dict[int, Summary]  # by fold, if the first pass has made them


def material_of(
    table: Table, view: View, sample: pd.DataFrame, summaries: dict[int, Summary]
) -> Material:
    """Return the data on which one model is refitted, with `view` converting it to that model's
    columns.

    It holds a way to run work on each block of rows, the count of rows, all the rows if the table
    is short, the sample, and the folds' `summaries` unchanged.
    """
    rows = None if table.rows is None else view(table.rows)
    return Material(view.of(table.map), table.account.used, rows, view(sample), summaries)


class Refitting(NamedTuple):
    """How one sort of model is fitted again in each fold."""

    # This fits so many folds, and gives None if one cannot be fitted.
    held_out: Callable[[Material, Any, Split, int], HeldOut | None]
    usual_folds: int
    most_folds: float = math.inf
    most_rows: float = math.inf  # A longer table gets folds only on request.
    sample_rows: int = 0  # the size of the sample that it is fitted on, or 0 if it uses summaries
