"""Work out a text file's separator, its header, and where its rows begin, from its first lines."""

import re
from collections import Counter
from itertools import islice
from typing import NamedTuple

from linreg.cells.names import tidy
from linreg.errors import MAX_LINE_BYTES, LinregError
from linreg.extract.columns.forms import form
from linreg.extract.files.header import (
    Fields,
    filled_width,
    has_expected_name,
    header_and_start,
    is_row,
    sampled_columns,
    units_by_numeric_column,
    units_in,
)
from linreg.extract.files.records import TOO_LONG, fields, line_ends, records, unpadded
from linreg.options import Reading

ONE_COLUMN = "\x1f"  # a separator that does not occur

# The sample of records is just large enough to get past any preamble.
_FEWEST_RECORDS = 20
_MOST_RECORDS = 1000
_SAMPLE_CHARACTERS = 40_000
# Each row counts as this many more characters, so that rows fill the sample sooner than titles.
_ROW_SURCHARGE = 200

# These limit how far each quick search goes.
_TOP_LINES = 20  # for an expected name
_TOP_CHARACTERS = 10_000  # for those lines
_QUOTE_CHARACTERS = 999  # for a quote
_DOUBT_CHARACTERS = 70_000  # for a number like 1.500
_SCORED_FIELDS = 10  # of a row, for numbers

# A separator scores 1 if it gives every row the same width, and 1 more for each number in a row.
_POOR_SCORE = 0.5
_SPACES_MUST_BEAT = 1.5  # prose has spaces too, so they must also set numbers apart


class Layout(NamedTuple):
    """How a text file's rows and columns are arranged."""

    sep: str
    names: tuple[str, ...]  # "" for a column with no name
    width: int  # fields in a row: the named ones, and any empty ones after them
    padded: bool  # whether spaces must be removed before parsing
    header_line: int  # 0 where there is no header
    lines_above: int  # how many come before the first row of data
    bytes_above: int
    numeric: tuple[int, ...]  # the columns whose first rows are mostly numbers
    units: dict[int, str]  # by column, from a row of units under the header
    doubtful: bool  # whether it has a number like 1.500, which only the whole file can settle
    exact: bool = False  # cells cannot have shifted, so any after the last column are notes

    @property
    def side_fields(self) -> int:
        """Return how many fields, after the named ones, may hold side notes."""
        spare = self.width - len(self.names)
        if self.exact or spare > 1:  # in text, a note needs an empty field before it
            return spare
        return 0


def find_layout(head: str, reading: Reading, expected: set[str], file: str) -> Layout:
    """Return the separator, column names and start of the data of a file that begins with `head`.

    `expected` holds names that the header is likely to have, without their case.
    """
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
    columns = sampled_columns(rows, width)
    numeric = units_by_numeric_column(columns)
    header, start = header_and_start(rows, columns, numeric, expected, reading.no_header)
    body = [row for row in rows[start:] if len(row) == width and filled_width(row)]
    # Fields after the last name are columns only where most rows fill them.
    filled_widths = sorted(map(filled_width, body)) or [0]
    usually_filled = filled_widths[len(body) // 2]
    byte_order_mark = head.removesuffix(text)

    def bytes_before(row: int) -> bytes:
        return (byte_order_mark + "".join(raw[:row])).encode(errors="replace")

    if header is None:
        header_line = 0
        units = {}
        is_sparse = usually_filled < width - 1  # too many are empty to be a separator at the end
        count = max(filled_widths) if is_sparse else usually_filled
        names = [f"col{i + 1}" for i in range(count or width)]
    else:
        header_line = line_ends(bytes_before(header)) + 1
        units = units_in(rows[header + 1 : start])
        names = [tidy(cell) for cell in rows[header]]
        names[0] = re.sub(r"^#+ *(?=\w)(?!of )", "", names[0])  # "# km", but not "# of doors"
        starts_quoted = raw[-1].startswith('"')
        if len(names) == width - 1 and _has_row_names(body, sep, starts_quoted):
            names.insert(0, "")
        if usually_filled > len(names):
            raise LinregError(
                f"{file}: the header on line {header_line} has {len(names)} fields but the rows "
                f"have {usually_filled}. If numbers hold the separator, quote them; "
                "or name every column"
            )
        names = names[: max(filled_width(names), usually_filled)]

    preamble = bytes_before(start)
    return Layout(
        sep=sep,
        names=tuple(names),
        width=max(width, len(names)),
        padded=sep == " " or clean[start:] != raw[start:],
        header_line=header_line,
        lines_above=line_ends(preamble),
        bytes_above=len(preamble),
        numeric=tuple(numeric),
        units=units,
        doubtful=_has_doubtful_number(text, sep),
    )


def _has_doubtful_number(text: str, sep: str) -> bool:
    """Return whether the text has a number like 1.500, whose mark may be for
    thousands or decimals.
    """
    pattern = r"\.\d{3}\b" if sep == "," else r"[.,]\d{3}\b"
    return bool(re.search(pattern, text[:_DOUBT_CHARACTERS]))


def _first_records(text: str, sep: str) -> list[str]:
    """Return the text's first records with their line ends: enough to get past any preamble."""
    found = []
    size = 0
    for record in islice(records(text, sep), _MOST_RECORDS):
        found.append(record)
        size += len(record)
        if sep in record and not record.startswith("#"):
            size += _ROW_SURCHARGE
        if size > _SAMPLE_CHARACTERS and len(found) >= _FEWEST_RECORDS:
            break
    return found


def _separator(text: str, expected: set[str]) -> str:
    """Return the separator that gives the most rows of one width, and the most numbers in them."""
    declared = re.match(r'"?sep=([\t -~])"?[,;\t]*[\r\n]', text, re.IGNORECASE)  # as for Excel
    if declared:
        return declared[1]

    present = [sep for sep in "\t;|, " if sep in text[:MAX_LINE_BYTES]]
    top_lines = text[:_TOP_CHARACTERS].splitlines()[:_TOP_LINES]
    lines = [line.strip('" ') for line in top_lines]
    if len(present) == 1 and '"' not in text[:_QUOTE_CHARACTERS]:
        sep = present[0]
        if sep != " " and sep in lines[0]:
            return sep  # a plain file needs no scoring

    scores = {sep: _score(text, sep, expected) for sep in present if sep != " "}
    if len(expected) == 1 and has_expected_name(lines, expected):  # alone on its line
        # In one column, a bare 45,000 must not be cut. With no bare commas, any separator will do.
        return ONE_COLUMN if scores.get(",") else ","
    best = max(scores, key=scores.__getitem__, default=ONE_COLUMN)
    best_score = scores.get(best, 0)
    # Spaces are a last resort; but commas that the first line lacks may be inside numbers.
    try_spaces = best_score <= _POOR_SCORE or (best == "," and "," not in lines[0])
    if try_spaces and _score(text, " ", expected) > max(_SPACES_MUST_BEAT, best_score):
        return " "
    return best if best_score else ONE_COLUMN


def _score(text: str, sep: str, expected: set[str]) -> float:
    """Return a score for a separator, which is higher for a better fit, and 0 for one column.

    Each of the first rows that has the commonest width earns a point, and another for each number
    in it. The score is the mean of the points over all those first rows, doubled if a row near the
    top has an `expected` name.
    """
    rows = [fields(unpadded(record, sep), sep) for record in _first_records(text, sep)]
    rows = list(filter(is_row, rows))
    width = _usual_width(rows)
    if width == 1:
        return 0
    fitting = [row[:_SCORED_FIELDS] for row in rows if len(row) == width]
    points = len(fitting) + sum(map(_count_numbers, fitting))
    if any(has_expected_name(row, expected) for row in fitting[:_TOP_LINES]):
        points *= 2  # a header that shows the expected names all but settles it
    return points / len(rows)


def _has_row_names(body: list[Fields], sep: str, quoted: bool) -> bool:
    """Return whether the first field of each row is a row name, which R and pandas write with no
    heading.

    Commas inside numbers would give the same extra field, so a comma-separated file needs more
    proof.
    """
    labels = [row[0] for row in body]
    counting = [str(i) for i in range(len(labels) + 1)]
    are_row_numbers = labels in (counting[:-1], counting[1:])  # pandas starts at 0, and R at 1
    if sep == ",":
        return quoted and are_row_numbers
    are_distinct = len(set(labels)) == len(labels)
    return are_row_numbers or (quoted and are_distinct)


def _usual_width(rows: list[Fields]) -> int:
    """Return the commonest number of fields among rows with several, or 1.

    The greater wins a tie.
    """
    widths = Counter(len(row) for row in rows if len(row) > 1 and is_row(row))
    return max(widths, key=lambda width: (widths[width], width), default=1)


def _count_numbers(row: Fields) -> int:
    return sum(form(cell).kind == "number" for cell in row)
