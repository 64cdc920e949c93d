"""Find columns that could be read in two ways, and either refuse them or say which
way was taken.
"""

import re
from collections.abc import Iterator

from linreg.cells.column import Column
from linreg.cells.dates import EITHER
from linreg.cells.names import fold, words
from linreg.cells.numbers import is_unit, read_number
from linreg.errors import LinregError, quoted
from linreg.extract.columns.tally import AMBIGUOUS, MULTIPLIED, Example, Tally
from linreg.extract.files.source import Source
from linreg.extract.table.passes import Table

MOSTLY = 0.95  # The report warns if over this share of a column's decimals could be thousands.
LABELS_NOTED = 2  # so that the report stays short
_NOTED_KINDS = ("total", "mean", "sd", "other")  # Max, N and Total Energies are common as data
_TEMPERATURE = r"\btemp(erature)?\b|kelvin|^t( k)?$"


def check_cells(table: Table) -> None:
    """Raise LinregError if a chosen column's cells cannot be read without a risky guess.

    The causes are units that differ between files or from the model's, fractions beside
    percentages, formulas that were never calculated, an unsettled decimal mark or order of day and
    month, and a suffix that may be a unit or a multiplier.
    """
    pooled = table.pooled
    for column in table.choice.used + table.choice.watched:
        whole = pooled[fold(column.name)]
        _check_units(table, column, whole)
        if whole.count("formula"):
            raise LinregError(
                f"{column.name} has formulas that were never calculated: open the workbook in a "
                "spreadsheet and save it, or --exclude that column"
            )
    for source, column, tally, mark in _numeric_columns(table):
        name = f"{source.name}: {column.name}"
        line, text = tally.examples.get(AMBIGUOUS, Example(0, ""))
        where = f"{source.name}, {source.cite([line])}: {column.name} has {quoted(text)}"
        if column.is_date:
            _check_order(column, pooled[fold(column.name)], where if text else name)
        elif text and not mark:
            raise LinregError(
                f"{where}, which could be thousands or decimals. "
                "Name the decimal mark: --decimal , or --decimal ."
            )
        _check_multipliers(column, tally, name)


def close_calls(table: Table, quotes: bool = True) -> list[str]:
    """Return sentences for the report on each reading that could have gone another way.

    They cover a guessed encoding, suffixes that were multiplied out, decimals that could be
    thousands, and kept rows that are labelled like totals. Without `quotes`, the digits of any cell
    that they show are replaced by #.
    """

    def shown(text: str) -> str:
        return text if quotes else re.sub(r"\d", "#", text)

    notes = {}  # one for each column
    for source, column, tally, mark in _numeric_columns(table):
        name = column.name
        if MULTIPLIED in tally.examples:
            text = tally.examples[MULTIPLIED].text
            number = read_number(text, mark or ".")
            if number:
                notes[name] = f"{name} has " + shown(f"{quoted(text)}, read as {number[0]:,.12g}.")
        settled = table.reading.decimal or fold(name) in source.decimals or column.dates
        if settled or AMBIGUOUS not in tally.examples:
            continue
        if tally.says(f"?{mark}") > MOSTLY * tally.count("number"):
            text = tally.examples[AMBIGUOUS].text
            other_mark = "," if mark == "." else "."
            notes[name] = (
                f"{name} has numbers like {shown(quoted(text))}, read as decimals. "
                f"If they are thousands, give --decimal {other_mark}"
            )
    encodings = [source.encoding_note for source in table.sources if source.encoding_note]
    labels = list(dict.fromkeys(_kept_labels(table)))
    return [*encodings[:1], *notes.values(), *labels[:LABELS_NOTED]]


def _kept_labels(table: Table) -> Iterator[str]:
    """Yield a sentence for each rare label like "Total" whose rows were kept as data."""
    for survey in table.account.surveys:
        suspects = survey.suspects
        for label, sums in suspects.labelled.items():
            are_few = sums.rows < suspects.body.rows / 3
            if label.kind in _NOTED_KINDS and are_few:
                yield f"Rows labelled {quoted(label.text)} are kept: they do not sum up the others."


def _check_units(table: Table, column: Column, whole: Tally) -> None:
    """Raise LinregError unless a column has one unit in every file and the model.

    Nothing is converted.
    """
    model_unit = column.unit if table.choice.for_model else ""
    first_seen_in = {model_unit: "the model"} if model_unit else {}
    model_has_percents = model_unit == "%" and column.high > 1
    has_percents = model_has_percents or any(form.unit == "%" for form in whole.forms)
    several_files = len(table.sources) > 1
    for source, tallies in zip(table.sources, table.tallies, strict=True):
        tally = tallies.get(fold(column.name)) or Tally()
        unit = tally.unit if tally.mostly_numbers else ""
        if unit and (unit == tally.declared or (several_files and is_unit(unit))):
            first_seen_in.setdefault(unit, source.name)
        scale_is_known = tally.declared or column.fractions
        if has_percents and not scale_is_known and _mostly_fractions(tally):
            raise LinregError(
                f"{source.name}: {column.name} has fractions like 0.07, where other values are "
                "like 7%: write them all with %"
            )
    if len(first_seen_in) > 1:
        first, second, *_ = (f"in {unit} in {name}" for unit, name in first_seen_in.items())
        raise LinregError(
            f"{column.name} is {first}, but {second}: nothing is converted, so give it in one unit"
        )


def _mostly_fractions(tally: Tally) -> bool:
    """Return whether most of the numbers that have no unit are like 0.07."""
    lead = 0
    for form, count in tally.number_forms().items():
        if not form.unit:
            lead += count if form.fraction else -count
    return lead > 0


def _check_multipliers(column: Column, tally: Tally, where: str) -> None:
    """Raise LinregError if a suffix could be either a unit or a multiplier, as in 1.2m or 300K."""
    if tally.mixes_scales:
        raise LinregError(
            f"{where} has numbers ending in {quoted(tally.unit)} beside far larger ones. "
            "If that is a multiplier, spell it out: million, lakh, billion"
        )
    if MULTIPLIED in tally.examples and re.search(_TEMPERATURE, " ".join(words(column.name))):
        example = quoted(tally.examples[MULTIPLIED].text)
        raise LinregError(f"{where} has {example}, whose letter would multiply it: remove that")


def _check_order(column: Column, whole: Tally, where: str) -> None:
    """Raise LinregError if many of a column's dates need an order of day and month, and it has
    none.

    It has none if `column.dates` is "ymd". Many means that dates like 01/02/2024 or 13/02/2024 are
    over half as many as those like 2024-02-13, whose spelling shows the order. `whole` counts the
    cells of all the files, and `where` begins the message.
    """
    need_an_order = whole.says(EITHER, "dmy", "mdy")
    if column.dates == "ymd" and need_an_order > whole.says("ymd") / 2:
        raise LinregError(
            f"{where}, where the day or the month could come first: give --dates dmy or --dates mdy"
        )


def _numeric_columns(table: Table) -> Iterator[tuple[Source, Column, Tally, str | None]]:
    """Yield (source, column, tally, decimal mark) for each used column of numbers or dates.

    Each column comes once for each source. The mark is None if the cells leave it ambiguous.
    """
    for i, source in enumerate(table.sources):
        for column in table.choice.used:
            if column.is_numeric:
                key = fold(column.name)
                yield source, column, table.tallies[i][key], table.mark(i, key)
