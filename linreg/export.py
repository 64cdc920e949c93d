"""Columns of cells to CSV that a spreadsheet opens as it is, and runs none of."""

from collections.abc import Iterable, Sequence
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from linreg.arrays import Floats
from linreg.cells import find_number, fold
from linreg.extract.shapes import buffers, shapes

_MAY_START_FORMULA = np.isin(np.arange(256), [*b"=+-@ \t\r\n", 0xEF])  # 0xEF: the full-width signs


def csv_lines(
    cells: Sequence[pa.Array], numbers: Iterable[Floats], sep: str, mark: str
) -> bytearray:
    """The cells as they were, then the numbers, empty where they are not finite."""
    columns = [_quoted(_defused(column), sep) for column in cells]
    for values in numbers:
        text = pa.array(values, mask=~np.isfinite(values)).cast(pa.string())
        columns.append(text if mark == "." else pc.replace_substring(text, ".", mark))
    # Each line ends in a separator, which then turns into the line end.
    starts, data = buffers(pc.binary_join_element_wise(*columns, "", sep, null_handling="replace"))
    lines = bytearray(data)
    np.frombuffer(lines, np.uint8)[starts[1:] - 1] = ord("\n")
    return lines


def _defused(cells: pa.Array) -> pa.Array:
    """An apostrophe before text that a spreadsheet would take for a formula. -5 is no such text."""
    starts, data = buffers(cells)
    if (
        not len(data)
        or not (risky := _MAY_START_FORMULA[data.take(starts[:-1], mode="clip")]).any()
    ):
        return cells
    suspects = cells.filter(risky)
    with suppress(pa.ArrowInvalid):  # nearly always, they are all plain negative numbers
        if pc.all(pc.is_finite(suspects.cast(pa.float64()))).as_py():
            return cells
    codes, examples = shapes(suspects)
    runs = [
        (cell[:1] in ("\t", "\r") or fold(cell).startswith(tuple("=+-@")))
        and not find_number(cell)
        and cell.strip() != "-"
        for cell in examples
    ]
    risky[risky] = np.array(runs)[codes]
    return (
        pc.if_else(risky, pc.binary_join_element_wise("'", cells, ""), cells)
        if any(runs)
        else cells
    )


def _quoted(cells: pa.Array, sep: str) -> pa.Array:
    data = buffers(cells)[1].tobytes()
    if not any(special.encode() in data for special in (sep, '"', "\r", "\n")):
        return cells
    needs = pc.match_substring_regex(cells, rf'["\r\n\x{ord(sep):02x}]')
    inside = pc.replace_substring(cells, '"', '""')
    return pc.if_else(needs, pc.binary_join_element_wise('"', inside, '"', ""), cells)
