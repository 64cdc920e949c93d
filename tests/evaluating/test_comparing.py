"""Several models side by side. Every table is made up."""

import json
import shutil

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from helpers import flat, line_of, listings, numbers_in, run, write

import linreg
from linreg import LinregError
from linreg.evaluating.paired import Difference


def saved(table, name="data.csv"):
    return write(table.to_csv(index=False), name)


def models(path, *options):
    return [linreg.train(path, **own).model for own in options]


def left_out_misses(table, formula, units):
    """The absolute errors of refitting without each unit in turn, the long way."""
    misses = pd.Series(np.nan, table.index)
    for _, held in table.groupby(units):
        fit = smf.ols(formula, table.drop(held.index)).fit()
        misses[held.index] = abs(held.price - fit.predict(held))
    return misses


def test_the_difference_is_paired_on_the_rows_that_all_can_answer(shell):
    table = listings(43)
    table.loc[[3, 9, 20], "age"] = np.nan
    saved(table)
    shell("train -x km -m a.json")
    shell("train -x km age -m b.json")
    table = table.dropna()
    a, b = (left_out_misses(table, f"price ~ {x}", table.index) for x in ("km", "km + age"))
    found = json.loads(run("evaluate", "-m", "a.json", "-m", "b.json", "--cv=40", "--json").stdout)
    first, second = found["models"]
    assert (found["rows"], first["model"], first["mae_difference"]) == (40, "a.json", None)
    assert first["cross_validated"]["mae"] == pytest.approx(a.mean())
    assert second["mae_difference"] == pytest.approx((b - a).mean())
    assert second["mae_difference_error"] == pytest.approx((b - a).sem())

    said = shell("evaluate -m a.json b.json --cv 40")
    assert numbers_in(line_of(said, "MAE ")) == pytest.approx([a.mean(), b.mean()], abs=0.005)
    assert "leaving out 3 " in flat(said)
    verdict = said.splitlines()[-1]
    assert verdict.startswith("Verdict: b is best")
    assert numbers_in(verdict) == pytest.approx([100 * (1 - b.mean() / a.mean())], abs=0.05)


def test_groups_are_held_out_whole_and_cluster_the_error():
    table = listings(96).assign(dealer=[f"dealer {i % 12}" for i in range(96)])
    table["price"] += 900 * (np.arange(96) % 12)
    both = models(saved(table), {"features": ["km"]}, {"features": ["age"], "groups": "dealer"})
    a, b = (left_out_misses(table, f"price ~ {x}", "dealer") for x in ("km", "age"))
    second = linreg.evaluate(both, cv=12).models[1]
    assert second.mae_difference == pytest.approx((b - a).mean())
    assert second.mae_difference_error == pytest.approx((b - a).groupby(table.dealer).mean().sem())


def test_with_a_date_the_latest_rows_decide():
    table = listings(100).assign(sold=pd.date_range("2024-01-01", periods=100), day=np.arange(100))
    table["price"] += 60 * table.day
    both = models(saved(table), {"features": ["km"]}, {"features": ["km", "sold"]})
    earlier, latest = table[:80], table[80:]
    a, b = (
        abs(latest.price - smf.ols(f"price ~ {x}", earlier).fit().predict(latest))
        for x in ("km", "km + day")
    )
    first, second = linreg.evaluate(both).models
    assert first.latest.mae == pytest.approx(a.mean())
    assert (second.mae_difference, second.mae_difference_error) == pytest.approx(
        ((b - a).mean(), (b - a).sem()), rel=0.01
    )


@pytest.mark.parametrize("size", [10**7, 700])
def test_a_column_may_be_a_number_to_one_model_and_categories_to_another(size, block_size):
    block_size(size)
    table = listings(400).assign(doors=np.arange(400) % 4 + 2)
    table["price"] += 4000 * (table.doors == 3)
    path = saved(table)
    trio = models(
        path,
        {"features": ["doors", "km"], "target": "price"},
        {"features": ["doors", "km"], "categorical": ["doors"]},
        {"best": True},
    )
    found = linreg.evaluate(trio).models
    for model, beside in zip(trio, found, strict=True):
        alone = linreg.evaluate(model)
        assert beside.scores.mae == pytest.approx(alone.scores.mae)
        assert beside.cross_validated.mae == pytest.approx(alone.cross_validated.mae, rel=0.07)


def test_chance_and_trifles_are_about_the_same(shell):
    saved(listings(200).assign(noise=np.random.default_rng(1).normal(size=200)))
    shell("train -x km age -m a.json")
    shell("train -x km age noise -m b.json")
    shell("train -x make -m c.json")
    assert "about the same." in shell("evaluate -m a.json b.json").splitlines()[-1]
    verdict = shell("evaluate -m c.json a.json b.json").splitlines()[-1]
    assert verdict == "Verdict: a and b are about the same, and ahead of c."


def test_a_model_is_not_compared_on_rows_that_it_was_trained_on(shell):
    saved(listings(60), "old.csv")
    saved(listings(60, seed=1), "new.csv")
    shutil.copy("new.csv", "copy.csv")
    shell("train -f old.csv -m old.json")
    shell("train -f old.csv new.csv -m new.json")
    assert "flatter" in shell("evaluate -m new.json -f new.csv")
    assert "flatter" not in shell("evaluate -m old.json -f new.csv")
    both = [linreg.load("old.json"), linreg.load("new.json")]
    found = linreg.evaluate(both, "copy.csv").models
    assert [(each.trained_on, each.mae_difference) for each in found] == [
        (False, None),
        (True, None),
    ]
    said = flat(shell("evaluate -m old.json new.json -f new.csv"))
    assert "used to train new, which flatters" in said and "No verdict" in said
    assert linreg.evaluate(both, listings(60, seed=2)).models[1].mae_difference_error > 0


def test_thetas_side_by_side(shell):
    table = listings(90).assign(dealer=np.arange(90) % 15, w=np.arange(90) % 3 + 1)
    saved(table)
    shell("train -x km --no-intercept --weights w -m a.json")
    shell("train -x km age 'age^2' --groups dealer --log-target -m b.json")
    shell("train -x km -l 0.1 -e 3 -m c.json")
    shell("evaluate -m a.json b.json c.json --thetas t.csv")
    found = pd.read_csv("t.csv", index_col="term")
    clustered = {"cov_type": "cluster", "cov_kwds": {"groups": table.dealer}, "use_t": True}
    fits = {
        "a": smf.wls("price ~ km - 1", table, weights=table.w).fit(),
        "b": smf.ols("np.log(price) ~ km + age + I(age**2)", table).fit(**clustered),
    }
    assert list(found.index) == ["theta0", "km", "age", "age^2", "rows_used", "r2", "adjusted_r2"]
    for name, fit in fits.items():
        want = [*fit.params, 90, fit.rsquared, fit.rsquared_adj]
        assert list(found[name].dropna()) == pytest.approx(want)
        assert list(found[f"{name}_std_error"].dropna()) == pytest.approx(list(fit.bse))
        assert list(found[f"{name}_p_value"].dropna()) == pytest.approx(list(fit.pvalues))
    misses = table.price - found.c["theta0"] - found.c["km"] * table.km
    assert found.c["r2"] == pytest.approx(1 - (misses**2).mean() / table.price.var(ddof=0))


@pytest.mark.parametrize("epochs", [3, 50_000])
def test_the_costs_are_the_textbook_loops(epochs):
    table = listings(40)
    costs = linreg.train(table, features=["km"], learning_rate=1e-4, epochs=epochs).model.costs
    r2 = table.km.corr(table.price) ** 2
    assert len(costs) <= 200 and (costs[0][0], costs[-1][0]) == (0, epochs)
    for epoch, cost in costs:
        assert cost == pytest.approx((1 - r2 + r2 * (1 - 1e-4) ** (2 * epoch)) / 2)
    assert linreg.train(table, solver="normal").model.costs == []


def test_the_plot_names_each_solver_and_rate(shell):
    saved(listings(40))
    shell("train -x km -l 0.3 -e 50 -m _quick.json -p one.svg")
    shell("train -x km --solver sgd -l 0.02 -e 50 -m noisy.json")
    shell("evaluate -m _quick.json noisy.json -p both.svg")
    with open("one.svg") as one, open("both.svg") as both:
        assert "batch, rate 0.3" in one.read()
        picture = both.read()
    assert "_quick: batch, rate 0.3" in picture and "noisy: sgd, rate 0.02" in picture


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("a.json km.json", "price, km"),
        ("a.json ./a.json", "given twice"),
        ("a.json bad.json", "bad.json is damaged"),
        ("a.json other.json", "with -f"),
        ("a.json age.json -o out.csv", "-o takes one model"),
        ("a.json age.json --thetas a.json", "a.json"),
        ("a.json age.json -f apart.csv", "cannot be used"),
        (" ".join(f"{i}.json" for i in range(9)), "at most 8"),
    ],
)
def test_bad_input(arguments, words):
    table = listings(30)
    path = saved(table)
    saved(table.assign(km=table.km[:15], age=table.age[15:]), "apart.csv")
    wishes = {"a": {"features": ["km"]}, "age": {"features": ["age"]}, "km": {"target": "km"}}
    for name, options in wishes.items():
        linreg.save(linreg.train(path, **options).model, f"{name}.json")
    linreg.save(linreg.train(saved(listings(20), "other.csv")).model, "other.json")
    write("{", "bad.json")
    done = run("evaluate", "-m", *arguments.split())
    assert done.returncode == 1 and words in flat(done.stderr)


def test_an_empty_list_is_refused():
    with pytest.raises(LinregError, match="1 to 8 models"):
        linreg.evaluate([])


def test_a_sure_difference_under_one_percent_is_not_clear():
    assert not Difference(size=9, standard_error=0.1, share=0.009).is_clear
    assert Difference(size=11, standard_error=0.1, share=0.011).is_clear
    assert not Difference(size=11, standard_error=6, share=0.011).is_clear


@pytest.mark.parametrize("options", ["--no-intercept", "-l 0.1 -e 3", "--no-intercept -l 0.1 -e 3"])
def test_the_table_of_thetas_ends_with_the_r2_that_training_printed(options, shell):
    saved(listings())
    printed = numbers_in(line_of(shell(f"train -x km age {options}"), "R^2 is"))[0]
    shell("evaluate --thetas out.csv")
    assert pd.read_csv("out.csv", index_col=0).iloc[-2, 0] == pytest.approx(printed, abs=1e-4)


def test_only_categories_that_every_model_knows_are_scored():
    table = listings()
    whole, part = (linreg.train(rows).model for rows in (table, table[table.make != "Corvo"]))
    assert linreg.evaluate([whole, part], table).rows == (table.make != "Corvo").sum()
