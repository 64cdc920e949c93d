"""Fit --best: choose on a sample, try the choice on held-out rows, then solve on every row."""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from linreg.best.calibrating import Calibration, calibrate
from linreg.best.candidates import COMMON_SHARE, candidates
from linreg.best.choosing import Chosen, choose
from linreg.best.forecasting import with_forecast
from linreg.best.forward import Forward, best_scale
from linreg.best.groups import (
    for_many_groups,
    for_new_groups,
    random_intercept,
    some_groups,
    without_intercepts,
)
from linreg.best.scales import TargetScale, scales_for
from linreg.best.shrinkage import places_of
from linreg.best.solving import NormalSums, Solved, solve_on_every_row
from linreg.best.stand_ins import stand_in_sums
from linreg.best.trial import Trial, run_trial
from linreg.cells.arrays import Floats, Mask
from linreg.cells.column import Column
from linreg.model.best_model import BestModel
from linreg.model.best_records import Best
from linreg.model.blocks import Blocks, one_block, some_rows
from linreg.model.design import FrameRows
from linreg.model.folds import copies_of
from linreg.model.terms import Term, names_of
from linreg.model.terms.category import Category
from linreg.model.terms.curve import Curve
from linreg.model.timeline import Timeline
from linreg.model.trained import Draft, Equation

PLENTY = 2_500  # rows, from which a choice made on four fifths of them is good enough
COMMON_ROWS = 5  # at least, for blanks or new texts to be learnt
ROOM_BEYOND = 0.5  # of the target's range, by which an estimate may pass either end of it
CLEAR_RISE = 2.0  # times the noise
STRAIGHT = 0.99  # the R² of a line through a curve's knots


class Fitted(NamedTuple):
    model: BestModel
    scale: TargetScale
    trial: Trial | None
    slips: list[int]  # the positions of the rows that were left out
    forward: list[Forward]  # for each forecast that had history enough


def fit_best(
    draft: Draft,
    sample: pd.DataFrame,
    blocks: Blocks,
    timelines: list[Timeline],
    plain: Draft | None = None,
) -> Fitted:
    """Return the whole model, with its forecasts.

    `blocks` has every row. The `plain` model is tried on the same held-out rows.
    """
    scales = scales_for(draft, sample)
    if is_only_series(draft, timelines):
        scales = best_scale(timelines[0], draft.target, scales, sample, blocks)
    fitted = fit_history(draft, sample, blocks, timelines, scales, plain)

    model = fitted.model
    rows = sample.drop(fitted.slips, errors="ignore")
    kept_blocks = some_rows(blocks, partial(_is_no_slip, slips=fitted.slips))
    forward = []
    for timeline in timelines:
        own_blocks = kept_blocks if timeline.identifies_rows else one_block(rows)
        model, misses = with_forecast(
            model, fitted.scale, timeline, rows, own_blocks, draft.features
        )
        forward += misses
    return fitted._replace(model=model, forward=forward)


def is_only_series(draft: Draft, timelines: list[Timeline]) -> bool:
    """Return whether every feature says only which series a row is in, or when."""
    return bool(timelines) and {column.name for column in draft.features} <= timelines[0].columns


def fit_history(
    draft: Draft,
    sample: pd.DataFrame,
    blocks: Blocks,
    timelines: list[Timeline],
    scales: list[TargetScale],
    plain: Draft | None = None,
) -> Fitted:
    """Return the model with no forecasts, on the best of these scales."""
    groups = draft.group_only_column
    drawn = some_groups(sample, groups, draft.spec.seed) if groups else sample
    has_more_groups = len(drawn) < len(sample)
    copies = pd.Series(copies_of(drawn), drawn.index)
    distinct = drawn[copies > 0]  # a copy would vouch for its twin when that is left out

    chosen, trial = _choose_and_try(draft, distinct, timelines, scales, plain)
    if has_more_groups:
        chosen = for_many_groups(chosen)
    solved = solve_on_every_row(draft.target, chosen, blocks, keeps_lambdas=bool(groups))
    trial = trial and trial.without(solved.slips)
    rows = FrameRows(distinct.drop(solved.slips, errors="ignore"))

    held_out = None
    if groups:
        y = chosen.scale.of(rows.number(draft.target))
        held_out = for_new_groups(rows.frame, y, groups, solved.solver.parts, draft.spec.seed)
        if not has_more_groups:
            chosen, solved = without_intercepts(chosen, solved)
    calibration = calibrate(draft.target, chosen, solved, rows, copies, trial, held_out)

    model = _model(draft, chosen, solved, calibration, timelines)
    model = _with_learnt_gaps(model, rows, draft.features)
    model = model.replace(sums=stand_in_sums(model, chosen.parts, solved.gram))
    return Fitted(model, chosen.scale, trial, solved.slips, forward=[])


def _choose_and_try(
    draft: Draft,
    frame: pd.DataFrame,
    timelines: list[Timeline],
    scales: list[TargetScale],
    plain: Draft | None,
) -> tuple[Chosen, Trial | None]:
    names = [name for timeline in timelines for name in timeline.names]
    parts = candidates(frame, draft.features, names)
    if draft.group_only_column and parts:
        parts.insert(0, random_intercept(frame, draft.group_only_column))
    if len(frame) < PLENTY:
        chosen = choose(draft, frame, parts, scales)
        return chosen, run_trial(draft, frame.drop(chosen.suspects), parts, scales, plain)
    trial = run_trial(draft, frame, parts, scales, plain)
    chosen = trial.first if trial else choose(draft, frame, parts, scales)
    return chosen, trial


def _is_no_slip(frame: pd.DataFrame, slips: list[int]) -> Mask:
    return ~frame.index.isin(slips)


def _model(
    draft: Draft,
    chosen: Chosen,
    solved: Solved,
    calibration: Calibration,
    timelines: list[Timeline],
) -> BestModel:
    scale = chosen.scale
    sums = solved.sums
    low, high = scale.of(sums.ends(draft.target)).tolist()
    room = 0.0 if scale.is_log else ROOM_BEYOND * (high - low)  # a log would multiply any excess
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
    """The slopes that go on past a column's range: those of clear straight lines."""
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
    """Blanks and new texts count as unknown, unless they were common enough to be learnt."""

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
