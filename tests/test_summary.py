from itertools import pairwise

import numpy as np
import pytest
from conftest import listings

from linreg.design import design
from linreg.summary import merge_all, summarise
from linreg.terms import Term


def summary_of(frame):
    frame = frame.astype({"fuel": "category", "make": "category"})
    levels = [Term(name, level=level) for name in ("fuel", "make") for level in set(frame[name])]
    return summarise(design(frame, [Term("km"), *levels, Term("price")]))


@pytest.mark.parametrize("seed", range(10))
def test_merged_blocks_equal_one_pass_over_one_hot_columns(seed):
    cars = listings(200, seed).sort_values("make")  # so that categories first appear late
    cars["km"] += 1_700_000_000
    cuts = [0, *sorted(np.random.default_rng(seed).integers(0, 200, 8)), 200]
    merged = merge_all(summary_of(cars[a:b]) for a, b in pairwise(cuts))
    X = np.column_stack(
        [cars[t.column] if t.level is None else cars[t.column] == t.level for t in merged.terms]
    ).astype(float)
    centred = X - X.mean(axis=0)
    size = np.outer(*[np.linalg.norm(centred, axis=0)] * 2)
    for summary in (merged, summary_of(cars).of(merged.terms)):
        assert summary.rows == 200
        assert summary.mean == pytest.approx(X.mean(axis=0), rel=1e-13)
        assert summary.cross / size == pytest.approx(centred.T @ centred / size, abs=1e-11)
        assert (summary.low == X.min(axis=0)).all()
        assert (summary.high == X.max(axis=0)).all()
