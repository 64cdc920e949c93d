"""A workbook's sheet as CSV text, a line for each row, so that it is read by the same rules."""

import csv
import io
import re
import zipfile
from functools import partial
from itertools import chain
from typing import Any, BinaryIO

from linreg.cells import fold
from linreg.errors import MAX_WORKBOOK_BYTES, MAX_WORKBOOK_CELLS, LinregError, listing, quoted
from linreg.extract.streams import zip_members

_TOO_MANY = f"has a sheet of over {MAX_WORKBOOK_CELLS:,} cells, which is the limit: save it as CSV"


def is_workbook(file: BinaryIO) -> bool:
    file.seek(0)
    old_style = file.read(4) == b"\xd0\xcf\x11\xe0"
    return old_style or any(
        m.filename.startswith(("xl/", "content.xml")) for m in zip_members(file)
    )


def sheet_as_csv(file: BinaryIO, name: str, wanted: str | None, mark: str) -> tuple[str, bytes]:
    """The name and text of the sheet wanted: by default, the first visible one with a table."""
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    _check_size(file, name)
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
        load = partial(book.get_sheet_by_name, load_merged_cells=False)
        tables = (sheet for sheet in map(load, titles) if sheet.height > 1 and sheet.width > 1)
        sheet = next(tables, None) or load(titles[0] if titles else "")
    except CalamineError as error:
        raise LinregError(f"cannot read the workbook {name}: {error}") from None
    if sheet.height * sheet.width > MAX_WORKBOOK_CELLS:
        raise LinregError(f"{name} {_TOO_MANY}")
    text = io.StringIO()
    rows = sheet.iter_rows() if sheet.height else []
    csv.writer(text).writerows([_cell(value, mark) for value in row] for row in rows)
    return sheet.name, text.getvalue().encode()


def _check_size(file: BinaryIO, name: str) -> None:
    """Before loading: the library holds a whole sheet, empty cells included."""
    members = zip_members(file)
    if (sum(m.file_size for m in members) or file.seek(0, io.SEEK_END)) > MAX_WORKBOOK_BYTES:
        raise LinregError(f"{name} unpacks to over {MAX_WORKBOOK_BYTES:,} bytes: save it as CSV")
    for member in members:
        if member.filename.startswith("xl/worksheets/"):
            with zipfile.ZipFile(file).open(member) as sheet:
                start = sheet.read(4096)
                declared = re.findall(rb'<dimension ref="\w+:([A-Z]{1,3})(\d{1,7})"', start)
                # Formatting alone can stretch the declared size, so then look at filled cells.
                filled = rb'<c r="([A-Z]{1,3})(\d{1,7})"[^>/]*>'
                parts = chain([start], iter(partial(sheet.read, 1 << 22), b""))
                if _too_large(declared) and any(_too_large(re.findall(filled, p)) for p in parts):
                    raise LinregError(f"{name} {_TOO_MANY}")


def _too_large(cells: list[tuple[bytes, bytes]]) -> bool:
    """Whether a sheet that reaches these cells, like (b"AB", b"12"), is past the limit."""
    letters = max((column.rjust(3, b"@") for column, _ in cells), default=b"")
    columns = sum((letter - ord("@")) * 26**i for i, letter in enumerate(reversed(letters)))
    return columns * max((int(row) for _, row in cells), default=0) > MAX_WORKBOOK_CELLS


def _cell(value: Any, mark: str) -> str:
    if not isinstance(value, float):
        return re.sub(r"[\r\n]+", " ", str(value))
    text = repr(value).removesuffix(".0")
    # A fourth decimal keeps 1.234 from looking like a thousand and more.
    return (text + "0" if text[-4:-3] == "." and "e" not in text else text).replace(".", mark)
