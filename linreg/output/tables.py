"""Tables to keep: delimited text, a workbook or Parquet, as the path's name says."""

import codecs
import json
import os
from collections.abc import Iterable, Sequence
from typing import Any, BinaryIO, NamedTuple

import numpy as np
import pyarrow as pa

from linreg.cells.arrays import Floats
from linreg.errors import LinregError
from linreg.output.files import check_output, replacing
from linreg.output.text import csv_lines

_TYPED = {".xlsx": "xlsx", ".parquet": "parquet", ".pq": "parquet"}
_OTHERS = (
    "xls xlsb xlsm ods numbers feather arrow orc avro pkl pickle h5 hdf5 npy npz mat sav dta rds "
    "rdata sas7bdat db sqlite duckdb json gz bz2 xz zst zip 7z tar pdf doc docx png jpg"
)


class Style(NamedTuple):
    format: str = "text"  # or xlsx, parquet, json (the new columns alone), or batches
    sep: str = ","
    mark: str = "."
    byte_order_mark: bool = False
    decimals: int | None = None  # of the new columns, in text. None keeps every digit


def style_for(path: str | None, like: Style = Style()) -> Style:  # noqa: B008 (a tuple)
    ending = os.path.splitext(path or "")[1].lower()
    if ending[1:] in _OTHERS.split():
        raise LinregError(f"cannot write {path}: name it .xlsx, .parquet, or .csv for text")
    sep = "\t" if ending == ".tsv" else like.sep
    return like._replace(format=_TYPED.get(ending, like.format), sep=sep)


def check_destination(path: str, inputs: Iterable[str]) -> None:
    check_output(path, inputs)
    style_for(path)


def render(cells: Sequence[pa.Array], numbers: Floats, style: Style) -> Any:
    """One block, ready to write: its cells as they were, then the new columns, (k, m)."""
    if style.format == "text":
        return csv_lines(cells, numbers, style.sep, style.mark, style.decimals)
    if style.format == "json":
        rows = np.where(np.isfinite(numbers), numbers.astype(object), np.array(None)).T.tolist()
        items = (dict(zip(("estimate", "lower", "upper"), row, strict=True)) for row in rows)
        return json.dumps(list(items))[1:-1].encode()
    arrays = [*cells, *(pa.array(values, mask=~np.isfinite(values)) for values in numbers)]
    return pa.record_batch(arrays, names=list(map(str, range(len(arrays)))))


def write(out: BinaryIO, names: list[str], blocks: Iterable[Any], style: Style) -> None:
    """Whatever `out` held is replaced."""
    out.seek(0)
    out.truncate()
    if style.format == "json":
        out.writelines(b", " * bool(out.tell()) + block for block in blocks if block)
    elif style.format == "text":
        out.write(codecs.BOM_UTF8 * style.byte_order_mark)  # Excel needs it to show accents
        out.write(render([pa.array([name]) for name in names], np.zeros((0, 1)), style))
        out.writelines(blocks)
    else:
        from linreg.output.typed import write_parquet, write_workbook

        writer = write_workbook if style.format == "xlsx" else write_parquet
        writer(out, names, blocks, style.mark)


def write_thetas(coefficients: Sequence[Any], path: str) -> None:
    rows = [
        (c.theta, c.std_error, c.theta / c.std_error if c.p_value is not None else None, c.p_value,
         *(c.interval or (None, None)))
        for c in coefficients
    ]  # fmt: skip
    terms = [c.name for c in coefficients]
    style = style_for(path, Style(byte_order_mark=not "".join(terms).isascii() and path != "-"))
    block = render([pa.array(terms)], np.array(rows, float).T, style)
    with replacing(path) as out:
        write(out, ["term", "theta", "std_error", "t", "p_value", "lower", "upper"], [block], style)
