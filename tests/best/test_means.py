"""An estimate is a mean, and its range holds for the row in hand. Every table is made up."""

import json
import os
import re

import numpy as np
import pandas as pd
import pytest
from helpers import fit, flat, run, write

import linreg
from linreg import LinregError

SEEDS = range(3)


def best(table, **options):
    return linreg.train(table, best=True, **options).model


def ask(model, **values):
    return linreg.estimate(model, values)


def held(model, table):
    found = linreg.estimate_table(model, table)
    return found[model.target].between(found.lower, found.upper)


@pytest.mark.parametrize("seed", SEEDS)
def test_costs_that_are_mostly_zero_add_up_and_their_range_reaches_both_ways(seed):
    def costs(rows):
        ill = random.choice(["no", "yes"], rows)
        stays = random.random(rows) < np.where(ill == "yes", 0.2, 0.05)
        cost = stays * random.lognormal(7, 0.7, rows).round()
        return pd.DataFrame({"ill": ill, "age": random.uniform(20, 80, rows), "cost": cost})

    random = np.random.default_rng(seed)
    table, new = costs(6000), costs(20_000)
    training = linreg.train(table, best=True)
    found = linreg.estimate_table(training.model, table)
    assert training.fitted.slips == []
    means = found.groupby("ill")[["estimate", "cost"]].mean()
    assert list(means.estimate) == pytest.approx(list(means.cost), rel=0.06)
    assert (found.lower == 0).all()
    assert held(training.model, new).groupby(new.ill).mean().between(0.95, 0.995).all()


@pytest.mark.parametrize("seed", SEEDS)
def test_on_a_log_a_noisy_group_gets_its_own_mean_and_its_own_range(seed):
    def prices(rows):
        kind, x = random.choice(["calm", "wild"], rows), random.uniform(0, 5, rows)
        noise = random.normal(0, np.where(kind == "wild", 0.9, 0.1))
        return pd.DataFrame({"kind": kind, "x": x, "price": np.exp(x + noise)})

    random = np.random.default_rng(seed)
    model, new = best(prices(4000)), prices(8000)
    assert ask(model, kind="calm", x=2).estimate == pytest.approx(np.exp(2.005), rel=0.07)
    assert ask(model, kind="wild", x=2).estimate == pytest.approx(np.exp(2.405), rel=0.1)
    assert held(model, new).groupby(new.kind).mean().between(0.92, 0.98).all()


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("rows", [200, 3000])
def test_a_flat_model_has_the_range_of_its_noise(seed, rows):
    random = np.random.default_rng(seed)
    model = best(pd.DataFrame({"x": random.random(rows), "y": random.normal(100, 10, rows)}))
    for x in (0.1, 0.5, 0.9):
        assert ask(model, x=x)[:3] == pytest.approx([100, 80.4, 119.6], abs=100 / rows**0.5)


@pytest.mark.parametrize("seed", SEEDS)
def test_a_target_of_0_and_1_has_both_in_range_unless_one_is_rare(seed):
    random = np.random.default_rng(seed)
    x = random.uniform(0, 1, 3000)
    model = best(pd.DataFrame({"x": x, "y": 1.0 * (random.random(3000) < (2 * x - 0.6))}))
    assert ask(model, x=0.5)[:3] == (pytest.approx(0.4, abs=0.06), 0, 1)
    assert ask(model, x=0.05).upper < 0.3


@pytest.mark.parametrize("seed", SEEDS)
def test_noise_that_grows_with_the_order_whatever_the_profit(seed):
    def orders(rows):
        sales, cut = random.lognormal(4.5, 1.3, rows), random.choice([0, 0.2, 0.7], rows)
        profit = sales * (0.3 - 1.5 * cut + random.normal(0, 0.08, rows))
        return pd.DataFrame({"sales": sales, "discount": cut, "profit": profit})

    random = np.random.default_rng(seed)
    model, new = best(orders(3000)), orders(20_000)
    assert ask(model, sales=1500, discount=0.7).estimate == pytest.approx(-1125, rel=0.15)
    bands = pd.cut(new.sales, [0, 30, 300, 1000, 2000])
    assert held(model, new).groupby(bands, observed=True).mean().between(0.88, 0.999).all()


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize(("makes", "rows", "dear"), [(40, 500, 4), (200, 3000, 3), (10, 300, 2)])
def test_a_few_dear_cars_keep_their_price(seed, makes, rows, dear):
    random = np.random.default_rng(seed)
    make = np.array([f"m{i}" for i in random.integers(0, makes, rows)], object)
    make[:dear] = "Ferrari"
    km = random.uniform(0, 2e5, rows)
    price = np.where(make == "Ferrari", 210_000, 15_000 - 0.03 * km)
    table = pd.DataFrame({"km": km, "make": make, "price": price * random.normal(1, 0.05, rows)})
    training = linreg.train(table, best=True)
    assert training.fitted.slips == []
    assert ask(training.model, km=1e5, make="Ferrari").estimate == pytest.approx(210_000, rel=0.25)
    assert ask(training.model, km=1e5, make="m1").estimate == pytest.approx(12_000, rel=0.1)


def test_a_dear_group_that_the_sample_missed_is_found_on_the_whole_table(monkeypatch):
    monkeypatch.setattr("linreg.best.training.SAMPLE_ROWS", 300)
    random = np.random.default_rng(0)
    table = pd.DataFrame({"make": random.choice(list("abcdefgh"), 20_000)})
    table["price"] = random.normal(100, 5, 20_000)
    table.loc[[5, 900, 7000, 19_000], ["make", "price"]] = "rare", 1000
    training = linreg.train(table, best=True)
    assert "rare" not in set(training.sample.make)
    assert ask(training.model, make="rare").estimate == pytest.approx(1000, rel=0.1)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize(("rows", "times"), [(30, 100), (400, 10), (400, 0.01), (4000, 1e9)])
@pytest.mark.parametrize("shift", [0, -12_000])
def test_a_lone_slip_is_named_and_moves_nothing(seed, rows, times, shift):
    random = np.random.default_rng(seed)
    km = random.uniform(0, 2e5, rows)
    table = pd.DataFrame({"km": km, "price": 15_000 - 0.03 * km + random.normal(0, 400, rows)})
    table.loc[7, "price"] *= times
    training = linreg.train(table.assign(price=table.price + shift), best=True)
    assert training.account.cite_positions(training.fitted.slips) == "row 8"
    assert (training.model.rows_used, training.model.rows_dropped) == (rows - 1, 1)
    found = ask(training.model, km=1e5)
    assert found.estimate == pytest.approx(12_000 + shift, abs=300)
    assert found.upper - found.lower < 3000


@pytest.mark.parametrize("seed", range(20))
def test_a_heavy_tail_is_no_slip(seed):
    random = np.random.default_rng(seed)
    claims = (random.random(500) < 0.3) * random.pareto(1.7, 500)
    table = pd.DataFrame({"x": random.random(500), "claim": claims})
    assert linreg.train(table, best=True).fitted.slips == []


@pytest.mark.parametrize("seed", SEEDS)
def test_numbers_that_are_codes_and_a_trend_for_each(seed):
    random = np.random.default_rng(seed)
    level, slope = random.uniform(200, 2000, 46), random.normal(0, 8, 46)
    shop, year = np.repeat(np.arange(1, 46), 20), np.tile(np.arange(20), 45)
    truth = level[shop] + slope[shop] * year
    table = pd.DataFrame({"shop": shop, "year": 2000 + year, "sales": random.normal(truth, 15)})
    model = best(table)
    assert abs(linreg.estimate_table(model, table).estimate - truth).mean() < 9
    new_shop, old_shop = ask(model, shop=46, year=2010), ask(model, shop=45, year=2010)
    assert new_shop.upper - new_shop.lower > 4 * (old_shop.upper - old_shop.lower)


def flats(rows, seed=0):
    """The price follows the area alone, and the rooms follow the area."""
    random = np.random.default_rng(seed)
    rooms = random.integers(1, 8, rows)
    area = 25 * rooms + random.normal(0, 8, rows)
    town = random.choice(["north", "south"], rows)
    price = 3000 * area + 50_000 * (town == "south") + random.normal(0, 6000, rows)
    return pd.DataFrame({"area": area, "rooms": rooms, "town": town, "price": price})


@pytest.fixture(scope="module")
def flat_model():
    return best(flats(1500))


def test_known_features_stand_in_for_unknown_ones_from_the_file_alone(flat_model):
    linreg.save(flat_model)
    found = ask(linreg.load(), rooms=7, town="north")
    half = 1.96 * np.hypot(24_000, 6000)
    assert found[:3] == pytest.approx([525_000, 525_000 - half, 525_000 + half], abs=9000)
    assert (found.unknown, list(found.contributions)) == (["area"], ["rooms", "town"])
    done = run("estimate", "rooms=7", env={"PYTHONPROFILEIMPORTTIME": "1"})
    assert "Estimated price" in done.stdout and "pandas" not in done.stderr


@pytest.mark.parametrize("blank", ["", " ", "n/a", "?", "-999", np.nan, pd.NA, None])
def test_a_blank_is_unknown_typed_or_in_a_file(flat_model, blank):
    want = ask(flat_model, rooms=7, town="north")
    assert ask(flat_model, area=blank, rooms=7, town="north") == want
    cells = pd.DataFrame({"area": [blank, "lots", 170], "rooms": 7, "town": "north"})
    table = linreg.estimate_table(flat_model, write(cells.to_csv(index=False)))
    assert table.iloc[:2, -3:].to_numpy() == pytest.approx(np.array([want[:3]] * 2))
    assert table.upper[2] - table.lower[2] < (want.upper - want.lower) / 3


def test_typed_nonsense_is_still_an_error_and_a_new_town_is_unknown(flat_model):
    with pytest.raises(LinregError, match="must be a number"):
        ask(flat_model, area="lots", rooms=2)
    found = ask(flat_model, area=100, rooms=4, town="east")
    assert found[:3] == ask(flat_model, area=100, rooms=4)[:3]
    assert found.unfamiliar == ["town"]


def test_scattered_blanks_get_ranges_that_hold_for_each_pattern(flat_model):
    new = flats(8000, seed=1)
    gone = np.random.default_rng(0).random((8000, 3)) < 0.5
    new[["area", "rooms", "town"]] = new[["area", "rooms", "town"]].mask(gone)
    assert held(flat_model, new).groupby(gone @ [1, 2, 4]).mean().between(0.92, 1).all()


def test_blanks_that_are_common_are_learnt_and_a_tick_reads_one_way():
    table = flats(900)
    has_garage = np.arange(900) % 3 > 0
    table["garage"] = np.where(has_garage, table.rooms + 10.0, np.nan)
    table["lift"] = np.where(np.arange(900) % 2, "yes", "")
    table["price"] += 80_000 * has_garage + 30_000 * (table.lift == "yes")
    model = fit(table.to_csv(index=False), best=True).model
    flat = {"area": 100, "rooms": 4, "town": "north", "garage": ""}
    assert ask(model, **flat, lift="no").estimate == pytest.approx(300_000, rel=0.02)
    rows = pd.DataFrame(flat | {"lift": ["no", "", "yes"]})
    found = linreg.estimate_table(model, write(rows.to_csv(index=False), "new.csv")).estimate
    assert list(found) == pytest.approx([ask(model, **flat, lift=v).estimate for v in rows.lift])


def test_names_that_are_mostly_new_are_pointed_out():
    random = np.random.default_rng(0)
    parts = [random.choice(words, 600) for words in (["Kia", "Fiat"], list("abcde"), ["3", "GT"])]
    names = [" ".join(words) for words in zip(*parts, strict=True)]
    table = pd.DataFrame({"name": names, "km": random.random(600), "y": random.random(600)})
    model = best(table)
    for name, is_new in [("Tesla a 3", 1), ("Kia x y z", 1), ("Kia a z", 0), ("Fiat b GT", 0)]:
        assert ask(model, name=name, km=0.5).unfamiliar == ["name"] * is_new


@pytest.mark.parametrize(
    ("name", "make"),
    [
        ("log_price", lambda t: np.log(t.price).round(4)),
        ("price_per_m2", lambda t: (t.price / t.area).round()),
        ("ratio", lambda t: t.price / t.area),
        ("margin", lambda t: t.price - 1000 * t.area),
        ("price_rank", lambda t: t.price.rank()),
    ],
)
def test_a_leak_is_named(name, make, shell):
    table = flats(300).query("price > 0 and area > 0")
    write(table.to_csv(index=False), "data.csv")
    assert "warning" not in shell("train --best")
    write(table.assign(**{name: make}).to_csv(index=False), "data.csv")
    assert name in flat(shell("train --best -t price")).partition("warning")[2]


def test_one_seed_gives_one_model_from_any_format(monkeypatch, block_size):
    monkeypatch.setattr("linreg.best.training.SAMPLE_ROWS", 700)
    table = flats(5000).round(2).assign(street=lambda t: [f"s {i % 400}" for i in range(5000)])
    table.to_csv("a.csv", index=False)
    table.to_parquet("a.parquet")
    table[:1234].to_csv("b.csv", index=False)
    table[1234:].to_csv("c.csv", index=False, sep=";")
    want = best("a.csv")
    block_size(7000)
    for data in ("a.csv", "a.parquet", ["b.csv", "c.csv"], table):
        assert best(data).thetas == pytest.approx(want.thetas, rel=1e-4, abs=1e-2)
    assert best("a.csv", seed=1).thetas != want.thetas


def test_too_many_text_columns_are_refused_before_any_sum(monkeypatch):
    monkeypatch.setattr("linreg.model.design.Design.gram", None)
    cells = np.random.default_rng(0).choice(list("abcdefgh"), (100, 400))
    with pytest.raises(LinregError, match="3,000 terms"):
        best(pd.DataFrame(cells).add_prefix("c").assign(y=range(100)))


def test_a_file_says_how_many_values_are_outside_on_either_side(flat_model, shell):
    linreg.save(flat_model)
    write("area,rooms,town\n-50,1,north\n-60,1,north\n100,4,south\n100,9,south\n")
    said = flat(shell("estimate -f t.csv -o out.csv"))
    assert re.search(r"area is outside .* in 2 of the rows. warning: rooms is .* in 1 of", said)


def test_bias_is_that_of_the_held_out_total(shell):
    table = flats(200)
    write(table.to_csv(index=False), "data.csv")
    shell("train --log-target -x area")
    said = flat(shell("evaluate -o out.parquet"))
    out = pd.read_parquet("out.parquet")
    want = 100 * (out.estimate.sum() / out.price.sum() - 1)
    assert linreg.evaluate(linreg.load()).bias == pytest.approx(want)
    assert f"add up to {abs(want):.1f}% {'more' if want > 0 else 'less'}" in said

    write(table.assign(price=2 * table.price).to_csv(index=False), "dear.csv")
    found = json.loads(run("evaluate", "-f", "dear.csv", "--json").stdout)
    assert found["bias"] == pytest.approx(-50, abs=2) and found["coverage"] < 0.2
    centred = table.assign(price=table.price - table.price.mean())
    assert linreg.evaluate(linreg.train(centred).model, centred, cv=5).bias is None


def test_estimating_never_opens_the_training_file():
    model = fit(flats(200).to_csv(index=False), best=True).model
    want = ask(model, rooms=3)
    os.remove("t.csv")
    assert ask(model, rooms=3) == want


def test_a_straight_line_goes_on_past_its_range_and_a_bent_one_does_not():
    x = np.linspace(0, 10, 200)
    noise = np.random.default_rng(0).normal(0, 0.2, 200)
    line = best(pd.DataFrame({"x": x, "y": 3 * x - 5 + noise}))
    assert ask(line, x=14).estimate == pytest.approx(37, abs=0.3)
    assert ask(line, x=14).upper - ask(line, x=14).lower > 3
    assert ask(line, x=1e6).estimate == pytest.approx(55, abs=0.5)
    arch = best(pd.DataFrame({"x": x, "y": 20 - (x - 5) ** 2 + noise}))
    assert ask(arch, x=14).estimate == ask(arch, x=10).estimate
