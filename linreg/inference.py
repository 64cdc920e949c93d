"""How sure a fit is: standard errors, intervals, and what a range needs. Then the Model."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from linreg import student
from linreg.arrays import Exact, Floats
from linreg.denormalise import denormalise, unscale
from linreg.extract.sources import fingerprint
from linreg.model import Model, Spread, StdErrors, TrainingFile
from linreg.normal_equation import Problem
from linreg.optimum import Optimum, optimum
from linreg.prepare import Prepared
from linreg.settings import Settings
from linreg.terms import Term, terms_of


class Outcome(NamedTuple):
    theta: Exact
    solver: str
    epochs: int
    converged: bool
    rate: float | None


class Coefficient(NamedTuple):
    name: str
    theta: float
    std_error: float | None = None
    interval: tuple[float, float] | None = None  # 95%
    p_value: float | None = None


def conclude(
    prepared: Prepared, best: Optimum, outcome: Outcome, settings: Settings
) -> tuple[Model, list[Coefficient]]:
    problem, account = prepared.problem, prepared.table.account
    terms = problem.scale.terms[:-1]
    name_of = {term: name for name, term in terms_of(prepared.features).items()}
    names = [name_of.pop(term) for term in terms]
    beta = denormalise(outcome.theta, problem.scale).astype(float).tolist()
    coefficients = [Coefficient(*pair) for pair in zip(["theta0", *names], beta, strict=True)]

    spread = std_errors = None
    if outcome.converged and freedom(prepared.plain) > 0:
        plain = optimum(prepared.plain, prepared.table) if problem.ridge else best
        near_only = bool(problem.ridge) or outcome.solver in ("minibatch", "sgd")
        middle = weights_of(prepared.plain, plain.theta, terms) if near_only else None
        spread = spread_of(prepared.plain, plain.mean_square, terms, middle)
        errors = _std_errors(best, plain)
        theta0 = errors[0] if settings.intercept else None
        std_errors = StdErrors(theta0, dict(zip(names, errors[1:], strict=True)))
        coefficients = _with_intervals(coefficients, errors, best, plain)

    powers = any(column.degree > 1 for column in prepared.features)
    files = [TrainingFile(s.name, s.path, fingerprint(s.path)) for s in account.sources if s.path]
    model = Model(
        target=prepared.target.name,
        theta0=beta[0],
        thetas=dict(zip(names, beta[1:], strict=True)),
        solver=outcome.solver,
        epochs=outcome.epochs,
        converged=outcome.converged,
        rows_used=account.used,
        rows_dropped=account.dropped,
        std_errors=std_errors,
        learning_rate=outcome.rate,
        ridge=problem.ridge,
        intercept=settings.intercept,
        log_target=settings.log_target,
        target_unit=prepared.target.unit,
        target_mean=prepared.target_mean,
        features=prepared.features,
        dependent=list(name_of.values()),
        centred=weights_of(problem, outcome.theta, terms) if powers else None,
        files=files if len(files) == len(account.sources) else [],
        reading=settings.reading,
        spread=spread,
    )
    return model, coefficients if settings.intercept else coefficients[1:]


def freedom(problem: Problem) -> int:
    """The rows to spare, once each theta has taken one."""
    return problem.rows - len(problem.scale.terms[:-1]) - problem.scale.intercept


def weights_of(problem: Problem, theta: Floats | Exact, terms: Sequence[Term]) -> list[float]:
    """The intercept and a weight for each of `terms`: zero for those that the problem lacks."""
    beta = unscale(theta, problem.scale).astype(float)
    weights = np.zeros(len(terms))
    weights[_places(problem, terms)] = beta[1:]
    return [float(beta[0]), *weights.tolist()]


def spread_of(
    plain: Problem, mean_square: float, terms: Sequence[Term], middle: list[float] | None
) -> Spread:
    scale, places = plain.scale, _places(plain, terms)
    means, factor = np.zeros(len(terms)), np.zeros((len(places), len(terms)))
    means[places] = scale.mean[:-1]
    factor[:, places] = plain.factor[1:, 1:] / scale.sd[:-1] / math.sqrt(plain.rows)
    rows = [row[: place + 1].tolist() for row, place in zip(factor, places, strict=True)]
    residual_sd = float(scale.sd[-1]) * math.sqrt(mean_square * plain.rows / freedom(plain))
    return Spread(freedom(plain), residual_sd, middle, means.tolist(), rows)


def _places(problem: Problem, terms: Sequence[Term]) -> list[int]:
    place = {term: i for i, term in enumerate(terms)}
    return [place[term] for term in problem.scale.terms[:-1]]


def _std_errors(fit: Optimum, plain: Optimum) -> list[float]:
    """From s²·(XᵀX)⁻¹ or, with ridge, s²·A⁻¹XᵀXA⁻¹ where A = XᵀX + λI."""
    problem = fit.problem
    root = fit.jacobian @ problem.factor.T
    size = abs(root).max(axis=1).clip(min=1e-300)  # taken out, so that squares cannot overflow
    root = root / size[:, None]
    if problem.ridge:
        root = root @ problem.factor
        variances = ((root @ problem.moments[:-1, :-1]) * root).sum(axis=1).clip(min=0)
    else:
        variances = (root * root).sum(axis=1)
    errors = size * np.sqrt(variances * plain.mean_square / freedom(plain.problem))
    return [float(error) for error in errors]


def _with_intervals(
    bare: list[Coefficient], errors: list[float], fit: Optimum, plain: Optimum
) -> list[Coefficient]:
    """Ridge's thetas lean towards zero, so they get the least-squares interval, and no p-value."""
    rows = [row._replace(std_error=error) for row, error in zip(bare, errors, strict=True)]
    if fit.problem.scale.terms != plain.problem.scale.terms:
        return rows  # least squares cannot tell these terms apart
    spare = freedom(plain.problem)
    t = student.quantile(0.95, spare)
    middles, widths = plain.beta.tolist(), errors if fit is plain else _std_errors(plain, plain)
    return [
        row._replace(
            interval=(min(middle - t * error, row.theta), max(middle + t * error, row.theta)),
            p_value=1 - student.inside(abs(middle) / error, spare)
            if fit is plain and error
            else None,
        )
        for row, middle, error in zip(rows, middles, widths, strict=True)
    ]
