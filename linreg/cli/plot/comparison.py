"""evaluate.py -p, with several models: their costs by epoch, and their held-out errors."""

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from linreg.cli.plot import by_epoch, label, panels, titled
from linreg.cli.report import amount, solver_and_rate
from linreg.cli.report.comparison import BASES
from linreg.evaluating.paired import CLEAR
from linreg.evaluating.results import Comparison
from linreg.model.trained import Model

COLOURS = colormaps["tab10"]
ZOOM = 0.2  # Unless some run hops, the close-up reaches this share above the lowest cost.
ROUNDING = 1e-6  # A rise under this share of the cost is no hop.
LONGEST_NAME = 24  # characters


def draw(figure: Figure, models: dict[str, Model], result: Comparison) -> None:
    """Draw the costs of the models that descended, a close-up of them, and all the errors."""
    has_costs = any(model.run.costs for model in models.values())
    axes = panels(figure, 3 if has_costs else 1)
    if has_costs:
        _draw_costs(axes[0], axes[1], models)
    _draw_errors(axes[-1], models, result)


def _draw_costs(whole: Axes, close_up: Axes, models: dict[str, Model]) -> None:
    """Draw each descent's cost by epoch on both panels, and zoom the second in on
    where they end.
    """
    runs = []
    lines = []
    labels = []
    for i, (name, model) in enumerate(models.items()):
        if model.run.costs:
            runs.append(np.transpose(model.run.costs))
            lines += whole.plot(*runs[-1], color=COLOURS(i), lw=1.4)
            close_up.plot(*runs[-1], color=COLOURS(i), lw=1.2)
            method = solver_and_rate(model.run.solver, model.run.learning_rate)
            labels.append(f" {label(name, LONGEST_NAME)}: {method}")  # A leading _ would hide it.
    whole.legend(lines, labels, loc="upper right")
    last = max(epochs[-1] for epochs, _ in runs)
    by_epoch(whole, last, "The cost", "cost J, on z-scores")
    by_epoch(close_up, last, "A close-up", "cost J, on z-scores")

    # It shows the second halves of the runs that hop or, if none does, the lowest cost.
    halves = [costs[len(costs) // 2 :] for _, costs in runs]
    hopping = [half for half in halves if (np.diff(half) > ROUNDING * half[1:]).any()]
    lowest = min(half.min() for half in hopping or halves)
    height = 2 * (np.concatenate(hopping).max() - lowest) if hopping else ZOOM * lowest or 1
    close_up.set_ylim(lowest - 0.1 * height, lowest + height)


def _draw_errors(axes: Axes, models: dict[str, Model], result: Comparison) -> None:
    """Draw each model's MAE. A whisker that does not reach the best one's is a clear difference."""
    best = result.ranking[0] if result.ranking else None
    for i, evaluation in enumerate(result.models):
        held_out = result.held_out_scores(i)
        mae = (held_out or evaluation.scores).mae or 0
        difference = None if best is None else result.differences.get((i, best))
        reach = CLEAR * (difference.standard_error or 0) if difference else 0
        face = COLOURS(i) if held_out else "none"
        axes.barh(i, mae, height=0.6, facecolor=face, edgecolor=COLOURS(i))
        if reach:
            axes.errorbar(mae, i, xerr=reach, color="black", lw=1, capsize=3)
        text = amount(mae) + ("" if held_out else "\n(not held out)")
        axes.annotate(
            text, (mae + reach, i), (5, 0), textcoords="offset points", va="center", size=8
        )
        if i == best:
            axes.axvline(mae, color="grey", lw=1, linestyle=":")
    axes.set_yticks(range(len(models)), [label(name, LONGEST_NAME) for name in models])
    axes.invert_yaxis()
    axes.margins(x=0.3)
    target = next(iter(models.values())).target
    title = f"Held-out error: {BASES[result.basis]}" if result.held_out else "Error"
    titled(axes, title, f"average miss (MAE) in {target}", "")
    if any(difference.standard_error for difference in result.differences.values()):
        whiskers = f"whiskers: {CLEAR:g} standard errors of the gap to the best"
        axes.set_xlabel(f"{axes.get_xlabel()}\n{whiskers}")
