"""Single statistical steps of --best, each on made-up data whose truth is known."""

import numpy as np
import openpyxl
import pandas as pd
import pytest
from helpers import line_of, listings, numbers_in, write

import linreg
from linreg.best.choosing import Chosen
from linreg.best.groups import _stiffest
from linreg.best.outlook import History, outlook
from linreg.best.scales import TargetScale
from linreg.best.shrinkage import design_of, shrunk
from linreg.best.solving import solve_on_every_row
from linreg.model.blocks import one_block
from linreg.model.terms.category import Category


def test_one_wild_month_hardly_moves_the_slope():
    days = 365.25 / 12 * np.arange(72)
    values = 100 + 0.1 * days + np.random.default_rng(0).normal(0, 0.5, 72)
    values[-2] += 300
    history = History(days, values[:, None], np.ones((72, 1)), 365.25 / 12, {}, [])
    assert outlook(history).slope[0] == pytest.approx(0.1, rel=0.15)


def test_series_with_no_long_gap_have_the_same_seasons_from_their_latest_cycles(monkeypatch):
    random = np.random.default_rng(0)
    days = np.arange(800.0)
    weekdays = np.arange(800) % 7
    counts = 1.0 * (random.random((800, 3)) < 0.9)
    counts[:600, 1] = counts[700:, 2] = 0  # One series is young, and one has ended.
    values = random.normal(size=(7, 3))[weekdays] + random.normal(size=(800, 3)).cumsum(axis=0)
    history = History(days, counts * values, counts, 1.0, {"weekday": weekdays}, [])
    quick = outlook(history).seasons["weekday"]
    monkeypatch.setattr("linreg.best.outlook._latest_cycles", lambda history, cycle: history)
    assert quick.any(axis=0).all()
    assert quick == pytest.approx(outlook(history).seasons["weekday"], rel=1e-9)


def test_ranges_are_widened_to_match_the_trial(monkeypatch):
    def width():
        found = linreg.estimate_table(linreg.train(table, best=True).model, table)
        return (found.upper - found.lower).mean()

    random = np.random.default_rng(0)
    x = random.uniform(0, 10, 400)
    table = pd.DataFrame({"x": x, "y": x - 5 + random.normal(size=400)})
    usual = width()
    assert usual == pytest.approx(2 * 1.96, rel=0.12)
    twice_as_far = table.y + 2 * (table.x - 5 - table.y)
    monkeypatch.setattr(
        "linreg.best.trial.Trial.estimates",
        property(lambda trial: pd.Series(twice_as_far.to_numpy(), trial.frame.index)),
    )
    assert width() == pytest.approx(2 * usual, rel=0.12)


def test_an_unknown_feature_that_only_sets_the_noise_gives_the_mixtures_range():
    random = np.random.default_rng(0)
    kind = random.choice(["calm", "wild"], 8000)
    x = random.uniform(0, 100, 8000)
    y = x - 50 + (kind == "wild") + random.normal(0, np.where(kind == "wild", 5, 1))
    model = linreg.train(pd.DataFrame({"kind": kind, "x": x, "y": y}), best=True).model
    calm, unknown = (linreg.estimate(model, {"x": 50, "kind": kind}) for kind in ("calm", None))
    growth = (unknown.upper - unknown.lower) / (calm.upper - calm.lower)
    assert growth == pytest.approx((0.5 + 0.5 * 25) ** 0.5, rel=0.1)


def test_the_report_has_the_highest_category_first_and_the_lowest_last(shell):
    random = np.random.default_rng(0)
    kind = random.choice(["high", "middle", "low"], 600)
    y = pd.Series(kind).map({"high": 30, "middle": 0, "low": -30}) + random.normal(size=600)
    x = random.uniform(0, 10, 600).round(1)
    write(
        pd.DataFrame({"kind": kind, "x": x, "y": y - (x - 7) ** 2}).to_csv(index=False), "data.csv"
    )
    report = shell("train --best")
    highest, lowest = line_of(report, "kind").split("%")[1].split(",")
    assert (highest.split()[0], lowest.split()[0]) == ("high", "low")
    assert numbers_in(highest + lowest) == pytest.approx([30, -30], abs=3)
    _, rise, peak, trough = numbers_in(line_of(report, "x "))
    assert (rise, peak, trough) == pytest.approx((47, 7, 0.1), rel=0.1, abs=0.5)


def test_a_row_with_no_estimate_is_empty_in_a_workbook(shell):
    table = listings(20)
    write(table.to_csv(index=False), "data.csv")
    shell("train -x km")
    write(table.assign(km=table.km.where(table.index != 1)).to_csv(index=False), "new.csv")
    shell("estimate -f new.csv -o out.xlsx")
    first, second = list(openpyxl.load_workbook("out.xlsx").active.values)[1:3]
    assert min(first[-3:]) > 0 and second[-3:] == (None, None, None)


def test_the_stiffest_penalty_that_is_as_good_as_the_best_is_taken():
    best = np.array([5.0, 7, 6, 8])
    by_chance_worse = best + np.array([1, -1, 1, -0.9])
    assert _stiffest(np.array([best + 3, best, by_chance_worse, best + 2])) == 2


def test_more_rows_of_the_same_groups_do_not_loosen_the_penalties():
    """Ten copies of every row must leave ridge's theta, n·mean / (n + λ), where it was."""
    rows = pd.DataFrame({"kind": pd.Categorical(["a", "b"] * 4), "y": [1.0, -1.0] * 4})
    part = shrunk(Category("kind", ["a", "b"]), guess=4)
    gram = design_of(rows, [part.term]).gram()
    chosen = Chosen([part], TargetScale(), np.zeros(3), 1.0, rows.index, gram, [], {})
    long = one_block(pd.concat([rows] * 10, ignore_index=True))
    solved = solve_on_every_row("y", chosen, long, has_groups=True)
    assert solved.theta == pytest.approx([0, 0.5, -0.5], abs=1e-9)


def test_a_code_or_a_text_that_only_one_row_has_gets_no_theta():
    random = np.random.default_rng(0)
    shop = np.append(random.integers(1, 40, 598), [77, 88])
    phone = [f"x{i}y" if i < 60 else "" for i in range(600)]
    y = random.normal(0, 5, 100)[shop] + random.normal(size=600)
    model = linreg.train(pd.DataFrame({"shop": shop, "phone": phone, "y": y}), best=True).model
    assert "code(shop)=7" in model.thetas
    assert not [name for name in model.thetas if name.endswith(("=77", "=88", "y"))]


def test_a_log_model_still_gives_the_mean_when_a_feature_is_unknown():
    random = np.random.default_rng(0)
    x, z = random.uniform(-1.5, 1.5, (2, 4000))
    table = pd.DataFrame({"x": x, "z": z, "y": np.exp(x + z + random.normal(0, 0.1, 4000))})
    model = linreg.train(table, best=True).model
    mean = np.sinh(1.5) / 1.5  # of exp(z), whose median is 1
    assert linreg.estimate(model, {"x": 0}).estimate == pytest.approx(mean, rel=0.08)


def test_forecasts_of_noisy_series_on_a_log_are_means():
    random = np.random.default_rng(0)
    days = pd.date_range("2024-01-01", periods=200)
    table = pd.DataFrame([(day, f"s{i}") for day in days for i in range(20)], columns=["day", "s"])
    table["y"] = np.exp(random.normal(3, 0.8, len(table)))
    model = linreg.train(table, best=True, log_target=True).model
    mean = np.exp(3 + 0.8**2 / 2)  # The median is 27% lower.
    assert linreg.estimate_table(model, ahead=7).estimate.mean() == pytest.approx(mean, rel=0.1)


def test_a_range_is_longer_on_the_side_to_which_the_noise_is_skewed():
    random = np.random.default_rng(0)
    x = random.uniform(0, 10, 3000)
    table = pd.DataFrame({"x": x, "y": x - 50 + random.exponential(size=3000)})
    found = linreg.estimate(linreg.train(table, best=True).model, {"x": 5})
    quantiles = -45 - np.log([0.975, 0.025])
    assert [found.lower, found.upper] == pytest.approx(quantiles, abs=0.5)
