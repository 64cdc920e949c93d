"""Least squares on many terms, each shrunk by a λ that the data chooses.

The cost is ‖Xθ - y‖² + Σ λ·θᵀSθ. Each penalty S covers one term's thetas: their size, or a
curve's steps or bends. X leads with a column of ones, which has no penalty.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from linreg.cells.arrays import Floats
from linreg.model.design import Design, design
from linreg.model.solution import independent
from linreg.model.terms import Term

LEAST, MOST = 1e-4, 1e9  # of a λ


@dataclass
class Group:
    """A term, with its penalties. With none, the penalty is on each theta's square."""

    term: Term
    lambdas: Floats
    penalties: list[Floats] = field(default_factory=list)
    fixed: Any = 0.0  # a penalty that is not learnt

    def __post_init__(self) -> None:
        self.size = len(self.term.names())

    def penalty(self) -> Floats:
        parts = zip(self.lambdas, self.penalties or [np.eye(self.size)], strict=True)
        return np.asarray(sum(strength * part for strength, part in parts) + self.fixed)


def with_ones(frame: pd.DataFrame, terms: Sequence[Term]) -> Design:
    """X for these terms, after a column of ones."""
    X = design(frame, terms, [name for term in terms for name in term.names()])
    slots = tuple(slot._replace(places=slot.places + 1) for slot in X.slots)
    numbers = np.vstack([np.ones(len(frame)), X.numbers])
    return Design(("theta0", *X.names), np.append(0, X.dense + 1), numbers, slots)


def places(groups: Sequence[Group]) -> list[slice]:
    ends = np.cumsum([1, *(group.size for group in groups)]).tolist()
    return list(map(slice, ends[:-1], ends[1:]))


def inverse_root(gram: Floats, groups: Sequence[Group]) -> Floats:
    """F, with FᵀF = (XᵀX + Σ λS)⁻¹. `gram` is used up."""
    for group, at in zip(groups, places(groups), strict=True):
        gram[at, at] += group.penalty()
    kept, factor = independent(gram, len(gram))
    if len(kept) == len(gram):
        return factor
    whole = np.zeros((len(kept), len(gram)))
    whole[:, kept] = factor
    return whole


def learn_lambdas(
    groups: Sequence[Group], root: Floats, theta: Floats, squares: float, rows: int
) -> float:
    """λ ← s²·(the thetas that a penalty lets through)/θᵀSθ, after Fellner and Schall.

    `squares` is the residuals' sum of squares. Returns how many thetas the fit is worth.
    """
    variances, free, sizes, used = np.vecdot(root.T, root.T), [], [], 1.0
    for group, at in zip(groups, places(groups), strict=True):
        own = theta[at]
        if group.penalties:
            gained = np.linalg.inv(group.penalty()) - root[:, at].T @ root[:, at]
            free.append(group.lambdas * [np.vdot(gained, part) for part in group.penalties])
            sizes.append(np.array([own @ part @ own for part in group.penalties]))
        else:
            free.append(group.size - group.lambdas * variances[at].sum())
            sizes.append(np.array([own @ own]))
        used += free[-1].sum()
    noise = squares / max(rows - used, 1)
    for group, count, size in zip(groups, free, sizes, strict=True):
        group.lambdas = (noise * count.clip(1e-9) / size.clip(1e-300)).clip(LEAST, MOST)
    return float(used)
