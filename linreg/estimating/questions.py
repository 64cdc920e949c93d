"""One question. A feature that is left out is unknown, and the model is fitted again without it."""

import math
import os
from collections.abc import Collection, Mapping
from typing import Any

from linreg.cells.column import Column, coder
from linreg.errors import LinregError, listing
from linreg.estimating.one import Estimate, estimate_row
from linreg.model import Model
from linreg.options import checked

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
    result = estimate_row(model, {c.name: row[c.name] for c in model.features}, level)
    return model, result._replace(unknown=unknown)


def is_unknown(column: Column, value: Any) -> bool:
    return value is None or (str(value).strip() == UNKNOWN and UNKNOWN not in (column.levels or []))


def read_value(model: Model, column: Column, value: Any) -> float | str:
    """A --best model takes a blank, and any text."""
    blank = not str(value).strip() or value != value
    if not model.best or (column.levels is None and not blank):
        return column.read(value)
    if column.levels is None:
        return math.nan
    text = "" if blank else str(value).strip()
    return [*column.levels, text][coder(column.levels)(text)]


def without(model: Model, unknown: Collection[str]) -> Model:
    """From what the model holds, if that is enough; or else from its training files."""
    if not unknown:
        return model
    features = [column for column in model.features if column.name not in unknown]
    terms = [term for term in model.terms if set(unknown).isdisjoint(term.columns())]
    if not terms:
        raise LinregError(f"no feature is known: give one or more of {listing(list(unknown))}")
    smaller, spread = model._replace(features=features, terms=terms), model.spread
    # A term that was left out as dependent may have depended on an unknown one.
    whole = set(model.dependent).isdisjoint(name for term in terms for name in term.names())
    if spread and whole and len(spread.factor) == len(model.thetas):
        from linreg.plain.inference import refit, summary_of

        return refit(smaller, summary_of(model, spread))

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
    moved = [os.path.exists(file.name) and not os.path.exists(file.path) for file in model.files]
    return [file.name if gone else file.path for file, gone in zip(model.files, moved, strict=True)]


def changed_files(model: Model) -> list[str]:
    from linreg.extract import fingerprint

    files = zip(model.files, training_paths(model), strict=True)
    return [file.name for file, path in files if fingerprint(path) != file.fingerprint]


def training_keywords(model: Model) -> dict[str, Any]:
    """What would train this model again."""
    text = [column for column in model.features if column.levels]
    keywords = {"target": model.target, "categorical": [column.name for column in text]}
    keywords |= model.reading._asdict()
    if best := model.best:
        names = [column.name for column in model.features]
        asked = {"best": True, "features": names, "seed": best.seed, "log_target": best.log_asked}
        return keywords | asked
    own = {name: getattr(model, name) for name in ("log_target", "ridge", "intercept", "weights")}
    own["features"] = [term.label for term in model.terms]
    own["baseline"] = [f"{column.name}={column.levels[0]}" for column in text if column.levels]
    return keywords | own
