"""estimate.py -p: the estimate on the model's line, within its range."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from linreg.arrays import Floats
from linreg.cells.column import Column
from linreg.cells.names import fold
from linreg.cli.plot import ACCENT, DATA, dated, dots, label, panels, titled
from linreg.cli.report import amount
from linreg.errors import LinregError
from linreg.estimating.one import Estimate, read_values
from linreg.model.predict import predictor
from linreg.model.questions import Predictor
from linreg.model.trained import Model

MOST_PANELS = 9
MOST_LEVELS = 10
PLACES = 200  # A line is drawn through this many points.


def draw(figure: Figure, model: Model, result: Estimate, level: float) -> None:
    """Draw a panel for each feature, which shows the estimate as it varies and the
    others are held.
    """
    cells = {name: "" if value is None else value for name, value in result.values.items()}
    row = read_values(model, cells)
    predict = predictor(model, level, absent=result.unknown)
    given = [column for column in model.asking_order if result.values.get(column.name) is not None]
    features = given[:MOST_PANELS]
    if not features:
        raise LinregError("there is nothing to draw: every value that is known is a blank")
    for axes, column in zip(panels(figure, len(features)), features, strict=True):
        value = row[column.name]
        place: float
        if isinstance(value, str):
            others = [name for name in column.categories if name != value]
            levels = sorted([value, *others[: MOST_LEVELS - 1]], key=fold)
            _draw_levels(axes, levels, _estimates_along(predict, row, column, levels))
            place = levels.index(value)
        else:
            x = _places(model, column, value, value)
            found = _estimates_along(predict, row, column, list(x))
            _draw_line(axes, model, column, x, found, level)
            _draw_own_history(axes, model, column, row, x[0])
            place = value
        axes.plot(place, result.estimate, "o", color=ACCENT, markersize=9, label="the estimate")
        titled(axes, "", column.name, model.target)
    _widen_for_dates(figure, model)
    figure.axes[0].legend()
    estimate = amount(result.estimate, model.schema.target_notation)
    figure.suptitle(f"Estimated {label(model.target)}: {estimate}")


def draw_rows(figure: Figure, predict: Predictor, sample: pd.DataFrame) -> None:
    """Draw a table's estimates: on the model's line if it has one numeric feature, else in rising
    order.
    """
    model = predict.model
    column = model.features[0]
    [axes] = panels(figure, 1)
    estimates, lower, upper = predict(sample)
    if len(model.features) == 1 and column.is_numeric:
        given = sample[column.name]
        x = _places(model, column, given.min(), given.max())
        found = predict(pd.DataFrame({column.name: x}))
        _draw_line(axes, model, column, x, found, predict.level or 0)
        _draw_own_history(axes, model, column, {}, x[0])
        axes.plot(given, estimates, "o", color=ACCENT, markersize=4, label="the estimates")
        titled(axes, "Estimates on the line", column.name, model.target)
    else:
        order = np.argsort(estimates)
        rank = np.arange(len(estimates))
        axes.vlines(rank, lower[order], upper[order], color=DATA, alpha=0.2, label="the range")
        dots(axes, rank, estimates[order])
        titled(axes, "Estimates", "rows drawn, in rising order", model.target)
    _widen_for_dates(figure, model)
    axes.legend()


def _estimates_along(
    predict: Predictor, row: dict[str, Any], column: Column, values: list[Any]
) -> Floats:
    """Return the estimates for `row` as its value in `column` is set to each of `values` in turn.

    The array has the shape (3, values): the estimates, then the lower and the upper ends of their
    prediction intervals.
    """
    frame = pd.DataFrame(row | {column.name: values})
    text = [name for name, value in row.items() if isinstance(value, str)]
    frame[text] = frame[text].map(fold).astype("category")
    return predict(frame)


def _places(model: Model, column: Column, low: float, high: float) -> Floats:
    """Return the x values at which to draw a line, which cover the training range and `low` to
    `high`.

    A forecast's dates go by their own step, or its seasons would alias.
    """
    start = min(column.low, low)
    end = max(column.high, high)
    if model.horizon(column.name) is None:
        return np.linspace(start, end, PLACES)
    from linreg.best.cli.plot_history import days_between

    return days_between(model, column, start, end)


def _draw_levels(axes: Axes, levels: list[str], found: Floats) -> None:
    estimates, lower, upper = found
    places = range(len(levels))
    axes.vlines(places, lower, upper, color=DATA, alpha=0.25, linewidth=8)
    axes.plot(estimates, "o", color=DATA)
    axes.set_xlim(-0.5, len(levels) - 0.5)
    names = [label(name or "(blank)", most=14) for name in levels]
    axes.set_xticks(places, names, rotation=30, ha="right")


def _draw_line(
    axes: Axes, model: Model, column: Column, x: Floats, found: Floats, level: float
) -> None:
    """Draw the model's line with its range, and mark the part outside the training range."""
    estimates, lower, upper = found
    has_forecast = model.horizon(column.name) is not None
    seen = (column.low <= x) & (x <= column.high)
    goes_outside = not seen.all()
    shaded = ~seen if has_forecast and goes_outside else np.isfinite(lower)
    if shaded.any():
        name = f"{100 * level:g}% range"
        axes.fill_between(x, lower, upper, shaded.tolist(), color=DATA, alpha=0.15, label=name)
    dated(axes, column)
    width = 1.5 if len(x) <= PLACES else 0.6  # thin enough to show a long series' seasons
    axes.plot(x[seen], estimates[seen], color=DATA, linewidth=width, label="the model")
    if goes_outside:
        name = "outside the training range"
        if has_forecast:
            beyond = np.where(seen, np.nan, estimates)
            axes.plot(x, beyond, color=ACCENT, linewidth=width, label=name)
        else:
            axes.plot(x, estimates, color=DATA, linestyle=":", label=name)


def _draw_own_history(
    axes: Axes, model: Model, column: Column, row: dict[str, Any], start: float
) -> None:
    """Draw the data of the series that the row asks about, if the column has a forecast."""
    if model.horizon(column.name) is not None:
        from linreg.best.cli.plot_history import draw_history_of

        draw_history_of(axes, model, column, row, start)


def _widen_for_dates(figure: Figure, model: Model) -> None:
    if model.is_series:
        figure.set_figwidth(11)
