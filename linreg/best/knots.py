"""Place a curve's knots at quantiles, without giving away any single row's cell.

A knot is written in the thetas file, and a quantile is somebody's income or phone number. So a
quantile that only one row has is moved to a round number nearby, which no row has alone.
"""

import math
from collections.abc import Collection

import numpy as np

from linreg.arrays import Floats
from linreg.best.terms.curve import Curve

ROWS_PAST_A_KNOT = 4  # An extra knot in a tail needs at least this many rows beyond it.
# Beyond the extra knots lie these shares of the rows that one ordinary gap holds (tuned).
TAIL_SHARES = np.array([1 / 3, 1 / 9, 1 / 27])
LEEWAY = 0.2  # A knot may move by this share of the gap to the next knot.
LEEWAY_OF_AN_END = 0.01  # An end knot moves only outwards, by up to this share of the whole range.
FINER_DIGITS = 4  # The search for a round number tries this many decimal places.


def curve_of(
    name: str, x: Floats, count: int, tails: bool = True, public: Collection[float] = ()
) -> Curve | None:
    """Return a curve of about `count` knots for these values, or None if they are all equal.

    With `tails` it has more knots near its ends, where the large orders and the steps are. The
    `public` values are known already, so they may be knots.
    """
    filled = x[np.isfinite(x)]
    knots = quantiles_of(filled, count)
    if len(knots) < 2:
        return None
    if tails:
        shares = TAIL_SHARES / count
        shares = shares[shares * len(filled) >= ROWS_PAST_A_KNOT]
        knots = np.union1d(knots, np.quantile(filled, [*shares, *1 - shares], method="nearest"))
    private = private_values(filled, public)
    median = float(np.median(filled))
    if median in private:
        leeway = LEEWAY * np.diff(knots).min()
        median = _round_number(median, median - leeway, median + leeway, private)
    return Curve(name, disguised(knots, private), median, blanks=len(filled) < len(x))


def quantiles_of(x: Floats, count: int) -> Floats:
    """Return distinct, evenly spaced quantiles, each of which is one of the values.

    Where most rows share a value, quantiles of the distinct values are added.
    """
    distinct = np.unique(x)
    if len(distinct) <= count:
        return distinct
    shares = np.linspace(0, 1, count)
    knots = np.unique(np.quantile(x, shares, method="nearest"))
    if len(knots) < count / 2:
        knots = np.union1d(knots, np.quantile(distinct, shares[::2], method="nearest"))
    return knots


def private_values(x: Floats, public: Collection[float]) -> set[float]:
    """Return the values that only one row has, other than the `public` ones."""
    distinct, counts = np.unique(x, return_counts=True)
    return set(distinct[counts == 1].tolist()).difference(public)


def disguised(places: Floats, private: set[float]) -> list[float]:
    """Return the rising `places`, with each `private` one moved to a round number nearby."""
    leeways = LEEWAY * np.diff(places)
    outwards = LEEWAY_OF_AN_END * (np.ptp(places) or abs(places[0]) or 1)
    lows = places - np.append(outwards, leeways)
    highs = places + np.append(leeways, outwards)
    if len(places) > 1:
        highs[0] = places[0]
        lows[-1] = places[-1]
    return [
        _round_number(place, low, high, private) if place in private else place
        for place, low, high in zip(places.tolist(), lows.tolist(), highs.tolist(), strict=True)
    ]


def _round_number(value: float, low: float, high: float, private: set[float]) -> float:
    """Return the roundest number near `value` that is between the limits and is not `private`.

    If there is none, one of the limits is returned.
    """
    coarsest = -math.ceil(math.log10(high - low or 1))
    for digits in range(coarsest, coarsest + FINER_DIGITS):
        step = 10.0**-digits
        for near in (value, value - step, value + step):
            number = round(near, digits)
            if low <= number <= high and number not in private:
                return number
    return high if value == low else low
