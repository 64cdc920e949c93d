"""Choose a model on rows in memory: its scale, its terms, their λs, and its range."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from linreg.best.candidates import additive, crossed
from linreg.best.misses import misses_of
from linreg.best.shrinkage import Group, inverse_root, learn_lambdas, places, with_ones
from linreg.cells.arrays import Floats, Ints
from linreg.errors import LinregError
from linreg.model.best_model import Best, BestModel
from linreg.model.folds import MOST_COPIES, hashes
from linreg.model.terms import names_of
from linreg.model.terms.curve import Curve
from linreg.model.terms.effects import Effect
from linreg.model.trained import Draft, Equation

HUBER = 2.0  # robust standard deviations, past which a row counts for less
WILD = 6.0  # and past which it fades, to nothing at twice as far
LEFT_OUT_ROWS = 3000  # enough to compare scales and to size ranges
SMALL = 300  # thetas, up to which more rounds cost nothing
SLIGHT = 0.05  # of the noise: a column with less has no clear effect
TREND_DAYS = 5 * 365
Shift = float | None  # the scale: ln(target + shift), or else the target itself


@dataclass
class Chosen:
    model: BestModel
    groups: list[Group]
    shift: Shift
    left_out: "pd.Series[float]"  # some rows' residuals, each from the fit without it
    spread: float  # the residuals' robust standard deviation
    scale_errors: dict[Shift, float]  # the leave-one-out MAE of each scale tried


class Fit:
    """A fit in progress. Rounds alternate between solving, and learning λs and row weights."""

    def __init__(self, rows: pd.DataFrame, y: Floats) -> None:
        self.rows, self.y, self.weights = rows, y, np.ones(len(y))
        self.groups: list[Group] = []
        self.freedom = 0.0

    def add(self, groups: list[Group]) -> None:
        self.groups += groups
        self.X = with_ones(self.rows, [group.term for group in self.groups])
        self.gram = self.X.gram(np.ones(len(self.y)))

    def rounds(self, count: int) -> None:
        for _ in range(count * (3 if len(self.X.names) < SMALL else 1)):
            light = np.flatnonzero(self.weights < 1)  # few, so cheaper than the whole again
            less = self.X.take(light).gram(1 - self.weights[light])
            self.root = inverse_root(self.gram - less, self.groups)
            self.solved_with = self.weights
            self.theta = self.solve(self.y)
            self.residuals = self.y - self.X.times(self.theta)
            spare = max(1 - self.freedom / len(self.y), 0.1)
            sizes = abs(self.residuals)  # where most rows fit exactly, the median alone is 0
            floor = 0.3 * sizes.clip(max=np.quantile(sizes, 0.95, method="lower")).mean()
            self.spread = max(1.4826 * np.median(sizes) / spare**0.5, floor, 1e-9 * self.y.std())
            self.weights = row_weights(self.residuals, self.spread)
            squares = float(self.weights @ self.residuals**2)
            self.freedom = learn_lambdas(self.groups, self.root, self.theta, squares, len(self.y))

    def solve(self, y: Floats) -> Floats:
        mean = y.mean()
        theta = self.root.T @ (self.root @ self.X.against(self.solved_with * (y - mean)))
        theta[0] += mean
        return theta

    def left_out(self, *ys: Floats) -> tuple[Ints, list[Floats]]:
        """Some rows that count, and each y's estimates there, from the fit without that row."""
        rows = np.flatnonzero(self.weights)[:: 1 + len(self.y) // LEFT_OUT_ROWS]
        X = self.X.take(rows)
        leverage = X.quadratic(self.root.T @ self.root, np.zeros(len(X.names)))
        spare = (1 - self.solved_with[rows] * leverage).clip(1e-3)
        return rows, [y[rows] - (y[rows] - X.times(self.solve(y))) / spare for y in ys]


def choose(draft: Draft, rows: pd.DataFrame, seed: int) -> Chosen:
    """`draft` has the columns. Nothing is learnt but from `rows`."""
    if MOST_COPIES * len(distinct := rows[~pd.Index(hashes(rows, 0, True)).duplicated()]) >= len(
        rows
    ):
        rows = distinct  # a copy would vouch for its twin when that is left out
    actual = rows[draft.target].to_numpy()
    if len(rows) < 3 or not np.ptp(actual) or not (groups := additive(rows, draft.features)):
        raise LinregError(f"nothing to learn {draft.target} from: it or its features never vary")
    shifts: list[Shift] = (
        [0.0] if draft.spec.log_target else _shifts(actual, draft.schema.target_low or 0)
    )
    fit = Fit(rows, on_scale(actual, shifts[0]))
    fit.add(groups)
    fit.rounds(2)

    errors = _errors_by_scale(fit, actual, shifts)
    shift = min(errors, key=errors.__getitem__)
    if shift != shifts[0] or len(fit.X.names) < SMALL:
        fit.y = on_scale(actual, shift)
        fit.rounds(1)

    effects = _effects(fit)
    clear = {effect.columns()[0]: sd for sd, effect in effects if sd > SLIGHT * fit.spread}
    shares = {name: sd / sum(clear.values()) for name, sd in clear.items()}
    ranked = [effect for _, effect in effects]
    if more := list(crossed(rows, ranked, len(clear), fit.weights * fit.residuals)):
        fit.add(more)
        fit.rounds(2)

    some, (found,) = fit.left_out(fit.y)
    bounds = _bounds(fit, draft, shift)
    misses = misses_of(fit.y[some], found := found.clip(*bounds))
    best = Best(
        shift or None, *bounds, {}, shares, [], fit.freedom, seed, draft.spec.log_target, misses
    )
    model = BestModel(
        draft.with_schema(terms=[g.term for g in fit.groups]), Equation(0, {}, shift == 0), best
    )
    model = with_thetas(model, fit.theta, fit.X.against(np.full(len(rows), 1 / len(rows))))
    left_out = pd.Series(fit.y[some] - found, rows.index[some])
    return Chosen(model, fit.groups, shift, left_out, fit.spread, errors)


def on_scale(actual: ArrayLike, shift: Shift) -> Floats:
    values = np.asarray(actual, float)
    return values if shift is None else np.log(values + shift)


def row_weights(residuals: Floats, spread: float) -> Floats:
    """Huber's, and falling faster still for a wild row."""
    far = (abs(residuals) / spread).clip(1e-9)
    return np.asarray((HUBER / far).clip(max=1) * (2 - far / WILD).clip(0, 1))


def with_thetas(model: BestModel, theta: Floats, means: Floats) -> BestModel:
    """`means` are those of X's columns."""
    names, drifts, start = names_of(model.terms), {}, 1
    for term in model.terms:
        at = slice(start, start := start + len(term.names()))
        if isinstance(term, Curve) and model.feature(term.column).dates:
            days = np.linspace(max(term.knots[0], term.knots[-1] - TREND_DAYS), term.knots[-1], 50)
            heights = np.interp(days, term.knots, theta[at][: len(term.knots)])
            drifts[term.column] = float(np.polyfit(days - days[0], heights, 1)[0])
    best = model.best._replace(drifts=drifts, means=means[1:].tolist())
    thetas = dict(zip(names, theta[1:].tolist(), strict=True))
    return model.replace(
        equation=model.equation._replace(theta0=float(theta[0]), thetas=thetas), best=best
    )


def _shifts(actual: Floats, low: float) -> list[Shift]:
    """The scales to try: ln(target + shift), which is shifted only for zeros, and no log at all."""
    if low < 0 or not (middle := float(np.median(actual))):
        return [None]
    return [0.0 if low > 0 else middle / 20, None]


def _bounds(fit: Fit, draft: Draft, shift: Shift) -> tuple[float, float]:
    """The target's range, with room for next year's season on top of this year's trend."""
    dates = {column.name for column in draft.features if column.is_date}
    parts = zip(fit.groups, places(fit.groups), strict=True)
    room = sum(np.ptp(fit.theta[at]) for group, at in parts if group.term.label in dates)
    signed = shift == 0 or (shift is None and fit.y.min() < 0)
    floor = -np.inf if signed else float(on_scale(0, shift))
    return float(max(floor, fit.y.min() - room)), float(fit.y.max() + room)


def _errors_by_scale(fit: Fit, actual: Floats, shifts: list[Shift]) -> dict[Shift, float]:
    """The leave-one-out MAE, in the target's own units."""
    some, estimates = fit.left_out(*(on_scale(actual, shift) for shift in shifts))
    errors = {}
    for shift, found in zip(shifts, estimates, strict=True):
        found = found.clip(*on_scale([actual.min(), actual.max()], shift))
        found = found if shift is None else np.exp(found) - shift
        errors[shift] = float(abs(actual[some] - found).mean())
    return errors


def _effects(fit: Fit) -> list[tuple[float, Effect]]:
    """Each column's effect, after its standard deviation: the largest first."""
    by_column: dict[str, list[tuple[Group, slice]]] = {}
    for group, at in zip(fit.groups, places(fit.groups), strict=True):
        by_column.setdefault(group.term.columns()[0], []).append((group, at))
    masks = np.zeros((len(fit.X.names), len(by_column)))
    for i, parts in enumerate(by_column.values()):
        for _, at in parts:
            masks[at, i] = fit.theta[at]
    found = []
    for parts, effect in zip(by_column.values(), map(fit.X.times, masks.T), strict=True):
        if sd := float(effect.std()):
            thetas = [(fit.theta[at] / sd).round(6).tolist() for _, at in parts]
            terms, start = [group.term for group, _ in parts], -float(effect.mean()) / sd
            found.append((sd, Effect(terms, thetas, start)))
    return sorted(found, key=lambda item: -item[0])
