"""What sort of thing a cell holds."""

import re
from functools import lru_cache
from typing import NamedTuple

from linreg.cells import find_number, fold

_MISSING = re.compile(
    r"n\.?/?a\.?|nan|nat|null|none|nil|missing|unknown|not available|tbd|poa|n\.?/?d\.?|k\.?a\.?"
    r"|<na>|\\n|[-–—?._*]+|#[\w/]+[!?]?|[+-]?inf(inity)?"
)
_MONTH = (
    r"(jan(uary)?|feb(ruary)?|mar(ch)?|apr(il)?|may|june?|july?|aug(ust)?|sep(t|tember)?"
    r"|oct(ober)?|nov(ember)?|dec(ember)?)\.?"
)
_DATE = re.compile(
    r"(\w{3,9},? )?("  # a weekday
    r"(\d{4}([-/.])\d\d?\4\d\d?|\d\d?([-/.])\d\d?\5(\d\d){1,2})([ t,].*)?"
    r"|\d{4}[-/]\d\d|\d\d/\d{4}|\d\d?:\d\d(:[\d.]+)?( ?[ap]m)?"
    rf"|(\d\d?(st|nd|rd|th|\.)?[ -])?{_MONTH}[ ,-]+\d.*|\d\d?[ -]{_MONTH})"
)


class Form(NamedTuple):
    kind: str  # empty, missing, date, text or number
    unit: str = ""
    # For a number, what it says of the decimal mark. "." or ",": only that fits. "?." or "?,":
    # both fit and differ, and it holds this one. "small" or "whole": both fit and agree.
    says: str = ""
    plain: bool = False  # the parser can read it unaided
    multiplied: bool = False


@lru_cache(maxsize=1 << 14)
def form(cell: str) -> Form:
    key = fold(cell[:200])
    if not key:
        return Form("empty")
    if _MISSING.fullmatch(key):
        return Form("missing")
    if _DATE.fullmatch(key):
        return Form("date")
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
    return Form("number", number.unit, says, bool(plain), abs(number.factor) > 1)
