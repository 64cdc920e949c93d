"""A block's rows as terms: the design matrix X, with categories kept as codes, never one-hot."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations_with_replacement
from operator import is_
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from linreg.cells.arrays import Floats, Ints
from linreg.model.terms import Rows, Term, placed

WIDE_TERM = 40  # thetas, past which a term's columns are multiplied as a sparse matrix


class FrameRows(Rows):
    """The `Rows` of a DataFrame of floats and categoricals."""

    math: Any = np

    def __init__(self, frame: pd.DataFrame) -> None:
        super().__init__()
        self.frame = frame
        dtypes = zip(frame.columns.tolist(), frame.dtypes.tolist(), strict=True)
        names = [name for name, dtype in dtypes if dtype.kind == "f"]
        numeric = frame if len(names) == frame.shape[1] else frame[names]
        self.matrix = numeric.to_numpy(float).T
        self.numbers = dict(zip(names, self.matrix, strict=True))

    def number(self, column: str) -> Any:
        return self.numbers[column]

    def has(self, column: str) -> bool:
        return column in self.numbers

    def is_blank(self, column: str) -> Any:
        if column in self.numbers:
            return np.isnan(self.numbers[column])
        return np.asarray(self.frame[column].array == "")

    def mapped(self, column: str, function: Callable[[Any], Any]) -> Any:
        """Where the function gives several numbers, the result has a row for each."""
        codes, cells = self._distinct(column)
        blank = np.nan if column in self.numbers else ""  # gives a block of no rows its shape
        results = np.array([function(cell) for cell in cells.tolist() or [blank]])
        return results.T.take(codes, axis=-1)

    def _distinct(self, column: str) -> tuple[Any, Any]:
        """Each row's code, and the cells that the codes stand for."""
        if column in self.numbers:
            return pd.factorize(self.numbers[column], use_na_sentinel=False)
        text: Any = self.frame[column].array
        if len(text.categories) <= len(text):
            return text.codes, text.categories
        codes, present = pd.factorize(text.codes)  # a few rows out of a larger block
        return codes, text.categories[present]


class Slot(NamedTuple):
    """One entry in each row: X[i, places[codes[i]]] has values[i].

    The place p, one past the last, stands for no theta.
    """

    places: Ints
    codes: Ints
    values: Floats | None  # None for ones

    @property
    def columns(self) -> Ints:
        return self.places[self.codes]

    @property
    def filled(self) -> Floats:
        return np.ones(len(self.codes)) if self.values is None else self.values

    def take(self, rows: Ints | slice) -> "Slot":
        values = None if self.values is None else self.values[rows]
        return Slot(self.places, self.codes[rows], values)


@dataclass(frozen=True)
class Design:
    """For m rows and p thetas, of which q have a value in every row. The rest fill slots."""

    names: tuple[str, ...]
    dense: Ints  # (q,) where those are among `names`
    numbers: Floats  # (q, m)
    slots: tuple[Slot, ...]

    @property
    def rows(self) -> int:
        return int(self.numbers.shape[1])

    def take(self, rows: Ints | slice) -> "Design":
        slots = tuple(slot.take(rows) for slot in self.slots)
        return Design(self.names, self.dense, self.numbers[:, rows], slots)

    def matrix(self) -> Floats:
        """X itself, (m, p)."""
        X = np.zeros((self.rows, len(self.names) + 1))
        X[:, self.dense] = self.numbers.T
        rows = np.arange(self.rows)
        for slot in self.slots:
            X[rows, slot.columns] += slot.filled
        return X[:, :-1]

    def times(self, thetas: Floats) -> Floats:
        """Xθ"""
        product: Floats = np.dot(thetas[self.dense], self.numbers)
        padded = np.append(thetas, 0)
        for places, codes, values in self.slots:
            own = padded[places][codes]
            product += own if values is None else own * values
        return product

    def against(self, y: Floats) -> Floats:
        """Xᵀy"""
        product = np.zeros(len(self.names) + 1)
        product[self.dense] = self.numbers @ y
        for places, codes, values in self.slots:
            amounts = y if values is None else y * values
            product[places] += np.bincount(codes, amounts, len(places))
        return product[:-1]

    def quadratic(self, matrix: Floats, centre: Floats) -> Floats:
        """(x - centre)ᵀ matrix (x - centre) for each row x, at the cost of its non-zero terms."""
        # The dense terms are centred outright. The others' centre is multiplied out.
        dense = self.dense
        numbers = self.numbers - centre[dense, None]
        rest = centre.copy()
        rest[dense] = 0
        pull = matrix @ rest
        across = matrix[dense]
        total = ((across[:, dense] @ numbers - 2 * pull[dense, None]) * numbers).sum(axis=0)

        p = len(centre)
        entries = []
        for slot in self.slots:
            columns = slot.columns
            values = slot.filled * (columns < p)
            columns %= p  # a row with no theta here now has a 0 in column 0
            with_dense = (across[:, columns] * numbers).sum(axis=0)
            total += 2 * values * (with_dense - pull[columns])
            entries.append((columns, values))
        for (i, x), (j, y) in combinations_with_replacement(entries, 2):
            times = 1 if i is j else 2
            total += times * x * y * matrix.take(i * p + j)
        return np.asarray(total + rest @ pull).clip(min=0)

    def product(self, matrix: Floats) -> Floats:
        """X @ matrix"""
        narrow, dense, wide, sparse = self._by_width
        product: Floats = dense @ matrix[narrow]
        if sparse is not None:
            product += sparse @ matrix[wide]
        return product

    def gram(self) -> Floats:
        """XᵀX, for a model with many slots. `summarise` is quicker with few."""
        narrow, dense, wide, sparse = self._by_width
        gram = np.zeros((len(self.names), len(self.names)))
        gram[np.ix_(narrow, narrow)] = dense.T @ dense
        if sparse is not None:
            mixed = sparse.T @ dense
            gram[np.ix_(wide, narrow)] = mixed
            gram[np.ix_(narrow, wide)] = mixed.T
            gram[np.ix_(wide, wide)] = (sparse.T @ sparse).toarray()
        return gram

    @cached_property
    def _by_width(self) -> tuple[Ints, Floats, Ints, Any]:
        """The narrow terms' places and columns; then the wide terms', as a scipy matrix."""
        p = len(self.names)
        wide_slots = [slot for slot in self.slots if len(slot.places) > WIDE_TERM + 1]
        is_wide = np.zeros(p + 1, bool)
        for slot in wide_slots:
            is_wide[slot.places] = True
        narrow, wide = np.flatnonzero(~is_wide[:p]), np.flatnonzero(is_wide[:p])
        narrow_slots = [slot for slot in self.slots if len(slot.places) <= WIDE_TERM + 1]
        dense = self._only(narrow, narrow_slots).matrix()
        if not wide_slots:
            return narrow, dense, wide, None
        from scipy.sparse import csr_array

        slots = self._only(wide, wide_slots).slots
        columns = np.column_stack([slot.columns for slot in slots])
        values = np.column_stack([slot.filled for slot in slots])
        kept = (columns < len(wide)) & (values != 0)
        starts = np.append(0, kept.sum(axis=1).cumsum())
        return (
            narrow,
            dense,
            wide,
            csr_array((values[kept], columns[kept], starts), (self.rows, len(wide))),
        )

    def _only(self, places: Ints, slots: list[Slot]) -> "Design":
        """These slots and the dense terms, renumbered among these places."""
        renumbered = np.full(len(self.names) + 1, len(places))
        renumbered[places] = np.arange(len(places))
        own = tuple(slot._replace(places=renumbered[slot.places]) for slot in slots)
        names = tuple(self.names[place] for place in places)
        return Design(names, renumbered[self.dense], self.numbers, own)


@np.errstate(all="ignore")  # what overflows is refused later, by name
def design(rows: pd.DataFrame | FrameRows, terms: Sequence[Term], names: Sequence[str]) -> Design:
    """The columns of X for the thetas with these names."""
    rows = rows if isinstance(rows, FrameRows) else FrameRows(rows)
    dense = []
    numbers = []
    slots = []
    for places, codes, values in entries_of(rows, terms, names):
        if codes is None:
            dense.append(places)
            numbers.append(values)
        else:
            slots.append(Slot(places, codes, values if np.ndim(values) else None))
    as_they_are = sum(map(is_, numbers, rows.numbers.values())) == len(numbers)  # then no copy
    stacked = rows.matrix[: len(numbers)] if as_they_are else np.array(numbers, float)
    return Design(tuple(names), np.array(dense, np.intp), stacked, tuple(slots))


def entries_of(
    rows: Rows, terms: Sequence[Term], names: Sequence[str]
) -> Iterator[tuple[Any, ...]]:
    """(places, codes, values), or (place, None, values) where every row has the same code."""
    for term, places in placed(terms, names):
        if min(places) == len(names):
            continue  # none of its thetas is wanted
        for codes, values in rows.pairs(term):
            if getattr(codes, "ndim", 0):
                yield np.array(places), codes, values
            elif places[codes] < len(names):
                yield places[codes], None, values
