"""What sort of thing a cell holds."""

import re
from functools import lru_cache
from typing import NamedTuple

from linreg.cells.dates import order_of
from linreg.cells.names import fold
from linreg.cells.numbers import find_number, is_missing

NOT_CALCULATED = "#NOT_CALCULATED!"  # stands for a workbook's formula that has no value
MONTH_NAME = (
    r"(jan(uary)?|feb(ruary)?|mar(ch)?|apr(il)?|may|june?|july?|aug(ust)?|sep(t|tember)?"
    r"|oct(ober)?|nov(ember)?|dec(ember)?)\.?"
)
_ONES = str.maketrans("23456789", "11111111")
_DATE = re.compile(
    r"(\w{3,9},? )?("  # a weekday
    r"(\d{4}([-/.])\d\d?\4\d\d?|\d\d?([-/.])\d\d?\5(\d\d){1,2})([ t,].*)?|\d{8}t\d{4}.*"
    r"|\d{4}[-/]\d\d|\d\d?[-/]\d{4}|\d\d?:\d\d(:[\d.]+)?( ?[ap]\.? ?m\.?)?"
    rf"|\d{{4}}[-/ ]?(q[1-4]|m\d\d?)|q[1-4][-/ ]'?(\d\d){{1,2}}|\d{{4}}[-/ ]{MONTH_NAME}([-/ ]\d.*)?"
    rf"|(\d\d?(st|nd|rd|th|\.)?[ /-]?)?{MONTH_NAME}[ ,/'-]*\d.*|\d\d?[ -]{MONTH_NAME})"
)


class Form(NamedTuple):
    kind: str  # empty, missing, formula, date, text or number
    unit: str = ""
    # For a number, what it says of the decimal mark. "." or ",": only that fits. "?." or "?,":
    # both fit and differ, and it holds this one. "small" or "whole": both fit and agree.
    # For a date, what it says of the order of day and month; "" for a time, or half a date.
    says: str = ""
    plain: bool = False  # the parser can read it unaided
    multiplied: bool = False
    fraction: bool = False  # it starts like 0.5
    band: bool = False  # like 50-, which is a ledger's minus, or "50 and over"


def form(cell: str) -> Form:
    plain = cell.replace(".", "", 1).isdigit()  # most cells, and there are few shapes of them
    return _form(cell.translate(_ONES) if plain else cell)


@lru_cache(maxsize=1 << 14)
def _form(cell: str) -> Form:
    key = fold(cell[:200])
    if not key:
        return Form("empty")
    if is_missing(key):
        return Form("formula" if cell == NOT_CALCULATED else "missing")
    if _DATE.fullmatch(key):
        return Form("date", says=order_of(key) or "")
    number = find_number(cell)
    if not number:
        return Form("text")
    digits = fold(number.digits)
    if len(number.marks) == 1:
        says = number.marks
    elif (held := digits[-4:-3]) in (".", ",") and digits.strip("0.,"):
        says = "?" + held
    else:
        says = "small" if len(digits) <= 3 else "whole"
    plain = re.fullmatch(r" *-?[0-9]+([.,][0-9]+)?([eE][+-]?[0-9]+)? *", cell)
    fraction, band = digits.startswith(("0.", "0,", ".")), says == "small" and key == digits + "-"
    return Form("number", number.unit, says, bool(plain), abs(number.factor) > 1, fraction, band)
