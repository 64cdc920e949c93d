"""Files to DataFrame blocks, and the account of what was left out.

Columns are chosen from the first rows. The pass that does the real work also tallies every cell,
and the choice is then made again from the whole table. Nearly always it stands; where it does
not, the work is done over. So a surprise in the last row counts as it would in the first.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, cast

import pyarrow as pa

from linreg.cells.column import Column
from linreg.errors import LinregError
from linreg.extract.columns.tally import Tally, named_like_dates, pooled
from linreg.extract.files.records import LineError
from linreg.extract.files.source import Source, naming
from linreg.extract.files.sources import (
    Data,
    doubting_encodings,
    fingerprint,
    header_of,
    locate,
    open_sources,
)
from linreg.extract.table.account import LINES_IN_SOURCE, Account, Survey, TooManyValues
from linreg.extract.table.blocks import read_block
from linreg.extract.table.choose import Choice, for_model, for_training
from linreg.extract.table.decoded import Plan
from linreg.extract.table.doubts import check_cells, close_calls
from linreg.extract.table.frames import join_frames, take_rows
from linreg.extract.table.passes import Table
from linreg.workers import IN_TURN, Workers

__all__ = [
    "LINES_IN_SOURCE",
    "Account",
    "Choice",
    "Data",
    "Source",
    "Table",
    "Tally",
    "doubting_encodings",
    "extract",
    "fingerprint",
    "for_model",
    "for_training",
    "header_of",
    "join_frames",
    "locate",
    "open_sources",
    "take_rows",
]  # fmt: skip
Chooser = Callable[[list[Source], dict[str, Tally]], Choice]
SPARE_PASSES = 8  # besides two for each column, which may change its kind and then its mark
SAMPLE_BYTES = 64 << 10
SAMPLED_FILES = 5


def extract(
    data: Data | list[Source],
    choose: Chooser = for_training,
    read: Callable[[Table], tuple[Any, Account]] = Table.every_row,
    workers: Workers = IN_TURN,
) -> tuple[Table, Any]:
    """Choose the columns and `read` the table, which must be one `Table.scan`.

    By default that gives a DataFrame of the usable rows, with the target last.
    """
    opened = isinstance(data, list) and all(isinstance(item, Source) for item in data)
    sources: list[Source] = cast(list[Source], data) if opened else open_sources(cast(Data, data))
    tallies = _first_tallies(sources)
    table = Table(sources, choose(sources, pooled(tallies)), tallies, workers)
    for _ in range(SPARE_PASSES + 2 * len(sources[0].names)):
        try:
            result, account = table.scan(None, list) if table.choice.refusal else read(table)
        except TooManyValues as stop:
            table = _reconsidered(table, stop.account, choose)
            continue
        before = table
        table = _reconsidered(table, account, choose)
        table = replace(table, totals=table.totals or account.totals())
        if table.interpretation(table.pooled) == before.interpretation(table.pooled):
            return _accepted(table, account), result
    raise LinregError(f"{sources[0].name} has no one reading: give -x and --decimal")


def _reconsidered(table: Table, account: Account, choose: Chooser) -> Table:
    """The table with its columns chosen again, from all that a pass has tallied."""
    tallies = list(map(Survey.tallies, account.surveys, table.tallies))
    choice = choose(table.sources, pooled(tallies))
    return replace(table, choice=choice, tallies=tallies)


def _accepted(table: Table, account: Account) -> Table:
    check_cells(table)
    if table.choice.refusal:
        raise LinregError(table.choice.refusal)
    table = replace(table, account=account)
    account.notes = close_calls(table)
    return table


def _first_tallies(sources: list[Source]) -> list[dict[str, Tally]]:
    tallies = [_sample(source) for source in sources[:SAMPLED_FILES]]
    for source in sources[SAMPLED_FILES:]:
        tallies.append(_like(tallies[0], source) or _sample(source))
    return tallies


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
