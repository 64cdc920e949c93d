"""Estimates and ranges for a block of rows: what `model.estimate` does for one, in arrays."""

from dataclasses import dataclass

import numpy as np

from linreg.arrays import Floats
from linreg.design import Design
from linreg.model import Model, Spread, base_spread, half_width


@dataclass(frozen=True)
class Band:
    half: float
    base: float
    middle: Floats | None
    factor: Floats  # (p, k), transposed for X @ factor
    at_means: Floats  # (k,)


@dataclass(frozen=True)
class Predictor:
    weights: Floats  # the intercept first
    log_target: bool
    band: Band | None = None

    def estimates(self, block: Design) -> Floats:
        return self._in_units(_linear(block, self.weights))

    @np.errstate(all="ignore")
    def with_range(self, block: Design) -> tuple[Floats, Floats, Floats]:
        """Estimate, lower and upper. Where there is no range, its ends are NaN."""
        best, band = _linear(block, self.weights), self.band
        lower = upper = half = np.full(block.rows, np.nan)
        if band:
            step = max(1, 100_000 // len(band.factor))  # rows whose products stay in the cache
            for start in range(0, block.rows, step):
                rows = slice(start, start + step)
                offsets = block.take(rows).times(band.factor) - band.at_means
                half[rows] = np.einsum("ij,ij->i", offsets, offsets)
            half = band.half * np.sqrt(band.base**2 + half)
            middle = best if band.middle is None else _linear(block, band.middle)
            lower, upper = np.minimum(middle - half, best), np.maximum(middle + half, best)
        return self._in_units(best), self._in_units(lower), self._in_units(upper)

    @np.errstate(all="ignore")
    def _in_units(self, values: Floats) -> Floats:
        return np.exp(values) if self.log_target else values


def predictor_of(model: Model, level: float | None = None) -> Predictor:
    """With ranges, if given their level."""
    band = None if level is None else band_of(model.spread, model.intercept, level)
    return Predictor(np.array(model.weights), model.log_target, band)


def band_of(spread: Spread | None, intercept: bool, level: float) -> Band | None:
    if spread is None:
        return None
    factor = np.zeros((len(spread.means), len(spread.factor)))
    for k, row in enumerate(spread.factor):
        factor[: len(row), k] = row
    middle = np.array(spread.least_squares) if spread.least_squares else None
    half, base = half_width(spread, level), base_spread(spread, intercept)
    return Band(half, base, middle, factor, np.array(spread.means) @ factor)


@np.errstate(all="ignore")
def _linear(block: Design, weights: Floats) -> Floats:
    return block.times(weights[1:]) + float(weights[0])
