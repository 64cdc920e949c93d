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
from linreg.extract.files.pieces import Piece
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
from linreg.extract.table.frames import draw_sample, join_frames, take_rows, thinned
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
    "draw_sample",
    "extract",
    "fingerprint",
    "for_model",
    "for_training",
    "header_of",
    "join_frames",
    "locate",
    "open_sources",
    "take_rows",
    "thinned",
]
Chooser = Callable[[list[Source], dict[str, Tally]], Choice]
SPARE_PASSES = 8  # besides two for each column, which may change its kind and then its mark
SAMPLE_BYTES = 64 << 10  # of a file's first rows, from which the first choice is made
SAMPLE_BYTES_PER_COLUMN = 100  # so that a very wide table's sample still has several rows
SAMPLED_FILES = 5  # after these, a small file is taken to be like the first


def extract(
    data: Data | list[Source],
    choose: Chooser = for_training,
    read: Callable[[Table], tuple[Any, Account]] = Table.every_row,
    workers: Workers = IN_TURN,
) -> tuple[Table, Any]:
    """Choose the columns and `read` the table, which must be one `Table.scan`.

    By default that gives a DataFrame of the usable rows, with the target last.
    """
    sources = _as_sources(data)
    tallies = _first_tallies(sources)
    choice = choose(sources, pooled(tallies))
    table = Table(sources, choice, tallies, workers)
    most_passes = SPARE_PASSES + 2 * len(sources[0].names)
    for _ in range(most_passes):
        try:
            if table.choice.refusal:  # only survey, to see whether the whole table overturns it
                result, account = table.scan(None, list)
            else:
                result, account = read(table)
        except TooManyValues as stop:
            table = _choose_again(table, stop.account, choose)
            continue
        as_read = table
        table = _choose_again(table, account, choose)
        if not table.totals:  # once they are left out, a later pass could not find them again
            table = replace(table, totals=account.totals())
        if table.interpretation(table.pooled) == as_read.interpretation(table.pooled):
            return _accept(table, account), result
    raise LinregError(f"{sources[0].name} has no one reading: give -x and --decimal")


def _as_sources(data: Data | list[Source]) -> list[Source]:
    if isinstance(data, list) and all(isinstance(item, Source) for item in data):
        return cast(list[Source], data)
    return open_sources(cast(Data, data))


def _choose_again(table: Table, account: Account, choose: Chooser) -> Table:
    """The table with its columns chosen again, from all that a pass has tallied."""
    tallies = list(map(Survey.tallies, account.surveys, table.tallies))
    choice = choose(table.sources, pooled(tallies))
    return replace(table, choice=choice, tallies=tallies)


def _accept(table: Table, account: Account) -> Table:
    """The reading is final: raise the errors that still stand, or give the table its account."""
    check_cells(table)
    if table.choice.refusal:
        raise LinregError(table.choice.refusal)
    table = replace(table, account=account)
    account.notes = close_calls(table)
    return table


def _first_tallies(sources: list[Source]) -> list[dict[str, Tally]]:
    tallies = [_tally_first_rows(source) for source in sources[:SAMPLED_FILES]]
    for source in sources[SAMPLED_FILES:]:
        is_small = source.size and source.size < SAMPLE_BYTES
        if is_small and source.layout and not source.layout.doubtful:
            tallies.append(_guess_tallies(source, like=tallies[0]))
        else:
            tallies.append(_tally_first_rows(source))
    return tallies


def _guess_tallies(source: Source, like: dict[str, Tally]) -> dict[str, Tally]:
    """Sampling one of many small files would cost as much as reading it."""
    return {key: Tally(like.get(key, Tally()).forms) for key in source.keys}


def _tally_first_rows(source: Source) -> dict[str, Tally]:
    """Return a tally of each column's first rows, read as numbers and then as whatever fits."""
    tallies = {key: Tally() for key in source.keys}
    size = max(SAMPLE_BYTES, SAMPLE_BYTES_PER_COLUMN * len(source.names))
    with naming(source.name):
        piece = next(source.contents(size), None)
    if piece is None or not source.names:
        return tallies

    as_numbers = {place: Column(name) for place, name in enumerate(source.names)}
    tallies = _survey_piece(source, piece, as_numbers).tallies(tallies)
    as_text = {}
    for place, name in enumerate(source.names):
        if named_like_dates(name) or not tallies[source.keys[place]].numeric:
            as_text[place] = Column(name, "text")
    if as_text:
        tallies = _survey_piece(source, piece, as_text).tallies(tallies)
    noted = {}
    for place, name in enumerate(source.names):
        if notation := tallies[source.keys[place]].notation:
            noted[place] = Column(name, notation=notation)
    if noted:
        tallies = _survey_piece(source, piece, noted).tallies(tallies)
    return tallies


def _survey_piece(source: Source, piece: Piece, columns: dict[int, Column]) -> Survey:
    survey = Survey(source)
    plan = Plan(source.layout, columns, types=[pa.string()] * len(source.names))
    try:
        survey.add(read_block(piece, plan, work=None), plan)
    except LineError as error:
        raise survey.located(error) from None
    return survey
