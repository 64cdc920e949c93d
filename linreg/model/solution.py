"""The exact solution, (XᵀX + λI)θ = Xᵀy, and which terms it can be had for."""

from bisect import bisect_left
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import Any

import numpy as np

from linreg.cells.arrays import EPSILON, Exact, Floats
from linreg.denormalise import denormalise
from linreg.model.summary import Summary, check_sizes
from linreg.normalise import Scale

DEPENDENT = 1e-13  # of a term's variance, the share that earlier terms must leave unexplained
PANEL = 96  # rows eliminated between two matrix products


@dataclass(frozen=True)
class Problem:
    """A z-scored least-squares problem with one solution."""

    names: tuple[str, ...]  # of the p terms
    target: str
    rows: int
    scale: Scale
    moments: Floats  # (p + 2, p + 2)
    ridge: float
    factor: Floats  # (p + 1, p + 1) lower triangular, with factorᵀ @ factor = hessian⁻¹

    @cached_property
    def exact_scale(self) -> Scale:
        """For the final thetas: β₀'s sum cancels heavily when a feature is far from zero."""
        return Scale(exact(self.scale.mean), exact(self.scale.sd), self.scale.intercept)

    @property
    def columns(self) -> tuple[str, ...]:
        """The terms and, last, the target."""
        return (*self.names, self.target)

    @property
    def freedom(self) -> int:
        """The rows to spare, once each theta has taken one."""
        return self.rows - len(self.names) - self.scale.intercept

    @property
    def penalty(self) -> Floats:
        return _penalty(len(self.moments) - 1, self.ridge / self.rows)

    @property
    def hessian(self) -> Floats:
        """The cost's curvature, (XᵀX + λI) / m."""
        return _hessian(self.moments, self.ridge / self.rows)

    def denormalised(self, theta: Floats | Exact) -> Any:
        """In floats or in fractions, as theta is."""
        return denormalise(theta, self.exact_scale if theta.dtype == object else self.scale)

    def gradient(self, theta: Floats) -> Floats:
        return np.asarray(self.moments[:-1] @ np.append(theta, -1) + self.penalty * theta)

    def mean_square(self, theta: Floats) -> float:
        """|Xθ - y|² / m. Rounding can take that of a perfect line below zero."""
        weights = np.append(theta, -1)
        return max(0.0, float(weights @ self.moments @ weights))


def pose(summary: Summary, intercept: bool, ridge: float) -> Problem:
    """The problem for a summary whose last term is the target, less the terms that add nothing."""
    target = summary.names[-1]
    names = [name for name in summary.varying(intercept) if name != target]
    scale, moments = scale_and_moments(summary.of([*names, target]), intercept)
    most = len(moments) if ridge else summary.rows + 1 - intercept
    kept, factor = independent(_hessian(moments, ridge / summary.rows), most)
    if len(kept) <= len(names):
        names = [names[i - 1] for i in kept[1:]]
        scale, moments = scale_and_moments(summary.of([*names, target]), intercept)
    return Problem(tuple(names), target, summary.rows, scale, moments, ridge, factor)


def solve(problem: Problem) -> Floats:
    """One Newton step lands on the optimum. A second takes off most of the rounding."""
    theta = np.zeros(len(problem.factor))
    for _ in range(2):
        theta -= problem.factor.T @ (problem.factor @ problem.gradient(theta))
    return theta


def independent(hessian: Floats, most: int) -> tuple[list[int], Floats]:
    """The terms that do not depend on earlier ones, and `Problem.factor` for them.

    This is Cholesky's elimination on [hessian | I], passing over the rows with no pivot. Row j
    ends as the weights that take the earlier terms out of term j; its pivot is what is left.
    """
    n = len(hessian)
    upper, factor = np.zeros((n, n)), np.zeros((n, n))
    kept: list[int] = []
    for start in range(0, n, PANEL):
        end, k = min(n, start + PANEL), len(kept)
        size, above = end - start, upper[:k, start:end].T
        left = hessian[start:end, start:] - above @ upper[:k, start:]
        panel = np.hstack([left[:, :size], np.eye(size)])
        weights = np.eye(size, end, start)
        for first in range(0, start, 3 * PANEL):  # in strips, to pass over the triangle's zeros
            strip, top = slice(first, min(start, first + 3 * PANEL)), bisect_left(kept, first)
            weights[:, strip] = -above[:, top:] @ factor[top:k, strip]
        overlaps, done = weights @ weights.T, list[int]()
        for j, row in enumerate(panel):
            # Rounding in the moments grows with the weights, and can pass for a small pivot.
            rounding = 16 * EPSILON * (row[size:] @ overlaps @ row[size:])
            if row[j] > max(DEPENDENT, rounding) and k + len(done) < most:
                row /= np.sqrt(row[j])
                panel[j + 1 :] -= np.outer(row[j + 1 : size], row)
                done.append(j)
        kept += [start + j for j in done]
        rows = np.linalg.solve(np.triu(panel[done][:, done]).T, np.hstack([weights, left])[done])
        factor[k : len(kept), :end], upper[k : len(kept), start:] = np.hsplit(rows, [end])
    return kept, factor if len(kept) == n else factor[: len(kept), kept]


def _hessian(moments: Floats, strength: float) -> Floats:
    squares = moments[:-1, :-1]
    return squares + np.diag(_penalty(len(squares), strength)) if strength else squares


def _penalty(size: int, strength: float) -> Floats:
    return np.append(0.0, np.full(size - 1, strength))  # the intercept is spared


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
    return Scale(mean, sd, intercept), moments


def exact(values: Floats) -> Exact:
    """The same numbers as fractions, whose arithmetic has no rounding."""
    return np.array([Fraction(value) for value in values.tolist()])
