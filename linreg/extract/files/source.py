"""A table's source, whatever its format."""

import lzma
import os
import zipfile
import zlib
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property

import pyarrow as pa

from linreg.cells.names import fold
from linreg.errors import LinregError
from linreg.extract.files.layout import Layout
from linreg.extract.files.pieces import Piece
from linreg.options import AS_FOUND, Reading

UNNAMED = "(column "  # how the key of a column with no name starts


@dataclass(frozen=True)
class Source:
    """One opened file, sheet or DataFrame: its columns' names, and a way to read its rows in
    pieces.
    """

    name: str
    names: tuple[str, ...]
    contents: Callable[[int], Iterator[Piece]]  # in pieces of about so many bytes
    size: int | None  # in bytes, where that is known
    units: dict[int, str] = field(default_factory=dict)  # that it declares for whole columns
    layout: Layout | None = None  # None where the format has columns of its own
    encoding: str = "utf_8"
    sheet: str | None = None
    path: str | None = None  # None for what cannot be read again later
    categorical: Collection[str] = ()  # the keys of columns that it types as categories
    decimals: Collection[str] = ()  # and of those whose decimal point is beyond doubt
    reading: Reading = AS_FOUND  # the overrides that it was opened with

    @cached_property
    def keys(self) -> list[str]:
        """Return each column's name without case or padding.

        A column with no name gets "(column 3)".
        """
        return [fold(name) or f"{UNNAMED}{i})" for i, name in enumerate(self.names, start=1)]

    @property
    def least_size(self) -> int:
        """Return a lower bound on the size in bytes, which is 0 if nothing is known of it.

        For text that must be unpacked or decoded, it is half the size on disk, since UTF-16 takes
        up to twice the room of UTF-8.
        """
        if self.size is None and self.layout and self.path:
            return os.path.getsize(self.path) // 2
        return self.size or 0

    @property
    def side_fields(self) -> int:
        """Return how many fields, after the named ones, may hold side notes."""
        return self.layout.side_fields if self.layout else 0

    @property
    def encoding_note(self) -> str:
        """Return a sentence that warns that the encoding was guessed, or "" if it was given or is
        Unicode.
        """
        if self.reading.encoding or self.encoding.startswith("utf"):
            return ""
        return (
            f"{self.name} is not Unicode, so it was taken for {self.encoding}. "
            "If its text looks wrong, give --encoding."
        )

    def cite(self, lines: Sequence[int]) -> str:
        """Return a phrase such as "line 7" for a text file, or "rows 7, 9" for any other source."""
        word = "line" if self.layout and not self.sheet else "row"
        if len(lines) > 1:
            word += "s"
        return f"{word} {', '.join(map(str, lines))}"


@contextmanager
def naming(name: str) -> Iterator[None]:
    """Turn any error that a format's library raises in this context into a LinregError naming the
    file.
    """
    try:
        yield
    except FileNotFoundError:
        raise LinregError(f"there is no file {name}: give its path with -f") from None
    except (
        OSError, EOFError, ValueError, RuntimeError,
        zlib.error, lzma.LZMAError, zipfile.BadZipFile, pa.ArrowException,
    ) as error:  # fmt: skip
        cause = getattr(error, "strerror", None) or str(error).partition("\n")[0]
        raise LinregError(f"cannot read {name}: {cause}") from None
