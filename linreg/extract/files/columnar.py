"""Sources that have typed columns of their own: Parquet files, folders of them, and DataFrames."""

import os
from collections.abc import Iterator
from functools import partial
from glob import escape, glob
from urllib.parse import unquote

import pandas as pd
import pyarrow as pa

from linreg.cells.names import fold, tidy
from linreg.errors import LinregError
from linreg.extract.files.source import Source
from linreg.extract.files.streams import Opener

Part = tuple[Opener, dict[str, str]]  # a file, and the cells that its folders' names stand for
_NO_VALUE = "__HIVE_DEFAULT_PARTITION__"


def parts_in(folder: str) -> list[str]:
    found = glob(os.path.join(escape(folder), "**", "[!_]*"), recursive=True)
    return sorted(filter(os.path.isfile, found))


def from_folder(folder: str) -> Source:
    """Parquet files, under folders that may be named like fuel=diesel."""
    parts: list[Part] = []
    for path in parts_in(folder):
        with open(path, "rb") as file:
            if file.read(4) != b"PAR1":
                raise ValueError("only a folder of Parquet files is a table: name the files")
        steps = os.path.relpath(path, folder).replace(_NO_VALUE, "").split(os.sep)[:-1]
        pairs = (step.split("=", 1) for step in steps if "=" in step)
        parts.append((partial(open, path, "rb"), {unquote(k): unquote(v) for k, v in pairs}))
    if not parts:
        raise ValueError("the folder is empty")
    return from_parquet(folder, parts)


def from_parquet(name: str, parts: list[Part]) -> Source:
    from pyarrow.parquet import ParquetFile

    with parts[0][0]() as file:
        first = ParquetFile(file)
        schema, rows = first.schema_arrow, first.metadata.num_rows
    # pandas writes its index last, where the target is looked for. So put that first.
    from_pandas = schema.pandas_metadata or {}
    index = [column for column in from_pandas.get("index_columns", []) if column in schema.names]
    folders = [key for key in parts[0][1] if key not in schema.names]
    order = [*folders, *index, *(n for n in schema.names if n not in index)]

    def contents(block: int) -> Iterator[pa.Table]:
        for opener, cells in parts:
            with opener() as file:
                parquet = ParquetFile(
                    file, buffer_size=1 << 16, pre_buffer=False, page_checksum_verification=True
                )
                if {*parquet.schema_arrow.names, *cells} != set(order):
                    raise LinregError(f"the files of {name} differ in their columns")
                for batch in parquet.iter_batches(_rows_in(block, order), use_threads=False):
                    named = {key: pa.repeat(cells[key], len(batch)) for key in folders}
                    columns = [named[n] if n in named else batch[n] for n in order]
                    yield _table(columns)

    kinds = [pa.string() if n in folders else schema.types[schema.names.index(n)] for n in order]
    typed = {c["field_name"]: c["pandas_type"] for c in from_pandas.get("columns", [])}
    names = tuple(map(tidy, order))
    categorical = [fold(name) for name, kind in typed.items() if kind == "categorical"]
    size = 8 * rows * len(order) if len(parts) == 1 else None
    return Source(name, names, contents, size, _units(kinds), categorical=categorical)


def from_frame(frame: pd.DataFrame) -> Source:
    names = tuple(tidy(str(name)) for name in frame.columns)

    def arrays(rows: pd.DataFrame) -> list[pa.Array]:
        columns = (c if c.dtype.kind in "iufm" else c.astype("string") for _, c in rows.items())
        return [pa.array(column, from_pandas=True) for column in columns]

    def contents(block: int) -> Iterator[pa.Table]:
        rows = _rows_in(block, list(names))
        return (_table(arrays(frame.iloc[i : i + rows])) for i in range(0, len(frame), rows))

    units = _units([array.type for array in arrays(frame.iloc[:0])])
    kinds = zip(names, frame.dtypes, strict=True)
    categorical = [fold(name) for name, kind in kinds if isinstance(kind, pd.CategoricalDtype)]
    return Source("the DataFrame", names, contents, 8 * frame.size, units, categorical=categorical)


def _table(columns: list[pa.Array]) -> pa.Table:
    def plain(array: pa.Array) -> pa.Array:
        if pa.types.is_decimal(array.type):
            return array.cast(pa.string()).cast(pa.float64())
        return array.cast(pa.int64()) if pa.types.is_duration(array.type) else array

    return pa.table(list(map(plain, columns)), names=list(map(str, range(len(columns)))))


def _units(kinds: list[pa.DataType]) -> dict[int, str]:
    """A duration is a count of seconds, or of nanoseconds. Those are not to be pooled."""
    return {i: kind.unit for i, kind in enumerate(kinds) if pa.types.is_duration(kind)}


def _rows_in(block: int, names: list[str]) -> int:
    return max(1, block // (8 * len(names) or 1))
