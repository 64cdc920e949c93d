"""Build a plain model from a solved least-squares problem, and recover its summary
from the model.
"""

import math
from array import array
from collections.abc import Collection, Sequence

import numpy as np

from linreg.arrays import Exact, Floats, Ints
from linreg.errors import LinregError
from linreg.model.estimable import relations
from linreg.model.plain_model import PlainModel
from linreg.model.records import Equation, Spread, Sums
from linreg.model.solution import Problem, pose, solve
from linreg.model.summary import Summary
from linreg.model.sums import packed, unpacked
from linreg.model.terms import names_of
from linreg.model.terms.power import centred_powers, raw_powers
from linreg.model.trained import Draft


def with_thetas(draft: Draft, problem: Problem, beta: Floats | Exact) -> PlainModel:
    """Return a plain model with the thetas `beta`, which are in the data's units.

    It has no range yet.
    """
    theta0, *thetas = as_reported(beta, problem, draft).tolist()
    kept = set(problem.names)
    dependent = [name for name in names_of(draft.terms) if name not in kept]
    centred = beta.astype(float).tolist() if centred_powers(draft.terms) else None
    equation = Equation(
        theta0,
        thetas=dict(zip(problem.names, thetas, strict=True)),
        logged=draft.spec.log_target,
        centred=centred,
        dependent=dependent,
        ridge=problem.ridge,
        rows_used=problem.rows,
    )
    return PlainModel(draft, equation)


def as_reported(beta: Floats | Exact, problem: Problem, draft: Draft) -> Floats:
    """Return the thetas as floats for raw powers of the features, given them for centred powers.

    `beta` has the intercept first. If it is a matrix, each column is converted.
    """
    thetas = np.asarray(raw_powers(beta, draft.terms, problem.names), float)
    if not problem.scale.intercept:
        thetas[0] = 0  # and not a rounding error
    return thetas


def refit(draft: Draft, summary: Summary, ridge: float = 0.0) -> PlainModel:
    """Return the plain model that is solved exactly from a summary of some rows, with its range.

    A category that those rows lack gets no theta.
    """
    names = [*names_of(draft.terms), draft.goal.label]
    problem = pose(summary.of(names), draft.spec.intercept, ridge)
    theta = solve(problem)
    model = with_thetas(draft, problem, problem.denormalised(theta))
    if ridge:
        problem = without_ridge(problem, summary)
        theta = solve(problem)
    mean_weight = summary.weight / summary.rows
    return with_spread(model, problem, theta, problem.mean_square(theta), mean_weight)


def without_ridge(problem: Problem, summary: Summary) -> Problem:
    """Return the same problem with no ridge penalty, less any terms that are then dependent."""
    if not problem.ridge:
        return problem
    return pose(summary.of(problem.columns), problem.scale.intercept, ridge=0)


def with_spread(
    model: PlainModel,
    unshrunk: Problem,
    theta: Floats | Exact,
    mean_square: float,
    mean_weight: float,
) -> PlainModel:
    """Return the model with what its prediction intervals need, or unchanged if no rows are spare.

    Ranges are always those of least squares without ridge. That problem is `unshrunk`, its solution
    is `theta`, and its z-scored mean squared residual is `mean_square`.
    """
    if unshrunk.freedom <= 0:
        return model
    # Ridge keeps dependent terms, so the model may have thetas that this problem lacks.
    place = {name: i for i, name in enumerate(model.thetas)}
    places = np.array([place[name] for name in unshrunk.names], int)
    scale = unshrunk.scale
    means = np.zeros(len(place))
    means[places] = scale.mean[:-1]
    least_squares = np.zeros(len(place) + 1)
    least_squares[[0, *places + 1]] = unshrunk.denormalised(theta)

    # The model's own thetas are the middle of the range, unless they are only near the optimum.
    by_rows = model.run.solver in ("minibatch", "sgd")
    only_near = model.equation.ridge or by_rows or not model.run.converged
    variance = mean_square * unshrunk.rows / unshrunk.freedom
    spread = Spread(
        freedom=unshrunk.freedom,
        residual_sd=float(scale.sd[-1]) * math.sqrt(variance),
        least_squares=least_squares.tolist() if only_near else None,
        means=means.tolist(),
        factor=_factor_rows(unshrunk, places, len(place)),
        mean_weight=mean_weight,
    )
    return model.replace(spread=spread)


def _factor_rows(problem: Problem, places: Ints, count: int) -> list[Sequence[float]]:
    """Return the rows of the triangular F for which FᵀF inverts the terms' centred cross-products.

    It is in the terms' own units, and its columns are at these `places` among `count` thetas. Each
    row stops at its diagonal.
    """
    rows: list[Sequence[float]] = []
    padded = np.zeros(count)
    lengths = problem.scale.sd[:-1] * math.sqrt(problem.rows)  # of the centred columns
    for row, last in zip(problem.factor[1:, 1:], places, strict=True):
        padded[places] = row / lengths
        rows.append(array("d", padded[: last + 1].tobytes()))
    return rows


def factor_of(spread: Spread) -> Floats:
    """Return the matrix F for which FᵀF inverts the terms' centred cross-products.

    It has a column for each theta but the intercept. The stored rows stop at the diagonal, and are
    padded here with zeros.
    """
    factor = np.zeros((len(spread.factor), len(spread.means)))
    for padded, row in zip(factor, spread.factor, strict=True):
        padded[: len(row)] = row
    return factor


def with_sums(model: PlainModel, summary: Summary) -> PlainModel:
    """Return the model with the summary's cross-products saved, for answering with unknown
    features.

    It is unchanged if they can be recovered from what its range keeps.
    """
    if _spread_has_every_theta(model) and not model.equation.dependent:
        return model
    summary = summary.of([*names_of(model.terms), model.goal.label])
    varies = summary.low < summary.high  # else its products are only rounding
    cross = summary.cross * np.outer(varies, varies) * (summary.rows / summary.weight)
    sums = Sums(list(summary.names), summary.rows, summary.mean.tolist(), packed(cross))
    return model.replace(sums=sums)


def with_relations(
    model: PlainModel,
    summary: Summary,
    two_valued: Collection[str],
    unshrunk: Problem | None = None,
) -> PlainModel:
    """Return the model with the linear relations by which it refuses categories never seen
    together.

    The `two_valued` columns of numbers count as categories.
    """
    names = [*names_of(model.terms), model.goal.label]
    unshrunk = unshrunk or pose(summary.of(names), model.spec.intercept, ridge=0)
    if model.equation.ridge and unshrunk.freedom <= 0:  # then ridge is there to fill the gaps
        return model
    return model.replace(relations=list(relations(model, unshrunk, summary, two_valued)))


def summary_of(model: PlainModel) -> Summary | None:
    """Return the means and centred cross-products of the training rows' terms and target.

    The summary's lows and highs are only bounds on the true ones, and its weights are scaled to a
    mean of 1. The result is None if the model's thetas file is too old to hold these sums.
    """
    if model.sums:
        names = model.sums.names
        mean = np.array(model.sums.means)
        cross = unpacked(model.sums.products, len(names))
    elif model.spread and _spread_has_every_theta(model):
        names = [*model.thetas, model.goal.label]
        mean, cross = _sums_from_spread(model, model.spread)
        if not np.isfinite(cross).all():
            raise LinregError("the thetas file is damaged (spread): train again")
    else:
        return None
    reach = np.sqrt(abs(np.diag(cross)))  # no row can be further from the mean
    rows = model.equation.rows_used
    return Summary(
        tuple(names), rows, weight=rows, mean=mean, cross=cross, low=mean - reach, high=mean + reach
    )


def _spread_has_every_theta(model: PlainModel) -> bool:
    return model.spread is not None and len(model.spread.factor) == len(model.thetas)


@np.errstate(all="ignore")
def _sums_from_spread(model: PlainModel, spread: Spread) -> tuple[Floats, Floats]:
    """Return the means and centred cross-products of the terms and the target, rebuilt from
    `spread`.
    """
    intercept, *thetas = spread.least_squares or model.multipliers
    root = np.linalg.inv(factor_of(spread))  # root @ rootᵀ is the terms' cross-products
    root = np.vstack([root, thetas @ root])  # with a last row for the estimates
    cross = root @ root.T
    # The target's sum of squares is that of the estimates, plus that of the residuals.
    cross[-1, -1] += np.square(spread.residual_sd) * spread.freedom
    mean = np.append(spread.means, intercept + np.dot(thetas, spread.means))
    return mean, cross
