"""What the tests share: made-up tables, ways to run the scripts, and to read their output."""

import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd

import linreg

ROOT = Path(__file__).parent.parent
SHARED = ROOT.parent / "shared" / "data"
HEADLESS = {k: v for k, v in os.environ.items() if k not in ("DISPLAY", "WAYLAND_DISPLAY")}


def numbers_in(text):
    found = re.findall(r"(?<![\w^.])[-+]?\d[\d,]*\.?\d*(?:e[-+]\d+)?", text)
    return [float(number.replace(",", "")) for number in found]


def line_of(text, start):
    return next(line.strip() for line in text.splitlines() if line.strip().startswith(start))


def flat(text):
    return " ".join(text.split())


def write(content, name="t.csv"):
    Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
    return name


def fit(content, **options):
    return linreg.train(write(content), **options)


def betas(model):
    return np.array([model.theta0, *model.thetas.values()])


def run(script, *args, stdin="", env=None, **more):
    done = subprocess.run(
        [sys.executable, ROOT / f"{script}.py", *map(str, args)],
        input=stdin,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
        env=HEADLESS | (env or {}),
        timeout=120,
        **more,
    )
    assert "Traceback" not in done.stderr, done.stderr
    return done


def listings(rows=120, seed=0):
    """Made-up cars: two numbers, two text columns and a price."""
    random = np.random.default_rng(seed)
    km, age = random.integers(1_000, 250_000, rows), random.uniform(0, 15, rows).round(2)
    fuel = random.choice(["Diesel", "Petrol", "électrique"], rows)
    make = random.choice(["Alder", "Brisa", "Corvo", "Dunlin"], rows)
    price = 20_000 - 0.03 * km - 400 * age + 900 * (fuel == "Diesel") + 1500 * (make == "Corvo")
    price = (price + random.normal(0, 500, rows)).round(2)
    return pd.DataFrame({"km": km, "fuel": fuel, "age": age, "make": make, "price": price})


def one_hot(frame, model):
    """X for the model's terms, built the long way, with a leading column of ones."""
    columns = [np.ones(len(frame))]
    for name in model.thetas:
        column, is_level, level = name.partition("=")
        column, _, power = column.partition("^")
        values = frame[column]
        columns.append(values == level if is_level else values.astype(float) ** int(power or 1))
    return np.column_stack(columns).astype(float)


def least_squares(frame, model):
    X = one_hot(frame, model)
    size = abs(X).max(axis=0)
    return np.linalg.lstsq(X / size, frame[model.target].to_numpy(float))[0] / size
