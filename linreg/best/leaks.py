"""Leaks: columns that give the target away, because they were worked out from it."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from linreg.cells.arrays import Floats, Mask
from linreg.cells.names import words
from linreg.model.trained import Model

# How much of the target's variance may be left. A name like the target's is evidence of its own.
ROUNDING = 1e-5
ROUNDING_OF_A_NAMED_PAIR = 5e-3
ROUNDING_OF_RANKS = 10 * ROUNDING  # rounding makes ties, which blur ranks
PAIR_GAIN = 10  # a pair must leave this many times less than either of its columns does alone
FEWEST_ROWS = 10  # for a correlation
FEWEST_VALUES = 8  # with fewer, ranks agree by chance
MOST_COLUMNS = 40  # those that matter most
MOST_ROWS = 5000


def find_leak(model: Model, sample: pd.DataFrame) -> list[str]:
    """A column that alone gives the target, or two whose sum, difference, product or ratio does."""
    names = [column.name for column in model.asking_order if column.kind == "number"]
    names = names[:MOST_COLUMNS]
    stride = 1 + len(sample) // MOST_ROWS
    table = sample[[*names, model.target]].iloc[::stride]
    if not names or table[model.target].nunique() < FEWEST_VALUES:
        return []
    target_words = set(words(model.target))
    is_named = np.array([target_words <= set(words(name)) for name in names])
    logs = table.where(table > 0).apply(np.log)  # in which products and ratios are sums
    plain = _correlations(table)
    logged = _correlations(logs)

    # One column: it is a line in the target, or in the target's log.
    with_log_target = pd.concat([table.iloc[:, :-1], logs.iloc[:, -1]], axis=1)
    left = np.fmin(_left_by_each(plain), _left_by_each(_correlations(with_log_target)))
    # Ranks would take any exact curve for a leak, so they count only under a telling name.
    left_by_ranks = _left_by_each(_correlations(table.rank()))
    same_order = is_named & (left_by_ranks < ROUNDING_OF_RANKS)
    alone = (left < ROUNDING) | same_order
    if alone.any():
        return [name for name, leaks in zip(names, alone, strict=True) if leaks]
    return [names[i] for i in _leaking_pair(plain, logged, is_named)]


def _leaking_pair(plain: Floats, logged: Floats, is_named: Mask) -> Sequence[np.intp]:
    """The places of the two columns that best give the target away, if any two do."""
    left = np.fmin(_left_by_pairs(plain), _left_by_pairs(logged))
    left_alone = np.fmin(_left_by_each(plain), _left_by_each(logged))
    needs_both = left < np.minimum.outer(left_alone, left_alone) / PAIR_GAIN
    allowed = np.where(is_named, ROUNDING_OF_A_NAMED_PAIR, ROUNDING)
    leaks = needs_both & (left < np.maximum.outer(allowed, allowed))
    if not leaks.any():
        return []
    closest = np.where(leaks, left, 1).argmin()
    return np.unravel_index(closest, left.shape)


def _correlations(table: pd.DataFrame) -> Floats:
    return table.corr(min_periods=FEWEST_ROWS).to_numpy()


def _left_by_each(correlations: Floats) -> Floats:
    """1 - R², for the regression of the last column on each of the others."""
    return 1 - correlations[-1, :-1] ** 2


@np.errstate(all="ignore")
def _left_by_pairs(correlations: Floats) -> Floats:
    """1 - R², for the regression of the last column on each two of the others."""
    with_target = correlations[-1, :-1]
    between = correlations[:-1, :-1]
    explained = np.add.outer(with_target**2, with_target**2)
    explained -= 2 * between * np.outer(with_target, with_target)
    apart = 1 - between**2  # next to 0 where the two are one column in effect
    return np.where(apart > ROUNDING, abs(1 - explained / apart), np.nan)
