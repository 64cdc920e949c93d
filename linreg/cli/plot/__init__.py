"""Pictures: in a window, or in a file that appears whole."""

import math
import os
import sys
import warnings
from collections.abc import Callable
from contextlib import suppress
from importlib import import_module
from typing import Any, NamedTuple

from linreg.cells.column import Column
from linreg.cells.names import printable
from linreg.cli.report import note, wrapped
from linreg.errors import LinregError, shortened
from linreg.output.files import check_output, replacing

# matplotlib cannot even be imported under a backend that it lacks, as a notebook's may be.
WANTED_BACKEND = os.environ.pop("MPLBACKEND", "")

import matplotlib  # noqa: E402
from matplotlib import font_manager  # noqa: E402
from matplotlib.axes import Axes  # noqa: E402
from matplotlib.figure import Figure  # noqa: E402
from matplotlib.text import Text  # noqa: E402
from matplotlib.ticker import FuncFormatter, MaxNLocator, ScalarFormatter  # noqa: E402

FORMATS = ("png", "svg", "pdf", "jpg", "jpeg", "webp", "tif", "tiff", "eps", "ps")
DATA = "#4878a8"  # blue
ACCENT = "#d1495b"  # red
MANY_DOTS = 200  # This many dots overlap, so they are drawn small and faint.
MOST_LACKING = 10  # characters named in the warning about fonts
YEARS = 3000  # Larger numbers on an axis get thousands separators,
MILLIONS = 1e6  # from this size they get fewer ticks,
HUGE = 1e11  # and from this size, an exponent.
PLAIN = FuncFormatter(lambda value, _: f"{value:,g}")  # Log axes would otherwise use math text.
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


class Canvas(NamedTuple):
    """Where a plot goes: to a file, or to a window."""

    path: str | None  # None is a window

    def show(self, draw: Callable[..., None], *what: Any) -> None:
        """Call `draw` with a new figure and `what`, and then open that figure's window or write its
        file.
        """
        with matplotlib.rc_context(STYLE), warnings.catch_warnings():
            warnings.simplefilter("ignore")  # of runs that overflow; glyphs get a note of their own
            if self.path is None:
                from matplotlib import pyplot

                figure = pyplot.figure("linreg", layout="constrained")
                draw(figure, *what)
                _find_fonts(figure)
                pyplot.show()
                return
            figure = Figure(layout="constrained")
            draw(figure, *what)
            _find_fonts(figure)
            with replacing(self.path) as file:
                figure.savefig(file, format=_format(self.path), dpi=110)
        note(f"Wrote the plot to {self.path}.")


def canvas_for(path: str, fallback: str, inputs: list[str]) -> Canvas:
    """Return a `Canvas` that holds the path of the plot's file, or holds None for a window.

    An empty `path` means a window if one can open, or else the file `fallback`. LinregError is
    raised if the file cannot be written, is one of the `inputs`, or is not named as a picture.
    """
    if not path:
        if _can_open_a_window():
            return Canvas(None)
        note(wrapped(f"{_why_no_window()}, so the plot goes to {fallback}."))
        path = fallback
    check_output(path, inputs)
    if _format(path) not in FORMATS:
        raise LinregError(f"-p takes a picture's path, like plot.png or plot.svg, not {path}")
    return Canvas(path)


def _can_open_a_window() -> bool:
    from matplotlib import pyplot

    try:
        if WANTED_BACKEND:
            pyplot.switch_backend(WANTED_BACKEND)
        toolkit = pyplot.figure().canvas.required_interactive_framework
        pyplot.close()
    except Exception:  # each toolkit fails with errors of its own, as a broken Tcl does
        return False
    return bool(toolkit)


def _why_no_window() -> str:
    """Return the start of a sentence that says why no window can open."""
    has_display = sys.platform != "linux" or os.getenv("DISPLAY") or os.getenv("WAYLAND_DISPLAY")
    try:
        if has_display:
            import_module("tkinter")
    except ImportError:
        return "A window needs Tk (on Debian or Ubuntu: sudo apt install python3-tk)"
    return "There is no display"


def panels(figure: Figure, count: int, across: int = 3) -> list[Axes]:
    """Add a grid of so many panels to the figure, size it to suit, and return their axes."""
    down = math.ceil(count / across)
    across = min(count, across)
    width = max(6.5, 4.6 * across)
    height = 4.3 if down == 1 else 3.4 * down
    figure.set_size_inches(width, height)
    return [figure.add_subplot(down, across, i + 1) for i in range(count)]


def titled(axes: Axes, title: str, x: str, y: str) -> None:
    """Set a panel's title and axis labels, and give large numbers separators and fewer ticks."""
    axes.set(title=label(title, most=60), xlabel=label(x), ylabel=label(y))
    if isinstance(axes.xaxis.get_major_locator(), MaxNLocator):
        largest = max(map(abs, axes.get_xlim()))
        axes.locator_params(axis="x", nbins=5 if largest < MILLIONS else 3)  # lest they touch
    for axis in (axes.xaxis, axes.yaxis):
        largest = max(map(abs, axis.get_view_interval()))
        if type(axis.get_major_formatter()) is ScalarFormatter and YEARS < largest < HUGE:
            axis.set_major_formatter(lambda value, _: f"{value:,.12g}")


def by_epoch(axes: Axes, last_epoch: float, title: str, y: str) -> None:
    """Label a panel whose x is the epoch. A long run gets a log scale, as most happens early."""
    if last_epoch > 100:
        axes.set_xscale("symlog", linthresh=1, linscale=0.3)
        axes.set_xlim(0, last_epoch)
        axes.xaxis.set_major_formatter(PLAIN)
    titled(axes, title, "epoch", y)


def label(text: str, most: int = 45) -> str:
    """Return a user's text made safe to draw: with control characters escaped, and cut to `most`
    characters.
    """
    return shortened(printable(text), most)


def dots(axes: Axes, x: Any, y: Any) -> None:
    """Draw a scatter of points, which are smaller and fainter if there are many."""
    few = len(x) < MANY_DOTS
    size = 22 if few else 7
    alpha = 0.9 if few else 0.4
    axes.scatter(x, y, s=size, alpha=alpha, color=DATA, linewidths=0)


def against_actual(axes: Axes, actual: Any, estimated: Any, target: str) -> None:
    dots(axes, estimated, actual)
    middle = actual.mean()
    axes.axline((middle, middle), slope=1, color=ACCENT, linewidth=1)
    titled(axes, "Actual against estimated", f"estimated {target}", target)


def dated(axes: Axes, column: Column) -> None:
    """Show the x axis as calendar dates, if the column holds dates."""
    if column.is_date:  # matplotlib counts its days from 1970 too
        axes.xaxis_date()
        for tick in axes.get_xticklabels():  # later ticks copy the first
            tick.set(rotation=30, horizontalalignment="right")


def _find_fonts(figure: Figure) -> None:
    """Add installed fonts for the characters that the usual one lacks, and name any left over."""
    texts = figure.findobj(Text)
    characters = "".join(text.get_text() for text in texts)
    lacking = {c for c in characters if not c.isascii() and c.isprintable()}
    usual = font_manager.FontEntry(font_manager.findfont("sans"), name="sans-serif")
    families = []
    for entry in [usual, *font_manager.fontManager.ttflist]:
        if lacking and "Last Resort" not in entry.name:  # which has only boxes
            with suppress(OSError, RuntimeError):  # a font that cannot be read
                charmap = font_manager.get_font(entry.fname).get_charmap()
                found = {c for c in lacking if ord(c) in charmap}
                if found:
                    lacking -= found
                    families.append(entry.name)
    if families:
        for text in texts:
            text.set_fontfamily(["sans-serif", *families])
    if lacking:
        shown = "".join(sorted(lacking)[:MOST_LACKING])
        note(f"warning: no installed font has {shown}, so the plot shows boxes for them.")


def _format(path: str) -> str:
    return os.path.splitext(path)[1][1:].lower()
