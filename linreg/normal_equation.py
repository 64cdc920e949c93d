"""The exact solution, (XᵀX + λI)θ = Xᵀy, and which terms it can be had for."""

from dataclasses import dataclass

import numpy as np

from linreg.arrays import Floats
from linreg.normalise import Scale, normalise
from linreg.summary import Summary

DEPENDENT = 1e-13  # of a term's variance, the share that earlier terms must leave unexplained


@dataclass(frozen=True)
class Problem:
    """A z-scored least-squares problem with one solution."""

    rows: int
    scale: Scale
    moments: Floats  # (p + 2, p + 2), as `normalise` gives them
    ridge: float
    factor: Floats  # (p + 1, p + 1) lower triangular, with factor @ hessian @ factorᵀ = I

    @property
    def penalty(self) -> Floats:
        return _penalty(len(self.moments) - 1, self.ridge / self.rows)

    @property
    def hessian(self) -> Floats:
        """The cost's curvature, (XᵀX + λI) / m."""
        return self.moments[:-1, :-1] + np.diag(self.penalty)

    def mean_square(self, theta: Floats) -> float:
        """|Xθ - y|² / m. Rounding can take that of a perfect line below zero."""
        weights = np.append(theta, -1)
        return max(0.0, float(weights @ self.moments @ weights))


def pose(summary: Summary, intercept: bool, ridge: float) -> Problem:
    """The problem for a summary whose last term is the target, less the terms that add nothing."""
    target = summary.terms[-1]
    terms = [term for term in summary.useful(intercept) if term != target]
    scale, moments = normalise(summary.of([*terms, target]), intercept)
    hessian = moments[:-1, :-1] + np.diag(_penalty(len(terms) + 1, ridge / summary.rows))
    kept, factor = independent(
        hessian, most=len(hessian) if ridge else summary.rows + 1 - intercept
    )
    if len(kept) < len(hessian):
        scale, moments = normalise(
            summary.of([*(terms[i - 1] for i in kept[1:]), target]), intercept
        )
    return Problem(summary.rows, scale, moments, ridge, factor)


def solve(problem: Problem) -> Floats:
    return np.linalg.solve(problem.hessian, problem.moments[:-1, -1]).astype(float)


def independent(hessian: Floats, most: int) -> tuple[list[int], Floats]:
    """The terms that do not depend on earlier ones, and `Problem.factor` for them.

    This is Cholesky's elimination on [hessian | I], passing over the rows with no pivot. Row j
    ends as the weights that take the earlier terms out of term j; its pivot is what is left.
    """
    n = len(hessian)
    done = np.zeros((n, 2 * n))
    kept: list[int] = []
    for j in range(n):
        k, span = len(kept), slice(j, n + j + 1)
        row = np.concatenate([hessian[j, j:], np.zeros(j), [1.0]]) - done[:k, j] @ done[:k, span]
        pivot, weights = row[0], row[n - j :]
        rounding = 2 * np.finfo(float).eps * (weights @ weights)
        if pivot > max(DEPENDENT, rounding) and k < most:
            done[k, span] = row / np.sqrt(pivot)
            kept.append(j)
    return kept, done[: len(kept), n:][:, kept]


def _penalty(size: int, strength: float) -> Floats:
    return np.append(0.0, np.full(size - 1, strength))  # the intercept is spared
