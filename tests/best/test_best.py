"""--best, on made-up tables whose truth is known."""

import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import fit, flat, line_of, listings, numbers_in, run, write

import linreg
from linreg import LinregError
from linreg.best.shrinkage import Solver, design_of, shrunk
from linreg.best.terms.curve import Curve
from linreg.model.terms.category import Category

MAKES = {"Alder": 0.0, "Brisa": 0.5, "Corvo": -0.4, "Dunlin": 0.2}
NOISE = 0.08


def adverts(rows, seed=0):
    """Names of several words, a curve, an interaction, and blanks. With the true median."""
    random = np.random.default_rng(seed)
    make, trim = random.choice(list(MAKES), rows), random.choice(["base", "sport"], rows)
    age, km = random.uniform(0, 16, rows).round(1), random.integers(1000, 250_000, rows)
    log = 10 + np.array([MAKES[m] for m in make]) + 0.3 * (trim == "sport") - 0.45 * np.sqrt(age)
    log -= km / 3e5 * (1 + (age > 8))
    names = [f"{m} {t} x{random.integers(10**6)}" for m, t in zip(make, trim, strict=True)]
    table = pd.DataFrame(
        {"name": names, "age": age, "km": km, "seats": random.choice([4, 5, np.nan], rows)}
    )
    return table.assign(price=np.exp(log + random.normal(0, NOISE, rows)).round()), np.exp(log)


@pytest.fixture(scope="module")
def training():
    return linreg.train(adverts(1500)[0], best=True)


def test_it_finds_the_truth_and_its_ranges_hold(training):
    new, truth = adverts(4000, seed=1)
    found = linreg.estimate_table(training.model, new)
    assert training.model.log_target and training.model.rows_used == 1500
    assert abs(np.log(found.estimate / truth)).mean() < 0.45 * NOISE
    inside = (found.lower <= new.price) & (new.price <= found.upper)
    assert inside.groupby(pd.qcut(found.estimate, 5)).mean().between(0.91, 0.985).all()
    half = linreg.estimate_table(training.model, new, level=0.5)
    assert ((half.lower <= new.price) & (new.price <= half.upper)).mean() == pytest.approx(
        0.5, abs=0.05
    )
    assert training.model.asking_order[0].name == "age"


def test_one_row_agrees_with_a_block_and_with_the_saved_file(training):
    linreg.save(training.model)
    assert linreg.load() == training.model
    new = adverts(6, seed=2)[0].drop(columns="price")
    new.loc[0, ["name", "age", "km"]] = ["nothing known", 99, np.nan]
    table = linreg.estimate_table(training.model, new)
    for i, row in enumerate(new.to_dict("records")):
        one = linreg.estimate(linreg.load(), row)
        assert one[:3] == pytest.approx(table.iloc[i, -3:].tolist())
        assert one.start * np.prod(list(one.contributions.values())) == pytest.approx(one.estimate)
        assert (one.unfamiliar, one.outside) == ((["name"], ["age"]) if i == 0 else ([], []))
    done = run("estimate", "Brisa", 3, 5000, 4, env={"PYTHONPROFILEIMPORTTIME": "1"})
    assert "Estimated price" in done.stdout and "numpy" not in done.stderr
    assert "median" not in done.stderr


def test_the_penalised_solution_and_its_leverage_against_stacked_rows():
    frame = pd.DataFrame(
        {"k": pd.Categorical([f"v{i % 50}" for i in range(300)]), "x": np.arange(300.0) % 7}
    )
    y = np.sin(np.arange(300))
    parts = [
        shrunk(Category("k", [f"v{i}" for i in range(50)]), 2),
        shrunk(Curve("x", [0.0, 2.0, 6.0], 0), 5),
    ]
    X = design_of(frame, [part.term for part in parts])
    solver = Solver(X.gram(), parts)
    tents = [np.interp(frame.x, [0, 2, 6], heights) for heights in np.eye(3)]
    dense = np.column_stack([np.ones(300), np.eye(50)[np.arange(300) % 50], *tents])
    stacked = np.vstack([dense, np.diag([0] + [2] * 50 + [5] * 3) ** 0.5])
    hat = np.linalg.pinv(stacked)[:, :300]
    assert solver.fit(X, y) == pytest.approx(hat @ y, abs=1e-9)
    assert solver.leverage(X) == pytest.approx(np.diag(dense @ hat))


@pytest.mark.parametrize("seed", range(3))
def test_a_straight_model_stays_about_as_good_and_noise_is_not_learnt(seed):
    cars, new = listings(300, seed), listings(2000, seed + 10)
    best, plain = (
        linreg.evaluate(linreg.train(cars, best=b).model, new).scores.rmse for b in (True, False)
    )
    assert best < 1.08 * plain
    shuffled = cars.assign(price=cars.price.sample(frac=1, random_state=seed).to_numpy())
    assert (
        -0.1
        < linreg.evaluate(fit(shuffled.to_csv(index=False), best=True).model).cross_validated.r2
        < 0.04
    )


def test_a_held_out_rows_target_does_not_reach_its_estimate(monkeypatch):
    monkeypatch.setattr("linreg.model.folds.MOST_COPIES", 0)  # folds by line, whatever the price

    def held_out(price):
        table = adverts(150)[0]
        table.loc[7, "price"] = price
        linreg.evaluate(fit(table.to_csv(index=False), best=True).model, output="out.csv")
        return pd.read_csv("out.csv")[["estimate", "lower", "upper"]]

    before, after = held_out(5000), held_out(0)
    assert before.loc[7].tolist() == pytest.approx(after.loc[7].tolist(), abs=0.01)
    assert not before.equals(after)


def test_a_long_table_is_chosen_on_a_sample_and_fitted_on_every_row(monkeypatch, block_size):
    block_size(20_000)
    monkeypatch.setattr("linreg.best.training.SAMPLE_ROWS", 600)
    monkeypatch.setattr("linreg.best.trial.PLENTY", 500)
    monkeypatch.setattr("linreg.best.solving.ROWS_AT_ONCE", 200)
    table, (new, truth) = adverts(8000)[0].sort_values("age", ignore_index=True), adverts(1000, 1)
    table.loc[7000, "price"] *= 100
    one, two = (fit(table.to_csv(index=False), best=True, jobs=jobs) for jobs in (1, 3))
    assert one.model == two.model and len(one.sample) <= 600
    assert one.fitted.slips == [7002]
    assert abs(np.log(linreg.estimate_table(one.model, new).estimate / truth)).mean() < 0.4 * NOISE


def test_estimates_stay_in_bounds_but_a_trend_goes_on():
    x = np.linspace(0, 10, 200)
    model = linreg.train(
        pd.DataFrame({"x": x, "y": (8 - x + np.sin(40 * x)).clip(0)}), best=True
    ).model
    assert (
        0
        <= linreg.estimate(model, {"x": 1000}).lower
        <= linreg.estimate(model, {"x": 1000}).estimate
        < 0.5
    )
    days = pd.date_range("2020-01-01", periods=1000)
    sales = 100 + np.arange(1000) / 10 + 30 * (days.day_of_week == 5) + np.sin(np.arange(1000) ** 2)
    model = linreg.train(pd.DataFrame({"day": days, "sales": sales}), best=True).model
    saturday, sunday = (
        linreg.estimate(model, {"day": day}).estimate for day in ("2023-04-01", "2023-04-02")
    )
    assert (saturday, sunday) == pytest.approx((248.6, 218.7), rel=0.02)


def test_the_report_the_plot_and_a_partial_question(shell):
    table = adverts(600)[0]
    table.loc[10, "price"] *= 50
    write(table.to_csv(index=False), "data.csv")
    assert "--best" in shell("train")
    text = shell("train --best -p effects.svg")
    assert "by way of ln(price)" in text and "any like row: line 12." in flat(text)
    share, change, low, high = numbers_in(line_of(text, "age"))
    true = -0.45 * (high**0.5 - low**0.5) - table.km.mean() / 3e5
    assert change == pytest.approx(100 * np.expm1(true), abs=4) and 30 < share < 60
    assert re.search(r"brisa[a-z ]* \+.*corvo[a-z ]* -", line_of(text, "name"))
    _, ours, plain = numbers_in(flat(text).partition(" On ")[2])[:3]
    assert ours < 0.7 * plain
    assert "of the effect" in Path("effects.svg").read_text("utf-8")
    asked = shell("estimate", stdin="4\n??\n")
    assert asked.index("age (") < asked.index("Unknown: name, km, seats") and "name (" not in asked
    found = json.JSONDecoder().raw_decode(shell("estimate age=4 'name=Brisa sport' --json"))[0]
    assert found["unknown"] == ["km", "seats"]
    assert found["estimate"] == pytest.approx(np.exp(10.8 - 0.9 - 125 / 300), rel=0.2)
    shell("estimate Brisa 4 9000 seats= -p one.svg"), shell("evaluate -p errors.svg")
    write("name,age,km,seats\nZzz,3,lots,\n", "new.csv")
    said = flat(shell("estimate -f new.csv -o out.csv"))
    assert (
        "1 with an estimate" in said
        and "km is not a number" in said
        and "name has text rarely" in said
    )


def test_a_target_with_zeros_stays_at_or_above_zero():
    random = np.random.default_rng(0)
    x = random.uniform(0, 6, 600)
    for y, shifted in (
        (np.exp(x + random.normal(0, 0.3, 600)) // 2, True),
        ((x + random.normal(size=600)).clip(0), False),
    ):
        model = linreg.train(pd.DataFrame({"x": x, "y": y}), best=True).model
        low, high = (linreg.estimate(model, {"x": at}) for at in (0, 5))
        assert (bool(model.best.shift), low.lower) == (shifted, 0)
        assert high.estimate == pytest.approx(np.exp(5.045) / 2 if shifted else 5, rel=0.1)
        assert high.start + high.contributions["x"] == pytest.approx(high.estimate)
        assert low.estimate < 0.6


def test_daily_seasons_repeat_next_year():
    days, t = pd.date_range("2020-01-01", periods=1461), np.arange(1461)
    sales = 200 + t / 10 + 40 * np.sin(t / 58.13) + np.random.default_rng(0).normal(0, 5, 1461)
    table = pd.DataFrame({"day": days, "sales": sales})
    found = linreg.estimate_table(linreg.train(table[:1096], best=True).model, table[1096:])
    assert abs(found.estimate - found.sales).mean() < 5
    assert found.sales.between(found.lower, found.upper).mean() > 0.9
    assert (found.upper - found.lower).mean() < 50


def test_a_small_dear_group_is_learnt_a_typo_is_not_and_a_new_category_is_average():
    random = np.random.default_rng(0)
    table = pd.DataFrame({"make": ["lux"] * 4 + ["a", "b"] * 98, "x": random.uniform(0, 10, 200)})
    table["price"] = (5000 + 1000 * table.x + random.normal(0, 200, 200)) * np.where(
        table.index < 4, 20, 1
    )
    table.loc[50, "price"] = 999_999_999
    model = linreg.train(table, best=True).model
    found = [
        linreg.estimate(model, {"make": make, "x": 5}).estimate for make in ("lux", "a", "new")
    ]
    assert found == pytest.approx([200_000, 10_000, 10_600], rel=0.08)


def test_columns_that_matter_only_together():
    x, sign = np.tile(np.arange(48.0), 2), np.repeat([1, -1], 48)
    table = pd.DataFrame(
        {"shop": np.repeat(["a", "b"], 48), "x": x, "y": 300 + 5 * sign * (x - 23.5) + np.sin(x**2)}
    )
    assert linreg.estimate(
        linreg.train(table, best=True).model, {"shop": "a", "x": 45}
    ).estimate == pytest.approx(407, rel=0.05)


def test_copies_of_rows_do_not_narrow_the_range():
    table = pd.DataFrame({"x": [1, 2, 4, 5, 7, 9], "y": [10, 31, 38, 62, 64, 99]})
    found = linreg.estimate(linreg.train(pd.concat([table] * 10), best=True).model, {"x": 5})
    assert found.upper - found.lower > 15


def test_dates_with_nothing_earlier_have_no_latest_score():
    rows = "".join(f"2024-0{1 + (i > 8)}-01,{i},{i * i % 7}\n" for i in range(10))
    assert linreg.evaluate(fit("date,x,y\n" + rows, best=True).model).latest is None


def test_too_little_to_learn_from():
    with pytest.raises(LinregError, match="at least 5"):
        fit("x,y\n1,2\n2,3\n3,5\n", best=True)
    with pytest.raises(LinregError, match="never vary"):
        fit("x,y\n" + "".join(f"1,{i}\n" for i in range(9)), best=True)
