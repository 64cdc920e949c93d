"""Names of columns and categories, and when two spellings are the same name."""

import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache

from linreg.errors import LinregError, listing, quoted

# Zero-width characters, marks of writing direction, and the byte order mark.
_INVISIBLE = dict.fromkeys([*range(0x200B, 0x2010), *range(0x202A, 0x202F), 0xFEFF])
# Control codes other than the line feed, changes of writing direction, and lone surrogates.
_CONTROLS = r"[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]"
LOG_OF_A_NAME = r"(?:log|ln) ?\( ?(?P<name>.*?) ?\)"  # It matches folded text.


def tidy(text: str) -> str:
    """Return the text without padding or invisible characters, and with single spaces between its
    words.
    """
    if not text.isascii():
        text = text.translate(_INVISIBLE)
    return " ".join(text.split())


def fold(text: str) -> str:
    """Return the text in a form that ignores letter case, Unicode form and padding, for matching
    names.
    """
    if text.isascii():
        return " ".join(text.lower().split())
    # Normalised on both sides of the folding, as in Unicode's "compatibility caseless match".
    caseless = unicodedata.normalize("NFKD", text).casefold()
    return tidy(unicodedata.normalize("NFKD", caseless))


@lru_cache(maxsize=1 << 12)  # Each block of a table has much the same categories.
def level_key(text: str) -> str:
    """Return a category's text in a form for matching, which ignores case, padding and leading
    zeros.

    Spreadsheets turn the postcode 02134 into 2134 or 2134.0, and all three give "2134".
    """
    key = fold(text)
    may_be_padded = key.startswith("0") or key.endswith(".0")
    code = may_be_padded and re.fullmatch(r"0*([0-9]+)(\.0)?", key)
    return code[1] if code else key


def words(name: str) -> list[str]:
    """Return the lower-case words and symbols of a name like `km_driven`, `Price
    ($)` or `carId`.
    """
    spaced = re.sub(r"([a-z])([A-Z])", r"\1 \2", name)
    word_or_symbol = r"[^\W_]+|[^\w\s()\[\].-]"
    return re.findall(word_or_symbol, fold(spaced))


def full_name(typed: str, names: Iterable[str]) -> str | None:
    """Return the one of `names` that was typed, or else the only one with all the typed words, or
    None.

    It is an error if several names have them all.
    """
    by_key = {fold(name): name for name in names}
    if fold(typed) in by_key:
        return by_key[fold(typed)]
    wanted = set(words(typed))
    found = [name for name in by_key.values() if wanted and wanted <= set(words(name))]
    if len(found) > 1:
        choices = listing(list(map(repr, found)))
        raise LinregError(f"{quoted(typed)} could be any of {choices}: give more of its words")
    return found[0] if found else None


def printable(text: str) -> str:
    """Return the text with each control character, which a terminal would obey, spelt
    as an escape.
    """
    if text.replace("\n", "").isprintable():
        return text
    return re.sub(_CONTROLS, lambda control: ascii(control[0])[1:-1], text)
