import io
import os
import re
import shlex
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, settings

import linreg.extract
import linreg.extract.table.passes

ROOT = Path(__file__).parent.parent
SHARED = ROOT.parent / "shared" / "data"
HEADLESS = {k: v for k, v in os.environ.items() if k not in ("DISPLAY", "WAYLAND_DISPLAY")}

_quiet = {"deadline": None, "database": None, "suppress_health_check": list(HealthCheck)}
settings.register_profile("brief", max_examples=120, derandomize=True, **_quiet)
settings.register_profile("long", max_examples=30_000, **_quiet)
settings.load_profile("brief")


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def block_size(monkeypatch):
    """Shrink blocks and the sample, so that a small file is read the way a large one is."""

    def shrink(size):
        monkeypatch.setattr(linreg.extract.table.passes, "BLOCK_BYTES", size)
        monkeypatch.setattr(linreg.extract, "SAMPLE_BYTES", size)

    return shrink


@pytest.fixture
def shell(monkeypatch, capfd):
    """Run a command line in this process, and return all that it printed."""

    def run_here(line, stdin=""):
        script, *arguments = shlex.split(line)
        monkeypatch.setattr(sys, "argv", [f"{script}.py", *arguments])
        monkeypatch.setattr(sys, "stdin", io.StringIO(stdin))
        capfd.readouterr()
        import_module(script).command()
        return "".join(capfd.readouterr())

    return run_here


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
