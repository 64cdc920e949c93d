"""Sources that have typed columns of their own: Parquet files, folders of them, and DataFrames."""

import json
import os
from collections.abc import Iterator
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import unquote

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from linreg.cells.names import fold, tidy
from linreg.errors import LinregError
from linreg.extract.files.pieces import Typed
from linreg.extract.files.source import Source
from linreg.extract.files.streams import Opener

CELL_BYTES = 8
FLOAT_DIGITS = 16  # A float holds nearly every whole number of so many digits.
_LOGS = {"_delta_log": "Delta", ".hoodie": "Hudi"}  # They say which files of a table still count.
_NO_VALUE = "__HIVE_DEFAULT_PARTITION__"
# The next two are kinds of numpy type.
_READ_AS_THEY_ARE = "iufm"  # numbers and durations
_ONLY_KEPT = "Mb"  # times and booleans are read as text, but are written out with their type
_NOT_DATA = ("_", ".")  # A writer's own files and folders have names that start with these.


class Part(NamedTuple):
    """One Parquet file of a table, which may have several."""

    open: Opener
    cells: dict[str, str]  # the column values that its folders' names stand for, as in fuel=diesel


def parts_in(folder: str) -> list[str]:
    """Return the sorted paths of the data files in a folder and all its subfolders."""
    paths = []
    for parent, folders, files in os.walk(folder, followlinks=True):
        folders[:] = [name for name in folders if "=" in name or not name.startswith(_NOT_DATA)]
        paths += [os.path.join(parent, name) for name in files if not name.startswith(_NOT_DATA)]
    return sorted(paths)


def from_folder(folder: str) -> Source:
    """Return a source for a folder of Parquet files, whose subfolders may be named like
    fuel=diesel.
    """
    place = Path(folder).resolve()
    for parent, (log, kind) in product([place, *place.parents], _LOGS.items()):
        if os.path.isdir(parent / log):
            raise ValueError(
                f"it is a {kind} table, whose folder also holds deleted rows: export it as Parquet"
            )
    parts = []
    for path in parts_in(folder):
        with open(path, "rb") as file:
            if file.read(4) != b"PAR1":
                raise ValueError("only a folder of Parquet files is a table: name the files")
        cells = {}
        for step in os.path.relpath(os.path.dirname(path), folder).split(os.sep):
            name, is_cell, value = step.partition("=")
            if is_cell:
                cells[unquote(name)] = unquote(value.replace(_NO_VALUE, ""))
        parts.append(Part(partial(open, path, "rb"), cells))
    if not parts:
        raise ValueError("the folder is empty")
    return from_parquet(folder, parts)


def from_parquet(name: str, parts: list[Part]) -> Source:
    """Return a source that reads these Parquet files as one table."""
    from pyarrow.parquet import ParquetFile

    indexes = []  # the names of each part's pandas index
    for part in reversed(parts):  # The first is read last, and gives the columns.
        with part.open() as file:
            first = ParquetFile(file)
            indexes.append([*_counted_index(first), *_stored_index(first.schema_arrow)])
    schema = first.schema_arrow
    rows = first.metadata.num_rows
    # An index that only some parts have kept is no column of the table.
    partial_index = set().union(*indexes) - set(indexes[-1]).intersection(*indexes)
    # pandas writes its index last, where the target is looked for. So put that first.
    in_order = dict.fromkeys([*parts[0].cells, *indexes[-1], *schema.names])
    order = [column for column in in_order if column not in partial_index]
    units = _units(schema)

    def contents(block: int) -> Iterator[Typed]:
        for part in parts:
            with part.open() as file:
                parquet = ParquetFile(
                    file, buffer_size=1 << 16, pre_buffer=False, page_checksum_verification=True
                )
                own = parquet.schema_arrow
                if {*own.names, *part.cells, *_counted_index(parquet)} - partial_index != set(
                    order
                ):
                    raise LinregError(f"the files of {name} differ in their columns")
                for column, unit in _units(own).items() ^ units.items():
                    raise LinregError(f"the files of {name} differ in the unit of {column}: {unit}")
                for columns in _batches(parquet, part, _rows_in(block, order)):
                    yield _piece([columns[column] for column in order])

    from_pandas = (schema.pandas_metadata or {}).get("columns", [])
    categories = [c["field_name"] for c in from_pandas if c["pandas_type"] == "categorical"]
    categories += [field.name for field in schema if pa.types.is_dictionary(field.type)]
    return Source(
        name,
        tuple(map(tidy, order)),
        contents,
        size=CELL_BYTES * rows * len(order) if len(parts) == 1 else None,
        units={order.index(column): unit for column, unit in units.items()},
        categorical=list(map(fold, categories)),
        decimals=[fold(field.name) for field in schema if pa.types.is_decimal(field.type)],
    )


def from_frame(frame: pd.DataFrame) -> Source:
    """Return a source that reads a DataFrame."""
    names = tuple(tidy(str(name)) for name in frame.columns)

    def arrays(rows: pd.DataFrame, kept_kinds: str) -> list[pa.Array]:
        """Return the columns as pyarrow arrays: of their own type for these numpy kinds, and else
        as text.
        """
        found = []
        for _, column in rows.items():
            is_kept = column.dtype.kind in kept_kinds
            cells = column if is_kept else column.astype("string")
            found.append(pa.array(cells, from_pandas=True))
        return found

    def contents(block: int) -> Iterator[Typed]:
        step = _rows_in(block, list(names))
        has_more_types = any(dtype.kind in _ONLY_KEPT for dtype in frame.dtypes)
        for start in range(0, len(frame), step):
            rows = frame.iloc[start : start + step]
            piece = _piece(arrays(rows, _READ_AS_THEY_ARE))
            if has_more_types:
                piece = piece._replace(columns=arrays(rows, _READ_AS_THEY_ARE + _ONLY_KEPT))
            yield piece

    units = {}
    categorical = []
    for place, array in enumerate(arrays(frame.iloc[:0], "m")):
        if pa.types.is_duration(array.type):
            units[place] = array.type.unit
        if isinstance(frame.dtypes.iloc[place], pd.CategoricalDtype):
            categorical.append(fold(names[place]))
    size = CELL_BYTES * frame.size
    return Source("the DataFrame", names, contents, size, units, categorical=categorical)


def _batches(parquet: Any, part: Part, size: int) -> Iterator[dict[str, pa.Array]]:
    """Yield `size` rows at a time as arrays by name, including columns held only in folders or
    metadata.
    """
    schema = parquet.schema_arrow
    counted = _counted_index(parquet)
    start = 0
    for batch in parquet.iter_batches(size, use_threads=False):
        end = start + len(batch)
        columns = {name: pa.repeat(cell, len(batch)) for name, cell in part.cells.items()}
        for name, numbers in counted.items():
            columns[name] = pa.array(numbers[start:end], pa.int64())
        for field, array in zip(schema, batch.columns, strict=True):
            columns[field.name] = _with_periods_as_dates(array, field)
        yield columns
        start = end


def _index(schema: pa.Schema) -> list[Any]:
    return list((schema.pandas_metadata or {}).get("index_columns", []))


def _stored_index(schema: pa.Schema) -> list[str]:
    """Return the names of the file's columns that hold a pandas index."""
    return [name for name in _index(schema) if isinstance(name, str) and name in schema.names]


def _counted_index(parquet: Any) -> dict[str, range]:
    """Return, by name, any pandas index that the file stores only as a range of numbers.

    A range that is not as long as the file is stale: its rows have been filtered or joined since.
    """
    schema = parquet.schema_arrow
    ranges = {}
    for index in _index(schema):
        if isinstance(index, dict) and index.get("name") not in (None, *schema.names):
            ranges[str(index["name"])] = range(index["start"], index["stop"], index["step"])
    return {name: own for name, own in ranges.items() if len(own) == parquet.metadata.num_rows}


def _with_periods_as_dates(array: pa.Array, field: pa.Field) -> pa.Array:
    """Return a column of pandas periods as their first moments, and any other column unchanged.

    pandas stores a period as its number. pyarrow knows that type only once pandas has written one,
    so the field's metadata is checked too.
    """
    metadata = field.metadata or {}
    if getattr(field.type, "extension_name", "") == "pandas.period":
        frequency = field.type.freq
        array = array.storage
    elif metadata.get(b"ARROW:extension:name") == b"pandas.period":
        frequency = json.loads(metadata[b"ARROW:extension:metadata"])["freq"]
    else:
        return array
    periods = pd.PeriodIndex.from_ordinals(array.fill_null(0).to_numpy(), freq=frequency)
    return pa.array(periods.to_timestamp().to_numpy(), mask=array.is_null().to_numpy(False))


def _piece(columns: list[pa.Array]) -> Typed:
    places = list(map(str, range(len(columns))))
    return Typed(pa.table(list(map(_readable, columns)), names=places), columns)


def _readable(array: pa.Array) -> pa.Array:
    """Return the array in a type that the reader takes.

    A decimal that may be an id becomes text.
    """
    if pa.types.is_decimal(array.type):
        text = array.cast(pa.string())
        if array.type.scale and array.type.precision - array.type.scale <= FLOAT_DIGITS:
            return text.cast(pa.float64())  # A direct cast rounds twice.
        return pc.replace_substring_regex(text, r"\.0+$", "")
    return array.cast(pa.int64()) if pa.types.is_duration(array.type) else array


def _units(schema: pa.Schema) -> dict[str, str]:
    """Return the unit, such as "s" or "ns", of each column of durations, by its name."""
    return {field.name: field.type.unit for field in schema if pa.types.is_duration(field.type)}


def _rows_in(block: int, names: list[str]) -> int:
    """Return how many rows of these columns make about `block` bytes."""
    return max(1, block // (CELL_BYTES * len(names) or 1))
