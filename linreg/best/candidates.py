"""The terms that --best tries. Shrinkage, not selection, decides how much each one counts."""

from collections import Counter
from collections.abc import Iterator
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from linreg.best.shrinkage import Group
from linreg.cells.arrays import Floats
from linreg.cells.column import Column
from linreg.cells.names import level_key
from linreg.model.design import FrameRows
from linreg.model.terms import Term
from linreg.model.terms.category import Category
from linreg.model.terms.curve import Curve, first_number
from linreg.model.terms.effects import Effect, Interactions
from linreg.model.terms.product import Product
from linreg.model.terms.season import Season
from linreg.model.terms.words import Words, words_in

# Room for thetas: the time to solve grows with their cube.
NUMBER_ROOM, TEXT_ROOM, SURFACE_ROOM = 1000, 1200, 600
MOST_KNOTS, MOST_LEVELS, MOST_WORDS = 32, 300, 400
FEW_VALUES = 30  # up to which a column keeps every value that repeats
LONGEST_LEVEL, MOST_IN_A_CELL = 80, 16  # characters; words
CROSSED, MOST_SURFACES, FINEST_GRID = 12, 16, 12
# For each season, in days: the dates' step must be under the first, and their span over the second.
DAYS_TO_REPEAT = {"month": (365, 365), "week": (20, 547), "weekday": (14, 14), "hour": (1, 2)}


def additive(rows: pd.DataFrame, columns: list[Column]) -> list[Group]:
    """Each column on its own."""
    block, groups = FrameRows(rows), list[Group]()
    knots = int(max(2, min(1.6 * len(rows) ** (1 / 3), MOST_KNOTS, NUMBER_ROOM / len(columns))))
    text = [column for column in columns if column.is_text]
    for column in columns:
        x = block.mapped(column.name, first_number) if column in text else block.number(column.name)
        if column not in text or (np.isfinite(x).mean() > 0.5 and len(np.unique(x)) > 5):
            years = np.ptp(x[x == x]) / 365 if column.is_date and np.isfinite(x).any() else 0
            # A curve with several knots a year would take the seasons, and not repeat them.
            count = min(knots, int(2 + 1.2 * years)) if years > 1.5 else knots
            groups += _curve(column.name, x, count, of_text=column in text)
        if column.is_date:
            groups += [_shrunk(term, 3) for term in _seasons(column.name, x[np.isfinite(x)])]
    return groups + list(_levels_and_words(rows, text))


def crossed(
    rows: pd.DataFrame, effects: list[Effect], clear: int, residuals: Floats
) -> Iterator[Group]:
    """Columns in pairs. `effects` are from the additive fit, and the first `clear` stand out."""
    if clear > 1:
        yield _shrunk(Interactions(effects[: min(clear, CROSSED)]), 100)
    room = SURFACE_ROOM
    for surface in _surfaces(rows, effects[:CROSSED], residuals)[:MOST_SURFACES]:
        if room > 0:
            yield (group := _shrunk(surface, 20))
            room -= group.size


def _shrunk(term: Term, first_guess: float) -> Group:
    return Group(term, np.array([first_guess], float))


def _curve(name: str, x: Floats, count: int, of_text: bool) -> list[Group]:
    """With penalties on its steps, its bends and its blank. A straight line has no bends."""
    filled = x[np.isfinite(x)]
    if len(knots := _knots(filled, count)) < 2:
        return []
    curve = Curve(name, knots.tolist(), float(np.median(filled)), len(filled) < len(x), of_text)
    heights, blank = np.vsplit(np.eye(len(curve.names())), [len(knots)])
    steps, gaps = np.diff(heights, axis=0), np.diff(knots)[:, None]
    bends = np.diff(steps / gaps, axis=0) * 2 / (1 / gaps[:-1] + 1 / gaps[1:])
    guesses = [(steps, 0.5 * len(gaps)), (bends, 5.0 * len(gaps)), (blank, 3.0)]
    lambdas = np.array([guess for part, guess in guesses if len(part)])
    penalties = [part.T @ part for part, _ in guesses if len(part)]
    level = heights.sum(axis=0)  # the intercept already gives the curve's average height
    return [Group(curve, lambdas, penalties, fixed=np.outer(level, level))]


def _knots(x: Floats, count: int) -> Floats:
    """At quantiles; and where most rows share a value, at quantiles of the distinct values too."""
    distinct, levels = np.unique(x), np.linspace(0, 1, count)
    if len(distinct) <= count:
        return distinct
    knots = np.unique(np.quantile(x, levels, method="nearest"))
    more = np.quantile(distinct, levels[::2], method="nearest")
    return np.union1d(knots, more) if len(knots) < count / 2 else knots


def _seasons(name: str, days: Floats) -> Iterator[Season]:
    """Those that the dates go round, and fall in different parts of."""
    distinct = np.unique(days)
    for period, (step, span) in DAYS_TO_REPEAT.items():
        season = Season(name, period)
        spanned = (
            len(distinct) > 1 and np.median(np.diff(distinct)) < step and np.ptp(distinct) > span
        )
        if spanned and len(set(map(season.code, distinct[:: 1 + len(distinct) // 999]))) > 1:
            yield season


def _levels_and_words(rows: pd.DataFrame, columns: list[Column]) -> Iterator[Group]:
    """The commonest of all the text columns' values and words."""
    found = []
    for column in columns:
        values: Counter[Any] = +Counter(rows[column.name].value_counts().to_dict())
        words = Counter[str]()
        for text, count in values.items():
            own = words_in(text)
            for word in own[len(own) == 3 :]:  # two words together are only the whole value again
                words[word] += count
        worded = len(values) > 8 and words.total() > 1.3 * (len(rows) - values[""])
        common = values.most_common(MOST_LEVELS)
        levels = {text: n for text, n in common if n > 1 and len(text) <= LONGEST_LEVEL}
        repeated = {word: n for word, n in words.most_common(MOST_WORDS * worded) if n > 1}
        found.append((column, levels, repeated))
    counts = sorted(n for _, *parts in found for part in parts for n in part.values())[::-1]
    rare = counts[TEXT_ROOM] if len(counts) > TEXT_ROOM else 0
    for column, *parts in found:
        floors = (rare * (len(parts[0]) > FEW_VALUES), rare)
        keys, kept = (
            [t for t, n in p.items() if f < n < len(rows)]
            for p, f in zip(parts, floors, strict=True)
        )
        spelt = {level_key(level): level for level in column.categories}
        if keys:
            guess = 10 if len(keys) > FEW_VALUES else 0.03  # so a small, dear group is not wild
            group = _shrunk(Category(column.name, [spelt.get(key, key) for key in keys]), guess)
            if (held := np.array([parts[0][key] for key in keys])).sum() > 0.95 * len(rows):
                # Thetas that average 0 over the rows make a category never seen an average one.
                group.penalties, group.fixed = (
                    [np.eye(len(keys))],
                    np.outer(held, held) / len(rows) * 100,
                )
            yield group
        if kept:
            known = set(kept)
            most = max(len(known.intersection(words_in(t))) for t in rows[column.name].unique())
            yield _shrunk(Words(column.name, kept, min(most, MOST_IN_A_CELL)), 10)


def _surfaces(rows: pd.DataFrame, effects: list[Effect], residuals: Floats) -> list[Product]:
    """A coarse grid for each pair of columns whose cells explain what is left, the best first."""
    block, size = FrameRows(rows), int(np.clip(len(rows) ** 0.3, 3, FINEST_GRID))
    coarse: list[Term] = []
    for term in (term for effect in effects for term in effect.terms):
        if isinstance(term, Curve):
            x = term.number(block)
            knots = _knots(x[np.isfinite(x)], min(size, len(term.knots))).tolist()
            coarse.append(term._replace(knots=knots, blanks=False))
        elif isinstance(term, Category):
            coarse.append(term._replace(levels=term.levels[: 2 * size]))
    lefts = (term.pairs(block)[0] for term in coarse)
    nearest = [code + (np.asarray(share) < 0.5) for code, share in lefts]
    found, variance = [], residuals.var() or 1
    for (a, i), (b, j) in combinations(zip(coarse, nearest, strict=True), 2):
        cells = i * (2 * size + 1) + j
        counts, sums = np.bincount(cells), np.bincount(cells, residuals)
        # Noise would explain one variance in each cell, less what the fit has already taken.
        filled = np.count_nonzero(counts)
        explained = (sums**2 / counts.clip(1)).sum() / variance / filled
        if explained > 0.6 and a.columns() != b.columns():
            found.append(((explained - 0.6) * filled**0.2, Product(a, b)))
    return [surface for _, surface in sorted(found, key=lambda item: -item[0])]
