"""Arithmetic to about 32 digits: each number is an unevaluated sum of two float64s."""

from fractions import Fraction
from typing import Any

import numpy as np

from linreg.arrays import Floats

Pair = tuple[Any, Any]  # high and low parts; floats or arrays


def pair(value: Fraction) -> Pair:
    high = float(value)
    return high, float(value - Fraction(high))


def add(a: Pair, b: Pair) -> Pair:
    high = a[0] + b[0]
    from_b = high - a[0]
    low = (a[0] - (high - from_b)) + (b[0] - from_b) + a[1] + b[1]  # what rounding lost (Knuth)
    total = high + low
    return total, low - (total - high)


def multiply(a: Pair, b: Pair) -> Pair:
    (a1, a2), (b1, b2), high = _halves(a[0]), _halves(b[0]), a[0] * b[0]
    lost = ((a1 * b1 - high) + a1 * b2 + a2 * b1) + a2 * b2  # halves multiply exactly (Dekker)
    return high, lost + a[0] * b[1] + a[1] * b[0]


def summable(a: Pair) -> tuple[Floats, Floats]:
    """The same numbers, split so that the high parts add up without rounding, in any order."""
    grid = 2.0 ** np.frexp(4 * len(a[0]) * abs(a[0]).max())[1]
    high = (a[0] + grid) - grid
    return high, (a[0] - high) + a[1]


def total(a: Pair) -> Fraction:
    high, low = summable(a)
    return Fraction(high.sum()) + Fraction(low.sum())


def _halves(value: Any) -> Pair:
    spread = value * (2.0**27 + 1)
    high = spread - (spread - value)
    return high, value - high
