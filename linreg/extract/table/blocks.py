"""The work on one piece of a file: parse it, decode its cells, and set aside unusable rows."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import compress
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from linreg.arrays import Floats, Ints, Mask
from linreg.cells.kept import Kept
from linreg.extract.columns.decode import UNSEEN, Decoded, as_text
from linreg.extract.columns.forms import NOT_CALCULATED
from linreg.extract.columns.tally import Tally
from linreg.extract.files.layout import Layout
from linreg.extract.files.parse import Parsed, columns_of, parse, typed
from linreg.extract.files.pieces import ByteRange, Piece, Typed
from linreg.extract.files.records import LineError
from linreg.extract.table import non_data
from linreg.extract.table.column_sums import sums_of
from linreg.extract.table.decoded import Columns, Fault, Plan, as_indexer
from linreg.extract.table.labels import Label
from linreg.extract.table.runs import HEAD_ROWS
from linreg.extract.table.totals import WATCHED_COLUMNS, RowAddress, Suspects

LINES_KEPT = 3  # The report shows this many line numbers for each cause.


class Cause(NamedTuple):
    """Why a row was left out, in words."""

    column: str  # its name, or "" for the whole row
    fault: str


TOTALS = Cause("", "totals")
HEADER = Cause("", "the header again")


class Loss(NamedTuple):
    """The rows that have one fault."""

    rows: int
    lines: list[int]  # the first few
    example: str


@dataclass
class Block:
    """What was found in one piece of a file. Its lines are counted from the start of the piece."""

    keep: Mask  # which rows are still usable
    lines: range | Ints  # where each row starts, and then one past the end
    losses: dict[Cause, Loss] = field(default_factory=dict)
    gaps: dict[Cause, Loss] = field(default_factory=dict)  # faulty cells whose rows were kept
    tallies: dict[int, Tally] = field(default_factory=dict)  # by each column's index in the file
    clean_counts: Any = 0  # the counts of whole and decimal cells that the parser read
    suspects: Suspects = field(default_factory=Suspects)
    result: Any = None  # what the caller's work returned
    # The line and the kind of each of its first few rows, and of its last few.
    edges: Sequence[list[tuple[int, int]]] = ([], [])
    head: pd.DataFrame | None = None  # the table's first rows, if this is its first block

    def lose(self, cause: Cause, rows: Mask | None, text: Any = None, costly: bool = True) -> None:
        """Record a fault in the flagged `rows` that are still usable.

        If it is `costly`, leave them out.

        `text` is a function that gives a row's cell, for an example.
        """
        if rows is None:
            return
        lost = np.flatnonzero(rows & self.keep)
        if not lost.size:
            return
        lines = [int(self.lines[row]) for row in lost[:LINES_KEPT]]
        example = text(lost[0]) if text else ""
        loss = Loss(len(lost), lines, example)
        if costly:
            self.losses[cause] = loss
            self.keep = self.keep & ~rows
        else:
            self.gaps[cause] = loss


def read_block(
    piece: Piece, plan: Plan, work: Callable[..., Any] | None, number: int = 0, start: int = 0
) -> Block:
    """Return a block with the findings from one piece, and the result of `work` on its usable rows.

    `work` gets them as a DataFrame indexed by `start` plus their line. `number` is the block's
    place in the pass.
    """
    parsed = _parse_piece(piece, plan)
    arrays = typed(parsed.columns, plan.types, plan.mark) if plan.kept_places else parsed.columns
    columns = Columns(arrays, plan)

    block = Block(keep=np.ones(len(parsed.lines) - 1, bool), lines=parsed.lines)
    if plan.layout:
        _lose_non_data(block, parsed, arrays, columns.cells, plan.layout)
    shown = block.keep.copy()  # the rows to write out: all but blank ones and repeated headers
    shown[list(parsed.ragged)] = True

    seeks_totals = bool(plan.totals) or (plan.surveying and plan.target is not None)
    labelled = non_data.labelled(arrays, columns.cells, block.keep) if seeks_totals else {}
    if plan.totals:
        _lose_totals(block, labelled, plan.totals, number)
        labelled = {label: rows for label, rows in labelled.items() if label not in plan.totals}
    if plan.surveying:
        block.tallies, block.clean_counts = columns.tallies(block.keep, block.lines)
        block.suspects = _find_suspects(columns, block, labelled, number, seeks_totals)
        if plan.has_too_many_values(block.tallies):  # The pass is about to stop, and start again.
            return block
    _lose_unusable(block, columns, plan)

    if not work:
        return block
    frame = _checked_frame(block, columns, start)
    if plan.surveying and number == 0:
        block.head = frame[:HEAD_ROWS].copy()
    if plan.kept_places:
        cells = _kept_columns(piece, parsed, columns, shown)
        block.result = work(frame, cells, block.keep[shown])
    else:
        block.result = work(frame)
    return block


def _checked_frame(block: Block, columns: Columns, start: int) -> pd.DataFrame:
    """Return the usable rows as a DataFrame, after leaving out those that fail a row check."""
    frame = columns.frame(block.keep, pd.Index(block.lines[:-1]) + start)
    for check in columns.plan.row_checks:
        fails = check(frame)
        rows = block.keep.copy()
        rows[block.keep] = fails  # from the frame's rows to the block's
        block.lose(Cause(*check.cause), rows)
        frame = frame[~fails]
    return frame


def _kept_columns(piece: Piece, parsed: Parsed, columns: Columns, shown: Mask) -> list[Kept]:
    """Return a Kept for each of the whole table's columns, with the `shown` rows' original cells.

    Each holds the cells as text and, where known, as numbers and typed values, for writing out. A
    column that this file lacks has empty text.
    """
    plan = columns.plan
    originals = piece.columns if isinstance(piece, Typed) else ()
    found = []
    for place in plan.kept_places:
        if place is None:  # this file lacks it
            found.append(Kept(pa.repeat("", int(shown.sum()))))
            continue
        column = Kept(as_text(_only(parsed.columns[place], shown)))
        if plan.layout and originals:  # a workbook
            text = pc.if_else(pc.equal(column.text, NOT_CALCULATED), "", column.text)
            column = column._replace(text=text)
        read_as = plan.columns[place] if place in plan.used else None
        if read_as and read_as.kind == "number" and not read_as.notation:
            column = column._replace(numbers=columns.values(place)[as_indexer(shown)])
        if place < len(originals):
            column = column._replace(typed=_only(originals[place], shown))
        found.append(column)
    return found


def _only(cells: Any, rows: Mask) -> Any:
    """Return the cells of the flagged rows, from a pyarrow array or a list."""
    if rows.all():
        return cells
    return cells.filter(rows) if isinstance(cells, pa.Array) else list(compress(cells, rows))


def _parse_piece(piece: Piece, plan: Plan) -> Parsed:
    """Return a piece's columns as pyarrow arrays, with each row's line and any ragged rows.

    The lines count from 1 within the piece, and a last entry is one past its end.
    """
    content: Any = piece
    if isinstance(piece, ByteRange):
        content = piece.read()
    elif isinstance(piece, Typed):
        content = piece.content
    if not plan.layout:  # the format has columns of its own
        return Parsed(columns_of(content), range(1, len(content) + 2), {})
    # Cells that will be written out are parsed as text, which keeps their spelling.
    types = [pa.string()] * len(plan.types) if plan.kept_places else plan.types
    return parse(content, plan.layout, types, plan.mark, with_notes=bool(plan.kept_places))


def _lose_non_data(
    block: Block, parsed: Parsed, arrays: list[pa.Array], cells: dict[int, Decoded], layout: Layout
) -> None:
    """Leave out blank rows silently, and ragged rows and repeated headers with a record of each.

    It raises LineError where a second table starts.
    """
    named = Parsed(arrays[: len(layout.names)], parsed.lines, parsed.ragged)  # without side notes
    blank = non_data.blank(named.columns, cells)
    block.keep = ~blank

    ragged: dict[str, list[int]] = {}  # the rows with each fault
    texts = {}
    for row, (fault, text) in parsed.ragged.items():
        ragged.setdefault(fault, []).append(row)
        texts[row] = text
    for fault in sorted(ragged):
        rows = np.zeros(len(blank), bool)
        rows[ragged[fault]] = True
        block.lose(Cause("", fault), rows, texts.get)

    block.lose(HEADER, non_data.headers(named, cells, layout))
    kinds = non_data.kinds_of_rows(cells, blank, block.keep)
    start = non_data.second_table_in(kinds)
    if start is not None:  # Its cells would join the wrong columns.
        raise LineError(int(parsed.lines[start]), non_data.SECOND_TABLE)
    every = range(len(kinds))
    ends = every[: non_data.EDGE_ROWS], every[-non_data.EDGE_ROWS :]
    block.edges = [[(int(parsed.lines[row]), kinds[row]) for row in end] for end in ends]


def _lose_totals(
    block: Block, labelled: dict[Label, Ints], totals: frozenset[Label | RowAddress], number: int
) -> None:
    """Leave out the rows that an earlier pass found to be totals, by label or by block and line."""
    # A label's first field is text, so it never equals the block's number.
    lines = [line for in_block, line in totals if in_block == number]
    is_total = np.isin(block.lines[:-1], lines)
    for label, rows in labelled.items():
        if label in totals:
            is_total[rows] = True
    block.lose(TOTALS, is_total)


def _find_suspects(
    columns: Columns, block: Block, labelled: dict[Label, Ints], number: int, seeks_totals: bool
) -> Suspects:
    """Return the block's column sums, together with the rows that could be totals."""
    numbers = columns.numbers  # (columns, rows)
    unlabelled = block.keep.copy()
    for rows in labelled.values():
        unlabelled[rows] = False
    body = numbers[:, as_indexer(unlabelled)]
    sums = sums_of(body, columns.extremes if unlabelled.all() else None)
    by_label = {label: sums_of(numbers[:, rows]) for label, rows in labelled.items()}
    suspects = Suspects(sums, by_label)
    if not seeks_totals or not body.size:
        return suspects
    lines = block.lines if unlabelled.all() else np.asarray(block.lines[:-1])[unlabelled]

    def suspect(row: int) -> tuple[RowAddress, Floats]:
        address = (number, int(lines[row]))
        return address, body[:, row].copy()  # a view would keep the whole block in memory

    extremes = np.where(sums.high < -sums.low, sums.low, sums.high)  # the furthest from 0
    with_numbers = np.flatnonzero(np.isfinite(extremes))
    for column in with_numbers[-WATCHED_COLUMNS:].tolist():
        is_extreme = body[column] == extremes[column]
        suspects.largest[column] = suspect(int(is_extreme.argmax()))
    last_two = range(body.shape[1])[-2:]  # which may be a total and a mean
    suspects.last = [suspect(row) for row in last_two]
    return suspects


def _lose_unusable(block: Block, columns: Columns, plan: Plan) -> None:
    """Record each faulty cell once, and lose its row unless the column is optional."""

    def blame_order(fault: Fault) -> tuple[bool, bool]:
        # Gaps come last, to count only in rows that stay. And a category may be unseen only
        # because its rows have another fault, so that one is blamed first.
        return fault.place in plan.optional, fault.why == UNSEEN

    blamed: dict[int, Mask] = {}  # by column
    for place, why, rows, text in sorted(columns.faults(), key=blame_order):
        if rows is None:
            continue
        already = blamed.get(place, np.False_)
        blamed[place] = rows | already
        cause = Cause(plan.columns[place].name, why)
        block.lose(cause, rows & ~already, text, costly=place not in plan.optional)
