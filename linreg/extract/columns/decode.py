"""One parsed column to numbers, days or categories, with a tally of what its cells were like."""

import json
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from linreg.cells.arrays import Floats, Ints, Mask
from linreg.cells.column import Column
from linreg.cells.dates import END_DAY, FIRST_DAY, order_of, read_date, short_year
from linreg.cells.names import fold, level_key
from linreg.extract.columns import shapes
from linreg.extract.columns.forms import Form, form
from linreg.extract.columns.tally import Tally

UNSEEN = "was not seen in training"
IS_EMPTY = "is empty"


@dataclass(frozen=True)
class Decoded:
    """A column of one block. Text is held as codes into a few examples: shapes or categories."""

    column: Column
    array: pa.Array
    codes: Ints
    examples: list[str]
    numbers: Floats | None  # NaN where unreadable; None for categories

    @cached_property
    def keys(self) -> list[str | None]:
        """The category of each example, or None if the model has no such one."""
        return list(map(self.column.key_finder(), self.examples))

    def where(self, test: Callable[[str], object]) -> Mask | None:
        """The rows whose text passes the test, or None if there are none."""
        return self._rows([bool(test(example)) for example in self.examples])

    def text(self, row: int) -> str:
        value = self.array[int(row)].as_py()
        return "" if value is None else str(value)

    def faults(self) -> list[tuple[str, Mask | None]]:
        """Why rows cannot be used, and which."""
        column = self.column
        if self.numbers is None:
            takes_blank = column.kind == "category" and "" in column.categories
            empty = None if takes_blank else self.where(lambda c: not fold(c))
            return [(IS_EMPTY, empty), (UNSEEN, self._rows([key is None for key in self.keys]))]
        unit = f"is not in {column.unit}" if column.unit else "is not a bare number"
        return [
            (IS_EMPTY, self.where(lambda cell: not fold(cell))),
            (unit, self.where(lambda c: not (column.is_date or column.factor(form(c).unit)))),
            (f"is not a {'date' if column.is_date else 'number'}", ~np.isfinite(self.numbers)),
        ]

    def categories(self, rows: Mask | slice) -> "pd.Categorical[Any]":
        codes = self.codes[rows]
        present = np.flatnonzero(np.bincount(codes))
        keys = [self.keys[i] or "" for i in present.tolist()]
        levels = {key: i for i, key in enumerate(dict.fromkeys(keys))}
        recode = np.zeros(len(self.examples), np.int32)
        recode[present] = [levels[key] for key in keys]
        names = pd.Index(list(levels), dtype=object)
        return pd.Categorical.from_codes(recode[codes], names, validate=False)

    def tally(self, rows: Mask | slice, lines: range | Ints) -> Tally:
        tally = Tally()
        counts = np.bincount(self.codes[rows], minlength=len(self.examples)).tolist()
        for code, (example, count) in enumerate(zip(self.examples, counts, strict=True)):
            if not count:
                continue
            order = self.column.is_date and order_of(example)
            tally.forms[its := Form("date", says=order) if order else form(example)] += count
            year = short_year(example) if order else None
            if year is not None:
                tally.short_years.add(year)
            if self.numbers is None and its.kind != "empty":
                tally.values.setdefault(level_key(example), Counter())[example] += count
            doubt = "multiplied" if its.multiplied else "?" if its.says.startswith("?") else None
            if doubt and doubt not in tally.examples:
                row = int(np.argmax(self.codes == code))
                tally.examples[doubt] = int(lines[row]), self.text(row)
        return tally

    def _rows(self, passed: list[bool]) -> Mask | None:
        return np.array(passed)[self.codes] if any(passed) else None


def decode(array: pa.Array, column: Column) -> Decoded:
    if column.is_date:
        return _days(as_text(array), column, column.dates or "ymd")
    if column.is_text:
        if array.type != pa.dictionary(pa.int32(), pa.string()) or array.null_count:
            array = as_text(array).dictionary_encode()
        codes = array.indices.to_numpy().astype(np.intp)
        return Decoded(column, array, codes, array.dictionary.to_pylist(), None)
    if is_parsed(array):  # with gaps. Its examples stand for what the grammar would have found
        numbers = array.to_numpy(False).astype(float)
        like = f"1{column.decimal}1" if pa.types.is_floating(array.type) else "1"
        return Decoded(column, array, np.isfinite(numbers).astype(np.intp), ["", like], numbers)
    array = as_text(array)
    codes, examples = shapes.shapes(array)
    factors = np.array([column.factor(form(example).unit) for example in examples], float)
    numbers = shapes.values(array, codes, examples, column.decimal)
    numbers = numbers if all(factors == 1) else numbers * factors[codes]
    return Decoded(column, array, codes, examples, numbers)


def is_parsed(array: pa.Array) -> bool:
    return bool(pa.types.is_integer(array.type) or pa.types.is_floating(array.type))


def as_text(array: pa.Array) -> pa.StringArray:
    try:
        text = array.cast(pa.string())
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError):  # Parquet's lists and raw bytes
        written = (json.dumps(cell, default=str, ensure_ascii=False) for cell in array.to_pylist())
        text = pa.array(list(written), pa.string())
        text = pc.if_else(array.is_null(), None, text)
    return text.fill_null("") if text.null_count else text


def _days(array: pa.StringArray, column: Column, order: str) -> Decoded:
    with suppress(pa.ArrowInvalid):  # ISO timestamps may all differ, so let the library read them
        filled = pc.not_equal(array, "")
        moments = pc.if_else(filled, array, None).cast(pa.timestamp("us")).cast(pa.int64())
        codes, days = filled.to_numpy(False).astype(np.intp), moments.to_numpy(False) / 864e8
        days[(days < FIRST_DAY) | (days >= END_DAY)] = np.nan
        return Decoded(column, array, codes, ["", "2000-01-01"], days)
    encoded = array.dictionary_encode()
    codes, examples = encoded.indices.to_numpy().astype(np.intp), encoded.dictionary.to_pylist()
    days = np.array([read_date(example, order, column.century) for example in examples], float)
    return Decoded(column, array, codes, examples, days[codes])
