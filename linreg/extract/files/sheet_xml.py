"""What a sheet's XML says and its cells' values do not: its size, percentages, bare formulas."""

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
_BUILT_IN_PERCENT = ("9", "10")  # the ids of those number formats


@dataclass
class Markup:
    percent: set[Address] = field(default_factory=set)
    uncalculated: set[Address] = field(default_factory=set)
    merged: list[tuple[Address, Address]] = field(default_factory=list)  # first and last


def too_large(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> bool:
    """Before loading: the library holds a whole sheet, empty cells included."""
    if not member.filename.endswith(".xml"):
        return False
    height = width = 0
    try:
        for tag, (row, column), element in _elements(archive.open(member)):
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
    except ElementTree.ParseError as error:
        raise ValueError(f"the workbook is damaged ({error})") from None
    return False


def markup_of(archive: zipfile.ZipFile, title: str) -> Markup:
    try:
        if "xl/workbook.xml" in archive.namelist():
            return _of_excel(archive, title)
        if "content.xml" in archive.namelist():
            return _of_open_document(archive, title)
        return Markup()
    except (KeyError, StopIteration, ElementTree.ParseError) as error:
        raise ValueError(f"the workbook is damaged ({error})") from None


def _of_excel(archive: zipfile.ZipFile, title: str) -> Markup:
    sheets = _find_all(archive, "xl/workbook.xml", ".//{*}sheet")
    sheet = next(sheet for sheet in sheets if sheet.get("name") == title)
    links = _find_all(archive, "xl/_rels/workbook.xml.rels", "*")
    link = next(link for link in links if link.get("Id") == _attribute(sheet, "id"))
    xml = archive.read("xl/" + link.get("Target", "").removeprefix("/xl/"))
    percent_styles = _percent_styles(archive)
    markup = Markup()
    # Parsing takes longer than reading the values does, so first see if there is anything to find.
    if not percent_styles and not any(sign in xml for sign in (b"</f>", b":f>", b"mergeCell")):
        return markup

    results: dict[Address, str] = {}  # of the formulas
    for tag, cell, element in _elements(io.BytesIO(xml)):
        if tag == "mergeCell":
            first, _, last = element.get("ref", "A1").partition(":")
            markup.merged.append((_cell(first), _cell(last or first)))
        elif tag == "c":
            if element.get("s", "0") in percent_styles:
                markup.percent.add(cell)
            if element.find("{*}f") is not None and element.get("t") != "str":
                results[cell] = element.findtext("{*}v") or ""

    # Programs that cannot calculate leave no results, or only 0s and a request to calculate.
    settings = _find_all(archive, "xl/workbook.xml", "{*}calcPr")
    asks = any(each.get("fullCalcOnLoad") in ("1", "true") for each in settings)
    only_zeros = set(results.values()) <= {"", "0"}
    markup.uncalculated = {c for c, value in results.items() if not value or (asks and only_zeros)}
    return markup


def _percent_styles(archive: zipfile.ZipFile) -> set[str]:
    formats = set(_BUILT_IN_PERCENT)
    for each in _find_all(archive, "xl/styles.xml", "{*}numFmts/*"):
        # A % that is quoted or escaped is only a label: the cell is not multiplied by 100.
        if "%" in re.sub(r'"[^"]*"|[\\_*].', "", each.get("formatCode", "")):
            formats.add(each.get("numFmtId", ""))
    styles = _find_all(archive, "xl/styles.xml", "{*}cellXfs/*")
    return {str(i) for i, style in enumerate(styles) if style.get("numFmtId") in formats}


def _elements(sheet: IO[bytes]) -> Iterator[tuple[str, Address, Element]]:
    """A sheet's cells, dimension and merged ranges. A row or cell with no `r` follows the last."""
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
    if member not in archive.namelist():
        return []
    return ElementTree.fromstring(archive.read(member)).findall(path)


def _of_open_document(archive: zipfile.ZipFile, title: str) -> Markup:
    markup = Markup()
    xml = archive.read("content.xml")
    if not re.search(rb"percentage|rows-spanned|:formula=", xml):
        return markup
    tables = ElementTree.fromstring(xml).iterfind(".//{*}table")
    table = next(table for table in tables if _attribute(table, "name") == title)
    for rows, line in _repeated(table.findall(".//{*}table-row"), "rows"):
        for columns, cell in _repeated(list(line), "columns"):
            kind = _attribute(cell, "value-type")
            if kind == "percentage":
                markup.percent.update(product(rows, columns))
            elif not kind and _attribute(cell, "formula"):
                markup.uncalculated.update(product(rows, columns))
            span = _attribute(cell, "number-rows-spanned")
            if span:
                bottom = rows[0] + int(span) - 1
                markup.merged.append(((rows[0], columns[0]), (bottom, columns[0])))
    return markup


def _repeated(elements: list[Element], way: str) -> Iterator[tuple[range, Element]]:
    """Each with the rows, or columns, that it stands for."""
    start = 0
    for element in elements:
        end = start + int(_attribute(element, f"number-{way}-repeated") or 1)
        yield range(start, end), element
        start = end


def _attribute(element: Element, name: str) -> str:
    """In whatever namespace."""
    return next((value for key, value in element.items() if key.endswith("}" + name)), "")


def _cell(reference: str) -> Address:
    """From one like B7."""
    letters = reference.rstrip("0123456789")
    return int(reference[len(letters) :] or 1) - 1, _column(letters)


@lru_cache
def _column(letters: str) -> int:
    number = 0
    for letter in letters.replace("$", "").upper():
        number = 26 * number + ord(letter) - ord("A") + 1
    return number - 1
