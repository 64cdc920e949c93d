"""What plain and --best models both need in order to answer a whole block of rows at once."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from linreg.arrays import Floats
from linreg.model.design import Design, FrameRows
from linreg.model.least_squares import factor_of
from linreg.model.records import Spread
from linreg.model.terms import Rows
from linreg.model.trained import Model
from linreg.workers import all_cores

# Up to so many thetas, a row is multiplied by the whole factor, which keeps the most digits.
NARROW = 60
CELLS_AT_ONCE = 100_000  # This many cells of X are written out in full at a time.


class Leverage:
    """Computes (x - means)ᵀ(XᵀX)⁻¹(x - means) for each row x of a block, where X is centred."""

    def __init__(self, spread: Spread) -> None:
        self.means = np.array(spread.means)
        self.matrix = factor_of(spread)
        # A row then has few non-zero terms, which are looked up in the inverse.
        if len(self.means) > NARROW:
            with all_cores(len(self.means)):
                self.matrix = self.matrix.T @ self.matrix

    def __call__(self, X: Design) -> Floats:
        if len(self.means) > NARROW:
            return X.quadratic(self.matrix, self.means)
        leverage = np.empty(X.rows)
        step = CELLS_AT_ONCE // (len(self.means) or 1)
        for start in range(0, X.rows, step):
            rows = slice(start, start + step)
            offsets = X.take(rows).matrix().T - self.means[:, None]
            whitened = np.dot(self.matrix, offsets)
            leverage[rows] = (whitened * whitened).sum(axis=0)
        return leverage


class BlockQuestion:
    """A `Question` about a block of rows."""

    def __init__(self, rows: Rows, X: Design, leverage: Leverage | None = None) -> None:
        self.rows = rows
        self.X = X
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
    """Estimates for blocks of rows. With no `level`, it gives no ranges, and is much cheaper."""

    def __init__(self, model: Model, level: float | None) -> None:
        self.model = model
        self.level = level

    def __call__(self, frame: pd.DataFrame) -> Floats:
        """Return a (3, rows) array of estimates, lower ends and upper ends, in the target's units.

        The ends are NaN if the model has no range. With no `level`, it is (1, rows) estimates.
        """
        return self.estimate(self.rows_of(frame))

    def rows_of(self, frame: pd.DataFrame) -> FrameRows:
        """Return the frame wrapped as `FrameRows`, through which terms read its cells."""
        return FrameRows(frame)

    def estimate(self, rows: FrameRows) -> Floats:
        """Return a (3, rows) array of estimates, lower ends and upper ends, in the target's units.

        The ends are NaN if the model has no range. If the predictor has no `level`, it is (1, rows)
        estimates. The `rows` must come from `rows_of`.
        """
        raise NotImplementedError

    def _in_units(self, fitted: list[Any], rows: Rows) -> Floats:
        """Return a (3, rows) array of estimates, lower ends and upper ends, in the target's units.

        `fitted` lists them on the scale that was fitted, and ends that it lacks are NaN. If the
        predictor has no `level`, the result is (1, rows) estimates.
        """
        found = np.empty((3 if self.level else 1, len(fitted[0])))
        found[len(fitted) :] = np.nan
        for i, values in enumerate(fitted):
            found[i] = self.model.in_target_units(values, rows)
        return found
