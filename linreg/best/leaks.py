"""Leaks: columns that give the target away, because they were worked out from it."""

import numpy as np
import pandas as pd

from linreg.cells.arrays import Floats
from linreg.cells.names import words
from linreg.model.trained import Model

# How much of the target's variance may be left. A name like the target's is evidence of its own.
ROUNDING = 1e-5
ROUNDING_IF_NAMED = 5e-3
FEWEST_ROWS = 10
FEWEST_VALUES = 8  # with fewer, ranks agree by chance
MOST_COLUMNS = 40  # those that matter most
MOST_ROWS = 5000


def find_leak(model: Model, sample: pd.DataFrame) -> list[str]:
    """A column that alone gives the target, or two whose sum, difference, product or ratio does."""
    names = [column.name for column in model.asking_order if column.kind == "number"]
    names = names[:MOST_COLUMNS]
    table = sample[[*names, model.target]].iloc[:: 1 + len(sample) // MOST_ROWS]
    if not names or table[model.target].nunique() < FEWEST_VALUES:
        return []
    target_words = set(words(model.target))
    is_named = np.array([target_words <= set(words(name)) for name in names])
    allowed = np.where(is_named, ROUNDING_IF_NAMED, ROUNDING)
    logs = table.where(table > 0).apply(np.log)
    plain, logged = _correlations(table), _correlations(logs)

    # Ranks would take any exact curve for a leak, so they count only under a telling name.
    left = np.fmin(1 - plain[-1, :-1] ** 2, _left_by_logs(table, logs))
    ranked = 1 - _correlations(table.rank())[-1, :-1] ** 2
    alone = (left < ROUNDING) | (is_named & (ranked < 10 * ROUNDING))
    if alone.any():
        return [name for name, leaks in zip(names, alone, strict=True) if leaks]

    left = np.fmin(_left_by_pairs(plain), _left_by_pairs(logged))
    needs_both = (
        left
        < np.minimum.outer(*[np.fmin(1 - plain[-1, :-1] ** 2, 1 - logged[-1, :-1] ** 2)] * 2) / 10
    )
    leaks = (left < np.maximum.outer(allowed, allowed)) & needs_both
    if not leaks.any():
        return []
    pair = np.unravel_index(np.where(leaks, left, 1).argmin(), left.shape)
    return [names[i] for i in pair]


def _correlations(table: pd.DataFrame) -> Floats:
    return table.corr(min_periods=FEWEST_ROWS).to_numpy()


def _left_by_logs(table: pd.DataFrame, logs: pd.DataFrame) -> Floats:
    """The share of the variance of the target's log that each column leaves unexplained."""
    against_log = pd.concat([table.iloc[:, :-1], logs.iloc[:, -1]], axis=1)
    return 1 - _correlations(against_log)[-1, :-1] ** 2


@np.errstate(all="ignore")
def _left_by_pairs(correlations: Floats) -> Floats:
    """1 - R², for the regression of the last column on each two of the others."""
    with_target = correlations[-1, :-1]
    between = correlations[:-1, :-1]
    explained = np.add.outer(with_target**2, with_target**2)
    explained -= 2 * between * np.outer(with_target, with_target)
    apart = 1 - between**2
    return np.where(apart > ROUNDING, abs(1 - explained / apart), np.nan)
