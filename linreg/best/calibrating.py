"""Calibrate a solved --best model on its held-out residuals, so that it gives means and ranges.

A fit to ln(y) estimates a median. Adding half of each row's variance makes that the mean of a
log-normal distribution, which is called smearing here. One offset to the intercept then makes the
held-out estimates add up to the actual total, as Duan's smearing estimator does.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd

from linreg.arrays import Floats
from linreg.best.choosing import Chosen
from linreg.best.groups import held_out_by_group
from linreg.best.model.answer import NORMAL, smearing_for
from linreg.best.model.records import Misses
from linreg.best.ranges import LeftOut, learn_noise, misses_of, variance_multipliers
from linreg.best.scales import TargetScale
from linreg.best.shrinkage import design_of, left_out
from linreg.best.solving import Solved
from linreg.model import student
from linreg.model.design import FrameRows
from linreg.model.trained import Draft

LEFT_OUT_ROWS = 3_000  # The ranges are sized on at most this many rows (tuned).
SMEARING_CAP_QUANTILE = (
    0.95  # Smearing is capped at this quantile of the rows' expected residuals (tuned).
)
ROUNDING_OF_A_LOG = 1e-13
MOST_WIDENING = 5.0
# Errors are capped at this quantile, so that one outlier cannot set the widening (tuned).
ERROR_CAP_QUANTILE = 0.98


class Calibration(NamedTuple):
    """What calibration adds to a solved model, on the scale that was fitted."""

    offset: float  # what is added to the intercept
    most_smearing: float  # the cap on what smearing adds to a row, or 0 if no log was fitted
    misses: Misses


def calibrate(
    draft: Draft,
    chosen: Chosen,
    solved: Solved,
    sample: FrameRows,
    copies: "pd.Series[int]",
    tried: "pd.Series[float] | None",
) -> Calibration:
    """Return the intercept's offset, the cap on smearing, and the record that sizes the ranges.

    All come from held-out estimates of the `sample`: by leave-one-out or, with --groups, from fits
    without the row's group. The sample has distinct rows, and `copies` says how often the fit met
    each. `tried` has any estimates from the trial, which widen the ranges.
    """
    target = draft.target
    groups = draft.group_only_column
    scale = chosen.scale
    parts = solved.solver.parts
    frame = sample.frame
    X = design_of(sample, chosen.terms)
    actual = frame[target].to_numpy()
    y = scale.of(actual)
    fitted = X.times(solved.theta)

    some = np.linspace(0, len(y) - 1, min(len(y), LEFT_OUT_ROWS)).round().astype(np.intp)
    group_count = frame[groups].nunique() if groups else 0
    group_size = len(some) / group_count if groups else 0
    if group_count > 1:
        [[held_out]] = held_out_by_group(draft, frame, X, y[None], [chosen.parts])
        fitted = held_out  # The full fit knows each row's group, and no user's estimate will.
    else:
        # Leverage is costly, so only some rows get their own. The others get the mean of those.
        own_leverage = solved.solver.leverage(X.take(some)) * copies[frame.index[some]].to_numpy()
        leverage = np.full(len(y), own_leverage.mean())
        leverage[some] = own_leverage
        held_out = y - left_out(y - fitted, leverage)

    counts = solved.gram.diagonal()
    # The errors of new groups already include what it costs that their categories are new.
    uncertain_parts = [] if groups else parts
    # One is taken off the counts, because each row is held out.
    doubts = X.times(variance_multipliers(uncertain_parts, counts - 1)).clip(min=1)

    def left_out_rows(offset: float) -> LeftOut:
        misses = y - (held_out + offset).clip(y.min(), y.max())
        estimates = fitted[some] + offset
        return LeftOut(frame.iloc[some], y[some], estimates, misses[some], doubts[some], group_size)

    rows = left_out_rows(offset=0)
    noise = learn_noise(rows, parts)

    sizes = np.interp(fitted, noise.estimates, noise.sizes) * np.exp(X.times(noise.multipliers))
    sizes[some] = noise.left_out
    most_smearing = (
        smearing_for(np.quantile(noise.left_out, SMEARING_CAP_QUANTILE)) if scale.is_log else 0.0
    )
    smeared = held_out + smearing_for(sizes).clip(max=most_smearing)
    offset = scale.offset(smeared, actual)

    widening = _for_few_groups(group_count) if group_count > 1 else 1.0
    if tried is not None:
        own = (smeared + offset).clip(y.min(), y.max())
        honest = tried.reindex(frame.index).to_numpy(float).clip(actual.min(), actual.max())
        widening *= _widening(y, own, scale.of(honest))

    noise = noise._replace(estimates=noise.estimates + offset)
    misses = misses_of(
        left_out_rows(offset), noise, variance_multipliers(uncertain_parts, counts), widening
    )
    misses = _with_stops(misses, scale, solved.sums.lows[target])
    return Calibration(offset, float(most_smearing), misses)


def _with_stops(misses: Misses, scale: TargetScale, lowest: float) -> Misses:
    """Return the record with its floor and ceiling settled.

    If the `lowest` target is not negative, ranges stop at 0. On a log scale both limits move out
    very slightly, so that rounding in exp cannot leave a point mass outside its range.
    """
    slack = ROUNDING_OF_A_LOG if scale.is_log else 0.0
    floor = None if misses.floor is None else misses.floor - slack
    ceiling = None if misses.ceiling is None else misses.ceiling + slack
    if lowest >= 0 and scale.zero is not None:
        floor = scale.zero if floor is None else max(floor, scale.zero)
    return misses._replace(floor=floor, ceiling=ceiling)


def _widening(y: Floats, own: Floats, tried: Floats) -> float:
    """Return the trial's root mean square error over that of the `own` estimates, at least 1.

    The model's own held-out estimates flatter it, because those rows helped to choose its terms.
    All three arrays are on the fitted scale, and `tried` is NaN where the trial has no estimate.
    """
    is_tried = np.isfinite(tried)
    honest = abs(y - tried)[is_tried]
    flattered = abs(y - own)[is_tried]
    cap = np.quantile(np.append(flattered, honest), ERROR_CAP_QUANTILE)
    ratio = np.linalg.norm(honest.clip(max=cap)) / (np.linalg.norm(flattered.clip(max=cap)) or 1)
    return float(np.clip(ratio, 1, MOST_WIDENING))


def _for_few_groups(count: int) -> float:
    """Return the factor that widens a range whose spread was measured on only `count` groups.

    It is the two-sided 95% critical value of Student's t, with `count` - 1 degrees of freedom, over
    that of the normal distribution.
    """
    return student.quantile(0.95, count - 1) / student.quantile(0.95, NORMAL)
