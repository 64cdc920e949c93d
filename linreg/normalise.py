"""To z-scores, z = (x - mean) / sd, so that one learning rate suits every column."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from linreg.cells.arrays import Floats
from linreg.errors import LinregError
from linreg.model.summary import Summary

SMALLEST, LARGEST = 1e-130, 1e130  # sizes whose squares neither vanish nor overflow


@dataclass(frozen=True)
class Scale:
    """The mean and standard deviation of each of p terms and, last, of the target."""

    names: tuple[str, ...]
    mean: Floats  # (p + 1,)
    sd: Floats  # (p + 1,)
    intercept: bool


def normalise(rows: Floats, scale: Scale) -> tuple[Floats, Floats]:
    """X and y from rows of shape (m, p + 1). X leads with ones; with no intercept, zeros."""
    z = (rows - scale.mean) / scale.sd
    return np.column_stack([np.full(len(z), float(scale.intercept)), z[:, :-1]]), z[:, -1]


def scale_and_moments(summary: Summary, intercept: bool) -> tuple[Scale, Floats]:
    """From a summary whose last term is the target.

    The moments are [X y]ᵀ[X y] / m for the X and y that `normalise` would give:
    moments[:-1, :-1] is XᵀX / m, and moments[:-1, -1] is Xᵀy / m.
    """
    check_sizes(summary.names, summary.sizes)
    mean, moments = summary.mean, np.eye(len(summary.names) + 1)
    products = moments[1:, 1:]  # z-scores sum to zero, so the ones are unrelated to the rest
    np.divide(summary.cross, summary.weight, out=products)
    if not intercept:  # centring would move the origin, so only scale
        products += np.outer(mean, mean)
        mean = np.zeros_like(mean)
    sd = np.sqrt(np.diag(products).clip(min=0))
    sd[sd == 0] = 1  # the target of a small fold may be constant
    products /= sd
    products /= sd[:, None]
    return Scale(summary.names, mean, sd, intercept), moments


def stand_in(moments: Floats) -> tuple[Floats, Floats]:
    """The shortcut for long tables: a few rows, X and y, with the whole table's moments.

    The cost and the gradient depend on the rows only through their moments, so descent takes
    the same steps on these p + 2 rows as on the table's m, however large m is.
    """
    values, vectors = np.linalg.eigh(moments)
    rows = np.sqrt(len(values) * values.clip(min=0))[:, None] * vectors.T
    return np.ascontiguousarray(rows[:, :-1]), rows[:, -1].copy()


def check_sizes(names: Iterable[str], sizes: Iterable[float]) -> None:
    for name, size in zip(names, sizes, strict=True):
        if size and not SMALLEST < size < LARGEST:
            raise LinregError(
                f"{name} has values too {'small' if size < 1 else 'large'} to square "
                f"({size:.3g}): give it in other units"
            )
