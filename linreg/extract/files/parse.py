"""One piece of CSV text to columns, through pyarrow, keeping each row's line number."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv as arrow_csv

from linreg.cells.arrays import Ints
from linreg.extract.files.layout import Layout
from linreg.extract.files.records import (
    LineError,
    check_quotes,
    fields,
    line_ends,
    open_quote,
    unpadded,
)


@dataclass(frozen=True)
class Parsed:
    columns: list[pa.Array]
    lines: range | Ints  # where each row starts, from 1; the last entry is one past the end
    ragged: dict[int, tuple[str, str]]  # by row: what is wrong with it, and its text


def parse(
    data: bytes, layout: Layout, types: Sequence[pa.DataType], mark: str, with_notes: bool
) -> Parsed:
    """Every record becomes a row. A column that does not fit its type comes as text."""
    sep, named = layout.sep, len(layout.names)
    if not data.isascii():
        try:
            data.decode()
        except UnicodeDecodeError as error:
            cause = "the text changes its encoding here: name it, as in --encoding cp1252"
            raise LineError(line_ends(data[: error.start]) + 1, cause) from None
    if layout.padded:
        data = unpadded(data.decode(), sep).encode()
    types = [*types, *[pa.string()] * (layout.width - named)]
    if (b"x" in data and b"0x" in data) or (b"X" in data and b"0X" in data):
        types = [pa.string() if kind == pa.int64() else kind for kind in types]  # not hexadecimal
    table, misfits = _read(data, sep, types, mark)

    count = table.num_rows + len(misfits)
    lines: range | Ints = range(1, count + 2)
    suspects = []  # of having swallowed their neighbours
    if b'"' in data:
        if open_quote(data, len(data), sep) >= 0:
            suspects.append(count - 1)
        if line_ends(data) + (data[-1] not in b"\r\n") != count:
            breaks, seps = _inside_quotes(table, misfits, sep)
            lines = np.cumsum(np.append(1, 1 + breaks))
            suspects += np.flatnonzero((breaks > 0) & (seps >= layout.width - 1)).tolist()

    wrong = set(misfits)
    # A cell right after the last column is a field too many. After a gap, it is a note.
    for spare in [] if layout.exact else table.columns[named : named + 1]:
        filled = np.flatnonzero(pc.binary_length(spare).to_numpy())
        wrong.update(np.delete(np.arange(count), list(misfits))[filled].tolist())
    physical = data.splitlines(keepends=True) if suspects or wrong else []

    def record(row: int) -> str:
        return b"".join(physical[lines[row] - 1 : lines[row + 1] - 1]).decode().rstrip("\r\n")

    for row in sorted(suspects):
        check_quotes(record(row), sep, int(lines[row]), layout.numeric)
    ragged = {}
    for row in sorted(wrong, reverse=True):  # from the end, so that earlier lines keep their place
        cells, fault = _fitted(fields(record(row), sep), layout)
        if fault:
            ragged[row] = fault, record(row)
        mended = sep.join('"' + cell.replace('"', '""') + '"' for cell in cells) + "\r\n"
        physical[lines[row] - 1 : lines[row + 1] - 1] = [mended.encode()]
    if wrong:
        table, _ = _read(b"".join(physical), sep, types, mark)
    return Parsed(columns_of(table)[: named + layout.notes * with_notes], lines, ragged)


def typed(texts: list[pa.Array], types: Sequence[pa.DataType], mark: str) -> list[pa.Array]:
    """What the parser would have made of these columns, where it would have made numbers."""
    arrays = list(texts)
    for i, kind in enumerate(types):
        if texts[i].type == pa.string() and kind in (pa.int64(), pa.float64()):
            data = texts[i].buffers()[2].to_pybytes()
            if b"x" not in data and b"X" not in data and (mark == "." or kind == pa.int64()):
                with suppress(pa.ArrowInvalid):
                    arrays[i] = texts[i].cast(kind)
    return arrays


def columns_of(table: pa.Table) -> list[pa.Array]:
    return [c.chunk(0) if c.num_chunks == 1 else c.combine_chunks() for c in table.columns]


def _inside_quotes(table: pa.Table, misfits: dict[int, str], sep: str) -> tuple[Ints, Ints]:
    """For each record, the line ends and the separators that its cells hold."""
    counts = np.zeros((2, table.num_rows + len(misfits)), np.intp)
    fitting = np.delete(np.arange(counts.shape[1]), list(misfits))
    for column in table.columns:
        if column.type not in (pa.int64(), pa.float64()):
            text = column.cast(pa.string())
            n, r, rn, seps = (
                pc.count_substring(text, s).to_numpy() for s in ("\n", "\r", "\r\n", sep)
            )
            counts[:, fitting] += [n + r - rn, seps]
    for row, text in misfits.items():
        counts[:, row] = line_ends(text.encode()), len(text)  # always suspect
    return counts[0], counts[1]


def _fitted(cells: list[str], layout: Layout) -> tuple[list[str], str | None]:
    """A row's cells at the table's width, and what was wrong with it, if anything."""
    named, fault = len(layout.names), None
    if not "".join(cells).strip(" \t\x1a") or cells[0].startswith(("# ", "```")):
        cells = []
    elif len(cells) < named:
        fault = "too few fields"
    elif "".join(cells[named:]).strip():
        fault = "too many fields"
        cells[named - 1] = layout.sep.join(cells[named - 1 :])
    return (cells[:named] + [""] * layout.width)[: layout.width], fault


def _read(
    data: bytes, sep: str, types: list[pa.DataType], mark: str
) -> tuple[pa.Table, dict[int, str]]:
    """The rows of the right width, and the text of the others by index."""
    columns = {str(i): kind for i, kind in enumerate(types)}
    misfits: dict[int, str] = {}
    if not data:
        return pa.schema(columns).empty_table(), misfits

    def pass_over(row: arrow_csv.InvalidRow) -> str:
        misfits[row.number - 1] = row.text
        return "skip"

    whole = arrow_csv.ReadOptions(
        use_threads=False, block_size=len(data) + 1, column_names=[*columns]
    )
    dialect = arrow_csv.ParseOptions(
        delimiter=sep,
        newlines_in_values=True,
        ignore_empty_lines=False,
        quote_char='"' if b'"' in data else False,
        invalid_row_handler=pass_over,
    )
    for attempt in range(5):
        convert = arrow_csv.ConvertOptions(
            column_types=columns, null_values=[""], decimal_point=mark, check_utf8=False
        )
        try:
            return arrow_csv.read_csv(pa.BufferReader(data), whole, dialect, convert), misfits
        except pa.ArrowInvalid as error:
            # Take as text the column that the parser names; if it keeps naming more, all of them.
            cause, blamed = str(error), re.match(r"In CSV column #(\d+)", str(error))
            columns |= dict.fromkeys(
                [blamed[1]] if blamed and attempt < 3 else columns, pa.string()
            )
            misfits.clear()
    raise LineError(1, f"the rows from here on cannot be parsed: {cause}")
