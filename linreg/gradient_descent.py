"""Gradient descent: batch, mini-batch and stochastic.

X is (m, p + 1), z-scored, with a leading column of ones; y is (m,); theta is (p + 1,).
`penalty` is ridge's λ/m for each theta, and 0 for theta[0]. Without ridge it is all zeros.
"""

from collections.abc import Iterable, Iterator

import numpy as np

from linreg.cells.arrays import Floats

Rows = tuple[Floats, Floats]  # X and y
FLAT = 1e-16  # a gradient too small to move a theta


def cost(X: Floats, y: Floats, theta: Floats, penalty: Floats) -> float:
    """J = (‖Xθ - y‖² + λ·Σθⱼ²) / 2m"""
    residuals = X @ theta - y
    return float(residuals @ residuals / len(y) + penalty @ theta**2) / 2


def gradient(X: Floats, y: Floats, theta: Floats, penalty: Floats) -> Floats:
    """∇J = Xᵀ(Xθ - y)/m + (λ/m)·θ: the direction in which the cost rises fastest."""
    residuals = X @ theta - y
    return X.T @ residuals / len(y) + penalty * theta


def descend(
    X: Floats, y: Floats, rate: float, penalty: Floats, epochs: int, until_settled: bool
) -> Iterator[tuple[int, Floats]]:
    """Batch descent from θ = 0. Yields each epoch, which is one step on all rows, and its theta."""
    theta = np.zeros(X.shape[1])
    flattest, flattest_epoch = np.inf, 0
    for epoch in range(1, epochs + 1):
        slope = gradient(X, y, theta, penalty)
        theta = theta - rate * slope  # the simultaneous update: one gradient moves every theta
        yield epoch, theta

        # Each step leaves the ground flatter. Once none does for a while, only rounding is left.
        if (steepness := float(slope @ slope)) < flattest:
            flattest, flattest_epoch = steepness, epoch
        if until_settled and (steepness < FLAT**2 or epoch > 1.1 * flattest_epoch + 10):
            return


def minibatch(chunks: Iterable[Rows], size: int, rate: float, penalty: Floats) -> Iterator[Floats]:
    """Step on `size` shuffled rows at a time; one at a time is stochastic descent.

    The rows come in chunks, so that they need not fit in memory. Yields theta after each chunk.
    """
    theta = np.zeros(len(penalty))
    for X, y in chunks:
        for i in range(0, len(y), size):
            theta = theta - rate * gradient(X[i : i + size], y[i : i + size], theta, penalty)
        yield theta


def steadied(
    chunks: Iterable[Rows], size: int, rate: float, penalty: Floats, whole: Rows
) -> Iterator[Floats]:
    """Mini-batch descent that settles on the optimum, where the plain kind hops around it.

    A few rows give a noisy gradient. So take the `whole` table's gradient at an anchor, and ask
    the few rows only how it has changed since. The noise then fades as theta comes to rest.
    This is the stochastic variance-reduced gradient method, SVRG.
    """
    theta = np.zeros(len(penalty))
    for X, _ in chunks:
        at_anchor, fitted = gradient(*whole, theta, 0 * penalty), X @ theta
        for i in range(0, len(X) - size + 1, size):  # a short last batch would be too noisy
            change = gradient(X[i : i + size], fitted[i : i + size], theta, penalty)
            theta = theta - rate * (at_anchor + change)
        yield theta
