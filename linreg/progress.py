"""Progress bars for long work. There are none unless a script has set `bar`."""

from collections.abc import Callable, Iterable
from typing import Any, TypeVar

T = TypeVar("T")
bar: Callable[..., Iterable[Any]] | None = None  # with tqdm's arguments


def progress(items: Iterable[T], doing: str, total: int | None, unit: str) -> Iterable[T]:
    """Return the same items, behind a progress bar if the scripts have set one."""
    if bar is None or (total is not None and total < 2):
        return items
    return bar(items, desc=doing, total=total, unit=f" {unit}")
