"""Read from a sheet's XML what its values do not show: its size, formats
and uncalculated formulas.
"""

import io
import re
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import product
from typing import IO
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from linreg.errors import MAX_WORKBOOK_CELLS

Address = tuple[int, int]  # row and column, from 0
_BUILT_IN_PERCENT = {"9": "0%", "10": "0.00%"}  # number formats, by their ids


@dataclass
class Markup:
    """The cells of a sheet whose formatting changes how their values are read."""

    percent: set[Address] = field(default_factory=set)
    uncalculated: set[Address] = field(default_factory=set)
    # the number of digits shown, as 02134 has five
    padded: dict[Address, int] = field(default_factory=dict)
    elapsed: set[int] = field(default_factory=set)  # the columns whose times are durations
    # the first and last cell of each range
    merged: list[tuple[Address, Address]] = field(default_factory=list)


def too_large(archive: zipfile.ZipFile, title: str) -> bool:
    """Return whether a sheet has too many cells to load. The library holds the empty ones too."""
    if "xl/workbook.xml" not in archive.namelist():
        return False
    height = width = 0
    try:
        for tag, (row, column), element in _elements(archive.open(_member(archive, title))):
            if tag == "dimension":
                # Some programs declare a lone A1, whatever the sheet holds.
                _, _, corner = element.get("ref", "").partition(":")
                row, column = _cell(corner)
                if corner and (row + 1) * (column + 1) <= MAX_WORKBOOK_CELLS:
                    return False
            elif tag == "c" and len(element):  # formatting alone can stretch the declared size
                height = max(height, row + 1)
                width = max(width, column + 1)
                if height * width > MAX_WORKBOOK_CELLS:
                    return True
    except (KeyError, StopIteration, ElementTree.ParseError) as error:
        raise ValueError(f"the workbook is damaged ({error})") from None
    return False


def markup_of(archive: zipfile.ZipFile, title: str) -> Markup:
    """Return the special cells of the sheet with this title, in an Excel or OpenDocument file.

    The result is empty for any other format.
    """
    try:
        if "xl/workbook.xml" in archive.namelist():
            return _of_excel(archive, title)
        if "content.xml" in archive.namelist():
            return _of_open_document(archive, title)
        return Markup()
    except (KeyError, StopIteration, ElementTree.ParseError) as error:
        raise ValueError(f"the workbook is damaged ({error})") from None


def _member(archive: zipfile.ZipFile, title: str) -> str:
    """Return the path, within an Excel file, of the sheet with this title."""
    sheets = _find_all(archive, "xl/workbook.xml", ".//{*}sheet")
    sheet = next(sheet for sheet in sheets if sheet.get("name") == title)
    links = _find_all(archive, "xl/_rels/workbook.xml.rels", "*")
    link = next(link for link in links if link.get("Id") == _attribute(sheet, "id"))
    return "xl/" + link.get("Target", "").removeprefix("/xl/")


def _of_excel(archive: zipfile.ZipFile, title: str) -> Markup:
    xml = archive.read(_member(archive, title))
    formats = _formats(archive)
    percent_styles = {style for style, code in formats.items() if "%" in code}
    padding = {style: len(code) for style, code in formats.items() if re.fullmatch("00+", code)}
    markup = Markup()
    # Parsing takes longer than reading the values does, so first see if there is anything to find.
    has_styles = percent_styles or padding
    if not has_styles and not any(sign in xml for sign in (b"</f>", b":f>", b"mergeCell")):
        return markup

    results: dict[Address, str] = {}  # of the formulas
    for tag, cell, element in _elements(io.BytesIO(xml)):
        if tag == "mergeCell":
            first, _, last = element.get("ref", "A1").partition(":")
            markup.merged.append((_cell(first), _cell(last or first)))
        elif tag == "c":
            style = element.get("s", "0")
            if style in percent_styles:
                markup.percent.add(cell)
            elif style in padding:
                markup.padded[cell] = padding[style]
            if element.find("{*}f") is not None and element.get("t") != "str":
                results[cell] = element.findtext("{*}v") or ""

    # Programs that cannot calculate leave no results, or only 0s and a request to calculate.
    settings = _find_all(archive, "xl/workbook.xml", "{*}calcPr")
    asks = any(each.get("fullCalcOnLoad") in ("1", "true") for each in settings)
    only_zeros = set(results.values()) <= {"", "0"}
    markup.uncalculated = {c for c, value in results.items() if not value or (asks and only_zeros)}
    return markup


def _formats(archive: zipfile.ZipFile) -> dict[str, str]:
    """Return each Excel style's number format, by the style's index.

    Literal text in a format, such as a quoted %, is replaced by an apostrophe.
    """
    codes = dict(_BUILT_IN_PERCENT)
    for each in _find_all(archive, "xl/styles.xml", "{*}numFmts/*"):
        codes[each.get("numFmtId", "")] = re.sub(
            r'"[^"]*"|[\\_*].', "'", each.get("formatCode", "")
        )
    styles = _find_all(archive, "xl/styles.xml", "{*}cellXfs/*")
    return {str(i): codes.get(style.get("numFmtId", ""), "") for i, style in enumerate(styles)}


def _elements(sheet: IO[bytes]) -> Iterator[tuple[str, Address, Element]]:
    """Yield (tag, address, element) for each of a sheet's cells, its dimension and its merged
    ranges.

    Only a cell has a real address. A row or a cell with no `r` attribute follows the one before.
    """
    row = -1
    for _, element in ElementTree.iterparse(sheet):
        tag = element.tag.rpartition("}")[2]
        if tag in ("dimension", "mergeCell"):
            yield tag, (0, 0), element
        elif tag == "row":
            row = int(element.get("r", row + 2)) - 1
            column = -1
            for cell in element:
                reference = cell.get("r")
                row, column = _cell(reference) if reference else (row, column + 1)
                yield "c", (row, column), cell
            element.clear()


def _find_all(archive: zipfile.ZipFile, member: str, path: str) -> list[Element]:
    """Return the elements at this path in one of the archive's XML files, or none if it lacks that
    file.
    """
    if member not in archive.namelist():
        return []
    return ElementTree.fromstring(archive.read(member)).findall(path)


def _of_open_document(archive: zipfile.ZipFile, title: str) -> Markup:
    markup = Markup()
    xml = archive.read("content.xml")
    if not re.search(rb"percentage|rows-spanned|:formula=|time-value|<text:p>0\d", xml):
        return markup
    root = ElementTree.fromstring(xml)
    elapsed_styles = _elapsed_styles(root)
    tables = root.iterfind(".//{*}table")
    table = next(table for table in tables if _attribute(table, "name") == title)
    for rows, line in _repeated(table.findall(".//{*}table-row"), "rows"):
        for columns, cell in _repeated(list(line), "columns"):
            kind = _attribute(cell, "value-type")
            shown = cell.findtext("{*}p")
            if kind == "percentage":
                markup.percent.update(product(rows, columns))
            elif kind == "time" and _attribute(cell, "style-name") in elapsed_styles:
                markup.elapsed.update(columns)
            elif kind == "float" and shown and re.fullmatch(r"0\d+", shown):
                markup.padded |= dict.fromkeys(product(rows, columns), len(shown))
            elif not kind and shown is None and _attribute(cell, "formula"):  # "" is a result.
                markup.uncalculated.update(product(rows, columns))
            span = _attribute(cell, "number-rows-spanned")
            if span:
                bottom = rows[0] + int(span) - 1
                markup.merged.append(((rows[0], columns[0]), (bottom, columns[0])))
    return markup


def _elapsed_styles(root: Element) -> set[str]:
    """Return the names of an OpenDocument's cell styles whose hours go on past 24."""
    times = root.iterfind(".//{*}time-style")
    formats = {
        _attribute(t, "name") for t in times if _attribute(t, "truncate-on-overflow") == "false"
    }
    styles = root.iterfind(".//{*}style")
    return {_attribute(s, "name") for s in styles if _attribute(s, "data-style-name") in formats}


def _repeated(elements: list[Element], way: str) -> Iterator[tuple[range, Element]]:
    """Yield (indices, element) for each of these OpenDocument rows or cells.

    One element may stand for several in a run, and `indices` is their range, counted from 0. `way`
    is "rows" or "columns".
    """
    start = 0
    for element in elements:
        end = start + int(_attribute(element, f"number-{way}-repeated") or 1)
        yield range(start, end), element
        start = end


def _attribute(element: Element, name: str) -> str:
    """Return the value of an element's attribute in any namespace, or "" if it has none."""
    return next((value for key, value in element.items() if key.endswith("}" + name)), "")


def _cell(reference: str) -> Address:
    """Return the row and the column, both from 0, of a reference like B7."""
    letters = reference.rstrip("0123456789")
    return int(reference[len(letters) :] or 1) - 1, _column(letters)


@lru_cache
def _column(letters: str) -> int:
    """Return the index from 0 of a column with letters like AB."""
    number = 0
    for letter in letters.replace("$", "").upper():
        number = 26 * number + ord(letter) - ord("A") + 1
    return number - 1
