"""Least squares on many terms, each shrunk by a λ that the data chooses.

The cost is ‖Xθ - y‖² + Σ λ·θᵀSθ. Each penalty S covers one term's thetas: their size, or a
curve's steps or bends. X leads with a column of ones, which has no penalty.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from linreg.cells.arrays import Floats, Ints
from linreg.model.design import design
from linreg.model.solution import independent
from linreg.model.terms import Term
from linreg.model.terms.effects import Interactions

WIDE = 40  # thetas, past which a term's columns are kept sparse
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


class Matrix:
    """X, as its dense columns and its sparse ones."""

    def __init__(self, frame: pd.DataFrame) -> None:
        self.frame, self.size = frame, 1
        self.dense, self.sparse = np.ones((len(frame), 1)), None
        self.dense_at, self.sparse_at = [0], list[int]()

    def extend(self, terms: Sequence[Term]) -> "Matrix":
        narrow: list[Term] = []
        wide: list[Term] = []
        for term in terms:
            size = len(term.names())
            is_wide = size > WIDE and not isinstance(term, Interactions)
            (wide if is_wide else narrow).append(term)
            at = self.sparse_at if is_wide else self.dense_at
            at += range(self.size, self.size + size)
            self.size += size
        self.dense = np.hstack([self.dense, self._design(narrow).matrix()])
        if wide:
            from scipy import sparse

            block = self._design(wide)
            columns = np.column_stack([part.places[part.codes] for part in block.sparse])
            values = np.column_stack([part.filled for part in block.sparse])
            kept = (columns < len(block.names)) & (values != 0)
            starts = np.append(0, kept.sum(axis=1).cumsum())
            shape = block.rows, len(block.names)
            new = sparse.csr_array((values[kept], columns[kept], starts), shape)
            self.sparse = new if self.sparse is None else sparse.hstack([self.sparse, new], "csr")
        return self

    def times(self, theta: Floats, rows: Ints | slice = slice(None)) -> Floats:
        """X @ theta, for a vector or a matrix."""
        product = self.dense[rows] @ theta[self.dense_at]
        if self.sparse is not None:
            product += self.sparse[rows] @ theta[self.sparse_at]
        return product

    def against(self, y: Floats) -> Floats:
        """Xᵀy"""
        product = np.empty(self.size)
        product[self.dense_at] = y @ self.dense
        product[self.sparse_at] = [] if self.sparse is None else y @ self.sparse
        return product

    def products(self, weights: Floats, rows: Ints | slice = slice(None)) -> list[Any]:
        """XᵀWX over these rows, in parts: dense by dense, sparse by dense, sparse by sparse."""
        roots = np.sqrt(weights)[:, None]
        dense = self.dense[rows] * roots
        if self.sparse is None:
            return [dense.T @ dense]
        sparse = self.sparse[rows].multiply(roots).tocsr()
        return [dense.T @ dense, sparse.T @ dense, sparse.T @ sparse]

    def gram(self, products: list[Any]) -> Floats:
        """Those parts as one matrix."""
        d, s, gram = self.dense_at, self.sparse_at, np.empty((self.size, self.size))
        gram[np.ix_(d, d)] = products[0]
        if s:
            gram[np.ix_(s, d)], gram[np.ix_(d, s)] = products[1], products[1].T
            gram[np.ix_(s, s)] = products[2].toarray()
        return gram

    def _design(self, terms: list[Term]) -> Any:
        return design(self.frame, terms, [name for term in terms for name in term.names()])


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
