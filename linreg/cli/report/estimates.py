"""The report of one estimate."""

from linreg.cells.column import Column
from linreg.cli.report import (
    aligned,
    amount,
    duration,
    note,
    plain,
    say,
    say_json,
    shortened,
    signed,
    span,
    wrapped,
)
from linreg.errors import listing, quoted
from linreg.estimating.one import Estimate
from linreg.model.trained import Model

MOST_PARTS = 15


def one(model: Model, result: Estimate, level: float, as_json: bool) -> None:
    if as_json:
        say_json(result._asdict())
    else:
        unit = model.schema.target_unit
        line = f"Estimated {model.target}: {amount(result.estimate)} {unit}".strip()
        if result.lower is not None and result.upper is not None:
            line += f" ({100 * level:g}% range: {amount(result.lower)} to {amount(result.upper)})"
        say(line)
        if len(result.contributions) > 1:
            say(_contributions(model, result))
    remarks = caveats(model, result.unknown, model.spec.weights in result.values)
    for name in result.unfamiliar:
        text = quoted(str(result.values[name]))
        remarks.append(f"warning: {name} was rarely or never like {text} in training.")
    remarks += [f"{outside(model, c)}." for c in model.features if c.name in result.outside]
    remarks += [f"{unmeasured(model, c)}." for c in model.features if c.name in result.unmeasured]
    if result.estimate < 0 and (warning := below_zero(model)):
        remarks.append(f"warning: the estimate is {warning}.")
    if remarks:
        note(wrapped(*remarks))


def caveats(model: Model, unknown: list[str], has_weights: bool) -> list[str]:
    """What holds for all of a model's estimates."""
    lines = []
    if unknown:
        lines.append(f"Unknown: {listing(unknown)}. The estimate rests on the other features.")
    if model.gives_medians:
        lines.append("The estimate is a median, so estimates do not add up to a total.")
    if model.spec.weights and model.spread and not has_weights:
        way = f"give {model.spec.weights} too" if model.range_weights else "train again"
        lines.append(f"The range is for an average weight: for the row's own, {way}.")
    if model.why_no_range and model.equation.rows_used:
        lines.append(f"The range is undefined: {model.why_no_range}.")
    return lines


def outside(model: Model, column: Column) -> str:
    flat = ", and counts as its nearer end" if model.is_flat_beyond(column) else ""
    return f"warning: {column.name} is outside the training range, {span(column)}{flat}"


def unmeasured(model: Model, column: Column) -> str:
    """For a date too far past the last one."""
    forecast = model.forecast_of(column.name)
    assert forecast
    reach = forecast.distances[-1]
    further = f"further than {duration(reach)} ahead" if reach else "ahead"
    return f"{column.name} has too little history to measure misses {further}, so the range is wide"


def below_zero(model: Model) -> str | None:
    if model.schema.target_low is None:  # format 1 did not keep it
        return "below zero" if model.schema.target_mean > 0 else None
    return f"below zero, which {model.target} never was" if model.schema.target_low >= 0 else None


def _contributions(model: Model, result: Estimate) -> str:
    average = model.term_means is not None
    rows = [["an average row" if average else "starting from", amount(result.start)]]
    parts = dict(result.contributions)
    nothing = 1.0 if model.equation.logged else 0.0
    small = sorted(parts, key=lambda name: -abs(parts[name] - nothing))[MOST_PARTS:]
    rest = nothing
    for name in small:
        rest = rest * parts.pop(name) if model.equation.logged else rest + parts.pop(name)
    for name, part in [*parts.items(), *[("", rest)] * bool(small)]:
        value = result.values.get(name)
        shown = plain(value) if isinstance(value, float) else shortened(value or "(blank)")
        label = f"{name} = {shown}" if name else f"{len(small)} smaller parts"
        rows.append([label, f"x {part:.3f}" if model.equation.logged else signed(amount(part))])
    return aligned(rows)
