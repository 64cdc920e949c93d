"""Written terms, weights, baselines and robust errors, against statsmodels."""

import re
from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from helpers import fit, listings, write
from scipy import stats

import linreg
from linreg import LinregError
from linreg.model import student
from linreg.model.design import design
from linreg.model.least_squares import refit
from linreg.model.records import Schema, Specification
from linreg.model.summary import summarise
from linreg.model.terms import names_of
from linreg.model.terms.goal import Goal
from linreg.model.terms.power import Power
from linreg.model.trained import Draft

TERMS = ["km", "age", "age^2", "age^3", "log(km)", "fuel", "make", "km*age", "fuel*km", "make*fuel",
         "log(km)*make", "age^2*fuel", "fuel*age*km"]  # fmt: skip


def cars(seed, rows=200):
    table = listings(rows, seed)
    return table.assign(km=table.km / 1e4, w=np.random.default_rng(seed).uniform(0.2, 9, rows))


def column(table, name):
    """A theta's column of X, from its name alone."""
    values = np.ones(len(table))
    for factor in name.split("*"):
        base, _, level = factor.partition("=")
        base, _, power = base.partition("^")
        logged = re.fullmatch(r"log\((.*)\)", base)
        own = np.log(table[logged[1]]) if logged else table[base]
        values = values * (own == level if level else own ** int(power or 1))
    return np.asarray(values, float)


def matrix(table, model):
    return np.column_stack([np.ones(len(table)), *(column(table, name) for name in model.thetas)])


@pytest.mark.parametrize("seed", range(40))
def test_random_terms_weights_and_baselines(seed, block_size):
    random, table = np.random.default_rng(seed), cars(seed)
    block_size(int(random.choice([500, 10**6])))
    features = ["make", *random.choice(TERMS, 3, replace=False).tolist()]
    weighted, robust, log = (random.random(3) < 0.5).tolist()
    baseline = str(random.choice(table.make))
    options = {"weights": "w" if weighted else None, "robust": robust, "log_target": log}
    options["equal_noise"] = True
    training = linreg.train(table, features=features, baseline={"make": baseline}, **options)
    model, rows = training.model, training.coefficients
    assert f"make={baseline}" not in model.thetas and not model.dependent
    there, back = (np.log, np.exp) if log else (np.array, np.array)
    problem = sm.WLS(
        there(table.price), matrix(table, model), table.w / table.w.mean() if weighted else 1
    )
    theirs = problem.fit("qr", "HC1" if robust else "nonrobust", use_t=True)
    assert [row.theta for row in rows] == pytest.approx(list(theirs.params), rel=1e-6)
    assert [row.std_error for row in rows] == pytest.approx(list(theirs.bse), rel=1e-6)
    assert [row.p_value for row in rows] == pytest.approx(list(theirs.pvalues), abs=1e-6)
    assert (training.r2, training.f_test.statistic) == pytest.approx(
        (theirs.rsquared, theirs.fvalue), 1e-6
    )

    new = cars(seed + 1, 5)
    own = new.w.to_numpy() / table.w.mean() if weighted else 1
    frame = problem.fit("qr").get_prediction(matrix(new, model), weights=own).summary_frame()
    want = back(frame[["mean", "obs_ci_lower", "obs_ci_upper"]].to_numpy())
    assert linreg.estimate_table(model, new).iloc[:, -3:].to_numpy() == pytest.approx(
        want, rel=1e-6
    )
    names = [c.name for c in model.features] + ["w"] * weighted
    one = linreg.estimate(model, new.loc[0, names])
    assert one[:3] == pytest.approx(want[0], rel=1e-6)


@pytest.mark.parametrize("solver", ["batch", "minibatch", "sgd"])
def test_every_solver_takes_products_and_weights(solver):
    table = cars(1, 60).assign(
        age=lambda t: t.age - 7, price=lambda t: t.price + 300 * (t.age - 7) * (t.fuel == "Petrol")
    )
    model = linreg.train(table, features=["fuel*age"], weights="w", solver=solver).model
    want = sm.WLS(table.price, matrix(table, model), table.w).fit().params
    assert [model.theta0, *model.thetas.values()] == pytest.approx(list(want), rel=0.01)


def test_weighted_folds_against_leaving_each_row_out():
    table = cars(2, 30)
    model = fit(table.to_csv(index=False), features=["log(km)", "fuel*age"], weights="w").model
    X, misses = matrix(table, model), []
    for i in range(30):
        theta = sm.WLS(table.price.drop(i), np.delete(X, i, 0), table.w.drop(i)).fit().params
        misses.append(abs(table.price[i] - X[i] @ theta))
    assert linreg.evaluate(model, cv=30).cross_validated.mae == pytest.approx(np.mean(misses))


def test_a_wide_model_has_the_same_ranges_and_a_packed_factor():
    random = np.random.default_rng(0)
    table = cars(0, 3000).assign(**{c: random.integers(0, 160, 3000).astype(str) for c in "ab"})
    linreg.save(
        fit(table.to_csv(index=False), features=["a", "fuel*km", "b"], categorical=["a", "b"]).model
    )
    model = linreg.load()
    frame = sm.OLS(table.price, matrix(table, model)).fit().get_prediction(matrix(table[:4], model))
    want = frame.summary_frame()[["mean", "obs_ci_lower", "obs_ci_upper"]].to_numpy()
    assert linreg.estimate_table(model, table[:4]).iloc[:, -3:].to_numpy() == pytest.approx(want)
    assert linreg.estimate(model, table.iloc[0][["a", "b", "fuel", "km"]])[:3] == pytest.approx(
        want[0]
    )
    assert isinstance(pd.read_json("thetas.json", typ="series").spread["factor"][-1], str)


def test_a_pass_for_each_fold_gives_the_same_scores(monkeypatch):
    table = cars(0).assign(town=[f"t{i % 40}" for i in range(200)])
    model = fit(table.to_csv(index=False), features=["town", "km"]).model
    want = linreg.evaluate(model).cross_validated.mae
    monkeypatch.setattr("linreg.evaluating.cross_validation.CELLS_AT_ONCE", 0)
    assert linreg.evaluate(model).cross_validated.mae == pytest.approx(want)


@pytest.mark.parametrize(("first", "second"), [(1, 3), (4, 55), (7, 10**6), (2400, 97_000)])
def test_the_f_distribution(first, second):
    for f in (0.01, 0.9, 1.02, 3, 50):
        assert student.f_tail(f, first, second) == pytest.approx(stats.f.sf(f, first, second), 1e-7)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"features": ["km**2"]}, r"NAME\^2.*log\(NAME\).*a\*b"),
        ({"features": ["sqrt(km)"]}, r"no column 'sqrt\(km\)'"),
        ({"features": ["km*km"]}, "repeats a factor"),
        ({"features": ["log(fuel)"]}, "fuel holds categories"),
        ({"features": ["km*price"]}, "price is the target"),
        ({"baseline": "fuel=coal"}, "never 'coal'; it is Diesel"),
        ({"baseline": "km=3"}, "categorical="),
        ({"weights": "km", "features": "km"}, "holds the weights"),
        ({"features": "km^2", "best": True}, "only the names"),
    ],
)
def test_mistakes_are_named(options, message):
    with pytest.raises(LinregError, match=message):
        linreg.train(listings(), **options)


def test_rows_without_a_log_or_a_weight_are_left_out_by_line():
    training = fit("x,w,y\n1,1,2\n0,1,3\n2,0,4\n3,2,5\n9,1,7\n", features="log(x)", weights="w")
    assert training.account.explained() == [
        "1 row: x is not above 0, like '0' (line 3)",
        "1 row: w is not above 0, like '0' (line 4)",
    ]
    assert linreg.estimate_table(training.model, "t.csv").estimate.isna().tolist() == [
        0,
        1,
        0,
        0,
        0,
    ]


class Hinge(NamedTuple):
    label: str = "hinge"

    def columns(self):
        return ["x"]

    def names(self):
        return ["hinge"]

    def pairs(self, rows):
        return [(0, rows.math.maximum(rows.number("x") - 5, 0))]


def test_a_new_kind_of_term_needs_only_its_class():
    frame = pd.DataFrame({"x": np.arange(12.0)}).assign(y=lambda t: t.x + 2 * (t.x - 5).clip(0))
    terms = [Power("x"), Hinge(), Goal("y")]
    model = refit(
        Draft(Specification("y"), Schema([], terms[:2])),
        summarise(design(frame, terms, names_of(terms))),
    )
    assert model.thetas == pytest.approx({"x": 1, "hinge": 2})
    with pytest.raises(LinregError, match="no term gives values for the theta hinge"):
        design(frame, terms[:1], ["x", "hinge"])


@pytest.mark.parametrize(
    "options",
    [{}, {"ridge": 5}, {"log_target": True}, {"degree": 2}, {"weights": "w"}, {"solver": "sgd"},
     {"features": ["fuel*km", "age"]}, {"features": ["km", "age"], "intercept": False}],
)  # fmt: skip
def test_an_unknown_feature_gets_the_fit_without_it(options):
    table, row = cars(3), {"age": 4, "fuel": "Petrol", "make": "Brisa"}
    options = {"features": ["km", "age", "fuel", "make"], "equal_noise": True} | options
    model = linreg.train(table, **options).model
    known = [column.name for column in model.features if column.name != "km"]
    smaller = linreg.train(table, **options | {"features": known, "solver": "auto"}).model
    values = {name: row[name] for name in known}
    found = linreg.estimate(model, values | {"km": "?"})
    assert found[:3] == pytest.approx(linreg.estimate(smaller, values)[:3], rel=1e-8)
    assert found.unknown == ["km"]
    assert linreg.estimate_table(model, pd.DataFrame([values])).upper[0] == pytest.approx(
        found.upper
    )


@pytest.mark.parametrize("options", [{}, {"epochs": 2}, {"ridge": 1e-7}, {"weights": "w"}])
def test_a_dependent_term_comes_back_from_the_thetas_file_alone(options):
    table = cars(4).assign(both=lambda t: (t.fuel == "Petrol") + 0.0)
    linreg.save(linreg.train(table, features=["both", "fuel"], **options).model)
    model = linreg.load()
    assert model.dependent or model.ridge
    smaller = linreg.train(table, features="fuel", weights=options.get("weights")).model
    want = linreg.estimate(smaller, {"fuel": "Petrol"})
    assert linreg.estimate(model, {"fuel": "Petrol"})[:3] == pytest.approx(want[:3])
    with pytest.raises(LinregError, match="no feature is known"):
        linreg.estimate(model, {})


def test_the_prompt_asks_for_each_column_once_and_can_skip(shell):
    write(cars(0).to_csv(index=False), "data.csv")
    shell("train -x km km^2 km*age fuel")
    text = shell("estimate", stdin="5\n?\npetrol\n5\n??\n")
    assert (text.count("km ("), text.count("age ("), text.count("fuel (")) == (3, 2, 1)
    assert "Unknown: age. " in text and "Unknown: age, fuel. " in text
