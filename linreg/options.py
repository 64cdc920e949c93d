"""What a user can ask for, and the checks on it. The fields are the scripts' options."""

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
    """The options of training. `linreg.train` describes each one."""

    target: str | None = None
    features: Sequence[str] = ()
    exclude: Sequence[str] = ()
    categorical: Sequence[str] = ()
    best: bool = False
    log_target: bool = False
    baseline: Sequence[str] = ()
    weights: str | None = None
    robust: bool = False
    equal_noise: bool = False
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
    "baseline weights robust equal_noise degree intercept ridge solver learning_rate epochs "
    "batch_size"
)


def training_options(keywords: Mapping[str, Any]) -> Options:
    """Return the validated options for these keywords.

    A bad value or combination raises LinregError.
    """
    own = [name for name in Options._fields if name != "reading"]
    given = validate(keywords, [*own, *Reading._fields])
    options = Options(**{name: given[name] for name in own if name in given})
    for name in _PLAIN_ONLY.split():
        if options.best and getattr(options, name) != Options._field_defaults[name]:
            raise LinregError(f"--best chooses for itself, so cannot take {flag(name)}: drop one")
    return options._replace(reading=reading_in(given))


def keywords_of(arguments: Mapping[str, Any], *besides: str) -> dict[str, Any]:
    """Return a public function's keyword arguments as a dict, given its `locals()`.

    Misspelt keywords are included, so that they can be refused. Those named in `besides` are not.
    """
    own = {name: value for name, value in arguments.items() if name not in (*besides, "misspelt")}
    return own | dict(arguments["misspelt"])


def reading_in(given: Mapping[str, Any]) -> Reading:
    """Return the overrides for reading files that are among these keywords."""
    return Reading(**{name: given[name] for name in Reading._fields if name in given})


def validate(keywords: Mapping[str, Any], known: Sequence[str] = ()) -> dict[str, Any]:
    """Return the keywords that are not None, each converted to its plain Python type.

    A value out of range raises LinregError. So does a name that is not in `known` or, if that is
    empty, is no option at all.
    """
    given = {}
    for name, value in keywords.items():
        if name not in (known or _RULES):
            raise LinregError(f"there is no option {name}; there are {listing(list(known), 30)}")
        if value is None:
            continue
        rule = _RULES[name]
        try:
            given[name] = rule.convert(value)
            is_sound = rule.is_sound(given[name])
        except (TypeError, ValueError, LookupError, AttributeError):
            is_sound = False
        if not is_sound:
            raise LinregError(f"{flag(name)} must be {rule.wanted}, not {value!r}")
    return given


def flag(name: str) -> str:
    """Return the command-line flag for a keyword, such as --log-target for log_target."""
    return "--no-intercept" if name == "intercept" else "--" + name.replace("_", "-")


def _whole(value: Any) -> int:
    return int(value.__index__())  # numpy's too, but not 2.5 or "2"


def _number(value: Any) -> float:
    return float(value + 0)  # text cannot be added to, so "2" is refused


def _text(value: Any) -> str:
    return "".join([value])  # it refuses all but text, and makes numpy's into Python's


def _switch(value: Any) -> bool:
    if value not in (False, True):
        raise TypeError
    return bool(value)


def _names(value: Iterable[str]) -> tuple[str, ...]:
    """Return a tuple of names, from one name, a list of them, or a dict like {"fuel": "LPG"}.

    That dict gives "fuel=LPG".
    """
    if isinstance(value, Mapping):
        return tuple(f"{name}={level}" for name, level in value.items())
    return (value,) if isinstance(value, str) else tuple(map(_text, value))


def _separator(value: str) -> str:
    return {"\\t": "\t", "tab": "\t", "space": " "}.get(value, _text(value))


def _ridge(value: Any) -> float | str:
    return "auto" if value == "auto" else _number(value)


def _is_a_separator(text: str) -> bool:
    return len(text) == 1 and text.isascii() and text not in '"\r\n\0'


def _is_an_encoding(name: str) -> bool:
    return bool("a".encode(name))  # an unknown one raises LookupError


class _Rule(NamedTuple):
    """How one option's value is converted and checked, and what its error says is wanted."""

    convert: Callable[[Any], Any]  # it raises an error for a value of the wrong type
    wanted: str
    is_sound: Callable[[Any], object] = lambda value: True


def _one_of(*choices: str) -> _Rule:
    wanted = f"{', '.join(choices[:-1])} or {choices[-1]}"
    return _Rule(_text, wanted, lambda value: value in choices)


_SWITCH = _Rule(_switch, "True or False")
_NAME = _Rule(_text, "a name")
_NAMES = _Rule(_names, "a list of names")
_RULES = {
    **dict.fromkeys(["best", "log_target", "robust", "intercept", "plot", "no_header"], _SWITCH),
    "equal_noise": _SWITCH,
    **dict.fromkeys(["target", "weights", "groups", "scheduler"], _NAME),
    **dict.fromkeys(["features", "exclude", "categorical", "baseline"], _NAMES),
    "degree": _Rule(_whole, f"from 1 to {MAX_DEGREE}", lambda n: 1 <= n <= MAX_DEGREE),
    "ridge": _Rule(_ridge, "auto, or a number from 0 up", lambda x: x == "auto" or 0 <= x < 1e100),
    "solver": _one_of("auto", *SOLVERS),
    "learning_rate": _Rule(_number, "a number above 0", lambda x: 0 < x < math.inf),
    "epochs": _Rule(_whole, "from 1 to 10^12", lambda n: 1 <= n <= 10**12),
    "batch_size": _Rule(_whole, "at least 1", lambda n: n >= 1),
    "seed": _Rule(_whole, "a whole number from 0 up", lambda n: 0 <= n < 2**64),
    "jobs": _Rule(_whole, "from 1 to 1,024", lambda n: 1 <= n <= 1024),
    "ahead": _Rule(_whole, "at least 1", lambda n: n >= 1),
    "cv": _Rule(_whole, "2 or more folds, or 0 for none", lambda n: n == 0 or n >= 2),
    "level": _Rule(_number, "between 0 and 1, like 0.95", lambda x: 0 < x < 1),
    "output": _Rule(os.fspath, "a path", bool),
    "sep": _Rule(_separator, "one ASCII character, or tab", _is_a_separator),
    "decimal": _one_of(".", ","),
    "encoding": _Rule(_text, "a known encoding, like cp1252", _is_an_encoding),
    "sheet": _Rule(str, "a name or a number"),
    "dates": _one_of("dmy", "mdy"),
}
