"""Ways of writing numbers that only a whole column can show to be numbers.

| Notation | Cells | Are read as |
|---|---|---|
| mm:ss | 1:02:30 and 59:00 | Hours. With two parts, a cell is minutes and seconds. |
| h:mm | 7:45 | Hours. |
| years | 2016-17 | The first year. |
| ledger | 27.39 Cr and 5.00 Dr | Dr is negative. |
| scale | 1 - Not at all, among 2 and 3 | The number. |
"""

import re
from typing import Literal

Notation = Literal["", "mm:ss", "h:mm", "years", "ledger", "scale"]
# This is what one cell suggests. A ledger needs both a credit and a debit, since Cr alone is crore.
Hint = Literal["", "mm:ss", "h:mm", "years", "credit", "debit", "scale"]
CLOCKS = ("mm:ss", "h:mm")
WHOLE_CELLS = (*CLOCKS, "years")  # Their values are more than one run of digits.

_CLOCK = r"(\d{1,9}):([0-5]\d)(?::([0-5]\d))?(?:[.,](\d+))?"
_YEARS = r"([12]\d{3}) ?[-–/] ?(\d\d|\d{4})"
_SIDE = r"(?i)(?<=[\d\s])\(?([cd])r\.?\)?\s*$"
_LABEL = r"\s*-?\d{1,2}((?:\s*[-–—=:(]\s*|[.)]\s+)[^\W\d]\D*)"


def hint_of(text: str) -> Hint:
    """Return the name of the special notation that one cell suggests, or "" if it suggests none.

    The names are "h:mm" for 7:45, "mm:ss" for 59:00 or 1:02:30, "years" for 2016-17, "credit" for
    5.00 Cr, "debit" for 5.00 Dr, and "scale" for "1 - Not at all".
    """
    text = text.strip()
    if text[:1].isalpha() and text[-1].isdigit():  # A code like "a12" is spared the patterns.
        return ""
    if clock := re.fullmatch(_CLOCK, text):
        first, _, seconds, fraction = clock.groups()
        return "mm:ss" if seconds or fraction or int(first) > 24 else "h:mm"
    if first_year(text):
        return "years"
    if side := re.search(_SIDE, text):
        return "credit" if side[1] in "Cc" else "debit"
    return "scale" if re.fullmatch(_LABEL, text) else ""


def hours(text: str, notation: str) -> float | None:
    """Return a time like 1:02:30 in hours, or None. The notation says what 59:00 means."""
    clock = re.fullmatch(_CLOCK, text.strip())
    if not clock:
        return None
    *written, fraction = clock.groups()
    parts = [float(part) for part in written if part]
    parts[-1] += float(f"0.{fraction or 0}")
    if len(parts) == 2 and notation == "mm:ss":
        parts.insert(0, 0)
    return sum(part / 60**place for place, part in enumerate(parts))


def as_clock(value: float, notation: str) -> str:
    """Return a number of hours as text like 1:02:30 or 7:45, in this notation."""
    sign = "-" if value < 0 else ""
    sixties, last = divmod(round(abs(value) * (3600 if notation == "mm:ss" else 60)), 60)
    if notation == "mm:ss" and sixties >= 60:
        return f"{sign}{sixties // 60}:{sixties % 60:02}:{last:02}"
    return f"{sign}{sixties}:{last:02}"


def first_year(text: str) -> float | None:
    """Return the first year of a season like 2016-17, or None if it is no year and the next."""
    years = re.fullmatch(_YEARS, text.strip())
    return float(years[1]) if years and str(int(years[1]) + 1).endswith(years[2]) else None


def without_mark(text: str, notation: str) -> tuple[str, int]:
    """Return a cell's text without the words that its notation adds, and a sign of 1 or -1.

    A "ledger" cell loses its Cr or Dr, and a "scale" cell like "1 - Not at all" loses its label.
    Any other is unchanged. The sign is -1 only for a ledger's Dr. Spaces take the place of each
    byte that goes, so that the digits stay where they were.
    """
    if notation == "ledger" and (side := re.search(_SIDE, text)):
        return text[: side.start()] + " " * len(side[0].encode()), 1 if side[1] in "Cc" else -1
    if notation == "scale" and (label := re.fullmatch(_LABEL, text)):
        return text[: label.start(1)] + " " * len(label[1].encode()), 1
    return text, 1
