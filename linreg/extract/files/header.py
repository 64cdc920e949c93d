"""Which of a file's first rows is the header, and where the data starts."""

import re
from collections import Counter
from collections.abc import Iterable
from itertools import pairwise

from linreg.cells.names import fold, tidy
from linreg.cells.numbers import is_unit, unit_key
from linreg.extract.columns.forms import form

Fields = list[str]
_UNIT_LIKE = re.compile(r"[(\[°].*|.{1,3}/.{1,5}|[kmcμn]?([vawnj]|hz|pa|mol|s)|k|:?-+:?")
_NAME_LIKE = re.compile(
    r"(?<![a-z])(name|id|date|year|km|price|cost|value|amount|type|[xy])(?![a-z])"
)


def numeric_columns(rows: list[Fields], width: int) -> dict[int, set[str]]:
    """The units met in each column of numbers."""
    units = {}
    for i, cells in enumerate(_later_columns(rows, width)[:50]):
        count = Counter(form(cell).kind for cell in cells)
        if count["number"] >= max(1, count["text"] + count["date"]):
            units[i] = {""} | {form(cell).unit for cell in cells}
    return units


def header_and_start(
    rows: list[Fields], width: int, units: dict[int, set[str]], expected: set[str], no_header: bool
) -> tuple[int | None, int]:
    """The index of the header, if there is one, and of the first row of data."""
    later = _later_columns(rows, width)
    in_use = sum(2 * sum(map(bool, map(str.strip, cells))) >= len(cells) for cells in later)

    def kinds(row: Fields) -> Counter[str]:
        """Of its cells in numeric columns. "2022 Sales" is a name there, not 2,022 sales."""
        forms = ((form(row[i]), known) for i, known in units.items() if i < len(row))
        return Counter(its.kind if its.unit in known else "text" for its, known in forms)

    def is_data(i: int) -> bool:
        row, count = rows[i], kinds(rows[i])
        if not no_header and expected & set(map(fold, row)):
            return False
        if not no_header and _counts_up(row, rows[i + 1 : i + 4]):
            return any(map(could_name, rows[:i]))  # below a header, these are numbers after all
        return count["number"] > count["text"] and 2 * len(row) > width

    def could_name(row: Fields) -> bool:
        filled = [bool(tidy(cell)) for cell in row]
        return 2 * sum(filled) + (sum(filled) > 1) > in_use or filled == [False, True]

    def merit(i: int) -> tuple[int, ...]:
        cells = [fold(cell) for cell in rows[i] if fold(cell)]
        return (
            len(expected & set(cells)),
            -sum(form(cell).kind in ("number", "date", "missing") for cell in cells),
            not _are_units(rows[i]),
            is_row(rows[i]),
            min(len(set(cells)), max(2, in_use - 1)),  # row numbers may have no name
            any(_NAME_LIKE.search(cell) for cell in cells) and not cells[0].endswith(":"),
        )

    first = next(filter(is_data, range(len(rows))), None)
    above = range(min(20, len(rows)) if first is None else first)
    merits = {i: merit(i) for i in above if could_name(rows[i])}
    if no_header or not merits:
        return None, min(merits, default=first or 0)
    header = max(merits, key=lambda i: (merits[i], -i if first is None else i))
    while merits.get(header - 1) == merits[header]:  # the lower of two is a row with no numbers
        header -= 1
    start = header + 1
    while start < (first or 0) and _is_under_header(rows[start], units):
        start += 1
    return header, start


def units_in(rows: list[Fields], numeric: Iterable[int]) -> dict[int, str]:
    cells = ((i, row[i]) for row in rows for i in numeric if i < len(row))
    return {i: unit for i, cell in cells if (unit := unit_key(tidy(cell).strip("()[]:- ")))}


def is_row(row: Fields) -> bool:
    return bool(filled_width(row)) and not row[0].startswith("# ")


def filled_width(row: Fields) -> int:
    width = len(row)
    while width and not tidy(row[width - 1]):
        width -= 1
    return width


def _later_columns(rows: list[Fields], width: int) -> list[tuple[str, ...]]:
    """Columns are judged by their later rows, clear of titles."""
    full = [row for row in rows if len(row) == width and is_row(row)]
    return list(zip(*full[len(full) // 2 :][-30:], strict=True))


def _is_under_header(row: Fields, numeric: Iterable[int]) -> bool:
    """Whether it is empty, or has units where the numbers will be. A row of blanks has none."""
    cells = [row[i] for i in numeric if i < len(row) and tidy(row[i])]
    stated = [cell for cell in cells if cell.strip() != "-"]
    kinds = {form(cell).kind for cell in stated if cell.strip(":- ")}
    known = _are_units(row) or (len(stated) > 1 and any(map(is_unit, stated)))
    return not filled_width(row) or (known and bool(stated) and kinds <= {"text"})


def _are_units(row: Fields) -> bool:
    cells = [fold(cell) for cell in row if fold(cell)]
    return all(is_unit(cell) or _UNIT_LIKE.fullmatch(cell) for cell in cells)


def _counts_up(row: Fields, below: list[Fields]) -> bool:
    """Whether a row is a header of numbers, unlike those below: years, or pandas' 0, 1, 2."""
    numbers = [cell.strip() for cell in row if form(cell).kind == "number"]
    if len(numbers) < 2 or not all(re.fullmatch(r"[0-9]{1,4}", cell) for cell in numbers):
        return False
    run = list(map(int, numbers))
    years = run[0] >= 1900 and run[-1] <= 2100 and all(0 < b - a <= 10 for a, b in pairwise(run))
    counting = len(run) > 2 and run == list(range(len(run)))
    return (years or counting) and not any(_counts_up(other, []) for other in below)
