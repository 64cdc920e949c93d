"""Short names for the arrays that the modules pass around."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.intp]
Mask = NDArray[np.bool_]
Exact = NDArray[np.object_]  # of Fractions

EPSILON = float(np.finfo(float).eps)


def buffers(cells: Any) -> tuple[NDArray[np.int32], NDArray[np.uint8]]:
    """Return the byte offsets of a pyarrow text array's cells, and the bytes of all the cells.

    There is one more offset than cells, and the first is 0.
    """
    _, offsets, data = cells.buffers()
    skipped = 4 * cells.offset  # a slice shares its parent's buffers; an int32 has 4 bytes
    starts = np.frombuffer(offsets, np.int32, count=len(cells) + 1, offset=skipped)
    all_bytes = np.frombuffer(data or b"", np.uint8)
    return starts - starts[0], all_bytes[starts[0] : starts[-1]]
