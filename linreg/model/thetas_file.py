"""Write a model as JSON, and read it back, refusing by name any field that is not right."""

import json
import math
from array import array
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
    term_class,
    to_file,
    to_model,
    upgraded,
)
from linreg.model.soundness import Conditions, conditions
from linreg.model.terms import Term
from linreg.model.trained import Model
from linreg.options import Path

PACKED_FROM = 300  # A row of the factor with this many numbers is written in base 64, for speed.
LARGEST_FLOAT = 1e308  # a whole number in JSON can be larger
_ENCODER = json.JSONEncoder(ensure_ascii=False, allow_nan=False)
_WORDS = {
    float: "a finite number", int: "a whole number", str: "text", bool: "true or false",
    list: "a list", dict: "an object",
}  # fmt: skip


def dumps(model: Model) -> str:
    """Return the text of the model's thetas file."""
    fields = _fields(to_file(model))
    return _indented({"format": FORMAT, **fields}, "\n")


def load(path: Path = "thetas.json") -> Model:
    """Return the model in a thetas file of this or any earlier format.

    Args:
        path: The file. If it is missing or damaged, the LinregError names the cause.

    Example:
        >>> import linreg
        >>> linreg.save(linreg.train("data/data.csv").model)
        >>> linreg.load().rows_used
        30
    """
    try:
        with open(path, encoding="utf-8-sig") as file:
            fields = _as_type(dict, json.load(file), "its content")
        version = _as_type(int, fields.get("format"), "format")
        if version > FORMAT:
            raise LinregError(f"{path} has format {version}, from a newer linreg: upgrade linreg")
        if version < 1:
            raise ValueError("format is out of range")
        fields = reshaped(fields, version)
        saved = _as_type(ThetasFile, fields, "", version)
        saved = upgraded(saved, version)
        for name, sound in _conditions(saved):
            if not sound:
                raise ValueError(f"{name} is out of range, or does not match the other fields")
    except FileNotFoundError:
        raise LinregError(f"there is no model at {path}: train one first") from None
    except (ValueError, OverflowError, RecursionError) as error:
        raise LinregError(f"{path} is damaged ({error}): train again") from None
    return to_model(saved)


def _conditions(file: ThetasFile) -> Conditions:
    """Yield each field's name and whether it is sound, with those of any --best model last."""
    yield from conditions(file)
    if file.best:
        from linreg.best.model.soundness import best_conditions

        yield from best_conditions(file)


def _fields(record: Any) -> dict[str, Any]:
    """Return a record's fields as a dict for JSON. A term's dict starts with its kind."""
    fields = {name: getattr(record, name) for name in fields_in(type(record))}
    kind = type(record).__name__.lower()
    return {"kind": kind, **fields} if kind in KINDS else fields


def _indented(value: Any, margin: str) -> str:
    """Return a value as indented JSON text, in which a list of plain values keeps to one line.

    The margin is a line break, and the spaces that start the value's line.

    A long row of the range's factor is written as one base-64 string.
    """
    if isinstance(value, array):
        if len(value) >= PACKED_FROM:
            from binascii import b2a_base64

            packed = b2a_base64(value, newline=False).decode()
            return f'"{packed}"'
        value = value.tolist()
    if isinstance(value, tuple):
        value = _fields(value)
    inner = margin + "  "
    comma = "," + inner
    if isinstance(value, dict) and value:
        items = (f"{_one_line(key)}: {_indented(item, inner)}" for key, item in value.items())
        return "".join(["{", inner, comma.join(items), margin, "}"])  # + would copy it each time
    if isinstance(value, list) and value and isinstance(value[0], list | tuple | array):
        items = (_indented(item, inner) for item in value)
        return "".join(["[", inner, comma.join(items), margin, "]"])
    return _one_line(value)


def _one_line(value: Any) -> str:
    """Return a value as JSON on one line.

    Non-ASCII letters are escaped only if something is unprintable.
    """
    text = _ENCODER.encode(value)
    return text if text.isprintable() else json.dumps(value)


def _as_type(kind: Any, value: Any, name: str, version: int = FORMAT) -> Any:
    """Return a parsed JSON value converted to the type `kind`, or raise ValueError if it does not
    fit.

    `name` is the value's place in the file, for the error's message.
    """
    origin = get_origin(kind)  # list, for list[float]
    arguments = get_args(kind)  # (float,)
    if origin is UnionType:  # always with None
        return None if value is None else _as_type(arguments[0], value, name, version)
    if origin is Literal:
        if value not in arguments:
            raise ValueError(f"{name} must be one of {', '.join(arguments)}")
        return value
    if origin is Sequence:  # a row of the factor: base 64, or a list
        packed = None
        if isinstance(value, str):
            from binascii import a2b_base64  # Most models start sooner without it.

            packed = a2b_base64(value)
        return array("d", packed or _as_type(list[float], value, name))
    if origin is list:
        [item_kind] = arguments
        items = _as_type(list, value, name)
        if item_kind is float and _are_finite_floats(items):
            return items  # checked all at once, as a wide model has a great many of these
        return [_as_type(item_kind, item, f"{name}[{i}]", version) for i, item in enumerate(items)]
    if origin is dict:
        _, item_kind = arguments
        pairs = _as_type(dict, value, name).items()
        return {key: _as_type(item_kind, item, f"{name}.{key}") for key, item in pairs}
    if kind is Any:  # the field `best`
        if value is None:
            return None
        from linreg.best.model.records import Best

        kind = Best
    if kind is Term:
        kind = _kind_of_term(value, name)
    if hasattr(kind, "_fields"):  # a NamedTuple
        return _as_record(kind, value, name, version)
    if kind is float and type(value) is int and abs(value) < LARGEST_FLOAT:
        return float(value)
    if type(value) is not kind or (kind is float and not math.isfinite(value)):
        raise ValueError(f"{name} must be {_WORDS[kind]}")
    return value


def _are_finite_floats(items: list[Any]) -> bool:
    return set(map(type, items)) == {float} and math.isfinite(sum(items))


def _kind_of_term(value: Any, name: str) -> Any:
    """Return the class that a term's JSON object names as its kind."""
    fields = _as_type(dict, value, name)
    kind = _as_type(str, fields.get("kind"), f"{name}.kind")
    if kind not in KINDS:
        raise ValueError(f"{name}.kind is no kind of term that this version knows")
    return term_class(kind)


def _as_record(kind: Any, value: Any, name: str, version: int) -> Any:
    """Return the NamedTuple of this `kind` that a JSON object holds, with every field checked."""
    fields = _as_type(dict, value, name)
    prefix = f"{name}." if name else ""
    expected = fields_in(kind, version)
    for key in expected:
        if key not in fields:
            raise ValueError(f"{prefix}{key} is missing")
    types = kind.__annotations__
    typed = {key: _as_type(types[key], fields[key], prefix + key, version) for key in expected}
    return kind(**typed)
