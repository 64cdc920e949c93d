"""Estimate each row from a fit that never saw it."""

from collections.abc import Iterator
from functools import partial, reduce
from operator import add

import numpy as np
import pandas as pd

from linreg.arrays import Floats, Ints
from linreg.evaluating.coverage import LEVEL
from linreg.evaluating.held_out import HeldOut, Material, Refitting
from linreg.evaluating.performance import Contest, Estimator, contest
from linreg.model.blocks import Blocks
from linreg.model.folds import Split, check_size, fold_summaries, training_sets
from linreg.model.least_squares import refit
from linreg.model.predict import predictor
from linreg.model.summary import EMPTY, Summary
from linreg.model.terms import names_of
from linreg.model.trained import Model
from linreg.plain.noise import sample_rows, with_noise
from linreg.workers import all_cores

# The folds' summaries may hold this many cells together, which is about 100 MB.
CELLS_AT_ONCE = 12_000_000
THETAS_FOR_A_FEATURE = 4  # With fewer thetas for each feature, a second pass would be too slow.
MOST_FOLDS_WITH_OWN_NOISE = 100  # With more, each lacks too few rows to measure the noise anew.


def refitting(model: Model) -> Refitting:
    """Return the function and the limits by which this sort of model is fitted again
    in each fold.
    """
    if model.best:
        from linreg.best.refitting import REFITTING

        return REFITTING
    return Refitting(_plain_held_out, usual_folds=10, most_rows=1_000_000)


def score(blocks: Blocks, estimators: list[Estimator], target: str, cluster: str | None) -> Contest:
    """Return each estimator's errors and coverage, summed over every row of the blocks."""
    work = partial(contest, estimators=estimators, target=target, cluster=cluster)
    total: Contest = reduce(add, blocks(work))
    return total


def sums_folds_together(model: Model, count: int) -> bool:
    """Return whether all the folds' summaries can be gathered in one pass, and not in a pass each.

    A model with many categories has summaries too large to hold at once, and rows that are quick to
    read again.
    """
    size = len(names_of(model.terms))
    return count * size**2 < CELLS_AT_ONCE or size < THETAS_FOR_A_FEATURE * len(model.features)


def _plain_held_out(table: Material, model: Model, split: Split, count: int) -> HeldOut | None:
    """Return a function that estimates each row from a least-squares fit without that row's fold.

    Given a DataFrame, it returns a (3, rows) array of estimates and the lower and upper ends of
    their prediction intervals. None is returned instead if leaving out some fold leaves too few
    rows.
    """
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
        # These can be large, so they are freed before the next fold's are made.
        del train, refitted
        # Its answers take less memory than the fit does.
        if table.rows is not None and size**2 > len(table.rows):
            rows = table.rows[split(table.rows) == len(fits)]
            fit = partial(_look_up, index=rows.index, found=fit(rows))
        fits.append(fit)
    return HeldOut(split, fits)


def _training_sets(table: Material, model: Model, split: Split, count: int) -> Iterator[Summary]:
    """Return an iterator that gives, for each fold, a `Summary` of the rows outside it.

    A summary has the count of rows, and their columns' means, centred cross-products and extremes.
    """
    if table.summaries:
        return training_sets([table.summaries.get(fold, EMPTY) for fold in range(count)])
    if count > 1 and sums_folds_together(model, count):
        return training_sets(fold_summaries(table.blocks, model, split, count))
    splits = (partial(_is_in, split=split, fold=fold) for fold in range(count))
    return (fold_summaries(table.blocks, model, outside, count=1)[0] for outside in splits)


def _rows_needed(model: Model, train: Summary) -> int:
    """Return the fewest rows from which the model's thetas can be solved on this training set."""
    if model.equation.ridge:
        return 2
    thetas = model.thetas.keys() & train.varying(model.spec.intercept)
    return max(2, len(thetas) + model.spec.intercept)


def _look_up(frame: pd.DataFrame, index: "pd.Index[int]", found: Floats) -> Floats:
    return found[:, index.get_indexer(frame.index)]


def _is_in(frame: pd.DataFrame, split: Split, fold: int) -> Ints:
    """Return 1 for each row in this fold, and 0 for each row outside it."""
    return np.asarray(split(frame) == fold, np.intp)
