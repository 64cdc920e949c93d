"""Penalised least squares, in which the data chooses the strength λ of every penalty.

    cost(θ) = ‖Xθ - y‖² + Σ λ·θᵀSθ
    Aθ = Xᵀy, where A = XᵀX + Σ λS

Each penalty matrix S covers one term's thetas. It measures their size, as in ridge regression, or a
curve's first or second differences, as in a P-spline. X starts with a column of ones, which has no
penalty. The λs are found by the iteration of Fellner and Schall, which climbs towards their
restricted maximum likelihood (REML) estimate. This project adds a Student-t prior for categories.

Throughout this folder, a "part" is a term with its penalties, and "edf" is effective degrees of
freedom.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial

import numpy as np
import pandas as pd
from scipy.linalg import lapack

from linreg.arrays import Floats
from linreg.model.design import Design, FrameRows, design
from linreg.model.terms import Term, names_of
from linreg.workers import all_cores, cores, threads

# The λs stay between these limits, because a wider spread would cost the solution its digits.
LEAST_LAMBDA = 1e-4
MOST_LAMBDA = 1e7
LEAST_EDF = 1e-9  # Rounding could otherwise make a penalty's edf negative.
MOST_LEVERAGE = 0.999  # A leave-one-out residual is divided by 1 less the leverage.
JITTER = 1e-12  # The diagonal is raised by this share, so that rounding cannot break Cholesky.
# The degrees of freedom of the thetas' Student-t prior (tuned). Its heavy tails let one expensive
# category keep a large theta.
STUDENT_FREEDOM = 4
ROWS_AT_ONCE = 500  # Leverage is computed for this many rows at a time.
TINY = 1e-300


@dataclass(frozen=True)
class Shrunk:
    """A term with a ridge penalty, which is λ times the weighted sum of its thetas' squares."""

    term: Term
    guess: Floats  # the starting λs, before any are learnt from the data
    lambdas: Floats
    penalty_weights: Floats | float = (
        1.0  # each theta's share of λ, which is below 1 for an outlying theta
    )

    @cached_property
    def size(self) -> int:
        """Return how many thetas the term has."""
        return len(self.term.names())

    def restarted(self, stiffer: float = 1.0) -> "Shrunk":
        """Return a copy whose λs are the starting ones, multiplied by `stiffer`."""
        return replace(self, lambdas=stiffer * self.guess, penalty_weights=1.0)

    def penalise(self, gram: Floats) -> None:
        """Add Σ λS in place to `gram`, which is this term's own square block of XᵀX."""
        gram[np.diag_indices(self.size)] += self.lambdas * self.penalty_weights

    def edf_and_sizes(self, theta: Floats, root: Floats) -> tuple[Floats, Floats]:
        """Return two arrays with an entry for each penalty: its edf, and its value θᵀSθ.

        `theta` is this term's thetas, and rootᵀroot is this term's block of A⁻¹.
        """
        variances = np.einsum("ij,ij->j", root, root)
        edf = self.size - self.lambdas * np.sum(self.penalty_weights * variances)
        return edf, np.array([np.sum(self.penalty_weights * theta**2)])

    def relearnt(self, lambdas: Floats, theta: Floats, variance: float, counts: Floats) -> "Shrunk":
        """Return a copy with these λs, in which outlying thetas are penalised less.

        This is the EM step for a Student-t prior. `variance` is the residual variance, and `counts`
        has each theta's number of rows. A theta with only one row keeps the full penalty, and so
        does a term of several columns.
        """
        standardised = lambdas * theta**2 / variance
        penalty_weights = (STUDENT_FREEDOM + 1) / (STUDENT_FREEDOM + standardised)
        may_stand_out = (counts >= 2) & (len(self.term.columns()) == 1)
        return replace(
            self,
            lambdas=lambdas,
            penalty_weights=np.where(may_stand_out, penalty_weights.clip(max=1), 1),
        )


@dataclass(frozen=True)
class Smoothed(Shrunk):
    """A curve with difference penalties, each of which has its own matrix S. This is a P-spline."""

    penalties: list[Floats] = field(default_factory=list)
    anchor: Floats | float = 0.0  # a fixed penalty, whose strength is not learnt

    @property
    def matrix(self) -> Floats:
        """Return the curve's whole penalty matrix: Σ λS, plus the fixed penalty."""
        return np.asarray(np.tensordot(self.lambdas, self.penalties, 1) + self.anchor)

    def penalise(self, gram: Floats) -> None:
        gram += self.matrix

    def edf_and_sizes(self, theta: Floats, root: Floats) -> tuple[Floats, Floats]:
        # This is the thetas' prior covariance less their posterior covariance.
        learnt = np.linalg.inv(self.matrix) - root.T @ root
        edf = self.lambdas * [np.vdot(learnt, penalty) for penalty in self.penalties]
        return edf, np.array([theta @ penalty @ theta for penalty in self.penalties])

    def relearnt(self, lambdas: Floats, theta: Floats, variance: float, counts: Floats) -> "Shrunk":
        return replace(self, lambdas=lambdas)


def shrunk(term: Term, guess: float) -> Shrunk:
    """Return the term with a ridge penalty whose λ starts at `guess`."""
    lambdas = np.array([guess], float)
    return Shrunk(term, lambdas, lambdas)


def design_of(rows: pd.DataFrame | FrameRows, terms: Sequence[Term]) -> Design:
    """Return the design matrix of these rows: a column of ones, and then the terms' columns."""
    X = design(rows, terms, names_of(terms))
    slots = tuple(slot._replace(places=slot.places + 1) for slot in X.slots)
    numbers = np.vstack([np.ones(X.rows), X.numbers])
    return Design(("theta0", *X.names), np.append(0, X.dense_places + 1), numbers, slots)


def places_of(parts: Sequence[Shrunk]) -> list[slice]:
    """Return each part's slice of the vector of thetas, in which place 0 is the intercept."""
    ends = np.cumsum([1, *(part.size for part in parts)]).tolist()
    return list(map(slice, ends[:-1], ends[1:]))


class Solver:
    """The penalised normal equation Aθ = Xᵀy. A is factorised once, and then serves any y."""

    def __init__(self, gram: Floats, parts: list[Shrunk]) -> None:
        self.parts = parts
        self.counts = gram.diagonal()
        A = gram.copy()
        for part, at in zip(parts, places_of(parts), strict=True):
            part.penalise(A[at, at])
        A[np.diag_indices_from(A)] *= 1 + JITTER
        with all_cores(len(A)):
            self.cholesky, _ = lapack.dpotrf(A.T, lower=True, overwrite_a=True)  # .T spares a copy

    @cached_property
    def root(self) -> Floats:
        """Return L⁻¹, where L is the lower Cholesky factor of A, which is XᵀX plus the penalties.

        Thus rootᵀroot is A⁻¹.
        """
        with all_cores(len(self.cholesky)):
            return np.asarray(lapack.dtrtri(self.cholesky, lower=True)[0])

    def solve(self, moment: Floats) -> Floats:
        """Return the thetas that solve Aθ = `moment`, where `moment` is Xᵀy."""
        theta: Floats = lapack.dpotrs(self.cholesky, moment, lower=True)[0]
        return theta

    def fit(self, X: Design, y: Floats) -> Floats:
        """Return the penalised thetas for the target `y`, with the intercept first.

        The target is centred before solving, so that one far from 0 keeps its digits.
        """
        mean = y.mean()
        theta = self.solve(X.against(y - mean))
        theta[0] += mean
        return theta

    def leverage(self, X: Design) -> Floats:
        """Return each row's leverage xᵀA⁻¹x, the weight of its own target in its fitted value."""
        root = self.root

        def of_rows(start: int) -> Floats:
            whitened = X.take(slice(start, start + ROWS_AT_ONCE)).product(root.T)
            return np.asarray(np.vecdot(whitened, whitened))

        tasks = (partial(of_rows, start) for start in range(0, X.rows, ROWS_AT_ONCE))
        with threads(cores()) as pool:
            return np.concatenate(list(pool.run(tasks)))

    def hat(self, X: Design) -> Floats:
        """Return the (rows, rows) hat matrix XA⁻¹Xᵀ of a few rows.

        Its diagonal is their leverage.
        """
        whitened = X.product(self.root.T)
        return np.asarray(whitened @ whitened.T)

    def learn(self, theta: Floats, squares: float, rows: int) -> tuple[list[Shrunk], float]:
        """Return the parts with updated λs, and the effective degrees of freedom of the current
        fit.

        `squares` is the residual sum of squares over so many `rows`. The update of Fellner and
        Schall is λ ← s²·edf/θᵀSθ, where s² is the residual variance.
        """
        places = places_of(self.parts)
        edfs = []
        sizes = []
        for part, at in zip(self.parts, places, strict=True):
            root = self.root[at.start :, at]  # The factor is triangular, so the earlier rows are 0.
            own_edf, own_sizes = part.edf_and_sizes(theta[at], root)
            edfs.append(own_edf)
            sizes.append(own_sizes)
        edf = 1 + float(np.concatenate(edfs).sum())
        variance = max(squares / max(rows - edf, 1), TINY)

        parts = []
        for part, at, own_edf, own_sizes in zip(self.parts, places, edfs, sizes, strict=True):
            with np.errstate(over="ignore"):
                lambdas = variance * own_edf.clip(min=LEAST_EDF) / own_sizes.clip(min=TINY)
            lambdas = lambdas.clip(LEAST_LAMBDA, MOST_LAMBDA)
            parts.append(part.relearnt(lambdas, theta[at], variance, self.counts[at]))
        return parts, edf


def left_out(residuals: Floats, leverage: Floats) -> Floats:
    """Return each row's leave-one-out residual, which is its residual over 1 less its leverage."""
    return np.asarray(residuals / (1 - np.minimum(leverage, MOST_LEVERAGE)))
