"""Arithmetic to about 32 digits: each number is an unevaluated sum of two float64s."""

from fractions import Fraction
from typing import Any

import numpy as np

from linreg.cells.arrays import Floats


class Double:
    """Its high and low parts are floats, or arrays."""

    def __init__(self, high: Any, low: Any = 0.0) -> None:
        self.high, self.low = high, low

    def __array__(self, dtype: object = None, copy: object = None) -> Any:
        return self.high  # numpy's functions, such as log, get the nearest float

    def __add__(self, other: Any) -> "Double":
        other = double(other)
        high = self.high + other.high
        part = high - self.high
        lost = (self.high - (high - part)) + (other.high - part)  # by rounding (Knuth)
        low = lost + self.low + other.low
        total = high + low
        return Double(total, low - (total - high))

    def __mul__(self, other: Any) -> "Double":
        other = double(other)
        (a1, a2), (b1, b2), high = _halves(self.high), _halves(other.high), self.high * other.high
        lost = ((a1 * b1 - high) + a1 * b2 + a2 * b1) + a2 * b2  # halves multiply exactly (Dekker)
        return Double(high, lost + self.high * other.low + self.low * other.high)

    __rmul__ = __mul__

    def __sub__(self, number: float) -> "Double":
        return self + -number

    def __truediv__(self, power_of_two: float) -> "Double":
        return Double(self.high / power_of_two, self.low / power_of_two)

    def summable(self) -> tuple[Floats, Floats]:
        """The same numbers, split so that the high parts add up without rounding, in any order."""
        grid = 2.0 ** np.frexp(4 * len(self.high) * abs(self.high).max())[1]
        high = (self.high + grid) - grid
        return high, (self.high - high) + self.low

    def total(self) -> Fraction:
        high, low = self.summable()
        return Fraction(high.sum()) + Fraction(low.sum())


def double(value: Any) -> Double:
    if isinstance(value, Fraction):
        return Double(float(value), float(value - Fraction(float(value))))
    return value if isinstance(value, Double) else Double(value)


def _halves(value: Any) -> tuple[Any, Any]:
    spread = value * (2.0**27 + 1)
    high = spread - (spread - value)
    return high, value - high
