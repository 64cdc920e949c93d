"""Tell rows of totals from rows of data, even where a brand is called Total or a pupil Max.

A pass gathers the suspects: rows with a telling label, and the largest rows. They are judged
once, against the sums of the whole file, so neither their place nor the block size matters.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import reduce
from itertools import combinations, product
from typing import Any

import numpy as np

from linreg.cells.arrays import Floats
from linreg.cells.names import tidy

_SUM = r"(grand.?|sub.?)?(tota(l[set]?|al|ux)|sum(me|m?a)?|somme|gesamt\w*|razem|итого|合計|合计)"
_KINDS = {
    "total": rf"{_SUM}",
    "total of": rf"{_SUM}[ :(].*",
    "of total": rf".* {_SUM}",
    "mean": r"(\w+ )?(averages?|avg|mean|mittelwert|durchschnitt|moyenne|promedio)",
    "count": r"count|n",
    "least": r"min(imum)?",
    "greatest": r"max(imum)?",
    "median": r"median",
    "sd": r"sd|st(an)?d(ard)?\.? ?(dev(iation)?)?",
    "other": r"sem?|variance|range|mode|(25|50|75)%",
}
LABEL = rf"(?i)^[\s*]*({'|'.join(_KINDS.values())})[\s:.*]*$"  # for pyarrow to search with
ROUNDED, EXACT, STALE = 1e-3, 1e-9, 0.15  # how far a total may fall from its sum
WATCHED_COLUMNS = 20  # in which the largest row is a suspect
MOST_LABELS = 14
Label = tuple[str, str]  # its kind and, if the cell holds nothing else, its text
Place = tuple[int, int]  # a block, and a line in it


class Subtotals(Exception):
    """The rows add up to twice their total, or three times."""


@dataclass(frozen=True)
class ColumnSums:
    """Of some rows, for each numeric column."""

    rows: int
    count: Any
    total: Any
    squares: Any
    low: Any
    high: Any
    rising: Any

    def __add__(self, other: "ColumnSums") -> "ColumnSums":
        return ColumnSums(
            self.rows + other.rows,
            self.count + other.count,
            self.total + other.total,
            self.squares + other.squares,
            np.fmin(self.low, other.low),
            np.fmax(self.high, other.high),
            self.rising & other.rising & ~(other.low <= self.high),
        )

    def __neg__(self) -> "ColumnSums":
        counts = -self.count, -self.total, -self.squares
        return ColumnSums(-self.rows, *counts, self.low, self.high, self.rising)


NO_ROWS = ColumnSums(0, 0, 0.0, 0.0, np.nan, np.nan, np.True_)


@np.errstate(all="ignore")
def sums_of(numbers: Floats) -> ColumnSums:
    """`numbers` is (columns, m), with NaN for what is no number."""
    m, low = numbers.shape[1], np.fmin.reduce(numbers, axis=1, initial=np.nan)
    high, total = np.fmax.reduce(numbers, axis=1, initial=np.nan), numbers.sum(axis=1)
    count, squares = np.full(len(numbers), m), np.vecdot(numbers, numbers)
    for i in np.flatnonzero(~np.isfinite(total)):
        filled = numbers[i][np.isfinite(numbers[i])]
        count[i], total[i], squares[i] = len(filled), filled.sum(), filled @ filled
    rising: Any = ~(np.diff(numbers[:, :20]) <= 0).any(axis=1)
    rising[rising] = ~(np.diff(numbers[rising]) <= 0).any(axis=1)
    return ColumnSums(m, count, total, squares, low, high, rising)


@dataclass
class Suspects:
    body: ColumnSums = NO_ROWS  # of the rows with no label
    labelled: dict[Label, ColumnSums] = field(default_factory=dict)
    largest: dict[int, tuple[Place, Floats]] = field(default_factory=dict)  # by column
    last: list[tuple[Place, Floats]] = field(default_factory=list)  # a mean may follow a sum

    def add(self, other: "Suspects") -> None:
        self.body += other.body
        for label, sums in other.labelled.items():
            self.labelled[label] = self.labelled.get(label, NO_ROWS) + sums
        for i, (place, row) in other.largest.items():
            if i not in self.largest or abs(row[i]) > abs(self.largest[i][1][i]):
                self.largest[i] = place, row
        self.last = (self.last + other.last)[-2:]


def label_of(text: str) -> Label:
    text = tidy(text).strip("*:. ")
    kinds = (kind for kind, words in _KINDS.items() if re.fullmatch(words, text, re.IGNORECASE))
    kind = next(kinds, "other")
    return kind, text[:3].lower() if kind == "total of" else "" if kind == "of total" else text


@np.errstate(all="ignore")
def judge(found: Suspects) -> set[Label | Place]:
    """The suspects that the other rows bear out. Tries first that few labelled rows are real."""
    labels = sorted(found.labelled, key=lambda label: (found.labelled[label].rows, label))
    body = reduce(
        ColumnSums.__add__, map(found.labelled.__getitem__, labels[MOST_LABELS:]), found.body
    )
    labels = labels[:MOST_LABELS]
    sizes = dict.fromkeys([*range(min(3, len(labels))), max(0, len(labels) - 1), len(labels)])
    reals = [real for size in sizes for real in combinations(labels, size)]
    for real, rows in product(reals, list(_unlabelled(found))):
        accused = {label: found.labelled[label] for label in labels if label not in real}
        rest = reduce(ColumnSums.__add__, [*map(found.labelled.__getitem__, real)], body)
        if rows:  # their extremes cannot be taken back out
            rest = reduce(ColumnSums.__add__, [-sums for sums in rows.values()], rest)
            rest = replace(rest, low=np.nan, high=np.nan)
        verdicts = [_bears_out(label, sums, rest) for label, sums in accused.items()]
        verdicts += [bool(t(s, rest)) for t, s in zip(_UNLABELLED, rows.values(), strict=False)]
        if True in verdicts and False not in verdicts:
            return {*accused, *rows}
    for label in labels:
        sums, rest = found.labelled[label], body
        times = (_share(_near(k * sums.total, rest.total, ROUNDED), sums) for k in (2, 3))
        if "total" in label[0] and sums.rows == 1 and rest.rows > 3 and max(times) > 0.5:
            raise Subtotals
    totals = [label for label in labels if label[0] == "total"]
    return {t for t in totals if "grand" in t[1].lower() or _bears_out(t, found.labelled[t], body)}


def _unlabelled(found: Suspects) -> Iterator[dict[Place, ColumnSums]]:
    """What the rows with no label might hold: no total, a total, or a total and then a mean."""
    yield {}
    for place, row in dict(found.largest.values()).items():
        if (abs(row) > 0.4 * abs(found.body.total)).any():
            yield (total := {place: sums_of(row[:, None])})
            yield from (total | {at: sums_of(r[:, None])} for at, r in found.last if at != place)


def _bears_out(label: Label, sums: ColumnSums, rest: ColumnSums) -> bool | None:
    """None where it cannot be checked, and so goes by the company that it keeps."""
    kind, value, mean = label[0], sums.total / sums.count, rest.total / rest.count
    if rest.rows < max(2, 1.5 * sums.rows):
        return False
    if "total" in kind:
        return _is_sum(label, sums, rest)
    if sums.rows > 1:  # the means of groups of one size average to the mean
        agree = _near(value, mean, ROUNDED)
        return bool(kind == "mean" and sums.rows < 50 and agree.sum() > 1 and agree.all())
    variance = rest.squares / rest.count - mean**2
    if kind == "median":  # which is never more than a standard deviation from the mean
        return _share((value - mean) ** 2 <= variance, sums) == 1
    if kind == "sd":
        sds = np.sqrt([variance, variance * rest.count / (rest.count - 1)])
        return any(_share(_rounds_to(sd, value), sums) == 1 for sd in sds) or None
    exact = {"mean": mean, "count": rest.count, "least": rest.low, "greatest": rest.high}
    if kind not in exact or np.isnan(exact[kind]).all():
        return None
    return _share(_rounds_to(exact[kind], value), sums) == 1


def _is_sum(label: Label, sums: ColumnSums, rest: ColumnSums) -> bool | None:
    alone, bare = sums.rows == 1, label[0] == "total"
    times = (1,) if alone else (1, 2, 3)  # subtotals of subtotals
    adds = np.any([_adds_up(sums, rest, ROUNDED, k) for k in times], axis=0)
    large = (adds & (abs(sums.total) >= 50)).any()
    if _share(adds, sums) > 0.5 or (large and (alone or _share(adds, sums) == 0.5)):
        return True
    # A total may be stale, or count rows that were filtered out; a group may lack its subtotal.
    towers = _share(abs(sums.total) > (1 - STALE) * abs(rest.total), sums) > 0.5
    groups = _share(abs(sums.total / sums.count) > 2 * abs(rest.total / rest.count), sums) > 0.5
    if bare and rest.rows > 4 * sums.rows and (towers or (groups and "sub" in label[1].lower())):
        return True
    return None if alone and towers else False


def _is_total(sums: ColumnSums, rest: ColumnSums) -> bool:
    """With no label, small whole numbers could add up by chance."""
    adds = _adds_up(sums, rest, ROUNDED)
    adds = adds if adds.sum() > 1 else _adds_up(sums, rest, EXACT)
    sizes = abs(sums.total[adds])
    telling = rest.rows > 4 or (rest.rows > 2 and (sizes >= 50).all())
    return bool(telling and (_share(adds, sums) > 0.5 or (sizes >= 1000).any()))


def _is_mean(sums: ColumnSums, rest: ColumnSums) -> bool:
    return _share(_rounds_to(rest.total / rest.count, sums.total), sums) == 1


_UNLABELLED = (_is_total, _is_mean)


def _adds_up(sums: ColumnSums, rest: ColumnSums, tolerance: float, times: int = 1) -> Any:
    """A sum of rows of one sign has a greater square than theirs together; a mere twin has not."""
    return _near(sums.total, times * rest.total, tolerance) & (rest.squares < 0.95 * sums.squares)


def _share(agrees: Any, sums: ColumnSums) -> float:
    """Of the columns in which the rows have a number."""
    return float((agrees & (sums.count > 0)).sum() / (sums.count > 0).sum())


def _near(a: Any, b: Any, tolerance: float) -> Any:
    return (abs(a - b) <= tolerance * abs(b)) & (b != 0)


def _rounds_to(exact: Floats, shown: Floats) -> Any:
    return _near(exact, shown, 1e-6) | np.any([exact.round(d) == shown for d in range(6)], axis=0)
