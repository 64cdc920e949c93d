"""What was read, and what was left out."""

import os

from linreg.errors import listing
from linreg.extract.account import Account
from linreg.extract.sources import Source

MOST_CAUSES = 8
_SEPARATORS = {";": "semicolons", "\t": "tabs", "|": "pipes", " ": "spaces"}


def what_was_read(account: Account) -> list[str]:
    files = listing(list(map(_described, account.sources)), most=4)
    rows = account.used + account.dropped
    share = f", of which {account.used:,} are used" if account.dropped else ""
    first = f"Read {files}: {rows:,} row{'s' * (rows > 1)}{share}."
    return [first + " Left out:" * bool(account.losses), *left_out(account), *account.notes[:2]]


def left_out(account: Account) -> list[str]:
    lines = account.explained()
    if len(lines) > MOST_CAUSES:
        counts = sorted((loss.count for loss in account.losses.values()), reverse=True)
        rest = counts[MOST_CAUSES - 1 :]
        lines[MOST_CAUSES - 1 :] = [f"{sum(rest):,} rows: {len(rest):,} rarer causes"]
    return [f"  {line}" for line in lines]


def shortened(path: str) -> str:
    return path.removeprefix(os.getcwd() + os.sep)


def _described(source: Source) -> str:
    """The file's name, and whatever about it was not plain CSV."""
    found = [f"sheet {source.sheet}"] if source.sheet else []
    if layout := source.layout:
        found += [_SEPARATORS[layout.sep]] if layout.sep in _SEPARATORS else []
        found += [source.encoding.replace("_", "-")] if "utf_8" not in source.encoding else []
        found += [] if layout.header_line else ["no header"]
        if layout.lines_above > bool(layout.header_line):
            header = (
                f"header on {source.place([layout.header_line])}, " if layout.header_line else ""
            )
            found.append(f"{header}data from {source.place([layout.lines_above + 1])}")
    name = shortened(source.name)
    return f"{name} ({'; '.join(found)})" if found else name
