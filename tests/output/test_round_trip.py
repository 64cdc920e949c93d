"""A cell means the same going in and coming out."""

import csv
import datetime as dt
from decimal import Decimal

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from helpers import fit, write

import linreg

TEXTS = ["1.1", "1.10", "007", "10115", "-0", "1e5", "12345678901234567890", "é 漢", "<r>a & b</r>",
         "a;b", 'say "hi"', "_x0041_", "TRUE", "2024-01-05", "0.5", "3,5", " pad",
         "http://a.b"]  # fmt: skip
SPELLINGS = {
    ".": ["{:.2f}", "{:,.2f}", "${:,.2f}", "{:.2f} km"],
    ",": ["{:.2f}", "{:,.2f}", "{:,.2f} €"],
}


@pytest.fixture
def model(shell):
    linreg.save(fit("x,y\n1,2\n2,5\n3,6\n").model)
    return linreg.load()


def read_back(path):
    """By other libraries than wrote it. A dict of lists."""
    if path.endswith(".parquet"):
        return pq.read_table(path).to_pydict()
    if path.endswith(".xlsx"):
        from python_calamine import CalamineWorkbook

        rows = (
            CalamineWorkbook.from_path(path)
            .get_sheet_by_index(0, load_merged_cells=False)
            .to_python()
        )
    else:
        with open(path, encoding="utf-8-sig", newline="") as file:
            rows = list(csv.reader(file, delimiter="\t" if path.endswith(".tsv") else ";"))
    return {name: cells for name, *cells in zip(*rows, strict=True)}


def as_shown(value, mark):
    if isinstance(value, int | float):
        return f"{value:.15g}".replace(".", mark)
    return value or ""


@pytest.mark.parametrize("kind", ["csv", "tsv", "xlsx", "parquet"])
@pytest.mark.parametrize("seed", range(12))
def test_any_text_table_comes_back_with_its_values(seed, kind, shell, block_size):
    random = np.random.default_rng(seed)
    block_size(int(random.choice([150, 10**6])))
    mark = ".,"[seed % 2]
    x = random.uniform(0, 3e6, 30).round(2)
    spelling = str(random.choice(SPELLINGS[mark]))
    marks = str.maketrans(".,", ",." if mark == "," else ".,")
    table = {"x": [spelling.format(value).translate(marks) for value in x]}
    for name in "abc":
        table[name] = random.choice([*random.choice(TEXTS, 3), ""], 30).tolist()
    table["y"] = random.integers(0, 99, 30).astype(str).tolist()
    write(pd.DataFrame(table).to_csv(index=False, sep=";"))
    shell("train -f t.csv -x x")
    shell(f"estimate -f t.csv -o out.{kind}")

    found = read_back(f"out.{kind}")
    assert found.pop("x") == (table["x"] if kind in ("csv", "tsv") else x.tolist())
    for name in "abcy":
        assert [as_shown(value, mark) for value in found[name]] == table[name]
    again = linreg.estimate_table(linreg.load(), f"out.{kind}")
    assert list(again.estimate_2) == pytest.approx(
        list(linreg.estimate_table(linreg.load(), "t.csv").estimate)
    )


def typed_table(seed):
    random = np.random.default_rng(seed)
    steps = random.integers(0, 10**4, 25).tolist()
    start = dt.datetime(2001, 2, 3, 4, 5)
    columns = {
        "x": [step / 8 for step in steps],
        "day": [start.date() + dt.timedelta(step) for step in steps],
        "moment": [start + dt.timedelta(minutes=step) for step in steps],
        "flag": [step % 2 == 0 for step in steps],
        "postcode": [str(10_000 + step) for step in steps],
        "took": [dt.timedelta(minutes=step) for step in steps],
        "money": [Decimal(step) / 4 for step in steps],
        "serial": [10**17 + step for step in steps],
    }
    for name in list(columns)[1:]:
        columns[name][int(random.integers(25))] = None
    return pa.table(columns)


@pytest.mark.parametrize("seed", range(4))
def test_typed_input_keeps_its_types(seed, model, shell, block_size):
    block_size(400 if seed % 2 else 10**6)
    table = typed_table(seed)
    pq.write_table(table, "t.parquet")
    shell("estimate -f t.parquet -o out.parquet")
    assert pq.read_table("out.parquet").select(table.column_names).equals(table)

    want = table.to_pydict()
    want["serial"] = [value and str(value) for value in want["serial"]]  # too long for a sheet
    shell("estimate -f t.parquet -o one.xlsx")
    shell("estimate -f one.xlsx -o two.xlsx")
    shell("estimate -f two.xlsx -o three.parquet")
    for path in ("one.xlsx", "two.xlsx", "three.parquet"):
        found = read_back(path)
        for name, values in want.items():
            assert [None if cell == "" else cell for cell in found[name]] == values


def test_an_unreadable_cell_keeps_its_text_and_costs_parquet_the_column_s_type(model, shell):
    write('x\n"1,200"\nask\nNA\n7\n')
    shell("estimate -f t.csv -o out.xlsx"), shell("estimate -f t.csv -o out.parquet")
    assert read_back("out.xlsx")["x"] == [1200, "ask", "NA", 7]
    assert read_back("out.parquet")["x"] == ["1,200", "ask", "NA", "7"]
    write('x\n"1,200"\nNA\n7\n')
    shell("estimate -f t.csv -o out.parquet")
    assert read_back("out.parquet")["x"] == [1200, None, 7]


def test_a_workbook_is_ready_to_use(shell):
    book = openpyxl.Workbook()
    book.active.append(["a rather long name for a share", "price"])
    for i in range(12):
        book.active.append([i / 100, 1000 + 50 * i + i % 3])
        book.active.cell(i + 2, 1).number_format = "0%"
    book.save("t.xlsx")
    shell("train -f t.xlsx"), shell("evaluate -o out.xlsx")
    sheet = openpyxl.load_workbook("out.xlsx").active
    assert (sheet.freeze_panes, sheet.auto_filter.ref) == ("A2", "A1:G13")
    assert sheet.column_dimensions["A"].width > 30
    share, price, estimate, *_, percent = sheet[9]
    assert share.value == 0.07 and share.number_format.endswith("%")
    assert estimate.number_format.startswith("#,##0.00")
    assert percent.value == pytest.approx(100 * (price.value / estimate.value - 1))


def test_columns_with_no_name_get_names_of_their_own(model, shell):
    write("x,column 3,,,z\n1,a,b,c,d\n2,e,f,g,h\n")
    shell("estimate -f t.csv -o out.parquet")
    assert list(pd.read_parquet("out.parquet"))[:4] == ["x", "column 3", "column 3_", "column 4"]


def test_long_ids_are_not_rounded_to_match_another_file_s_floats(model, shell):
    pq.write_table(pa.table({"ref": [2**53 + 1], "x": [1]}), "a.parquet")
    pq.write_table(pa.table({"ref": [2.5], "x": [2]}), "b.parquet")
    shell("estimate -f a.parquet b.parquet -o out.parquet")
    assert pq.read_table("out.parquet")["ref"].to_pylist() == ["9007199254740993", "2.5"]
