"""Estimates and ranges for a block of rows."""

from collections.abc import Collection

import numpy as np

from linreg.arrays import Floats
from linreg.model.design import FrameRows, design
from linreg.model.questions import BlockQuestion, Leverage, Predictor
from linreg.model.trained import Model
from linreg.model.unknown import without


class PlainPredictor(Predictor):
    """Estimates blocks of rows with a plain model."""

    def __init__(self, model: Model, level: float | None, absent: Collection[str]) -> None:
        super().__init__(without(model, absent) if absent else model, level)
        spread = self.model.spread
        self.leverage = Leverage(spread) if spread and level else None
        if spread:
            self.model = self.model.replace(spread=spread._replace(factor=[]))  # it can be large

    @np.errstate(all="ignore")
    def estimate(self, rows: FrameRows) -> Floats:
        X = design(rows, self.model.terms, list(self.model.thetas))
        question = BlockQuestion(rows, X, self.leverage)
        ends = self.model.range(question, self.level) if self.level else None
        return self._in_units([self.model.fitted(question), *(ends or ())], rows)


def predictor(model: Model, level: float | None = None, absent: Collection[str] = ()) -> Predictor:
    """Return a function from a frame of rows to an array of estimates, in the target's units.

    The array is (3, rows): the estimates, and the lower and upper ends of ranges that hold with the
    probability `level`. If `level` is None it is (1, rows), with only the estimates. `absent` names
    the features that the frames lack.
    """
    if model.best:
        from linreg.best.model.predictor import BestPredictor

        return BestPredictor(model, level, absent)
    return PlainPredictor(model, level, absent)
