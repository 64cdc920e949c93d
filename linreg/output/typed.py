"""Workbooks and Parquet, where a number is a number and text is never a formula."""

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from tempfile import TemporaryDirectory, TemporaryFile
from typing import Any, BinaryIO

import pyarrow as pa
import pyarrow.compute as pc

from linreg.errors import LinregError

EXCEL_ROWS, EXCEL_CHARACTERS = 1_048_576, 32_767
_WHOLE = r"-?(0|[1-9][0-9]{0,14})"  # 007 is a code, and more digits would not survive


def write_parquet(out: BinaryIO, names: list[str], blocks: Iterable[Any], mark: str) -> None:
    """A column is of numbers if all its cells are, which is known only at the end."""
    from pyarrow.parquet import ParquetWriter

    patterns = {pa.int64(): _WHOLE, pa.float64(): _number(mark), pa.string(): ""}
    fitting = [list(patterns) for _ in names]

    def narrow(batch: Any, rows: int) -> None:
        for kinds, cells in zip(fitting, batch.columns, strict=True):
            if cells.type != pa.string():
                kinds[:] = [cells.type]
            while len(kinds) > 1 and not _all_match(cells, patterns[kinds[0]]):
                kinds.pop(0)

    def typed(cells: Any, kind: Any) -> Any:
        if cells.type == kind:
            return cells
        cells = cells if mark == "." else pc.replace_substring(cells, mark, ".")
        return pc.if_else(pc.equal(cells, ""), None, cells).cast(kind)

    with _spooled(blocks, narrow) as batches:
        unique = (name or f"column {i}" for i, name in enumerate(names, start=1))
        schema = pa.schema(zip(unique, (kinds[0] for kinds in fitting), strict=True))
        with ParquetWriter(out, schema, use_dictionary=False) as writer:
            for batch in batches:
                columns = list(map(typed, batch.columns, schema.types))
                writer.write(pa.record_batch(columns, schema=schema))


def write_workbook(out: BinaryIO, names: list[str], blocks: Iterable[Any], mark: str) -> None:
    from xlsxwriter import Workbook

    def check(batch: Any, rows: int) -> None:
        if rows >= EXCEL_ROWS:
            raise LinregError(f"a workbook ends at row {EXCEL_ROWS:,}: write .csv or .parquet")

    number = re.compile(_number(mark))
    with _spooled(blocks, check) as batches, TemporaryDirectory() as folder:
        book = Workbook(out, {"constant_memory": True, "tmpdir": folder, "use_zip64": True})
        with book:
            sheet = book.add_worksheet()
            sheet.freeze_panes(1, 0)
            for column, name in enumerate(names):
                sheet.set_column(column, column, min(40, max(12, len(name) + 2)))
                sheet.write_string(0, column, name)
            rows = (
                row for batch in batches for row in zip(*batch.to_pydict().values(), strict=True)
            )
            for row, cells in enumerate(rows, start=1):
                for column, cell in enumerate(cells):
                    if isinstance(cell, float):
                        sheet.write_number(row, column, cell)
                    elif cell and number.fullmatch(cell):
                        sheet.write_number(row, column, float(cell.replace(mark, ".")))
                    elif cell and sheet.write_string(row, column, cell):
                        raise LinregError(
                            f"a cell has over {EXCEL_CHARACTERS:,} characters: write .csv"
                        )


@contextmanager
def _spooled(blocks: Iterable[Any], look: Callable[[Any, int], None]) -> Iterator[Iterator[Any]]:
    """The blocks again, from disk, once `look` has seen each with the count of rows so far."""
    with TemporaryFile() as held:
        sizes, rows = [], 0
        for batch in blocks:
            look(batch, rows := rows + len(batch))
            sizes.append(held.write(batch.serialize()))
        held.seek(0)
        yield (pa.ipc.read_record_batch(held.read(size), batch.schema) for size in sizes)


def _number(mark: str) -> str:
    return rf"{_WHOLE}(\{mark}[0-9]+)?([eE][+-][0-9][0-9]?)?"


def _all_match(cells: Any, pattern: str) -> bool:
    return pc.all(pc.match_substring_regex(cells, f"^({pattern})?$")).as_py() is not False
