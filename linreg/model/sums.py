"""Cross-products as the thetas file keeps them: a symmetric matrix, packed into text."""

import zlib
from binascii import a2b_base64, b2a_base64

import numpy as np

from linreg.arrays import Floats
from linreg.errors import LinregError

BYTES = 8  # in a float64
DAMAGED = "the thetas file is damaged (sums.products): train again"


def packed(matrix: Floats) -> str:
    """Return a symmetric matrix's lower triangle as compressed base-64 text.

    The first bytes of all the numbers come first, and so on, which compresses better.
    """
    triangle = matrix[np.tri(len(matrix), dtype=bool)].astype("<f8")
    by_byte = triangle.view(np.uint8).reshape(-1, BYTES).T
    return b2a_base64(zlib.compress(by_byte.tobytes(), level=1), newline=False).decode()


def unpacked(text: str, size: int) -> Floats:
    """Return the (size, size) symmetric matrix in this packed text.

    Damaged text raises LinregError.
    """
    lower = np.tri(size, dtype=bool)
    length = BYTES * size * (size + 1) // 2
    try:
        data = zlib.decompressobj().decompress(a2b_base64(text), length + 1)
        by_byte = np.frombuffer(data, np.uint8).reshape(BYTES, length // BYTES)
    except (zlib.error, ValueError):
        raise LinregError(DAMAGED) from None
    triangle = by_byte.T.copy().view("<f8").ravel()
    if not np.isfinite(triangle).all():
        raise LinregError(DAMAGED)
    matrix = np.empty((size, size))
    matrix[lower] = triangle
    matrix.T[lower] = triangle
    return matrix
