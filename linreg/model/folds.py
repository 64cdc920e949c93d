"""Cross-validation's folds, as summaries: a fold's training set is the others, merged."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any
from zlib import crc32

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from linreg.cells.arrays import Floats, Ints
from linreg.errors import LinregError
from linreg.model.design import FrameRows, design
from linreg.model.summary import EMPTY, Blocks, Summary, merge, merge_all, summarise
from linreg.model.terms import Term, names_of

MOST_FOLDS, MOST_FOLD_CELLS = 10_000, 10**8
MOST_COPIES = 10  # of an average row. Past that, rows are alike because their values are few
Split = Callable[[pd.DataFrame], Ints]  # each row's fold
Hashes = NDArray[np.uint64]


@dataclass(frozen=True)
class Folds:
    """Rows go to folds by a hash of their group, or of their cells, so that copies share one."""

    count: int
    seed: int
    by_cells: bool
    ranked: Hashes | None  # every hash of a short table: dealt out in turn, they make even folds
    groups: str | None = None

    def __call__(self, frame: pd.DataFrame) -> Ints:
        keys = hashes(frame[[self.groups]] if self.groups else frame, self.seed, self.by_cells)
        turns = keys >> np.uint64(33) if self.ranked is None else self.ranked.searchsorted(keys)
        return (turns.astype(np.uint32) % np.uint32(self.count)).astype(np.intp)


def folds_of(
    first: pd.DataFrame, is_whole: bool, count: int, seed: int, groups: str | None = None
) -> Folds:
    """From a table's first block, which may be all of it."""
    if groups:
        first = first[[groups]]
        by_cells = True
    else:
        some = first if is_whole else first[:10_000]
        by_cells = MOST_COPIES * len(pd.unique(hashes(some, seed, True))) >= len(some)
    if not is_whole:
        return Folds(count, seed, by_cells, None, groups)
    ranked = np.unique(hashes(first, seed, by_cells))
    return Folds(min(count, len(ranked)), seed, by_cells, ranked, groups)


def hashes(frame: pd.DataFrame, seed: int, by_cells: bool) -> Hashes:
    """Of each row's cells, or else of its place in the table."""
    rows, keys = FrameRows(frame), np.full(len(frame), seed, np.uint64)
    for name in sorted(frame.columns) if by_cells else [None]:
        if name in rows.numbers:
            keys ^= rows.numbers[name].view(np.uint64)
        else:
            cells = rows.mapped(name, lambda text: crc32(text.encode())) if name else frame.index
            keys ^= np.asarray(cells, np.uint64)
        keys ^= keys >> np.uint64(32)
        keys *= np.uint64(0xBF58476D1CE4E5B9)  # SplitMix64's odd multipliers
    return (keys ^ (keys >> np.uint64(29))) * np.uint64(0x94D049BB133111EB)


def copies_of(frame: pd.DataFrame) -> Ints:
    """For the first of each set of identical rows, how many there are; for the others, 0.

    Where rows are alike only because their values are few, each counts as a row of its own.
    """
    _, first, counts = np.unique(hashes(frame, 0, True), return_index=True, return_counts=True)
    if len(frame) > MOST_COPIES * len(first):
        return np.ones(len(frame), np.intp)
    copies = np.zeros(len(frame), np.intp)
    copies[first] = counts
    return copies


def members(folds: Ints) -> Iterator[tuple[int, Ints]]:
    """Each fold that has rows here, and which."""
    order, counts = np.argsort(folds.astype(np.uint16), kind="stable"), np.bincount(folds)
    present = np.flatnonzero(counts)
    return zip(present.tolist(), np.split(order, np.cumsum(counts[present])), strict=False)


def fold_summaries(
    blocks: Blocks, terms: Sequence[Term], weights: str | None, split: Split, count: int
) -> list[Summary]:
    """Of the folds below `count`."""
    folds = [EMPTY] * count
    for parts in blocks(partial(_split, terms=terms, weights=weights, split=split, count=count)):
        while parts:
            fold, part = parts.pop()
            folds[fold] = merge(folds[fold], part)
    return folds


def check_size(count: int, thetas: int) -> None:
    if count > MOST_FOLDS or count * thetas**2 > MOST_FOLD_CELLS:
        raise LinregError(f"{count:,} folds are too many for this model: give a smaller --cv")


def training_sets(folds: list[Summary], outside: Summary = EMPTY) -> Iterator[Summary]:
    """For each fold in turn, all the others merged. Halving shares most of the merges."""
    if len(folds) == 1:
        yield outside
        return
    left, right = folds[: len(folds) // 2], folds[len(folds) // 2 :]
    yield from training_sets(left, merge_all([outside, *right]))
    yield from training_sets(right, merge_all([outside, *left]))


def weights_in(frame: pd.DataFrame, column: str | None) -> Floats | None:
    return frame[column].to_numpy() if column else None


def groups_in(frame: pd.DataFrame, column: str) -> tuple[Ints, list[Any]]:
    """Each row's code, and the groups that the codes stand for."""
    codes, groups = pd.factorize(frame[column])
    return codes, groups.tolist()


def _split(
    frame: pd.DataFrame, terms: Sequence[Term], weights: str | None, split: Split, count: int
) -> list[tuple[int, Summary]]:
    block, w = design(frame, terms, names_of(terms)), weights_in(frame, weights)
    parts = ((fold, rows) for fold, rows in members(split(frame)) if fold < count)
    return [(i, summarise(block.take(rows), w if w is None else w[rows])) for i, rows in parts]
