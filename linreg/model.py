"""A trained model, and one estimate with its range. No numpy, so the prompt starts at once."""

import math
from collections.abc import Mapping
from operator import mul
from typing import NamedTuple

from linreg import student
from linreg.cells import fold, read_number, unit_fits
from linreg.errors import LinregError, listing, quoted
from linreg.terms import Column, Term, terms_of


class Reading(NamedTuple):
    """Overrides for what is otherwise found out from a file."""

    sep: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    no_header: bool = False
    sheet: str | None = None


class TrainingFile(NamedTuple):
    name: str  # as it was typed
    path: str
    fingerprint: str


class StdErrors(NamedTuple):
    theta0: float | None
    thetas: dict[str, float]


class Spread(NamedTuple):
    """What a range needs. A row's leverage is |factor @ (terms - means)|², plus 1/m."""

    freedom: int
    residual_sd: float
    least_squares: list[float] | None  # the range's middle, where the thetas are not it
    means: list[float]
    factor: list[list[float]]  # each row stops at its diagonal


class Model(NamedTuple):
    """Field for field, the thetas file."""

    target: str
    theta0: float
    thetas: dict[str, float]
    solver: str
    epochs: int
    converged: bool
    rows_used: int
    rows_dropped: int
    std_errors: StdErrors | None
    learning_rate: float | None
    ridge: float
    intercept: bool
    log_target: bool
    target_unit: str
    target_mean: float
    features: list[Column]
    dependent: list[str]  # the features' terms that have no theta
    centred: list[float] | None  # theta0 and thetas for centred powers, where there are powers
    files: list[TrainingFile]
    reading: Reading
    spread: Spread | None

    @property
    def terms(self) -> list[Term]:
        named = terms_of(self.features)
        return [named[name] for name in self.thetas]

    @property
    def weights(self) -> list[float]:
        """The intercept, then what each of `terms` is multiplied by."""
        return self.centred or [self.theta0, *self.thetas.values()]

    @property
    def why_no_range(self) -> str | None:
        if self.spread:
            return None
        if not self.converged:
            return "training stopped short of the optimum"
        return "there were no spare rows to measure the error on"


class Estimate(NamedTuple):
    estimate: float
    lower: float | None
    upper: float | None
    outside: list[str]  # features whose value is outside the training range
    start: float  # where the contributions start from: the estimate for an average row
    contributions: dict[str, float]  # added to `start`; with a log target, multiplied
    values: dict[str, float | str]


def estimate(model: Model, values: Mapping[str, float | str], level: float = 0.95) -> Estimate:
    """Estimate the target from one value for each feature, as numbers or as people type them."""
    given = {feature_named(model, name).name: value for name, value in values.items()}
    if missing := [column.name for column in model.features if column.name not in given]:
        raise LinregError(f"no value for {listing(missing)}: give each as NAME=VALUE")
    row = {column.name: read_value(column, given[column.name]) for column in model.features}
    keys = {name: fold(value) if isinstance(value, str) else value for name, value in row.items()}
    terms, (intercept, *weights), spread = model.terms, model.weights, model.spread
    x = [term.of(keys[term.column]) for term in terms]
    means = spread.means if spread else [0.0] * len(x)
    offsets = [value - mean for value, mean in zip(x, means, strict=True)]
    added = dict.fromkeys(row, 0.0)
    for term, weight, offset in zip(terms, weights, offsets, strict=True):
        added[term.column] += weight * offset

    def in_units(value: float) -> float:
        if not abs(value) < (700 if model.log_target else math.inf):
            raise LinregError("the estimate overflows: a value is far outside the training range")
        return math.exp(value) if model.log_target else value

    check_level(level)
    best, lower, upper = intercept + sum(map(mul, weights, x)), None, None
    if spread:
        distance = math.hypot(*(sum(map(mul, line, offsets)) for line in spread.factor))
        half = half_width(spread, level) * math.hypot(
            base_spread(spread, model.intercept), distance
        )
        middle = sum(map(mul, spread.least_squares, [1, *x])) if spread.least_squares else best
        lower, upper = in_units(min(middle - half, best)), in_units(max(middle + half, best))
    outside = [
        column.name
        for column in model.features
        if column.levels is None and not column.low <= float(row[column.name]) <= column.high
    ]
    start = in_units(intercept + sum(map(mul, weights, means)))
    contributions = {name: in_units(value) for name, value in added.items()}
    return Estimate(in_units(best), lower, upper, outside, start, contributions, row)


def half_width(spread: Spread, level: float) -> float:
    """Half the range's width, before the row's own leverage widens it."""
    return student.quantile(level, spread.freedom) * spread.residual_sd


def base_spread(spread: Spread, intercept: bool) -> float:
    """A new row's own noise, and the intercept's, in residual standard deviations."""
    return math.sqrt(1 + intercept / (spread.freedom + len(spread.factor) + intercept))


def check_level(level: float) -> None:
    if not 0 < level < 1:
        raise LinregError(f"--level must be between 0 and 1, like 0.95, not {level:g}")


def named_values(model: Model, arguments: list[str]) -> dict[str, str]:
    """From `km=100000`, or from bare values, which go in order to the features not named."""
    names = [column.name for column in model.features]
    values, bare = {}, []
    for argument in arguments:
        # A name, or a category, may have an = of its own.
        cuts = [i for i, character in enumerate(argument) if character == "="]
        known = [i for i in cuts if fold(argument[:i]) in map(fold, names)]
        if not cuts or (not known and any(argument in (c.levels or []) for c in model.features)):
            bare.append(argument)
            continue
        cut = (known or cuts)[0]
        name = feature_named(model, argument[:cut]).name
        if name in values:
            raise LinregError(f"{name} is given twice")
        values[name] = argument[cut + 1 :]
    unnamed = [name for name in names if name not in values]
    if len(bare) > len(unnamed):
        raise LinregError(f"too many values: the model takes {listing(names)}. Quote any spaces")
    return values | dict(zip(unnamed, bare, strict=False))


def feature_named(model: Model, name: str) -> Column:
    for column in model.features:
        if fold(column.name) == fold(name):
            return column
    known = listing([column.name for column in model.features])
    raise LinregError(f"the model has no feature {quoted(name)}; it takes {known}")


def read_value(column: Column, value: float | str) -> float | str:
    """A typed value as a number, or as the category that it names."""
    text = str(value)
    if column.levels is not None:
        levels = {fold(level): level for level in column.levels}
        if fold(text) in levels:
            return levels[fold(text)]
        from difflib import get_close_matches

        near = get_close_matches(fold(text), levels, n=1)
        hint = f" Did you mean {levels[near[0]]}?" if near else ""
        raise LinregError(
            f"{column.name} was never {quoted(text)} in training.{hint} "
            f"Known: {listing(column.levels, most=40)}"
        )
    number = read_number(text, column.decimal if isinstance(value, str) else ".")
    if not number:
        raise LinregError(f"{column.name} must be a number, not {quoted(text)}")
    if not unit_fits(number[1], column.unit, column.name):
        way_out = f"give it in {column.unit}" if column.unit else "give the bare number"
        raise LinregError(f"{quoted(text)} is not in the unit of {column.name}: {way_out}")
    return number[0]
