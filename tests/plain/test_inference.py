"""Errors and ranges against statsmodels and scipy, and their coverage by simulation."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from helpers import listings, one_hot
from scipy import stats

import linreg
from linreg.model import student


@pytest.mark.parametrize("freedom", [1, 2, 5, 22, 300, 1999, 2000, 10**5, 10**9])
def test_students_t(freedom):
    for level in (0.01, 0.5, 0.8, 0.95, 0.9999):
        want = stats.t.ppf((1 + level) / 2, freedom)
        assert student.quantile(level, freedom) == pytest.approx(want, rel=1e-8)
    for t in (0, 1e-4, 0.3, 2, 7, 40, 1e6, 1e200):
        assert student.f_tail(t * t, 1, freedom) == pytest.approx(
            2 * stats.t.sf(t, freedom), abs=max(1e-11, freedom * 1e-17)
        )


@pytest.mark.parametrize(
    "options",
    [{}, {"log_target": True}, {"degree": 2}, {"intercept": False, "features": ["km", "age"]}],
)
def test_against_statsmodels(options):
    cars, new = listings(60), listings(8, seed=1)
    cars["km"], new["km"] = cars.km / 1e4, new.km / 1e4
    training = linreg.train(cars, equal_noise=True, **options)
    model, rows = training.model, training.coefficients
    there, back = (np.log, np.exp) if model.log_target else (np.array, np.array)
    X, X_new = (one_hot(table, model)[:, not model.intercept :] for table in (cars, new))
    theirs = sm.OLS(there(cars.price.to_numpy()), X).fit()
    assert [row.std_error for row in rows] == pytest.approx(theirs.bse, rel=1e-8)
    assert [row.p_value for row in rows] == pytest.approx(theirs.pvalues, abs=1e-9)
    assert np.array([row.interval for row in rows]) == pytest.approx(theirs.conf_int(), rel=1e-7)

    frame = theirs.get_prediction(X_new).summary_frame(alpha=0.2)
    want = back(frame[["mean", "obs_ci_lower", "obs_ci_upper"]].to_numpy())
    table = linreg.estimate_table(model, new, level=0.8)
    assert table[["estimate", "lower", "upper"]].to_numpy() == pytest.approx(want, rel=1e-8)
    for row, wanted in zip(new.to_dict("records"), want, strict=True):
        one = linreg.estimate(model, {c.name: row[c.name] for c in model.features}, level=0.8)
        assert one[:3] == pytest.approx(wanted, rel=1e-8)
        combine = np.prod if model.log_target else np.sum
        assert combine([one.start, *one.contributions.values()]) == pytest.approx(one.estimate)


@pytest.mark.parametrize("ridge", [0, 3, 300, "auto"])
def test_the_range_holds_its_level_even_at_the_edge_of_the_data(ridge):
    random, slopes, held = np.random.default_rng(7), np.array([3.0, -2.0]), []
    edge = {"a": 2.5, "b": -2.5}
    for _ in range(250):
        X = random.normal(size=(15, 2))
        table = pd.DataFrame(X, columns=["a", "b"]).assign(y=X @ slopes + random.normal(size=15))
        model = linreg.train(table, ridge=ridge, solver="normal", jobs=1).model
        found = linreg.estimate(model, edge)
        assert found.lower <= found.estimate <= found.upper
        # The chance that a new row falls inside is known, so it need not be drawn.
        held.append(stats.norm.cdf(found.upper, 12.5) - stats.norm.cdf(found.lower, 12.5))
    error = 3 * np.std(held) / np.sqrt(len(held))
    assert 0.95 - error < np.mean(held) < (0.99 if ridge == 300 else 0.95 + error)


def test_ridge_has_no_errors_or_p_values_and_one_range_for_rows_and_files():
    cars = listings(50)
    training = linreg.train(cars, ridge=20)
    model = training.model
    assert {row.std_error for row in training.coefficients} == {None}
    assert {row.p_value for row in training.coefficients} == {None}
    one = linreg.estimate(model, cars.drop(columns="price").iloc[0].to_dict())
    assert one[:3] == pytest.approx(linreg.estimate_table(model, cars).iloc[0, -3:].tolist())


def test_no_spare_rows_no_range():
    model = linreg.train(pd.DataFrame({"x": [1, 2], "y": [2, 5]})).model
    found = linreg.estimate(model, {"x": 3})
    assert (found.estimate, found.lower, found.outside) == (pytest.approx(8), None, ["x"])
    assert "spare rows" in model.why_no_range
