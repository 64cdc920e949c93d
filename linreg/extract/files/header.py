"""Find which of a file's first rows is the header, and where the data starts."""

import re
from collections.abc import Iterable
from itertools import pairwise
from typing import NamedTuple

from linreg.cells.names import fold, tidy
from linreg.cells.numbers import is_unit, unit_key
from linreg.extract.columns.forms import form

Fields = list[str]  # of a row
Cells = tuple[str, ...]  # of a column

# These samples are enough to judge by, and quick on a table of any size.
_SAMPLED_ROWS = 30
_SAMPLED_COLUMNS = 50
_HEADER_ROWS = 20  # how far down to look, where no row of numbers shows the data's start
_COMPARED_ROWS = 3  # This many rows are checked below a header of numbers, in case they are alike.

# Such as (net), °C, m/s, kW and MPa, or the --- under a Markdown header.
_UNIT_LIKE = re.compile(r"[(\[°].*|.{1,3}/.{1,5}|[kmcμn]?([vawnj]|hz|pa|mol|s)|k|:?-+:?")
_NAME_LIKE = re.compile(
    r"(?<![a-z])(name|id|date|year|km|price|cost|value|amount|type|[xy])(?![a-z])"
)
_SHORT_INTEGER = re.compile(r"[0-9]{1,4}")
_YEARS = range(1900, 2101)  # that could name a column


class _Merit(NamedTuple):
    """How much a row looks like a header. Greater is better, and the earlier fields decide."""

    expected_names: int
    minus_values: int  # the count of its numbers, dates and missing values, negated
    is_not_units: bool
    is_not_comment: bool
    distinct_names: int
    has_common_name: bool


def sampled_columns(rows: list[Fields], width: int) -> list[Cells]:
    """Return a tuple of cells for each column, from the later full rows, which are
    clear of titles.
    """
    full = [row for row in rows if len(row) == width and is_row(row)]
    later_half = full[len(full) // 2 :]
    return list(zip(*later_half[-_SAMPLED_ROWS:], strict=True))


def units_by_numeric_column(columns: list[Cells]) -> dict[int, set[str]]:
    """Return the set of units that occur in each mostly numeric column, keyed by the column's
    index.
    """
    units = {}
    for i, cells in enumerate(columns[:_SAMPLED_COLUMNS]):
        forms = list(map(form, cells))
        kinds = [its.kind for its in forms]
        if kinds.count("number") >= max(1, kinds.count("text") + kinds.count("date")):
            units[i] = {""} | {its.unit for its in forms}
    return units


def header_and_start(
    rows: list[Fields],
    columns: list[Cells],
    units: dict[int, set[str]],
    expected: set[str],
    no_header: bool,
) -> tuple[int | None, int]:
    """Return the index of the header's row, or None if there is none, and that of the first data
    row.

    The header is the row of most merit above the first row of numbers. `columns` has a sample of
    each column's cells, `units` has a key for each column of numbers, and `expected` holds folded
    names that the header is likely to have.
    """
    columns_in_use = sum(map(_is_half_filled, columns))

    def is_data(i: int) -> bool:
        row = rows[i]
        if not no_header:
            if has_expected_name(row, expected):
                return False
            if _is_header_of_numbers(row, below=rows[i + 1 : i + 1 + _COMPARED_ROWS]):
                # Below another header, these are numbers after all.
                return any(_could_be_header(above, columns_in_use) for above in rows[:i])
        is_wide_enough = 2 * len(row) > len(columns)
        return is_wide_enough and (_is_mostly_numbers(row, units) or _is_dated_gap(row, units))

    first_data = next(filter(is_data, range(len(rows))), None)
    candidates = rows[:_HEADER_ROWS] if first_data is None else rows[:first_data]
    merits = {}
    for i, row in enumerate(candidates):
        if _could_be_header(row, columns_in_use):
            merits[i] = _merit(row, expected, columns_in_use)
    if no_header or not merits:
        return None, min(merits, default=first_data or 0)

    best = max(merits.values())
    tied = [i for i in merits if merits[i] == best]
    if first_data is None:
        return tied[0], tied[0] + 1
    header = tied[-1]  # the nearest to the data
    while header - 1 in tied:  # the lower of two neighbours is a row with no numbers
        header -= 1
    start = header + 1
    while start < first_data and _is_under_header(rows[start], units):
        start += 1
    return header, start


def has_expected_name(cells: list[str], expected: set[str]) -> bool:
    return not expected.isdisjoint(map(fold, cells))


def units_in(rows: list[Fields]) -> dict[int, str]:
    """Return a dict from a column's index to the unit that these rows give it, such as "km".

    The rows are those between the header and the data. A column with no unit is left out.
    """
    units = {}
    for row in rows:
        for i, cell in enumerate(row):
            unit = unit_key(tidy(cell).strip("()[]:- "))
            if unit:
                units[i] = unit
    return units


def is_row(row: Fields) -> bool:
    """Return whether a row is neither empty nor a comment."""
    return bool(filled_width(row)) and not row[0].startswith("# ")


def filled_width(row: Fields) -> int:
    """Return how many fields a row has, not counting empty ones at its end."""
    width = len(row)
    while width and not tidy(row[width - 1]):
        width -= 1
    return width


def _cells_at(row: Fields, columns: Iterable[int]) -> dict[int, str]:
    return {i: row[i] for i in columns if i < len(row)}


def _is_half_filled(cells: Cells) -> bool:
    filled = [cell for cell in cells if cell.strip()]
    return 2 * len(filled) >= len(cells)


def _is_mostly_numbers(row: Fields, units: dict[int, set[str]]) -> bool:
    """Return whether a row has more numbers than text in the numeric columns.

    A number with a new unit counts as text, so that "2022 Sales" is a name, and not 2,022 sales.
    """
    kinds = []
    for i, cell in _cells_at(row, units).items():
        cell_form = form(cell)
        kinds.append(cell_form.kind if cell_form.unit in units[i] else "text")
    return kinds.count("number") > kinds.count("text")


def _is_dated_gap(row: Fields, units: dict[int, set[str]]) -> bool:
    """Return whether a row has a date, and marks all its numbers as missing, as NaN does."""
    kinds = {form(cell).kind for cell in _cells_at(row, units).values()} - {"empty"}
    return kinds == {"missing"} and any(form(cell).kind == "date" for cell in row)


def _could_be_header(row: Fields, columns_in_use: int) -> bool:
    """Return whether a row has enough filled cells to name half of the columns.

    A lone cell is a title, unless the table has one column.
    """
    filled = [bool(tidy(cell)) for cell in row]
    names = sum(filled)
    if names > 1:
        return 2 * names >= columns_in_use
    beside_row_numbers = filled == [False, True]
    return 2 * names > columns_in_use or beside_row_numbers


def _merit(row: Fields, expected: set[str], columns_in_use: int) -> _Merit:
    """Return how much a row looks like a header, as a tuple that is greater for a likelier one."""
    cells = [fold(cell) for cell in row if fold(cell)]
    values = sum(form(cell).kind in ("number", "date", "missing") for cell in cells)
    enough_names = max(2, columns_in_use - 1)  # row numbers may have no name
    is_caption = cells[0].endswith(":")  # as in "Date:", above the table
    return _Merit(
        expected_names=len(expected.intersection(cells)),
        minus_values=-values,
        is_not_units=not _are_units(row),
        is_not_comment=is_row(row),
        distinct_names=min(len(set(cells)), enough_names),
        has_common_name=any(map(_NAME_LIKE.search, cells)) and not is_caption,
    )


def _is_under_header(row: Fields, numeric: Iterable[int]) -> bool:
    """Return whether a row is empty, or holds units in the numeric columns, and so is
    not yet data.
    """
    if not filled_width(row):
        return True
    cells = _cells_at(row, numeric).values()
    stated = [cell for cell in cells if tidy(cell) and cell.strip() != "-"]
    all_text = all(form(cell).kind == "text" for cell in stated if cell.strip(":- "))
    if not stated or not all_text:
        return False
    return _are_units(row) or (len(stated) > 1 and any(map(is_unit, stated)))


def _are_units(row: Fields) -> bool:
    cells = filter(None, map(fold, row))
    return all(is_unit(cell) or _UNIT_LIKE.fullmatch(cell) for cell in cells)


def _is_header_of_numbers(row: Fields, below: list[Fields]) -> bool:
    """Return whether a row counts up like years or column numbers, while the rows below
    it do not.
    """
    return _counts_up(row) and not any(map(_counts_up, below))


def _counts_up(row: Fields) -> bool:
    """Return whether a row's numbers are rising years at most a decade apart, or pandas'
    0, 1, 2.
    """
    numbers = [cell.strip() for cell in row if form(cell).kind == "number"]
    if len(numbers) < 2 or not all(map(_SHORT_INTEGER.fullmatch, numbers)):
        return False
    run = list(map(int, numbers))
    if run[0] in _YEARS and run[-1] in _YEARS:
        return all(0 < later - earlier <= 10 for earlier, later in pairwise(run))
    return len(run) > 2 and run == list(range(len(run)))
