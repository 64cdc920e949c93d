"""estimate.py --ahead: the rows to estimate, for a model that has forecasts."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from linreg.errors import LinregError
from linreg.model.trained import Model


def rows_ahead(model: Model, count: int, values: Mapping[str, Any]) -> pd.DataFrame:
    """Return a DataFrame of features for the `count` dates that follow the training data, per
    series.

    It has no estimates yet. `values` select time series by their labels, and any other value is put
    in every row. LinregError is raised unless the model is a --best one that forecasts a date.
    """
    if not any(column.is_date for column in model.features):
        raise LinregError("--ahead needs a model that has a date among its features")
    if not (model.best and model.best.forecasts):
        raise LinregError("--ahead needs forecasts of the date: train again with --best")
    from linreg.best.ahead import next_rows

    return next_rows(model, count, values)
