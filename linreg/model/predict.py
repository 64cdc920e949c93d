"""Estimates and ranges for a block of rows."""

from collections.abc import Collection, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from linreg.arrays import Floats, Ints, Mask
from linreg.model.best_answer import Answer
from linreg.model.best_model import BestModel
from linreg.model.design import Design, FrameRows, SomeRows, combined, design
from linreg.model.least_squares import factor_of
from linreg.model.terms import Rows
from linreg.model.trained import Model, Spread
from linreg.model.unknown import Conditioner
from linreg.workers import all_cores, cores, threads

# Up to so many thetas, a row is multiplied by the whole factor, which keeps the most digits.
NARROW = 60
MULTIPLIERS_AT_ONCE = 300_000  # patterns of unknown cells times thetas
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


class PatternQuestion(BlockQuestion):
    """A `Question` about rows that lack different features, so have different multipliers."""

    def __init__(self, rows: Rows, X: Design, patterns: Ints) -> None:
        """`patterns` says which row of a matrix of multipliers each row takes."""
        super().__init__(rows, X)
        self.patterns = patterns

    def total(self, multipliers: Any) -> Floats:
        intercepts = multipliers[self.patterns, 0]
        return np.asarray(intercepts + self.X.times_each(multipliers[:, 1:], self.patterns))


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

    def _in_units(self, fitted: list[Any], rows: Rows) -> Floats:
        """Return the estimates and any ends of their ranges as one array, in the target's units."""
        found = np.full((3 if self.level else 1, len(fitted[0])), np.nan)
        for i, values in enumerate(fitted):
            found[i] = self.model.in_target_units(values, rows)
        return found


class PlainPredictor(Predictor):
    def __init__(self, model: Model, level: float | None, absent: Collection[str]) -> None:
        super().__init__(model.without(absent) if absent else model, level)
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
            return self._found(self.whole.answer(BlockQuestion(rows, X)))
        if not self.conditioner:
            lacking = [name for name, flags in cells.items() if flags.any()]
            self.conditioner = Conditioner(self.whole, lacking)
        conditioner = self.conditioner
        numbers = combined(list(np.packbits(unknown, axis=1).T))
        patterns = np.zeros((numbers.max() + 1, len(cells)), bool)
        patterns[numbers] = unknown

        def answer(batch: Ints, is_bare: bool) -> tuple[Ints, Floats]:
            """Return the rows that have these patterns, and their answers."""
            members = np.flatnonzero(np.isin(numbers, batch))
            which = batch.searchsorted(numbers[members])
            solved = conditioner.multipliers(patterns[batch], is_bare)
            solved = solved._replace(
                unknown_variance=solved.unknown_variance[which],
                unknown_variance_ahead=solved.unknown_variance_ahead[which],
            )
            own_X = X if len(members) == X.rows else X.take(members)
            question = PatternQuestion(SomeRows(rows, members), own_X, which)
            return members, self._found(conditioner.model_for(is_bare).answer(question, solved))

        batches = list(_batches(conditioner.is_bare(patterns), len(X.names)))
        found = np.empty((3 if self.level else 1, X.rows))
        with threads(min(cores(), len(batches))) as pool:
            for members, own in pool.run(partial(answer, *batch) for batch in batches):
                found[:, members] = own
        return found

    @np.errstate(all="ignore")
    def _found(self, answer: Answer) -> Floats:
        ends = answer.range(self.level) if self.level else ()
        return self._in_units([answer.estimate, *ends], answer.question.rows)


def predictor(model: Model, level: float | None = None, absent: Collection[str] = ()) -> Predictor:
    """For tables that lack the `absent` features."""
    if isinstance(model, BestModel):
        return BestPredictor(model, level, absent)
    return PlainPredictor(model, level, absent)


def _batches(is_bare: Mask, thetas: int) -> Iterator[tuple[Ints, bool]]:
    """Yield the numbers of a few patterns that share a forecast, and whether it is the bare one."""
    size = MULTIPLIERS_AT_ONCE // thetas
    for bare in (False, True):
        numbers = np.flatnonzero(is_bare == bare)
        for start in range(0, len(numbers), size):
            yield numbers[start : start + size], bare
