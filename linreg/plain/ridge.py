"""--ridge auto: the λ that cross-validates best."""

import numpy as np

from linreg.errors import LinregError
from linreg.model.folds import training_sets
from linreg.model.solution import DEPENDENT, scale_and_moments
from linreg.model.summary import Summary


def best_ridge(folds: list[Summary], intercept: bool) -> float:
    """The λ, of a grid, with the least squared error on held-out rows."""
    folds = [fold for fold in folds if fold.rows]
    if len(folds) < 3:
        raise LinregError("--ridge auto needs at least 3 different rows: give a number instead")
    powers = np.arange(-4, np.log10(sum(fold.rows for fold in folds)) + 3, 0.125)
    grid = np.array([0.0, *(float(f"{x:.2g}") for x in 10**powers)])
    squares = np.zeros(len(grid))
    for held, train in zip(folds, training_sets(folds), strict=True):
        names = train.varying(intercept)
        if train.names[-1] not in names:
            continue  # its target is constant, and every λ gives the same fit
        (scale, moments), held = scale_and_moments(train.of(names), intercept), held.of(names)
        # Along the eigenvectors, each λ's solution is a division.
        values, vectors = np.linalg.eigh(moments[1:-1, 1:-1])
        along = np.where(values > 10 * DEPENDENT, vectors.T @ moments[1:-1, -1], 0)[:, None]
        thetas = vectors @ (along / (values.clip(DEPENDENT)[:, None] + grid / train.rows))
        weights = np.vstack([-thetas, np.ones(len(grid))]) * (scale.sd[-1] / scale.sd)[:, None]
        bias = (held.mean - scale.mean) @ weights
        squares += (weights * (held.cross @ weights)).sum(axis=0) + held.weight * bias**2
        if train.rows <= len(values) + intercept:
            squares[0] = np.inf  # without ridge, columns would be dropped: another fit altogether
    return float(grid[np.argmin(squares)])
