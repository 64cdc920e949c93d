"""A --best model: shrunk least squares on chosen terms, with a range from held-out misses."""

from collections.abc import Collection
from typing import Any

from linreg.cells.column import Column
from linreg.model import student
from linreg.model.best_records import Best
from linreg.model.forecast import Forecast
from linreg.model.terms import Rows
from linreg.model.terms.category import Category
from linreg.model.terms.curve import Curve
from linreg.model.terms.words import Words
from linreg.model.trained import Draft, Equation, Model, Question

NORMAL = 10**9  # degrees of freedom at which Student's t is the normal distribution
BELL = 1.2533  # a normal distribution's standard deviation, over its average miss: √(π/2)


class BestModel(Model):
    takes_blanks = True

    def __init__(self, draft: Draft, equation: Equation, best: Best) -> None:
        super().__init__(draft, equation)
        self.best = best

    def with_best(self, **fields: Any) -> "BestModel":
        return self.replace(best=self.best._replace(**fields))

    # What unknown features add to a row's variance. Only `without` sets it, so it is not saved.
    unknown_variance = 0.0

    @property
    def on_a_log(self) -> bool:
        return self.equation.logged or bool(self.best.shift)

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
        return self.on_a_log and not self.best.most_smearing

    def is_flat_beyond(self, column: Column) -> bool:
        return column.name not in self.best.drifts and not self.forecast_of(column.name)

    def forecast_of(self, name: str) -> Forecast | None:
        return next((each for each in self.best.forecasts if each.column == name), None)

    def without(self, unknown: Collection[str]) -> "BestModel":
        from linreg.model.unknown import Conditioner

        return Conditioner(self).without(unknown)

    def unknown_in(self, rows: Rows) -> dict[str, Any]:
        """For each feature, whether the cell says nothing that the model has learnt to use."""
        unknown = {}
        for column in self.features:
            name = column.name
            is_blank = rows.is_blank(name)
            unknown[name] = is_blank & (name not in self.best.learnt_blanks)
            if column.is_text and name not in self.best.learnt_strangers:
                unknown[name] |= rows.math.where(is_blank, False, self.is_stranger(name, rows))
        return unknown

    def is_stranger(self, name: str, rows: Rows) -> Any:
        """Whether neither a text column's whole cell nor its first word has a theta."""
        stranger: Any = True
        for term in self.terms:
            if isinstance(term, Category | Words) and term.column == name:
                stranger = stranger & term.is_new(rows)
            elif isinstance(term, Curve) and term.column == name:  # it reads 9 in a new "9 BHK"
                stranger = stranger & rows.mapped(name, lambda text: not text[:1].isdigit())
        return stranger

    def unfamiliar_in(self, rows: Rows) -> dict[str, Any]:
        """For each text column, whether a cell is a stranger, or most of its words are new."""
        unfamiliar = {}
        for column in self.features:
            if column.is_text:
                unfamiliar[column.name] = self.is_stranger(column.name, rows)
        for term in self.terms:
            if isinstance(term, Words):
                unfamiliar[term.column] |= self._is_mostly_new(term, rows)
        return {
            name: rows.math.where(rows.is_blank(name), False, is_new)
            for name, is_new in unfamiliar.items()
        }

    def fitted(self, question: Question) -> Any:
        rows = question.rows
        centre = self._centre(question, self._smearing(question))
        estimate = centre + sum(self._drifts(rows).values())
        return self._stopped(estimate, rows) if self.best.drift_stops else estimate

    def range(self, question: Question, level: float) -> tuple[Any, Any]:
        rows = question.rows
        math = rows.math
        misses = self.best.misses
        score = student.quantile(level, NORMAL)
        centre = self._centre(question)
        size = self._usual_miss(question)
        if misses.doubts:
            size = size * math.sqrt(math.maximum(question.total(misses.doubts), 1.0))
        variance = self.unknown_variance
        for forecast in self.best.forecasts:
            variance = variance + forecast.doubt(rows) ** 2

        def reach(table: list[list[float]]) -> Any:
            """The usual miss, and what unknown features and the future add, sum as variances."""
            by_estimate = [float(math.interp(score, misses.scores, row)) for row in table]
            own = size * math.interp(centre, misses.estimates, by_estimate)
            return math.hypot(own, score * math.sqrt(variance))

        drift = sum(self._drifts(rows).values())
        doubt = self.best.drift_doubt * abs(drift)
        lower = centre - reach(misses.below)
        upper = centre + reach(misses.above)
        if self.best.drift_stops:
            lower = self._stopped(lower + drift - doubt, rows)
            upper = self._stopped(upper + drift + doubt, rows)
        else:
            lower = self._stopped(lower, rows) + drift - doubt
            upper = upper + drift + doubt
        estimate = self.fitted(question)  # the mean of a skewed target can lie past its quantiles
        return math.minimum(lower, estimate), math.maximum(upper, estimate)

    def in_target_units(self, fitted: Any, rows: Rows) -> Any:
        shift = self.best.shift
        if shift:
            return shift * rows.math.expm1(fitted - rows.math.log(shift))  # exactly 0 at the floor
        return super().in_target_units(fitted, rows)

    def start(self, question: Question) -> float:
        return super().start(question) + float(self._smearing(question))

    def contributions(self, effects: dict[str, float], question: Question) -> dict[str, float]:
        """Trends go on, bounds hold and scales bend: keep the parts adding up to the whole."""
        rows = question.rows
        drifts = self._drifts(rows)
        parts = {name: effect + drifts.get(name, 0) for name, effect in effects.items()}
        for forecast in self.best.forecasts:
            parts[forecast.column] += forecast.effect(rows) - forecast.replaced_in(question)
        start = self.start(question)
        fitted = self.fitted(question)
        if self.equation.logged:
            whole = fitted - start
        else:
            whole = self.in_target_units(fitted, rows) - self.in_target_units(start, rows)
        stretch = whole / (sum(parts.values()) or 1)
        return {name: part * stretch for name, part in parts.items()}

    def _centre(self, question: Question, smearing: Any = 0.0) -> Any:
        """The sum of the terms, within its bounds. Past a last date, the forecast is not bound."""
        math = question.rows.math
        total = question.total(self.multipliers) + smearing
        for forecast in self.best.forecasts:
            total = total - forecast.replaced_in(question)
        total = math.minimum(math.maximum(total, self.best.low), self.best.high)
        return total + sum(forecast.effect(question.rows) for forecast in self.best.forecasts)

    def _stopped(self, value: Any, rows: Rows) -> Any:
        misses = self.best.misses
        if misses.floor is not None:
            value = rows.math.maximum(value, misses.floor)
        if misses.ceiling is not None:
            value = rows.math.minimum(value, misses.ceiling)
        return value

    def _usual_miss(self, question: Question) -> Any:
        math = question.rows.math
        misses = self.best.misses
        size = math.interp(question.total(self.multipliers), misses.estimates, misses.sizes)
        if misses.noise:
            size = size * math.exp(question.total(misses.noise))
        return size if misses.largest is None else math.minimum(size, misses.largest)

    def _smearing(self, question: Question) -> Any:
        """A log-normal's mean is above its median by half its variance."""
        most = self.best.most_smearing
        if not most:
            return 0.0
        own = question.rows.math.minimum(smearing(self._usual_miss(question)), most)
        return own + self.unknown_variance / 2

    def _drifts(self, rows: Rows) -> dict[str, Any]:
        """What each trend adds past its column's range. A number's goes on for one range more."""
        math = rows.math
        added = {}
        for name, slope in self.best.drifts.items():
            column = self.feature(name)
            x = rows.number(name)
            drifts_on = (x > column.high) & (self.forecast_of(name) is None)
            beyond = math.where(drifts_on, x - column.high, 0.0)
            beyond = math.where(x < column.low, x - column.low, beyond)
            if not column.is_date:
                span = column.high - column.low
                beyond = math.minimum(math.maximum(beyond, -span), span)
            added[name] = slope * beyond
        return added

    def _is_mostly_new(self, words: Words, rows: Rows) -> Any:
        mostly_new = words.is_mostly_new(rows)
        for term in self.terms:
            if isinstance(term, Category) and term.column == words.column:
                mostly_new = mostly_new & term.is_new(rows)
        return mostly_new


def smearing(usual_miss: Any) -> Any:
    sd = BELL * usual_miss
    return sd * sd / 2
