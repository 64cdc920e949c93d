"""Estimates and ranges for a block of rows."""

from collections.abc import Sequence
from itertools import combinations_with_replacement

import numpy as np
import pandas as pd

from linreg.cells.arrays import Floats
from linreg.model import Model, Spread
from linreg.model.design import Block, Design, design
from linreg.model.ranges import in_target_units, with_range
from linreg.workers import all_cores

NARROW = 60  # thetas, up to which a row is multiplied by the whole factor
CACHE_CELLS = 100_000


class Predictor:
    """A model in arrays. With no `level`, it gives no ranges, and is much cheaper."""

    def __init__(self, model: Model, level: float | None = None) -> None:
        spread = model.spread if level else None
        self.model = model._replace(spread=spread and spread._replace(factor=[]))
        self.level, self.names = level, list(model.thetas)
        self.matrix = factor_of(spread) if spread else np.zeros((0, 0))
        if spread and len(self.names) > NARROW:  # then few terms are in a row: look those up
            with all_cores(len(self.names)):
                self.matrix = self.matrix.T @ self.matrix

    @np.errstate(all="ignore")
    def __call__(self, frame: pd.DataFrame) -> Floats:
        """(3, m): estimate, lower and upper, which are NaN where there is no range; or (1, m)."""
        model, rows = self.model, Block(frame)
        block = design(frame, model.terms, self.names)
        total = middle = _total(block, model.multipliers)
        leverage = None
        if spread := model.spread:
            middle = _total(block, spread.least_squares) if spread.least_squares else total
            leverage = self.leverage(block)
        found = np.empty((3 if self.level else 1, len(frame)))
        parts = with_range(model, rows, total, middle, leverage, self.level or 0.5)
        for into, part in zip(found, parts, strict=False):
            into[:] = np.nan if part is None else in_target_units(model, rows, part)
        return found

    def leverage(self, block: Design) -> Floats:
        means = np.array(self.model.spread.means if self.model.spread else [])
        if len(means) > NARROW:
            return quadratic(block, self.matrix, means)
        leverage, step = np.empty(block.rows), CACHE_CELLS // (len(means) or 1)
        for start in range(0, block.rows, step):
            rows = slice(start, start + step)
            offsets = np.dot(self.matrix, block.take(rows).matrix().T - means[:, None])
            leverage[rows] = (offsets * offsets).sum(axis=0)
        return leverage


def factor_of(spread: Spread) -> Floats:
    factor = np.zeros((len(spread.factor), len(spread.means)))
    for into, row in zip(factor, spread.factor, strict=True):
        into[: len(row)] = row
    return factor


def quadratic(block: Design, matrix: Floats, centre: Floats) -> Floats:
    """(x - centre)ᵀ matrix (x - centre) for each row x, at the cost of its non-zero terms."""
    dense, p = block.dense, len(centre)
    numbers, rest = block.numbers - centre[dense, None], centre.astype(matrix.dtype)
    rest[dense] = 0
    pull, across = matrix @ rest, matrix[dense]
    total = ((across[:, dense] @ numbers - 2 * pull[dense, None]) * numbers).sum(axis=0)
    parts = []
    for places, codes, values in block.sparse:
        at = places[codes]
        x, at = (at < p) * (1.0 if values is None else values), at % p
        total += 2 * x * ((across[:, at] * numbers).sum(axis=0) - pull[at])
        parts.append((at, x))
    for (i, x), (j, y) in combinations_with_replacement(parts, 2):
        total += (1 if i is j else 2) * x * y * matrix.take(i * p + j)
    return np.asarray(total + rest @ pull).clip(min=0)


def _total(block: Design, multipliers: Sequence[float]) -> Floats:
    return block.times(np.array(multipliers[1:])) + multipliers[0]
