"""Judge one column by its name and its tally: what kind it is, and whether it can be a feature."""

import re

from linreg.cells.column import Column
from linreg.cells.dates import century_of
from linreg.cells.names import words
from linreg.cells.notations import CLOCKS
from linreg.extract.columns.tally import MOST_CATEGORIES, Extent, Tally
from linreg.extract.files.source import UNNAMED

# The reasons for skipping a column that later steps tell apart.
DATES = "dates"
ID = "an id"
ROW_NUMBERS = "row numbers, unless -x names it"

FEWEST_ROW_NUMBERS = 10  # a shorter count from 1 may well be a measurement
FEWEST_SCATTERED_IDS = 100  # with fewer rows, a range wider than their count says little
# A plain model skips a column with a greater share of bad cells, as each costs a row.
MOST_UNUSABLE = 1 / 4
# Text with more distinct values for each row is free text, since few values repeat.
MOST_DISTINCT = 1 / 2
_UNNAMED_IN_R = "..."
_ID = re.compile(
    r"(.* )?(id|uuid|guid)|id .*|vin|row ?(name|id)s?|unnamed : \d+|index level \d+"
    r"|(s|sr|sl|serial|row|order|item|invoice|listing|ref|stock|lot|customer) ?(no|nr|num|number)"
)
_MAYBE_ID = re.compile(r"index|idx|#|serial|obs|rows?|no|nr")  # or a gas, or a price index
_STEPS = re.compile(  # what people do measure in steps of one
    r"\b(day|week|month|quarter|year|period|time|t|trend|age|hour|dose|level|size|exper\w*)s?\b"
)


def column_for(name: str, tally: Tally, categorical: bool, dates: str | None) -> Column:
    """Return a Column that says whether to read these cells as dates, numbers, categories or text.

    It has categories only for a tick box, which is one value beside blanks. `categorical` rules out
    dates and numbers. `dates` is the order of day and month that --dates gave, if any.
    """
    if not categorical and tally.holds_dates(name):
        order = dates or tally.order or "ymd"
        century = century_of(tally.short_years)
        return Column(name, "date", dates=order, century=century, language=tally.language(name))

    # One value beside blanks is a tick.
    has_blanks = tally.count("empty") > 1
    if has_blanks and len(tally.values) == 1 and (not tally.numeric or "1" in tally.values):
        return Column(name, "category", ["", *tally.values])
    # Ones beside blanks may be ticks too, but only a pass that reads them as text finds values.
    all_ones = tally.span and tally.span.low == tally.span.high == 1
    may_be_ticks = has_blanks and all_ones and not tally.values
    if tally.numeric and not (categorical or may_be_ticks):
        return as_numbers(name, tally)
    return Column(name, "text")


def as_numbers(name: str, tally: Tally) -> Column:
    """Return the description of a column that is read as numbers, with its unit
    and missing codes.
    """
    span = tally.span or Extent()
    notation = tally.notation
    unit = "h" if notation in CLOCKS else tally.unit
    return Column(name, unit=unit, low=span.low, notation=notation, high_codes=tally.high_codes)


def as_written_here(column: Column, tally: Tally, dates: str | None) -> Column:
    """Return a trained model's column, with this table's own date order, language or notation."""
    if column.is_date:
        language = tally.language(column.name) or column.language
        return column._replace(dates=dates or tally.order or column.dates, language=language)
    if column.is_text or column.notation:
        return column
    notation = tally.notation
    if notation in CLOCKS:  # The model learnt from hours, so 37:30 is taken for those.
        return column._replace(notation="h:mm") if column.unit == "h" else column
    return column._replace(notation=notation)


def is_id(name: str) -> bool:
    """Return whether a column's name marks it as an identifier, or it has no name."""
    return name.startswith((UNNAMED, _UNNAMED_IN_R)) or bool(_ID.fullmatch(_spaced(name)))


def is_free_text(tally: Tally) -> bool:
    """Return whether a column is text with too many distinct values to be categories."""
    return not tally.mostly_numbers and len(tally.values) > MOST_CATEGORIES


def why_skipped(column: Column, tally: Tally, first: bool) -> str | None:
    """Return the reason, in words, why a plain model would not use the column; or None if it would.

    Only a `first` column can be row numbers.
    """
    if _is_dates(column, tally):
        return DATES
    rows = tally.forms.total()
    distinct = len(tally.values)
    if column.is_numeric:
        if _is_index(column, tally):
            return ID
        if first and _is_row_numbers(column, tally):
            return ROW_NUMBERS
        unusable = rows - tally.readable(column.name)
        unusable += sum(tally.codes[code] for code in column.missing_codes if code in tally.codes)
    elif distinct > MOST_CATEGORIES:
        return f"free text: over {MOST_CATEGORIES} values"
    else:
        unusable = tally.count("empty")
    if unusable > MOST_UNUSABLE * rows and column.kind != "category":  # a tick's blank is a value
        return f"{unusable / rows:.0%} empty or unreadable"
    if column.kind == "text" and distinct > MOST_DISTINCT * rows:
        return f"free text: {distinct} values in {rows} rows"
    return None


def _is_dates(column: Column, tally: Tally) -> bool:
    """Return whether a column holds dates or times, even if it was read as text or numbers."""
    if column.is_date or column.notation in CLOCKS:
        return True
    if column.is_text:
        return tally.count("date") > tally.count("text", "number")
    like_day_numbers = tally.says("whole") == tally.count("number") > 0  # as in a spreadsheet
    return like_day_numbers and "date" in _spaced(column.name).split()


def _is_index(column: Column, tally: Tally) -> bool:
    """Return whether the column has a name like "No.", over whole numbers that seem never to
    repeat.
    """
    if not _MAYBE_ID.fullmatch(_spaced(column.name)) or not _all_whole(tally):
        return False
    span = tally.span or Extent()
    scattered = span.high - span.low > tally.count("number") >= FEWEST_SCATTERED_IDS
    return span.rising or span.consecutive or scattered


def _is_row_numbers(column: Column, tally: Tally) -> bool:
    """Return whether a column only counts the rows, and is not named like something measured in
    steps.
    """
    if tally.count("number") < FEWEST_ROW_NUMBERS or _STEPS.search(_spaced(column.name)):
        return False
    span = tally.span or Extent()
    counts_up = span.consecutive and span.low in (0, 1)
    from_r = column.name == "X" and _all_whole(tally)  # with gaps, where rows were filtered
    return span.rising and (counts_up or from_r)


def _all_whole(tally: Tally) -> bool:
    return tally.says("small", "whole") == tally.count("number")


def _spaced(name: str) -> str:
    """Return a name as lower-case words with spaces, so that `carId` and `car_id` give "car id"."""
    return " ".join(words(name))
