"""Apply the number grammar to a whole column of text at array speed.

"$10,300" and "$25,999" have one shape, "$11,111", and the grammar need only read that. It
leaves a stencil that says which bytes to keep, which is laid over all cells of that shape.
"""

from functools import lru_cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from linreg.cells.arrays import Floats, Ints, buffers
from linreg.cells.numbers import CURRENCY_WORDS, MISSING, find_number, plain_digits
from linreg.extract.columns.forms import MONTH_NAME, form

_DROP, _COPY = 0, 1  # any other byte of a stencil is written as it is
Bytes = NDArray[np.uint8]
MANY_SHAPES = 300
# Whatever does not match is plain text. Other scripts' letters are left to the grammar.
_MAY_BE_MORE = (
    rf"(?i)^\s*({MISSING})?\s*$|[^ -~]|^\PL*(\pL{{0,3}}\$|{CURRENCY_WORDS.replace(' ', '|')}"
    rf"|euro|dollar|rupee)?s?\PL*\d|{MONTH_NAME}.*\d|\d.*{MONTH_NAME}|\d[-/.:]\d|q\d.\d|\$.*-|-.*\$"
)


def shapes(cells: pa.StringArray) -> tuple[Ints, list[str]]:
    """Each cell's shape as a code, and the shapes."""
    offsets, data = buffers(cells)
    # Digits become 1, except those that the grammar looks at: leading zeros, and those in units.
    follows = np.ones(len(data) + 1, bool)
    follows[offsets] = False
    follows = follows[1:-1]
    digit, letter = data - ord("0") < 10, (data | 32) - ord("f") < 21  # not the e of 1e5
    blurred = digit & (data != ord("0"))
    blurred[1:] &= ~(follows & letter[:-1])  # m2
    per = np.flatnonzero(letter[:-1] & (data[1:] == ord("/")))  # l/100km
    blurred[np.minimum(per[:, None] + [2, 3, 4], len(data) - 1)] = False
    inside = follows & digit[1:]
    for _ in range(4):
        blurred[1:] |= blurred[:-1] & inside
    encoded = _strings(offsets, data - (data - ord("1")) * blurred).dictionary_encode()
    codes, found = encoded.indices.to_numpy().astype(np.intp), encoded.dictionary
    if len(found) < MANY_SHAPES:
        return codes, found.to_pylist()
    kept = pc.match_substring_regex(found, _MAY_BE_MORE).to_numpy(False)
    return (np.cumsum(kept) * kept)[codes], ["text", *found.filter(kept).to_pylist()]


def values(cells: pa.StringArray, codes: Ints, examples: list[str], mark: str) -> Floats:
    """Each cell's number under this decimal mark, or NaN."""
    if not examples:
        return np.zeros(0)
    stencils, factors = zip(*(_stencil(example, mark) for example in examples), strict=True)
    kept = [len(stencil) - stencil.count(_DROP) for stencil in stencils]
    lengths = np.array(kept, np.int32)[codes]
    offsets = np.zeros(len(codes) + 1, np.int32)
    np.cumsum(lengths, out=offsets[1:])
    data = buffers(cells if lengths.all() else cells.filter(lengths > 0))[1]
    stencil = buffers(pa.array(stencils, pa.binary()).take(codes))[1]
    digits = (stencil + (data - _COPY) * (stencil == _COPY)).compress(stencil != _DROP)
    numbers = _strings(offsets, digits, valid=np.packbits(lengths > 0, bitorder="little"))
    with np.errstate(over="ignore"):
        scaled: Floats = numbers.cast(pa.float64()).to_numpy(False) * np.array(factors)[codes]
    return scaled


def _strings(offsets: NDArray[np.int32], data: Bytes, valid: Bytes | None = None) -> pa.Array:
    parts = [None if part is None else pa.py_buffer(part) for part in (valid, offsets, data)]
    return pa.Array.from_buffers(pa.string(), len(offsets) - 1, parts)


@lru_cache(maxsize=1 << 12)
def _stencil(cell: str, mark: str) -> tuple[bytes, float]:
    number = find_number(cell) if form(cell).kind == "number" else None
    if not number or mark not in number.marks:
        return b"", np.nan
    end = number.start + len(number.digits)
    middle = b"".join(
        bytes([_COPY]) if old == new else new.encode().ljust(len(old.encode()), bytes([_DROP]))
        for old, new in zip(
            cell[number.start : end], plain_digits(number.digits, mark), strict=True
        )
    )
    before, after = (bytes(len(part.encode())) for part in (cell[: number.start], cell[end:]))
    return before + middle + after, number.factor
