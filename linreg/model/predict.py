"""Estimates and ranges for a block of rows."""

from collections.abc import Collection, Sequence
from itertools import compress

import numpy as np
import pandas as pd

from linreg.cells.arrays import Floats, Ints, Mask
from linreg.model.best_model import BestModel
from linreg.model.design import Design, FrameRows, SomeRows, design
from linreg.model.least_squares import factor_of
from linreg.model.terms import Rows
from linreg.model.trained import Model, Spread
from linreg.model.unknown import Conditioner
from linreg.workers import all_cores

# Up to so many thetas, a row is multiplied by the whole factor, which keeps the most digits.
NARROW = 60
CELLS_AT_ONCE = 100_000  # of X, written out in full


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
        """(3, m): estimate, lower and upper, which are NaN where there is no range; or (1, m)."""
        return self.estimate(self.rows_of(frame))

    def rows_of(self, frame: pd.DataFrame) -> FrameRows:
        return FrameRows(frame)

    def estimate(self, rows: FrameRows) -> Floats:
        raise NotImplementedError

    @np.errstate(all="ignore")
    def _answer(self, model: Model, question: BlockQuestion) -> Floats:
        ends = model.range(question, self.level) if self.level else None
        found = np.full((3 if self.level else 1, question.X.rows), np.nan)
        for i, fitted in enumerate([model.fitted(question), *(ends or ())]):
            found[i] = model.in_target_units(fitted, question.rows)
        return found


class PlainPredictor(Predictor):
    def __init__(self, model: Model, level: float | None, absent: Collection[str]) -> None:
        super().__init__(model.without(absent) if absent else model, level)
        spread = self.model.spread
        self.leverage = Leverage(spread) if spread and level else None
        if spread:
            self.model = self.model.replace(spread=spread._replace(factor=[]))  # it can be large

    def estimate(self, rows: FrameRows) -> Floats:
        X = design(rows, self.model.terms, list(self.model.thetas))
        return self._answer(self.model, BlockQuestion(rows, X, self.leverage))


class BestPredictor(Predictor):
    """It solves the model once for each pattern of unknown cells."""

    def __init__(self, model: BestModel, level: float | None, absent: Collection[str]) -> None:
        super().__init__(model, level)
        self.whole = model
        self.absent = absent
        self.conditioner: Conditioner | None = None

    def rows_of(self, frame: pd.DataFrame) -> FrameRows:
        """With a blank column for each absent feature."""
        text = pd.Categorical.from_codes(np.zeros(len(frame), int), pd.Index([""], dtype=object))
        absent = [column for column in self.model.features if column.name in self.absent]
        blanks = {column.name: text if column.is_text else np.nan for column in absent}
        rows = FrameRows(frame.assign(**blanks) if blanks else frame)
        implied = self.model.implied_in(rows)
        return FrameRows(rows.frame.assign(**implied)) if implied else rows

    def estimate(self, rows: FrameRows) -> Floats:
        X = design(rows, self.model.terms, list(self.model.thetas))
        cells = self.model.unknown_in(rows)
        for name in self.absent:  # a blank there is unknown, even where blanks were learnt
            cells[name] = rows.is_blank(name)
        unknown = np.column_stack(list(cells.values()))
        if not unknown.any():
            return self._answer(self.model, BlockQuestion(rows, X))
        self.conditioner = self.conditioner or Conditioner(self.whole)
        found = np.empty((3 if self.level else 1, X.rows))
        for members in _alike(unknown):
            names = list(compress(cells, unknown[members[0]]))
            model = self.conditioner.without(names) if names else self.model
            question = BlockQuestion(SomeRows(rows, members), X.take(members))
            found[:, members] = self._answer(model, question)
        return found


def predictor(model: Model, level: float | None = None, absent: Collection[str] = ()) -> Predictor:
    """For tables that lack the `absent` features."""
    if isinstance(model, BestModel):
        return BestPredictor(model, level, absent)
    return PlainPredictor(model, level, absent)


def _alike(flags: Mask) -> list[Ints]:
    """The rows of a matrix, grouped by their pattern."""
    patterns = np.packbits(flags, axis=1)
    order = np.lexsort(patterns.T)
    changes = np.diff(patterns[order], axis=0).any(axis=1)
    return np.split(order, np.flatnonzero(changes) + 1)
