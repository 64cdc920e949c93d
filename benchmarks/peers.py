"""The same work with other tools: `python peers.py FUNCTION PATH`.

Each prints one number to compare with ours, and imports only what it needs.
"""

import json
import os
import sys
from typing import Any


def _read(path: str) -> tuple[Any, Any]:
    import pandas as pd

    if os.path.isdir(path):
        table = pd.concat(pd.read_csv(entry.path) for entry in os.scandir(path))
    elif path.endswith(".parquet"):
        table = pd.read_parquet(path)
    elif path.endswith(".xlsx"):
        table = pd.read_excel(path, engine="calamine")
    else:
        table = pd.read_csv(path, engine="pyarrow")
    if "mileage" in table:
        table["mileage"] = table.mileage.str.removesuffix(" mi.")
        table["price"] = table.price.str.removeprefix("$")
        table = table.apply(lambda c: c.str.replace(",", "").astype("int64[pyarrow]").astype(float))
    return table, table.pop("price")


def _dense(path: str) -> tuple[Any, Any]:
    import pandas as pd

    X, y = _read(path)
    return pd.get_dummies(X, drop_first=True) if "make" in X else X, y


def scikit_learn(path: str) -> float:
    from sklearn.linear_model import LinearRegression

    X, y = _dense(path)
    # Its default tolerance takes small-valued columns beside km for dependent ones.
    return LinearRegression(copy_X=False, tol=1e-12).fit(X, y).coef_[0]


def scikit_learn_cholesky(path: str) -> float:
    """Ridge with no penalty: faster, but with no check for dependent columns."""
    from sklearn.linear_model import Ridge

    return Ridge(alpha=0, solver="cholesky", copy_X=False).fit(*_dense(path)).coef_[0]


def scikit_learn_sparse(path: str) -> float:
    """Sparse one-hot columns, which LinearRegression solves iteratively."""
    from sklearn.compose import make_column_transformer
    from sklearn.linear_model import LinearRegression
    from sklearn.preprocessing import OneHotEncoder, StandardScaler

    X, y = _read(path)
    text = ["make", "town", "fuel"]
    X[text] = X[text].apply(lambda column: column.factorize()[0])
    terms = make_column_transformer((StandardScaler(), ["km", "age"]), (OneHotEncoder(), text))
    return LinearRegression(tol=1e-8).fit(terms.fit_transform(X), y).coef_[0] / X.km.std(ddof=0)


def skrub(path: str) -> None:
    from skrub import tabular_pipeline

    tabular_pipeline("regressor").fit(*_read(path))


def boosting(target: str) -> None:
    """For estimates.py: learn from known.csv, and save the estimates for new.csv."""
    import numpy as np
    import pandas as pd
    from skrub import tabular_pipeline

    X = pd.read_csv("known.csv")
    model = tabular_pipeline("regressor").fit(X.drop(columns=target), X[target])
    np.save("boosting.npy", model.predict(pd.read_csv("new.csv")))


def statsmodels(path: str) -> float:
    from statsmodels.regression.linear_model import OLS

    X, y = _dense(path)
    return OLS(y.to_numpy(), X.assign(one=1).to_numpy(float)).fit().params[0]


def duckdb(path: str) -> float:
    import duckdb

    return duckdb.execute("select regr_slope(price, km) from read_csv(?)", [path]).fetchall()[0][0]


def polars_and_numpy(path: str) -> float:
    import numpy as np
    import polars as pl

    products = np.cov(pl.read_csv(path).to_numpy(), rowvar=False)
    return np.linalg.solve(products[:-1, :-1], products[:-1, -1])[0]


def parser_alone(path: str) -> None:
    """Our floor: pyarrow on every core, with no pandas, no checks and no sums."""
    from concurrent.futures import ThreadPoolExecutor

    import pyarrow as pa
    from pyarrow import csv

    with open(path, "rb") as file:
        head = file.read(1 << 16) + file.readline()
        file.seek(0)
        names, cuts = file.readline().decode().strip().split(","), [file.tell()]
        while cuts[-1] < os.path.getsize(path):
            file.seek(cuts[-1] + (2 << 20))
            cuts.append(file.tell() + len(file.readline()))
    options = csv.ReadOptions(use_threads=False, column_names=names, block_size=4 << 20)
    types = csv.ConvertOptions(column_types=csv.read_csv(pa.BufferReader(head)).schema)

    def parse(start: int, end: int) -> int:
        with open(path, "rb") as file:
            file.seek(start)
            block = pa.BufferReader(file.read(end - start))
        return csv.read_csv(block, options, convert_options=types).num_rows

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        sum(pool.map(parse, cuts, cuts[1:]))


def sgd_regressor(path: str) -> float:
    """One pass, with averaging, is the least that lands within 1%."""
    from sklearn.linear_model import SGDRegressor

    X, y = _read(path)
    z = ((X - X.mean()) / X.std()).to_numpy()
    fitted = SGDRegressor(penalty=None, average=True, random_state=0).partial_fit(z, y - y.mean())
    return fitted.coef_[0] / X.iloc[:, 0].std()


def cubic(path: str) -> float:
    from numpy.polynomial import Polynomial
    from sklearn.linear_model import LinearRegression
    from sklearn.preprocessing import PolynomialFeatures

    X, y = _read(path)
    mean, sd = X.km.mean(), X.km.std()
    powers = PolynomialFeatures(3, include_bias=False).fit_transform((X - mean) / sd)
    curve = Polynomial([0, *LinearRegression(copy_X=False).fit(powers, y).coef_])
    return curve(Polynomial([-mean / sd, 1 / sd])).coef[1]


def ridge_cv(path: str) -> float:
    import numpy as np
    from sklearn.linear_model import RidgeCV

    X, y = _read(path)
    return RidgeCV(np.logspace(-2, 4, 7)).fit(X / X.std(), y).coef_[0] / X.iloc[:, 0].std()


def cross_validate(path: str) -> float:
    from sklearn.linear_model import LinearRegression
    from sklearn.metrics import r2_score
    from sklearn.model_selection import cross_val_predict

    X, y = _read(path)
    return r2_score(y, cross_val_predict(LinearRegression(), X.to_numpy(), y, cv=10))


def _estimates(X: Any) -> Any:
    import numpy as np
    from sklearn.linear_model import LinearRegression

    with open("thetas.json", encoding="utf-8") as file:
        saved = json.load(file)
    model = LinearRegression()
    model.intercept_, model.coef_ = saved["theta0"], np.array([*saved["thetas"].values()])
    return model.predict(X.to_numpy())


def score(path: str) -> float:
    from sklearn import metrics

    X, y = _read(path)
    estimates = _estimates(X)
    metrics.mean_absolute_error(y, estimates), metrics.mean_squared_error(y, estimates)
    metrics.mean_absolute_percentage_error(y, estimates)
    return metrics.r2_score(y, estimates)


def auto_ets(path: str) -> None:
    """Fit exponential smoothing to each monthly series, on all cores."""
    import pandas as pd
    from statsforecast import StatsForecast
    from statsforecast.models import AutoETS

    table = pd.read_csv(path, parse_dates=["date"]).set_axis(["ds", "unique_id", "y"], axis=1)
    StatsForecast([AutoETS(season_length=12)], freq="MS", n_jobs=-1).fit(table)


def write_with_pandas(path: str) -> float:
    X, y = _read(path)
    table = X.assign(price=y, estimate=_estimates(X))
    table.to_csv("out.csv", index=False)
    return table.estimate.iloc[0]


def write_with_pyarrow(path: str) -> float:
    import pyarrow as pa
    from pyarrow import csv

    X, y = _read(path)
    table = X.assign(price=y, estimate=_estimates(X))
    csv.write_csv(pa.table(table), "out.csv")
    return table.estimate.iloc[0]


if __name__ == "__main__":
    print(globals()[sys.argv[1]](sys.argv[2]) or "")
