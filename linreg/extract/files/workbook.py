"""A workbook's sheet as CSV text, a line for each row, so that it is read by the same rules."""

import csv
import io
import re
import zipfile
from collections import Counter
from functools import partial
from typing import Any, BinaryIO

from linreg.cells.names import fold
from linreg.errors import MAX_WORKBOOK_BYTES, MAX_WORKBOOK_CELLS, LinregError, listing, quoted
from linreg.extract.columns.forms import NOT_CALCULATED
from linreg.extract.files.streams import zip_members

_XML = ("xl/workbook.xml", "content.xml")  # their merged cells are quicker found in the markup
_TOO_MANY = f"has a sheet of over {MAX_WORKBOOK_CELLS:,} cells, which is the limit: save it as CSV"


def is_workbook(file: BinaryIO) -> bool:
    file.seek(0)
    old_style = file.read(4) == b"\xd0\xcf\x11\xe0"
    return old_style or any(
        m.filename.startswith(("xl/", "content.xml")) for m in zip_members(file)
    )


def sheet_as_csv(
    file: BinaryIO, name: str, wanted: str | None, mark: str
) -> tuple[str, bytes, set[int]]:
    """The sheet's name, its text as it is shown, and the columns that hold true decimals."""
    from linreg.extract.files.sheet_xml import Markup, markup_of, too_large

    members = zip_members(file)
    if (sum(m.file_size for m in members) or file.seek(0, io.SEEK_END)) > MAX_WORKBOOK_BYTES:
        raise LinregError(f"{name} unpacks to over {MAX_WORKBOOK_BYTES:,} bytes: save it as CSV")
    sheets = (m for m in members if m.filename.startswith("xl/worksheets/"))
    if any(too_large(zipfile.ZipFile(file), member) for member in sheets):
        raise LinregError(f"{name} {_TOO_MANY}")
    sheet, merged = _sheet(file, name, wanted, merges=all(m.filename not in _XML for m in members))
    if sheet.height * sheet.width > MAX_WORKBOOK_CELLS:
        raise LinregError(f"{name} {_TOO_MANY}")
    markup = markup_of(zipfile.ZipFile(file), sheet.name) if members else Markup()
    rows = sheet.to_python(skip_empty_area=False, preserve_errors=True)
    left = sheet.start[1] if sheet.start else 0
    _show(rows, markup, mark)
    for (top, column), (bottom, _) in merged + markup.merged:  # its value counts for each row
        for line in rows[top + 1 : bottom + 1] if rows and column < len(rows[0]) else ():
            line[column] = rows[top][column]
    columns = [[_text(value, mark) for value in cells] for cells in zip(*rows, strict=True)]
    decimals = {
        i - left
        for i, cells in enumerate(zip(*rows, strict=True))
        if any(type(value) is float and not value.is_integer() for value in cells)
    }
    csv.writer(text := io.StringIO()).writerows(zip(*columns[left:], strict=True))
    return sheet.name, text.getvalue().encode(), decimals


def _show(rows: list[list[Any]], markup: Any, mark: str) -> None:
    """Write percentages as they are shown, and mark the formulas that have no value."""
    for column, count in Counter(column for _, column in markup.percent).items():
        cells = (row[column] for row in rows if column < len(row))
        numbers = [i for i, cell in enumerate(cells) if type(cell) in (int, float)]
        for i in numbers:  # one cell that lacks its column's format is on the same scale
            if (i, column) in markup.percent or (count > len(numbers) / 2 and i > numbers[0]):
                rows[i][column] = f"{100 * rows[i][column]:.15g}%".replace(".", mark)
    width = max((column + 1 for _, column in markup.uncalculated), default=0)
    for row in rows if width else ():
        row += [""] * (width - len(row))
    for i, column in markup.uncalculated:
        if i < len(rows):  # a row of totals is not needed anyway
            summary = re.search(r"(?i)\b(total|sum|average|mean)\b", str(rows[i][:3]))
            rows[i][column] = "" if summary else NOT_CALCULATED


def _sheet(file: BinaryIO, name: str, wanted: str | None, merges: bool) -> tuple[Any, Any]:
    """By default, the first visible one with a table; and its merged ranges."""
    from python_calamine import CalamineError, CalamineWorkbook, PasswordError, SheetVisibleEnum

    file.seek(0)
    locked = LinregError(f"{name} is protected by a password: save a copy without one")
    if file.read(4) != b"PK\x03\x04" and "EncryptedPackage".encode("utf_16_le") in file.read():
        raise locked
    file.seek(0)
    try:
        book = CalamineWorkbook.from_filelike(file)
        titles = [s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
        if wanted is not None:
            numbered = [title for i, title in enumerate(titles, 1) if str(i) == wanted]
            titles = [t for t in book.sheet_names if fold(t) == fold(wanted)] or numbered
            if not titles:
                known = listing(book.sheet_names)
                raise LinregError(f"{name} has no sheet {quoted(wanted)}; it has {known}")
        titles = titles or book.sheet_names
        load = partial(book.get_sheet_by_name, load_merged_cells=merges)
        tables = (sheet for sheet in map(load, titles) if sheet.height > 1 and sheet.width > 1)
        sheet = next(tables, None) or load(titles[0] if titles else "")
        return sheet, sheet.merged_cell_ranges if merges else []
    except PasswordError:
        raise locked from None
    except CalamineError as error:
        raise LinregError(f"cannot read the workbook {name}: {error}") from None


def _text(value: Any, mark: str) -> str:
    if type(value) is float:
        return repr(value).removesuffix(".0").replace(".", mark)
    return re.sub(r"[\r\n]+", " ", str(getattr(value, "value", value)))  # an error has a value
