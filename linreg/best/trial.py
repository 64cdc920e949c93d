"""The trial: a cross-validation of --best that gives the error which training reports.

Every choice is made again without the held-out rows. Each fold gets a finished model, which answers
through the predictor that users get.
"""

import math
from functools import cached_property

import numpy as np
import pandas as pd

from linreg.arrays import Floats, Mask
from linreg.best.choosing import Chosen, choose
from linreg.best.finishing import finish
from linreg.best.groups import for_new_groups
from linreg.best.scales import TargetScale
from linreg.best.shrinkage import Shrunk
from linreg.errors import LinregError
from linreg.model.blocks import one_block
from linreg.model.design import FrameRows, design
from linreg.model.folds import folds_of
from linreg.model.least_squares import refit
from linreg.model.predict import predictor
from linreg.model.summary import summarise
from linreg.model.terms import names_of
from linreg.model.trained import Draft

FEWEST_ROWS = 5
FOLDS = 5
ENOUGH_ROWS = 400  # Folds are tried until this many rows have been held out.
ENOUGH_GROUPS = 100  # With --groups, this many groups must have been held out too.
PLENTY = 2_500  # From this many rows up, the terms chosen on four fifths of them are kept (tuned).


class Trial:
    """A cross-validation on a table of distinct rows.

    Nothing is fitted until a result is asked for.
    """

    def __init__(
        self, draft: Draft, frame: pd.DataFrame, candidates: list[Shrunk], scales: list[TargetScale]
    ) -> None:
        self.draft = draft
        self.frame = frame
        self.candidates = candidates
        self.scales = scales
        groups = draft.spec.groups
        # Line numbers differ between file formats, and must not affect the folds.
        numbered = frame.reset_index(drop=True)
        split = folds_of(numbered, is_whole=True, count=FOLDS, seed=draft.spec.seed, groups=groups)
        folds = split(numbered)
        share = ENOUGH_ROWS / len(frame)
        if groups:
            share = max(share, ENOUGH_GROUPS / frame[groups].nunique())
        count = min(split.count, math.ceil(share * FOLDS))
        self.held_out: list[Mask] = [folds == fold for fold in range(count)]

    @property
    def has_plenty(self) -> bool:
        """Return whether the terms chosen without the held-out rows can serve for the final model
        too.

        They can if the table has at least PLENTY rows, only one fold is held out, and the target
        varies in the other rows.
        """
        is_long = len(self.frame) >= PLENTY and len(self.held_out) == 1
        return is_long and self.frame[self.draft.target][~self.held_out[0]].nunique() > 1

    @cached_property
    def first_choice(self) -> Chosen:
        """Return the scale, terms and penalties that are chosen without the first fold's rows."""
        return self._choice(self.held_out[0])

    @cached_property
    def estimates(self) -> "pd.Series[float] | None":
        """Return each held-out row's estimate in the target's units, or None if a fold cannot be
        fitted.
        """
        if len(self.frame) < FEWEST_ROWS:
            return None
        found = []
        for fold, is_held in enumerate(self.held_out):
            try:
                chosen = self._choice(is_held) if fold else self.first_choice
            except LinregError:
                return None
            rows = self.frame[~is_held]
            held = self.frame[is_held]
            model, _ = finish(self.draft, chosen, rows, one_block(rows), timelines=[])
            found.append(pd.Series(predictor(model)(held)[0], held.index))
        return pd.concat(found)

    def misses(self, plain: Draft | None, slips: list[int]) -> pd.DataFrame | None:
        """Return each held-out row's absolute error, in a table with the columns "best" and
        "plain".

        The rows whose index is in `slips` are left out. The plain model's error is NaN where it has
        no estimate. The result is None if the trial could not be run.
        """
        if self.estimates is None:
            return None
        is_kept = ~self.frame.index.isin(slips)
        rival = []
        for is_held in self.held_out:
            held = self.frame[is_held]
            estimates = _plain_estimates(plain, self.frame[~is_held & is_kept], held)
            rival.append(pd.Series(estimates, held.index))
        both = pd.DataFrame({"best": self.estimates, "plain": pd.concat(rival)})
        both = both.drop(slips, errors="ignore")
        return both.sub(self.frame.loc[both.index, self.draft.target], axis=0).abs()

    def _choice(self, is_held: Mask) -> Chosen:
        """Return the target's scale, the terms and the penalties, chosen on the rows that are not
        held out.
        """
        return choose_for(self.draft, self.frame[~is_held], self.candidates, self.scales)


def choose_for(
    draft: Draft, frame: pd.DataFrame, candidates: list[Shrunk], scales: list[TargetScale]
) -> Chosen:
    """Return the terms, penalties and scale for new rows or, with --groups, for new groups."""
    chosen = choose(draft, frame, candidates, scales)
    return for_new_groups(draft, frame, chosen, scales) if draft.group_only_column else chosen


def _plain_estimates(plain: Draft | None, rows: pd.DataFrame, held: pd.DataFrame) -> Floats:
    """Return the estimates of the `held` rows by the `plain` least-squares model, fitted to `rows`.

    A row that lacks a cell which the model needs gets NaN. All do if `plain` is None or cannot be
    fitted.
    """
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
    """Return a flag for each row: whether it has every cell that the plain model needs."""
    rows = FrameRows(frame)
    needed = [column.name for column in plain.features if "" not in column.categories]
    complete = np.ones(len(frame), bool)
    for name in needed:
        complete &= ~rows.is_blank(name)
    return complete
