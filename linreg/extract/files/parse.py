"""Parse one piece of CSV text into columns with pyarrow, keeping each row's line number.

A row is a record, counted from 0. It starts on a line, counted from 1, and a quoted cell can make
it span several. The parser's own table lacks the misfits, which are the rows of another width.
"""

import re
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv as arrow_csv

from linreg.arrays import Ints
from linreg.extract.files.layout import Layout
from linreg.extract.files.records import (
    LineError,
    check_quotes,
    fields,
    line_ends,
    open_quote,
    unpadded,
)

_NUMBER_TYPES = (pa.int64(), pa.float64())
_SINGLE_RETRIES = 3  # each parses the piece again, so after these all columns are taken as text


class Ragged(NamedTuple):
    """A row with too few fields, or too many."""

    fault: str
    text: str


class Parsed(NamedTuple):
    """A piece's columns as pyarrow arrays, with its rows' lines and those rows that had the wrong
    width.
    """

    columns: list[pa.Array]
    lines: range | Ints  # where each row starts, from 1; the last entry is one past the end
    ragged: dict[int, Ragged]  # by row


def parse(
    data: bytes, layout: Layout, types: Sequence[pa.DataType], mark: str, with_notes: bool
) -> Parsed:
    """Return the columns of a piece of CSV text, with a row for every record, even a ragged one.

    A column that does not fit its type is returned as text. `with_notes` keeps any cells to the
    right of the named columns.
    """
    sep = layout.sep
    named = len(layout.names)
    _check_utf8(data)
    if layout.padded:
        data = unpadded(data.decode(), sep).encode()
    spare_types = [pa.string()] * (layout.width - named)
    types = [*types, *spare_types]
    if pa.int64() in types and _may_hold_hexadecimal(data):  # The parser would read 0x1F as 31.
        types = [pa.string() if kind == pa.int64() else kind for kind in types]
    has_quotes = b'"' in data
    table, misfits = _read(data, sep, types, mark, has_quotes)

    lines: range | Ints = range(1, table.num_rows + len(misfits) + 2)
    suspects: list[int] = []
    if has_quotes:  # Only a quoted cell can hold a line end.
        lines, suspects = _lines_and_suspects(data, table, misfits, layout)
    to_mend = {*misfits, *_overfull_rows(table, misfits, layout)}
    text_lines = data.splitlines(keepends=True) if suspects or to_mend else []

    def lines_of(row: int) -> slice:
        return slice(lines[row] - 1, lines[row + 1] - 1)

    def record(row: int) -> str:
        return b"".join(text_lines[lines_of(row)]).decode().rstrip("\r\n")

    for row in sorted(suspects):
        check_quotes(record(row), sep, int(lines[row]), layout.numeric)

    # Rewrite each record of the wrong width at the right one, and parse again.
    ragged = {}
    for row in sorted(to_mend, reverse=True):  # from the end, so earlier lines keep their place
        text = record(row)
        cells, fault = _fit_to_width(fields(text, sep), layout)
        if fault:
            ragged[row] = Ragged(fault, text)
        text_lines[lines_of(row)] = [_as_record(cells, sep)]
    if to_mend:
        table, _ = _read(b"".join(text_lines), sep, types, mark, has_quotes=True)

    wanted = named + layout.side_fields if with_notes else named
    return Parsed(columns_of(table)[:wanted], lines, ragged)


def typed(texts: list[pa.Array], types: Sequence[pa.DataType], mark: str) -> list[pa.Array]:
    """Return the columns, with those of text cast to numbers wherever the parser would have done
    so.
    """
    arrays = list(texts)
    for i, kind in enumerate(types):
        column = texts[i]
        if column.type != pa.string() or kind not in _NUMBER_TYPES:
            continue
        data = column.buffers()[2].to_pybytes()  # the bytes of all its cells
        if b"x" in data or b"X" in data:  # a cast reads hexadecimal
            continue
        if mark == "." or kind == pa.int64():  # and knows no decimal comma
            with suppress(pa.ArrowInvalid):
                arrays[i] = column.cast(kind)
    return arrays


def columns_of(table: pa.Table) -> list[pa.Array]:
    """Return each column of a pyarrow table as one array, without copying a column of a single
    chunk.
    """
    return [c.chunk(0) if c.num_chunks == 1 else c.combine_chunks() for c in table.columns]


def _check_utf8(data: bytes) -> None:
    """Raise LineError, at the line of the first bad byte, unless the data is UTF-8."""
    if data.isascii():  # far quicker than decoding
        return
    try:
        data.decode()
    except UnicodeDecodeError as error:
        cause = "the text changes its encoding here: name it, as in --encoding cp1252"
        raise LineError(line_ends(data[: error.start]) + 1, cause) from None


def _may_hold_hexadecimal(data: bytes) -> bool:
    # A search for one byte is much the quicker, and usually settles it.
    return (b"x" in data and b"0x" in data) or (b"X" in data and b"0X" in data)


def _lines_and_suspects(
    data: bytes, table: pa.Table, misfits: dict[int, str], layout: Layout
) -> tuple[range | Ints, list[int]]:
    """Return each record's first line, and the indices of records that may have a stray quote.

    Lines count from 1 at the start of `data`, not of the file, and a last entry is one past its
    last line. The indices count from 0 over all the records, including the `misfits` that `table`
    lacks. A record is suspect if a quote is never closed, or if its quoted cells hold a line end
    and enough separators for another row.
    """
    count = table.num_rows + len(misfits)
    lines: range | Ints = range(1, count + 2)
    suspects = []
    if open_quote(data, len(data), layout.sep) is not None:
        suspects.append(count - 1)
    line_count = line_ends(data)
    if not data.endswith((b"\r", b"\n")):
        line_count += 1
    if line_count != count:
        breaks, seps = _count_inside_quotes(table, misfits, layout.sep)
        lines = np.cumsum(np.append(1, 1 + breaks))
        could_hold_a_row = (breaks > 0) & (seps >= layout.width - 1)
        suspects += np.flatnonzero(could_hold_a_row).tolist()
    return lines, suspects


def _overfull_rows(table: pa.Table, misfits: dict[int, str], layout: Layout) -> list[int]:
    """Return the indices of the records with a filled cell right after the last named column.

    They count from 0 over all the records, including the `misfits` that `table` lacks. Such a cell
    is a field too many, whereas after an empty field it would be a side note. The list is empty if
    the layout's width is exact.
    """
    named = len(layout.names)
    if layout.exact or table.num_columns == named:
        return []
    lengths = pc.binary_length(table.column(named)).to_numpy()
    return list(_rows_of(table, misfits)[lengths > 0].tolist())


def _rows_of(table: pa.Table, misfits: dict[int, str]) -> Ints:
    """Return an array with the index, among all the records, of each of the table's rows.

    The records count from 0, and include the `misfits`, which the parser left out of the table.
    """
    every_row = np.arange(table.num_rows + len(misfits))
    return np.delete(every_row, list(misfits))


def _count_inside_quotes(table: pa.Table, misfits: dict[int, str], sep: str) -> tuple[Ints, Ints]:
    """Return two arrays that count, for each record, the line ends and the separators inside its
    cells.
    """
    breaks = np.zeros(table.num_rows + len(misfits), np.intp)
    seps = np.zeros_like(breaks)
    rows = _rows_of(table, misfits)
    for column in table.columns:
        if column.type not in _NUMBER_TYPES:
            cells = column.cast(pa.string())
            breaks[rows] += _count(cells, "\n") + _count(cells, "\r") - _count(cells, "\r\n")
            seps[rows] += _count(cells, sep)
    for row, text in misfits.items():
        breaks[row] = line_ends(text.encode())
        seps[row] = len(text)  # an overcount, so that a misfit of several lines is suspect
    return breaks, seps


def _count(cells: pa.ChunkedArray, part: str) -> Ints:
    counts: Ints = pc.count_substring(cells, part).to_numpy()
    return counts


def _fit_to_width(cells: list[str], layout: Layout) -> tuple[list[str], str | None]:
    """Return a row's cells padded or joined to the table's width, and its fault in
    words, or None.
    """
    named = len(layout.names)
    fault = None
    is_blank = not "".join(cells).strip(" \t\x1a")  # DOS ends a file with \x1a
    if is_blank or cells[0].startswith(("# ", "```")):  # or a comment, or a code fence
        cells = []
    elif len(cells) < named:
        fault = "too few fields"
    elif "".join(cells[named:]).strip():
        fault = "too many fields"
        cells[named - 1] = layout.sep.join(cells[named - 1 :])
    padded = cells[:named] + [""] * layout.width
    return padded[: layout.width], fault


def _as_record(cells: list[str], sep: str) -> bytes:
    """Return the cells as one line of CSV, with each one quoted."""
    quoted = ('"' + cell.replace('"', '""') + '"' for cell in cells)
    return (sep.join(quoted) + "\r\n").encode()


def _read(
    data: bytes, sep: str, types: list[pa.DataType], mark: str, has_quotes: bool
) -> tuple[pa.Table, dict[int, str]]:
    """Return a table of the CSV records that have the right width, and a dict of the others.

    The dict maps a record's index, from 0 among all the records, to its text. A column that does
    not fit its type is read as text.
    """
    columns = {str(i): kind for i, kind in enumerate(types)}
    misfits: dict[int, str] = {}
    if not data:
        return pa.schema(columns).empty_table(), misfits

    def pass_over(row: arrow_csv.InvalidRow) -> str:
        misfits[row.number - 1] = row.text
        return "skip"

    one_block = arrow_csv.ReadOptions(
        use_threads=False, block_size=len(data) + 1, column_names=[*columns]
    )
    dialect = arrow_csv.ParseOptions(
        delimiter=sep,
        newlines_in_values=True,
        ignore_empty_lines=False,
        quote_char='"' if has_quotes else False,
        invalid_row_handler=pass_over,
    )
    for attempt in range(_SINGLE_RETRIES + 2):  # with the first, and the one that is all text
        convert = arrow_csv.ConvertOptions(
            column_types=columns, null_values=[""], decimal_point=mark, check_utf8=False
        )
        try:
            return arrow_csv.read_csv(pa.BufferReader(data), one_block, dialect, convert), misfits
        except pa.ArrowInvalid as error:
            cause = str(error)
            blamed = re.match(r"In CSV column #(\d+)", cause)
            if blamed and attempt < _SINGLE_RETRIES:
                columns[blamed[1]] = pa.string()
            else:
                columns = dict.fromkeys(columns, pa.string())
            misfits.clear()
    raise LineError(1, f"the rows from here on cannot be parsed: {cause}")
