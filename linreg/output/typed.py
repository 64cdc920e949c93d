"""What the workbook and Parquet writers share: which cells are numbers, and a spool
for the blocks.
"""

import pickle
from collections.abc import Iterator
from typing import IO, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from linreg.arrays import Floats
from linreg.cells.kept import Kept

SURE_DIGITS = 15  # This many digits survive in a float, and in a spreadsheet.
# This matches text that a number would show exactly. 007 and 1.10 may be a code and a version.
_AS_SHOWN = r"^(0|-?(0\.[0-9]*[1-9]|[1-9][0-9]*(\.[0-9]*[1-9])?))$"


def numbers_in(column: Kept, mark: str) -> Floats:
    """Return a float for each cell that is to be written as a number, and NaN for every other cell.

    A cell's number is the one that the model read from it. Failing that, in a source without types
    such as CSV, it is the cell's text if a float prints as exactly that, with `mark` as the decimal
    mark. So 1.5 is a number, but 007 and 1.10 are not.

    A number whose absolute value is 10^15 or more gives NaN, since it could lose digits.
    """
    numbers = column.numbers
    if numbers is None:
        numbers = np.full(len(column.text), np.nan)
    numbers = np.where(abs(numbers) < 10.0**SURE_DIGITS, numbers, np.nan)
    unread = np.isnan(numbers)
    if column.typed is None and unread.any():
        numbers[unread] = _as_shown(column.text.filter(unread), mark)
    return np.asarray(numbers)


def _as_shown(text: pa.Array, mark: str) -> Floats:
    """Return each cell's number if it would be displayed as exactly that text,
    and otherwise NaN.
    """
    if mark != ".":
        text = pc.replace_substring(pc.replace_substring(text, ".", "x"), mark, ".")
    plain = pc.if_else(pc.match_substring_regex(text, _AS_SHOWN), text, None)
    numbers = np.array(plain.cast(pa.float64()).to_numpy(False))
    long = np.flatnonzero(pc.binary_length(plain).to_numpy(False) > SURE_DIGITS)
    shown = pa.array(numbers[long]).cast(pa.string())
    is_exact = pc.equal(shown, plain.take(long)).to_numpy(False)
    numbers[long[~is_exact]] = np.nan
    return numbers


class Spool:
    """A temporary file in which blocks wait until all have been seen, and from which they are read
    back.
    """

    def __init__(self, file: IO[bytes]) -> None:
        self.file = file
        self.count = 0

    def add(self, block: Any) -> None:
        pickle.dump(block, self.file, pickle.HIGHEST_PROTOCOL)
        self.count += 1

    def __iter__(self) -> Iterator[Any]:
        self.file.seek(0)
        return (pickle.load(self.file) for _ in range(self.count))
