"""A theta for each of a text's commoner words: its term is 1 where the text has that word."""

import re
from functools import lru_cache
from typing import NamedTuple

from linreg.model.terms import Pair, Rows

_WORD = re.compile(r"\w{1,30}(?:\.\d+)?")


class Words(NamedTuple):
    column: str
    words: list[str]
    most: int  # that count in one cell

    @property
    def label(self) -> str:
        return f"words({self.column})"

    def columns(self) -> list[str]:
        return [self.column]

    def names(self) -> list[str]:
        return [f"{self.column}~{word}" for word in self.words]

    def pairs(self, rows: Rows) -> list[Pair]:
        code, none = {word: i for i, word in enumerate(self.words)}, [len(self.words)] * self.most

        def codes(text: str) -> list[int]:
            return ([code[word] for word in words_in(text) if word in code] + none)[: self.most]

        return [(own, 1.0) for own in rows.mapped(self.column, codes)]


@lru_cache(maxsize=1 << 14)
def words_in(text: str) -> list[str]:
    """Each once. The first two also count as one: they are often a make and its model."""
    found = _WORD.findall(text, 0, 500)
    return list(dict.fromkeys([" ".join(found[:2]), *found] if found else []))
