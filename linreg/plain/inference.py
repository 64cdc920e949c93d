"""Standard errors, confidence intervals, t tests and Wald's F tests for a plain model's thetas.

V = s²·(XᵀX)⁻¹ for ordinary errors
V = (XᵀX)⁻¹·meat·(XᵀX)⁻¹ for robust or clustered ones, with the meat from `sandwich`
F = θᵀV⁻¹θ / q for the hypothesis that q thetas are all 0
"""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from linreg.arrays import Floats
from linreg.model import student
from linreg.model.least_squares import with_spread
from linreg.model.plain_model import PlainModel
from linreg.model.records import Coefficient, StdErrors, Test
from linreg.model.solution import Problem
from linreg.plain.preparing import Study
from linreg.plain.refinement import TINY, Optimum, in_units, jacobian, optimum
from linreg.plain.sandwich import meat_of
from linreg.plain.support import thinly_supported

LEVEL = 0.95
PERFECT_FIT = 1e-26  # a mean square of z-scores that is only rounding
SINGULAR = 1e-10  # A covariance is singular if an eigenvalue is under this share of the largest.


class FTest(NamedTuple):
    """An F test of the hypothesis that some thetas are all 0."""

    statistic: float
    freedoms: tuple[int, int]
    p_value: float


class Inference(NamedTuple):
    """A model with its standard errors attached, and the tests that its report shows."""

    model: PlainModel
    coefficients: list[Coefficient]
    f_test: FTest | None = None  # of every theta but the intercept
    thin: Sequence[str] = ()  # the thetas with too few rows, or groups, for an error
    groups: int | None = None


class Scatter(NamedTuple):
    """What the residuals say about the thetas' covariance, which is A⁻¹·meat·A⁻¹ / spare_rows on
    z-scores.

    A is the hessian. For ordinary errors `meat` is None, and stands for mean_square · XᵀX / m.
    """

    mean_square: float
    spare_rows: int
    meat: Floats | None = None
    groups: int | None = None

    @property
    def freedom(self) -> int:
        """Return the degrees of freedom of the t tests: the groups less one, or else the spare
        rows.
        """
        return self.groups - 1 if self.groups else self.spare_rows


def infer(model: PlainModel, study: Study, solution: Optimum, has_arrived: bool) -> Inference:
    """Return the model with its range and standard errors, and each theta's interval and p-value.

    A descent that has not arrived near the optimum gets only its thetas. Ridge gets only a range.
    """
    problem = study.problem
    unshrunk = study.unshrunk
    blocks = study.table.map
    first = 0 if model.spec.intercept else 1  # the first theta to report
    names = ["theta0", *model.thetas]
    rows = list(map(Coefficient, names, [model.equation.theta0, *model.thetas.values()]))
    if not has_arrived or unshrunk.freedom <= 0:
        return Inference(model, rows[first:])

    # The noise is measured about the least-squares fit, even with ridge.
    if unshrunk is not problem:
        solution = optimum(unshrunk, model, blocks)
    model = with_spread(model, unshrunk, solution.theta, solution.mean_square, study.mean_weight)
    if problem.ridge:  # Its thetas are biased by an unknown amount, so no error describes them.
        return Inference(model, rows[first:])
    noise = Scatter(solution.mean_square, problem.freedom)
    thin = []  # the places of the thetas that get no error
    meat = meat_of(model, problem, blocks)
    if meat:
        noise = noise._replace(meat=meat.matrix, groups=meat.groups)
        units = meat.groups or problem.rows
        thin_intercept, thin_thetas = thinly_supported(model, study.two_valued, units, blocks)
        is_thin = [thin_intercept, *(name in thin_thetas for name in model.thetas)]
        thin = [i for i in range(first, len(rows)) if is_thin[i]]

    errors = std_errors(model, problem, noise)
    middles = in_units(solution.theta, problem, model).tolist()
    rows = list(map(partial(_with_t_test, freedom=noise.freedom), rows, middles, errors))
    for i in thin:
        rows[i] = Coefficient(rows[i].name, rows[i].theta)

    of_intercept = rows[0].std_error if model.spec.intercept else None
    of_thetas = {row.name: row.std_error for row in rows[1:]}
    model = model.replace(std_errors=StdErrors(of_intercept, of_thetas, noise.freedom))
    wald = Wald(problem, solution.theta.astype(float), noise, set(thin))
    model = model.replace(tests=_term_tests(model, wald))
    thin_names = [names[i] for i in thin]
    return Inference(model, rows[first:], wald.of_all(), thin_names, noise.groups)


def std_errors(model: PlainModel, problem: Problem, noise: Scatter) -> list[float]:
    """Return the standard errors of the thetas in the data's units, with the intercept's first."""
    root = jacobian(problem, model, of=problem.factor.T)  # root·rootᵀ is A⁻¹, in the data's units
    size = np.maximum(root.max(axis=1), -root.min(axis=1)).clip(min=TINY)
    root /= size[:, None]  # so that squares cannot overflow
    if noise.meat is None:  # XᵀX / m is then A, and cancels an A⁻¹
        variances = noise.mean_square * np.vecdot(root, root)
    else:
        bread = root @ problem.factor
        variances = np.vecdot(bread @ noise.meat, bread).clip(min=0)
    errors = size * np.sqrt(variances / noise.spare_rows)
    return list(errors.tolist())


class Wald(NamedTuple):
    """Wald's tests, F = θᵀV⁻¹θ / q for q thetas with covariance V.

    Z-scoring changes no such test.
    """

    problem: Problem
    theta: Floats
    noise: Scatter
    thin: set[int]  # the places of the thetas that have no error

    def of(self, places: Sequence[int]) -> FTest | None:
        """Return the F test that the thetas at these indices are all 0, or None if there is no such
        F.

        There is none for a perfect fit, a singular covariance, or a theta with no standard error.
        """
        noise = self.noise
        if noise.mean_square <= PERFECT_FIT or not self.thin.isdisjoint(places):
            return None
        factor = self.problem.factor
        theta = self.theta[list(places)]
        if noise.meat is None:
            root = factor[min(places) :, places]  # above that are zeros
            distance = theta @ np.linalg.solve(root.T @ root, theta) / noise.mean_square
            return self._f_test(distance, len(places))

        # Measured against the ordinary covariance, a singular one is told from an ill-scaled one.
        basis, triangle = np.linalg.qr(factor[:, places])
        bread = basis.T @ factor
        variances, directions = np.linalg.eigh(bread @ noise.meat @ bread.T)
        if variances[0] <= SINGULAR * variances[-1]:
            return None
        along = directions.T @ np.linalg.solve(triangle.T, theta)
        return self._f_test(np.sum(along**2 / variances), len(places))

    def of_all(self) -> FTest | None:
        """Return the F test that every theta but the intercept is 0, or None if there is
        no such F.
        """
        count = len(self.theta) - 1
        if self.noise.meat is not None or self.noise.mean_square <= PERFECT_FIT:
            return self.of(range(1, count + 1))
        slopes = self.theta[1:]  # V⁻¹ is then the hessian itself
        explained = slopes @ self.problem.moments[1:-1, 1:-1] @ slopes
        return self._f_test(explained / self.noise.mean_square, count)

    def _f_test(self, distance: Floats | float, count: int) -> FTest:
        """Return the F test of `count` thetas, given `distance`, which is θᵀV⁻¹θ / spare_rows."""
        statistic = float(distance) * self.noise.spare_rows / count
        freedoms = count, self.noise.freedom
        return FTest(statistic, freedoms, student.f_tail(statistic, *freedoms))


def _term_tests(model: PlainModel, wald: Wald) -> dict[str, Test]:
    """Return an F test for each term that has several thetas, such as a category, by the term's
    label.
    """
    place = {name: i for i, name in enumerate(model.thetas, start=1)}
    tests = {}
    for term in model.terms:
        places = [place[name] for name in term.names() if name in place]
        if len(places) > 1:
            test = wald.of(places)
            tests[term.label] = Test(test.statistic, test.p_value) if test else Test(None, None)
    return tests


def _with_t_test(row: Coefficient, middle: float, error: float, freedom: int) -> Coefficient:
    """Return the theta with its error, interval and p-value. `middle` is its exact optimum."""
    margin = student.quantile(LEVEL, freedom) * error
    low = min(middle - margin, row.theta)  # stretched, if need be, to reach the theta
    high = max(middle + margin, row.theta)
    row = row._replace(std_error=error, interval=(low, high))
    if not error:
        return row
    t = middle / error
    return row._replace(p_value=student.f_tail(t * t, 1, freedom))  # t² is an F
