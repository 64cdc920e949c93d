"""Ranges that follow the noise, and the report's other promises. Every table is made up."""

import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from helpers import flat, numbers_in, write
from scipy import stats

import linreg
from linreg import LinregError
from linreg.evaluating.coverage import Hits, hits_of
from linreg.extract import extract
from linreg.model.records import Noise, Spread
from linreg.model.unknown import _noise_without
from linreg.plain.noise import FALSE_ALARMS, p_value


def funnel(rows, seed=0):
    random = np.random.default_rng(seed)
    area = random.uniform(10, 100, rows)
    rooms = random.normal(size=rows)
    weight = random.choice([1.0, 9.0], rows)
    price = 500 + 10 * area + 5 * rooms + random.normal(0, 0.5 * area)
    return pd.DataFrame({"area": area, "rooms": rooms, "w": weight, "price": price})


def coverage_by_fifth(model, table):
    found = linreg.estimate_table(model, table)
    held = found.price.between(found.lower, found.upper)
    return held.groupby(pd.qcut(found.estimate, 5), observed=True).mean()


@pytest.mark.parametrize("options", [{}, {"log_target": True}, {"ridge": 50}, {"solver": "sgd"}])
def test_every_fifth_is_covered(options):
    table = funnel(3000).drop(columns="w")
    new = funnel(20_000, seed=1)
    if "log_target" in options:
        table, new = (rows.assign(price=np.exp(rows.price / 500)) for rows in (table, new))
    model = linreg.train(table, **options).model
    assert coverage_by_fifth(model, new).between(0.93, 0.97).all()
    assert coverage_by_fifth(model, new.drop(columns="rooms")).between(0.93, 0.97).all()
    textbook = linreg.train(table, equal_noise=True, **options).model
    assert coverage_by_fifth(textbook, new).min() < 0.91
    assert (textbook.thetas, textbook.std_errors) == (model.thetas, model.std_errors)


def test_weights_and_the_estimate_both_size_a_range():
    def weighted(rows, seed):
        table = funnel(rows, seed)
        mean = 500 + 10 * table.area + 5 * table.rooms
        return table.assign(price=mean + (table.price - mean) / table.w**0.5)

    model = linreg.train(weighted(4000, 0), weights="w").model
    for _, new in weighted(30_000, 1).groupby("w"):
        assert coverage_by_fifth(model, new).between(0.93, 0.97).all()


@pytest.mark.parametrize("order", ["area", "price", "rooms"])
def test_a_long_table_is_measured_whatever_its_order(order, block_size):
    block_size(20_000)
    funnel(40_000).sort_values(order).round(2).to_csv("t.csv", index=False)
    model = linreg.train("t.csv", features=["area", "rooms"]).model
    assert coverage_by_fifth(model, funnel(20_000, seed=1)).between(0.93, 0.97).all()
    assert linreg.evaluate(model).short_fifth is None


def test_a_long_compressed_table_is_thinned_and_still_fills_its_sample(block_size):
    block_size(20_000)
    funnel(120_000).round(2).to_csv("t.csv.gz", index=False)
    table, _ = extract("t.csv.gz")
    assert table.sources[0].size is None
    assert 1 < table.stride(1000) <= 120


def test_a_short_table_has_the_same_ranges_in_any_encoding(block_size):
    block_size(400_000)  # As UTF-8 the file is under eight blocks, and as UTF-16 it is over.
    table = funnel(120_000, seed=1).round(2)
    table.to_csv("8.csv", index=False)
    table.to_csv("16.csv", index=False, encoding="utf_16")
    narrow, wide = (linreg.train(name).model.spread.noise for name in ("8.csv", "16.csv"))
    assert np.array(wide) == pytest.approx(np.array(narrow))


@pytest.mark.parametrize("draw", ["normal", "standard_cauchy", "exponential"])
def test_the_test_keeps_its_level_whatever_the_tails(draw):
    random = np.random.default_rng(0)
    alarms = 0
    for rows in random.integers(15, 300, 1000):
        noise = getattr(random, draw)(size=rows)
        alarms += p_value(random.lognormal(size=rows), noise**2) <= FALSE_ALARMS
    assert alarms <= 8


def test_equal_noise_gives_the_textbook_range_and_is_kept_for_the_folds(shell):
    table = funnel(1000).drop(columns="w")
    write(table.to_csv(index=False), "data.csv")
    narrowest, widest = numbers_in(re.search("ranges are .* times", flat(shell("train")))[0])
    assert (narrowest, widest) == pytest.approx([7 / 30.4, 50 / 30.4], rel=0.2)
    assert "But it held" not in shell("evaluate")

    assert "--equal-noise" not in shell("train --equal-noise")
    row = pd.DataFrame({"area": [95], "rooms": [0]})
    want = smf.ols("price ~ area + rooms", table).fit().get_prediction(row).conf_int(obs=True)
    assert linreg.estimate(linreg.load(), row.iloc[0])[1:3] == pytest.approx(want[0], rel=1e-9)
    held, low, high = numbers_in(re.search(r"But it held.*?\. ", flat(shell("evaluate")))[0])
    assert 76 < held < 88
    assert (low, high) == pytest.approx([1320, 1510], rel=0.02)


def test_hits_stay_few_and_even():
    hits = Hits()
    for start in range(0, 1_000_000, 50_000):
        estimates = np.arange(start, start + 50_000.0)
        is_inside = (estimates < 800_000) | (np.random.default_rng(start).random(50_000) < 0.5)
        hits += hits_of(estimates, is_inside, np.ones(50_000, bool))
    assert len(hits.rows) <= 8192
    assert hits.short_fifth() == pytest.approx((800_000, 1_000_000, 0.5), rel=0.06)


def test_a_damaged_noise_is_refused_by_name():
    linreg.save(linreg.train(funnel(500)).model)
    fields = json.loads(Path("thetas.json").read_text())
    fields["spread"]["noise"]["estimates"].reverse()
    with pytest.raises(LinregError, match=r"spread\.noise\.estimates"):
        linreg.load(write(json.dumps(fields), "bad.json"))


@pytest.mark.parametrize("codes", [(0, 1), (1, 2), (2019, 2020)])
@pytest.mark.parametrize("baseline", ["site=A", "site=C"])
def test_a_pair_with_a_two_valued_number_must_have_been_seen(codes, baseline):
    no, yes = codes
    pairs = [("A", no), ("A", yes), ("B", no), ("B", yes), ("C", no)] * 6
    table = pd.DataFrame(pairs, columns=["site", "treated"])
    table = table.assign(age=np.arange(30) % 7, y=np.random.default_rng(0).normal(size=30))
    model = linreg.train(table, features=["site*treated", "age"], baseline=baseline).model
    found = linreg.estimate(model, {"site": "C", "treated": no})
    assert found.estimate == pytest.approx(table.y[table.site == "C"].mean())
    for others in ({}, {"age": 3}):
        with pytest.raises(LinregError, match=f"site 'C' with treated {yes} was never seen"):
            linreg.estimate(model, {"site": "C", "treated": yes, **others})


@pytest.mark.parametrize("degree", [1, 2, 3, 4, 6])
def test_the_printed_equation_gives_the_models_estimates(degree, shell):
    year = np.arange(1980, 2025)
    y = 5000 + 3000 * np.sin(year / 6) + np.random.default_rng(0).normal(0, 50, len(year))
    write(pd.DataFrame({"year": year, "y": y}).to_csv(index=False), "data.csv")
    right = shell(f"train --degree {degree}").split("\n\n")[1].partition("=")[2]
    arithmetic = flat(right).replace(",", "").replace("^", "**")
    for asked in (1980, 2003, 2024):
        want = linreg.estimate(linreg.load(), {"year": asked}).estimate
        assert eval(arithmetic, {"year": float(asked)}) == pytest.approx(want, abs=y.std() / 2000)


def test_a_short_run_is_described_by_its_cost(shell):
    table = funnel(200).drop(columns="w")
    write(table.to_csv(index=False), "data.csv")
    said = flat(shell("train -l 0.05 -e 20"))
    misses = linreg.estimate_table(linreg.load(), table).estimate - table.price
    excess = 100 * ((misses**2).sum() / smf.ols("price ~ area + rooms", table).fit().ssr - 1)
    [printed] = numbers_in(re.search("the cost is .*?%", said)[0])
    assert printed == pytest.approx(excess, rel=0.005)


def survey():
    random = np.random.default_rng(0)
    start = "How much do you agree with this? - I have someone"
    table = {
        f"{start} to talk to": random.choice(["Agree", "Disagree", "Unsure"], 90),
        f"{start} to help me": random.choice(["Agree", "Disagree", "Unsure"], 90),
        "What is your age in years?": random.integers(18, 90, 90),
        "age": random.integers(18, 90, 90),
        "Survey weight": random.uniform(1, 2, 90),
        "How happy are you?": random.normal(size=90),
    }
    return pd.DataFrame(table)


def test_a_long_name_is_printed_whole_and_once_above_its_categories(shell):
    table = survey()
    write(table.to_csv(index=False), "data.csv")
    thetas = flat(shell("train").partition("theta0")[2])
    for name in table.columns[:2]:
        assert thetas.count(name) == 1
        unsure = numbers_in(thetas.partition(name)[2].partition("Unsure")[2])[0]
        assert unsure == pytest.approx(linreg.load().thetas[f"{name}=Unsure"], rel=1e-3)


def test_a_column_can_be_named_by_some_of_its_words(shell):
    table = survey()
    talk, _, years, *_ = table.columns
    write(table.to_csv(index=False), "data.csv")
    shell("train -t happy -x talk age 'log(years)' --weights weight --baseline talk=unsure")
    model = linreg.load()
    assert (model.target, model.weights) == ("How happy are you?", "Survey weight")
    assert list(model.thetas) == [f"{talk}=Agree", f"{talk}=Disagree", "age", f"log({years})"]
    values = json.loads(shell("estimate --json talk=agree age=30 years=40 weight=2"))["values"]
    assert values == {talk: "Agree", "age": 30, years: 40, "Survey weight": 2}
    with pytest.raises(LinregError, match=r"talk to.*help me"):
        linreg.train(table, exclude=["someone"])
    with pytest.raises(LinregError, match="no column 'yea'"):
        linreg.train(table, features=["yea"])


def test_high_leverage_is_not_taken_for_quiet_rows():
    """A fit passes close to a rare category's rows, so their raw residuals are too small."""
    random = np.random.default_rng(0)
    kind = np.append(np.repeat(np.arange(1, 121), 2), np.zeros(240, int))
    y = np.where(kind, 50 + kind, 0) + random.normal(size=480)
    y += np.where(kind > 60, random.normal(0, 3, 480), 0)
    model = linreg.train(pd.DataFrame({"kind": kind, "y": y}), categorical="kind").model
    sd = model.spread.residual_sd * np.interp([0, 140], *model.spread.noise)
    assert sd == pytest.approx([1, 10**0.5], rel=0.2)


def test_noise_that_grows_goes_on_growing_to_the_dearest_row():
    random = np.random.default_rng(0)
    x = random.uniform(1, 100, 300)
    table = pd.DataFrame({"x": x, "y": 10 * x + random.normal(0, x)})
    estimates, factors = linreg.train(table).model.spread.noise
    assert estimates[-1] == pytest.approx(10 * x.max(), rel=0.05) and factors[-1] > factors[-2]


def test_a_noisy_rows_range_follows_the_formula_in_the_manual():
    random = np.random.default_rng(0)
    x = random.uniform(1, 100, 300)
    model = linreg.train(pd.DataFrame({"x": x, "y": 10 * x + random.normal(0, x)})).model
    for asked in (-400, 500):
        found = linreg.estimate(model, {"x": asked})
        f = np.interp(found.estimate, *model.spread.noise)
        leverage = 1 / 300 + (asked - x.mean()) ** 2 / np.sum((x - x.mean()) ** 2)
        half = stats.t.ppf(0.975, 298) * model.spread.residual_sd
        half *= np.sqrt(f**2 + max(f**2, 1) * leverage)
        assert found.upper - found.estimate == pytest.approx(half)


def test_an_unknown_feature_blurs_the_noise_over_where_the_estimate_may_have_been():
    spread = Spread(100, 3.0, None, [], [], noise=Noise([-100, 0, 100], [11.0, 1.0, 11.0]))
    # The lost features have a standard deviation of 4, so the three points are 4√3 apart.
    blurred = 2 / 3 + (1 + 0.4 * 3**0.5) ** 2 / 3
    assert _noise_without(spread, 5.0).factors[1] == pytest.approx((9 * blurred + 16) ** 0.5 / 5)
