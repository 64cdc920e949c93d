"""A --best model: penalised least squares on chosen terms, with a range from held-out errors."""

from typing import Any

from linreg.best.model.answer import Answer, Multipliers
from linreg.best.model.forecast import Forecast
from linreg.best.model.records import Best
from linreg.best.terms.curve import Curve
from linreg.best.terms.words import Words
from linreg.cells.column import Column
from linreg.model.records import Equation
from linreg.model.terms import Rows
from linreg.model.terms.category import Category
from linreg.model.trained import Draft, Model, Question


class BestModel(Model):
    """A model whose terms --best chose."""

    best: Best
    takes_blanks = True

    def __init__(self, draft: Draft, equation: Equation, best: Best) -> None:
        super().__init__(draft, equation)
        self.best = best

    def with_best(self, **fields: Any) -> "BestModel":
        """Return a copy in which these fields of the `best` record are changed."""
        return self.replace(best=self.best._replace(**fields))

    # Only a model that was solved for unknown features has these. They are not saved.
    conditioned: Multipliers | None = None

    @property
    def on_a_log(self) -> bool:
        """Return whether the target was fitted on a log, with or without a shift."""
        return self.equation.logged or bool(self.best.shift)

    @property
    def asking_order(self) -> list[Column]:
        """Return the features in order of falling importance, as the prompt asks for them."""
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

    def range_of(self, column: Column) -> Column:
        """Return a column whose `low` and `high` are the range that this feature was trained on.

        For text whose number has a clear effect, like the 2 in "2 BHK", it is a new column that
        describes that number. Any other column is returned unchanged.
        """
        curve = self._curve_of_text(column.name)
        if curve:
            return Column(f"the number in {column.name}", low=curve.knots[0], high=curve.knots[-1])
        return column

    def is_outside(self, column: Column, rows: Rows) -> Any:
        curve = self._curve_of_text(column.name)
        if not curve:
            return super().is_outside(column, rows)
        x = curve.number(rows)
        return (x < curve.knots[0]) | (x > curve.knots[-1])

    def forecast_of(self, name: str) -> Forecast | None:
        """Return the forecast for the date column of this name, or None if it has none."""
        return next((each for each in self.best.forecasts if each.column == name), None)

    def horizon(self, name: str) -> float | None:
        forecast = self.forecast_of(name)
        return forecast.last + forecast.distances[-1] if forecast else None

    def implied_in(self, rows: Rows) -> dict[str, Any]:
        return {each.column: each.dates_in(rows) for each in self.best.forecasts if each.clocks}

    def unknown_in(self, rows: Rows) -> dict[str, Any]:
        """Return, by feature name, whether each row's cell is blank or unseen text with no learnt
        meaning.
        """
        unknown = {}
        for column in self.features:
            name = column.name
            is_blank = rows.is_blank(name)
            unknown[name] = is_blank & (name not in self.best.learnt_blanks)
            if column.is_text and name not in self.best.learnt_strangers:
                unknown[name] |= rows.math.where(is_blank, False, self.is_stranger(name, rows))
        return unknown

    def is_stranger(self, name: str, rows: Rows) -> Any:
        """Return, for each row, whether its text is unseen: neither the cell nor its first word has
        a theta.
        """
        forecast = self._labelled_by(name)
        if forecast:  # a series is known even if it has no theta
            return rows.math.where(forecast.is_known(name, rows), False, True)
        stranger: Any = True
        for term in self.terms:
            if isinstance(term, Category | Words) and term.column == name:
                stranger = stranger & term.is_new(rows)
            elif isinstance(term, Curve) and term.column == name:  # it reads 9 in a new "9 BHK"
                stranger = stranger & rows.mapped(name, term.lacks_leading_number)
        return stranger

    def unfamiliar_in(self, rows: Rows) -> dict[str, Any]:
        """Return, by text column, whether each row's cell is unseen or has mostly unseen words.

        A blank cell gives False.
        """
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

    def answer(self, question: Question, multipliers: Multipliers | None = None) -> Answer:
        """Return an object that works out the estimates and ranges of the question's rows.

        It uses the model's own coefficients, unless others are given as `multipliers`.
        """
        misses = self.best.misses
        replaced = [forecast.replaced for forecast in self.best.forecasts]
        own = self.conditioned or Multipliers(
            self.multipliers, misses.noise, misses.doubts, replaced
        )
        return Answer(self, self.best, question, multipliers or own)

    def fitted(self, question: Question) -> Any:
        return self.answer(question).estimate

    def range(self, question: Question, level: float) -> tuple[Any, Any]:
        return self.answer(question).range(level)

    def in_target_units(self, fitted: Any, rows: Rows) -> Any:
        shift = self.best.shift
        if shift:
            return shift * rows.math.expm1(fitted - rows.math.log(shift))  # exactly 0 at the floor
        return super().in_target_units(fitted, rows)

    def start(self, question: Question) -> float:
        return super().start(question) + float(self.answer(question).smearing)

    def contributions(self, effects: dict[str, float], question: Question) -> dict[str, float]:
        """Return, by feature, how far it moves one row's estimate from that of an average row.

        The amounts are in logs if the target's plain log was fitted, and otherwise in its units.
        The terms' `effects` are adjusted for trends past the training range and for forecasts. They
        are then scaled so that they add up to the whole difference, which bounds and a shifted log
        would otherwise prevent.
        """
        rows = question.rows
        answer = self.answer(question)
        parts = {name: effect + answer.drifts.get(name, 0) for name, effect in effects.items()}
        for i, forecast in enumerate(self.best.forecasts):
            parts[forecast.column] += answer.carried[i].effect - answer.replaced[i]
        start = self.start(question)
        fitted = answer.estimate
        if self.equation.logged:
            whole = fitted - start
        else:
            whole = self.in_target_units(fitted, rows) - self.in_target_units(start, rows)
        stretch = whole / (sum(parts.values()) or 1)
        return {name: part * stretch for name, part in parts.items()}

    def _labelled_by(self, name: str) -> Forecast | None:
        """Return the forecast whose series this column helps to pick out, if there is one."""
        return next((each for each in self.best.forecasts if name in each.labels), None)

    def _curve_of_text(self, name: str) -> Curve | None:
        """Return the curve of the number in this column's text, if that has a clear effect."""
        curves = (term for term in self.terms if isinstance(term, Curve) and term.of_text)
        has_effect = name in self.best.shares
        return next((curve for curve in curves if curve.column == name and has_effect), None)

    def _is_mostly_new(self, words: Words, rows: Rows) -> Any:
        """Return, for each row, whether most of its words are unseen, and its whole cell is too."""
        mostly_new = words.is_mostly_new(rows)
        for term in self.terms:
            if isinstance(term, Category) and term.column == words.column:
                mostly_new = mostly_new & term.is_new(rows)
        return mostly_new
