"""Files that appear whole or not at all, and never in place of an input."""

import os
import shutil
import sys
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import BinaryIO

from linreg.errors import LinregError
from linreg.options import Path


def check_output(path: Path, inputs: Iterable[str]) -> None:
    """Refuse a bad destination before the work, not after it."""
    for other in inputs if path != "-" else ():
        real, folder = os.path.realpath(path), os.path.realpath(other) + os.sep
        same = (real + os.sep).startswith(folder)
        with suppress(OSError):  # hard links, and standard input redirected from the file
            same = same or os.path.samestat(os.stat(path), os.stat(0 if other == "-" else other))
        if same and not (other == "-" and not os.path.isfile(path)):
            raise LinregError(f"writing {path} would overwrite {other}: choose another path")
    if os.path.isdir(path):
        raise LinregError(f"cannot write {path}: it is a folder, so add a file name")
    if not os.path.isdir(os.path.dirname(os.path.realpath(path))):
        raise LinregError(f"cannot write {path}: its folder does not exist")


def check_model_path(path: str, inputs: Iterable[str]) -> None:
    """The same; and -m typed for -f must not cost anyone a table."""
    check_output(path, inputs)
    if os.path.isfile(path) and not path.lower().endswith(".json") and not stream_of(path):
        with open(path, "rb") as file:
            if file.read(1) not in b"{":
                raise LinregError(f"{path} exists and is no thetas file: give -m another path")


def stream_of(path: Path) -> int | None:
    """1 or 2, if the path is standard output or error, whatever the shell has pointed them at."""
    for number in (1, 2):
        with suppress(OSError):
            if path == "-" or os.path.samestat(os.stat(path), os.stat(number)):
                return number
    return None


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """A file to write, which takes the place of `path` only once it is complete and on disk."""
    final = os.path.realpath(path)
    draft = os.path.join(os.path.dirname(final), f".linreg-{os.urandom(6).hex()}.tmp")
    try:
        if (stream := stream_of(path)) or (os.path.exists(path) and not os.path.isfile(path)):
            with tempfile.TemporaryFile() as held:  # a stream or a device is written, not replaced
                yield held
                held.seek(0)
                sys.stdout.flush()
                with open(stream or path, "wb", closefd=not stream) as device:
                    shutil.copyfileobj(held, device)
            return
        with open(draft, "x+b") as file:
            with suppress(OSError):
                shutil.copymode(final, draft)
            yield file
            file.flush()
            os.fsync(file.fileno())
        os.replace(draft, final)
    except BrokenPipeError:
        raise
    except OSError as error:
        raise LinregError(f"cannot write {path}: {error.strerror or error}") from None
    finally:
        with suppress(OSError):
            os.remove(draft)
