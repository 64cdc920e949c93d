"""The t and F distributions. Importing scipy for them would take longer than a small training."""

import math
from functools import lru_cache

LOPSIDED = 1000  # where b is this many times a, lgamma(a + b) - lgamma(b) loses digits
HALVINGS = 48  # A quantile's bracket is halved this often, which leaves about 14 digits.
MOST_STEPS = 10_000  # of the continued fraction
SETTLED = 1e-15  # a relative change that is only rounding


def f_tail(f: float, first: int, second: int) -> float:
    """Return P(F > f) for these degrees of freedom. P(|T| > t) is f_tail(t², 1, freedom).

    It is 1 - Iₓ(a, b), where I is the regularised incomplete beta function and x / (1 - x) = odds.
    """
    a = first / 2
    b = second / 2
    odds = f * first / second
    if not 0 < odds < math.inf:
        return 1.0 if odds <= 0 else 0.0
    log_front = _log_gamma_ratio(a, b) - math.lgamma(a) + a * math.log(odds)
    log_front -= (a + b) * math.log1p(odds)
    front = math.exp(log_front)  # xᵃ(1 - x)ᵇ / B(a, b)
    if odds < (a + 1) / (b + 1):  # the fraction converges quickly only from the nearer end
        return 1 - front * _beta_fraction(a, b, odds / (1 + odds)) / a
    return front * _beta_fraction(b, a, 1 / (1 + odds)) / b


@lru_cache
def quantile(level: float, freedom: int, halvings: int = HALVINGS) -> float:
    """Return the t for which P(|T| < t) is `level` under Student's distribution, by bisection."""

    def is_too_low(t: float) -> bool:
        return f_tail(t**2, 1, freedom) > 1 - level

    low = 0.0
    high = 1.0
    while is_too_low(high):
        low = high
        high *= 2
    for _ in range(halvings):
        middle = (low + high) / 2
        if is_too_low(middle):
            low = middle
        else:
            high = middle
    return high


def _log_gamma_ratio(a: float, b: float) -> float:
    """Return log(Γ(a + b) / Γ(b))."""
    if b < LOPSIDED * a:
        return math.lgamma(a + b) - math.lgamma(b)
    # That difference would cancel, so use Stirling's series.
    leading = a * math.log(b) + (a + b - 0.5) * math.log1p(a / b) - a
    return leading - a / (12 * b * (a + b))


def _beta_fraction(a: float, b: float, x: float) -> float:
    """Return the value of the incomplete beta function's continued fraction, by Lentz's method."""
    c = 1.0  # the ratio of each numerator to the one before
    d = 1 / (1 - (a + b) * x / (a + 1))  # the same for the denominators, upside down
    value = d
    for m in range(1, MOST_STEPS):
        n = a + 2 * m
        even = m * (b - m) * x / (n * (n - 1))
        odd = -(a + m) * (a + b + m) * x / (n * (n + 1))
        for coefficient in (even, odd):
            c = 1 + coefficient / c
            d = 1 / (1 + coefficient * d)
            value *= c * d
        if abs(c * d - 1) < SETTLED:
            break
    return value
