"""The layout that docs/architecture.md describes."""

import ast
import sys

import pytest
from conftest import ROOT

PACKAGE = ROOT / "linreg"
LEAVES = {"errors", "options", "cells", "support"}
FORMULAS = {"normalise", "gradient_descent", "denormalise", "metrics"}
MAY_IMPORT = {
    **dict.fromkeys([*LEAVES, "extract", "terms", "export"], LEAVES),
    **dict.fromkeys(FORMULAS, LEAVES | FORMULAS | {"fit.summary"}),
    "model": LEAVES | {"terms"},
    "fit": LEAVES | FORMULAS | {"terms", "model"},
    "validate": LEAVES | FORMULAS | {"terms", "model", "fit", "extract", "export", "training"},
    "training": LEAVES | FORMULAS | {"terms", "fit", "extract", "export", "validate"},
}


def imports(part):
    for file in [*PACKAGE.glob(f"{part}.py"), *PACKAGE.glob(f"{part}/**/*.py")]:
        for node in ast.walk(ast.parse(file.read_text("utf-8"))):
            if isinstance(node, ast.ImportFrom):
                yield from (f"{node.module}.{alias.name}" for alias in node.names)
            elif isinstance(node, ast.Import):
                yield from (alias.name for alias in node.names)


@pytest.mark.parametrize("part", sorted(MAY_IMPORT))
def test_imports_point_one_way(part):
    own = [name for name in imports(part) if name.startswith("linreg.")]
    allowed = tuple(f"linreg.{other}" for other in {part, *MAY_IMPORT[part]})
    assert [name for name in own if not name.startswith(allowed)] == []


def test_every_part_has_a_rule_and_few_modules_are_loose():
    parts = {path.stem for path in PACKAGE.iterdir()} - {"__init__", "__pycache__", "py", "cli"}
    assert parts == set(MAY_IMPORT)
    assert len(list(PACKAGE.glob("*.py"))) <= 10


def test_the_grammar_of_a_cell_needs_only_the_standard_library():
    used = {name.partition(".")[0] for part in ("cells", "errors") for name in imports(part)}
    assert used - sys.stdlib_module_names == {"linreg"}
