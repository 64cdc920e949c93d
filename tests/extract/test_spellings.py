"""Dates, times, signs and codes as people write them. Every table is made up."""

import json
import os
import stat
import sys
from datetime import date, timedelta
from decimal import Decimal
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from babel.dates import format_date
from helpers import flat, line_of, run, write
from odf import number, opendocument, style, table, text

import linreg
from linreg import LinregError
from linreg.cells.column import Column
from linreg.cells.zones import zoned_text
from linreg.extract import extract
from linreg.extract.columns.decode import decode


def csv(**columns):
    return write(pd.DataFrame(columns).to_csv(index=False))


def wavy(count):
    return 50 + np.arange(count) % 7


def read(name, cells):
    """The numbers that a column is read as, when it is the only feature."""
    return list(extract(csv(**{name: cells}, price=wavy(len(cells))))[1][name])


DAYS = [date(2019, 1, 1) + timedelta(days=17 * i) for i in range(60)]
LANGUAGES = "de fr es it pt nl sv da fi pl cs hr ru uk el tr id hu ro ja zh ko"


@pytest.mark.parametrize("language", LANGUAGES.split())
def test_dates_in_each_languages_own_long_form(language):
    cells = [format_date(day, "long", language) for day in DAYS]
    assert read("when", cells) == [(day - date(1970, 1, 1)).days for day in DAYS]


@pytest.mark.parametrize(
    "names",
    [
        "Jan Feb Mrz Apr Mai Jun Jul Aug Sep Okt Nov Dez",
        "janv. fevr. mars avr. mai juin juil. aout sept. oct. nov. dec.",
        "ene feb mar abr may jun jul ago sep oct nov dic",
    ],
)
def test_a_language_that_shows_itself_late_is_kept_for_typed_dates(names, block_size):
    block_size(2000)
    months = pd.date_range("2019", periods=12, freq="MS").repeat(4000)
    cells = [f"{names.split()[month - 1]} 2019" for month in months.month]
    model = linreg.train(csv(sold=cells, price=months.month)).model
    assert model.rows_used == len(cells)
    assert linreg.estimate(model, {"sold": cells[-1]}).values == {"sold": "2019-12-01"}


def test_dates_that_would_lose_some_months_are_not_dates():
    names = "Jan Feb Mar Apr May Jun Jul Aug Sep Oct Xxq Zzq"
    cells = [f"{name} {year}" for year in (2018, 2019) for name in names.split()] * 3
    assert linreg.train(csv(sold=cells, price=wavy(72)), features=["sold"]).model.rows_used == 72


def test_serials_are_dates_only_under_a_name_that_says_so():
    serials = 45292 + np.arange(30)
    assert read("Order date", serials) == list(serials - 25569)
    for name in ("sales per day", "sales year to date"):
        model = linreg.train(csv(**{name: serials}, price=wavy(30)), features=[name]).model
        assert model.features[0].kind == "number"


@pytest.mark.parametrize("spelling", ["{0}-{1:02}", "{0}/{1:02}", "{0}–{2}"])
def test_seasons_are_their_first_years(spelling):
    years = range(1997, 2018)
    assert read("season", [spelling.format(y, (y + 1) % 100, y + 1) for y in years]) == list(years)


def test_months_are_not_seasons():
    assert read("when", ["2001-02", "2001-03", "2002-03"]) == [11354, 11382, 11747]


@pytest.mark.parametrize(
    ("cells", "minutes"),
    [
        (["59:00", "1:02:30", "100:00:00", "7:30.6"], [59, 62.5, 6000, 7.51]),
        (["21:00", "35:30", "59:00"], [21, 35.5, 59]),
        (["7:45", "8:00", "12:30"], [465, 480, 750]),
    ],
)
def test_elapsed_time_is_hours(cells, minutes):
    assert read("time", cells) == pytest.approx(np.divide(minutes, 60))


def test_elapsed_time_is_skipped_beside_a_number_and_printed_as_it_was_written(shell):
    times = ["30:00", "45:00", "1:00:00", "1:15:10", "1:29:50"]
    csv(time=times, km=[5, 7.5, 10, 12.5, 15], calories=[300, 460, 600, 740, 900])
    assert list(linreg.train("t.csv").skipped) == ["time"]
    shell("train -f t.csv -t time -x km")
    assert line_of(shell("estimate 10"), "Estimated").startswith("Estimated time: 1:00:00 (95%")
    assert linreg.evaluate(linreg.load()).scores.mae < 10 / 3600


@pytest.mark.parametrize("code", [-99, -99.99, -9999.99, 999, 9999])
@pytest.mark.parametrize("size", [300, 10**6])
def test_runs_of_nines_are_missing_and_stay_so_for_the_model(code, size, block_size):
    block_size(size)
    age = 20.0 + np.arange(200) % 60
    price = 3 * age + 1
    age[[150, 199]] = code
    training = linreg.train(csv(age=age, price=price))
    assert training.model.thetas["age"] == pytest.approx(3)
    assert f"{code:g}" in training.account.explained()[0]
    linreg.save(training.model)
    found = linreg.estimate_table(linreg.load(), pd.DataFrame({"age": [30, code, 20_000]}))
    assert list(found.estimate.isna()) == [False, True, False]
    swapped = linreg.train("t.csv", target="age").model
    assert linreg.evaluate(swapped).scores.mae == pytest.approx(0, abs=1e-6)


@pytest.mark.parametrize("others", [[999, 30, 40], [999, 999, 250], [-99, -20, 5], [999, 999, 0]])
def test_nines_that_are_alone_or_near_the_rest_are_values(others):
    assert read("x", others) == others


def test_a_column_that_is_mostly_a_code_is_skipped():
    days = np.where(np.arange(100) % 10, 999, np.arange(100) // 10)
    training = linreg.train(csv(days=days, age=np.arange(100) % 9, price=wavy(100)))
    assert (training.model.rows_used, list(training.skipped)) == (100, ["days"])


def test_cr_and_dr_are_signs_only_together():
    cells = ["27.39 Cr", "1,200.50 Dr", "3.00CR", "£4.25 dr.", "0.00"]
    assert read("balance", cells) == [27.39, -1200.5, 3, -4.25, 0]
    model = linreg.train("t.csv").model
    assert linreg.estimate(model, {"balance": "5 Cr"}).values == {"balance": 5}
    assert read("cost", ["1.5 Cr", "2 Cr", "3 Cr"]) == [1.5e7, 2e7, 3e7]


def test_a_scale_with_labelled_ends():
    cells = ["1 - Not at all", "2", "3", "4", "5", "6 = très", "7 (always)"] * 3
    assert read("mood", cells) == list(range(1, 8)) * 3
    with_a_word = linreg.train(csv(mood=cells + ["Don't know"] * 3, price=wavy(24))).model
    assert (with_a_word.rows_used, with_a_word.features[0].kind) == (24, "category")


@pytest.mark.parametrize("size", range(40, 140, 7))
def test_a_second_table_is_found_wherever_the_blocks_are_cut(size, block_size, monkeypatch):
    block_size(size)
    monkeypatch.setattr("linreg.extract.SAMPLE_BYTES", 20)
    monkeypatch.setattr("linreg.extract.SAMPLE_BYTES_PER_COLUMN", 10)
    rows = "".join(f"{i},{i % 7}\n" for i in range(11, 51))
    with pytest.raises(LinregError, match="line 43: a second table"):
        linreg.train(write(f"km,price\n{rows}\nage,cost\n{rows}"))


def test_a_first_row_of_a_date_and_nan_is_data():
    rows = "".join(f"2024-03-0{day},{80 + day % 3}\n" for day in range(2, 9))
    assert linreg.train(write("2024-03-01,NaN\n" + rows)).model.target == "col2"


def test_a_pandas_index_that_is_stale_or_in_only_some_parts_is_no_column():
    frame = pd.DataFrame({"x": np.arange(40.0) % 9, "price": wavy(40)})
    whole = pa.Table.from_pandas(frame.set_axis(pd.RangeIndex(1980, 2020, name="year")))
    pq.write_table(whole.slice(5), "cut.parquet")
    assert list(linreg.train("cut.parquet").model.thetas) == ["x"]
    os.mkdir("parts")
    frame.iloc[[3, 1, 8, 9]].to_parquet("parts/a.parquet")
    frame.to_parquet("parts/b.parquet")
    assert linreg.train("parts").model.rows_used == 44
    os.mkdir("parts/_delta_log")
    with pytest.raises(LinregError, match="Delta table"):
        linreg.train("parts")


@pytest.mark.parametrize("scale", [0, 10])
def test_long_decimal_ids_keep_every_digit(scale):
    ids = [123456789012345670 + i % 8 for i in range(40)]
    accounts = pa.array(map(Decimal, ids), pa.decimal128(38, scale))
    pq.write_table(pa.table({"account": accounts, "x": np.arange(40), "price": wavy(40)}), "t.pq")
    training = linreg.train("t.pq", groups="account")
    assert training.groups == 8
    assert list(linreg.estimate_table(training.model, "t.pq").account) == list(map(str, ids))


@pytest.mark.parametrize(("hours", "has_style"), [([2, 30, 7, 49], False), ([2, 3, 7, 9], True)])
def test_opendocument_durations_and_empty_results(hours, has_style):
    book = opendocument.OpenDocumentSpreadsheet()
    book.automaticstyles.addElement(number.TimeStyle(name="N", truncateonoverflow=not has_style))
    book.automaticstyles.addElement(style.Style(name="ce", family="table-cell", datastylename="N"))
    sheet = table.Table(name="One")
    lines = [[{"valuetype": "string", "stringvalue": name} for name in ("worked", "note", "price")]]
    for own in hours:
        worked = {"valuetype": "time", "timevalue": f"PT{own:02}H30M00S", "stylename": "ce"}
        lines.append([worked, {"formula": 'of:=""'}, {"valuetype": "float", "value": 20 * own}])
    for line in lines:
        row = table.TableRow()
        for attributes in line:
            cell = table.TableCell(**attributes)
            cell.addElement(text.P(text=attributes.get("stringvalue", "")))
            row.addElement(cell)
        sheet.addElement(row)
    book.spreadsheet.addElement(sheet)
    book.save("t.ods")
    model = linreg.train("t.ods").model
    assert (model.theta0, model.thetas["worked"]) == pytest.approx((-10, 20))
    assert model.features[0].notation == ""


def test_a_workbooks_subtotals_other_sheets_postcodes_and_lock_file():
    book = openpyxl.Workbook()
    book.active.append(["zip", "note", "km", "price"])
    for i in range(8):
        book.active.append([2134, "=1+1", i, 9 - i])
        book.active.cell(i + 2, 1).number_format = "00000"
    book.active.append(["Subtotal", None, "=SUM(C2:C9)", "=SUM(D2:D9)"])
    other = book.create_sheet()
    other["A1"] = other["M1048576"] = "stray"
    os.mkdir("cars [old]")
    book.save("cars [old]/a.xlsx")
    write("\tsomeone", "cars [old]/~$a.xlsx")
    model = linreg.train("cars [old]/*.xlsx", features=["km"]).model
    assert model.rows_used == 8
    first = linreg.estimate_table(model, "cars [old]/a.xlsx").iloc[0]
    assert (first.zip, first.note) == ("02134", "")


def test_a_workbook_shows_numbers_as_they_were_written(shell):
    cells = {
        "cost": ["$3,690", "-$12.50"],
        "km": ["266,400 km", "1.5k km"],
        "area": ["80 m2", "75 m2"],
    }
    csv(**{name: own * 4 for name, own in cells.items()}, price=wavy(8))
    for name in cells:
        shell(f"train -f t.csv -x {name}")
        shell(f"estimate -f t.csv -o {name}.xlsx")
    shown = [
        (cell.value, cell.number_format)
        for i, name in enumerate(cells)
        for cell in list(openpyxl.load_workbook(f"{name}.xlsx").active.columns)[i][1:3]
    ]
    assert shown == [
        (3690, '"$"#,##0'), (-12.5, '"$"0.00'), (266_400, '#,##0" km"'), (1500, '#,##0" km"'),
        (80, '0" m2"'), (75, '0" m2"'),
    ]  # fmt: skip


def test_the_end_of_time_reaches_a_workbook_as_text(shell):
    last = 253_402_300_799  # 9999-12-31 23:59:59 in UTC, which is already 10000 in Paris
    until = pa.array([0, 1, 2, last], pa.timestamp("s", "Europe/Paris"))
    pq.write_table(pa.table({"x": [1, 2, 3, 5], "until": until, "price": wavy(4)}), "t.parquet")
    shell("train -f t.parquet -x x")
    shell("estimate -f t.parquet -o o.xlsx")
    sheet = openpyxl.load_workbook("o.xlsx").active
    assert sheet["B2"].value.hour == 1 and sheet["B5"].value.startswith("10000-01-01")


def test_a_read_only_file_is_refused():
    csv(x=[1, 2, 4], price=[1, 2, 3])
    os.chmod(write("{}", "thetas.json"), stat.S_IREAD)
    assert "read-only" in run("train", "-f", "t.csv").stderr
    with pytest.raises(LinregError, match="read-only"):
        linreg.save(linreg.train("t.csv").model)
    assert json.loads(Path("thetas.json").read_text()) == {}


@pytest.mark.skipif(sys.platform != "linux", reason="Other systems' Pythons come with Tk.")
def test_a_missing_tk_is_named():
    csv(x=[1, 2, 4], price=[1, 2, 3])
    write("raise ImportError", "tkinter.py")
    env = {"DISPLAY": ":77", "PYTHONPATH": os.getcwd(), "MPLBACKEND": "TkAgg"}
    assert "apt install python3-tk" in flat(run("train", "-f", "t.csv", "-p", env=env).stderr)
    assert "There is no display" in run("train", "-f", "t.csv", "-p").stderr


@pytest.mark.skipif(sys.platform == "win32", reason="pyarrow has no zones there to compare with.")
@pytest.mark.parametrize("zone", ["UTC", "Europe/Paris", "America/St_Johns", "+05:30"])
@pytest.mark.parametrize("unit", ["s", "ns"])
def test_zoned_times_are_written_as_pyarrow_writes_them(zone, unit):
    seconds = pa.array([0, None, 1_720_000_000, 1_705_000_000], pa.timestamp("s", zone))
    times = seconds.cast(pa.timestamp(unit, zone))
    assert zoned_text(times) == times.cast(pa.string())


def test_a_column_of_endless_values_is_tallied_from_a_sample_that_keeps_its_proportions():
    cells = [f"note {i}" for i in range(8000)] + [str(i) for i in range(24_000)]
    tally = decode(pa.array(cells), Column("x", "text")).tally(slice(None), range(len(cells)))
    assert tally.forms.total() == len(cells) and 5000 < len(tally.values) < 6000
    assert tally.count("number") == pytest.approx(24_000, rel=0.01)
