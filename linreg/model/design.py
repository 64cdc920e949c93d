"""A block's rows as terms: the design matrix X, with categories kept as codes, never one-hot."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations_with_replacement
from operator import is_
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from linreg.cells.arrays import Floats, Ints
from linreg.model.terms import Rows, Term, placed


class FrameRows:
    """A DataFrame of floats and categoricals, for terms."""

    math: Any = np

    def __init__(self, frame: pd.DataFrame) -> None:
        self.frame = frame
        kinds = zip(frame.columns.tolist(), frame.dtypes.tolist(), strict=True)
        names = [name for name, kind in kinds if kind.kind == "f"]
        numeric = frame if len(names) == frame.shape[1] else frame[names]
        self.matrix = numeric.to_numpy(float).T
        self.numbers = dict(zip(names, self.matrix, strict=True))

    def number(self, column: str) -> Any:
        return self.numbers[column]

    def mapped(self, column: str, function: Callable[[Any], Any]) -> Any:
        """Where the function gives several numbers, the result has a row for each."""
        if column in self.numbers:
            codes, cells = pd.factorize(self.numbers[column], use_na_sentinel=False)
        else:
            text: Any = self.frame[column].array
            codes, cells = text.codes, text.categories
            if len(cells) > len(codes):  # a few rows out of a larger block
                codes, present = pd.factorize(codes)
                cells = cells[present]
        blank = np.nan if column in self.numbers else ""  # gives a block of no rows its shape
        results = np.array(list(map(function, cells.tolist() or [blank])))
        return results.T.take(codes, axis=-1)


class Sparse(NamedTuple):
    """In row i, X[i, places[codes[i]]] has values[i]. The place p stands for no theta."""

    places: Ints
    codes: Ints
    values: Floats | None  # None for ones

    @property
    def filled(self) -> Floats:
        return np.ones(len(self.codes)) if self.values is None else self.values


@dataclass(frozen=True)
class Design:
    """For m rows and p thetas, of which q have a value in every row."""

    names: tuple[str, ...]
    dense: Ints  # (q,) where those are among `names`
    numbers: Floats  # (q, m)
    sparse: tuple[Sparse, ...]

    @property
    def rows(self) -> int:
        return int(self.numbers.shape[1])

    def take(self, rows: Ints | slice) -> "Design":
        sparse = (Sparse(p, c[rows], v if v is None else v[rows]) for p, c, v in self.sparse)
        return Design(self.names, self.dense, self.numbers[:, rows], tuple(sparse))

    def times(self, thetas: Floats) -> Floats:
        """X @ thetas"""
        product: Floats = np.dot(thetas[self.dense], self.numbers)
        padded = np.append(thetas, 0)
        for places, codes, values in self.sparse:
            product += padded[places][codes] if values is None else padded[places][codes] * values
        return product

    def quadratic(self, matrix: Floats, centre: Floats) -> Floats:
        """(x - centre)ᵀ matrix (x - centre) for each row x, at the cost of its non-zero terms."""
        dense, p = self.dense, len(centre)
        numbers, rest = self.numbers - centre[dense, None], centre.astype(matrix.dtype)
        rest[dense] = 0
        pull, across = matrix @ rest, matrix[dense]
        total = ((across[:, dense] @ numbers - 2 * pull[dense, None]) * numbers).sum(axis=0)
        parts = []
        for places, codes, values in self.sparse:
            at = places[codes]
            x, at = (at < p) * (1.0 if values is None else values), at % p
            total += 2 * x * ((across[:, at] * numbers).sum(axis=0) - pull[at])
            parts.append((at, x))
        for (i, x), (j, y) in combinations_with_replacement(parts, 2):
            total += (1 if i is j else 2) * x * y * matrix.take(i * p + j)
        return np.asarray(total + rest @ pull).clip(min=0)

    def matrix(self) -> Floats:
        """X itself, (m, p)."""
        X, rows = np.zeros((self.rows, len(self.names) + 1)), np.arange(self.rows)
        X[:, self.dense] = self.numbers.T
        for places, codes, values in self.sparse:
            X[rows, places[codes]] += 1 if values is None else values
        return X[:, :-1]


@np.errstate(all="ignore")  # what overflows is refused later, by name
def design(rows: pd.DataFrame | FrameRows, terms: Sequence[Term], names: Sequence[str]) -> Design:
    """The columns of X for the thetas with these names."""
    rows = rows if isinstance(rows, FrameRows) else FrameRows(rows)
    dense, numbers, sparse = [], [], []
    for places, codes, values in pairs_of(rows, terms, names):
        if codes is None:
            dense.append(places)
            numbers.append(values)
        else:
            sparse.append(Sparse(places, codes, values if np.ndim(values) else None))
    as_they_are = sum(map(is_, numbers, rows.numbers.values())) == len(numbers)  # then no copy
    stacked = rows.matrix[: len(numbers)] if as_they_are else np.array(numbers, float)
    return Design(tuple(names), np.array(dense, np.intp), stacked, tuple(sparse))


def pairs_of(rows: Rows, terms: Sequence[Term], names: Sequence[str]) -> Iterator[tuple[Any, ...]]:
    """(places, codes, values), or (place, None, values) where every row has the same code."""
    for term, places in placed(terms, names):
        for codes, values in term.pairs(rows) if min(places) < len(names) else ():
            if getattr(codes, "ndim", 0):
                yield np.array(places), codes, values
            elif places[codes] < len(names):
                yield places[codes], None, values
