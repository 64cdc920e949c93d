"""What was read, and what was left out."""

import os
from collections.abc import Iterator

from linreg.cells.column import Column
from linreg.errors import counted, listing
from linreg.extract import Account, Source
from linreg.model.trained import Model

MOST_CAUSES = 7
MOST_FILES = 3
MOST_NOTES = 4
_SEPARATORS = {";": "semicolons", "\t": "tabs", "|": "pipes", " ": "spaces"}


def what_was_read(account: Account, quotes: bool = True) -> list[str]:
    """Return the lines on the files and the rows left out. With `quotes`, they show bad cells."""
    sources = account.sources
    if len(sources) > MOST_FILES:
        files = f"{len(sources):,} files, {_name(sources[0])} to {_name(sources[-1])}"
    else:
        files = ", ".join(map(_with_its_form, sources))
    line = f"Read {files}: {counted(account.used + account.dropped, 'row')}"
    line += f", of which {account.used:,} are used." if account.dropped else "."
    if account.losses:
        line += " Left out:"
    return [line, *causes(account.explained(quotes=quotes)), *account.notes[:MOST_NOTES]]


def what_is_learnt(model: Model) -> str:
    """Return a sentence that names the target and the features, with their units or kinds."""
    features = listing(list(map(_with_its_kind, model.features)), most=20)
    line = f"Learning {_with_its_kind(model.target_column)} from {features}"
    return f"{line}, weighted by {model.spec.weights}." if model.spec.weights else f"{line}."


def what_was_skipped(reasons: dict[str, str]) -> list[str]:
    """Return a list with one sentence on the skipped columns and their reasons, or
    an empty list.
    """
    by_reason: dict[str, list[str]] = {}
    for name, reason in reasons.items():
        by_reason.setdefault(reason, []).append(name)
    skipped = [f"{listing(names)} ({reason})" for reason, names in by_reason.items()]
    return [f"Skipped {'; '.join(skipped)}."] if skipped else []


def causes(lines: list[str], most: int = MOST_CAUSES) -> list[str]:
    """Return the first `most` lines indented, and then one like "and 3 rarer causes" for the rest.

    If only one line would be left over, it is shown instead.
    """
    rest = len(lines) - most
    shown = lines if rest < 2 else [*lines[:most], f"and {rest:,} rarer causes"]
    return [f"  {line}" for line in shown]


def _with_its_kind(column: Column) -> str:
    """Return a column's name, followed in brackets by its unit or its number of categories.

    A date's unit is days. The name stands alone if it has neither, or if it is the unit itself.
    """
    kind = column.unit
    if column.is_date:
        kind = "days"
    elif column.levels:
        kind = f"{len(column.levels)} categories"
    return column.name if kind in ("", column.name) else f"{column.name} ({kind})"


def _name(source: Source) -> str:
    return source.name.removeprefix(os.getcwd() + os.sep)


def _with_its_form(source: Source) -> str:
    """Return a file's name, followed in brackets by whatever about it was not plain CSV."""
    oddities = "; ".join(_oddities(source))
    return f"{_name(source)} ({oddities})" if oddities else _name(source)


def _oddities(source: Source) -> Iterator[str]:
    """Yield a short phrase for each way in which a file was not plain CSV, such as "semicolons"."""
    if source.sheet:
        yield f"sheet {source.sheet}"
    layout = source.layout
    if not layout:
        return
    if layout.sep in _SEPARATORS:
        yield _SEPARATORS[layout.sep]
    if "utf_8" not in source.encoding:
        yield source.encoding.replace("_", "-")
    data = f"data from {source.cite([layout.lines_above + 1])}"
    if not layout.header_line:
        yield "no header"
        if layout.lines_above:
            yield data
    elif layout.lines_above > 1:
        yield f"header on {source.cite([layout.header_line])}, {data}"
