"""Write columns as CSV that a spreadsheet opens correctly, and in which it runs no cell as a
formula.
"""

from collections.abc import Iterable, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from linreg.arrays import Floats, buffers

_STARTS_FORMULA = r"^(\s*[=+\-@＝＋－＠]|[\t\r])"
# Harmless, though they start so: a lone -, and the likes of -5, +1.2e3, -$1,200 and -3 kg.
_SIGNED_NUMBER = r"^\s*(-|[+-]\s*\p{Sc}?\s*\.?\d[\d.,' ]*([eE][+-]?\d+)?\s*[\pL\p{Sc}%]*)\s*$"
# A spreadsheet set to another separator starts a cell here, whatever the quotes say.
_HIDDEN_FORMULA = r"([;,\t\r\n])([=@]|[+-][\pL(])"
_PLAIN_NUMBER = b"0123456789."
_FORMULA_BYTES = b"=+-@\t\r\xef"  # 0xEF starts the full-width signs
EXACT_INTEGERS = 2.0**53  # a float holds every whole number up to this


def csv_lines(
    cells: Sequence[pa.Array], numbers: Iterable[Floats], sep: str, mark: str, decimals: int | None
) -> bytearray:
    """Return the CSV lines for some rows: their own cells, then the numbers, which are empty if not
    finite.
    """
    columns = [_safe(column, sep) for column in cells]
    columns += [_numbers_as_text(values, mark, decimals) for values in numbers]
    # Each line ends in a separator, which then turns into the line end.
    joined = pc.binary_join_element_wise(*columns, "", sep, null_handling="replace")
    starts, data = buffers(joined)
    lines = bytearray(data)
    ends = starts[1:] - 1
    np.frombuffer(lines, np.uint8)[ends] = ord("\n")
    return lines


def _safe(cells: pa.Array, sep: str) -> pa.Array:
    """Return the cells quoted where needed, with an apostrophe before any that would run as a
    formula.

    A signed number like -5 is left alone.
    """
    # Most columns need neither, which one look at their bytes shows sooner than any pattern.
    _, data = buffers(cells)
    non_digits = data.tobytes().translate(None, delete=_PLAIN_NUMBER)
    has_signs = any(sign in non_digits for sign in _FORMULA_BYTES)
    may_run = has_signs and not _all_numbers(cells, non_digits)
    has_specials = any(special.encode() in non_digits for special in (sep, '"', "\r", "\n"))
    if not (may_run or has_specials):
        return cells
    encoded = cells.dictionary_encode()  # Text repeats, and a pattern costs far more than a hash.
    texts = _disarm_formulas(encoded.dictionary) if may_run else encoded.dictionary
    return (_quote(texts, sep) if has_specials else texts).take(encoded.indices)


def _all_numbers(cells: pa.Array, non_digits: bytes) -> bool:
    """Return whether every cell is a plain number.

    `non_digits` has their bytes besides digits and dots.
    """
    if non_digits.strip(b"-"):
        return False
    try:
        cells[:1].cast(pa.float64())  # first, since a cast is slow to fail on a column of dates
        cells.cast(pa.float64())  # 1-2 has only a number's characters, but is a formula
    except pa.ArrowInvalid:
        return False
    return True


def _disarm_formulas(cells: pa.Array) -> pa.Array:
    """Return the cells with an apostrophe before anything that a spreadsheet would run as a
    formula.
    """
    starts_formula = pc.match_substring_regex(cells, _STARTS_FORMULA)
    is_number = pc.match_substring_regex(cells, _SIGNED_NUMBER)
    would_run = pc.and_not(starts_formula, is_number)
    cells = pc.if_else(would_run, pc.binary_join_element_wise("'", cells, ""), cells)
    return pc.replace_substring_regex(cells, _HIDDEN_FORMULA, r"\1'\2")


def _quote(cells: pa.Array, sep: str) -> pa.Array:
    needs_quotes = pc.match_substring_regex(cells, rf'["\r\n\x{ord(sep):02x}]')
    inside = pc.replace_substring(cells, '"', '""')
    quoted = pc.binary_join_element_wise('"', inside, '"', "")
    return pc.if_else(needs_quotes, quoted, cells)


def _numbers_as_text(values: Floats, mark: str, decimals: int | None) -> pa.Array:
    """Return the numbers as text with this decimal mark and so many decimals, and null where not
    finite.
    """
    missing = ~np.isfinite(values)
    with np.errstate(all="ignore"):
        shift = 10.0 ** (decimals or 0)
        scaled = np.rint(np.where(missing, 0, values) * shift)
    if decimals is None or abs(scaled).max(initial=0) > EXACT_INTEGERS:
        text = pa.array(values, mask=missing).cast(pa.string())
        return pc.replace_substring(text, ".", mark)

    # Whole numbers turn into text several times faster than floats do.
    # With two decimals, 0.05 is written as 5, padded to 005, and then given its mark.
    text = pa.array(abs(scaled).astype(np.int64), mask=missing).cast(pa.string())
    if (abs(scaled) < shift).any():
        text = pc.ascii_lpad(text, decimals + 1, "0")
    text = pc.binary_replace_slice(text, -decimals, -decimals, mark)
    negative = scaled < 0
    if negative.any():
        signs = pa.array(["", "-"]).take(negative.view(np.int8))
        text = pc.binary_join_element_wise(signs, text, "")
    return text
