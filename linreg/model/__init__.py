"""A trained model. This package needs no numpy, but for `predict`, so the prompt starts at once."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from linreg.cells.column import Column
from linreg.cells.names import fold
from linreg.errors import LinregError, listing, quoted
from linreg.model.terms import Term
from linreg.model.terms.log import Log
from linreg.model.terms.power import Power
from linreg.options import Reading


class TrainingFile(NamedTuple):
    name: str  # as it was typed
    path: str
    fingerprint: str


class StdErrors(NamedTuple):
    theta0: float | None
    thetas: dict[str, float]


class Spread(NamedTuple):
    """What a plain model's range needs. A row's leverage is |factor @ (terms - means)|² + 1/m."""

    freedom: int
    residual_sd: float
    least_squares: list[float] | None  # the range's middle, where the thetas are not it
    means: list[float]
    factor: list[Sequence[float]]  # each row stops at its diagonal


class Misses(NamedTuple):
    """What a --best model's range needs: how far off held-out estimates were."""

    estimates: list[float]  # a few, rising
    sizes: list[float]  # the usual miss at each
    scores: list[float]  # normal scores, rising from 0: 1.96 stands for a 95% range
    below: list[float]  # how many usual misses the range reaches down, at each score
    above: list[float]


class Best(NamedTuple):
    """What --best adds. All but `shift` is on the scale that was fitted."""

    shift: float | None  # if given, ln(target + shift) was fitted
    low: float  # estimates are held between these
    high: float
    drifts: dict[str, float]  # the change for each day past a column's first or last date
    shares: dict[str, float]  # of the effect, by column
    means: list[float]  # of the terms, for the estimate of an average row
    freedom: float  # how many thetas the model is worth, once shrunk
    seed: int
    log_asked: bool  # by --log-target, rather than chosen
    misses: Misses


class Model(NamedTuple):
    """docs/thetas-file.md explains the fields."""

    target: str
    features: list[Column]
    terms: list[Term] = []  # noqa: RUF012 (no list here is ever changed in place)
    theta0: float = 0.0
    thetas: dict[str, float] = {}  # noqa: RUF012
    solver: str = "normal"
    epochs: int = 0
    converged: bool = True
    rows_used: int = 0
    rows_dropped: int = 0
    std_errors: StdErrors | None = None
    learning_rate: float | None = None
    ridge: float = 0.0
    intercept: bool = True
    log_target: bool = False
    weights: str | None = None
    robust: bool = False
    target_unit: str = ""
    target_mean: float = 0.0
    target_low: float | None = None
    dependent: list[str] = []  # noqa: RUF012
    centred: list[float] | None = None
    files: list[TrainingFile] = []  # noqa: RUF012
    reading: Reading = Reading()
    spread: Spread | None = None
    best: Best | None = None

    @property
    def goal(self) -> Term:
        """The target, as a plain model fits it."""
        return Log(self.target) if self.log_target else Power(self.target)

    @property
    def target_column(self) -> Column:
        fractions = not self.target_unit and abs(self.target_mean) <= 1 and "%" not in self.target
        low = -math.inf if self.target_low is None else self.target_low
        return Column(self.target, unit=self.target_unit, low=low, fractions=fractions)

    @property
    def multipliers(self) -> list[float]:
        """The intercept, then what each term with a theta is multiplied by."""
        return self.centred or [self.theta0, *self.thetas.values()]

    @property
    def asking_order(self) -> list[Column]:
        """In a --best model, the most telling features come first."""
        shares = self.best.shares if self.best else {}
        return sorted(self.features, key=lambda column: -shares.get(column.name, 0))

    @property
    def why_no_range(self) -> str | None:
        if self.spread or self.best:
            return None
        if not self.converged:
            return "training stopped short of the optimum"
        return "there were no spare rows to measure the error on"

    def feature(self, name: str) -> Column:
        for column in self.features:
            if column.name == name or fold(column.name) == fold(name):
                return column
        known = listing([column.name for column in self.features])
        raise LinregError(f"the model has no feature {quoted(str(name))}; it takes {known}")
