"""Blocks of rows, as DataFrames: joining them, and drawing a sample from them."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from linreg.cells.arrays import Mask


def draw_sample(
    blocks: Iterable[tuple[pd.DataFrame | None, int]], rows: int, seed: int
) -> pd.DataFrame:
    """A reservoir sample, from blocks that each come with the position that its lines count from.

    The nth row gets the nth random key, and the smallest keys win. So one seed draws the same
    rows, however the table is cut into files and blocks.
    """
    random = np.random.default_rng(seed)
    frames: list[pd.DataFrame] = []
    keys = np.zeros(0)
    bar = 1.0  # that a key must be under

    def keep_the_winners() -> None:
        nonlocal frames, keys, bar
        frames = [join_frames(frames)]
        if len(keys) > rows:
            bar = np.partition(keys, rows)[rows]
            frames = [take_rows(frames[0], keys < bar)]
            keys = keys[keys < bar]

    for frame, start in blocks:
        if frame is None:
            continue
        own = random.random(len(frame))
        if bar < 1:
            frame = take_rows(frame, own < bar)
        frames.append(frame.set_axis(frame.index + start))
        keys = np.append(keys, own[own < bar])
        if len(keys) > 2 * rows:
            keep_the_winners()
    if not frames:
        return pd.DataFrame()
    keep_the_winners()
    return frames[0]


def join_frames(frames: Iterable[pd.DataFrame | None], starts: Iterable[int] = ()) -> pd.DataFrame:
    """Blocks as one. Each has categories of its own."""
    parts = [frame for frame in frames if frame is not None]
    shifts = list(starts) or [0] * len(parts)
    index = np.concatenate([f.index.to_numpy() + s for f, s in zip(parts, shifts, strict=True)])
    if len(parts) == 1:
        return parts[0].set_axis(index)
    text = [name for name, kind in parts[0].dtypes.items() if kind.kind != "f"]
    numeric = (frame.iloc[:, len(text) :] if text else frame for frame in parts)
    numbers = np.hstack([frame.to_numpy().T for frame in numeric])
    frame = pd.DataFrame(numbers.T, index, parts[0].columns[len(text) :], copy=False)
    categories = {name: _join_categories([frame[name].array for frame in parts]) for name in text}
    return pd.concat([pd.DataFrame(categories, index), frame], axis=1) if text else frame


def _join_categories(parts: list[Any]) -> Any:
    categories = np.concatenate([part.categories.to_numpy(object) for part in parts])
    recodes, levels = pd.factorize(categories)
    starts = np.cumsum([0, *(len(part.categories) for part in parts)])
    codes = np.concatenate([part.codes + start for part, start in zip(parts, starts, strict=False)])
    return pd.Categorical.from_codes(recodes[codes], pd.Index(levels, dtype=object), validate=False)


def take_rows(frame: pd.DataFrame, rows: Mask) -> pd.DataFrame:
    """These rows, with only their own categories."""
    part = frame[rows].copy()
    for name in (name for name, kind in frame.dtypes.items() if kind.kind != "f"):
        column: Any = part[name].array
        present, codes = np.unique(column.codes, return_inverse=True)
        part[name] = pd.Categorical.from_codes(codes, column.categories[present], validate=False)
    return part
