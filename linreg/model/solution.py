"""Solve the normal equation (XᵀX + λI)θ = Xᵀy exactly, leaving out terms that depend on others.

The method is a blocked Cholesky factorisation of the z-scored cross-products, which skips any term
that has no pivot.
"""

from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import Any

import numpy as np

from linreg.arrays import EPSILON, Exact, Floats
from linreg.denormalise import denormalise
from linreg.model.summary import Summary, check_sizes
from linreg.normalise import Scale

DEPENDENT = 1e-13  # A term is dependent if earlier ones leave less than this share of its variance.
PANEL = 96  # This many rows are eliminated between two matrix products.
ROUNDING = 16 * EPSILON  # a generous bound on the rounding error in one moment


@dataclass(frozen=True)
class Problem:
    """A z-scored least-squares problem with one solution."""

    names: tuple[str, ...]  # of the p terms
    target: str
    rows: int
    scale: Scale
    moments: Floats  # (p + 2, p + 2), as `scale_and_moments` gives them
    ridge: float
    factor: Floats  # (p + 1, p + 1) lower triangular, with factorᵀ @ factor = hessian⁻¹

    @cached_property
    def exact_scale(self) -> Scale:
        """Return the means and standard deviations as exact fractions.

        The final thetas need them, because β₀'s sum cancels heavily when a feature is far from
        zero.
        """
        return Scale(exact(self.scale.mean), exact(self.scale.sd), self.scale.intercept)

    @property
    def columns(self) -> tuple[str, ...]:
        """Return the names of the terms and, last, of the target."""
        return (*self.names, self.target)

    @property
    def freedom(self) -> int:
        """Return the residual degrees of freedom: the rows less the thetas."""
        return self.rows - len(self.names) - self.scale.intercept

    @property
    def penalty(self) -> Floats:
        """Return ridge's λ/m for each theta, which is 0 for the intercept."""
        return _penalty(len(self.moments) - 1, self.ridge / self.rows)

    @property
    def hessian(self) -> Floats:
        """Return the cost's curvature, (XᵀX + λI) / m."""
        return _hessian(self.moments, self.ridge / self.rows)

    def denormalised(self, theta: Floats | Exact) -> Any:
        """Return z-scored thetas converted to the data's units, as floats or fractions as `theta`
        is.
        """
        scale = self.exact_scale if theta.dtype == object else self.scale
        return denormalise(theta, scale)

    def gradient(self, theta: Floats) -> Floats:
        """Return the cost's gradient at these z-scored thetas."""
        weights = np.append(theta, -1)  # [X y] @ weights is Xθ - y
        return np.asarray(self.moments[:-1] @ weights + self.penalty * theta)

    def mean_square(self, theta: Floats) -> float:
        """Return the mean squared residual ‖Xθ - y‖²/m on z-scores.

        Rounding never takes it below 0.
        """
        weights = np.append(theta, -1)
        return max(0.0, float(weights @ self.moments @ weights))


def pose(summary: Summary, intercept: bool, ridge: float) -> Problem:
    """Return the z-scored least-squares problem for a summary whose last column is the target.

    Terms that are constant, or that depend on earlier ones, are left out.
    """
    target = summary.names[-1]
    names = [name for name in summary.varying(intercept) if name != target]
    scale, moments = scale_and_moments(summary.of([*names, target]), intercept)
    # Without ridge, a row settles one theta. The ones are in the hessian even with no intercept.
    most = len(moments) if ridge else summary.rows + 1 - intercept
    kept, factor = independent(_hessian(moments, ridge / summary.rows), most)
    if len(kept) < 1 + len(names):
        names = [names[i - 1] for i in kept[1:]]  # place 0 is the column of ones
        scale, moments = scale_and_moments(summary.of([*names, target]), intercept)
    return Problem(tuple(names), target, summary.rows, scale, moments, ridge, factor)


def solve(problem: Problem) -> Floats:
    """Return the z-scored thetas that minimise the cost, with the intercept first.

    One Newton step lands on the optimum, and a second takes off most of the rounding.
    """
    theta = np.zeros(len(problem.factor))
    for _ in range(2):
        theta -= problem.factor.T @ (problem.factor @ problem.gradient(theta))
    return theta


def independent(hessian: Floats, most: int) -> tuple[list[int], Floats]:
    """Return the indices of up to `most` terms that do not depend on earlier ones, and their
    factor.

    The factor is the lower triangular F for which FᵀF inverts those terms' hessian.

    This is Cholesky's elimination on [hessian | I], passing over the rows with no pivot. Row j
    ends as the weights that take the earlier terms out of term j; its pivot is what is left.
    It is blocked: rows go a panel at a time, so that most of the work is in matrix products.
    """
    n = len(hessian)
    upper = np.zeros((n, n))  # what the hessian turns into, a row for each term kept
    factor = np.zeros((n, n))  # what I turns into
    kept: list[int] = []
    for start in range(0, n, PANEL):
        end = min(n, start + PANEL)
        size = end - start
        k = len(kept)

        # Take the k terms kept so far out of the panel's rows, in both halves of [hessian | I].
        multipliers = upper[:k, start:end].T
        remainder = hessian[start:end, start:] - multipliers @ upper[:k, start:]
        weights = np.eye(size, end, start)
        weights[:, :start] = -multipliers @ factor[:k, :start]

        # Take the panel's terms out of each other: in its square first, then along its whole rows.
        pivots, triangle = _eliminate(remainder[:, :size], weights, most - k)
        rows = np.linalg.solve(triangle.T, np.hstack([weights, remainder])[pivots])
        kept += [start + j for j in pivots]
        added = slice(k, len(kept))
        factor[added, :end] = rows[:, :end]
        upper[added, start:] = rows[:, end:]
    if len(kept) < n:
        factor = factor[: len(kept), kept]
    return kept, factor


def _eliminate(square: Floats, weights: Floats, most: int) -> tuple[list[int], Floats]:
    """Return the indices of the rows of a diagonal block that have a pivot, and their Cholesky
    factor.

    The factor is upper triangular. At most `most` rows are taken.
    """
    size = len(square)
    panel = np.hstack([square, np.eye(size)])
    overlaps = weights @ weights.T
    pivots: list[int] = []
    for j, row in enumerate(panel):
        # Rounding in the moments grows with the weights, and can pass for a small pivot.
        mixture = row[size:]  # how much of each row of `weights` this row now holds
        rounding = ROUNDING * (mixture @ overlaps @ mixture)
        if row[j] > max(DEPENDENT, rounding) and len(pivots) < most:
            row /= np.sqrt(row[j])
            panel[j + 1 :] -= np.outer(row[j + 1 : size], row)
            pivots.append(j)
    return pivots, np.triu(panel[pivots][:, pivots])


def _hessian(moments: Floats, strength: float) -> Floats:
    """Return XᵀX/m from the moments, with ridge's `strength` λ/m on each slope's diagonal entry."""
    gram = moments[:-1, :-1]
    if not strength:
        return gram
    return gram + np.diag(_penalty(len(gram), strength))


def _penalty(size: int, strength: float) -> Floats:
    return np.append(0.0, np.full(size - 1, strength))  # the intercept is spared


def scale_and_moments(summary: Summary, intercept: bool) -> tuple[Scale, Floats]:
    """Return the columns' means and standard deviations, and the second moments of their z-scores.

    The summary's last column is the target.

    The moments are [X y]ᵀ[X y] / m for the X and y that `normalise` would give:
    moments[:-1, :-1] is XᵀX / m, and moments[:-1, -1] is Xᵀy / m.
    """
    check_sizes(summary.names, summary.sizes)
    mean = summary.mean
    moments = np.eye(len(summary.names) + 1)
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
    """Return the same numbers as fractions, whose arithmetic has no rounding."""
    return np.array([Fraction(value) for value in values.tolist()])
