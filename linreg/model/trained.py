"""The class that plain and --best models share, and a draft model that has no thetas yet.

Nothing here needs numpy or dataclasses, so that one estimate starts at once.
"""

import math
from collections.abc import Sequence
from operator import attrgetter, mul
from typing import Any, Generic, Protocol, Self, TypeVar

from linreg.cells.column import Column
from linreg.cells.names import fold, full_name
from linreg.cells.notations import Notation
from linreg.errors import LinregError, counted, listing, quoted
from linreg.model.records import (
    Equation,
    Origin,
    Relation,
    Run,
    Schema,
    Specification,
    Spread,
    StdErrors,
    Sums,
    Test,
    TrainingFile,
)
from linreg.model.terms import Rows, Term
from linreg.model.terms.goal import Goal
from linreg.options import Reading

T = TypeVar("T")


class Question(Protocol):
    """The rows that are asked about: one, in plain numbers, or a block, in arrays."""

    @property
    def rows(self) -> Rows: ...

    def total(self, multipliers: Sequence[float]) -> Any:
        """Return each row's linear predictor, with `multipliers` as the intercept and then the
        slopes.

        It is a number for one row, and an array for a block of rows.
        """

    def leverage(self) -> Any:
        """Return each row's leverage (x - means)ᵀ(XᵀX)⁻¹(x - means), without
        the intercept's 1/m.
        """


class Draft:
    """A model that has no thetas yet."""

    def __init__(self, spec: Specification, schema: Schema) -> None:
        self.spec = spec
        self.schema = schema

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and vars(other) == vars(self)

    def replace(self, **parts: Any) -> Self:
        """Return a shallow copy in which these attributes are changed."""
        copy = object.__new__(type(self))
        vars(copy).update(vars(self), **parts)
        return copy

    def with_schema(self, **fields: Any) -> Self:
        """Return a copy in which these fields of the schema are changed."""
        return self.replace(schema=self.schema._replace(**fields))

    @property
    def target(self) -> str:
        return self.spec.target

    @property
    def features(self) -> list[Column]:
        return self.schema.features

    @property
    def terms(self) -> list[Term]:
        return self.schema.terms

    @property
    def is_series(self) -> bool:
        """Return whether a date is the model's only feature."""
        return len(self.features) == 1 and self.features[0].is_date

    @property
    def group_only_column(self) -> str | None:
        """Return the name of the column of groups, or None if there is none or it is
        a feature too.
        """
        is_feature = any(column.name == self.spec.groups for column in self.features)
        return None if is_feature else self.spec.groups

    @property
    def goal(self) -> Term:
        """Return the term that gives the target, or its log if that was asked for."""
        return Goal(self.target, self.spec.log_target)

    @property
    def target_column(self) -> Column:
        """Return the description by which the reader reads the target in another table."""
        schema = self.schema
        bare = not schema.target_unit and "%" not in self.target
        low = -math.inf if schema.target_low is None else schema.target_low
        fractions = bare and abs(schema.target_mean) <= 1
        return Column(
            self.target,
            unit=schema.target_unit,
            low=low,
            fractions=fractions,
            notation=schema.target_notation,
            high_codes=schema.target_codes,
        )

    def feature(self, name: str) -> Column:
        """Return the feature of this name, in any letter case.

        An unknown name raises LinregError.
        """
        for column in self.features:
            if column.name == name or fold(column.name) == fold(name):
                return column
        known = listing([column.name for column in self.features])
        raise LinregError(f"the model has no feature {quoted(str(name))}; it takes {known}")


class Field(Generic[T]):
    """A read-only attribute of a model, whose value one of the model's records holds."""

    def __init__(self, path: str) -> None:
        self.read = attrgetter(path)

    def __get__(self, model: object, owner: type) -> T:
        value: T = self if model is None else self.read(model)  # type: ignore[assignment]
        return value


class Model(Draft):
    """A trained model. It has an attribute for each field of docs/thetas-file.md."""

    theta0: "Field[float]" = Field("equation.theta0")
    centred: "Field[list[float] | None]" = Field("equation.centred")
    dependent: "Field[list[str]]" = Field("equation.dependent")
    ridge: "Field[float]" = Field("equation.ridge")
    rows_used: "Field[int]" = Field("equation.rows_used")
    solver: "Field[str]" = Field("run.solver")
    epochs: "Field[int]" = Field("run.epochs")
    learning_rate: "Field[float | None]" = Field("run.learning_rate")
    converged: "Field[bool]" = Field("run.converged")
    costs: "Field[list[list[float]]]" = Field("run.costs")
    files: "Field[list[TrainingFile]]" = Field("origin.files")
    reading: "Field[Reading]" = Field("origin.reading")
    rows_dropped: "Field[int]" = Field("origin.rows_dropped")
    date_limits: "Field[dict[str, list[float]]]" = Field("origin.date_limits")
    intercept: "Field[bool]" = Field("spec.intercept")
    weights: "Field[str | None]" = Field("spec.weights")
    robust: "Field[bool]" = Field("spec.robust")
    seed: "Field[int]" = Field("spec.seed")
    groups: "Field[str | None]" = Field("spec.groups")
    equal_noise: "Field[bool]" = Field("spec.equal_noise")
    target_unit: "Field[str]" = Field("schema.target_unit")
    target_mean: "Field[float]" = Field("schema.target_mean")
    target_low: "Field[float | None]" = Field("schema.target_low")
    target_notation: "Field[Notation]" = Field("schema.target_notation")
    target_codes: "Field[list[float]]" = Field("schema.target_codes")
    log_target: "Field[bool]" = Field("equation.logged")
    log_asked: "Field[bool]" = Field("spec.log_target")
    best: Any = None  # what --best adds, which is a `linreg.best.model.records.Best`
    takes_blanks = False  # whether a row that lacks a cell still gets an estimate

    def __init__(self, draft: Draft, equation: Equation) -> None:
        super().__init__(draft.spec, draft.schema)
        self.equation = equation
        self.run = Run()
        self.origin = Origin()
        self.spread: Spread | None = None
        self.sums: Sums | None = None
        self.relations: list[Relation] = []
        self.std_errors: StdErrors | None = None
        self.tests: dict[str, Test] = {}

    def __repr__(self) -> str:
        features = listing([column.name for column in self.features], most=6)
        thetas = counted(len(self.thetas), "theta")
        return f"<{type(self).__name__} of {self.target} from {features}, with {thetas}>"

    @property
    def thetas(self) -> dict[str, float]:
        return self.equation.thetas

    @property
    def multipliers(self) -> list[float]:
        """Return the coefficients that give an estimate: the intercept, and then each term's theta.

        If the model centres its powers, they multiply the centred powers, and so differ from the
        thetas that are reported.
        """
        return self.equation.centred or [self.equation.theta0, *self.thetas.values()]

    @property
    def asking_order(self) -> list[Column]:
        """Return the features in the order in which the prompt asks for them."""
        return self.features

    @property
    def edf(self) -> float:
        """Return the effective degrees of freedom, not counting a plain model's intercept."""
        return len(self.thetas)

    @property
    def term_means(self) -> list[float] | None:
        """Return each term's mean over the training rows, or None if those are not known."""
        return None

    @property
    def why_no_range(self) -> str | None:
        """Return the reason, in words, why the model gives no ranges; or None if it gives them."""
        return None

    @property
    def stopped_short(self) -> bool:
        """Return whether descent ended too far from the optimum to be given its
        errors and ranges.
        """
        return not self.run.converged and not self.spread

    @property
    def range_weights(self) -> str | None:
        """Return the name of the column of weights if a row's weight affects its range, or else
        None.
        """
        return self.spec.weights if self.spread and self.spread.mean_weight else None

    @property
    def gives_medians(self) -> bool:
        """Return whether the estimates are medians, as they are from a log, and not means."""
        return self.equation.logged

    def range_of(self, column: Column) -> Column:
        """Return a column whose `low` and `high` are the ends of this feature's training range.

        It is `column` itself, unless a --best model fits a curve to a number within the column's
        text. Then it describes that number.
        """
        return column

    def is_outside(self, column: Column, rows: Rows) -> Any:
        """Return, for each row, whether a feature's number is outside the training range."""
        if column.is_text:
            return False
        x = rows.number(column.name)
        return (x < column.low) | (x > column.high)

    def is_flat_beyond(self, column: Column) -> bool:
        """Return whether a value outside this column's training range counts as the nearer end of
        it.
        """
        return False

    def horizon(self, name: str) -> float | None:
        """Return the date, in days since 1970, up to which a forecast's errors are known.

        It is the history's last date plus the longest lead at which errors were measured. It is
        None if the date column `name` has no forecast, as is always so in a plain model.
        """
        return None

    def implied_in(self, rows: Rows) -> dict[str, Any]:
        """Return the values of each feature whose blank cells other features can fill in, by name.

        A day counter can supply a blank date, for example. A plain model gives an empty dict.
        """
        return {}

    def unknown_in(self, rows: Rows) -> dict[str, Any]:
        """Return, by feature name, whether each row's cell is one that the model has no meaning
        for.

        That is a blank or an unseen text, in a column where training learnt no effect for such
        cells. A plain model gives an empty dict.
        """
        return {}

    def unfamiliar_in(self, rows: Rows) -> dict[str, Any]:
        """Return, by feature name, whether each row's text is unseen or has mostly unseen words.

        Unseen means not learnt in training, and a blank gives False. A plain model gives an empty
        dict.
        """
        return {}

    def fitted(self, question: Question) -> Any:
        """Return each row's estimate, on the scale that was fitted."""
        return question.total(self.multipliers)

    def range(self, question: Question, level: float) -> tuple[Any, Any] | None:
        """Return (lower, upper) for each row's prediction interval, or None if the model gives
        none.

        The interval holds with the probability `level`. It is on the scale that was fitted, which
        is the log's if the target was logged.
        """
        raise NotImplementedError

    def in_target_units(self, fitted: Any, rows: Rows) -> Any:
        """Return values on the scale that was fitted, converted to the target's own units."""
        return rows.math.exp(fitted) if self.equation.logged else fitted

    def start(self, question: Question) -> float:
        """Return an average row's estimate on the fitted scale or, where that is not known, the
        intercept.
        """
        intercept, *thetas = self.multipliers
        return intercept + sum(map(mul, thetas, self.term_means or ()), 0.0)

    def contributions(self, effects: dict[str, float], question: Question) -> dict[str, float]:
        """Return, by feature name, what each feature adds to an average row's estimate.

        `effects` has what each feature's terms add, on the scale that was fitted. A plain model
        returns it unchanged.
        """
        return effects

    def column_for(self, name: str) -> Column:
        """Return the feature, or the column of weights, that a typed name stands for."""
        weights = self.spec.weights
        names = [column.name for column in self.features] + ([weights] if weights else [])
        name = full_name(name, names) or name
        return Column(name) if name == weights else self.feature(name)


def require_model(model: object) -> None:
    """Raise LinregError unless this is a trained model."""
    if not isinstance(model, Model):
        raise LinregError(
            f"give a model, as from train(...).model or load(path), not a {type(model).__name__}"
        )
