"""Choose a --best model on rows in memory: the target's scale, the terms and their λs.

Each column first gets its own terms. Further terms are then added in stages, where they explain the
residuals, and the λs are learnt again after each stage.
"""

import math
from typing import NamedTuple

import numpy as np
import pandas as pd

from linreg.arrays import Floats
from linreg.best.scales import TargetScale, errors_of
from linreg.best.screening import (
    ROWS_FOR_A_CODE,
    fine_seasons,
    interactions,
    own_seasons,
    screen,
    weighty_codes,
)
from linreg.best.shrinkage import Shrunk, Solver, design_of, left_out, places_of
from linreg.best.slips import WATCHED_ROWS, Watched, lone_rows
from linreg.best.terms.effects import Effect, Interactions
from linreg.best.terms.season import Season
from linreg.cells.column import Column
from linreg.errors import LinregError
from linreg.model.design import Design, FrameRows
from linreg.model.terms import Term
from linreg.model.terms.product import Product
from linreg.model.trained import Draft

SCALE_ROWS = 2000  # The scales are compared on about this many rows.
CHEAP_THETAS = 300  # With fewer thetas, a round costs so little that three times as many are run.
SLIGHT = 0.05  # An effect under this share of the residual standard deviation is not clear (tuned).
ROUNDING = 1e-9  # A residual under this share of the target's spread is only rounding.


class Chosen(NamedTuple):
    """The scale, terms and penalties that were chosen, with their fit to the sample."""

    parts: list[Shrunk]
    scale: TargetScale
    theta: Floats
    noise_sd: float  # the residual standard deviation
    rows: "pd.Index[int]"  # the index of the rows that it was fitted on
    gram: Floats  # XᵀX over the rows that it was fitted on
    suspects: list[int]  # the index of the suspected outliers, which were not fitted
    shares: dict[str, float]  # each column's share of the total effect

    @property
    def terms(self) -> list[Term]:
        return [part.term for part in self.parts]


class Fit:
    """A penalised fit in progress. Each round solves for the thetas, and then updates the λs."""

    def __init__(self, rows: FrameRows, parts: list[Shrunk], y: Floats, rounds: int) -> None:
        self.rows = rows
        self.parts = parts
        self.X = design_of(rows, [part.term for part in parts])
        self.gram = self.X.gram()
        self.run(y, rounds)

    def run(self, y: Floats, rounds: int) -> None:
        """Fit the target `y` for some more rounds, starting from the current λs.

        It updates this object.
        """
        self.y = y
        if len(self.gram) < CHEAP_THETAS:
            rounds *= 3
        for _ in range(rounds):
            self.solver = Solver(self.gram, self.parts)
            self.theta = self.solver.fit(self.X, y)
            self.residuals = y - self.X.times(self.theta)
            squares = float(self.residuals @ self.residuals)
            self.parts, edf = self.solver.learn(self.theta, squares, len(y))
            self.noise_sd = math.sqrt(squares / max(len(y) - edf, 1))


def choose(
    draft: Draft, frame: pd.DataFrame, candidates: list[Shrunk], scales: list[TargetScale]
) -> Chosen:
    """Return the best of the `scales`, with the terms and λs to use, starting from the
    `candidates`.

    Nothing is learnt about the target except from the rows of `frame`.
    """
    if len(frame) < 3 or frame[draft.target].nunique() < 2 or not candidates:
        raise LinregError(f"nothing to learn {draft.target} from: it or its features never vary")
    scale = scales[0]

    def fit_afresh(rows: FrameRows, parts: list[Shrunk]) -> Fit:
        return Fit(rows, parts, scale.of(rows.number(draft.target)), rounds=2)

    def add_seasons(fit: Fit) -> Fit:
        seasons = fine_seasons(fit.rows, draft.features, fit.residuals, fit.parts)
        return fit_afresh(fit.rows, fit.parts + seasons) if seasons else fit

    # Seasons come first, or a few Christmases would be taken for slips.
    fit = add_seasons(fit_afresh(FrameRows(frame), candidates))

    # One absurd price would decide every choice, so start again without it.
    suspects = _suspects(fit, scale)
    if suspects:
        fit = add_seasons(fit_afresh(FrameRows(frame.drop(suspects)), candidates))

    # Large differences between shops would distort the choices too, while a shop's number is
    # treated as an amount.
    codable = [column for column in draft.features if _may_be_a_code(column, draft, frame)]
    codes = weighty_codes(fit.rows, codable, fit.residuals, fit.parts)
    if codes:
        fit = fit_afresh(fit.rows, fit.parts + codes)

    # Until a product has its own season, its own response to a price is hidden.
    seasons = own_seasons(fit.rows, fit.residuals, fit.parts)
    if seasons:
        fit = fit_afresh(fit.rows, fit.parts + seasons)

    actual = fit.rows.number(draft.target)
    scale = _best_scale(fit, actual, scales)
    if scale != scales[0]:
        fit.run(scale.of(actual), rounds=1)

    shares = shares_of(fit.X, fit.parts, fit.theta, fit.noise_sd)
    sizes, effects = _effects(fit.X, fit.parts, fit.theta)
    clear = sum(size > SLIGHT * fit.noise_sd for size in sizes.values())
    parts = fit.parts + interactions(effects[:clear], fit.parts)
    parts += screen(fit.rows, codable, effects, fit.residuals, parts)
    if len(parts) > len(fit.parts):
        rows = fit.rows
        y = fit.y
        del fit  # its matrices are large
        fit = Fit(rows, parts, y, rounds=1)
    return Chosen(
        parts=fit.parts,
        scale=scale,
        theta=fit.theta,
        noise_sd=fit.noise_sd,
        rows=fit.rows.frame.index,
        gram=fit.gram,
        suspects=suspects,
        shares=shares,
    )


def _may_be_a_code(column: Column, draft: Draft, frame: pd.DataFrame) -> bool:
    """Return whether a numeric column may get a theta for each of its values.

    With --groups it may not if few groups share each value, since those thetas would memorise the
    groups.
    """
    groups = draft.group_only_column
    if not groups:
        return True
    pairs = frame[[groups, column.name]].drop_duplicates()
    return len(pairs) > ROWS_FOR_A_CODE * pairs[column.name].nunique()


def _suspects(fit: Fit, scale: TargetScale) -> list[int]:
    """Return the index labels of the rows that look like mistyped outliers.

    The list is empty if all the other targets would be equal.
    """
    y = fit.y
    furthest = np.argsort(-abs(fit.residuals), kind="stable")[:WATCHED_ROWS]
    X = fit.X.take(furthest)
    watched = Watched(X, y[furthest] - y.mean(), fit.residuals[furthest], fit.solver.hat(X))
    counts = fit.gram.diagonal()
    lone = furthest[lone_rows(watched, counts, len(y), scale.is_log, ROUNDING * y.std())]
    others_vary = np.ptp(np.delete(y, lone)) > 0
    return list(fit.rows.frame.index[lone].tolist()) if others_vary else []


def _best_scale(fit: Fit, actual: Floats, scales: list[TargetScale]) -> TargetScale:
    """Return the scale whose leave-one-out estimates have the least error.

    The λs are those of `fit`, so that one factorisation serves every scale.
    """
    if len(scales) == 1:
        return scales[0]
    some = slice(None, None, 1 + len(actual) // SCALE_ROWS)
    X = fit.X.take(some)
    leverage = fit.solver.leverage(X)
    means = []
    for scale in scales:
        y = scale.of(actual)
        residuals = y[some] - X.times(fit.solver.fit(fit.X, y))
        means.append(scale.as_means(y[some] - left_out(residuals, leverage), actual[some]))
    return scales[int(errors_of(means, actual[some]).mean(axis=1).argmin())]


def _effects(
    X: Design, parts: list[Shrunk], theta: Floats
) -> tuple[dict[str, float], list[Effect]]:
    """Return a dict of the standard deviation of each column's main effect, and a list of those
    effects.

    Both have the largest first. Each effect in the list is scaled to a z-score.
    """
    by_column: dict[str, list[tuple[Term, slice]]] = {}
    for part, at in zip(parts, places_of(parts), strict=True):
        if not isinstance(part.term, Product | Interactions):
            by_column.setdefault(part.term.columns()[0], []).append((part.term, at))
    thetas = np.zeros((len(theta), len(by_column)))
    for i, own in enumerate(by_column.values()):
        for _, at in own:
            thetas[at, i] = theta[at]
    values = X.product(thetas)
    sizes = dict(zip(by_column, values.std(axis=0).tolist(), strict=True))
    means = dict(zip(by_column, values.mean(axis=0).tolist(), strict=True))

    ranked = sorted((name for name in sizes if sizes[name]), key=sizes.__getitem__, reverse=True)
    effects = []
    for name in ranked:
        terms = [term for term, _ in by_column[name]]
        z_thetas = [(theta[at] / sizes[name]).tolist() for _, at in by_column[name]]
        effects.append(Effect(terms, z_thetas, start=-means[name] / sizes[name]))
    return {name: sizes[name] for name in ranked}, effects


def shares_of(X: Design, parts: list[Shrunk], theta: Floats, noise_sd: float) -> dict[str, float]:
    """Return each column's share of the total effect, by name. The shares add up to 1.

    An effect is measured by its standard deviation, and one that is slight beside the noise is left
    out. A category's own seasons count too: it and the date each get half of such a term's
    variance.
    """
    sizes, _ = _effects(X, parts, theta)
    sizes = {name: size for name, size in sizes.items() if size > SLIGHT * noise_sd}
    for part, at in zip(parts, places_of(parts), strict=True):
        if isinstance(part.term, Product) and isinstance(part.term.right, Season):
            own = np.zeros(len(theta))
            own[at] = theta[at]
            half = X.times(own).std() / math.sqrt(2)
            for name in part.term.columns():
                sizes[name] = math.hypot(sizes.get(name, 0), half)
    return {name: size / sum(sizes.values()) for name, size in sizes.items() if size}
