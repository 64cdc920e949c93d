"""Cut a file into pieces of whole records, which can be read in any order and on any machine."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, BinaryIO, NamedTuple

import pyarrow as pa

from linreg.errors import MAX_LINE_BYTES, LinregError
from linreg.extract.files.records import TOO_LONG, last_record_end


class ByteRange(NamedTuple):
    """About these bytes of a plain file. The worker moves each end back to a record's end."""

    path: str
    sep: str
    start: int
    end: int
    first_row: int  # the byte at which the file's data starts
    size: int  # of the file
    # This caches the record's end before each offset. A file's ranges share it, since each starts
    # where another ends.
    moved: dict[int, int]

    def read(self) -> bytes:
        """Return the bytes of the whole records in this range, with both ends moved back to a
        record's end.
        """
        try:
            with open(self.path, "rb") as file:
                start = self._record_end_before(file, self.start)
                end = self._record_end_before(file, self.end)
                file.seek(start)
                data = file.read(max(0, end - start))
        except OSError as error:
            raise LinregError(f"cannot read {self.path}: {error.strerror}") from None
        if len(data) != end - start:
            raise LinregError(f"{self.path} has a stray quote, or shrank while it was being read")
        return data

    def _record_end_before(self, file: BinaryIO, place: int) -> int:
        """Return the byte offset at which the last record before `place` ends.

        The start of the data and the end of the file are returned unchanged.
        """
        if not self.first_row < place < self.size:
            return place
        if place in self.moved:
            return self.moved[place]
        window_start = max(self.first_row, place - MAX_LINE_BYTES)
        file.seek(window_start)
        cut = last_record_end(file.read(place - window_start), self.sep)
        if not cut and window_start > self.first_row:
            raise LinregError(f"{self.path}, near byte {window_start:,}: {TOO_LONG}")
        self.moved[place] = window_start + cut
        return self.moved[place]


class Typed(NamedTuple):
    """Rows from a source whose cells have types, such as a workbook or Parquet."""

    content: bytes | pa.Table  # to be read
    columns: Sequence[Any]  # the same cells, to be kept: pyarrow arrays, or a workbook's values


Piece = ByteRange | bytes | Typed


def byte_ranges(path: str, sep: str, first_row: int, size: int, block: int) -> Iterator[ByteRange]:
    """Yield nearly equal ranges of about `block` bytes, which cover a file's rows of data.

    They run from the byte offset `first_row` to `size`, which is the file's length.
    """
    length = size - first_row
    count = max(1, round(length / block))
    moved: dict[int, int] = {}
    for i in range(count):
        start = first_row + length * i // count
        end = first_row + length * (i + 1) // count
        yield ByteRange(path, sep, start, end, first_row, size, moved)


def cut_stream(chunks: Iterable[bytes], sep: str) -> Iterator[bytes]:
    """Yield pieces of whole records, from chunks of text that can only be read from the start."""
    held = b""
    for chunk in chunks:
        window_start = max(0, len(held) - MAX_LINE_BYTES)
        cut = last_record_end(held[window_start:], sep)
        if window_start and not cut:
            raise ValueError(TOO_LONG)
        if cut:
            yield held[: window_start + cut]
            held = held[window_start + cut :]
        held += chunk
    yield held
