"""All that least squares needs from any number of rows. Two summaries merge into one."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from linreg.cells.arrays import Floats
from linreg.errors import LinregError
from linreg.model.design import Design, Slot
from linreg.model.terms import check_count

SMALLEST, LARGEST = 1e-130, 1e130  # sizes whose squares neither vanish nor overflow
PERFECT = 1 - 1e-5  # a squared correlation that leaves room for rounding, and little else
Blocks = Callable[[Callable[[pd.DataFrame], Any]], Iterator[Any]]  # maps a function over a table


@dataclass(frozen=True)
class Summary:
    names: tuple[str, ...]
    rows: int
    weight: float  # of all the rows; without --weights, their number
    mean: Floats  # (p,)
    cross: Floats  # (p, p) sums of (a - mean of a)(b - mean of b); uncentred ones would cancel
    low: Floats  # (p,)
    high: Floats  # (p,)

    @property
    def sizes(self) -> Floats:
        return np.maximum(-self.low, self.high)

    def of(self, names: Sequence[str]) -> "Summary":
        """The summary of just these terms."""
        if tuple(names) == self.names:
            return self
        place = {name: i for i, name in enumerate(self.names)}
        at = [place[name] for name in names]
        parts = self.mean[at], self.cross[at][:, at], self.low[at], self.high[at]
        return Summary(tuple(names), self.rows, self.weight, *parts)

    def widened(self, names: Sequence[str]) -> "Summary":
        """With zero columns for those of these categories that its rows never met."""
        every = tuple(dict.fromkeys([*self.names, *names]))
        if not (more := len(every) - len(self.names)):
            return self
        check_count(len(every) - 2)  # the target and its log are not terms of the model
        parts = (np.pad(part, (0, more)) for part in (self.mean, self.cross, self.low, self.high))
        return Summary(every, self.rows, self.weight, *parts)

    def varying(self, intercept: bool) -> list[str]:
        """The terms that are not constant or, with no intercept, not all zero."""
        # Not sd == 0: the sd of a constant 0.1 is 1e-17.
        flat = (self.low == self.high) & (intercept | (self.high == 0))
        return [name for name, is_flat in zip(self.names, flat, strict=True) if not is_flat]


EMPTY = Summary((), 0, 0.0, np.zeros(0), np.zeros((0, 0)), np.zeros(0), np.zeros(0))


@np.errstate(all="ignore")  # `check_sizes` refuses what overflows
def summarise(block: Design, weights: Floats | None = None) -> Summary:
    m, p, dense, numbers = block.rows, len(block.names), block.dense, block.numbers
    weight = m if weights is None else float(weights.sum())
    if not weight:
        return EMPTY
    mean, low, high = np.zeros((3, p + 1))  # one spare place takes the codes that have no theta
    cross = np.zeros((p + 1, p + 1))
    mean[dense] = _times(numbers, weights).sum(axis=1) / weight
    low[dense], high[dense] = numbers.min(axis=1), numbers.max(axis=1)
    centred = numbers - mean[dense, None]
    weighted = _times(centred, weights)
    few = len(dense) < 4  # then a matrix product is slower than its dot products
    products = np.vecdot(weighted[:, None], centred) if few else np.dot(weighted, centred.T)
    cross[np.ix_(dense, dense)] = products

    # A category's products with other terms are only counts and group sums.
    means = []
    for part in block.slots:
        places, codes, values = part
        amounts, size = _times(values, weights), len(places)
        sums = np.bincount(codes, amounts, size)
        means.append(sums / weight)
        mean[places] += means[-1]
        low[places], high[places] = _bounds(part, sums)
        squares = sums if values is None else np.bincount(codes, amounts * values, size)
        cross[np.ix_(places, places)] += np.diag(squares) - np.outer(sums, means[-1])
        for term, x in zip(dense, weighted, strict=True):
            both = np.bincount(codes, _times(x, values), size) - means[-1] * x.sum()
            cross[term, places] += both
            cross[places, term] += both
    for (a, a_mean), (b, b_mean) in combinations(zip(block.slots, means, strict=True), 2):
        amounts, shape = _times(_times(a.values, b.values), weights), (len(a_mean), len(b_mean))
        pairs = np.bincount(a.codes * shape[1] + b.codes, amounts, shape[0] * shape[1])
        both = pairs.reshape(shape) - weight * np.outer(a_mean, b_mean)
        cross[np.ix_(a.places, b.places)] += both
        cross[np.ix_(b.places, a.places)] += both.T
    return Summary(block.names, m, weight, mean[:p], cross[:p, :p], low[:p], high[:p])


@np.errstate(all="ignore")
def merge(a: Summary, b: Summary) -> Summary:
    if not (a.rows and b.rows):
        return a if a.rows else b
    if a.names != b.names:
        a = a.widened(b.names)
        b = b.widened(a.names).of(a.names)
    weight, shift = a.weight + b.weight, b.mean - a.mean
    cross = np.outer(shift, shift * (a.weight * b.weight / weight))
    cross += a.cross
    cross += b.cross
    mean = a.mean + shift * (b.weight / weight)
    low, high = np.minimum(a.low, b.low), np.maximum(a.high, b.high)
    return Summary(a.names, a.rows + b.rows, weight, mean, cross, low, high)


def merge_all(summaries: Iterable[Summary]) -> Summary:
    return reduce(merge, summaries, EMPTY)


def _times(a: Any, b: Any) -> Any:
    """Their product, where None stands for ones."""
    return a if b is None else b if a is None else a * b


def _bounds(part: Slot, sums: Any) -> tuple[Floats, Floats]:
    """The least and greatest value of each code's column, counting the zeros of other rows."""
    low, high = np.zeros((2, len(part.places)))
    if part.values is None:
        high[sums > 0] = 1
    else:
        np.minimum.at(low, part.codes, part.values)
        np.maximum.at(high, part.codes, part.values)
    if (part.codes == (only := part.codes[0])).all():
        low[only], high[only] = part.filled.min(), part.filled.max()
    return low, high


def check_sizes(names: Iterable[str], sizes: Iterable[float]) -> None:
    for name, size in zip(names, sizes, strict=True):
        if size and not SMALLEST < size < LARGEST:
            raise LinregError(
                f"{name} has values too {'small' if size < 1 else 'large'} to square "
                f"({size:.3g}): give it in other units"
            )


@np.errstate(all="ignore")
def perfect_features(summary: Summary, target: str) -> list[str]:
    i = summary.names.index(target)
    r2 = summary.cross[i] / summary.cross[i, i] * summary.cross[i] / np.diag(summary.cross)
    varying = set(summary.varying(intercept=True)) - {target}
    names = [name for name, share in zip(summary.names, r2, strict=True) if share > PERFECT]
    return [name for name in names if name in varying and summary.rows > 4]
