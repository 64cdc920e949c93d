"""The range of a --best model, from how far off its held-out estimates were."""

import numpy as np

from linreg.cells.arrays import Floats
from linreg.model import student
from linreg.model.best_model import NORMAL, Misses

SCORES = np.arange(0, 8.1, 0.2).round(1)
MOST_PARTS, ROWS_IN_PART = 10, 40
LEANING = 10  # each part's size leans towards the overall one, as if by so many more rows
TAME = 0.98  # the quantile at which misses are capped, so that a wild one sets no size
BELL = 1.25  # a normal distribution's standard deviation, over its average miss


def misses_of(y: Floats, estimates: Floats) -> Misses:
    """The usual miss, as it varies with the estimate; and how many of those a range must span."""
    misses = y - estimates
    usual, capped = max(abs(misses).mean(), 1e-300), abs(misses).clip(max=_cap(misses))
    parts = np.array_split(np.argsort(estimates), np.clip(len(y) // ROWS_IN_PART, 1, MOST_PARTS))
    at, first = np.unique([np.median(estimates[part]) for part in parts], return_index=True)
    sizes = [
        float(capped[parts[i]].sum() + LEANING * usual) / (len(parts[i]) + LEANING) for i in first
    ]
    ratios = misses / np.interp(estimates, at, sizes)
    return Misses(at.tolist(), sizes, SCORES.tolist(), _reach(-ratios), _reach(ratios))


def widened(misses: Misses, own: Floats, honest: Floats) -> Misses:
    """The terms had seen the rows that sized the range. Widen it by what that flattered them."""
    cap = _cap(np.append(own, honest))
    ratio = abs(honest).clip(max=cap).sum() / max(abs(own).clip(max=cap).sum(), 1e-300)
    return misses._replace(sizes=[float(np.clip(ratio, 1, 5)) * size for size in misses.sizes])


def _reach(ratios: Floats) -> list[float]:
    """Their quantile at each score. Past the furthest that was seen, go on as a bell would."""
    tails = np.array([student.f_tail(score**2, 1, NORMAL) / 2 for score in SCORES])
    seen = tails * (len(ratios) + 1) >= 1
    reach = np.quantile(ratios, 1 - tails[seen], method="weibull").clip(min=0)
    slope = max(BELL, reach[-1] / max(SCORES[1], SCORES[seen][-1]))
    return [*reach.tolist(), *(slope * SCORES[~seen]).tolist()]


def _cap(misses: Floats) -> float:
    return float(np.quantile(abs(misses), TAME))
