"""What was read, and what was left out."""

import os

from linreg.errors import listing
from linreg.extract import Account, Source
from linreg.model.trained import Model

MOST_CAUSES = 7
MOST_FILES = 3
_SEPARATORS = {";": "semicolons", "\t": "tabs", "|": "pipes", " ": "spaces"}


def what_was_read(account: Account) -> list[str]:
    sources = account.sources
    files = ", ".join(map(_described, sources[:MOST_FILES]))
    if len(sources) > MOST_FILES:
        ends = " to ".join(relative(sources[i].name) for i in (0, -1))
        files = f"{len(sources):,} files, {ends}"
    rows = account.used + account.dropped
    share = f", of which {account.used:,} are used" if account.dropped else ""
    first = f"Read {files}: {rows:,} row{'s' * (rows > 1)}{share}."
    first += " Left out:" * bool(account.losses)
    return [first, *causes(account.explained()), *account.notes[:4]]


def what_is_learnt(model: Model) -> str:
    features = []
    for column in model.features:
        kind = f"{len(column.categories)} categories" if column.levels else column.unit
        kind = "days" if column.is_date else kind
        features.append(column.name if kind in ("", column.name) else f"{column.name} ({kind})")
    target = (
        f"{model.target} ({model.schema.target_unit})" if model.schema.target_unit else model.target
    )
    weighted = f", weighted by {model.spec.weights}" if model.spec.weights else ""
    return f"Learning {target} from {listing(features, most=20)}{weighted}."


def what_was_skipped(reasons: dict[str, str]) -> list[str]:
    by_reason: dict[str, list[str]] = {}
    for name, reason in reasons.items():
        by_reason.setdefault(reason, []).append(name)
    skipped = [f"{listing(names)} ({reason})" for reason, names in by_reason.items()]
    return [f"Skipped {'; '.join(skipped)}."] if skipped else []


def causes(lines: list[str], most: int = MOST_CAUSES) -> list[str]:
    rest = len(lines) - most
    shown = lines if rest < 2 else [*lines[:most], f"and {rest:,} rarer causes"]
    return [f"  {line}" for line in shown]


def relative(path: str) -> str:
    return path.removeprefix(os.getcwd() + os.sep)


def _described(source: Source) -> str:
    """The file's name, and whatever about it was not plain CSV."""
    found = [f"sheet {source.sheet}"] if source.sheet else []
    if layout := source.layout:
        found += [_SEPARATORS[layout.sep]] if layout.sep in _SEPARATORS else []
        found += [source.encoding.replace("_", "-")] if "utf_8" not in source.encoding else []
        found += [] if layout.header_line else ["no header"]
        if layout.lines_above > bool(layout.header_line):
            header = f"header on {source.place([layout.header_line])}, " * bool(layout.header_line)
            found.append(f"{header}data from {source.place([layout.lines_above + 1])}")
    name = relative(source.name)
    return f"{name} ({'; '.join(found)})" if found else name
