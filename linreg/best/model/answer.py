"""The estimate and range that a --best model gives some rows, on the scale that was fitted.

    estimate = bounded(sum of terms + smearing) + forecasts + drifts

The same lines serve one row, in plain numbers, and a block of rows, in arrays.
"""

from functools import cached_property
from typing import Any, NamedTuple

from linreg.best.model.forecast import Carried
from linreg.best.model.records import Best
from linreg.model import student
from linreg.model.trained import Model, Question

NORMAL = 10**9  # degrees of freedom at which Student's t is the normal distribution
BELL = 1.2533  # a normal distribution's standard deviation, over its average miss: √(π/2)


class Multipliers(NamedTuple):
    """The lists that a question takes totals of. They change where features are unknown.

    If the rows of a block lack different features, each list is a matrix with a row for each such
    pattern, and each variance is an array.
    """

    terms: Any
    noise: Any  # as in `Misses`, where it may be None
    doubts: Any  # likewise
    replaced: list[Any]  # as in each `Forecast`
    unknown_variance: Any = 0.0  # what unknown features add to a row's variance
    unknown_variance_ahead: Any = 0.0  # the same, past the last date


class Answer:
    """Works out each part of the answer to one question, once."""

    def __init__(
        self, model: Model, best: Best, question: Question, multipliers: Multipliers
    ) -> None:
        self.model = model
        self.best = best
        self.question = question
        self.multipliers = multipliers
        self.math = question.rows.math
        self.total = question.total(multipliers.terms)
        on_a_log = model.equation.logged or bool(best.shift)
        self.carried = [each.carried(question.rows, on_a_log) for each in best.forecasts]

    @cached_property
    def estimate(self) -> Any:
        """Return the estimate of the target's mean."""
        estimate = self._centre(self.smearing) + sum(self.drifts.values())
        return self._stopped(estimate) if self.best.drift_stops else estimate

    def range(self, level: float) -> tuple[Any, Any]:
        """Return the lower and the upper end of the range that holds with this probability."""
        math = self.math
        misses = self.best.misses
        score = student.quantile(level, NORMAL)
        centre = self._centre()
        size = self._usual_miss
        if self.multipliers.doubts is not None:
            size = size * math.sqrt(math.maximum(self.question.total(self.multipliers.doubts), 1.0))
        size = math.where(self._is_on_its_own, 0.0, size)
        variance = self._unknown_variance
        for carried in self.carried:
            centre = centre + carried.middle - carried.effect
            variance = variance + carried.variance

        def reach(table: list[list[float]]) -> Any:
            """Return the distance to one end. Its parts are added as variances are."""
            by_estimate = [float(math.interp(score, misses.scores, row)) for row in table]
            own = size * math.interp(centre, misses.estimates, by_estimate)
            return math.hypot(own, score * math.sqrt(variance))

        drift = sum(self.drifts.values())
        widening = self.best.drift_doubt * abs(drift)
        lower = centre - reach(misses.below)
        upper = centre + reach(misses.above)
        if self.best.drift_stops:
            lower = self._stopped(lower + drift - widening)
            upper = self._stopped(upper + drift + widening)
        else:
            lower = self._stopped(lower) + drift - widening
            upper = upper + drift + widening
        # The mean of a skewed target can lie past its quantiles.
        return math.minimum(lower, self.estimate), math.maximum(upper, self.estimate)

    @cached_property
    def smearing(self) -> Any:
        """Return what turns a log's median into its mean, which is half of the row's variance."""
        most = self.best.most_smearing
        if not most:
            return 0.0
        own = self.math.minimum(smearing_for(self._usual_miss), most)
        return self.math.where(self._is_on_its_own, 0.0, own) + self._unknown_variance / 2

    @cached_property
    def drifts(self) -> dict[str, Any]:
        """Return what each straight trend adds past its column's training range.

        A number's trend goes on for as far again as that range is long.
        """
        math = self.math
        added = {}
        for name, slope in self.best.drifts.items():
            column = self.model.feature(name)
            x = self.question.rows.number(name)
            drifts_on = (x > column.high) & (self.model.horizon(name) is None)
            beyond = math.where(drifts_on, x - column.high, 0.0)
            beyond = math.where(x < column.low, x - column.low, beyond)
            if not column.is_date:
                span = column.high - column.low
                beyond = math.minimum(math.maximum(beyond, -span), span)
            for forecast, carried in zip(self.best.forecasts, self.carried, strict=True):
                if name in forecast.columns:
                    beyond = math.where(carried.ahead > 0, 0.0, beyond)
            added[name] = slope * beyond
        return added

    @cached_property
    def replaced(self) -> list[Any]:
        """Return the total of the terms that each forecast replaces, or 0 within the history."""
        return [
            self._total_ahead(multipliers, carried)
            for multipliers, carried in zip(self.multipliers.replaced, self.carried, strict=True)
        ]

    def _total_ahead(self, multipliers: Any, carried: Carried) -> Any:
        is_ahead = carried.ahead > 0
        if not self.math.any(is_ahead):
            return 0.0
        return self.math.where(is_ahead, self.question.total(multipliers), 0.0)

    def _centre(self, smearing: Any = 0.0) -> Any:
        """Return the sum of the terms within its bounds, plus any forecasts, which have none."""
        total = self.total + smearing - sum(self.replaced)
        total = self.math.minimum(self.math.maximum(total, self.best.low), self.best.high)
        return total + sum(carried.effect for carried in self.carried)

    @cached_property
    def _usual_miss(self) -> Any:
        """Return the expected size of each row's error."""
        misses = self.best.misses
        size = self.math.interp(self.total, misses.estimates, misses.sizes)
        if self.multipliers.noise is not None:
            size = size * self.math.exp(self.question.total(self.multipliers.noise))
        return size if misses.largest is None else self.math.minimum(size, misses.largest)

    @property
    def _is_on_its_own(self) -> Any:
        """Return whether a row is forecast as one of many series, which has its own noise."""
        pairs = zip(self.best.forecasts, self.carried, strict=True)
        return next((carried.ahead > 0 for forecast, carried in pairs if forecast.names), False)

    @cached_property
    def _unknown_variance(self) -> Any:
        """Return what unknown features add to each row's variance."""
        is_ahead = self.carried[0].ahead > 0 if self.carried else False
        multipliers = self.multipliers
        return self.math.where(
            is_ahead, multipliers.unknown_variance_ahead, multipliers.unknown_variance
        )

    def _stopped(self, value: Any) -> Any:
        """Return the value held between the floor and the ceiling, where the target has them."""
        misses = self.best.misses
        if misses.floor is not None:
            value = self.math.maximum(value, misses.floor)
        if misses.ceiling is not None:
            value = self.math.minimum(value, misses.ceiling)
        return value


def smearing_for(usual_miss: Any) -> Any:
    """Return half the variance of a normal distribution that has this mean absolute error."""
    sd = BELL * usual_miss
    return sd * sd / 2
