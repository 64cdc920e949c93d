"""The scores of some estimates, from sums that add up over blocks of rows."""

import math
from dataclasses import dataclass

import numpy as np

SCORES = ("r2", "adjusted_r2", "mae", "mse", "rmse", "mape")
CANCELLED = 0.2  # a total under this share of Σ|actual| is too near 0 to take a percentage of


@dataclass(frozen=True)
class Residuals:
    """Sums over some rows, of e = actual - estimate."""

    rows: int = 0
    signed: float = 0.0  # Σe
    size: float = 0.0  # Σ|actual|
    absolute: float = 0.0  # Σ|e|
    squared: float = 0.0  # Σe²
    relative: float = 0.0  # Σ|e/actual|, which is not finite if a target is zero
    mean: float = 0.0  # of the actual values
    variation: float = 0.0  # Σ(actual - mean)²

    def __add__(self, other: "Residuals") -> "Residuals":
        """Return the residual sums over both sets of rows together.

        The actual values' means, and their sums of squares about them, merge by Chan's formula.
        """
        rows = self.rows + other.rows
        share = other.rows / (rows or 1)
        shift = other.mean - self.mean
        between = shift * share * shift * self.rows
        return Residuals(
            rows=rows,
            signed=self.signed + other.signed,
            size=self.size + other.size,
            absolute=self.absolute + other.absolute,
            squared=self.squared + other.squared,
            relative=self.relative + other.relative,
            mean=self.mean + shift * share,
            variation=self.variation + other.variation + between,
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

    @property
    def brief(self) -> str:
        """Return R², MAE and RMSE in one short line, without any that are undefined."""
        shown = {"r2": self.r2, "mae": self.mae, "rmse": self.rmse}
        parts = [f"{name} {value:.4g}" for name, value in shown.items() if value is not None]
        return ", ".join(parts)


@np.errstate(all="ignore")
def residuals_of(actual: np.ndarray, estimated: np.ndarray | float) -> Residuals:
    """Return a `Residuals` record of sums over these rows, where e is actual less estimated.

    It has the count of rows, Σe, Σ|e|, Σe², Σ|e/actual| and Σ|actual|, with the actual values' mean
    and their sum of squares about it.
    """
    if not len(actual):
        return Residuals()
    errors = actual - estimated
    misses = abs(errors)
    sizes = abs(actual)
    offsets = actual - actual[0]  # so that a constant target has no variation at all
    shift = offsets.mean()
    offsets = offsets - shift
    return Residuals(
        rows=len(actual),
        signed=float(errors.sum()),
        size=float(sizes.sum()),
        absolute=float(misses.sum()),
        squared=float(misses @ misses),
        relative=float((misses / sizes).sum()),
        mean=float(actual[0] + shift),
        variation=float(offsets @ offsets),
    )


def r_squared(squared_misses: float, variation: float) -> float:
    """Return the share of the target's variation that the estimates explain, or NaN if
    it has none.
    """
    return 1 - squared_misses / variation if variation else math.nan


def adjusted_r_squared(r2: float, rows: int, terms: float, intercept: bool = True) -> float:
    """Return adjusted R², or NaN if there are no residual degrees of freedom.

    `terms` does not count the intercept.
    """
    spare_rows = rows - terms - intercept
    if spare_rows <= 0:
        return math.nan
    return 1 - (1 - r2) * (rows - intercept) / spare_rows


def bias(sums: Residuals) -> float | None:
    """Return the percentage by which the estimates add up to more than the actual values.

    It is None where the actual values nearly cancel.
    """
    total = abs(sums.mean) * sums.rows
    if total <= CANCELLED * sums.size or not math.isfinite(sums.signed):
        return None
    return -100 * sums.signed / total


def scores_of(sums: Residuals, terms: float) -> Scores:
    """Return R², adjusted R², MAE, MSE, RMSE and MAPE. `terms` does not count the intercept."""
    r2 = r_squared(sums.squared, sums.variation)
    mse = sums.squared / sums.rows
    values = {
        "r2": r2,
        "adjusted_r2": adjusted_r_squared(r2, sums.rows, terms),
        "mae": sums.absolute / sums.rows,
        "mse": mse,
        "rmse": math.sqrt(mse),
        "mape": 100 * sums.relative / sums.rows,
    }
    undefined = {name: "it overflows" for name in SCORES if not math.isfinite(values[name])}
    if sums.rows <= terms + 1:
        undefined["adjusted_r2"] = "there are no more rows than thetas"
    if not sums.variation:
        undefined["r2"] = undefined["adjusted_r2"] = "the target is the same in every row"
    if "mape" in undefined and "mae" not in undefined:
        undefined["mape"] = "a target is zero"
    defined = {name: None if name in undefined else values[name] for name in SCORES}
    return Scores(**defined, undefined=undefined)
