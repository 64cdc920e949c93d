"""Bytes to UTF-8 text: from a pipe, through a decompressor, out of another encoding."""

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
from itertools import chain
from typing import IO, Any, BinaryIO

import pyarrow as pa
from charset_normalizer import from_bytes

from linreg.errors import MAX_LINE_BYTES, LinregError, listing

Opener = Callable[[], Any]  # gives a binary file at its start, each time it is called
_NOT_TABLES = ("%PDF", '{"', "[{", "{\n", "{\r", "[\n", "[\r")
_OTHER_FORMATS = {
    b"$FL2": "an SPSS file", b"$FL3": "an SPSS file", b"<stata_dta>": "a Stata file",
    bytes(12) + b"\xc2\xea": "a SAS file", b"X\n\0\0": "an R file", b"RDX3\n": "an R file",
    b"ARROW1": "a Feather file", b"SQLite format": "a database",
}  # fmt: skip
_ZIP = b"PK\x03\x04"
_DECOMPRESSORS: dict[bytes, Callable[[BinaryIO], Any]] = {
    b"\x1f\x8b": gzip.open,
    b"BZh": bz2.open,
    b"\xfd7zXZ": lambda file: io.BufferedReader(_PaddedXz(file)),
    b"\x28\xb5\x2f\xfd": partial(pa.CompressedInputStream, compression="zstd"),
}


class _PaddedXz(io.RawIOBase):
    """The xz format allows zero bytes between streams. lzma.open takes them for the end."""

    def __init__(self, file: BinaryIO) -> None:
        self.file, self.stream = file, lzma.LZMADecompressor()

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        out = b""
        while not out:
            if self.stream.eof:
                rest = chain([self.stream.unused_data], iter(partial(self.file.read, 1 << 16), b""))
                if not (data := next(filter(None, (part.lstrip(b"\0") for part in rest)), b"")):
                    return 0
                self.stream = lzma.LZMADecompressor()
            elif not self.stream.needs_input:
                data = b""
            elif not (data := self.file.read(1 << 16)):
                raise EOFError("the xz stream is cut short")
            out = self.stream.decompress(data, len(buffer))
        buffer[: len(out)] = out
        return len(out)


def decompressed(raw: Opener, name: str) -> Opener:
    """`raw` itself, unless its first bytes say that it is compressed."""
    with raw() as file:
        magic = file.read(8)
        members = zip_members(file)
    if magic.startswith(_ZIP):
        inside = [
            m.filename for m in members if m.file_size and not m.filename.startswith("__MACOSX")
        ]
        if len(inside) != 1:
            held = listing(inside, most=4) or "nothing"
            raise LinregError(f"{name} holds {held}: unpack it, and give -f the tables")
        return partial(_through, raw, partial(_member, name=inside[0]))
    for start, decompressor in _DECOMPRESSORS.items():
        if magic.startswith(start):
            return partial(_through, raw, decompressor)
    return raw


def zip_members(file: BinaryIO) -> list[zipfile.ZipInfo]:
    """Empty where the file is no zip."""
    file.seek(0)
    return zipfile.ZipFile(file).infolist() if file.read(4) == _ZIP else []


def first_lines(opener: Opener, encoding: str | None, name: str) -> tuple[str, str, int | None]:
    """The start of the text, its encoding, and its size if that start is all of it."""
    with opener() as file:
        head = file.read(2 * MAX_LINE_BYTES)
    for start, kind in _OTHER_FORMATS.items():
        if head.startswith(start):
            raise LinregError(f"{name} is {kind}: export it as CSV, Excel or Parquet")
    size = len(head) if len(head) < 2 * MAX_LINE_BYTES else None
    if size is None:  # a sample cut inside a character would mislead
        head = head[: next((i for i in range(len(head), 0, -2) if head[i - 1] < 0x80), None)]
    if not encoding:
        # The library judges prose, and would take a table of odd symbols for Chinese. So offer
        # UTF-16 only where there are zero bytes, and let valid UTF-8 win.
        wide = head[:200].count(0) > 2
        offered = ["utf_16", "utf_16_le", "utf_16_be"] if wide else ["utf_8", "cp1252"]
        fits = from_bytes(head, cp_isolation=offered, threshold=99, preemptive_behaviour=False)
        encoding = min((fit.encoding for fit in fits), key="utf_8".__ne__, default=None)
    text = head.decode(encoding, "replace") if encoding else ""
    if re.match(r"(?i)\W*(<\?xml|<!|<html|<table|<meta|<head|<style|mime-version)", text):
        raise LinregError(f"{name} is HTML or XML, whatever its name: save it as .xlsx or CSV")
    if not encoding or "\0" in text[:200] or text.startswith(_NOT_TABLES):
        raise LinregError(f"{name} is not a table (CSV, Excel or Parquet), or needs --encoding")
    return text, codecs.lookup(encoding).name.replace("-", "_"), size


def utf8_chunks(opener: Opener, encoding: str, skip: int, size: int) -> Iterator[bytes]:
    with opener() as file:
        chunks: Iterator[bytes] = iter(partial(file.read, size), b"")
        if encoding != "utf_8":  # bad bytes pass through, to be named with their line
            decoded = codecs.iterdecode(chunks, encoding, "surrogateescape")
            chunks = (text.encode(errors="surrogateescape") for text in decoded)
        for chunk in chunks:
            yield chunk[skip:]
            skip = max(0, skip - len(chunk))


@contextmanager
def _through(raw: Opener, unpack: Callable[[BinaryIO], Any]) -> Iterator[BinaryIO]:
    with raw() as file, unpack(file) as inner:
        yield inner


def _member(file: BinaryIO, name: str) -> IO[bytes]:
    return zipfile.ZipFile(file).open(name)


def spooled(name: str) -> Opener:
    """A pipe can be read once, and some work needs several passes: keep a nameless copy."""
    copy = tempfile.TemporaryFile()  # noqa: SIM115 (it lives as long as its opener)

    def reopen() -> BinaryIO:
        os.lseek(copy.fileno(), 0, os.SEEK_SET)
        return open(copy.fileno(), "rb", closefd=False)

    weakref.finalize(reopen, copy.close)
    with open(sys.stdin.fileno() if name == "-" else name, "rb", closefd=name != "-") as pipe:
        shutil.copyfileobj(pipe, copy)
    copy.flush()
    return reopen
