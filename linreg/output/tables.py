"""Tables to keep: delimited text, a workbook or Parquet, as the path's name says."""

import codecs
import json
import math
import os
from collections.abc import Iterable, Sequence
from typing import Any, BinaryIO, NamedTuple

import numpy as np
import pyarrow as pa

from linreg.arrays import Floats
from linreg.cells.kept import Kept
from linreg.errors import LinregError
from linreg.output.files import check_output, replacing
from linreg.output.parquet import parquet_block, write_parquet
from linreg.output.text import csv_lines
from linreg.output.workbook import number_format, workbook_block, write_workbook

THETA_COLUMNS = ["theta", "std_error", "t", "p_value", "lower", "upper"]
_TYPED = {".xlsx": "xlsx", ".parquet": "parquet", ".pq": "parquet"}
_NOT_WRITTEN = (
    "xls xlsb xlsm ods numbers feather arrow orc avro pkl pickle h5 hdf5 npy npz mat sav dta rds "
    "rdata sas7bdat db sqlite duckdb json gz bz2 xz zst zip 7z tar pdf doc docx png jpg "
    "md markdown tex html htm xml rtf"
)


class Style(NamedTuple):
    """How a table is to be written."""

    # or xlsx, parquet, json (only the new columns), or batches (for a DataFrame)
    format: str = "text"
    sep: str = ","
    mark: str = "."
    byte_order_mark: bool = False
    decimals: int | None = None  # how many the new columns show. None keeps every digit.
    own_columns: int = 0  # how many columns come before the new ones


def style_for(path: str | None, like: Style = Style()) -> Style:  # noqa: B008 (a tuple)
    """Return the style `like`, with the format that the path's ending asks for.

    The ending of a format that cannot be written raises LinregError.
    """
    ending = os.path.splitext(path or "")[1].lower()
    if ending[1:] in _NOT_WRITTEN.split():
        raise LinregError(f"cannot write {path}: name it .xlsx, .parquet, or .csv for text")
    sep = "\t" if ending == ".tsv" else like.sep
    return like._replace(format=_TYPED.get(ending, like.format), sep=sep)


def check_destination(path: str, inputs: Iterable[str]) -> None:
    """Raise LinregError if a table cannot be written to this path, or would overwrite an input."""
    check_output(path, inputs)
    style_for(path)


def render(columns: Sequence[Kept], added: Floats, style: Style) -> Any:
    """Return a block of rows, encoded as `write` takes it for the style's format.

    That is bytes of CSV lines for text, a list of columns for xlsx or Parquet, and a pyarrow record
    batch for batches. The block's own `columns` come first, and then the `added` ones, whose shape
    is (columns, rows). For json it is bytes of comma-separated objects, which have only the added
    estimate, lower and upper.
    """
    if style.format == "xlsx":
        return workbook_block(columns, added, style.mark)
    if style.format == "parquet":
        return parquet_block(columns, added, style.mark)
    texts = [column.text for column in columns]
    if style.format == "text":
        mark = "." if style.sep == "," else style.mark
        return csv_lines(texts, added, style.sep, mark, style.decimals)
    new = [pa.array(values, mask=~np.isfinite(values)) for values in added]
    if style.format == "json":
        items = pa.table(new, names=["estimate", "lower", "upper"]).to_pylist()
        return json.dumps(items)[1:-1].encode()
    places = range(len(texts) + len(new))
    return pa.record_batch(texts + new, names=list(map(str, places)))


def write(out: BinaryIO, names: list[str], blocks: Iterable[Any], style: Style) -> None:
    """Write a header and the rendered blocks to `out`, replacing whatever it held."""
    out.seek(0)
    out.truncate()
    if style.format == "json":
        for block in filter(None, blocks):
            out.write(b", " + block if out.tell() else block)
    elif style.format == "text":
        if style.byte_order_mark:  # Excel needs it to show accents
            out.write(codecs.BOM_UTF8)
        header = [Kept(pa.array([name])) for name in names]
        out.write(render(header, np.zeros((0, 1)), style))
        out.writelines(blocks)
    elif style.format == "parquet":
        write_parquet(out, names, blocks)
    else:
        formats = [number_format()] * style.own_columns
        formats += [number_format(style.decimals)] * (len(names) - len(formats))
        write_workbook(out, names, blocks, formats)


def write_thetas(coefficients: Sequence[Any], path: str) -> None:
    """Write a table with each theta's value, standard error, t, p-value and interval."""
    rows = []
    for row in coefficients:
        t = math.nan if row.p_value is None else row.theta / row.std_error
        lower, upper = row.interval or (None, None)
        rows.append([row.theta, row.std_error, t, row.p_value, lower, upper])
    write_terms([row.name for row in coefficients], THETA_COLUMNS, rows, path)


def write_terms(names: list[str], columns: list[str], rows: list[list[Any]], path: str) -> None:
    """Write a table with a row of numbers for each term. None is an empty cell."""
    has_accents = not "".join([*names, *columns]).isascii()
    style = style_for(path, Style(byte_order_mark=has_accents and path != "-"))
    terms = pa.array(names)
    block = render([Kept(terms, typed=terms)], np.array(rows, float).T, style)
    with replacing(path) as out:
        write(out, ["term", *columns], [block], style)
