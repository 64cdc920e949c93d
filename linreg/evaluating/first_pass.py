"""The pass that scores the models. It also gathers what folds need, so the file is read less."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import pandas as pd

from linreg.evaluating.performance import Contest, Estimator, Performance, contest
from linreg.evaluating.shared_rows import View
from linreg.extract import Account, Table, draw_sample, thinned
from linreg.metrics import Residuals, residuals_of
from linreg.model.folds import Folds, merge_into, summarise_folds
from linreg.model.summary import Summary
from linreg.model.trained import Model

NO_ROWS = pd.DataFrame()


class Entrant(NamedTuple):
    """A model that is being scored."""

    model: Model
    view: View
    estimator: Estimator  # of the shared rows
    sums_folds: bool  # whether the first pass is to summarise its terms, fold by fold


class Findings(NamedTuple):
    """What the pass found in one block, or in the whole table.

    Each list has an item for each model.
    """

    contest: Contest
    guessing_the_mean: list[Residuals]
    summaries: list[dict[int, Summary]]  # by fold of the likely split, or empty
    sample: pd.DataFrame  # It is empty if none is needed.


@dataclass(frozen=True)
class ScoringPass:
    """The first pass over the table.

    Calling it returns its findings and the account of the rows.
    """

    entrants: list[Entrant]
    target: str
    cluster: str | None  # the column that groups rows whose errors are correlated
    likely_split: Folds  # The real one is known only after this pass.
    sample_rows: int = 0
    may_thin: bool = False  # whether the sample may depend on how a large table is cut into blocks

    def __call__(self, table: Table) -> tuple[Findings, Account]:
        stride = table.stride(self.sample_rows) if self.may_thin and self.sample_rows else 1
        return table.scan(partial(self._score_block, stride=stride), self._combine)

    def _score_block(self, frame: pd.DataFrame, stride: int) -> Findings:
        """Return the `Findings` for one block of rows.

        For each model they have its errors, the errors of always guessing its training mean, and
        any sufficient statistics by fold. If a sample is wanted, they also have one row from every
        `stride`.
        """
        actual = frame[self.target].to_numpy()
        split = self.likely_split
        estimators = [entrant.estimator for entrant in self.entrants]
        guesses = []
        summaries = []
        for model, view, _, sums_folds in self.entrants:
            guesses.append(residuals_of(actual, model.schema.target_mean))
            own = summarise_folds(view(frame), model, split, split.count) if sums_folds else {}
            summaries.append(own)
        scored = contest(frame, estimators, self.target, self.cluster)
        sample = thinned(frame, stride) if self.sample_rows else NO_ROWS
        return Findings(scored, guesses, summaries, sample)

    def _combine(self, blocks: Iterable[tuple[Findings, int]]) -> Findings:
        """Return the whole table's `Findings`: the blocks' errors and statistics by fold, added up.

        Any sample is drawn from the blocks' samples. Each block comes with its starting position,
        by which its worst rows get their file and line.
        """
        total: Contest | None = None
        guesses = [Residuals() for _ in self.entrants]
        summaries: list[dict[int, Summary]] = [{} for _ in self.entrants]

        def samples() -> Iterator[tuple[pd.DataFrame | None, int]]:
            nonlocal total
            for block, start in blocks:
                scored = block.contest.shifted(start)
                total = total + scored if total else scored
                for i, own in enumerate(summaries):
                    guesses[i] += block.guessing_the_mean[i]
                    merge_into(own, block.summaries[i])
                yield block.sample if self.sample_rows else None, start

        seed = max(entrant.model.spec.seed for entrant in self.entrants)
        sample = draw_sample(samples(), self.sample_rows, seed)
        nothing = Contest([Performance() for _ in self.entrants], None)
        return Findings(total or nothing, guesses, summaries, sample)
