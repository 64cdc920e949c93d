"""The pass that scores the model. It also gathers what folds need, so the file is read less."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

import pandas as pd

from linreg.evaluating.performance import Performance, performance
from linreg.extract import Account, Table, draw_sample, thinned
from linreg.metrics import Residuals, residuals_of
from linreg.model.folds import Folds, merge_into, summarise_folds
from linreg.model.predict import Predictor
from linreg.model.summary import Summary


class BlockScores(NamedTuple):
    model: Performance
    guessing_the_mean: Residuals
    rows: pd.DataFrame | None  # if a sample is being drawn
    folds: dict[int, Summary]


@dataclass
class Findings:
    model: Performance = field(default_factory=Performance)
    guessing_the_mean: Residuals = field(default_factory=Residuals)
    sample: pd.DataFrame = field(default_factory=pd.DataFrame)
    split: Folds | None = None  # that the `summaries` are by
    summaries: dict[int, Summary] = field(default_factory=dict)


@dataclass(frozen=True)
class FirstPass:
    predictor: Predictor
    sample_rows: int = 0
    likely_split: Folds | None = None  # the real one is known only after this pass
    may_thin: bool = False  # whether the sample may depend on how a large table is cut into blocks

    def __call__(self, table: Table) -> tuple[Findings, Account]:
        stride = table.stride(self.sample_rows) if self.may_thin else 1
        return table.scan(partial(self._score_block, stride=stride), self._combine)

    def _score_block(self, frame: pd.DataFrame, stride: int) -> BlockScores:
        model = self.predictor.model
        actual = frame[model.target]
        split = self.likely_split
        return BlockScores(
            performance(actual, self.predictor(frame)),
            residuals_of(actual.to_numpy(), model.schema.target_mean),
            rows=thinned(frame, stride) if self.sample_rows else None,
            folds=summarise_folds(frame, model, split, split.count) if split else {},
        )

    def _combine(self, blocks: Iterable[tuple[BlockScores, int]]) -> Findings:
        found = Findings(split=self.likely_split)

        def frames() -> Iterator[tuple[pd.DataFrame | None, int]]:
            for block, start in blocks:
                found.model += block.model.shifted(start)
                found.guessing_the_mean += block.guessing_the_mean
                merge_into(found.summaries, block.folds)
                yield block.rows, start

        found.sample = draw_sample(frames(), self.sample_rows, self.predictor.model.spec.seed)
        return found
