"""Correct digits on NIST's linear least-squares problems, ours and the peers', by default.

FOLDER holds NAME.csv for each problem, with y first, and certified.json:
{"NAME": {"degree": 1, "intercept": true, "coefficients": ["-0.262323073774029", ...]}, ...}
"""

import argparse
import json
import math
import shutil
import subprocess
import sys
import warnings
from fractions import Fraction
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.linear_model import LinearRegression
from statsmodels.regression.linear_model import OLS

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))
import linreg


def digits(found: list[float], certified: list[str]) -> float:
    """Of the worst coefficient. NIST gives 15."""
    if len(found) != len(certified) or not np.isfinite(found).all():
        return 0.0
    worst = max(abs(Fraction(a) / Fraction(b) - 1) for a, b in zip(found, certified, strict=True))
    return min(15.0, max(0.0, -math.log10(worst or 1e-15)))


def fits(path: Path, degree: int, intercept: bool) -> dict[str, list[float]]:
    found = {}
    for name, solver in (("linreg", "auto"), ("linreg --solver normal", "normal")):
        model = linreg.train(
            path, target="y", degree=degree, intercept=intercept, solver=solver
        ).model
        found[name] = [model.theta0] * intercept + list(model.thetas.values())
    table = pd.read_csv(path, float_precision="round_trip").astype(float)
    y = table.pop("y").to_numpy()
    powers = np.column_stack([table[name] ** k for name in table for k in range(1, degree + 1)])
    X = np.column_stack([np.ones(len(y)), powers]) if intercept else powers
    if shutil.which("Rscript"):
        terms = "+".join(f"I({name}^{k})" for name in table for k in range(1, degree + 1))
        fit = f"lm(y ~ {terms} + {int(intercept)}, read.csv(commandArgs(TRUE)[1]))"
        code = f"cat(sprintf('%.17g', coef({fit})))"
        printed = subprocess.check_output(["Rscript", "-e", code, path], text=True)
        found["R"] = [float(word.replace("NA", "nan")) for word in printed.split()]
    found["statsmodels"] = OLS(y, X).fit().params.tolist()
    theirs = LinearRegression(fit_intercept=intercept).fit(powers, y)
    found["scikit-learn"] = [float(theirs.intercept_)] * intercept + theirs.coef_.tolist()
    found["numpy"] = np.linalg.lstsq(X, y)[0].tolist()
    return found


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("folder", type=Path, metavar="FOLDER")
    folder = parser.parse_args().folder
    warnings.simplefilter("ignore")
    rows = {}
    for name, problem in json.loads((folder / "certified.json").read_text()).items():
        found = fits(folder / f"{name}.csv", problem["degree"], problem["intercept"])
        rows[name] = {
            tool: digits(thetas, problem["coefficients"]) for tool, thetas in found.items()
        }
    table = pd.DataFrame(rows).T
    table.loc["Fewest"] = table.min()
    print(f"| Problem | {' | '.join(table.columns)} |\n" + "|---" * (table.shape[1] + 1) + "|")
    for name, row in table.iterrows():
        print(f"| {name} | {' | '.join(f'{value:.1f}' for value in row)} |")


if __name__ == "__main__":
    main()
