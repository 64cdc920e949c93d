"""A block's columns, decoded: their numbers, their faults, and the DataFrame that they make."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import NamedTuple, Protocol

import numpy as np
import pandas as pd
import pyarrow as pa

from linreg.arrays import Floats, Ints, Mask
from linreg.cells.column import HIGH_CODES, LOW_CODES, Column
from linreg.extract.columns.decode import Decoded, decode, is_parsed
from linreg.extract.columns.tally import Tally
from linreg.extract.files.layout import Layout
from linreg.extract.table.column_sums import is_high_code
from linreg.extract.table.labels import Label
from linreg.extract.table.totals import RowAddress

_NEAREST_LOW_CODE = max(LOW_CODES)
_CODES = LOW_CODES + HIGH_CODES


class Fault(NamedTuple):
    """Something that is wrong with cells of one column."""

    place: int
    why: str
    rows: Mask | None  # None if no row has it
    text: Callable[[int], str]  # gives a row's cell


class RowCheck(Protocol):
    """A test of whole rows, for a fault that lies in no one cell.

    Calling it flags the rows that fail.
    """

    @property
    def cause(self) -> tuple[str, str]: ...

    def __call__(self, frame: pd.DataFrame) -> Mask: ...


@dataclass(frozen=True)
class Plan:
    """How to read one source.

    Each column is identified by its place, which is its index in the source.
    """

    layout: Layout | None
    columns: dict[int, Column]  # the columns to decode, with the used ones first
    types: list[pa.DataType]  # for the parser
    mark: str = "."  # the decimal mark, for the parser
    used: tuple[int, ...] = ()  # the columns that make the DataFrame
    target: int | None = None
    missing_codes: dict[int, list[float]] = field(default_factory=dict)
    positive: frozenset[int] = frozenset()  # logs and weights
    optional: frozenset[int] = frozenset()  # a fault here does not cost the row
    # The text columns to tally, and their limits. None tallies them all, with no limit.
    most_values: dict[int, int] | None = None
    totals: frozenset[Label | RowAddress] = frozenset()  # to leave out
    row_checks: Sequence[RowCheck] = ()
    surveying: bool = True  # whether to tally the cells, and look for totals
    # If given, the work also gets these columns of every row as text, and which rows were used.
    kept_places: tuple[int | None, ...] = ()

    @cached_property
    def numeric(self) -> dict[int, int]:
        """Return a dict from each numeric column's index in the source to its index among those
        columns.

        The latter is its row in a block's matrix of numbers. Dates count as numeric.
        """
        places = (place for place, column in self.columns.items() if column.is_numeric)
        return {place: row for row, place in enumerate(places)}

    @cached_property
    def ceilings(self) -> Floats:
        """Return an array with each numeric column's least code like 999 that means missing.

        The entry is infinity for a column with no such code.
        """
        codes = (self.columns[place].high_codes for place in self.numeric)
        return np.array([min(own, default=np.inf) for own in codes], float)

    def has_too_many_values(self, tallies: dict[int, Tally]) -> bool:
        """Return whether some text column has more distinct values than its limit."""
        for place, most in (self.most_values or {}).items():
            if place in tallies and len(tallies[place].values) > most:
                return True
        return False


class Columns:
    """A block's columns, by place.

    Each numeric column is a row of the matrix `numbers`. A clean one, which the parser read
    without a gap, is only that. Every other column also has its decoded `cells`.
    """

    def __init__(self, arrays: list[pa.Array], plan: Plan) -> None:
        self.arrays = arrays
        self.plan = plan
        self.numbers = np.empty((len(plan.numeric), len(arrays[0])))
        self.cells: dict[int, Decoded] = {}
        # the columns with codes like -999, before the codes became NaN
        self.coded: dict[int, Floats] = {}
        for place, column in plan.columns.items():
            if column.is_text or column.is_date or not is_parsed(arrays[place]):
                self.cells[place] = decode(arrays[place], column)
        for place, row in plan.numeric.items():
            cells = self.cells.get(place)
            self.numbers[row] = cells.numbers if cells else arrays[place].to_numpy(False)

        # The extremes show which columns may hold a missing code, an infinity or NaN.
        low = self.numbers.min(axis=1, initial=np.inf)
        high = self.numbers.max(axis=1, initial=-np.inf)
        is_ordinary = (low > _NEAREST_LOW_CODE) & (high < plan.ceilings) & ~is_high_code(high)
        places = np.array(list(plan.numeric))
        for place in places[~is_ordinary].tolist():
            self._blank_missing(place)
        # The extremes still hold if no column can have changed.
        self.extremes = (low, high) if self.numbers.size and is_ordinary.all() else None

    def values(self, place: int) -> Floats:
        """Return a view of one column's numbers, which are NaN where missing or unreadable."""
        return np.asarray(self.numbers[self.plan.numeric[place]])

    def tallies(self, rows: Mask, lines: range | Ints) -> tuple[dict[int, Tally], Ints]:
        """Return a dict of Tallies by column index, and an array that counts the plain numbers.

        The array is for the columns that the parser read as numbers with no gap, and is 0 for
        others. Its shape is (2, numeric columns): first the cells of integer columns, then those of
        floating-point ones. Cells are counted in the flagged `rows`, but a row with no target
        counts only for the target's column.
        """
        plan = self.plan
        telling = rows
        if plan.target in self.cells:  # rows with no target say nothing of the other columns
            telling = rows & np.isfinite(self.values(plan.target))
        tallies = {}
        for place, cells in self.cells.items():
            if place in plan.numeric or plan.most_values is None or place in plan.most_values:
                counted = rows if place == plan.target else telling
                tallies[place] = cells.tally(as_indexer(counted), lines)
        for place, values in self.coded.items():
            tally = tallies.setdefault(place, Tally())
            found, counts = np.unique(values[np.isin(values, _CODES)], return_counts=True)
            tally.codes = Counter(dict(zip(found.tolist(), counts.tolist(), strict=True)))

        types = [self.arrays[place].type for place in plan.numeric]
        floating = np.array([pa.types.is_floating(kind) for kind in types], bool)
        clean = np.array([place not in self.cells for place in plan.numeric], bool)
        kinds = np.array([clean & ~floating, clean & floating])
        return tallies, kinds * np.count_nonzero(telling)

    def faults(self) -> Iterator[Fault]:
        """Yield each possible fault of the used columns, with the rows that have it.

        Within a column, the more exact causes come first.
        """
        for place in self.plan.used:
            if place in self.coded:
                as_read = self.coded[place]
                missing = np.isin(as_read, self.plan.missing_codes[place])
                yield Fault(place, "is a code for missing", missing, partial(_format_cell, as_read))
            if place in self.cells:
                cells = self.cells[place]
                for why, rows in cells.faults():
                    yield Fault(place, why, rows, cells.text)
            if place in self.plan.positive:
                values = self.values(place)
                yield Fault(place, "is not above 0", values <= 0, partial(_format_cell, values))

    def frame(self, rows: Mask, index: "pd.Index[int]") -> pd.DataFrame:
        """Return a DataFrame of these rows of the used columns: the text first, and then the
        numbers.
        """
        plan = self.plan
        indexer = as_indexer(rows)
        names = [plan.columns[place].name for place in plan.used if place in plan.numeric]
        numbers = self.numbers[: len(names)]  # the used columns come first
        if not rows.all():
            numbers = numbers.compress(rows, axis=1)
        frame = pd.DataFrame(numbers.T, index[indexer], pd.Index(names, dtype=object), copy=False)

        text = [self.cells[place] for place in plan.used if place not in plan.numeric]
        if not text:
            return frame
        categories = {cells.column.name: cells.categories(indexer) for cells in text}
        return pd.concat([pd.DataFrame(categories, frame.index), frame], axis=1)

    def _blank_missing(self, place: int) -> None:
        """Set a column's infinities and missing codes to NaN, and keep what is needed to report
        them.
        """
        column = self.plan.columns[place]
        values = self.values(place)
        values[np.isinf(values)] = np.nan
        if place not in self.cells and np.isnan(values).any():
            self.cells[place] = decode(self.arrays[place], column)
        if column.is_date:  # -999 is a day like any other
            return
        has_high = column.high_codes or np.fmax.reduce(values, initial=0) in HIGH_CODES
        if has_high or np.isin(values[values <= _NEAREST_LOW_CODE], LOW_CODES).any():
            self.coded[place] = values.copy()
            codes = self.plan.missing_codes.get(place, LOW_CODES)
            values[np.isin(values, codes)] = np.nan


def as_indexer(rows: Mask) -> Mask | slice:
    """Return the mask, or a whole slice if it is all True, since a slice copies nothing."""
    return slice(None) if rows.all() else rows  # a slice copies nothing


def _format_cell(values: Floats, row: int) -> str:
    return f"{values[row]:g}"
