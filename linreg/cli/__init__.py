"""What the three scripts share: their common options, and ending cleanly whatever happens."""

import argparse
import errno
import gc
import io
import os
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any, NoReturn

from linreg.cli.report import note
from linreg.errors import LinregError
from linreg.options import Reading

INTERRUPTED = 130  # exit statuses, as shells give them for those signals
CLOSED_PIPE = 141


class Parser(argparse.ArgumentParser):
    """An argument parser with examples in its help, and one-line errors."""

    def __init__(self, description: str, usage: str, examples: list[str]) -> None:
        lines = [f"  %(prog)s {example}".rstrip() for example in examples]
        formatter = partial(argparse.RawDescriptionHelpFormatter, max_help_position=26, width=80)
        super().__init__(
            usage=f"%(prog)s {usage}",
            description=description,
            epilog="\n".join(["examples:", *lines]),
            formatter_class=formatter,
            add_help=False,
        )

    def error(self, message: str) -> NoReturn:
        note(f"error: {message} (see --help)")
        raise SystemExit(2)

    def add_shared(self, cluster: bool = True, several_models: bool = False) -> None:
        """Add the options for reading files and for running, which the three scripts share."""
        add = self.add_argument_group("reading files (found out for you unless given)").add_argument
        add("--sep", metavar="CHAR", help="the separator, like ';' or tab")
        add("--decimal", metavar="MARK", help="the decimal mark: . or ,")
        add("--encoding", metavar="NAME", help="like shift_jis")
        add("--no-header", action="store_true", help="the columns are then col1, col2, ...")
        add("--sheet", metavar="NAME", help="a workbook's sheet, by name or number")
        add("--dates", metavar="ORDER", help="dmy or mdy, where dates read both ways")
        add = self.add_argument_group("running").add_argument
        if not several_models:
            add("-m", "--model", metavar="PATH", default="thetas.json", help="the thetas file")
        add("--json", action="store_true", help="print one JSON object")
        add("--jobs", type=int, metavar="N", help="threads (default: all cores)")
        if cluster:
            add("--scheduler", metavar="ADDRESS", help="run on this Dask cluster")
        add("-h", "--help", action="help", help="show this help")


def plot_option(shows: str) -> dict[str, Any]:
    """Return the keywords for argparse's `add_argument` that define -p, with what it `shows` in its
    help.
    """
    return {
        "nargs": "?",
        "const": "",
        "metavar": "PATH",
        "help": f"draw {shows}, in a window or to PATH",
    }


def reading_options(args: argparse.Namespace) -> dict[str, Any]:
    """Return the parsed options for reading files, as keywords."""
    return {name: getattr(args, name) for name in Reading._fields}


def show_progress() -> None:
    """Turn on progress bars for long work, if standard error is a terminal."""
    if sys.stderr.isatty():
        from tqdm import tqdm

        from linreg import progress

        progress.bar = partial(tqdm, leave=False, delay=1)


def run(command: Callable[[], None]) -> None:
    """Run a script's command, and turn any expected failure into a short message and an exit
    status.
    """
    # Blocks already run on every core, and numpy's own threads would only fight them.
    for library in ("OPENBLAS", "MKL", "OMP"):
        os.environ.setdefault(f"{library}_NUM_THREADS", "1")
    if sys.platform == "linux":  # one allocator for numpy and pyarrow holds less memory than two
        os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    gc.set_threshold(200_000)  # imports make many objects and no garbage
    _prepare_streams()
    try:
        command()
        sys.stdout.flush()
    except KeyboardInterrupt:
        _fail("\ninterrupted", INTERRUPTED)
    except BrokenPipeError:
        _fail("", CLOSED_PIPE)
    except MemoryError:
        _fail("error: out of memory: use fewer columns, or --jobs 1", 1)
    except OSError as error:
        on_windows = sys.platform == "win32" and not error.filename
        if on_windows and error.errno == errno.EINVAL:  # its word for a closed pipe
            _fail("", CLOSED_PIPE)
        _fail(f"error: {error}", 1)
    except LinregError as error:
        _fail(f"error: {error.message}", 1)
    gc.freeze()  # spares a last collection on the way out


def _prepare_streams() -> None:
    """Replace any closed standard stream by the null device, and stop encoding errors from raising.

    They are opened in order, so that each gets its own file descriptor back.
    """
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:
            setattr(sys, name, open(os.devnull, mode))  # noqa: SIM115 (it stays open)
    for stream, errors in ((sys.stdout, "backslashreplace"), (sys.stdin, "replace")):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors=errors)


def _fail(message: str, status: int) -> NoReturn:
    """Print the message on standard error, and exit with this status."""
    with suppress(OSError):
        sys.stdout.flush()
    with suppress(OSError):
        note(message, end="\n" if message else "")
    for stream in (1, 2):  # or Python would try to flush them again, and complain
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream)
    raise SystemExit(status)
