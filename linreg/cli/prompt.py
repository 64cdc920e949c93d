"""The values for one estimate: from the command's arguments, or asked for at the prompt."""

import math
from collections.abc import Iterator

from linreg.cells.column import Column
from linreg.cells.names import fold
from linreg.cli.report import WIDTH, command, note, span, wrapped
from linreg.errors import LinregError, listing
from linreg.estimating.one import read_values
from linreg.model.plain_model import PlainModel
from linreg.model.records import Equation, Schema, Specification
from linreg.model.terms.power import Power
from linreg.model.trained import Draft, Model

SKIP_THE_REST = "??"
MOST_LEVELS = 12
ROOM_TO_TYPE = 15  # characters
ENDINGS = ("q", "quit", "exit")


def untrained(path: str) -> Model:
    """Print that there is no thetas file, and return a model of price from km whose thetas are both
    0.
    """
    note(wrapped(f"There is no {path}: train first, with {command('train')}. Both thetas are 0."))
    km = Column("km", low=-math.inf, high=math.inf)
    draft = Draft(Specification("price"), Schema([km], [Power("km")]))
    return PlainModel(draft, Equation(theta0=0.0, thetas={"km": 0.0}))


def named_values(model: Model, arguments: list[str]) -> dict[str, str]:
    """Return the typed values by feature name, from arguments like `km=100000` or bare values.

    Bare values go, in order, to the features that were not named.
    """
    values = {}
    bare = []
    for argument in arguments:
        cut = _end_of_name(model, argument)
        if cut is None:
            bare.append(argument)
            continue
        name = model.column_for(argument[:cut]).name
        if name in values:
            raise LinregError(f"{name} is given twice")
        values[name] = argument[cut + 1 :]
    names = [column.name for column in model.features]
    unnamed = [name for name in names if name not in values]
    if len(bare) > len(unnamed):
        raise LinregError(f"too many values: the model takes {listing(names)}. Quote any spaces")
    return values | dict(zip(unnamed, bare, strict=False))


def _end_of_name(model: Model, argument: str) -> int | None:
    """Return the index of the = that ends a feature's name in an argument, or None for a bare
    value.

    A name, or a category, may have an = of its own.
    """
    keys = {fold(column.name) for column in model.features}
    if model.spec.weights:
        keys.add(fold(model.spec.weights))
    cuts = [i for i, character in enumerate(argument) if character == "="]
    for cut in cuts:
        if fold(argument[:cut]) in keys:
            return cut
    is_a_category = any(argument in column.categories for column in model.features)
    return cuts[0] if cuts and not is_a_category else None


def prompt(model: Model) -> Iterator[dict[str, str]]:
    """Yield one row of typed answers after another, by feature, until an empty line or the end of
    input.
    """
    several = len(model.features) > 1
    skips = f" Answer ? if unknown, or {SKIP_THE_REST} to skip the rest." if several else ""
    note(wrapped(f"Estimating {model.target}.{skips} An empty line ends."))
    while True:
        values = {}
        for column in model.asking_order:
            value = _ask(model, column)
            if not value:
                return
            if value == SKIP_THE_REST:
                break
            values[column.name] = value
        yield values


def _hint(column: Column) -> str:
    """Return the text to show beside a question: the column's range, or as many
    categories as fit.
    """
    if column.is_numeric:
        return f"{span(column)} {column.unit}".strip() if column.high < math.inf else ""
    levels = [level or "no" for level in column.categories if level or column.kind != "text"]
    for most in range(MOST_LEVELS, 0, -1):
        hint = listing(levels, most)
        if len(column.name + hint) < WIDTH - ROOM_TO_TYPE:
            return hint
    return ""


def _ask(model: Model, column: Column) -> str:
    """Return the user's answer for one feature, asking again until it can be read. "" means to
    stop.
    """
    hint = _hint(column)
    endings = set(ENDINGS).difference(map(fold, column.categories))
    while True:
        note(f"{column.name} ({hint}): " if hint else f"{column.name}: ", end="")
        try:
            answer = input().strip()
            if fold(answer) in endings:
                return ""
            if answer and answer != SKIP_THE_REST:
                read_values(model, {column.name: answer})
            return answer
        except EOFError:
            note("")
            return ""
        except LinregError as error:
            note(wrapped(error.message))
