"""The floor plan that docs/architecture.md describes."""

import ast
import os
import shutil
import subprocess
import sys
from graphlib import TopologicalSorter

import pytest
from helpers import ROOT

PACKAGE = ROOT / "linreg"
LEAVES = {"errors", "options", "workers", "progress", "arrays", "cells"}
FORMULAS = {"normalise", "gradient_descent", "denormalise", "metrics"}
BELOW_FITTING = LEAVES | FORMULAS | {"extract", "model"}
BELOW_SCRIPTS = BELOW_FITTING | {"plain", "output"}
MAY_IMPORT = {
    **dict.fromkeys([*LEAVES, "extract", "output"], LEAVES),
    **dict.fromkeys(FORMULAS, FORMULAS),
    "model": LEAVES | FORMULAS,
    "plain": BELOW_FITTING,
    "best": BELOW_FITTING | {"estimating", "evaluating", "cli"},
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
    assert used <= {part, "best", *MAY_IMPORT[part]}


def module_of(path):
    return ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__")


def test_no_files_import_each_other_in_a_circle_even_inside_functions():
    files = {module_of(path): path for path in PACKAGE.rglob("*.py")}
    graph = {}
    for module, path in files.items():
        graph[module] = set()
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.ImportFrom) and node.module in files:
                names = (f"{node.module}.{alias.name}" for alias in node.names)
                graph[module] |= {name if name in files else node.module for name in names}
    assert len(list(TopologicalSorter(graph).static_order())) == len(files) > 100


def test_the_plain_model_works_with_the_folder_of_best_deleted():
    shutil.copytree(PACKAGE, "linreg", ignore=shutil.ignore_patterns("best", "__pycache__"))
    shutil.copy(ROOT / "data" / "cars.csv", "data.csv")
    for line in (
        "train -x km listed make -p t.png",
        "train -x km -m other.json",
        "estimate km=1000 listed=2026-05-01 -p e.png",
        "estimate -f data.csv -o out.xlsx -p f.png",
        "evaluate -p v.png",
        "evaluate -m thetas.json other.json -p c.png --thetas both.csv",
    ):
        script, *arguments = line.split()
        shutil.copy(ROOT / f"{script}.py", ".")
        subprocess.run([sys.executable, f"{script}.py", *arguments], check=True)
    assert not os.path.exists("linreg/best") and os.path.getsize("both.csv")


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
