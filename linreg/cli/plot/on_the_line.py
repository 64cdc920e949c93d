"""estimate.py -p: the estimate on the model's line, within its range."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from linreg.cells.arrays import Floats
from linreg.cells.column import Column
from linreg.cells.names import fold
from linreg.cli.plot import ACCENT, DATA, dated, dots, label, panels, titled
from linreg.cli.report import amount
from linreg.errors import LinregError
from linreg.estimating.one import Estimate, read_values
from linreg.model.predict import Predictor, predictor
from linreg.model.trained import Model

MOST_PANELS = 9
MOST_LEVELS = 10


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
            place, x = value, np.linspace(min(column.low, value), max(column.high, value), 200)
            _line(axes, column, x, _along(predict, row, column, list(x)), level)
        axes.plot(place, result.estimate, "o", color=ACCENT, markersize=9, label="the estimate")
        titled(axes, "", column.name, model.target)
        if isinstance(value, str):
            names = [label(name or "(blank)", 14) for name in levels]
            axes.set_xticks(range(len(levels)), names, rotation=30, ha="right")
    figure.axes[0].legend()
    figure.suptitle(f"Estimated {label(model.target)}: {amount(result.estimate)}")


def draw_rows(figure: Figure, predict: Predictor, sample: pd.DataFrame) -> None:
    """A file's estimates: on the line where there is one, else in rising order."""
    model, level = predict.model, predict.level or 0
    [axes], column = panels(figure, 1), model.features[0]
    best, lower, upper = predict(sample)
    if len(model.features) == 1 and column.is_numeric:
        given = sample[column.name]
        x = np.linspace(min(column.low, given.min()), max(column.high, given.max()), 200)
        _line(axes, column, x, predict(pd.DataFrame({column.name: x})), level)
        axes.plot(given, best, "o", color=ACCENT, markersize=4, label="the estimates")
        titled(axes, "Estimates on the line", column.name, model.target)
    else:
        order, rank = np.argsort(best), np.arange(len(best))
        axes.vlines(rank, lower[order], upper[order], color=DATA, alpha=0.2, label="the range")
        dots(axes, rank, best[order])
        titled(axes, "Estimates", "rows drawn, in rising order", model.target)
    axes.legend()


def _along(predict: Predictor, row: dict[str, Any], column: Column, values: list[Any]) -> Floats:
    frame = pd.DataFrame(row | {column.name: values})
    text = [name for name, value in row.items() if isinstance(value, str)]
    frame[text] = frame[text].map(fold).astype("category")
    return predict(frame)


def _line(axes: Axes, column: Column, x: Floats, found: Floats, level: float) -> None:
    best, lower, upper = found
    if np.isfinite(lower).any():
        axes.fill_between(x, lower, upper, color=DATA, alpha=0.15, label=f"{100 * level:g}% range")
    dated(axes, column)
    seen = (column.low <= x) & (x <= column.high)
    axes.plot(x[seen], best[seen], color=DATA, label="the model")
    if not seen.all():
        axes.plot(x, best, ":", color=DATA, label="outside the training range")
