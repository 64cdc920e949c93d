"""Find slips, which are the rare outliers whose target was probably mistyped.

The method is a backward search: the row with the largest leave-one-out residual is deleted, again
and again, and the deleted rows are outliers if a wide gap parts them from the rest. This project
adds two exceptions, so that real expensive rows are kept: a row that the model already estimates
far from the mean, and a row that shares a rare term with another such outlier.
"""

import math
from typing import NamedTuple

import numpy as np

from linreg.arrays import Floats, Ints
from linreg.best.shrinkage import left_out
from linreg.model.design import Design

# These constants are tuned. The number of slips is limited to the square root of the rows or 3% of
# them, whichever is less, and that limit lies between the next two.
LEAST_LIMIT = 5
MOST_SLIPS = 150
SHARE_OF_SLIPS = 0.03
ROWS_FOR_A_SLIP = 8  # A table needs this many rows for each slip.
TAIL_ROWS = 20  # The weight of the residuals' tail is measured on this many rows after the slips.
# The search looks at this many of the largest residuals, because a slip also enlarges those of its
# neighbours.
WATCHED_ROWS = 200
LEAST_GAP = 3.0  # A slip's residual is at least this many times that of any row that stays.
# The log of that ratio is also over this many times Hill's tail index, which happens by chance once
# in 150 times.
TAIL_GAPS = 5.0
HEAVIEST_TAIL = 0.8  # the cap on that index. At 1, the target would have no mean.
DEAR = 2.0  # A row stays if its estimate is further from the mean than this times its residual.
ALIKE = 0.15  # Two rows are alike if each makes up over this share of some term's rows.


class Watched(NamedTuple):
    """The rows of a table that have the largest absolute residuals."""

    X: Design
    offsets: Floats  # each target less the mean target
    residuals: Floats
    hat: Floats  # the hat matrix among these rows


def lone_rows(watched: Watched, counts: Floats, rows: int, is_log: bool, least: float) -> Ints:
    """Return the positions, among the `watched` rows, of those whose targets look mistyped.

    Their leave-one-out residuals lie far beyond all the others. The `watched` rows are those with
    the table's largest residuals.

    `counts` is the diagonal of the whole table's XᵀX, and `rows` is that table's length. A residual
    under `least` is only rounding.
    """
    residuals = watched.residuals
    hat = watched.hat
    deleted: list[int] = []  # the rows that have been deleted, in order
    deleted_misses: list[float] = []
    beyond = 0  # how many of the deleted rows lie beyond a gap
    misses = left_out(residuals, hat.diagonal())
    limit = np.clip(min(math.sqrt(rows), SHARE_OF_SLIPS * rows), LEAST_LIMIT, MOST_SLIPS)
    for _ in range(min(int(limit), rows // ROWS_FOR_A_SLIP)):
        row = int(abs(misses).argmax())
        if row in deleted:
            break
        deleted.append(row)
        deleted_misses.append(misses[row])

        # Delete it from the fit by the Sherman-Morrison formula, so that it distorts no neighbour.
        residuals = residuals + hat[row] * misses[row]
        hat = hat + np.outer(hat[row], left_out(hat[row], hat[row, row]))
        misses = left_out(residuals, hat.diagonal())
        misses[deleted] = 0
        tail = np.sort(abs(misses))[::-1][: min(TAIL_ROWS, rows // 4) + 1]
        if _is_gap(min(map(abs, deleted_misses)), tail.clip(min=least), is_log):
            beyond = len(deleted)

    far = np.array(deleted[:beyond], np.intp)
    far_misses = np.array(deleted_misses[:beyond])
    # An expensive row's residual is large too, but small beside its estimate's distance from the
    # mean.
    set_apart = abs(watched.offsets[far] - far_misses) > DEAR * abs(far_misses)
    agreed = _agreed(far_misses, watched.X.take(far), counts)
    return np.asarray(far[~(set_apart | agreed)])


def _is_gap(miss: float, tail: Floats, is_log: bool) -> bool:
    """Return whether an absolute residual lies far beyond the `tail`, the next largest in order."""
    if miss < LEAST_GAP * tail[0]:
        return False
    if is_log:
        return True
    # Costs and claims have tails with wide gaps of their own. Hill's estimator measures those.
    usual_gap = np.log(tail[:-1] / tail[-1]).mean()
    return bool(np.log(miss / tail[0]) > TAIL_GAPS * min(usual_gap, HEAVIEST_TAIL))


def _agreed(misses: Floats, X: Design, counts: Floats) -> np.ndarray:
    """Return a flag for each row: whether another has a residual of the same sign and a rare term
    in common.
    """
    terms = X.matrix()
    terms[:, X.dense_places] = 0  # Dense terms are in every row, so they are never rare.
    shares = terms[:, None, :] * terms / counts.clip(min=1)
    alike = shares.max(axis=2, initial=0) > ALIKE
    np.fill_diagonal(alike, False)
    same_way = np.outer(np.sign(misses), np.sign(misses)) > 0
    return np.asarray((alike & same_way).any(axis=1))
