"""The term of a text's words, for one row and for a block."""

import numpy as np
import pandas as pd
import pytest

from linreg.best.terms.cell_words import LONGEST_TEXT
from linreg.best.terms.words import Words, words_in
from linreg.model.design import FrameRows
from linreg.model.terms.row import Row

TERM = Words("name", ["kia rio", "kia", "rio", "1.4", "gt", "tuk tuk", "日本"], most=3)


def readings(rows):
    codes = [code for code, _ in TERM.pairs(rows)]
    return [TERM.is_new(rows), TERM.is_mostly_new(rows), *codes]


def of_block(texts):
    return np.transpose(readings(FrameRows(pd.DataFrame({"name": pd.Categorical(texts)})))).tolist()


@pytest.mark.parametrize(
    ("text", "is_new", "is_mostly_new", "words"),
    [
        ("", True, False, []),
        ("- !", True, False, []),
        ("kia", False, False, ["kia"]),
        ("fiat", True, True, []),
        ("kia rio 1.4 gt", False, False, ["kia rio", "kia", "rio"]),
        ("- kia/rio", False, False, ["kia rio", "kia", "rio"]),
        ("rio kia 1.4 gt", False, False, ["rio", "kia", "1.4"]),
        ("gt gt gt kia", False, False, ["gt", "kia"]),
        ("fiat fiat fiat gt", True, False, ["gt"]),
        ("fiat uno gt", True, True, ["gt"]),
        ("tuk tuk", False, True, ["tuk tuk"]),
        ("日本" + "." * (LONGEST_TEXT - 5) + " gti", False, False, ["日本", "gt"]),
    ],
)
def test_a_text_gives_its_first_known_words_once_each(text, is_new, is_mostly_new, words):
    codes = [*map(TERM.words.index, words), *[len(TERM.words)] * (TERM.most - len(words))]
    expected = [is_new, is_mostly_new, *codes]
    assert readings(Row({"name": text})) == expected
    assert of_block([text]) == [expected]
    assert of_block(["rio", text, "", text])[1::2] == [expected, expected]


def test_a_block_reads_each_text_as_one_row_does():
    random = np.random.default_rng(0)
    parts = ["kia", "rio", "1.4", "gt", "tuk", "日本", "uno", "-", ".", "/", "x" * 31, *"      "]
    texts = ["".join(random.choice(parts, random.integers(12))) for _ in range(2000)]
    texts = [" ".join(text.split()) for text in texts]
    assert of_block(texts) == [readings(Row({"name": text})) for text in texts]


def test_the_words_on_offer_are_the_opening_pair_and_each_distinct_word():
    assert words_in("kia rio, 1.4 rio") == ["kia rio", "kia", "rio", "1.4"]
    assert words_in("kia") == ["kia"]
