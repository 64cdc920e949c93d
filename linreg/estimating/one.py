"""One estimate, and what each feature added to it."""

import math
from collections.abc import Mapping, Sequence
from operator import mul, sub
from typing import Any, NamedTuple

from linreg.cells.column import Column
from linreg.cells.dates import written
from linreg.errors import LinregError, listing, quoted
from linreg.model.terms import Rows, names_of, owners_of
from linreg.model.terms.row import Row, terms_in
from linreg.model.trained import Model, require_model
from linreg.options import validate

UNKNOWN = "?"
Values = dict[str, float | str]  # by feature, as `Column.read` gives them


class Estimate(NamedTuple):
    """One estimate with its range, in the target's units.

    The fields are those of `estimate.py --json`.
    """

    estimate: float
    lower: float | None
    upper: float | None
    outside: list[str]  # features whose value is outside the training range
    start: float  # where the contributions start from: the estimate for an average row
    contributions: dict[str, float]  # added to `start`; with a log target, multiplied
    values: dict[str, float | str | None]
    unknown: list[str]  # features that were not given, or were blank
    unfamiliar: list[str]  # features whose text is mostly new to a --best model
    unmeasured: list[str]  # dates further ahead than its history could measure a miss for


class RowQuestion:
    """A `Question` about one row."""

    def __init__(self, model: Model, values: Values) -> None:
        self.rows = Row(values)
        self.x = terms_in(self.rows, model.terms, model.thetas)
        self.spread = model.spread

    def total(self, multipliers: Sequence[float]) -> float:
        return multipliers[0] + sum(map(mul, multipliers[1:], self.x), 0.0)

    def leverage(self) -> float:
        assert self.spread
        offsets = list(map(sub, self.x, self.spread.means))
        whitened = (sum(map(mul, line, offsets)) for line in self.spread.factor)
        distance = math.hypot(*whitened)
        return distance * distance


def estimate(model: Model, values: Mapping[str, Any], level: float = 0.95) -> Estimate:
    """Estimate the target for one row.

    Args:
        model: A model from `train` or `load`.
        values: The row's features, by name: numbers, or text as people type it. A feature that is
            left out, or is None, is unknown.
        level: How often the range should hold.

    Returns:
        The `estimate`, the `lower` and `upper` ends of its range, and the other fields that
        `estimate.py --json` prints.

    Example:
        >>> import linreg
        >>> found = linreg.estimate(linreg.train("data/data.csv").model, {"km": "100,000"})
        >>> round(found.estimate), round(found.lower), round(found.upper)
        (6785, 5952, 7618)
    """
    require_model(model)
    return answer(model, values, level)[1]


def answer(model: Model, values: Mapping[str, Any], level: float) -> tuple[Model, Estimate]:
    """Return the model that answered, and its estimate for these values.

    If some features are unknown, that model is one that was solved without them.
    """
    validate({"level": level})
    given = read_values(model, values)
    cells = {column.name: given.get(column.name, column.blank) for column in model.features}
    for name, value in model.implied_in(Row(cells)).items():
        if not math.isnan(value):
            cells[name] = given[name] = value
    row = Row(cells)
    unfamiliar = _flagged(model.unfamiliar_in(row))
    uninformative = _flagged(model.unknown_in(row))
    unusable = [name for name in cells if name not in given or name in uninformative]
    unknown = [name for name in unusable if name not in unfamiliar]
    if len(unknown) == len(cells):
        raise LinregError(f"no feature is known: give one or more of {listing(unknown)}")

    known = [column for column in model.features if column.name not in unknown]
    if unusable:
        model = _without(model, unusable)
    _check_estimable(model, row)
    try:
        result = _estimate_row(model, cells | given, known, level)
    except OverflowError:
        cause = "a value is far outside the training range"
        raise LinregError(f"the estimate overflows: {cause}") from None
    return model, result._replace(unknown=unknown, unfamiliar=unfamiliar)


def read_values(model: Model, values: Mapping[str, Any]) -> Values:
    """Return the typed values as numbers, days or categories, keyed by each feature's own name.

    A value that is None or "?" is left out.
    """
    if not hasattr(values, "items"):
        raise LinregError(f"give the values by name, like {{{model.features[0].name!r}: ...}}")
    given = {}
    for name, value in values.items():
        column = model.column_for(str(name))
        says_unknown = str(value).strip() == UNKNOWN and UNKNOWN not in column.categories
        if value is not None and not says_unknown:
            given[column.name] = column.read(value, may_be_blank=model.takes_blanks)
    weight = given.get(model.spec.weights or "", 1)
    if not float(weight) > 0:
        raise LinregError(f"{model.spec.weights} is a weight, so it must be above 0")
    return given


def _without(model: Model, unknown: list[str]) -> Model:
    """Return the model solved without these features. Its solver needs numpy, so is loaded here."""
    if model.best:
        from linreg.best.model.unknown import without_features

        return without_features(model, unknown)
    from linreg.model.unknown import without

    return without(model, unknown)


def _check_estimable(model: Model, row: Row) -> None:
    """Raise LinregError if the row combines categories that were never seen
    together in training.
    """
    for relation in model.relations:
        x = terms_in(row, model.terms, relation.multipliers)
        if relation.is_broken(sum(map(mul, relation.multipliers.values(), x))):
            cells = [f"{name} {_spelt(row.values[name])}" for name in relation.columns]
            raise LinregError(
                f"{' with '.join(cells)} was never seen in training, "
                "so the model cannot estimate it"
            )


def _spelt(cell: float | str) -> str:
    return quoted(cell) if isinstance(cell, str) else f"{cell:.12g}"


def _estimate_row(model: Model, cells: Values, known: list[Column], level: float) -> Estimate:
    """Return the estimate for one row of cells, with its range and each known feature's
    contribution.
    """
    question = RowQuestion(model, cells)

    def in_units(fitted: float) -> float:
        result = float(model.in_target_units(fitted, question.rows))
        if not math.isfinite(result):
            raise OverflowError
        return result

    ends = model.range(question, level)
    added = model.contributions(_effects(model, question.x), question)
    contributions = {column.name: added[column.name] for column in known}
    if model.equation.logged:
        contributions = {name: in_units(part) for name, part in contributions.items()}
    values = {column.name: _as_shown(column, cells[column.name]) for column in known}
    if model.range_weights and model.range_weights in cells:
        values[model.range_weights] = cells[model.range_weights]
    lower, upper = map(in_units, ends) if ends else (None, None)
    rows = question.rows
    outside = [column.name for column in known if model.is_outside(column, rows)]
    unmeasured = [column.name for column in known if is_unmeasured(model, column, rows)]
    return Estimate(
        estimate=in_units(model.fitted(question)),
        lower=lower,
        upper=upper,
        outside=outside,
        start=in_units(model.start(question)),
        contributions=contributions,
        values=values,
        unknown=[],
        unfamiliar=[],
        unmeasured=unmeasured,
    )


def is_unmeasured(model: Model, column: Column, rows: Rows) -> Any:
    """Return, for each row, whether its date is further ahead than any backtest reached.

    It is a single False if the model makes no forecast along this column.
    """
    horizon = model.horizon(column.name)
    return False if horizon is None else rows.number(column.name) > horizon


def _effects(model: Model, x: Sequence[float]) -> dict[str, float]:
    """Return what each feature adds to an average row's estimate, on the scale that was fitted.

    `x` is the row of the design matrix. A product's effect is shared equally among its features.
    """
    owners = dict(zip(names_of(model.terms), owners_of(model.terms), strict=True))
    means = model.term_means or [0.0] * len(x)
    effects = {column.name: 0.0 for column in model.features}
    for name, theta, value, mean in zip(model.thetas, model.multipliers[1:], x, means, strict=True):
        for owner in owners[name]:
            effects[owner] += theta * (value - mean) / len(owners[name])
    return effects


def _as_shown(column: Column, value: float | str) -> float | str | None:
    """Return a value as the JSON shows it: a date as ISO text, and a blank number as None."""
    if isinstance(value, str):
        return value
    if math.isnan(value):
        return None
    return written(value) if column.is_date else value


def _flagged(flags: dict[str, Any]) -> list[str]:
    return [name for name, flag in flags.items() if flag]
