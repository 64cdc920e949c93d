"""Double-double arithmetic, to about 32 digits: a number is an unevaluated sum of two floats."""

from fractions import Fraction
from typing import Any

import numpy as np

from linreg.arrays import Floats

SPLITTER = 2.0**27 + 1  # cuts a float64's 53 bits in half


class Double:
    """A number, or an array of them, held as high + low, where low is what rounding
    took from high.
    """

    def __init__(self, high: Any, low: Any = 0.0) -> None:
        self.high = high
        self.low = low

    def __array__(self, dtype: object = None, copy: object = None) -> Any:
        return self.high  # numpy's functions, such as log, get the nearest float

    def __add__(self, other: Any) -> "Double":
        """Return the sum, by Knuth's two-sum, which finds exactly what adding the
        high parts loses.
        """
        other = double(other)
        high = self.high + other.high
        from_other = high - self.high
        lost = (self.high - (high - from_other)) + (other.high - from_other)
        low = lost + self.low + other.low
        total = high + low  # renormalised, so that the high part is the nearest float
        return Double(total, low - (total - high))

    def __mul__(self, other: Any) -> "Double":
        """Return the product, by Dekker's two-product, in which halves of each factor multiply
        exactly.
        """
        other = double(other)
        a1, a2 = _halves(self.high)
        b1, b2 = _halves(other.high)
        high = self.high * other.high
        lost = ((a1 * b1 - high) + a1 * b2 + a2 * b1) + a2 * b2
        low = lost + self.high * other.low + self.low * other.high
        return Double(high, low)

    __rmul__ = __mul__

    def __sub__(self, number: float) -> "Double":
        return self + -number

    def __truediv__(self, power_of_two: float) -> "Double":
        return Double(self.high / power_of_two, self.low / power_of_two)

    def summable(self) -> tuple[Floats, Floats]:
        """Return the same numbers as two arrays, high and low, whose high parts add up without
        rounding.
        """
        # Adding a power of two that is well above any sum, and taking it off again, rounds every
        # number to the same last place. This is Rump, Ogita and Oishi's extraction.
        above_any_sum = 4 * len(self.high) * abs(self.high).max()
        _, exponent = np.frexp(above_any_sum)
        shift = 2.0**exponent
        high = (self.high + shift) - shift
        return high, (self.high - high) + self.low

    def total(self) -> Fraction:
        """Return the sum of all the numbers, as a fraction."""
        high, low = self.summable()
        return Fraction(high.sum()) + Fraction(low.sum())


def double(value: Any) -> Double:
    """Return a float, an array or a fraction as a Double. A Double is returned unchanged."""
    if isinstance(value, Fraction):
        high = float(value)
        return Double(high, float(value - Fraction(high)))
    return value if isinstance(value, Double) else Double(value)


def _halves(value: Any) -> tuple[Any, Any]:
    """Return a high and a low float of 26 bits each that add up to the value, by Veltkamp's
    splitting.
    """
    spread = value * SPLITTER
    high = spread - (spread - value)
    return high, value - high
