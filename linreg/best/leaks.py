"""Leaks: columns that give the target away, because they were worked out from it.

There is one test. The target, and its log, are regressed on a smooth function of each of up to
three columns, and the columns leak if next to nothing is left. In logs, products and ratios are
sums, so this finds price / (age + 1) as well as price - discount.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.polynomial.chebyshev import chebvander
from scipy.linalg import lstsq

from linreg.arrays import Floats
from linreg.cells.column import Column
from linreg.cells.names import words
from linreg.model.trained import Model

# All these constants are tuned. Columns leak if they leave less than this share of the target's
# variance. More may be left if one is named like the target, since that is evidence itself.
ROUNDING = 1e-5
ROUNDING_IF_NAMED = 5e-3
BLUR_OF_RANKS = 10  # Rounding makes ties, so ranks may leave this many times more.
GAIN = 10  # A further column must leave this many times less than was left without it.
USUAL = 0.9  # Spreads are measured at this quantile, so that one giant row cannot fake a fit.
DEGREE = 6  # the highest degree of a smooth function's polynomial
ROWS_FOR_A_TERM = 3  # A regression needs this many rows for each of its terms.
FEWEST_VALUES = 8  # With fewer distinct targets than this, an exact fit can be chance.
MOST_CATEGORIES = 12
LEADING_COLUMNS = 3  # One of those that matter most must be part of a leak of several columns.
MOST_COLUMNS = 40
THIRD_COLUMNS = 12  # Those that matter most are tried with each of the best few pairs.
MOST_ROWS = 500


def find_leak(model: Model, sample: pd.DataFrame) -> list[str]:
    """Return the names of the columns that give the target away, or an empty list if none do.

    They are either columns that each do so alone, or two or three that do so together.
    """
    table = sample.iloc[:: 1 + len(sample) // MOST_ROWS]
    y = table[model.target].to_numpy()
    columns = list(filter(_may_leak, model.asking_order))[:MOST_COLUMNS]
    if not columns or len(np.unique(y)) < FEWEST_VALUES:
        return []
    bases = {column.name: _basis(table[column.name], column) for column in columns}
    target_words = set(words(model.target))
    named = {name for name in bases if target_words <= set(words(name))}

    def left_by(names: Sequence[str]) -> float:
        return _unexplained_share(np.hstack([bases[name] for name in names]), y)

    # One column must be a line. A curve may be a law of nature, so it counts only with a telling
    # name, and then any curve does that keeps the target's order.
    numbers = [column.name for column in columns if not column.is_text]
    alone = []
    for name in numbers:
        left = _unexplained_share(bases[name][:, :1], y)
        if name in named:
            ranks = table[[name, model.target]].dropna().rank().to_numpy()
            left = min(left, _unexplained_share(ranks[:, :1], ranks[:, 1]) / BLUR_OF_RANKS)
        if left < ROUNDING:
            alone.append(name)
    if alone:
        return alone

    starts: list[tuple[str, ...]] = [(name,) for name in numbers[:LEADING_COLUMNS]]
    for partners in (list(bases), list(bases)[:THIRD_COLUMNS]):  # pairs, and then triples
        tried = [{*start, name} for start in starts for name in partners if name not in start]
        in_order = dict.fromkeys(tuple(name for name in bases if name in each) for each in tried)
        starts = sorted(in_order, key=left_by)[:LEADING_COLUMNS]
        if not starts:
            break
        best = starts[0]
        left = left_by(best)
        without_one = min(left_by([name for name in best if name != lost]) for lost in best)
        allowed = ROUNDING_IF_NAMED if named.intersection(best) else ROUNDING
        if left < min(allowed, without_one / GAIN) and without_one > ROUNDING**2:
            return list(best)
    return []


def _may_leak(column: Column) -> bool:
    return column.kind == "number" or 1 < len(column.categories) <= MOST_CATEGORIES


def _basis(cells: "pd.Series[float]", column: Column) -> Floats:
    """Return the (rows, terms) basis of a smooth function of a column. A blank cell gives NaN.

    A number has itself, its log, and polynomials in the log of its distance from its lowest value.
    """
    if column.is_text:
        return pd.get_dummies(pd.factorize(cells)[0], drop_first=True).to_numpy(float)
    x = cells.to_numpy()
    low = cells.min()
    terms = [(x - low) / (cells.max() - low or 1)]
    degree = min(DEGREE, cells.nunique() - 2, len(x) // (4 * ROWS_FOR_A_TERM) - 2)
    if low > 0:
        terms.append(np.log(x / low))
    if degree > 0:
        logs = np.log1p(10 * terms[0]) / np.log1p(10)  # from 0 to 1
        terms += list(chebvander(2 * logs - 1, degree).T[1:])
    return np.column_stack(terms)


def _unexplained_share(X: Floats, y: Floats) -> float:
    """Return the share of variance that a regression on X leaves unexplained, of y or of its log.

    It is the smaller of the two. It is 1 if there are too few complete rows to tell.
    """
    is_filled = np.isfinite(X).all(axis=1)
    rows = np.count_nonzero(is_filled)
    if rows < max(FEWEST_VALUES, ROWS_FOR_A_TERM * X.shape[1]):
        return 1.0
    X = X[is_filled] - X[is_filled].mean(axis=0)
    y = y[is_filled]
    targets = np.column_stack([y, np.log(y)] if y.min() > 0 else [y])
    spreads = np.quantile(abs(targets - np.median(targets, axis=0)), USUAL, axis=0)
    if not spreads.all():
        return 1.0
    targets -= targets.mean(axis=0)
    residuals = targets - X @ lstsq(X, targets, lapack_driver="gelsy")[0]
    shares = (np.quantile(abs(residuals), USUAL, axis=0) / spreads) ** 2
    return float(shares.min() * rows / (rows - X.shape[1] - 1))
