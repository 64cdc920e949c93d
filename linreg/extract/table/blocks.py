"""The work on one piece of a file: parse, decode, and set aside the rows that cannot serve."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from linreg.cells.column import MISSING_CODES, Column
from linreg.extract.cells.decode import UNSEEN, Cells, as_text, codes_in, decode, is_parsed
from linreg.extract.cells.tally import Tally
from linreg.extract.files.layout import Layout
from linreg.extract.files.parse import Parsed, columns_of, parse, typed
from linreg.extract.files.pieces import Piece, Span
from linreg.extract.table import non_data
from linreg.extract.table.totals import WATCHED_COLUMNS, Label, Place, Suspects, sums_of
from linreg.support.arrays import Floats, Ints, Mask

LINES_KEPT = 3
Cause = tuple[str, str]  # a column's name, or "" for the whole row; and what is wrong
TOTALS: Cause = ("", "totals")
HEADER: Cause = ("", "the header again")


@dataclass(frozen=True)
class Plan:
    """How to read one source. Columns go by their place in it."""

    layout: Layout | None
    columns: dict[int, Column]  # to decode, with the used ones first
    types: list[pa.DataType]  # for the parser
    mark: str = "."  # likewise
    used: tuple[int, ...] = ()  # the columns that make the DataFrame
    target: int | None = None
    positive: frozenset[int] = frozenset()  # logs and weights
    optional: frozenset[int] = frozenset()  # a fault here does not cost the row
    most_values: dict[int, int] | None = None  # the text columns to tally, and their limits
    totals: frozenset[Label | Place] = frozenset()  # to leave out
    surveying: bool = True
    # If given, the work also gets these columns of every row as text, and which rows were used.
    cells: tuple[int | None, ...] = ()

    @cached_property
    def numeric(self) -> dict[int, int]:
        """Each numeric column's row in a block's matrix of numbers."""
        places = (i for i, column in self.columns.items() if column.levels is None)
        return {i: row for row, i in enumerate(places)}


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

    def lose(
        self,
        cause: Cause,
        rows: Mask | None,
        text: Callable[[int], str] | None = None,
        costly: bool = True,
    ) -> None:
        if rows is not None and (lost := np.flatnonzero(rows & self.keep)).size:
            lines = [int(self.lines[row]) for row in lost[:LINES_KEPT]]
            loss = Loss(len(lost), lines, text(lost[0]) if text else "")
            (self.losses if costly else self.gaps)[cause] = loss
            self.keep = self.keep & ~rows if costly else self.keep


def read_block(
    piece: Piece, plan: Plan, work: Callable[..., Any] | None, number: int = 0, start: int = 0
) -> Block:
    """Run `work` on the piece's usable rows, as a DataFrame indexed by `start` plus their line."""
    parsed = _parsed(piece.read() if isinstance(piece, Span) else piece, plan)
    arrays = typed(parsed.columns, plan.types, plan.mark) if plan.cells else parsed.columns
    numbers, cells, coded = _decoded(arrays, plan)

    block = Block(np.ones(len(parsed.lines) - 1, bool), parsed.lines)
    if plan.layout:
        _lose_non_data(block, parsed, arrays, cells, plan.layout)
    shown = block.keep.copy()
    shown[list(parsed.ragged)] = True
    judged = plan.totals or (plan.surveying and plan.target is not None)
    labelled = non_data.labelled(arrays, cells, block.keep) if judged else {}
    if plan.totals:
        totals = np.isin(parsed.lines[:-1], [line for n, line in plan.totals if n == number])
        for label in [label for label in labelled if label in plan.totals]:
            totals[labelled.pop(label)] = True
        block.lose(TOTALS, totals)
    if plan.surveying:
        _survey(block, arrays, numbers, cells, coded, plan)
        block.suspects = _suspects(numbers, block, labelled, number, bool(judged))
    _lose_unusable(block, numbers, cells, coded, plan)

    limits = (plan.most_values or {}).items() if plan.surveying else ()
    if work and all(len(block.tallies[i].values) <= most for i, most in limits):
        frame = _frame(numbers, cells, plan, block, start)
        if plan.cells:
            texts = [as_text(c if shown.all() else c.filter(shown)) for c in parsed.columns]
            empty = pa.repeat("", int(shown.sum()))
            ordered = [empty if i is None else texts[i] for i in plan.cells]
            block.result = work(frame, ordered, block.keep[shown])
        else:
            block.result = work(frame)
    return block


def _parsed(content: bytes | pa.Table, plan: Plan) -> Parsed:
    if not plan.layout:
        return Parsed(columns_of(content), range(1, len(content) + 2), {})
    types = [pa.string()] * len(plan.types) if plan.cells else plan.types
    return parse(content, plan.layout, types, plan.mark, with_notes=bool(plan.cells))


def _decoded(
    arrays: list[pa.Array], plan: Plan
) -> tuple[Floats, dict[int, Cells], dict[int, Floats]]:
    """The numbers; the columns that need a closer look; and those with codes like -999, as read."""
    numbers, cells, coded = np.empty((len(plan.numeric), len(arrays[0]))), {}, {}
    for i, column in plan.columns.items():
        if column.levels is None and not column.dates and is_parsed(arrays[i]):
            numbers[plan.numeric[i]] = arrays[i].to_numpy(False)
            continue
        cells[i] = decode(arrays[i], column)
        if column.levels is None:
            numbers[plan.numeric[i]] = cells[i].numbers
    places, low, high = (
        list(plan.numeric),
        numbers.min(axis=1, initial=0),
        numbers.max(axis=1, initial=0),
    )
    for row in np.flatnonzero(~(low > max(MISSING_CODES)) | (high == np.inf)):
        i, values = places[row], numbers[row]
        values[np.isinf(values)] = np.nan
        if i not in cells and np.isnan(values).any():
            cells[i] = decode(arrays[i], plan.columns[i])
        if not plan.columns[i].dates and codes_in(values):
            coded[i] = values.copy()
            values[np.isin(values, plan.columns[i].missing_codes)] = np.nan
    return numbers, cells, coded


def _lose_non_data(
    block: Block, parsed: Parsed, arrays: list[pa.Array], cells: dict[int, Cells], layout: Layout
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


def _survey(
    block: Block,
    arrays: list[pa.Array],
    numbers: Floats,
    cells: dict[int, Cells],
    coded: dict[int, Floats],
    plan: Plan,
) -> None:
    """Tally the cells. Rows with no target say nothing of the other columns."""
    telling = block.keep
    if plan.target in cells:
        telling = telling & np.isfinite(numbers[plan.numeric[plan.target]])
    for i, column in cells.items():
        if i in plan.numeric or plan.most_values is None or i in plan.most_values:
            block.tallies[i] = column.tally(
                _kept(block.keep if i == plan.target else telling), block.lines
            )
    for i, values in coded.items():
        block.tallies.setdefault(i, Tally()).codes = codes_in(values)
    kinds = [-1 if i in cells else pa.types.is_floating(arrays[i].type) for i in plan.numeric]
    block.parsed = (np.array(kinds) == [[0], [1]]) * np.count_nonzero(telling)


def _suspects(
    numbers: Floats, block: Block, labelled: dict[Label, Ints], number: int, judged: bool
) -> Suspects:
    unlabelled = block.keep.copy()
    for rows in labelled.values():
        unlabelled[rows] = False
    body = numbers[:, _kept(unlabelled)]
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


def _lose_unusable(
    block: Block, numbers: Floats, cells: dict[int, Cells], coded: dict[int, Floats], plan: Plan
) -> None:
    faults = [
        (i, *fault, cells[i].text) for i in plan.used if i in cells for fault in cells[i].faults()
    ]
    for i, values in coded.items():
        if i in plan.used:
            missing = np.isin(values, plan.columns[i].missing_codes)
            faults.append((i, "is a code for missing", missing, partial(_shown, values)))
    for i in sorted(plan.positive):
        values = numbers[plan.numeric[i]]
        faults.append((i, "is not above 0", values <= 0, partial(_shown, values)))
    # A category may be unseen only because its rows have another fault, so blame that first.
    blamed: dict[int, Mask] = {}
    for i, fault, rows, text in sorted(
        faults, key=lambda f: (f[0] in plan.optional, f[1] == UNSEEN)
    ):
        if rows is not None:
            fresh, blamed[i] = rows & ~blamed.get(i, np.False_), rows | blamed.get(i, np.False_)
            block.lose((plan.columns[i].name, fault), fresh, text, costly=i not in plan.optional)


def _frame(
    numbers: Floats, cells: dict[int, Cells], plan: Plan, block: Block, start: int
) -> pd.DataFrame:
    rows = _kept(block.keep)
    index = (pd.Index(block.lines[:-1]) + start)[rows]
    names = [plan.columns[i].name for i in plan.used if i in plan.numeric]
    values = (
        numbers[: len(names)]
        if isinstance(rows, slice)
        else numbers[: len(names)].compress(rows, 1)
    )
    frame = pd.DataFrame(values.T, index, pd.Index(names, dtype=object), copy=False)
    text = {
        plan.columns[i].name: cells[i].categories(rows) for i in plan.used if i not in plan.numeric
    }
    return pd.concat([pd.DataFrame(text, index), frame], axis=1) if text else frame


def _shown(values: Floats, row: int) -> str:
    return f"{values[row]:g}"


def _kept(rows: Mask) -> Mask | slice:
    return slice(None) if rows.all() else rows  # a slice copies nothing
