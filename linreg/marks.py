"""How a set of estimates fared: its errors, its worst rows, and how often its ranges held."""

from dataclasses import dataclass
from typing import NamedTuple

import pandas as pd

from linreg.arrays import Floats
from linreg.extract.account import Account
from linreg.metrics import Errors, errors_of

WORST_ROWS = 3


class Miss(NamedTuple):
    source: int
    line: int
    actual: float
    estimate: float


@dataclass(frozen=True)
class Marks:
    """How one set of estimates fared, over one block or many."""

    errors: Errors = Errors()  # noqa: RUF009 (frozen)
    worst: tuple[Miss, ...] = ()
    inside: int = 0  # rows within their range
    ranged: int = 0  # rows that had one


def marked(frame: pd.DataFrame, actual: Floats, estimates: Floats) -> Marks:
    misses, worst = abs(actual - estimates), []
    for _ in range(min(WORST_ROWS, len(misses))):
        row = int(misses.argmax())
        worst.append(Miss(0, int(frame.index[row]), float(actual[row]), float(estimates[row])))
        misses[row] = -1
    return Marks(errors_of(actual, estimates), tuple(worst))


def added(total: Marks, block: Marks, account: Account) -> Marks:
    """Add the block that was read last, whose lines count from its own start."""
    source, lines_above, _ = account.blocks[-1]
    placed = (miss._replace(source=source, line=lines_above + miss.line) for miss in block.worst)
    worst = sorted([*total.worst, *placed], key=lambda miss: -abs(miss.actual - miss.estimate))
    return Marks(
        total.errors + block.errors,
        tuple(worst[:WORST_ROWS]),
        total.inside + block.inside,
        total.ranged + block.ranged,
    )
