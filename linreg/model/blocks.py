"""A table as the models see it: a way to run some work on each of its blocks of rows."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import pandas as pd

from linreg.arrays import Mask

Work = Callable[[pd.DataFrame], Any]
Blocks = Callable[[Work], Iterator[Any]]  # gives the work's result for each block, in order


def one_block(rows: pd.DataFrame) -> Blocks:
    """Return rows that are in memory as a table of one block."""
    return lambda work: iter([work(rows)])


def some_rows(blocks: Blocks, is_kept: Callable[[pd.DataFrame], Mask]) -> Blocks:
    """Return the table with only the rows that pass the test."""
    return lambda work: blocks(partial(_on_kept_rows, work=work, is_kept=is_kept))


def _on_kept_rows(frame: pd.DataFrame, work: Work, is_kept: Callable[[pd.DataFrame], Mask]) -> Any:
    kept = is_kept(frame)
    return work(frame if kept.all() else frame[kept])
