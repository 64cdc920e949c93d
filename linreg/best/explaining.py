"""Describe each column's effect in a --best model, in a form that can be printed or drawn.

Most effects are partial dependence: the mean estimate of some real rows, as one column is set to
each of several values in turn.
"""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from linreg.arrays import Floats
from linreg.best.knots import disguised, private_values
from linreg.best.model.trained import BestModel
from linreg.best.terms.curve import Curve
from linreg.best.terms.season import PERIODS, Season
from linreg.best.terms.words import Words
from linreg.cells.column import Column
from linreg.cells.names import fold
from linreg.extract import join_frames, take_rows
from linreg.model.predict import predictor
from linreg.model.terms import Term

AVERAGED_ROWS = 25  # Partial dependence is averaged over about this many rows.
QUANTILES = np.linspace(0.01, 0.99, 41)  # A numeric column is tried at these quantiles.
SHOWN_TEXTS = 30
# A season is shown if its thetas' standard deviation is over this share of the typical absolute
# residual.
CLEAR_SEASON = 0.4
SMALL_WORDS = "and are but for from has its not per the very was with"


class Profile(NamedTuple):
    """How the estimate changes over the values of one column."""

    places: list[float] | list[str]  # numbers from low to high, or texts by rising effect
    changes: Floats  # from the usual estimate, in the target's units or, for a log target, in logs
    of_words: bool = False


class Probe(NamedTuple):
    """The values that a column is tried at."""

    column: Column
    places: list[Any]
    counts: list[int]  # how common each value in `places` is


def usual_miss(model: BestModel) -> float:
    """Return an average row's expected absolute residual, on the scale that was fitted."""
    misses = model.best.misses
    noise = np.dot(misses.noise, [1, *model.best.means]) if misses.noise else 0
    return float(np.median(misses.sizes) * np.exp(noise))


def importances(model: BestModel, term: Term) -> Floats:
    """Return about the mean square of what each of a term's thetas adds to the estimates."""
    return abs(_shares(model, term)) * _thetas(model, term) ** 2


def profiles(model: BestModel, sample: pd.DataFrame, columns: list[Column]) -> list[Profile]:
    """Return a profile of each column's effect on the estimate, in the order of `columns`."""
    found = {column.name: _from_thetas(model, column) for column in columns}
    probes = [_probe(sample, column) for column in columns if not found[column.name]]
    for probe, means in zip(probes, _partial_dependence(model, sample, probes), strict=True):
        changes = means - np.average(means, weights=probe.counts)
        order = np.argsort(changes) if probe.column.is_text else np.arange(len(changes))
        found[probe.column.name] = Profile([probe.places[i] for i in order], changes[order])
    return [profile for profile in found.values() if profile]


def season_profiles(model: BestModel, column: Column) -> dict[str, Profile]:
    """Return a profile of each of a date's seasons that is clear of the noise, by period."""
    profiles = {}
    for term in model.terms:
        is_own = isinstance(term, Season) and term.column == column.name
        if is_own and _thetas(model, term).std() > CLEAR_SEASON * usual_miss(model):
            assert isinstance(term, Season)
            seen = np.flatnonzero(_shares(model, term))
            parts = [PERIODS[term.period].name_of(i) for i in seen.tolist()]
            profiles[term.period] = Profile(parts, _changes(model, term)[seen])
    return profiles


def _from_thetas(model: BestModel, column: Column) -> Profile | None:
    """Return a column's profile as read straight from the thetas, or None if it must be probed.

    That is possible for a date's trend, and for the words or the number in a column of free text.
    """
    own = [term for term in model.terms if term.columns() == [column.name]]
    if not own:
        return None
    if column.is_date and isinstance(own[0], Curve):
        knots = own[0].knots
        return Profile(knots, _changes(model, own[0])[: len(knots)])
    if column.is_numeric or 1 < len(column.categories) < SHOWN_TEXTS:
        return None
    main = max(own, key=lambda term: importances(model, term).sum())
    if isinstance(main, Words) and any(map(_is_telling, main.words)):
        return _of_words(model, main)
    if isinstance(main, Curve):
        numbers = [f"{knot:.6g}" for knot in main.knots]
        changes = _changes(model, main)[: len(numbers)]
        order = changes.argsort()
        return Profile([numbers[i] for i in order], changes[order])
    return None


def _probe(sample: pd.DataFrame, column: Column) -> Probe:
    """Return the values at which to try a column, with how common each is.

    They are printed, so none is a cell that only one row has.
    """
    cells = sample[column.name]
    if column.is_numeric:
        quantiles = cells.quantile(QUANTILES, interpolation="nearest")
        numbers, counts = np.unique(quantiles, return_counts=True)
        private = private_values(cells.to_numpy(), public=[column.low, column.high])
        return Probe(column, disguised(numbers, private), counts.tolist())
    rows_with = cells.value_counts()
    texts = (column.categories or rows_with.index[rows_with > 1].tolist() or [""])[:SHOWN_TEXTS]
    return Probe(column, texts, [rows_with.get(fold(text)) or 1 for text in texts])


def _partial_dependence(
    model: BestModel, sample: pd.DataFrame, probes: list[Probe]
) -> list[Floats]:
    """Return, for each probe, the mean estimate of some real rows at each of the probe's values.

    For a model of the target's log, the means are of logs.
    """
    if not probes:
        return []
    rows = take_rows(sample, np.arange(len(sample)) % (1 + len(sample) // AVERAGED_ROWS) == 0)
    varied = []
    for column, places, _ in probes:
        cells: Any = np.repeat(places, len(rows))
        if column.is_text:
            cells = pd.Categorical(np.repeat(list(map(fold, places)), len(rows)))
        tiled = rows.iloc[np.tile(np.arange(len(rows)), len(places))]
        varied.append(tiled.assign(**{column.name: cells}))

    names = [feature.name for feature in model.features]
    as_fitted = model.with_best(learnt_blanks=names, learnt_strangers=names)  # no cell is unknown
    [estimates] = predictor(as_fitted)(join_frames(varied))
    if model.equation.logged:
        estimates = np.log(estimates)
    means = estimates.reshape(-1, len(rows)).mean(axis=1)
    ends = np.cumsum([len(probe.places) for probe in probes])
    return np.split(means, ends[:-1])


def _of_words(model: BestModel, term: Words) -> Profile:
    """Return a profile of the most important meaningful words, in order of rising effect."""
    changes = _changes(model, term)
    strongest = [i for i in np.argsort(-importances(model, term)) if _is_telling(term.words[i])]
    rising = sorted(strongest[:SHOWN_TEXTS], key=changes.__getitem__)
    return Profile([term.words[i] for i in rising], changes[rising], of_words=True)


def _is_telling(word: str) -> bool:
    """Return whether a word means something to a reader on its own, as "000" and "at" do not."""
    is_model_name = any(map(str.isdigit, word)) and any(map(str.isalpha, word))  # like X5
    is_real = sum(map(str.isalpha, word)) > 2 or not word.isascii()
    return is_model_name or (is_real and word not in SMALL_WORDS.split())


def _thetas(model: BestModel, term: Term) -> Floats:
    return np.array([model.thetas[name] for name in term.names()])


def _shares(model: BestModel, term: Term) -> Floats:
    """Return the training mean of each of a term's columns.

    For a category it is its share of the rows.
    """
    means = dict(zip(model.thetas, model.best.means, strict=True))
    return np.array([means[name] for name in term.names()])


def _changes(model: BestModel, term: Term) -> Floats:
    """Return a term's thetas as changes in the estimate: in logs for a plain log, and otherwise in
    the target's units.

    If the log of the target plus a shift was fitted, each is the change that the theta would make
    to an estimate at the target's mean.
    """
    thetas = _thetas(model, term)
    shift = model.best.shift
    return (model.schema.target_mean + shift) * np.expm1(thetas) if shift else thetas
