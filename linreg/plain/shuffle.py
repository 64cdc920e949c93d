"""Run mini-batch and stochastic descent on shuffled rows, from a table that may not fit in memory.

The rows are packed into a temporary file. Each epoch reads short "runs" of rows from all over it,
in random order, into "piles" that fit in memory. A pile is shuffled, and then cut into "chunks" of
whole batches.
"""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from tempfile import SpooledTemporaryFile
from typing import IO, NamedTuple

import numpy as np
import pandas as pd

from linreg import gradient_descent
from linreg.arrays import Floats, Ints
from linreg.gradient_descent import Batch
from linreg.model.blocks import Blocks
from linreg.model.design import Design, design
from linreg.model.solution import Problem
from linreg.model.trained import Draft
from linreg.normalise import Scale, normalise
from linreg.options import Options
from linreg.plain.descent import (
    EPOCHS_TO_DIVERGE,
    Curvature,
    Descent,
    Step,
    budget,
    equivalent_rows,
    record_path,
)
from linreg.plain.refinement import in_units, jacobian, share_off

CELL_BYTES = 8
# This many cells are read at once: few enough to mix well, and enough to be quick.
RUN_CELLS = 1024
PILE_BYTES = 16 << 20  # shuffled in memory at once
STEPS_IN_CHUNK = 256  # This many steps pass between two checks on whether the run has settled.
CELLS_IN_CHUNK = 500_000  # once unpacked, so that a wide model's chunk stays small
BATCH_SIZE = 32
# A run stops within this share of each theta, well inside the 1% that is promised.
CLOSE_ENOUGH = 2e-3
SPARE_STEPS = 20_000  # Any run is allowed this many steps, on top of what its curvature calls for.
MOST_EPOCHS = 50_000
RUNAWAY = 1e12  # a z-scored theta that only divergence reaches


class PackedBlock(NamedTuple):
    """A block's rows without one-hot columns.

    Each row holds its dense terms and target, the columns of its sparse entries, their values, and
    any weight.
    """

    rows: Floats
    dense_places: tuple[int, ...]  # of the dense terms and the target
    longest: float  # the greatest |x|² of a z-scored row, times its weight


@dataclass
class Deck:
    """The table's rows, packed as in a PackedBlock, and on disk once there are many."""

    file: IO[bytes]
    scale: Scale
    rows: int
    weighted: bool
    dense_places: tuple[int, ...] = ()
    width: int = 0  # of a packed row
    mean_weight: float = 0.0
    longest: float = 0.0  # the greatest |x|² of a z-scored row
    dealt: int = 0  # how many rows have been served, over all the epochs so far

    def fill(self, blocks: Iterable[PackedBlock]) -> None:
        """Write the packed blocks to the file, and note their layout, mean weight
        and longest row.
        """
        for block in blocks:
            self.file.write(block.rows.tobytes())
            self.dense_places = block.dense_places
            self.width = block.rows.shape[1]
            self.longest = max(self.longest, block.longest)
            if self.weighted:
                self.mean_weight += block.rows[:, -1].sum() / self.rows
        self.longest /= self.mean_weight or 1

    def chunks(self, size: int, seed: int) -> Iterator[Batch]:
        """Yield z-scored (X, y) chunks of whole batches, for ever.

        Each epoch has every row, in a new order.
        """
        random = np.random.default_rng(seed)
        batches_that_fit = CELLS_IN_CHUNK // (size * len(self.scale.mean))
        rows_in_chunk = size * max(1, min(STEPS_IN_CHUNK, batches_that_fit))
        while True:
            for pile in self._piles(size, random):
                order = random.permutation(len(pile))
                for start in range(0, len(pile), rows_in_chunk):
                    yield self._deal(pile[order[start : start + rows_in_chunk]])

    def _piles(self, size: int, random: np.random.Generator) -> Iterator[Floats]:
        """Yield one epoch's rows, still packed as in the file, in (rows, width) arrays that fit in
        memory.

        Each array is made of runs of consecutive rows, drawn at random from all over the file.
        """
        rows_in_run = size * max(1, RUN_CELLS // (size * self.width))
        run_bytes = CELL_BYTES * self.width * rows_in_run
        runs_in_pile = max(1, PILE_BYTES // run_bytes)
        full_runs = self.rows // rows_in_run
        runs = random.permutation(full_runs)
        for first in range(0, max(1, full_runs), runs_in_pile):
            drawn = runs[first : first + runs_in_pile].tolist()
            if first + runs_in_pile >= full_runs:
                drawn.append(full_runs)  # the short run is last, so batches stay whole
            data = b"".join(self._read(run, run_bytes) for run in drawn)
            yield np.frombuffer(data).reshape(-1, self.width)

    def _read(self, run: int, run_bytes: int) -> bytes:
        self.file.seek(run * run_bytes)
        return self.file.read(run_bytes)

    def _deal(self, packed: Floats) -> Batch:
        """Return packed rows unpacked into a z-scored, weighted X and y, and count
        them as served.
        """
        count = len(packed)
        self.dealt += count
        rows = np.zeros((count, len(self.scale.mean) + 1))  # the last is for levels with no theta
        slots_start = len(self.dense_places)
        slots_end = -1 if self.weighted else None
        rows[:, self.dense_places] = packed[:, :slots_start]
        places, values = np.hsplit(packed[:, slots_start:slots_end], 2)
        np.add.at(rows, (np.arange(count)[:, None], places.astype(int)), values)
        X, y = normalise(rows[:, :-1], self.scale)
        weights = packed[:, -1] / self.mean_weight if self.weighted else None
        return weighted(X, y, weights)


def weighted(X: Floats, y: Floats, weights: Floats | None) -> Batch:
    """Return X and y with each row multiplied by the root of its weight, or unchanged with no
    weights.

    Ordinary least squares on the result is weighted least squares on the original.
    """
    if weights is None:
        return X, y
    roots = np.sqrt(weights)
    return X * roots[:, None], y * roots


def descend_by_rows(
    plan: Descent, problem: Problem, draft: Draft, blocks: Blocks, options: Options
) -> Descent:
    """Return the descent after running it on mini-batches or single rows, with its path and its
    rate.

    With -l it takes the textbook's steps, and otherwise variance-reduced ones.
    """
    assert plan.curvature
    whole = equivalent_rows(problem.moments)
    penalty = problem.penalty
    rows = problem.rows
    size = 1 if plan.solver == "sgd" else min(rows, options.batch_size or BATCH_SIZE)
    with SpooledTemporaryFile(PILE_BYTES) as file:
        deck = Deck(file, problem.scale, rows, weighted=bool(draft.spec.weights))
        deck.fill(blocks(partial(_pack, draft=draft, scale=problem.scale, names=problem.columns)))
        limit = plan.curvature.row_limit(size, rows, deck.longest + penalty[-1])
        rate = options.learning_rate or min(plan.rate, limit / 3)  # noisy steps need a wide margin
        chunks = deck.chunks(size, options.seed)
        if options.learning_rate:
            thetas = gradient_descent.minibatch(chunks, size, rate, penalty)
        else:
            thetas = gradient_descent.variance_reduced(chunks, size, rate, penalty, whole)

        if options.epochs:
            most_dealt = rows * options.epochs
        else:
            # Three times the steps in which batch descent would gain six digits.
            wanted = SPARE_STEPS + 3 * plan.curvature.steps(rate, shrink=1e-6)
            steps = min(wanted, budget(size * len(penalty), patient=True))
            most_dealt = min(size * steps, rows * MOST_EPOCHS)
        if plan.diverged:  # so many steps show it, though a chunk is always finished
            most_dealt = min(most_dealt, EPOCHS_TO_DIVERGE * size)
        is_settled = partial(_is_settled, problem, draft, jacobian(problem, draft), plan.curvature)

        def until_done() -> Iterator[Step]:
            for theta in thetas:
                yield deck.dealt / rows, theta
                has_run_away = not abs(theta).max() < RUNAWAY  # so has a NaN
                if has_run_away or deck.dealt >= most_dealt:
                    return
                if not options.epochs and is_settled(theta):
                    return

        run = record_path(plan, until_done())

    # Between the rows' limit and the table's, only the run itself tells whether it diverges.
    with np.errstate(all="ignore"):
        first_cost = gradient_descent.cost(*whole, np.zeros_like(run.theta), penalty)
        last_cost = gradient_descent.cost(*whole, run.theta, penalty)
    diverged = plan.diverged or (rate >= limit and not last_cost <= first_cost)
    per_epoch = math.ceil(rows / size)
    return run._replace(rate=rate, limit=limit, diverged=diverged, steps_per_epoch=per_epoch)


def _is_settled(
    problem: Problem, draft: Draft, sensitivity: Floats, curvature: Curvature, theta: Floats
) -> bool:
    """Return whether every reported theta surely has a relative error under CLOSE_ENOUGH.

    The optimum is no further off than the gradient's length over the least curvature.
    """
    reach = np.linalg.norm(problem.gradient(theta)) / curvature.least
    error = reach * np.linalg.norm(sensitivity, axis=1)
    return share_off(error, in_units(theta, problem, draft), sensitivity) < CLOSE_ENOUGH


def _pack(frame: pd.DataFrame, draft: Draft, scale: Scale, names: tuple[str, ...]) -> PackedBlock:
    block = design(frame, [*draft.terms, draft.goal], names)
    places = [slot.columns for slot in block.slots]
    values = [slot.filled for slot in block.slots]
    parts = [block.numbers.T, *places, *values]
    lengths = _squared_lengths(block, places, values, scale)
    if draft.spec.weights:
        weights = frame[draft.spec.weights].to_numpy()
        parts.append(weights)
        lengths *= weights
    longest = float(lengths.max(initial=0))
    return PackedBlock(np.column_stack(parts), tuple(block.dense_places), longest)


def _squared_lengths(
    block: Design, places: list[Ints], values: list[Floats], scale: Scale
) -> Floats:
    """Return each z-scored row's ‖x‖², without making its one-hot columns."""
    dense = block.dense_places[:-1]  # the last is the target
    squares = ((block.numbers[:-1].T - scale.mean[dense]) / scale.sd[dense]) ** 2
    lengths: Floats = squares.sum(axis=1)

    # Count the leading 1, and every category as if the row were outside it: z² is (mean/sd)².
    outside = np.delete((scale.mean / scale.sd) ** 2, block.dense_places)
    lengths += 1 + outside.sum()

    # Then add the difference for those that it is in. A level with no theta adds nothing.
    mean = np.append(scale.mean, 0)
    sd = np.append(scale.sd, np.inf)
    for at, value in zip(places, values, strict=True):
        lengths += value * (value - 2 * mean[at]) / sd[at] ** 2
    return lengths
