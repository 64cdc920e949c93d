"""Workbooks and Parquet as other programs write them, and text that only looks like numbers."""

import datetime as dt
import re
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlsxwriter
from helpers import ROOT, fit, flat, write

import linreg
from linreg import LinregError

X = np.arange(1, 21)
REWRITES = {
    "prefixed": lambda xml: re.sub(r"<(/?)(?=\w)", r"<\1x:", xml).replace("xmlns=", "xmlns:x="),
    "reordered": lambda xml: re.sub(r'<c (r="\w+") (s="\d+")', r"<c \2 \1", xml),
    "no references": lambda xml: re.sub(r' r="\w+"', "", xml),
}


def workbook(values, number_format):
    book = openpyxl.Workbook()
    book.active.append(["x", "y"])
    for i, value in enumerate(values, start=1):
        book.active.append([value, 3 * i])
        book.active.cell(i + 1, 1).number_format = number_format
    book.save("t.xlsx")
    return "t.xlsx"


@pytest.mark.parametrize("way", REWRITES)
def test_percentages_in_any_valid_xml(way):
    with zipfile.ZipFile(workbook(X / 100, "0%")) as old, zipfile.ZipFile("u.xlsx", "w") as new:
        for name in old.namelist():
            xml = old.read(name).decode()
            new.writestr(name, REWRITES[way](xml) if "sheet1" in name else xml)
    assert linreg.train("u.xlsx").model.thetas == {"x": pytest.approx(3)}


def test_elapsed_time_is_hours():
    model = linreg.train(workbook([dt.timedelta(hours=6 * int(x)) for x in X], "[h]:mm")).model
    assert linreg.estimate(model, {"x": "30:30"}).estimate == pytest.approx(15.25)


@pytest.mark.parametrize("has_results", [True, False])
def test_a_formula_may_give_zero(has_results):
    with xlsxwriter.Workbook("t.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["x", "y"])
        for i in range(8):
            sheet.write_formula(i + 1, 0, "=ROW()-2", None, i if has_results else 0)
            sheet.write(i + 1, 1, 2 * i)
    if has_results:
        assert linreg.train("t.xlsx").model.rows_used == 8
    else:
        with pytest.raises(LinregError, match="never calculated"):
            linreg.train("t.xlsx")


def test_a_folder_s_leftovers_and_units():
    Path("f/_temporary/0").mkdir(parents=True)
    table = pd.DataFrame({"took": X.astype("m8[ms]"), "y": X})
    table.to_parquet("f/a.parquet"), table.to_parquet("f/_temporary/0/a.parquet")
    assert linreg.train("f").model.rows_used == 20
    table.astype({"took": "m8[us]"}).to_parquet("f/b.parquet")
    with pytest.raises(LinregError, match="unit of took"):
        linreg.train("f")


def test_an_index_periods_zones_and_categories(block_size):
    block_size(100)
    pd.DataFrame({"y": 2.0 * X}, pd.RangeIndex(1990, 2030, 2, name="year")).to_parquet("t.parquet")
    assert linreg.train("t.parquet").model.thetas == {"year": pytest.approx(1)}

    days = pd.date_range("2020", periods=20, freq="MS")
    for column in (days.to_period("M"), days.tz_localize("Asia/Tokyo")):
        pd.DataFrame({"at": column, "y": (days - days[0]).days}).to_parquet("t.parquet")
        assert linreg.train("t.parquet").model.thetas == {"at": pytest.approx(1)}
        subprocess.run([sys.executable, ROOT / "train.py", "-f", "t.parquet"], check=True)
        assert linreg.estimate(linreg.load(), {"at": "2020-01-11"}).estimate == pytest.approx(10)

    codes = pa.array((X % 3).astype(str)).dictionary_encode()
    pq.write_table(pa.table({"g": codes, "y": X}), "t.parquet")
    assert list(linreg.train("t.parquet").model.thetas) == ["g=1", "g=2"]


def test_postcodes_with_towns_and_references_are_text():
    towns = [f"{42000 + 7 * i} {'Solingen' if i % 9 else 'Wuppertal'}" for i in range(90)]
    table = pd.DataFrame({"place": towns, "ref": [f"R-{i:04}" for i in range(90)]})
    training = fit(table.assign(x=np.arange(90) % 7, y=range(90)).to_csv(index=False))
    assert (list(training.model.thetas), training.model.rows_used) == (["x"], 90)
    assert fit("x,y\nR -5,1\n-R 7,2\nR 9,4\n").model.features[0].low == -7


def test_a_guessed_encoding_is_named_and_another_format_is_not_blamed_on_one(shell):
    write("거리,가격\n1,2\n2,5\n3,6\n".encode("euc_kr"))
    assert "cp1252. If its text looks wrong, give --encoding" in flat(shell("train -f t.csv"))
    with pytest.raises(LinregError, match="give encoding="):
        shell("train -f t.csv -x 거리")
    assert "--encoding" not in shell("train -f t.csv --encoding euc_kr")
    with pytest.raises(LinregError, match=r"SPSS file: export it as CSV, Excel or Parquet$"):
        fit(b"$FL2@(#) SPSS DATA FILE" + bytes(200))


def test_a_pattern_is_expanded_unless_it_names_a_file():
    for name in ("a1.csv", "a2.csv", "a[12].csv"):
        write("x,y\n1,2\n2,5\n3,6\n", name)
    assert linreg.train("a?.csv").model.rows_used == 6
    assert linreg.train("a[12].csv").model.rows_used == 3
