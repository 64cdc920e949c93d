"""Open whatever holds a table: text, compressed text, a workbook, Parquet or a DataFrame."""

import io
import os
import zlib
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from glob import glob

import pandas as pd

from linreg.cells.names import fold
from linreg.errors import MAX_COLUMNS, LinregError, listing, quoted
from linreg.extract.files.columnar import Part, from_folder, from_frame, from_parquet, parts_in
from linreg.extract.files.layout import find_layout
from linreg.extract.files.pieces import Piece, Typed, byte_ranges, cut_stream
from linreg.extract.files.records import line_ends
from linreg.extract.files.source import Source, naming
from linreg.extract.files.streams import Opener, decompressed, read_head, spooled, utf8_chunks
from linreg.extract.files.workbook import is_workbook, read_sheet
from linreg.options import AS_FOUND, Path, Reading

Data = Path | Sequence[Path] | pd.DataFrame
CHECKSUMMED_BYTES = 16_000_000


def open_sources(
    data: Data, reading: Reading = AS_FOUND, expected: Sequence[str] = ("price",)
) -> list[Source]:
    """Return an opened source for each file that `data` names, or one for a DataFrame.

    `expected` names columns that the header is likely to have.
    """
    if isinstance(data, pd.DataFrame):
        sources = [from_frame(data)]
    else:
        names = locate(data)
        distinct = set(map(os.path.realpath, names))
        if not names or len(distinct) < len(names):
            raise LinregError(f"give each file once, not [{listing(names)}]")
        sources = []
        for name in names:
            with naming(name):
                sources.append(_from_file(name, reading, set(map(fold, expected))))
    for source in sources:
        _check_columns(source)
    return [replace(source, reading=reading) for source in sources]


def _check_columns(source: Source) -> None:
    """Raise LinregError if a source has too many columns, or two of one name."""
    if len(source.names) > MAX_COLUMNS:
        raise LinregError(f"{source.name} has over {MAX_COLUMNS:,} columns, which is the limit")
    for key, count in Counter(source.keys).items():
        if count > 1:
            name = source.names[source.keys.index(key)]
            raise LinregError(f"{source.name} has {count} columns named {name}: rename one")


def header_of(sources: list[Source]) -> dict[str, str]:
    """Return a dict from each column's key to its name, as spelt by the first file that has it."""
    names: dict[str, str] = {}
    for source in sources:
        for key, name in zip(source.keys, source.names, strict=True):
            names.setdefault(key, name)
    return names


def key_of(sources: list[Source], name: str, everywhere: bool = True) -> str:
    """Return a column's key, which is its name without case or padding.

    It raises LinregError if any source lacks the column or, without `everywhere`, if they all do.
    """
    key = fold(name)
    lacking = [source for source in sources if key not in source.keys]
    if lacking and (everywhere or len(lacking) == len(sources)):
        known = listing([name for name in lacking[0].names if name], most=30)
        raise LinregError(f"{lacking[0].name} has no column {quoted(name)}; it has {known}")
    return key


def locate(data: Data) -> list[str]:
    """Return the paths that `data` stands for, with any patterns expanded. A DataFrame has none."""
    if isinstance(data, pd.DataFrame):
        return []
    paths = data if isinstance(data, list | tuple) else [data]
    if not all(isinstance(path, str | os.PathLike) for path in paths):
        raise LinregError(f"data must be a DataFrame, a path or paths, not {type(data).__name__}")
    found = [each for path in paths for each in _paths_meant_by(str(path))]
    # While a workbook is open, Excel keeps a lock file beside it, which *.xlsx matches too.
    return [path for path in found if not os.path.basename(path).startswith("~$")] or found


def _paths_meant_by(name: str) -> list[str]:
    """Return the paths that one typed name stands for: itself, its namesake in ./data, or its
    matches.

    Patterns are expanded here because Windows' shells do not. If nothing matches, the name is
    returned.
    """
    if os.path.exists(name):
        return [name]
    in_data = os.path.join("data", name)
    if not os.path.dirname(name) and os.path.isfile(in_data):
        return [in_data]
    with_plain_brackets = name.replace("[", "[[]")  # as in a folder named "sales [old]"
    return sorted(glob(with_plain_brackets) or glob(name)) or [name]


@contextmanager
def doubting_encodings(sources: list[Source]) -> Iterator[None]:
    """Add a note about a guessed encoding to any LinregError that is raised in this context.

    Column names that a wrong guess garbled may be the cause of any error.
    """
    try:
        yield
    except LinregError as error:
        garbled = [source for source in sources if not "".join(source.names).isascii()]
        notes = [source.encoding_note for source in garbled if source.encoding_note]
        if notes and "--encoding" not in error.message:
            error.args = (f"{error.message}\n{notes[0]}",)
        raise


def fingerprint(path: str) -> str:
    """Return a short text that changes when the file or folder does.

    It has the size and a checksum or, for a large file, the size and the time of modification.
    """
    if os.path.isdir(path):
        of_parts = [fingerprint(part) for part in parts_in(path)]
        return f"crc32 {zlib.crc32(str(of_parts).encode()):08x}"
    status = os.stat(path)
    if status.st_size > CHECKSUMMED_BYTES:
        return f"{status.st_size} bytes, modified {status.st_mtime_ns}"
    with open(path, "rb") as file:
        return f"{status.st_size} bytes, crc32 {zlib.crc32(file.read()):08x}"


def _from_file(name: str, reading: Reading, expected: set[str]) -> Source:
    """Return a source for a path or standard input, whose format is told from its first bytes."""
    is_stdin = name == "-"
    if not is_stdin and os.path.isdir(name):
        return replace(from_folder(name), path=os.path.abspath(name))
    is_regular = not is_stdin and os.path.isfile(name)  # unlike a pipe, it can be read again
    path = os.path.abspath(name) if is_regular else None
    raw: Opener = partial(open, path, "rb") if path else spooled(name)
    if is_stdin:
        name = "standard input"

    with raw() as file:
        parquet = file.read(4) == b"PAR1"
        workbook = is_workbook(file)
    if parquet:
        source = from_parquet(name, [Part(raw, {})])
    elif workbook:
        source = _from_workbook(name, raw, reading, expected)
    else:
        opener = decompressed(raw, name)
        plain_path = path if opener is raw else None
        source = _from_text(name, opener, reading, expected, plain_path)
    return replace(source, path=path)


def _from_workbook(name: str, raw: Opener, reading: Reading, expected: set[str]) -> Source:
    """Return a source that reads a workbook's sheet as CSV text, and keeps its typed values beside
    that.
    """
    with raw() as file:
        sheet = read_sheet(file, name, reading.sheet, reading.decimal or ".")
    as_written = reading._replace(sep=",", encoding="utf_8")
    text = _from_text(name, partial(io.BytesIO, sheet.csv), as_written, expected)
    assert text.layout
    layout = text.layout._replace(exact=True)

    def contents(block: int) -> Iterator[Typed]:
        start = layout.lines_above
        for lines in text.contents(block):
            assert isinstance(lines, bytes)
            end = start + line_ends(lines)
            yield Typed(lines, [values[start:end] for values in sheet.columns])
            start = end

    decimals = [text.keys[place] for place in sheet.decimals if place < len(text.keys)]
    size = len(sheet.csv)
    return replace(
        text, contents=contents, size=size, sheet=sheet.title, layout=layout, decimals=decimals
    )


def _from_text(
    name: str, opener: Opener, reading: Reading, expected: set[str], plain_path: str | None = None
) -> Source:
    """Return a source for delimited text.

    `plain_path` is given for an uncompressed file on disk.
    """
    head, encoding, size = read_head(opener, reading.encoding, name)
    layout = find_layout(head, reading, expected, name)

    def streamed(block: int) -> Iterator[Piece]:
        chunks = utf8_chunks(opener, encoding, layout.bytes_above, block)
        return cut_stream(chunks, layout.sep)

    contents: Callable[[int], Iterator[Piece]] = streamed
    if plain_path and encoding == "utf_8":  # each worker can read its own part of the file
        size = os.path.getsize(plain_path)
        contents = partial(byte_ranges, plain_path, layout.sep, layout.bytes_above, size)
        if head.startswith("\ufeff"):
            encoding = "utf_8_sig"
    return Source(name, layout.names, contents, size, layout.units, layout, encoding)
