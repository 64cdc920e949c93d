"""The floor plan that docs/architecture.md describes."""

import ast
import subprocess
import sys

import pytest
from helpers import ROOT

PACKAGE = ROOT / "linreg"
LEAVES = {"errors", "options", "workers", "progress", "arrays", "cells"}
FORMULAS = {"normalise", "gradient_descent", "denormalise", "metrics"}
BELOW_FITTING = LEAVES | FORMULAS | {"extract", "model"}
BELOW_SCRIPTS = BELOW_FITTING | {"plain", "best", "output"}
MAY_IMPORT = {
    **dict.fromkeys([*LEAVES, "extract", "output"], LEAVES),
    **dict.fromkeys(FORMULAS, FORMULAS),
    "model": LEAVES | FORMULAS,
    "plain": BELOW_FITTING,
    "best": BELOW_FITTING,
    "training": BELOW_SCRIPTS,
    "estimating": BELOW_SCRIPTS,
    "evaluating": BELOW_SCRIPTS | {"estimating"},
    "cli": BELOW_SCRIPTS | {"training", "estimating", "evaluating"},
}


def nodes(part):
    for file in [*PACKAGE.glob(f"{part}.py"), *PACKAGE.glob(f"{part}/**/*.py")]:
        yield from ast.walk(ast.parse(file.read_text("utf-8")))


def imports(part):
    for node in nodes(part):
        if isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)
        elif isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)


def called_in(part):
    calls = (node.func for node in nodes(part) if isinstance(node, ast.Call))
    return set(map(ast.unparse, calls))


@pytest.mark.parametrize("part", sorted(MAY_IMPORT))
def test_imports_point_one_way(part):
    used = {name.split(".")[1] for name in imports(part) if name.startswith("linreg.")}
    assert used <= {part, *MAY_IMPORT[part]}


def test_every_part_has_a_rule():
    parts = {path.stem for path in PACKAGE.iterdir()} - {"__init__", "__pycache__", "py"}
    assert parts == set(MAY_IMPORT)


@pytest.mark.parametrize("part", sorted(set(MAY_IMPORT) - {"cli"}))
def test_only_the_cli_prints(part):
    assert called_in(part).isdisjoint({"print", "input", "tqdm"})


def test_the_formulas_load_no_library_but_numpy():
    modules = ", ".join(f"linreg.{name}" for name in FORMULAS)
    code = f"import sys; old = set(sys.modules); import {modules}; print(*set(sys.modules) - old)"
    loaded = subprocess.check_output([sys.executable, "-c", code], cwd=ROOT, text=True).split()
    libraries = {name.partition(".")[0] for name in loaded} - sys.stdlib_module_names
    assert libraries == {"linreg", "numpy"}


def test_training_calls_the_five_steps_by_name():
    steps = {"extract", "normalise", "descend", "denormalise", "metrics.r_squared"}
    assert steps <= called_in("training")
