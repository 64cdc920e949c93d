"""The scale on which the target is fitted: the target itself, or its log."""

import math
from typing import NamedTuple

import numpy as np
import pandas as pd

from linreg.arrays import Floats
from linreg.model.trained import Draft

MOST_ZEROS = 0.25  # No log is tried if more than this share of the targets are 0 (tuned).
# This share of the median is added to a target with zeros before its log (tuned).
ZERO_SHIFT = 1 / 20
HALVINGS = 30  # The bisection that finds the offset takes this many steps.
EVEN_SHARE = 0.1  # This share of the mean target is added to each error's divisor (tuned).


class TargetScale(NamedTuple):
    """A transformation of the target: either none, or ln(target + shift)."""

    is_log: bool = False
    shift: float = 0.0  # the log is of the target plus this

    @property
    def zero(self) -> float | None:
        """Return a target of 0 on this scale, or None if its log does not exist."""
        if not self.is_log:
            return 0.0
        return math.log(self.shift) if self.shift else None

    def of(self, actual: Floats) -> Floats:
        """Return the `actual` targets transformed to this scale."""
        return np.log(actual + self.shift) if self.is_log else actual

    def in_units(self, fitted: Floats) -> Floats:
        """Return values on this scale transformed back to the target's own units."""
        return np.exp(fitted) - self.shift if self.is_log else fitted

    def offset(self, fitted: Floats, actual: Floats) -> float:
        """Return the constant to add to the `fitted` values, on this scale, so that their total is
        right.

        The shifted values are first clipped to the range of the `actual` targets. On a log they
        then add up, in the target's units, to the actual total, which is Duan's smearing. With no
        log, the constant only makes up for the clipping.
        """
        y = self.of(actual)
        low = y.min()
        high = y.max()
        goal = (actual if self.is_log else fitted).sum()
        if not self.is_log and low <= fitted.min() and fitted.max() <= high:
            return 0.0
        too_high = high - low
        too_low = -too_high
        for _ in range(HALVINGS):  # bisection
            offset = (too_low + too_high) / 2
            if self.in_units((fitted + offset).clip(low, high)).sum() > goal:
                too_high = offset
            else:
                too_low = offset
        return float(offset)

    def as_means(self, fitted: Floats, actual: Floats) -> Floats:
        """Return held-out estimates in the target's units, offset and clipped so that they are
        means.
        """
        y = self.of(actual)
        return self.in_units((fitted + self.offset(fitted, actual)).clip(y.min(), y.max()))


def scales_for(draft: Draft, sample: pd.DataFrame) -> list[TargetScale]:
    """Return the scales that are worth trying for the target, with any log first.

    A target that is ever negative, or often 0, gets no log.
    """
    actual = sample[draft.target].to_numpy()
    lowest = draft.schema.target_low or 0
    if draft.spec.log_target:
        return [TargetScale(is_log=True)]
    if lowest < 0 or np.mean(actual == 0) > MOST_ZEROS:
        return [TargetScale()]
    shift = 0.0 if lowest > 0 else ZERO_SHIFT * float(np.median(actual))
    return [TargetScale(is_log=True, shift=shift), TargetScale()]


def errors_of(rivals: list[Floats], actual: Floats) -> Floats:
    """Return a (rivals, rows) array of each squared error divided by the row's estimate.

    This is Pearson's χ², which lets rows with small targets count too. All the rival estimates
    share one divisor, their average, because only then is the true mean the best estimate. If any
    target is negative, the errors are not divided.
    """
    estimates = np.array(rivals)
    divisor = estimates.mean(axis=0) + EVEN_SHARE * actual.mean()
    if actual.min() < 0:
        divisor = 1.0
    return np.asarray((estimates - actual) ** 2 / divisor)
