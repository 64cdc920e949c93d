"""Assign rows to the folds of a cross-validation, and summarise each fold.

A fold's training set is the other folds' summaries, merged.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any
from zlib import crc32

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from linreg.arrays import Floats, Ints
from linreg.errors import LinregError
from linreg.model.blocks import Blocks
from linreg.model.design import FrameRows, design
from linreg.model.summary import EMPTY, Summary, merge, merge_all, summarise
from linreg.model.terms import names_of
from linreg.model.trained import Draft

MOST_FOLDS = 10_000
MOST_FOLD_CELLS = 10**8
# If the average row has more copies than this, rows are alike only because their values are few.
MOST_COPIES = 10
ROWS_TO_JUDGE_COPIES = 10_000  # A long table's copies are counted in this many rows.
MIXERS = np.array([0xBF58476D1CE4E5B9, 0x94D049BB133111EB], np.uint64)  # SplitMix64's multipliers
Split = Callable[[pd.DataFrame], Ints]  # gives each row's fold
Hashes = NDArray[np.uint64]


@dataclass(frozen=True)
class Folds:
    """Assigns rows to folds by a hash of their group, or of their cells, so that copies share a
    fold.
    """

    count: int
    seed: int
    groups: str | None = None
    by_cells: bool = True  # If False, a row's position in the table is hashed instead.
    # These are all the sorted hashes of a short table. Dealt out in turn, they make even folds.
    ranked: Hashes | None = None
    columns: tuple[str, ...] = ()  # the columns that are hashed, or empty for all of them

    def __call__(self, frame: pd.DataFrame) -> Ints:
        hashed = [self.groups] if self.groups else list(self.columns)
        keys = hashes(frame[hashed] if hashed else frame, self.seed, self.by_cells)
        # A hash's high bits are its best mixed.
        turns = keys >> 33 if self.ranked is None else self.ranked.searchsorted(keys)
        return (turns.astype(np.uint32) % self.count).astype(np.intp)


def folds_of(
    first: pd.DataFrame, is_whole: bool, count: int, seed: int, groups: str | None = None
) -> Folds:
    """Return the function that gives each row's fold, from 0 up to at most `count` - 1.

    `first` is the table's first block. If it `is_whole`, the folds are of even size.
    """
    if groups:
        first = first[[groups]]
        by_cells = True
    else:
        some = first if is_whole else first[:ROWS_TO_JUDGE_COPIES]
        distinct = pd.unique(hashes(some, seed, by_cells=True))
        by_cells = len(some) <= MOST_COPIES * len(distinct)
    if not is_whole:
        return Folds(count, seed, groups, by_cells)
    ranked = np.unique(hashes(first, seed, by_cells))
    return Folds(min(count, len(ranked)), seed, groups, by_cells, ranked)


def hashes(frame: pd.DataFrame, seed: int, by_cells: bool) -> Hashes:
    """Return a seeded 64-bit hash for each row: of its cells, or else of its position
    in the table.
    """
    keys = np.full(len(frame), seed, np.uint64)
    for bits in _cell_bits(frame) if by_cells else [np.asarray(frame.index, np.uint64)]:
        keys ^= bits
        keys ^= keys >> 32
        keys *= MIXERS[0]
    keys ^= keys >> 29
    keys *= MIXERS[1]
    return keys


def copies_of(frame: pd.DataFrame) -> Ints:
    """Return, for each row, how many rows it stands for once duplicates are merged.

    The first of a set of identical rows gets the set's size, and the others get 0. If the sets
    average over MOST_COPIES rows, they are taken to be alike by chance, and every row gets 1.
    """
    keys = hashes(frame, seed=0, by_cells=True)
    _, first, counts = np.unique(keys, return_index=True, return_counts=True)
    if len(frame) > MOST_COPIES * len(first):
        return np.ones(len(frame), np.intp)
    copies = np.zeros(len(frame), np.intp)
    copies[first] = counts
    return copies


def members(folds: Ints) -> Iterator[tuple[int, Ints]]:
    """Return an iterator of (fold, the positions of its rows), for each fold that has any."""
    order = np.argsort(folds.astype(np.uint16), kind="stable")  # at 16 bits, a radix sort
    counts = np.bincount(folds)
    present = np.flatnonzero(counts)
    rows = np.split(order, np.cumsum(counts[present]))
    return zip(present.tolist(), rows, strict=False)


def fold_summaries(blocks: Blocks, draft: Draft, split: Split, count: int) -> list[Summary]:
    """Return a summary of the terms and the target for each of the folds 0 to `count` - 1."""
    totals: dict[int, Summary] = {}
    for own in blocks(partial(summarise_folds, draft=draft, split=split, count=count)):
        merge_into(totals, own)
    return [totals.get(fold, EMPTY) for fold in range(count)]


def summarise_folds(
    frame: pd.DataFrame, draft: Draft, split: Split, count: int
) -> dict[int, Summary]:
    """Return one block's summaries of the terms and the target, keyed by each
    fold below `count`.
    """
    X = design(frame, [*draft.terms, draft.goal], [*names_of(draft.terms), draft.goal.label])
    weights = weights_in(frame, draft.spec.weights)
    summaries = {}
    for fold, rows in members(split(frame)):
        if fold < count:
            summaries[fold] = summarise(X.take(rows), None if weights is None else weights[rows])
    return summaries


def merge_into(totals: dict[int, Summary], summaries: dict[int, Summary]) -> None:
    """Merge each fold's summary into `totals`.

    `summaries` is emptied on the way, to free its memory.
    """
    while summaries:
        fold, summary = summaries.popitem()
        totals[fold] = merge(totals.get(fold, EMPTY), summary)


def check_size(count: int, thetas: int) -> None:
    """Raise LinregError if so many folds, with so many thetas, would be over the limit."""
    if count > MOST_FOLDS or count * thetas**2 > MOST_FOLD_CELLS:
        raise LinregError(f"{count:,} folds are too many for this model: give a smaller --cv")


def training_sets(folds: list[Summary], outside: Summary = EMPTY) -> Iterator[Summary]:
    """Yield, for each fold in turn, the merged summary of all the other folds and of `outside`.

    Splitting the folds in halves lets them share most of the merges.
    """
    if len(folds) == 1:
        yield outside
        return
    half = len(folds) // 2
    left = folds[:half]
    right = folds[half:]
    yield from training_sets(left, merge_all([outside, *right]))
    yield from training_sets(right, merge_all([outside, *left]))


def weights_in(frame: pd.DataFrame, column: str | None) -> Floats | None:
    """Return each row's weight, or None if no column of weights is named."""
    return frame[column].to_numpy() if column else None


def groups_in(frame: pd.DataFrame, column: str) -> tuple[Ints, list[Any]]:
    """Return an integer code for each row's group, and the list of groups that the codes index."""
    codes, groups = pd.factorize(frame[column])
    return codes, groups.tolist()


def _cell_bits(frame: pd.DataFrame) -> Iterator[Hashes]:
    """Yield an array for each column, in order of name, with a 64-bit integer for each row.

    The integer is a number's own bits, or the CRC-32 of a text.
    """
    rows = FrameRows(frame)
    for name in sorted(frame.columns):
        if rows.has(name):
            yield rows.number(name).view(np.uint64)
        else:
            yield rows.mapped(name, lambda text: crc32(text.encode())).astype(np.uint64)
