"""Open whatever holds a table: text, compressed text, a workbook, Parquet or a DataFrame."""

import io
import lzma
import os
import zipfile
import zlib
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property, partial

import pandas as pd
import pyarrow as pa

from linreg.cells import fold, tidy
from linreg.errors import MAX_COLUMNS, LinregError, listing
from linreg.extract.layout import Layout, find_layout
from linreg.extract.pieces import Span, cut_stream, spans
from linreg.extract.streams import Opener, first_lines, spooled, unpacked, utf8_chunks
from linreg.extract.workbook import is_workbook, sheet_as_csv
from linreg.model import Reading

Path = str | os.PathLike[str]
Data = Path | Sequence[Path] | pd.DataFrame


@dataclass(frozen=True)
class Source:
    name: str
    names: tuple[str, ...]
    contents: Callable[[int], Iterator[Span | bytes | pa.Table]]  # in pieces of so many bytes
    layout: Layout | None = None  # None where the format has columns of its own
    encoding: str = "utf_8"
    sheet: str | None = None
    path: str | None = None  # None for what cannot be read again later
    size: int | None = None

    @cached_property
    def keys(self) -> list[str]:
        """What each column is matched by. Those with no name go by their place."""
        return [fold(name) or f"(column {i})" for i, name in enumerate(self.names, start=1)]

    def place(self, lines: Sequence[int]) -> str:
        word = "line" if self.layout and not self.sheet else "row"
        return f"{word}{'s' * (len(lines) > 1)} {', '.join(map(str, lines))}"


def open_sources(data: Data, reading: Reading, expected: Sequence[str]) -> list[Source]:
    """`expected` names columns that the header is likely to have."""
    if isinstance(data, pd.DataFrame):
        sources = [_from_frame(data)]
    else:
        names, reading = locate(data), _checked(reading)
        if not names or len(set(map(os.path.realpath, names))) < len(names):
            raise LinregError(f"give each file once, not [{listing(names)}]")
        sources = []
        for name in names:
            with naming(name):
                sources.append(_from_file(name, reading, set(map(fold, expected))))
    for source in sources:
        if len(source.names) > MAX_COLUMNS:
            raise LinregError(f"{source.name} has over {MAX_COLUMNS:,} columns, which is the limit")
        for key, count in Counter(source.keys).items():
            if count > 1:
                name = source.names[source.keys.index(key)]
                raise LinregError(f"{source.name} has {count} columns named {name}: rename one")
    return sources


def header_of(sources: list[Source]) -> dict[str, str]:
    """Each column's name by its key, as the first file that has it spells it."""
    names: dict[str, str] = {}
    for source in sources:
        for key, name in zip(source.keys, source.names, strict=True):
            names.setdefault(key, name)
    return names


def locate(data: Path | Sequence[Path]) -> list[str]:
    """The paths to read. A bare name that is not here may be in ./data."""
    found = []
    for path in [data] if isinstance(data, str | os.PathLike) else data:
        name = os.fspath(path)
        other = os.path.join("data", name)
        elsewhere = not (os.path.dirname(name) or os.path.exists(name)) and os.path.isfile(other)
        found.append(other if elsewhere else name)
    return found


def fingerprint(path: str) -> str:
    """Changes when the file does. A large file is not worth reading again for it."""
    status = os.stat(path)
    if status.st_size > 16_000_000:
        return f"{status.st_size} bytes, modified {status.st_mtime_ns}"
    with open(path, "rb") as file:
        return f"{status.st_size} bytes, crc32 {zlib.crc32(file.read()):08x}"


@contextmanager
def naming(name: str) -> Iterator[None]:
    """Whatever a format's library raises about a file becomes one line that names the file."""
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


def _checked(reading: Reading) -> Reading:
    sep = {"\\t": "\t", "tab": "\t", "space": " "}.get(reading.sep or "", reading.sep)
    if sep is not None and (len(sep) != 1 or not sep.isascii() or sep in '"\r\n\0'):
        raise LinregError(f"--sep must be one ASCII character, or tab, not {sep!r}")
    if reading.decimal not in (None, ".", ","):
        raise LinregError(f"--decimal must be . or , not {reading.decimal!r}")
    try:
        "a".encode(reading.encoding or "utf_8")
    except (LookupError, ValueError):
        raise LinregError(f"--encoding {reading.encoding} is unknown: try cp1252") from None
    return reading._replace(sep=sep)


def _from_file(name: str, reading: Reading, expected: set[str]) -> Source:
    path = os.path.abspath(name) if name != "-" and os.path.isfile(name) else None
    raw: Opener = partial(open, path, "rb") if path else spooled(name)
    name = "standard input" if name == "-" else name
    with raw() as file:
        parquet, workbook = file.read(4) == b"PAR1", is_workbook(file)
    if parquet:
        source = _from_parquet(name, raw)
    elif workbook:
        with raw() as file:
            sheet, csv = sheet_as_csv(file, name, reading.sheet, reading.decimal or ".")
        as_written = reading._replace(sep=",", encoding="utf_8")
        source = _from_text(name, partial(io.BytesIO, csv), as_written, expected)
        source = replace(
            source, sheet=sheet, layout=source.layout and replace(source.layout, exact=True)
        )
    else:
        opener = unpacked(raw, name)
        source = _from_text(name, opener, reading, expected, path if opener is raw else None)
    return replace(source, path=path)


def _from_text(
    name: str, opener: Opener, reading: Reading, expected: set[str], plain_path: str | None = None
) -> Source:
    head, encoding = first_lines(opener, reading.encoding, name)
    layout = find_layout(head, reading, expected, name)
    if plain_path and encoding == "utf_8":
        size = os.path.getsize(plain_path)
        in_place = partial(spans, plain_path, layout.sep, layout.bytes_above, size)
        marked = "utf_8_sig" if head.startswith("\ufeff") else encoding
        return Source(name, layout.names, in_place, layout, marked, size=size)

    def streamed(block: int) -> Iterator[bytes]:
        chunks = utf8_chunks(opener, encoding, layout.bytes_above, block)
        return cut_stream(chunks, layout.sep, block)

    return Source(name, layout.names, streamed, layout, encoding)


def _from_parquet(name: str, opener: Opener) -> Source:
    from pyarrow.parquet import ParquetFile

    with opener() as file:
        names = tuple(map(tidy, ParquetFile(file).schema_arrow.names))

    def contents(block: int) -> Iterator[pa.Table]:
        with opener() as file:
            parquet = ParquetFile(file, buffer_size=1 << 16, pre_buffer=False)
            for batch in parquet.iter_batches(_rows_in(block, names), use_threads=False):
                yield pa.Table.from_batches([batch])

    return Source(name, names, contents)


def _from_frame(frame: pd.DataFrame) -> Source:
    names = tuple(tidy(str(name)) for name in frame.columns)

    def contents(block: int) -> Iterator[pa.Table]:
        rows = _rows_in(block, names)
        for start in range(0, len(frame), rows):
            columns = [
                pa.array(c if c.dtype.kind in "iuf" else c.astype("string"), from_pandas=True)
                for _, c in frame.iloc[start : start + rows].items()
            ]
            yield pa.table(columns, names=names)

    return Source("the DataFrame", names, contents)


def _rows_in(block: int, names: tuple[str, ...]) -> int:
    return max(1, block // (8 * len(names) or 1))
