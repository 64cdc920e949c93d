"""Find where the records and fields of CSV text begin and end, by the parser's own quoting rules.

A quote opens a field only at the field's start; anywhere else it is an inch mark.
"""

import re
from collections.abc import Iterator, Sequence

from linreg.cells.numbers import find_number
from linreg.errors import MAX_LINE_BYTES

_INSIDE = r'[^"]*(?:""[^"]*)*'  # the inside of a quoted field, where a quote is written twice
# Lines are rows if over this share of their numeric columns' cells are numbers.
_ROW_LIKE_SHARE = 0.75
TOO_LONG = f"a line runs past the limit of {MAX_LINE_BYTES:,} bytes, or a quote is never closed"


class LineError(Exception):
    """A fault, and its line within a block. Whoever knows where the block starts reports it."""


def records(text: str, sep: str) -> Iterator[str]:
    """Return an iterator over the text's records, each with its line end."""
    between = re.escape(sep)
    field = rf'(?:"{_INSIDE}"?)?[^{between}\r\n]*'
    found = re.finditer(rf"{field}(?:{between}{field})*(?:\r\n?|\n)?", text)
    return (record[0] for record in found if record[0])


def fields(record: str, sep: str) -> list[str]:
    """Return a record's fields, without their quotes."""
    record = record.rstrip("\r\n")
    if '"' not in record:
        return record.split(sep)
    between = re.escape(sep)
    parts = re.findall(rf'{between}(?:"({_INSIDE})"?)?([^{between}]*)', sep + record)
    return [inside.replace('""', '"') + rest for inside, rest in parts]


def unpadded(text: str, sep: str) -> str:
    """Return the text without the spaces that hide an opening quote, or that line up columns."""
    if sep == " ":
        quoted = r'("[^"\r\n]*")'  # kept whole
        leading = r"(?<![^\r\n])[ \t]+"
        trailing = r"[ \t]+(?![^\r\n])"
        gap = r"( )[ \t]*"  # its first space is kept
        return re.sub(f"{quoted}|{leading}|{trailing}|{gap}", r"\1\2", text)
    if ' "' not in text:
        return text
    spaces_before_quote = rf'(^|[{re.escape(sep)}\r\n]) *("{_INSIDE}")'
    return re.sub(spaces_before_quote, r"\1\2", text)


def line_ends(data: bytes) -> int:
    """Return how many line ends the data has, whether they are LF, CRLF or CR."""
    ends = data.count(b"\n")
    if b"\r" in data:
        ends += data.count(b"\r") - data.count(b"\r\n")
    return ends


def last_record_end(data: bytes, sep: str) -> int:
    """Return the offset just after the last complete record in `data`, or 0 if it has none."""
    end = len(data)
    if data.endswith(b"\r"):  # its \n may be still to come
        end -= 1
    while True:
        line_feed = data.rfind(b"\n", 0, end)
        line_end = max(line_feed, data.rfind(b"\r", line_feed + 1, end))
        if line_end < 0:
            return 0
        quote = open_quote(data, line_end, sep)
        if quote is None:
            return line_end + 1
        end = quote  # that line end is inside a field, so look before the field


def open_quote(data: bytes, end: int, sep: str) -> int | None:
    """Return the offset of the opening quote of a field that is still open at `end`, or None.

    It looks backwards, so that a file can be cut without reading all that comes before. Only an odd
    run of quotes changes anything, and its neighbours nearly always tell which way.
    """
    edges = (sep + "\r\n").encode()
    turns = []  # the runs that open or close a field, latest first
    last = data.rfind(b'"', 0, end)
    while last >= 0:
        first = last
        while data[first - 1 : first] == b'"':
            first -= 1
        is_odd_run = (last - first) % 2 == 0  # both ends count
        if is_odd_run:
            if first and data[first - 1] not in edges:
                break  # it closes a field, or is an inch mark: either way, nothing is open
            turns.append(first)
            if data[last + 1 : last + 2] not in edges:
                break  # text follows, so it opens one
        last = data.rfind(b'"', 0, first)
    return turns[0] if len(turns) % 2 else None


def check_quotes(record: str, sep: str, line: int, numeric: Sequence[int]) -> None:
    """Raise LineError if a record has an unclosed quote, or is really several rows that one
    swallowed.
    """
    between = re.escape(sep)
    field = rf'(?:"{_INSIDE}" *|(?!")[^{between}\r\n]*)'
    closed = re.fullmatch(rf"{field}(?:{between}{field})*[\r\n]*", record)
    if not closed or _lines_are_rows(record, sep, numeric):
        raise LineError(line, "a quote opens here and is not closed: close it or remove it")


def _lines_are_rows(record: str, sep: str, numeric: Sequence[int]) -> bool:
    """Return whether a record's lines are all of one width, with numbers in most of the numeric
    columns.
    """
    rows = [line.split(sep) for line in record.splitlines()]
    widths = set(map(len, rows))
    if len(rows) < 2 or len(widths) > 1:
        return False
    cells = (row[i] for row in rows for i in numeric if i < len(row))
    numbers = sum(1 for cell in cells if find_number(cell))
    return numbers > _ROW_LIKE_SHARE * len(rows) * len(numeric)
