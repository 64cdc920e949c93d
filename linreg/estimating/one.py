"""One estimate, and what each feature added to it."""

import math
import os
from collections.abc import Collection, Mapping, Sequence
from itertools import repeat
from operator import mul, sub
from typing import Any, NamedTuple

from linreg.cells.column import Column, coder
from linreg.cells.dates import written
from linreg.errors import LinregError, listing
from linreg.model.best_model import BestModel
from linreg.model.terms import Rows, placed
from linreg.model.terms.category import Category
from linreg.model.terms.effects import Interactions
from linreg.model.terms.row import Row, terms_in
from linreg.model.terms.words import Words
from linreg.model.trained import Model
from linreg.options import checked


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


class RowQuestion:
    """A `Question` about one row."""

    def __init__(self, model: Model, values: Mapping[str, Any]) -> None:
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


def estimate_row(model: Model, values: Mapping[str, Any], level: float) -> Estimate:
    """`values` has each feature as `Column.read` gives it."""
    question = RowQuestion(model, values)
    row = question.rows

    def in_units(value: float) -> float:
        result = float(model.in_target_units(value, row))
        if not math.isfinite(result):
            raise OverflowError
        return result

    fitted = model.fitted(question)
    lower, upper = model.range(question, level) or (None, None)
    effects, start = _effects(model, question.x)
    added = model.contributions(effects, start, question)
    numeric = [column for column in model.features if column.is_numeric]
    blank = {c.name: None for c in numeric if math.isnan(values[c.name])}
    dated = {c.name: written(values[c.name]) for c in numeric if c.is_date and c.name not in blank}
    return Estimate(
        in_units(fitted),
        None if lower is None else in_units(lower),
        None if upper is None else in_units(upper),
        [c.name for c in numeric if values[c.name] < c.low or values[c.name] > c.high],
        in_units(start),
        {name: in_units(part) if model.equation.logged else part for name, part in added.items()},
        {**values, **dated, **blank},
        unknown=[],
        unfamiliar=[name for name, is_new in unfamiliar(model, row).items() if is_new],
    )


def unfamiliar(model: Model, rows: Rows) -> dict[str, Any]:
    """For each text column of a --best model, whether neither its text nor a word has a theta."""
    found: dict[str, Any] = {c.name: True for c in model.features if c.kind == "text"}
    for term in model.terms:
        if isinstance(term, Category | Words) and term.column in found:
            found[term.column] &= term.pairs(rows)[0][0] == len(term.names())
    return found


def _effects(model: Model, x: Sequence[float]) -> tuple[dict[str, float], float]:
    """Each feature's effect against an average row, and that row's total."""
    (start, *thetas), added = model.multipliers, {column.name: 0.0 for column in model.features}
    means = model.term_means or [0.0] * len(thetas)
    for term, places in placed(model.terms, list(model.thetas)):
        owners = term.owners() if isinstance(term, Interactions) else repeat(term.columns())
        for j, names in zip(places, owners, strict=False):
            for name in names if j < len(thetas) else ():  # a product's effect is shared equally
                added[name] += thetas[j] * (x[j] - means[j]) / len(names)
    return added, start + sum(map(mul, thetas, means))


UNKNOWN = "?"


def estimate(model: Model, values: Mapping[str, Any], level: float = 0.95) -> Estimate:
    """Estimate the target from values that are numbers, or text as people type it."""
    return answer(model, values, level)[1]


def answer(model: Model, values: Mapping[str, Any], level: float) -> tuple[Model, Estimate]:
    """The same, after the model that gave it."""
    checked({"level": level})
    if not hasattr(values, "items"):
        raise LinregError(f"give the values by name, like {{{model.features[0].name!r}: ...}}")
    given = {model.feature(str(name)).name: value for name, value in values.items()}
    known = [c for c in model.features if not is_unknown(c, given.get(c.name))]
    row = {column.name: read_value(model, column, given[column.name]) for column in known}
    unknown = [column.name for column in model.features if column.name not in row]
    model = without(model, unknown)
    try:
        result = estimate_row(model, {c.name: row[c.name] for c in model.features}, level)
    except OverflowError:
        raise LinregError(
            "the estimate overflows: a value is far outside the training range"
        ) from None
    return model, result._replace(unknown=unknown)


def is_unknown(column: Column, value: Any) -> bool:
    return value is None or (str(value).strip() == UNKNOWN and UNKNOWN not in column.categories)


def read_value(model: Model, column: Column, value: Any) -> float | str:
    """A --best model takes a blank, and any text."""
    blank = not str(value).strip() or value != value
    if not model.takes_blanks or (column.is_numeric and not blank):
        return column.read(value)
    if column.is_numeric:
        return math.nan
    text = "" if blank else str(value).strip()
    return [*column.categories, text][coder(column.categories)(text)]


def without(model: Model, unknown: Collection[str]) -> Model:
    """From what the model holds, if that is enough; or else from its training files."""
    if not unknown:
        return model
    features = [column for column in model.features if column.name not in unknown]
    terms = [term for term in model.terms if set(unknown).isdisjoint(term.columns())]
    if not terms:
        raise LinregError(f"no feature is known: give one or more of {listing(list(unknown))}")
    smaller, spread = model.with_schema(features=features, terms=terms), model.spread
    # A term that was left out as dependent may have depended on an unknown one.
    whole = set(model.equation.dependent).isdisjoint(
        name for term in terms for name in term.names()
    )
    if spread and whole and len(spread.factor) == len(model.thetas):
        from linreg.model.least_squares import refit, summary_of

        return refit(smaller, summary_of(model, spread), model.equation.ridge)

    from linreg.training import train

    paths = training_paths(model)
    if not paths or not all(map(os.path.exists, paths)) or changed_files(model):
        what = f"{listing(paths)} has gone or changed" if paths else "that was not a file"
        raise LinregError(
            f"an answer without {listing(list(unknown))} needs the training table, and {what}: "
            "give every feature as NAME=VALUE, or train again"
        )
    return train(paths, **training_keywords(smaller)).model


def training_paths(model: Model) -> list[str]:
    """Where the files were or, if the project has moved, where their typed names now lead."""
    moved = [
        os.path.exists(file.name) and not os.path.exists(file.path) for file in model.origin.files
    ]
    return [
        file.name if gone else file.path
        for file, gone in zip(model.origin.files, moved, strict=True)
    ]


def changed_files(model: Model) -> list[str]:
    from linreg.extract import fingerprint

    files = zip(model.origin.files, training_paths(model), strict=True)
    return [file.name for file, path in files if fingerprint(path) != file.fingerprint]


def training_keywords(model: Model) -> dict[str, Any]:
    """What would train this model again."""
    text = [column for column in model.features if column.levels]
    keywords = {"target": model.target, "categorical": [column.name for column in text]}
    keywords |= model.origin.reading._asdict()
    if isinstance(model, BestModel):
        best = model.best
        names = [column.name for column in model.features]
        asked = {"best": True, "features": names, "seed": best.seed, "log_target": best.log_asked}
        return keywords | asked
    own = {name: getattr(model, name) for name in ("log_target", "ridge", "intercept", "weights")}
    own["features"] = [term.label for term in model.terms]
    own["baseline"] = [f"{column.name}={column.categories[0]}" for column in text if column.levels]
    return keywords | own
