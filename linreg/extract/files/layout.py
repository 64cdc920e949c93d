"""From the start of a file: its separator, its header, and where its rows begin."""

import re
from collections import Counter
from dataclasses import dataclass
from itertools import islice

from linreg.cells.names import fold, tidy
from linreg.errors import MAX_LINE_BYTES, LinregError
from linreg.extract.columns.forms import form
from linreg.extract.files.header import (
    Fields,
    filled_width,
    header_and_start,
    is_row,
    numeric_columns,
    units_in,
)
from linreg.extract.files.records import TOO_LONG, fields, line_ends, records, unpadded
from linreg.options import Reading

ONE_COLUMN = "\x1f"  # a separator that does not occur


@dataclass(frozen=True)
class Layout:
    sep: str
    names: tuple[str, ...]  # "" for a column with no name
    width: int  # fields in a row: the named ones, and any empty ones after them
    padded: bool  # spaces must go before parsing
    header_line: int  # 0 where there is no header
    lines_above: int  # the first row
    bytes_above: int
    numeric: tuple[int, ...]  # the columns whose first rows are mostly numbers
    units: dict[int, str]  # from a row of them under the header
    doubtful: bool  # it starts with a number like 1.500, which only the whole file can settle
    exact: bool = False  # cells cannot have shifted, so any after the last column are notes

    @property
    def notes(self) -> int:
        """How many fields, after the named ones, may hold side notes."""
        spare = self.width - len(self.names)
        return spare if spare > (not self.exact) else 0


def find_layout(head: str, reading: Reading, expected: set[str], file: str) -> Layout:
    """`expected` holds folded names that the header is likely to have."""
    text = head.lstrip("\ufeff")
    sep = reading.sep or _separator(text, expected)
    raw = _first_records(text, sep)
    if any(len(record) > MAX_LINE_BYTES for record in raw):
        raise LinregError(f"{file}: {TOO_LONG}")
    clean = [unpadded(record, sep) for record in raw]
    rows = [fields(record, sep) for record in clean]
    if not any(map(filled_width, rows)):
        raise LinregError(f"{file} is empty")
    width = 1 if sep == ONE_COLUMN else _usual_width(rows)
    numeric = numeric_columns(rows, width)
    header, start = header_and_start(rows, width, numeric, expected, reading.no_header)
    body = [row for row in rows[start:] if len(row) == width and filled_width(row)]
    # Fields after the last name are columns only where most rows fill them.
    filled = sorted(map(filled_width, body))[len(body) // 2] if body else 0

    def above(index: int) -> bytes:
        return (head[: len(head) - len(text)] + "".join(raw[:index])).encode(errors="replace")

    if header is None:
        count = max(map(filled_width, body)) if body and filled < width - 1 else filled
        names, line = [f"col{i + 1}" for i in range(count or width)], 0
    else:
        names, line = [tidy(cell) for cell in rows[header]], line_ends(above(header)) + 1
        names[0] = re.sub(r"^#+ *(?=\w)(?!of )", "", names[0])
        if len(names) == width - 1 and _has_row_names(body, sep, raw[-1].startswith('"')):
            names.insert(0, "")
        if filled > len(names):
            raise LinregError(
                f"{file}: the header on line {line} has {len(names)} fields but the rows have "
                f"{filled}. If numbers hold the separator, quote them; or name every column"
            )
        names = names[: max(filled_width(names), filled)]
    padded = sep == " " or clean[start:] != raw[start:]
    width = max(width, len(names))
    units = {} if header is None else units_in(rows[header + 1 : start], numeric)
    preamble = above(start)
    doubtful = bool(re.search(r"\.\d{3}\b" if sep == "," else r"[.,]\d{3}\b", text[:70_000]))
    start_at = line, line_ends(preamble), len(preamble)
    return Layout(sep, tuple(names), width, padded, *start_at, tuple(numeric), units, doubtful)


def _first_records(text: str, sep: str) -> list[str]:
    """Enough to get past any preamble, and no more: long records count for several."""
    found, size = [], 0
    for record in islice(records(text, sep), 1000):
        found.append(record)
        size += len(record) + 200 * (sep in record and not record.startswith("#"))
        if size > 40_000 and len(found) >= 20:
            break
    return found


def _separator(text: str, expected: set[str]) -> str:
    """The separator that gives the most rows of one width, and the most numbers in them."""
    if declared := re.match(r'"?sep=([\t -~])"?[,;\t]*[\r\n]', text, re.IGNORECASE):
        return declared[1]

    def score(sep: str) -> float:
        rows = [fields(unpadded(record, sep), sep) for record in _first_records(text, sep)]
        rows = list(filter(is_row, rows))
        width = _usual_width(rows)
        fitting = [row[:10] for row in rows if len(row) == width > 1]
        # A header that shows the expected names settles it.
        named = any(expected & set(map(fold, row)) for row in fitting[:20])
        return (len(fitting) + sum(map(_numbers, fitting))) * (1 + named) / max(len(rows), 1)

    present = [sep for sep in "\t;|, " if sep in text[:MAX_LINE_BYTES]]
    lines = [line.strip('" ') for line in text[:10_000].splitlines()[:20]]
    if len(present) == 1 and present != [" "] and present[0] in lines[0] and '"' not in text[:999]:
        return present[0]
    scores = {sep: score(sep) for sep in present if sep != " "}
    if len(expected) == 1 and expected & set(map(fold, lines)):
        return ONE_COLUMN if scores.get(",") else ","  # any commas there are may be quoted
    best = max(scores, key=scores.__getitem__, default=ONE_COLUMN)
    rival = scores.get(best, 0)
    # Spaces are a last resort; but commas that the first line lacks may be inside numbers.
    if (rival <= 0.5 or (best == "," and "," not in lines[0])) and score(" ") > max(1.5, rival):
        return " "
    return best if rival else ONE_COLUMN


def _has_row_names(body: list[Fields], sep: str, quoted: bool) -> bool:
    """R and pandas put no name above them. Commas inside numbers give the same extra field."""
    labels = [row[0] for row in body]
    counted = any(labels == [str(i + k) for i in range(len(labels))] for k in (0, 1))
    if sep == ",":
        return quoted and counted
    return counted or (quoted and len(set(labels)) == len(labels))


def _usual_width(rows: list[Fields]) -> int:
    widths = Counter(len(row) for row in rows if len(row) > 1 and is_row(row))
    return max(widths, key=lambda width: (widths[width], width), default=1)


def _numbers(row: Fields) -> int:
    return sum(form(cell).kind == "number" for cell in row)
