"""The words of one cell of text, in plain Python, so that a single estimate needs no numpy."""

import re

# It must never match a space, since a block's texts are cut at spaces before it is run.
WORD = re.compile(r"\w{1,30}(?:\.\d+)?")
LONGEST_TEXT = 500  # characters that are searched for words


class CellWords:
    """One cell's words. `BlockWords` gives the same counts and codes for a column of cells.

    In each method, `codes` numbers some words from 0, and len(codes) stands for no word.
    """

    def __init__(self, text: str) -> None:
        self.in_order = WORD.findall(text, 0, LONGEST_TEXT)
        self.distinct = list(dict.fromkeys(self.in_order))
        self.count = len(self.distinct)

    def opening(self, length: int) -> str:
        """Return the first `length` words joined by spaces, or "" if the cell has fewer."""
        return " ".join(self.in_order[:length]) if len(self.in_order) >= length else ""

    def code_of_opening(self, length: int, codes: dict[str, int]) -> int:
        """Return the code of the first `length` words, joined by spaces."""
        return codes.get(self.opening(length), len(codes))

    def count_and_codes(self, codes: dict[str, int], most: int) -> tuple[int, list[int]]:
        """Return how many distinct words have a code, and those codes cut or padded to `most`."""
        found = [codes[word] for word in self.distinct if word in codes]
        padding = [len(codes)] * most
        return len(found), (found + padding)[:most]
