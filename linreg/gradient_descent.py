"""Gradient descent: batch, mini-batch and stochastic.

X is (m, p + 1), z-scored, with a leading column of ones; y is (m,); theta is (p + 1,).
`penalty` is ridge's λ/m for each theta, and 0 for theta[0]. Without ridge it is 0.
"""

from collections.abc import Iterable, Iterator

import numpy as np

Array = np.ndarray
Batch = tuple[Array, Array]  # X and y
FLAT = 1e-16  # a gradient too small to move a theta


def cost(X: Array, y: Array, theta: Array, penalty: Array | float = 0) -> float:
    """Return the cost J = (‖Xθ - y‖² + λ·Σθⱼ²) / 2m."""
    residuals = X @ theta - y
    return float(residuals @ residuals / len(y) + np.sum(penalty * theta**2)) / 2


def gradient(X: Array, y: Array, theta: Array, penalty: Array | float = 0) -> Array:
    """Return ∇J = Xᵀ(Xθ - y)/m + (λ/m)·θ, the direction in which the cost rises fastest."""
    residuals = X @ theta - y
    slope: Array = X.T @ residuals / len(y) + penalty * theta
    return slope


def descend(
    X: Array,
    y: Array,
    rate: float,
    epochs: int,
    penalty: Array | float = 0,
    until_settled: bool = False,
) -> Iterator[tuple[int, Array]]:
    """Yield each epoch's number and theta, for batch descent from θ = 0.

    An epoch is one step on all the rows. With `until_settled`, it stops once the gradient no longer
    shrinks.
    """
    theta = np.zeros(X.shape[1])
    flattest = np.inf
    flattest_epoch = 0
    for epoch in range(1, epochs + 1):
        slope = gradient(X, y, theta, penalty)
        theta = theta - rate * slope  # the simultaneous update: one gradient moves every theta
        yield epoch, theta

        # Each step leaves the ground flatter. Once none does for a while, only rounding is left.
        steepness = float(slope @ slope)
        if steepness < flattest:
            flattest = steepness
            flattest_epoch = epoch
        stalled = epoch > 1.1 * flattest_epoch + 10
        if until_settled and (steepness < FLAT**2 or stalled):
            return


def minibatch(chunks: Iterable[Batch], size: int, rate: float, penalty: Array) -> Iterator[Array]:
    """Yield theta after each chunk of shuffled rows, stepping on `size` rows at a time.

    One row at a time is stochastic descent. The rows come in chunks, so that they need not fit in
    memory.
    """
    theta = np.zeros(len(penalty))
    for X, y in chunks:
        for start in range(0, len(y), size):
            batch = slice(start, start + size)
            theta = theta - rate * gradient(X[batch], y[batch], theta, penalty)
        yield theta


def variance_reduced(
    chunks: Iterable[Batch], size: int, rate: float, penalty: Array, whole: Batch
) -> Iterator[Array]:
    """Yield theta after each chunk, for a mini-batch descent that settles on the optimum.

    A few rows give a noisy gradient. So take the `whole` table's gradient at an anchor, and ask
    the few rows only how it has changed since. The noise then fades as theta comes to rest.
    This is the stochastic variance-reduced gradient method, SVRG.
    """
    theta = np.zeros(len(penalty))
    for X, _ in chunks:
        at_anchor = gradient(*whole, theta)
        anchor_estimates = X @ theta
        for start in range(0, len(X) - size + 1, size):  # a short last batch would be too noisy
            batch = slice(start, start + size)
            change = gradient(X[batch], anchor_estimates[batch], theta, penalty)
            theta = theta - rate * (at_anchor + change)
        yield theta
