"""Text for people, in 80 columns. Our own words are ASCII, so that any console can show them."""

import json
import math
import re
import sys
from collections.abc import Callable
from typing import Any

from linreg.cells.column import Column
from linreg.cells.dates import written
from linreg.cells.names import printable

WIDTH = 80
CENTS_BELOW = 100_000
# Kept on one line, for the eye and for grep.
_PHRASES = (
    r"\b(lines?|rows?) \d|\d (epochs?|rows?)|below zero|outside the training range|\d to -?\d"
)


def say(text: str = "", end: str = "\n") -> None:
    print(printable(text), end=end, flush=True)


def note(text: str, end: str = "\n") -> None:
    print(printable(text), end=end, file=sys.stderr, flush=True)


def say_json(fields: dict[str, Any]) -> None:
    print(json.dumps(fields, indent=2, allow_nan=False))


def teller(as_json: bool, output: str | None) -> Callable[[str], None]:
    """A report steps aside to standard error when standard output has JSON, or a table."""
    from linreg.output.files import stream_of

    return note if as_json or (output and stream_of(output) == 1) else say


def wrapped(*paragraphs: str) -> str:
    if all(len(text) <= WIDTH for text in paragraphs):
        return "\n".join(paragraphs)
    from textwrap import TextWrapper

    wrapper = TextWrapper(WIDTH, break_long_words=False, break_on_hyphens=False)
    lines = []
    for text in map(printable, paragraphs):
        wrapper.subsequent_indent = "    " if text.startswith(" ") else "  "
        text = re.sub(_PHRASES, lambda phrase: phrase[0].replace(" ", "\xa0"), text)
        lines.append(wrapper.fill(text).replace("\xa0", " "))
    return "\n".join(lines)


def figure(value: float, digits: int = 4, decimals: int = 0) -> str:
    """At least so many significant digits and decimals, and an exponent only at the extremes."""
    if not math.isfinite(value) or (value and not 1e-5 <= abs(value) < 1e15):
        return f"{value:.{digits - 1}e}"
    needed = digits - 1 - math.floor(math.log10(abs(value))) if value else 0
    whole, _, fraction = f"{value + 0.0:,.{max(needed, decimals)}f}".partition(".")
    return f"{whole}.{fraction.rstrip('0').ljust(decimals, '0')}".rstrip(".")


def amount(value: float) -> str:
    """A value of the target."""
    return figure(value, decimals=2 * (abs(value) < CENTS_BELOW))


def plain(value: float, digits: int = 10) -> str:
    """A value of a feature, which may be a year: 2014, not 2,014."""
    return figure(value, digits).replace(",", "" if abs(value) < 10_000 else ",")


def span(column: Column) -> str:
    """A feature's range, with its own decimal mark: people type what they are shown."""
    if column.is_date:
        return f"{written(column.low)} to {written(column.high)}"
    text = f"{plain(column.low)} to {plain(column.high)}"
    return text.replace(",", " ").replace(".", ",") if column.decimal == "," else text


def value_of(column: Column, value: float | str, digits: int) -> str:
    if isinstance(value, str):
        return value
    return written(value // 1) if column.is_date else plain(value, digits)


def duration(days: float) -> str:
    """In the largest unit of which there are nearly two."""
    for unit, length in (("years", 365.25), ("months", 30.44), ("days", 1)):
        if days > 1.9 * length:
            return f"{days / length:,.0f} {unit}"
    return f"{figure(24 * days, 2)} hours"


def signed(text: str) -> str:
    return text if text.startswith("-") else "+" + text


def shortened(text: str, most: int = 40) -> str:
    return text if len(text) <= most else text[: most - 3] + "..."


def aligned(rows: list[list[str]], left: tuple[int, ...] = (0,)) -> str:
    """Rows as indented columns."""
    rows = [list(map(printable, row)) for row in rows]
    widths = [max(map(len, cells)) for cells in zip(*rows, strict=True)]
    lines = (
        "  ".join(
            c.ljust(widths[i]) if i in left else c.rjust(widths[i]) for i, c in enumerate(row)
        )
        for row in rows
    )
    return "\n".join(f"  {line}".rstrip() for line in lines)


def fits(text: str) -> bool:
    return max(map(len, text.splitlines())) <= WIDTH


def command(script: str) -> str:
    """How the user would run one of the scripts, given how they ran this one."""
    return f"python {script}.py" if sys.argv[0].endswith(".py") else f"linreg-{script}"
