"""A table as the models see it: a way to run some work on each of its blocks of rows."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import pandas as pd

from linreg.arrays import Mask

Work = Callable[[pd.DataFrame], Any]
# A table runs some work on each of its blocks, and yields the results in order.
Blocks = Callable[[Work], Iterator[Any]]


def one_block(rows: pd.DataFrame) -> Blocks:
    """Return a function that runs some work on these rows as a single block, and
    yields its result.
    """
    return lambda work: iter([work(rows)])


def some_rows(blocks: Blocks, is_kept: Callable[[pd.DataFrame], Mask]) -> Blocks:
    """Return a function that runs some work on each block's kept rows, and yields the results.

    The blocks are those of `blocks`, and the kept rows are those that `is_kept` flags.
    """
    return lambda work: blocks(partial(_on_kept_rows, work=work, is_kept=is_kept))


def _on_kept_rows(frame: pd.DataFrame, work: Work, is_kept: Callable[[pd.DataFrame], Mask]) -> Any:
    kept = is_kept(frame)
    return work(frame if kept.all() else frame[kept])
