"""A --best model's estimates and ranges for a block of rows, which may have unknown cells."""

from collections.abc import Collection, Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from linreg.arrays import Floats, Ints, Mask
from linreg.best.model.answer import Answer
from linreg.best.model.trained import BestModel
from linreg.best.model.unknown import Conditioner
from linreg.model.design import Design, FrameRows, SomeRows, combined, design
from linreg.model.questions import BlockQuestion, Predictor
from linreg.model.terms import Rows
from linreg.model.trained import Model
from linreg.workers import cores, threads

MULTIPLIERS_AT_ONCE = 300_000  # patterns of unknown cells times thetas


class PatternQuestion(BlockQuestion):
    """A `Question` about rows that lack different features, so have different multipliers."""

    def __init__(self, rows: Rows, X: Design, patterns: Ints) -> None:
        """Build a question about a block of `rows`, with design matrix X, whose coefficients vary
        by row.

        `patterns` numbers each row's pattern of unknown features, which is the row that it takes
        from a matrix of coefficients.
        """
        super().__init__(rows, X)
        self.patterns = patterns

    def total(self, multipliers: Any) -> Floats:
        intercepts = multipliers[self.patterns, 0]
        return np.asarray(intercepts + self.X.times_each(multipliers[:, 1:], self.patterns))


class BestPredictor(Predictor):
    """Estimates blocks of rows, and solves the model once for each pattern of unknown cells."""

    def __init__(self, model: Model, level: float | None, absent: Collection[str]) -> None:
        assert isinstance(model, BestModel)
        super().__init__(model, level)
        self.whole = model
        self.absent = absent
        self.conditioner: Conditioner | None = None

    def rows_of(self, frame: pd.DataFrame) -> FrameRows:
        """Return the frame's rows with a blank column for each absent feature, and implied dates
        filled in.
        """
        text = pd.Categorical.from_codes(np.zeros(len(frame), int), pd.Index([""], dtype=object))
        absent = [column for column in self.model.features if column.name in self.absent]
        blanks = {column.name: text if column.is_text else np.nan for column in absent}
        rows = FrameRows(frame.assign(**blanks) if blanks else frame)
        implied = self.model.implied_in(rows)
        return FrameRows(rows.frame.assign(**implied)) if implied else rows

    def estimate(self, rows: FrameRows) -> Floats:
        """Return the (3, rows) estimates, lower ends and upper ends; or (1, rows) if no range is
        wanted.
        """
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
            """Return the places of the rows that have this batch of patterns, and their answers."""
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
        """Return an answer's estimates and any ends of ranges as one array, in
        the target's units.
        """
        ends = answer.range(self.level) if self.level else ()
        return self._in_units([answer.estimate, *ends], answer.question.rows)


def _batches(is_bare: Mask, thetas: int) -> Iterator[tuple[Ints, bool]]:
    """Yield pairs of an array of positions in `is_bare` and the flag that all those positions have.

    Each position stands for a pattern of unknown features, and its flag says whether only the date
    and series are known. The more `thetas` the model has, the smaller the batches are.
    """
    size = MULTIPLIERS_AT_ONCE // thetas
    for bare in (False, True):
        numbers = np.flatnonzero(is_bare == bare)
        for start in range(0, len(numbers), size):
            yield numbers[start : start + size], bare
