"""Files that appear whole or not at all, and never in place of an input."""

import os
import shutil
import sys
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from typing import IO, BinaryIO

from linreg.cells.names import printable
from linreg.errors import LinregError
from linreg.options import Path

STDIN, STDOUT, STDERR = range(3)
# These permission bits are checked too, since the superuser has access without them.
WRITABLE = 0o222


def check_output(path: Path, inputs: Iterable[str]) -> None:
    """Raise LinregError if the path cannot be written, or would overwrite one of the inputs."""
    resolved = _as_folder(path)
    for other in inputs:
        if path != "-" and _would_overwrite(path, resolved, other):
            raise LinregError(f"writing {path} would overwrite {other}: choose another path")
    if os.path.isdir(path):
        raise LinregError(f"cannot write {path}: it is a folder, so add a file name")
    if _is_device(path):  # On Windows, NUL is in no folder.
        return
    if not os.path.isdir(os.path.dirname(os.path.realpath(path))):
        raise LinregError(f"cannot write {path}: its folder does not exist")
    _refuse_read_only(path)


def _is_device(path: Path) -> bool:
    """Return whether the path is a stream or a device, which is written to and not replaced."""
    return bool(stream_of(path)) or (os.path.exists(path) and not os.path.isfile(path))


def _refuse_read_only(path: Path) -> None:
    """Raise LinregError for a read-only file, which a rename would otherwise replace without
    complaint.
    """
    if os.path.exists(path) and not (os.access(path, os.W_OK) and os.stat(path).st_mode & WRITABLE):
        raise LinregError(f"cannot write {path}: it is read-only, so choose another path")


def check_model_path(path: str, inputs: Iterable[str]) -> None:
    """Raise LinregError if a model cannot be saved here, or would replace a file that is not a
    model.

    That protects a table when -m is typed in place of -f.
    """
    check_output(path, inputs)
    if os.path.isfile(path) and not path.lower().endswith(".json") and not stream_of(path):
        with open(path, "rb") as file:
            if file.read(1) not in (b"", b"{"):
                raise LinregError(f"{path} exists and is no thetas file: give -m another path")


def stream_of(path: Path) -> int | None:
    """Return the file descriptor 1 or 2 if the path is standard output or error, or else None.

    "-" is standard output. A file to which a stream is redirected counts as that stream.
    """
    if path == "-":
        return STDOUT
    return next((stream for stream in (STDOUT, STDERR) if _is_same_file(path, stream)), None)


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """Yield a file to write, which takes the place of `path` only once it is complete
    and on disk.
    """
    writing: AbstractContextManager[BinaryIO]
    writing = _held_back(path) if _is_device(path) else _drafted(path)
    try:
        with writing as file:
            yield file
    except BrokenPipeError:
        raise
    except OSError as error:
        raise LinregError(f"cannot write {path}: {error.strerror or error}") from None


def pour(held: IO[bytes], device: IO[bytes]) -> None:
    """Copy all of the file `held` to a device.

    If that is a terminal, control characters are escaped.
    """
    held.seek(0)
    if not device.isatty():
        shutil.copyfileobj(held, device)
        return
    for line in held:
        cells = line.decode(errors="replace").split("\t")
        device.write("\t".join(map(printable, cells)).encode())


@contextmanager
def _held_back(path: Path) -> Iterator[BinaryIO]:
    """Yield a temporary file, and copy it to the stream or device at `path` once it is complete."""
    stream = stream_of(path)
    with tempfile.TemporaryFile() as held:
        yield held
        sys.stdout.flush()
        with open(stream or path, "wb", closefd=not stream) as device:
            pour(held, device)


@contextmanager
def _drafted(path: Path) -> Iterator[BinaryIO]:
    """Yield a new file beside `path`, and rename it over `path` once it is complete and on disk."""
    _refuse_read_only(path)
    final = os.path.realpath(path)
    draft = os.path.join(os.path.dirname(final), f".linreg-{os.urandom(6).hex()}.tmp")
    try:
        with open(draft, "x+b") as file:
            with suppress(OSError):
                shutil.copymode(final, draft)
            yield file
            file.flush()
            os.fsync(file.fileno())
        try:
            os.replace(draft, final)
        except PermissionError:  # Windows locks a file while it is open
            raise LinregError(
                f"cannot replace {path}: if it is open, as in Excel, close it"
            ) from None
    finally:
        with suppress(OSError):
            os.remove(draft)


def _would_overwrite(path: Path, resolved: str, other: str) -> bool:
    """Return whether writing `path` would change the input `other`, or a file inside that folder.

    `resolved` is the same path with its links followed, and a separator at its end.
    """
    if other == "-":  # standard input may be redirected from the file
        return os.path.isfile(path) and _is_same_file(path, STDIN)
    is_inside = resolved.startswith(_as_folder(other))
    return is_inside or _is_same_file(path, other)  # by a hard link


def _as_folder(path: Path) -> str:
    return os.path.normcase(os.path.realpath(path)) + os.sep


def _is_same_file(path: Path, other: str | int) -> bool:
    try:
        status = os.stat(path)
        # Some Windows drives give every file the inode 0, as Windows does its console and pipes.
        return status.st_ino != 0 and os.path.samestat(status, os.stat(other))
    except OSError:
        return False
