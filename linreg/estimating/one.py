"""One estimate, and what each feature added to it."""

import math
from collections.abc import Mapping, Sequence
from itertools import repeat
from operator import mul
from typing import Any, NamedTuple

from linreg.cells.dates import written
from linreg.errors import LinregError
from linreg.model import Model, Spread
from linreg.model.ranges import drifts, in_target_units, with_range
from linreg.model.terms import Rows, Term, placed
from linreg.model.terms.category import Category
from linreg.model.terms.effects import Interactions
from linreg.model.terms.row import Row
from linreg.model.terms.words import Words


class Estimate(NamedTuple):
    estimate: float
    lower: float | None
    upper: float | None
    outside: list[str]  # features whose value is outside the training range
    start: float  # where the contributions start from: the estimate for an average row
    contributions: dict[str, float]  # added to `start`; with a log target, multiplied
    values: dict[str, float | str | None]
    unknown: list[str]  # features that were not given
    unfamiliar: list[str]  # features whose text a --best model knows nothing of


def estimate_row(model: Model, values: Mapping[str, Any], level: float) -> Estimate:
    """`values` has each feature as `Column.read` gives it."""
    row, (intercept, *thetas), spread = Row(values), model.multipliers, model.spread
    x = terms_in(row, model.terms, model)
    added, start = _effects(model, x)
    total = intercept + sum(map(mul, thetas, x))
    least_squares = spread and spread.least_squares
    middle = sum(map(mul, least_squares, [1, *x])) if least_squares else total
    leverage = _leverage(spread, x) if spread else 0.0

    def in_units(value: float) -> float:
        try:
            if math.isfinite(result := float(in_target_units(model, row, value))):
                return result
        except OverflowError:
            pass
        raise LinregError("the estimate overflows: a value is far outside the training range")

    fitted, lower, upper = with_range(model, row, total, middle, leverage, level)
    if model.best:
        # Trends go on, bounds hold and scales bend: keep the parts adding up to the whole.
        for name, drift in drifts(model, row).items():
            added[name] += drift
        whole = fitted - start if model.log_target else in_units(fitted) - in_units(start)
        stretch = whole / (sum(added.values()) or 1)
        added = {name: part * stretch for name, part in added.items()}
    numeric = [column for column in model.features if column.levels is None]
    blank = {c.name: None for c in numeric if math.isnan(values[c.name])}
    dated = {c.name: written(values[c.name]) for c in numeric if c.dates and c.name not in blank}
    return Estimate(
        in_units(fitted),
        None if lower is None else in_units(lower),
        None if upper is None else in_units(upper),
        [c.name for c in numeric if values[c.name] < c.low or values[c.name] > c.high],
        in_units(start),
        {name: in_units(part) if model.log_target else part for name, part in added.items()},
        {**values, **dated, **blank},
        unknown=[],
        unfamiliar=[name for name, is_new in unfamiliar(model, row).items() if is_new],
    )


def unfamiliar(model: Model, rows: Rows) -> dict[str, Any]:
    """For each text column of a --best model, whether neither its text nor a word has a theta."""
    found: dict[str, Any] = {c.name: True for c in model.features if model.best and c.levels}
    for term in model.terms:
        if isinstance(term, Category | Words) and term.column in found:
            found[term.column] &= term.pairs(rows)[0][0] == len(term.names())
    return found


def terms_in(row: Row, terms: Sequence[Term], model: Model) -> list[float]:
    """The row of X, with a number for each theta, as far as these terms fill it."""
    x, place = [0.0] * len(model.thetas), {name: i for i, name in enumerate(model.thetas)}
    for term in terms:
        names = [*term.names(), ""]
        for code, value in term.pairs(row):
            if names[code] in place:
                x[place[names[code]]] += value
    return x


def _effects(model: Model, x: Sequence[float]) -> tuple[dict[str, float], float]:
    """Each feature's effect against an average row, and that row's total."""
    (start, *thetas), added = model.multipliers, {column.name: 0.0 for column in model.features}
    means = known.means if (known := model.spread or model.best) else [0.0] * len(thetas)
    for term, places in placed(model.terms, list(model.thetas)):
        owners = term.owners() if isinstance(term, Interactions) else repeat(term.columns())
        for j, names in zip(places, owners, strict=False):
            for name in names if j < len(thetas) else ():  # a product's effect is shared equally
                added[name] += thetas[j] * (x[j] - means[j]) / len(names)
    return added, start + sum(map(mul, thetas, means))


def _leverage(spread: Spread, x: Sequence[float]) -> float:
    offsets = [value - mean for value, mean in zip(x, spread.means, strict=True)]
    distance = math.hypot(*(sum(map(mul, line, offsets)) for line in spread.factor))
    return distance * distance
