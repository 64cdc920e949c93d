"""One piece of CSV text to columns, through pyarrow, keeping each row's line number."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv as arrow_csv

from linreg.arrays import Ints
from linreg.extract.layout import Layout
from linreg.extract.records import (
    LineError,
    check_quotes,
    fields,
    line_ends,
    open_quote,
    records,
    unpadded,
)


@dataclass(frozen=True)
class Parsed:
    table: pa.Table
    lines: range | Ints  # where each row starts, from 1; the last entry is one past the end
    ragged: dict[int, tuple[str, str]]  # by row: what is wrong with it, and its text


def parse(data: bytes, layout: Layout, types: Sequence[pa.DataType], mark: str = ".") -> Parsed:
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
    texts = None
    if b'"' in data and (
        line_ends(data) + (data[-1] not in b"\r\n") != count
        or open_quote(data, len(data), sep) >= 0
    ):
        texts = [record.encode() for record in records(data.decode(), sep)]
        heights = [line_ends(text.rstrip(b"\r\n")) + 1 for text in texts]
        lines = np.cumsum([1, *heights])
        for i in sorted({*np.flatnonzero(np.array(heights) > 1), len(texts) - 1}):
            check_quotes(texts[i].decode(), sep, int(lines[i]))

    if layout.width > named:  # a cell after the last column is a field too many
        rows = np.delete(np.arange(count), misfits)
        for spare in table.columns[named:]:
            misfits += rows[np.flatnonzero(pc.binary_length(spare).to_numpy())].tolist()
    ragged = {}
    if misfits:
        texts = texts or data.splitlines(keepends=True)
        for i in set(misfits):
            text = texts[i].decode().rstrip("\r\n")
            cells, fault = _fitted(fields(text, sep), layout)
            if fault:
                ragged[i] = fault, text
            texts[i] = (
                sep.join('"' + cell.replace('"', '""') + '"' for cell in cells) + "\n"
            ).encode()
        table, _ = _read(b"".join(texts), sep, types, mark)
    return Parsed(table.select(range(named)), lines, ragged)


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


def _read(data: bytes, sep: str, types: list[pa.DataType], mark: str) -> tuple[pa.Table, list[int]]:
    """The rows of the right width, and the indexes of the others."""
    columns = {str(i): kind for i, kind in enumerate(types)}
    misfits: list[int] = []
    if not data:
        return pa.schema(columns).empty_table(), misfits

    def pass_over(row: arrow_csv.InvalidRow) -> str:
        misfits.append(row.number - 1)
        return "skip"

    whole = arrow_csv.ReadOptions(
        use_threads=False, block_size=len(data) + 1, column_names=[*columns]
    )
    dialect = arrow_csv.ParseOptions(
        delimiter=sep,
        newlines_in_values=True,
        ignore_empty_lines=False,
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
