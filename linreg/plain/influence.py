"""Rows that alone decide a fit, and features that alone give a perfect one."""

import numpy as np
import pandas as pd

from linreg.model.design import Design, design
from linreg.model.predict import Leverage
from linreg.model.summary import Summary
from linreg.model.trained import Model

FAR = 8  # standard deviations. In a long table, only a row so far out can decide anything
MOST_NAMED = 5


def far_rows(block: Design, summary: Summary) -> list[tuple[float, int]]:
    """The few rows of a block that lie furthest out, each after its distance."""
    if not summary.rows:
        return []
    dense = block.dense
    mean, sd = summary.mean[dense], np.sqrt(summary.cross[dense, dense] / summary.weight)
    reach = np.maximum(summary.high[dense] - mean, mean - summary.low[dense])
    far = np.flatnonzero((reach > FAR * sd) & (sd > 0))
    found = [(reach[i] / sd[i], int(abs(block.numbers[i] - mean[i]).argmax())) for i in far]
    return sorted(found, reverse=True)[:MOST_NAMED]


@np.errstate(all="ignore")
def decisive_rows(model: Model, rows: pd.DataFrame, mean_weight: float) -> list[int]:
    """Those with a Cook's distance over 1, or with a quarter of the squared error to themselves."""
    spread = model.spread
    if (
        not spread
        or spread.freedom < 3
        or spread.residual_sd < 1e-10 * abs(model.schema.target_mean)
    ):
        return []
    block = design(rows, [*model.terms, model.goal], [*model.thetas, model.goal.label])
    intercept, *thetas = spread.least_squares or model.multipliers
    weights = rows[model.spec.weights].to_numpy() / mean_weight if model.spec.weights else 1
    residuals = block.times(np.append(np.negative(thetas), 1)) - intercept
    squares = weights * (residuals / spread.residual_sd) ** 2
    leverage = Leverage(spread)(design(rows, model.terms, list(model.thetas)))
    leverage = weights * (leverage + model.spec.intercept / model.equation.rows_used)
    cook = squares * leverage / (1 - leverage) ** 2 / (len(thetas) + model.spec.intercept)
    cook[leverage > 1 - 1e-9] = 0  # the only row of its category
    decisive = (cook > 1) | (squares > max(spread.freedom / 4, 36))
    order = np.argsort(-cook[decisive])[:MOST_NAMED]
    return sorted(set(rows.index[decisive][order].tolist()))
