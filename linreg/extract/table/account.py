"""The account of a pass: what the cells were like, which rows were left out, and why."""

from collections import Counter
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from linreg.errors import LinregError, counted, listing, quoted
from linreg.extract.columns.forms import Form
from linreg.extract.columns.tally import Extent, Tally
from linreg.extract.files.records import LineError
from linreg.extract.files.source import Source
from linreg.extract.table.blocks import HEADER, LINES_KEPT, TOTALS, Block, Cause, Loss
from linreg.extract.table.column_sums import ColumnSums
from linreg.extract.table.decoded import Plan
from linreg.extract.table.labels import Label
from linreg.extract.table.non_data import EDGE_ROWS, SECOND_TABLE, second_table_in
from linreg.extract.table.totals import RowAddress, Subtotals, Suspects, judge

LINES_IN_SOURCE = 1 << 40  # A row's position is its source's number times this, plus its line.
LEAST_GROUPED = 1000  # A smaller number needs no thousands separator.
Losses = dict[tuple[int, Cause], Loss]  # keyed by the source's number and the cause


class Survey:
    """What a pass has found out about one source: its cells' tallies, and rows that
    may be totals.
    """

    def __init__(self, source: Source) -> None:
        self.source = source
        # Each block replaces this empty plan with its own.
        self.plan = Plan(layout=None, columns={}, types=[])
        self.lines = source.layout.lines_above if source.layout else 0  # the lines read so far
        self.suspects = Suspects()
        self.by_place: dict[int, Tally] = {}  # each column's tally, by its index in the file
        self.clean_counts: Any = 0  # the counts of whole and decimal cells that the parser read
        self.last_rows: list[tuple[int, int]] = []  # the line and the kind of each of a few

    def add(self, block: Block, plan: Plan) -> None:
        """Add the next block's findings.

        Raise an error if a second table starts where the blocks meet.
        """
        first_rows, last_rows = (
            [(self.lines + line, kind) for line, kind in rows] for rows in block.edges
        )
        seam = self.last_rows + first_rows
        start = second_table_in(bytes(kind for _, kind in seam))
        if start is not None:
            raise self.located(LineError(seam[start][0] - self.lines, SECOND_TABLE))
        self.last_rows = (self.last_rows + last_rows)[-EDGE_ROWS:]
        for place, tally in block.tallies.items():
            self.by_place.setdefault(place, Tally()).add(tally, self.lines)
        self.suspects.add(block.suspects)
        self.plan = plan
        self.clean_counts = self.clean_counts + block.clean_counts
        self.lines += int(block.lines[-1]) - 1

    def tallies(self, old: dict[str, Tally]) -> dict[str, Tally]:
        """Return a dict from each of the source's columns to the counts of its sorts of cell.

        The keys are the names without case or padding. What this pass did not look at is taken from
        `old`.
        """
        found = dict(self.by_place)
        sums = sum(self.suspects.labelled.values(), start=self.suspects.body)
        for place, row in self.plan.numeric.items():
            tally = found.get(place, Tally())
            span = _span(sums, row)
            forms = tally.forms + self._clean_forms(place, span or Extent())
            found[place] = replace(tally, forms=forms, span=span)

        new = dict(old)
        for place, tally in found.items():
            key = self.source.keys[place]
            values = tally.values or old[key].values
            span = tally.span or old[key].span
            unit = self.source.units.get(place, "")
            new[key] = replace(tally, values=values, span=span, declared=unit)
        return new

    def located(self, error: LineError) -> LinregError:
        """Return the user's error for a fault in the next block, with its line counted from the
        file's top.
        """
        line, cause = error.args
        where = self.source.cite([self.lines + line])
        return LinregError(f"{self.source.name}, {where}: {cause}")

    def _clean_forms(self, place: int, span: Extent) -> Counter[Form]:
        """Return the counts of each form of cell, for a column that the parser read as numbers.

        Those cells were only counted, so their forms are inferred from their range. One small
        number makes them all "small", since the rules only ask whether any is.
        """
        size = "small" if span.low < LEAST_GROUPED else "whole"
        whole = Form("number", says=size, plain=True)
        mark = self.plan.columns[place].decimal
        is_fraction = -1 <= span.low <= span.high <= 1
        decimal = Form("number", says=mark, plain=True, fraction=is_fraction)
        wholes, decimals = self.clean_counts[:, self.plan.numeric[place]].tolist()
        return Counter({whole: wholes, decimal: decimals})


@dataclass(repr=False)
class Account:
    """What a pass has found in the whole table: how many rows were used, and why
    others were not.
    """

    sources: list[Source]
    surveys: list[Survey] = field(default_factory=list)
    losses: Losses = field(default_factory=dict)
    gaps: Losses = field(default_factory=dict)  # faulty cells whose rows were kept
    # the position from which each block's lines count
    starts: list[int] = field(default_factory=list)
    used: int = 0  # how many rows were used
    # sentences about numbers that could have been read another way
    notes: list[str] = field(default_factory=list)
    rows: pd.DataFrame | None = None  # all the usable rows, if the table is short
    head: pd.DataFrame | None = None  # the first rows of any table

    def add(self, source: int, block: Block, plan: Plan) -> int:
        """Add the next block's findings, and return the offset that turns its lines into positions.

        A row's position in the table is its source's index times `LINES_IN_SOURCE`, plus its line
        in that source. It raises TooManyValues if a text column has outgrown its limit.
        """
        survey = self.surveys[source]
        for cause, loss in block.losses.items():
            _add_loss(self.losses, (source, cause), loss, survey.lines)
        for cause, gap in block.gaps.items():
            _add_loss(self.gaps, (source, cause), gap, survey.lines)
        self.used += int(np.count_nonzero(block.keep))
        start = source * LINES_IN_SOURCE + survey.lines
        self.starts.append(start)
        if block.head is not None:
            self.head = block.head
        survey.add(block, plan)
        if plan.has_too_many_values(survey.by_place):
            raise TooManyValues(self)
        return start

    def totals(self) -> dict[int, frozenset[Label | RowAddress]]:
        """Return a dict from a source's index to the set of its rows that summarise the others.

        A member is a Label like "Total", for all the rows that have it, or one row's (block number,
        line in the block). A source with no such rows is left out. It raises LinregError if
        subtotals are hidden among the data.
        """
        found = {}
        for source, survey in enumerate(self.surveys):
            if not survey.suspects.largest:  # totals were not sought, or there are no numbers
                continue
            try:
                totals = judge(survey.suspects)
            except Subtotals:
                cause = "the rows add up to a multiple of their total, so some are subtotals"
                raise LinregError(f"{survey.source.name}: {cause}: remove those") from None
            if totals:
                found[source] = frozenset(totals)
        return found

    def __repr__(self) -> str:
        return f"<Account: {self.used:,} rows used, {self.dropped:,} left out>"

    @property
    def dropped(self) -> int:
        """Return how many rows were left out, not counting repeated headers."""
        return self._rows_lost(but_for=[HEADER])

    @property
    def costly_columns(self) -> set[str]:
        """Return the names of the columns whose faulty cells have caused rows to be left out.

        The set also has "" if a row was left out for a cause in no one column, as a row of totals
        is.
        """
        return {cause.column for _, cause in self.losses}

    def cite(self, source: int, lines: list[int]) -> str:
        """Return a phrase like "lines 4, 7", after the file's name if there are several files."""
        where = self.sources[source].cite(lines)
        return f"{self.sources[source].name} {where}" if len(self.sources) > 1 else where

    def cite_positions(self, positions: list[int]) -> str:
        """Return a phrase like "lines 4, 7" for these rows' positions, naming each file if there
        are several.
        """
        by_source: dict[int, list[int]] = {}
        for position in positions:
            source, line = divmod(position, LINES_IN_SOURCE)
            by_source.setdefault(source, []).append(line)
        return "; ".join(self.cite(source, lines) for source, lines in by_source.items())

    def explained(self, gaps: bool = False, quotes: bool = True) -> list[str]:
        """Return a line of text for each reason why rows were left out, the commonest first.

        With `gaps`, the lines are about faulty cells in rows that were kept. With `quotes`, each
        shows an example cell.
        """
        losses = self.gaps if gaps else self.losses
        by_cause: dict[Cause, Loss] = {}  # over all the sources, so with positions for lines
        for (source, cause), loss in losses.items():
            _add_loss(by_cause, cause, loss, source * LINES_IN_SOURCE)
        causes = sorted(by_cause, key=lambda cause: -by_cause[cause].rows)
        return [self._explain(cause, by_cause[cause], quotes) for cause in causes]

    def require(self, rows: int, majority: bool = True, remedy: str = "") -> None:
        """Raise LinregError if fewer than `rows` rows are usable or, with `majority`, if most are
        not.
        """
        files = listing([source.name for source in self.sources], most=3)
        lost = self._rows_lost(but_for=[HEADER, TOTALS])  # Headers and totals never were data.
        why = "".join(f"\n  {line}" for line in self.explained()[:2])
        if lost > self.used and (majority or not self.used):
            raise LinregError(
                f"{lost:,} of {lost + self.used:,} rows in {files} cannot be used: "
                f"mend them, or train without their column{remedy}{why}"
            )
        if self.used < rows:
            found = {0: "no rows", 1: "only one usable row"}.get(self.used, "too few rows")
            raise LinregError(f"{files} has {found}: at least {rows} needed{why}")

    def _rows_lost(self, but_for: list[Cause]) -> int:
        return sum(loss.rows for (_, cause), loss in self.losses.items() if cause not in but_for)

    def _explain(self, cause: Cause, loss: Loss, quotes: bool) -> str:
        """Return a line like "4 rows: price is not a number (lines 13, 98, 152, ...)"."""
        what = " ".join(cause).strip()
        if quotes and loss.example.strip():
            what += f", like {quoted(loss.example)}"
        where = self.cite_positions(loss.lines)
        if loss.rows > LINES_KEPT:
            where += ", ..."
        return f"{counted(loss.rows, 'row')}: {what} ({where})"


class TooManyValues(Exception):
    """A text column has outgrown its limit, so the choice of columns must be made again."""

    def __init__(self, account: Account) -> None:
        self.account = account


def _add_loss(losses: dict[Any, Loss], key: object, loss: Loss, start: int) -> None:
    """Add a later loss to `losses[key]`, with its lines counted from `start`.

    The first example stays.
    """
    old = losses.get(key, Loss(0, [], loss.example))
    lines = old.lines + [start + line for line in loss.lines]
    losses[key] = Loss(old.rows + loss.rows, lines[:LINES_KEPT], old.example)


def _span(sums: ColumnSums, row: int) -> Extent | None:
    """Return the range and order of the column at index `row` of the sums, or None if it has no
    numbers.
    """
    count = int(sums.count[row]) if sums.rows else 0
    if not count:
        return None
    low = float(sums.low[row])
    high = float(sums.high[row])
    total = float(sums.total[row])
    # Consecutive numbers fill their range, and have the sum of an arithmetic series.
    fills_range = high - low + 1 == count
    consecutive = fills_range and 2 * total == count * (low + high)
    return Extent(low, high, bool(sums.rising[row]), consecutive, float(sums.usual_high[row]))
