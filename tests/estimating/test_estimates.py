"""A file of estimates."""

import csv
import io

import numpy as np
import pandas as pd
import pytest
from helpers import fit, listings, write

import linreg
from linreg.estimating.tables import write_estimates


@pytest.fixture
def model():
    return fit("km,fuel,price\n10,gas,91\n20,gas,79\n30,oil,81\n40,oil,69\n50,oil,61\n").model


def written(model, *files, sep=","):
    out = io.BytesIO()
    write_estimates(model, files, out)
    return list(csv.reader(io.StringIO(out.getvalue().decode(), newline=""), delimiter=sep))


@pytest.mark.parametrize("size", [60, 10**6])
def test_every_row_keeps_its_cells_and_its_place(model, size, block_size):
    block_size(size)
    rows = [
        ["007", " GAS", "1,000 km"], ['a "b"\nc', "coal", "5"],
        ["", "oil", ""], ["é", "oil", "020"],
    ]  # fmt: skip
    text = io.StringIO()
    csv.writer(text).writerows([["id", "Fuel", "KM"], *rows, [], ["short"], ["a", "oil", "1", "2"]])
    header, *got = written(model, write(text.getvalue(), "new.csv"))
    assert header == ["id", "Fuel", "KM", "estimate", "lower", "upper"]
    assert [row[:3] for row in got] == [*rows, ["short", "", ""], ["a", "oil", "1,2"]]
    assert [any(row[3:]) for row in got] == [True, False, False, True, False, False]
    one = linreg.estimate(model, {"km": 1000, "fuel": "gas"})
    assert list(map(float, got[0][3:])) == pytest.approx(one[:3])


def test_formulas_stay_text_and_negative_numbers_stay_numbers(model):
    cells = ["=1+1", "+cmd|x", "-2+3", "@SUM(A1)", " =A1", "＝1", "-5", "-$1.50", "-", "a=b"]
    text = "=id,fuel,km\n" + "".join(f"{cell},gas,1\n" for cell in cells)
    got = [row[0] for row in written(model, write(text, "new.csv"))]
    assert got == ["'=id", *("'" + cell for cell in cells[:6]), *cells[6:]]


def test_the_dialect_is_kept_even_if_its_decimal_mark_shows_late(model, block_size):
    block_size(200)
    got = written(model, write("fuel;km\n" + "gas;1\n" * 300 + "gas;1,5\n", "new.csv"), sep=";")
    assert len(got) == 302
    assert got[-1][1] == "1,5"
    assert all("," in row[2] for row in got[1:])


@pytest.mark.parametrize(("encoding", "marked"), [("utf-8", 0), ("utf-8-sig", 1), ("cp1252", 1)])
def test_a_file_from_excel_goes_back_with_its_accents(model, encoding, marked):
    new = write("é,fuel,km\nŠ,gas,1\n".encode(encoding), "new.csv")
    write_estimates(model, new, out := io.BytesIO(), output="out.csv")
    assert out.getvalue().decode().startswith("\ufeff" * marked + "é,fuel,km,estimate")


def test_files_are_matched_by_name_and_old_estimates_are_kept(model):
    a, b = write("km,fuel,estimate\n1,gas,7\n", "a.csv"), write("fuel;km\noil;2\n", "b.csv")
    header, first, second = written(model, a, b)
    assert header[2:4] == ["estimate", "estimate_2"]
    assert (first[:3], second[:3]) == (["1", "gas", "7"], ["2", "oil", ""])


@pytest.mark.parametrize(("cell", "km"), [("1,5", 1.5), ("100 000", 1e5), ('"1,500"', 1500)])
def test_a_file_of_one_column(cell, km):
    model = fit("km,price\n10,90\n20,80\n").model
    table = linreg.estimate_table(model, write(f"km\n{cell}\n{cell}\n", "new.csv"))
    assert table.estimate.tolist() == pytest.approx([100 - km] * 2)


def test_a_dataframe_keeps_its_index_and_types(model):
    new = pd.DataFrame({"km": [15, np.nan], "fuel": ["gas", None]}, index=["a", "b"])
    table = linreg.estimate_table(model, new)
    pd.testing.assert_frame_equal(table[["km", "fuel"]], new)
    assert table.estimate.tolist() == pytest.approx([85, np.nan], nan_ok=True)


@pytest.mark.parametrize("call", ["estimate", "estimate_table", "evaluate", "save"])
def test_a_training_is_not_taken_for_its_model(call):
    with pytest.raises(linreg.LinregError, match=r"train\(\.\.\.\)\.model"):
        getattr(linreg, call)(linreg.train(listings()), "t.json")
