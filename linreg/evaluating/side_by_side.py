"""evaluate.py --thetas: several models' thetas in one table, as a paper would show them."""

import numpy as np

from linreg.metrics import adjusted_r_squared, r_squared
from linreg.model import student
from linreg.model.least_squares import summary_of
from linreg.model.plain_model import PlainModel
from linreg.model.trained import Model
from linreg.output.tables import write_terms

FOOT = ["rows_used", "r2", "adjusted_r2"]
Cells = list[float | None]  # a theta, its standard error and its p-value
BLANK: Cells = [None, None, None]


def write_side_by_side(models: dict[str, Model], path: str) -> None:
    """Write a row for each term that any of the named models has, and then how each one fitted."""
    thetas = list(map(_thetas, models.values()))
    terms = list(dict.fromkeys(name for own in thetas for name in own))
    terms.sort(key=lambda name: name != "theta0")
    rows = [[cell for own in thetas for cell in own.get(term, BLANK)] for term in terms]
    for figures in zip(*map(_foot, models.values()), strict=True):
        rows.append([cell for figure in figures for cell in (figure, None, None)])
    columns = [name + ending for name in models for ending in ("", "_std_error", "_p_value")]
    write_terms([*terms, *FOOT], columns, rows, path)


def _thetas(model: Model) -> dict[str, Cells]:
    """Return [theta, standard error, p-value] by each term's name.

    Ridge and --best have only the theta.
    """
    intercept = {"theta0": model.equation.theta0} if model.spec.intercept else {}
    thetas = intercept | model.thetas
    errors = model.std_errors if isinstance(model, PlainModel) else None
    if not (errors and model.spread) or model.equation.ridge:
        return {name: [theta, None, None] for name, theta in thetas.items()}
    # Files before format 4 do not say how many groups their clustered errors rest on.
    freedom = errors.freedom or (None if model.spec.groups else model.spread.freedom)
    by_name = {"theta0": errors.theta0, **errors.thetas}
    cells = {}
    for name, theta in thetas.items():
        error = by_name[name]
        t = theta / error if error and freedom else None
        cells[name] = [theta, error, None if t is None else student.f_tail(t * t, 1, freedom or 1)]
    return cells


def _foot(model: Model) -> Cells:
    """Return the list [rows, R², adjusted R²] that training reported. --best has None for the last
    two.
    """
    rows = model.equation.rows_used
    summary = summary_of(model) if isinstance(model, PlainModel) else None
    if not summary:
        return [rows, None, None]
    summary = summary.of([*model.thetas, model.goal.label])
    intercept, *slopes = model.multipliers
    weights = np.append(slopes, -1)  # A residual is this mix of a row's terms and its target.
    squares = weights @ summary.cross @ weights + rows * (intercept + weights @ summary.mean) ** 2
    about_zero = 0 if model.spec.intercept else rows * summary.mean[-1] ** 2
    r2 = r_squared(max(squares, 0), summary.cross[-1, -1] + about_zero)
    return [rows, r2, adjusted_r_squared(r2, rows, model.edf, model.spec.intercept)]
