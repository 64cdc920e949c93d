"""The sufficient statistics of least squares: a count, means and centred cross-products.

Each block of rows gives one summary, and two merge into one by the update of Chan, Golub and
LeVeque. So a table of any length is fitted in a fixed amount of memory.
"""

from collections.abc import Iterable, Sequence
from functools import reduce
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np

from linreg.arrays import Floats, Ints
from linreg.errors import LinregError
from linreg.model.design import Design, Slot
from linreg.model.terms import check_count

# The squares of sizes between these neither vanish nor overflow.
SMALLEST = 1e-130
LARGEST = 1e130
PERFECT = 1 - 1e-5  # a squared correlation that leaves room for rounding, and little else
TOO_FEW_ROWS = 4  # So few rows can fall on a line by chance.


class Summary(NamedTuple):
    """The means, centred cross-products and extremes of p named columns, over some rows."""

    names: tuple[str, ...]
    rows: int
    weight: float  # the rows' total weight, which is their number without --weights
    mean: Floats  # (p,)
    cross: Floats  # (p, p) sums of (a - mean of a)(b - mean of b); uncentred ones would cancel
    low: Floats  # (p,)
    high: Floats  # (p,)

    @property
    def sizes(self) -> Floats:
        """Return each column's largest absolute value."""
        return np.maximum(-self.low, self.high)

    def of(self, names: Sequence[str]) -> "Summary":
        """Return the summary of only the named columns, in that order."""
        if tuple(names) == self.names:
            return self
        place = {name: i for i, name in enumerate(self.names)}
        at = [place[name] for name in names]
        cross = self.cross.take(at, axis=0).take(at, axis=1)
        return Summary(
            tuple(names), self.rows, self.weight, self.mean[at], cross, self.low[at], self.high[at]
        )

    def widened(self, names: Sequence[str]) -> "Summary":
        """Return the summary with a column of zeros added for each of these names that it lacks."""
        every = tuple(dict.fromkeys([*self.names, *names]))
        more = len(every) - len(self.names)
        if not more:
            return self
        check_count(len(every) - 2)  # up to two are the target and its log, which are no terms
        arrays = (self.mean, self.cross, self.low, self.high)
        padded = [np.pad(array, (0, more)) for array in arrays]
        return Summary(every, self.rows, self.weight, *padded)

    def varying(self, intercept: bool) -> list[str]:
        """Return the names of the columns that are not constant or, with no intercept, not all
        zero.
        """
        flat = self.low == self.high  # not sd == 0: the sd of a constant 0.1 is 1e-17
        if not intercept:
            flat &= self.high == 0
        return [name for name, is_flat in zip(self.names, flat, strict=True) if not is_flat]


EMPTY = Summary((), 0, 0.0, np.zeros(0), np.zeros((0, 0)), np.zeros(0), np.zeros(0))


@np.errstate(all="ignore")  # `check_sizes` refuses what overflows
def summarise(X: Design, weights: Floats | None = None) -> Summary:
    """Return the means, centred cross-products and extremes of a design matrix's columns.

    The means and cross-products use any `weights`. With no rows or no weight, the summary is empty.
    """
    weight = X.rows if weights is None else float(weights.sum())
    if not weight:
        return EMPTY
    p = len(X.names)
    mean, low, high = np.zeros((3, p + 1))  # one spare place takes the codes that have no theta

    # The terms that have a value in every row.
    dense = X.dense_places
    mean[dense] = _times(X.numbers, weights).sum(axis=1) / weight
    low[dense] = X.numbers.min(axis=1)
    high[dense] = X.numbers.max(axis=1)
    centred = X.numbers - mean[dense, None]
    weighted = _times(centred, weights)
    dense_cross = np.dot(weighted, centred.T)
    if np.array_equal(dense, np.arange(p)):  # There are no others, and these are in order.
        return Summary(X.names, X.rows, weight, mean[:p], dense_cross, low[:p], high[:p])
    cross = np.zeros((p + 1, p + 1))
    cross[np.ix_(dense, dense)] = dense_cross

    # Each slot, with itself and with those. A category's products are only counts and group sums.
    slot_means = []
    for slot in X.slots:
        places, codes, values = slot
        size = len(places)
        amounts = _times(values, weights)
        sums = np.bincount(codes, amounts, size)
        slot_mean = sums / weight
        slot_means.append(slot_mean)
        mean[places] += slot_mean
        low[places], high[places] = _bounds(slot, sums)
        squares = sums if values is None else np.bincount(codes, amounts * values, size)
        _add_block(cross, places, places, np.diag(squares) - np.outer(sums, slot_mean))
        for term, x in zip(dense, weighted, strict=True):
            group_sums = np.bincount(codes, _times(x, values), size)
            products = group_sums - slot_mean * x.sum()
            cross[term, places] += products
            cross[places, term] += products

    # Each slot with each other one.
    for (a, a_mean), (b, b_mean) in combinations(zip(X.slots, slot_means, strict=True), 2):
        products = _cross_tabulate(a, b, weights) - weight * np.outer(a_mean, b_mean)
        _add_block(cross, a.places, b.places, products)
        _add_block(cross, b.places, a.places, products.T)
    return Summary(X.names, X.rows, weight, mean[:p], cross[:p, :p], low[:p], high[:p])


@np.errstate(all="ignore")
def merge(a: Summary, b: Summary) -> Summary:
    """Return the summary of the rows of both, by Chan's pairwise update of means and
    cross-products.
    """
    if not a.rows:
        return b
    if not b.rows:
        return a
    if a.names != b.names:
        a = a.widened(b.names)
        b = b.widened(a.names).of(a.names)
    weight = a.weight + b.weight
    shift = b.mean - a.mean
    cross = np.outer(shift, shift * (a.weight * b.weight / weight))
    cross += a.cross
    cross += b.cross
    mean = a.mean + shift * (b.weight / weight)
    low = np.minimum(a.low, b.low)
    high = np.maximum(a.high, b.high)
    return Summary(a.names, a.rows + b.rows, weight, mean, cross, low, high)


def merge_all(summaries: Iterable[Summary]) -> Summary:
    return reduce(merge, summaries, EMPTY)


def _add_block(matrix: Floats, rows: Ints, columns: Ints, block: Floats) -> None:
    """Add `block` to these rows and columns of a matrix. Flat indices are quicker than np.ix_."""
    flat = np.add.outer(rows * matrix.shape[1], columns)
    np.add.at(matrix.ravel(), flat.ravel(), block.ravel())


def _times(a: Any, b: Any) -> Any:
    """Return a times b, where None stands for ones. It is None if both are."""
    if a is None:
        return b
    return a if b is None else a * b


def _cross_tabulate(a: Slot, b: Slot, weights: Floats | None) -> Any:
    """Return the weighted sums of two slots' products, as a (codes of `a`, codes of `b`) matrix."""
    height = len(a.places)
    width = len(b.places)
    amounts = _times(_times(a.values, b.values), weights)
    sums = np.bincount(a.codes * width + b.codes, amounts, height * width)
    return sums.reshape(height, width)


def _bounds(slot: Slot, sums: Any) -> tuple[Floats, Floats]:
    """Return the least and the greatest value of each code's column, counting the zeros of other
    rows.
    """
    low, high = np.zeros((2, len(slot.places)))
    if slot.values is None:
        high[sums > 0] = 1
    else:
        np.minimum.at(low, slot.codes, slot.values)
        np.maximum.at(high, slot.codes, slot.values)
    first = slot.codes[0]
    if (slot.codes == first).all():  # then there are no other rows
        low[first] = slot.filled.min()
        high[first] = slot.filled.max()
    return low, high


def check_sizes(names: Iterable[str], sizes: Iterable[float]) -> None:
    """Raise LinregError for the first column whose values are too large or too small to square."""
    for name, size in zip(names, sizes, strict=True):
        if size and not SMALLEST < size < LARGEST:
            fault = "small" if size < 1 else "large"
            raise LinregError(
                f"{name} has values too {fault} to square ({size:.3g}): give it in other units"
            )


@np.errstate(all="ignore")
def perfect_features(summary: Summary, target: str) -> list[str]:
    """Return the names of the terms that are each almost perfectly correlated with the target."""
    i = summary.names.index(target)
    if summary.rows <= TOO_FEW_ROWS:
        return []
    with_target = summary.cross[i]
    squares = np.diag(summary.cross)
    r2 = with_target / squares[i] * with_target / squares  # in this order, so as not to overflow
    varying = set(summary.varying(intercept=True)) - {target}
    shares = zip(summary.names, r2, strict=True)
    return [name for name, share in shares if share > PERFECT and name in varying]
