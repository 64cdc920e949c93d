"""The t and F distributions. Importing scipy for them would take longer than a small training."""

import math
from functools import lru_cache


def f_tail(f: float, first: int, second: int) -> float:
    """P(F > f), for these degrees of freedom. P(|T| > t) is f_tail(t², 1, freedom)."""
    a, b, odds = first / 2, second / 2, f * first / second
    if not 0 < odds < math.inf:
        return float(odds <= 0)
    if b < 1000 * a:
        log_gammas = math.lgamma(a + b) - math.lgamma(b)
    else:  # that difference would cancel, so use Stirling's series
        log_gammas = a * math.log(b) + (a + b - 0.5) * math.log1p(a / b) - a
        log_gammas -= a / (12 * b * (a + b))
    front = math.exp(log_gammas - math.lgamma(a) + a * math.log(odds) - (a + b) * math.log1p(odds))
    if odds < (a + 1) / (b + 1):  # the fraction converges quickly only from the nearer end
        return 1 - front * _beta_fraction(a, b, odds / (1 + odds)) / a
    return front * _beta_fraction(b, a, 1 / (1 + odds)) / b


@lru_cache
def quantile(level: float, freedom: int) -> float:
    """The t for which P(|T| < t) is `level`, by bisection."""
    low, high = 0.0, 1.0
    while f_tail(high**2, 1, freedom) > 1 - level:
        low, high = high, 2 * high
    for _ in range(48):
        middle = (low + high) / 2
        low, high = (middle, high) if f_tail(middle**2, 1, freedom) > 1 - level else (low, middle)
    return high


def _beta_fraction(a: float, b: float, x: float) -> float:
    """The incomplete beta function's continued fraction, by Lentz's method."""
    c, d = 1.0, 1 / (1 - (a + b) * x / (a + 1))
    value = d
    for m in range(1, 10_000):
        n = a + 2 * m
        for step in (m * (b - m) * x / (n * (n - 1)), -(a + m) * (a + b + m) * x / (n * (n + 1))):
            c, d = 1 + step / c, 1 / (1 + step * d)
            value *= c * d
        if abs(c * d - 1) < 1e-15:
            break
    return value
