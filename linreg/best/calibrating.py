"""Make the solved estimates into means, and give them ranges, by their leave-one-out misses."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from linreg.best.choosing import Chosen
from linreg.best.ranges import LeftOut, doubts_of, learn_noise, misses_of
from linreg.best.scales import TargetScale
from linreg.best.shrinkage import design_of, left_out
from linreg.best.solving import Solved
from linreg.best.trial import Trial
from linreg.cells.arrays import Floats, Ints, Mask
from linreg.model.best_answer import smearing_for
from linreg.model.best_records import Misses
from linreg.model.design import FrameRows

LEFT_OUT_ROWS = 3_000  # enough to size the ranges on
SMEARED = 0.95  # the quantile of the usual misses past which a row is smeared no further
ROUNDING_OF_A_LOG = 1e-13
MOST_WIDENING = 5.0
TAME = 0.98  # the quantile at which misses are capped, so that one wild row sets no widening


class Calibration(NamedTuple):
    offset: float  # for the intercept
    most_smearing: float
    misses: Misses


def calibrate(
    target: str,
    chosen: Chosen,
    solved: Solved,
    sample: FrameRows,
    copies: "pd.Series[int]",
    trial: Trial | None,
    for_new_groups: Floats | None,
) -> Calibration:
    """The `sample` has distinct rows, and `copies` says how often the fit met each.

    Rows in groups come with their held-out estimates. The others' are by leave-one-out.
    """
    scale = chosen.scale
    parts = solved.solver.parts
    frame = sample.frame
    X = design_of(sample, chosen.terms)
    actual = frame[target].to_numpy()
    y = scale.of(actual)
    fitted = X.times(solved.theta)

    # Leverage is dear, so only some rows get their own. The others get the mean of those.
    some = _spread_out(frame.index.isin(trial.rows.index if trial else []))
    own_leverage = solved.solver.leverage(X.take(some)) * copies[frame.index[some]].to_numpy()
    leverage = np.full(len(y), own_leverage.mean())
    leverage[some] = own_leverage
    held_out = for_new_groups
    if held_out is None:
        held_out = y - left_out(y - fitted, leverage)

    counts = solved.gram.diagonal()
    doubts = X.times(doubts_of(parts, counts - 1)).clip(min=1)  # each without its own row

    def left_out_rows(offset: float) -> LeftOut:
        misses = y - (held_out + offset).clip(y.min(), y.max())
        return LeftOut(frame.iloc[some], y[some], fitted[some] + offset, misses[some], doubts[some])

    rows = left_out_rows(offset=0)
    noise = learn_noise(rows, parts, by_terms=for_new_groups is None)
    widening = _widening(rows, trial, scale) if trial else 1.0

    sizes = np.interp(fitted, noise.estimates, noise.sizes) * np.exp(X.times(noise.multipliers))
    sizes[some] = noise.left_out
    most_smearing = smearing_for(np.quantile(noise.left_out, SMEARED)) if scale.is_log else 0.0
    offset = scale.offset(held_out + smearing_for(sizes).clip(max=most_smearing), actual)

    noise = noise._replace(estimates=noise.estimates + offset)
    misses = misses_of(left_out_rows(offset), noise, doubts_of(parts, counts), widening)
    misses = _with_stops(misses, scale, solved.sums.lows[target])
    return Calibration(offset, float(most_smearing), misses)


def _with_stops(misses: Misses, scale: TargetScale, lowest: float) -> Misses:
    """A target that is never negative stops at 0. And exp must not round a stop out of range."""
    slack = ROUNDING_OF_A_LOG if scale.is_log else 0.0
    floor = None if misses.floor is None else misses.floor - slack
    ceiling = None if misses.ceiling is None else misses.ceiling + slack
    if lowest >= 0 and scale.zero is not None:
        floor = scale.zero if floor is None else max(floor, scale.zero)
    return misses._replace(floor=floor, ceiling=ceiling)


def _spread_out(is_held: Mask) -> Ints:
    """The places of up to LEFT_OUT_ROWS rows, evenly spaced: the trial's first, then the others."""
    held = np.flatnonzero(is_held)
    held = held[:: 1 + len(held) // LEFT_OUT_ROWS]
    others = np.flatnonzero(~is_held)
    room = LEFT_OUT_ROWS - len(held) + 1
    return np.sort(np.append(held, others[:: 1 + len(others) // room]))


def _widening(rows: LeftOut, trial: Trial, scale: TargetScale) -> float:
    """The terms had seen the rows that size the range. This is how much that flattered them."""
    centres = trial.rows["centre"].reindex(rows.frame.index).to_numpy()
    tried = np.isfinite(centres)
    honest = abs(rows.y[tried] - scale.of(centres[tried]))
    own = abs(rows.misses[tried])
    cap = np.quantile(np.append(own, honest), TAME)
    ratio = honest.clip(max=cap).sum() / max(own.clip(max=cap).sum(), 1e-300)
    return float(np.clip(ratio, 1, MOST_WIDENING))
