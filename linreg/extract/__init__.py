"""Files to DataFrame blocks, and the account of what was left out.

Columns are chosen from the first rows. The pass that does the real work also tallies every cell,
and the choice is then made again from the whole table. Nearly always it stands; where it does
not, the work is done over. So a surprise in the last row counts as it would in the first.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, TypeVar

import pyarrow as pa

from linreg.cells.column import Column
from linreg.cells.names import fold
from linreg.errors import LinregError
from linreg.extract.columns.tally import Tally, named_like_dates, pooled
from linreg.extract.files.records import LineError
from linreg.extract.files.source import Source, naming
from linreg.extract.files.sources import Data, fingerprint, header_of, locate, open_sources
from linreg.extract.table.account import LINES_IN_SOURCE, Account, Survey, TooManyValues
from linreg.extract.table.blocks import read_block
from linreg.extract.table.choose import Choice, for_model, for_training
from linreg.extract.table.decoded import Plan
from linreg.extract.table.doubts import check_cells, close_calls
from linreg.extract.table.passes import Table, joined, taken
from linreg.options import Reading
from linreg.workers import Workers

__all__ = [
    "LINES_IN_SOURCE", "Account", "Choice", "Data", "Source", "Table", "extract", "fingerprint",
    "for_model", "for_training", "header_of", "joined", "locate", "open_sources", "taken",
]  # fmt: skip
T = TypeVar("T")
SAMPLE_BYTES = 64 << 10
SAMPLED_FILES = 5


def extract(
    sources: list[Source],
    choose: Callable[[list[Source], dict[str, Tally]], Choice],
    read: Callable[[Table], tuple[T, Account]],
    reading: Reading,
    workers: Workers,
) -> tuple[Table, T]:
    """Choose the columns and `read` the table, which must be one `Table.scan`."""
    tallies = [_sample(source) for source in sources[:SAMPLED_FILES]]
    tallies += [_like(tallies[0], source) or _sample(source) for source in sources[SAMPLED_FILES:]]
    table = Table(sources, choose(sources, pooled(tallies)), tallies, reading, workers)
    result: Any = None
    for _ in range(8 + 2 * len(sources[0].names)):
        try:
            result, account = table.scan(None, list) if table.choice.refusal else read(table)
            whole, totals = True, table.totals or account.totals()
        except TooManyValues as stop:
            account, whole, totals = stop.account, False, table.totals
        tallies = list(map(Survey.tallies, account.surveys, tallies))
        choice = choose(sources, pooled(tallies))
        before, table = table, replace(table, choice=choice, tallies=tallies, totals=totals)
        if whole and totals == before.totals and _reading(table, table) == _reading(before, table):
            check_cells(table)
            if choice.refusal:
                raise LinregError(choice.refusal)
            table = replace(table, account=account)
            account.notes = close_calls(table)
            return table, result
    raise LinregError(f"{sources[0].name} has no one reading: give -x and --decimal")


def _reading(table: Table, latest: Table) -> object:
    """All that decides which values a pass sees."""
    choice, seen = table.choice, latest.pooled
    columns = choice.watched if choice.refusal else choice.used
    numeric = {fold(c.name): c for c in columns if c.is_numeric}
    marks = [table.mark(i, key) or "." for i in range(len(table.sources)) for key in numeric]
    codes = [seen[key].codes.intersection(c.missing_codes) for key, c in numeric.items()]
    return [c._replace(low=0) for c in columns], choice.target, not choice.used, marks, codes


def _like(first: dict[str, Tally], source: Source) -> dict[str, Tally] | None:
    """Sampling one of many small files would cost as much as reading it. So guess."""
    if (
        source.layout
        and not source.layout.doubtful
        and (source.size or SAMPLE_BYTES) < SAMPLE_BYTES
    ):
        return {key: Tally(first.get(key, Tally()).forms) for key in source.keys}
    return None


def _sample(source: Source) -> dict[str, Tally]:
    """Tallies of the first rows: of every column as numbers, then of the others as text."""
    tallies = {key: Tally() for key in source.keys}
    with naming(source.name):
        piece = next(source.contents(max(SAMPLE_BYTES, 100 * len(source.names))), None)
    columns = dict(enumerate(map(Column, source.names)))
    while piece is not None and columns:
        survey = Survey(source)
        plan = Plan(source.layout, columns, [pa.string()] * len(source.names))
        try:
            survey.add(read_block(piece, plan, None), plan)
        except LineError as error:
            raise survey.located(error) from None
        tallies = survey.tallies(tallies)
        columns = {
            i: Column(c.name, "text")
            for i, c in columns.items()
            if c.is_numeric and (named_like_dates(c.name) or not tallies[source.keys[i]].numeric)
        }
    return tallies
