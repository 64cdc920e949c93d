import json
from datetime import date, timedelta

import numpy as np
import pandas as pd
import pytest
from helpers import fit, write

import linreg
from linreg import LinregError
from linreg.cells.dates import month_word, read_date
from linreg.cells.months import month_number
from linreg.cells.names import fold

DAYS = [date(2023, 11, 2) + timedelta(3 * i) for i in range(40)]


@pytest.mark.parametrize(
    "spelling",
    ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%y", "%d.%m.%Y", "%d %b %Y", "%B %d, %Y", "%d-%b-%y", "%Y%m%d",
     "%Y%m%dT000000", "%Y-%m-%dT00:00:00+02:00", "%a, %d %b %Y 12:00 AM"],
)  # fmt: skip
@pytest.mark.parametrize("size", [50, 10**6])
def test_a_date_is_a_number_of_days(spelling, size, block_size):
    block_size(size)
    model = fit(
        "date;y\n" + "".join(f"{day:{spelling}};{6 * i}\n" for i, day in enumerate(DAYS))
    ).model
    assert model.thetas == {"date": pytest.approx(2)}
    for typed in ("2024-03-14", f"{date(2024, 3, 14):{spelling}}"):
        found = linreg.estimate(model, {"date": typed})
        assert (found.estimate, found.values) == (pytest.approx(266), {"date": "2024-03-14"})


@pytest.mark.parametrize("text", ["2019-10", "Oct 2019", "10.2019", "10/2019", "201910"])
def test_a_month_is_its_first_day(text):
    assert read_date(text, "ymd") == (date(2019, 10, 1) - date(1970, 1, 1)).days


def test_times_of_day_and_typed_timestamps():
    frame = pd.DataFrame({"at": pd.date_range("2024-01-01", periods=9, freq="6h"), "y": range(9)})
    assert linreg.train(frame).model.thetas == {"at": pytest.approx(4)}
    assert read_date("1970-01-02 6:00 pm", "ymd") == 1.75
    assert read_date("2023-02-30", "ymd") is None


def test_the_order_is_decided_once_for_a_column():
    text = "d,y\n01/02/2024,1\n01/03/2024,2\n01/05/2024,4\n"
    with pytest.raises(LinregError, match=r"line 2.*dates='dmy'"):
        fit(text)
    assert fit(text + "01/13/2024,12\n").model.thetas == {"d": pytest.approx(1)}
    with pytest.raises(LinregError, match="dates="):
        fit(text + "01/13/2024,12\n13/01/2024,12\n")
    model = fit(text, dates="mdy").model
    assert linreg.estimate_table(model, write("d\n01/04/2024\n", "b.csv")).estimate[
        0
    ] == pytest.approx(3)


def test_a_plain_model_uses_a_date_only_if_asked_or_alone():
    table = pd.DataFrame({"day": DAYS, "x": np.arange(40) % 7, "y": np.arange(40.0)})
    assert linreg.train(table).skipped == {"day": "dates"}
    assert list(linreg.train(table, features=["day", "x"]).model.thetas) == ["day", "x"]
    assert list(linreg.train(table.assign(x=1)).model.thetas) == ["day"]
    assert len(linreg.train(table, features="day", categorical="day").model.thetas) == 39


def test_the_latest_fifth_is_scored_from_the_earlier_rows(shell):
    x = np.arange(40)
    table = pd.DataFrame({"day": DAYS, "y": x**2}).sample(frac=1, random_state=0)
    linreg.save(fit(table.to_csv(index=False)).model)
    latest = linreg.evaluate(linreg.load()).latest
    assert json.JSONDecoder().raw_decode(shell("evaluate --json"))[0]["latest"]["mae"] == latest.mae
    assert latest.mae == pytest.approx(
        abs(np.polyval(np.polyfit(x[:32], x[:32] ** 2, 1), x[32:]) - x[32:] ** 2).mean()
    )


@pytest.mark.parametrize(
    "spell",
    [
        lambda day: f"{day.year}-Q{day.quarter}",
        lambda day: f"{day.year}Q{day.quarter}",
        lambda day: f"Q{day.quarter} {day.year}",
        lambda day: f"{day:%b-%y}",
        lambda day: f"{day:%Y %b}",
        lambda day: f"{day:%YM%m}",
    ],
)
def test_quarters_and_months_are_their_first_days(spell):
    days = pd.date_range("1998", periods=30, freq="QS")
    model = fit("when,y\n" + "".join(f"{spell(d)},{(d - days[0]).days}\n" for d in days)).model
    assert model.thetas == {"when": pytest.approx(1)}
    assert linreg.estimate(model, {"when": spell(days[5])}).values == {"when": "1999-04-01"}


@pytest.mark.parametrize(
    "time, hours",
    [("3:00\u202fPM", 15), ("3:00\xa0p.m.", 15), ("3 p. m.", 15), ("12:30 a.m.", 0.5),
     ("24:00", 24), ("25:00", None), ("10:60", None), ("10:00:99", None), ("15:00 AM", None)],
)  # fmt: skip
def test_times(time, hours):
    assert read_date(f"1970-01-01 {time}", "ymd") == (hours and pytest.approx(hours / 24))


@pytest.mark.parametrize("size", [60, 10**6])
@pytest.mark.parametrize("years", [range(1955, 1996), range(1930, 2006), range(2015, 2036)])
def test_two_digit_years_stay_together(years, size, block_size):
    block_size(size)
    rows = "".join(f"15/06/{year % 100:02},{year}\n" for year in reversed(years))
    linreg.save(fit("born,y\n" + rows).model)
    for year in (years[0] - 3, years[-1] + 3):
        found = linreg.estimate(linreg.load(), {"born": f"15/06/{year % 100:02}"})
        assert found.estimate == pytest.approx(year, abs=0.01)


@pytest.mark.parametrize("never", ["9999-12-31", "0001-01-01", "31/12/9999", "2999-12-31 23:59"])
def test_a_date_that_stands_for_none_is_missing(never):
    rows = "".join(f"{day},{i}\n" for i, day in enumerate(DAYS))
    linreg.save(fit(f"until,y\n{never},7\n{rows}").model)
    assert (linreg.load().rows_dropped, linreg.load().thetas) == (
        1,
        {"until": pytest.approx(1 / 3)},
    )


def test_the_given_order_is_obeyed_and_not_asked_for_where_it_cannot_matter():
    text = "d,y\n01/02/2024,2\n01/03/2024,3\n01/05/2024,5\n13/01/2024,9\n"
    assert fit(text, dates="mdy").model.thetas == {"d": pytest.approx(1)}
    assert fit("d,y\n01/01/21,0\n02/02/21,32\n03/03/21,61\n").model.thetas["d"] == pytest.approx(1)


def test_a_short_name_that_fits_two_months_is_no_month():
    assert [month_number(word, "fr") for word in ("juin", "juil", "jui")] == [6, 7, None]


@pytest.mark.parametrize(
    "text", ["Mär 2019", "2019 Mär", "1mär19", "1. Mär 19", "Mär 1, 19", "Mär-19", "Mär '19"]
)
def test_a_months_word_is_found_beside_any_form_of_year(text):
    assert month_word(text) == fold("Mär")
