"""The design matrix X of a block of rows.

Categories are kept as integer codes, and never as one-hot columns, so a product with X costs only
as much as the entries that are not 0.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations_with_replacement
from operator import is_
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from linreg.arrays import Floats, Ints
from linreg.model.terms import Pair, Rows, Term, placed


class BlockRows(Rows):
    """The `Rows` of a block, whose numbers come as arrays."""

    math: Any = np

    def distinct(self, column: str, whole: bool = False) -> tuple[Ints, list[Any]]:
        """Return an integer code for each row, and the list of distinct cells that the codes index.

        If `whole`, numbers are first rounded down.
        """
        raise NotImplementedError

    def mapped(self, column: str, function: Callable[[Any], Any], whole: bool = False) -> Any:
        """Return the function's result for each row's cell, as an array."""
        codes, cells = self.distinct(column, whole)
        return np.array(list(map(function, cells))).take(codes)

    def combinations(self, columns: Sequence[str]) -> Ints:
        """Return a group number for each row, from 0 up, shared by rows that agree in these
        columns.
        """
        return combined([self.distinct(name)[0] for name in columns])

    def by_group(
        self, columns: Sequence[str], function: Callable[[list[Any], Rows], Sequence[Any]]
    ) -> Sequence[Any]:
        if not columns:
            return function([], self)
        distinct = [self.distinct(name) for name in columns]
        groups = self.combinations(columns)
        order = np.argsort(groups, kind="stable")
        results: list[Floats] = []
        for members in filter(len, np.split(order, np.bincount(groups).cumsum()[:-1])):
            cells = [own[codes[members[0]]] for codes, own in distinct]
            found = function(cells, SomeRows(self, members))
            results = results or [np.empty(len(groups)) for _ in found]
            for result, values in zip(results, found, strict=True):
                result[members] = values
        return results


class SomeRows(BlockRows):
    """Some of a block's rows. What is worked out for them is shared with the whole block."""

    def __init__(self, rows: BlockRows, members: Ints) -> None:
        super().__init__()
        self.whole = rows
        self.members = members

    def number(self, column: str) -> Any:
        return self.whole.number(column)[self.members]

    def distinct(self, column: str, whole: bool = False) -> tuple[Ints, list[Any]]:
        codes, cells = self.whole.distinct(column, whole)
        return codes[self.members], cells

    def pairs(self, term: Term) -> list[Pair]:
        """Return a term's (codes, value) pairs for these rows, cut from those of the whole block.

        In row i, the term's theta number codes[i] multiplies `value`. The term must have one value
        for all the rows, as a season has 1.
        """
        return [(codes[self.members], one) for codes, one in self.whole.pairs(term)]


class FrameRows(BlockRows):
    """The `Rows` of a DataFrame of floats and categoricals."""

    def __init__(self, frame: pd.DataFrame) -> None:
        super().__init__()
        self.frame = frame
        dtypes = zip(frame.columns.tolist(), frame.dtypes.tolist(), strict=True)
        names = [name for name, dtype in dtypes if dtype.kind == "f"]
        numeric = frame if len(names) == frame.shape[1] else frame[names]
        self.matrix = numeric.to_numpy(float).T
        self.numbers = dict(zip(names, self.matrix, strict=True))
        self._distinct: dict[tuple[str, bool], tuple[Any, list[Any]]] = {}

    def number(self, column: str) -> Any:
        return self.numbers[column]

    def has(self, column: str) -> bool:
        return column in self.numbers

    def is_blank(self, column: str) -> Any:
        if column in self.numbers:
            return np.isnan(self.numbers[column])
        return np.asarray(self.frame[column].array == "")

    def distinct(self, column: str, whole: bool = False) -> tuple[Ints, list[Any]]:
        if (column, whole) not in self._distinct:
            self._distinct[column, whole] = self._factorise(column, whole)
        return self._distinct[column, whole]

    def _factorise(self, column: str, whole: bool) -> tuple[Any, list[Any]]:
        """Return each row's code, and the distinct cells that the codes index.

        With no rows, the cells are one blank.
        """
        if column in self.numbers:
            cells = np.floor(self.numbers[column]) if whole else self.numbers[column]
            codes, numbers = pd.factorize(cells, use_na_sentinel=False)
            return codes, numbers.tolist() or [np.nan]
        text: Any = self.frame[column].array
        if 0 < len(text.categories) <= len(text):
            return text.codes, text.categories.tolist()
        codes, present = pd.factorize(text.codes)  # a few rows that keep a whole block's categories
        return codes, text.categories[present].tolist() or [""]


def combined(columns: Sequence[Ints]) -> Ints:
    """Return a group number for each row, from 0 up, shared by rows whose codes agree in every
    array.
    """
    numbers = np.zeros(len(columns[0]), np.intp)
    for codes in columns:
        numbers = pd.factorize(numbers * (int(codes.max(initial=0)) + 1) + codes)[0]
    return numbers


class Slot(NamedTuple):
    """One sparse entry in each row of X: row i has values[i] in the column places[codes[i]].

    The column p, which is one past the last, stands for no entry.
    """

    places: Ints
    codes: Ints
    values: Floats | None  # None means that every value is 1.

    @property
    def columns(self) -> Ints:
        """Return the column of X in which each row has its entry."""
        return self.places[self.codes]

    @property
    def filled(self) -> Floats:
        """Return each row's value, as an array even if they are all 1."""
        return np.ones(len(self.codes)) if self.values is None else self.values

    def take(self, rows: Ints | slice) -> "Slot":
        values = None if self.values is None else self.values[rows]
        return Slot(self.places, self.codes[rows], values)


@dataclass(frozen=True)
class SparseGram:
    """XᵀX in two pieces, which add up over blocks of rows."""

    slots: Any  # a scipy matrix, (p, p), with the products of the columns that fill slots
    across: Floats  # (p, q): the products of every column with the dense ones
    dense_places: Ints

    def __add__(self, other: "SparseGram") -> "SparseGram":
        return SparseGram(self.slots + other.slots, self.across + other.across, self.dense_places)

    def matrix(self) -> Floats:
        """Return XᵀX in full."""
        gram: Floats = self.slots.toarray()
        gram[:, self.dense_places] = self.across
        gram[self.dense_places] = self.across.T
        return gram


@dataclass(frozen=True)
class Design:
    """A design matrix of m rows and p columns.

    The q dense columns are an array, and the rest are slots.
    """

    names: tuple[str, ...]
    dense_places: Ints  # (q,): the dense columns' places among `names`
    numbers: Floats  # (q, m)
    slots: tuple[Slot, ...]

    @property
    def rows(self) -> int:
        return int(self.numbers.shape[1])

    def take(self, rows: Ints | slice) -> "Design":
        slots = tuple(slot.take(rows) for slot in self.slots)
        return Design(self.names, self.dense_places, self.numbers[:, rows], slots)

    def matrix(self) -> Floats:
        """Return X written out in full, with the shape (m, p)."""
        X = np.zeros((self.rows, len(self.names) + 1))
        X[:, self.dense_places] = self.numbers.T
        rows = np.arange(self.rows)
        for slot in self.slots:
            X[rows, slot.columns] += slot.filled
        return X[:, :-1]

    def times(self, thetas: Floats) -> Floats:
        """Return Xθ, which has a value for each row."""
        product: Floats = np.dot(thetas[self.dense_places], self.numbers)
        padded = np.append(thetas, 0)
        for places, codes, values in self.slots:
            own = padded[places][codes]
            product += own if values is None else own * values
        return product

    def times_each(self, thetas: Floats, which: Ints) -> Floats:
        """Return each row of X times its own thetas, which are row `which[i]` of the (k, p)
        `thetas`.
        """
        product: Floats = np.vecdot(thetas[:, self.dense_places][which], self.numbers.T)
        padded = np.pad(thetas, [(0, 0), (0, 1)])
        for places, codes, values in self.slots:
            own = padded[:, places].take(which * len(places) + codes)
            product += own if values is None else own * values
        return product

    def against(self, y: Floats) -> Floats:
        """Return Xᵀy, which has a value for each column."""
        product = np.zeros(len(self.names) + 1)
        product[self.dense_places] = self.numbers @ y
        for places, codes, values in self.slots:
            amounts = y if values is None else y * values
            product[places] += np.bincount(codes, amounts, len(places))
        return product[:-1]

    def quadratic(self, matrix: Floats, centre: Floats) -> Floats:
        """Return (x - centre)ᵀ·matrix·(x - centre) for each row x, using only
        its non-zero entries.
        """
        # The dense terms are centred outright. The others' centre is multiplied out.
        dense = self.dense_places
        numbers = self.numbers - centre[dense, None]
        rest = centre.copy()
        rest[dense] = 0
        pull = matrix @ rest
        across = matrix[dense]
        pushed = across[:, dense] @ numbers - 2 * pull[dense, None]
        total = (pushed * numbers).sum(axis=0)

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
        """Return X @ matrix, in the matrix's own floating-point type."""
        product: Floats = self._sparse.astype(matrix.dtype) @ matrix
        product += self.numbers.T.astype(matrix.dtype) @ matrix[self.dense_places]
        return product

    def gram(self) -> Floats:
        """Return the (p, p) matrix XᵀX.

        This suits many slots, and `summarise` is quicker with few.
        """
        return self.sparse_gram().matrix()

    def sparse_gram(self) -> "SparseGram":
        """Return XᵀX in a sparse form, since with many categories most of it is 0."""
        by_column = self._sparse.T.tocsr()
        across = by_column @ self.numbers.T
        across[self.dense_places] = self.numbers @ self.numbers.T
        return SparseGram(by_column @ self._sparse, across, self.dense_places)

    @cached_property
    def _sparse(self) -> Any:
        """Return a scipy sparse matrix of X's shape, in which only the slots'
        entries are filled.
        """
        from scipy.sparse import csr_array

        p = len(self.names)
        shape = len(self.slots), self.rows
        columns = np.array([slot.columns for slot in self.slots], np.int32).reshape(shape).T
        values = np.array([slot.filled for slot in self.slots]).reshape(shape).T
        kept = (columns < p) & (values != 0)
        starts = np.append(0, kept.sum(axis=1).cumsum()).astype(np.int32)  # of each row's entries
        return csr_array((values[kept], columns[kept], starts), (self.rows, p))


@np.errstate(all="ignore")  # what overflows is refused later, by name
def design(rows: pd.DataFrame | FrameRows, terms: Sequence[Term], names: Sequence[str]) -> Design:
    """Return the design matrix of these rows, with a column for each theta in `names`.

    It has no column of ones for the intercept.
    """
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
    # Where the terms are just the block's first columns, those need no copying.
    as_they_are = sum(map(is_, numbers, rows.numbers.values())) == len(numbers)
    stacked = rows.matrix[: len(numbers)] if as_they_are else np.array(numbers, float)
    return Design(tuple(names), np.array(dense, np.intp), stacked, tuple(slots))


def entries_of(
    rows: Rows, terms: Sequence[Term], names: Sequence[str]
) -> Iterator[tuple[Any, ...]]:
    """Yield the design matrix's entries as tuples, each of which gives one entry in every row.

    A sparse one is (places, codes, values): row i has values[i] in the column places[codes[i]], and
    the column `len(names)` means no entry. A dense one is (place, None, values), and is in the
    column `place` in every row. `values` may be one number for all the rows.
    """
    for term, places in placed(terms, names):
        if min(places) == len(names):
            continue  # none of its thetas is wanted
        for codes, values in rows.pairs(term):
            if getattr(codes, "ndim", 0):
                yield np.array(places), codes, values
            elif places[codes] < len(names):
                yield places[codes], None, values
