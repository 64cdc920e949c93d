"""Every solver against the textbook loop over rows."""

import numpy as np
import pandas as pd
import pytest
from helpers import betas, least_squares, listings, one_hot

import linreg
from linreg import gradient_descent
from linreg.plain import shuffle
from linreg.plain.descent import equivalent_rows

SOLVERS = ["auto", "batch", "minibatch", "sgd", "normal"]


def textbook_step(rows, targets, theta, rate, ridge, m):
    errors = [
        sum(t * x for t, x in zip(theta, row, strict=True)) - y
        for row, y in zip(rows, targets, strict=True)
    ]
    slopes = [
        sum(error * row[j] for error, row in zip(errors, rows, strict=True)) / len(rows)
        + (ridge / m * theta[j] if j else 0)
        for j in range(len(theta))
    ]
    return [t - rate * slope for t, slope in zip(theta, slopes, strict=True)]


def textbook(X, y, rate, epochs, ridge=0.0):
    mean, sd = X[:, 1:].mean(axis=0), X[:, 1:].std(axis=0)
    rows = np.column_stack([X[:, 0], (X[:, 1:] - mean) / sd]).tolist()
    targets, theta = ((y - y.mean()) / y.std()).tolist(), [0.0] * X.shape[1]
    for _ in range(epochs):
        theta = textbook_step(rows, targets, theta, rate, ridge, len(y))
    slopes = np.array(theta[1:]) * y.std() / sd
    return np.array([y.mean() + y.std() * theta[0] - slopes @ mean, *slopes])


@pytest.mark.parametrize("solver", ["auto", "batch", "minibatch"])
@pytest.mark.parametrize(("rate", "epochs", "ridge"), [(0.1, 1, 0), (0.9, 7, 0), (0.3, 12, 25)])
def test_given_steps_are_the_textbook_steps(solver, rate, epochs, ridge):
    cars = listings(40)
    options = {"learning_rate": rate, "epochs": epochs, "ridge": ridge, "batch_size": 40}
    model = linreg.train(cars, solver=solver, **options).model
    want = textbook(one_hot(cars, model), cars.price.to_numpy(), rate, epochs, ridge)
    assert betas(model) == pytest.approx(want, rel=1e-10)
    assert (model.epochs, model.converged, model.spread) == (epochs, False, None)


@pytest.mark.parametrize("ridge", [0, 30])
@pytest.mark.parametrize("solver", SOLVERS)
def test_defaults_land_where_the_textbook_loop_ends(solver, ridge):
    cars = listings(40)
    model = linreg.train(cars, solver=solver, ridge=ridge).model
    want = textbook(one_hot(cars, model), cars.price.to_numpy(), 0.7, 500, ridge)
    assert betas(model) == pytest.approx(want, rel=0.01 if solver in SOLVERS[2:4] else 1e-9)
    assert model.converged
    assert model.solver == solver.replace("auto", "batch")


@pytest.mark.parametrize(("solver", "size"), [("sgd", 1), ("minibatch", 7)])
def test_row_wise_steps_are_the_textbook_steps_on_the_shuffled_rows(solver, size, monkeypatch):
    dealt, deal = [], shuffle.Deck.chunks
    monkeypatch.setattr(
        shuffle.Deck, "chunks", lambda *args: (dealt.append(c) or c for c in deal(*args))
    )
    options = {"batch_size": size, "learning_rate": 0.02, "epochs": 3, "ridge": 4}
    run = linreg.train(listings(30), solver=solver, **options).descent
    theta = [0.0] * dealt[0][0].shape[1]
    for X, y in dealt:
        for i in range(0, 30, size):
            theta = textbook_step(X[i : i + size], y[i : i + size], theta, 0.02, 4, 30)
    assert run.path[-1][1] == pytest.approx(theta, rel=1e-10)
    assert len(dealt) == 3
    assert not np.array_equal(dealt[0][1], dealt[1][1])


def test_each_epoch_deals_every_row_once_from_a_table_larger_than_the_pile(monkeypatch):
    dealt, deal = [], shuffle.Deck.chunks
    monkeypatch.setattr(shuffle, "PILE_BYTES", 30_000)
    monkeypatch.setattr(
        shuffle.Deck, "chunks", lambda *args: (dealt.append(c[1]) or c for c in deal(*args))
    )
    cars = listings(5003).sort_values("price")
    model = linreg.train(cars, solver="minibatch", epochs=2).model
    z = ((cars.price - cars.price.mean()) / cars.price.std(ddof=0)).to_numpy()
    for epoch in np.concatenate(dealt).reshape(2, -1):
        assert np.sort(epoch) == pytest.approx(z)
    assert betas(model) == pytest.approx(least_squares(cars, model), rel=0.2, abs=20)


def test_one_seed_one_result():
    def thetas(seed):
        options = {"learning_rate": 0.01, "epochs": 2, "seed": seed}
        return linreg.train(listings(), solver="sgd", **options).model.thetas

    assert thetas(1) == thetas(1) != thetas(2)


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize("intercept", [True, False])
def test_powers_and_no_intercept_in_every_solver(solver, intercept):
    x = np.linspace(-2, 3, 50)
    table = pd.DataFrame({"x": x, "flag": np.arange(50) % 2})
    table["y"] = 3 * intercept + 2 * x - x**2 + 4 * table.flag + np.sin(9 * x) / 9
    model = linreg.train(table, solver=solver, degree=2, intercept=intercept).model
    assert list(model.thetas) == ["x", "x^2", "flag"]
    want = np.linalg.lstsq(one_hot(table, model)[:, not intercept :], table.y)[0]
    tolerance = 0.01 if solver in SOLVERS[2:4] else 1e-9
    assert betas(model)[not intercept :] == pytest.approx(want, rel=tolerance)
    assert intercept or model.theta0 == 0


def test_descent_works_on_powers_of_the_z_scored_feature():
    cars = listings(30)[["km", "price"]]
    model = linreg.train(cars, degree=2, learning_rate=0.2, epochs=4, ridge=3).model
    z = ((cars.km - cars.km.mean()) / cars.km.std(ddof=0)).to_numpy()
    X = np.column_stack([z**0, z, z**2])
    want = X @ textbook(X, cars.price.to_numpy(), 0.2, 4, ridge=3)
    assert one_hot(cars, model) @ betas(model) == pytest.approx(want, rel=1e-10)


@pytest.mark.parametrize(("solver", "rate"), [("auto", 2), ("batch", 1e300), ("sgd", 1.9)])
def test_a_diverging_rate_is_refused_with_its_limit(solver, rate):
    with pytest.raises(linreg.LinregError, match=r"cannot converge.*the limit is \d"):
        linreg.train(listings()[["km", "price"]], solver=solver, learning_rate=rate)


def test_a_short_run_says_how_far_off_it_is_and_its_advice_works():
    cars = listings()[["km", "price"]]
    short = linreg.train(cars, learning_rate=0.1, epochs=5)
    assert short.descent.off == pytest.approx(0.9**5)
    assert linreg.train(cars, learning_rate=0.1, epochs=short.descent.needed).model.converged


def test_auto_gives_way_to_the_normal_equation_only_when_left_to_itself():
    cars = listings()
    cars["miles"] = (cars.km / 1.609).round()
    assert linreg.train(cars).model.solver == "normal"
    assert linreg.train(cars, epochs=50).model.solver == "batch"


def test_the_stand_in_rows_have_the_tables_cost_and_gradient():
    random = np.random.default_rng(1)
    rows, theta, penalty = random.normal(size=(500, 5)), random.normal(size=4), np.arange(4) / 9
    few, many = equivalent_rows(rows.T @ rows / 500), (rows[:, :-1], rows[:, -1])
    for formula in (gradient_descent.cost, gradient_descent.gradient):
        assert formula(*few, theta, penalty) == pytest.approx(formula(*many, theta, penalty))
    steps = gradient_descent.descend(*few, 0.1, 20, penalty)
    costs = [gradient_descent.cost(*many, step, penalty) for _, step in steps]
    assert costs == sorted(costs, reverse=True)
