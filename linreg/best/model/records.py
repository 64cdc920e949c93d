"""What --best adds to a thetas file. Opening any file needs these, but not the model's methods."""

from typing import NamedTuple

from linreg.best.model.forecast import Forecast


class Misses(NamedTuple):
    """How far off held-out estimates were, on the scale that was fitted."""

    estimates: list[float]  # a few, rising
    sizes: list[float]  # the usual miss at each
    scores: list[float]  # normal scores, rising from 0: 1.96 stands for a 95% range
    below: list[list[float]]  # at each estimate and score, how many usual misses the range spans
    above: list[list[float]]
    noise: list[float] | None = None  # multipliers: the exp of their total scales a row's miss
    doubts: list[float] | None = None  # multipliers: their total scales its variance
    largest: float | None = None  # that the usual miss can be
    floor: float | None = None  # where the range stops, if the target does
    ceiling: float | None = None


class Best(NamedTuple):
    """What --best adds. All but `shift` is on the scale that was fitted."""

    shift: float | None  # if given, ln(target + shift) was fitted
    low: float  # estimates are held between these
    high: float
    drifts: dict[str, float]  # the change for each unit past either end of a column's range
    shares: dict[str, float]  # of the effect, by column
    means: list[float]  # of the terms, for the estimate of an average row
    freedom: float  # the degrees that it uses: how many thetas it is worth, once shrunk
    misses: Misses
    most_smearing: float = 0.0  # that turns a log's median into its mean. Format 2 had none
    drift_doubt: float = 0.25  # the share of a drift by which the range widens
    drift_stops: bool = True  # at the floor and the ceiling. In format 2 it did not
    # The columns in which a blank has a meaning, and those in which unfamiliar text has one.
    learnt_blanks: list[str] = []  # noqa: RUF012
    learnt_strangers: list[str] = []  # noqa: RUF012
    # They take over from the drifts, past a last date.
    forecasts: list[Forecast] = []  # noqa: RUF012
    bare_forecast: Forecast | None = None  # It replaces the first when no other column is known.
