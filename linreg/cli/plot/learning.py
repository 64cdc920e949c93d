"""train.py -p: how descent found the thetas, or lost them."""

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import NullFormatter

from linreg.arrays import Floats
from linreg.cli.plot import (
    ACCENT,
    PLAIN,
    against_actual,
    by_epoch,
    dated,
    dots,
    label,
    panels,
    titled,
)
from linreg.cli.report import solver_and_rate
from linreg.denormalise import denormalise
from linreg.gradient_descent import cost
from linreg.model.least_squares import with_thetas
from linreg.model.predict import predictor
from linreg.plain.descent import equivalent_rows
from linreg.plain.outcome import PlainTraining

LARGEST_THETA = 1e100  # the cost of a much larger one would overflow
EARLY_LINES = 5  # This many lines are drawn for a descent that is short, or diverges.
# Any other descent gets a line when each of these shares of the way is left.
WAY_LEFT = (1, 0.8, 0.6, 0.4, 0.2, 0.07)
# Only this many steps are drawn over the contours, as later ones would dwarf them.
DIVERGING_STEPS = 7
NAMED_THETAS = 8  # in the legend
MOST_THETAS = 60  # the most paths that are drawn


def draw(figure: Figure, training: PlainTraining) -> None:
    """Draw the fit and, if there was a descent, its cost by epoch and the path of its thetas."""
    run = training.descent
    model = training.model
    sample = training.sample
    assert sample is not None
    path = [(epoch, theta) for epoch, theta in run.path if abs(theta).max() < LARGEST_THETA]
    epochs = np.array([epoch for epoch, _ in path])
    thetas = np.array([theta for _, theta in path])
    final = training.optimum.theta.astype(float) if run.solver == "normal" else thetas[-1]
    axes = panels(figure, 3 if path else 1)
    if len(model.features) == 1 and model.features[0].is_numeric:
        _draw_lines(axes[0], training, sample, epochs, thetas, final)
    else:
        estimated = _estimates(training, sample, final)
        against_actual(axes[0], sample[model.target], estimated, model.target)
    if path:
        _draw_costs(axes[1], training, epochs, thetas)
        if len(final) == 2:
            _draw_contours(axes[2], training, thetas)
        else:
            _draw_paths(axes[2], training, epochs, thetas)
    if run.diverged:
        figure.suptitle(
            f"Diverging: {run.solver}, rate {run.rate:g}, past a limit of {run.limit:.3g}"
        )
    elif path and run.solver == "normal":
        figure.suptitle("Descent as far as it went; the normal equation finished the fit")
    elif path:
        figure.suptitle(f"Gradient descent: {solver_and_rate(run.solver, run.rate)}")


def _estimates(training: PlainTraining, frame: pd.DataFrame, theta: Floats) -> Floats:
    """Return the rows' estimates in the target's units, from a model with these z-scored thetas."""
    problem = training.study.problem
    model = with_thetas(training.model, problem, denormalise(theta, problem.scale))
    estimates: Floats = predictor(model)(frame)[0]
    return estimates


def _draw_lines(
    axes: Axes,
    training: PlainTraining,
    sample: pd.DataFrame,
    epochs: Floats,
    thetas: Floats,
    final: Floats,
) -> None:
    """Draw the data of a model with one feature, and its line at several epochs and at the end."""
    run = training.descent
    feature = training.model.features[0]
    target = training.model.target
    x = np.linspace(feature.low, feature.high, 200)
    grid = pd.DataFrame({feature.name: x})
    dots(axes, sample[feature.name], sample[target])
    dated(axes, feature)
    shown = _steps_to_show(thetas, run.diverged)
    colours = colormaps["viridis_r"](np.linspace(0.1, 0.8, len(shown)))
    for i, colour in zip(shown, colours, strict=True):
        line = _estimates(training, grid, thetas[i])
        axes.plot(x, line, color=colour, lw=1, label=_epoch_label(epochs[i]))
    if not run.diverged:
        last = "normal equation" if run.solver == "normal" else _epoch_label(epochs[-1])
        axes.plot(x, _estimates(training, grid, final), color=ACCENT, lw=2, label=last)
    axes.legend()
    titled(axes, "The line, epoch by epoch" if shown else "The line", feature.name, target)


def _steps_to_show(thetas: Floats, diverged: bool) -> list[int]:
    """Return the ascending indices of the rows of `thetas`, a descent's steps, whose lines are
    drawn.

    A run that diverged, or has at most `EARLY_LINES` steps before its last, gets its first steps:
    up to `EARLY_LINES` of them, and never the last.

    Any other run gets the first step to come within each share in `WAY_LEFT` of the starting
    distance from the final thetas. They are spread by distance, since most epochs are spent next to
    the optimum.
    """
    before_last = len(thetas) - 1
    if diverged or before_last <= EARLY_LINES:
        return list(range(min(EARLY_LINES, before_last)))
    distances = np.linalg.norm(thetas - thetas[-1], axis=1)
    first_within = {int(np.argmax(distances <= share * distances[0])) for share in WAY_LEFT}
    return sorted(first_within)


def _draw_costs(axes: Axes, training: PlainTraining, epochs: Floats, thetas: Floats) -> None:
    problem = training.study.problem
    X, y = equivalent_rows(problem.moments)
    costs = [cost(X, y, theta, problem.penalty) for theta in thetas]
    marker = "." if len(costs) < 60 else None  # more would run together
    axes.plot(epochs, costs, color=ACCENT, marker=marker)
    least = cost(X, y, training.optimum.theta.astype(float), problem.penalty)
    axes.axhline(least, color="grey", lw=1, linestyle=":", label="the least possible")
    if max(costs) > 100 * costs[0]:  # it is diverging
        axes.set_yscale("log")
        axes.yaxis.set_major_formatter(PLAIN)
        axes.yaxis.set_minor_formatter(NullFormatter())
    axes.legend(loc="upper center")
    by_epoch(axes, epochs[-1], "The cost", "cost J, on z-scores")


def _draw_contours(axes: Axes, training: PlainTraining, thetas: Floats) -> None:
    """Draw the path of two thetas over the contours of the cost."""
    problem = training.study.problem
    optimum = training.optimum.theta.astype(float)
    if training.descent.diverged:
        thetas = thetas[:DIVERGING_STEPS]
    reach = 1.2 * max(abs(thetas - optimum).max(), 0.1)  # the whole path, and a margin
    side = np.linspace(-reach, reach, 80)
    offsets = np.stack(np.meshgrid(side, side), axis=-1)  # (80, 80, 2)
    # At an offset d, the cost is dᵀHd / 2 above the least. Its root spaces the contours evenly.
    above_least = np.einsum("...i,ij,...j", offsets, problem.hessian, offsets)
    theta0, theta1 = np.moveaxis(optimum + offsets, -1, 0)
    axes.contour(theta0, theta1, np.sqrt(above_least), levels=9, colors="silver", linewidths=0.8)
    axes.plot(*thetas.T, ".-", color=ACCENT, lw=1, label="descent, from (0, 0)")
    axes.plot(*optimum, "k+", markersize=12, label="the optimum")
    axes.legend()
    name = problem.names[0]
    titled(axes, "The path over the cost's contours", "θ0, on z-scores", f"θ1 ({name})")


def _draw_paths(axes: Axes, training: PlainTraining, epochs: Floats, thetas: Floats) -> None:
    """Draw each slope by epoch, and name the largest in a legend."""
    names = training.study.problem.names
    slopes = thetas[:, 1:]
    largest_first = np.argsort(-abs(slopes[-1]))
    named = largest_first[:NAMED_THETAS]
    others = largest_first[NAMED_THETAS:MOST_THETAS]
    if len(others):
        axes.plot(epochs, slopes[:, others], color="silver", lw=0.6)
    lines = axes.plot(epochs, slopes[:, named])
    labels = [" " + label(names[i], most=28) for i in named]  # a leading _ would hide one
    axes.legend(lines, labels, loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
    by_epoch(axes, epochs[-1], "The thetas", "θ, on z-scores")


def _epoch_label(epoch: float) -> str:
    return f"epoch {epoch:,.0f}" if epoch == int(epoch) else f"epoch {epoch:.2g}"
