"""A table whose columns are chosen: run any work over its blocks, as often as needed."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from itertools import count
from typing import Any, TypeVar

import numpy as np
import pandas as pd
import pyarrow as pa

from linreg.cells.column import Column
from linreg.cells.dates import century_around
from linreg.cells.names import fold
from linreg.errors import LinregError
from linreg.extract.columns.tally import Tally, pooled
from linreg.extract.files.records import LineError
from linreg.extract.files.source import Source, naming
from linreg.extract.files.sources import header_of
from linreg.extract.table.account import Account, Survey
from linreg.extract.table.blocks import Block, read_block
from linreg.extract.table.choose import Choice
from linreg.extract.table.decoded import Plan
from linreg.extract.table.frames import draw_sample, join_frames
from linreg.extract.table.interpretation import Interpretation, Rule
from linreg.extract.table.runs import repeating_together
from linreg.extract.table.totals import Label, Place
from linreg.options import Reading
from linreg.workers import IN_TURN, Workers, progress

T = TypeVar("T")
Work = Callable[..., Any]
BLOCK_BYTES = 2 << 20
PLOTTED_ROWS = 2000
SHORT_ROWS = 200_000  # past which threads on its blocks are quicker than one on it all
SHORT_BLOCKS = 8  # blocks, up to which a table is kept in memory


@dataclass(frozen=True)
class Table:
    sources: list[Source]
    choice: Choice
    tallies: list[dict[str, Tally]]  # for each source, by column key
    workers: Workers
    totals: dict[int, frozenset[Label | Place]] = field(default_factory=dict)  # by source
    account: Account = field(default_factory=lambda: Account([]))  # of the pass that settled it

    @property
    def reading(self) -> Reading:
        return self.sources[0].reading

    @property
    def rows(self) -> pd.DataFrame | None:
        """Every usable row, if the table is short."""
        return self.account.rows

    def scan(
        self, work: Work | None, combine: Callable[[Iterable[Any]], T], with_cells: bool = False
    ) -> tuple[T, Account]:
        """One pass that also surveys the table.

        `combine` gets each block's `work(frame)`, and the position that its lines count from.
        """
        account = Account(self.sources, [Survey(source) for source in self.sources])
        size = sum(source.size or np.inf for source in self.sources)
        short = work and not with_cells and size <= SHORT_BLOCKS * BLOCK_BYTES
        blocks = self._blocks(_same if short else work, account, with_cells, surveying=True)
        results = ((block.result, account.add(i, block, plan)) for i, block, plan in blocks)
        if not (work and short):
            return combine(results), account
        if not (frames := list(results)) or account.used > SHORT_ROWS:
            return combine((work(frame), start) for frame, start in frames), account
        account.rows = join_frames(*zip(*frames, strict=True))
        return combine([(work(account.rows), 0)]), account

    def map(self, work: Callable[..., T], with_cells: bool = False) -> Iterator[T]:
        """The result of `work(frame)` for each block, in order. Rows are indexed by position."""
        if self.rows is not None and not with_cells:
            return iter([work(self.rows)])
        blocks = self._blocks(work, self.account, with_cells, surveying=False)
        return (block.result for _, block, _ in blocks)

    def every_row(self) -> tuple[pd.DataFrame, Account]:
        """A scan that gathers the usable rows."""
        blocks, account = self.scan(_same, list)
        frames = [frame for frame, _ in blocks]
        starts = [start for _, start in blocks]
        return join_frames(frames, starts), account

    def first_block(self) -> pd.DataFrame:
        return next(frame for frame in self.map(_same) if len(frame))

    def runs(self) -> list[str]:
        """The features that repeat together in runs of rows, if no groups were named."""
        names = [column.name for column in self.choice.features]
        if self.choice.groups or len(names) < 2:
            return []
        first = replace(self, workers=IN_TURN).first_block()  # which reads least ahead
        return repeating_together(first[names])

    def sample(self, rows: int = PLOTTED_ROWS, seed: int = 0) -> pd.DataFrame:
        """At most so many rows, from all over the table."""
        return draw_sample(((frame, 0) for frame in self.map(_same)), rows, seed)

    def scan_for_sample(self, rows: int, seed: int) -> tuple[pd.DataFrame, Account]:
        return self.scan(_same, partial(draw_sample, rows=rows, seed=seed))

    @cached_property
    def pooled(self) -> dict[str, Tally]:
        """Each column's tally, over all the files."""
        return pooled(self.tallies)

    def mark(self, source: int, key: str) -> str | None:
        own = self.sources[source]
        if self.reading.decimal or key in own.decimals or key not in own.keys:
            return self.reading.decimal or "."
        return self.tallies[source][key].mark(own.layout.sep if own.layout else ",")

    def ranged(self, column: Column, low: float, high: float) -> Column:
        """A numeric column as a model keeps it: with its range, and the first file's mark."""
        bare = not (column.unit or column.is_date or "%" in column.name)
        if column.is_date:
            column = column._replace(century=century_around(low, high))
        return column._replace(
            decimal=self.mark(0, fold(column.name)) or ".",
            low=float(low),
            high=float(high),
            fractions=bare and bool(max(-low, high) <= 1),
        )

    def require_variation(self, target: Column) -> None:
        if target.low == target.high:
            self.account.require(rows=2)
            raise LinregError(f"{target.name} is {target.low:g} in every row: nothing to learn")

    def interpretation(self, seen: dict[str, Tally]) -> Interpretation:
        """How a pass reads the columns that count, as far as it matters for the cells `seen`."""
        columns = self.choice.watched if self.choice.refusal else self.choice.used
        return self._interpret(columns).limited_to(seen)

    def _interpret(self, columns: list[Column]) -> Interpretation:
        rules = [self._rule(column) for column in columns]
        choice = self.choice
        return Interpretation(rules, choice.target, not choice.used, self.totals, choice.row_checks)

    def _rule(self, column: Column) -> Rule:
        key = fold(column.name)
        sources = range(len(self.sources)) if column.is_numeric else ()
        return Rule(
            column._replace(low=0.0),  # which counts only through the missing codes
            decimal_marks=[self.mark(source, key) or "." for source in sources],
            missing_codes=frozenset(column.missing_codes if column.is_numeric else ()),
            positive=column.name in self.choice.positive,
            optional=column.name in self.choice.optional,
        )

    def _blocks(
        self, work: Work | None, account: Account, with_cells: bool, surveying: bool
    ) -> Iterator[tuple[int, Block, Plan]]:
        under_way: deque[tuple[int, Plan]] = deque()

        def tasks() -> Iterator[Callable[[], Block]]:
            numbers, header = count(), header_of(self.sources) if with_cells else {}
            notes = max(source.notes for source in self.sources)
            watched = self.choice.watched if surveying else []
            interpretation = self._interpret(self.choice.used + watched)
            for i, source in enumerate(self.sources):
                plan = self._plan(i, interpretation, surveying)
                if with_cells:  # in the whole table's order, and then any side notes
                    own = {key: place for place, key in enumerate(source.keys)}
                    side = [len(own) + k if k < source.notes else None for k in range(notes)]
                    plan = replace(plan, cells=(*map(own.get, header), *side))
                with naming(source.name):
                    for piece in source.contents(_block_bytes(source)):
                        under_way.append((i, plan))
                        n = next(numbers)
                        start = 0 if surveying else account.starts[n]
                        yield partial(read_block, piece, plan, work, n, start)

        sizes = [max(1, round(s.size / _block_bytes(s))) for s in self.sources if s.size]
        total = sum(sizes) if len(sizes) == len(self.sources) else None
        try:
            for block in progress(self.workers.run(tasks()), "reading", total, "blocks"):
                i, plan = under_way.popleft()
                yield i, block, plan
        except LineError as error:
            raise account.surveys[under_way[0][0]].located(error) from None

    def _plan(self, i: int, interpretation: Interpretation, surveying: bool) -> Plan:
        """The interpretation, by the places of one source's columns."""
        source = self.sources[i]
        place = {key: at for at, key in enumerate(source.keys)}
        rules = {place[rule.key]: rule for rule in interpretation.rules if rule.key in place}
        columns = {at: rule.column_in(i) for at, rule in rules.items()}
        types, mark = _parser_types(source, columns, self.tallies[i])
        at_name = {column.name: at for at, column in columns.items()}
        most_values = {
            at: self.choice.most_values[column.name]
            for at, column in columns.items()
            if column.is_text and column.name in self.choice.most_values
        }
        return Plan(
            source.layout,
            columns,
            types,
            mark,
            used=tuple(at_name[column.name] for column in self.choice.used),
            target=at_name.get(interpretation.target or ""),
            missing_codes={at: list(rule.missing_codes) for at, rule in rules.items()},
            positive=frozenset(at for at, rule in rules.items() if rule.positive),
            optional=frozenset(at for at, rule in rules.items() if rule.optional),
            most_values=most_values,
            totals=interpretation.totals.get(i, frozenset()),
            row_checks=interpretation.row_checks,
            surveying=surveying,
        )


def _same(frame: pd.DataFrame) -> pd.DataFrame:
    return frame


def _block_bytes(source: Source) -> int:
    """Larger for wide tables, where each column costs a little."""
    return BLOCK_BYTES * min(4, 1 + len(source.names) // 40)


def _parser_types(
    source: Source, columns: dict[int, Column], tallies: dict[str, Tally]
) -> tuple[list[pa.DataType], str]:
    """A type for each of the source's columns, and the one decimal mark that the parser takes."""
    types = [pa.string()] * len(source.keys)
    for at, column in columns.items():
        if column.is_text:
            types[at] = pa.dictionary(pa.int32(), pa.string())
        elif not column.is_date:
            tally = tallies[source.keys[at]]
            types[at] = _parser_type(tally, column.decimal, source.reading.decimal)
    marks = {at: column.decimal for at, column in columns.items() if types[at] == pa.float64()}
    mark = max(".,", key=list(marks.values()).count)
    for at in marks:
        if marks[at] != mark:
            types[at] = pa.string()
    return types, mark


def _parser_type(tally: Tally, mark: str, decimal: str | None) -> pa.DataType:
    """Let the parser read numbers itself only where the grammar would learn nothing more."""
    forms = [form for form in tally.forms if form.kind != "empty"]
    says = {form.says for form in forms} - {"small", "whole"}
    if not all(form.plain for form in forms) or not says <= {mark, "?" + mark}:
        return pa.string()
    return pa.int64() if not says else pa.float64() if mark in says or decimal else pa.string()
