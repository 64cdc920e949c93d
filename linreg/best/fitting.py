"""Fit --best: choose on a sample, try the choice on held-out rows, then solve on every row."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from linreg.best.calibrating import Calibration, calibrate
from linreg.best.candidates import COMMON_SHARE, candidates
from linreg.best.choosing import Chosen, choose
from linreg.best.forecasting import Forward, forecasts, scale_for_series
from linreg.best.groups import (
    for_many_groups,
    for_new_groups,
    random_intercept,
    some_groups,
    without_intercepts,
)
from linreg.best.scales import TargetScale, scales_for
from linreg.best.shrinkage import places_of
from linreg.best.solving import Solved, solve_on_every_row
from linreg.best.stand_ins import stand_in_sums
from linreg.best.trial import Trial, run_trial
from linreg.cells.arrays import Floats
from linreg.cells.column import Column
from linreg.model.best_model import BestModel
from linreg.model.best_records import Best
from linreg.model.design import FrameRows
from linreg.model.folds import copies_of
from linreg.model.summary import Blocks
from linreg.model.terms import Term, names_of
from linreg.model.terms.category import Category
from linreg.model.terms.curve import Curve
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
    forward: list[Forward]  # for each column of dates that had history enough


def fit_best(
    draft: Draft, sample: pd.DataFrame, blocks: Blocks, plain: Draft | None = None
) -> Fitted:
    """`blocks` has every row. The `plain` model is tried on the same held-out rows."""
    groups = draft.group_only_column
    drawn = some_groups(sample, groups, draft.spec.seed) if groups else sample
    has_more_groups = len(drawn) < len(sample)
    copies = pd.Series(copies_of(drawn), drawn.index)
    distinct = drawn[copies > 0]  # a copy would vouch for its twin when that is left out

    chosen, trial = _choose_and_try(draft, distinct, plain)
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

    model = _model(draft, chosen, solved, calibration)
    model = _with_learnt_gaps(model, rows, draft.features)
    model = model.replace(sums=stand_in_sums(model, chosen.parts, solved.sums.gram))
    ahead = list(forecasts(model, chosen.scale, rows))
    model = model.with_best(forecasts=[forecast for forecast, _ in ahead])
    forward = [measured for _, measured in ahead if measured]
    return Fitted(model, chosen.scale, trial, solved.slips, forward)


def _choose_and_try(
    draft: Draft, frame: pd.DataFrame, plain: Draft | None
) -> tuple[Chosen, Trial | None]:
    parts = candidates(frame, draft.features)
    if draft.group_only_column and parts:
        parts.insert(0, random_intercept(frame, draft.group_only_column))
    scales = _scales(draft, frame)
    if len(frame) < PLENTY:
        chosen = choose(draft, frame, parts, scales)
        return chosen, run_trial(draft, frame.drop(chosen.suspects), parts, scales, plain)
    trial = run_trial(draft, frame, parts, scales, plain)
    chosen = trial.first if trial else choose(draft, frame, parts, scales)
    return chosen, trial


def _scales(draft: Draft, frame: pd.DataFrame) -> list[TargetScale]:
    actual = frame[draft.target].to_numpy()
    scales = scales_for(actual, draft.schema.target_low or 0, draft.spec.log_target)
    if draft.is_series:
        return scale_for_series(frame, draft.features[0].name, draft.target, scales)
    return scales


def _model(draft: Draft, chosen: Chosen, solved: Solved, calibration: Calibration) -> BestModel:
    scale = chosen.scale
    sums = solved.sums
    low, high = scale.of(np.array([sums.low, sums.high])).tolist()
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
        means=(sums.gram[0, 1:] / sums.rows).tolist(),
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
        features=_features(draft.features, chosen.terms),
        terms=chosen.terms,
        target_mean=sums.total / sums.rows,
        target_low=sums.low,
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


def _features(columns: list[Column], terms: list[Term]) -> list[Column]:
    """Those that have a term. Text keeps the levels that have a theta, and takes any other."""
    needed = {name for term in terms for name in term.columns()}
    levels = {term.column: term.levels for term in terms if isinstance(term, Category)}
    features = []
    for column in columns:
        if column.is_text:
            column = column._replace(kind="text", levels=levels.get(column.name, []))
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
