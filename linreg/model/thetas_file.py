"""A model as JSON, and from it, refusing by name any field that is not right."""

import json
import math
from array import array
from binascii import a2b_base64, b2a_base64
from collections.abc import Sequence
from types import UnionType
from typing import Any, Literal, get_args, get_origin

from linreg.errors import LinregError
from linreg.model.formats import (
    FORMAT,
    KINDS,
    ThetasFile,
    fields_in,
    reshaped,
    to_file,
    to_model,
    upgraded,
)
from linreg.model.soundness import conditions
from linreg.model.terms import Term
from linreg.model.trained import Model
from linreg.options import Path

PACKED_FROM = 300  # numbers in a row of the factor
_WORDS = {
    float: "a finite number", int: "a whole number", str: "text", bool: "true or false",
    list: "a list", dict: "an object",
}  # fmt: skip


def dumps(model: Model) -> str:
    return _indented({"format": FORMAT, **_fields(to_file(model))}, "\n")


def load(path: Path = "thetas.json") -> Model:
    """Read a thetas file of this or any earlier format."""
    try:
        with open(path, encoding="utf-8-sig") as file:
            fields = json.load(file)
        version = _as_type(int, _as_type(dict, fields, "its content").get("format"), "format")
        if version > FORMAT:
            raise LinregError(f"{path} has format {version}, from a newer linreg: upgrade linreg")
        if version < 1:
            raise ValueError("format is out of range")
        saved = upgraded(_as_type(ThetasFile, reshaped(fields, version), "", version), version)
        for name, sound in conditions(saved):
            if not sound:
                raise ValueError(f"{name} is out of range, or does not match the other fields")
    except FileNotFoundError:
        raise LinregError(f"there is no model at {path}: train one first") from None
    except (ValueError, OverflowError, RecursionError) as error:
        raise LinregError(f"{path} is damaged ({error}): train again") from None
    return to_model(saved)


def _fields(record: Any) -> dict[str, Any]:
    kind = [name for name, kind in KINDS.items() if type(record) is kind]
    saved = fields_in(type(record))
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


def _as_type(kind: Any, value: Any, name: str, version: int = FORMAT) -> Any:
    """`value` as the type that the annotations give it."""
    inner, origin = get_args(kind), get_origin(kind)
    if origin is UnionType:
        return None if value is None else _as_type(inner[0], value, name, version)
    if origin is Literal:
        if value not in inner:
            raise ValueError(f"{name} must be one of {', '.join(inner)}")
        return value
    if origin is Sequence:
        row = array("d", a2b_base64(value) if isinstance(value, str) else [])
        return row or array("d", _as_type(list[float], value, name))
    if origin is list:
        items = _as_type(list, value, name)
        if inner == (float,) and set(map(type, items)) == {float} and math.isfinite(sum(items)):
            return items  # a wide model has a great many of these
        return [_as_type(inner[0], item, f"{name}[{i}]", version) for i, item in enumerate(items)]
    if origin is dict:
        pairs = _as_type(dict, value, name).items()
        return {key: _as_type(inner[1], item, f"{name}.{key}") for key, item in pairs}
    if kind is Term:
        kind = KINDS.get(_as_type(str, _as_type(dict, value, name).get("kind"), f"{name}.kind"))
        if kind is None:
            raise ValueError(f"{name}.kind is no kind of term that this version knows")
    if hasattr(kind, "_fields"):
        return _record(kind, _as_type(dict, value, name), name and name + ".", version)
    if kind is float and type(value) is int and abs(value) < 1e308:
        return float(value)
    if type(value) is not kind or (kind is float and not math.isfinite(value)):
        raise ValueError(f"{name} must be {_WORDS[kind]}")
    return value


def _record(kind: Any, fields: dict[str, Any], prefix: str, version: int) -> Any:
    saved, types = fields_in(kind, version), kind.__annotations__
    if missing := [name for name in saved if name not in fields]:
        raise ValueError(f"{prefix}{missing[0]} is missing")
    return kind(**{key: _as_type(types[key], fields[key], prefix + key, version) for key in saved})
