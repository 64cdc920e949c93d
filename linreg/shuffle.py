"""Shuffled rows for mini-batch descent, from a table that may be larger than memory."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from tempfile import SpooledTemporaryFile
from typing import IO

import numpy as np
import pandas as pd

from linreg.arrays import Floats
from linreg.design import design
from linreg.extract import Table
from linreg.gradient_descent import Rows
from linreg.normalise import Scale, z_scores

PILE_BYTES = 16 << 20  # shuffled in memory at once
STEPS_IN_CHUNK = 256


@dataclass
class Deck:
    """The table's rows, on disk once there are many: numbers, then each category's term."""

    file: IO[bytes]
    scale: Scale
    rows: int
    longest: float  # the greatest |x|² of a z-scored row
    dealt: int = 0

    def chunks(self, size: int, seed: int) -> Iterator[Rows]:
        """Whole batches of `size`, for ever. Each epoch deals every row once, in a new order.

        Short runs of rows are drawn from all over the file into a pile, which is then shuffled.
        """
        random, terms = np.random.default_rng(seed), self.scale.terms
        numeric = [i for i, term in enumerate(terms) if term.level is None]
        width = len(numeric) + len({term.column for term in terms if term.level is not None})
        run = size * max(1, 1024 // (size * width))
        in_pile = max(1, PILE_BYTES // (8 * width * run))
        in_chunk = size * max(1, min(STEPS_IN_CHUNK, 500_000 // (size * len(terms))))
        while True:
            whole = random.permutation(self.rows // run)
            runs = np.append(whole, len(whole))  # the short run is last, so batches stay whole
            for first in range(0, max(1, len(whole)), in_pile):
                drawn = runs[first : first + in_pile + (first + in_pile >= len(whole))]
                data = b"".join(self._read(i, 8 * width * run) for i in drawn.tolist())
                pile = np.frombuffer(data).reshape(-1, width)
                order = random.permutation(len(pile))
                for start in range(0, len(pile), in_chunk):
                    packed = pile[order[start : start + in_chunk]]
                    rows = np.zeros((len(packed), len(terms) + 1))
                    rows[:, numeric] = packed[:, : len(numeric)]
                    np.put_along_axis(rows, packed[:, len(numeric) :].astype(int), 1, axis=1)
                    self.dealt += len(rows)
                    yield z_scores(rows[:, :-1], self.scale)

    def _read(self, run: int, size: int) -> bytes:
        self.file.seek(run * size)
        return self.file.read(size)


@contextmanager
def deck_of(table: Table, scale: Scale) -> Iterator[Deck]:
    with SpooledTemporaryFile(PILE_BYTES) as file:
        longest = 0.0
        for packed, its_longest in table.map(partial(_packed, scale=scale)):
            file.write(packed.tobytes())
            longest = max(longest, its_longest)
        yield Deck(file, scale, table.account.used, longest)


def _packed(frame: pd.DataFrame, scale: Scale) -> tuple[Floats, float]:
    block = design(frame, scale.terms)
    slots = [places[codes] for places, codes in block.groups]
    x = block.numeric[:-1]
    lengths = (((block.numbers[:-1].T - scale.mean[x]) / scale.sd[x]) ** 2).sum(axis=1)
    # A category's z² is (mean/sd)² in the rows outside it, and greater by this much inside.
    outside = np.delete((scale.mean / scale.sd) ** 2, block.numeric).sum()
    inside = np.append((1 - 2 * scale.mean) / scale.sd**2, 0)
    lengths += 1 + outside + sum(inside[slot] for slot in slots)
    return np.column_stack([block.numbers.T, *slots]), float(lengths.max(initial=0))
