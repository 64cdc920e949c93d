"""Apply the number grammar to a whole column of text at array speed.

"$10,300" and "$25,999" have one shape, "$11,111", and the grammar need only read that. It
leaves a stencil that says which bytes to keep, which is laid over all cells of that shape.
"""

from functools import lru_cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from linreg.arrays import Floats, Ints, Mask, buffers
from linreg.cells.numbers import CURRENCY_WORDS, MISSING, find_number, plain_digits
from linreg.extract.columns.forms import MONTH_NAME, form

_DROP, _COPY = 0, 1  # any other byte of a stencil is written as it is
Bytes = NDArray[np.uint8]
# With this many shapes, it pays to weed out plain text before the grammar sees it.
MANY_SHAPES = 300
# Up to this many zeros in a row, as in 50000, become 1. More only make another shape.
ZEROS_BLURRED = 4
_CURRENCY = rf"\pL{{0,3}}\$|{CURRENCY_WORDS.replace(' ', '|')}|euro|dollar|rupee"
# In RE2's syntax, for pyarrow: \pL is a letter, and \PL is anything else.
_MAY_BE_MORE_THAN_TEXT = "(?i)" + "|".join(
    (
        rf"^\s*({MISSING})?\s*$",  # empty or missing
        r"[^ -~]",  # other scripts' letters are left to the grammar
        rf"^\PL*({_CURRENCY})?s?\PL*\d",  # a digit with no word before it but a currency
        rf"{MONTH_NAME}.*\d|\d.*{MONTH_NAME}",
        r"\d[-/.:]\d",  # a date or a time
        r"^[\d .-]*\pL+[ ./-]+(de )?\d",  # a month in another language
        r"q\d.\d",  # a quarter
        r"\$.*-|-.*\$",  # an accountant's zero
    )
)


def shapes(cells: pa.StringArray) -> tuple[Ints, list[str]]:
    """Return an integer code for each cell, and the list of distinct shapes that the codes index.

    A shape is a cell's text with most digits made 1, so that "$10,300" gives "$11,111". If there
    are many shapes, all those of plain text share the one shape "text".
    """
    offsets, data = buffers(cells)
    # Here and in `values`, multiplying by a mask does the work of np.where without branching.
    blurred = data - (data - ord("1")) * _digits_to_blur(offsets, data)
    encoded = _strings(offsets, blurred).dictionary_encode()
    codes = encoded.indices.to_numpy().astype(np.intp)
    found = encoded.dictionary
    if len(found) < MANY_SHAPES:
        return codes, found.to_pylist()
    kept = pc.match_substring_regex(found, _MAY_BE_MORE_THAN_TEXT).to_numpy(False)
    recode = np.cumsum(kept) * kept  # all plain text shares the code 0
    return recode[codes], ["text", *found.filter(kept).to_pylist()]


def _digits_to_blur(offsets: NDArray[np.int32], data: Bytes) -> Mask:
    """Return a flag for each byte of the cells' text: whether it is a digit to replace by "1".

    That makes cells like $10,300 and $25,999 alike. Leading zeros and the digits in units are not
    flagged, since they affect the reading, and nor is the end of a long run of zeros.
    """
    continues_cell = np.ones(len(data) + 1, bool)
    continues_cell[offsets] = False
    continues_cell = continues_cell[1:-1]  # for each byte but the first

    # Bytes wrap round below zero, so one comparison tests both ends of a range.
    digit = data - ord("0") < 10
    # From f to z, which leaves out the e of 1e5. The bit 0x20 makes a letter lower case.
    letter = (data | 0x20) - ord("f") <= ord("z") - ord("f")

    blur: Mask = digit & (data != ord("0"))
    blur[1:] &= ~(continues_cell & letter[:-1])  # the 2 of m2
    before_slash = np.flatnonzero(letter[:-1] & (data[1:] == ord("/")))
    after_slash = before_slash[:, None] + [2, 3, 4]  # the 100 of l/100km
    blur[np.minimum(after_slash, len(data) - 1)] = False

    later_digit = continues_cell & digit[1:]
    for _ in range(ZEROS_BLURRED):  # a zero after a blurred digit is no leading zero
        blur[1:] |= blur[:-1] & later_digit
    return blur


def values(cells: pa.StringArray, codes: Ints, examples: list[str], mark: str) -> Floats:
    """Return each cell's number under this decimal mark, or NaN where it has none."""
    if not examples:
        return np.zeros(0)
    read = [_stencil(example, mark) for example in examples]
    stencils, factors = zip(*read, strict=True)
    bytes_kept = [len(stencil) - stencil.count(_DROP) for stencil in stencils]
    lengths = np.array(bytes_kept, np.int32)[codes]
    offsets = np.zeros(len(codes) + 1, np.int32)
    np.cumsum(lengths, out=offsets[1:])

    # What is no number has an empty stencil. Without those cells, the two line up byte for byte.
    data = _bytes_of(cells if lengths.all() else cells.filter(lengths > 0))
    stencil = _bytes_of(pa.array(stencils, pa.binary()).take(codes))
    digits = stencil + (data - _COPY) * (stencil == _COPY)
    digits = digits.compress(stencil != _DROP)

    valid = np.packbits(lengths > 0, bitorder="little")
    numbers = _strings(offsets, digits, valid).cast(pa.float64())
    with np.errstate(over="ignore"):
        scaled: Floats = numbers.to_numpy(False) * np.array(factors)[codes]
    return scaled


def _bytes_of(cells: pa.Array) -> Bytes:
    _, data = buffers(cells)
    return data


def _strings(offsets: NDArray[np.int32], data: Bytes, valid: Bytes | None = None) -> pa.Array:
    """Return a pyarrow array of text over these buffers.

    `valid` has a bit for each cell, 0 if null.
    """
    parts = [None if part is None else pa.py_buffer(part) for part in (valid, offsets, data)]
    return pa.Array.from_buffers(pa.string(), len(offsets) - 1, parts)


@lru_cache(maxsize=1 << 12)
def _stencil(cell: str, mark: str) -> tuple[bytes, float]:
    """Return a byte pattern that turns cells like this one into plain digits, and a multiplier.

    The pattern has a byte for each of the cell's: 0 to drop it, 1 to copy it, or else its
    replacement. The multiplier gives the number its sign and any scale, as the k of 100k does. A
    cell that is no number under this decimal mark gives empty bytes and NaN.
    """
    number = find_number(cell) if form(cell).kind == "number" else None
    if not number or mark not in number.marks:
        return b"", np.nan
    end = number.start + len(number.digits)
    written = cell[number.start : end]
    plain = plain_digits(number.digits, mark)

    stencil = bytearray(_dropping(cell[: number.start]))
    for old, new in zip(written, plain, strict=True):
        if old == new:
            stencil.append(_COPY)
        else:  # `new` is one byte or none, and `old` may be several
            stencil += new.encode() + _dropping(old)[len(new) :]
    stencil += _dropping(cell[end:])
    return bytes(stencil), number.factor


def _dropping(text: str) -> bytes:
    return bytes([_DROP]) * len(text.encode())
