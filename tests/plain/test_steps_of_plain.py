"""Single statistical steps of the plain model and its scores. Every table is made up."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import Ridge
from sklearn.preprocessing import StandardScaler

import linreg
from linreg.model.design import design
from linreg.model.summary import summarise
from linreg.model.terms.power import Power
from linreg.plain.ridge import _grid, best_ridge


@pytest.mark.parametrize("seed", range(3))
def test_ridge_auto_takes_the_lambda_with_the_least_held_out_squared_error(seed):
    random = np.random.default_rng(seed)
    X = random.normal(size=(30, 4))
    y = X @ [1, 0.5, 0, 0] + random.normal(0, 1.5, 30)
    folds = np.arange(30) % 10

    def held_out_squares(ridge):
        squares = 0
        for held in folds == np.arange(10)[:, None]:
            z = StandardScaler().fit(X[~held]).transform(X)
            estimates = Ridge(ridge).fit(z[~held], y[~held]).predict(z[held])
            squares += np.sum((y[held] - estimates) ** 2)
        return squares

    table = pd.DataFrame(X, columns=list("abcd")).assign(y=y)
    terms = list(map(Power, table))
    summaries = [summarise(design(rows, terms, list(table))) for _, rows in table.groupby(folds)]
    assert best_ridge(summaries, intercept=True) == min(_grid(30), key=held_out_squares)


def test_a_wild_row_in_the_middle_is_named_though_its_cooks_distance_is_small():
    x = np.linspace(-1, 1, 201)
    y = x + np.random.default_rng(0).normal(0, 0.1, 201)
    y[100] += 2
    assert linreg.train(pd.DataFrame({"x": x, "y": y})).suspect_rows == [101]


def test_bias_is_positive_when_the_estimates_are_too_high():
    table = pd.DataFrame({"x": [1.5, 2, 3, 4], "y": [15.0, 20, 30, 40]})
    model = linreg.train(table).model
    assert linreg.evaluate(model, table.assign(y=0.8 * table.y)).bias == pytest.approx(25)


def test_repeating_a_year_of_days_keeps_the_weekday():
    days = pd.date_range("2022-01-01", periods=900)
    table = pd.DataFrame({"day": days, "y": 10.0 + 5 * (days.day_of_week == 5)})
    model = linreg.train(table).model
    assert linreg.evaluate(model, table, cv=5).latest_repeating.mae == 0
