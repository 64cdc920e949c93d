"""More terms, for what the columns on their own leave unexplained: codes, slopes and pairs.

Each candidate cuts the rows into cells. It is kept if the residuals differ between its cells by
more than noise would make them, as the likelihood of a random effect for each cell measures it.
"""

import math
from collections.abc import Iterable, Iterator
from itertools import combinations, product
from typing import NamedTuple

import numpy as np

from linreg.arrays import Floats, Ints
from linreg.best.candidates import COMMON_SHARE, repeats, seasons_of
from linreg.best.knots import disguised, private_values, quantiles_of
from linreg.best.shrinkage import Shrunk, shrunk
from linreg.best.terms.codes import Codes
from linreg.best.terms.curve import Curve
from linreg.best.terms.effects import Effect, Interactions
from linreg.best.terms.line import Line
from linreg.best.terms.season import PERIODS, Season
from linreg.cells.column import Column
from linreg.errors import MAX_TERMS
from linreg.model.design import FrameRows
from linreg.model.terms import Term
from linreg.model.terms.category import Category
from linreg.model.terms.product import Product

# Room for more thetas. The candidate that fills it may go over, up to the limit on terms.
ROOM = 800
LEAST_ROOM = 400  # that a model gets however large it is already
LARGE_MODEL = 1600  # thetas: the time to solve grows with their cube
LARGEST_SEASONS = 1200  # thetas, in one column's own seasons
PAIRED_COLUMNS = 12  # those that matter most
MULTIPLIED_EFFECTS = 8
INTERACTIONS_LAMBDA = 100.0
FINEST_GRID = 12  # knots
MOST_CODES = 1000
ROWS_FOR_A_CODE = 2.5  # on average, at least
LEAST_GAIN = 3.0  # in log-likelihood
WEIGHTY = 0.1  # a gain for each row: about a fifth of what is left unexplained
LAMBDAS = np.array([0.3, 1, 3, 10, 30, 100, 300])[:, None]  # that are tried


class Candidate(NamedTuple):
    term: Term
    gain: float
    guess: float  # at its λ

    @property
    def merit(self) -> float:
        """Its gain, for the room that it takes."""
        return self.gain / math.sqrt(len(self.term.names()))


class Axis(NamedTuple):
    """One side of a pair."""

    term: Term
    cells: Ints  # each row's


def weighty_codes(
    rows: FrameRows, columns: list[Column], residuals: Floats, parts: list[Shrunk]
) -> list[Shrunk]:
    """The codes that explain so much that nothing else can be judged without them."""
    codes = _codes(rows, columns, residuals / (residuals.std() or 1))
    weighty = [code for code in codes if code.gain > WEIGHTY * len(residuals)]
    return _that_fit(weighty, parts)


def fine_seasons(
    rows: FrameRows, columns: list[Column], residuals: Floats, parts: list[Shrunk]
) -> list[Shrunk]:
    """Those that explain something, like the hour of the week or the day of the year."""
    scores = residuals / (residuals.std() or 1)
    present = [part.term for part in parts]
    found = []
    for name in [column.name for column in columns if column.is_date]:
        days = rows.number(name)[~rows.is_blank(name)]
        for season in seasons_of(name, days):
            is_fine = not PERIODS[season.period].is_usual
            if is_fine and repeats(season, days) and season not in present:
                found.append(_measured(season, _axis(rows, season).cells, scores))
    return _that_fit(found, parts)


def own_seasons(rows: FrameRows, residuals: Floats, parts: list[Shrunk]) -> list[Shrunk]:
    """Return terms that give each category its own season, where that explains something.

    Every category is tried, since seasons that cancel in the total show no effect on their own.
    """
    scores = residuals / (residuals.std() or 1)
    terms = [part.term for part in parts]
    seasons = [term for term in terms if isinstance(term, Season) and PERIODS[term.period].is_usual]
    found = []
    for season, term in product(seasons, terms):
        is_grouping = isinstance(term, Category) or (isinstance(term, Codes) and not term.by_day)
        if is_grouping and len(term.names()) * PERIODS[season.period].size <= LARGEST_SEASONS:
            pair = Product(term, season)
            found.append(_measured(pair, _axis(rows, pair).cells, scores))
    return _that_fit(found, parts)


def screen(
    rows: FrameRows,
    columns: list[Column],
    effects: list[Effect],
    residuals: Floats,
    parts: list[Shrunk],
) -> list[Shrunk]:
    """To add to `parts`. `effects` are the columns' own, the largest first."""
    scores = residuals / (residuals.std() or 1)
    coded = {part.term.column for part in parts if isinstance(part.term, Codes)}
    uncoded = [column for column in columns if column.name not in coded]
    codes = _worthwhile(_codes(rows, uncoded, scores))
    leading = [term for effect in effects[:PAIRED_COLUMNS] for term in effect.terms]
    groupings: list[Term] = [term for term in leading if isinstance(term, Category | Codes)]
    groupings += [candidate.term for candidate in codes]
    curves = [term for term in leading if isinstance(term, Curve) and not term.of_text]
    slopes = _slopes(rows, groupings, curves, scores)
    grids = _grids(rows, leading, scores)
    return _that_fit([*codes, *slopes, *grids], parts)


def interactions(effects: list[Effect], parts: list[Shrunk]) -> list[Shrunk]:
    """The products of the largest effects: much of an interaction, in very few thetas."""
    if len(effects) < 2:
        return []
    term = Interactions(effects[:MULTIPLIED_EFFECTS])
    return _that_fit([Candidate(term, math.inf, INTERACTIONS_LAMBDA)], parts)


def _that_fit(candidates: list[Candidate], parts: list[Shrunk]) -> list[Shrunk]:
    """The best of them, as far as there is room beside `parts`."""
    size = sum(part.size for part in parts)
    spare = MAX_TERMS - size
    room = min(ROOM, max(LEAST_ROOM, LARGE_MODEL - size))
    added = []
    for candidate in _worthwhile(candidates):
        part = shrunk(candidate.term, candidate.guess)
        if room > 0 and part.size <= spare:
            added.append(part)
            room -= part.size
            spare -= part.size
    return added


def _worthwhile(candidates: Iterable[Candidate]) -> list[Candidate]:
    """The best first."""
    kept = [candidate for candidate in candidates if candidate.gain > LEAST_GAIN]
    return sorted(kept, key=lambda candidate: -candidate.merit)


def _measured(term: Term, cells: Ints, scores: Floats, x: Floats | None = None) -> Candidate:
    """With a theta for each cell, which multiplies x if that is given."""
    sizes = np.bincount(cells, None if x is None else x * x)
    sums = np.bincount(cells, scores if x is None else x * scores)
    fit = sums**2 / (sizes + LAMBDAS)
    price = np.log1p(sizes / LAMBDAS)  # of the freedom that such a theta has: the Occam factor
    gains = (fit - price).sum(axis=1) / 2
    best = gains.argmax()
    return Candidate(term, float(gains[best]), float(LAMBDAS[best, 0]))


def _codes(rows: FrameRows, columns: list[Column], scores: Floats) -> Iterator[Candidate]:
    """A number that repeats may be a shop's or a product's. A curve cannot give it a level."""
    for column in columns:
        if column.is_text:
            continue
        x = rows.number(column.name)
        filled = x[np.isfinite(x)]
        values, counts = np.unique(filled // 1 if column.is_date else filled, return_counts=True)
        if 2 < len(values) < len(filled) / ROWS_FOR_A_CODE:
            commonest = np.argsort(-counts, kind="stable")[:MOST_CODES]
            commonest = commonest[counts[commonest] > 1]  # A code must not be one row's own cell.
            term = Codes(column.name, values[commonest].tolist(), by_day=column.is_date)
            yield _measured(term, _axis(rows, term).cells, scores)


def _slopes(
    rows: FrameRows, groupings: list[Term], curves: list[Curve], scores: Floats
) -> Iterator[Candidate]:
    """Each category's own trend along a number."""
    for curve in curves:
        x = rows.number(curve.column)
        filled = x[np.isfinite(x)]
        if not len(filled) or not np.ptp(filled):
            continue
        ends = curve.knots[0], curve.knots[-1]
        line = Line(curve.column, *ends, float(filled.mean()), float(filled.std()))
        [(_, z)] = rows.pairs(line)
        for grouping in groupings:
            if grouping.columns() != line.columns():
                cells = _axis(rows, grouping).cells
                means = np.bincount(cells, z) / np.bincount(cells).clip(1)
                yield _measured(Product(grouping, line), cells, scores, z - means[cells])


def _grids(rows: FrameRows, terms: list[Term], scores: Floats) -> Iterator[Candidate]:
    """A coarse grid for each pair of columns."""
    size = int(np.clip(len(scores) ** 0.3, 3, FINEST_GRID))
    coarse = (_coarse(rows, term, size) for term in terms)
    axes = [_axis(rows, term) for term in coarse if term]
    for a, b in combinations(axes, 2):
        if a.term.columns() != b.term.columns():
            cells = a.cells * (b.cells.max() + 1) + b.cells
            yield _measured(Product(a.term, b.term), cells, scores)


def _coarse(rows: FrameRows, term: Term, size: int) -> Term | None:
    if isinstance(term, Category):
        return term._replace(levels=term.levels[: 2 * size])
    if not isinstance(term, Curve):
        return None
    x = term.number(rows)
    filled = x[np.isfinite(x)]
    quantiles = quantiles_of(filled, size)
    common_blanks = term.blanks and np.isnan(x).mean() >= COMMON_SHARE
    if len(quantiles) < 2:
        return None
    knots = disguised(quantiles, private_values(filled, public=term.knots))
    return term._replace(knots=knots, blanks=bool(common_blanks))


def _axis(rows: FrameRows, term: Term) -> Axis:
    """A row's cell is its category, its nearest knot, or its blank."""
    pairs = rows.pairs(term)
    cells, share = pairs[0]
    if isinstance(term, Curve):
        cells = cells + (share < 0.5)
        if term.blanks:
            cells = np.where(np.isnan(term.number(rows)), len(term.knots), cells)
    return Axis(term, cells)
