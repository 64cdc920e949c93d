"""A theta for each of a text's commoner words: its term is 1 where the text has that word."""

import re
from typing import Any, NamedTuple

from linreg.model.terms import Pair, Rows

_WORD = re.compile(r"\w{1,30}(?:\.\d+)?")
LONGEST_TEXT = 500  # characters that are searched for words
_FIRST_IS_NEW, _MOSTLY_NEW, _FIRST_CODE = range(3)  # the places in the list that `_read` gives


class Words(NamedTuple):
    """A term with an indicator for each of these words in a text column."""

    column: str
    words: list[str]
    most: int  # the most words that count in one cell

    @property
    def label(self) -> str:
        return f"words({self.column})"

    def columns(self) -> list[str]:
        return [self.column]

    def names(self) -> list[str]:
        return [f"{self.column}~{word}" for word in self.words]

    def pairs(self, rows: Rows) -> list[Pair]:
        return [(codes, 1.0) for codes in self._read(rows)[_FIRST_CODE:]]

    def is_new(self, rows: Rows) -> Any:
        """Return, for each row, whether the first word of its text has no theta."""
        return self._read(rows)[_FIRST_IS_NEW] == 1

    def is_mostly_new(self, rows: Rows) -> Any:
        """Return, for each row, whether most of the words of its text have no theta."""
        return self._read(rows)[_MOSTLY_NEW] == 1

    def _read(self, rows: Rows) -> Any:
        """Return a sequence of two flags and then `most` word codes, each with a value for every
        row.

        The first flag says that the text's first word has no theta, alone or joined to the second.
        The other says that most of its words have none. A code is the position in `words` of a word
        that the text has, and spare places hold len(words). The flags share one list with the codes
        so that each text is searched only once.
        """
        codes = {word: code for code, word in enumerate(self.words)}
        padding = [len(self.words)] * self.most
        width = _FIRST_CODE + self.most

        def read(text: str) -> list[int]:
            words = words_in(text)
            known = [codes[word] for word in words if word in codes]
            if len(words) < 2:
                first_is_new = not known
                mostly_new = len(known) < len(words)
            else:
                pair, *singles = words
                first_is_new = pair not in codes and singles[0] not in codes
                known_singles = len(known) - (pair in codes)
                mostly_new = 2 * known_singles < len(singles)
            return [first_is_new, mostly_new, *known, *padding][:width]

        return rows.remembered(self, "the words read", lambda: rows.mapped(self.column, read))


def words_in(text: str) -> list[str]:
    """Return the distinct words of a text, led by its first two joined as one.

    Those two are often a make and its model.
    """
    words = _WORD.findall(text, 0, LONGEST_TEXT)
    if not words:
        return []
    return list(dict.fromkeys([" ".join(words[:2]), *words]))
