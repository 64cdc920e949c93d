"""Estimate each row from a fit that never saw it."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from linreg.errors import LinregError
from linreg.extract import Table
from linreg.fit.folds import Split, check_size, fold_summaries, members, training_sets
from linreg.fit.inference import refit
from linreg.fit.summary import Summary
from linreg.model import Model
from linreg.model.predict import Predictor
from linreg.support.arrays import Floats, Ints
from linreg.support.workers import all_cores, cores, workers
from linreg.terms import names_of
from linreg.validate.scoring import Performance, performance

CELLS_AT_ONCE = 12_000_000  # in the folds' summaries
LATEST = 0.2  # the share of rows that a forecast is scored on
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


def held_out(table: Table, model: Model, split: Split, count: int, try_log: bool) -> list[HeldOut]:
    """For the model, then for its log if asked; none if a fold cannot be fitted."""
    if model.best:
        return _best_folds(table, model, split, count)
    fits = []
    for fold, models in enumerate(_plain_folds(table, model, split, count, try_log)):
        if not models:
            return []
        own: list[Estimator] = [Predictor(models[0], 0.95), *map(Predictor, models[1:])]
        if table.rows is not None and len(model.thetas) ** 2 > len(table.rows):
            rows = table.rows[split(table.rows) == fold]  # its answers are smaller than it is
            own = [partial(_looked_up, index=rows.index, found=fit(rows)) for fit in own]
        fits.append(own)
        del models
    return [HeldOut(split, list(of_goal)) for of_goal in zip(*fits, strict=True)]


def tested(table: Table, target: str, estimators: list[HeldOut]) -> list[Performance]:
    totals = [Performance()] * len(estimators)
    for block in table.map(partial(_test, target=target, estimators=estimators)):
        totals = [total + part for total, part in zip(totals, block, strict=True)]
    return totals


def latest_split(table: Table, column: str) -> Split:
    """Fold 0 is the latest fifth of the rows, and fold 1 the rest."""
    days = table.sample(100_000)[column].dropna()
    cut = days.quantile(1 - LATEST, interpolation="higher")
    return partial(_is_earlier, column=column, cut=cut)


def _best_folds(table: Table, model: Model, split: Split, count: int) -> list[HeldOut]:
    """Every choice is made again, on a sample of the rows outside each fold."""
    from linreg.validate.best.fitting import SAMPLE_ROWS, fit_best, narrowed

    assert model.best
    seed, sample = model.best.seed, table.sample(SAMPLE_ROWS, model.best.seed)
    draft, folds = model._replace(log_target=model.best.log_asked), split(sample)

    def fit(fold: int) -> Estimator:
        rows = sample[folds != fold]
        own = narrowed(draft, rows)._replace(target_low=float(rows[model.target].min()))
        chosen = fit_best(own, rows, lambda work: iter([work(rows)]), seed)[0]
        return Predictor(chosen.model, 0.95)

    try:
        with workers(min(2, cores())) as threads:
            return [HeldOut(split, list(threads.run(partial(fit, i) for i in range(count))))]
    except LinregError:
        return []


def _plain_folds(
    table: Table, model: Model, split: Split, count: int, try_log: bool
) -> Iterator[list[Model]]:
    twins = [model._replace(log_target=True)] * try_log
    terms = [*model.terms, *(each.goal for each in (model, *twins))]
    size = len(names_of(model.terms))
    check_size(count, size)
    summaries = partial(fold_summaries, table.map, terms, model.weights)
    trains: Iterator[Summary]
    if count > 1 and (count * size**2 < CELLS_AT_ONCE or size < 4 * len(model.features)):
        trains = training_sets(summaries(split, count))
    else:  # many categories make large summaries of short rows, so take a pass for each fold
        trains = (summaries(partial(_is_in, split=split, fold=i), 1)[0] for i in range(count))
    for train in trains:
        thetas = len(set(train.varying(model.intercept)).intersection(model.thetas))
        if train.rows < max(2, 0 if model.ridge else thetas + model.intercept):
            yield []
        with all_cores(size):
            models = refit(model, train, *twins)
        del train
        yield models


def _test(frame: pd.DataFrame, target: str, estimators: list[HeldOut]) -> list[Performance]:
    results = []
    for estimator in estimators:
        found = estimator(frame)
        held = slice(None) if len(estimator.fits) > 1 else ~np.isnan(found[0])
        results.append(performance(frame[target][held], found[:, held]))
    return results


def _looked_up(frame: pd.DataFrame, index: "pd.Index[int]", found: Floats) -> Floats:
    return found[:, index.get_indexer(frame.index)]


def _is_in(frame: pd.DataFrame, split: Split, fold: int) -> Ints:
    return np.asarray(split(frame) == fold, np.intp)


def _is_earlier(frame: pd.DataFrame, column: str, cut: float) -> Ints:
    return np.asarray(~(frame[column] >= cut), np.intp)
