"""The estimate and range that a --best model gives some rows, on the scale that was fitted.

    estimate = bounded(sum of terms + smearing) + forecasts + drifts

Smearing turns the median of a log into its mean. A forecast replaces the date's terms past the last
date. A drift is a straight trend that goes on past a column's training range. The same lines serve
one row, in plain numbers, and a block of rows, in arrays.
"""

from functools import cached_property
from typing import Any, NamedTuple

from linreg.best.model.forecast import Carried
from linreg.best.model.records import Best
from linreg.model import student
from linreg.model.trained import Model, Question

NORMAL = 10**9  # degrees of freedom at which Student's t is the normal distribution
SD_PER_MAE = (
    1.2533  # A normal variable's standard deviation is √(π/2) times its mean absolute error.
)


class Multipliers(NamedTuple):
    """Lists with an intercept and a number for each term, whose totals in a row make up its answer.

    They change where features are unknown. If the rows of a block lack different features, each
    list is a matrix with a row for each such pattern, and each variance is an array.
    """

    terms: Any  # Their total is the estimate.
    noise: Any  # Their total is the log of a factor on the expected error. It may be None.
    doubts: Any  # Their total is a factor on the error's variance. It may be None.
    replaced: list[Any]  # For each forecast, their total is what that forecast replaces.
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
        """Return each row's estimate on the scale that was fitted, as a number for one row or an
        array.

        On a log it includes any smearing correction, so that it transforms back to the target's
        mean.
        """
        estimate = self._centre(self.smearing) + sum(self.drifts.values())
        return self._stopped(estimate) if self.best.drift_stops else estimate

    def range(self, level: float) -> tuple[Any, Any]:
        """Return the lower and upper ends of each row's prediction interval, on the scale that was
        fitted.

        `level` is the probability that it holds the target. It is widened if need be to hold the
        estimate.
        """
        math = self.math
        misses = self.best.misses
        score = student.quantile(level, NORMAL)
        centre = self._centre()
        size = self._expected_error
        if self.multipliers.doubts is not None:
            size = size * math.sqrt(math.maximum(self.question.total(self.multipliers.doubts), 1.0))
        size = math.where(self._is_series_forecast, 0.0, size)
        variance = self._unknown_variance
        for carried in self.carried:
            centre = centre + carried.middle - carried.effect
            variance = variance + carried.variance

        def reach(table: list[list[float]]) -> Any:
            """Return the distance from the centre to one end of the range.

            Its parts add in squares.
            """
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
        """Return what is added to each row's estimated log so that it transforms back to a mean,
        not a median.

        It is half the row's error variance, capped, plus half the variance from unknown features. A
        forecast for one of many series gets only the second part. It is 0 if the model makes no
        such correction, as when no log was fitted.
        """
        most = self.best.most_smearing
        if not most:
            return 0.0
        own = self.math.minimum(smearing_for(self._expected_error), most)
        return self.math.where(self._is_series_forecast, 0.0, own) + self._unknown_variance / 2

    @cached_property
    def drifts(self) -> dict[str, Any]:
        """Return, by column, what its straight trend adds to each row past its training range.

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
        """Return a list that has, for each forecast, what the terms that it replaces add to each
        row.

        The amounts are on the scale that was fitted, and are 0 in rows that are not past the last
        date.
        """
        return [
            self._total_ahead(multipliers, carried)
            for multipliers, carried in zip(self.multipliers.replaced, self.carried, strict=True)
        ]

    def _total_ahead(self, multipliers: Any, carried: Carried) -> Any:
        """Return each row's linear predictor with the coefficients `multipliers`, or 0 if it is not
        forecast.

        A row is forecast if `carried` says that it is past the last date. If none is, a single 0 is
        returned.
        """
        is_ahead = carried.ahead > 0
        if not self.math.any(is_ahead):
            return 0.0
        return self.math.where(is_ahead, self.question.total(multipliers), 0.0)

    def _centre(self, smearing: Any = 0.0) -> Any:
        """Return each row's estimate on the scale that was fitted, without trends past the training
        range.

        It is the linear predictor plus `smearing`, less the terms that forecasts replace, clipped
        to the model's bounds. The forecasts are then added, and are not clipped.
        """
        total = self.total + smearing - sum(self.replaced)
        total = self.math.minimum(self.math.maximum(total, self.best.low), self.best.high)
        return total + sum(carried.effect for carried in self.carried)

    @cached_property
    def _expected_error(self) -> Any:
        """Return the expected absolute error of each row."""
        misses = self.best.misses
        size = self.math.interp(self.total, misses.estimates, misses.sizes)
        if self.multipliers.noise is not None:
            size = size * self.math.exp(self.question.total(self.multipliers.noise))
        return size if misses.largest is None else self.math.minimum(size, misses.largest)

    @property
    def _is_series_forecast(self) -> Any:
        """Return whether each row is a forecast for one of many series, which brings its own
        variance.
        """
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
    sd = SD_PER_MAE * usual_miss
    return sd * sd / 2
