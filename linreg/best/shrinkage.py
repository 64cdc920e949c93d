"""Least squares on many terms, each shrunk by a λ that the data chooses.

The cost is ‖Xθ - y‖² + Σ λ·θᵀSθ. Each penalty S covers one term's thetas: their size, or a
curve's steps or bends. X leads with a column of ones, which has no penalty.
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

# Further apart, λs would cost the solution its digits.
LEAST_LAMBDA = 1e-4
MOST_LAMBDA = 1e7
LEAST_EDF = 1e-9  # rounding can take it below 0
MOST_LEVERAGE = 0.999  # at 1, nothing would be left to estimate a row from
JITTER = 1e-12  # of the diagonal, so that rounding cannot leave Cholesky without a pivot
STUDENT_FREEDOM = 4  # of the thetas' prior: heavy tails let one dear category stand out
ROWS_AT_ONCE = 500  # whose leverage is found together
TINY = 1e-300


@dataclass(frozen=True)
class Shrunk:
    """A term with its penalties. This one's is on each theta's square, as in ridge."""

    term: Term
    guess: Floats  # the λs before any learning
    lambdas: Floats
    grip: Floats | float = 1.0  # the share of λ that holds each theta

    @cached_property
    def size(self) -> int:
        return len(self.term.names())

    def restarted(self, stiffer: float = 1.0) -> "Shrunk":
        return replace(self, lambdas=stiffer * self.guess, grip=1.0)

    def penalise(self, gram: Floats) -> None:
        """Add Σ λS to the term's own block."""
        gram[np.diag_indices(self.size)] += self.lambdas * self.grip

    def edf_and_sizes(self, theta: Floats, root: Floats) -> tuple[Floats, Floats]:
        """For each penalty, how many thetas it lets through, and θᵀSθ. rootᵀroot is A⁻¹."""
        variances = np.einsum("ij,ij->j", root, root)
        edf = self.size - self.lambdas * np.sum(self.grip * variances)
        return edf, np.array([np.sum(self.grip * theta**2)])

    def relearnt(self, lambdas: Floats, theta: Floats, variance: float, counts: Floats) -> "Shrunk":
        """With these λs, and a looser grip on outlying thetas: the EM step for Student's t.

        A category may stand out only if its rows agree, so one row alone loosens nothing.
        """
        standardised = lambdas * theta**2 / variance
        grip = (STUDENT_FREEDOM + 1) / (STUDENT_FREEDOM + standardised)
        may_stand_out = (counts >= 2) & (len(self.term.columns()) == 1)
        return replace(self, lambdas=lambdas, grip=np.where(may_stand_out, grip.clip(max=1), 1))


@dataclass(frozen=True)
class Smoothed(Shrunk):
    """A curve, with a matrix for each of its penalties: a P-spline."""

    penalties: list[Floats] = field(default_factory=list)
    anchor: Floats | float = 0.0  # a penalty that is not learnt

    @property
    def matrix(self) -> Floats:
        return np.asarray(np.tensordot(self.lambdas, self.penalties, 1) + self.anchor)

    def penalise(self, gram: Floats) -> None:
        gram += self.matrix

    def edf_and_sizes(self, theta: Floats, root: Floats) -> tuple[Floats, Floats]:
        learnt = np.linalg.inv(self.matrix) - root.T @ root  # the prior variance, less what is left
        edf = self.lambdas * [np.vdot(learnt, penalty) for penalty in self.penalties]
        return edf, np.array([theta @ penalty @ theta for penalty in self.penalties])

    def relearnt(self, lambdas: Floats, theta: Floats, variance: float, counts: Floats) -> "Shrunk":
        return replace(self, lambdas=lambdas)


def shrunk(term: Term, guess: float) -> Shrunk:
    lambdas = np.array([guess], float)
    return Shrunk(term, lambdas, lambdas)


def design_of(rows: pd.DataFrame | FrameRows, terms: Sequence[Term]) -> Design:
    """X for these terms, after a column of ones."""
    X = design(rows, terms, names_of(terms))
    slots = tuple(slot._replace(places=slot.places + 1) for slot in X.slots)
    numbers = np.vstack([np.ones(X.rows), X.numbers])
    return Design(("theta0", *X.names), np.append(0, X.dense_places + 1), numbers, slots)


def places_of(parts: Sequence[Shrunk]) -> list[slice]:
    """Where each term's thetas are."""
    ends = np.cumsum([1, *(part.size for part in parts)]).tolist()
    return list(map(slice, ends[:-1], ends[1:]))


class Solver:
    """The penalised normal equation Aθ = Xᵀy, with A = XᵀX + Σ λS, factorised for any y."""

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
        """Return the inverse of the Cholesky factor, for which rootᵀroot is A⁻¹."""
        with all_cores(len(self.cholesky)):
            return np.asarray(lapack.dtrtri(self.cholesky, lower=True)[0])

    def solve(self, moment: Floats) -> Floats:
        """θ, from Xᵀy."""
        theta: Floats = lapack.dpotrs(self.cholesky, moment, lower=True)[0]
        return theta

    def fit(self, X: Design, y: Floats) -> Floats:
        """θ for these rows. A target far from 0 is centred first, to keep its digits."""
        mean = y.mean()
        theta = self.solve(X.against(y - mean))
        theta[0] += mean
        return theta

    def leverage(self, X: Design) -> Floats:
        """xᵀA⁻¹x for each row: the share of its estimate that is its own target."""
        root = self.root

        def of_rows(start: int) -> Floats:
            whitened = X.take(slice(start, start + ROWS_AT_ONCE)).product(root.T)
            return np.asarray(np.vecdot(whitened, whitened))

        tasks = (partial(of_rows, start) for start in range(0, X.rows, ROWS_AT_ONCE))
        with threads(cores()) as pool:
            return np.concatenate(list(pool.run(tasks)))

    def hat(self, X: Design) -> Floats:
        """XA⁻¹Xᵀ, for a few rows. Its diagonal is their leverage."""
        whitened = X.product(self.root.T)
        return np.asarray(whitened @ whitened.T)

    def learn(self, theta: Floats, squares: float, rows: int) -> tuple[list[Shrunk], float]:
        """Better λs, and how many thetas this fit is worth. `squares` is the residuals' sum.

        λ ← s²·edf/θᵀSθ is the update of Fellner and Schall, which climbs to the REML estimate.
        """
        places = places_of(self.parts)
        edfs = []
        sizes = []
        for part, at in zip(self.parts, places, strict=True):
            root = self.root[at.start :, at]  # above that are zeros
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
    """Each row's residual from the fit without it."""
    return np.asarray(residuals / (1 - np.minimum(leverage, MOST_LEVERAGE)))
