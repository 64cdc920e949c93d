"""Tables to keep, from all three scripts."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
import statsmodels.api as sm
from helpers import ROOT, flat, listings, run, write

import linreg
from linreg import LinregError

READERS = {"csv": pd.read_csv, "tsv": pd.read_table, "parquet": pd.read_parquet,
           "xlsx": lambda path: pd.read_excel(path, engine="openpyxl")}  # fmt: skip


@pytest.fixture
def cars(shell):
    write((table := listings(30)[["km", "price"]]).to_csv(index=False), "data.csv")
    shell("train")
    return table


@pytest.mark.parametrize("kind", READERS)
def test_each_script_writes_what_the_name_says(cars, shell, kind):
    theirs = sm.OLS(cars.price, sm.add_constant(cars.km)).fit()
    (
        shell(f"train -o a.{kind}"),
        shell(f"estimate -f data.csv -o b.{kind}"),
        shell(f"evaluate --cv 30 -o c.{kind}"),
    )
    thetas, estimates, held = (READERS[kind](f"{name}.{kind}") for name in "abc")
    assert list(thetas) == ["term", "theta", "std_error", "t", "p_value", "lower", "upper"]
    want = np.column_stack(
        [theirs.params, theirs.bse, theirs.tvalues, theirs.pvalues, theirs.conf_int()]
    )
    assert thetas.iloc[:, 1:].to_numpy() == pytest.approx(want, rel=1e-7, abs=0)
    pd.testing.assert_frame_equal(estimates[["km", "price"]], cars)
    assert list(estimates.estimate) == pytest.approx(list(theirs.fittedvalues), abs=0.0051)
    assert list(held) == ["km", "price", "estimate", "lower", "upper", "miss", "miss_percent"]
    assert list(held.miss) == pytest.approx(list(theirs.get_influence().resid_press), abs=0.0051)


def test_text_has_the_digits_that_mean_something(shell):
    write("x,y\n1,0.00101\n2,0.00198\n3,0.00302\n4,0.00399\n", "data.csv")
    shell("train")
    write("x\n-1\n2000\n", "new.csv")
    low, high = (line.split(",")[1] for line in shell("estimate -f new.csv").splitlines()[1:3])
    assert (low, high) == ("-0.000993000", "1.996005000")


def test_a_workbook_has_numbers_as_numbers_and_no_formulas(cars, shell):
    write("km;note\n1,5;=1+1\n2;007\n3;\n", "new.csv")
    shell("estimate -f new.csv -o out.xlsx")
    rows = list(openpyxl.load_workbook("out.xlsx").active.iter_rows(min_row=2, max_col=2))
    assert [[cell.value for cell in row] for row in rows] == [[1.5, "=1+1"], [2, "007"], [3, None]]
    assert rows[0][1].data_type == "s"


def test_refusals_leave_no_file(cars, shell, monkeypatch):
    monkeypatch.setattr("linreg.output.workbook.EXCEL_ROWS", 30)
    for line, message in [
        ("estimate -f data.csv -o out.xlsx", "a workbook ends at row"),
        ("train -o out.xls", r"\.xlsx, \.parquet"),
        ("evaluate -o data.csv", "overwrite"),
        ("train -o thetas.json", "overwrite"),
    ]:
        with pytest.raises(LinregError, match=message):
            shell(line)
    assert {path.name for path in Path().iterdir()} == {"data.csv", "thetas.json"}


@pytest.mark.parametrize("path", ["-", "/dev/stdout"])
@pytest.mark.parametrize("script", ["train", "evaluate", "estimate -f data.csv"])
def test_standard_output_is_added_to_and_holds_only_the_table(cars, script, path):
    name, *arguments = script.split()
    with open(write("earlier\n", "log"), "a") as log:
        subprocess.run(
            [sys.executable, ROOT / f"{name}.py", *arguments, "-o", path], stdout=log, check=True
        )
    first, *table = Path("log").read_text().splitlines()
    assert (first, len(table)) == ("earlier", 3 if name == "train" else 31)


def test_text_that_a_spreadsheet_would_run(cars, shell):
    cells = {"-A$1": "'-A$1", "+R1": "'+R1", "x;=1+1": "x;'=1+1", "-5 km": "-5 km", "a;-5": "a;-5"}
    write("km,note\n" + "".join(f"1,{cell}\n" for cell in cells), "new.csv")
    shell("estimate -f new.csv -o out.csv")
    assert list(pd.read_csv("out.csv").note) == list(cells.values())


def test_every_row_and_cell_comes_out(cars, shell):
    write("km,size,,\n,M,,\n,L,,see me\n30,Max,,\n9000000,Total,,\n", "new.csv")
    said = flat(shell("estimate -f new.csv -o out.csv"))
    rows = [line.split(",")[:4] for line in Path("out.csv").read_text().splitlines()]
    assert rows == [line.split(",") for line in Path("new.csv").read_text().splitlines()]
    assert "4 rows, 2 with an estimate" in said
    assert "in 1 of the rows, the estimate is below zero" in said

    book = openpyxl.Workbook()
    for row in [["km", "ratio"], [1.125, "#DIV/0!"], [2, 0.5]]:
        book.active.append(row)
    book.save("new.xlsx")
    assert linreg.estimate_table(linreg.load(), "new.xlsx").iloc[0, :2].tolist() == [
        "1.125",
        "#DIV/0!",
    ]
    pd.DataFrame({"km": [1], "tags": [["a", "b"]]}).to_parquet("new.parquet")
    assert linreg.estimate_table(linreg.load(), "new.parquet").tags[0] == '["a", "b"]'


def test_jupyters_backend_and_missing_glyphs(cars):
    write("\U00013000\U000f0000\u0d9a,y\n1,2\n2,5\n3,6\n", "data.csv")
    env = {"MPLBACKEND": "module://matplotlib_inline.backend_inline"}
    # With a cache of its own and no system fonts, matplotlib has only those that it ships.
    env |= {"MPL_IGNORE_SYSTEM_FONTS": "1", "MPLCONFIGDIR": os.path.abspath("config")}
    done = run("train", "-p", "x.png", env=env)
    assert Path("x.png").read_bytes().startswith(b"\x89PNG")
    assert "no installed font has" in done.stderr
