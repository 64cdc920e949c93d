"""Numbers as people write them: grouping, signs, currencies, units and multipliers."""

import math
import re
import unicodedata
from typing import NamedTuple

from linreg.cells.names import fold, tidy, words

_AS_ASCII = str.maketrans("−–‑－＋．，（）٫٬", "----+.,().,")
CURRENCY_WORDS = (
    "usd eur gbp inr jpy cny rmb chf cad aud nzd sek nok dkk pln czk huf ron rub brl mxn zar "
    "krw aed sar sgd hkd idr myr thb ngn kes pkr try uah rs rp rm r kr fr sfr zł kč"
)
_SAME_UNIT = {
    "mile": "mi", "kilometer": "km", "kilometre": "km", "yr": "year", "usd": "$", "us$": "$",
    "dollar": "$", "eur": "€", "euro": "€", "gbp": "£", "inr": "₹", "rs": "₹", "rupee": "₹",
}  # fmt: skip
_UNITS = "km mi m cm mm ft in kg g lb t l ml cc hp bhp kw ps year month day h min s % mph km/h mpg"
_MULTIPLIERS = {
    "k": 1e3, "thousand": 1e3, "tsd": 1e3, "lakh": 1e5, "lac": 1e5, "million": 1e6, "mn": 1e6,
    "mio": 1e6, "mln": 1e6, "crore": 1e7, "cr": 1e7, "billion": 1e9, "bn": 1e9, "mrd": 1e9,
    "tys": 1e3, "тыс": 1e3, "млн": 1e6, "万": 1e4,
}  # fmt: skip
_CASED_MULTIPLIERS = {"M": 1e6, "CR": None}  # not metres or crores: CR is a ledger's credit
_MONEY_MULTIPLIERS = {"l": 1e5, "m": 1e6, "mm": 1e6, "b": 1e9}  # otherwise litres, metres, bytes

MISSING = (
    r"n\.?/?a\.?|nan|nat|null|none|nil|missing|unk(nown)?|not available|tb[acd]|poa"
    r"|n\.?/?d\.?|k\.?a\.?|<na>|\\n|[-–—?._*]+|#[\w/]+[!?]?|[+-]?inf(inity)?"
)

# A leading mark must not follow a letter: "Rs.500" is not a half.
_DIGITS = re.compile(
    r"(?:\d|(?<![^\W\d])[.,]\d)(?:\d|[.,'’ \xa0\u2009\u202f]\d)*(?P<power>\.?[eE][+-]?\d+)?"
)
# What a unit may hold besides letters: the 2 of m2, the /100 of l/100km, and punctuation.
_UNIT_EXTRAS = r"(?<=[mtn])[23]\b|(?<=[lhg])/100|[/%‰°·.\" ]"
_LETTER_LIKE = ("Sc", "Mn", "Mc")  # Unicode's currency signs, and marks that combine with letters
_NOT_UNITS = ("st", "nd", "rd", "th", "e")  # of 1st and 2nd, or a power that is cut short


class Number(NamedTuple):
    """Where a cell's digits are, and what the text around them says."""

    start: int
    digits: str  # as many characters as the cell has there
    marks: str  # the decimal marks under which the digits make sense: ".", "," or both
    factor: float  # the sign, times any multiplier
    unit: str


def is_missing(text: str) -> bool:
    """Return whether a cell is empty, or says that it has no value, as "n/a" does."""
    key = fold(text)
    return not key or bool(re.fullmatch(MISSING, key))


def is_unit(text: str) -> bool:
    """Return whether the text is a well-known unit or a currency."""
    unit = unit_key(text)
    return unit in _UNITS.split() or is_currency(unit)


def unit_fits(unit: str, column_unit: str, column_name: str) -> bool:
    """Return whether a number in this `unit` can be read in a column.

    A bare number fits any column. A column with no unit takes the one in its name or, if its name
    has none, any currency.
    """
    if column_unit or not unit:
        return unit in ("", column_unit)
    name_words = words(column_name)
    if unit in map(unit_key, name_words):
        return True
    return is_currency(unit) and not any(map(is_unit, name_words))


def find_number(text: str) -> Number | None:
    """Return where a cell's digits are, with its sign, multiplier and unit; or None if it is no
    number.

    The digits themselves are not converted, since that depends on the column's decimal mark.
    """
    text = text.translate(_AS_ASCII)
    if "-" in text and is_currency(unit_key(text.replace("-", "", 1))):  # an accountant's zero: $ -
        text = text.replace("-", "0")
    digits = _DIGITS.search(text)
    if not digits:
        return None
    prefix = text[: digits.start()]
    before, after = _move_minus_to_front(tidy(prefix), text[digits.end() :])
    currency = unit_key(re.sub("[+-]", "", before, count=1))
    marks = "".join(mark for mark in ".," if _reads_with(mark, digits))
    if not marks or (currency and not is_currency(currency)):
        return None
    if _is_a_code(prefix.lstrip(), digits[0]):
        return None
    multiplier, unit = _read_suffix(tidy(after), money=bool(currency))
    if unit is None:
        return None
    if unit != currency:  # "$5 USD" says it twice
        unit = currency + unit
    factor = -multiplier if "-" in before else multiplier
    return Number(digits.start(), digits[0], marks, factor, unit)


def plain_digits(digits: str, mark: str) -> list[str]:
    """Return a replacement for each character of a written number, so that float() can read their
    join.

    A grouping mark is replaced by empty text.
    """
    plain = []
    for character in digits:
        if character == mark:
            plain.append(".")
        elif character.isdecimal():  # in any script
            plain.append(str(int(character)))
        elif character in "eE+-":
            plain.append(character)
        else:
            plain.append("")
    return plain


def read_number(text: str, mark: str) -> tuple[float, str] | None:
    """Return a typed number's value and unit, or None if it is no finite number.

    `mark` is taken as the decimal mark if it fits, and otherwise the other one is.
    """
    number = find_number(text)
    if not number:
        return None
    if mark not in number.marks:
        mark = number.marks
    digits = plain_digits(number.digits, mark)
    value = float("".join(digits)) * number.factor
    return (value, number.unit) if math.isfinite(value) else None


def _move_minus_to_front(before: str, after: str) -> tuple[str, str]:
    """Return the text before and after the digits, with brackets or a trailing minus made a leading
    one.
    """
    if "(" in before and ")" in after:  # an accountant's minus
        before = before.replace("(", "-")
        after = after.replace(")", "", 1)
    after = re.sub(r"^[.,]-+|/-\s*$|^\.\s*$", "", after)  # no minus, but "no cents": 3650,-
    if after.startswith("-") and not after[1:2].isalpha():  # a ledger's trailing minus
        before += "-"
        after = after[1:]
    return before, after


def _is_a_code(before: str, digits: str) -> bool:
    """Return whether these letters and digits are a code, like R8 or INR0001, and not a sum of
    money.
    """
    letters = before.removesuffix("-")
    if not letters.isalpha():
        return False
    if re.match("0[0-9]", digits):
        return True
    is_hyphenated = letters != before
    return len(letters) < 3 and (is_hyphenated or len(digits) < 3)


def _reads_with(mark: str, digits: re.Match[str]) -> bool:
    """Return whether the digits make sense with this as their decimal mark."""
    power = (digits["power"] or "").lstrip(".")
    whole, _, fraction = digits[0].removesuffix(power).partition(mark)
    if fraction and not fraction.isdecimal():
        return False
    if not whole or whole.isdecimal():
        return True
    # Groups of three, or India's twos before a last three. "0,125" is no grouping; "0,000" is.
    grouped = re.fullmatch(r"\d{1,3}(\D)(?:(?:\d{3}\1)*|(?:\d\d\1)+)\d{3}", whole)
    zero_led = whole[0] == "0" and bool(re.search("[1-9]", whole))
    return bool(grouped) and not power and not zero_led


def _read_suffix(text: str, money: bool) -> tuple[float, str | None]:
    """Return the multiplier and the unit that follow a number's digits.

    The unit is "" if there is none, and None if the text cannot be a unit.
    """
    if not text:
        return 1.0, ""
    word = re.split(r"[\s$€£¥₹]", text)[0]
    rest = text.removeprefix(word).strip()
    key = unit_key(word)
    multiplier = _CASED_MULTIPLIERS.get(word, _MULTIPLIERS.get(key))
    if money or is_currency(unit_key(rest)):
        multiplier = multiplier or _MONEY_MULTIPLIERS.get(key)
    unit = unit_key(rest if multiplier else text)
    letters = re.sub(_UNIT_EXTRAS, "", unit)
    is_word = all(c.isalpha() or unicodedata.category(c) in _LETTER_LIKE for c in letters)
    if not is_word or unit.count(" ") > 1 or unit in _NOT_UNITS:
        return 1.0, None
    return multiplier or 1.0, unit


def unit_key(text: str) -> str:
    """Return a unit's standard spelling, so that "Kms." gives "km" and "USD" gives "$"."""
    unit = unicodedata.normalize("NFKC", tidy(text)).lower().rstrip(".")
    is_plural = unit.endswith("s") and unit[-3:].isalpha() and len(unit) > 2  # unlike ps or m/s
    if is_plural and unit not in _MULTIPLIERS and not is_currency(unit):  # nor is tys, or KES
        unit = unit[:-1]
    return _SAME_UNIT.get(unit, unit)


def is_currency(unit: str) -> bool:
    """Return whether a unit is a currency's code or word, or its sign after up to three letters."""
    if unit in CURRENCY_WORDS.split():
        return True
    if not 0 < len(unit) <= 4:
        return False
    country = unit[:-1]
    ends_in_sign = unicodedata.category(unit[-1]) == "Sc"
    return ends_in_sign and (not country or country.isalpha())
