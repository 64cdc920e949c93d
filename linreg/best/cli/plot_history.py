"""What the plots of a forecast share: the dates to draw, and each series' past data."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from linreg.arrays import Floats
from linreg.best.ahead import days_after
from linreg.best.model.forecast import Forecast, Matcher, Series
from linreg.cells.column import Column
from linreg.model.trained import Model

MOST_DATES = 1500  # At most this many dates of the history are drawn, and as many beyond it.
STEP_SLACK = 0.1  # a date this little past a step is on it, since months differ in length


def days_between(model: Model, column: Column, start: float, end: float) -> Floats:
    """Return the days since 1970 at which to draw a forecast from `start` to `end`, by the dates'
    own step.
    """
    forecast = _forecast_of(model, column)
    step = forecast.step

    # Steps count from the last date of the history. Far ahead, only some of them are drawn.
    before = min(round((forecast.last - start) / step), MOST_DATES)
    after = np.ceil((end - forecast.last) / step - STEP_SLACK)
    drawn_after = int(min(after, MOST_DATES))
    ahead = np.linspace(0, after, drawn_after + 1).round()
    return days_after(forecast, np.append(np.arange(-before, 0), ahead).astype(int))


def draw_history(axes: Axes, series: Series, start: float) -> None:
    """Draw the averages of a series' data that the thetas file keeps, from the day `start` on."""
    days, means = np.array([series.history_days, series.history_means])
    shown = days >= start
    if shown.any():
        axes.plot(days[shown], means[shown], "k.", markersize=3, label="the data, averaged")


def draw_history_of(
    axes: Axes, model: Model, column: Column, row: dict[str, Any], start: float
) -> None:
    """Draw the data of the series that the row asks about, if that is one series."""
    forecast = _forecast_of(model, column)
    members, is_new = Matcher(forecast).matching([row.get(name, "") for name in forecast.labels])
    if len(members) == 1 and not is_new:
        draw_history(axes, members[0], start)


def _forecast_of(model: Model, column: Column) -> Forecast:
    forecasts: list[Forecast] = model.best.forecasts
    return next(each for each in forecasts if each.column == column.name)
