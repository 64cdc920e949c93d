"""Where the records and fields of CSV text begin and end, by the parser's own quoting rules.

A quote opens a field only at the field's start; anywhere else it is an inch mark.
"""

import re
from collections.abc import Iterator, Sequence

from linreg.cells.numbers import find_number
from linreg.errors import MAX_LINE_BYTES

_INSIDE = r'[^"]*(?:""[^"]*)*'
TOO_LONG = f"a line runs past the limit of {MAX_LINE_BYTES:,} bytes, or a quote is never closed"


class LineError(Exception):
    """A fault, and its line within a block. Whoever knows where the block starts reports it."""


def records(text: str, sep: str) -> Iterator[str]:
    """Each record, with its line end."""
    s = re.escape(sep)
    field = rf'(?:"{_INSIDE}"?)?[^{s}\r\n]*'
    found = re.finditer(rf"{field}(?:{s}{field})*(?:\r\n?|\n)?", text)
    return (record[0] for record in found if record[0])


def fields(record: str, sep: str) -> list[str]:
    record = record.rstrip("\r\n")
    if '"' not in record:
        return record.split(sep)
    s = re.escape(sep)
    parts = re.findall(rf'{s}(?:"({_INSIDE})"?)?([^{s}]*)', sep + record)
    return [inside.replace('""', '"') + rest for inside, rest in parts]


def unpadded(text: str, sep: str) -> str:
    """The text without the spaces that hide an opening quote, or that line up columns."""
    if sep == " ":
        spaces = r'("[^"\r\n]*")|(?<![^\r\n])[ \t]+|[ \t]+(?![^\r\n])|( )[ \t]*'
        return re.sub(spaces, r"\1\2", text)
    hidden = rf'(^|[{re.escape(sep)}\r\n]) *("{_INSIDE}")'
    return re.sub(hidden, r"\1\2", text) if ' "' in text else text


def line_ends(data: bytes) -> int:
    ends = data.count(b"\n")
    return ends + data.count(b"\r") - data.count(b"\r\n") if b"\r" in data else ends


def last_record_end(data: bytes, sep: str) -> int:
    """The last place where `data` can be cut between records, or 0."""
    end = len(data) - data.endswith(b"\r")  # its \n may be still to come
    while (cut := max(data.rfind(b"\n", 0, end), data.rfind(b"\r", 0, end))) >= 0:
        end = open_quote(data, cut, sep)
        if end < 0:
            return cut + 1
    return 0


def open_quote(data: bytes, end: int, sep: str) -> int:
    """Where the quoted field that is still open at `end` starts, or -1.

    Looks backwards, so that blocks can be cut without reading all that comes before them. Only
    an odd run of quotes changes anything, and its neighbours nearly always tell which way.
    """
    edges, turns = (sep + "\r\n").encode(), []
    while (last := data.rfind(b'"', 0, end)) >= 0:
        end = last
        while data[end - 1 : end] == b'"':
            end -= 1
        if (last - end) % 2 == 0:
            if end and data[end - 1] not in edges:
                break  # it closes a field, or is an inch mark: either way, nothing is open
            turns.append(end)
            if data[last + 1 : last + 2] not in edges:
                break  # text follows, so it opens one
    return turns[0] if len(turns) % 2 else -1


def check_quotes(record: str, sep: str, line: int, numeric: Sequence[int]) -> None:
    """Refuse a record of several lines that is really rows swallowed by a stray quote."""
    s = re.escape(sep)
    field = rf'(?:"{_INSIDE}" *|(?!")[^{s}\r\n]*)'
    closed = re.fullmatch(rf"{field}(?:{s}{field})*[\r\n]*", record)
    rows = [text.split(sep) for text in record.splitlines()]
    alike = len(rows) > 1 and len(set(map(len, rows))) == 1
    # Each swallowed line is a row in its own right, with most of its numbers in their columns.
    numbers = [bool(find_number(row[i])) for row in rows for i in numeric if i < len(row)]
    if not closed or (alike and sum(numbers) > 0.75 * len(rows) * len(numeric)):
        raise LineError(line, "a quote opens here and is not closed: close it or remove it")
