"""A block's columns, decoded: their numbers, their faults, and the DataFrame that they make."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Protocol

import numpy as np
import pandas as pd
import pyarrow as pa

from linreg.cells.arrays import Floats, Ints, Mask
from linreg.cells.column import MISSING_CODES, Column
from linreg.extract.columns.decode import Decoded, decode, is_parsed
from linreg.extract.columns.tally import Tally
from linreg.extract.files.layout import Layout
from linreg.extract.table.totals import Label, Place

Fault = tuple[int, str, Mask | None, Callable[[int], str]]  # a column, why, which rows, their text


class RowCheck(Protocol):
    """A fault that is in no one cell."""

    @property
    def cause(self) -> tuple[str, str]: ...

    def __call__(self, frame: pd.DataFrame) -> Mask: ...


@dataclass(frozen=True)
class Plan:
    """How to read one source. Columns go by their place in it."""

    layout: Layout | None
    columns: dict[int, Column]  # to decode, with the used ones first
    types: list[pa.DataType]  # for the parser
    mark: str = "."  # likewise
    used: tuple[int, ...] = ()  # the columns that make the DataFrame
    target: int | None = None
    missing_codes: dict[int, list[float]] = field(default_factory=dict)
    positive: frozenset[int] = frozenset()  # logs and weights
    optional: frozenset[int] = frozenset()  # a fault here does not cost the row
    most_values: dict[int, int] | None = None  # the text columns to tally, and their limits
    totals: frozenset[Label | Place] = frozenset()  # to leave out
    row_checks: Sequence[RowCheck] = ()
    surveying: bool = True
    # If given, the work also gets these columns of every row as text, and which rows were used.
    cells: tuple[int | None, ...] = ()

    @cached_property
    def numeric(self) -> dict[int, int]:
        """Each numeric column's row in a block's matrix of numbers."""
        places = (i for i, column in self.columns.items() if column.is_numeric)
        return {i: row for row, i in enumerate(places)}


class Columns:
    """Clean columns of numbers are only rows of one matrix. The others also have their `cells`."""

    def __init__(self, arrays: list[pa.Array], plan: Plan) -> None:
        self.arrays, self.plan = arrays, plan
        self.numbers = np.empty((len(plan.numeric), len(arrays[0])))
        self.cells: dict[int, Decoded] = {}
        self.coded: dict[int, Floats] = {}  # columns with codes like -999, as they were read
        for i, column in plan.columns.items():
            if column.is_text or column.is_date or not is_parsed(arrays[i]):
                self.cells[i] = decode(arrays[i], column)
        for i, row in plan.numeric.items():
            own = self.cells.get(i)
            self.numbers[row] = own.numbers if own else arrays[i].to_numpy(False)
        low, high = self.numbers.min(axis=1, initial=0), self.numbers.max(axis=1, initial=0)
        clean = (low > max(MISSING_CODES)) & (high < np.inf)
        for i in np.array(list(plan.numeric))[~clean].tolist():
            self._look_closer(i, plan.columns[i], self.values(i))

    def values(self, place: int) -> Floats:
        return np.asarray(self.numbers[self.plan.numeric[place]])

    def tallies(self, rows: Mask, lines: range | Ints) -> tuple[dict[int, Tally], Ints]:
        """Of the cells; and for the clean columns, counts of whole numbers and of decimals."""
        plan, telling, tallies = self.plan, rows, {}
        if plan.target in self.cells:  # rows with no target say nothing of the other columns
            telling = rows & np.isfinite(self.values(plan.target))
        for i, cells in self.cells.items():
            if i in plan.numeric or plan.most_values is None or i in plan.most_values:
                tallies[i] = cells.tally(kept(rows if i == plan.target else telling), lines)
        for i, values in self.coded.items():
            tallies.setdefault(i, Tally()).codes = set(MISSING_CODES).intersection(
                np.unique(values)
            )
        floating = np.array([pa.types.is_floating(self.arrays[i].type) for i in plan.numeric], bool)
        clean = np.array([i not in self.cells for i in plan.numeric], bool)
        return tallies, np.array([clean & ~floating, clean & floating]) * np.count_nonzero(telling)

    def faults(self) -> Iterator[Fault]:
        for i in self.plan.used:
            if (values := self.coded.get(i)) is not None:
                missing = np.isin(values, self.plan.missing_codes[i])
                yield i, "is a code for missing", missing, partial(_shown, values)
            if cells := self.cells.get(i):
                yield from ((i, why, rows, cells.text) for why, rows in cells.faults())
            if i in self.plan.positive:
                yield i, "is not above 0", self.values(i) <= 0, partial(_shown, self.values(i))

    def frame(self, rows: Mask, index: "pd.Index[int]") -> pd.DataFrame:
        """The text columns, then the numbers."""
        plan, some = self.plan, kept(rows)
        names = pd.Index(
            [plan.columns[i].name for i in plan.used if i in plan.numeric], dtype=object
        )
        numbers = self.numbers[: len(names)]
        numbers = numbers if rows.all() else numbers.compress(rows, axis=1)
        frame = pd.DataFrame(numbers.T, index[some], names, copy=False)
        cells = (self.cells[i] for i in plan.used if i not in plan.numeric)
        text = {own.column.name: own.categories(some) for own in cells}
        return pd.concat([pd.DataFrame(text, frame.index), frame], axis=1) if text else frame

    def _look_closer(self, i: int, column: Column, values: Floats) -> None:
        values[np.isinf(values)] = np.nan
        if i not in self.cells and np.isnan(values).any():
            self.cells[i] = decode(self.arrays[i], column)
        if (
            not column.is_date
            and np.isin(values[values <= max(MISSING_CODES)], MISSING_CODES).any()
        ):
            self.coded[i] = values.copy()
            values[np.isin(values, self.plan.missing_codes.get(i, MISSING_CODES))] = np.nan


def kept(rows: Mask) -> Mask | slice:
    return slice(None) if rows.all() else rows  # a slice copies nothing


def _shown(values: Floats, row: int) -> str:
    return f"{values[row]:g}"
