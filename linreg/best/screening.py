"""Screen further terms for what each column's own terms leave unexplained.

A candidate, such as a grid over two columns, cuts the rows into cells. With the residuals scaled to
a variance of 1, a random effect for each cell raises the log marginal likelihood by

    gain = ½ · Σ [ (sum of the cell's residuals)² / (n + λ) - ln(1 + n/λ) ]

where the cell has n rows. A candidate is kept if that gain is large enough at the best λ.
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

# These constants are tuned. The first is the budget for added thetas. The candidate that fills it
# may go over, up to the limit on terms.
ROOM = 800
LEAST_ROOM = 400  # Even a large model gets this budget.
# The budget shrinks as a model nears this many thetas, to bound the time to solve.
LARGE_MODEL = 1600
LARGEST_SEASONS = 1200  # the most thetas in the term that gives each category its own season
PAIRED_COLUMNS = 12  # Pairs are tried among this many of the most important columns.
MULTIPLIED_EFFECTS = 8  # The effects of this many columns are multiplied together.
INTERACTIONS_LAMBDA = 100.0
FINEST_GRID = 12  # the most knots along one side of a grid
MOST_CODES = 1000
ROWS_FOR_A_CODE = 2.5  # A number's values get thetas only if they average more rows than this.
LEAST_GAIN = 3.0  # A candidate must raise the log-likelihood by more than this.
# This gain for each row means that about a fifth of the residual variance is explained.
WEIGHTY = 0.1
# the λs at which each candidate's gain is measured
LAMBDAS = np.array([0.3, 1, 3, 10, 30, 100, 300])[:, None]


class Candidate(NamedTuple):
    """A term that might be added, with its gain in log-likelihood."""

    term: Term
    gain: float
    guess: float  # the λ at which the gain was greatest

    @property
    def merit(self) -> float:
        """Return the gain in log-likelihood over the square root of the term's number of thetas.

        Candidates are ranked by it.
        """
        return self.gain / math.sqrt(len(self.term.names()))


class Axis(NamedTuple):
    """A term, with the cell of it that each row falls in."""

    term: Term
    cells: Ints


def weighty_codes(
    rows: FrameRows, columns: list[Column], residuals: Floats, parts: list[Shrunk]
) -> list[Shrunk]:
    """Return terms with a theta for each value of a repeating number, such as a shop's.

    Only those are returned that explain so much of the residuals that no other term can be judged
    without them.
    """
    codes = _codes(rows, columns, _standardised(residuals))
    weighty = [code for code in codes if code.gain > WEIGHTY * len(residuals)]
    return _that_fit(weighty, parts)


def fine_seasons(
    rows: FrameRows, columns: list[Column], residuals: Floats, parts: list[Shrunk]
) -> list[Shrunk]:
    """Return new terms for fine seasons, like the day of the year, that explain the residuals."""
    z_residuals = _standardised(residuals)
    present = [part.term for part in parts]
    found = []
    for name in [column.name for column in columns if column.is_date]:
        days = rows.number(name)[~rows.is_blank(name)]
        for season in seasons_of(name, days):
            is_fine = not PERIODS[season.period].is_usual
            if is_fine and repeats(season, days) and season not in present:
                found.append(_measured(season, _axis(rows, season).cells, z_residuals))
    return _that_fit(found, parts)


def own_seasons(rows: FrameRows, residuals: Floats, parts: list[Shrunk]) -> list[Shrunk]:
    """Return terms that give each category its own season, where that explains something.

    Every category is tried, since seasons that cancel in the total show no effect on their own.
    """
    z_residuals = _standardised(residuals)
    terms = [part.term for part in parts]
    seasons = [term for term in terms if isinstance(term, Season) and PERIODS[term.period].is_usual]
    found = []
    for season, term in product(seasons, terms):
        is_grouping = isinstance(term, Category) or (isinstance(term, Codes) and not term.by_day)
        if is_grouping and len(term.names()) * PERIODS[season.period].size <= LARGEST_SEASONS:
            pair = Product(term, season)
            found.append(_measured(pair, _axis(rows, pair).cells, z_residuals))
    return _that_fit(found, parts)


def screen(
    rows: FrameRows,
    columns: list[Column],
    effects: list[Effect],
    residuals: Floats,
    parts: list[Shrunk],
) -> list[Shrunk]:
    """Return the codes, per-category slopes and grids that explain the residuals, to add to
    `parts`.

    `effects` are the columns' main effects, the largest first.
    """
    z_residuals = _standardised(residuals)
    coded = {part.term.column for part in parts if isinstance(part.term, Codes)}
    uncoded = [column for column in columns if column.name not in coded]
    codes = _worthwhile(_codes(rows, uncoded, z_residuals))
    leading = [term for effect in effects[:PAIRED_COLUMNS] for term in effect.terms]
    groupings: list[Term] = [term for term in leading if isinstance(term, Category | Codes)]
    groupings += [candidate.term for candidate in codes]
    curves = [term for term in leading if isinstance(term, Curve) and not term.of_text]
    slopes = _slopes(rows, groupings, curves, z_residuals)
    grids = _grids(rows, leading, z_residuals)
    return _that_fit([*codes, *slopes, *grids], parts)


def interactions(effects: list[Effect], parts: list[Shrunk]) -> list[Shrunk]:
    """Return a list of one term, which has the pairwise products of the largest effects.

    That captures much of an interaction in very few thetas. The list is empty if there are fewer
    than two effects, or no room.
    """
    if len(effects) < 2:
        return []
    term = Interactions(effects[:MULTIPLIED_EFFECTS])
    return _that_fit([Candidate(term, math.inf, INTERACTIONS_LAMBDA)], parts)


def _standardised(residuals: Floats) -> Floats:
    """Return the residuals divided by their standard deviation, or unchanged if that is 0."""
    return residuals / (residuals.std() or 1)


def _that_fit(candidates: list[Candidate], parts: list[Shrunk]) -> list[Shrunk]:
    """Return the best worthwhile candidates as penalised terms, while there is room for them.

    The room is what the thetas of `parts` leave.
    """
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
    """Return the candidates that raise the log-likelihood by more than LEAST_GAIN, the best first.

    The best has the most gain for the square root of its number of thetas.
    """
    kept = [candidate for candidate in candidates if candidate.gain > LEAST_GAIN]
    return sorted(kept, key=lambda candidate: -candidate.merit)


def _measured(term: Term, cells: Ints, z_residuals: Floats, x: Floats | None = None) -> Candidate:
    """Return the term as a candidate, with its greatest gain in log marginal likelihood and the
    ridge λ that gives it.

    `z_residuals` are the standardised residuals that it would explain. `cells` says which of its
    thetas each row takes, and that theta multiplies x if x is given.
    """
    sizes = np.bincount(cells, None if x is None else x * x)
    sums = np.bincount(cells, z_residuals if x is None else x * z_residuals)
    fit = sums**2 / (sizes + LAMBDAS)
    # This is the Occam factor, which is the cost of a free theta.
    price = np.log1p(sizes / LAMBDAS)
    gains = (fit - price).sum(axis=1) / 2
    best = gains.argmax()
    return Candidate(term, float(gains[best]), float(LAMBDAS[best, 0]))


def _codes(rows: FrameRows, columns: list[Column], z_residuals: Floats) -> Iterator[Candidate]:
    """Yield a candidate for each number that repeats, with a theta for each of its values.

    Such a number may name a shop or a product, whose levels no smooth curve could follow.
    """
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
            yield _measured(term, _axis(rows, term).cells, z_residuals)


def _slopes(
    rows: FrameRows, groupings: list[Term], curves: list[Curve], z_residuals: Floats
) -> Iterator[Candidate]:
    """Yield a candidate for each grouping and number, giving each group its own slope."""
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
                yield _measured(Product(grouping, line), cells, z_residuals, z - means[cells])


def _grids(rows: FrameRows, terms: list[Term], z_residuals: Floats) -> Iterator[Candidate]:
    """Yield a candidate for each pair of columns, with a theta for each cell of a grid."""
    size = int(np.clip(len(z_residuals) ** 0.3, 3, FINEST_GRID))
    coarse = (_coarse(rows, term, size) for term in terms)
    axes = [_axis(rows, term) for term in coarse if term]
    for a, b in combinations(axes, 2):
        if a.term.columns() != b.term.columns():
            cells = a.cells * (b.cells.max() + 1) + b.cells
            yield _measured(Product(a.term, b.term), cells, z_residuals)


def _coarse(rows: FrameRows, term: Term, size: int) -> Term | None:
    """Return a copy of a curve with about `size` knots, or of a category with twice as many levels.

    Any other term, and a constant number, gives None.
    """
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
    """Return a pair of the term and an array that numbers the cell of it in which each row falls.

    A row's cell is its category or, for a curve, its nearest knot. If the curve has a theta for
    blanks, they get the number after the last knot's.
    """
    pairs = rows.pairs(term)
    cells, share = pairs[0]
    if isinstance(term, Curve):
        cells = cells + (share < 0.5)
        if term.blanks:
            cells = np.where(np.isnan(term.number(rows)), len(term.knots), cells)
    return Axis(term, cells)
