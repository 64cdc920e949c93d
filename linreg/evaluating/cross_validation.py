"""Estimate each row from a fit that never saw it."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial, reduce
from operator import add
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from linreg.arrays import Floats, Ints, Mask
from linreg.best import SAMPLE_ROWS
from linreg.errors import LinregError
from linreg.evaluating.coverage import LEVEL
from linreg.evaluating.performance import Contest, Estimator, contest
from linreg.evaluating.shared_rows import View
from linreg.extract import Table
from linreg.model.best_model import BestModel
from linreg.model.blocks import Blocks, one_block, some_rows
from linreg.model.folds import Split, check_size, fold_summaries, members, training_sets
from linreg.model.least_squares import refit
from linreg.model.predict import predictor
from linreg.model.summary import EMPTY, Summary
from linreg.model.terms import names_of
from linreg.model.timeline import timelines
from linreg.model.trained import Draft, Model
from linreg.plain.noise import sample_rows, with_noise
from linreg.workers import all_cores

CELLS_AT_ONCE = 12_000_000  # in the folds' summaries: about 100 MB
THETAS_FOR_A_FEATURE = 4  # with fewer, a table is as wide as its model, and slow to read again
MOST_FOLDS_WITH_OWN_NOISE = 100  # With more, each lacks too few rows to measure the noise anew.


@dataclass(frozen=True)
class HeldOut:
    """Sends each row to the fit that lacks its fold. A fold past the last fit gets NaN."""

    split: Split
    fits: list[Estimator]

    def __call__(self, frame: pd.DataFrame) -> Floats:
        found = np.full((3, len(frame)), np.nan)
        for fold, rows in members(self.split(frame)):
            if fold < len(self.fits):
                own = self.fits[fold](frame.take(rows))
                found[: len(own), rows] = own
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
    """Return the table as the model with this view sees it."""
    rows = None if table.rows is None else view(table.rows)
    return Material(view.of(table.map), table.account.used, rows, view(sample), summaries)


class Refitting(NamedTuple):
    """How one sort of model is fitted again in each fold."""

    # For so many folds. None if one cannot be fitted.
    held_out: Callable[[Material, Any, Split, int], HeldOut | None]
    usual_folds: int
    most_folds: float = math.inf
    most_rows: float = math.inf  # past which folds must be asked for
    sample_rows: int = 0  # that it is fitted on. With none, it is fitted on summaries


def refitting(model: Model) -> Refitting:
    if isinstance(model, BestModel):
        return Refitting(_best_held_out, usual_folds=5, most_folds=10, sample_rows=SAMPLE_ROWS)
    return Refitting(_plain_held_out, usual_folds=10, most_rows=1_000_000)


def score(blocks: Blocks, estimators: list[Estimator], target: str, cluster: str | None) -> Contest:
    """Return how the estimators do on every row of the blocks."""
    work = partial(contest, estimators=estimators, target=target, cluster=cluster)
    total: Contest = reduce(add, blocks(work))
    return total


def sums_folds_together(model: Model, count: int) -> bool:
    """Or else take a pass for each. Many categories make large summaries of short rows."""
    size = len(names_of(model.terms))
    return count * size**2 < CELLS_AT_ONCE or size < THETAS_FOR_A_FEATURE * len(model.features)


def _plain_held_out(table: Material, model: Model, split: Split, count: int) -> HeldOut | None:
    """Return the fits that lack each fold, or None if some fold leaves too few rows."""
    size = len(names_of(model.terms))
    check_size(count, size)
    sample = table.sample[:: 1 + (len(table.sample) - 1) // sample_rows(len(model.features))]
    sample_folds = split(sample)
    fits: list[Estimator] = []
    for train in _training_sets(table, model, split, count):
        if train.rows < _rows_needed(model, train):
            return None
        with all_cores(size):
            refitted = refit(model, train, model.equation.ridge)
            if count <= MOST_FOLDS_WITH_OWN_NOISE:
                refitted = with_noise(refitted, sample[sample_folds != len(fits)])
            elif refitted.spread and model.spread:
                refitted.spread = refitted.spread._replace(noise=model.spread.noise)
            fit: Estimator = predictor(refitted, LEVEL)
        del train, refitted  # it can be large, and the next is made before this name is used again
        if table.rows is not None and size**2 > len(table.rows):  # its answers are smaller than it
            rows = table.rows[split(table.rows) == len(fits)]
            fit = partial(_look_up, index=rows.index, found=fit(rows))
        fits.append(fit)
    return HeldOut(split, fits)


def _training_sets(table: Material, model: Model, split: Split, count: int) -> Iterator[Summary]:
    """For each fold, the summary of the rows outside it."""
    if table.summaries:
        return training_sets([table.summaries.get(fold, EMPTY) for fold in range(count)])
    if count > 1 and sums_folds_together(model, count):
        return training_sets(fold_summaries(table.blocks, model, split, count))
    splits = (partial(_is_in, split=split, fold=fold) for fold in range(count))
    return (fold_summaries(table.blocks, model, outside, count=1)[0] for outside in splits)


def _rows_needed(model: Model, train: Summary) -> int:
    if model.equation.ridge:
        return 2
    thetas = model.thetas.keys() & train.varying(model.spec.intercept)
    return max(2, len(thetas) + model.spec.intercept)


def _best_held_out(table: Material, model: BestModel, split: Split, count: int) -> HeldOut | None:
    """Return the fits that lack each fold. Every choice is made again in each.

    A lone fold is the latest rows. Its fit is made on all the earlier rows, and has forecasts.
    Shuffled folds need no forecasts, and are fitted on the sample.
    """
    from linreg.best.fitting import fit_best, fit_history, is_only_series
    from linreg.best.scales import TargetScale, scales_for

    folds = split(table.sample)
    own = {model.target, model.spec.groups, *(column.name for column in model.features)}
    sample = table.sample[[name for name in table.sample.columns if name in own]]
    found = timelines(model.features, sample, table.length)
    fits: list[Estimator] = []
    for fold in range(count):
        rows = sample[folds != fold]
        if len(rows) < 2:
            return None
        lowest = float(rows[model.target].min())
        if count == 1 and len(sample) < table.length:  # it meets rows past the sample
            lowest = min(lowest, model.schema.target_low or 0)
        draft = Draft(model.spec, model.schema._replace(target_low=lowest))
        scales = scales_for(draft, rows)
        if is_only_series(draft, found):  # backtests chose it, and shuffled rows cannot
            scales = [TargetScale(model.on_a_log, model.best.shift or 0.0)]
        try:
            if count == 1:
                earlier = some_rows(table.blocks, partial(_is_outside, split=split, fold=fold))
                fitted = fit_best(draft, rows, earlier, found)
            else:
                fitted = fit_history(draft, rows, one_block(rows), found, scales)
        except LinregError:
            return None
        fits.append(predictor(fitted.model, LEVEL))
        del fitted
    return HeldOut(split, fits)


def _is_outside(frame: pd.DataFrame, split: Split, fold: int) -> Mask:
    return np.asarray(split(frame) != fold)


def _look_up(frame: pd.DataFrame, index: "pd.Index[int]", found: Floats) -> Floats:
    return found[:, index.get_indexer(frame.index)]


def _is_in(frame: pd.DataFrame, split: Split, fold: int) -> Ints:
    """A split in two, whose fold 0 is every row outside this fold."""
    return np.asarray(split(frame) == fold, np.intp)
