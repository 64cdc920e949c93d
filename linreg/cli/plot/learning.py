"""train.py -p: how descent found the thetas, or lost them."""

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, NullFormatter

from linreg.cells.arrays import Floats
from linreg.cli.plot import ACCENT, against_actual, dated, dots, label, panels, titled
from linreg.denormalise import denormalise
from linreg.gradient_descent import cost
from linreg.model.least_squares import with_thetas
from linreg.model.predict import predictor
from linreg.plain.descent import stand_in
from linreg.plain.outcome import PlainTraining

_PLAIN = FuncFormatter(lambda value, _: f"{value:g}")  # log axes would otherwise use math text


def draw(figure: Figure, training: PlainTraining) -> None:
    run, model, sample = training.descent, training.model, training.sample
    assert sample is not None
    path = [step for step in run.path if abs(step[1]).max() < 1e100]
    epochs, thetas = np.array([e for e, _ in path]), np.array([theta for _, theta in path])
    final = training.optimum.theta.astype(float) if run.solver == "normal" else thetas[-1]
    axes = panels(figure, 3 if path else 1)
    if len(model.features) == 1 and model.features[0].is_numeric:
        _lines(axes[0], training, sample, epochs, thetas, final)
    else:
        actual = sample[model.target]
        against_actual(axes[0], actual, _estimates(training, sample, final), model.target)
    if path:
        _costs(axes[1], training, epochs, thetas)
        if len(final) == 2:
            _contours(axes[2], training, thetas)
        else:
            _paths(axes[2], training, epochs, thetas)
    if run.diverged:
        figure.suptitle(f"Diverging: a rate of {run.rate:g}, and a limit of {run.limit:.3g}")
    elif path and run.solver == "normal":
        figure.suptitle("Descent as far as it went; the normal equation finished the fit")


def _estimates(training: PlainTraining, frame: pd.DataFrame, theta: Floats) -> Floats:
    problem = training.study.problem
    model = with_thetas(training.model, problem, denormalise(theta, problem.scale))
    estimates: Floats = predictor(model)(frame)[0]
    return estimates


def _lines(
    axes: Axes,
    training: PlainTraining,
    sample: pd.DataFrame,
    epochs: Floats,
    thetas: Floats,
    final: Floats,
) -> None:
    feature, target = training.model.features[0], training.model.target
    x = np.linspace(feature.low, feature.high, 200)
    grid = pd.DataFrame({feature.name: x})
    dots(axes, sample[feature.name], sample[target])
    dated(axes, feature)
    shown = list(range(min(5, len(thetas) - 1)))
    if (
        len(thetas) > 6 and not training.descent.diverged
    ):  # spread them over the way, not over the time
        left = np.linalg.norm(thetas - thetas[-1], axis=1)
        shares = (1, 0.8, 0.6, 0.4, 0.2, 0.07)
        shown = sorted({int(np.argmax(left <= share * left[0])) for share in shares})
    for i, colour in zip(
        shown, colormaps["viridis_r"](np.linspace(0.1, 0.8, len(shown))), strict=True
    ):
        line = _estimates(training, grid, thetas[i])
        axes.plot(x, line, color=colour, lw=1, label=_epoch(epochs[i]))
    if not training.descent.diverged:
        last = "normal equation" if training.descent.solver == "normal" else _epoch(epochs[-1])
        axes.plot(x, _estimates(training, grid, final), color=ACCENT, lw=2, label=last)
    axes.legend()
    titled(axes, "The line, epoch by epoch" if shown else "The line", feature.name, target)


def _costs(axes: Axes, training: PlainTraining, epochs: Floats, thetas: Floats) -> None:
    problem = training.study.problem
    X, y = stand_in(problem.moments)
    costs = [cost(X, y, theta, problem.penalty) for theta in thetas]
    axes.plot(epochs, costs, color=ACCENT, marker="." if len(costs) < 60 else None)
    least = cost(X, y, training.optimum.theta.astype(float), problem.penalty)
    axes.axhline(least, color="grey", lw=1, linestyle=":", label="the least possible")
    if max(costs) > 100 * costs[0]:
        axes.set_yscale("log")
        axes.yaxis.set_major_formatter(_PLAIN)
        axes.yaxis.set_minor_formatter(NullFormatter())
    axes.legend(loc="upper center")
    _by_epoch(axes, epochs, "The cost", "cost J, on z-scores")


def _contours(axes: Axes, training: PlainTraining, thetas: Floats) -> None:
    problem, best = training.study.problem, training.optimum.theta.astype(float)
    thetas = thetas[:7] if training.descent.diverged else thetas
    reach = 1.2 * max(abs(thetas - best).max(), 0.1)
    offsets = np.stack(np.meshgrid(*[np.linspace(-reach, reach, 80)] * 2), axis=-1)
    above_least = np.einsum("...i,ij,...j", offsets, problem.hessian, offsets)
    grid = np.moveaxis(best + offsets, -1, 0)
    axes.contour(*grid, np.sqrt(above_least), 9, colors="silver", linewidths=0.8)
    axes.plot(*thetas.T, ".-", color=ACCENT, lw=1, label="descent, from (0, 0)")
    axes.plot(*best, "k+", markersize=12, label="the optimum")
    axes.legend()
    name = problem.names[0]
    titled(axes, "The path over the cost's contours", "θ0, on z-scores", f"θ1 ({name})")


def _paths(axes: Axes, training: PlainTraining, epochs: Floats, thetas: Floats) -> None:
    names = training.study.problem.names
    largest = np.argsort(-abs(thetas[-1, 1:]))
    if len(largest) > 8:
        axes.plot(epochs, thetas[:, 1 + largest[8:60]], color="silver", lw=0.6)
    lines = axes.plot(epochs, thetas[:, 1 + largest[:8]])
    labels = [" " + label(names[i], 28) for i in largest[:8]]  # a leading _ would hide one
    axes.legend(lines, labels, loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
    _by_epoch(axes, epochs, "The thetas", "θ, on z-scores")


def _by_epoch(axes: Axes, epochs: Floats, title: str, y: str) -> None:
    if epochs[-1] > 100:  # nearly everything happens early
        axes.set_xscale("symlog", linthresh=1, linscale=0.3)
        axes.set_xlim(0, epochs[-1])
        axes.xaxis.set_major_formatter(_PLAIN)
    titled(axes, title, "epoch", y)


def _epoch(epoch: float) -> str:
    return f"epoch {epoch:,.0f}" if epoch == int(epoch) else f"epoch {epoch:.2g}"
