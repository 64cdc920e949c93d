"""Give each column its own terms: a curve, seasons, categories or words.

The target has no say here. Shrinkage later decides how much each term counts.
"""

from collections import Counter
from collections.abc import Collection, Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from linreg.arrays import Floats, Ints
from linreg.best.knots import curve_of
from linreg.best.shrinkage import Shrunk, Smoothed, shrunk
from linreg.best.terms.curve import Curve, first_number
from linreg.best.terms.season import PERIODS, Season
from linreg.best.terms.words import Words, words_in
from linreg.cells.column import Column
from linreg.cells.names import level_key
from linreg.model.design import FrameRows
from linreg.model.terms import check_count
from linreg.model.terms.category import Category

# All these constants are tuned. The first two are budgets of thetas, for all the numbers and for
# all the text, since the time to solve grows with the cube of their count.
NUMBER_ROOM = 800
TEXT_ROOM = 1100
MOST_KNOTS = 32
FEW_KNOTS = 4  # A curve with no more knots than this gets no extra ones in its tails.
MOST_LEVELS = 300
MOST_SERIES_NAMES = 1000
MOST_WORDS = 400
FEW_VALUES = 30  # A column with up to this many values keeps them all, whatever the budget.
LONGEST_LEVEL = 80  # A value with more characters than this gets no theta.
MOST_IN_A_CELL = 16  # At most this many words of one cell count.
COMMON_SHARE = 0.05  # Blanks, or unseen texts, are learnt if this share of the rows have them.
FEWEST_NUMBERS = 5  # Text gets a curve only if it holds this many different numbers.
WORDS_IN_A_NAME = 1.3  # Text gets thetas for words only if its cells average more words than this,
FEWEST_NAMES = 9  # and if it has at least this many different values.
ROWS_IN_A_CATEGORY = 3  # Text is categories only if its values average more rows than this.
FEW_LONE_VALUES = 5  # A column of categories may have this many values that occur only once,
LONE_VALUES = 2  # or this many for each value that repeats.
# These are the starting λs. A curve's first two are multiplied by its number of gaps.
STEPS = 0.5
BENDS = 5.0
BLANK = 3.0
SEASON = 3.0
FEW_LEVELS = 1.0
MANY_LEVELS = 10.0
FEWEST_ROUNDS = 1.5  # The dates must cover more cycles than this before a fine season is tested.


class Vocabulary(NamedTuple):
    """The values and words of a text column that may get thetas.

    Each maps to its count of rows, and the commonest come first.
    """

    column: Column
    levels: dict[str, int]
    words: dict[str, int]


def candidates(frame: pd.DataFrame, columns: list[Column], names: Collection[str]) -> list[Shrunk]:
    """Return every column's own terms, each with its starting penalty.

    `names` are the columns that name series, whose values are all taken as categories.
    """
    rows = FrameRows(frame)
    vocabularies = [
        _vocabulary(frame, column, column.name in names) for column in columns if column.is_text
    ]
    fewest = sum(min(len(each.levels), FEW_VALUES) for each in vocabularies)
    check_count(fewest + 2 * (len(columns) - len(vocabularies)))

    wanted = 1.6 * len(frame) ** (1 / 3)  # as a histogram's bins grow with its rows
    knots = max(2, int(min(wanted, MOST_KNOTS, NUMBER_ROOM / len(columns))))
    parts = [part for column in columns for part in _numeric(rows, column, knots)]
    parts += _levels_and_words(frame, vocabularies)
    check_count(sum(part.size for part in parts))
    return parts


def smoothed(curve: Curve) -> Smoothed:
    """Return the curve with penalties on its first differences, its changes of slope and its blank.

    The second of those is 0 for a straight line.
    """
    # Each array below is a matrix. Multiplied by the thetas, it gives the quantity it is named for.
    heights, blank = np.vsplit(np.eye(len(curve.names())), [len(curve.knots)])
    gaps = np.diff(curve.knots)[:, None]
    steps = np.diff(heights, axis=0)
    usual_gaps = 2 / (1 / gaps[:-1] + 1 / gaps[1:])  # the harmonic mean, either side of a knot
    bends = np.diff(steps / gaps, axis=0) * usual_gaps
    guesses = [(steps, STEPS * len(gaps)), (bends, BENDS * len(gaps)), (blank, BLANK)]
    guesses = [(differences, guess) for differences, guess in guesses if len(differences)]
    lambdas = np.array([guess for _, guess in guesses])
    penalties = [differences.T @ differences for differences, _ in guesses]
    level = heights.sum(axis=0)  # the intercept already gives the curve's average height
    return Smoothed(curve, lambdas, lambdas, penalties=penalties, anchor=np.outer(level, level))


def _numeric(rows: FrameRows, column: Column, knots: int) -> Iterator[Shrunk]:
    """Yield a column's penalised curve and, for a date, its hour, weekday and month where they
    recur.

    A text column gets a curve only if most of its cells hold a number.
    """
    x = rows.mapped(column.name, first_number) if column.is_text else rows.number(column.name)
    filled = x[np.isfinite(x)]
    mostly_numbers = 2 * len(filled) > len(x)
    if column.is_text and not (mostly_numbers and len(np.unique(filled)) >= FEWEST_NUMBERS):
        return
    ends = [] if column.is_text else [column.low, column.high]
    curve = curve_of(column.name, x, knots, tails=knots > FEW_KNOTS, public=ends)
    if curve:
        yield smoothed(curve._replace(of_text=column.is_text, signed=column.is_text))
    if column.is_date:
        seasons = seasons_of(column.name, filled)
        coarse = [season for season in seasons if PERIODS[season.period].is_usual]
        yield from (shrunk(season, SEASON) for season in coarse if repeats(season, filled))


def repeats(season: Season, days: Floats) -> bool:
    """Return whether the dates cover enough cycles for the season's parts to recur.

    Otherwise its thetas would only memorise single dates.
    """
    period = PERIODS[season.period]
    if period.is_usual:
        return bool(np.ptp(days) >= int(period.cycle))  # a date in the second round
    rounds = np.ptp(days) / period.cycle
    rows_in_a_part = len(days) / period.size
    return bool(min(rounds, rows_in_a_part) > FEWEST_ROUNDS)


def seasons_of(name: str, days: Floats) -> dict[Season, Ints]:
    """Return the seasons that these dates can show, each with the part of its cycle that each date
    is in.

    The dates must span a whole cycle, be close enough together, and fall in more than one part.
    """
    distinct = np.unique(days)
    if len(distinct) < 2:
        return {}
    step = np.median(np.diff(distinct))
    rows = FrameRows(pd.DataFrame({name: days}))
    seasons = {}
    for period_name, period in PERIODS.items():
        if step < period.coarsest_step and period.fits_in(np.ptp(distinct)):
            season = Season(name, period_name)
            [(parts, _)] = season.pairs(rows)
            if np.ptp(parts):
                seasons[season] = parts
    return seasons


def _vocabulary(frame: pd.DataFrame, column: Column, names_series: bool) -> Vocabulary:
    """Return the values and the words of a text column that are common enough to get thetas."""
    cells = frame[column.name].value_counts()
    cells = cells[cells > 0]  # without the categories that no row here has
    values = Counter(dict(zip(cells.index.tolist(), cells.tolist(), strict=True)))
    words = Counter[str]()
    for text, count in values.items():
        own = words_in(text)
        if len(own) == 3:  # two words, after their pair, which is only the value again
            own = own[1:]
        for word in own:
            words[word] += count
    filled_rows = len(frame) - values[""]
    has_words = len(values) >= FEWEST_NAMES and words.total() > WORDS_IN_A_NAME * filled_rows
    has_words &= not names_series

    # A category counts even if it is met once, or only outside the sample. A name must repeat.
    # Phone numbers that most rows leave blank are few too, but hardly any of them repeat.
    once = sum(count == 1 for count in values.values())
    mostly_repeat = once <= max(FEW_LONE_VALUES, LONE_VALUES * (len(values) - once))
    is_category = not has_words and ROWS_IN_A_CATEGORY * len(values) < len(frame) and mostly_repeat
    if is_category:
        values.update(dict.fromkeys(map(level_key, column.categories), 0))
    most = MOST_SERIES_NAMES if names_series else MOST_LEVELS
    levels = _commonest(values, most, fewest=0 if is_category else 2, rows=len(frame))
    levels = {text: count for text, count in levels.items() if len(text) <= LONGEST_LEVEL}
    repeated = _commonest(words, MOST_WORDS, fewest=2, rows=len(frame)) if has_words else {}
    return Vocabulary(column, levels, repeated)


def _commonest(counts: Counter[str], most: int, fewest: int, rows: int) -> dict[str, int]:
    """Return up to `most` texts with their counts, the commonest first, each with at least `fewest`
    rows.

    A text that is the only one, and is in all the `rows`, is left out. Ties are broken
    alphabetically, so that the order of the blocks has no effect.
    """
    ranked = sorted(counts.items(), key=lambda item: (-item[1], item[0]))[:most]
    varies = len(counts) > 1
    return {text: n for text, n in ranked if n >= fewest and (n < rows or varies)}


def _levels_and_words(frame: pd.DataFrame, vocabularies: list[Vocabulary]) -> Iterator[Shrunk]:
    """Yield each text column's penalised terms of categories and of words.

    The columns share one budget of thetas, which goes to the commonest values and words.
    """
    counts = []
    for _, levels, words in vocabularies:
        counts += [*levels.values(), *words.values()]
    counts.sort(reverse=True)
    too_rare = counts[TEXT_ROOM] if len(counts) > TEXT_ROOM else -1

    for column, levels, words in vocabularies:
        few = len(levels) <= FEW_VALUES
        keys = [key for key, count in levels.items() if few or count > too_rare]
        if keys:
            spelt = {level_key(level): level for level in column.categories}
            category = Category(column.name, [spelt.get(key, key) for key in keys])
            yield shrunk(category, FEW_LEVELS if few else MANY_LEVELS)
        kept = [word for word, count in words.items() if count > too_rare]
        if kept:
            known = set(kept)
            cells = frame[column.name].unique().tolist()
            most = max(len(known.intersection(words_in(text))) for text in cells)
            yield shrunk(Words(column.name, kept, min(most, MOST_IN_A_CELL)), MANY_LEVELS)
