"""A table whose columns are chosen: run any work over its blocks, as often as needed."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import count
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from linreg.cells.column import Column
from linreg.cells.dates import century_around
from linreg.cells.names import fold
from linreg.errors import LinregError
from linreg.extract.columns.tally import Tally
from linreg.extract.files.records import LineError
from linreg.extract.files.source import Source, naming
from linreg.extract.files.sources import header_of
from linreg.extract.table.account import Account, Survey
from linreg.extract.table.blocks import Block, read_block
from linreg.extract.table.choose import Choice
from linreg.extract.table.decoded import Plan
from linreg.extract.table.frames import draw_sample, join_frames
from linreg.extract.table.interpretation import Interpretation, Rule
from linreg.extract.table.labels import Label
from linreg.extract.table.parser_types import parser_types
from linreg.extract.table.runs import repeating_together
from linreg.extract.table.totals import RowAddress
from linreg.options import Reading
from linreg.progress import progress
from linreg.workers import IN_TURN, Workers

T = TypeVar("T")
Work = Callable[..., Any]
BLOCK_BYTES = 2 << 20
# Each column of a block has a fixed cost, so a wide table gets larger blocks.
COLUMNS_PER_BLOCK_SIZE = 40
MOST_BLOCK_SIZES = 4
# With more columns, the search for runs is slow, and what it finds is chance.
MOST_COLUMNS_IN_RUNS = 100
LONG_CELL = 12  # Few tables have more bytes than this in an average cell.
PLOTTED_ROWS = 2000
SHORT_BLOCKS = 8  # a table of up to this many times BLOCK_BYTES is kept in memory
SHORT_ROWS = 200_000  # past this, threads on its blocks are quicker than one thread on it all


@dataclass(frozen=True)
class Table:
    """Some sources with a choice of their columns, over whose blocks any work can be run."""

    sources: list[Source]
    choice: Choice
    tallies: list[dict[str, Tally]]  # for each source, by column key
    pooled: dict[str, Tally]  # the same counts, summed over the sources
    workers: Workers
    totals: dict[int, frozenset[Label | RowAddress]] = field(default_factory=dict)  # by source
    # the account of the pass that settled the choice
    account: Account = field(default_factory=lambda: Account([]))

    @property
    def reading(self) -> Reading:
        return self.sources[0].reading

    @property
    def rows(self) -> pd.DataFrame | None:
        """Return every usable row if the table is short enough to keep in memory, and otherwise
        None.
        """
        return self.account.rows

    def stride(self, rows: int) -> int:
        """Return n such that keeping one row in every n leaves about `rows` rows or more.

        It is 1 for a table that may be kept in memory, so that its sample is the same in any
        format.
        """
        if sum(source.least_size for source in self.sources) <= SHORT_BLOCKS * BLOCK_BYTES:
            return 1
        cells = sum(source.least_size / len(source.names) for source in self.sources)
        return 1 + int(cells / LONG_CELL / rows)

    def scan(
        self, work: Work | None, combine: Callable[[Iterable[Any]], T], with_cells: bool = False
    ) -> tuple[T, Account]:
        """Return `combine`'s result for one pass over the table, and that pass's account of the
        cells.

        `combine` gets an iterable of pairs: each block's `work(frame)`, and the position that its
        lines count from. A short table is joined and kept, so `work` gets it as one block.
        """
        account = Account(self.sources, [Survey(source) for source in self.sources])

        def results(work: Work | None) -> Iterator[tuple[Any, int]]:
            for source, block, plan in self._blocks(work, account, with_cells, surveying=True):
                yield block.result, account.add(source, block, plan)

        size = sum(source.size or np.inf for source in self.sources)
        if not work or with_cells or size > SHORT_BLOCKS * BLOCK_BYTES:
            return combine(results(work)), account
        blocks = list(results(_same))
        if not blocks or account.used > SHORT_ROWS:
            return combine((work(frame), start) for frame, start in blocks), account
        account.rows = _join_blocks(blocks)
        return combine([(work(account.rows), 0)]), account

    def map(self, work: Callable[..., T], with_cells: bool = False) -> Iterator[T]:
        """Return an iterator of `work(frame)` for each block's DataFrame of usable rows, in order.

        A row's index is its line, plus its source's index times `LINES_IN_SOURCE`. A table that is
        kept in memory is one block, unless `with_cells` is set. With that, `work` also gets the
        original cells, and a flag for each of their rows that says whether it was used.
        """
        if self.rows is not None and not with_cells:
            return iter([work(self.rows)])
        blocks = self._blocks(work, self.account, with_cells, surveying=False)
        return (block.result for _, block, _ in blocks)

    def every_row(self) -> tuple[pd.DataFrame, Account]:
        """Return all the usable rows as one DataFrame, and the account of the pass
        that read them.
        """
        blocks, account = self.scan(_same, list)
        return _join_blocks(blocks), account

    def first_block(self) -> pd.DataFrame:
        """Return the usable rows of the first block that has any."""
        blocks = replace(self, workers=IN_TURN).map(_same)  # A single worker reads least far ahead.
        return next(frame for frame in blocks if len(frame))

    def runs(self) -> list[str]:
        """Return the names of features that repeat together in runs of rows, as if in groups.

        The list is empty if there are none, or if a column of groups was named.
        """
        names = [column.name for column in self.choice.features]
        rows = self.account.head if self.rows is None else self.rows
        if rows is None or self.choice.groups or not 2 <= len(names) <= MOST_COLUMNS_IN_RUNS:
            return []
        return repeating_together(rows[names])

    def sample(self, rows: int = PLOTTED_ROWS, seed: int = 0) -> pd.DataFrame:
        """Return a random sample of at most so many rows, from all over the table."""
        return draw_sample(((frame, 0) for frame in self.map(_same)), rows, seed)

    def scan_for_sample(self, rows: int, seed: int) -> tuple[pd.DataFrame, Account]:
        """Return a random sample of at most so many rows, and the account of the pass
        that drew it.
        """
        return self.scan(_same, partial(draw_sample, rows=rows, seed=seed))

    def mark(self, source: int, key: str) -> str | None:
        """Return a column's decimal mark in one source, or None if its cells
        leave that ambiguous.
        """
        if self.reading.decimal:
            return self.reading.decimal
        own = self.sources[source]
        if key in own.decimals or key not in own.keys:
            return "."
        sep = own.layout.sep if own.layout else ","
        return self.tallies[source][key].mark(sep)

    def ranged(self, column: Column, low: float, high: float) -> Column:
        """Return a copy of a column of numbers or dates, with its training range from `low` to
        `high`.

        The copy has the first file's decimal mark, or "." if that is ambiguous. Dates get the
        century around that range, for reading two-digit years. Numbers are marked as fractions, so
        that 12% is read as 0.12, if they lie within -1 to 1 and have no unit and no % in their
        name.
        """
        if column.is_date:
            column = column._replace(century=century_around(low, high))
        mark = self.mark(0, fold(column.name)) or "."
        column = column._replace(decimal=mark, low=float(low), high=float(high))
        is_bare = not (column.unit or column.is_date or "%" in column.name)
        return column._replace(fractions=is_bare and column.size <= 1)

    def require_variation(self, target: Column) -> None:
        """Raise LinregError if the target has the same value in every row."""
        if target.low == target.high:
            self.account.require(rows=2)  # too few rows would be the better explanation
            raise LinregError(f"{target.name} is {target.low:g} in every row: nothing to learn")

    def interpretation(self, seen: dict[str, Tally]) -> Interpretation:
        """Return the rules by which a pass reads the chosen columns, as far as they affect the
        cells `seen`.
        """
        columns = self.choice.watched if self.choice.refusal else self.choice.used
        return self._interpret(columns).limited_to(seen)

    def _interpret(self, columns: list[Column]) -> Interpretation:
        return Interpretation(
            rules=[self._rule(column) for column in columns],
            target=self.choice.target,
            survey_only=not self.choice.used,
            totals=self.totals,
            row_checks=self.choice.row_checks,
        )

    def _rule(self, column: Column) -> Rule:
        """Return a Rule for reading one column, with its missing codes and each source's decimal
        mark.

        It also says whether the cells must be above 0, and whether a faulty one leaves its row in
        use.
        """
        key = fold(column.name)
        marks = []
        codes = []
        if column.is_numeric:
            marks = [self.mark(source, key) or "." for source in range(len(self.sources))]
            codes = column.missing_codes
        return Rule(
            column._replace(low=0.0),  # The lowest value matters only through the missing codes.
            decimal_marks=marks,
            missing_codes=frozenset(codes),
            positive=column.name in self.choice.positive,
            optional=column.name in self.choice.optional,
        )

    def _blocks(
        self, work: Work | None, account: Account, with_cells: bool, surveying: bool
    ) -> Iterator[tuple[int, Block, Plan]]:
        """Yield (the source's number, the block, the plan that it was read by) for each block in
        order.
        """
        under_way: deque[tuple[int, Plan]] = deque()  # of the tasks whose blocks are yet to come

        def tasks() -> Iterator[Callable[[], Block]]:
            numbers = count()
            for i, plan in enumerate(self._plans(with_cells, surveying)):
                source = self.sources[i]
                with naming(source.name):
                    for piece in source.contents(_block_bytes(source)):
                        under_way.append((i, plan))
                        number = next(numbers)
                        # Where a block starts is known only once those before it were surveyed.
                        start = 0 if surveying else account.starts[number]
                        yield partial(read_block, piece, plan, work, number, start)

        total = _expected_blocks(self.sources)
        try:
            for block in progress(self.workers.run(tasks()), "reading", total, "blocks"):
                i, plan = under_way.popleft()
                yield i, block, plan
        except LineError as error:
            failed, _ = under_way[0]
            raise account.surveys[failed].located(error) from None

    def _plans(self, with_cells: bool, surveying: bool) -> Iterator[Plan]:
        """Yield the plan for reading each source, in order."""
        watched = self.choice.watched if surveying else []
        interpretation = self._interpret(self.choice.used + watched)
        header = header_of(self.sources) if with_cells else {}
        side_fields = max(source.side_fields for source in self.sources)
        for i, source in enumerate(self.sources):
            plan = self._plan(i, interpretation, surveying)
            if with_cells:
                plan = replace(plan, kept_places=_kept_places(source, header, side_fields))
            yield plan

    def _plan(self, i: int, interpretation: Interpretation, surveying: bool) -> Plan:
        """Return a Plan for reading source `i`, with the interpretation's rules by column index."""
        source = self.sources[i]
        by_key = _places(source)
        rules = {by_key[rule.key]: rule for rule in interpretation.rules if rule.key in by_key}
        columns = {place: rule.column_in(i) for place, rule in rules.items()}
        by_name = {column.name: place for place, column in columns.items()}
        types, mark = parser_types(source, columns, self.tallies[i])

        most_values = {}
        for place, column in columns.items():
            if column.is_text and column.name in self.choice.most_values:
                most_values[place] = self.choice.most_values[column.name]
        used = tuple(by_name[column.name] for column in self.choice.used)
        missing_codes = {place: list(rule.missing_codes) for place, rule in rules.items()}
        positive = frozenset(place for place, rule in rules.items() if rule.positive)
        optional = frozenset(place for place, rule in rules.items() if rule.optional)
        return Plan(
            layout=source.layout,
            columns=columns,
            types=types,
            mark=mark,
            used=used,
            target=by_name.get(interpretation.target or ""),
            missing_codes=missing_codes,
            positive=positive,
            optional=optional,
            most_values=most_values,
            totals=interpretation.totals.get(i, frozenset()),
            row_checks=interpretation.row_checks,
            surveying=surveying,
        )


def _same(frame: pd.DataFrame) -> pd.DataFrame:
    """Return the frame unchanged. Unlike a lambda, this can be sent to a cluster."""
    return frame


def _join_blocks(blocks: list[tuple[pd.DataFrame, int]]) -> pd.DataFrame:
    frames = [frame for frame, _ in blocks]
    starts = [start for _, start in blocks]
    return join_frames(frames, starts)


def _block_bytes(source: Source) -> int:
    """Return the size of this source's pieces in bytes, which is larger for a wide table."""
    sizes = 1 + len(source.names) // COLUMNS_PER_BLOCK_SIZE
    return BLOCK_BYTES * min(sizes, MOST_BLOCK_SIZES)


def _expected_blocks(sources: list[Source]) -> int | None:
    """Return about how many blocks the sources have, or None if some source's size is not known."""
    total = 0
    for source in sources:
        if not source.size:
            return None
        total += max(1, round(source.size / _block_bytes(source)))
    return total


def _places(source: Source) -> dict[str, int]:
    return {key: place for place, key in enumerate(source.keys)}


def _kept_places(source: Source, header: dict[str, str], side: int) -> tuple[int | None, ...]:
    """Return a tuple with the index in this source of each column in the whole table's `header`.

    Then come `side` more indices, for the unnamed fields of notes to the right of the columns. An
    entry is None where this source lacks that column or field.
    """
    by_key = _places(source)
    places = [by_key.get(key) for key in header]
    for note in range(side):
        places.append(len(by_key) + note if note < source.side_fields else None)
    return tuple(places)
