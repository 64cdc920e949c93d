"""How a column is read, and whether a plain model would use it unasked."""

import re

from linreg.cells.column import Column
from linreg.cells.names import words
from linreg.extract.columns.tally import MOST_CATEGORIES, Span, Tally

DATES, ID, ROW_NUMBERS = "dates", "an id", "row numbers, unless -x names it"
FEWEST_ROW_NUMBERS = 10
_ID = re.compile(
    r"(.* )?(id|uuid|guid)|id .*|vin|row ?(name|id)s?|unnamed : \d+|index level \d+"
    r"|(s|sr|sl|serial|row|order|item|invoice|listing|ref|stock|lot|customer) ?(no|nr|num|number)"
)
_MAYBE_ID = re.compile(r"index|idx|#|serial|obs|rows?|no|nr")  # or a gas, or a price index
_STEPS = re.compile(  # what people do measure in steps of one
    r"\b(day|week|month|quarter|year|period|time|t|trend|age|hour|dose|level|size|exper\w*)s?\b"
)


def column_for(name: str, tally: Tally, categorical: bool, dates: str | None) -> Column:
    if not categorical and tally.holds_dates(name):
        return Column(name, dates=tally.order or dates or "ymd")
    blanks = tally.count("empty") > 1
    if blanks and len(tally.values) == 1 and (not tally.numeric or "1" in tally.values):
        return Column(name, ["", *tally.values])  # a tick, or a blank
    ticks = blanks and not tally.values and tally.span and tally.span[:2] == (1, 1)
    if tally.numeric and not (categorical or ticks):
        return as_numbers(name, tally)
    return Column(name, [])


def as_numbers(name: str, tally: Tally) -> Column:
    return Column(name, unit=tally.unit, low=(tally.span or Span()).low)


def is_id(name: str) -> bool:
    return name.startswith(("(column ", "...")) or bool(_ID.fullmatch(" ".join(words(name))))


def is_free_text(tally: Tally) -> bool:
    return not tally.mostly_numbers and len(tally.values) > MOST_CATEGORIES


def why_skipped(column: Column, tally: Tally, first: bool) -> str | None:
    rows, name = tally.forms.total(), " ".join(words(column.name))
    if column.dates or (
        column.levels is not None and tally.count("date") > tally.count("text", "number")
    ):
        return DATES
    if column.levels is None:
        if "date" in name.split() and tally.says("whole") == tally.count("number") > 0:
            return DATES  # as a spreadsheet's day numbers
        if reason := _counts_rows(column, name, tally, first):
            return reason
    elif len(tally.values) > MOST_CATEGORIES:
        return f"free text: over {MOST_CATEGORIES} values"
    unusable = rows - tally.readable(column.name) if column.levels is None else tally.count("empty")
    if 4 * unusable > rows and not column.levels:
        return f"{unusable / rows:.0%} empty or unreadable"
    if column.levels == [] and 2 * len(tally.values) > rows:
        return f"free text: {len(tally.values)} values in {rows} rows"
    return None


def _counts_rows(column: Column, name: str, tally: Tally, first: bool) -> str | None:
    span, count = tally.span or Span(), tally.count("number")
    whole = tally.says("small", "whole") == count
    never_repeats = span.rising or span.consecutive or span.high - span.low > count >= 100
    if whole and never_repeats and _MAYBE_ID.fullmatch(name):
        return ID
    from_r = column.name == "X" and whole and span.rising  # with gaps, where rows were filtered
    counts = from_r or (span.consecutive and span.rising and span.low in (0, 1))
    if counts and first and count >= FEWEST_ROW_NUMBERS and not _STEPS.search(name):
        return ROW_NUMBERS
    return None
