"""Write Parquet, in which each column gets the narrowest type that loses no cell in any block."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import date, datetime, time
from tempfile import TemporaryFile
from typing import Any, BinaryIO, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from linreg.arrays import Floats
from linreg.cells.kept import Kept, Percent
from linreg.cells.numbers import is_missing
from linreg.output.text import EXACT_INTEGERS
from linreg.output.typed import Spool, numbers_in

FIRST_CELLS = 200  # This many cells of a column are tried as numbers before all the rest are.


class Chunk(NamedTuple):
    """Some rows of a column, in their best type, and as text in case other blocks need another
    type.
    """

    values: pa.Array
    text: pa.Array | None


def parquet_block(columns: Sequence[Kept], added: Floats, mark: str) -> list[Chunk]:
    """Return a block of rows as a list with one `Chunk` for each of `columns`, then of `added`.

    A chunk is a pyarrow array in the type that suits it best, with the cells' text to fall back on.
    `added` has the shape (columns, rows). Its chunks have no text, and are null where a number is
    not finite.
    """
    block = [Chunk(_values(column, mark), column.text) for column in columns]
    return block + [Chunk(pa.array(own, mask=~np.isfinite(own)), None) for own in added]


def write_parquet(out: BinaryIO, names: list[str], blocks: Iterable[list[Chunk]]) -> None:
    """Write the blocks as one Parquet file.

    They wait on disk until every column's type is known.
    """
    from pyarrow.parquet import ParquetWriter

    types = [pa.null()] * len(names)
    too_long = set()  # the places of columns with a whole number that a float would round
    with TemporaryFile() as file:
        spool = Spool(file)
        for block in blocks:
            types = [_common(old, new.values.type) for old, new in zip(types, block, strict=True)]
            too_long |= {i for i, chunk in enumerate(block) if _has_long_integers(chunk.values)}
            spool.add(block)
        for i, kind in enumerate(types):
            if kind == pa.null() or (kind == pa.float64() and i in too_long):
                types[i] = pa.string()
        schema = pa.schema(zip(_unique(names), types, strict=True))
        with ParquetWriter(out, schema, use_dictionary=False) as writer:
            for block in spool:
                writer.write(pa.record_batch(list(map(_as_type, block, types)), schema=schema))


def _values(column: Kept, mark: str) -> pa.Array:
    """Return a column in its source's own type, or as numbers if that loses no cell, or else as
    text.
    """
    typed = column.typed
    has_types = isinstance(typed, pa.Array)
    if has_types and (column.numbers is None or not _is_text(typed.type)):
        return typed
    if typed is not None and column.numbers is None:
        return _of_a_workbook(typed, column.text)
    if column.numbers is None and len(column.text) > FIRST_CELLS:  # most text shows itself at once
        first = Kept(column.text[:FIRST_CELLS])
        if _values(first, mark).type == pa.string():
            return column.text
    numbers = numbers_in(column, mark)
    is_gap = np.isnan(numbers)
    others = pc.unique(column.text.filter(is_gap)).to_pylist()
    if any(others) and (column.numbers is None or not all(map(is_missing, others))):
        return typed if has_types else column.text
    return _narrowed(pa.array(numbers, mask=is_gap))


def _of_a_workbook(cells: list[Any], text: pa.Array) -> pa.Array:
    """Return a workbook's column as an array of one type, or its `text` if its cells' types are
    mixed.
    """
    values = [float(cell.shown) if type(cell) is Percent else cell for cell in cells]
    kinds = {type(value) for value in values if value != ""}
    if kinds == {date, datetime}:  # the library gives midnight as a date
        values = [datetime.combine(v, time()) if type(v) is date else v for v in values]
    elif len(kinds) > 1 and not kinds <= {int, float}:
        return text
    try:
        return _narrowed(pa.array([None if value == "" else value for value in values]))
    except pa.ArrowException:  # the library's own type for #DIV/0!
        return text


def _narrowed(values: pa.Array) -> pa.Array:
    """Return the array as integers if all its floats are whole, or with the null type if it is all
    null.
    """
    if values.null_count == len(values):
        return pa.nulls(len(values))
    try:
        return values.cast(pa.int64()) if values.type == pa.float64() else values
    except pa.ArrowInvalid:  # it has fractions
        return values


def _has_long_integers(values: pa.Array) -> bool:
    if not pa.types.is_integer(values.type):
        return False
    extremes = pc.min_max(values).as_py().values()
    return any(abs(extreme or 0) > EXACT_INTEGERS for extreme in extremes)


def _common(old: pa.DataType, new: pa.DataType) -> pa.DataType:
    """Return the narrowest type that can hold the values of both types. Text is the last resort."""
    if old == new or pa.null() in (old, new):
        return new if old == pa.null() else old
    if {old, new} == {pa.date32(), pa.timestamp("us")}:
        return pa.timestamp("us")
    if all(map(pa.types.is_signed_integer, (old, new))):
        return pa.int64()
    is_number = [pa.types.is_integer(kind) or pa.types.is_floating(kind) for kind in (old, new)]
    return pa.float64() if all(is_number) else pa.string()


def _as_type(column: Chunk, kind: pa.DataType) -> pa.Array:
    if column.values.type == kind:
        return column.values
    return column.text if kind == pa.string() else column.values.cast(kind, safe=False)


def _is_text(kind: pa.DataType) -> bool:
    return kind in (pa.string(), pa.large_string(), pa.string_view())


def _unique(names: list[str]) -> Iterator[str]:
    """Yield the columns' names, giving each unnamed column a name that no other has."""
    taken = set(names)
    for place, name in enumerate(names, start=1):
        if not name:
            name = f"column {place}"
            while name in taken:
                name += "_"
        yield name
