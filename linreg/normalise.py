"""To z-scores, z = (x - mean) / sd, so that one learning rate suits every column."""

from dataclasses import dataclass

import numpy as np

from linreg.arrays import Floats
from linreg.errors import LinregError
from linreg.summary import Summary
from linreg.terms import Term


@dataclass(frozen=True)
class Scale:
    """The mean and standard deviation of each of p terms and, last, of the target."""

    terms: tuple[Term, ...]
    mean: Floats  # (p + 1,)
    sd: Floats  # (p + 1,)
    intercept: bool


def normalise(summary: Summary, intercept: bool) -> tuple[Scale, Floats]:
    """Z-score a summary whose last term is the target.

    Returns the scale and the moments, [X y]ᵀ[X y] / m, where X has a leading column of ones:
    moments[:-1, :-1] is XᵀX / m, and moments[:-1, -1] is Xᵀy / m.
    """
    mean, products = summary.mean, summary.cross / summary.rows
    check_sizes(summary)
    if not intercept:  # centring would move the origin, so only scale
        mean, products = np.zeros_like(mean), products + np.outer(mean, mean)
    sd = np.sqrt(np.diag(products))
    sd[sd == 0] = 1  # the target of a small fold may be constant
    moments = np.eye(len(sd) + 1)  # z-scores sum to zero, so the ones are unrelated to the rest
    moments[1:, 1:] = products / np.outer(sd, sd)
    return Scale(summary.terms, mean, sd, intercept), moments


def z_scores(rows: Floats, scale: Scale) -> tuple[Floats, Floats]:
    """X and y from rows of shape (m, p + 1). With no intercept, X leads with zeros, not ones."""
    z = (rows - scale.mean) / scale.sd
    return np.column_stack([np.full(len(z), float(scale.intercept)), z[:, :-1]]), z[:, -1]


def stand_in(moments: Floats) -> tuple[Floats, Floats]:
    """A few rows, X and y, that have the same moments as the whole table.

    The cost and the gradient depend on the rows only through their moments, so descent takes
    the same steps on these p + 2 rows as on the table's m, however large m is.
    """
    values, vectors = np.linalg.eigh(moments)
    rows = np.sqrt(len(values) * values.clip(min=0))[:, None] * vectors.T
    return np.ascontiguousarray(rows[:, :-1]), rows[:, -1].copy()


def check_sizes(summary: Summary) -> None:
    """Squares must neither overflow nor vanish."""
    size = np.maximum(abs(summary.low), abs(summary.high))
    for term, largest in zip(summary.terms, size, strict=True):
        if largest and not 1e-130 < largest < 1e130:
            raise LinregError(
                f"{term.column} has values too {'small' if largest < 1 else 'large'} to square "
                f"({largest:.3g}): give it in other units"
            )
