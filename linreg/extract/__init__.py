"""Files to DataFrame blocks, and the account of what was left out.

Columns are chosen from the first rows. The pass that does the real work also tallies every cell,
and the choice is then made again from the whole table. Nearly always it stands; where it does
not, the work is done over. So a surprise in the last row counts as it would in the first.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import TypeVar

import pyarrow as pa

from linreg.cells import fold
from linreg.errors import LinregError
from linreg.extract.blocks import Plan, read_block
from linreg.extract.choose import Choice, Undecided, for_survey
from linreg.extract.doubts import check_numbers, close_calls
from linreg.extract.pieces import pieces
from linreg.extract.records import LineError
from linreg.extract.sources import Source, naming
from linreg.extract.table import Table, Tallies, TooManyValues, located
from linreg.extract.tally import Tally
from linreg.parallel import Workers
from linreg.terms import Column

__all__ = ["Table", "extract"]
T = TypeVar("T")
SAMPLE_BYTES = 64 << 10


def extract(
    sources: list[Source],
    choose: Callable[[list[Source], dict[str, Tally]], Choice],
    read: Callable[[Table], T],
    decimal: str | None,
    workers: Workers,
) -> tuple[Table, T]:
    """Choose the columns and `read` the table, which must take one whole pass."""
    tallies, whole = [_sample(source) for source in sources], False
    done: tuple[Table, T] | None = None
    for _ in range(8 + sum(len(source.names) for source in sources)):
        try:
            choice = choose(sources, pooled(tallies))
        except Undecided:
            if whole:
                raise
            choice = for_survey(sources, pooled(tallies))
        table = Table(sources, choice, tallies, decimal, workers)
        if whole:
            check_numbers(table)
        if done and _reading(table) == _reading(done[0]):
            table.account = done[0].account
            table.account.notes = close_calls(table)
            return table, done[1]
        try:
            done = (table, read(table)) if choice.used else None
            if not done:  # a pass for the tallies alone
                list(table.map_each(lambda source, block: None))
            whole = True
        except TooManyValues:
            done, whole = None, False
        tallies = [old | new for old, new in zip(tallies, table.seen, strict=True)]
    raise LinregError(f"{sources[0].name} has no one reading: give -x and --decimal")


def pooled(tallies: Tallies) -> dict[str, Tally]:
    """One tally for each column, over all the files."""
    if len(tallies) == 1:
        return tallies[0]
    total: dict[str, Tally] = {}
    for of_source in tallies:
        for key, tally in of_source.items():
            total.setdefault(key, Tally()).add(tally)
    return total


def _reading(table: Table) -> object:
    """All that decides which values a pass sees."""
    used, sources = table.choice.used, range(len(table.sources))
    marks = [table.mark(i, fold(c.name)) or "." for i in sources for c in used if c.levels is None]
    return used, marks


def _sample(source: Source) -> dict[str, Tally]:
    """Tallies of the first rows: of every column as numbers, then of the others as text."""
    with naming(source.name):
        size = max(SAMPLE_BYTES, 200 * len(source.names))
        piece = next(pieces(source.contents(size)), None)
    if piece is None or not source.names:
        return {key: Tally() for key in source.keys}
    columns = dict(enumerate(map(Column, source.names)))
    plan = Plan(source.layout, columns, [], [pa.string()] * len(columns), ".", {})
    try:
        tallies = read_block(piece, plan, None).tallies
        if text := {i: Column(source.names[i], []) for i in columns if not tallies[i].numeric}:
            tallies = read_block(piece, replace(plan, columns=columns | text), None).tallies
    except LineError as error:
        raise located(error, source, source.layout.lines_above if source.layout else 0) from None
    return {source.keys[i]: tally for i, tally in tallies.items()}
