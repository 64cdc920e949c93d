"""Save a model as JSON, and load one, refusing by name any field that is not right."""

import json
import math
from array import array
from binascii import a2b_base64, b2a_base64
from collections.abc import Sequence
from types import UnionType
from typing import Any, get_args, get_origin

from linreg.cells.column import Column, Kind
from linreg.errors import MAX_DEGREE, LinregError
from linreg.model import Model
from linreg.model.soundness import conditions
from linreg.model.terms import Term
from linreg.model.terms.category import Category
from linreg.model.terms.curve import Curve
from linreg.model.terms.effects import Effect, Interactions
from linreg.model.terms.formula import Factor, terms_of
from linreg.model.terms.log import Log
from linreg.model.terms.power import Power
from linreg.model.terms.product import Product
from linreg.model.terms.season import Season
from linreg.model.terms.words import Words
from linreg.options import Path, Reading

FORMAT = 2
KINDS: dict[str, Any] = {
    kind.__name__.lower(): kind
    for kind in (Power, Log, Category, Product, Curve, Words, Season, Effect, Interactions)
}
_FIRST = {
    Model: "target theta0 thetas solver epochs converged rows_used rows_dropped std_errors "
    "learning_rate ridge intercept log_target target_unit target_mean features dependent "
    "centred files reading spread",
    Column: "name levels unit decimal low high degree centre scale",
    Reading: "sep decimal encoding no_header sheet",
}
_ADDED = {
    Model: "target_low weights robust terms best",
    Column: "dates fractions",
    Reading: "dates",
}
FIELDS: dict[int, dict[Any, list[str]]] = {
    1: {kind: names.split() for kind, names in _FIRST.items()},
    2: {kind: f"{names} {_ADDED[kind]}".split() for kind, names in _FIRST.items()},
}
_WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")


def _kind_of(column: Column, model: Model) -> Kind:
    """The file leaves it to be told from the other fields."""
    if column.levels is None:
        return "date" if column.dates else "number"
    return "text" if model.best else "category"


def upgraded(model: Model, version: int) -> Model:
    """Format 1 had no list of terms, and read a workbook's 12% as 0.12."""
    kinds = [column._replace(kind=_kind_of(column, model)) for column in model.features]
    model = model._replace(features=kinds)
    if version == FORMAT:
        return model
    largest = 5 if any(file.name.lower().endswith(_WORKBOOKS) for file in model.files) else 1
    features, formulas = [], []
    for column in model.features:
        small = column.is_numeric and column.size <= largest
        features.append(column._replace(fractions=small and not column.unit))
        degree = min(column.degree, MAX_DEGREE) if column.is_numeric else 1
        formulas += [(Factor(column.name, power),) for power in range(1, degree + 1)]
    return model._replace(features=features, terms=terms_of(formulas, features))


PACKED_FROM = 300  # numbers in a row of the factor
_WORDS = {
    float: "a finite number", int: "a whole number", str: "text", bool: "true or false",
    list: "a list", dict: "an object",
}  # fmt: skip


def save(model: Model, path: Path = "thetas.json") -> None:
    """Write the thetas file, whole or not at all."""
    from linreg.output.files import replacing

    with replacing(path) as file:
        file.write(dumps(model).encode(errors="backslashreplace") + b"\n")


def dumps(model: Model) -> str:
    return _indented({"format": FORMAT, **_fields(model)}, "\n")


def load(path: Path = "thetas.json") -> Model:
    """Read a thetas file of this or any earlier format."""
    try:
        with open(path, encoding="utf-8-sig") as file:
            fields = json.load(file)
        version = _checked(int, _checked(dict, fields, "its content").get("format"), "format")
        if version > FORMAT:
            raise LinregError(f"{path} has format {version}, from a newer linreg: upgrade linreg")
        if version not in FIELDS:
            raise ValueError("format is out of range")
        model: Model = upgraded(_checked(Model, fields, "", version), version)
        for name, sound in conditions(model):
            if not sound:
                raise ValueError(f"{name} is out of range, or does not match the other fields")
    except FileNotFoundError:
        raise LinregError(f"there is no model at {path}: train one first") from None
    except (ValueError, OverflowError, RecursionError) as error:
        raise LinregError(f"{path} is damaged ({error}): train again") from None
    return model


def _fields(record: Any) -> dict[str, Any]:
    kind = [name for name, kind in KINDS.items() if type(record) is kind]
    saved = FIELDS[FORMAT].get(type(record), record._fields)
    return dict(zip(["kind"], kind, strict=False)) | {name: getattr(record, name) for name in saved}


def _indented(value: Any, margin: str) -> str:
    """Like json.dumps(indent=2), but a list of plain values keeps to one line."""
    inner = margin + "  "
    if isinstance(value, array):
        if len(value) >= PACKED_FROM:
            return f'"{b2a_base64(value, newline=False).decode()}"'
        value = value.tolist()
    value = _fields(value) if isinstance(value, tuple) else value
    if isinstance(value, dict) and value:
        items = (f"{_indented(key, '')}: {_indented(item, inner)}" for key, item in value.items())
        return "{" + inner + f",{inner}".join(items) + margin + "}"
    if isinstance(value, list) and value and isinstance(value[0], list | tuple | array):
        return "[" + inner + f",{inner}".join(_indented(v, inner) for v in value) + margin + "]"
    text = json.dumps(value, ensure_ascii=False, allow_nan=False)
    return text if text.isprintable() else json.dumps(value)


def _checked(kind: Any, value: Any, name: str, version: int = FORMAT) -> Any:
    """`value` as the type that the annotations give it."""
    inner, origin = get_args(kind), get_origin(kind)
    if origin is UnionType:
        return None if value is None else _checked(inner[0], value, name, version)
    if origin is Sequence:
        row = array("d", a2b_base64(value) if isinstance(value, str) else [])
        return row or array("d", _checked(list[float], value, name))
    if origin is list:
        items = _checked(list, value, name)
        if inner == (float,) and set(map(type, items)) == {float} and math.isfinite(sum(items)):
            return items  # a wide model has a great many of these
        return [_checked(inner[0], item, f"{name}[{i}]", version) for i, item in enumerate(items)]
    if origin is dict:
        pairs = _checked(dict, value, name).items()
        return {key: _checked(inner[1], item, f"{name}.{key}") for key, item in pairs}
    if kind is Term:
        kind = KINDS.get(_checked(str, _checked(dict, value, name).get("kind"), f"{name}.kind"))
        if kind is None:
            raise ValueError(f"{name}.kind is no kind of term that this version knows")
    if hasattr(kind, "_fields"):
        return _record(kind, _checked(dict, value, name), name and name + ".", version)
    if kind is float and type(value) is int and abs(value) < 1e308:
        return float(value)
    if type(value) is not kind or (kind is float and not math.isfinite(value)):
        raise ValueError(f"{name} must be {_WORDS[kind]}")
    return value


def _record(kind: Any, fields: dict[str, Any], prefix: str, version: int) -> Any:
    saved, types = FIELDS[version].get(kind, kind._fields), kind.__annotations__
    if missing := [name for name in saved if name not in fields]:
        raise ValueError(f"{prefix}{missing[0]} is missing")
    return kind(**{key: _checked(types[key], fields[key], prefix + key, version) for key in saved})
