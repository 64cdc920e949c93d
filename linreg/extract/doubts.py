"""Columns of numbers that could be read two ways: refuse them, or say which way was taken."""

import re
from collections.abc import Iterator

from linreg.cells import fold, words
from linreg.errors import LinregError, quoted
from linreg.extract.sources import Source
from linreg.extract.table import Table
from linreg.extract.tally import Tally
from linreg.terms import Column


def check_numbers(table: Table) -> None:
    """Refuse a column of numbers that has two readings."""
    for source, column, tally, mark in _numeric(table):
        name = f"{source.name}: {column.name}"
        if tally.doubt and not mark:
            raise LinregError(
                f"{source.name}, {source.place([tally.doubt[0]])}: {column.name} has "
                f"{quoted(tally.doubt[1])}, which could be thousands or decimals. "
                "Name the decimal mark: --decimal , or --decimal ."
            )
        if tally.mixes_scales:
            raise LinregError(
                f"{name} has numbers ending in {quoted(tally.unit)} beside far larger ones. "
                "If that is a multiplier, spell it out: million, lakh, billion"
            )
        hot = re.search(r"\btemp(erature)?\b|kelvin|^t( k)?$", " ".join(words(column.name)))
        if hot and any(form.multiplied for form in tally.forms):
            raise LinregError(f"{name} has K, which would mean thousands: remove it")


def close_calls(table: Table) -> list[str]:
    """Where the rules chose decimals, though most cells could also be thousands."""
    return [
        f"{column.name} has numbers like {quoted(tally.doubt[1])}, read as decimals. "
        f"If they are thousands, give --decimal {',' if mark == '.' else '.'}"
        for _, column, tally, mark in _numeric(table)
        if tally.doubt and not table.decimal
        if tally.says(f"?{mark}") > 0.95 * tally.count("number")
    ]


def _numeric(table: Table) -> Iterator[tuple[Source, Column, Tally, str | None]]:
    for i, source in enumerate(table.sources):
        for column in table.choice.used:
            if column.levels is None:
                key = fold(column.name)
                yield source, column, table.tallies[i][key], table.mark(i, key)
