"""The six scores, from sums that add up over blocks."""

import math
from dataclasses import dataclass

import numpy as np

from linreg.arrays import Floats

SCORES = ("r2", "adjusted_r2", "mae", "mse", "rmse", "mape")


@dataclass(frozen=True)
class Errors:
    rows: int = 0
    absolute: float = 0.0
    squared: float = 0.0
    relative: float = 0.0  # not finite if a target is zero

    def __add__(self, other: "Errors") -> "Errors":
        return Errors(
            self.rows + other.rows,
            self.absolute + other.absolute,
            self.squared + other.squared,
            self.relative + other.relative,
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
def errors_of(actual: Floats, estimated: Floats | float) -> Errors:
    misses = abs(actual - estimated)
    shares = abs(misses / actual)
    return Errors(len(actual), float(misses.sum()), float(misses @ misses), float(shares.sum()))


def scores_of(errors: Errors, variation: float, terms: int) -> Scores:
    """`variation` is the target's sum of squares about its mean; `terms` excludes the intercept."""
    n, spare = errors.rows, errors.rows - terms - 1
    r2 = 1 - errors.squared / variation if variation else math.nan
    values = {
        "r2": r2,
        "adjusted_r2": 1 - (1 - r2) * (n - 1) / spare if spare > 0 else math.nan,
        "mae": errors.absolute / n,
        "mse": errors.squared / n,
        "rmse": math.sqrt(errors.squared / n),
        "mape": 100 * errors.relative / n,
    }
    undefined = {name: "it overflows" for name in SCORES if not math.isfinite(values[name])}
    if spare <= 0:
        undefined["adjusted_r2"] = "there are no more rows than thetas"
    if not variation:
        undefined["r2"] = undefined["adjusted_r2"] = "the target is the same in every row"
    if "mape" in undefined and "mae" not in undefined:
        undefined["mape"] = "a target is zero"
    defined = {name: None if name in undefined else values[name] for name in SCORES}
    return Scores(**defined, undefined=undefined)
