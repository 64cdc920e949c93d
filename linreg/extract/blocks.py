"""The work on one piece of a file: parse, decode, and set aside the rows that cannot serve."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic, TypeVar

import numpy as np
import pandas as pd
import pyarrow as pa

from linreg.arrays import Floats, Ints, Mask
from linreg.extract import furniture
from linreg.extract.account import HEADER, LINES_KEPT, TOTALS, Cause, Loss
from linreg.extract.decode import UNSEEN, Cells, as_text, decode
from linreg.extract.layout import Layout
from linreg.extract.parse import Parsed, parse
from linreg.extract.pieces import Piece, Span
from linreg.extract.records import LineError
from linreg.extract.tally import Tally
from linreg.extract.totals import Subtotals, totals
from linreg.terms import Column

T = TypeVar("T")


@dataclass(frozen=True)
class Plan:
    """How to read one source. Columns go by their place in it."""

    layout: Layout | None
    columns: dict[int, Column]  # to decode and tally
    used: list[int]  # of those, the ones that make the DataFrame
    types: list[pa.DataType]  # for the parser
    mark: str  # likewise
    most_values: dict[int, int]  # past which a text column is not worth reading on
    positive: int | None = None  # a column whose log will be taken
    with_cells: bool = False  # the work also gets every row as text, and which ones were used


@dataclass(frozen=True)
class Block(Generic[T]):
    result: T | None
    rows: int
    lines: int
    tallies: dict[int, Tally]
    losses: dict[Cause, Loss]


def read_block(piece: Piece, plan: Plan, work: Callable[..., T] | None) -> Block[T]:
    """Run `work` on the piece's usable rows, as a DataFrame indexed by line within the piece."""
    content = piece.content.read() if isinstance(piece.content, Span) else piece.content
    if plan.layout:
        parsed = parse(content, plan.layout, plan.types, plan.mark)
    else:
        parsed = Parsed(content, range(1, len(content) + 2), {})
    arrays = [c.chunk(0) if c.num_chunks == 1 else c.combine_chunks() for c in parsed.table.columns]
    cells = {i: decode(arrays[i], column) for i, column in plan.columns.items()}
    blank = furniture.blank(arrays, cells) if plan.layout else np.zeros(len(content), bool)
    keep = ~blank
    losses: dict[Cause, Loss] = {}

    def lose(cause: Cause, rows: Mask | None, text: Callable[[int], str] = lambda _: "") -> None:
        if rows is not None and (lost := np.flatnonzero(rows & keep)).size:
            lines = [int(parsed.lines[row]) for row in lost[:LINES_KEPT]]
            losses[cause] = Loss(len(lost), lines, text(lost[0]))
            keep[lost] = False

    for fault in sorted({fault for fault, _ in parsed.ragged.values()}):
        rows = np.zeros(len(keep), bool)
        rows[[row for row, (its, _) in parsed.ragged.items() if its == fault]] = True
        lose(("", fault), rows, lambda row: parsed.ragged[row][1])
    lose(HEADER, furniture.headers(parsed, cells, plan.layout))
    if blank.any():
        furniture.check_one_table(cells, blank, keep, parsed.lines)
    shown = keep.copy()
    shown[list(parsed.ragged)] = True
    numeric = {i: column.numbers for i, column in cells.items() if column.numbers is not None}
    labelled = list(furniture.labelled(arrays, cells))
    if numeric and (labelled or piece.last):
        numbers = np.array(list(numeric.values()))
        try:
            lose(TOTALS, totals(numbers, labelled, keep, piece.first, piece.last))
        except Subtotals as error:
            cause = "the rows add up to twice this total, so some are subtotals: remove those"
            raise LineError(int(parsed.lines[error.args[0]]), cause) from None

    real = _selection(keep)
    tallies = {i: column.tally(real, parsed.lines) for i, column in cells.items()}
    faults = [(cells[i], *fault) for i in plan.used for fault in cells[i].faults()]
    if plan.positive is not None:
        faults.append(
            (cells[plan.positive], "is not above 0, so has no log", numeric[plan.positive] <= 0)
        )
    # A category may be unseen only because its rows have another fault, so blame that first.
    for column, fault, faulty in sorted(faults, key=lambda found: found[1] == UNSEEN):
        lose((column.column.name, fault), faulty, column.text)

    result = None
    if work and all(len(tallies[i].values) <= most for i, most in plan.most_values.items()):
        frame = _frame([cells[i] for i in plan.used], keep, parsed.lines)
        if plan.with_cells:
            if plan.layout:
                arrays = parse(content, plan.layout, [pa.string()] * len(arrays)).table.columns
                arrays = [column.combine_chunks() for column in arrays]
            text = map(as_text, arrays if shown.all() else (a.filter(shown) for a in arrays))
            result = work(frame, list(text), keep[shown])
        else:
            result = work(frame)
    return Block(result, int(np.count_nonzero(keep)), int(parsed.lines[-1]) - 1, tallies, losses)


def _selection(keep: Mask) -> Mask | slice:
    return slice(None) if keep.all() else keep.copy()  # a slice copies nothing


def _frame(columns: list[Cells], keep: Mask, lines: range | Ints) -> pd.DataFrame:
    rows = _selection(keep)
    index = pd.Index(lines[:-1])[rows]
    numeric = {cells.column.name: cells.numbers for cells in columns if cells.numbers is not None}
    numbers: Floats = np.empty((len(numeric), len(index)))
    for into, values in zip(numbers, numeric.values(), strict=True):
        into[:] = values[rows]
    frame = pd.DataFrame(numbers.T, index, pd.Index(list(numeric), dtype=object), copy=False)
    text = {cells.column.name: cells.categories(rows) for cells in columns if cells.numbers is None}
    return pd.concat([frame, pd.DataFrame(text, index)], axis=1) if text else frame
