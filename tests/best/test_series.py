"""Tables that hold many series. They are made up, so that each series' future is known."""

import io
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import flat, line_of, listings, numbers_in
from matplotlib.figure import Figure

import linreg
from linreg import LinregError
from linreg.best.backtests import origins
from linreg.best.candidates import seasons_of
from linreg.best.cli import plot_ahead as ahead
from linreg.best.outlook import History
from linreg.estimating.ahead import rows_ahead

SHOPS = {"Bath": (100, 0.15), "Hull": (400, -0.1), "York": (900, 0.0)}  # level, yearly growth
PRODUCTS = {"Ice cream": (0.5, -1.8), "Soup": (-0.5, -0.6)}  # summer's effect, elasticity


def chain(start="2020", end="2023-12", every="MS", noise=0.03, prices=False, seed=0):
    random = np.random.default_rng(seed)
    index = [SHOPS, PRODUCTS, pd.date_range(start, end, freq=every)]
    table = pd.MultiIndex.from_product(index, names=["shop", "product", "date"]).to_frame(False)
    level, growth = np.array([SHOPS[shop] for shop in table.shop]).T
    summer, elasticity = np.array([PRODUCTS[name] for name in table["product"]]).T
    years = (table.date - pd.Timestamp("2020")).dt.days / 365.25
    logs = growth * years - summer * np.cos(2 * np.pi * years) + random.normal(0, noise, len(table))
    if prices:
        table["charge"] = random.uniform(1.6, 2.4, len(table)).round(2)
        logs += elasticity * np.log(table.charge / 2)
    return table.assign(units=level * np.exp(logs))


def daily(values, start="2021", end="2023-12-31", every="D"):
    days = pd.date_range(start, end, freq=every)
    noise = np.random.default_rng(0).normal(0, 3, len(days))
    return pd.DataFrame({"date": days, "y": np.asarray(values(days) + noise)})


def rising(days):
    return 100 + 0.2 * (days - pd.Timestamp("2021")).days


def best(table, **options):
    return linreg.train(table, best=True, **options).model


def check(model, later, within):
    found = linreg.estimate_table(model, later)
    assert abs(found.estimate / found.units - 1).max() < within
    assert found.units.between(found.lower, found.upper).all()


@pytest.fixture(scope="module")
def model():
    return best(chain())


def test_each_series_continues_its_own_trend_and_season(model):
    assert model.best.forecasts[0].names == ["shop", "product"]
    check(model, chain("2024", "2024-12", noise=0), within=0.1)


def test_seasons_that_cancel_in_the_total_are_learnt_within_the_history(model):
    check(model, chain("2022", "2022-12", noise=0), within=0.1)
    assert model.best.shares["date"] > 0.1


@pytest.mark.parametrize("date", ["2022-06-06", "2024-06-03"])
def test_each_product_has_its_own_response_to_price(date):
    model = best(chain(every="W-MON", prices=True), target="units")
    for product, (_, elasticity) in PRODUCTS.items():
        row = {"shop": "Hull", "product": product, "date": date}
        low, high = (linreg.estimate(model, row | {"charge": x}).estimate for x in (1.7, 2.3))
        assert np.log(high / low) / np.log(2.3 / 1.7) == pytest.approx(elasticity, abs=0.12)


def test_with_the_other_columns_unknown_a_series_keeps_the_trend_that_they_carried():
    table = chain().query("product == 'Soup'").drop(columns="product")
    visitors = table.units * np.random.default_rng(1).uniform(8, 12, len(table))
    model = best(table.assign(visitors=visitors), target="units")
    later = chain("2024", "2024-12", noise=0).query("product == 'Soup'")
    check(model, later, within=0.1)


def test_only_some_naming_columns_give_the_mean_of_the_series_that_match(model):
    row = {"product": "Soup", "date": "2024-11-01"}
    each = [linreg.estimate(model, row | {"shop": shop}).estimate for shop in SHOPS]
    found = linreg.estimate(model, row)
    assert found.estimate == pytest.approx(np.mean(each))
    assert found.lower < min(each) < max(each) < found.upper

    new = linreg.estimate(model, row | {"shop": "Ripon"})
    assert new.unfamiliar == ["shop"]
    assert new.estimate == pytest.approx(found.estimate)
    assert new.lower < found.lower < found.upper < new.upper


def test_a_young_series_borrows_the_season_of_its_product_and_not_of_the_table():
    def ripon(table):
        return table.query("shop == 'York'").assign(shop="Ripon", units=lambda t: t.units / 3)

    model = best(pd.concat([chain(), ripon(chain("2023-09", seed=1))]))
    check(model, ripon(chain("2024-07", "2024-07", noise=0)), within=0.12)


def test_a_row_and_a_file_agree_after_saving():
    linreg.save(best(chain(prices=True), target="units"))
    model = linreg.load()
    index = [["Bath", "Ripon", None], ["Soup", None], ["2022-03-01", "2024-07-01"], [1.8, None]]
    rows = pd.MultiIndex.from_product(index, names=["shop", "product", "date", "charge"])
    found = linreg.estimate_table(model, rows.to_frame(False))
    for values in found.to_dict("records"):
        whole = [values.pop(name) for name in ("estimate", "lower", "upper")]
        assert linreg.estimate(model, values)[:3] == pytest.approx(whole)


@pytest.mark.parametrize("name", ["shop", "store_id"])
def test_whole_numbers_name_series_even_under_the_name_of_an_id(name):
    def coded(table):
        return table.assign(**{name: table.pop("shop").map({"Bath": 17, "Hull": 4, "York": 88})})

    table = coded(chain()).assign(row_id=lambda t: np.arange(len(t)))
    model = best(table, target="units")
    assert {column.name for column in model.features} == {name, "product", "date"}
    check(model, coded(chain("2024", "2024-12", noise=0)), within=0.1)


def test_a_column_that_never_changes_within_a_series_picks_series_out():
    table = chain()
    table.insert(2, "coast", np.where(table.shop == "Hull", "yes", "no"))
    model = best(table)
    row = {"product": "Soup", "date": "2024-11-01"}
    by_name = linreg.estimate(model, row | {"shop": "Hull"})
    assert linreg.estimate(model, row | {"coast": "yes"})[:3] == pytest.approx(by_name[:3])


@pytest.mark.parametrize("days", [20, 300, 3000])
def test_listings_that_merely_have_a_date_are_not_series(days):
    table = listings(600)
    offsets = pd.to_timedelta(np.random.default_rng(0).integers(0, days, 600), "D")
    table.insert(0, "listed", pd.Timestamp("2020") + offsets)
    assert best(table).best.forecasts[0].names == []


def test_a_long_table_is_summed_from_every_row_and_not_from_its_sample(monkeypatch, block_size):
    chain(every="W-MON").sample(frac=1, random_state=0).to_csv("t.csv", index=False)
    whole = best("t.csv", log_target=True).best.forecasts[0]
    block_size(2000)
    monkeypatch.setattr("linreg.best.training.SAMPLE_ROWS", 300)
    sampled = best("t.csv", log_target=True).best.forecasts[0]
    assert len(sampled.series) == 6
    for one, other in zip(whole.series, sampled.series, strict=True):
        assert (one.labels, one.slope) == (other.labels, pytest.approx(other.slope))


def test_only_the_latest_dates_of_a_large_panel_are_kept(monkeypatch, block_size):
    chain("2010").sort_values("date").to_csv("t.csv", index=False)
    block_size(1000)
    monkeypatch.setattr("linreg.model.panel.MOST_CELLS", 6 * 48)
    model = best("t.csv")
    first_day = model.best.forecasts[0].series[0].history_days[0]
    assert pd.Timestamp(first_day, unit="D").year == 2020
    check(model, chain("2024", "2024-12", noise=0), within=0.1)


def test_too_many_series_are_refused(monkeypatch):
    monkeypatch.setattr("linreg.model.panel.MAX_SERIES", 5)
    with pytest.raises(LinregError, match="over 5 series by shop and product"):
        best(chain())


def test_each_series_has_a_range_of_its_own_width():
    random = np.random.default_rng(0)
    sds = np.repeat([1, 10], 10)
    wide = pd.DataFrame(
        500 + sds * random.normal(size=(84, 20)), pd.date_range("2015", periods=84, freq="MS")
    )
    table = wide.add_prefix("s").rename_axis("date").reset_index().melt("date", var_name="shop")
    found = linreg.estimate_table(best(table[table.date < "2021"]), table[table.date >= "2021"])
    in_sds = (found.upper - found.lower) / np.repeat(sds, 12) / (2 * 1.96)
    assert in_sds.between(0.7, 2).all()
    assert found.value.between(found.lower, found.upper).mean() > 0.94


def test_the_printed_misses_are_those_of_later_dates(shell):
    chain("2012", noise=0.1).to_csv("t.csv", index=False)
    report = shell("train -f t.csv --best")
    assert "6 series, named by shop and product" in report
    later = pd.concat(chain("2024", "2024-12", noise=0.1, seed=seed) for seed in range(1, 9))
    real = abs(linreg.estimate_table(linreg.load(), later).estimate - later.units).mean()
    said = numbers_in(line_of(report, "Fitted on earlier"))[-1]
    assert said == pytest.approx(real, rel=0.25)
    assert 1.2 * said < numbers_in(line_of(report, "Repeating each"))[-1] < 2 * said


@pytest.mark.parametrize("options", ["--best", "-x shop product date", "-x date"])
def test_evaluate_repeats_each_series_own_last_year(shell, options):
    table = chain("2019")
    table.to_csv("t.csv", index=False)
    shell(f"train -f t.csv {options}")
    changes = table.groupby(["shop", "product"]).units.diff(12)
    found = linreg.evaluate(linreg.load())
    assert found.latest_repeating.mae == pytest.approx(abs(changes[table.date >= "2023"]).mean())


def test_ahead_writes_the_running_series_in_order(shell):
    table = chain(prices=True)
    table[(table.shop != "Hull") | (table.date < "2023")][::-1].to_csv("t.csv", index=False)
    assert "2 of them ended" in flat(shell("train -f t.csv --best"))
    printed = shell("estimate --ahead 2 product=soup charge=2")
    rows = pd.read_csv(io.StringIO(printed))  # which would fail on any warning
    assert rows.iloc[:, :4].to_numpy().tolist() == [
        [shop, "Soup", date, 2]
        for shop in ("Bath", "York")
        for date in ("2024-01-01", "2024-02-01")
    ]
    one = linreg.estimate(linreg.load(), rows.iloc[3, :4].to_dict())
    assert rows.iloc[3, 4:].tolist() == pytest.approx(one[:3], abs=0.01)
    assert json.loads(shell("estimate --ahead 3 --json -o out.csv").splitlines()[0])["rows"] == 12
    with pytest.raises(LinregError, match="ended before the last date"):
        shell("estimate --ahead 2 shop=Hull")
    with pytest.raises(LinregError, match="no series has shop 'Ripon'; there are Bath, Hull, York"):
        shell("estimate --ahead 2 shop=Ripon")


@pytest.mark.parametrize("every", ["B", "W-FRI", "ME", "QS", "QE", "YS", "h", "bh", "15min"])
def test_ahead_follows_the_calendar(every):
    dates = pd.date_range(
        end="2024-04-30 16:00", periods=230, freq=every, normalize=every[0].isupper()
    )
    values = np.random.default_rng(0).normal(100, 3, 200)
    model = best(pd.DataFrame({"date": dates[:200], "y": values}))
    assert list(linreg.estimate_table(model, ahead=30).date) == list(dates[200:])


def test_ahead_says_what_it_cannot_do(model):
    with pytest.raises(LinregError, match="has a date"):
        linreg.estimate_table(linreg.train(listings()).model, ahead=3)
    with pytest.raises(LinregError, match="train again with best=True"):
        linreg.estimate_table(linreg.train(daily(rising)).model, ahead=3)
    with pytest.raises(LinregError, match="cannot be given date"):
        linreg.estimate_table(model, ahead=3, values={"date": "2024-01-01"})
    with pytest.raises(LinregError, match="limit"):
        linreg.estimate_table(model, ahead=10**7)


def test_the_plot_has_the_largest_series_first(model):
    figure = Figure()
    ahead.draw(figure, model, rows_ahead(model, 12, {"product": "Soup"}), 0.95)
    assert [axes.get_title() for axes in figure.axes] == ["York, Soup", "Hull, Soup", "Bath, Soup"]
    lines = {line.get_label(): line.get_ydata() for line in figure.axes[0].lines}
    truth = chain("2024", "2024-12", noise=0).units[-12:]
    assert lines["the forecast"] == pytest.approx(truth, rel=0.1)


def spoilt_tables():
    clean = daily(rising)
    blank = pd.DataFrame({"date": pd.date_range("2024", "2024-12-31")})
    yield pytest.param(pd.concat([clean, blank]), id="blank future rows")
    for year in (2032, 2002, 2025):
        dates = clean.date.mask(clean.index == 400, pd.Timestamp(year, 2, 5))
        yield pytest.param(clean.assign(date=dates), id=f"mistyped as {year}")


@pytest.mark.parametrize("table", list(spoilt_tables()))
def test_one_odd_date_does_not_become_the_last(table, shell):
    table.to_csv("t.csv", index=False)
    report = flat(shell("train -f t.csv --best"))
    assert ("taken as mistyped (line 402)" in report) == (len(table) == 1095)
    found = linreg.estimate(linreg.load(), {"date": "2024-05-01"})
    assert found.estimate == pytest.approx(343.2, rel=0.03)
    assert linreg.evaluate(linreg.load()).latest.mae < 6


@pytest.mark.parametrize("seed", range(5))
def test_the_thin_tail_of_scattered_dates_is_not_taken_for_mistyped(seed):
    days = np.random.default_rng(seed).normal(0, 4000, 1000).round()
    table = pd.DataFrame({"born": pd.to_datetime(days, unit="D"), "y": days % 97})
    assert best(table).rows_used == 1000


@pytest.mark.parametrize("given", ["date", "date day", "date day ends year", "day", "ends"])
def test_columns_that_repeat_the_date_take_none_of_its_trend(given):
    def with_clocks(table):
        days = (table.date - pd.Timestamp("2021")).dt.days
        return table.assign(day=days, ends=table.date + pd.Timedelta("6D"), year=table.date.dt.year)

    model = best(with_clocks(daily(rising)), target="y")
    later = with_clocks(daily(rising, "2024-05-01", "2024-05-01"))
    found = linreg.estimate_table(model, later[given.split()])
    assert found.estimate[0] == pytest.approx(343.2, rel=0.02)
    one = linreg.estimate(model, later[given.split()].iloc[0].to_dict())
    assert one.estimate == pytest.approx(found.estimate[0])


def test_a_month_end_peak_falls_on_the_29th_of_a_leap_february():
    model = best(daily(lambda days: 100 + 200 * days.is_month_end))
    found = linreg.estimate_table(model, ahead=121)
    assert list(found.estimate) == pytest.approx(100 + 200 * found.date.dt.is_month_end, rel=0.1)


@pytest.mark.parametrize("length", [199, 397, 595, 1191])  # evenly spaced origins share a weekday
def test_the_backtests_start_on_every_weekday(length):
    days = np.arange(length, dtype=float)
    parts = {season.period: own for season, own in seasons_of("date", days).items()}
    ones = np.ones((length, 1))
    places = origins(History(days, ones, ones, 1.0, parts, []))
    assert len(set(days[places] % 7)) == 7


def test_a_damaged_series_is_refused_by_name(model):
    linreg.save(model)
    fields = json.loads(Path("thetas.json").read_text())
    fields["best"]["forecasts"][0]["series"][2]["labels"].pop()
    Path("thetas.json").write_text(json.dumps(fields))
    with pytest.raises(LinregError, match=r"best.forecasts\[0\]"):
        linreg.load()
