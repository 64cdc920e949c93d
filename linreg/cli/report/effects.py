"""What a theta means, in words: the change in the target for a round step of its feature."""

import math
from operator import mul, sub
from typing import NamedTuple

from linreg.cells.column import Column
from linreg.cli.report import figure, signed, value_of
from linreg.errors import counted
from linreg.model.terms import Term
from linreg.model.terms.row import Row, terms_in
from linreg.model.trained import Model
from linreg.plain.preparing import Study

LARGEST_EXPONENT = 700  # exp would overflow a little beyond this.
NUDGE = 1e-3  # A slope is measured by a central difference over this share of a step, each way.


class InWords(NamedTuple):
    text: str = ""
    says_more: bool = False  # whether the words tell more than the theta does by itself


def change(model: Model, difference: float) -> str:
    """Return a difference on the fitted scale as signed text: a percentage for a log, else an
    amount.
    """
    if model.equation.logged:
        percent = 100 * math.expm1(min(difference, LARGEST_EXPONENT))
        return signed(figure(percent, 3)) + "%"
    return signed(figure(difference, 3))


def effect(model: Model, study: Study, term: Term, theta: float) -> InWords:
    """Return a feature's effect in words, like "-229 per 10,000 km", to show beside this term.

    A feature's whole effect goes beside its first term. Its other terms get empty text.
    """
    name, *others = term.columns()
    own = [each for each in model.terms if name in each.columns()]
    if others or term != own[0]:
        return InWords()
    column = model.feature(name)
    partner_names = {other: None for each in own for other in each.columns() if other != name}
    partners = list(map(model.feature, partner_names))
    if column.is_text:
        baseline = column.categories[0] or "blank"
        words = f"{change(model, theta)} against {baseline}"
        return InWords() if partners else InWords(words, says_more=True)

    row = {each.name: _typical(each, study) for each in (column, *partners)}
    places = [f"{each.name} is {value_of(each, row[each.name])}" for each in partners]
    if name in study.two_valued and column.low < column.high:
        rise = _rise(model, own, row, name, column.low, column.high)
        words = f"{change(model, rise)} if {name} is {value_of(column, column.high)}"
        if column.low != 0:
            words += f", not {value_of(column, column.low)}"
        is_one_unit = column.low == 0 and column.high == 1
    else:
        words = _per_step(model, own, row, column, theta)
        is_one_unit = _round_step(column) == 1
        is_curved = any(each.columns() == [name] and each.label != name for each in own)
        if is_curved:
            places.insert(0, f"{name} is {value_of(column, row[name])}")
    if places:
        return InWords(f"{words}, where {' and '.join(places)}", says_more=True)
    return InWords(words, says_more=model.equation.logged or not is_one_unit)


def _typical(column: Column, study: Study) -> float | str:
    """Return the value at which a feature is held: its baseline, the lower of two values, or its
    mean.
    """
    if column.is_text:
        return column.categories[0]
    return column.low if column.name in study.two_valued else study.means[column.name]


def _per_step(
    model: Model, terms: list[Term], row: dict[str, float | str], column: Column, theta: float
) -> str:
    """Return text like "-229 per 10,000 km", for the slope at the column's mean times
    a round step.
    """
    step = _round_step(column)
    middle = float(row[column.name])
    reach = NUDGE * min(step, middle - column.low)  # never below the range, where a log may fail
    slope = theta
    if reach:
        slope = _rise(model, terms, row, column.name, middle - reach, middle + reach) / (2 * reach)
    if column.is_date:
        per = counted(int(step), "day") if step >= 1 else f"{figure(step)} days"
    else:
        per = f"{figure(step)} {column.unit or column.name}"
    return f"{change(model, slope * step)} per {per.removeprefix('1 ')}"


def _rise(
    model: Model, terms: list[Term], row: dict[str, float | str], name: str, low: float, high: float
) -> float:
    """Return how much these terms add to the estimate as the feature `name` goes from `low` to
    `high`.

    It is the change in the sum of theta times term, on the scale that was fitted, which may be the
    target's log. The other features keep their values in `row`.
    """
    before = terms_in(Row(row | {name: low}), terms, model.thetas)
    after = terms_in(Row(row | {name: high}), terms, model.thetas)
    return float(sum(map(mul, model.multipliers[1:], map(sub, after, before))))


def _round_step(column: Column) -> float:
    """Return the largest power of ten that goes into the column's training range at least four
    times.

    It is never under 1 if both ends of the range are whole numbers. For a constant column, it need
    only go once into the constant's absolute value.
    """
    quarter = (column.high - column.low) / 4 or column.size
    step = 10.0 ** math.floor(math.log10(quarter))
    is_whole = column.low.is_integer() and column.high.is_integer()
    return max(step, 1) if is_whole else step
