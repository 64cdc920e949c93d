"""Find the rows of a block that may not be data: blank rows, headers again, and labelled rows."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from linreg.cells.arrays import Ints, Mask
from linreg.cells.names import fold
from linreg.extract.columns.decode import Decoded, as_text, is_parsed
from linreg.extract.columns.forms import form
from linreg.extract.files.layout import Layout
from linreg.extract.files.parse import Parsed
from linreg.extract.files.records import LineError
from linreg.extract.table.totals import LABEL, Label, label_of

LABEL_COLUMNS = 3  # labels stand on the left


def blank(arrays: list[pa.Array], cells: dict[int, Decoded]) -> Mask:
    """Rows with nothing in any column. One full column, as in most tables, settles it."""
    blank = np.ones(len(arrays[0]), bool)
    if any(is_parsed(array) and not array.null_count for array in arrays):
        return ~blank
    for i in dict.fromkeys([*cells, *range(len(arrays))]):
        if i in cells:
            empty = cells[i].where(lambda cell: not fold(cell))
        else:
            empty = pc.equal(pc.utf8_trim_whitespace(as_text(arrays[i])), "").to_numpy(False)
        if empty is None or not (blank := blank & empty).any():
            return np.zeros(len(blank), bool)
    return blank


def headers(parsed: Parsed, cells: dict[int, Decoded], layout: Layout) -> Mask | None:
    """Rows that repeat the header, as where files were joined end to end."""
    named = [column for i, column in cells.items() if layout.names[i]]
    if not layout.header_line or not named or any(map(is_parsed, parsed.columns)):
        return None
    names, found = [fold(name) for name in layout.names], np.ones(len(parsed.lines) - 1, bool)
    for column in named[:3]:  # few rows can be one, so look closely only at those
        worded = column.numbers is not None
        could = column.where(lambda c: fold(c) in names or (worded and form(c).kind == "text"))  # noqa: B023
        if could is None or not (found := found & could).any():
            return None
    rows = np.flatnonzero(found)
    texts = [as_text(column.take(rows)).to_pylist() for column in parsed.columns]
    for row, *again in zip(rows, *texts, strict=True):
        found[row] = fold(again[0]) in names and sorted(map(fold, again)) == sorted(names)
        if found[row] and list(map(fold, again)) != names:
            cause = "the columns change their order here: split the file, and give -f both parts"
            raise LineError(int(parsed.lines[row]), cause)
    return found


def check_one_table(
    cells: dict[int, Decoded], blank: Mask, rows: Mask, lines: range | Ints
) -> None:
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


def labelled(arrays: list[pa.Array], cells: dict[int, Decoded], rows: Mask) -> dict[Label, Ints]:
    """Of these rows, the ones under each label like "Total". The leftmost label counts."""
    found: dict[Label, list[Ints]] = {}
    free = rows.copy()
    for i, array in enumerate(arrays[:LABEL_COLUMNS]):
        if is_parsed(array) or (i in cells and cells[i].numbers is not None and _bare(cells[i])):
            continue
        coded = pa.types.is_dictionary(array.type) and not array.null_count
        hits = pc.match_substring_regex(as_text(array.dictionary if coded else array), LABEL)
        if not pc.any(hits).as_py():
            continue
        at = np.flatnonzero((hits.take(array.indices) if coded else hits).to_numpy(False) & free)
        free[at] = False
        texts = as_text(array.take(at)).dictionary_encode()
        labels = [label_of(text) for text in texts.dictionary.to_pylist()]
        for label in dict.fromkeys(labels):
            if not (label[1].endswith("%") and i in cells and cells[i].numbers is not None):
                own = np.array([its == label for its in labels])[texts.indices.to_numpy()]
                found.setdefault(label, []).append(at[own])
    return {label: np.concatenate(parts) for label, parts in found.items()}


def _bare(cells: Decoded) -> bool:
    return all(form(example).kind != "text" for example in cells.examples)
