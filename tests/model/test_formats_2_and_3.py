"""Thetas files of formats 2 and 3, with what their releases answered. Never rewrite these files.

All their tables are made up.
"""

import json
from pathlib import Path

import pandas as pd
import pytest

import linreg

FOLDER = Path(__file__).parent
EXPECTED = {
    f"{folder}/{name}": questions
    for folder in ("format-2", "format-3")
    for name, questions in json.loads((FOLDER / folder / "expected.json").read_bytes()).items()
}


@pytest.mark.parametrize("name", EXPECTED)
def test_old_files_give_their_old_answers_even_once_saved_again(name):
    old = linreg.load(FOLDER / f"{name}.json")
    linreg.save(old)
    for model in (old, linreg.load()):
        for question in EXPECTED[name]:
            for level, want in question["by_level"].items():
                found = linreg.estimate(model, question["values"], float(level))
                assert found[:3] == tuple(end and pytest.approx(end, rel=1e-9) for end in want)


@pytest.mark.parametrize("name", EXPECTED)
def test_a_table_gets_the_same_old_answers(name):
    model = linreg.load(FOLDER / f"{name}.json")
    for question in EXPECTED[name]:
        table = linreg.estimate_table(model, pd.DataFrame([question["values"]]))
        found = table[["estimate", "lower", "upper"]].iloc[0].tolist()
        want = [float("nan") if end is None else end for end in question["by_level"]["0.95"]]
        assert found == pytest.approx(want, rel=1e-9, nan_ok=True)


@pytest.mark.parametrize(
    ("name", "values"), [("best-cars", {"km": 9}), ("stopped-short", {"km": 9})]
)
def test_an_old_file_without_the_sums_says_to_train_again(name, values):
    with pytest.raises(linreg.LinregError, match=r"without .*year.*train again"):
        linreg.estimate(linreg.load(FOLDER / f"format-2/{name}.json"), values)


def test_an_old_best_file_still_says_that_it_gives_medians(shell):
    assert "median" in shell(f"estimate 2019-01 -m {FOLDER / 'format-2/best-log-trend.json'}")
