"""To z-scores, z = (x - mean) / sd, so that one learning rate suits every column.

A table is an array of shape (m, p + 1): m rows of p features and, last, the target.
"""

from typing import NamedTuple

import numpy as np


class Scale(NamedTuple):
    """The mean and the standard deviation of each column."""

    mean: np.ndarray  # (p + 1,)
    sd: np.ndarray  # (p + 1,)
    intercept: bool = True


def scale_of(table: np.ndarray) -> Scale:
    """Return the mean and the standard deviation of each column."""
    return Scale(table.mean(axis=0), table.std(axis=0))


def normalise(table: np.ndarray, scale: Scale) -> tuple[np.ndarray, np.ndarray]:
    """Return the design matrix X and the target y, which is the table's last column, as z-scores.

    X leads with a column of ones for θ₀, or zeros with no intercept.
    """
    z = (table - scale.mean) / scale.sd
    ones = np.full(len(z), 1.0 if scale.intercept else 0.0)
    X = np.column_stack([ones, z[:, :-1]])
    y = z[:, -1]
    return X, y
