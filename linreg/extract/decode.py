"""One parsed column to numbers or categories, with a tally of what its cells were like."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from linreg.arrays import Floats, Ints, Mask
from linreg.cells import fold, unit_fits
from linreg.extract import shapes
from linreg.extract.forms import Form, form
from linreg.extract.tally import Tally
from linreg.terms import Column

UNSEEN = "was not seen in training"


@dataclass(frozen=True)
class Cells:
    """A column of one block. Text is held as codes into a few examples: shapes or categories."""

    column: Column
    array: pa.Array
    codes: Ints | None  # None where the parser has already read the numbers
    examples: list[str]
    numbers: Floats | None  # NaN where unreadable; None for categories

    def where(self, test: Callable[[str], bool]) -> Mask | None:
        """The rows whose text passes the test, or None if there are none."""
        passed = np.array([test(example) for example in self.examples], bool)
        return passed[self.codes] if passed.any() else None

    def text(self, row: int) -> str:
        value = self.array[int(row)].as_py()
        return "" if value is None else str(value)

    def faults(self, logged: bool) -> list[tuple[str, Mask | None]]:
        """Why rows cannot be used, and which."""
        column = self.column
        if self.numbers is None:
            known = set(map(fold, column.levels or []))
            unseen = self.where(lambda cell: fold(cell) not in known) if known else None
            return [("is empty", self.where(lambda cell: not fold(cell))), (UNSEEN, unseen)]
        finite = np.isfinite(self.numbers)
        no_log = ("is not above 0, so has no log", self.numbers <= 0 if logged else None)
        if finite.all():
            return [no_log]
        empty = np.isnan(self.numbers) if self.codes is None else self.where(lambda c: not fold(c))
        unit = f"is not in {column.unit}" if column.unit else "is not a bare number"
        return [
            ("is empty", empty),
            (unit, self.where(lambda c: not unit_fits(form(c).unit, column.unit, column.name))),
            ("is not a number", ~finite),
            no_log,
        ]

    def categories(self, rows: Mask | slice) -> "pd.Categorical[Any]":
        assert self.codes is not None
        codes = self.codes[rows]
        present = np.flatnonzero(np.bincount(codes))
        keys = [fold(self.examples[i]) for i in present]
        levels = {key: i for i, key in enumerate(sorted(set(keys)))}
        recode = np.zeros(len(self.examples), np.int16)
        recode[present] = [levels[key] for key in keys]
        return pd.Categorical.from_codes(
            recode[codes], pd.Index(list(levels), dtype=object), validate=False
        )

    def tally(self, rows: Mask | slice, lines: range | Ints) -> Tally:
        if self.codes is None:
            assert self.numbers is not None
            return Tally(_parsed_forms(self.numbers[rows], self.array, self.column.decimal))
        tally = Tally()
        counts = np.bincount(self.codes[rows], minlength=len(self.examples)).tolist()
        for code, (example, count) in enumerate(zip(self.examples, counts, strict=True)):
            if count:
                tally.forms[kind := form(example)] += count
                if self.numbers is None and kind.kind != "empty":
                    tally.values.setdefault(fold(example), Counter())[example] += count
                if not tally.doubt and kind.says.startswith("?"):
                    row = int(np.argmax(self.codes == code))
                    tally.doubt = int(lines[row]), self.text(row)
        return tally


def decode(array: pa.Array, column: Column) -> Cells:
    kind = array.type
    if pa.types.is_decimal(kind):
        array, kind = array.cast(pa.string()).cast(pa.float64()), pa.float64()
    if column.levels is None and (pa.types.is_integer(kind) or pa.types.is_floating(kind)):
        return Cells(column, array, None, [], array.to_numpy(False).astype(float, copy=False))
    if column.levels is not None:
        if kind != pa.dictionary(pa.int32(), pa.string()) or array.null_count:
            array = as_text(array).dictionary_encode()
        codes = array.indices.to_numpy().astype(np.intp)
        return Cells(column, array, codes, array.dictionary.to_pylist(), None)
    array = as_text(array)
    codes, examples = shapes.shapes(array)
    numbers = shapes.values(array, codes, examples, column.decimal)
    cells = Cells(column, array, codes, examples, numbers)
    other_unit = cells.where(lambda cell: not unit_fits(form(cell).unit, column.unit, column.name))
    if other_unit is not None:
        numbers[other_unit] = np.nan
    return cells


def as_text(array: pa.Array) -> pa.StringArray:
    try:
        text = array.cast(pa.string())
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError):  # Parquet's lists and raw bytes
        text = pa.nulls(len(array), pa.string())
    return text.fill_null("") if text.null_count else text


def _parsed_forms(numbers: Floats, array: pa.Array, mark: str) -> Counter[Form]:
    """The forms that the grammar would have found in cells that the parser read."""
    filled = int(np.count_nonzero(np.isfinite(numbers)))
    if pa.types.is_integer(array.type):
        says, telling = "small", int(np.count_nonzero(numbers < 1000))
    else:  # 2.0 shows its mark too, though its value cannot
        fractions = int(np.count_nonzero(np.floor(numbers) < numbers))
        says, telling = mark, min(filled, max(1, fractions))
    forms = {
        Form("number", "", says, True): telling,
        Form("number", "", "whole", True): filled - telling,
        Form("empty"): len(numbers) - filled,
    }
    return Counter({form: count for form, count in forms.items() if count})
