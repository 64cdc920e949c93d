"""All that least squares needs from any number of rows. Two summaries merge into one."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import combinations

import numpy as np

from linreg.arrays import Floats
from linreg.design import Design
from linreg.terms import Term, check_count


@dataclass(frozen=True)
class Summary:
    terms: tuple[Term, ...]
    rows: int
    mean: Floats  # (p,)
    cross: Floats  # (p, p) sums of (a - mean of a)(b - mean of b); uncentred ones would cancel
    low: Floats  # (p,)
    high: Floats  # (p,)

    def of(self, terms: Sequence[Term]) -> "Summary":
        """The summary of just these terms. A category that was never met is a zero column."""
        if tuple(terms) == self.terms:
            return self
        place = {term: i for i, term in enumerate(self.terms)}
        at = [place.get(term, -1) for term in terms]
        mean, low, high = (np.append(part, 0.0)[at] for part in (self.mean, self.low, self.high))
        cross = np.pad(self.cross, (0, 1))[at][:, at]
        return Summary(tuple(terms), self.rows, mean, cross, low, high)

    def useful(self, intercept: bool) -> list[Term]:
        """The terms that are not constant or, with no intercept, not all zero."""
        # Not sd == 0: the sd of a constant 0.1 is 1e-17.
        flat = (self.low == self.high) & (intercept | (self.high == 0))
        return [term for term, is_flat in zip(self.terms, flat, strict=True) if not is_flat]


EMPTY = Summary((), 0, np.zeros(0), np.zeros((0, 0)), np.zeros(0), np.zeros(0))


@np.errstate(all="ignore")  # `normalise` refuses what overflows
def summarise(block: Design) -> Summary:
    m, p, numeric = block.rows, len(block.terms), block.numeric
    if m == 0:
        return EMPTY
    # One spare place takes the categories that have no term.
    mean, low, high = np.zeros((3, p + 1))
    cross = np.zeros((p + 1, p + 1))
    mean[numeric] = block.numbers.mean(axis=1)
    low[numeric], high[numeric] = block.numbers.min(axis=1), block.numbers.max(axis=1)
    centred = block.numbers - mean[numeric, None]
    few = len(numeric) < 4  # then a matrix product is slower than its dot products
    products = np.vecdot(centred[:, None], centred) if few else np.dot(centred, centred.T)
    cross[np.ix_(numeric, numeric)] = products

    # A category's products with other terms are only counts and group sums.
    for places, codes in block.groups:
        counts = np.bincount(codes, minlength=len(places))
        mean[places], low[places], high[places] = counts / m, counts == m, counts > 0
        cross[np.ix_(places, places)] = np.diag(counts) - np.outer(counts, counts / m)
        for term, values in zip(numeric, centred, strict=True):
            sums = np.bincount(codes, values, len(places))
            cross[term, places] = cross[places, term] = sums - counts * (sums.sum() / m)
    for (a, a_codes), (b, b_codes) in combinations(block.groups, 2):
        pairs = np.bincount(a_codes * len(b) + b_codes, minlength=len(a) * len(b))
        both = pairs.reshape(len(a), len(b)) - m * np.outer(mean[a], mean[b])
        cross[np.ix_(a, b)], cross[np.ix_(b, a)] = both, both.T
    return Summary(block.terms, m, mean[:p], cross[:p, :p], low[:p], high[:p])


@np.errstate(all="ignore")
def merge(a: Summary, b: Summary) -> Summary:
    if not (a.rows and b.rows):
        return a if a.rows else b
    if a.terms != b.terms:
        terms = tuple(dict.fromkeys(a.terms + b.terms))
        check_count(len(terms) - 2)  # the target and its log are not terms of the model
        a, b = a.of(terms), b.of(terms)
    rows, shift = a.rows + b.rows, b.mean - a.mean
    mean = a.mean + shift * (b.rows / rows)
    cross = np.outer(shift, shift * (a.rows * b.rows / rows))
    cross += a.cross
    cross += b.cross
    low, high = np.minimum(a.low, b.low), np.maximum(a.high, b.high)
    return Summary(a.terms, rows, mean, cross, low, high)


def merge_all(summaries: Iterable[Summary]) -> Summary:
    return reduce(merge, summaries, EMPTY)
