"""Every figure that is printed, against statsmodels or arithmetic."""

import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from helpers import flat, line_of, listings, numbers_in, write

import linreg


@pytest.fixture
def cars():
    table = listings(60)
    table["price"] += np.random.default_rng(5).normal(0, 1500, 60).round()  # so p-values show
    write(table.to_csv(index=False), "data.csv")
    return table


def near(values, digits=3):
    return pytest.approx(list(values), rel=0.51 * 10.0 ** (1 - digits), abs=6e-4)


@pytest.mark.parametrize("robust", [False, True])
def test_the_table_of_thetas(cars, shell, robust):
    text = shell("train -x km make" + " --robust" * robust)
    theirs = smf.ols("price ~ km + make", cars).fit(
        cov_type="HC1" if robust else "nonrobust", use_t=True
    )
    for ours, name in [("theta0", "Intercept"), ("km ", "km"), ("Brisa", "make[T.Brisa]")]:
        want = [theirs.params[name], theirs.bse[name], *theirs.conf_int().loc[name]]
        assert numbers_in(line_of(text, ours))[:5] == near(
            [*want, max(theirs.pvalues[name], 0.001)]
        )
    assert ("robust error" in text) == robust
    assert numbers_in(line_of(text, "R^2"))[:5] == near(
        [theirs.rsquared, theirs.rsquared_adj, 4, 55, theirs.fvalue], 4
    )
    test = theirs.wald_test_terms(scalar=True).table.loc["make"]
    assert numbers_in(line_of(text, "make, against Alder")) == near(
        [test.statistic, max(test.pvalue, 0.001)], 2
    )
    assert f"{theirs.params.km * 1e4:.0f} per 10,000 km" in text


def test_the_equation_can_be_worked_out_by_hand(cars, shell):
    equation = line_of(shell("train -x km age"), "price =").removeprefix("price =")
    by_hand = eval(equation.replace(",", ""), {"km": 9e4, "age": 3})
    assert by_hand == pytest.approx(
        linreg.estimate(linreg.load(), {"km": 9e4, "age": 3}).estimate, 1e-5
    )


def test_effects_of_logs_squares_and_products(cars, shell):
    text = shell("train -x age age^2 log(km) --log-target")
    theirs = smf.ols("np.log(price) ~ age + I(age**2) + np.log(km)", cars).fit().params.to_numpy()
    slope = theirs[1] + 2 * theirs[2] * cars.age.mean()
    assert f"{100 * np.expm1(slope):.2f}% per age, where age is {cars.age.mean():.3g}" in text
    assert "on ln(price)" in text
    text = shell("train -x km*age")
    theirs = smf.ols("price ~ km * age", cars).fit().params
    slope = theirs.km + theirs["km:age"] * cars.age.mean()
    assert f"{1e4 * slope:.0f} per 10,000 km, where age is" in text


def test_epochs_are_shown_with_their_cost_and_thetas(cars, shell):
    text = shell("train -x km -l 0.1 -e 30")
    r, (slope, _) = cars.km.corr(cars.price), np.polyfit(cars.km, cars.price, 1)
    for epoch in (0, 1, 10, 30):
        left = 0.9**epoch
        theta = slope * (1 - left)
        want = [
            epoch,
            (1 - r**2 + (r * left) ** 2) / 2,
            cars.price.mean() - theta * cars.km.mean(),
            theta,
        ]
        assert numbers_in(line_of(text, f"{epoch} ")) == near(want, 6)
    assert f"the cost is {100 * (r * 0.9**30) ** 2 / (1 - r**2):.3g}% above" in text
    assert "has not converged: 30 epochs at a learning rate of 0.1" in flat(text)
    assert "cost J" not in shell("train -x km")


def test_one_estimate(cars, shell):
    shell("train -x km fuel")
    text = shell("estimate 900000 petrol --level 0.8")
    theirs = smf.ols("price ~ km + fuel", cars).fit()
    want = (
        theirs.get_prediction(pd.DataFrame({"km": [9e5], "fuel": ["Petrol"]}))
        .summary_frame(0.2)
        .iloc[0]
    )
    assert numbers_in(line_of(text, "Estimated")) == near(
        [want["mean"], 80, want.obs_ci_lower, want.obs_ci_upper], 6
    )
    assert numbers_in(line_of(text, "an average")) == near([cars.price.mean()], 6)
    assert numbers_in(line_of(text, "km =")) == near(
        [9e5, theirs.params.km * (9e5 - cars.km.mean())], 6
    )
    assert f"outside the training range, {cars.km.min()} to {cars.km.max():,}" in text
    assert "below zero, which price never was" in text
    assert "warning" not in shell("estimate 90000 petrol")


def test_cents_are_shown_only_where_they_mean_something(shell):
    write("x,y\n1,100000.5\n2,200001\n3,300001.5\n", "data.csv")
    shell("train")
    assert "Estimated y: 400,002 " in shell("estimate 4")
    assert "Estimated y: 50,000.25 " in shell("estimate 0.5")


def test_the_scores(cars, shell):
    shell("train")
    text, found = shell("evaluate"), linreg.evaluate(linreg.load())
    labels = {
        "R^2": "r2",
        "adjusted": "adjusted_r2",
        "MAE": "mae",
        "MSE": "mse",
        "RMSE": "rmse",
        "MAPE": "mape",
    }
    columns = found.scores, found.cross_validated, found.guessing_the_mean
    as_json = json.JSONDecoder().raw_decode(shell("evaluate --json"))[0]
    for label, name in labels.items():
        want = [getattr(scores, name) for scores in columns]
        shown = want[:1] if name == "adjusted_r2" else want  # held-out rows need no adjusting
        assert numbers_in(line_of(text, label)) == near(shown)
        assert [
            as_json[name],
            as_json["cross_validated"][name],
            as_json["guessing_the_mean"][name],
        ] == want
    assert f"held for {found.coverage:.1%}" in text
    worst = found.worst[0]
    assert numbers_in(line_of(text, "line")) == near(
        [worst.line, cars.price[worst.line - 2], worst.estimate], 6
    )
    write("km,fuel,age,make,price\n" + cars[1:].to_csv(index=False, header=False), "data.csv")
    assert "data.csv has changed since training" in shell("evaluate")


@pytest.mark.parametrize(
    "line", ["train", "train --log-target -e 3", "train --best", "evaluate", "estimate km=1"]
)
def test_reports_fit_80_columns(cars, shell, line):
    shell("train")
    assert max(map(len, shell(line).splitlines())) <= 80


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ("--solver normal -e 5", "-l and -e do nothing"),
        ("--batch-size 4", "--batch-size does nothing"),
        ("-e 2", "standard errors and ranges are undefined"),
        ("--ridge 2.5", "Ridge lambda is 2.5."),
        ("--ridge auto", "chosen by cross-validation"),
        ("--solver sgd", "Stochastic gradient descent (variance-reduced) converged to within 1%"),
        ("--solver sgd -l 0.05 -e 200", "More epochs will not help"),
        ("--exclude age fuel", "Skipped fuel, age (excluded)."),
        ("-t age -x km --no-intercept", "on age, about zero"),
        ("--weights age", "weighted by age"),
        ("--baseline make=corvo", "against Corvo"),
    ],
)
def test_what_an_option_adds_to_the_report(cars, shell, options, said):
    assert said not in flat(shell("train"))
    assert said in flat(shell(f"train {options}"))


@pytest.mark.parametrize(
    ("options", "content", "thetas"),
    [
        ("--sep :", "x:y\n1:3\n2:5\n4:9\n", {"x": 2}),
        ("--decimal ,", "x;y\n1.000;3\n2.000;5\n4.000;9\n", {"x": 0.002}),
        ("--encoding cp1251", "год,y\n1,3\n2,5\n4,9\n".encode("cp1251"), {"год": 2}),
        ("--no-header", "x,y\n1,3\n2,5\n4,9\n", {"col1": 2}),
        ("--dates mdy", "d,y\n1/2/2024,3\n1/3/2024,5\n1/5/2024,9\n", {"d": 2}),
        ("--categorical x", "x,y\n1,3\n1,3\n2,9\n", {"x=2": 6}),
        ("--degree 2", "x,y\n1,1\n2,4\n3,9\n5,25\n", {"x": 0, "x^2": 1}),
    ],
)
def test_reading_options_reach_all_three_scripts(shell, options, content, thetas):
    write(content, "data.csv")
    shell(f"train {options} -m m.json")
    assert linreg.load("m.json").thetas == pytest.approx(thetas, abs=1e-9)
    options = "" if options.startswith(("--cat", "--deg")) else options
    write(content, "new.csv")
    assert numbers_in(line_of(shell(f"evaluate -m m.json -f new.csv {options}"), "R^2"))[0] == 1
    shell(f"estimate -m m.json -f new.csv -o out.parquet {options}")
    assert pd.read_parquet("out.parquet").estimate.iloc[-1] == pytest.approx(
        25 if len(thetas) > 1 else 9
    )


def test_seeds_and_folds_reach_the_work(cars, shell):
    def trained(seed):
        shell(f"train --solver minibatch --batch-size 5 -l 0.01 -e 2 --seed {seed}")
        return Path("thetas.json").read_text()

    assert trained(1) == trained(1) != trained(2)
    shell("train")
    assert "(7 folds)" in shell("evaluate --cv 7")
    assert shell("evaluate --seed 1") != shell("evaluate --seed 2")


def test_many_files_are_not_listed(shell):
    names = [
        write(f"x,y\n{i},{2 * i + i % 2}\n{i},?\n{i + 1},{2 * i}\n", f"{i:02}.csv")
        for i in range(40)
    ]
    text = flat(shell("train -f " + " ".join(names)))
    assert "Read 40 files, 00.csv to 39.csv: 120 rows, of which 80 are used." in text
    assert text.count(".csv") == 5


@pytest.mark.parametrize(
    "keywords",
    [{"ridge": "x"}, {"target": 2}, {"learning_rte": 1}, {"degree": 2.5}, {"features": [1]},
     {"log_target": "no"}, {"best": True, "ridge": 1}, {"dates": "ydm"}, {"jobs": 0}],
)  # fmt: skip
def test_a_bad_keyword_is_our_error(keywords):
    with pytest.raises(linreg.LinregError, match=[*keywords][-1].replace("_", ".")):
        linreg.train(listings(), **keywords)


def test_python_takes_numpys_numbers_but_not_its_arrays():
    model = linreg.train(listings(), degree=np.int64(2), ridge=np.float32(1)).model
    linreg.save(model)
    assert linreg.load() == model
    for call in (linreg.train, lambda data: linreg.evaluate(model, data)):
        with pytest.raises(linreg.LinregError, match="not ndarray"):
            call(np.ones((5, 2)))
    with pytest.raises(linreg.LinregError, match="no option folds"):
        linreg.evaluate(model, listings(), folds=3)


def test_one_table_in_natural_order_with_one_line_for_many_values(shell):
    table = listings(400).assign(firm=np.arange(400) % 11, town=np.arange(400) % 30)
    write(table.to_csv(index=False), "data.csv")
    text = shell("train --categorical firm town")
    assert max(map(len, text.splitlines())) <= 80
    assert "price =" not in text and "\n    29 " not in text and text.count("Corvo") == 1
    assert text.index("\n    2 ") < text.index("\n    10 ")
    formula = "price ~ km + fuel + age + make + C(firm) + C(town)"
    test = smf.ols(formula, table).fit().wald_test_terms(scalar=True).table.loc["C(town)"]
    assert numbers_in(line_of(text, "town")) == near([30, test.statistic, test.pvalue])
    assert shell("train --categorical firm town --all-thetas").count("\n    29 ") == 1


def test_an_effect_of_a_number_with_two_values(cars, shell):
    table = cars.assign(old=(cars.age > 7) + 0, diesel=(cars.fuel == "Diesel") + 0)
    write(table.to_csv(index=False), "data.csv")
    theta = smf.ols("np.log(price) ~ old * diesel", table).fit().params.old
    said = flat(shell("train -x old*diesel --log-target"))
    assert f"{100 * np.expm1(theta):.1f}% if old is 1, where diesel is 0" in said


def test_coordinates_keep_their_digits(shell):
    latitude = np.random.default_rng(0).uniform(47.31, 47.39, 200)
    write(pd.DataFrame({"latitude": latitude, "y": 900 * latitude}).to_csv(index=False))
    low, high = numbers_in(line_of(shell("train -f t.csv --best"), "latitude"))[-2:]
    assert (low, high) == pytest.approx((47.31, 47.39), abs=0.005)


def test_a_missing_feature_and_an_unused_column_are_said_together_and_first(cars, shell):
    shell("train -x km age")
    write("mileage,age,price\n1000,2,5\n")
    first = flat(shell("estimate -f t.csv -o out.csv --json").split("\n", 1)[1]).split(". ")[0]
    assert "takes km" in first and "its mileage" in first and "price" not in first


def test_the_panels_share_a_scale_and_have_no_bars_for_small_words():
    from matplotlib.figure import Figure

    from linreg.best.cli import plot_effects as effects

    table = listings(600)
    table.insert(0, "title", [f"{make} {i}" for i, make in enumerate(table.pop("make"))])
    table.loc[::3, "title"] += " at 000"
    table.loc[::3, "price"] += 3000
    figure = Figure()
    effects.draw(figure, linreg.train(table, best=True))
    scales = {axes.get_xlim() if axes.patches else axes.get_ylim() for axes in figure.axes}
    words = {text.get_text() for axes in figure.axes for text in axes.get_yticklabels()}
    assert len(scales) == 1 and "corvo" in words and words.isdisjoint({"at", "000"})


def test_python_gets_short_reprs_public_names_and_keywords(cars):
    for best in (False, True):
        training = linreg.train("data.csv", best=best)
        results = [training, training.model, training.account, linreg.evaluate(training.model)]
        assert all(0 < len(repr(result)) < 200 for result in results)
    assert dir(linreg) == sorted(
        ["train", "estimate", "estimate_table", "evaluate", "save", "load", "LinregError"]
    )
    with pytest.raises(linreg.LinregError, match=r"best=True chooses.*cannot take learning_rate="):
        linreg.train(cars, best=True, learning_rate=0.1)
    with pytest.raises(linreg.LinregError, match="no column 'a --best -x'"):
        linreg.train(cars, target="a --best -x")


def test_a_target_that_stops_at_zero_is_pointed_to_best(shell):
    write("km,price\n1,90\n2,40\n3,10\n4,5\n5,0\n6,0\n", "data.csv")
    assert "keep estimates from going below zero" in flat(shell("train"))


def test_a_log_s_effect_is_its_slope_at_the_mean(shell):
    x = np.arange(1, 42) ** 1.5 / 6
    write(pd.DataFrame({"x": x, "price": 100 * np.log(x)}).to_csv(index=False), "data.csv")
    effect = re.search(r"(\S+) per 10 x", shell("train -x log(x)"))[1]
    assert float(effect) == pytest.approx(10 * 100 / x.mean(), abs=0.05)
