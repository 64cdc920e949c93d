"""The work on one piece of a file: parse, decode, and set aside the rows that cannot serve."""

from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from linreg.cells.arrays import Floats, Ints, Mask
from linreg.cells.kept import Kept
from linreg.extract.columns.decode import UNSEEN, Decoded, as_text
from linreg.extract.columns.tally import Tally
from linreg.extract.files.layout import Layout
from linreg.extract.files.parse import Parsed, columns_of, parse, typed
from linreg.extract.files.pieces import ByteRange, Piece, Typed
from linreg.extract.table import non_data
from linreg.extract.table.decoded import Columns, Plan, kept
from linreg.extract.table.totals import WATCHED_COLUMNS, Label, Place, Suspects, sums_of

LINES_KEPT = 3
Cause = tuple[str, str]  # a column's name, or "" for the whole row; and what is wrong
TOTALS: Cause = ("", "totals")
HEADER: Cause = ("", "the header again")


@dataclass(frozen=True)
class Loss:
    count: int
    lines: list[int]  # the first few
    example: str


@dataclass
class Block:
    """What was found in a piece. Lines count from its start."""

    keep: Mask  # the rows that are still in
    lines: range | Ints
    losses: dict[Cause, Loss] = field(default_factory=dict)
    gaps: dict[Cause, Loss] = field(default_factory=dict)  # faults that cost no row
    tallies: dict[int, Tally] = field(default_factory=dict)
    parsed: Any = 0  # (2, numeric columns): how many cells came as whole numbers, and as decimals
    suspects: Suspects = field(default_factory=Suspects)
    result: Any = None

    def lose(self, cause: Cause, rows: Mask | None, text: Any = None, costly: bool = True) -> None:
        """`text` gives a row's cell, as an example."""
        if rows is not None and (lost := np.flatnonzero(rows & self.keep)).size:
            lines = [int(self.lines[row]) for row in lost[:LINES_KEPT]]
            loss = Loss(len(lost), lines, text(lost[0]) if text else "")
            (self.losses if costly else self.gaps)[cause] = loss
            self.keep = self.keep & ~rows if costly else self.keep


def read_block(
    piece: Piece, plan: Plan, work: Callable[..., Any] | None, number: int = 0, start: int = 0
) -> Block:
    """Run `work` on the piece's usable rows, as a DataFrame indexed by `start` plus their line."""
    parsed = _parsed(piece, plan)
    arrays = typed(parsed.columns, plan.types, plan.mark) if plan.cells else parsed.columns
    columns = Columns(arrays, plan)

    block = Block(np.ones(len(parsed.lines) - 1, bool), parsed.lines)
    if plan.layout:
        _lose_non_data(block, parsed, arrays, columns.cells, plan.layout)
    shown = block.keep.copy()
    shown[list(parsed.ragged)] = True
    judged = plan.totals or (plan.surveying and plan.target is not None)
    labelled = non_data.labelled(arrays, columns.cells, block.keep) if judged else {}
    if plan.totals:
        totals = np.isin(parsed.lines[:-1], [line for n, line in plan.totals if n == number])
        for label in [label for label in labelled if label in plan.totals]:
            totals[labelled.pop(label)] = True
        block.lose(TOTALS, totals)
    if plan.surveying:
        block.tallies, block.parsed = columns.tallies(block.keep, block.lines)
        block.suspects = _suspects(columns.numbers, block, labelled, number, bool(judged))
    _lose_unusable(block, columns, plan)

    limits = (plan.most_values or {}).items() if plan.surveying else ()
    if work and all(len(block.tallies[i].values) <= most for i, most in limits):
        frame = columns.frame(block.keep, pd.Index(block.lines[:-1]) + start)
        for check in plan.row_checks:
            fails = check(frame)
            rows = block.keep.copy()
            rows[block.keep] = fails
            block.lose(check.cause, rows)
            frame = frame[~fails]
        if plan.cells:
            cells = _kept_columns(piece, parsed, columns, shown)
            block.result = work(frame, cells, block.keep[shown])
        else:
            block.result = work(frame)
    return block


def _kept_columns(piece: Piece, parsed: Parsed, columns: Columns, shown: Mask) -> list[Kept]:
    """The cells of the rows that are shown, in the order of the whole table's columns."""
    plan = columns.plan
    typed = piece.columns if isinstance(piece, Typed) else ()
    found = []
    for place in plan.cells:
        if place is None:  # this file lacks it
            found.append(Kept(pa.repeat("", int(shown.sum()))))
            continue
        column = Kept(as_text(_only(parsed.columns[place], shown)))
        if place in plan.used and plan.columns[place].kind == "number":
            column = column._replace(numbers=columns.values(place)[kept(shown)])
        if place < len(typed):
            column = column._replace(typed=_only(typed[place], shown))
        found.append(column)
    return found


def _only(cells: Any, rows: Mask) -> Any:
    if rows.all():
        return cells
    return cells.filter(rows) if isinstance(cells, pa.Array) else list(compress(cells, rows))


def _parsed(piece: Piece, plan: Plan) -> Parsed:
    content: Any = piece
    if isinstance(piece, ByteRange):
        content = piece.read()
    elif isinstance(piece, Typed):
        content = piece.content
    if not plan.layout:
        return Parsed(columns_of(content), range(1, len(content) + 2), {})
    types = [pa.string()] * len(plan.types) if plan.cells else plan.types
    return parse(content, plan.layout, types, plan.mark, with_notes=bool(plan.cells))


def _lose_non_data(
    block: Block, parsed: Parsed, arrays: list[pa.Array], cells: dict[int, Decoded], layout: Layout
) -> None:
    named = Parsed(arrays[: len(layout.names)], parsed.lines, parsed.ragged)
    blank = non_data.blank(named.columns, cells)
    block.keep = ~blank
    for fault in sorted({fault for fault, _ in parsed.ragged.values()}):
        rows = np.zeros(len(blank), bool)
        rows[[row for row, (its, _) in parsed.ragged.items() if its == fault]] = True
        block.lose(("", fault), rows, lambda row: parsed.ragged[row][1])
    block.lose(HEADER, non_data.headers(named, cells, layout))
    if blank.any():
        non_data.check_one_table(cells, blank, block.keep, parsed.lines)


def _suspects(
    numbers: Floats, block: Block, labelled: dict[Label, Ints], number: int, judged: bool
) -> Suspects:
    unlabelled = block.keep.copy()
    for rows in labelled.values():
        unlabelled[rows] = False
    body = numbers[:, kept(unlabelled)]
    found = Suspects(sums_of(body), {k: sums_of(numbers[:, rows]) for k, rows in labelled.items()})
    if not judged or not body.size:
        return found
    lines = block.lines if unlabelled.all() else np.asarray(block.lines[:-1])[unlabelled]

    def row(i: int) -> tuple[Place, Floats]:
        return (number, int(lines[i])), body[:, i].copy()

    extremes = np.where(found.body.high < -found.body.low, found.body.low, found.body.high)
    for i in np.flatnonzero(np.isfinite(extremes))[-WATCHED_COLUMNS:].tolist():
        found.largest[i] = row(int((body[i] == extremes[i]).argmax()))
    found.last = [row(i) for i in range(body.shape[1])[-2:]]
    return found


def _lose_unusable(block: Block, columns: Columns, plan: Plan) -> None:
    """A category may be unseen only because its rows have another fault, so blame that first."""
    blamed: dict[int, Mask] = {}
    faults = sorted(columns.faults(), key=lambda f: (f[0] in plan.optional, f[1] == UNSEEN))
    for i, fault, rows, text in faults:
        if rows is not None:
            fresh, blamed[i] = rows & ~blamed.get(i, np.False_), rows | blamed.get(i, np.False_)
            block.lose((plan.columns[i].name, fault), fresh, text, costly=i not in plan.optional)
