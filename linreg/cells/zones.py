"""Timestamps that have a zone. pandas converts them, since pyarrow knows no zones on Windows."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from linreg.arrays import Ints
from linreg.cells.dates import END_DAY, FIRST_DAY

_TICKS_A_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}


def has_zone(array: pa.Array) -> bool:
    return bool(pa.types.is_timestamp(array.type) and array.type.tz)


def local_times(array: pa.Array) -> tuple[pa.Array, Ints]:
    """Return the times on the zone's own clocks, with no zone, and their offsets in seconds.

    A time outside the years that Python has takes the offset of the nearest one inside them.
    """
    unit = array.type.unit
    ticks = array.cast(pa.int64())
    seconds = ticks.fill_null(0).to_numpy() // _TICKS_A_SECOND[unit]
    seconds = seconds.clip(86_400 * FIRST_DAY, 86_400 * END_DAY)
    moments = pa.array(seconds, pa.timestamp("s", array.type.tz)).to_pandas()
    offsets = moments.dt.tz_localize(None).to_numpy("M8[s]").astype(np.intp) - seconds
    return pc.add(ticks, offsets * _TICKS_A_SECOND[unit]).cast(pa.timestamp(unit)), offsets


def zoned_text(array: pa.Array) -> pa.Array:
    """Return the timestamps as text, like 2024-01-15 09:30:00+0100."""
    local, offsets = local_times(array)
    distinct, codes = np.unique(offsets // 60, return_inverse=True)
    endings = [
        f"{'-' if own < 0 else '+'}{abs(own) // 60:02}{abs(own) % 60:02}" for own in distinct
    ]
    ending = "Z" if array.type.tz == "UTC" else pa.array(endings, pa.string()).take(codes)
    return pc.binary_join_element_wise(local.cast(pa.string()), ending, "")
