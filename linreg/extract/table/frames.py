"""Blocks of rows, as DataFrames: joining them, and drawing a sample from them.

A block has its text columns first, as Categoricals, and then its numbers, as floats.
"""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from linreg.arrays import Mask

MOST_FRAMES = 50  # Even tiny ones take up memory, so a sample is joined once it has so many.
FEW_ROWS = 1000  # A block of up to so many rows is not worth filtering before it is joined.


def draw_sample(
    blocks: Iterable[tuple[pd.DataFrame | None, int]], rows: int, seed: int
) -> pd.DataFrame:
    """Return a uniform random sample of at most `rows` rows from all the blocks, in their own
    order.

    Each block comes with the position that its lines count from. This is reservoir sampling: the
    nth row gets the nth random key, and the smallest keys win. So one seed draws the same rows,
    however the table is cut into files and blocks.
    """
    random = np.random.default_rng(seed)
    frames: list[pd.DataFrame] = []
    starts: list[int] = []
    keys = np.zeros(0)  # of the rows in `frames`
    bar = 1.0  # only a key under this can still win

    def keep_the_winners() -> None:
        nonlocal frames, starts, keys, bar
        frames = [join_frames(frames, starts)]
        starts = [0]
        if len(keys) > rows:
            bar = np.partition(keys, rows)[rows]  # the smallest key that loses
            wins = keys < bar
            frames = [take_rows(frames[0], wins)]
            keys = keys[wins]

    for frame, start in blocks:
        if frame is None:
            continue
        new_keys = random.random(len(frame))
        if bar < 1 and len(frame) > FEW_ROWS:
            may_win = new_keys < bar
            frame = take_rows(frame, may_win)
            new_keys = new_keys[may_win]
        frames.append(frame)
        starts.append(start)
        keys = np.append(keys, new_keys)
        # Joining is slow, so let the losers pile up first.
        if len(keys) > 2 * rows or len(frames) > MOST_FRAMES:
            keep_the_winners()
    if not frames:
        return pd.DataFrame()
    keep_the_winners()
    return frames[0]


def thinned(frame: pd.DataFrame, stride: int) -> pd.DataFrame:
    """Return a DataFrame with one row, at random, from each run of `stride` rows.

    A shorter run at the end may give none. Fixed steps could follow a cycle.
    """
    if stride == 1:
        return frame
    starts = np.arange(0, len(frame), stride)
    rows = starts + np.random.default_rng(len(frame)).integers(stride, size=len(starts))
    return frame.take(rows[rows < len(frame)])


def join_frames(frames: Iterable[pd.DataFrame | None], starts: Iterable[int] = ()) -> pd.DataFrame:
    """Return the blocks concatenated into one DataFrame, with each one's start added
    to its index.
    """
    parts = [frame for frame in frames if frame is not None]
    starts = list(starts) or [0] * len(parts)
    index = np.concatenate(
        [part.index.to_numpy() + start for part, start in zip(parts, starts, strict=True)]
    )
    if len(parts) == 1:
        return parts[0].set_axis(index)

    text = _text_columns(parts[0])
    numeric = slice(len(text), None)
    numeric_parts = (part.iloc[:, numeric] if text else part for part in parts)
    numbers = np.hstack([part.to_numpy().T for part in numeric_parts])  # (columns, rows)
    frame = pd.DataFrame(numbers.T, index, parts[0].columns[numeric], copy=False)
    if not text:
        return frame
    categories = {}
    for name in text:
        categories[name] = _join_categories([part[name].array for part in parts])
    return pd.concat([pd.DataFrame(categories, index), frame], axis=1)


def _join_categories(parts: list[Any]) -> Any:
    """Return several Categoricals concatenated into one, although their categories differ."""
    # Lay their categories end to end, point the codes into that, and then merge the repeats.
    categories = np.concatenate([part.categories.to_numpy(object) for part in parts])
    sizes = [len(part.categories) for part in parts]
    starts = np.cumsum([0, *sizes[:-1]])
    codes = np.concatenate([part.codes + start for part, start in zip(parts, starts, strict=True)])
    recodes, levels = pd.factorize(categories)
    return pd.Categorical.from_codes(recodes[codes], pd.Index(levels, dtype=object), validate=False)


def take_rows(frame: pd.DataFrame, rows: Mask) -> pd.DataFrame:
    """Return a copy of the flagged rows, in which text columns keep only the categories still in
    use.
    """
    part = frame[rows].copy()
    for name in _text_columns(frame):
        column: Any = part[name].array
        present, codes = np.unique(column.codes, return_inverse=True)
        part[name] = pd.Categorical.from_codes(codes, column.categories[present], validate=False)
    return part


def _text_columns(frame: pd.DataFrame) -> list[Any]:
    return [name for name, dtype in frame.dtypes.items() if dtype.kind != "f"]
