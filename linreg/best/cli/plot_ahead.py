"""estimate.py --ahead -p: a panel for each of the largest series, with its forecast and range."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from linreg.best.ahead import days_after, first_forecast
from linreg.best.cli.plot_history import MOST_DATES, draw_history
from linreg.best.model.forecast import Matcher
from linreg.cli.plot import ACCENT, DATA, dated, label, panels, titled
from linreg.estimating.tables import estimate_table
from linreg.model.trained import Model

MOST_PANELS = 12
HISTORY_SHOWN = 4  # times the dates ahead, so that the forecast is not squeezed to one side
FEWEST_DATES_SHOWN = 36
DAY = np.timedelta64(1, "D")


def draw(figure: Figure, model: Model, rows: pd.DataFrame, level: float) -> None:
    """Draw the series in `rows`, which `rows_ahead` made, with the largest estimates first."""
    forecast = first_forecast(model)
    date = model.feature(forecast.column)
    count = rows[date.name].nunique()
    firsts = estimate_table(model, rows[::count]).iloc[:, -3].abs()
    largest = firsts.sort_values(ascending=False, kind="stable").index[:MOST_PANELS]

    before = min(max(HISTORY_SHOWN * count, FEWEST_DATES_SHOWN), MOST_DATES)
    past_days = days_after(forecast, np.arange(1 - before, 1))
    matcher = Matcher(forecast)
    for axes, start in zip(panels(figure, len(largest)), largest, strict=True):
        own = rows[start : start + count]
        [series], _ = matcher.matching(own[forecast.labels].iloc[0].astype(str).tolist())
        first_day = min(series.history_days, default=series.last) if forecast.names else date.low
        days = past_days[past_days >= max(first_day, date.low)]
        past = own.iloc[np.zeros(len(days), int)].assign(
            **{date.name: pd.to_datetime(days, unit="D")}
        )
        axes.plot(days, _estimates(model, past, level)[0], color=DATA, lw=1, label="the model")
        draw_history(axes, series, past_days[0])

        ahead = (own[date.name].to_numpy() - np.datetime64(0, "D")) / DAY
        estimates, lower, upper = _estimates(model, own, level)
        name = f"{100 * level:g}% range"
        axes.fill_between(ahead, lower, upper, color=ACCENT, alpha=0.2, label=name)
        marker = "." if count < FEWEST_DATES_SHOWN else None
        axes.plot(ahead, estimates, color=ACCENT, lw=1, marker=marker, label="the forecast")
        titled(axes, label(", ".join(series.labels[: len(forecast.names)])), "", model.target)
        dated(axes, date)
    figure.axes[0].legend()
    if len(largest) < len(firsts):
        figure.suptitle(f"The {len(largest)} largest of {len(firsts):,} series")


def _estimates(model: Model, rows: pd.DataFrame, level: float) -> np.ndarray:
    """Return a (3, rows) array of the estimates, and the lower and upper ends of their ranges."""
    if rows.empty:
        return np.zeros((3, 0))
    return estimate_table(model, rows, level).iloc[:, -3:].to_numpy().T
