"""Some rows' residuals from least squares, even where the model's own thetas are ridge's."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from linreg.arrays import Floats
from linreg.model.design import Design, design
from linreg.model.folds import weights_in
from linreg.model.trained import Model


class FittedRows(NamedTuple):
    X: Design
    y: Floats
    estimates: Floats
    residuals: Floats
    weights: Floats | float  # over the mean weight of the training rows


def fitted_rows(model: Model, frame: pd.DataFrame) -> FittedRows:
    """Return these rows' design matrix, targets, least-squares estimates, residuals and weights.

    All are on the scale that was fitted.
    """
    spread = model.spread
    assert spread
    X = design(frame, model.terms, list(model.thetas))
    y = design(frame, [model.goal], [model.goal.label]).numbers[0]
    intercept, *thetas = spread.least_squares or model.multipliers
    totals = X.times(np.array(thetas))
    own_weights = weights_in(frame, model.spec.weights)
    weights = 1.0 if own_weights is None else own_weights / (spread.mean_weight or 1)
    return FittedRows(X, y, totals + intercept, y - totals - intercept, weights)
