"""Thetas files from the first release, with what it answered. Never rewrite these files."""

import json
import shutil
from pathlib import Path

import pytest
from helpers import ROOT

import linreg

FOLDER = Path(__file__).parent / "format-1"
EXPECTED = json.loads((FOLDER / "expected.json").read_text("utf-8"))


@pytest.mark.parametrize("name", EXPECTED)
def test_old_files_give_their_old_answers_even_once_saved_again(name):
    shutil.copytree(ROOT / "data", "data")
    shutil.copy(FOLDER / "percent.xlsx", "data")
    Path("data/zip.csv").write_text("zip,price\n02134,1\n02134,2\n2134,7\n2134,9\n900,4\n900,5\n")
    want, old = EXPECTED[name], linreg.load(FOLDER / f"{name}.json")
    linreg.save(old)
    for model in (old, linreg.load()):
        found = linreg.estimate(model, want["values"])
        assert found[:3] == pytest.approx(want["estimate"], abs=1e-7)
        assert linreg.evaluate(model).scores.rmse == pytest.approx(want["rmse"], 1e-12)
