"""Tell rows of totals from rows of data, even where a brand is called Total."""

from collections.abc import Iterable

import numpy as np

from linreg.arrays import Floats, Ints, Mask

# In the syntax of pyarrow's regular expressions, matched in any letter case.
_TOTAL = (
    r"(grand ?|sub.?)?tota(l|ls|le|al|ux)|sum|summe|summa|suma|somme|gesamt\w*|razem"
    r"|итого|合計|合计"
)
LABELS = (
    rf"^[\s*]*({_TOTAL})([\s:(*].*)?$|\stotal:?\s*$",
    r"^[\s*]*(average|avg|mean|mittelwert|durchschnitt|moyenne|promedio)[\s:.*]*$",
)


def totals(numbers: Floats, labelled: Iterable[Ints], rows: Mask, first: bool, last: bool) -> Mask:
    """Which rows of a block are totals or averages.

    `numbers` is (columns, m); `labelled` has, for each column and label, the rows that carry
    it; `rows` marks the real rows. `first` and `last` say where the block is in its file.
    """
    found = np.zeros(len(rows), bool)
    labelled = [marked[rows[marked]] for marked in labelled]
    for marked in filter(len, labelled):
        others = rows & ~found
        others[marked] = False
        filled = others & np.isfinite(numbers)
        with np.errstate(all="ignore"):
            # Each labelled row against the rows since the one before it, and against all above.
            sums = np.cumsum(np.where(filled, numbers, 0), axis=1)[:, marked]
            counts = np.cumsum(filled, axis=1)[:, marked]
            run, run_counts = np.diff(sums, prepend=0), np.diff(counts, prepend=0)
            value = numbers[:, marked]
            adds_up = _near(value, run) & (run_counts > 1) | _near(value, sums) & (counts > 1)
            averages = _near(value, run / run_counts) | _near(value, sums / counts)
            if not first:  # its rows may start in an earlier block
                adds_up[:, 0] |= abs(value[:, 0]) >= abs(run[:, 0])
        # An average can match by chance, so every column must agree.
        agrees = adds_up.any(axis=0) | (averages | np.isnan(value)).all(axis=0)
        # Totals at the foot may be stale, but they still tower over the rows.
        at_foot = last & (marked > np.flatnonzero(others).max(initial=-1))
        tallest = np.where(filled, abs(numbers), 0).max(axis=1, initial=0)[:, None]
        towers = at_foot & (abs(value) > 1.5 * tallest).any(axis=0)
        found[marked] = True if (agrees | towers).mean() > 0.5 else at_foot & agrees & towers
    if last and len(numbers) > 1 and (real := np.flatnonzero(rows & ~found)).size > 4:
        found[real[-1]] = _sums_up(numbers[:, real[:-1]], numbers[:, real[-1]], first)
    return found


def _sums_up(above: Floats, row: Floats, whole_file: bool) -> bool:
    """Whether an unlabelled last row is the sum of those above, wherever it has a number."""
    with np.errstate(all="ignore"):
        sums = np.nansum(above, axis=1)
        if whole_file:
            agrees = _near(row, sums, 1e-6)
        else:
            agrees = (abs(row) >= abs(sums)) & (abs(row) > 50 * np.fmax.reduce(abs(above), axis=1))
    return bool(agrees.sum() > 1 and (agrees | np.isnan(row)).mean() > 0.5)


def _near(a: Floats, b: Floats, tolerance: float = 1e-3) -> Mask:
    near: Mask = (abs(a - b) <= tolerance * abs(b)) & (b != 0)
    return near
