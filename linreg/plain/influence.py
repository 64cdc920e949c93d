"""Find the rows that alone decide a fit, by Cook's distance and by the size of their residuals."""

import numpy as np
import pandas as pd

from linreg.model.design import Design
from linreg.model.questions import Leverage
from linreg.model.summary import Summary
from linreg.model.trained import Model
from linreg.normalise import Scale
from linreg.plain.residuals import fitted_rows

FAR = 8  # In a long table, only a row this many standard deviations out is checked.
WILD = 6  # A residual of this many standard deviations is wild.
PERFECT_FIT = 1e-10  # A residual under this share of the target's mean is only rounding.
FULL_LEVERAGE = 1 - 1e-9  # 1, but for rounding
MOST_NAMED = 5


def far_rows(block: Design, summary: Summary) -> list[tuple[float, int]]:
    """Return (distance, row's index) for the few rows of a block that lie furthest out in some
    column.

    The distance is from the column's mean, in standard deviations, and the greatest comes first.
    """
    if not summary.rows:
        return []
    dense = block.dense_places
    mean = summary.mean[dense]
    sd = np.sqrt(summary.cross[dense, dense] / summary.weight)
    reach = np.maximum(summary.high[dense] - mean, mean - summary.low[dense])
    has_far_row = (reach > FAR * sd) & (sd > 0)
    found = []
    for column in np.flatnonzero(has_far_row):
        row = abs(block.numbers[column] - mean[column]).argmax()
        found.append((reach[column] / sd[column], int(row)))
    return sorted(found, reverse=True)[:MOST_NAMED]


@np.errstate(all="ignore")
def decisive_rows(model: Model, rows: pd.DataFrame, scale: Scale) -> list[int]:
    """Return the sorted index labels of up to five of these rows that each decide the fit alone.

    Such a row has a Cook's distance over 1, or a large share of the squared error or of the
    target's variation.
    """
    spread = model.spread
    if not spread or spread.freedom < 3:
        return []
    if spread.residual_sd < PERFECT_FIT * abs(model.schema.target_mean):
        return []
    count = model.equation.rows_used
    X, y, _, residuals, weights = fitted_rows(model, rows)
    # Over the whole table, these add up to the residual degrees of freedom.
    squares = weights * (residuals / spread.residual_sd) ** 2
    leverage = weights * (Leverage(spread)(X) + model.spec.intercept / count)
    parameters = len(model.thetas) + model.spec.intercept
    cook = squares * leverage / (1 - leverage) ** 2 / parameters
    is_wild = squares > max(spread.freedom / 4, WILD**2)  # a quarter of the squared error

    # The fit passes through the only row of a category, so that one is judged by its target:
    # whether it holds half of the variation, and is FAR out by the other rows' spread.
    is_alone = leverage > FULL_LEVERAGE
    z = (y - scale.mean[-1]) / scale.sd[-1]
    share = weights * z**2 / (count - 1)
    is_absurd = (share > 0.5) & (share * count > FAR**2 * (1 - share))
    cook[is_alone] = np.where(is_absurd[is_alone], np.inf, 0)

    decisive = (cook > 1) | is_wild
    worst = np.argsort(-cook[decisive])[:MOST_NAMED]
    return sorted(set(rows.index[decisive][worst].tolist()))
