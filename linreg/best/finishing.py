"""Turn a choice of terms into a model: solve it on every row, and give it means and ranges.

The trial's models and the one that is saved are all finished here, so they estimate alike.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from linreg.arrays import Floats
from linreg.best.calibrating import Calibration, calibrate
from linreg.best.candidates import COMMON_SHARE
from linreg.best.choosing import Chosen
from linreg.best.imputation import imputation_sums
from linreg.best.model.records import Best
from linreg.best.model.trained import BestModel
from linreg.best.shrinkage import places_of
from linreg.best.solving import NormalSums, Solved, solve_on_every_row
from linreg.best.terms.curve import Curve
from linreg.cells.column import Column
from linreg.model.blocks import Blocks
from linreg.model.design import FrameRows
from linreg.model.folds import copies_of
from linreg.model.records import Equation
from linreg.model.terms import Term, names_of
from linreg.model.terms.category import Category
from linreg.model.timeline import Timeline
from linreg.model.trained import Draft

# These four are tuned. A blank, or unseen text, needs at least this many rows to be learnt.
COMMON_ROWS = 5
ROOM_BEYOND = 0.5  # An estimate may pass either end of the target's range by this share of it.
CLEAR_RISE = 2.0  # A curve is extrapolated only if it rises by this many residual deviations,
STRAIGHT = 0.99  # and if a straight line through its knots has this R².


class Finished(NamedTuple):
    """A complete model without forecasts, and the outliers that were left out of it."""

    model: BestModel  # It has no forecasts yet.
    slips: list[int]  # the positions of the rows that were left out as mistyped


def finish(
    draft: Draft,
    chosen: Chosen,
    sample: pd.DataFrame,
    blocks: Blocks,
    timelines: list[Timeline],
    tried: "pd.Series[float] | None" = None,
) -> Finished:
    """Return the model with the chosen terms, solved on every row of `blocks`, and its outliers.

    Its ranges are sized on the `sample`. If the trial's estimates of those rows are given as
    `tried`, the ranges are widened to match their errors.
    """
    groups = draft.group_only_column
    solved = solve_on_every_row(draft.target, chosen, blocks, has_groups=bool(groups))
    copies = pd.Series(copies_of(sample), sample.index)
    rows = FrameRows(sample[copies > 0].drop(solved.slips, errors="ignore"))
    calibration = calibrate(draft, chosen, solved, rows, copies, tried)
    model = _model(draft, chosen, solved, calibration, timelines)
    model = _with_learnt_gaps(model, rows, draft.features)
    sums = imputation_sums(model, chosen.parts, solved.gram)
    return Finished(model.replace(sums=sums), solved.slips)


def _model(
    draft: Draft,
    chosen: Chosen,
    solved: Solved,
    calibration: Calibration,
    timelines: list[Timeline],
) -> BestModel:
    """Return the model that is assembled from the solution and its calibration."""
    scale = chosen.scale
    sums = solved.sums
    low, high = scale.of(sums.ends(draft.target)).tolist()
    # On a log there is no room beyond the range, because exp would multiply any excess.
    room = 0.0 if scale.is_log else ROOM_BEYOND * (high - low)
    low -= room
    if calibration.misses.floor is not None:
        low = max(low, calibration.misses.floor)
    best = Best(
        shift=scale.shift or None,
        low=low,
        high=high + room,
        drifts=dict(_drifts(chosen, solved.theta)),
        shares=chosen.shares,
        means=(solved.gram[0, 1:] / sums.rows).tolist(),
        freedom=solved.edf,
        misses=calibration.misses,
        most_smearing=calibration.most_smearing,
    )
    equation = Equation(
        theta0=float(solved.theta[0]) + calibration.offset,
        thetas=dict(zip(names_of(chosen.terms), solved.theta[1:].tolist(), strict=True)),
        logged=scale.is_log and not scale.shift,
        rows_used=sums.rows,
    )
    draft = draft.with_schema(
        features=_features(draft.features, chosen.terms, sums, timelines),
        terms=chosen.terms,
        target_mean=sums.total / sums.rows,
        target_low=sums.lows[draft.target],
    )
    return BestModel(draft, equation, best)


def _drifts(chosen: Chosen, theta: Floats) -> Iterator[tuple[str, float]]:
    """Yield (column, slope) for each curve that is a clear straight line.

    Estimates follow these slopes beyond the column's training range.
    """
    for part, at in zip(chosen.parts, places_of(chosen.parts), strict=True):
        curve = part.term
        if not isinstance(curve, Curve) or curve.of_text:
            continue
        x = np.array(curve.knots) - curve.knots[-1]
        heights = theta[at][: len(x)]
        if len(x) > 2 and np.ptp(heights) > CLEAR_RISE * chosen.noise_sd:
            correlation = np.corrcoef(x, heights)[0, 1]
            if correlation**2 > STRAIGHT:
                yield curve.column, float(correlation * heights.std() / x.std())


def _features(
    columns: list[Column], terms: list[Term], sums: NormalSums, timelines: list[Timeline]
) -> list[Column]:
    """Return the columns that a term or a forecast needs.

    A number gets its range in the rows that were fitted. Text keeps the levels that have a theta,
    and takes any other.
    """
    needed = {name for term in terms for name in term.columns()}
    needed.update(*(timeline.columns for timeline in timelines))
    levels = {term.column: term.levels for term in terms if isinstance(term, Category)}
    features = []
    for column in columns:
        if column.is_text:
            column = column._replace(kind="text", levels=levels.get(column.name, []))
        elif sums.lows[column.name] <= sums.highs[column.name]:  # not if every cell is blank
            column = column._replace(low=sums.lows[column.name], high=sums.highs[column.name])
        if column.name in needed:
            features.append(column)
    return features


def _with_learnt_gaps(model: BestModel, rows: FrameRows, as_read: list[Column]) -> BestModel:
    """Return the model with the lists of columns in which blanks, or unseen texts, were common.

    In those columns such a cell has a learnt meaning. In the others it counts as unknown.
    """

    def is_common(flags: np.ndarray) -> bool:
        return bool(np.count_nonzero(flags) >= max(COMMON_ROWS, COMMON_SHARE * len(rows.frame)))

    # The reader gives this kind only to a column of ticks, whose blank always means "no".
    ticks = {column.name for column in as_read if column.kind == "category"}
    blanks = []
    strangers = []
    for column in model.features:
        is_blank = rows.is_blank(column.name)
        if column.name in ticks or is_common(is_blank):
            blanks.append(column.name)
        if column.is_text and is_common(model.is_stranger(column.name, rows) & ~is_blank):
            strangers.append(column.name)
    return model.with_best(learnt_blanks=blanks, learnt_strangers=strangers)
