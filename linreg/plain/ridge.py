"""Choose ridge's λ for --ridge auto, by cross-validation on the folds' summaries."""

import numpy as np

from linreg.arrays import Floats
from linreg.errors import LinregError
from linreg.model.folds import training_sets
from linreg.model.solution import DEPENDENT, scale_and_moments
from linreg.model.summary import Summary

STEPS_IN_DECADE = 8


def best_ridge(folds: list[Summary], intercept: bool) -> float:
    """Return the λ from a grid that gives the least squared error on held-out folds."""
    folds = [fold for fold in folds if fold.rows]
    if len(folds) < 3:
        raise LinregError("--ridge auto needs at least 3 different rows, or groups: give a number")
    grid = _grid(sum(fold.rows for fold in folds))
    squares = np.zeros(len(grid))
    for holdout, train in zip(folds, training_sets(folds), strict=True):
        names = train.varying(intercept)
        if train.names[-1] not in names:
            continue  # its target is constant, and every λ gives the same fit
        scale, moments = scale_and_moments(train.of(names), intercept)
        thetas = _ridge_path(moments, grid / train.rows)

        # A residual is a weighted sum of a row's terms and target. So the holdout's summary gives
        # their squares: the scatter about their mean, and the mean itself, which is the bias.
        holdout = holdout.of(names)
        to_units = scale.sd[-1] / scale.sd
        weights = np.vstack([-thetas, np.ones(len(grid))]) * to_units[:, None]
        scatter = (weights * (holdout.cross @ weights)).sum(axis=0)
        bias = (holdout.mean - scale.mean) @ weights
        squares += scatter + holdout.weight * bias**2
        if train.rows <= len(thetas) + intercept:
            squares[0] = np.inf  # without ridge, columns would be dropped: another fit altogether
    return float(grid[np.argmin(squares)])


def _grid(rows: int) -> Floats:
    """Return the λs to try: 0, and then from 0.0001 up to 1,000·rows, each rounded
    to two digits.
    """
    powers = np.arange(-4, np.log10(rows) + 3, 1 / STEPS_IN_DECADE)
    rounded = [float(f"{ridge:.2g}") for ridge in 10**powers]
    return np.array([0.0, *rounded])


def _ridge_path(moments: Floats, penalties: Floats) -> Floats:
    """Return the z-scored slopes for each penalty λ/m, as a (p, penalties) array.

    Along the eigenvectors of XᵀX, solving is only dividing.
    """
    eigenvalues, eigenvectors = np.linalg.eigh(moments[1:-1, 1:-1])
    along = eigenvectors.T @ moments[1:-1, -1]  # Xᵀy / m
    along = np.where(eigenvalues > 10 * DEPENDENT, along, 0)  # the rest is only rounding
    curvatures = eigenvalues.clip(min=DEPENDENT)[:, None] + penalties
    thetas: Floats = eigenvectors @ (along[:, None] / curvatures)
    return thetas
