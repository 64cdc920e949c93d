"""Clustered errors, tests of whole terms, and the places where a report could mislead."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from helpers import fit, flat, line_of, listings, numbers_in, one_hot, write
from model.test_terms import cars, matrix

import linreg
from linreg import LinregError


def firms(seed, rows=400):
    table = cars(seed, rows)
    random = np.random.default_rng(seed)
    firm = random.integers(0, 45, rows)
    return table.assign(firm=firm, price=table.price + random.normal(0, 600, 45)[firm])


@pytest.mark.parametrize("seed", range(24))
def test_errors_and_tests_against_statsmodels(seed, block_size):
    random, table = np.random.default_rng(seed), firms(seed)
    block_size(int(random.choice([700, 10**6])))
    kind = ["nonrobust", "HC1", "cluster"][seed % 3]
    weighted, ridge = seed % 2, 30.0 * (seed % 8 > 5)
    features = ["make", *random.choice(["fuel*km", "make*fuel", "age^2", "log(km)"], 2).tolist()]
    options = {"robust": kind == "HC1", "groups": "firm" if kind == "cluster" else None}
    options |= {"weights": "w" if weighted else None, "ridge": ridge}
    training = fit(table.to_csv(index=False), features=features, **options)
    model, rows = training.model, training.coefficients
    X, w = matrix(table, model), table.w / table.w.mean() if weighted else np.ones(len(table))
    more = {"cov_kwds": {"groups": table.firm}} if kind == "cluster" else {}
    theirs = sm.WLS(table.price, X, w).fit("qr", kind, use_t=True, **more)
    if ridge:
        assert (model.std_errors, model.tests, training.f_test) == (None, {}, None)
        assert {(row.std_error, row.interval, row.p_value) for row in rows} == {(None, None, None)}
        return
    assert [row.std_error for row in rows] == pytest.approx(list(theirs.bse), 1e-6)
    assert np.array([row.interval for row in rows]) == pytest.approx(theirs.conf_int().values, 1e-6)
    assert training.f_test.statistic == pytest.approx(theirs.fvalue, 1e-6)
    several = [term for term in model.terms if len(term.names()) > 1]
    assert list(model.tests) == [term.label for term in several]
    for term in several:
        own = np.isin(["", *model.thetas], term.names())
        want = theirs.f_test(np.eye(len(own))[own])
        assert model.tests[term.label] == pytest.approx((want.fvalue, want.pvalue), 1e-5)


def test_the_groups_may_be_a_feature_and_few_groups_have_no_f():
    table = firms(0).assign(firm=lambda t: t.firm % 10)
    training = linreg.train(table, features=["km", "firm"], categorical="firm", groups="firm")
    X = np.column_stack([table.km, pd.get_dummies(table.firm)]).astype(float)
    theirs = sm.OLS(table.price, X).fit(cov_type="cluster", cov_kwds={"groups": table.firm})
    errors = training.model.std_errors.thetas
    assert errors.pop("km") == pytest.approx(theirs.bse.iloc[0])
    assert set(errors.values()) == {None}
    assert training.model.tests["firm"] == (None, None)
    few = linreg.train(table.assign(firm=table.firm % 3), features=["make"], groups="firm")
    assert few.f_test is None and None not in few.model.std_errors.thetas.values()


@pytest.mark.parametrize("size", [300, 10**6])
def test_a_handful_of_rows_has_no_robust_error(size, block_size):
    block_size(size)
    table = listings(200).assign(flag=np.arange(200) % 70 == 0).astype({"flag": int})
    table.loc[[5, 150], "make"] = "Zed"
    text = table.to_csv(index=False)
    training = fit(text, robust=True)
    assert training.thin == ["make=Zed", "flag"] and training.f_test is None
    assert training.model.tests["fuel"].f > 0 and training.model.tests["make"].f is None
    against_it = fit(text, robust=True, baseline="make=Zed", exclude="flag").thin
    assert against_it == ["theta0", "make=Alder", "make=Brisa", "make=Corvo", "make=Dunlin"]
    assert not fit(text).thin


def test_too_many_groups_are_refused(monkeypatch):
    monkeypatch.setattr("linreg.plain.sandwich.MAX_GROUP_CELLS", 80)
    with pytest.raises(LinregError, match="over 40 groups"):
        linreg.train(firms(0), features="km", groups="firm")


@pytest.mark.parametrize("unseen", [("Alder", "Diesel"), ("Alder", "Petrol"), ("Corvo", "Petrol")])
def test_a_pair_that_was_never_seen_is_refused_whatever_the_baseline(unseen, shell):
    table = listings(300)
    table = table[(table.make != unseen[0]) | (table.fuel != unseen[1])]
    linreg.save(linreg.train(table, features=["make*fuel", "km"]).model)
    model = linreg.load()
    pairs = pd.MultiIndex.from_product([set(table.make), set(table.fuel)], names=["make", "fuel"])
    found = linreg.estimate_table(model, pairs.to_frame(index=False))
    means = table.groupby(["make", "fuel"]).price.mean().reindex(pairs)
    assert found.estimate.to_numpy() == pytest.approx(means.to_numpy(), nan_ok=True)
    with pytest.raises(LinregError, match=f"{unseen[0]}.*{unseen[1]}|{unseen[1]}.*{unseen[0]}"):
        linreg.estimate(model, {"make": unseen[0], "fuel": unseen[1], "km": 5})
    assert linreg.estimate(model, {"make": unseen[0], "km": 5}).estimate > 0
    write(pairs.to_frame().assign(km=5).to_csv(index=False))
    assert "not seen together" in flat(shell("estimate -f t.csv"))


def test_an_absurd_row_alone_in_its_category_is_named(shell):
    table = listings(60)
    table.loc[20, ["make", "price"]] = "Zed", 19_000
    write(table.to_csv(index=False))
    assert "line 22" not in shell("train -f t.csv")
    table.loc[20, "price"] = 5e8
    write(table.to_csv(index=False))
    assert "line 22" in shell("train -f t.csv")


def test_a_weighted_range_holds_for_light_rows_and_heavy(shell):
    random = np.random.default_rng(0)
    w, x = random.choice([1, 100], 2000), random.normal(size=2000)
    table = pd.DataFrame({"x": x, "z": x[::-1], "w": w, "y": x + random.normal(0, w**-0.5)})
    linreg.save(fit(table.to_csv(index=False), weights="w").model)
    model = linreg.load()
    assert linreg.evaluate(model).coverage == pytest.approx(0.95, abs=0.015)
    found = linreg.estimate_table(model, table.drop(columns="z"))
    assert found.y.between(found.lower, found.upper).groupby(w).mean().min() > 0.93
    assert (found.upper - found.lower)[w == 100].max() < 0.45
    assert "average weight" in shell("estimate 1 1")
    assert "average weight" not in shell("estimate 1 1 w=100")


@pytest.mark.parametrize("name", ["a^2", "g=red", "log(a)"])
def test_the_target_may_be_named_like_a_term(name):
    table = listings(80).rename(columns={"age": "a", "fuel": "g"}).replace("Petrol", "red")
    want = linreg.train(table, degree=2).model.thetas
    model = fit(table.rename(columns={"price": name}).to_csv(index=False), degree=2).model
    assert model.thetas == pytest.approx(want)
    assert linreg.evaluate(model).cross_validated.r2 > 0.9


def test_a_feature_may_be_named_like_the_log_of_the_target():
    table = listings(80)
    want = linreg.train(table, log_target=True).model.thetas["age"]
    model = linreg.train(table.rename(columns={"age": "log(price)"}), log_target=True).model
    assert model.thetas["log(price)"] == pytest.approx(want)


def test_a_run_that_is_all_but_there_keeps_its_errors_and_one_far_off_has_no_folds(shell):
    table = listings(40)[["km", "price"]]
    write(table.to_csv(index=False), "data.csv")
    assert "warning" not in shell("train -l 0.01 -e 1000")
    model = linreg.load()
    theirs = sm.OLS(table.price, one_hot(table, model)).fit()
    assert not model.converged and model.std_errors.thetas["km"] == pytest.approx(
        theirs.bse.iloc[1]
    )
    assert linreg.evaluate(model).coverage
    assert "warning" in shell("train -l 0.01 -e 300")
    found = linreg.evaluate(linreg.load())
    assert (found.cross_validated, found.coverage, found.bias) == (None, None, None)


@pytest.mark.parametrize("field", ["factor", "residual_sd"])
def test_a_damaged_spread_is_refused(field):
    linreg.save(linreg.train(listings()).model)
    fields = json.loads(Path("thetas.json").read_text())
    if field == "factor":
        fields["spread"]["factor"][1][-1] = 0.0
    else:
        fields["spread"]["residual_sd"] = 1e200
    write(json.dumps(fields), "thetas.json")
    with pytest.raises(LinregError, match=f"spread.{field}"):
        linreg.load()


def visits(seed, patients):
    random = np.random.default_rng(seed)
    own = pd.DataFrame(random.normal(size=(patients, 4)), columns=["age", "mass", "height", "y"])
    own.insert(0, "patient_id", np.arange(patients))
    table = own.loc[own.index.repeat(8)].reset_index(drop=True)
    table.insert(1, "dose", random.normal(size=len(table)))
    return table.assign(y=50 + 3 * table.y + table.dose + random.normal(0, 0.3, len(table)))


@pytest.mark.parametrize("patients", [70, 1500])
def test_best_does_not_memorise_groups_by_their_traits(patients):
    def errors(**options):
        model = linreg.train(visits(0, patients), groups="patient_id", **options).model
        found = linreg.estimate_table(model, visits(1, 2000))
        assert 0.9 < found.y.between(found.lower, found.upper).mean() < 0.99
        return np.sqrt(np.mean((found.estimate - found.y) ** 2))

    assert errors(best=True) < 1.04 * errors()


def test_folds_keep_a_group_together_and_the_report_points_to_the_option(shell):
    table = visits(0, 12)
    write(table.to_csv(index=False))
    assert "--groups" in shell("train -f t.csv")
    said = shell("train -f t.csv --groups patient_id")
    assert "--groups" not in said and numbers_in(line_of(said, "The errors are clustered")) == [12]
    model = linreg.load()
    X, misses = one_hot(table, model), []
    for patient in range(12):
        held = table.patient_id == patient
        misses += list(table.y[held] - X[held] @ np.linalg.lstsq(X[~held], table.y[~held])[0])
    assert linreg.evaluate(model, cv=12).cross_validated.mae == pytest.approx(
        np.mean(np.abs(misses))
    )
    write(table.sample(frac=1, random_state=0).to_csv(index=False))
    assert "--groups" not in shell("train -f t.csv")


def test_quit_ends_the_prompt_unless_it_is_a_category(shell):
    linreg.save(fit("status,y\nquit,1\nquit,1.2\nstayed,5\nstayed,5.2\n").model)
    assert shell("estimate", stdin="quit\nQ\nstayed\n").count("Estimated y") == 1


def test_ridge_cannot_be_chosen_on_two_groups():
    table = listings().assign(shop=np.arange(120) % 2)
    with pytest.raises(LinregError, match="at least 3 different rows, or groups"):
        linreg.train(table, groups="shop", ridge="auto")
