"""A table whose columns are chosen: run any work over its blocks, as often as needed."""

from collections import Counter, deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import count
from typing import TypeVar

import numpy as np
import pandas as pd
import pyarrow as pa

from linreg.cells import fold
from linreg.errors import LinregError
from linreg.extract.account import Account
from linreg.extract.blocks import Block, Plan, read_block
from linreg.extract.choose import Choice
from linreg.extract.pieces import pieces
from linreg.extract.records import LineError
from linreg.extract.sources import Source, naming
from linreg.extract.tally import Tally
from linreg.parallel import Workers
from linreg.progress import progress

T = TypeVar("T")
BLOCK_BYTES = 2 << 20
Tallies = list[dict[str, Tally]]  # for each source, by column key


class TooManyValues(Exception):
    """A text column has outgrown its limit, so the choice of columns must be made again."""


@dataclass
class Table:
    sources: list[Source]
    choice: Choice
    tallies: Tallies  # what was known when the columns were chosen
    decimal: str | None
    workers: Workers
    # What the latest pass found:
    account: Account = field(init=False)
    seen: Tallies = field(init=False)

    def __post_init__(self) -> None:
        self.account = Account(self.sources, notes=[])

    def map(self, work: Callable[..., T]) -> Iterator[T]:
        """The result of `work(frame)` for each block, in order."""
        return self.map_each(lambda source, block: work)

    def map_numbered(self, work: Callable[..., T]) -> Iterator[T]:
        """The same for `work(frame, start=...)`, given how many usable rows come before."""
        starts = [rows_above for _, _, rows_above in self.account.blocks]
        return self.map_each(lambda source, block: partial(work, start=starts[block]))

    def sample(self, rows: int = 2000) -> pd.DataFrame:
        """About so many rows from all over the table, for plots."""
        share = rows / self.account.used
        parts = self.map_each(lambda _, block: partial(_some, seed=block, share=share))
        return pd.concat(part for part in parts if len(part))

    def map_each(
        self, work_for: Callable[[int, int], Callable[..., T] | None], with_cells: bool = False
    ) -> Iterator[T]:
        """One pass, with work made for each block from its source's number and its own."""
        plans = [replace(self.plan(i), with_cells=with_cells) for i in range(len(self.sources))]
        self.account = Account(self.sources, self.account.notes)
        self.seen = [{} for _ in self.sources]
        lines = [source.layout.lines_above if source.layout else 0 for source in self.sources]
        order: deque[int] = deque()  # the source of each block under way

        def tasks() -> Iterator[Callable[[], Block[T]]]:
            number = count()
            for i, source in enumerate(self.sources):
                with naming(source.name):
                    for piece in pieces(source.contents(_block_bytes(source, with_cells))):
                        order.append(i)
                        yield partial(read_block, piece, plans[i], work_for(i, next(number)))

        sizes = [
            max(1, round(s.size / _block_bytes(s, with_cells))) for s in self.sources if s.size
        ]
        total = sum(sizes) if len(sizes) == len(self.sources) else None
        try:
            for block in progress(self.workers.run(tasks()), "reading", total, "blocks"):
                i = order.popleft()
                self.account.add(i, lines[i], block.rows, block.losses)
                for place, tally in block.tallies.items():
                    key = self.sources[i].keys[place]
                    if key not in self.seen[i]:
                        self.seen[i][key] = Tally()
                    self.seen[i][key].add(tally, lines[i])
                for place, most in plans[i].most_values.items():
                    if len(self.seen[i][self.sources[i].keys[place]].values) > most:
                        raise TooManyValues
                lines[i] += block.lines
                if block.result is not None:
                    yield block.result
        except LineError as error:
            raise located(error, self.sources[order[0]], lines[order[0]]) from None

    def mark(self, source: int, key: str) -> str | None:
        layout = self.sources[source].layout
        return self.decimal or self.tallies[source][key].mark(layout.sep if layout else ",")

    def plan(self, i: int) -> Plan:
        source, choice = self.sources[i], self.choice
        place = {key: place for place, key in enumerate(source.keys)}
        columns, types, marks = {}, [pa.string()] * len(place), Counter[str]()
        for column in choice.used + choice.watched:
            if (key := fold(column.name)) in place:
                mark, tally = self.mark(i, key) or ".", self.tallies[i][key]
                columns[place[key]] = column._replace(decimal=mark)
                types[place[key]] = _parser_type(tally, column.levels is None, mark, self.decimal)
                marks[mark] += types[place[key]] == pa.float64()
        mark = max(marks, key=marks.__getitem__, default=".")  # the parser takes only one
        for at, column in columns.items():
            if types[at] == pa.float64() and column.decimal != mark:
                types[at] = pa.string()
        most = {
            at: choice.most_values[column.name]
            for at, column in columns.items()
            if column.levels is not None and column.name in choice.most_values
        }
        used = [place[fold(column.name)] for column in choice.used]
        positive = place[fold(choice.positive)] if choice.positive else None
        return Plan(source.layout, columns, used, types, mark, most, positive)


def located(error: LineError, source: Source, lines_above: int) -> LinregError:
    line, cause = error.args
    return LinregError(f"{source.name}, {source.place([lines_above + line])}: {cause}")


def _some(frame: pd.DataFrame, seed: int, share: float) -> pd.DataFrame:
    return frame[np.random.default_rng(seed).random(len(frame)) < share]


def _block_bytes(source: Source, with_cells: bool) -> int:
    """Larger for wide tables, where each column costs a little; smaller if rows go out again."""
    return BLOCK_BYTES * min(3, 1 + len(source.names) // 40) // (2 if with_cells else 1)


def _parser_type(tally: Tally, numeric: bool, mark: str, decimal: str | None) -> pa.DataType:
    """Let the parser read numbers itself only where the grammar would learn nothing more."""
    if not numeric:
        return pa.dictionary(pa.int32(), pa.string())
    forms = [form for form in tally.forms if form.kind != "empty"]
    says = {form.says for form in forms} - {"small", "whole"}
    if not all(form.plain for form in forms) or not says <= {mark, "?" + mark}:
        return pa.string()
    return pa.int64() if not says else pa.float64() if mark in says or decimal else pa.string()
