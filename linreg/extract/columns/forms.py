"""Classify a cell's text: its kind, its unit, and its evidence about how its column is written."""

import re
from functools import lru_cache
from typing import NamedTuple

from linreg.cells.dates import EITHER, month_word, order_of
from linreg.cells.names import fold
from linreg.cells.notations import Hint, hint_of
from linreg.cells.numbers import find_number, is_missing

NOT_CALCULATED = "#NOT_CALCULATED!"  # stands for a workbook's formula that has no value
MONTH_NAME = (
    r"(jan(uary)?|feb(ruary)?|mar(ch)?|apr(il)?|may|june?|july?|aug(ust)?|sep(t|tember)?"
    r"|oct(ober)?|nov(ember)?|dec(ember)?)\.?"
)
LOOKED_AT = 200  # This many characters of a cell are enough to tell a date or a missing value.
_ONES = str.maketrans("23456789", "11111111")
_WEEKDAY = r"\w{3,9},? "
_TIME = r"[ t,].*"
# Looser than the spellings that can be read: a time or half a date is still no number.
_DATE_SPELLINGS = (
    rf"\d{{4}}(?P<ymd>[-/.])\d\d?(?P=ymd)\d\d?({_TIME})?",  # 2024-01-15
    rf"\d\d?(?P<dmy>[-/.])\d\d?(?P=dmy)(\d\d){{1,2}}({_TIME})?",  # 15/01/24
    r"\d{8}t\d{4}.*",  # 20141013T000000
    fold(r"\d{4}(年|년) ?\d\d?(月|월).*"),  # 2019年3月1日
    r"\d{4}[-/]\d\d",  # 2019-10
    r"\d\d?[-/]\d{4}",  # 10/2019
    r"\d\d?:\d\d(:[\d.]+)?( ?[ap]\.? ?m\.?)?",  # 3:04 p.m.
    r"\d{4}[-/ ]?(q[1-4]|m\d\d?)",  # 2024-Q1, 2019M10
    r"q[1-4][-/ ]'?(\d\d){1,2}",  # Q1 2024
    rf"\d{{4}}[-/ ]{MONTH_NAME}([-/ ]\d.*)?",  # 2019 Oct
    rf"(\d\d?(st|nd|rd|th|\.)?[ /-]?)?{MONTH_NAME}[ ,/'-]*\d.*",  # 15th Jan 2024, Oct-19
    rf"\d\d?[ -]{MONTH_NAME}",  # 15-Jan
)
_DATE = re.compile(rf"({_WEEKDAY})?({'|'.join(_DATE_SPELLINGS)})")
_ENDS_IN_DIGITS = re.compile(r"\d\d.{0,8}$")  # as a date does, but for a zone or a closing word
_PLAIN_NUMBER = re.compile(r" *-?[0-9]+([.,][0-9]+)?([eE][+-]?[0-9]+)? *")


class Form(NamedTuple):
    """What sort of thing a cell holds. Cells of one form are counted together."""

    kind: str  # empty, missing, formula, date, text or number
    unit: str = ""
    # For a number, `says` is its evidence about the decimal mark. "." or "," means that only that
    # mark fits. "?." or "?," means that it holds this mark, and both readings fit but differ.
    # "small" or "whole" means that both readings agree. For a date, it is the evidence about the
    # order of day and month, and is "" for a time or half a date.
    says: str = ""
    plain: bool = False  # the parser can read it unaided
    multiplied: bool = False
    fraction: bool = False  # it starts like 0.5
    band: bool = False  # like 50-, which is a ledger's minus, or "50 and over"
    hint: Hint = ""  # a notation that it may be in, which only the whole column can confirm
    month: str = ""  # the word that stands where a date's month would

    @property
    def is_ambiguous(self) -> bool:
        """Return whether the cell can be read in two ways, like 1,234 or 01/02/2024."""
        return self.says in ("?.", "?,", EITHER)


def form(cell: str) -> Form:
    """Return a Form with a cell's kind, its unit, and its evidence on how its column is written.

    The kind is "empty", "missing", "formula", "date", "text" or "number".
    """
    # Most cells are bare digits. With 2 to 9 made 1, few of them differ, and the cache holds them.
    is_bare = cell.replace(".", "", 1).isdigit()
    return _form(cell.translate(_ONES) if is_bare else cell)


@lru_cache(maxsize=1 << 14)
def _form(cell: str) -> Form:
    key = fold(cell[:LOOKED_AT])
    if not key:
        return Form("empty")
    if is_missing(key):
        return Form("formula" if cell == NOT_CALCULATED else "missing")
    if _DATE.fullmatch(key):
        return Form("date", says=order_of(key) or "", hint=hint_of(key), month=month_word(key))
    number = find_number(cell)
    if not number:
        if not _ENDS_IN_DIGITS.search(key):  # Most text is spared the other patterns.
            return Form("text", hint=hint_of(key) if key[0] in "-0123456789" else "")
        return Form("text", hint=hint_of(key), month=month_word(key))
    digits = fold(number.digits)
    says = _says_of_mark(digits, number.marks)
    return Form(
        "number",
        unit=number.unit,
        says=says,
        plain=bool(_PLAIN_NUMBER.fullmatch(cell)),
        multiplied=abs(number.factor) > 1,
        fraction=digits.startswith(("0.", "0,", ".")),
        band=says == "small" and key == digits + "-",
        hint="" if key == digits else hint_of(key),
    )


def _says_of_mark(digits: str, fitting_marks: str) -> str:
    """Return a code for what a number's digits show about the decimal mark.

    It is "." or "," if only that mark fits. It is "?." or "?," if the digits hold that mark and it
    could be for decimals or thousands, as in 1,234. Otherwise both marks give one value, and it is
    "small" for up to three characters and "whole" for more.
    """
    if len(fitting_marks) == 1:
        return fitting_marks
    before_last_three = digits[-4:-3]
    if before_last_three in (".", ",") and digits.strip("0.,"):  # 0.000 is zero either way
        return "?" + before_last_three
    return "small" if len(digits) <= 3 else "whole"
