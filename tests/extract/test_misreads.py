"""Ordinary tables that are easy to get wrong in silence."""

import lzma
import random
import zipfile
from datetime import timedelta
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlsxwriter
import xlwt
from helpers import betas, fit, flat, least_squares, listings, write

import linreg
from linreg import LinregError
from linreg.extract.columns.usable import ROW_NUMBERS


def dealers(rows=40, seed=0):
    cars = listings(rows, seed)
    return pd.DataFrame(
        {"name": [f"car {i}" for i in range(rows)], "km": cars.km, "price": cars.price}
    )


def with_labels(table, *labelled):
    return [*table.to_numpy().tolist(), *([label, *values] for label, values in labelled)]


EXTRAS = {
    "total": lambda t: [("All", t.sum())],
    "unlabelled": lambda t: [("", t.sum())],
    "both ends": lambda t: [("Total", t.sum())] * 2,
    "describe": lambda t: list(t.describe().round(2).iterrows()),
    "count and sd": lambda t: [("Count", t.count()), ("SD", t.std().round(1))],
    "last year too": lambda t: [("Total", t.sum()), ("Total last year", t.sum() * 0.95)],
    "filtered": lambda t: [("Total", t.sum() * 1.7)],
    "sd": lambda t: [("Std Dev", t.std().round(2))],
    "means": lambda t: [("Average", t[i::3].mean().round(2)) for i in range(3)],
    "a subtotal short": lambda t: [("Subtotal", t[i::3].sum()) for i in range(2)],
    "subtotals": lambda t: [
        *((f"Part {i} total", t[i::4].sum()) for i in range(4)), ("Grand total", t.sum()),
    ],
}  # fmt: skip


@pytest.mark.parametrize("kind", EXTRAS)
@pytest.mark.parametrize("seed", range(6))
def test_the_rows_used_do_not_depend_on_order_or_block_size(kind, seed, block_size):
    pick, table = random.Random(seed), dealers(60, seed)
    table.loc[[0, 1], "name"] = pick.sample(["Total Energies", "Max", "Subtotal resection"], 2)
    if kind == "last year too":  # which a real company of such a name would be judged with
        table = dealers(60, seed)
    rows = with_labels(table, *EXTRAS[kind](table[["km", "price"]]))
    pick.shuffle(rows)
    block_size(pick.choice([100, 400, 10**6]))
    model = fit(pd.DataFrame(rows, columns=table.columns).to_csv(index=False), features="km").model
    assert model.rows_used == 60
    assert betas(model) == pytest.approx(least_squares(table, model))


def test_unlabelled_subtotals_are_refused_across_blocks(block_size):
    block_size(100)
    numbers = (table := dealers())[["km", "price"]]
    parts = [(f"Zone {i}", numbers[i::4].sum()) for i in range(4)]
    rows = with_labels(table, *parts, ("Grand total", numbers.sum()))
    with pytest.raises(LinregError, match="subtotals"):
        fit(pd.DataFrame(rows, columns=table.columns).to_csv(index=False))


def test_each_file_may_have_a_total_of_its_own():
    for name, part in (("a.csv", dealers(seed=1)), ("b.csv", dealers(seed=2))):
        write(part.to_csv(index=False) + f"World,{part.km.sum()},{part.price.sum():.2f}\n", name)
    assert linreg.train(["a.csv", "b.csv"], features="km").model.rows_used == 80


def test_doubling_values_and_twins_are_no_totals():
    assert fit("x,y\n" + "".join(f"{i % 3},{2**i}\n" for i in range(14))).model.rows_used == 14
    twins = "".join(f"{5000 * (i < 2)},{i * i % 7}\n" for i in range(12))
    assert fit("pool,y\n" + twins).model.rows_used == 12


@pytest.mark.parametrize("size", [200, 10**6])
@pytest.mark.parametrize(
    "values",
    [["2 BHK", "3 BHK", "4 Bedroom"], ["1Fam", "1Fam", "Duplex"], ["1", "2", "3+"], ["20-", "30-"],
     ["1 stop", "2 stops", "direct"], ["118d", "320d", "320i"]],
)  # fmt: skip
def test_few_values_that_start_with_digits_are_categories(values, size, block_size):
    block_size(size)
    cells = sorted(values * 30, key=values.index)  # so that the odd one comes late
    model = fit(
        "kind,y\n" + "".join(f"{c},{values.index(c) + i % 2}\n" for i, c in enumerate(cells))
    ).model
    assert (model.features[0].levels, model.rows_used) == (sorted(set(values)), len(cells))


def test_stray_words_among_many_numbers_stay_unreadable():
    rows = "".join(f"{'ask' if i % 20 == 0 else 7 * (i % 50)},{i % 9}\n" for i in range(200))
    model = fit("x,y\n" + rows).model
    assert (list(model.thetas), model.rows_used) == (["x"], 190)


def test_many_different_words_hide_no_number_and_no_total():
    words = ["".join(random.Random(i).choices("abcdefgh", k=8)) for i in range(500)]
    cells = [*words, "EUR 5", "Rs. 7", *(f"€{i}" for i in range(2000))]
    training = fit("x,y\n" + "".join(f"{cell},{i % 7}\n" for i, cell in enumerate(cells)))
    assert training.model.rows_used == 2001


def test_one_rule_for_units_in_files_and_at_the_prompt():
    model = fit("odometer,price\n10,90\n20,80\n45,55\n").model
    for cell, fits in (("60 mi", False), ("$60", True), ("60%", False)):
        table = linreg.estimate_table(model, write(f"odometer\n5\n{cell}\n", "new.csv"))
        assert table.estimate.notna().tolist() == [True, fits]
        if not fits:
            with pytest.raises(LinregError, match="not in the unit"):
                linreg.estimate(model, {"odometer": cell})


def test_a_first_row_of_missing_cells_is_a_row_not_units():
    model = fit("d,price\nNA,NA\n1,5\n2,7\n4,12\n").model
    assert (model.target_unit, model.rows_dropped) == ("", 1)
    assert len(linreg.estimate_table(model, write("d\nNA\n20\n30\n", "new.csv"))) == 3


def test_each_of_many_small_files_settles_its_own_decimal_mark():
    names = [write(f"x;y\n{i}.5;1\n{i}.25;2\n", f"{i}.csv") for i in range(6)]
    with pytest.raises(LinregError, match=r"last\.csv.*decimal="):
        linreg.train([*names, write("x;y\n1.500;1\n2.000;2\n", "last.csv")])


def test_a_row_of_units_counts():
    km, mi = (write(f"dist,price\n{u},EUR\n1,5\n2,7\n4,12\n", f"{u}.csv") for u in ("km", "mi"))
    model = linreg.train(km).model
    assert (model.features[0].unit, model.target_unit) == ("km", "€")
    for call in (lambda: linreg.train([km, mi]), lambda: linreg.evaluate(model, mi)):
        with pytest.raises(LinregError, match=r"in km in .*but in mi in mi\.csv"):
            call()


def test_percentages_are_not_pooled_with_fractions():
    with pytest.raises(LinregError, match=r"fractions like 0\.07"):
        fit("cut,y\n5%,1\n9%,2\n0.07,3\n12%,5\n")
    with pytest.raises(LinregError, match=r"fractions like 0\.07"):
        linreg.evaluate(
            fit("cut,y\n5%,1\n9%,2\n12%,5\n").model, write("cut,y\n0.05,1\n0.1,2\n", "b.csv")
        )
    shares = fit("cut,y\n0.05,5\n0.1,10\n0.25,25\n").model
    assert linreg.estimate(shares, {"cut": "12%"}).estimate == pytest.approx(12)


@pytest.mark.parametrize("size", [60, 10**6])
@pytest.mark.parametrize(("other", "rows"), [(3, 40), (-8, 40), (-400, 42)])
def test_minus_999_is_missing_unless_real_values_come_near_it(other, rows, size, block_size):
    block_size(size)
    cells = [-999, *range(100, 139), -999, other]
    assert (
        fit("x,y\n" + "".join(f"{x},{i % 5}\n" for i, x in enumerate(cells))).model.rows_used
        == rows
    )


@pytest.mark.parametrize("tick", ["yes", "x", "1"])
def test_a_tick_or_a_blank(tick):
    model = fit(f"abs,y\n{tick},5\n,1\n{tick},7\n,3\n,2\n").model
    assert model.thetas == {f"abs={tick}": pytest.approx(4)}
    assert [linreg.estimate(model, {"abs": v}).estimate for v in ("", "no", tick)] == pytest.approx(
        [2, 2, 6]
    )


def test_postcodes_match_without_their_zeros_and_pandas_categories_are_categories():
    model = fit("zip,y\n02134,1\n02134,2\n2134,3\n900,7\n900,9\n", categorical="zip").model
    assert model.features[0].levels == ["02134", "900"]
    assert linreg.estimate(model, {"zip": 2134.0}).estimate == pytest.approx(2)
    assert linreg.estimate_table(model, pd.DataFrame({"zip": [2134]})).estimate[0] == pytest.approx(
        2
    )
    frame = pd.DataFrame({"zone": pd.Categorical([1, 2, 3] * 2), "y": [1, 9, 2, 1, 9, 2]})
    frame.to_parquet("t.parquet")
    for data in (frame, "t.parquet"):
        assert linreg.train(data).model.thetas == pytest.approx({"zone=2": 8, "zone=3": 1})


def test_a_multiplied_suffix_is_reported():
    assert fit("colour,y\n2700K,1\n3000K,2\n4000K,4\n").account.notes == [
        "colour has '2700K', read as 2,700,000."
    ]


def test_headers_ids_and_sparse_columns():
    assert fit("dist,worth\nnew,ask\n1,5\n2,6\n4,9\n").model.target == "worth"
    cars = dealers()[["km", "price"]]
    assert fit(cars.to_csv(index=False) + ",ask\n" * 20).model.rows_used == 40
    for name, values, skipped in [
        ("X", range(1, 41), ROW_NUMBERS), ("X", range(3, 123, 3), ROW_NUMBERS),
        ("line", range(40), ROW_NUMBERS), ("week", range(1, 41), None),
        ("No.", range(7, 47), "an id"),
        ("a", [i * 7 % 40 for i in range(40)], None),
        ("Index", [i * i % 7 for i in range(40)], None), ("NO", np.arange(40) ** 0.5, None),
    ]:  # fmt: skip
        table = pd.concat([pd.Series(values, name=name), cars], axis=1)
        assert linreg.train(table).skipped.get(name) == skipped


def test_a_quoted_address_with_commas_and_a_line_break():
    text = 'km,address,price\n1,a,3\n2,"Flat 4, Mill House\n12, High St",5\n4,c,9\n'
    assert fit(text, features="km").model.rows_used == 3


SHEET = [
    ["kind", "cut", "y"],
    ["a", 0.05, 6],
    [None, 0.1, 11],
    ["b", 0.2, 23],
    [None, 0.125, 15.5],
    [None, 0.3, 33],
]


def excel():
    book = openpyxl.Workbook()
    for row in SHEET:
        book.active.append(row)
        book.active.cell(book.active.max_row, 2).number_format = "0.0%"
    book.active["B6"].number_format = "General"
    book.active.merge_cells("A2:A3"), book.active.merge_cells("A4:A6")
    book.save("t.xlsx")
    return "t.xlsx"


def open_document():
    from odf import opendocument, table, text

    book, sheet = opendocument.OpenDocumentSpreadsheet(), table.Table(name="S")
    for i, row in enumerate(SHEET):
        sheet.addElement(line := table.TableRow())
        for kind, value in zip(("string", "percentage", "float"), row, strict=True):
            if value is None:
                cell = table.CoveredTableCell()
            elif isinstance(value, str):
                span = {"numberrowsspanned": {"a": 2, "b": 3}[value]} if i else {}
                (cell := table.TableCell(valuetype="string", **span)).addElement(text.P(text=value))
            else:
                cell = table.TableCell(valuetype=kind, value=value)
            line.addElement(cell)
    book.spreadsheet.addElement(sheet)
    book.save("t.ods")
    return "t.ods"


def old_excel():
    sheet = (book := xlwt.Workbook()).add_sheet("S")
    for i, row in enumerate(SHEET):
        for j, value in list(enumerate(row))[i > 0 :]:
            sheet.write(i, j, value)
    sheet.write_merge(1, 2, 0, 0, "a"), sheet.write_merge(3, 5, 0, 0, "b")
    book.save("t.xls")
    return "t.xls"


@pytest.mark.parametrize(("make", "slope"), [(excel, 1), (open_document, 1), (old_excel, 100)])
def test_workbooks_with_merged_cells_and_percentages(make, slope):
    model = linreg.train(make()).model
    assert (model.rows_used, model.thetas) == (5, pytest.approx({"kind=b": 2, "cut": slope}))
    assert linreg.estimate(model, {"kind": "a", "cut": "12%"}).estimate == pytest.approx(13)


def test_formulas_that_were_never_calculated_matter_only_where_they_are_read():
    with xlsxwriter.Workbook("a.xlsx") as book:
        sheet = book.add_worksheet()
        for i, row in enumerate([["x", "z", "y"], [1, "=1+1", 3], [2, 5, 5], [4, 1, 9]]):
            sheet.write_row(i, 0, row)
        sheet.write_row(4, 0, ["Total", "", "=SUM(C2:C4)"])
    openpyxl.load_workbook("a.xlsx").save("b.xlsx")
    for path in ("a.xlsx", "b.xlsx"):
        with pytest.raises(LinregError, match="z has formulas that were never calculated"):
            linreg.train(path)
        assert linreg.train(path, exclude="z").model.thetas == {"x": pytest.approx(2)}


def test_parquet_indexes_folders_checksums_and_durations():
    cars = listings().rename(columns={"price": "worth"})
    cars.set_index("km").to_parquet("indexed.parquet")
    cars.to_parquet("folder", partition_cols=["fuel", "make"])
    for path in ("indexed.parquet", "folder"):
        model = linreg.train(path).model
        assert (model.target, len(model.thetas)) == ("worth", 7)
        assert betas(model) == pytest.approx(least_squares(cars, model))
        assert linreg.evaluate(model).changed == []
    table = pa.table({"x": [1.5, 2.5, 7.25], "y": [1, 2, 4]})
    pq.write_table(table, "t.parquet", write_page_checksum=True, compression=None)
    write(Path("t.parquet").read_bytes().replace(np.float64(2.5).tobytes(), bytes(8)), "t.parquet")
    with pytest.raises(LinregError, match="checksum"):
        linreg.train("t.parquet")
    for unit in ("s", "ms"):
        ages = pa.array([timedelta(seconds=s) for s in (1, 2, 5)], pa.duration(unit))
        pq.write_table(table.set_column(0, "x", ages), f"{unit}.parquet")
    with pytest.raises(LinregError, match="in s in the model, but in ms"):
        linreg.evaluate(linreg.train("s.parquet").model, "ms.parquet")


def test_padded_xz_is_read_whole_and_a_cut_one_is_refused():
    data = lzma.compress(b"x,y\n1,3\n2,5\n") + bytes(8) + lzma.compress(b"3,8\n4,9\n") + bytes(4)
    assert fit(data).model.rows_used == 4
    with pytest.raises(LinregError, match="cut short"):
        fit(data[:-12])


def test_what_is_no_workbook_is_named():
    with pytest.raises(LinregError, match="HTML"):
        linreg.train(write("\n<table><tr><td>1</td></tr></table>", "t.xls"))
    locked = b"\xd0\xcf\x11\xe0" + bytes(600) + "EncryptedPackage".encode("utf_16_le")
    with pytest.raises(LinregError, match="password"):
        linreg.train(write(locked, "t.xlsx"))


@pytest.mark.parametrize("seed", range(10))
def test_a_sum_is_found_among_many_columns(seed):
    random = np.random.default_rng(seed)
    table = pd.DataFrame(random.integers(0, 2000, (900, 120))).add_prefix("c")
    table["small"] = (random.random(900) < 0.01) * random.integers(50, 400, 900)
    table.insert(0, "sum", table.c3 + table.c110 + table.small)
    assert list(linreg.train(table.assign(y=random.normal(size=900))).skipped) == ["small"]


def test_ridge_auto_shrinks_when_columns_outnumber_rows():
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(8, 12))).add_prefix("c")
    model = linreg.train(table.assign(y=3 * table.c11), ridge="auto").model
    assert model.ridge > 0 and len(model.thetas) == 12


@pytest.mark.parametrize("size", [300, 10**6])
def test_copies_of_a_row_share_a_fold_but_rows_of_few_values_are_not_copies(size, block_size):
    block_size(size)
    random = np.random.default_rng(0)
    noise = pd.DataFrame(random.normal(size=(30, 13)).round(2)).add_prefix("c")
    model = fit(pd.concat([noise] * 4).sample(frac=1, random_state=0).to_csv(index=False)).model
    assert linreg.evaluate(model).cross_validated.r2 < 0
    block_size(20 * size)
    x = random.integers(0, 2, 20_000)
    model = fit(
        pd.DataFrame({"x": x, "y": x + random.integers(0, 2, 20_000)}).to_csv(index=False)
    ).model
    assert linreg.evaluate(model).cross_validated.r2 == pytest.approx(0.5, abs=0.02)


@pytest.mark.parametrize("size", [3000, 10**6])
def test_a_row_that_decides_the_fit_and_a_column_that_gives_it_away(size, block_size, shell):
    block_size(size)
    cars = listings(2000)[["km", "age", "price"]]
    write(cars.to_csv(index=False), "data.csv")
    assert "warning" not in shell("train")
    write(cars.assign(vat=(cars.price * 1.2).round(2)).to_csv(index=False), "data.csv")
    assert "vat alone gives a perfect fit" in shell("train")
    middling = (
        (cars.km - cars.km.mean()).abs().add(1e4 * (cars.age - cars.age.mean()).abs()).idxmin()
    )
    write(
        cars.assign(price=cars.price.mask(cars.index == middling, 2e5)).to_csv(index=False),
        "data.csv",
    )
    assert f"line {middling + 2} alone" in flat(shell("train"))
    cars.loc[1500, "km"] = 99_999_999
    write(cars.to_csv(index=False), "data.csv")
    assert "line 1502 alone can decide the fit" in flat(shell("train"))


def test_a_row_of_units_counts_in_every_column_of_a_wide_table():
    names = ",".join([*(f"x{i}" for i in range(60)), "price"])
    rows = pd.DataFrame(np.random.default_rng(0).integers(1, 99, (80, 61)))
    body = rows.to_csv(index=False, header=False)
    for unit in ("kg", "lb"):
        write(f"{names}\n{'m,' * 59}{unit},$\n{body}", f"{unit}.csv")
    assert linreg.train("kg.csv").model.target_unit == "$"
    with pytest.raises(LinregError, match=r"x59 is in kg in kg\.csv, but in lb in lb\.csv"):
        linreg.train(["kg.csv", "lb.csv"])


def test_a_sheet_that_declares_no_size_is_measured_before_it_is_loaded(monkeypatch):
    with xlsxwriter.Workbook("whole.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["km", "price"])
        sheet.write(99_999, 999, 1)
    with zipfile.ZipFile("whole.xlsx") as whole, zipfile.ZipFile("t.xlsx", "w") as copy:
        for name in whole.namelist():
            copy.writestr(name, whole.read(name).replace(b'ref="A1:ALL100000"', b'ref="A1"'))
    monkeypatch.setattr("python_calamine.CalamineWorkbook.get_sheet_by_name", None)
    with pytest.raises(LinregError, match="over 10,000,000 cells"):
        linreg.train("t.xlsx")
