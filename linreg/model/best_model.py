"""A --best model: shrunk least squares on chosen terms, with a range from held-out misses."""

from typing import Any, NamedTuple

from linreg.cells.column import Column
from linreg.model import student
from linreg.model.terms import Rows
from linreg.model.trained import Draft, Equation, Model, Question

TREND_DOUBT = 0.25  # of what a trend adds past the known dates: the range widens by that
NORMAL = 10**9  # degrees of freedom at which Student's t is the normal distribution


class Misses(NamedTuple):
    """What a --best model's range needs: how far off held-out estimates were."""

    estimates: list[float]  # a few, rising
    sizes: list[float]  # the usual miss at each
    scores: list[float]  # normal scores, rising from 0: 1.96 stands for a 95% range
    below: list[float]  # how many usual misses the range reaches down, at each score
    above: list[float]


class Best(NamedTuple):
    """What --best adds. All but `shift` is on the scale that was fitted."""

    shift: float | None  # if given, ln(target + shift) was fitted
    low: float  # estimates are held between these
    high: float
    drifts: dict[str, float]  # the change for each day past a column's first or last date
    shares: dict[str, float]  # of the effect, by column
    means: list[float]  # of the terms, for the estimate of an average row
    freedom: float  # how many thetas the model is worth, once shrunk
    seed: int
    log_asked: bool  # by --log-target, rather than chosen
    misses: Misses


class BestModel(Model):
    takes_blanks = True

    def __init__(self, draft: Draft, equation: Equation, best: Best) -> None:
        super().__init__(draft, equation)
        self.best = best

    @property
    def asking_order(self) -> list[Column]:
        """The most telling features come first."""
        return sorted(self.features, key=lambda column: -self.best.shares.get(column.name, 0))

    @property
    def edf(self) -> float:
        return self.best.freedom

    @property
    def term_means(self) -> list[float]:
        return self.best.means

    @property
    def gives_medians(self) -> bool:
        return self.equation.logged or bool(self.best.shift)

    def is_flat_beyond(self, column: Column) -> bool:
        return not column.is_date

    def fitted(self, question: Question) -> Any:
        return self._bounded(question) + sum(self._drifts(question.rows).values())

    def range(self, question: Question, level: float) -> tuple[Any, Any]:
        math = question.rows.math
        misses = self.best.misses
        score = student.quantile(level, NORMAL)
        bounded = self._bounded(question)
        size = math.interp(bounded, misses.estimates, misses.sizes)
        lower = bounded - size * math.interp(score, misses.scores, misses.below)
        upper = bounded + size * math.interp(score, misses.scores, misses.above)
        if not self.equation.logged and (self.schema.target_low or 0) >= 0:
            zero = 0.0 if self.best.shift is None else math.log(self.best.shift)
            lower = math.maximum(lower, zero)
        drift = sum(self._drifts(question.rows).values())
        doubt = TREND_DOUBT * abs(drift)
        return lower + drift - doubt, upper + drift + doubt

    def in_target_units(self, fitted: Any, rows: Rows) -> Any:
        shift = self.best.shift
        if shift:
            return shift * rows.math.expm1(fitted - rows.math.log(shift))  # exactly 0 at the floor
        return super().in_target_units(fitted, rows)

    def contributions(
        self, effects: dict[str, float], start: float, question: Question
    ) -> dict[str, float]:
        """Trends go on, bounds hold and scales bend: keep the parts adding up to the whole."""
        rows = question.rows
        drifts = self._drifts(rows)
        parts = {name: effect + drifts.get(name, 0) for name, effect in effects.items()}
        fitted = self.fitted(question)
        if self.equation.logged:
            whole = fitted - start
        else:
            whole = self.in_target_units(fitted, rows) - self.in_target_units(start, rows)
        stretch = whole / (sum(parts.values()) or 1)
        return {name: part * stretch for name, part in parts.items()}

    def _bounded(self, question: Question) -> Any:
        math = question.rows.math
        total = question.total(self.multipliers)
        return math.minimum(math.maximum(total, self.best.low), self.best.high)

    def _drifts(self, rows: Rows) -> dict[str, Any]:
        """What each date's trend adds, once past the dates of training."""
        added = {}
        for name, daily in self.best.drifts.items():
            column = self.feature(name)
            days = rows.number(name)
            beyond = rows.math.where(days > column.high, days - column.high, 0.0)
            added[name] = daily * rows.math.where(days < column.low, days - column.low, beyond)
        return added
