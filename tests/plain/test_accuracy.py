"""Thetas against exact fractions, and against NIST's certified values."""

import json
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from helpers import SHARED, betas, fit, listings

import linreg
from linreg.plain import refinement


def exact_fit(columns, y):
    """Gauss-Jordan elimination on the normal equation, in fractions."""
    y = list(map(Fraction, y))
    rows = [[sum(map(Fraction.__mul__, a, b)) for b in [*columns, y]] for a in columns]
    for i in range(len(rows)):
        pivot = [value / rows[i][i] for value in rows[i]]
        rows = [[v - row[i] * p for v, p in zip(row, pivot, strict=True)] for row in rows]
        rows[i] = pivot
    return np.array([float(row[-1]) for row in rows])


def exact_for(table, model):
    columns = [[Fraction(1)] * len(table)]
    for name in model.thetas:
        column, is_level, level = name.partition("=")
        column, _, power = column.partition("^")
        values = (table[column] == level if is_level else table[column]).tolist()
        columns.append([Fraction(value) ** int(power or 1) for value in values])
    return exact_fit(columns, table[model.target].tolist())


def ill_conditioned(seed, rows=60):
    random = np.random.default_rng(seed)
    base = random.normal(size=rows)
    table = pd.DataFrame(
        {
            "t": 1.7e9 + random.integers(0, 5000, rows),
            "a": base * 1e-12,
            "b": (base + 10.0 ** -random.uniform(3, 5.5) * random.normal(size=rows)) * 1e9,
            "kind": random.choice(["p", "q", "r"], rows),
        }
    )
    return table.assign(y=base + 1e-3 * (table.t - 1.7e9) + random.normal(size=rows))


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize(("solver", "digits"), [("normal", 14), ("auto", 9)])
def test_close_columns_timestamps_and_mixed_scales(seed, solver, digits, block_size):
    block_size(600)
    table = ill_conditioned(seed)
    model = linreg.train(table, solver=solver).model
    assert len(model.thetas) == 5
    assert betas(model) == pytest.approx(exact_for(table, model), rel=10**-digits, abs=0)


@pytest.mark.parametrize("degree", [3, 6, 10])
def test_high_powers_far_from_zero(degree):
    random = np.random.default_rng(degree)
    table = pd.DataFrame({"x": random.uniform(2000, 2020, 70), "y": random.normal(size=70)})
    model = linreg.train(table, degree=degree, solver="normal").model
    assert betas(model) == pytest.approx(exact_for(table, model), rel=1e-13, abs=0)
    # Raw powers would cancel to nothing here; estimates must not use them.
    want = np.polynomial.Polynomial.fit(table.x, table.y, degree)(2011.5)
    assert linreg.estimate(model, {"x": 2011.5}).estimate == pytest.approx(want, rel=1e-8)


@pytest.mark.parametrize(("solver", "digits"), [("normal", 13), ("auto", 9)])
@pytest.mark.parametrize("noise", [0, 10**7])
def test_a_quintic_whose_residuals_dwarf_its_thetas(noise, solver, digits):
    """It is made like Wampler's problems. Sixth differences are orthogonal to every quintic."""
    x = np.arange(21)
    residuals = np.convolve(np.arange(15) % 4 - 1, [1, -6, 15, -20, 15, -6, 1])
    table = pd.DataFrame({"x": x, "y": sum(x**power for power in range(6)) + noise * residuals})
    model = linreg.train(table, degree=5, solver=solver).model
    assert list(exact_for(table, model)) == [1] * 6
    assert betas(model) == pytest.approx(np.ones(6), rel=10**-digits, abs=0)


def test_a_large_table_is_refined_only_where_its_conditioning_needs_it(monkeypatch):
    monkeypatch.setattr(refinement, "ALWAYS_REFINED_CELLS", 0)
    assert not linreg.train(listings(20_000)).optimum.refined
    table = ill_conditioned(0, rows=500)
    model = linreg.train(table).model
    assert betas(model) == pytest.approx(exact_for(table, model), rel=1e-9, abs=0)


def test_a_perfect_line_has_no_negative_error():
    model = fit("x,y\n" + "".join(f"{i / 10},{i * 3 / 10}\n" for i in range(1, 30))).model
    assert model.solver == "batch"
    assert 0 <= model.spread.residual_sd < 1e-14


def test_constant_and_dependent_columns_are_named_and_cost_no_rows():
    cars = listings()
    cars.insert(4, "fee", 0.1)
    cars.insert(5, "sum", cars.km / 7 + cars.age)
    cars.loc[[3, 4], "fee"] = cars.loc[[9], "sum"] = np.nan
    training = linreg.train(cars)
    assert training.skipped == {"fee": "constant", "sum": "depends on earlier terms"}
    assert training.model.rows_used == len(cars)
    assert "sum" in linreg.train(cars, ridge=1).model.thetas


def test_nested_categories_are_dependent_however_rare():
    random = np.random.default_rng(0)
    model_of = np.append(random.integers(0, 40, 300_000), 40)
    table = pd.DataFrame({"model": [f"m{i:02}" for i in model_of], "y": random.random(300_001)})
    table["make"] = np.where(model_of == 40, "rare", np.where(model_of % 2, "odd", "even"))
    training = linreg.train(table, target="y", features=["make", "model"], solver="normal")
    assert len(training.model.thetas) == 40
    assert set(training.skipped) == {"model=m39", "model=m40"}


def test_a_kept_square_of_a_dependent_column():
    x = np.arange(1.0, 20)
    table = pd.DataFrame({"x": x, "sq": x**2, "y": np.cos(x)})
    model = linreg.train(table, degree=2).model
    assert list(model.thetas) == ["x", "x^2", "sq^2"]
    assert betas(model) == pytest.approx(exact_for(table, model), rel=1e-9)


@pytest.mark.parametrize(("size", "word"), [("e200", "large"), ("e-200", "small")])
def test_values_that_cannot_be_squared_are_refused(size, word):
    with pytest.raises(linreg.LinregError, match=f"x has values too {word}"):
        fit(f"x,y\n1{size},3\n2{size},5\n3{size},8\n")


@pytest.mark.skipif(not SHARED.is_dir(), reason="NIST's data is not here")
@pytest.mark.parametrize(("solver", "digits"), [("normal", 13), ("auto", 9)])
def test_nist(solver, digits):
    for name, problem in json.loads((SHARED / "nist/certified.json").read_text()).items():
        options = {key: problem[key] for key in ("degree", "intercept")}
        model = linreg.train(
            SHARED / f"nist/{name}.csv", target="y", solver=solver, **options
        ).model
        want = list(map(float, problem["coefficients"]))
        assert betas(model)[not model.intercept :] == pytest.approx(want, rel=10**-digits, abs=0)
