"""Estimates and ranges for a block of rows."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from linreg.cells.arrays import Floats
from linreg.model.design import Design, FrameRows, design
from linreg.model.least_squares import factor_of
from linreg.model.trained import Model, Spread
from linreg.workers import all_cores

NARROW = 60  # thetas, up to which a row is multiplied by the whole factor
CACHE_CELLS = 100_000  # worked on at once, so that they stay in the processor's cache


class Leverage:
    """(x - means)ᵀ (XᵀX)⁻¹ (x - means), for the rows x of any block."""

    def __init__(self, spread: Spread) -> None:
        self.means = np.array(spread.means)
        self.matrix = factor_of(spread)
        if len(self.means) > NARROW:  # then few terms are in a row: look those up in the inverse
            with all_cores(len(self.means)):
                self.matrix = self.matrix.T @ self.matrix

    def __call__(self, X: Design) -> Floats:
        if len(self.means) > NARROW:
            return X.quadratic(self.matrix, self.means)
        leverage = np.empty(X.rows)
        step = CACHE_CELLS // (len(self.means) or 1)
        for start in range(0, X.rows, step):
            rows = slice(start, start + step)
            offsets = X.take(rows).matrix().T - self.means[:, None]
            whitened = np.dot(self.matrix, offsets)
            leverage[rows] = (whitened * whitened).sum(axis=0)
        return leverage


class BlockQuestion:
    """A `Question` about a block of rows."""

    def __init__(self, model: Model, frame: pd.DataFrame, leverage: Leverage | None) -> None:
        self.rows = FrameRows(frame)
        self.X = design(self.rows, model.terms, list(model.thetas))
        self._leverage = leverage
        self._totals: dict[tuple[float, ...], Floats] = {}  # the range asks for the estimate again

    def total(self, multipliers: Sequence[float]) -> Floats:
        key = tuple(multipliers)
        if key not in self._totals:
            self._totals[key] = self.X.times(np.array(multipliers[1:])) + multipliers[0]
        return self._totals[key]

    def leverage(self) -> Floats:
        assert self._leverage
        return self._leverage(self.X)


class Predictor:
    """A model in arrays. With no `level`, it gives no ranges, and is much cheaper."""

    def __init__(self, model: Model, level: float | None = None) -> None:
        self.model = model
        self.level = level
        self.leverage = None
        spread = model.spread
        if spread:
            self.leverage = Leverage(spread) if level else None
            self.model = model.replace(spread=spread._replace(factor=[]))  # it can be large

    @np.errstate(all="ignore")
    def __call__(self, frame: pd.DataFrame) -> Floats:
        """(3, m): estimate, lower and upper, which are NaN where there is no range; or (1, m)."""
        model = self.model
        question = BlockQuestion(model, frame, self.leverage)
        ends = model.range(question, self.level) if self.level else None
        found = np.full((3 if self.level else 1, len(frame)), np.nan)
        for i, fitted in enumerate([model.fitted(question), *(ends or ())]):
            found[i] = model.in_target_units(fitted, question.rows)
        return found
