"""What --best adds to a thetas file. Opening any file needs these, but not the model's methods."""

from typing import NamedTuple

from linreg.best.model.forecast import Forecast


class Misses(NamedTuple):
    """The distribution of held-out errors, from which ranges are made, on the scale that was
    fitted.

    The field names are those of the thetas file.
    """

    estimates: list[float]  # a few estimates, in rising order
    sizes: list[float]  # the expected absolute error at each of the `estimates`
    scores: list[float]  # normal scores, rising from 0: 1.96 stands for a 95% range
    # For each estimate and score, these two say how many expected errors the range reaches below
    # and above.
    below: list[list[float]]
    above: list[list[float]]
    noise: list[float] | None = None  # The exp of these multipliers' total scales a row's error.
    doubts: list[float] | None = None  # The total of these multipliers scales its variance.
    largest: float | None = None  # the cap on the expected absolute error
    floor: float | None = None  # Ranges stop at these two, where the target does.
    ceiling: float | None = None


class Best(NamedTuple):
    """What --best adds. All but `shift` is on the scale that was fitted."""

    shift: float | None  # if given, ln(target + shift) was fitted
    low: float  # estimates are held between these
    high: float
    drifts: dict[str, float]  # the change for each unit past either end of a column's range
    shares: dict[str, float]  # each column's share of the total effect
    means: list[float]  # each term's training mean, which gives an average row's estimate
    freedom: float  # the effective degrees of freedom
    misses: Misses
    most_smearing: float = 0.0  # the cap on what turns a log's median into its mean
    drift_doubt: float = 0.25  # the share of a drift by which the range widens
    drift_stops: bool = True  # whether a drift stops at the floor and ceiling, unlike in format 2
    # The columns in which a blank has a meaning, and those in which unfamiliar text has one.
    learnt_blanks: list[str] = []  # noqa: RUF012
    learnt_strangers: list[str] = []  # noqa: RUF012
    # Past a date's last value, its forecast takes the place of its drift.
    forecasts: list[Forecast] = []  # noqa: RUF012
    bare_forecast: Forecast | None = None  # It replaces the first when no other column is known.
