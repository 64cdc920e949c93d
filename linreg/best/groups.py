"""--best --groups: stiffen the pooled model until it suits groups that it has never seen.

Rows of one group miss together, so penalties that are learnt from rows let a curve or a pair of
columns memorise the groups. Cross-validation on whole groups therefore chooses the scale, and one
multiplier for the penalties of the flexible terms. Straight slopes and columns of few categories
keep their penalties, so the stiffest choice is close to the plain model.

A trait is a column that never changes within a group, such as a patient's height. Even its slope
rests on only one value for each group, so a second multiplier may shrink the traits altogether.
"""

from dataclasses import replace

import numpy as np
import pandas as pd

from linreg.arrays import Floats
from linreg.best.candidates import FEW_VALUES
from linreg.best.choosing import Chosen, shares_of
from linreg.best.scales import TargetScale, errors_of
from linreg.best.shrinkage import MOST_LAMBDA, Shrunk, Solver, design_of
from linreg.best.terms.curve import Curve
from linreg.best.terms.season import Season
from linreg.model.design import Design
from linreg.model.folds import folds_of, members
from linreg.model.terms.category import Category
from linreg.model.trained import Draft

FOLDS = 5
MULTIPLIERS = [1, 10, 100, 1e3, 1e4, 1e6]  # the factors that are tried on the penalties
# A λ that has memorised the groups is too small to multiply, so it is first raised to about this
# share of its starting value (tuned).
LEAST_START = 0.1
STEPS, BENDS = 0, 1  # the places of a curve's penalties on its first and second differences


def for_new_groups(
    draft: Draft, frame: pd.DataFrame, pooled: Chosen, scales: list[TargetScale]
) -> Chosen:
    """Return the `pooled` choice, with the scale and stiffness that best estimate new groups."""
    rows = frame.loc[pooled.rows]
    if rows[draft.group_only_column].nunique() < 2:
        return pooled
    actual = rows[draft.target].to_numpy()
    X = design_of(rows, pooled.terms)
    targets = np.array([scale.of(actual) for scale in scales])

    groups = pd.factorize(rows[draft.group_only_column])[0]

    def best_of(penalties: list[list[Shrunk]]) -> tuple[list[Shrunk], int]:
        """Return the stiffest penalties that are as good as any, and their scale's index."""
        held_out = held_out_by_group(draft, rows, X, targets, penalties)
        means = [
            scale.as_means(each[j], actual) for each in held_out for j, scale in enumerate(scales)
        ]
        errors = np.array([np.bincount(groups, each) for each in errors_of(means, actual)], float)
        errors = errors.reshape(len(penalties), len(scales), -1)
        j = int(errors.sum(axis=2).min(axis=0).argmin())
        return penalties[_stiffest(errors[:, j])], j

    flatter = [[_flattened(part, times) for part in pooled.parts] for times in MULTIPLIERS]
    parts, j = best_of(flatter)
    values_in_a_group = rows.groupby(groups).nunique().max()
    traits = set(values_in_a_group.index[values_in_a_group <= 1]) - {draft.group_only_column}
    if traits:
        quieter = [[_muted(part, traits, times) for part in parts] for times in MULTIPLIERS]
        parts, j = best_of(quieter)

    theta = Solver(pooled.gram, parts).fit(X, targets[j])
    noise_sd = float((targets[j] - X.times(theta)).std())
    shares = shares_of(X, parts, theta, noise_sd)
    return pooled._replace(
        parts=parts, scale=scales[j], theta=theta, noise_sd=noise_sd, shares=shares
    )


def held_out_by_group(
    draft: Draft, rows: pd.DataFrame, X: Design, targets: Floats, penalties: list[list[Shrunk]]
) -> Floats:
    """Return each row's estimate from a fit without its group, as (penalties, targets, rows).

    `targets` holds the target on one or more scales, and `penalties` one or more sets of λs.
    """
    spec = draft.spec
    folds = folds_of(rows, is_whole=True, count=FOLDS, seed=spec.seed, groups=spec.groups)(rows)
    gram = X.gram()
    estimates = np.empty((len(penalties), *targets.shape))
    for fold, places in members(folds):
        held = X.take(places)
        is_other = folds != fold
        others_gram = gram - held.gram()
        means = targets[:, is_other].mean(axis=1)  # Centred targets keep their digits.
        moments = [X.against((y - mean) * is_other) for y, mean in zip(targets, means, strict=True)]
        for i, parts in enumerate(penalties):
            thetas = Solver(others_gram, parts).solve(np.transpose(moments))
            estimates[i][:, places] = (held.product(thetas) + means).T
    return estimates


def _stiffest(errors: Floats) -> int:
    """Return the index of the last row of `errors` that is within a standard error of the best row.

    `errors` has the shape (multipliers, groups). The standard error is that of the mean difference
    between the two rows, paired by group.
    """
    excess = errors - errors[errors.sum(axis=1).argmin()]
    standard_errors = excess.std(axis=1, ddof=1) / np.sqrt(excess.shape[1])
    return int(np.flatnonzero(excess.mean(axis=1) <= standard_errors)[-1])


def _flattened(part: Shrunk, times: float) -> Shrunk:
    """Return a copy of a penalised term, stiffened so that it is less able to memorise a group.

    Its λs are multiplied by `times`, within limits. A curve is stiffened only against bending, and
    its λ on slopes is lowered to the starting value if it was higher. Seasons and categories with
    few values keep their λs.
    """
    term = part.term
    lambdas = part.lambdas.copy()
    stiffer = np.maximum(times * part.lambdas, (times - 1) * LEAST_START * part.guess)
    if isinstance(term, Curve):
        # A term that memorised the groups may have left the slope with nothing to explain.
        lambdas[STEPS] = min(lambdas[STEPS], part.guess[STEPS])
        if len(term.knots) > 2:
            lambdas[BENDS] = stiffer[BENDS]
    elif not (isinstance(term, Season) or (isinstance(term, Category) and part.size <= FEW_VALUES)):
        lambdas = stiffer
    return replace(part, lambdas=lambdas.clip(max=MOST_LAMBDA))


def _muted(part: Shrunk, traits: set[str], times: float) -> Shrunk:
    """Return the part with all its λs multiplied by `times` if its columns are all in `traits`.

    Any other part is returned unchanged.
    """
    if not traits.issuperset(part.term.columns()):
        return part
    return replace(part, lambdas=(times * part.lambdas).clip(max=MOST_LAMBDA))
