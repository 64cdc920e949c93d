"""Thetas from z-scores back to the data's own units."""

import numpy as np

from linreg.normalise import Scale


def denormalise(theta: np.ndarray, scale: Scale) -> np.ndarray:
    """Return the thetas in the data's units: βⱼ = θⱼ·σy/σⱼ, and β₀ = μy + σy·θ₀ - Σ βⱼ·μⱼ."""
    x_mean, y_mean = scale.mean[:-1], scale.mean[-1]
    x_sd, y_sd = scale.sd[:-1], scale.sd[-1]

    slopes = theta[1:] * (y_sd / x_sd)
    intercept = y_mean + y_sd * theta[0] - x_mean @ slopes
    return np.append(intercept, slopes)
