"""Write a workbook that is ready to use, in which a number is a number and text is
never a formula.
"""

import math
import os
import re
import shutil
from collections.abc import Iterable, Sequence
from datetime import MAXYEAR, MINYEAR, date, datetime, time, timedelta
from decimal import Decimal
from functools import cache, lru_cache
from tempfile import TemporaryDirectory, TemporaryFile
from typing import Any, BinaryIO, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from linreg.arrays import Floats
from linreg.cells.kept import Kept, Percent
from linreg.cells.numbers import find_number
from linreg.cells.zones import has_zone, local_times
from linreg.errors import LinregError
from linreg.output.typed import SURE_DIGITS, Spool, numbers_in

EXCEL_ROWS = 1_048_576
EXCEL_CHARACTERS = 32_767
FIRST_YEAR = 1901  # a spreadsheet has no dates before 1900, and miscounts the start of that one
LONG_NUMBER = 1e11  # From this size, a spreadsheet would show an exponent.
NARROWEST, WIDEST = 9, 50  # the limits on a column's width, in characters
MEASURED_ROWS = 500
FORMATS = {
    date: "yyyy-mm-dd",
    datetime: "yyyy-mm-dd hh:mm:ss",
    time: "hh:mm:ss",
    timedelta: "[h]:mm:ss",
}
_NO_LABEL = r'[.,/]-|["()+−–-]'  # Signs are the number's own, and a quote would end the label.
_NOT_AFTER_A_LETTER = r"(?<![^\W\d])[2-9]"  # With these digits made 1, few texts differ.
SheetColumns = list[list[Any]]  # each column's values, with None for an empty cell


class Formatted(NamedTuple):
    """A number, with the format that shows it as its source did."""

    value: float
    code: str


def workbook_block(columns: Sequence[Kept], added: Floats, mark: str) -> SheetColumns:
    """Return one block as a list of Python values for each of its own columns, and then each added
    one.
    """
    block = [_values(column, mark) for column in columns]
    return block + [pa.array(own, mask=~np.isfinite(own)).to_pylist() for own in added]


def number_format(decimals: int | None = None) -> str:
    """Return a spreadsheet's number format with so many decimals, or "General" for None."""
    return "General" if decimals is None else "#,##0." + "0" * decimals


@lru_cache(maxsize=1 << 12)
def _format_like(text: str, mark: str) -> str:
    """Return the spreadsheet format that shows a number as this text does, or "" if it needs none.

    It keeps the currency or unit on its own side, any grouping, and the count of decimals.
    """
    number = find_number(text)
    if not number:
        return ""
    whole, _, fraction = number.digits.partition(mark if mark in number.marks else number.marks)
    is_multiplied = abs(number.factor) > 1
    if "e" in number.digits.lower() or (
        whole.isdecimal() and not number.unit and not is_multiplied
    ):
        return ""
    digits = "#,##0" if is_multiplied or not whole.isdecimal() else "0"
    if fraction and not is_multiplied:
        digits += "." + "0" * len(fraction)
    before = re.sub(_NO_LABEL, "", text[: number.start]).lstrip()
    after = re.sub(_NO_LABEL, "", text[number.start + len(number.digits) :]).rstrip()
    if is_multiplied:
        after = "" if before or not number.unit else " " + number.unit
    return "".join([before and f'"{before}"', digits, after and f'"{after}"'])


def _percent_format(share: float) -> str:
    """Return a spreadsheet's percentage format, like "0.0#%", for this share of 1.

    It always shows one decimal, and allows more where fewer would hide a small percentage.
    """
    zeros = -math.floor(math.log10(abs(100 * share))) if share else 0
    return "0.0" + "#" * min(max(1, zeros + 1), SURE_DIGITS) + "%"


def write_workbook(
    out: BinaryIO, names: list[str], blocks: Iterable[SheetColumns], formats: Sequence[str]
) -> None:
    """Write the blocks to `out` as an .xlsx file. `formats` has a number format for each column."""
    from xlsxwriter import Workbook
    from xlsxwriter.exceptions import FileCreateError

    with TemporaryFile() as file, TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        spool = Spool(file)
        rows = 0
        for block in blocks:  # so that too many are refused before the slow part
            rows += len(block[0])
            if rows >= EXCEL_ROWS:
                raise LinregError(f"a workbook ends at row {EXCEL_ROWS:,}: write .csv or .parquet")
            spool.add(block)
        options = {"constant_memory": True, "use_zip64": True, "remove_timezone": True}
        # It is put together in the folder: after a failure, the library leaves its file open.
        book = Workbook(os.path.join(folder, "book.xlsx"), {**options, "tmpdir": folder})
        _fill(book, names, spool, formats, rows)
        try:
            book.close()
        except FileCreateError as error:
            raise error.args[0] from None  # the OSError
        with open(book.filename, "rb") as whole:
            shutil.copyfileobj(whole, out)


def _fill(book: Any, names: list[str], blocks: Spool, formats: Sequence[str], rows: int) -> None:
    """Add a sheet to the workbook, with a frozen, filtered header and all the blocks' rows."""
    sheet = _add_sheet(book)
    sheet.freeze_panes(1, 0)
    sheet.autofilter(0, 0, rows, len(names) - 1)
    _write_headings(book, sheet, names, blocks, formats)
    style = cache(lambda code: book.add_format({"num_format": code}))

    lines = (line for block in blocks for line in zip(*block, strict=True))
    for row, line in enumerate(lines, start=1):
        for column, value in enumerate(line):
            kind = type(value)
            if kind is float:
                is_long = abs(value) >= LONG_NUMBER and value.is_integer()
                sheet.write_number(row, column, value, style("0") if is_long else None)
            elif kind is str:
                if len(value.encode("utf_16_le")) > 2 * EXCEL_CHARACTERS:  # An emoji counts twice.
                    raise LinregError(
                        f"a cell has over {EXCEL_CHARACTERS:,} characters: write .csv"
                    )
                sheet.write_string(row, column, value)
            elif kind is Formatted:
                sheet.write_number(row, column, value.value, style(value.code))
            elif kind is bool:
                sheet.write_boolean(row, column, value)
            elif value is not None:
                sheet.write_datetime(row, column, value, style(FORMATS[kind]))


def _add_sheet(book: Any) -> Any:
    """Add a worksheet to the workbook, and return it."""
    from xlsxwriter.worksheet import Worksheet

    class QuickSheet(Worksheet):  # type: ignore[misc]
        """A worksheet that skips escaping for plain attributes, which the library does slowly in
        each cell.
        """

        def _escape_attributes(self, value: Any) -> Any:
            needs_escaping = type(value) is str and not value.isalnum()
            return super()._escape_attributes(value) if needs_escaping else value

    return book.add_worksheet(worksheet_class=QuickSheet)


def _write_headings(
    book: Any, sheet: Any, names: list[str], blocks: Spool, formats: Sequence[str]
) -> None:
    """Write the header's row, and give each column its width and its number format."""
    heading = book.add_format({"bold": True, "bottom": 1})
    first: SheetColumns = next(iter(blocks), [[] for _ in names])
    for column, name in enumerate(names):
        code = formats[column]
        style = None if code == "General" else book.add_format({"num_format": code})
        sheet.set_column(column, column, _width(name, first[column], code), style)
        sheet.write_string(0, column, name, heading)


def _width(name: str, values: list[Any], code: str) -> int:
    """Return a column's width in characters, with room for its heading, the filter's button and its
    first rows.
    """
    lengths = [len(name) + 4, NARROWEST]
    for value in values[:MEASURED_ROWS]:
        if type(value) is float:
            lengths.append(len(f"{value:,.0f}") + max(4, len(code) - 3))
        elif type(value) is Formatted:
            lengths.append(len(f"{value.value:,.0f}") + len(value.code))
        elif value is not None:
            lengths.append(len(str(value)) + 2)
    return min(max(lengths), WIDEST)


def _values(column: Kept, mark: str) -> list[Any]:
    """Return a column's cells as the numbers, dates and text to write, with None for
    an empty cell.
    """
    texts = column.text.to_pylist()
    numbers = numbers_in(column, mark).tolist()
    values: list[Any]
    if column.typed is None:
        was_read = column.numbers is not None
        values = [_number_or_text(*cell, was_read) for cell in zip(numbers, texts, strict=True)]
        originals = texts
    else:
        typed = column.typed
        originals = _to_python(typed) if isinstance(typed, pa.Array) else typed
        values = list(map(_typed_value, originals, numbers, texts))
    if column.numbers is None:
        return values
    for row in np.flatnonzero(pc.match_substring_regex(column.text, "[^-0-9]").to_numpy(False)):
        if type(values[row]) is float and type(originals[row]) is str:
            code = _format_like(re.sub(_NOT_AFTER_A_LETTER, "1", texts[row]), mark)
            values[row] = Formatted(values[row], code) if code else values[row]
    return values


def _number_or_text(number: float, text: str, was_read: bool) -> float | str | None:
    """Return a cell's number if it has one that a spreadsheet can hold, else its text, or None if
    empty.
    """
    is_too_long = not was_read and len(text) > SURE_DIGITS + 1  # with its sign or its mark
    if math.isnan(number) or is_too_long:
        return text or None
    return number


def _typed_value(value: Any, number: float, text: str) -> Any:
    """Return what to write in a spreadsheet for a cell from a source with types, such as Parquet.

    That is `value` if a spreadsheet can hold it, with integers and decimals as floats and a
    percentage paired with its format. A string gives way to `number` unless that is NaN. Anything
    else becomes text, or None if it is empty or NaN.
    """
    kind = type(value)
    if kind is str:
        return _number_or_text(number, value, was_read=True)
    if kind in (float, Percent):
        if math.isfinite(value):
            return Formatted(value, _percent_format(value)) if kind is Percent else value
        return text if math.isinf(value) else None
    if kind in (int, Decimal):
        digits = Decimal(value).normalize().as_tuple().digits
        fits = len(digits) <= SURE_DIGITS and abs(value) < 10**SURE_DIGITS
        return float(value) if fits else str(value)
    if kind in (date, datetime):
        return value if value.year >= FIRST_YEAR else text
    if kind in (bool, time, timedelta):
        return value
    return text or None


def _to_python(array: pa.Array) -> list[Any]:
    """Return the values as a spreadsheet has them: with no zone, and no nanoseconds.

    A date outside the years that Python has becomes None, so that its text is written.
    """
    if has_zone(array):
        array, _ = local_times(array)
    if pa.types.is_timestamp(array.type) or pa.types.is_date(array.type):
        years = pc.year(array)
        is_real = pc.and_(pc.greater_equal(years, MINYEAR), pc.less_equal(years, MAXYEAR))
        array = pc.if_else(is_real, array, None)
    if pa.types.is_timestamp(array.type):
        array = array.cast(pa.timestamp("us"), safe=False)
    elif pa.types.is_duration(array.type):
        array = array.cast(pa.duration("us"), safe=False)
    elif array.type == pa.float32():
        array = array.cast(pa.string()).cast(pa.float64())  # or 0.1 would be 0.10000000149
    return list(array.to_pylist())
