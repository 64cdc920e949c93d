"""Dates, as days since 1970-01-01. A time of day is a fraction of a day; its zone is ignored."""

import math
import re
from collections.abc import Collection
from functools import lru_cache
from typing import TYPE_CHECKING

from linreg.cells.months import month_number
from linreg.cells.names import fold

# datetime is imported where it is used, so that an estimate with no date starts sooner.
if TYPE_CHECKING:
    from datetime import date

ORDERS = ("dmy", "mdy", "ymd")  # "ymd" stands for any spelling that can be read in only one way.
EITHER = "?"  # a date that fits both orders, and is another day in each
SAME = "="  # one that is the same day in both, like 04/04/2024
POSIX_CENTURY = 1969  # the first of the hundred years that two digits usually stand for
LIKELY_YEAR = 1990  # a column of two-digit years goes in the century that puts it nearest to this
# Databases write 0001-01-01, 2999-12-31 or 9999-12-31 for "no date".
REAL_YEARS = range(2, 2999)
YEAR = 365.25  # days
FIRST_DAY = -718_797  # the first day of REAL_YEARS, in days since 1970
END_DAY = 375_835  # the day after the last of REAL_YEARS
_EPOCH = 719_163  # the ordinal of 1970-01-01

_SERIAL_EPOCH = 25_569  # a spreadsheet's number for 1970-01-01
SERIAL = r"[1-6]\d{4}(?:[.,]\d+)?"  # a spreadsheet's number for a day from 1927 to 2091

_WORD = r"[^\s\d.,:/'-]{3,20}"  # in any script. Folding has made its accents separate characters.
# These are dropped from a date: its weekday, the "de" of 1 de marzo de 2019, or a closing "г." or
# ".".
_FILLER = (
    r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]*,? (?!\d{4}$)"
    rf"|^[^\s\d]+ (?=\d\d?\.? (de )?{_WORD}.* \d|\d+[-/.]\d+[-/.]\d)"
    r"|(?<= )(del?|of) |(?<=\d{4}) ?[^\W\d]\.$|(?<=\d)\.$| ?\(\D+\)"
)
_MONTH = rf"(?P<word>{_WORD})\.?"
_YEAR_SIGN, _MONTH_SIGN, _DAY_SIGN = map(fold, ("(?:年|년)", "(?:月|월)", "(?:日|号|일)"))
_YEAR = r"(?P<y>\d{4}|\d\d)"
_HALF = r"[ap]\.? ?m\b"
_TIME = (
    r"(?:[t ,]+(?P<h>\d\d?)"
    rf"(?::?(?P<min>\d\d)(?::?(?P<s>\d\d(?:\.\d+)?))?|(?= ?{_HALF}))"
    rf" ?(?P<half>{_HALF})?"
    r".{0,8})?"  # a zone
)
_SPELLINGS = (
    r"(?P<y>\d{4})[-/.](?P<m>\d\d?)[-/.](?P<d>\d\d?)",
    rf"(?P<first>\d\d?)[-/.](?P<second>\d\d?)[-/.]{_YEAR}",
    r"(?P<y>19\d\d|20\d\d|9999)(?P<m>\d\d)(?P<d>\d\d)",
    rf"(?P<d>\d\d?)(?:st|nd|rd|th|er|\.)?[-/ ]?{_MONTH}[-/ ,]*{_YEAR}",
    rf"{_MONTH}[- ](?P<d>\d\d?)(?:st|nd|rd|th)?[- ,]+{_YEAR}",
    rf"(?P<y>\d{{4}}){_YEAR_SIGN} ?(?P<m>\d\d?){_MONTH_SIGN}(?: ?(?P<d>\d\d?){_DAY_SIGN} ?)?",
    rf"(?P<y>\d{{4}})\.?[-/ ]{_MONTH}(?:[-/ ](?P<d>\d\d?))?",
    r"(?P<y>\d{4})[-/](?P<m>\d\d)",
    r"(?P<y>\d{4})[- ]?m(?P<m>\d\d?)",
    r"(?P<y>19\d\d|20\d\d)(?P<m>\d\d)",
    r"(?P<m>\d\d?)[-/.](?P<y>\d{4})",
    rf"{_MONTH}[-/ ,]+(?P<y>\d{{4}})",
    rf"{_MONTH}(?:[-/]| ?')(?P<y>\d\d)",
    r"(?P<y>\d{4})[-/ ]?q(?P<quarter>[1-4])",
    rf"q(?P<quarter>[1-4])[-/ ]'?{_YEAR}",
)
# A date with a month's name has a year of four digits, a day and then a year, or a year like -19.
# Other text, like "a12" or "town 73", is spared the slow patterns above.
_MAY_HAVE_A_YEAR = r"\b\d(\d{3}|.*\D\d)|[-/']\d"
DateParts = dict[str, str]  # a date's parts, under the names of the groups above


def read_date(
    text: str, order: str, century: int = POSIX_CENTURY, language: str = ""
) -> float | None:
    """Return a date as days since 1970-01-01, or None if the text is no date.

    A placeholder like 9999-12-31 gives NaN.

    `order` settles 01/02/2024: under ymd, that is not read. Two-digit years start at `century`.
    Months may be named in English, or in the `language` with that code.
    """
    from datetime import date

    if is_serial(text):
        return float(text.replace(",", ".")) - _SERIAL_EPOCH
    parts = _parts(text)
    if not parts:
        return None
    if "first" in parts:
        if order == "ymd" and int(parts["first"]) != int(parts["second"]):
            return None
        day, month = ("second", "first") if order == "mdy" else ("first", "second")
        parts = parts | {"d": parts[day], "m": parts[month]}
    year = int(parts["y"])
    if len(parts["y"]) == 2:
        year = century + (year - century) % 100
    try:
        when = date(year, _month(parts, language), int(parts.get("d") or 1))
        time = _time_of_day(parts)
    except ValueError:
        return None
    return when.toordinal() - _EPOCH + time if year in REAL_YEARS else math.nan


def order_of(text: str, language: str = "") -> str | None:
    """Return a code for what a date shows about the order of day and month, or None if it is no
    date.

    It is "dmy" or "mdy" if only that order fits, and "ymd" for a spelling with only one reading,
    like 2024-01-15 or 15 Jan 2024. It is EITHER if the two orders give different days, and SAME if
    they give one, as for 04/04/2024.
    """
    if read_date(text, "ymd", language=language) is not None:
        return SAME if "first" in _parts(text) else "ymd"
    fitting = [order for order in ("dmy", "mdy") if read_date(text, order) is not None]
    if len(fitting) == 2:
        return EITHER
    return fitting[0] if fitting else None


def is_serial(text: str) -> bool:
    """Return whether a cell could be a spreadsheet's number for a day, like 45292."""
    return bool(re.fullmatch(SERIAL, text.strip(), re.ASCII))


def month_word(text: str) -> str:
    """Return the folded word that stands where a date's month would, or "" if there is none."""
    if not re.search(_MAY_HAVE_A_YEAR, fold(text)):
        return ""
    return _parts(text).get("word", "")


def short_year(text: str) -> int | None:
    """Return a date's year if it is written with only two digits, and otherwise None."""
    year = _parts(text).get("y", "")
    return int(year) if len(year) == 2 else None


def century_of(short_years: Collection[int]) -> int:
    """Return the first year of a run of 100 years that keeps these two-digit years together."""
    if not short_years:
        return POSIX_CENTURY

    def length_from(start: int) -> int:
        return max((year - start) % 100 for year in short_years)

    start = min(sorted(short_years), key=length_from)
    length = length_from(start)
    first = min(1900 + start, 2000 + start, key=lambda year: abs(year + length / 2 - LIKELY_YEAR))
    is_usual = first >= POSIX_CENTURY and first + length < POSIX_CENTURY + 100
    return POSIX_CENTURY if is_usual else first


def century_around(low: float, high: float) -> int:
    """Return the first year of the run of 100 years that has these two days in its middle.

    The days count from 1970-01-01. If they are 100 years apart or more, the run ends about a decade
    after the later one.
    """
    first = as_date(low).year
    last = as_date(high).year
    if last - first >= 100:
        return last + 10 - 100
    return (first + last + 1) // 2 - 50


@lru_cache(maxsize=1 << 13)  # every season asks for the same days
def as_date(days: float) -> "date":
    """Return the calendar date that is so many days after 1970-01-01."""
    from datetime import date

    return date.fromordinal(_EPOCH + math.floor(days))


def written(days: float) -> str:
    """Return days since 1970 as text like 2024-01-15, or 2024-01-15 09:30 if there is a time of
    day.
    """
    minutes = int(days % 1 * 24 * 60 + 1e-6)  # or rounding would take 10:00 for 09:59
    day = as_date(days).isoformat()
    return f"{day} {minutes // 60:02}:{minutes % 60:02}" if minutes else day


@lru_cache(maxsize=1 << 15)
def _parts(text: str) -> DateParts:
    """Return a dict of a date's parts as text, which is empty if no known spelling fits.

    The keys depend on the spelling. They include "y", "m" and "d", "word" for a month's name,
    "first" and "second" for a day and month in an unknown order, and "h", "min" and "s". An
    optional part that is absent is "".
    """
    text = re.sub(_FILLER, "", fold(text))
    for spelling in _SPELLINGS:
        found = re.fullmatch(spelling + _TIME, text)
        if found:
            return found.groupdict("")
    return {}


def _month(parts: DateParts, language: str) -> int:
    """Return the month's number, or 0 for a word that is none."""
    if "quarter" in parts:
        return 3 * int(parts["quarter"]) - 2
    if "word" in parts:
        return month_number(parts["word"], language) or 0
    return int(parts["m"])


def _time_of_day(parts: DateParts) -> float:
    """Return a date's time as a fraction of a day. An impossible time raises ValueError."""
    hour = int(parts["h"] or 0)
    minute = int(parts["min"] or 0)
    second = float(parts["s"] or 0)
    half = parts["half"][:1]
    if half == "p" and hour < 12:
        hour += 12
    elif half == "a" and hour == 12:
        hour = 0
    seconds = 3600 * hour + 60 * minute + second
    too_late = seconds > 86400 or (half == "a" and hour > 12)
    if minute >= 60 or second >= 61 or too_late:  # 24:00 and leap seconds do exist
        raise ValueError
    return seconds / 86400
