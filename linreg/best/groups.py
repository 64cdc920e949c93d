"""--best --groups: a random intercept for each group, which is left out when estimating.

With a shrunk theta of its own, a patient's level is explained, so other columns cannot memorise
it. An estimate is then for a new patient, and its range is from groups that a fit never saw.
"""

from dataclasses import replace

import numpy as np
import pandas as pd

from linreg.best.choosing import Chosen
from linreg.best.shrinkage import MOST_LAMBDA, Shrunk, Solver, design_of, places_of, shrunk
from linreg.best.solving import Solved
from linreg.cells.arrays import Floats, Ints
from linreg.errors import LinregError
from linreg.extract import take_rows
from linreg.model.folds import folds_of, hashes, members
from linreg.model.terms.category import Category

MOST_GROUPS = 1000  # that the choices are made on
FOLDS = 10
FIRST_LAMBDA = 0.1  # loose, so that the groups have first call on what sets them apart


def some_groups(sample: pd.DataFrame, column: str, seed: int) -> pd.DataFrame:
    """The rows of up to MOST_GROUPS of them, drawn at random."""
    keys = hashes(sample[[column]], seed, by_cells=True)
    distinct = np.unique(keys)
    if len(distinct) < 3:
        raise LinregError(f"--best --groups needs at least 3 different values of {column}")
    return take_rows(sample, keys <= distinct[:MOST_GROUPS][-1])


def random_intercept(frame: pd.DataFrame, column: str) -> Shrunk:
    """It must be the first of the parts."""
    return shrunk(Category(column, sorted(frame[column].unique())), FIRST_LAMBDA)


def for_new_groups(
    frame: pd.DataFrame, y: Floats, column: str, parts: list[Shrunk], seed: int
) -> Floats:
    """Each row's estimate from a fit without its group, by cross-validation with these λs."""
    X = design_of(frame, [part.term for part in parts])
    gram = X.gram()
    split = folds_of(frame, is_whole=True, count=FOLDS, seed=seed, groups=column)
    folds = split(frame)
    estimates = np.empty(len(y))
    for fold, rows in members(folds):
        held = X.take(rows)
        others = np.flatnonzero(folds != fold)
        theta = Solver(gram - held.gram(), parts).fit(X.take(others), y[others])
        estimates[rows] = held.times(theta)
    return estimates


def for_many_groups(chosen: Chosen) -> Chosen:
    """For more groups than can have a theta each: no intercepts, and stiffer λs in their place.

    Rows that share their group's miss tell less than so many others would: the design effect.
    """
    intercepts, *parts = chosen.parts
    rows_in_a_group = len(chosen.rows) / intercepts.size
    design_effect = 1 + rows_in_a_group / intercepts.lambdas[0]
    parts = [
        replace(part, lambdas=(design_effect * part.lambdas).clip(max=MOST_LAMBDA))
        for part in parts
    ]
    kept = _without_first(chosen)
    return chosen._replace(
        parts=parts, theta=chosen.theta[kept], gram=chosen.gram[np.ix_(kept, kept)]
    )


def without_intercepts(chosen: Chosen, solved: Solved) -> tuple[Chosen, Solved]:
    """The same fit, for a new group."""
    kept = _without_first(chosen)
    gram = solved.gram[np.ix_(kept, kept)]
    solver = Solver(gram, solved.solver.parts[1:])
    theta = solved.theta[kept]
    _, edf = solver.learn(theta, solved.sums.squares, solved.sums.rows)
    solved = Solved(solver, theta, edf, solved.sums, gram, solved.slips)
    return chosen._replace(parts=chosen.parts[1:], theta=chosen.theta[kept]), solved


def _without_first(chosen: Chosen) -> Ints:
    """The places of all thetas but the first part's."""
    return np.delete(np.arange(len(chosen.theta)), places_of(chosen.parts)[0])
