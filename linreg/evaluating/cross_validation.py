"""Estimate each row from a fit that never saw it."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from linreg.cells.arrays import Floats, Ints
from linreg.errors import LinregError
from linreg.evaluating.performance import Performance, performance
from linreg.extract import Table
from linreg.model.best_model import BestModel
from linreg.model.folds import Split, check_size, fold_summaries, members, training_sets
from linreg.model.least_squares import refit
from linreg.model.predict import predictor
from linreg.model.summary import Summary
from linreg.model.terms import names_of
from linreg.model.trained import Draft, Model
from linreg.workers import all_cores, cores, threads

LEVEL = 0.95  # of the range whose coverage is measured
CELLS_AT_ONCE = 12_000_000  # in the folds' summaries
Estimator = Callable[[pd.DataFrame], Floats]


@dataclass(frozen=True)
class HeldOut:
    """Sends each row to the fit that lacks its fold."""

    split: Split
    fits: list[Estimator]

    def __call__(self, frame: pd.DataFrame) -> Floats:
        found = np.full((3, len(frame)), np.nan)
        for fold, rows in members(self.split(frame)):
            if fold < len(self.fits):
                own = self.fits[fold](frame.take(rows))
                found[: len(own), rows] = own
        return found


class Refitting(NamedTuple):
    """How one sort of model is fitted again in each fold."""

    held_out: Callable[[Table, Any, Split, int], HeldOut | None]  # None if a fold cannot be fitted
    usual_folds: int
    most_folds: float = math.inf
    most_rows: float = math.inf  # past which folds must be asked for


def refitting(model: Model) -> Refitting:
    if isinstance(model, BestModel):
        return Refitting(_best_held_out, usual_folds=5, most_folds=10)
    return Refitting(_plain_held_out, usual_folds=10, most_rows=1_000_000)


def _plain_held_out(table: Table, model: Model, split: Split, count: int) -> HeldOut | None:
    fits = []
    for fold, own in enumerate(_plain_folds(table, model, split, count)):
        if not own:
            return None
        fit: Estimator = predictor(own, LEVEL)
        if table.rows is not None and len(model.thetas) ** 2 > len(table.rows):
            rows = table.rows[split(table.rows) == fold]  # its answers are smaller than it is
            fit = partial(_looked_up, index=rows.index, found=fit(rows))
        fits.append(fit)
        del own
    return HeldOut(split, fits)


def score_held_out(table: Table, target: str, estimator: HeldOut) -> Performance:
    return sum(table.map(partial(_test, target=target, estimator=estimator)), Performance())


def _best_held_out(table: Table, model: BestModel, split: Split, count: int) -> HeldOut | None:
    """Every choice is made again, on a sample of the rows outside each fold."""
    from linreg.best import SAMPLE_ROWS
    from linreg.best.fitting import fit_best

    sample = table.sample(SAMPLE_ROWS, model.spec.seed)
    folds = split(sample)

    def fit(fold: int) -> Estimator:
        rows = sample[folds != fold]
        fitted = fit_best(_narrowed(model, rows), rows, lambda work: iter([work(rows)]))
        return predictor(fitted.model, LEVEL)

    try:
        with threads(min(2, cores())) as pool:
            return HeldOut(split, list(pool.run(partial(fit, i) for i in range(count))))
    except LinregError:
        return None


def _narrowed(model: Model, rows: pd.DataFrame) -> Draft:
    """The model's columns, with the ranges of these rows alone."""
    low = rows.min(numeric_only=True).fillna(0)
    high = rows.max(numeric_only=True).fillna(0)
    features = []
    for column in model.features:
        if column.is_numeric:
            column = column._replace(low=float(low[column.name]), high=float(high[column.name]))
        features.append(column)
    schema = model.schema._replace(features=features, target_low=float(low[model.target]))
    return Draft(model.spec, schema)


def _plain_folds(table: Table, model: Model, split: Split, count: int) -> Iterator[Model | None]:
    terms = [*model.terms, model.goal]
    size = len(names_of(model.terms))
    check_size(count, size)
    summaries = partial(fold_summaries, table.map, terms, model.spec.weights)
    trains: Iterator[Summary]
    if count > 1 and (count * size**2 < CELLS_AT_ONCE or size < 4 * len(model.features)):
        trains = training_sets(summaries(split, count))
    else:  # many categories make large summaries of short rows, so take a pass for each fold
        trains = (summaries(partial(_is_in, split=split, fold=i), 1)[0] for i in range(count))
    for train in trains:
        thetas = len(set(train.varying(model.spec.intercept)).intersection(model.thetas))
        if train.rows < max(2, 0 if model.equation.ridge else thetas + model.spec.intercept):
            yield None
        with all_cores(size):
            own = refit(model, train, model.equation.ridge)
        del train
        yield own


def _test(frame: pd.DataFrame, target: str, estimator: HeldOut) -> Performance:
    found = estimator(frame)
    held = slice(None) if len(estimator.fits) > 1 else ~np.isnan(found[0])
    return performance(frame[target][held], found[:, held])


def _looked_up(frame: pd.DataFrame, index: "pd.Index[int]", found: Floats) -> Floats:
    return found[:, index.get_indexer(frame.index)]


def _is_in(frame: pd.DataFrame, split: Split, fold: int) -> Ints:
    return np.asarray(split(frame) == fold, np.intp)
