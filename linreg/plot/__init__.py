"""Pictures: in a window, or in a file that appears whole."""

import os
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from linreg.errors import LinregError
from linreg.output import check_output, replacing
from linreg.report import note, printable

FORMATS = ("png", "svg", "pdf", "jpg", "jpeg", "webp", "tif", "tiff", "eps", "ps")
DATA, ACCENT = "#4878a8", "#d1495b"
STYLE: Any = {
    "text.parse_math": False,  # a $ in a column's name is a dollar
    "text.usetex": False,
    "axes.formatter.use_mathtext": False,
    "axes.formatter.limits": (-4, 8),
    "axes.formatter.useoffset": False,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlesize": 11,
    "legend.fontsize": 8,
}


@dataclass(frozen=True)
class Canvas:
    path: str | None  # None is a window

    def show(self, draw: Callable[..., None], *what: Any) -> None:
        with matplotlib.rc_context(STYLE), warnings.catch_warnings():
            warnings.simplefilter("ignore")  # of glyphs that the font lacks, or runs that overflow
            if self.path is None:
                from matplotlib import pyplot

                draw(pyplot.figure("linreg", layout="constrained"), *what)
                pyplot.show()
                return
            figure = Figure(layout="constrained")
            draw(figure, *what)
            with replacing(self.path) as file:
                figure.savefig(file, format=_format(self.path), dpi=110)
        note(f"Wrote the plot to {self.path}.")


def canvas_for(path: str, fallback: str, inputs: list[str]) -> Canvas:
    """Where `-p PATH` draws. With no path, that is a window if there can be one."""
    if not path:
        from matplotlib import pyplot

        try:
            windowed = pyplot.figure().canvas.required_interactive_framework
        except (ImportError, RuntimeError):  # a backend was configured that cannot start
            windowed = None
        pyplot.close()
        if windowed:
            return Canvas(None)
        note(f"There is no display, so the plot goes to {fallback}.")
    path = path or fallback
    check_output(path, inputs)
    if _format(path) not in FORMATS:
        raise LinregError(f"-p takes a picture's path, like plot.png or plot.svg, not {path}")
    return Canvas(path)


def panels(figure: Figure, count: int, across: int = 3) -> list[Axes]:
    across, down = min(count, across), -(-count // across)
    figure.set_size_inches(max(6.5, 4.6 * across), 4.3 * down if down == 1 else 3.4 * down)
    return [figure.add_subplot(down, across, i + 1) for i in range(count)]


def titled(axes: Axes, title: str, x: str, y: str) -> None:
    axes.set(title=label(title, 60), xlabel=label(x), ylabel=label(y))
    if axes.get_xscale() == "linear":
        axes.locator_params(axis="x", nbins=5)


def label(text: str, most: int = 45) -> str:
    text = printable(text)
    return text if len(text) <= most else text[: most - 3] + "..."


def dots(axes: Axes, x: Any, y: Any) -> None:
    few = len(x) < 200
    axes.scatter(x, y, s=22 if few else 7, alpha=0.9 if few else 0.4, color=DATA, linewidths=0)


def against_actual(axes: Axes, actual: Any, estimated: Any, target: str) -> None:
    dots(axes, estimated, actual)
    axes.axline((actual.mean(), actual.mean()), slope=1, color=ACCENT, linewidth=1)
    titled(axes, "Actual against estimated", f"estimated {target}", target)


def _format(path: str) -> str:
    return os.path.splitext(path)[1][1:].lower()
