"""From the start of a file: its separator, its header, and where its rows begin."""

import re
from collections import Counter
from dataclasses import dataclass
from itertools import islice

from linreg.cells import fold, is_unit, tidy
from linreg.errors import MAX_LINE_BYTES, LinregError
from linreg.extract.forms import form
from linreg.extract.records import TOO_LONG, fields, line_ends, records, unpadded
from linreg.model import Reading

ONE_COLUMN = "\x1f"  # a separator that does not occur
Row = list[str]


@dataclass(frozen=True)
class Layout:
    sep: str
    names: tuple[str, ...]  # "" for a column with no name
    width: int  # fields in a row: the named ones, and any empty ones after them
    padded: bool  # spaces must go before parsing
    header_line: int  # 0 where there is no header
    lines_above: int  # the first row
    bytes_above: int


def find_layout(head: str, reading: Reading, expected: set[str], file: str) -> Layout:
    """`expected` holds folded names that the header is likely to have."""
    text = head.lstrip("\ufeff")
    sep = reading.sep or _separator(text, expected)
    raw = _first_records(text, sep)
    if any(len(record) > MAX_LINE_BYTES for record in raw):
        raise LinregError(f"{file}: {TOO_LONG}")
    rows = [fields(unpadded(record, sep), sep) for record in raw]
    if not any(map(_filled_width, rows)):
        raise LinregError(f"{file} is empty")
    width = 1 if sep == ONE_COLUMN else _usual_width(rows)
    header, start = _header_and_start(rows, width, expected, reading.no_header)
    body = [row for row in rows[start:] if len(row) == width and _filled_width(row)]
    # Fields after the last name are columns only where most rows fill them.
    filled = sorted(map(_filled_width, body))[len(body) // 2] if body else 0

    def above(index: int) -> bytes:
        return (head[: len(head) - len(text)] + "".join(raw[:index])).encode(errors="replace")

    if header is None:
        count = max(map(_filled_width, body)) if body and filled < width - 1 else filled
        names, line = [f"col{i + 1}" for i in range(count or width)], 0
    else:
        names, line = [tidy(cell) for cell in rows[header]], line_ends(above(header)) + 1
        names[0] = re.sub(r"^#+ *(?=\w)(?!of )", "", names[0])
        numbered = [row[0] for row in body] == [str(i + 1) for i in range(len(body))]
        if len(names) == width - 1 and numbered and body and raw[start].startswith('"'):
            names.insert(0, "")  # R writes row numbers, and no name above them
        if filled > len(names):
            raise LinregError(
                f"{file}: the header on line {line} has {len(names)} fields but the rows have "
                f"{filled}. If numbers hold the separator, quote them; or name every column"
            )
        names = names[: max(_filled_width(names), filled)]
    padded = sep == " " or any(unpadded(record, sep) != record for record in raw[start:])
    width = max(width, len(names))
    return Layout(
        sep, tuple(names), width, padded, line, line_ends(above(start)), len(above(start))
    )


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
        rows = list(filter(_is_row, rows))
        width = _usual_width(rows)
        fitting = [row[:10] for row in rows if len(row) == width > 1]
        # A header that shows the expected names settles it.
        named = any(expected & set(map(fold, row)) for row in fitting[:20])
        return (len(fitting) + sum(map(_numbers, fitting))) * (1 + named) / max(len(rows), 1)

    scores = {sep: score(sep) for sep in "\t;|," if sep in text[:MAX_LINE_BYTES]}
    lines = [line.strip('" ') for line in text[:10_000].splitlines()[:20]]
    if len(expected) == 1 and expected & set(map(fold, lines)):
        return ONE_COLUMN if scores.get(",") else ","  # any commas there are may be quoted
    best = max(scores, key=scores.__getitem__, default=ONE_COLUMN)
    if scores.get(best, 0) > 0.5:
        return best
    return " " if score(" ") > 1.5 else best if scores.get(best) else ONE_COLUMN


def _header_and_start(
    rows: list[Row], width: int, expected: set[str], no_header: bool
) -> tuple[int | None, int]:
    """The index of the header, if there is one, and of the first row of data."""
    full = [row for row in rows if len(row) == width and _is_row(row)]
    # Judge columns by their later rows, clear of titles.
    later = [[form(cell).kind for cell in row[:50]] for row in full[len(full) // 2 :][-30:]]
    numeric = [
        i for i, kinds in enumerate(zip(*later, strict=True))
        if kinds.count("number") >= max(1, kinds.count("text") + kinds.count("date"))
    ]  # fmt: skip

    def kinds(row: Row) -> Counter[str]:
        return Counter(form(row[i]).kind for i in numeric if i < len(row))

    def is_data(row: Row) -> bool:
        count = kinds(row)
        wide = len(row) > 1 or width == 1
        most = count["number"] > count["text"] and 2 * len(row) > width
        return wide and most and not (expected & set(map(fold, row)))

    skip = int(_counts_up(rows[0]) and not no_header and not any(map(_counts_up, rows[1:2])))
    first = next((i for i in range(skip, len(rows)) if is_data(rows[i])), None)
    top = rows[:20] if first is None else rows[:first]

    def could_name(row: Row) -> bool:
        cells = [tidy(cell) for cell in row]
        needed = min(width, max(map(_filled_width, full[-30:]), default=1))
        return 2 * sum(map(bool, cells)) > needed or (len(cells) == 2 and cells[1] > cells[0] == "")

    def merit(i: int) -> tuple[int, ...]:
        cells = [fold(cell) for cell in rows[i] if fold(cell)]
        units = all(is_unit(c) or c[0] in "([" or form(c).kind == "missing" for c in cells)
        return (
            len(expected & set(cells)),
            -kinds(rows[i])["number"] - kinds(rows[i])["date"],
            not units,
            not rows[i][0].startswith("# "),
            min(len(cells), width - 1),
            -i if first is None else i,  # of equals, the nearest to the numbers
        )

    candidates = [] if no_header else [i for i, row in enumerate(top) if could_name(row)]
    if not candidates:
        return None, next((i for i, row in enumerate(top) if could_name(row)), first or 0)
    header = max(candidates, key=merit)
    start = header + 1
    while (
        first and start < first and kinds(rows[start])["text"] and not kinds(rows[start])["number"]
    ):
        start += 1  # units, a rule, or the header again
    return header, start


def _counts_up(row: Row) -> bool:
    """Whether a row is a header of numbers: 0, 1, 2 as pandas writes them, or a run of years."""
    run = [int(cell) for cell in row if re.fullmatch(r" *\d{1,4} *", cell)]
    if len(run) < max(3, len(row) - 1) or not (run[0] == 0 or 1900 <= run[0] <= 2100):
        return False
    return run == list(range(run[0], run[0] + len(run)))


def _usual_width(rows: list[Row]) -> int:
    widths = Counter(len(row) for row in rows if len(row) > 1 and _is_row(row))
    return max(widths, key=lambda width: (widths[width], width), default=1)


def _is_row(row: Row) -> bool:
    return bool(_filled_width(row)) and not row[0].startswith("# ")


def _filled_width(row: Row) -> int:
    return next((i for i in range(len(row), 0, -1) if tidy(row[i - 1])), 0)


def _numbers(row: Row) -> int:
    return sum(form(cell).kind == "number" for cell in row)
