"""A --best model: shrunk least squares on chosen terms, with a range from held-out misses."""

from collections.abc import Collection
from typing import Any

from linreg.cells.column import Column
from linreg.model import student
from linreg.model.best_records import Best
from linreg.model.forecast import Carried, Forecast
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

    # What unknown features add to a row's variance, within the history and past the last date.
    # Only `without` sets these, so they are not saved.
    unknown_variance = 0.0
    unknown_variance_ahead = 0.0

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
        is_carried = any(column.name in forecast.columns for forecast in self.best.forecasts)
        return column.name not in self.best.drifts and not is_carried

    def forecast_of(self, name: str) -> Forecast | None:
        return next((each for each in self.best.forecasts if each.column == name), None)

    def without(self, unknown: Collection[str]) -> "BestModel":
        from linreg.model.unknown import Conditioner

        return Conditioner(self).without(unknown)

    def implied_in(self, rows: Rows) -> dict[str, Any]:
        return {each.column: each.dates_in(rows) for each in self.best.forecasts if each.clocks}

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
        forecast = self._labelled_by(name)
        if forecast:  # a series is known even if it has no theta
            return rows.math.where(forecast.is_known(name, rows), False, True)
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
            if column.is_text or self._labelled_by(column.name):
                unfamiliar[column.name] = self.is_stranger(column.name, rows)
        for term in self.terms:
            if isinstance(term, Words) and not self._labelled_by(term.column):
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
        size = math.where(self._is_on_its_own(rows), 0.0, size)
        variance = self._unknown_variance(rows)
        for _, carried in self._carried(rows):
            centre = centre + carried.middle - carried.effect
            variance = variance + carried.variance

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
        for forecast, carried in self._carried(rows):
            parts[forecast.column] += carried.effect - forecast.replaced_in(question, carried)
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
        for forecast, carried in self._carried(question.rows):
            total = total - forecast.replaced_in(question, carried)
        total = math.minimum(math.maximum(total, self.best.low), self.best.high)
        return total + sum(carried.effect for _, carried in self._carried(question.rows))

    def _carried(self, rows: Rows) -> list[tuple[Forecast, Carried]]:
        """Return each forecast, with what it gives these rows."""
        return [(each, each.carried(rows, self.on_a_log)) for each in self.best.forecasts]

    def _labelled_by(self, name: str) -> Forecast | None:
        """Return the forecast whose series this column helps to pick out, if there is one."""
        return next((each for each in self.best.forecasts if name in each.labels), None)

    def _is_on_its_own(self, rows: Rows) -> Any:
        """Return whether a row is forecast as one of many series, which has its own noise."""
        return next((own.ahead > 0 for each, own in self._carried(rows) if each.names), False)

    def _unknown_variance(self, rows: Rows) -> Any:
        """Return what unknown features add to each row's variance."""
        is_ahead = next((carried.ahead > 0 for _, carried in self._carried(rows)), False)
        return rows.math.where(is_ahead, self.unknown_variance_ahead, self.unknown_variance)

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
        rows = question.rows
        own = rows.math.minimum(smearing(self._usual_miss(question)), most)
        own = rows.math.where(self._is_on_its_own(rows), 0.0, own)
        return own + self._unknown_variance(rows) / 2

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
            for forecast, carried in self._carried(rows):
                if name in forecast.columns:
                    beyond = math.where(carried.ahead > 0, 0.0, beyond)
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
