"""estimate.py --ahead: the rows to estimate, for a model that has forecasts."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from linreg.errors import LinregError
from linreg.model.trained import Model


def rows_ahead(model: Model, count: int, values: Mapping[str, Any]) -> pd.DataFrame:
    """Return a row for each of the next `count` dates of each series that `values` select."""
    if not any(column.is_date for column in model.features):
        raise LinregError("--ahead needs a model that has a date among its features")
    if not (model.best and model.best.forecasts):
        raise LinregError("--ahead needs forecasts of the date: train again with --best")
    from linreg.best.ahead import next_rows

    return next_rows(model, count, values)
