"""A workbook's sheet as CSV text, a line for each row, so that it is read by the same rules."""

import csv
import io
import re
from typing import Any, BinaryIO

from linreg.cells import fold
from linreg.errors import MAX_WORKBOOK_CELLS, LinregError, listing, quoted


def sheet_as_csv(file: BinaryIO, name: str, wanted: str | None, mark: str) -> tuple[str, bytes]:
    """The name and text of the sheet wanted: by default, the first visible one with a table."""
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    try:
        book = CalamineWorkbook.from_filelike(file)
        titles = [s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
        if wanted is not None:
            numbered = [title for i, title in enumerate(titles, 1) if str(i) == wanted]
            titles = [t for t in book.sheet_names if fold(t) == fold(wanted)] or numbered
            if not titles:
                known = listing(book.sheet_names)
                raise LinregError(f"{name} has no sheet {quoted(wanted)}; it has {known}")
        first = None
        for sheet in map(book.get_sheet_by_name, titles):
            first = first or (sheet if sheet.height else None)
            if sheet.height > 1 and sheet.width > 1:
                break
        else:
            if first is None:
                raise LinregError(f"{name} is an empty workbook")
            sheet = first
    except CalamineError as error:
        raise LinregError(f"cannot read the workbook {name}: {error}") from None
    if sheet.height * sheet.width > MAX_WORKBOOK_CELLS:
        raise LinregError(f"{name} has over {MAX_WORKBOOK_CELLS:,} cells: save it as CSV")
    text = io.StringIO()
    csv.writer(text).writerows([_cell(value, mark) for value in row] for row in sheet.iter_rows())
    return sheet.name, text.getvalue().encode()


def _cell(value: Any, mark: str) -> str:
    if not isinstance(value, float):
        return re.sub(r"[\r\n]+", " ", str(value))
    text = repr(value).removesuffix(".0")
    # A fourth decimal keeps 1.234 from looking like a thousand and more.
    return (text + "0" if text[-4:-3] == "." and "e" not in text else text).replace(".", mark)
