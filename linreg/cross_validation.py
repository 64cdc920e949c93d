"""Estimate each row from a fit that never saw it."""

from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from linreg.design import design
from linreg.extract import Table
from linreg.folds import fold_summaries, members, training_sets
from linreg.inference import freedom, spread_of, weights_of
from linreg.marks import Marks, added, marked
from linreg.model import Model
from linreg.normal_equation import pose, solve
from linreg.predict import Predictor, band_of
from linreg.summary import Summary
from linreg.terms import LOG, Term


def cross_validate(table: Table, model: Model, count: int, seed: int, try_log: bool) -> list[Marks]:
    """Held-out marks for the model's own form, then for its log if asked; none if unfittable."""
    terms = model.terms
    powers = [LOG] if model.log_target else [1, LOG] if try_log else [1]
    goals = [Term(model.target, power) for power in powers]
    predictors = []
    for train in training_sets(fold_summaries(table, terms + goals, count, seed)):
        thetas = len(set(train.useful(model.intercept)) - set(goals)) + model.intercept
        if train.rows < max(2, 0 if model.ridge else thetas):
            return []
        predictors.append([_refit(train, terms, goal, model, goal == goals[0]) for goal in goals])
    work = partial(_hold_out, terms=terms, target=model.target, predictors=predictors, seed=seed)
    marks = [Marks()] * len(goals)
    for block in table.map_numbered(work):
        marks = [added(old, new, table.account) for old, new in zip(marks, block, strict=True)]
    return marks


def _refit(train: Summary, terms: list[Term], goal: Term, model: Model, ranged: bool) -> Predictor:
    """A fold's exact fit. A category that it never saw gets no theta, and counts as another."""
    problem = pose(train.of([*terms, goal]), model.intercept, model.ridge)
    weights, spread = weights_of(problem, solve(problem), terms), None
    if ranged:
        plain = pose(train.of(problem.scale.terms), model.intercept, 0) if model.ridge else problem
        if freedom(plain) > 0:
            theta = solve(plain)
            middle = weights_of(plain, theta, terms) if model.ridge else None
            spread = spread_of(plain, plain.mean_square(theta), terms, middle)
    return Predictor(np.array(weights), goal.power == LOG, band_of(spread, model.intercept, 0.95))


def _hold_out(
    frame: pd.DataFrame,
    start: int,
    terms: list[Term],
    target: str,
    predictors: list[list[Predictor]],
    seed: int,
) -> list[Marks]:
    block, actual = design(frame, terms), frame[target].to_numpy()
    found = np.empty((len(predictors[0]), 3, len(frame)))
    for fold, rows in members(start, len(frame), len(predictors), seed):
        for i, predictor in enumerate(predictors[fold]):
            found[i][:, rows] = predictor.with_range(block.take(rows))
    return [
        replace(
            marked(frame, actual, estimates),
            inside=int(((lower <= actual) & (actual <= upper)).sum()),
            ranged=int(np.isfinite(lower).sum()),
        )
        for estimates, lower, upper in found
    ]
