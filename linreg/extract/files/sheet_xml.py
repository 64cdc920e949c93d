"""What a sheet's XML says and its cells' values do not: its size, percentages, bare formulas."""

import re
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial
from itertools import chain, product
from xml.etree import ElementTree

from linreg.errors import MAX_WORKBOOK_CELLS

Cell = tuple[int, int]  # row and column, from 0
_MERGED = rb'mergeCell ref="([A-Z]+)(\d+):([A-Z]+)(\d+)"'
_BUILT_IN_PERCENT = ("9", "10")


@dataclass
class Markup:
    percent: set[Cell] = field(default_factory=set)
    uncalculated: set[Cell] = field(default_factory=set)
    merged: list[tuple[Cell, Cell]] = field(default_factory=list)  # first and last


def too_large(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> bool:
    """Before loading: the library holds a whole sheet, empty cells included."""

    def reaches(cells: list[tuple[bytes, bytes]]) -> bool:
        letters = max((column.rjust(3, b"@") for column, _ in cells), default=b"")
        rows = max((int(row) for _, row in cells), default=0)
        return _column(letters) * rows > MAX_WORKBOOK_CELLS

    sheet = archive.open(member)
    start = sheet.read(4096)
    declared = re.findall(rb'<dimension ref="\w+:([A-Z]{1,3})(\d{1,7})"', start)
    # Formatting alone can stretch the declared size, so then look at filled cells.
    filled = rb'<c r="([A-Z]{1,3})(\d{1,7})"[^>/]*>'
    parts = chain([start], iter(partial(sheet.read, 1 << 22), b""))
    return reaches(declared) and any(reaches(re.findall(filled, part)) for part in parts)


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
    def each(member: str, path: str) -> list[ElementTree.Element]:
        present = member in archive.namelist()
        return ElementTree.fromstring(archive.read(member)).findall(path) if present else []

    sheet = next(s for s in each("xl/workbook.xml", ".//{*}sheet") if s.get("name") == title)
    links = {e.get("Id"): e.get("Target", "") for e in each("xl/_rels/workbook.xml.rels", "*")}
    xml = archive.read("xl/" + links[_attribute(sheet, "id")].removeprefix("/xl/"))
    formats = each("xl/styles.xml", "{*}numFmts/*")
    codes = {each.get("numFmtId"): each.get("formatCode", "") for each in formats}
    # A % that is quoted or escaped is only a label: the cell is not multiplied by 100.
    shares = {key for key, code in codes.items() if "%" in re.sub(r'"[^"]*"|[\\_*].', "", code)}
    styles = enumerate(style.get("numFmtId") for style in each("xl/styles.xml", "{*}cellXfs/*"))
    percent = "|".join(str(i) for i, key in styles if key in shares or key in _BUILT_IN_PERCENT)
    # Programs that cannot calculate leave no value, or a 0 and a request to calculate on opening.
    asks = re.search(rb'fullCalcOnLoad="(1|true)"', archive.read("xl/workbook.xml")) is not None
    no_value = r"(?:<v ?/>|<v></v>" + "|<v>0</v>" * asks + ")?</c>"

    def cells(pattern: str) -> set[Cell]:
        found = re.findall(rb'<c r="([A-Z]+)(\d+)"' + pattern.encode(), xml)
        return {_cell(*cell) for cell in found}

    formula = r'(?![^>]* t="str")[^>]*><f(?:[^>]*/>|[^<]*</f>)' + no_value
    return Markup(
        cells(rf'[^>]* s="(?:{percent})"') if percent else set(),
        cells(formula) if b"</f>" in xml else set(),
        [(_cell(*ends[:2]), _cell(*ends[2:])) for ends in re.findall(_MERGED, xml)],
    )


def _of_open_document(archive: zipfile.ZipFile, title: str) -> Markup:
    markup, xml = Markup(), archive.read("content.xml")
    if not re.search(rb'"percentage"|rows-spanned|:formula=', xml):
        return markup
    tables = ElementTree.fromstring(xml).iterfind(".//{*}table")
    table = next(table for table in tables if _attribute(table, "name") == title)
    for rows, line in _repeated(table.findall(".//{*}table-row"), "rows"):
        for columns, cell in _repeated(list(line), "columns"):
            kind, span = _attribute(cell, "value-type"), _attribute(cell, "number-rows-spanned")
            if kind == "percentage" or (not kind and _attribute(cell, "formula")):
                (markup.percent if kind else markup.uncalculated).update(product(rows, columns))
            if span:
                markup.merged.append(((rows[0], columns[0]), (rows[0] + int(span) - 1, columns[0])))
    return markup


def _repeated(
    elements: list[ElementTree.Element], way: str
) -> Iterator[tuple[range, ElementTree.Element]]:
    start = 0
    for element in elements:
        end = start + int(_attribute(element, f"number-{way}-repeated") or 1)
        yield range(start, end), element
        start = end


def _attribute(element: ElementTree.Element, name: str) -> str:
    return next((value for key, value in element.items() if key.endswith("}" + name)), "")


def _cell(letters: bytes, row: bytes) -> Cell:
    return int(row) - 1, _column(letters) - 1


def _column(letters: bytes) -> int:
    return sum((letter - ord("@")) * 26**i for i, letter in enumerate(reversed(letters)))
