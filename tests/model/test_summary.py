from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from helpers import listings

from linreg.cells.names import fold
from linreg.model.design import design
from linreg.model.summary import merge_all, summarise
from linreg.model.terms import names_of
from linreg.model.terms.category import Category
from linreg.model.terms.power import Power


def summary_of(frame):
    frame = frame.astype({"fuel": "category", "make": "category", "km": float})
    levels = [Category(name, list(set(frame[name]))) for name in ("fuel", "make")]
    terms = [Power("km"), *levels, Power("price")]
    return summarise(design(frame, terms, names_of(terms)))


@pytest.mark.parametrize("seed", range(10))
def test_merged_blocks_equal_one_pass_over_one_hot_columns(seed):
    cars = listings(200, seed).sort_values("make")  # so that categories first appear late
    cars[["fuel", "make"]] = cars[["fuel", "make"]].map(fold)
    cars["km"] += 1_700_000_000
    cuts = [0, *sorted(np.random.default_rng(seed).integers(0, 200, 8)), 200]
    merged = merge_all(summary_of(cars[a:b]) for a, b in pairwise(cuts))
    X = pd.get_dummies(cars, prefix_sep="=")[list(merged.names)].to_numpy(float)
    centred = X - X.mean(axis=0)
    size = np.outer(*[np.linalg.norm(centred, axis=0)] * 2)
    for summary in (merged, summary_of(cars).of(merged.names)):
        assert summary.rows == 200
        assert summary.mean == pytest.approx(X.mean(axis=0), rel=1e-13)
        assert summary.cross / size == pytest.approx(centred.T @ centred / size, abs=1e-11)
        assert (summary.low == X.min(axis=0)).all()
        assert (summary.high == X.max(axis=0)).all()
