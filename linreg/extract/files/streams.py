"""Turn a file's bytes into UTF-8 text, through any pipe, decompressor or other encoding."""

import bz2
import codecs
import gzip
import io
import lzma
import os
import re
import shutil
import sys
import tempfile
import weakref
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import IO, Any, BinaryIO, NamedTuple

import pyarrow as pa
from charset_normalizer import from_bytes

from linreg.errors import MAX_LINE_BYTES, LinregError, listing

Opener = Callable[[], Any]  # gives a binary file at its start, each time it is called
_NOT_TABLES = ("%PDF", '{"', "[{", "{\n", "{\r", "[\n", "[\r")  # how PDF and JSON start
_MARKUP = re.compile(r"(?i)\W*(<\?xml|<!|<html|<table|<meta|<head|<style|mime-version)")
_HEAD_BYTES = 2 * MAX_LINE_BYTES  # room for a header and a row
_ZERO_SEARCH = 200  # how far to look for the zeros that mark UTF-16, or a binary file
_XZ_READ_BYTES = 1 << 16
_OTHER_FORMATS = {
    b"$FL2": "an SPSS file", b"$FL3": "an SPSS file", b"<stata_dta>": "a Stata file",
    bytes(12) + b"\xc2\xea": "a SAS file", b"X\n\0\0": "an R file", b"RDX3\n": "an R file",
    b"ARROW1": "a Feather file", b"SQLite format": "a database",
}  # fmt: skip
ZIP_MAGIC = b"PK\x03\x04"
_DECOMPRESSORS: dict[bytes, Callable[[BinaryIO], Any]] = {
    b"\x1f\x8b": gzip.open,
    b"BZh": bz2.open,
    b"\xfd7zXZ": lambda file: io.BufferedReader(_PaddedXz(file)),
    b"\x28\xb5\x2f\xfd": partial(pa.CompressedInputStream, compression="zstd"),
}


class Head(NamedTuple):
    """The start of a file."""

    text: str
    encoding: str
    size: int | None  # of the file in bytes, if this is all of it


class _PaddedXz(io.RawIOBase):
    """An xz reader that allows zero bytes between streams, which lzma.open takes for the end."""

    def __init__(self, file: BinaryIO) -> None:
        self.file = file
        self.stream = lzma.LZMADecompressor()

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        out = b""
        while not out:
            if self.stream.eof:
                data = self._next_stream_start()
                if not data:
                    return 0
                self.stream = lzma.LZMADecompressor()
            elif self.stream.needs_input:
                data = self.file.read(_XZ_READ_BYTES)
                if not data:
                    raise EOFError("the xz stream is cut short")
            else:
                data = b""  # it has more to give from what it holds
            out = self.stream.decompress(data, len(buffer))
        buffer[: len(out)] = out
        return len(out)

    def _next_stream_start(self) -> bytes:
        """Return the first bytes after the padding, which are empty at the file's end."""
        data = self.stream.unused_data.lstrip(b"\0")
        while not data:
            more = self.file.read(_XZ_READ_BYTES)
            if not more:
                break
            data = more.lstrip(b"\0")
        return data


def decompressed(raw: Opener, name: str) -> Opener:
    """Return a function that opens the file to read its decompressed bytes.

    That is `raw` itself if the file is not compressed. A zip that does not hold exactly one file
    raises LinregError.
    """
    with raw() as file:
        magic = file.read(8)
        members = zip_members(file)
    if magic.startswith(ZIP_MAGIC):
        files = [member.filename for member in members if member.file_size]
        inside = [path for path in files if not path.startswith("__MACOSX")]  # Finder's additions
        if len(inside) != 1:
            held = listing(inside, most=4) or "nothing"
            raise LinregError(f"{name} holds {held}: unpack it, and give -f the tables")
        return partial(_open_unpacked, raw, partial(_open_member, name=inside[0]))
    for start, decompressor in _DECOMPRESSORS.items():
        if magic.startswith(start):
            return partial(_open_unpacked, raw, decompressor)
    return raw


def zip_members(file: BinaryIO) -> list[zipfile.ZipInfo]:
    """Return the members of a zip file, or an empty list if the file is not one."""
    file.seek(0)
    return zipfile.ZipFile(file).infolist() if file.read(4) == ZIP_MAGIC else []


def read_head(opener: Opener, encoding: str | None, name: str) -> Head:
    """Return the start of a file as text, with its encoding.

    A file that is plainly no table is an error.
    """
    with opener() as file:
        head = file.read(_HEAD_BYTES)
    for start, kind in _OTHER_FORMATS.items():
        if head.startswith(start):
            raise LinregError(f"{name} is {kind}: export it as CSV, Excel or Parquet")
    size = len(head) if len(head) < _HEAD_BYTES else None
    if size is None:
        head = _whole_characters(head)
    encoding = encoding or _guess_encoding(head)
    text = head.decode(encoding, "replace") if encoding else ""
    if _MARKUP.match(text):
        raise LinregError(f"{name} is HTML or XML, whatever its name: save it as .xlsx or CSV")
    if not encoding or "\0" in text[:_ZERO_SEARCH] or text.startswith(_NOT_TABLES):
        raise LinregError(f"{name} is not a table (CSV, Excel or Parquet), or needs --encoding")
    standard_name = codecs.lookup(encoding).name.replace("-", "_")
    return Head(text, standard_name, size)


def _whole_characters(sample: bytes) -> bytes:
    """Return the sample cut to end on an ASCII byte, since half a character would mislead the
    guess.
    """
    for end in range(len(sample), 0, -2):  # in twos, for UTF-16
        if sample[end - 1] < 0x80:
            return sample[:end]
    return sample


def _guess_encoding(head: bytes) -> str | None:
    """Return the likeliest of UTF-8, UTF-16 and Windows-1252 for these bytes, or None
    if none fits.
    """
    # The library judges prose, and would take a table of odd symbols for Chinese. So offer
    # UTF-16 only where there are zero bytes, accept any amount of mess, and let valid UTF-8 win.
    has_zeros = head[:_ZERO_SEARCH].count(0) > 2
    offered = ["utf_16", "utf_16_le", "utf_16_be"] if has_zeros else ["utf_8", "cp1252"]
    fits = from_bytes(head, cp_isolation=offered, threshold=99, preemptive_behaviour=False)
    encodings = [fit.encoding for fit in fits]  # the likeliest first
    if "utf_8" in encodings:
        return "utf_8"
    return encodings[0] if encodings else None


def utf8_chunks(opener: Opener, encoding: str, skip: int, size: int) -> Iterator[bytes]:
    """Yield the file's text as UTF-8, without its first `skip` bytes, reading `size` bytes at a
    time.
    """
    with opener() as file:
        chunks: Iterator[bytes] = iter(partial(file.read, size), b"")
        if encoding != "utf_8":  # bad bytes pass through, to be named with their line
            decoded = codecs.iterdecode(chunks, encoding, "surrogateescape")
            chunks = (text.encode(errors="surrogateescape") for text in decoded)
        for chunk in chunks:
            yield chunk[skip:]
            skip = max(0, skip - len(chunk))


@contextmanager
def _open_unpacked(raw: Opener, unpack: Callable[[BinaryIO], Any]) -> Iterator[BinaryIO]:
    with raw() as file, unpack(file) as inner:
        yield inner


def _open_member(file: BinaryIO, name: str) -> IO[bytes]:
    return zipfile.ZipFile(file).open(name)


def spooled(name: str) -> Opener:
    """Return a function that opens a temporary copy of a pipe, to read its bytes from the start.

    Some work needs several passes, which a pipe does not allow. The name "-" means standard input.
    """
    copy = tempfile.TemporaryFile()  # noqa: SIM115 (it lives as long as its opener)

    def reopen() -> BinaryIO:
        os.lseek(copy.fileno(), 0, os.SEEK_SET)
        return open(copy.fileno(), "rb", closefd=False)

    weakref.finalize(reopen, copy.close)
    is_stdin = name == "-"
    with open(sys.stdin.fileno() if is_stdin else name, "rb", closefd=not is_stdin) as pipe:
        shutil.copyfileobj(pipe, copy)
    copy.flush()
    return reopen
