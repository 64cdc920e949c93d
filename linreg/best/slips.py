"""Slips: the rare rows whose target is mistyped. A slip is alone, and a dear group is not."""

import math
from typing import NamedTuple

import numpy as np

from linreg.arrays import Floats, Ints
from linreg.best.shrinkage import left_out
from linreg.model.design import Design

# The limit on slips is the square root of the rows or 3% of them, whichever is less, within these.
LEAST_LIMIT = 5
MOST_SLIPS = 150
SHARE_OF_SLIPS = 0.03
ROWS_FOR_A_SLIP = 8  # at least
TAIL_ROWS = 20  # the next furthest after the slips, from which the tail's weight is measured
WATCHED_ROWS = 200  # so many, since a slip drags its neighbours in among the furthest
LEAST_GAP = 3.0  # a slip misses by this many times as much as any row that is none
TAIL_GAPS = 5.0  # and the gap is this many times the tail's usual one: by chance, 1 in 150
HEAVIEST_TAIL = 0.8  # of that usual gap. At 1, a target would have no mean
DEAR = 2.0  # a row is dear if its estimate is further from the mean than this times its miss
ALIKE = 0.15  # rows are alike if each is this share of some term's rows


class Watched(NamedTuple):
    """A table's furthest rows."""

    X: Design
    offsets: Floats  # of their targets, from the mean
    residuals: Floats
    hat: Floats  # how much of each one's target is in each one's estimate


def lone_rows(watched: Watched, counts: Floats, rows: int, is_log: bool, least: float) -> Ints:
    """Which of them are slips. A miss under `least` is only rounding.

    `counts` is the diagonal of the whole table's XᵀX, and `rows` its length.
    """
    residuals = watched.residuals
    hat = watched.hat
    peeled: list[int] = []  # the furthest, one after another: a forward search
    peeled_misses: list[float] = []
    beyond = 0  # how many of them stand past a gap
    misses = left_out(residuals, hat.diagonal())
    limit = np.clip(min(math.sqrt(rows), SHARE_OF_SLIPS * rows), LEAST_LIMIT, MOST_SLIPS)
    for _ in range(min(int(limit), rows // ROWS_FOR_A_SLIP)):
        row = int(abs(misses).argmax())
        if row in peeled:
            break
        peeled.append(row)
        peeled_misses.append(misses[row])

        # Take it out of the fit, by Sherman and Morrison, so that it drags no neighbour along.
        residuals = residuals + hat[row] * misses[row]
        hat = hat + np.outer(hat[row], left_out(hat[row], hat[row, row]))
        misses = left_out(residuals, hat.diagonal())
        misses[peeled] = 0
        tail = np.sort(abs(misses))[::-1][: min(TAIL_ROWS, rows // 4) + 1]
        if _is_gap(min(map(abs, peeled_misses)), tail.clip(min=least), is_log):
            beyond = len(peeled)

    far = np.array(peeled[:beyond], np.intp)
    far_misses = np.array(peeled_misses[:beyond])
    # A dear row's miss is large too, but it is small beside what sets that row apart.
    set_apart = abs(watched.offsets[far] - far_misses) > DEAR * abs(far_misses)
    agreed = _agreed(far_misses, watched.X.take(far), counts)
    return np.asarray(far[~(set_apart | agreed)])


def _is_gap(miss: float, tail: Floats, is_log: bool) -> bool:
    """Whether a miss stands far beyond this falling tail of the others."""
    if miss < LEAST_GAP * tail[0]:
        return False
    if is_log:
        return True
    # Costs and claims have tails with wide gaps of their own. Hill's estimator measures those.
    usual_gap = np.log(tail[:-1] / tail[-1]).mean()
    return bool(np.log(miss / tail[0]) > TAIL_GAPS * min(usual_gap, HEAVIEST_TAIL))


def _agreed(misses: Floats, X: Design, counts: Floats) -> np.ndarray:
    """For each row, whether another misses the same way, and shares a rare term with it."""
    terms = X.matrix()
    terms[:, X.dense_places] = 0  # every row has those
    shares = terms[:, None, :] * terms / counts.clip(min=1)
    alike = shares.max(axis=2, initial=0) > ALIKE
    np.fill_diagonal(alike, False)
    same_way = np.outer(np.sign(misses), np.sign(misses)) > 0
    return np.asarray((alike & same_way).any(axis=1))
