"""A theta for each of a text's commoner words: its term is 1 where the text has that word."""

import re
from typing import NamedTuple

from linreg.cells.names import fold
from linreg.terms import Pair, Rows

MOST_IN_A_CELL = 16


class Words(NamedTuple):
    column: str
    words: list[str]

    @property
    def label(self) -> str:
        return f"words({self.column})"

    def columns(self) -> list[str]:
        return [self.column]

    def names(self) -> list[str]:
        return [f"{self.column}~{word}" for word in self.words]

    def pairs(self, rows: Rows) -> list[Pair]:
        code, none = (
            {word: i for i, word in enumerate(self.words)},
            [len(self.words)] * MOST_IN_A_CELL,
        )

        def codes(text: str) -> list[int]:
            return ([code[word] for word in words_in(text) if word in code] + none)[:MOST_IN_A_CELL]

        first, *rest = rows.mapped(self.column, codes)
        return [(first, 1.0), *((own, 1.0) for own in rest if rows.math.any(own < none[0]))]


def words_in(text: str) -> list[str]:
    """Each once. The first two also count as one: they are often a make and its model."""
    found = re.findall(r"\w{1,30}(?:\.\d+)?", fold(text[:500]))
    return list(dict.fromkeys([*[" ".join(found[:2])] * (len(found) > 2), *found]))
