"""Estimates past the last date, on made-up series whose future is known."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import flat, line_of, numbers_in
from matplotlib.figure import Figure

import linreg
from linreg import LinregError
from linreg.best.cli import plot_effects as effects
from linreg.cli.plot import on_the_line


def series(truth, start, end, every="D", noise=3.0, seed=0):
    days = pd.date_range(start, end, freq=every)
    values = truth(days) + np.random.default_rng(seed).normal(0, noise, len(days))
    return pd.DataFrame({"date": days, "y": np.asarray(values, float)})


def best(table):
    return linreg.train(table, best=True).model


def walk(seed, months=120):
    steps = np.random.default_rng(seed).normal(0, 1, months)
    return series(lambda d: 500 + steps.cumsum(), "2010", f"{2009 + months // 12}-12", "MS", 0.2)


def wave(days):
    return 100 + 30 * np.cos(2 * np.pi * days.day_of_year / 365)


def rush(days):
    return 50 + 200 * ((days.hour == 17) & (days.day_of_week < 5))


def pay_day(days):
    return 100 + 80 * (days.day == 25)


def fair(days):
    return 100 + 300 * ((days.month == 7) & (days.day == 14))


def old_step(days):
    return 100 + 90 * (days < "2020-03")


def new_step(days):
    return 100 + 90 * (days >= "2022-10-15")


@pytest.mark.parametrize(
    "truth, start, every, ahead",
    [
        (wave, "2021-09", "D", "2023-09"),
        (wave, "2021-11", "MS", "2023-11"),
        (rush, "2022-11", "h", "2023-01-09"),
        (pay_day, "2021", "D", "2023-04"),
        (fair, "2018", "D", "2023-08"),
        (old_step, "2017", "MS", "2024"),
        (new_step, "2019", "D", "2023-03"),
    ],
)
def test_every_later_date_is_near_its_truth(truth, start, every, ahead):
    model = best(series(truth, start, "2022-12-31 23:00", every))
    later = linreg.estimate_table(model, series(truth, "2023", ahead, every, noise=0))
    assert abs(later.estimate / later.y - 1).max() < 0.15
    assert later.y.between(later.lower, later.upper).all()


def test_a_random_walk_s_range_widens_and_holds_at_each_distance():
    found = []
    for seed in range(25):
        table = walk(seed, 144)
        later = linreg.estimate_table(best(table[:120]), table[120:])
        found.append(later.assign(months=range(24)))
    rows = pd.concat(found)
    widths = (rows.upper - rows.lower).groupby(rows.months).mean()
    assert widths[23] > 1.5 * widths[5] > 2.25 * widths[0]
    assert widths[23] < 2 * (2 * 1.96 * 24**0.5)  # the truth's own range, twice over
    inside = rows.y.between(rows.lower, rows.upper)
    assert inside.groupby(rows.months // 6).mean().min() > 0.9


def test_training_reports_the_miss_on_later_dates(shell):
    said = []
    for seed in range(6):
        walk(seed).to_csv("t.csv", index=False)
        report = shell("train -f t.csv --best")
        assert "held-out" not in report
        said.append(numbers_in(line_of(report, "Fitted on earlier dates"))[-1])
    truth = np.mean(np.sqrt(2 / np.pi * np.arange(1, 13)))  # of a walk, 1 to 12 steps ahead
    assert np.mean(said) == pytest.approx(truth, rel=0.3)


def test_too_little_history_gives_a_wide_range_and_says_why(shell):
    series(wave, "2022-01", "2022-04").to_csv("t.csv", index=False)
    shell("train -f t.csv --best")
    assert "too little history" not in shell("estimate 2022-04-05")
    assert "too little history" in flat(shell("estimate 2022-07-01"))
    found = linreg.estimate(linreg.load(), {"date": "2022-07-01"})
    assert (found.unmeasured, found.lower < 70) == (["date"], True)
    Path("new.csv").write_text("date\n2022-04-05\n2022-07-01\n")
    assert "range is wide, in 1 of the rows" in flat(shell("estimate -f new.csv"))


def test_a_date_that_tells_nothing_costs_later_rows_nothing():
    random = np.random.default_rng(0)
    table = series(lambda days: 0, "2021", "2023-06", "8h", noise=10)
    table.insert(0, "km", random.uniform(0, 100, len(table)))
    table["y"] += 500 - 3 * table.km
    known, later = table[:2000], table[2000:]
    found = linreg.estimate_table(best(known), later)
    assert np.sqrt(np.mean((found.estimate - found.y) ** 2)) < 10.5
    assert 0.93 < found.y.between(found.lower, found.upper).mean() < 0.99


def test_a_row_and_a_file_agree_with_a_feature_unknown_and_after_saving():
    table = series(wave, "2020", "2022-12").assign(x=lambda t: np.arange(len(t)) % 5)
    linreg.save(best(table.assign(y=table.pop("y") + 4 * table.x)))
    model = linreg.load()
    rows = pd.DataFrame({"date": ["2023-07-01", "2023-07-01", "2021-07-01"], "x": [4, None, 4]})
    found = linreg.estimate_table(model, rows)
    assert list(found.estimate) == pytest.approx([86, 78, 86], abs=3)
    for row, whole in zip(rows.to_dict("records"), found.itertuples(), strict=True):
        one = linreg.estimate(model, row)
        assert one[:3] == pytest.approx((whole.estimate, whole.lower, whole.upper))


def test_a_damaged_forecast_is_refused_by_name():
    linreg.save(best(series(wave, "2020", "2022", "MS")))
    fields = json.loads(Path("thetas.json").read_text())
    fields["best"]["forecasts"][0]["series"][0]["doubts"].pop()
    Path("thetas.json").write_text(json.dumps(fields))
    with pytest.raises(LinregError, match=r"best.forecasts\[0\]"):
        linreg.load()


def test_evaluate_leads_with_the_latest_rows_beside_repeating(shell):
    table = series(lambda d: wave(d) + 12 * (d.year - 2015), "2015", "2019-12", "MS")
    table.to_csv("t.csv", index=False)
    shell("train -f t.csv --best")
    found = linreg.evaluate(linreg.load())
    repeated = abs(table.y.diff(12)[48:]).mean()
    assert found.latest_repeating.mae == pytest.approx(repeated)
    lead = flat(shell("evaluate").split("\n\n")[1])
    figures = [found.latest.mae, repeated, 95, 100 * found.latest_coverage]
    assert numbers_in(lead) == pytest.approx(figures, rel=1e-3)
    assert found.latest.mae < repeated / 2


def test_the_pictures_have_every_weekend_the_data_and_the_season():
    table = series(lambda days: 100 - 40 * (days.day_of_week > 4), "2020-01-06", "2022-12-30")
    training = linreg.train(table, best=True)
    found = linreg.estimate(training.model, {"date": "2023-02-01"})
    figure = Figure()
    on_the_line.draw(figure, training.model, found, 0.95)
    lines = {line.get_label(): line.get_ydata() for line in figure.axes[0].lines}
    assert np.count_nonzero(lines["the model"] < 80) == (table.date.dt.day_of_week > 4).sum()
    assert np.mean(lines["the data, averaged"]) == pytest.approx(table.y.mean(), rel=0.01)
    figure = Figure()
    effects.draw(figure, training)
    assert [axes.get_xlabel() for axes in figure.axes] == ["date", "day of the week"]
