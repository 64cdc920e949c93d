"""Solve for the chosen terms on every row, from sums that add up over blocks."""

from dataclasses import dataclass, replace
from functools import partial, reduce
from operator import add
from typing import NamedTuple

import numpy as np
import pandas as pd

from linreg.arrays import Floats
from linreg.best.choosing import ROUNDING, Chosen
from linreg.best.scales import TargetScale
from linreg.best.shrinkage import Shrunk, Smoothed, Solver, design_of
from linreg.best.slips import WATCHED_ROWS, Watched, lone_rows
from linreg.extract import join_frames, take_rows
from linreg.model.blocks import Blocks
from linreg.model.design import FrameRows, SparseGram
from linreg.model.terms import Term

ROWS_AT_ONCE = 20_000
RELEARNING_ROUNDS = 4
MUCH_LONGER = 2  # The λs are learnt again if the table has over this many times the sample's rows.


@dataclass(frozen=True)
class NormalSums:
    """What the normal equation needs from some rows. The sums of two sets of rows can be added.

    Below, e is the vector of residuals from the thetas that were fitted to the sample.
    """

    rows: int
    new_gram: SparseGram  # XᵀX, without the sample's rows, whose own XᵀX is already known
    moment: Floats  # Xᵀe
    squares: float  # eᵀe
    total: float  # the sum of the target, in its own units
    lows: dict[str, float]  # by numeric column
    highs: dict[str, float]
    furthest: pd.DataFrame  # the rows with the largest residuals, which include any slips
    residuals: Floats  # the residuals of the `furthest` rows

    def ends(self, column: str) -> Floats:
        """Return the column's lowest and highest value."""
        return np.array([self.lows[column], self.highs[column]])

    def __add__(self, other: "NormalSums") -> "NormalSums":
        residuals = np.append(self.residuals, other.residuals)
        kept = _is_furthest(residuals)
        furthest = take_rows(join_frames([self.furthest, other.furthest]), kept)
        return NormalSums(
            rows=self.rows + other.rows,
            new_gram=self.new_gram + other.new_gram,
            moment=self.moment + other.moment,
            squares=self.squares + other.squares,
            total=self.total + other.total,
            lows={name: min(low, other.lows[name]) for name, low in self.lows.items()},
            highs={name: max(high, other.highs[name]) for name, high in self.highs.items()},
            furthest=furthest,
            residuals=residuals[kept],
        )


class Job(NamedTuple):
    """All that a worker needs to sum up a block."""

    target: str
    terms: list[Term]
    scale: TargetScale
    theta: Floats
    summed: "pd.Index[int]"  # the rows whose XᵀX is already known
    slips: list[int]


class Solved(NamedTuple):
    """The penalised fit to the whole table."""

    solver: Solver
    theta: Floats
    edf: float
    sums: NormalSums
    gram: Floats  # XᵀX, of every row
    slips: list[int]  # the index of the outliers that were left out


def solve_on_every_row(target: str, chosen: Chosen, blocks: Blocks, has_groups: bool) -> Solved:
    """Return the fit of the chosen terms to all the rows of `blocks`, less any mistyped outliers.

    The outliers are judged once, against the whole table. If they are not the ones that the sample
    suggested, the table is read a second time.
    """
    solve = partial(_solve, target, chosen, blocks, has_groups)
    solved = solve(chosen.suspects)
    slips = _slips(target, chosen, solved)
    return solved if slips == solved.slips else solve(slips)


def _solve(
    target: str, chosen: Chosen, blocks: Blocks, has_groups: bool, slips: list[int]
) -> Solved:
    """Return the fit to every row but the `slips`, from one pass over the table."""
    reuses_gram = not chosen.rows.isin(slips).any()
    summed = chosen.rows if reuses_gram else chosen.rows[:0]
    job = Job(target, chosen.terms, chosen.scale, chosen.theta, summed, slips)
    sums = reduce(add, blocks(partial(_sum_block, job=job)))
    gram = sums.new_gram.matrix()
    if reuses_gram:
        gram += chosen.gram

    # Rows outside the sample may hold a rare, expensive category, so the λs are learnt again.
    is_longer = sums.rows > MUCH_LONGER * len(chosen.rows)
    acquitted = set(chosen.suspects) - set(slips)
    relearns = (is_longer or bool(acquitted)) and not has_groups
    parts = list(map(_loosened, chosen.parts)) if relearns else chosen.parts
    if has_groups:  # More rows of the same groups are no more evidence, so the λs grow with them.
        growth = sums.rows / len(chosen.rows)
        parts = [replace(part, lambdas=growth * part.lambdas) for part in parts]
    slopes = np.append(0, chosen.theta[1:])  # the intercept stays in e, which keeps its digits
    moment = sums.moment + gram @ slopes
    for _ in range(RELEARNING_ROUNDS if relearns else 1):
        solver = Solver(gram, parts)
        theta = solver.solve(moment)
        step = theta - slopes
        squares = sums.squares - 2 * step @ sums.moment + step @ gram @ step  # ‖e - X·step‖²
        parts, edf = solver.learn(theta, float(squares), sums.rows)
    theta[0] += chosen.theta[0]
    return Solved(solver, theta, edf, sums, gram, sorted(slips))


def _loosened(part: Shrunk) -> Shrunk:
    """Return the part with its ridge λ lowered to the starting value, if it had grown larger.

    A large λ keeps the thetas so small that the update would never lower it. A curve is returned
    unchanged.
    """
    if isinstance(part, Smoothed):
        return part
    return replace(part, lambdas=np.minimum(part.lambdas, part.guess))


def _slips(target: str, chosen: Chosen, solved: Solved) -> list[int]:
    """Return the sorted index labels of the whole table's mistyped outliers."""
    sums = solved.sums
    rows = sums.furthest
    X = design_of(rows, chosen.terms)
    y = chosen.scale.of(rows[target].to_numpy())
    mean = solved.gram[0] @ solved.theta / sums.rows

    # A row that was left out has no say in any estimate, but it counts among its terms' rows.
    was_fitted = ~rows.index.isin(solved.slips)
    hat = solved.solver.hat(X) * np.outer(was_fitted, was_fitted)
    left_out = X.matrix()[~was_fitted]
    counts = solved.gram.diagonal() + (left_out**2).sum(axis=0)

    watched = Watched(X, y - mean, y - X.times(solved.theta), hat)
    low, high = chosen.scale.of(sums.ends(target))
    total = sums.rows + len(solved.slips)
    lone = lone_rows(watched, counts, total, chosen.scale.is_log, least=ROUNDING * (high - low))
    return sorted(rows.index[lone].tolist())


def _sum_block(frame: pd.DataFrame, job: Job) -> NormalSums:
    """Return a block's sums for the normal equation, with its ranges and its worst-fitted rows.

    The sums are XᵀX, Xᵀe and eᵀe, where e is the residuals from `job.theta`. They leave out the
    outliers in `job.slips`, and XᵀX also leaves out the rows in `job.summed`. The block is worked
    through in slices to save memory.
    """
    starts = range(0, max(len(frame), 1), ROWS_AT_ONCE)
    return reduce(add, (_sum_rows(frame.iloc[i : i + ROWS_AT_ONCE], job) for i in starts))


def _sum_rows(frame: pd.DataFrame, job: Job) -> NormalSums:
    """Return these rows' sums for the normal equation, with their ranges and the worst-fitted rows.

    The sums are XᵀX, Xᵀe and eᵀe, where e is the residuals from `job.theta`. XᵀX leaves out the
    rows in `job.summed`. The outliers in `job.slips` are left out of every sum and range, but may
    be among the worst-fitted rows.
    """
    rows = FrameRows(frame)
    X = design_of(rows, job.terms)
    actual = frame[job.target].to_numpy()
    residuals = job.scale.of(actual) - X.times(job.theta)
    is_counted = ~frame.index.isin(job.slips)
    counted = actual[is_counted]
    lows = np.fmin.reduce(rows.matrix, axis=1, initial=np.inf, where=is_counted)
    highs = np.fmax.reduce(rows.matrix, axis=1, initial=-np.inf, where=is_counted)
    errors = np.where(is_counted, residuals, 0)
    not_yet_summed = np.flatnonzero(is_counted & ~frame.index.isin(job.summed))
    furthest = _is_furthest(residuals)
    return NormalSums(
        rows=len(counted),
        new_gram=X.take(not_yet_summed).sparse_gram(),
        moment=X.against(errors),
        squares=float(errors @ errors),
        total=float(counted.sum()),
        lows=dict(zip(rows.numbers, lows.tolist(), strict=True)),
        highs=dict(zip(rows.numbers, highs.tolist(), strict=True)),
        furthest=take_rows(frame, furthest),
        residuals=residuals[furthest],
    )


def _is_furthest(residuals: Floats) -> np.ndarray:
    """Return a flag for each residual: whether it is among the WATCHED_ROWS largest in size."""
    furthest = np.zeros(len(residuals), bool)
    furthest[np.argsort(-abs(residuals), kind="stable")[:WATCHED_ROWS]] = True
    return furthest
