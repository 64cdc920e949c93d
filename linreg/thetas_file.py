"""Save a model as JSON, and load one, refusing by name any field that is not right."""

import json
import math
import os
import re
from collections.abc import Iterator
from itertools import chain
from types import UnionType
from typing import Any, get_args, get_origin

from linreg.errors import MAX_DEGREE, LinregError
from linreg.model import Model
from linreg.terms import terms_of

FORMAT = 1
SOLVERS = ("batch", "minibatch", "sgd", "normal")
_KINDS = {
    float: "a finite number", int: "a whole number", str: "text", bool: "true or false",
    list: "a list", dict: "an object",
}  # fmt: skip


def save(model: Model, path: str | os.PathLike[str] = "thetas.json") -> None:
    """Write the thetas file, whole or not at all."""
    from linreg.output import replacing

    with replacing(path) as file:
        file.write(dumps(model).encode(errors="backslashreplace") + b"\n")


def dumps(model: Model) -> str:
    return _indented({"format": FORMAT, **model._asdict()}, "\n")


def load(path: str | os.PathLike[str] = "thetas.json") -> Model:
    """Read a thetas file."""
    try:
        with open(path, encoding="utf-8-sig") as file:
            fields = json.load(file)
        version = _checked(int, _checked(dict, fields, "its content").get("format"), "format")
        if version > FORMAT:
            raise LinregError(f"{path} has format {version}, from a newer linreg: upgrade linreg")
        model: Model = _checked(Model, fields, "")
        for name, sound in chain([("format", version == FORMAT)], _ranges(model)):
            if not sound:
                raise ValueError(f"{name} is out of range, or does not match the other fields")
    except FileNotFoundError:
        raise LinregError(f"there is no model at {path}: train one first") from None
    except (ValueError, OverflowError, RecursionError) as error:
        raise LinregError(f"{path} is damaged ({error}): train again") from None
    return model


def _indented(value: Any, margin: str) -> str:
    """Like json.dumps(indent=2), but a list of plain values keeps to one line."""
    value = value._asdict() if hasattr(value, "_asdict") else value
    inner = margin + "  "
    if isinstance(value, dict) and value:
        items = (f"{_indented(key, '')}: {_indented(item, inner)}" for key, item in value.items())
        return "{" + inner + f",{inner}".join(items) + margin + "}"
    if isinstance(value, list) and value and isinstance(value[0], list | tuple):
        return "[" + inner + f",{inner}".join(_indented(v, inner) for v in value) + margin + "]"
    text = json.dumps(value, ensure_ascii=False, allow_nan=False)
    return text if text.isprintable() else json.dumps(value)


def _checked(kind: Any, value: Any, name: str) -> Any:
    """`value` as the type that Model's annotations give it."""
    inner, origin = get_args(kind), get_origin(kind)
    if origin is UnionType:
        return None if value is None else _checked(inner[0], value, name)
    if origin is list:
        items = _checked(list, value, name)
        if inner == (float,) and set(map(type, items)) == {float} and math.isfinite(sum(items)):
            return items  # a wide model has millions of these
        return [_checked(inner[0], item, f"{name}[{i}]") for i, item in enumerate(items)]
    if origin is dict:
        pairs = _checked(dict, value, name).items()
        return {key: _checked(inner[1], item, f"{name}.{key}") for key, item in pairs}
    if hasattr(kind, "_fields"):
        fields, dot = _checked(dict, value, name), name and name + "."
        if missing := [field for field in kind._fields if field not in fields]:
            raise ValueError(f"{dot}{missing[0]} is missing")
        return kind(*(_checked(kind.__annotations__[f], fields[f], dot + f) for f in kind._fields))
    if kind is float and type(value) is int and abs(value) < 1e308:
        return float(value)
    if type(value) is not kind or (kind is float and not math.isfinite(value)):
        raise ValueError(f"{name} must be {_KINDS[kind]}")
    return value


def _ranges(model: Model) -> Iterator[tuple[str, bool]]:
    """Each field with a condition on its value, and whether that holds."""
    count = len(model.thetas)
    yield "target", bool(model.target)
    yield "solver", model.solver in SOLVERS
    yield "rows_used", 2 <= model.rows_used < 2**63
    for field in ("epochs", "rows_dropped", "ridge"):
        yield field, getattr(model, field) >= 0
    yield "learning_rate", model.learning_rate is None or model.learning_rate > 0
    names = [model.target, *(column.name for column in model.features)]
    yield "features", len(set(names)) == len(names) > 1
    for i, column in enumerate(model.features):
        yield f"features[{i}].levels", column.levels is None or len(column.levels) > 1
        yield f"features[{i}].decimal", column.decimal in (".", ",")
        yield f"features[{i}].low or high", column.low <= column.high
        yield f"features[{i}].degree", 1 <= column.degree <= MAX_DEGREE
        yield f"features[{i}].scale", column.scale > 0
    for name in sorted(terms_of(model.features).keys() ^ {*model.thetas, *model.dependent}):
        yield f"thetas.{name}", False
    yield "thetas", count > 0
    raw = all((column.centre, column.scale) == (0, 1) for column in model.features)
    yield "centred", raw if model.centred is None else len(model.centred) == count + 1
    yield "files", not any(re.search("[\0\ud800-\udc7f]", f.name + f.path) for f in model.files)
    yield "reading.decimal", model.reading.decimal in (None, ".", ",")
    if errors := model.std_errors:
        yield "std_errors.theta0", (errors.theta0 or 0) >= 0
        for name in {**model.thetas, **errors.thetas}:
            sound = name in model.thetas and errors.thetas.get(name, -1) >= 0
            yield f"std_errors.thetas.{name}", sound
    if spread := model.spread:
        yield "spread.freedom", 0 < spread.freedom < model.rows_used
        yield "spread.residual_sd", spread.residual_sd >= 0
        middle = spread.least_squares
        yield "spread.least_squares", middle is None or len(middle) == count + 1
        yield "spread.means", len(spread.means) == count
        yield "spread.factor", all(0 < len(row) <= count for row in spread.factor)
        fitted = model.rows_used - spread.freedom - model.intercept
        yield "spread.factor, spread.freedom or rows_used", len(spread.factor) == fitted
