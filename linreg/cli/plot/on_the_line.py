"""estimate.py -p: the estimate on the model's line, within its range."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from linreg.cells.arrays import Floats
from linreg.cells.column import Column
from linreg.cells.dates import as_date
from linreg.cells.names import fold
from linreg.cli.plot import ACCENT, DATA, dated, dots, label, panels, titled
from linreg.cli.report import amount
from linreg.errors import LinregError
from linreg.estimating.one import Estimate, read_values
from linreg.model.predict import Predictor, predictor
from linreg.model.terms.season import MONTH
from linreg.model.trained import Model

MOST_PANELS = 9
MOST_LEVELS = 10
PLACES = 200  # along a number
MOST_DATES = 1500  # of the history, and likewise of what lies beyond it


def draw(figure: Figure, model: Model, result: Estimate, level: float) -> None:
    """A panel for each feature, with the others held at the values given."""
    row = read_values(model, {name: "" if v is None else v for name, v in result.values.items()})
    predict = predictor(model, level, absent=result.unknown)
    given = [c for c in model.asking_order if result.values.get(c.name) is not None]
    features = given[:MOST_PANELS]
    if not features:
        raise LinregError("there is nothing to draw: every value that is known is a blank")
    for axes, column in zip(panels(figure, len(features)), features, strict=True):
        value = row[column.name]
        if isinstance(value, str):
            others = [name for name in column.categories if name != value]
            levels = sorted([value, *others[: MOST_LEVELS - 1]], key=fold)
            best, lower, upper = _along(predict, row, column, levels)
            axes.vlines(range(len(levels)), lower, upper, color=DATA, alpha=0.25, linewidth=8)
            axes.plot(best, "o", color=DATA)
            axes.set_xlim(-0.5, len(levels) - 0.5)
            place: float = levels.index(value)
        else:
            place = value
            x = _places(model, column, value, value)
            _line(axes, model, column, x, _along(predict, row, column, list(x)), level)
        axes.plot(place, result.estimate, "o", color=ACCENT, markersize=9, label="the estimate")
        titled(axes, "", column.name, model.target)
        if isinstance(value, str):
            names = [label(name or "(blank)", 14) for name in levels]
            axes.set_xticks(range(len(levels)), names, rotation=30, ha="right")
    _widen_for_dates(figure, model)
    figure.axes[0].legend()
    figure.suptitle(f"Estimated {label(model.target)}: {amount(result.estimate)}")


def draw_rows(figure: Figure, predict: Predictor, sample: pd.DataFrame) -> None:
    """A file's estimates: on the line where there is one, else in rising order."""
    model, level = predict.model, predict.level or 0
    [axes], column = panels(figure, 1), model.features[0]
    best, lower, upper = predict(sample)
    if len(model.features) == 1 and column.is_numeric:
        given = sample[column.name]
        x = _places(model, column, given.min(), given.max())
        _line(axes, model, column, x, predict(pd.DataFrame({column.name: x})), level)
        axes.plot(given, best, "o", color=ACCENT, markersize=4, label="the estimates")
        titled(axes, "Estimates on the line", column.name, model.target)
    else:
        order, rank = np.argsort(best), np.arange(len(best))
        axes.vlines(rank, lower[order], upper[order], color=DATA, alpha=0.2, label="the range")
        dots(axes, rank, best[order])
        titled(axes, "Estimates", "rows drawn, in rising order", model.target)
    _widen_for_dates(figure, model)
    axes.legend()


def _along(predict: Predictor, row: dict[str, Any], column: Column, values: list[Any]) -> Floats:
    frame = pd.DataFrame(row | {column.name: values})
    text = [name for name, value in row.items() if isinstance(value, str)]
    frame[text] = frame[text].map(fold).astype("category")
    return predict(frame)


def _places(model: Model, column: Column, low: float, high: float) -> Floats:
    """From the training range to these. Dates go by their own step, or seasons would alias."""
    forecast = model.forecast_of(column.name)
    start = min(column.low, low)
    end = max(column.high, high)
    if not forecast:
        return np.linspace(start, end, PLACES)
    months = round(forecast.step / MONTH)
    step = months * MONTH or forecast.step
    before = min(round((forecast.last - start) / step), MOST_DATES)
    after = np.ceil((end - forecast.last) / step - 0.1)
    ahead = np.linspace(0, after, int(min(after, MOST_DATES)) + 1).round()
    steps = np.append(np.arange(-before, 0), ahead)
    if not months:
        return np.asarray(forecast.last + step * steps)
    last_day = np.datetime64(as_date(forecast.last))
    last_month = last_day.astype("M8[M]")
    into_the_month = min((last_day - last_month).astype(int), 27)  # which every month has
    firsts = (last_month + months * steps.astype(int)).astype("M8[D]")
    return np.asarray(firsts.astype(float) + into_the_month)


def _line(axes: Axes, model: Model, column: Column, x: Floats, found: Floats, level: float) -> None:
    best, lower, upper = found
    forecast = model.forecast_of(column.name)
    seen = (column.low <= x) & (x <= column.high)
    ranged = ~seen if forecast and not seen.all() else np.isfinite(lower)
    if ranged.any():
        name = f"{100 * level:g}% range"
        axes.fill_between(x, lower, upper, ranged.tolist(), color=DATA, alpha=0.15, label=name)
    dated(axes, column)
    width = 1.5 if len(x) <= PLACES else 0.6
    axes.plot(x[seen], best[seen], color=DATA, linewidth=width, label="the model")
    if not seen.all():
        beyond = np.where(seen, np.nan, best) if forecast else best
        style: Any = {"color": ACCENT, "linewidth": width} if forecast else {"ls": ":", "c": DATA}
        axes.plot(x, beyond, label="outside the training range", **style)
    if forecast and forecast.history:
        days, means = np.transpose(forecast.history)
        shown = days >= x[0]
        axes.plot(days[shown], means[shown], "k.", markersize=3, label="the data, averaged")


def _widen_for_dates(figure: Figure, model: Model) -> None:
    if model.is_series:
        figure.set_figwidth(11)
