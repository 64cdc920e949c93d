import math

import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from linreg import LinregError
from linreg.cells.column import Column
from linreg.cells.names import fold
from linreg.cells.numbers import CURRENCY_WORDS, find_number, read_number
from linreg.extract.columns.forms import form
from linreg.extract.columns.shapes import shapes, values

NUMBERS = {
    "1,234.5": (1234.5, ""), "1.234,5": (1234.5, ""), "4,25,000": (425000, ""), "0,000": (0, ""),
    "1 234": (1234, ""), "1\u202f234,5": (1234.5, ""), "1'234.50": (1234.5, ""), "1e5": (1e5, ""),
    "0,125": (0.125, ""), "1,5E+03": (1500, ""), ".5": (0.5, ""), "5.": (5, ""), "+5": (5, ""),
    "−5": (-5, ""), "(1,200)": (-1200, ""), "120-": (-120, ""), "3650,-": (3650, ""),
    "$3650": (3650, "$"), "-$5": (-5, "$"), "$-5": (-5, "$"), "($5.50)": (-5.5, "$"),
    "3.650,00 €": (3650, "€"), "EUR 12": (12, "€"), "Rs.500": (500, "₹"), "R$ 9": (9, "r$"),
    "Rs. 4,25,000/-": (425000, "₹"), "45,000 kms": (45000, "km"), "51,000 mi.": (51000, "mi"),
    "3 Miles": (3, "mi"), "12%": (12, "%"), "80 m²": (80, "m2"), "6.1 l/100km": (6.1, "l/100km"),
    "100k": (1e5, ""), "45k miles": (45000, "mi"), "1.5M": (1.5e6, ""), "5 m": (5, "m"),
    "$2m": (2e6, "$"), "9 Lakhs": (9e5, ""), "₹2 crore": (2e7, "₹"), "₹5.5 L": (5.5e5, "₹"),
    "12k€": (12000, "€"), "１２．５": (12.5, ""), "٣٤": (34, ""), "\u200e 7 ": (7, ""),
    " $-  ": (0, "$"), "- €": (0, "€"), "100.00 CR": (100, "cr"),
    "50 tys. zł": (50000, "zł"),
}  # fmt: skip
NOT_NUMBERS = [
    "", "abc", "nan", "inf", "1e999", "about 4", "BMW 320", "1,2,3", "1.2.3", "12 34", "--5",
    "10-20", "<5", "4x4", "2nd", "0x1F", "1_000", "1e", "190Nm@ 2000rpm", "1,234,5.6", "R8",
    "RS4",
]  # fmt: skip


@pytest.mark.parametrize(("text", "want"), NUMBERS.items())
def test_numbers(text, want):
    assert read_number(text, ".") == want


@pytest.mark.parametrize("word", CURRENCY_WORDS.split())
def test_any_currency_may_come_first(word):
    assert read_number(f"{word.upper()} 500", ".")[0] == 500


@pytest.mark.parametrize("text", NOT_NUMBERS)
def test_not_numbers(text):
    assert read_number(text, ".") is None


def test_a_typed_value_takes_its_columns_mark_else_the_other():
    assert [read_number(text, ",")[0] for text in ("1,234", "1.234", "1.5")] == [1.234, 1234, 1.5]


@pytest.mark.parametrize(
    "text",
    ["2023-03-19", "28/01/2018", "19.03.23", "2023-03-19T10:00Z", "00:15", "12 Mar", "Mar 3, 2024"],
)
def test_dates(text):
    assert form(text).kind == "date"


def test_names_match_in_any_case_form_and_padding():
    assert fold(" ŠKODA\u00a0 Fabia") == fold("s\u030ckoda fabia") != fold("skoda fabia")


PARTS = [
    *"0001299.,,. -+()e$€kM%'/２",
    "000",
    " km",
    "m2",
    "m3",
    "l/100",
    "l/200",
    "lakh",
    "Rs",
    "\u00a0",
]
CELLS = st.lists(st.sampled_from(PARTS), max_size=9).map("".join) | st.sampled_from([*NUMBERS])


@given(st.lists(CELLS | st.text(max_size=8), max_size=20), st.sampled_from(".,"))
def test_a_column_reads_as_its_cells_do_one_by_one(cells, mark):
    array = pa.array(cells, pa.string())
    codes, examples = shapes(array)
    for cell, code, got in zip(cells, codes, values(array, codes, examples, mark), strict=True):
        assert form(examples[code]) == form(cell)
        fits = form(cell).kind == "number" and mark in find_number(cell).marks
        want = read_number(cell, mark) if fits else None
        assert got == want[0] if want else not math.isfinite(got)


def test_a_typed_code_for_missing_is_called_that():
    with pytest.raises(LinregError, match="'-99' in age is a code for missing"):
        Column("age", low=18, high=80).read("-99")
