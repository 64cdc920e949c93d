import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from helpers import betas, fit, listings, one_hot, write

import linreg
from linreg.cells.names import fold
from linreg.metrics import SCORES
from linreg.model.folds import folds_of, members


def by_hand(y, estimated, terms):
    misses = y - estimated
    r2 = 1 - (misses**2).sum() / ((y - y.mean()) ** 2).sum()
    adjusted, mse = 1 - (1 - r2) * (len(y) - 1) / (len(y) - terms - 1), (misses**2).mean()
    return [r2, adjusted, abs(misses).mean(), mse, mse**0.5, 100 * abs(misses / y).mean()]


def six(scores):
    return [getattr(scores, name) for name in SCORES]


def ridge_fit(X, y, ridge):
    return np.linalg.solve(X.T @ X + ridge * np.diag(X.var(axis=0)), X.T @ y)


def folds_for(table, count, seed, whole=True):
    text = table.select_dtypes(exclude="number").map(fold).astype("category")
    frame = pd.concat([text, table.select_dtypes("number").astype(float)], axis=1)
    return folds_of(frame, whole, count, seed)(frame)


def held_out(X, y, folds, ridge):
    estimates = np.empty(len(y))
    for _, rows in members(folds):
        estimates[rows] = X[rows] @ ridge_fit(np.delete(X, rows, 0), np.delete(y, rows), ridge)
    return estimates


@pytest.mark.parametrize("options", [{}, {"ridge": 9}, {"log_target": True}])
@pytest.mark.parametrize(("size", "jobs"), [(10**6, 1), (300, 3)])
def test_scores_and_folds_against_refitting_on_rows(options, size, jobs, block_size):
    block_size(size)
    cars = listings()
    model = fit(cars.to_csv(index=False), **options).model
    result = linreg.evaluate(model, cv=7, seed=3, jobs=jobs)
    X, y = one_hot(cars, model), cars.price.to_numpy()
    there, back = (np.log, np.exp) if model.log_target else (np.array, np.array)
    estimates = back(held_out(X, there(y), folds_for(cars, 7, 3, size > 300), model.ridge))
    assert six(result.scores) == pytest.approx(by_hand(y, back(X @ betas(model)), 7))
    assert six(result.guessing_the_mean) == pytest.approx(by_hand(y, y.mean(), 0), abs=1e-9)
    assert six(result.cross_validated) == pytest.approx(by_hand(y, estimates, 7))
    assert [miss.line for miss in result.worst] == list(np.argsort(-abs(y - estimates))[:3] + 2)


def test_leave_one_out_and_its_coverage_against_statsmodels():
    cars = listings(90)
    model = fit(cars.to_csv(index=False)).model
    influence = sm.OLS(cars.price, one_hot(cars, model)).fit().get_influence()
    result = linreg.evaluate(model, cv=10_000)
    assert result.folds == 90
    assert result.cross_validated.mae == pytest.approx(abs(influence.resid_press).mean())
    assert result.coverage == (abs(influence.resid_studentized_external) < 1.98969).mean() < 1


def test_folds_are_even_and_follow_the_seed():
    def folds(seed):
        return [rows.tolist() for _, rows in members(folds_for(listings(1003), 10, seed))]

    assert {len(rows) for rows in folds(0)} == {100, 101}
    assert folds(0) != folds(1)
    assert len({row % 10 for row in folds(0)[0]}) == 10  # a periodic table is not split by phase


@pytest.mark.parametrize("rare", ["Aaa", "Zzz"])
def test_a_category_that_a_fold_never_saw_does_not_stop_it(rare):
    cars = listings()
    cars.loc[5, "make"] = rare
    assert linreg.evaluate(fit(cars.to_csv(index=False)).model).cross_validated.r2 > 0.9


def test_ridge_auto_picks_the_best_of_its_neighbours():
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.normal(size=(40, 15))).add_prefix("x")
    table["y"] = table.sum(axis=1) / 4 + random.normal(size=40)
    model = linreg.train(table, ridge="auto").model
    X, y = one_hot(table, model), table.y.to_numpy()
    errors = [
        ((y - held_out(X, y, folds_for(table, 10, 0), model.ridge * f)) ** 2).sum()
        for f in (1, 0, 0.5, 2)
    ]
    assert np.argmin(errors) == 0
    assert betas(model) == pytest.approx(ridge_fit(X, y, model.ridge))


def test_a_changed_training_file_is_noticed_and_a_touched_one_is_not():
    model = fit("x,y\n1,2\n2,4\n3,7\n").model
    write("x,y\n1,2\n2,4\n3,7\n")
    assert linreg.evaluate(model).changed == []
    write("x,y\n1,2\n2,4\n3,8\n")
    assert linreg.evaluate(model).changed == ["t.csv"]


def test_undefined_scores_have_reasons():
    model = fit("x,y\n1,1\n2,2\n").model
    assert linreg.evaluate(model).why_no_folds
    scores = linreg.evaluate(model, write("x,y\n1,0\n2,0\n4,0\n", "new.csv")).scores
    assert six(scores)[:3] == [None, None, pytest.approx(7 / 3)]
    assert set(scores.undefined) == {"r2", "adjusted_r2", "mape"}


def test_another_file_is_read_by_its_own_dialect_but_in_the_models_units():
    model = fit("distance,price\n1.5 km,3\n2 km,4\n4 km,8\n").model
    other = write("PRICE;Distance\n$5,5;2,75\n$7;3,5 kms\n$9;3 mi\n", "new.csv")
    result = linreg.evaluate(model, other)
    assert (result.account.used, result.scores.mae) == (2, pytest.approx(0, abs=1e-9))
    with pytest.raises(linreg.LinregError, match="distance is not in km, like '3 mi'"):
        linreg.evaluate(model, write("distance,price\n3 mi,6\n4 mi,8\n", "new.csv"))
