"""A plain model: least squares on the terms that were asked for, with Student's range."""

from collections.abc import Collection
from typing import Any, NamedTuple

from linreg.errors import train_again
from linreg.model import student
from linreg.model.terms import Rows, names_of
from linreg.model.terms.row import Row
from linreg.model.trained import Draft, Equation, Model, Noise, Question, Spread


class StdErrors(NamedTuple):
    theta0: float | None
    thetas: dict[str, float | None]
    freedom: int | None = None  # of their t tests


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
            noise = self.spread and _noise_without(self.spread, model.spread.residual_sd)
            spread = model.spread._replace(mean_weight=mean_weight, noise=noise or None)
            model = model.replace(spread=spread)
        if self.relations:
            related = {name for relation in self.relations for name in relation.columns}
            model = with_relations(model, summary, related)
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
        if spread.noise:
            # A quiet row's thetas are no surer than the others', and a noisy row's are less sure.
            growth = math.interp(middle, *spread.noise) ** 2
            variance = growth * self._own_variance(question.rows)
            variance = variance + math.maximum(growth, 1.0) * leverage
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


def _noise_without(spread: Spread, larger_sd: float) -> Noise | None:
    """Return the noise of a model that lacks some features, and so has a larger residual sd.

    What the lost features would have added is taken as normal, with one variance in every row. That
    variance is added to the whole model's noise, averaged over where its estimate may have been.
    """
    if not spread.noise or not larger_sd:
        return None
    kept = min(1.0, spread.residual_sd / larger_sd) ** 2  # the share of the variance that is noise
    reach = larger_sd * (3 * (1 - kept)) ** 0.5
    gauss_hermite = {-1: 1 / 6, 0: 2 / 3, 1: 1 / 6}  # The three points are `reach` apart.
    interp = Row.math.interp
    factors = []
    for estimate in spread.noise.estimates:
        growth = sum(
            weight * interp(estimate + side * reach, *spread.noise) ** 2
            for side, weight in gauss_hermite.items()
        )
        factors.append((kept * growth + 1 - kept) ** 0.5)
    return spread.noise._replace(factors=factors)
