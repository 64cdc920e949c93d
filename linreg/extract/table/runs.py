"""Columns that repeat together in runs of rows, as a patient's age and height do over visits."""

import numpy as np
import pandas as pd

HEAD_ROWS = 2000  # Only this many of the first rows are looked at.
FEWEST_RUNS = 10
# The column that marks the runs needs this many values, or the table is only sorted.
FEWEST_VALUES = 10
CLEAR = 0.3  # A column's share of repeats must pass what chance would give by this much (tuned).


def repeating_together(frame: pd.DataFrame) -> list[str]:
    """Return the names of two or more columns that keep their values over the same runs of rows.

    The first marks the runs, and over 90% of each other's changes fall where it changes. Only the
    frame's first rows are looked at. The list is empty if there are no such columns.
    """
    changes = {}
    marking = []
    for name, column in frame[:HEAD_ROWS].items():
        codes, values = pd.factorize(column, use_na_sentinel=False)
        changed = np.diff(codes) != 0
        if changed.sum() < FEWEST_RUNS or changed.mean() > 0.5:
            continue
        changes[str(name)] = changed
        by_chance = np.sum((np.bincount(codes) / len(codes)) ** 2)
        if len(values) >= FEWEST_VALUES and 1 - changed.mean() > by_chance + CLEAR:
            marking.append(str(name))
    if not marking:
        return []
    marker = max(marking, key=lambda name: changes[name].sum())
    inside_a_run = ~changes.pop(marker)
    # The marker may by chance have one value in two runs that meet.
    others = [name for name, changed in changes.items() if inside_a_run[changed].mean() < 0.1]
    return [marker, *others] if others else []
