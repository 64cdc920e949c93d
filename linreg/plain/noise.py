"""Noise whose size changes with the estimate, as a price's does: heteroscedasticity.

The test is Koenker's form of Breusch and Pagan's: regress the size of the residuals on the estimate
and its square, and compare m·R² with χ² on two degrees of freedom. Here both sides are ranks, so
that its level holds for heavy tails too. If it rejects, the rows are cut into bands by their
estimate, and each band's root mean square residual scales the range there.
"""

import math

import numpy as np
import pandas as pd

from linreg.arrays import Floats
from linreg.model import student
from linreg.model.plain_model import PlainModel
from linreg.model.questions import Leverage
from linreg.model.records import Noise
from linreg.plain.residuals import fitted_rows

SAMPLE_ROWS = 10_000  # The noise is measured on at most this many rows.
SAMPLE_CELLS = 200_000  # A wide table's sample has fewer rows,
FEWEST_SAMPLE_ROWS = 2_000  # down to so many.
FALSE_ALARMS = 0.002  # the level of the test
LEAST_FREEDOM = 15  # With fewer spare rows, no band could be measured.
ROWS_IN_A_BAND = 50  # A band has at least this many rows, unless that leaves under three (tuned).
MOST_BANDS = 10
ROWS_IN_AN_END_BAND = 100  # The outermost bands are halved while each half keeps so many rows.
SMALLEST_FACTOR = 0.02  # A band that was fitted exactly still gets a range.
ROWS_FOR_A_THETA = 20  # With fewer, leverage shrinks some residuals enough to matter.
FULL_LEVERAGE = 0.99  # The fit passes through such a row, so its residual says nothing.
ROUGH_HALVINGS = 14  # A band's t is found to four digits, which is quicker.
ROUNDING = 1e-10  # A residual under this share of the largest target is only rounding.


def sample_rows(columns: int) -> int:
    """Return how many rows of a table with so many columns the noise is measured on."""
    return min(SAMPLE_ROWS, max(FEWEST_SAMPLE_ROWS, SAMPLE_CELLS // columns))


def with_noise(model: PlainModel, sample: pd.DataFrame) -> PlainModel:
    """Return the model with ranges that follow the noise, or unchanged if its noise seems equal.

    The `sample` is drawn at random from the model's training rows.
    """
    spread = model.spread
    if model.spec.equal_noise or not spread or min(spread.freedom, len(sample)) < LEAST_FREEDOM:
        return model
    X, y, estimates, residuals, weights = fitted_rows(model, sample)
    if spread.residual_sd <= ROUNDING * abs(y).max():
        return model

    rows = model.equation.rows_used
    leverage = np.full(len(y), 1 - spread.freedom / rows)
    if rows < ROWS_FOR_A_THETA * len(model.thetas):
        leverage = weights * (Leverage(spread)(X) + model.spec.intercept / rows)
    is_free = leverage < FULL_LEVERAGE
    squares = (weights * (residuals / spread.residual_sd) ** 2)[is_free] / (1 - leverage[is_free])
    estimates = estimates[is_free]
    if len(squares) < LEAST_FREEDOM or p_value(estimates, squares) > FALSE_ALARMS:
        return model
    noise = _by_band(estimates, squares, spread.freedom)
    return model.replace(spread=spread._replace(noise=noise))


def p_value(estimates: Floats, squares: Floats) -> float:
    """Return the p-value of the hypothesis that the squared residuals do not vary with the
    estimate.
    """
    places = _shares_below(estimates) - 0.5
    sizes = -np.log1p(-_shares_below(squares))  # Savage's scores, which are shaped like squares
    sizes -= sizes.mean()
    X = np.column_stack([places, places**2 - np.mean(places**2)])
    explained = X @ np.linalg.lstsq(X, sizes, rcond=1e-9)[0]
    r2 = explained @ explained / (sizes @ sizes or 1)
    return math.exp(-len(sizes) * r2 / 2)  # the tail of χ² on two degrees of freedom


def _shares_below(values: Floats) -> Floats:
    """Return each value's rank, scaled to lie between 0 and 1. Ties share their mean rank."""
    return np.asarray(pd.Series(values).rank() / (len(values) + 1))


def _by_band(estimates: Floats, squares: Floats, freedom: int) -> Noise | None:
    """Return a rising list of estimates, paired with the noise's relative size at each.

    The rows are banded by their `estimates`, and `squares` are their scaled squared residuals. Each
    band gives its mean estimate and the root of its mean square, widened if its rows are few. One
    more point may carry the trend on to the furthest row. The result is None if there are not two
    or more bands with distinct means.
    """
    rows = len(estimates)
    count = int(np.clip(rows // ROWS_IN_A_BAND, 3, MOST_BANDS))
    shares = list(np.arange(1, count) / count)
    end = 1 / count / 2
    while end * rows >= ROWS_IN_AN_END_BAND:
        shares += [end, 1 - end]
        end /= 2
    bands = np.sort(shares).searchsorted(_shares_below(estimates))
    _, bands = np.unique(bands, return_inverse=True)  # Ties can leave a band empty.
    sizes = np.bincount(bands)
    middles = np.bincount(bands, estimates) / sizes
    if len(sizes) < 2 or not (np.diff(middles) > 0).all():
        return None

    # A band's few rows measure its noise less surely than all the rows measure theirs.
    own_t = [student.quantile(0.95, int(min(size, freedom)), ROUGH_HALVINGS) for size in sizes]
    factors = np.sqrt(np.bincount(bands, squares) / sizes) * own_t / student.quantile(0.95, freedom)

    # Where the noise grows towards an end, it is taken to grow on, as far as the furthest row.
    slope = (factors[-1] - factors[0]) / (middles[-1] - middles[0])
    end = estimates.max() if slope > 0 else estimates.min()
    at = len(middles) if slope > 0 else 0
    nearest = -1 if slope > 0 else 0
    growth = slope * (end - middles[nearest])
    if growth > ROUNDING:
        factors = np.insert(factors, at, factors[nearest] + growth)
        middles = np.insert(middles, at, end)
    return Noise(middles.tolist(), factors.clip(min=SMALLEST_FACTOR).tolist())
