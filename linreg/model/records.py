"""The records that make up a trained model: what was asked for, and what was learnt.

They need neither numpy nor dataclasses, so that one estimate starts at once.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

from linreg.cells.column import Column
from linreg.cells.notations import Notation
from linreg.model.terms import Term
from linreg.options import AS_FOUND, Reading


class Specification(NamedTuple):
    """What the user asked for."""

    target: str
    log_target: bool = False
    intercept: bool = True
    weights: str | None = None
    robust: bool = False
    seed: int = 0
    groups: str | None = None
    equal_noise: bool = False


class Schema(NamedTuple):
    """What was learnt of the table's columns, before any theta was fitted."""

    features: list[Column]
    terms: list[Term]
    target_unit: str = ""
    target_mean: float = 0.0
    target_low: float | None = None  # format 1 did not keep it
    target_notation: Notation = ""
    # These numbers, like 999, were taken to mean a missing target.
    target_codes: list[float] = []  # noqa: RUF012  like 999, if training took it for missing


class Equation(NamedTuple):
    """The thetas that were learnt."""

    theta0: float
    thetas: dict[str, float]
    logged: bool = False  # whether the terms add up to ln(target), as asked for or as chosen
    centred: list[float] | None = None  # the intercept and thetas for centred powers
    dependent: list[str] = []  # noqa: RUF012
    ridge: float = 0.0
    rows_used: int = 0


class Run(NamedTuple):
    """How the thetas were found."""

    solver: str = "normal"
    epochs: int = 0
    learning_rate: float | None = None
    converged: bool = True
    # Each pair is an epoch and its cost J.
    costs: list[list[float]] = []  # noqa: RUF012  some epochs, each with its J


class TrainingFile(NamedTuple):
    """A file that the model was trained on, with a fingerprint that shows whether
    it has changed.
    """

    name: str  # as it was typed
    path: str
    fingerprint: str


class Origin(NamedTuple):
    """Where the rows came from."""

    files: list[TrainingFile] = []  # noqa: RUF012
    reading: Reading = AS_FOUND
    rows_dropped: int = 0
    # By column, the days outside which --best left rows out as mistyped.
    date_limits: dict[str, list[float]] = {}  # noqa: RUF012


class Coefficient(NamedTuple):
    """A theta, as it is reported."""

    name: str
    theta: float
    std_error: float | None = None
    interval: tuple[float, float] | None = None  # 95%
    p_value: float | None = None


class Noise(NamedTuple):
    """How the size of the residuals changes with the estimate, on the scale that was fitted."""

    estimates: list[float]  # a few estimates, in rising order
    factors: list[float]  # at each, the noise's standard deviation divided by `residual_sd`


class Spread(NamedTuple):
    """What a Student-t prediction interval needs.

    A row's leverage is ‖factor @ (terms - means)‖² + 1/m.
    """

    freedom: int
    residual_sd: float
    least_squares: list[float] | None  # the thetas of the range's middle, if not the model's own
    means: list[float]
    factor: list[Sequence[float]]  # each row stops at its diagonal
    mean_weight: float | None = None  # of the training rows. Format 2 did not keep it
    noise: Noise | None = None  # None if the noise is of one size


class StdErrors(NamedTuple):
    """The thetas' standard errors. One is None if it would rest on too few rows."""

    theta0: float | None
    thetas: dict[str, float | None]
    freedom: int | None = None  # of their t tests


class Test(NamedTuple):
    """Wald's F test that all of a term's thetas are 0.

    Both fields are None where there is no such F.
    """

    f: float | None
    p_value: float | None


class Sums(NamedTuple):
    """Cross-products over the training rows, from which unknown features are solved."""

    names: list[str]
    rows: int
    means: list[float]  # the means that the products are centred on. --best does not centre them.
    products: str  # packed by `sums.packed`


class Relation(NamedTuple):
    """In every training row, these terms times these multipliers added up to the `total`."""

    columns: list[str]  # of categories
    multipliers: dict[str, float]
    total: float

    def is_broken(self, total: Any) -> Any:
        """Return whether each new row breaks a linear relation that all the training rows obeyed.

        `total` is each row's weighted sum of the relation's terms. The row breaks the relation if
        that is more than 0.0001 from the sum that the training rows had.
        """
        return abs(total - self.total) > 1e-4  # the multipliers are near 1
