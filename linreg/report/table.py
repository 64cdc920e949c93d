"""The report of a file of estimates."""

import io
import shutil
import sys
from typing import BinaryIO

from linreg.estimates import ADDED, Written
from linreg.model import Model
from linreg.report import note, printable, say
from linreg.report.estimates import outside
from linreg.report.reading import left_out


def report_rows(
    model: Model, written: Written, path: str | None, held: BinaryIO, as_json: bool
) -> None:
    """`held` has the rows, unless they went to `path`."""
    account = written.account
    held.seek(0)
    rows = account.used + account.dropped
    if as_json:
        say(f'{{"rows": {rows}, "estimated": {account.used}', end="" if not path else "}\n")
        say("" if path else ', "estimates": [', end="")
    if sys.stdout.isatty():  # cells may hold what a terminal would obey
        for line in io.TextIOWrapper(held, "utf-8"):
            print(*map(printable, line.split("\t")), sep="\t", end="")
    else:
        shutil.copyfileobj(held, sys.stdout.buffer)
    if as_json and not path:
        say("]}")
    if path and not as_json:
        say(f"Wrote {path}: {rows:,} rows, {account.used:,} with an estimate.")
    if account.losses:
        note("\n".join(["No estimate for:", *left_out(account)]))
    for close_call in account.notes[:2]:
        note(close_call)
    if tuple(written.added) != ADDED:
        note(f"The usual names were taken, so the new columns are {', '.join(written.added)}.")
    if model.why_no_range:
        note(f"The range is undefined: {model.why_no_range}.")
    for column in model.features:
        if count := written.outside[column.name]:
            note(f"{outside(column)}, in {count:,} of the rows.")
