"""Columns of cells to CSV that a spreadsheet opens as it is, and runs none of."""

from collections.abc import Iterable, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from linreg.cells.arrays import Floats, buffers

_STARTS_FORMULA = r"^(\s*[=+\-@＝＋－＠]|[\t\r])"
_SIGNED_NUMBER = r"^\s*(-|[+-]\s*\p{Sc}?\s*\.?\d[\d.,' ]*([eE][+-]?\d+)?\s*[\pL\p{Sc}%]*)\s*$"
# A spreadsheet set to another separator starts a cell here, whatever the quotes say.
_HIDDEN_FORMULA = r"([;,\t\r\n])([=@]|[+-][\pL(])"
_PLAIN_NUMBER = b"0123456789."
EXACT_INTEGERS = 2.0**53


def csv_lines(
    cells: Sequence[pa.Array], numbers: Iterable[Floats], sep: str, mark: str, decimals: int | None
) -> bytearray:
    """The cells as they were, then the numbers, empty where they are not finite."""
    columns = [_safe(column, sep) for column in cells]
    columns += [_written(values, mark, decimals) for values in numbers]
    # Each line ends in a separator, which then turns into the line end.
    starts, data = buffers(pc.binary_join_element_wise(*columns, "", sep, null_handling="replace"))
    lines = bytearray(data)
    np.frombuffer(lines, np.uint8)[starts[1:] - 1] = ord("\n")
    return lines


def _safe(cells: pa.Array, sep: str) -> pa.Array:
    """Quoted as needed, with an apostrophe before text that would run. -5 is no such text."""
    others = buffers(cells)[1].tobytes().translate(None, _PLAIN_NUMBER)
    signed = any(sign in others for sign in b"=+-@\t\r\xef")  # 0xEF starts the full-width signs
    if signed and not _all_numbers(cells, others):
        starts = pc.match_substring_regex(cells, _STARTS_FORMULA)
        runs = pc.and_not(starts, pc.match_substring_regex(cells, _SIGNED_NUMBER))
        cells = pc.if_else(runs, pc.binary_join_element_wise("'", cells, ""), cells)
        cells = pc.replace_substring_regex(cells, _HIDDEN_FORMULA, r"\1'\2")
    if not any(special.encode() in others for special in (sep, '"', "\r", "\n")):
        return cells
    needs = pc.match_substring_regex(cells, rf'["\r\n\x{ord(sep):02x}]')
    inside = pc.replace_substring(cells, '"', '""')
    return pc.if_else(needs, pc.binary_join_element_wise('"', inside, '"', ""), cells)


def _all_numbers(cells: pa.Array, others: bytes) -> bool:
    try:
        return not others.strip(b"-") and bool(cells.cast(pa.float64()))
    except pa.ArrowInvalid:
        return False


def _written(values: Floats, mark: str, decimals: int | None) -> pa.Array:
    missing = ~np.isfinite(values)
    with np.errstate(all="ignore"):
        scaled = np.rint(np.where(missing, 0, values) * 10.0 ** (decimals or 0))
    if decimals is None or abs(scaled).max(initial=0) > EXACT_INTEGERS:
        return pc.replace_substring(pa.array(values, mask=missing).cast(pa.string()), ".", mark)
    # Whole numbers turn into text several times faster than floats do.
    text = pa.array(abs(scaled).astype(np.int64), mask=missing).cast(pa.string())
    if (abs(scaled) < 10.0**decimals).any():
        text = pc.ascii_lpad(text, decimals + 1, "0")
    text = pc.binary_replace_slice(text, -decimals, -decimals, mark)
    if (negative := scaled < 0).any():
        signs = pa.array(["", "-"]).take(negative.view(np.int8))
        text = pc.binary_join_element_wise(signs, text, "")
    return text
