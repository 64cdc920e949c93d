"""--best with groups, private cells, slips, leaks and signed text. Every table is made up."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import flat, line_of, listings, numbers_in, write

import linreg
from linreg.best.knots import disguised
from linreg.best.terms.curve import first_number


def best(table, **options):
    return linreg.train(table, best=True, **options).model


def towns(seed, count=30):
    random = np.random.default_rng(seed)
    size = np.geomspace(40, 3000, count).repeat(25)
    table = pd.DataFrame({"town": [f"town {i}" for i in np.arange(count).repeat(25)]})
    table["listings"] = (size * random.lognormal(0, 0.1, len(size))).round()
    return table.assign(sales=(size / 5 * random.lognormal(0, 0.1, len(size))).round(1))


@pytest.mark.parametrize("seed", range(3))
def test_a_large_new_group_is_not_estimated_like_an_average_one(seed):
    model = best(towns(seed), groups="town")
    for listed in (60, 2000):
        assert linreg.estimate(model, {"listings": listed}).estimate == pytest.approx(
            listed / 5, rel=0.2
        )


def test_the_range_for_a_new_group_spans_all_the_groups_even_past_the_last_date():
    random = np.random.default_rng(0)
    days = pd.date_range("2023-01-01", periods=400)
    table = pd.DataFrame([(shop, day) for shop in range(20) for day in days], columns=["s", "date"])
    table["sales"] = (100 + 50 * table.s) * random.lognormal(0, 0.05, len(table))
    model = best(table.assign(s="shop " + table.s.astype(str)), groups="s")
    for date in ("2023-06-01", "2024-06-01"):
        found = linreg.estimate(model, {"date": date})
        assert found.estimate == pytest.approx(575, rel=0.1)
        assert found.lower < 150
        assert 1000 < found.upper < 3000


def test_the_printed_miss_is_that_of_finished_models_on_held_out_rows(shell):
    table = listings(300)
    write(table.to_csv(index=False), "data.csv")
    rows, printed, *_ = numbers_in(line_of(shell("train --best"), "On "))
    trial = linreg.train("data.csv", best=True).fitted.trial
    misses = []
    for is_held in trial.held_out:
        found = linreg.estimate_table(best(table[~is_held]), table[is_held])
        misses += list(abs(found.estimate - found.price))
    assert rows == 300
    assert printed == pytest.approx(np.mean(misses), rel=0.02)


def customers(seed, rows):
    random = np.random.default_rng(seed)

    def unique(low, high):
        return low + random.choice(high - low, rows, replace=False)

    income = unique(20_001, 999_999) + 0.37
    phone = unique(2 * 10**9, 10**10)
    rare_phone = np.where(random.random(rows) < 0.75, "", [f"tel {n}" for n in phone[::-1] + 1])
    table = {
        "phone": phone,
        "account": [f"AC {number}" for number in unique(10**7, 10**8)],
        "other_phone": rare_phone,
        "income": income,
        "debt": np.where(random.random(rows) < 0.8, 0, unique(100_000, 900_000) + 0.21),
        "region": random.choice(["north", "south"], rows),
    }
    spend = income / 9 * np.where(table["region"] == "north", 1, income / 3e5)
    spend += 1e4 * np.sin(phone / 2e9) + 50_000 + random.normal(0, 900, rows)
    return pd.DataFrame(table).assign(spend=spend.round(2))


@pytest.mark.parametrize(("seed", "rows"), [(0, 11), (1, 41), (2, 120), (3, 121), (4, 900)])
def test_no_cell_of_one_row_alone_is_saved_or_printed(seed, rows, shell, monkeypatch):
    monkeypatch.setattr("linreg.best.training.SAMPLE_ROWS", 500)
    table = customers(seed, rows)
    cells = table.astype({"income": object})
    cells.loc[3, "income"] = "ring 5550123456"
    write(cells.to_csv(index=False), "data.csv")
    report = shell("train --best")
    published = set(numbers_in(report))
    saved = re.sub(r'"products": ".*"', "", Path("thetas.json").read_text())
    published |= set(map(float, re.findall(r"\d+\.?\d*", saved)))

    private = {5550123456.0}
    for name in table.columns.drop("region"):
        is_text = name in ("account", "other_phone")
        values = table[name].map(first_number) if is_text else table[name]
        values = values.drop(3) if name == "income" else values
        ends = set() if is_text else {values.min(), values.max()}
        lone = set(values.drop_duplicates(keep=False).dropna())
        is_category = name == "other_phone" and len(lone) <= 5
        private |= set() if is_category else lone - ends
    assert len(private) > 3 * rows
    assert not private & published


def test_a_private_knot_moves_to_a_round_number_and_an_end_moves_outwards():
    places = np.array([1_234.5, 50_000, 77_777, 123_456])
    moved = disguised(places, private={1_234.5, 77_777, 80_000, 123_456})
    assert moved == [1_000, 50_000, 78_000, 124_000]


@pytest.mark.parametrize(("rows", "count"), [(300, 6), (300, 9), (3000, 40)])
def test_the_limit_on_slips_grows_with_the_rows(rows, count):
    random = np.random.default_rng(rows + count)
    area = random.uniform(30, 200, rows)
    price = 1000 * area * random.lognormal(0, 0.05, rows)
    price[:: rows // count][:count] *= 1000
    training = linreg.train(pd.DataFrame({"area": area, "price": price}), best=True)
    assert len(training.fitted.slips) == count
    assert linreg.estimate(training.model, {"area": 100}).estimate == pytest.approx(1e5, rel=0.03)


@pytest.mark.parametrize(
    ("make", "partners"),
    [
        (lambda t: t.price / (t.age + 1), ["age"]),
        (lambda t: t.price * 0.9**t.age, ["age"]),
        (lambda t: t.price - t.km**0.5 * 20, ["km"]),
        (lambda t: t.price * t.fuel.map({"Diesel": 1, "Petrol": 7.5, "électrique": 0.2}), ["fuel"]),
        (lambda t: t.price - 0.05 * t.km - 900 * t.age, ["km", "age"]),
    ],
)
def test_a_leak_is_found_whatever_its_formula(make, partners):
    table = listings(300)
    assert linreg.train(table, best=True).leak == []
    found = linreg.train(table.assign(made=make).round(2), target="price", best=True).leak
    assert set(found) == {"made", *partners}


@pytest.mark.parametrize(
    ("text", "number"),
    [("-15 C", -15), ("at \u221215 C", -15), ("(-3:30)", -3.5), ("A-15", 15), ("- 15", 15)],
)
def test_a_dash_is_a_sign_only_straight_before_a_number_that_starts_a_word(text, number):
    assert first_number(text) == number


def test_a_number_in_text_keeps_its_sign_and_has_a_range(shell):
    random = np.random.default_rng(0)
    degrees = random.integers(-20, 31, 600)
    weather = [
        f"{n} C {sky}" for n, sky in zip(degrees, random.choice(["dry", "wet"], 600), strict=True)
    ]
    table = pd.DataFrame(
        {"weather": weather, "riders": 100 + 3 * degrees + random.normal(size=600)}
    )
    write(table.to_csv(index=False), "data.csv")
    shell("train --best")
    for asked in (-15, 15):
        found = linreg.estimate(linreg.load(), {"weather": f"{asked} C dry"})
        assert found.estimate == pytest.approx(100 + 3 * asked, abs=2)
        assert found.outside == []
    said = flat(shell("estimate 'weather=90 C dry'"))
    assert "the number in weather is outside the training range, -20 to 30" in said


@pytest.mark.parametrize("options", [{}, {"best": True}])
def test_a_row_that_was_left_out_does_not_widen_the_training_range(options):
    table = listings(100)
    table.loc[7, ["km", "price"]] = 5_000_000, np.nan
    model = linreg.train(table, **options).model
    assert linreg.estimate(model, {"km": 1_000_000}).outside == ["km"]
