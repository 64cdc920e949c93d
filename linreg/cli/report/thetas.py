"""The table of a plain model's thetas."""

import re
from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

from linreg.cli.report import aligned, figure, fits, wrapped
from linreg.cli.report.effects import effect
from linreg.errors import shortened
from linreg.model.plain_model import PlainModel
from linreg.model.records import Coefficient
from linreg.model.terms import Term
from linreg.model.terms.category import Category
from linreg.model.terms.product import Product
from linreg.plain.outcome import PlainTraining

MOST_OF_A_TERM = 12  # A term with more thetas than this gets only one line.
MOST_TERMS = 40
LONGEST_NAME = 36  # characters. A longer name gets a line to itself, above its figures.


class Line(NamedTuple):
    """One line of the table, with each cell as text."""

    name: str
    theta: str = ""
    error: str = ""
    interval: str = ""
    p_value: str = ""
    effect: str = ""
    says_more: bool = False  # whether the effect is more than the theta in other words


def table(training: PlainTraining, everything: bool) -> str:
    """Return the table of thetas as text, with their errors, intervals, p-values and effects.

    Unless `everything` is wanted, a long table keeps the terms that stand out most from their
    errors.
    """
    model = training.model
    coefficients = training.coefficients
    lines = [_line(coefficients[0])] if model.spec.intercept else []
    by_name = {row.name: row for row in coefficients[len(lines) :]}
    own = [[by_name[name] for name in term.names() if name in by_name] for term in model.terms]
    clearness = [max(map(_clearness, rows), default=0) for rows in own]
    clearest = sorted(range(len(own)), key=clearness.__getitem__, reverse=True)
    shown = clearest if everything else clearest[:MOST_TERMS]
    for i in sorted(shown):
        lines += _term_lines(training, model.terms[i], own[i], everything)

    error = "robust error" if model.spec.robust and not model.spec.groups else "std error"
    effects = f"effect on {shortened(model.target)}"
    header = Line("term", "theta", error, "95% interval", "p-value", effects)
    text = _laid_out(header, lines)
    hidden = len(own) - len(shown)
    if hidden:
        text += f"\n  ... and {hidden:,} terms that are less clear: --all-thetas lists them"
    elif not everything and max(map(len, own)) > MOST_OF_A_TERM:
        text += "\n  --all-thetas lists every theta."
    return text


def p_value(p: float | None) -> str:
    """Return a p-value as text to three decimals, "<0.001" if it is smaller, or "" for None."""
    if p is None:
        return ""
    return "<0.001" if p < 0.001 else f"{p:.3f}"


def _clearness(row: Coefficient) -> float:
    """Return a theta's size in standard errors, or its plain size if it has no error."""
    return abs(row.theta) / (row.std_error or 1)


def _term_lines(
    training: PlainTraining, term: Term, rows: list[Coefficient], everything: bool
) -> Iterator[Line]:
    """Yield the table's lines for one term.

    With several thetas, the first line has the term's F test.
    """
    model = training.model
    is_alone = len(rows) > MOST_OF_A_TERM and not everything
    if len(rows) > 1:
        yield _test_line(model, term, len(rows), is_alone)
    if is_alone:
        return
    levels = dict(zip(term.names(), _levels(term), strict=True))
    for row in sorted(rows, key=lambda row: _natural_order(row.name)):
        words = effect(model, training.study, term, row.theta)
        line = _line(row)._replace(effect=words.text, says_more=words.says_more)
        if len(rows) > 1:  # the term's line has named the baseline
            says_more = line.says_more and model.equation.logged
            line = line._replace(name="  " + (levels[row.name] or "blank"), says_more=says_more)
        yield line


def _levels(term: Term) -> list[str]:
    """Return a label for each of a term's thetas: its categories, without their columns' names."""
    if isinstance(term, Product):
        pairs = product(_levels(term.left), _levels(term.right))
        return [", ".join(filter(None, pair)) for pair in pairs]
    return term.levels if isinstance(term, Category) else [""]


def _test_line(model: PlainModel, term: Term, thetas: int, is_alone: bool) -> Line:
    """Return the heading line of a term with several thetas, with its F test if it has one."""
    label = term.label
    if not isinstance(term, Category):
        name = f"{label} ({thetas:,} thetas)"
    elif is_alone:
        name = f"{label} ({len(term.levels) + 1:,} values)"
    else:
        name = f"{label}, against {term.baseline or 'blank'}"
    test = model.tests.get(term.label)
    if not test or test.f is None:
        return Line(name)
    return Line(name, theta=f"F = {figure(test.f, 3)}", p_value=p_value(test.p_value))


def _natural_order(name: str) -> list[tuple[str, int]]:
    """Return a key that sorts names by the value of their numbers, so that firm=2 is before
    firm=10.
    """
    runs = re.findall(r"([^0-9]*)([0-9]{0,18})", name.casefold())
    return [(text, int(digits or -1)) for text, digits in runs]


def _line(row: Coefficient) -> Line:
    ends = [figure(end, 3) for end in row.interval or ()]
    return Line(
        row.name,
        theta=figure(row.theta),
        error="" if row.std_error is None else figure(row.std_error, 3),
        interval=" to ".join(ends),
        p_value=p_value(row.p_value),
    )


def _laid_out(header: Line, lines: list[Line]) -> str:
    """Return the table of thetas as one text, with the header and the lines in aligned columns.

    If that is too wide, the column of effects is dropped, and those that say more than their theta
    go under their lines. If it is still too wide, the confidence intervals are dropped.
    """
    fields = [name for name in Line._fields[:-1] if any(getattr(line, name) for line in lines)]
    fitting = [line if len(line.name) <= LONGEST_NAME else line._replace(name="") for line in lines]

    def as_text(fields: list[str]) -> str:
        rows = [[getattr(line, name) for name in fields] for line in (header, *fitting)]
        words = [i for i, name in enumerate(fields) if name in ("name", "effect")]
        return aligned(rows, left=words)

    for needless in ("effect", "interval"):
        if not fits(as_text(fields)):
            fields = [name for name in fields if name != needless]
    heading, *figures = as_text(fields).split("\n")
    texts = [heading]
    for line, own_figures in zip(lines, figures, strict=True):
        if len(line.name) > LONGEST_NAME:
            texts.append(wrapped(f"  {line.name}"))
        texts.append(own_figures)
        if line.says_more and "effect" not in fields:
            texts.append(wrapped(f"      {line.effect}"))
    return "\n".join(filter(None, texts))
