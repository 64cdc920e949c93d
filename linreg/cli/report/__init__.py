"""Text for people, in 80 columns. Our own words are ASCII, so that any console can show them."""

import json
import math
import re
import sys
from collections.abc import Callable, Collection
from typing import Any

from linreg.cells.column import Column
from linreg.cells.dates import written
from linreg.cells.names import printable
from linreg.cells.notations import CLOCKS, as_clock

WIDTH = 80
CENTS_BELOW = 100_000
WITHOUT_EXPONENT = (1e-5, 1e15)  # the sizes that are written out in full
NO_BREAK = "\xa0"
# These phrases are never broken across lines, so that they are easy to read and to search for.
_PHRASES = (
    r"\b(lines?|rows?) \d|\d (epochs?|rows?)|below zero|outside the training range|\d to -?\d"
    r"|p-value \S"
)


def say(text: str = "", end: str = "\n") -> None:
    """Print text on standard output, with control characters escaped."""
    print(printable(text), end=end, flush=True)


def note(text: str, end: str = "\n") -> None:
    """Print text on standard error, with control characters escaped."""
    print(printable(text), end=end, file=sys.stderr, flush=True)


def say_json(fields: dict[str, Any]) -> None:
    print(json.dumps(fields, indent=2, allow_nan=False))


def teller(as_json: bool, *outputs: str | None) -> Callable[[str], None]:
    """Return the function that prints the report: `say`, or `note` if JSON or a table takes
    standard output.
    """
    from linreg.output.files import STDOUT, stream_of

    has_a_table = any(output and stream_of(output) == STDOUT for output in outputs)
    return note if as_json or has_a_table else say


def wrapped(*paragraphs: str) -> str:
    """Return the paragraphs as one text, each on new lines and wrapped to 80 columns."""
    if all(len(text) <= WIDTH for text in paragraphs):
        return "\n".join(paragraphs)
    from textwrap import TextWrapper

    wrapper = TextWrapper(WIDTH, break_long_words=False, break_on_hyphens=False)
    lines = []
    for text in map(printable, paragraphs):
        wrapper.subsequent_indent = "    " if text.startswith(" ") else "  "
        text = re.sub(_PHRASES, lambda phrase: phrase[0].replace(" ", NO_BREAK), text)
        lines.append(wrapper.fill(text).replace(NO_BREAK, " "))
    return "\n".join(lines)


def figure(value: float, digits: int = 4, decimals: int = 0) -> str:
    """Return a number as text with thousands separators, rounded to so many significant digits.

    It keeps all its whole digits, and at least so many `decimals`. Only an extreme size gets an
    exponent.
    """
    if value == 0:
        return f"{0:.{decimals}f}"
    smallest, largest = WITHOUT_EXPONENT
    if not smallest <= abs(value) < largest:
        return f"{value:.{digits - 1}e}"
    needed = digits - 1 - math.floor(math.log10(abs(value)))
    whole, _, fraction = f"{value:,.{max(needed, decimals)}f}".partition(".")
    fraction = fraction.rstrip("0").ljust(decimals, "0")
    return f"{whole}.{fraction}" if fraction else whole


def amount(value: float, notation: str = "") -> str:
    """Return a value of the target as text, like 6,784.97.

    Elapsed time is shown as its notation has it.
    """
    if notation in CLOCKS:
        return as_clock(value, notation)
    return figure(value, decimals=2 if abs(value) < CENTS_BELOW else 0)


def feature_figure(value: float, digits: int = 10) -> str:
    """Return a feature's value as text. Four digits get no separator, since they may be a year."""
    text = figure(value, digits)
    return text.replace(",", "") if abs(value) < 10_000 else text


def span(column: Column) -> str:
    """Return a feature's training range as text like "1 to 5".

    It uses the column's own decimal mark, since people type what they are shown.
    """
    if column.is_date:
        return f"{written(column.low)} to {written(column.high)}"
    if column.notation in CLOCKS:
        return (
            f"{as_clock(column.low, column.notation)} to {as_clock(column.high, column.notation)}"
        )
    text = f"{feature_figure(column.low)} to {feature_figure(column.high)}"
    return text.replace(",", " ").replace(".", ",") if column.decimal == "," else text


def value_of(column: Column, value: float | str) -> str:
    """Return a feature's value as text, with three more digits than all the column's values share.

    A city's latitudes, for example, share their first few.
    """
    if isinstance(value, str):
        return value
    if column.is_date:
        return written(value // 1)
    if column.notation in CLOCKS:
        return as_clock(value, column.notation)
    width = column.high - column.low
    shared = max(0, math.floor(math.log10(column.size / width))) if width else 0
    return feature_figure(value, shared + 3)


def duration(days: float) -> str:
    """Return a number of days as text like "9 months".

    The unit is the largest of years, months and days of which there are more than 1.9, or else
    hours.
    """
    for unit, length in (("years", 365.25), ("months", 30.44), ("days", 1)):
        if days > 1.9 * length:
            return f"{days / length:,.0f} {unit}"
    return f"{figure(24 * days, 2)} hours"


def signed(text: str) -> str:
    return text if text.startswith("-") else "+" + text


def aligned(rows: list[list[str]], left: Collection[int] = (0,)) -> str:
    """Return the rows as text in indented columns.

    All but the `left` ones are aligned to the right.
    """
    rows = [list(map(printable, row)) for row in rows]
    widths = [max(map(len, cells)) for cells in zip(*rows, strict=True)]
    lines = []
    for row in rows:
        line = ""
        for i, cell in enumerate(row):
            pad = str.ljust if i in left else str.rjust
            line += "  " + pad(cell, widths[i])
        lines.append(line.rstrip())
    return "\n".join(lines)


def fits(text: str) -> bool:
    """Return whether no line of the text is wider than 80 columns."""
    return max(map(len, text.splitlines())) <= WIDTH


def solver_and_rate(solver: str, rate: float | None) -> str:
    """Return how descent was run, like "sgd, rate 0.02"."""
    return f"{solver}, rate {rate:.3g}" if rate else solver


def command(script: str) -> str:
    """Return the command that runs one of the scripts, like "python train.py" or "linreg-train".

    It follows the way in which this script was run.
    """
    return f"python {script}.py" if sys.argv[0].endswith(".py") else f"linreg-{script}"
