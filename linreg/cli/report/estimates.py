"""The report of one estimate."""

import math
from functools import partial
from typing import Any

from linreg.cells.column import Column
from linreg.cells.notations import CLOCKS
from linreg.cli.report import (
    aligned,
    amount,
    duration,
    feature_figure,
    note,
    say,
    say_json,
    signed,
    span,
    wrapped,
)
from linreg.errors import listing, quoted, shortened
from linreg.estimating.one import Estimate
from linreg.model.trained import Model

MOST_PARTS = 15


def one(model: Model, result: Estimate, level: float, as_json: bool) -> None:
    """Print one estimate with its range and each feature's contribution, and then any warnings."""
    if as_json:
        say_json(result._asdict())
    else:
        notation = model.schema.target_notation
        unit = "" if notation in CLOCKS else model.schema.target_unit
        shown = partial(amount, notation=notation)
        line = f"Estimated {model.target}: {shown(result.estimate)} {unit}".strip()
        if result.lower is not None and result.upper is not None:
            line += f" ({100 * level:g}% range: {shown(result.lower)} to {shown(result.upper)})"
        say(line)
        if len(result.contributions) > 1:
            say(_contributions(model, result))
    remarks = caveats(model, result.unknown, model.spec.weights in result.values)
    for name in result.unfamiliar:
        text = quoted(str(result.values[name]))
        remarks.append(f"warning: {name} was rarely or never like {text} in training.")
    remarks += [f"{outside(model, model.feature(name))}." for name in result.outside]
    remarks += [f"{unmeasured(model, model.feature(name))}." for name in result.unmeasured]
    if result.estimate < 0 and below_zero(model):
        remarks.append(f"warning: the estimate is {below_zero(model)}.")
    if remarks:
        note(wrapped(*remarks))


def caveats(model: Model, unknown: list[str], has_weights: bool) -> list[str]:
    """Return sentences that apply to all of a model's estimates, such as that they are medians."""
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
    """Return the warning that a feature's value is outside its training range, without
    a full stop.
    """
    flat = ", and counts as its nearer end" if model.is_flat_beyond(column) else ""
    ranged = model.range_of(column)
    return f"warning: {ranged.name} is outside the training range, {span(ranged)}{flat}"


def unmeasured(model: Model, column: Column) -> str:
    """Return the warning that a date is further ahead than the history could test, without a full
    stop.
    """
    reach = (model.horizon(column.name) or 0) - column.high
    further = f"further than {duration(reach)} ahead" if reach else "ahead"
    return f"{column.name} has too little history to measure misses {further}, so the range is wide"


def below_zero(model: Model) -> str | None:
    """Return a phrase for a negative estimate, like "below zero, which price never was".

    It is None if the target was ever negative in training. A model that did not keep its lowest
    target gives just "below zero" if its mean is positive, and otherwise None.
    """
    if model.schema.target_low is None:  # format 1 did not keep it
        return "below zero" if model.schema.target_mean > 0 else None
    return f"below zero, which {model.target} never was" if model.schema.target_low >= 0 else None


def _contributions(model: Model, result: Estimate) -> str:
    """Return a table, as text, of what each feature adds to the average row's estimate or
    multiplies it by.
    """
    multiply = model.equation.logged
    nothing = 1.0 if multiply else 0.0
    parts = result.contributions
    by_size = sorted(parts, key=lambda name: -abs(parts[name] - nothing))
    small = by_size[MOST_PARTS:]

    labelled = {}
    for name, part in parts.items():
        value = result.values.get(name)
        shown = feature_figure(value) if isinstance(value, float) else shortened(value or "(blank)")
        if name not in small:
            labelled[f"{name} = {shown}"] = part
    if small:
        combine: Any = math.prod if multiply else sum
        labelled[f"{len(small)} smaller parts"] = combine(parts[name] for name in small)

    start = "starting from" if model.term_means is None else "an average row"
    notation = model.schema.target_notation
    rows = [[start, amount(result.start, notation)]]
    for label, part in labelled.items():
        rows.append([label, f"x {part:.3f}" if multiply else signed(amount(part, notation))])
    return aligned(rows)
