"""Read files into DataFrame blocks, and keep an account of the rows that were left out.

Columns are chosen from the first rows. The pass that does the real work also tallies every cell,
and the choice is then made again from the whole table. Nearly always it stands; where it does not,
the work is done over. So a surprise in the last row counts as it would in the first.

A "piece" is a few megabytes of a file, and a "block" is its rows once decoded. A "tally" counts the
kinds of cell in one column. A column's "key" is its name without case or padding, and its "place"
is its index in a file.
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
# Passes are limited to this many, plus two for each column, which may change its kind and then its
# decimal mark.
SPARE_PASSES = 8
SAMPLE_BYTES = 64 << 10  # The first choice of columns is made from this much of each file.
SAMPLE_BYTES_PER_COLUMN = 100  # so that a very wide table's sample still has several rows
SAMPLED_FILES = 5  # After this many files, a small one is assumed to be like the first.


def extract(
    data: Data | list[Source],
    choose: Chooser = for_training,
    read: Callable[[Table], tuple[Any, Account]] = Table.every_row,
    workers: Workers = IN_TURN,
) -> tuple[Table, Any]:
    """Return the table with its columns settled, and the result of `read` on it.

    By default that result is a DataFrame of the usable rows, with the target last. `choose` picks
    the columns from their tallies. `read` must make exactly one `Table.scan`.
    """
    sources = _as_sources(data)
    tallies = _first_tallies(sources)
    overall = pooled(tallies)
    table = Table(sources, choose(sources, overall), tallies, overall, workers)
    most_passes = SPARE_PASSES + 2 * len(sources[0].names)
    for _ in range(most_passes):
        try:
            # Only tally the cells, to see whether the whole table overturns the refusal.
            if table.choice.refusal:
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
    """Return the table with its columns chosen again, from all the cells that a
    pass has tallied.
    """
    tallies = list(map(Survey.tallies, account.surveys, table.tallies))
    overall = pooled(tallies)
    return replace(table, choice=choose(table.sources, overall), tallies=tallies, pooled=overall)


def _accept(table: Table, account: Account) -> Table:
    """Return the table with its final account attached, or raise any error that still stands."""
    check_cells(table)
    if table.choice.refusal:
        raise LinregError(table.choice.refusal)
    table = replace(table, account=account)
    account.notes = close_calls(table)
    return table


def _first_tallies(sources: list[Source]) -> list[dict[str, Tally]]:
    """Return a dict for each source, of the counts of each sort of cell in its first rows.

    Each dict maps a column's name, without case or padding, to a Tally. After the first few
    sources, a small text file may borrow the first source's counts instead of being read.
    """
    tallies = [_tally_first_rows(source) for source in sources[:SAMPLED_FILES]]
    for source in sources[SAMPLED_FILES:]:
        is_small = source.size and source.size < SAMPLE_BYTES
        if is_small and source.layout and not source.layout.doubtful:
            tallies.append(_guess_tallies(source, like=tallies[0]))
        else:
            tallies.append(_tally_first_rows(source))
    return tallies


def _guess_tallies(source: Source, like: dict[str, Tally]) -> dict[str, Tally]:
    """Return a dict from each of a file's columns to cell counts borrowed from `like`.

    Both are keyed by the column's name without case or padding. A column that `like` lacks gets an
    empty Tally. The file is not read, since sampling each of many small files would cost as much as
    reading it.
    """
    return {key: Tally(like.get(key, Tally()).forms) for key in source.keys}


def _tally_first_rows(source: Source) -> dict[str, Tally]:
    """Return a dict from each column to a Tally of the sorts of cell in its first rows.

    The keys are the names without case or padding. The cells are read as numbers, and then again as
    text or in a special notation where that may fit.
    """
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
    """Return a Survey of one piece of a source, with its columns' cell counts and sums.

    `columns` says how to read each column, by its index in the source.
    """
    survey = Survey(source)
    plan = Plan(source.layout, columns, types=[pa.string()] * len(source.names))
    try:
        survey.add(read_block(piece, plan, work=None), plan)
    except LineError as error:
        raise survey.located(error) from None
    return survey
