"""Decode one parsed column to numbers, days or categories, and tally what its cells were like."""

import json
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from linreg.arrays import Floats, Ints, Mask
from linreg.cells.column import Column
from linreg.cells.dates import END_DAY, FIRST_DAY, month_word, order_of, read_date, short_year
from linreg.cells.names import fold, level_key
from linreg.cells.notations import WHOLE_CELLS, without_mark
from linreg.cells.zones import has_zone, zoned_text
from linreg.errors import MAX_SERIES
from linreg.extract.columns import shapes
from linreg.extract.columns.forms import Form, form
from linreg.extract.columns.tally import AMBIGUOUS, MULTIPLIED, Example, Tally

UNSEEN = "was not seen in training"
IS_EMPTY = "is empty"
MICROSECONDS_A_DAY = 864e8
# Once a column has more values than any use of it allows, only one in this many is looked at.
FREE_TEXT_STRIDE = 64


@dataclass(frozen=True)
class Decoded:
    """One column of a block. Each row's text is held as a code into a short list of examples.

    An example is a distinct cell or, in a numeric column, a shape like "$11,111".
    """

    column: Column
    array: pa.Array
    codes: Ints  # for each row, its place among the examples
    examples: list[str]
    numbers: Floats | None  # NaN where unreadable; None for categories

    @cached_property
    def folded(self) -> list[str]:
        """Return a list of the column's `examples`, each without its case and padding.

        An example stands for all the rows with one text or, among numbers, with one pattern like
        "$11,111".
        """
        return list(map(fold, self.examples))

    @cached_property
    def keys(self) -> list[str | None]:
        """Return a list with the category of each of the column's distinct texts, its `examples`.

        A category is given by its name without case or padding. The entry is None where the column
        has a fixed set of categories and the text is none of them.
        """
        return list(map(self.column.key_finder(), self.folded))

    def where(self, test: Callable[[str], object]) -> Mask | None:
        """Return a flag for each row whose text passes the test, or None if no row's does.

        In a column of numbers or dates, the test may see a stand-in like "$11,111" instead of the
        cell's own text.
        """
        return self._rows([bool(test(example)) for example in self.examples])

    def empty_rows(self) -> Mask | None:
        """Return a flag for each row whose cell is empty, or None if none is."""
        return self._rows_with("", self.folded)

    def text(self, row: int) -> str:
        """Return one row's cell as text, which is empty for a null."""
        value = self.array[int(row)].as_py()
        return "" if value is None else str(value)

    def faults(self) -> list[tuple[str, Mask | None]]:
        """Return a list of (reason, flags) for cells that cannot be used.

        The flags are None if no row has it.
        """
        column = self.column
        if self.numbers is None:
            takes_blank = column.kind == "category" and "" in column.categories
            empty = None if takes_blank else self.empty_rows()
            unseen = self._rows_with(None, self.keys)
            return [(IS_EMPTY, empty), (UNSEEN, unseen)]
        faults = [(IS_EMPTY, self.empty_rows())]
        unreadable = ~np.isfinite(self.numbers)
        if column.is_date:
            return [*faults, ("is not a date", unreadable)]
        why = f"is not in {column.unit}" if column.unit else "is not a bare number"
        in_other_unit = self.where(lambda cell: not column.factor(_form_in(column, cell).unit))
        return [*faults, (why, in_other_unit), ("is not a number", unreadable)]

    def categories(self, rows: Mask | slice) -> "pd.Categorical[Any]":
        """Return these rows as a Categorical, in which all the spellings of a category share one
        code.
        """
        codes = self.codes[rows]
        present = np.flatnonzero(np.bincount(codes))
        keys = np.array(self.keys, object)[present]
        recode = np.zeros(len(self.examples), np.int32)
        recode[present], levels = pd.factorize(keys)  # a key of None was a fault, so is not here
        names = pd.Index(levels, dtype=object)
        return pd.Categorical.from_codes(recode.take(codes), names, validate=False)

    def tally(self, rows: Mask | slice, lines: range | Ints) -> Tally:
        """Return a Tally of how many of these rows' cells are of each sort, such as empty or a
        number.

        It also has the spellings of a text column's categories, and an example each of an ambiguous
        cell like 1,234 and a multiplied one like 100k. `lines` gives each row's line, for those
        examples.
        """
        tally = Tally()
        counts = np.bincount(self.codes[rows], minlength=len(self.examples)).tolist()
        its = Form("text")
        for code, example in enumerate(self.examples):
            count = counts[code]
            if not count:
                continue
            if len(tally.values) > MAX_SERIES and code % FREE_TEXT_STRIDE:
                tally.forms[its] += count  # It takes the form of the last cell classified.
                continue
            its = _form_in(self.column, example)
            tally.forms[its] += count
            year = short_year(example) if self.column.is_date and its.kind == "date" else None
            if year is not None:
                tally.short_years.add(year)
            if self.numbers is None and its.kind != "empty":
                spellings = tally.values.setdefault(level_key(example), Counter())
                spellings[example] += count
            if its.multiplied or its.is_ambiguous:
                concern = MULTIPLIED if its.multiplied else AMBIGUOUS
                if concern not in tally.examples:
                    row = int(np.argmax(self.codes == code))
                    tally.examples[concern] = Example(int(lines[row]), self.text(row))
        return tally

    def _rows(self, passed: list[bool]) -> Mask | None:
        """Return a flag for each row, copied from the flag in `passed` for that row's text.

        `passed` has a flag for each of the column's `examples`. The result is None if all are
        False.
        """
        return np.array(passed)[self.codes] if any(passed) else None

    def _rows_with(self, wanted: str | None, answers: Sequence[str | None]) -> Mask | None:
        return self._rows([answer == wanted for answer in answers]) if wanted in answers else None


def decode(array: pa.Array, column: Column) -> Decoded:
    """Return a parsed column read as the numbers, dates or categories that `column`
    says it holds.
    """
    if column.is_date:
        return _decode_dates(as_text(array), column)
    if column.is_text:
        return _decode_categories(array, column)
    if is_parsed(array):
        return _decode_parsed(array, column)
    if column.notation in WHOLE_CELLS:
        return _decode_each(as_text(array), column)
    return _decode_numbers(as_text(array), column)


def _form_in(column: Column, cell: str) -> Form:
    """Return a Form with a cell's kind and unit, given the column's language and notation.

    For example, 7:45 is a number in a column of durations, though it is not by itself.
    """
    if column.is_date and (order := order_of(cell, column.language)):
        return Form("date", says=order, month=month_word(cell))
    its = form(cell)
    if not (column.notation and its.hint):
        return its
    if column.notation in WHOLE_CELLS:
        return Form("number", hint=its.hint)
    bare, _ = without_mark(cell, column.notation)
    return form(bare)._replace(hint=its.hint, plain=False)


def is_parsed(array: pa.Array) -> bool:
    """Return whether the array's type is integer or floating-point, so that it has no
    text to read.
    """
    return bool(pa.types.is_integer(array.type) or pa.types.is_floating(array.type))


def as_text(array: pa.Array) -> pa.StringArray:
    """Return an array of any type as strings, with empty text for nulls."""
    try:
        text = zoned_text(array) if has_zone(array) else array.cast(pa.string())
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError):  # Parquet's lists and raw bytes
        written = (json.dumps(cell, default=str, ensure_ascii=False) for cell in array.to_pylist())
        text = pa.array(list(written), pa.string())
        text = pc.if_else(array.is_null(), None, text)
    return text.fill_null("") if text.null_count else text


def _decode_categories(array: pa.Array, column: Column) -> Decoded:
    is_encoded = array.type == pa.dictionary(pa.int32(), pa.string())
    if not is_encoded or array.null_count:
        array = as_text(array).dictionary_encode()
    codes, examples = _codes_and_examples(array)
    return Decoded(column, array, codes, examples, numbers=None)


def _decode_parsed(array: pa.Array, column: Column) -> Decoded:
    """Return a column that the parser read as numbers, but which has gaps.

    Two made-up examples, a blank and a number, take the place of its text.
    """
    numbers = array.to_numpy(False).astype(float)
    codes = np.isfinite(numbers).astype(np.intp)
    example = f"1{column.decimal}1" if pa.types.is_floating(array.type) else "1"
    return Decoded(column, array, codes, ["", example], numbers)


def _decode_numbers(array: pa.StringArray, column: Column) -> Decoded:
    """Return a Decoded column with the number in each cell of text, or NaN where it has none.

    A number whose unit does not fit the column also gives NaN. Cells that differ only in their
    digits, like $10,300 and $25,999, are mostly parsed once for all.
    """
    codes, examples = shapes.shapes(array)
    unmarked = [without_mark(example, column.notation) for example in examples]
    numbers = shapes.values(array, codes, [bare for bare, _ in unmarked], column.decimal)
    # A unit that does not belong has the factor None, which becomes NaN.
    factors = np.array([column.factor(form(bare).unit) for bare, _ in unmarked], float)
    factors *= [sign for _, sign in unmarked]
    if any(factors != 1):
        numbers = numbers * factors[codes]
    return Decoded(column, array, codes, examples, numbers)


def _decode_each(array: pa.StringArray, column: Column) -> Decoded:
    """Return a Decoded column of numbers, made by reading each distinct cell's whole text.

    A cell that cannot be read gives NaN. This serves notations like 1:02:30 and 2016-17.
    """
    codes, examples = _codes_and_examples(array.dictionary_encode())
    numbers = np.array(list(map(column.number_in, examples)))
    return Decoded(column, array, codes, examples, numbers[codes])


def _decode_dates(array: pa.StringArray, column: Column) -> Decoded:
    """Return a column of text read as days since 1970, with NaN where a cell is no date."""
    with suppress(pa.ArrowInvalid):  # ISO timestamps may all differ, so let the library read them
        filled = pc.not_equal(array, "")
        with_nulls = pc.if_else(filled, array, None) if filled.false_count else array
        moments = with_nulls.cast(pa.timestamp("us"))
        days = moments.cast(pa.int64()).to_numpy(False) / MICROSECONDS_A_DAY
        days[(days < FIRST_DAY) | (days >= END_DAY)] = np.nan
        codes = filled.to_numpy(False).astype(np.intp)
        return Decoded(column, array, codes, ["", "2000-01-01"], days)  # one example serves for all
    codes, examples = _codes_and_examples(array.dictionary_encode())
    order = column.dates or "ymd"
    found = [read_date(example, order, column.century, column.language) for example in examples]
    days = np.array(found, float)
    return Decoded(column, array, codes, examples, days[codes])


def _codes_and_examples(encoded: pa.DictionaryArray) -> tuple[Ints, list[str]]:
    return encoded.indices.to_numpy().astype(np.intp), encoded.dictionary.to_pylist()
