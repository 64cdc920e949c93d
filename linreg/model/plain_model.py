"""A plain model: least squares on the terms that were asked for, with Student's range."""

from typing import Any

from linreg.model import student
from linreg.model.terms import Rows
from linreg.model.trained import Model, Question


class PlainModel(Model):
    """A model whose thetas have standard errors, and whose range is a prediction interval."""

    @property
    def term_means(self) -> list[float] | None:
        return self.spread.means if self.spread and self.spec.intercept else None

    @property
    def why_no_range(self) -> str | None:
        if self.spread:
            return None
        if self.stopped_short:
            return "training stopped short of the optimum"
        return "there were no spare rows to measure the error on"

    def range(self, question: Question, level: float) -> tuple[Any, Any] | None:
        """Return the lower and upper end of the prediction interval, on the scale that was fitted.

        It is that of least squares, stretched if need be to reach the estimate. A model with no
        range gives None.
        """
        spread = self.spread
        if not spread:
            return None
        math = question.rows.math
        estimate = self.fitted(question)
        middle = question.total(spread.least_squares) if spread.least_squares else estimate
        leverage = self.spec.intercept / self.equation.rows_used + question.leverage()
        variance = self._own_variance(question.rows) + leverage
        if spread.noise:
            # A quiet row's thetas are no surer than the others', and a noisy row's are less sure.
            growth = math.interp(middle, *spread.noise) ** 2
            variance = growth * self._own_variance(question.rows)
            variance = variance + math.maximum(growth, 1.0) * leverage
        t = student.quantile(level, spread.freedom)
        half = t * spread.residual_sd * math.sqrt(variance)
        return math.minimum(middle - half, estimate), math.maximum(middle + half, estimate)

    def _own_variance(self, rows: Rows) -> Any:
        """Return each row's noise variance over that of a row of average weight.

        It is 1 with no weights.
        """
        if not (self.spread and self.range_weights and rows.has(self.range_weights)):
            return 1.0
        mean = self.spread.mean_weight
        weight = rows.number(self.range_weights)
        return mean / rows.math.where(weight > 0, weight, mean)
