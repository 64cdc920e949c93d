"""What can be asked for. The fields are the scripts' options, and the functions' keywords."""

import math
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, Literal, NamedTuple

from linreg.errors import MAX_DEGREE, LinregError, listing

SOLVERS = ("batch", "minibatch", "sgd", "normal")
Path = str | os.PathLike[str]


class Reading(NamedTuple):
    """Overrides for what is otherwise found out from a file."""

    sep: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    no_header: bool = False
    sheet: str | None = None
    dates: str | None = None


AS_FOUND = Reading()


class Options(NamedTuple):
    target: str | None = None
    features: Sequence[str] = ()
    exclude: Sequence[str] = ()
    categorical: Sequence[str] = ()
    best: bool = False
    log_target: bool = False
    baseline: Sequence[str] = ()
    weights: str | None = None
    robust: bool = False
    groups: str | None = None
    degree: int = 1
    intercept: bool = True
    ridge: float | Literal["auto"] = 0.0
    solver: str = "auto"
    learning_rate: float | None = None
    epochs: int | None = None
    batch_size: int | None = None
    seed: int = 0
    jobs: int | None = None
    scheduler: str | None = None
    output: str | None = None
    plot: bool = False  # keep what a plot needs
    reading: Reading = AS_FOUND


_PLAIN_ONLY = (
    "baseline weights robust degree intercept ridge solver learning_rate epochs batch_size"
)


def training_options(keywords: Mapping[str, Any]) -> Options:
    given = validate(keywords, [*Options._fields[:-1], *Reading._fields])
    reading = Reading(**{key: given.pop(key) for key in Reading._fields if key in given})
    options = Options(**given, reading=reading)
    for name in _PLAIN_ONLY.split() if options.best else ():
        if getattr(options, name) != Options._field_defaults[name]:
            raise LinregError(f"--best chooses for itself, so cannot take {flag(name)}: drop one")
    return options


def validate(keywords: Mapping[str, Any], known: Sequence[str] = ()) -> dict[str, Any]:
    """The keywords that are not None, each as its plain Python type."""
    given: dict[str, Any] = {}
    for name, value in keywords.items():
        if name not in (known or _RULES):
            raise LinregError(f"there is no option {name}; there are {listing(list(known), 30)}")
        convert, is_sound, wanted = _RULES[name]
        try:
            if value is not None and not is_sound(given.setdefault(name, convert(value))):
                raise ValueError
        except (TypeError, ValueError, LookupError, AttributeError):
            raise LinregError(f"{flag(name)} must be {wanted}, not {value!r}") from None
    return given


def flag(name: str) -> str:
    return "--no-intercept" if name == "intercept" else "--" + name.replace("_", "-")


def _whole(value: Any) -> int:
    return int(value.__index__())  # numpy's too, but not 2.5 or "2"


def _number(value: Any) -> float:
    return float(value + 0)


def _text(value: Any) -> str:
    return "".join([value])  # only text joins


def _switch(value: Any) -> bool:
    return {False: False, True: True}[value]


def _names(value: Iterable[str]) -> tuple[str, ...]:
    """One name stands for a list of it, and {"fuel": "LPG"} for "fuel=LPG"."""
    if isinstance(value, Mapping):
        return tuple(f"{name}={level}" for name, level in value.items())
    return (value,) if isinstance(value, str) else tuple(map(_text, value))


def _separator(value: str) -> str:
    return {"\\t": "\t", "tab": "\t", "space": " "}.get(value, _text(value))


def _any(value: object) -> bool:
    return True


_SWITCH = (_switch, _any, "True or False")
_NAME = (_text, _any, "a name")
_NAMES = (_names, _any, "a list of names")
_RULES: dict[str, tuple[Callable[[Any], Any], Callable[[Any], object], str]] = {
    **dict.fromkeys(["best", "log_target", "robust", "intercept", "plot", "no_header"], _SWITCH),
    **dict.fromkeys(["target", "weights", "groups", "scheduler"], _NAME),
    **dict.fromkeys(["features", "exclude", "categorical", "baseline"], _NAMES),
    "degree": (_whole, lambda n: 1 <= n <= MAX_DEGREE, f"from 1 to {MAX_DEGREE}"),
    "ridge": (
        lambda x: "auto" if x == "auto" else _number(x),
        lambda x: x == "auto" or 0 <= x < 1e100,
        "auto, or a number from 0 up",
    ),
    "solver": (_text, ("auto", *SOLVERS).__contains__, f"auto, {', '.join(SOLVERS)}"),
    "learning_rate": (_number, lambda x: 0 < x < math.inf, "a number above 0"),
    "epochs": (_whole, lambda n: 1 <= n <= 10**12, "from 1 to 10^12"),
    "batch_size": (_whole, lambda n: n >= 1, "at least 1"),
    "seed": (_whole, lambda n: 0 <= n < 2**64, "a whole number from 0 up"),
    "jobs": (_whole, lambda n: 1 <= n <= 1024, "from 1 to 1,024"),
    "cv": (_whole, lambda n: n == 0 or n >= 2, "2 or more folds, or 0 for none"),
    "level": (_number, lambda x: 0 < x < 1, "between 0 and 1, like 0.95"),
    "output": (os.fspath, bool, "a path"),
    "sep": (
        _separator,
        lambda c: len(c) == 1 and c.isascii() and c not in '"\r\n\0',
        "one ASCII character, or tab",
    ),
    "decimal": (_text, (".", ",").__contains__, ". or ,"),
    "encoding": (_text, "a".encode, "a known encoding, like cp1252"),
    "sheet": (str, _any, "a name or a number"),
    "dates": (_text, ("dmy", "mdy").__contains__, "dmy or mdy"),
}
