"""Student's t distribution. Importing scipy for it would take longer than a small training."""

import math
from functools import lru_cache


def inside(t: float, freedom: int) -> float:
    """P(|T| < t), from the power series of the incomplete beta function."""
    if t == 0:
        return 0.0
    half, ratio = freedom / 2, t * t / freedom
    if half * math.log1p(ratio) > 50:  # the tails hold less than float64 can see beside 1
        return 1.0
    if half < 1000:
        log_gammas = math.lgamma(half + 0.5) - math.lgamma(half)
    else:  # that difference would cancel, so use its expansion
        log_gammas = math.log(half) / 2 - 1 / (8 * half) + 1 / (192 * half**3)
    front = math.exp(log_gammas - (half + 0.5) * math.log1p(ratio)) * math.sqrt(ratio / math.pi)
    # Sum from whichever end of the distribution is nearer.
    a, x = (0.5, ratio / (1 + ratio)) if ratio < 1 else (half, 1 / (1 + ratio))
    total, term, n = 0.0, 1.0, 0
    while term > total * 1e-17:
        total += term
        term *= x * (half + 0.5 + n) / (a + 1 + n)
        n += 1
    share = min(1.0, front * total / a)
    return share if ratio < 1 else 1 - share


@lru_cache
def quantile(level: float, freedom: int) -> float:
    """The t for which P(|T| < t) is `level`, by bisection."""
    low, high = 0.0, 1.0
    while inside(high, freedom) < level:
        low, high = high, 2 * high
    for _ in range(50):
        middle = (low + high) / 2
        low, high = (middle, high) if inside(middle, freedom) < level else (low, middle)
    return high
