"""Turn a workbook's sheet into CSV text, so that it is read by the same rules as
any other table.
"""

import csv
import io
import re
import zipfile
from collections import Counter
from datetime import time, timedelta
from typing import Any, BinaryIO, NamedTuple

from linreg.cells.kept import Percent
from linreg.cells.names import fold, words
from linreg.errors import MAX_WORKBOOK_BYTES, MAX_WORKBOOK_CELLS, LinregError, listing, quoted
from linreg.extract.columns.forms import NOT_CALCULATED
from linreg.extract.files.streams import ZIP_MAGIC, zip_members
from linreg.extract.table.labels import LABEL

_XLS_MAGIC = b"\xd0\xcf\x11\xe0"  # an encrypted .xlsx starts the same way
# In these formats, merged cells are found sooner in the XML.
_XML = ("xl/workbook.xml", "content.xml")
_DURATION = r"(-?)PT(\d{1,9})H(\d\d)M(\d\d(?:\.\d+)?)S"
_TOO_MANY = f"has a sheet of over {MAX_WORKBOOK_CELLS:,} cells, which is the limit: save it as CSV"


class Sheet(NamedTuple):
    title: str
    csv: bytes  # its text as it is shown, with a line for each row
    columns: list[tuple[Any, ...]]  # its values

    @property
    def decimals(self) -> list[int]:
        """Return the indices of the columns that hold numbers which are not whole."""
        places = []
        for place, values in enumerate(self.columns):
            floats = [value for value in values if type(value) is float]
            if not all(map(float.is_integer, floats)):
                places.append(place)
        return places


def is_workbook(file: BinaryIO) -> bool:
    file.seek(0)
    if file.read(4) == _XLS_MAGIC:
        return True
    return any(member.filename.startswith(("xl/", "content.xml")) for member in zip_members(file))


def read_sheet(file: BinaryIO, name: str, wanted: str | None, mark: str) -> Sheet:
    """Return one sheet of a workbook, both as CSV text and as columns of typed values.

    `wanted` is the sheet's title or number, and `mark` is the decimal mark to write.
    """
    from linreg.extract.files.sheet_xml import Markup, markup_of

    members = zip_members(file)
    unpacked_size = sum(member.file_size for member in members) or file.seek(0, io.SEEK_END)
    if unpacked_size > MAX_WORKBOOK_BYTES:
        raise LinregError(f"{name} unpacks to over {MAX_WORKBOOK_BYTES:,} bytes: save it as CSV")
    has_markup = any(member.filename in _XML for member in members)
    sheet, merged = _load_sheet(file, name, wanted, with_merged=not has_markup)
    if sheet.height * sheet.width > MAX_WORKBOOK_CELLS:
        raise LinregError(f"{name} {_TOO_MANY}")

    markup = markup_of(zipfile.ZipFile(file), sheet.name) if members else Markup()
    rows = sheet.to_python(skip_empty_area=False, preserve_errors=True)
    _mark_percentages(rows, markup.percent)
    _mark_uncalculated(rows, markup.uncalculated)
    _pad(rows, markup.padded)
    _fill_down(rows, merged + markup.merged)

    first_column = sheet.start[1] if sheet.start else 0
    columns = list(zip(*rows, strict=True))[first_column:]
    if any(member.filename == "content.xml" for member in members):
        columns = [
            _with_durations(own, first_column + i in markup.elapsed)
            for i, own in enumerate(columns)
        ]
    texts = [[_text(value, mark) for value in values] for values in columns]
    text = io.StringIO()
    csv.writer(text).writerows(zip(*texts, strict=True))
    if markup.uncalculated:  # The reader is told of them, and a table that is written has blanks.
        columns = [tuple("" if cell is NOT_CALCULATED else cell for cell in own) for own in columns]
    return Sheet(sheet.name, text.getvalue().encode(), columns)


def _fill_down(rows: list[list[Any]], merged: list[Any]) -> None:
    """Copy each merged cell's value, in place, into all the rows that it covers."""
    for (top, column), (bottom, _) in merged:
        if rows and column < len(rows[0]):
            for row in rows[top + 1 : bottom + 1]:
                row[column] = rows[top][column]


def _mark_percentages(rows: list[list[Any]], cells: set[tuple[int, int]]) -> None:
    """Turn the numbers in these cells into `Percent`, in place.

    If most of a column's numbers are percentages, the rest are taken to be on the same scale.
    """
    for column, count in Counter(column for _, column in cells).items():
        values = (row[column] for row in rows if column < len(row))
        number_rows = [i for i, value in enumerate(values) if type(value) in (int, float)]
        is_usual = count > len(number_rows) / 2
        for i in number_rows:
            takes_usual = is_usual and i > number_rows[0]  # the first may be a name
            if takes_usual or (i, column) in cells:
                rows[i][column] = Percent(rows[i][column])


def _mark_uncalculated(rows: list[list[Any]], cells: set[tuple[int, int]]) -> None:
    """Put the marker for an uncalculated formula into these cells, in place.

    Rows of totals get blanks.
    """
    if not cells:
        return
    width = 1 + max(column for _, column in cells)
    for row in rows:
        row += [""] * (width - len(row))
    for i, column in cells:
        if i < len(rows):
            # A row of totals is not needed anyway. Its label is in one of its first cells.
            is_summary = any(re.search(LABEL, word) for word in words(str(rows[i][:3])))
            rows[i][column] = "" if is_summary else NOT_CALCULATED


def _pad(rows: list[list[Any]], digits: dict[tuple[int, int], int]) -> None:
    """Replace each number that is shown with leading zeros, as a postcode is, by that text, in
    place.
    """
    for (i, column), count in digits.items():
        value: Any = rows[i][column] if i < len(rows) and column < len(rows[i]) else ""
        if type(value) in (int, float) and value % 1 == 0 and 0 <= value < 10 ** (count - 1):
            rows[i][column] = f"{value:0{count}.0f}"


def _with_durations(values: tuple[Any, ...], is_elapsed: bool) -> tuple[Any, ...]:
    """Return an OpenDocument's column with any elapsed times as durations.

    The library gives those as times of day, and from 24 hours up as text like PT30H16M00S.
    """

    def parts_of(value: Any) -> re.Match[str] | None:
        text = value.strftime("PT%HH%MM%S.%fS") if type(value) is time else value
        return re.fullmatch(_DURATION, text) if type(text) is str else None

    def as_duration(value: Any) -> Any:
        parts = parts_of(value)
        if not parts:
            return value
        length = timedelta(hours=int(parts[2]), minutes=int(parts[3]), seconds=float(parts[4]))
        return -length if parts[1] else length

    is_elapsed = is_elapsed or any(type(value) is str and parts_of(value) for value in values)
    return tuple(map(as_duration, values)) if is_elapsed else values


def _load_sheet(
    file: BinaryIO, name: str, wanted: str | None, with_merged: bool
) -> tuple[Any, Any]:
    """Return the wanted sheet, or else the first visible one with a table, and
    its merged ranges.
    """
    from python_calamine import CalamineError, CalamineWorkbook, PasswordError, SheetVisibleEnum

    from linreg.extract.files.sheet_xml import too_large

    def load(title: str) -> Any:
        if zip_members(file) and too_large(zipfile.ZipFile(file), title):
            raise LinregError(f"{name} {_TOO_MANY}")
        return book.get_sheet_by_name(title, load_merged_cells=with_merged)

    file.seek(0)
    locked = LinregError(f"{name} is protected by a password: save a copy without one")
    if file.read(4) != ZIP_MAGIC and "EncryptedPackage".encode("utf_16_le") in file.read():
        raise locked
    file.seek(0)
    try:
        book = CalamineWorkbook.from_filelike(file)
        titles = [s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
        if wanted is not None:
            by_title = [title for title in book.sheet_names if fold(title) == fold(wanted)]
            by_number = [title for i, title in enumerate(titles, 1) if str(i) == wanted]
            titles = by_title or by_number
            if not titles:
                known = listing(book.sheet_names)
                raise LinregError(f"{name} has no sheet {quoted(wanted)}; it has {known}")
        titles = titles or book.sheet_names
        tables = (sheet for sheet in map(load, titles) if sheet.height > 1 and sheet.width > 1)
        sheet = next(tables, None) or load(titles[0] if titles else "")
        return sheet, sheet.merged_cell_ranges if with_merged else []
    except PasswordError:
        raise locked from None
    except CalamineError as error:
        raise LinregError(f"cannot read the workbook {name}: {error}") from None


def _text(value: Any, mark: str) -> str:
    """Return a cell's value as one line of text, with this decimal mark.

    A duration is given in hours.
    """
    if type(value) is str and value.isprintable():
        return value
    if type(value) is float:
        return repr(value).removesuffix(".0").replace(".", mark)
    if type(value) is Percent:
        return value.shown.replace(".", mark) + "%"
    if type(value) is timedelta:
        return _text(value / timedelta(hours=1), mark) + " h"
    shown = getattr(value, "value", value)  # an error, such as #DIV/0!, holds its text there
    return re.sub(r"[\r\n]+", " ", str(shown))
