"""A plain model: least squares on the terms that were asked for, with Student's range."""

from collections.abc import Collection
from typing import Any, NamedTuple

from linreg.errors import train_again
from linreg.model import student
from linreg.model.terms import Rows, names_of
from linreg.model.trained import Draft, Equation, Model, Question


class StdErrors(NamedTuple):
    theta0: float | None
    thetas: dict[str, float | None]


class Test(NamedTuple):
    """Wald's, that all of a term's thetas are 0. None where there is no such F."""

    f: float | None
    p_value: float | None


class PlainModel(Model):
    def __init__(self, draft: Draft, equation: Equation) -> None:
        super().__init__(draft, equation)
        self.std_errors: StdErrors | None = None
        self.tests: dict[str, Test] = {}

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

    def without(self, unknown: Collection[str]) -> "PlainModel":
        """Least squares on the other terms."""
        from linreg.model.least_squares import refit, summary_of, with_relations

        features = [column for column in self.features if column.name not in unknown]
        terms = [term for term in self.terms if set(unknown).isdisjoint(term.columns())]
        draft = Draft(self.spec, self.schema._replace(features=features, terms=terms))
        summary = summary_of(self)
        if not summary or not set(summary.names).issuperset(names_of(terms)):
            raise train_again(unknown)
        model = refit(draft, summary, self.equation.ridge)
        if model.spread:  # the summary's weights were scaled to a mean of 1
            mean_weight = self.spread.mean_weight if self.spread else None
            model = model.replace(spread=model.spread._replace(mean_weight=mean_weight))
        if self.relations:
            model = with_relations(model, summary)
        return model

    def range(self, question: Question, level: float) -> tuple[Any, Any] | None:
        """The prediction interval of least squares, stretched if need be to reach the estimate."""
        spread = self.spread
        if not spread:
            return None
        math = question.rows.math
        estimate = self.fitted(question)
        middle = question.total(spread.least_squares) if spread.least_squares else estimate
        leverage = self.spec.intercept / self.equation.rows_used + question.leverage()
        variance = self._own_variance(question.rows) + leverage
        t = student.quantile(level, spread.freedom)
        half = t * spread.residual_sd * math.sqrt(variance)
        return math.minimum(middle - half, estimate), math.maximum(middle + half, estimate)

    def _own_variance(self, rows: Rows) -> Any:
        """Of a row's noise, over that of a row of average weight."""
        if not (self.spread and self.range_weights and rows.has(self.range_weights)):
            return 1.0
        mean = self.spread.mean_weight
        weight = rows.number(self.range_weights)
        return mean / rows.math.where(weight > 0, weight, mean)
