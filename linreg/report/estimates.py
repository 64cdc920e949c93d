"""The prompt, and the report of one estimate."""

import math
from collections.abc import Iterator

from linreg.errors import LinregError, listing
from linreg.model import Estimate, Model, Reading, read_value
from linreg.report import aligned, amount, command, note, plain, say, say_json, signed, span
from linreg.terms import Column


def untrained(path: str) -> Model:
    note(f"There is no {path}: train first, with {command('train')}. Until then both thetas are 0.")
    return Model(
        target="price", theta0=0.0, thetas={"km": 0.0}, solver="batch", epochs=0, converged=False,
        rows_used=0, rows_dropped=0, std_errors=None, learning_rate=None, ridge=0.0, intercept=True,
        log_target=False, target_unit="", target_mean=0.0,
        features=[Column("km", low=-math.inf, high=math.inf)],
        dependent=[], centred=None, files=[], reading=Reading(), spread=None,
    )  # fmt: skip


def prompt(model: Model) -> Iterator[dict[str, float | str]]:
    """One row of values after another, until an empty line or the end of input."""
    note(f"Estimating {model.target}. An empty line ends.")
    while True:
        values = {}
        for column in model.features:
            value = _ask(column)
            if value is None:
                return
            values[column.name] = value
        yield values


def _ask(column: Column) -> float | str | None:
    if column.levels is not None:
        hint = f" ({listing(column.levels)})"
    else:
        in_unit = f"{span(column)} {column.unit}".strip() if column.high < math.inf else ""
        hint = in_unit and f" ({in_unit})"
    while True:
        note(f"{column.name}{hint}: ", end="")
        try:
            answer = input()
        except EOFError:
            note("")
            return None
        try:
            return read_value(column, answer) if answer.strip() else None
        except LinregError as error:
            note(str(error))


def one(model: Model, result: Estimate, level: float, as_json: bool) -> None:
    if as_json:
        say_json(result._asdict())
    else:
        line = f"Estimated {model.target}: {amount(result.estimate)} {model.target_unit}".strip()
        if result.lower is not None and result.upper is not None:
            line += f" ({100 * level:g}% range: {amount(result.lower)} to {amount(result.upper)})"
        say(line)
        if len(model.features) > 1:
            say(_contributions(model, result))
    if model.why_no_range and model.rows_used:
        note(f"The range is undefined: {model.why_no_range}.")
    for column in model.features:
        if column.name in result.outside:
            note(f"{outside(column)}.")


def outside(column: Column) -> str:
    return f"warning: {column.name} is outside the training range, {span(column)}"


def _contributions(model: Model, result: Estimate) -> str:
    average = model.spread and model.intercept
    rows = [["an average row" if average else "starting from", amount(result.start)]]
    for name, part in result.contributions.items():
        value = result.values[name]
        shown = value if isinstance(value, str) else plain(value)
        rows.append(
            [f"{name} = {shown}", f"x {part:.3f}" if model.log_target else signed(amount(part))]
        )
    return aligned(rows)
