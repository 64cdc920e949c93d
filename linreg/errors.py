"""The one error that users see, and the limits past which they see it."""

from collections.abc import Iterable

MAX_COLUMNS = 10_000
MAX_TERMS = 3_000
MAX_DEGREE = 20
MAX_GROUPS = 1_000_000
MAX_GROUP_CELLS = 20_000_000  # groups times thetas
MAX_LINE_BYTES = 1_000_000
MAX_WORKBOOK_BYTES = 500_000_000  # unpacked
MAX_WORKBOOK_CELLS = 10_000_000


class LinregError(Exception):
    """Something the user can mend. The message names the cause and the way out."""


def listing(items: list[str], most: int = 12) -> str:
    """Join names for a message, without letting it run on."""
    rest = f" and {len(items) - most:,} more" if len(items) > most else ""
    return ", ".join(items[:most]) + rest


def quoted(cell: str) -> str:
    return repr(cell if len(cell) <= 40 else cell[:37] + "...")


def train_again(unknown: Iterable[str]) -> LinregError:
    return LinregError(
        f"this thetas file is too old to answer without {listing(sorted(unknown))}: "
        "give every feature, or train again"
    )
