"""Decide which columns pyarrow may parse as numbers itself, which is far quicker
than our grammar.
"""

import pyarrow as pa

from linreg.cells.column import Column
from linreg.extract.columns.tally import Tally
from linreg.extract.files.source import Source


def parser_types(
    source: Source, columns: dict[int, Column], tallies: dict[str, Tally]
) -> tuple[list[pa.DataType], str]:
    """Return a pyarrow type for each of the source's columns, and the parser's one decimal mark."""
    types = [pa.string()] * len(source.keys)
    for place, column in columns.items():
        if column.is_text:
            types[place] = pa.dictionary(pa.int32(), pa.string())
        elif not column.is_date:
            tally = tallies[source.keys[place]]
            types[place] = _parser_type(tally, column.decimal, source.reading.decimal)

    # The commoner mark wins, and columns with the other are left to the grammar.
    floating = [place for place in columns if types[place] == pa.float64()]
    marks = [columns[place].decimal for place in floating]
    mark = "," if marks.count(",") > marks.count(".") else "."
    for place in floating:
        if columns[place].decimal != mark:
            types[place] = pa.string()
    return types, mark


def _parser_type(tally: Tally, mark: str, given_mark: str | None) -> pa.DataType:
    """Return int64 or float64 if a column's cells so far are plain numbers, and otherwise string.

    It is also string while the decimal mark is not settled, since the parser would hide the
    evidence.
    """
    forms = [form for form in tally.forms if form.kind != "empty"]
    if not all(form.plain for form in forms):
        return pa.string()
    evidence = {form.says for form in forms} - {"small", "whole"}  # of the decimal mark
    if not evidence:
        return pa.int64()
    fits_mark = evidence <= {mark, "?" + mark}
    is_settled = mark in evidence or given_mark  # cells like 1.234 alone could be thousands
    return pa.float64() if fits_mark and is_settled else pa.string()
