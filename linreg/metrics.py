"""The six scores, from sums that add up over blocks."""

import math
from dataclasses import dataclass

import numpy as np

from linreg.cells.arrays import Floats

SCORES = ("r2", "adjusted_r2", "mae", "mse", "rmse", "mape")


@dataclass(frozen=True)
class Residuals:
    """Sums over some rows, of e = actual - estimate."""

    rows: int = 0
    absolute: float = 0.0  # Σ|e|
    squared: float = 0.0  # Σe²
    relative: float = 0.0  # Σ|e/actual|, which is not finite if a target is zero
    mean: float = 0.0  # of the actual values
    variation: float = 0.0  # Σ(actual - mean)²

    def __add__(self, other: "Residuals") -> "Residuals":
        rows, shift = self.rows + other.rows, other.mean - self.mean
        share = other.rows / (rows or 1)
        return Residuals(
            rows,
            self.absolute + other.absolute,
            self.squared + other.squared,
            self.relative + other.relative,
            self.mean + shift * share,
            self.variation + other.variation + shift * share * shift * self.rows,
        )


@dataclass(frozen=True)
class Scores:
    """A score is None where its formula has no value, and `undefined` then says why."""

    r2: float | None
    adjusted_r2: float | None
    mae: float | None
    mse: float | None
    rmse: float | None
    mape: float | None
    undefined: dict[str, str]


@np.errstate(all="ignore")
def residuals_of(actual: Floats, estimated: Floats | float) -> Residuals:
    if not len(actual):
        return Residuals()
    misses = abs(actual - estimated)
    offsets = actual - actual[0]  # so that a constant target has no variation at all
    offsets -= (shift := offsets.mean())
    sums = misses.sum(), misses @ misses, abs(misses / actual).sum()
    return Residuals(len(actual), *map(float, (*sums, actual[0] + shift, offsets @ offsets)))


def scores_of(sums: Residuals, terms: float) -> Scores:
    """`terms` does not count the intercept."""
    n, spare = sums.rows, sums.rows - terms - 1
    r2 = 1 - sums.squared / sums.variation if sums.variation else math.nan
    values = {
        "r2": r2,
        "adjusted_r2": 1 - (1 - r2) * (n - 1) / spare if spare > 0 else math.nan,
        "mae": sums.absolute / n,
        "mse": sums.squared / n,
        "rmse": math.sqrt(sums.squared / n),
        "mape": 100 * sums.relative / n,
    }
    undefined = {name: "it overflows" for name in SCORES if not math.isfinite(values[name])}
    if spare <= 0:
        undefined["adjusted_r2"] = "there are no more rows than thetas"
    if not sums.variation:
        undefined["r2"] = undefined["adjusted_r2"] = "the target is the same in every row"
    if "mape" in undefined and "mae" not in undefined:
        undefined["mape"] = "a target is zero"
    defined = {name: None if name in undefined else values[name] for name in SCORES}
    return Scores(**defined, undefined=undefined)
