"""Columns that repeat together in runs of rows, as a patient's age and height do over visits."""

import numpy as np
import pandas as pd

HEAD_ROWS = 2000  # that are looked at
FEWEST_RUNS = 10
FEWEST_VALUES = 10  # in the column that marks the runs: with fewer, the table is only sorted
CLEAR = 0.3  # by how much a column's share of repeats must pass what chance would give


def repeating_together(frame: pd.DataFrame) -> list[str]:
    """Two or more columns that change only where the first of them does. Or none."""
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
