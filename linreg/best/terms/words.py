"""A theta for each of a text's commoner words: its term is 1 where the text has that word."""

from typing import Any, NamedTuple

from linreg.best.terms.cell_words import CellWords
from linreg.model.terms import Pair, Rows
from linreg.model.terms.row import Row


class _Found(NamedTuple):
    """What some rows' texts hold of a term's words. For a block, each value is an array."""

    codes: list[Any]  # `most` values, each a position in the term's `words`, or else len(words)
    first_is_new: Any  # The first word has no theta, alone or joined to the second.
    mostly_new: Any  # Over half of the distinct words have none.


class Words(NamedTuple):
    """A term with an indicator for each of these words in a text column.

    A text's first two words, joined by a space, also count as one. They are often a make and its
    model.
    """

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
        return [(codes, 1.0) for codes in self._read(rows).codes]

    def is_new(self, rows: Rows) -> Any:
        """Return, for each row, whether the first word of its text has no theta."""
        return self._read(rows).first_is_new

    def is_mostly_new(self, rows: Rows) -> Any:
        """Return, for each row, whether most of the words of its text have no theta."""
        return self._read(rows).mostly_new

    def _read(self, rows: Rows) -> _Found:
        """Return what the rows' texts hold of this term's words. They are searched only once."""
        found: _Found = rows.remembered(self, "the words read", lambda: self._search(rows))
        return found

    def _search(self, rows: Rows) -> _Found:
        words = _words_of(rows, self.column)
        codes = {word: code for code, word in enumerate(self.words)}
        none = len(codes)
        first = words.code_of_opening(1, codes)
        pair = words.code_of_opening(2, codes)
        known_count, known = words.count_and_codes(codes, self.most)

        # Where the pair has a theta, it takes the first place and moves the others along.
        places = zip([pair, *known], known, strict=False)
        return _Found(
            codes=[rows.math.where(pair < none, moved, own) for moved, own in places],
            first_is_new=(first == none) & (pair == none),
            mostly_new=2 * known_count < words.count,
        )


def _words_of(rows: Any, column: str) -> Any:
    """Return the `CellWords` of one row's cell in this column, or the `BlockWords` of a block's."""
    if isinstance(rows, Row):
        return rows.mapped(column, CellWords)
    from linreg.best.terms.block_words import BlockWords  # A single estimate need not import numpy.

    return BlockWords(*rows.distinct(column))


def words_in(text: str) -> list[str]:
    """Return the words of a text that could get a theta: its first two joined, then each word."""
    words = CellWords(text)
    pair = words.opening(2)
    return [pair, *words.distinct] if pair else words.distinct
