"""A block's rows as terms: the matrix X, with categories kept as codes, never one-hot."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from linreg.arrays import Floats, Ints
from linreg.terms import LOG, Term


@dataclass(frozen=True)
class Design:
    """For m rows and p terms, of which q are numeric."""

    terms: tuple[Term, ...]
    numeric: Ints  # (q,) where the numeric terms are among `terms`
    numbers: Floats  # (q, m)
    groups: tuple[tuple[Ints, Ints], ...]  # for each text column: (places, codes), where
    # places[codes[i]] is the term that is 1 in row i, or p where the row's category has no term

    @property
    def rows(self) -> int:
        return int(self.numbers.shape[1])

    def take(self, rows: Ints | slice) -> "Design":
        groups = tuple((places, codes[rows]) for places, codes in self.groups)
        return Design(self.terms, self.numeric, self.numbers[:, rows], groups)

    def times(self, weights: Floats) -> Floats:
        """X @ weights, for weights of shape (p,) or (p, k)."""
        product: Floats = np.dot(self.numbers.T, weights[self.numeric])
        if self.groups:
            padded = np.concatenate([weights, np.zeros_like(weights[:1])])
            for places, codes in self.groups:
                product += padded[places[codes]]
        return product


def design(frame: pd.DataFrame, terms: Sequence[Term]) -> Design:
    numeric = [i for i, term in enumerate(terms) if term.level is None]
    names = [terms[i].column for i in numeric]
    chosen = frame if names == list(frame.columns) else frame[names]
    numbers = chosen.to_numpy(np.float64).T
    derived = [(row, terms[i]) for row, i in enumerate(numeric) if terms[i] != Term(names[row])]
    if derived:
        numbers = numbers.copy()
    with np.errstate(all="ignore"):  # what overflows is refused later, by name
        for row, term in derived:
            numbers[row] = np.log(numbers[row]) if term.power == LOG else term.of(numbers[row])
    place = {(t.column, t.level): i for i, t in enumerate(terms) if t.level is not None}
    groups = []
    for name in dict.fromkeys(name for name, _ in place):
        column = frame[name].cat
        places = [place.get((name, level), len(terms)) for level in column.categories.tolist()]
        groups.append((np.array(places, np.intp), np.asarray(column.codes, np.intp)))
    return Design(tuple(terms), np.array(numeric, np.intp), numbers, tuple(groups))
