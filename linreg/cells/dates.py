"""Dates, as days since 1970-01-01. A time of day is a fraction of a day; its zone is ignored."""

import re
from datetime import date, timedelta
from functools import lru_cache

MONTHS = "January February March April May June July August September October November December"
ORDERS = ("dmy", "mdy", "ymd")  # ymd stands for any spelling that reads only one way
_EPOCH = date(1970, 1, 1)
_MONTH = r"(?P<m>[a-z]{3,9})\.?"
_YEAR = r"(?P<y>\d{4}|\d\d)"
_TIME = (
    r"(?:[t ,]+(?P<h>\d\d?):?(?P<min>\d\d)(?::?(?P<s>\d\d(?:\.\d+)?))? ?(?P<half>[ap]m)?.{0,7})?"
)
_SPELLINGS = (
    r"(?P<y>\d{4})[-/.](?P<m>\d\d?)[-/.](?P<d>\d\d?)",
    rf"(?P<first>\d\d?)[-/.](?P<second>\d\d?)[-/.]{_YEAR}",
    r"(?P<y>19\d\d|20\d\d)(?P<m>\d\d)(?P<d>\d\d)",
    rf"(?P<d>\d\d?)(?:st|nd|rd|th|\.)?[-/ ]?{_MONTH}[-/ ,]*{_YEAR}",
    rf"{_MONTH}[- ](?P<d>\d\d?)(?:st|nd|rd|th)?[- ,]+{_YEAR}",
    r"(?P<y>\d{4})[-/](?P<m>\d\d)",
    r"(?P<y>19\d\d|20\d\d)(?P<m>\d\d)",
    r"(?P<m>\d\d?)[-/.](?P<y>\d{4})",
    rf"{_MONTH}[-/ ,]+(?P<y>\d{{4}})",
)


@lru_cache(maxsize=1 << 15)
def read_date(text: str, order: str) -> float | None:
    """`order` settles 01/02/2024. Under ymd, such a date is not read."""
    text = re.sub(r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]*,? ", "", text.strip().lower())
    found = next(filter(None, (re.fullmatch(s + _TIME, text) for s in _SPELLINGS)), None)
    if not found:
        return None
    parts = found.groupdict("")
    if "first" in parts:
        if order == "ymd":
            return None
        parts[order[0]], parts[order[1]] = parts["first"], parts["second"]
    year = int(parts["y"])
    if len(parts["y"]) == 2:  # as POSIX reads them
        year += 1900 if year > 68 else 2000
    try:
        day = date(year, _month(parts["m"]), int(parts.get("d", 1)))
    except ValueError:
        return None
    hour = int(parts["h"] or 0)
    if parts["half"]:
        hour = hour % 12 + 12 * (parts["half"] == "pm")
    seconds = 3600 * hour + 60 * int(parts["min"] or 0) + float(parts["s"] or 0)
    return (day - _EPOCH).days + seconds / 86400


def order_of(text: str) -> str | None:
    """What a date says of its column's order: one of ORDERS, "?" if either fits, or None."""
    if read_date(text, "ymd") is not None:
        return "ymd"
    fitting = [order for order in ORDERS[:2] if read_date(text, order) is not None]
    return "?" if len(fitting) == 2 else next(iter(fitting), None)


def as_date(days: float) -> date:
    return _EPOCH + timedelta(days // 1)


def written(days: float) -> str:
    hour, minute = divmod(int(days % 1 * 1440 + 1e-6), 60)
    return as_date(days).isoformat() + (f" {hour:02}:{minute:02}" if hour or minute else "")


def _month(text: str) -> int:
    names = enumerate(MONTHS.lower().split(), start=1)
    return int(text) if text.isdigit() else next((i for i, n in names if n.startswith(text)), 0)
