"""Choose a model on rows in memory: its scale, its terms and their λs."""

import math
from typing import NamedTuple

import numpy as np
import pandas as pd

from linreg.best.scales import TargetScale, errors_by_scale
from linreg.best.screening import fine_seasons, interactions, own_seasons, screen, weighty_codes
from linreg.best.shrinkage import Shrunk, Solver, design_of, left_out, places_of
from linreg.best.slips import WATCHED_ROWS, Watched, lone_rows
from linreg.cells.arrays import Floats
from linreg.errors import LinregError
from linreg.model.design import FrameRows
from linreg.model.terms import Term
from linreg.model.terms.effects import Effect
from linreg.model.terms.product import Product
from linreg.model.trained import Draft

SCALE_ROWS = 2000  # enough to compare the scales on
CHEAP_THETAS = 300  # up to which a round costs so little that three are taken for one
SLIGHT = 0.05  # of the noise: a column with less has no clear effect
ROUNDING = 1e-9  # of the target's spread: a smaller miss is none


class Chosen(NamedTuple):
    parts: list[Shrunk]
    scale: TargetScale
    theta: Floats
    noise_sd: float  # of the residuals
    rows: "pd.Index[int]"  # the positions of those that it was fitted on
    gram: Floats  # their XᵀX
    suspects: list[int]  # the positions of rows that looked like slips, and had no say
    shares: dict[str, float]  # of the effect, by column

    @property
    def terms(self) -> list[Term]:
        return [part.term for part in self.parts]


class Fit:
    """A fit in progress. Each round solves, and then learns better λs."""

    def __init__(self, rows: FrameRows, parts: list[Shrunk], y: Floats, rounds: int) -> None:
        self.rows = rows
        self.parts = parts
        self.X = design_of(rows, [part.term for part in parts])
        self.gram = self.X.gram()
        self.run(y, rounds)

    def run(self, y: Floats, rounds: int) -> None:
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
    """Nothing is learnt of the target but from `frame`."""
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

    # So would a shop's level, as long as its number is taken for an amount.
    codes = weighty_codes(fit.rows, draft.features, fit.residuals, fit.parts)
    if codes:
        fit = fit_afresh(fit.rows, fit.parts + codes)

    # And a product's own season would hide its own response to a price.
    seasons = own_seasons(fit.rows, fit.residuals, fit.parts)
    if seasons:
        fit = fit_afresh(fit.rows, fit.parts + seasons)

    actual = fit.rows.number(draft.target)
    scale = _best_scale(fit, actual, scales)
    if scale != scales[0]:
        fit.run(scale.of(actual), rounds=1)

    sizes, effects = _effects(fit, draft.group_only_column)
    clear = {name: size for name, size in sizes.items() if size > SLIGHT * fit.noise_sd}
    credited = _with_own_seasons(clear, fit)
    shares = {name: size / sum(credited.values()) for name, size in credited.items()}
    parts = fit.parts + interactions(effects[: len(clear)], fit.parts)
    parts += screen(fit.rows, draft.features, effects, fit.residuals, parts)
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


def _suspects(fit: Fit, scale: TargetScale) -> list[int]:
    """The positions of the rows that look like slips, unless the others would all be equal."""
    y = fit.y
    furthest = np.argsort(-abs(fit.residuals), kind="stable")[:WATCHED_ROWS]
    X = fit.X.take(furthest)
    watched = Watched(X, y[furthest] - y.mean(), fit.residuals[furthest], fit.solver.hat(X))
    counts = fit.gram.diagonal()
    lone = furthest[lone_rows(watched, counts, len(y), scale.is_log, ROUNDING * y.std())]
    others_vary = np.ptp(np.delete(y, lone)) > 0
    return list(fit.rows.frame.index[lone].tolist()) if others_vary else []


def _best_scale(fit: Fit, actual: Floats, scales: list[TargetScale]) -> TargetScale:
    """By each one's leave-one-out estimates. One factorisation serves them all."""
    if len(scales) == 1:
        return scales[0]
    some = slice(None, None, 1 + len(actual) // SCALE_ROWS)
    X = fit.X.take(some)
    leverage = fit.solver.leverage(X)
    means = {}
    for scale in scales:
        y = scale.of(actual)
        residuals = y[some] - X.times(fit.solver.fit(fit.X, y))
        means[scale] = scale.as_means(y[some] - left_out(residuals, leverage), actual[some])
    errors = errors_by_scale(means, actual[some])
    return min(errors, key=errors.__getitem__)


def _effects(fit: Fit, groups: str | None) -> tuple[dict[str, float], list[Effect]]:
    """The standard deviation of each column's effect, and the effects, the largest first."""
    by_column: dict[str, list[tuple[Term, slice]]] = {}
    for part, at in zip(fit.parts, places_of(fit.parts), strict=True):
        if not isinstance(part.term, Product):
            by_column.setdefault(part.term.columns()[0], []).append((part.term, at))
    by_column.pop(groups or "", None)
    thetas = np.zeros((len(fit.theta), len(by_column)))
    for i, own in enumerate(by_column.values()):
        for _, at in own:
            thetas[at, i] = fit.theta[at]
    values = fit.X.product(thetas)
    sizes = dict(zip(by_column, values.std(axis=0).tolist(), strict=True))
    means = dict(zip(by_column, values.mean(axis=0).tolist(), strict=True))

    ranked = sorted((name for name in sizes if sizes[name]), key=sizes.__getitem__, reverse=True)
    effects = []
    for name in ranked:
        terms = [term for term, _ in by_column[name]]
        z_thetas = [(fit.theta[at] / sizes[name]).tolist() for _, at in by_column[name]]
        effects.append(Effect(terms, z_thetas, start=-means[name] / sizes[name]))
    return {name: sizes[name] for name in ranked}, effects


def _with_own_seasons(sizes: dict[str, float], fit: Fit) -> dict[str, float]:
    """Return the sizes of the columns' effects, with each category's own seasons counted in.

    The category and the date each get half of such a term's variance.
    """
    sizes = dict(sizes)
    for part, at in zip(fit.parts, places_of(fit.parts), strict=True):
        if isinstance(part.term, Product):
            theta = np.zeros(len(fit.theta))
            theta[at] = fit.theta[at]
            half = fit.X.times(theta).std() / math.sqrt(2)
            for name in part.term.columns():
                sizes[name] = math.hypot(sizes.get(name, 0), half)
    return sizes
