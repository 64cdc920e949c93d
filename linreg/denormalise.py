"""Thetas from z-scores back to the data's own units."""

from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import NDArray

from linreg.cells.arrays import Exact
from linreg.normalise import Scale


def denormalise(theta: NDArray[Any], scale: Scale) -> NDArray[Any]:
    """βⱼ = θⱼ·σy/σⱼ and β₀ = μy + σy·θ₀ - Σ βⱼ·μⱼ

    That sum cancels heavily when a feature is far from zero, so the final thetas come as exact
    fractions. The same lines serve floats, and a matrix whose columns are theta vectors.
    """
    alike: Any = exact if theta.dtype == object else np.asarray
    mean, sd = alike(scale.mean), alike(scale.sd)
    beta = theta.copy()
    beta[1:] = (theta[1:].T * (sd[-1] / sd[:-1])).T
    beta[0] = (mean[-1] + sd[-1] * theta[0] - mean[:-1] @ beta[1:]) * scale.intercept
    return beta


def exact(values: NDArray[Any]) -> Exact:
    return np.array([Fraction(value) for value in values.tolist()])
