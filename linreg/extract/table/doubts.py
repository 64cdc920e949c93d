"""Columns that could be read two ways: refuse them, or say which way was taken."""

import re
from collections.abc import Iterator

from linreg.cells.column import Column
from linreg.cells.names import fold, words
from linreg.cells.numbers import is_unit, read_number
from linreg.errors import LinregError, quoted
from linreg.extract.columns.tally import Tally
from linreg.extract.files.source import Source
from linreg.extract.table.passes import Table

MOSTLY = 0.95


def check_cells(table: Table) -> None:
    whole = table.pooled
    for column in table.choice.used + table.choice.watched:
        _check_units(table, column, tally := whole[fold(column.name)])
        if tally.count("formula"):
            raise LinregError(
                f"{column.name} has formulas that were never calculated: open the workbook in a "
                "spreadsheet and save it, or --exclude that column"
            )
    for source, column, tally, mark in _numeric(table):
        name, (line, text) = f"{source.name}: {column.name}", tally.examples.get("?", (0, ""))
        where = f"{source.name}, {source.place([line])}: {column.name} has {quoted(text)}"
        if column.is_date:
            _check_order(column, whole[fold(column.name)], where if text else name)
        elif text and not mark:
            raise LinregError(
                f"{where}, which could be thousands or decimals. "
                "Name the decimal mark: --decimal , or --decimal ."
            )
        if tally.mixes_scales:
            raise LinregError(
                f"{name} has numbers ending in {quoted(tally.unit)} beside far larger ones. "
                "If that is a multiplier, spell it out: million, lakh, billion"
            )
        hot = "multiplied" in tally.examples and " ".join(words(column.name))
        if hot and re.search(r"\btemp(erature)?\b|kelvin|^t( k)?$", hot):
            raise LinregError(f"{name} has K, which would mean thousands: remove it")


def close_calls(table: Table) -> list[str]:
    """Where a suffix was multiplied out, or decimals were chosen that could be thousands."""
    notes = {}
    for source, column, tally, mark in _numeric(table):
        if "multiplied" in tally.examples:
            text = tally.examples["multiplied"][1]
            if number := read_number(text, mark or "."):
                notes[column.name] = f"{column.name} has {quoted(text)}, read as {number[0]:,.12g}."
        settled = table.reading.decimal or fold(column.name) in source.decimals or column.dates
        if (
            not settled
            and "?" in tally.examples
            and tally.says(f"?{mark}") > MOSTLY * tally.count("number")
        ):
            notes[column.name] = (
                f"{column.name} has numbers like {quoted(tally.examples['?'][1])}, read as "
                f"decimals. If they are thousands, give --decimal {',' if mark == '.' else '.'}"
            )
    encodings = [source.encoding_note for source in table.sources if source.encoding_note]
    return [*encodings[:1], *notes.values(), *list(dict.fromkeys(_kept_labels(table)))[:2]]


def _kept_labels(table: Table) -> Iterator[str]:
    """Rows that are few, and labelled like a statistic which the others did not bear out."""
    for survey in table.account.surveys:
        body = survey.suspects.body
        for (kind, text), sums in survey.suspects.labelled.items():
            if kind in ("total", "mean", "sd", "other") and 3 * sums.rows < body.rows:
                yield f"Rows labelled {quoted(text)} are kept: they do not sum up the others."


def _check_units(table: Table, column: Column, whole: Tally) -> None:
    """Nothing is converted, so each file must be in the column's unit."""
    trained = table.choice.for_model
    units = {column.unit: "the model"} if trained and column.unit else {}
    key = fold(column.name)
    percent = trained and column.unit == "%" and column.high > 1
    percent = percent or any(form.unit == "%" for form in whole.forms)
    for source, tallies in zip(table.sources, table.tallies, strict=True):
        tally = tallies.get(key) or Tally()
        unit = tally.unit if tally.mostly_numbers else ""
        if unit and (unit == tally.declared or (len(table.sources) > 1 and is_unit(unit))):
            units.setdefault(unit, source.name)
        bare = [(f, n) for f, n in tally.forms.items() if f.kind == "number" and not f.unit]
        fractions = sum(n if form.fraction else -n for form, n in bare) > 0
        if percent and fractions and not (tally.declared or column.fractions):
            raise LinregError(
                f"{source.name}: {column.name} has fractions like 0.07, where other values are "
                "like 7%: write them all with %"
            )
    if len(units) > 1:
        where = ", but ".join(f"in {unit} in {name}" for unit, name in list(units.items())[:2])
        raise LinregError(f"{column.name} is {where}: nothing is converted, so give it in one unit")


def _check_order(column: Column, whole: Tally, where: str) -> None:
    if column.dates == "ymd" and whole.says("?", "dmy", "mdy") > whole.says("ymd") / 2:
        raise LinregError(
            f"{where}, where the day or the month could come first: give --dates dmy or --dates mdy"
        )


def _numeric(table: Table) -> Iterator[tuple[Source, Column, Tally, str | None]]:
    for i, source in enumerate(table.sources):
        for column in table.choice.used:
            if column.is_numeric:
                key = fold(column.name)
                yield source, column, table.tallies[i][key], table.mark(i, key)
