"""The scale that the target is fitted on: itself, or its log."""

import math
from typing import NamedTuple

import numpy as np
import pandas as pd

from linreg.arrays import Floats
from linreg.model.trained import Draft

MOST_ZEROS = 0.25  # of the rows
ZERO_SHIFT = 1 / 20  # of the median: what is added to a target with zeros, before its log
HALVINGS = 30  # in the search for the offset, which finds it to nine digits
EVEN_SHARE = 0.1  # of the mean: estimates below that are all compared alike


class TargetScale(NamedTuple):
    is_log: bool = False
    shift: float = 0.0  # the log is of the target plus this

    @property
    def zero(self) -> float | None:
        """Where a target of 0 is on this scale, if anywhere."""
        if not self.is_log:
            return 0.0
        return math.log(self.shift) if self.shift else None

    def of(self, actual: Floats) -> Floats:
        return np.log(actual + self.shift) if self.is_log else actual

    def in_units(self, fitted: Floats) -> Floats:
        return np.exp(fitted) - self.shift if self.is_log else fitted

    def offset(self, fitted: Floats, actual: Floats) -> float:
        """What to add to held-out estimates so that, bounded and in units, they add up rightly.

        On a log, this is Duan's smearing. The target itself needs only to make up for the bounds.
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
        """Held-out estimates, as means in the target's units."""
        y = self.of(actual)
        return self.in_units((fitted + self.offset(fitted, actual)).clip(y.min(), y.max()))


def scales_for(draft: Draft, sample: pd.DataFrame) -> list[TargetScale]:
    """Those worth trying. A target that is often 0, or ever negative, has no useful log."""
    actual = sample[draft.target].to_numpy()
    lowest = draft.schema.target_low or 0
    if draft.spec.log_target:
        return [TargetScale(is_log=True)]
    if lowest < 0 or np.mean(actual == 0) > MOST_ZEROS:
        return [TargetScale()]
    shift = 0.0 if lowest > 0 else ZERO_SHIFT * float(np.median(actual))
    return [TargetScale(is_log=True, shift=shift), TargetScale()]


def errors_of(rivals: list[Floats], actual: Floats) -> Floats:
    """Return the (rivals, rows) squared errors over the estimate, as Pearson's χ² has them.

    That lets small rows count too. All the rivals share one divisor, their average estimate,
    because only then is the true mean the best estimate.
    """
    estimates = np.array(rivals)
    divisor = estimates.mean(axis=0) + EVEN_SHARE * actual.mean()
    if actual.min() < 0:
        divisor = 1.0
    return np.asarray((estimates - actual) ** 2 / divisor)
