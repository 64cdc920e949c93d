"""What each column does in a --best model, in a form that can be said or drawn."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from linreg.cells.arrays import Floats
from linreg.cells.column import Column
from linreg.cells.names import fold
from linreg.model.best_model import BestModel
from linreg.model.predict import predictor
from linreg.model.terms import Term
from linreg.model.terms.category import Category
from linreg.model.terms.curve import Curve
from linreg.model.terms.season import PERIODS, Season
from linreg.model.terms.words import Words

AVERAGED_ROWS = 25
QUANTILES = np.linspace(0.01, 0.99, 41)  # at which a number is tried
SHOWN_TEXTS = 30
CLEAR_SEASON = 0.4  # times the usual miss: the least standard deviation worth showing
SMALL_WORDS = "and are but for from has its not per the very was with"


class Profile(NamedTuple):
    places: list[float] | list[str]  # numbers from low to high, or texts by rising effect
    changes: Floats  # from the usual estimate: in the target's units or, for a log, in logs
    of_words: bool = False


def usual_miss(model: BestModel) -> float:
    """Of an average row, on the scale that was fitted."""
    misses = model.best.misses
    noise = np.dot(misses.noise, [1, *model.best.means]) if misses.noise else 0
    return float(np.median(misses.sizes) * np.exp(noise))


def importances(model: BestModel, term: Term) -> Floats:
    """How much each of a term's thetas moves the estimates, as a mean square."""
    return abs(_shares(model, term)) * _thetas(model, term) ** 2


def profile(model: BestModel, sample: pd.DataFrame, column: Column) -> Profile:
    own = [term for term in model.terms if term.columns() == [column.name]]
    if column.is_date and isinstance(own[0], Curve):  # the trend: seasons have their own
        knots = own[0].knots
        return Profile(knots, _changes(model, own[0])[: len(knots)])
    if column.is_numeric:
        quantiles = sample[column.name].quantile(QUANTILES, interpolation="nearest")
        numbers, counts = np.unique(quantiles, return_counts=True)
        means = _partial_dependence(model, sample, column, numbers.tolist())
        return Profile(numbers.tolist(), means - np.average(means, weights=counts))

    levels = next((term.levels for term in own if isinstance(term, Category)), [])
    has_few_levels = 0 < len(levels) < SHOWN_TEXTS
    main = max(own, key=lambda term: importances(model, term).sum())
    if isinstance(main, Words) and not has_few_levels and any(map(_is_telling, main.words)):
        return _of_words(model, main)
    rows_with = sample[column.name].value_counts()
    texts = (levels or rows_with.index.tolist())[:SHOWN_TEXTS]
    keys = list(map(fold, texts))
    means = _partial_dependence(model, sample, column, keys)
    changes = means - np.average(means, weights=[rows_with.get(key) or 1 for key in keys])
    rising = np.argsort(changes)
    return Profile([texts[i] for i in rising], changes[rising])


def season_profiles(model: BestModel, column: Column) -> dict[str, Profile]:
    """By period, those of a date's seasons that are clear of the noise."""
    profiles = {}
    for term in model.terms:
        is_own = isinstance(term, Season) and term.column == column.name
        if is_own and _thetas(model, term).std() > CLEAR_SEASON * usual_miss(model):
            assert isinstance(term, Season)
            seen = np.flatnonzero(_shares(model, term))
            parts = [PERIODS[term.period].parts[i] for i in seen]
            profiles[term.period] = Profile(parts, _changes(model, term)[seen])
    return profiles


def _partial_dependence(
    model: BestModel, sample: pd.DataFrame, column: Column, values: list[Any]
) -> Floats:
    """Set the column to each value in turn, in some real rows, and average their estimates."""
    rows = sample.iloc[:: 1 + len(sample) // AVERAGED_ROWS]
    cells = np.repeat(values, len(rows))
    tiled = rows.iloc[np.tile(np.arange(len(rows)), len(values))]
    varied = tiled.assign(**{column.name: cells if column.is_numeric else pd.Categorical(cells)})

    names = [feature.name for feature in model.features]
    as_fitted = model.with_best(learnt_blanks=names, learnt_strangers=names)  # no cell is unknown
    [estimates] = predictor(as_fitted)(varied)
    if model.equation.logged:
        estimates = np.log(estimates)
    return np.asarray(estimates.reshape(-1, len(rows)).mean(axis=1))


def _of_words(model: BestModel, term: Words) -> Profile:
    changes = _changes(model, term)
    strongest = [i for i in np.argsort(-importances(model, term)) if _is_telling(term.words[i])]
    rising = sorted(strongest[:SHOWN_TEXTS], key=changes.__getitem__)
    return Profile([term.words[i] for i in rising], changes[rising], of_words=True)


def _is_telling(word: str) -> bool:
    """Whether it means something to a reader on its own, as "000" and "at" do not."""
    is_model_name = any(map(str.isdigit, word)) and any(map(str.isalpha, word))  # like X5
    is_real = sum(map(str.isalpha, word)) > 2 or not word.isascii()
    return is_model_name or (is_real and word not in SMALL_WORDS.split())


def _thetas(model: BestModel, term: Term) -> Floats:
    return np.array([model.thetas[name] for name in term.names()])


def _shares(model: BestModel, term: Term) -> Floats:
    """The mean of each of a term's columns: for a category, its share of the rows."""
    means = dict(zip(model.thetas, model.best.means, strict=True))
    return np.array([means[name] for name in term.names()])


def _changes(model: BestModel, term: Term) -> Floats:
    """A term's thetas, in the units of a Profile."""
    thetas = _thetas(model, term)
    shift = model.best.shift
    return (model.schema.target_mean + shift) * np.expm1(thetas) if shift else thetas
