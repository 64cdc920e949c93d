"""Cross-validation's folds, as summaries: a fold's training set is the others, merged."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
import pandas as pd

from linreg.arrays import Ints
from linreg.design import design
from linreg.errors import LinregError
from linreg.extract import Table
from linreg.normalise import normalise
from linreg.summary import EMPTY, Summary, merge, merge_all, summarise
from linreg.terms import Term


def members(start: int, rows: int, count: int, seed: int) -> Iterator[tuple[int, Ints]]:
    """Each fold that has rows in this block, and which. `start` usable rows come before it.

    Every run of `count` rows gives one row to each fold, beginning at a random fold. So folds are
    even, as many folds as rows is leave-one-out, and only the seed and the row's number matter.
    """
    run, place = np.divmod(np.arange(start, start + rows, dtype=np.uint64), np.uint64(count))
    mixed = (run + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15) ^ np.uint64(seed)
    for shift, odd in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):  # SplitMix64's hash
        mixed = (mixed ^ (mixed >> np.uint64(shift))) * np.uint64(odd)
    folds = ((place + (mixed >> np.uint64(32))) % np.uint64(count)).astype(np.uint16)
    order = np.argsort(folds, kind="stable")
    present, firsts = np.unique(folds[order], return_index=True)
    return zip(present.tolist(), np.split(order, firsts[1:]), strict=False)


def fold_summaries(table: Table, terms: Sequence[Term], count: int, seed: int) -> list[Summary]:
    if count > 10_000 or count * len(terms) ** 2 > 10**8:
        raise LinregError(f"{count:,} folds are too many for this model: give a smaller --cv")
    folds = [EMPTY] * count
    for parts in table.map_numbered(partial(_split, terms=terms, count=count, seed=seed)):
        for fold, part in parts:
            folds[fold] = merge(folds[fold], part)
    return folds


def training_sets(folds: list[Summary], outside: Summary = EMPTY) -> Iterator[Summary]:
    """For each fold in turn, all the others merged. Halving shares most of the merges."""
    if len(folds) == 1:
        yield outside
        return
    left, right = folds[: len(folds) // 2], folds[len(folds) // 2 :]
    yield from training_sets(left, merge_all([outside, *right]))
    yield from training_sets(right, merge_all([outside, *left]))


def best_ridge(folds: list[Summary], intercept: bool) -> float:
    """The λ, of a grid, with the least squared error on held-out rows."""
    rows = sum(fold.rows for fold in folds)
    if rows < 3:
        raise LinregError("--ridge auto needs at least 3 rows: give a number instead")
    grid = [0.0, *(float(f"{x:.2g}") for x in 10 ** np.arange(-4, np.log10(rows) + 3, 0.125))]
    squares = np.zeros(len(grid))
    for held, train in zip(folds, training_sets(folds), strict=True):
        terms = train.useful(intercept)
        if train.terms[-1] not in terms:
            continue  # its target is constant, and every λ gives the same fit
        (scale, moments), held = normalise(train.of(terms), intercept), held.of(terms)
        # Along the eigenvectors, each λ's solution is a division.
        values, vectors = np.linalg.eigh(moments[1:-1, 1:-1])
        along = np.where(values > 1e-12, vectors.T @ moments[1:-1, -1], 0)[:, None]
        thetas = vectors @ (along / (values.clip(1e-12)[:, None] + np.array(grid) / train.rows))
        weights = np.vstack([-thetas, np.ones(len(grid))]) * (scale.sd[-1] / scale.sd)[:, None]
        bias = (held.mean - scale.mean) @ weights
        squares += (weights * (held.cross @ weights)).sum(axis=0) + held.rows * bias**2
    return grid[int(np.argmin(squares))]


def _split(
    frame: pd.DataFrame, start: int, terms: Sequence[Term], count: int, seed: int
) -> list[tuple[int, Summary]]:
    block = design(frame, terms)
    return [(i, summarise(block.take(rows))) for i, rows in members(start, len(frame), count, seed)]
