"""The values for one estimate: from the command's arguments, or asked for at the prompt."""

import math
from collections.abc import Iterator

from linreg.cells.column import Column
from linreg.cells.names import fold
from linreg.cli.report import WIDTH, command, note, span, wrapped
from linreg.errors import LinregError, listing
from linreg.estimating.one import read_values
from linreg.model.plain_model import PlainModel
from linreg.model.terms.power import Power
from linreg.model.trained import Draft, Equation, Model, Schema, Specification

SKIP_THE_REST = "??"
ENDINGS = ("q", "quit", "exit")


def untrained(path: str) -> Model:
    note(wrapped(f"There is no {path}: train first, with {command('train')}. Both thetas are 0."))
    km = Column("km", low=-math.inf, high=math.inf)
    draft = Draft(Specification("price"), Schema([km], [Power("km")]))
    return PlainModel(draft, Equation(theta0=0.0, thetas={"km": 0.0}))


def named_values(model: Model, arguments: list[str]) -> dict[str, str]:
    """From `km=100000`, or from bare values, which go in order to the features not named."""
    names = [column.name for column in model.features]
    values, bare = {}, []
    for argument in arguments:
        # A name, or a category, may have an = of its own.
        cuts = [i for i, character in enumerate(argument) if character == "="]
        known = [
            i for i in cuts if fold(argument[:i]) in map(fold, [*names, model.spec.weights or "="])
        ]
        if not cuts or (not known and any(argument in c.categories for c in model.features)):
            bare.append(argument)
            continue
        cut = (known or cuts)[0]
        name = model.column_for(argument[:cut]).name
        if name in values:
            raise LinregError(f"{name} is given twice")
        values[name] = argument[cut + 1 :]
    unnamed = [name for name in names if name not in values]
    if len(bare) > len(unnamed):
        raise LinregError(f"too many values: the model takes {listing(names)}. Quote any spaces")
    return values | dict(zip(unnamed, bare, strict=False))


def prompt(model: Model) -> Iterator[dict[str, str]]:
    """One row of values after another, until an empty line or the end of input."""
    several = len(model.features) > 1
    skips = f" Answer ? if unknown, or {SKIP_THE_REST} to skip the rest." if several else ""
    note(wrapped(f"Estimating {model.target}.{skips} An empty line ends."))
    while True:
        values = {}
        for column in model.asking_order:
            if not (value := _ask(model, column)):
                return
            if value == SKIP_THE_REST:
                break
            values[column.name] = value
        yield values


def _ask(model: Model, column: Column) -> str:
    if column.is_numeric:
        hint = f"{span(column)} {column.unit}".strip() if column.high < math.inf else ""
    else:
        levels = [level or "no" for level in column.categories if level or column.kind != "text"]
        hints = (listing(levels, most) for most in range(12, 0, -1))
        hint = next((text for text in hints if len(column.name + text) < WIDTH - 15), "")
    while True:
        note(f"{column.name}{hint and f' ({hint})'}: ", end="")
        try:
            answer = input().strip()
            if fold(answer) in ENDINGS and fold(answer) not in map(fold, column.categories):
                return ""
            if answer and answer != SKIP_THE_REST:
                read_values(model, {column.name: answer})
            return answer
        except EOFError:
            note("")
            return ""
        except LinregError as error:
            note(wrapped(str(error)))
