"""The rows that --ahead estimates: the next dates of every series that is still running."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from linreg.arrays import Floats, Ints
from linreg.best.model.forecast import Forecast, Series, label_key
from linreg.best.terms.season import MONTH, hour_of_week
from linreg.cells.dates import END_DAY
from linreg.errors import MAX_ROWS_AHEAD, LinregError, listing, quoted
from linreg.estimating.one import Values, read_values
from linreg.model.trained import Model

SECONDS_A_DAY = 86_400
HOURS_A_WEEK = 168
MONTH_SLACK = 0.1  # A step this near to a whole number of months is that many calendar months.


def next_rows(model: Model, count: int, values: Mapping[str, Any]) -> pd.DataFrame:
    """Return a row for each of the next `count` dates of each series, by series and then date.

    `values` select series by their labels. Any other value is put in every row.
    """
    forecast = first_forecast(model)
    given = read_values(model, values)
    for name in given.keys() & {forecast.column, *forecast.clocks}:
        raise LinregError(f"--ahead makes the dates itself, so it cannot be given {name}")
    series = _selected(forecast, given)
    if count * len(series) > MAX_ROWS_AHEAD:
        raise LinregError(f"--ahead would make over {MAX_ROWS_AHEAD:,} rows, which is the limit")

    columns: dict[str, Any] = {}
    for place, name in enumerate(forecast.labels):
        labels = [own.labels[place] for own in series]
        cells = pd.Series(labels) if model.feature(name).is_text else pd.to_numeric(labels)
        columns[name] = np.repeat(np.asarray(cells), count)
    seconds = np.round(_next_days(forecast, count) * SECONDS_A_DAY)
    columns[forecast.column] = np.tile(seconds.astype("M8[s]"), len(series))
    for name, value in given.items():
        is_date = model.feature(name).is_date
        columns.setdefault(name, pd.Timestamp(value, unit="D") if is_date else value)
    return pd.DataFrame(columns)


def first_forecast(model: Model) -> Forecast:
    """Return the forecast that --ahead follows, which is that of the model's main date."""
    forecast: Forecast = model.best.forecasts[0]
    return forecast


def days_after(forecast: Forecast, steps: Ints) -> Floats:
    """Return the dates, in days since 1970, that are so many `steps` after the forecast's last
    date.

    A step is the usual gap between its dates, and a negative count goes back. Steps of whole months
    go by the calendar: if the last date ends its month, they all do.
    """
    months = round(forecast.step / MONTH)
    if not months or abs(forecast.step / MONTH - months) > MONTH_SLACK:
        return np.asarray(forecast.last + forecast.step * steps)
    last_month = np.datetime64(int(forecast.last // 1), "D").astype("M8[M]")

    def first_days(later: Any) -> Floats:
        return np.asarray((last_month + later).astype("M8[D]").astype(float))

    into_the_month = forecast.last - first_days(0)
    if forecast.last + 1 >= first_days(1):
        into_the_month = into_the_month % 1 + 30
    last_days = first_days(months * steps + 1) - 1 + forecast.last % 1
    return np.asarray(np.minimum(first_days(months * steps) + into_the_month, last_days))


def _next_days(forecast: Forecast, count: int) -> Floats:
    """Return the next `count` dates after the forecast's last, in days since 1970.

    Where the forecast records the hours of the week that its history had, dates at other hours are
    skipped, unless too few dates can be found that way.
    """
    if forecast.last + forecast.step * count >= END_DAY:
        raise LinregError("--ahead would pass the year 2998, which is the last that can be read")
    if not forecast.hours:
        return days_after(forecast, np.arange(1, count + 1))
    found = np.zeros(0)
    start = 1
    batch = max(count, round(HOURS_A_WEEK / forecast.step / 24))
    for _ in range(HOURS_A_WEEK):  # even one open hour a week fills the count in so many batches
        days = days_after(forecast, np.arange(start, start + batch))
        found = np.append(found, days[np.isin(hour_of_week(days), forecast.hours)])
        start += batch
        if len(found) >= count:
            return found[:count]
    return days_after(forecast, np.arange(1, count + 1))  # the step never meets those hours


def _selected(forecast: Forecast, given: Values) -> list[Series]:
    """Return the series that have the `given` labels and had rows near the table's last date.

    It raises LinregError if there are none.
    """
    series = forecast.series
    for place, name in enumerate(forecast.labels):
        if name not in given:
            continue
        key = label_key(given[name])
        known = list(dict.fromkeys(own.labels[place] for own in series))
        series = [own for own in series if label_key(own.labels[place]) == key]
        if not series:
            cell = quoted(str(given[name]).removesuffix(".0"))
            raise LinregError(f"no series has {name} {cell}; there are {listing(known)}")
    running = list(filter(forecast.is_running, series))
    if not running:
        raise LinregError("the series asked for ended before the last date: ask for a date instead")
    return running
