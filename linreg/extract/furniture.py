"""Find the rows of a block that are a table's furniture: blank rows, headers and labels."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from linreg.arrays import Ints, Mask
from linreg.cells import fold
from linreg.extract.decode import Cells, as_text
from linreg.extract.forms import form
from linreg.extract.layout import Layout
from linreg.extract.parse import Parsed
from linreg.extract.records import LineError
from linreg.extract.totals import LABELS


def blank(arrays: list[pa.Array], cells: dict[int, Cells]) -> Mask:
    """Rows with nothing in any column. One full column, as in most tables, settles it."""
    blank = np.ones(len(arrays[0]), bool)
    for i in dict.fromkeys([*cells, *range(len(arrays))]):
        array = arrays[i]
        if i in cells and cells[i].codes is not None:
            empty = cells[i].where(lambda cell: not fold(cell))
        elif i in cells:
            empty = array.is_null().to_numpy(False) if array.null_count else None
        else:
            empty = pc.equal(pc.utf8_trim_whitespace(as_text(array)), "").to_numpy(False)
        if empty is None or not (blank := blank & empty).any():
            return np.zeros(len(blank), bool)
    return blank


def headers(parsed: Parsed, cells: dict[int, Cells], layout: Layout) -> Mask | None:
    """Rows that repeat the header, as where files were joined end to end."""
    named = [column for i, column in cells.items() if layout.names[i]]
    if not layout.header_line or not named:
        return None
    names = [fold(name) for name in layout.names]
    # Few rows can be one, so look closely only at those.
    if named[0].numbers is None:
        found = named[0].where(lambda cell: fold(cell) in names)
    else:
        found = named[0].where(lambda cell: form(cell).kind == "text" or fold(cell) in names)
    if found is None:
        return None
    rows = np.flatnonzero(found)
    texts = [as_text(column.take(rows)).to_pylist() for column in parsed.columns]
    for row, *again in zip(rows, *texts, strict=True):
        found[row] = False
        if fold(again[0]) in names and sorted(map(fold, again)) == sorted(names):
            if list(map(fold, again)) != names:
                cause = (
                    "the columns change their order here: split the file, and give -f both parts"
                )
                raise LineError(int(parsed.lines[row]), cause)
            found[row] = True
    return found


def check_one_table(cells: dict[int, Cells], blank: Mask, rows: Mask, lines: range | Ints) -> None:
    """Refuse a new header after a gap, with numbers below it: they would join the wrong columns."""
    numeric = [c for c in cells.values() if c.numbers is not None and np.isfinite(c.numbers).any()]
    found = (column.where(lambda cell: form(cell).kind == "text") for column in numeric)
    worded = [mask for mask in found if mask is not None]
    if len(numeric) < 2 or len(worded) < len(numeric):
        return
    for row in np.flatnonzero(np.all([rows, *worded], axis=0)[:-1]):
        below = [column.numbers[row + 1] for column in numeric if column.numbers is not None]
        if blank[max(0, row - 2) : row].any() and rows[row + 1] and np.isfinite(below).all():
            raise LineError(int(lines[row]), "a second table starts here: save it on its own")


def labelled(arrays: list[pa.Array], cells: dict[int, Cells]) -> Iterator[tuple[str, Ints]]:
    """For each column and kind of label, like "Total", the rows that carry it."""
    for i, array in enumerate(arrays):
        if i in cells and cells[i].examples:
            text, codes = pa.array(cells[i].examples, pa.string()), cells[i].codes
        elif i not in cells and i < 3 and array.type == pa.string():  # labels stand on the left
            text, codes = array, None
        else:
            continue
        if not pc.any(pc.match_substring_regex(text, "(?i)" + "|".join(LABELS.values()))).as_py():
            continue
        for kind, label in LABELS.items():
            hits = pc.match_substring_regex(text, "(?i)" + label).fill_null(False).to_numpy(False)
            yield kind, np.flatnonzero(hits if codes is None else hits[codes])
