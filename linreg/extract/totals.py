"""Tell rows of totals from rows of data, even where a brand is called Total or a pupil Max.

A label only raises the suspicion. The row's numbers must bear it out.
"""

from functools import partial
from typing import Any

import numpy as np

from linreg.arrays import Floats, Ints, Mask

# In the syntax of pyarrow's regular expressions, matched in any letter case.
_SUM = r"tota(l|ls|le|al|ux)|sum|summe|summa|suma|somme|gesamt\w*|razem|итого|合計|合计"
_MEAN = r"averages?|avg|mean|mittelwert|durchschnitt|moyenne|promedio"
_OTHER = r"median|min(imum)?|max(imum)?|count|n|sd|st(an)?d(ard)?\.? ?(dev(iation)?)?|variance"
LABELS = {
    "certain": r"^[\s*]*(grand|sub).?totals?\b",
    "sum": rf"^[\s*]*({_SUM})([\s:(*].*)?$|\stotal:?\s*$",
    "mean": rf"^[\s*]*(\w+ )?({_MEAN})[\s:.*]*$",
    "other": rf"^[\s*]*({_OTHER})[\s:.*]*$",
}
FOOT = 8  # rows at the end that may be statistics


class Subtotals(Exception):
    """The rows add up to twice their total. Carries the total's row."""


@np.errstate(all="ignore")
def totals(
    numbers: Floats, labelled: list[tuple[str, Ints]], rows: Mask, first: bool, last: bool
) -> Mask:
    """Which rows of a block are totals, averages and the like.

    `numbers` is (columns, m); `labelled` has, for each column and kind of label, the rows that
    carry it; `rows` marks the real rows. `first` and `last` say where the block is in its file.
    """
    found = np.zeros(len(rows), bool)
    labels: dict[int, str] = {}  # of rows whose label is not an everyday value
    for kind, marked in labelled:
        marked = marked[rows[marked]]
        if kind == "certain":
            found[marked] = True
        elif kind != "other" and len(marked):
            others = rows & ~found
            others[marked] = False
            # Where most such rows do not close a group, the label is a name like any other.
            found[marked] |= _close_groups(numbers, others, marked, kind, first).mean() > 0.5
        if len(marked) <= FOOT or found[marked].all():
            labels = dict.fromkeys(marked.tolist(), kind) | labels
    real = np.flatnonzero(rows)
    if first and len(real) > 3 and labels.get(real[0]) == "sum":  # a total above its rows
        found[real[0]] |= _towers(numbers[:, real[0]], numbers[:, real[1:]])
    if last:
        found[_foot(numbers, real, found, labels, whole=first)] = True
    return found


def _close_groups(numbers: Floats, others: Mask, marked: Ints, kind: str, first: bool) -> Any:
    """Whether each marked row sums, or averages, the rows since the one before it."""
    filled, values = others & np.isfinite(numbers), numbers[:, marked]
    sums = np.diff(np.cumsum(np.where(filled, numbers, 0), axis=1)[:, marked], prepend=0)
    counts = np.diff(np.cumsum(filled, axis=1)[:, marked], prepend=0)
    averages = _rounds_to(sums / counts, values) & (counts > 1)
    if kind == "mean":
        return _share(averages, values) == 1
    adds_up = _near(values, sums)
    if not first:  # its group may start in an earlier block
        adds_up[:, 0] |= abs(values[:, 0]) >= abs(sums[:, 0])
    return adds_up.any(axis=0) & (_share(adds_up | averages, values) > 0.5)


def _foot(numbers: Floats, real: Ints, found: Mask, labels: dict[int, str], whole: bool) -> Ints:
    """The last rows, from one that sums up all above it, if only statistics follow."""
    for start in range(max(2, len(real) - FOOT), len(real)):
        row, rest = real[start], real[start + 1 :]
        kind, values, body = labels.get(row), numbers[:, row], real[:start][~found[real[:start]]]
        if len(body) < 2 or not (kind or start >= len(real) - 2):
            continue
        above = numbers[:, body]
        sums = np.nansum(above, axis=1)
        if kind == "certain" and len(body) > 3 and _share(_near(2 * values, sums), values) > 0.5:
            raise Subtotals(row)
        if kind in ("certain", "sum"):  # a total may be stale, but it still towers over its rows
            opens = found[row] or _towers(values, above)
        elif kind:
            opens = _is_statistic(values, above)
        elif whole:  # with no label, small whole numbers could add up by chance
            agrees = _near(values, sums, 1e-6)
            telling = len(body) > 4 or (len(body) > 2 and abs(sums[agrees]).min(initial=50) >= 50)
            opens = telling and agrees.sum() > 1 and _share(agrees, values) > 0.5
        else:  # the sum of earlier blocks too
            opens = len(body) > 100 and _share(abs(values) >= abs(sums), values) > 0.5
            opens = opens and _towers(values / 50, above)
        if opens and all(r in labels or _is_statistic(numbers[:, r], above) for r in rest):
            return real[start:]
    return real[:0]


def _is_statistic(values: Floats, above: Floats) -> bool:
    """Whether every number in the row is the same statistic of its column."""
    columns = [column[np.isfinite(column)] for column in above]
    statistics: Any = (np.mean, np.median, np.min, np.max, len, np.std, partial(np.std, ddof=1))
    candidates = (np.array([of(c) if len(c) > 1 else np.nan for c in columns]) for of in statistics)
    return any(_share(_rounds_to(exact, values), values) == 1 for exact in candidates)


def _towers(values: Floats, others: Floats) -> bool:
    return bool(_share(abs(values) > 1.5 * np.fmax.reduce(abs(others), axis=1), values) >= 0.5)


def _share(agrees: Any, values: Floats) -> Any:
    """Of the columns in which a row has a number."""
    return agrees.sum(axis=0) / np.isfinite(values).sum(axis=0)


def _near(a: Floats, b: Floats, tolerance: float = 1e-3) -> Any:
    return (abs(a - b) <= tolerance * abs(b)) & (b != 0)


def _rounds_to(exact: Floats, shown: Floats) -> Any:
    return _near(exact, shown, 1e-6) | np.any([exact.round(d) == shown for d in range(6)], axis=0)
