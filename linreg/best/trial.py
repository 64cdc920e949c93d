"""The trial: estimates of rows that had no part in any choice.

They are a quick stand-in for a finished model's: smeared by one amount, and with no drifts.
"""

import math
from typing import NamedTuple

import numpy as np
import pandas as pd

from linreg.best.choosing import Chosen, choose
from linreg.best.scales import TargetScale
from linreg.best.shrinkage import Shrunk, design_of
from linreg.cells.arrays import Floats
from linreg.errors import LinregError
from linreg.model.design import FrameRows, design
from linreg.model.folds import folds_of
from linreg.model.least_squares import refit
from linreg.model.predict import predictor
from linreg.model.summary import summarise
from linreg.model.terms import names_of
from linreg.model.trained import Draft

FEWEST_ROWS = 5
FOLDS = 5
ENOUGH_ROWS = 400  # folds are tried until so many rows have been held out


class Trial(NamedTuple):
    first: Chosen  # on the rows outside the first fold
    # By position: the `actual` target, its `estimate`, the `centre` of its range, which from a log
    # is a median, and the `plain` model's estimate.
    rows: pd.DataFrame

    def without(self, slips: list[int]) -> "Trial":
        return Trial(self.first, self.rows.drop(slips, errors="ignore"))


def run_trial(
    draft: Draft,
    frame: pd.DataFrame,
    candidates: list[Shrunk],
    scales: list[TargetScale],
    plain: Draft | None,
) -> Trial | None:
    """None if there are too few rows, or too few that differ."""
    if len(frame) < FEWEST_ROWS:
        return None
    numbered = frame.reset_index(drop=True)  # lines would differ between formats
    spec = draft.spec
    split = folds_of(numbered, is_whole=True, count=FOLDS, seed=spec.seed, groups=spec.groups)
    folds = split(numbered)
    wanted = math.ceil(ENOUGH_ROWS * FOLDS / len(frame))
    choices = []
    results = []
    for fold in range(min(folds.max() + 1, wanted)):
        rows = frame[folds != fold]
        held = frame[folds == fold]
        try:
            chosen = choose(draft, rows, candidates, scales)
        except LinregError:
            return None
        choices.append(chosen)
        fitted = _fitted(chosen, draft.target, rows, held)
        smearing = chosen.noise_sd**2 / 2 if chosen.scale.is_log else 0
        result = {
            "actual": held[draft.target],
            "estimate": chosen.scale.in_units(fitted + smearing),
            "centre": chosen.scale.in_units(fitted),
            "plain": _plain_estimates(plain, rows.drop(chosen.suspects), held),
        }
        results.append(pd.DataFrame(result))
    return Trial(choices[0], pd.concat(results))


def _fitted(chosen: Chosen, target: str, rows: pd.DataFrame, held: pd.DataFrame) -> Floats:
    y = chosen.scale.of(rows[target].drop(chosen.suspects).to_numpy())
    return design_of(held, chosen.terms).times(chosen.theta).clip(y.min(), y.max())


def _plain_estimates(plain: Draft | None, rows: pd.DataFrame, held: pd.DataFrame) -> Floats:
    """NaN where a plain model has none."""
    none = np.full(len(held), np.nan)
    if not plain:
        return none
    usable = rows[_is_complete(plain, rows)]
    if len(usable) < 3:
        return none
    try:
        terms = [*plain.terms, plain.goal]
        model = refit(plain, summarise(design(usable, terms, names_of(terms))))
    except LinregError:  # too many terms for a plain model, or numbers too large
        return none
    return np.where(_is_complete(plain, held), predictor(model)(held)[0], np.nan)


def _is_complete(plain: Draft, frame: pd.DataFrame) -> np.ndarray:
    rows = FrameRows(frame)
    needed = [column.name for column in plain.features if "" not in column.categories]
    complete = np.ones(len(frame), bool)
    for name in needed:
        complete &= ~rows.is_blank(name)
    return complete
