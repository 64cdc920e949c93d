"""Fit --best: choose on a sample, try the choice on held-out rows, then solve on every row."""

import math
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial, reduce
from heapq import nlargest

import numpy as np
import pandas as pd

from linreg.best.choosing import WILD, Chosen, choose, on_scale, row_weights, with_thetas
from linreg.best.misses import widened
from linreg.best.shrinkage import inverse_root, with_ones
from linreg.cells.arrays import Floats
from linreg.errors import LinregError
from linreg.model.best_model import BestModel, Misses
from linreg.model.design import design
from linreg.model.folds import folds_of
from linreg.model.least_squares import refit
from linreg.model.predict import Predictor
from linreg.model.summary import Blocks, summarise
from linreg.model.terms import names_of
from linreg.model.trained import Draft
from linreg.workers import cores

SAMPLE_ROWS = 25_000
FEWEST_ROWS = 5
TRIAL_FOLDS, TRIAL_ROWS = 5, 400  # folds are tried until so many rows have been held out
PLENTY = 10_000  # rows, past which a choice made on four fifths of them is good enough
ROWS_AT_ONCE = 8000
MOST_WILD = 5
Sums = tuple[Floats, Floats, list[tuple[float, int]]]  # XᵀWX, XᵀWy, and the wildest rows


@dataclass(frozen=True)
class Trial:
    """Estimates of rows that had no part in any choice."""

    chosen: Chosen  # on the rows outside the first fold
    held: pd.DataFrame
    estimates: Floats
    plain: Floats  # NaN where a plain model has none

    def misses(self) -> Floats:
        """(2, m): ours and the plain model's, on the rows that both answer."""
        actual = self.held[self.chosen.model.target].to_numpy()
        both = abs(np.array([self.estimates, self.plain]) - actual)
        return np.asarray(both[:, np.isfinite(self.plain)])


def fit_best(
    draft: Draft, sample: pd.DataFrame, blocks: Blocks, seed: int, plain: Draft | None = None
) -> tuple[Chosen, Trial | None, list[int]]:
    """The choice, with its final model; its trial; and the positions of the wildest rows."""
    with ThreadPoolExecutor(min(2, cores())) as threads:
        whole = threads.submit(choose, draft, sample, seed) if len(sample) < PLENTY else None
        trial = tried(draft, sample, seed, plain)
    chosen = whole.result() if whole else trial.chosen if trial else choose(draft, sample, seed)
    if not whole:  # the trial's columns have the ranges of its own rows
        chosen.model = chosen.model.with_schema(features=draft.features)
    model, wild = _solved(chosen, blocks)
    if trial:
        model = model.replace(best=model.best._replace(misses=_calibrated(chosen, trial)))
    return replace(chosen, model=model), trial, wild


def tried(draft: Draft, sample: pd.DataFrame, seed: int, plain: Draft | None) -> Trial | None:
    if len(sample) < FEWEST_ROWS:
        return None
    folds = folds_of(sample, True, TRIAL_FOLDS, seed)(sample)
    parts = []
    for fold in range(min(folds.max() + 1, math.ceil(TRIAL_ROWS * TRIAL_FOLDS / len(sample)))):
        rows, held = sample[folds != fold], sample[folds == fold]
        try:
            chosen = choose(narrowed(draft, rows), rows, seed)
        except LinregError:  # too few rows, or none that differ
            return None
        parts.append((chosen, held, Predictor(chosen.model)(held)[0], _plain(plain, rows, held)))
    choices, helds, estimates, plains = zip(*parts, strict=True)
    return Trial(choices[0], pd.concat(helds), np.concatenate(estimates), np.concatenate(plains))


def narrowed(draft: Draft, rows: pd.DataFrame) -> Draft:
    """With the ranges of these rows alone."""
    low, high = rows.min(numeric_only=True).fillna(0), rows.max(numeric_only=True).fillna(0)
    features = [
        c._replace(low=float(low[c.name]), high=float(high[c.name])) if c.name in low else c
        for c in draft.features
    ]
    return draft.with_schema(features=features)


def _plain(model: Draft | None, rows: pd.DataFrame, held: pd.DataFrame) -> Floats:
    full = [c.name for c in model.features if "" not in c.categories] if model else []

    def complete(frame: pd.DataFrame) -> "pd.Series[bool]":
        return (frame[full].notna() & (frame[full].astype(object) != "")).all(axis=1)

    try:
        if model and len(usable := rows[complete(rows)]) > 2:
            terms = [*model.terms, model.goal]
            summary = summarise(design(usable, terms, names_of(terms)))
            return np.where(complete(held), Predictor(refit(model, summary))(held)[0], np.nan)
    except LinregError:  # too many terms for a plain model, or numbers too large
        pass
    return np.full(len(held), np.nan)


def _calibrated(chosen: Chosen, trial: Trial) -> Misses:
    misses, target = chosen.model.best.misses, trial.held[chosen.model.target]
    rows = target.index.intersection(chosen.left_out.index)
    if chosen is trial.chosen or not len(rows):
        return misses
    estimates = pd.Series(trial.estimates, target.index)[rows].clip(lower=target.min())
    honest = np.subtract(*on_scale([target[rows], estimates], chosen.shift))
    return widened(misses, np.asarray(chosen.left_out[rows], float), honest)


def _solved(chosen: Chosen, blocks: Blocks) -> tuple[BestModel, list[int]]:
    """With the chosen terms and λs, on every row."""
    work = partial(_sums, chosen=replace(chosen, groups=[]))  # workers need no penalties
    gram, moment, wild = reduce(_added, blocks(work))
    means = gram[0] / gram[0, 0]
    root = inverse_root(gram, chosen.groups)
    theta = root.T @ (root @ moment)
    theta[0] += chosen.model.equation.theta0
    return with_thetas(chosen.model, theta, means), sorted(position for _, position in wild)


def _sums(frame: pd.DataFrame, chosen: Chosen) -> Sums:
    if len(frame) > ROWS_AT_ONCE:
        parts = (frame.iloc[i : i + ROWS_AT_ONCE] for i in range(0, len(frame), ROWS_AT_ONCE))
        return reduce(_added, (_sums(part, chosen) for part in parts))
    model = chosen.model
    X, y = with_ones(frame, model.terms), on_scale(frame[model.target], chosen.shift)
    residuals = y - X.times(np.array(model.multipliers))
    weights, far = row_weights(residuals, chosen.spread), abs(residuals) / chosen.spread
    wild = zip(far[far > WILD].tolist(), frame.index[far > WILD].tolist(), strict=True)
    return (
        X.gram(weights),
        X.against(weights * (y - model.equation.theta0)),
        nlargest(MOST_WILD, wild),
    )


def _added(a: Sums, b: Sums) -> Sums:
    return a[0] + b[0], a[1] + b[1], nlargest(MOST_WILD, a[2] + b[2])
