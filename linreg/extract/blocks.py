"""The work on one piece of a file: parse, decode, and set aside the rows that cannot serve."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Generic, TypeVar

import numpy as np
import pandas as pd
import pyarrow as pa

from linreg.arrays import Floats, Ints, Mask
from linreg.extract import furniture
from linreg.extract.account import HEADER, LINES_KEPT, TOTALS, Cause, Loss
from linreg.extract.decode import UNSEEN, Cells, as_text, decode
from linreg.extract.layout import Layout
from linreg.extract.parse import Parsed, columns_of, parse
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


@dataclass
class Sieve:
    """The rows of a block that are still in, and why the others are out."""

    keep: Mask
    lines: range | Ints
    losses: dict[Cause, Loss] = field(default_factory=dict)

    def lose(
        self, cause: Cause, rows: Mask | None, text: Callable[[int], str] | None = None
    ) -> None:
        if rows is not None and (lost := np.flatnonzero(rows & self.keep)).size:
            lines = [int(self.lines[row]) for row in lost[:LINES_KEPT]]
            self.losses[cause] = Loss(len(lost), lines, text(lost[0]) if text else "")
            self.keep = self.keep & ~rows

    @property
    def kept(self) -> Mask | slice:
        return slice(None) if self.keep.all() else self.keep  # a slice copies nothing


def read_block(piece: Piece, plan: Plan, work: Callable[..., T] | None) -> Block[T]:
    """Run `work` on the piece's usable rows, as a DataFrame indexed by line within the piece."""
    content = piece.content.read() if isinstance(piece.content, Span) else piece.content
    parsed = _parsed(content, plan)
    cells = {i: decode(parsed.columns[i], column) for i, column in plan.columns.items()}

    sieve = Sieve(np.ones(len(parsed.lines) - 1, bool), parsed.lines)
    if plan.layout:
        _lose_furniture(sieve, parsed, cells, plan.layout)
    shown = sieve.keep.copy()
    shown[list(parsed.ragged)] = True
    _lose_totals(sieve, parsed, cells, piece)
    real = sieve.kept
    tallies = {i: column.tally(real, parsed.lines) for i, column in cells.items()}
    _lose_unusable(sieve, cells, plan)

    result = None
    if work and all(len(tallies[i].values) <= most for i, most in plan.most_values.items()):
        frame = _frame([cells[i] for i in plan.used], sieve.kept, parsed.lines)
        if plan.with_cells:
            written = _parsed(content, replace(plan, types=[pa.string()] * len(plan.types))).columns
            text = map(as_text, written if shown.all() else (c.filter(shown) for c in written))
            result = work(frame, list(text), sieve.keep[shown])
        else:
            result = work(frame)
    rows = int(np.count_nonzero(sieve.keep))
    return Block(result, rows, int(parsed.lines[-1]) - 1, tallies, sieve.losses)


def _parsed(content: bytes | pa.Table, plan: Plan) -> Parsed:
    if plan.layout:
        return parse(content, plan.layout, plan.types, plan.mark)
    return Parsed(columns_of(content), range(1, len(content) + 2), {})


def _lose_furniture(sieve: Sieve, parsed: Parsed, cells: dict[int, Cells], layout: Layout) -> None:
    blank = furniture.blank(parsed.columns, cells)
    sieve.keep = ~blank
    for fault in sorted({fault for fault, _ in parsed.ragged.values()}):
        rows = np.zeros(len(blank), bool)
        rows[[row for row, (its, _) in parsed.ragged.items() if its == fault]] = True
        sieve.lose(("", fault), rows, lambda row: parsed.ragged[row][1])
    sieve.lose(HEADER, furniture.headers(parsed, cells, layout))
    if blank.any():
        furniture.check_one_table(cells, blank, sieve.keep, parsed.lines)


def _lose_totals(sieve: Sieve, parsed: Parsed, cells: dict[int, Cells], piece: Piece) -> None:
    numeric = [column.numbers for column in cells.values() if column.numbers is not None]
    labelled = list(furniture.labelled(parsed.columns, cells))
    if numeric and (labelled or piece.last):
        try:
            found = totals(np.array(numeric), labelled, sieve.keep, piece.first, piece.last)
        except Subtotals as error:
            cause = "the rows add up to twice this total, so some are subtotals: remove those"
            raise LineError(int(parsed.lines[error.args[0]]), cause) from None
        sieve.lose(TOTALS, found)


def _lose_unusable(sieve: Sieve, cells: dict[int, Cells], plan: Plan) -> None:
    faults = [
        (cells[i], *fault) for i in plan.used for fault in cells[i].faults(i == plan.positive)
    ]
    # A category may be unseen only because its rows have another fault, so blame that first.
    for column, fault, faulty in sorted(faults, key=lambda found: found[1] == UNSEEN):
        sieve.lose((column.column.name, fault), faulty, column.text)


def _frame(columns: list[Cells], rows: Mask | slice, lines: range | Ints) -> pd.DataFrame:
    index = pd.Index(lines[:-1])[rows]
    numeric = {cells.column.name: cells.numbers for cells in columns if cells.numbers is not None}
    numbers: Floats = np.empty((len(numeric), len(index)))
    for into, values in zip(numbers, numeric.values(), strict=True):
        into[:] = values[rows]
    frame = pd.DataFrame(numbers.T, index, pd.Index(list(numeric), dtype=object), copy=False)
    text = {cells.column.name: cells.categories(rows) for cells in columns if cells.numbers is None}
    return pd.concat([frame, pd.DataFrame(text, index)], axis=1) if text else frame
