"""A plain model's equation, and its thetas with what they mean."""

import math
from collections import Counter
from collections.abc import Sequence

from linreg.cells.column import Column
from linreg.cli.report import WIDTH, aligned, figure, fits, shortened, signed, value_of
from linreg.model.terms import Term
from linreg.model.terms.row import Row, terms_in
from linreg.model.trained import Coefficient, Model
from linreg.plain.outcome import PlainTraining

MOST_OF_A_TERM = 6
MOST_THETAS = 40


def equation(model: Model) -> str:
    target = f"ln({model.target})" if model.equation.logged else model.target
    parts = [figure(model.equation.theta0, 6)] if model.spec.intercept else []
    for i, (name, theta) in enumerate(model.thetas.items()):
        part = f"{'-' if theta < 0 else '+'} {figure(abs(theta), 6)} * {name}"
        left = len(model.thetas) - i
        more = f"+ ... ({left:,} more)"
        if i and len(" ".join(["  ", target, *parts, part, more * (left > 1)])) >= WIDTH:
            parts.append(more)
            break
        parts.append(part)
    return f"  {target} = {' '.join(parts).removeprefix('+ ')}"


def table(training: PlainTraining, everything: bool) -> str:
    """Where there are too many to read, it keeps those that stand out most from their errors."""
    model = training.model
    terms = {name: term for term in model.terms for name in term.names()}
    rest, shown, counts = training.coefficients[model.spec.intercept :], set[str](), Counter[str]()
    for row in sorted(rest, key=lambda row: -abs(row.theta) / (row.std_error or 1)):
        counts[label := terms[row.name].label] += 1
        room = counts[label] <= MOST_OF_A_TERM and len(shown) < MOST_THETAS
        if everything or len(rest) <= MOST_THETAS or room:
            shown.add(row.name)
    listed = [row for row in rest if row.name in shown]
    error = "robust error" if model.spec.robust and not model.spec.groups else "std error"
    rows = [["term", "theta", error, "95% interval", "p-value", f"effect on {model.target}"]]
    rows += [[*_figures(row), ""] for row in training.coefficients[: model.spec.intercept]]
    rows += [[*_figures(row), _effect(training, terms[row.name], row.theta)] for row in listed]
    tables = [_filled(rows, range(6))]
    for first, second in (((0, 1, 2, 3, 4), (0, 5)), ((0, 1, 2, 4), (0, 3, 5))):
        if not fits(tables[0]):  # so, some columns get a table of their own
            tables = [_filled(rows, first), _filled(rows, second)]
    text = "\n\n".join(filter(None, tables))
    hidden = len(rest) - len(shown)
    return text + f"\n  ... and {hidden:,} less clear-cut: --all-thetas lists them" * bool(hidden)


def p_value(p: float) -> str:
    return "<0.001" if p < 0.001 else f"{p:.3f}"


def change(model: Model, difference: float) -> str:
    """A difference on the fitted scale, as people would put it."""
    if model.equation.logged:
        return signed(figure(100 * math.expm1(min(difference, 700)), 3)) + "%"
    return signed(figure(difference, 3))


def _filled(rows: list[list[str]], columns: Sequence[int]) -> str:
    """These columns, less those and the rows that have nothing to show."""
    rows = [row for row in rows if any(row[i] for i in columns[1:])]
    filled = [i for i in columns if any(row[i] for row in rows[1:])]
    left = (0, len(filled) - 1) if 5 in filled else (0,)
    return aligned([[row[i] for i in filled] for row in rows], left) if filled else ""


def _figures(row: Coefficient) -> list[str]:
    error = "" if row.std_error is None else figure(row.std_error, 3)
    interval = " to ".join(figure(end, 3) for end in row.interval or ())
    p = "" if row.p_value is None else p_value(row.p_value)
    return [shortened(row.name), figure(row.theta), error, interval, p]


def _effect(training: PlainTraining, term: Term, theta: float) -> str:
    """In plain words: the change in the target for a round step of the feature."""
    model, (name, *others) = training.model, term.columns()
    own = [each for each in model.terms if name in each.columns()]
    partners = [model.feature(other) for each in own for other in each.columns() if other != name]
    column, means = model.feature(name), training.study.means
    if others or term != own[0] or (column.levels and partners):
        return ""
    if column.levels:
        return f"{change(model, theta)} against {column.categories[0] or 'blank'}"
    step, typical = _step(column), means[name]
    row = {c.name: c.categories[0] if c.levels else means[c.name] for c in (column, *partners)}
    # A curve's slope depends on the place, so it is taken around the mean, within the range.
    reach = min(step, typical - column.low) / 2
    ends = (
        terms_in(Row(row | {name: typical + side * reach}), own, model.thetas) for side in (-1, 1)
    )
    rise = sum(t * (b - a) for t, a, b in zip(model.multipliers[1:], *ends, strict=True))
    slope = rise / (2 * reach or 1)
    unit = "day" + "s" * (step > 1) if column.dates else column.unit or name
    per = unit if step == 1 else f"{figure(step)} {unit}"
    words = f"{change(model, (slope if reach else theta) * step)} per {per}"
    if len(own) == 1 and term.label == name:
        return words
    curved = len(own) > len(partners) + 1 or term.label != name
    places = [column, *partners] if curved else partners
    at = (f"{c.name} {value_of(c, row[c.name], 3)}" for c in {c.name: c for c in places}.values())
    return f"{words}, at {', '.join(at)}"


def _step(column: Column) -> float:
    step = 10.0 ** math.floor(math.log10((column.high - column.low) / 4 or abs(column.high)))
    return max(step, 1) if column.low.is_integer() and column.high.is_integer() else step
