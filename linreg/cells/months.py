"""The names of the months, in any language of Unicode's CLDR, which the Babel library holds.

Babel is imported only for a name that is not English.
"""

import re
import unicodedata
from collections import Counter
from functools import lru_cache

from linreg.cells.names import fold

MONTHS = "January February March April May June July August September October November December"
SHORTEST = 3  # An abbreviated month has at least this many letters.


@lru_cache(maxsize=1 << 12)
def month_number(word: str, language: str = "") -> int | None:
    """Return the month, from 1, that a lower-case word names in this language or in English; or
    None.
    """
    own = _in_language(word, language) if language else None
    english = (i for i, name in enumerate(MONTHS.lower().split(), 1) if name.startswith(word))
    return own or next(english, None)


def language_of(words: Counter[str]) -> str:
    """Return the code of the language in which most of these words are months, or "" for English.

    Of languages that do equally well, the one that is official in most countries is taken.
    """
    if all(map(month_number, words)):
        return ""
    best = ""
    most = sum(count for word, count in words.items() if month_number(word))
    for language in _languages():
        known = sum(count for word, count in words.items() if _in_language(word, language))
        if known > most:
            best, most = language, known
        if most == words.total():
            break
    return best


def is_language(code: str) -> bool:
    """Return whether month names can be read in the language with this code."""
    return not code or code in _languages()


@lru_cache(maxsize=1 << 14)
def _in_language(word: str, language: str) -> int | None:
    """Return the number from 1 of the month with this name or abbreviation, or None if that is
    unclear.

    Programs shorten names in their own ways, so that März is Mär in one and Mrz in another.
    """
    names = _names(language)
    word = _bare(word)
    if word in names or len(word) < SHORTEST:
        return names.get(word)
    for gap in ("", ".*"):  # first as a name's start, and then with letters left out
        pattern = gap.join(map(re.escape, word))
        fitting = {number for name, number in names.items() if re.match(pattern, name)}
        if fitting:
            return fitting.pop() if len(fitting) == 1 else None
    return None


@lru_cache(maxsize=256)
def _names(language: str) -> dict[str, int]:
    """Return a dict from each full and short name of a month in this language to its
    number from 1.
    """
    from babel import Locale

    return {
        _bare(fold(name).split()[-1]): number  # Catalan's have a "de" before them.
        for context in ("format", "stand-alone")
        for width in ("wide", "abbreviated")
        for number, name in Locale.parse(language).months[context][width].items()
    }


@lru_cache(maxsize=1)
def _languages() -> list[str]:
    """Return the codes of the languages that are official somewhere, the most widely first."""
    from babel.core import get_global
    from babel.localedata import exists

    countries = Counter[str]()
    for spoken in get_global("territory_languages").values():
        countries.update(code for code, facts in spoken.items() if facts["official_status"])
    return [code for code, _ in countries.most_common() if exists(code)]


def _bare(word: str) -> str:
    """Return a folded word without its accents and full stops, which exports often lose."""
    return "".join(c for c in word if c != "." and not unicodedata.combining(c))
