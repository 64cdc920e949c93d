"""Paired differences between models' mean absolute errors, with their standard errors.

Rows of one group or one date have correlated errors, so the standard error is then clustered: each
cluster's sum is taken as independent, and not each row.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from linreg.arrays import Floats
from linreg.model.folds import hashes

BUCKETS = 2**14  # Clusters are hashed into so many. Merging some keeps the standard error valid.
NEGLIGIBLE = 0.01  # A difference under this share of the larger error does not matter.
CLEAR = 2.0  # A difference under this many standard errors may be chance.


class Difference(NamedTuple):
    """One model's mean absolute error less another's, in the target's units."""

    size: float
    standard_error: float | None  # None if there is only one row or cluster
    share: float  # the difference as a share of the larger of the two errors

    @property
    def is_clear(self) -> bool:
        """Return whether the difference is large enough to matter, and too large to be chance."""
        error = math.inf if self.standard_error is None else self.standard_error
        return abs(self.share) >= NEGLIGIBLE and abs(self.size) > CLEAR * error


@dataclass(frozen=True)
class Paired:
    """Sums that add up over blocks. A row's vector is a 1, and then each model's absolute error."""

    sums: Floats  # the vectors' cross-products or, if clustered, their sum in each bucket
    is_clustered: bool

    def __add__(self, other: "Paired") -> "Paired":
        return Paired(self.sums + other.sums, self.is_clustered)

    @np.errstate(all="ignore")
    def difference(self, model: int, baseline: int) -> Difference | None:
        """Return the MAE of the model at index `model` less that of `baseline`, with its standard
        error.

        It is None if the sums overflow.
        """
        places = [0, 1 + model, 1 + baseline]
        if self.is_clustered:
            by_bucket = self.sums[places]
            products = by_bucket @ by_bucket.T
            rows, own, other = by_bucket.sum(axis=1)
            units = np.count_nonzero(by_bucket[0])
        else:
            products = self.sums[np.ix_(places, places)]
            rows, own, other = products[0]
            units = rows
        size = (own - other) / rows
        about_the_mean = np.array([-size, 1, -1])
        squares = about_the_mean @ products @ about_the_mean
        if not np.isfinite(squares):
            return None
        error = math.sqrt(max(squares, 0) * units / (units - 1)) / rows if units > 1 else None
        return Difference(float(size), error, float((own - other) / (max(own, other) or 1)))


@np.errstate(all="ignore")
def paired(frame: pd.DataFrame, errors: Floats, cluster: str | None) -> Paired:
    """Return the sums over a block of rows from which differences in MAE get their standard errors.

    `errors` has the absolute errors, with the shape (models, rows). Each row gives a vector of a 1
    and then each model's error. The result holds those vectors' matrix of cross-products or, if
    `cluster` names a column, their sums in buckets that are hashed from its values.
    """
    vectors = np.vstack([np.ones(len(frame)), errors])
    if not cluster:
        return Paired(vectors @ vectors.T, is_clustered=False)
    keys = hashes(frame[[cluster]], seed=0, by_cells=True)
    buckets = ((keys >> 33) % BUCKETS).astype(np.intp)
    sums = np.array([np.bincount(buckets, each, BUCKETS) for each in vectors], float)
    return Paired(sums, is_clustered=True)
