"""Find the rows of a block that may not be data: blank rows, headers again, and labelled rows."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from linreg.arrays import Ints, Mask
from linreg.cells.names import fold
from linreg.extract.columns.decode import Decoded, as_text, is_parsed
from linreg.extract.columns.forms import form
from linreg.extract.files.layout import Layout
from linreg.extract.files.parse import Parsed
from linreg.extract.files.records import LineError
from linreg.extract.table.labels import LABEL, Label, label_of

LABEL_COLUMNS = 3  # Labels are sought only in this many columns on the left.
SCREENED_COLUMNS = 3  # This many columns are enough to rule out nearly every row as a header.
# This many rows at each end of a block are kept, to find a second table that starts between blocks.
EDGE_ROWS = 3
SECOND_TABLE = "a second table starts here: save it on its own"


def blank(arrays: list[pa.Array], cells: dict[int, Decoded]) -> Mask:
    """Return a flag for each row: whether all its cells are empty."""
    none = np.zeros(len(arrays[0]), bool)
    if any(is_parsed(array) and not array.null_count for array in arrays):
        return none
    found = ~none
    decoded_first = dict.fromkeys([*cells, *range(len(arrays))])  # those are quicker to ask
    for i in decoded_first:
        empty = cells[i].empty_rows() if i in cells else _empty_rows(arrays[i])
        if empty is None:
            return none
        found &= empty
        if not found.any():
            break
    return found


def _empty_rows(array: pa.Array) -> Mask:
    trimmed = pc.utf8_trim_whitespace(as_text(array))
    empty: Mask = pc.equal(trimmed, "").to_numpy(False)
    return empty


def headers(parsed: Parsed, cells: dict[int, Decoded], layout: Layout) -> Mask | None:
    """Return a flag for each row that repeats the header, or None if no row can.

    That happens where files were joined end to end. A header in another order raises LineError.
    """
    named = [column for i, column in cells.items() if layout.names[i]]
    # A column that was parsed as numbers can have no name among its cells.
    if not layout.header_line or not named or any(map(is_parsed, parsed.columns)):
        return None
    names = [fold(name) for name in layout.names]
    found = np.ones(len(parsed.lines) - 1, bool)
    for column in named[:SCREENED_COLUMNS]:
        possible = _may_be_names(column, names)
        if possible is None:
            return None
        found &= possible
        if not found.any():
            return None

    sorted_names = sorted(names)
    rows = np.flatnonzero(found)
    texts = [as_text(column.take(rows)).to_pylist() for column in parsed.columns]
    for row, *written in zip(rows, *texts, strict=True):
        # The first cell rules out most rows, with no need to fold the others.
        keys = list(map(fold, written)) if fold(written[0]) in names else []
        found[row] = sorted(keys) == sorted_names
        if found[row] and keys != names:
            cause = "the columns change their order here: split the file, and give -f both parts"
            raise LineError(int(parsed.lines[row]), cause)
    return found


def _may_be_names(column: Decoded, names: list[str]) -> Mask | None:
    """Return a flag for each row whose cell could be a column's name, or None if none could.

    A numeric column keeps only the shapes of its cells, so there any text could be.
    """
    is_numeric = column.numbers is not None
    return column.where(lambda cell: fold(cell) in names or (is_numeric and _is_text(cell)))


def kinds_of_rows(cells: dict[int, Decoded], blank: Mask, rows: Mask) -> bytes:
    """Return a byte for each row: b if it is blank, h if like a header, n if all numbers, else x.

    `rows` flags those that are still usable. A row is like a header if there are at least two
    numeric columns, and it has text in them all.
    """
    if not cells and rows.all():  # as in most blocks
        return b"n" * len(rows)
    is_numbers = rows.copy()
    worded = []
    for column in cells.values():
        if column.numbers is not None and (is_finite := np.isfinite(column.numbers)).any():
            is_numbers &= is_finite
            worded.append(column.where(_is_text))
    kinds = np.full(len(rows), ord("x"), np.uint8)
    kinds[is_numbers] = ord("n")
    kinds[blank] = ord("b")
    with_words = [own for own in worded if own is not None]
    if len(with_words) == len(worded) > 1:  # In one column, a word is only a stray.
        kinds[np.all([rows, *with_words], axis=0)] = ord("h")
    return kinds.tobytes()


def second_table_in(kinds: bytes) -> int | None:
    """Return the index of the row at which a second table starts, or None if none does.

    That is a header with numbers below it, and a blank row above it or above its title. `kinds` has
    a letter for each row, from `kinds_of_rows`.
    """
    found = b"h" in kinds and re.search(rb"b.?(h)n", kinds)
    return found.start(1) if found else None


def labelled(arrays: list[pa.Array], cells: dict[int, Decoded], rows: Mask) -> dict[Label, Ints]:
    """Return, for each label like "Total", the indices of the flagged `rows` that have it.

    A row's leftmost label counts.
    """
    found: dict[Label, list[Ints]] = {}
    unclaimed = rows.copy()
    for i, array in enumerate(arrays[:LABEL_COLUMNS]):
        is_numeric = i in cells and cells[i].numbers is not None
        only_numbers = is_numeric and not any(map(_is_text, cells[i].examples))
        if is_parsed(array) or only_numbers:
            continue
        matches = _match_labels(array)
        if matches is None:
            continue
        claimed = np.flatnonzero(matches & unclaimed)
        unclaimed[claimed] = False
        texts = as_text(array.take(claimed)).dictionary_encode()
        codes = texts.indices.to_numpy()
        labels = [label_of(text) for text in texts.dictionary.to_pylist()]
        for label in dict.fromkeys(labels):
            if is_numeric and label.text.endswith("%"):  # there, 25% is a value, not a quartile
                continue
            has_label = np.array([its == label for its in labels])[codes]
            found.setdefault(label, []).append(claimed[has_label])
    return {label: np.concatenate(parts) for label, parts in found.items()}


def _match_labels(array: pa.Array) -> Mask | None:
    """Return a flag for each cell that is a label like "Total", or None if no cell is."""
    is_encoded = pa.types.is_dictionary(array.type) and not array.null_count
    texts = as_text(array.dictionary if is_encoded else array)
    matches = pc.match_substring_regex(texts, LABEL)
    if not pc.any(matches).as_py():
        return None
    if is_encoded:
        matches = matches.take(array.indices)
    rows: Mask = matches.to_numpy(False)
    return rows


def _is_text(cell: str) -> bool:
    return form(cell).kind == "text"
