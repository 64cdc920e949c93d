"""From the sum of a model's terms to an estimate and its range, for one row or a block."""

from typing import Any

from linreg.model import Model, student
from linreg.model.terms import Rows

TREND_DOUBT = 0.25  # of what a trend adds past the known dates: the range widens by that
NORMAL = 10**9  # degrees of freedom at which Student's t is the normal distribution


def with_range(
    model: Model, rows: Rows, total: Any, middle: Any, leverage: Any, level: float
) -> tuple[Any, Any, Any]:
    """Estimate, lower and upper, on the fitted scale. `middle` is least squares' own total."""
    math = rows.math
    if best := model.best:
        misses, score = best.misses, student.quantile(level, NORMAL)
        held = math.minimum(math.maximum(total, best.low), best.high)
        size = math.interp(held, misses.estimates, misses.sizes)
        lower = held - size * math.interp(score, misses.scores, misses.below)
        upper = held + size * math.interp(score, misses.scores, misses.above)
        if not model.log_target and (model.target_low or 0) >= 0:
            lower = math.maximum(lower, 0.0 if best.shift is None else math.log(best.shift))
        drift = sum(drifts(model, rows).values())
        doubt = TREND_DOUBT * abs(drift)
        return held + drift, lower + drift - doubt, upper + drift + doubt
    if not (spread := model.spread):
        return total, None, None
    variance = 1 + model.intercept / model.rows_used + leverage
    half = student.quantile(level, spread.freedom) * spread.residual_sd * math.sqrt(variance)
    return total, math.minimum(middle - half, total), math.maximum(middle + half, total)


def drifts(model: Model, rows: Rows) -> dict[str, Any]:
    """What each date's trend adds, once past the dates that --best was trained on."""
    added = {}
    for name, daily in model.best.drifts.items() if model.best else ():
        column, days = model.feature(name), rows.number(name)
        beyond = rows.math.where(days > column.high, days - column.high, 0.0)
        added[name] = daily * rows.math.where(days < column.low, days - column.low, beyond)
    return added


def in_target_units(model: Model, rows: Rows, value: Any) -> Any:
    if model.best and (shift := model.best.shift):
        return shift * rows.math.expm1(value - rows.math.log(shift))  # exactly 0 at the floor
    return rows.math.exp(value) if model.log_target else value
