"""The one error that users see, and the limits past which they see it."""

import re
from collections.abc import Iterable

MAX_COLUMNS = 10_000
MAX_TERMS = 3_000
MAX_DEGREE = 20
MAX_MODELS = 8  # side by side
MAX_SERIES = 5_000
MAX_ROWS_AHEAD = 5_000_000
MAX_GROUPS = 1_000_000
MAX_GROUP_CELLS = 20_000_000  # groups times thetas
MAX_LINE_BYTES = 1_000_000
MAX_WORKBOOK_BYTES = 500_000_000  # unpacked
MAX_WORKBOOK_CELLS = 10_000_000
LONGEST_QUOTE = 40  # characters

_KEYWORDS = {
    "-e": "epochs=", "-f": "data=", "-l": "learning_rate=", "-t": "target=", "-x": "features=",
    "--best": "best=True", "--log-target": "log_target=True", "--robust": "robust=True",
    "--no-header": "no_header=True", "--no-intercept": "intercept=False",
    "--equal-noise": "equal_noise=True",
}  # fmt: skip
# A user's quoted text, which must stay as it is; or a flag, with any value that it is shown with.
_FLAG = (
    r"""(?<!\w)'[^']*'|"[^"]*"|(?<!\S)(?:-t/)?(?P<flag>--[a-z-]+|-[efltx])\b"""
    r"(?: (?P<value>dmy|mdy|auto|cp1252|[.,](?!\S)))?"
)


class LinregError(Exception):
    """Something the user can mend. The message names the cause and the way out."""

    @property
    def message(self) -> str:
        """Return the message as the scripts show it, naming their flags."""
        return str(self.args[0])

    def __str__(self) -> str:
        """Return the message as Python shows it, with keywords in place of flags."""
        return re.sub(_FLAG, _as_keyword, self.message)


def listing(items: list[str], most: int = 12) -> str:
    """Return the first `most` items joined by commas, and then how many more there are."""
    rest = f" and {len(items) - most:,} more" if len(items) > most else ""
    return ", ".join(items[:most]) + rest


def shortened(text: str, most: int = LONGEST_QUOTE) -> str:
    """Return the text cut to `most` characters, ending in "..." if it was longer."""
    return text if len(text) <= most else text[: most - 3] + "..."


def quoted(cell: str) -> str:
    return repr(shortened(cell))


def counted(count: int, noun: str) -> str:
    """Return a phrase like "1 row" or "2,000 rows"."""
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"


def train_again(unknown: Iterable[str]) -> LinregError:
    """Return the error for a thetas file that is too old to answer without these features."""
    return LinregError(
        f"this thetas file is too old to answer without {listing(sorted(unknown))}: "
        "give every feature, or train again"
    )


def _as_keyword(found: re.Match[str]) -> str:
    """Return a matched flag as its Python keyword. Quoted text is returned unchanged."""
    flag = found["flag"]
    if not flag:
        return found[0]
    keyword = _KEYWORDS.get(flag) or flag[2:].replace("-", "_") + "="
    return keyword + repr(found["value"]) if found["value"] else keyword
