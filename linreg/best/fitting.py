"""Fit --best: choose on a sample, try the choice on held-out rows, then solve on every row."""

from functools import partial
from typing import NamedTuple

import pandas as pd

from linreg.arrays import Mask
from linreg.best.candidates import candidates
from linreg.best.finishing import finish
from linreg.best.forecasting import with_forecast
from linreg.best.forward import Forward, best_scale
from linreg.best.model.trained import BestModel
from linreg.best.scales import TargetScale, scales_for
from linreg.best.trial import Trial, choose_for
from linreg.errors import LinregError
from linreg.model.blocks import Blocks, one_block, some_rows
from linreg.model.folds import copies_of
from linreg.model.timeline import Timeline
from linreg.model.trained import Draft

FEWEST_GROUPS = 3


class Fitted(NamedTuple):
    """A --best model, with what the training report needs to know of how it was fitted."""

    model: BestModel
    scale: TargetScale
    trial: Trial
    slips: list[int]  # the positions of the rows that were left out
    forward: list[Forward]  # the backtests' error, for each forecast that had enough history


def fit_best(
    draft: Draft,
    sample: pd.DataFrame,
    blocks: Blocks,
    timelines: list[Timeline],
) -> Fitted:
    """Return the fitted --best model, with its forecasts, its trial and the outliers it left out.

    Terms are chosen on the `sample`. `blocks` runs a function on every block of the whole table.
    """
    scales = scales_for(draft, sample)
    if is_only_series(draft, timelines):
        scales = best_scale(timelines[0], draft.target, scales, sample, blocks)
    fitted = fit_history(draft, sample, blocks, timelines, scales)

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
    """Return whether the table is dated, and its features only name a row's series or time."""
    return bool(timelines) and {column.name for column in draft.features} <= timelines[0].columns


def fit_history(
    draft: Draft,
    sample: pd.DataFrame,
    blocks: Blocks,
    timelines: list[Timeline],
    scales: list[TargetScale],
) -> Fitted:
    """Return the fitted model without any forecasts, on whichever of the `scales` fits best."""
    groups = draft.group_only_column
    if groups and sample[groups].nunique() < FEWEST_GROUPS:
        raise LinregError(
            f"--best --groups needs at least {FEWEST_GROUPS} different values of {groups}"
        )
    # Duplicates are dropped, or a held-out row could be estimated from its own copy.
    distinct = sample[copies_of(sample) > 0]
    names = [name for timeline in timelines for name in timeline.names]
    parts = candidates(distinct, draft.features, names)

    trial = Trial(draft, distinct, parts, scales)
    tried = None
    # The trial's choice is about as good as one on all the rows, and saves making another.
    if trial.has_plenty:
        chosen = trial.first_choice
    else:
        chosen = choose_for(draft, distinct, parts, scales)
        trial = Trial(draft, distinct.drop(chosen.suspects), parts, scales)
        tried = trial.estimates
    model, slips = finish(draft, chosen, sample, blocks, timelines, tried)
    return Fitted(model, chosen.scale, trial, slips, forward=[])


def _is_no_slip(frame: pd.DataFrame, slips: list[int]) -> Mask:
    """Return a flag for each row: whether its index is absent from the list of outliers."""
    return ~frame.index.isin(slips)
