"""The words of a block's column of text, in arrays."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from linreg.arrays import Ints
from linreg.best.terms.cell_words import LONGEST_TEXT, WORD


class BlockWords:
    """The words of many cells. It gives the counts and codes of `CellWords`, for every row.

    Row i has the text `texts[text_of_row[i]]`. The texts' words are laid end to end in `words`,
    and `owners` gives the index of the text that each came from.
    """

    def __init__(self, text_of_row: Ints, texts: list[str]) -> None:
        self.text_of_row = text_of_row
        self.size = len(texts)
        self.words, self.owners = _split(texts)
        text_and_word = self.owners * len(self.words.dictionary) + self.words.indices.to_numpy()
        self.is_distinct = ~pd.Index(text_and_word).duplicated()  # False for a repeat in a text
        self.count = self._sizes(self.owners[self.is_distinct])[text_of_row]

    def code_of_opening(self, length: int, codes: dict[str, int]) -> Ints:
        """Return the code of each row's first `length` words, joined by spaces."""
        is_long_enough = self._sizes(self.owners) >= length
        starts = self.owners.searchsorted(np.flatnonzero(is_long_enough))
        words = [self.words.take(starts + i).dictionary_decode() for i in range(length)]
        openings = pc.binary_join_element_wise(*words, " ")
        found = np.full(self.size, len(codes))
        found[is_long_enough] = _looked_up(openings.dictionary_encode(), codes)
        return found[self.text_of_row]

    def count_and_codes(self, codes: dict[str, int], most: int) -> tuple[Ints, Ints]:
        """Return how many of each row's distinct words have a code, and a (most, rows) array of
        those codes, cut or padded.
        """
        found = _looked_up(self.words, codes)
        is_known = self.is_distinct & (found < len(codes))
        owners = self.owners[is_known]
        sizes = self._sizes(owners)
        starts = sizes.cumsum() - sizes
        places = np.arange(len(owners)) - starts[owners]  # among their own text's known words
        fits = places < most
        table = np.full((most, self.size), len(codes))
        table[places[fits], owners[fits]] = found[is_known][fits]
        return sizes[self.text_of_row], table.take(self.text_of_row, axis=1)

    def _sizes(self, owners: Ints) -> Ints:
        """Return how often each text's index occurs in `owners`."""
        return np.bincount(owners, minlength=self.size)


def _split(texts: list[str]) -> tuple[pa.DictionaryArray, Ints]:
    """Return all the texts' words in order, and the index of the text that each came from.

    Texts may all differ, but the pieces between their spaces repeat. So the pattern of a word is
    run only once on each distinct piece.
    """
    # Despite its name, this function counts characters, as Python does.
    searched = pc.utf8_slice_codeunits(pa.array(texts, pa.string()), 0, LONGEST_TEXT)
    by_text = pc.split_pattern(searched, " ")
    pieces = by_text.flatten().dictionary_encode()
    found = list(map(WORD.findall, pieces.dictionary.to_pylist()))
    by_piece = pa.array(found, pa.list_(pa.string())).take(pieces.indices)
    owners = pc.list_parent_indices(by_text).take(pc.list_parent_indices(by_piece))
    return by_piece.flatten().dictionary_encode(), owners.to_numpy()


def _looked_up(words: pa.DictionaryArray, codes: dict[str, int]) -> Ints:
    """Return each word's code, or len(codes) where it has none."""
    distinct = [codes.get(word, len(codes)) for word in words.dictionary.to_pylist()]
    found: Ints = np.array(distinct, np.intp).take(words.indices.to_numpy())
    return found
