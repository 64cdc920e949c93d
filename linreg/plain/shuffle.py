"""Mini-batch and stochastic descent, on shuffled rows from a table that may not fit in memory."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from tempfile import SpooledTemporaryFile
from typing import IO

import numpy as np
import pandas as pd

from linreg import gradient_descent
from linreg.cells.arrays import Floats
from linreg.gradient_descent import Batch
from linreg.model.design import design
from linreg.model.solution import Problem
from linreg.model.summary import Blocks
from linreg.model.trained import Draft
from linreg.normalise import Scale, normalise
from linreg.options import Options
from linreg.plain.descent import (
    EPOCHS_TO_DIVERGE,
    Curvature,
    Descent,
    budget,
    record_path,
    stand_in,
)
from linreg.plain.refinement import in_units, jacobian, share_off

PILE_BYTES = 16 << 20  # shuffled in memory at once
STEPS_IN_CHUNK = 256
BATCH_SIZE = 32
CLOSE_ENOUGH = 2e-3
MOST_EPOCHS = 50_000
RUNAWAY = 1e12  # a z-scored theta that only divergence reaches


@dataclass
class Deck:
    """The table's rows, on disk once there are many, in the form that `_packed` gives them."""

    file: IO[bytes]
    scale: Scale
    rows: int
    weighted: bool
    dense: tuple[int, ...] = ()
    width: int = 0
    weight: float = 0.0  # of an average row
    longest: float = 0.0  # the greatest |x|² of a z-scored row
    dealt: int = 0

    def chunks(self, size: int, seed: int) -> Iterator[Batch]:
        """Whole batches of `size`, for ever. Each epoch deals every row once, in a new order.

        Short runs of rows are drawn from all over the file into a pile, which is then shuffled.
        """
        random, width = np.random.default_rng(seed), self.width
        run = size * max(1, 1024 // (size * width))
        in_pile = max(1, PILE_BYTES // (8 * width * run))
        in_chunk = size * max(1, min(STEPS_IN_CHUNK, 500_000 // (size * len(self.scale.mean))))
        while True:
            whole = random.permutation(self.rows // run)
            runs = np.append(whole, len(whole))  # the short run is last, so batches stay whole
            for first in range(0, max(1, len(whole)), in_pile):
                drawn = runs[first : first + in_pile + (first + in_pile >= len(whole))]
                data = b"".join(self._read(i, 8 * width * run) for i in drawn.tolist())
                pile = np.frombuffer(data).reshape(-1, width)
                order = random.permutation(len(pile))
                for start in range(0, len(pile), in_chunk):
                    yield self._unpacked(pile[order[start : start + in_chunk]])

    def _read(self, run: int, size: int) -> bytes:
        self.file.seek(run * size)
        return self.file.read(size)

    def _unpacked(self, packed: Floats) -> Batch:
        self.dealt += len(packed)
        rows, q = np.zeros((len(packed), len(self.scale.mean) + 1)), len(self.dense)
        rows[:, self.dense] = packed[:, :q]
        places, values = np.hsplit(packed[:, q : self.width - self.weighted], 2)
        np.add.at(rows, (np.arange(len(rows))[:, None], places.astype(int)), values)
        X, y = normalise(rows[:, :-1], self.scale)
        return weighted(X, y, packed[:, -1] / self.weight) if self.weighted else (X, y)


def weighted(X: Floats, y: Floats, weights: Floats | None) -> Batch:
    """Least squares on these rows is weighted least squares on those."""
    if weights is None:
        return X, y
    return X * np.sqrt(weights)[:, None], y * np.sqrt(weights)


def descend_by_rows(
    plan: Descent, problem: Problem, draft: Draft, blocks: Blocks, options: Options
) -> Descent:
    """The textbook's steps with -l, and variance-reduced ones without."""
    assert plan.curvature
    whole, penalty, rows = stand_in(problem.moments), problem.penalty, problem.rows
    size = min(rows, 1 if plan.solver == "sgd" else options.batch_size or BATCH_SIZE)
    with SpooledTemporaryFile(PILE_BYTES) as file:
        deck = _filled(
            Deck(file, problem.scale, rows, bool(draft.spec.weights)), problem, draft, blocks
        )
        limit = plan.curvature.row_limit(size, rows, deck.longest + penalty[-1])
        rate = options.learning_rate or min(plan.rate, limit / 3)
        chunks = deck.chunks(size, options.seed)
        if options.learning_rate:
            thetas = gradient_descent.minibatch(chunks, size, rate, penalty)
        else:
            thetas = gradient_descent.variance_reduced(chunks, size, rate, penalty, whole)
        allowed = budget(size * len(penalty), patient=True)
        steps = min(20_000 + 3 * plan.curvature.steps(rate, 1e-6), allowed)
        most = rows * options.epochs if options.epochs else min(size * steps, rows * MOST_EPOCHS)
        most = min(most, EPOCHS_TO_DIVERGE * size) if plan.diverged else most
        settled = partial(_settled, problem, draft, jacobian(problem, draft), plan.curvature)

        def until_done() -> Iterator[tuple[float, Floats]]:
            for theta in thetas:
                yield deck.dealt / rows, theta
                lost = not abs(theta).max() < RUNAWAY
                if lost or deck.dealt >= most or (not options.epochs and settled(theta)):
                    return

        run = record_path(plan, until_done())
    # Between the rows' limit and the table's, only the run itself tells whether it diverges.
    with np.errstate(all="ignore"):
        first, last = (gradient_descent.cost(*whole, run.path[i][1], penalty) for i in (0, -1))
    diverged = plan.diverged or (rate >= limit and not last <= first)
    per_epoch = math.ceil(rows / size)
    return replace(run, rate=rate, limit=limit, diverged=diverged, steps_per_epoch=per_epoch)


def _settled(
    problem: Problem, draft: Draft, slopes: Floats, curvature: Curvature, theta: Floats
) -> bool:
    """The optimum is no further off than the gradient's length over the least curvature."""
    reach = np.linalg.norm(problem.gradient(theta)) / curvature.least
    error = reach * np.linalg.norm(slopes, axis=1)
    return share_off(error, in_units(theta, problem, draft), slopes) < CLOSE_ENOUGH


def _filled(deck: Deck, problem: Problem, draft: Draft, blocks: Blocks) -> Deck:
    for packed, dense, longest in blocks(
        partial(_packed, draft=draft, scale=deck.scale, names=problem.columns)
    ):
        deck.file.write(packed.tobytes())
        deck.dense, deck.width, deck.longest = dense, packed.shape[1], max(deck.longest, longest)
        deck.weight += packed[:, -1].sum() / deck.rows if deck.weighted else 0
    deck.longest /= deck.weight or 1
    return deck


def _packed(
    frame: pd.DataFrame, draft: Draft, scale: Scale, names: tuple[str, ...]
) -> tuple[Floats, tuple[int, ...], float]:
    """Each row as its numbers, its other terms' places and values, and any weight."""
    block = design(frame, [*draft.terms, draft.goal], names)
    places = [part.columns for part in block.slots]
    values = [part.filled for part in block.slots]
    weights = [frame[draft.spec.weights].to_numpy()] if draft.spec.weights else []
    x = block.dense[:-1]
    lengths = (((block.numbers[:-1].T - scale.mean[x]) / scale.sd[x]) ** 2).sum(axis=1)
    # A category's z² is (mean/sd)² in the rows outside it, and greater by this much inside.
    lengths += 1 + np.delete((scale.mean / scale.sd) ** 2, block.dense).sum()
    mean, sd = np.append(scale.mean, 0), np.append(scale.sd, np.inf)
    for at, value in zip(places, values, strict=True):
        lengths += value * (value - 2 * mean[at]) / sd[at] ** 2
    longest = float((lengths * weights[0] if weights else lengths).max(initial=0))
    packed = np.column_stack([block.numbers.T, *places, *values, *weights])
    return packed, tuple(block.dense), longest
