"""Thetas from z-scores back to the data's own units.

These sums cancel heavily when a feature is far from zero, so the final thetas pass through here
as exact fractions. The same lines serve floats, and a matrix whose columns are theta vectors.
"""

from collections.abc import Sequence
from fractions import Fraction
from math import comb
from typing import Any

import numpy as np
from numpy.typing import NDArray

from linreg.arrays import Exact
from linreg.normalise import Scale
from linreg.terms import Term


def denormalise(theta: NDArray[Any], scale: Scale) -> NDArray[Any]:
    """The intercept and a coefficient for each raw term: km, km^2, fuel=Petrol."""
    return raw_powers(unscale(theta, scale), scale.terms[:-1])


def unscale(theta: NDArray[Any], scale: Scale) -> NDArray[Any]:
    """Undo the z-scores: βⱼ = θⱼ·σy/σⱼ and β₀ = μy + σy·θ₀ - Σ βⱼ·μⱼ."""
    alike: Any = exact if theta.dtype == object else np.asarray
    mean, sd = alike(scale.mean), alike(scale.sd)
    beta = theta.copy()
    beta[1:] = (theta[1:].T * sd[-1] / sd[:-1]).T
    beta[0] = (mean[-1] + sd[-1] * theta[0] - mean[:-1] @ beta[1:]) * scale.intercept
    return beta


def raw_powers(beta: NDArray[Any], terms: Sequence[Term]) -> NDArray[Any]:
    """Multiply out each ((x - centre) / scale)^k by the binomial theorem."""
    number: Any = Fraction if beta.dtype == object else np.float64
    place = {term: i for i, term in enumerate(terms, start=1)}
    raw = beta.copy()
    for term, i in place.items():  # in rising powers, so raw[i] is set before it is added to
        if (term.centre, term.scale) != (0, 1):
            k, centre = term.power, number(term.centre)
            raw[i] = leading = beta[i] / number(term.scale) ** k
            for j in range(k if centre else 0):
                lower = place[term._replace(power=j)] if j else 0
                raw[lower] += leading * comb(k, j) * (-centre) ** (k - j)
    return raw


def exact(values: NDArray[Any]) -> Exact:
    return np.array([Fraction(value) for value in values.tolist()])
