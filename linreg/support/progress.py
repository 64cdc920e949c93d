"""A progress bar for long work. The scripts turn it on, when there is a terminal to show it."""

from collections.abc import Iterable
from typing import TypeVar

T = TypeVar("T")
shown = False


def progress(items: Iterable[T], doing: str, total: int | None, unit: str) -> Iterable[T]:
    if not shown or (total is not None and total < 2):
        return items
    from tqdm import tqdm

    return tqdm(items, doing, total, leave=False, delay=1, unit=f" {unit}")
