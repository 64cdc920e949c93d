"""The meat of the sandwich estimator: for robust standard errors (HC1), and clustered ones (CR1).

Each row has a score, w·e·x: its weight, its residual and its terms, as z-scores. The meat sums the
scores' outer products. For clusters, the scores are first added up within each group.
"""

from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from linreg.arrays import Floats
from linreg.errors import MAX_GROUP_CELLS, MAX_GROUPS, LinregError
from linreg.model.blocks import Blocks
from linreg.model.design import Design
from linreg.model.folds import groups_in
from linreg.model.plain_model import PlainModel
from linreg.model.solution import Problem
from linreg.model.summary import Summary, merge_all, summarise
from linreg.normalise import Scale
from linreg.plain.residuals import fitted_rows


class Meat(NamedTuple):
    matrix: Floats  # (p + 1, p + 1), divided by the number of rows
    groups: int | None = None


class Scoring(NamedTuple):
    """All that a worker needs for a block's scores."""

    model: PlainModel
    scale: Scale

    def weighted_residuals(self, frame: pd.DataFrame) -> tuple[Design, Floats]:
        """Return a block's design matrix, and each row's weight times its z-scored residual."""
        rows = fitted_rows(self.model, frame)
        return rows.X, rows.residuals / self.scale.sd[-1] * rows.weights


def meat_of(model: PlainModel, problem: Problem, blocks: Blocks) -> Meat | None:
    """Return the middle matrix of the sandwich covariance, or None if ordinary errors are wanted.

    The matrix is (p + 1, p + 1), on z-scores, and divided by the number of rows. For clustered
    errors it comes with the number of groups.
    """
    scoring = Scoring(model, problem.scale)
    if model.spec.groups:
        return _clustered_meat(scoring, model.spec.groups, problem.rows, blocks)
    if model.spec.robust:
        return _robust_meat(scoring, problem.rows, blocks)
    return None


def _robust_meat(scoring: Scoring, rows: int, blocks: Blocks) -> Meat:
    """Return HC1's meat Σ w²e²·xxᵀ / m, which is a summary of the terms with (w·e)² as each row's
    weight.
    """
    summary = merge_all(blocks(partial(_summarise_by_residual, scoring=scoring)))
    mean = scoring.scale.mean[:-1]
    sd = scoring.scale.sd[:-1]
    if not summary.rows:  # a perfect fit
        return Meat(np.zeros((len(sd) + 1, len(sd) + 1)))
    # The summary is about its own mean. Move it to the mean that the z-scores are about.
    offsets = np.append(scoring.scale.intercept, (summary.mean - mean) / sd)
    meat = summary.weight * np.outer(offsets, offsets)
    meat[1:, 1:] += summary.cross / np.outer(sd, sd)
    return Meat(meat / rows)


def _summarise_by_residual(frame: pd.DataFrame, scoring: Scoring) -> Summary:
    X, residuals = scoring.weighted_residuals(frame)
    return summarise(X, residuals**2)


def _clustered_meat(scoring: Scoring, column: str, rows: int, blocks: Blocks) -> Meat:
    """Return CR1's meat, from the outer products of each group's summed scores, with the number of
    groups.
    """
    width = len(scoring.scale.sd)
    numbers: dict[Any, int] = {}  # of the groups, in the order that they are met
    scores = np.zeros((0, width))
    for groups, block_scores in blocks(partial(_group_scores, scoring=scoring, column=column)):
        places = [numbers.setdefault(group, len(numbers)) for group in groups]
        _check_groups(len(numbers), width, column)
        if len(numbers) > len(scores):
            scores.resize((len(numbers), width), refcheck=False)  # the new rows are zeros
        scores[places] += block_scores
    count = len(numbers)
    if count < 2:
        raise LinregError(
            f"{column} is the same in every row, so --groups has no groups to compare"
        )
    correction = count / (count - 1) * (rows - 1) / rows  # as Stata and statsmodels have it
    return Meat(scores.T @ scores * correction / rows, count)


def _group_scores(frame: pd.DataFrame, scoring: Scoring, column: str) -> tuple[list[Any], Floats]:
    """Return the groups in a block, and a (groups, p + 1) array of each one's summed scores.

    A row's score is its weight times its residual times its terms, on z-scores, with the
    intercept's entry first.
    """
    X, residuals = scoring.weighted_residuals(frame)
    codes, groups = groups_in(frame, column)
    count = len(groups)
    scale = scoring.scale
    _check_groups(count, len(scale.sd), column)

    totals = np.bincount(codes, residuals, count)  # Σ w·e, for each group
    # Σ w·e·(x - mean), for each group and term. Start as if x were 0, as a category mostly is.
    sums = np.outer(totals, np.append(-scale.mean[:-1], 0))  # the last takes codes with no theta
    for place, x in zip(X.dense_places, X.numbers, strict=True):
        sums[:, place] = np.bincount(codes, residuals * (x - scale.mean[place]), count)
    for slot in X.slots:
        np.add.at(sums, (codes, slot.columns), residuals * slot.filled)

    of_intercept = totals * scale.intercept
    of_terms = sums[:, :-1] / scale.sd[:-1]
    return groups, np.column_stack([of_intercept, of_terms])


def _check_groups(count: int, width: int, column: str) -> None:
    most = min(MAX_GROUPS, MAX_GROUP_CELLS // width)
    if count > most:
        raise LinregError(
            f"{column} has over {most:,} groups, the limit for a model with {width:,} thetas: "
            "give --groups a column of larger groups, or use fewer terms"
        )
