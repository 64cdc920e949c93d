"""What each column does in a --best model, in a form that can be said or drawn."""

from typing import NamedTuple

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

ROWS = 40  # that an effect is averaged over
PLACES = 41
FEW_VALUES = 30
CLEAR_SEASON = 0.4  # times the usual miss: the least standard deviation worth showing


class Profile(NamedTuple):
    places: list[float] | list[str]  # numbers from low to high, or texts by rising effect
    changes: Floats  # from the usual estimate: in the target's units or, for a log, in logs
    of_words: bool = False


def usual_miss(model: BestModel) -> float:
    """Of an average row, on the scale that was fitted."""
    misses = model.best.misses
    noise = np.dot(misses.noise, [1, *model.best.means]) if misses.noise else 0
    return float(np.median(misses.sizes) * np.exp(noise))


def weights_of(model: BestModel, term: Term) -> Floats:
    """How much each of a term's thetas moves the estimates, as a mean square."""
    means = dict(zip(model.thetas, model.best.means, strict=True))
    return np.array([abs(means[name]) * model.thetas[name] ** 2 for name in term.names()])


def profile(model: BestModel, sample: pd.DataFrame, column: Column) -> Profile:
    """Set the column to each value in turn, in some real rows, and average their estimates."""
    own = [term for term in model.terms if term.columns() == [column.name]]
    if column.is_date and isinstance(own[0], Curve):  # the trend: seasons have their own
        return Profile(own[0].knots, _changes(model, own[0])[: len(own[0].knots)])
    levels = next((term.levels for term in own if isinstance(term, Category)), [])
    main = max(own, key=lambda term: weights_of(model, term).sum())
    if isinstance(main, Words) and not model.best.shift and not 0 < len(levels) < FEW_VALUES:
        thetas = np.array([model.thetas[name] for name in main.names()])
        order = sorted(np.argsort(-weights_of(model, main))[:FEW_VALUES], key=thetas.__getitem__)
        return Profile([main.words[i] for i in order], thetas[order], of_words=True)
    if column.is_numeric:
        shares = np.linspace(0.01, 0.99, PLACES)
        places = sample[column.name].quantile(shares, interpolation="nearest").unique().tolist()
    else:
        common = sample[column.name].value_counts().index.tolist()
        places = (levels or common)[:FEW_VALUES]
    rows = sample.iloc[:: 1 + len(sample) // ROWS]
    cells = np.repeat(places, len(rows))
    tiled = rows.iloc[np.tile(np.arange(len(rows)), len(places))]
    values = cells if column.is_numeric else pd.Categorical(list(map(fold, cells)))
    varied = tiled.assign(**{column.name: values})
    predict, scale = predictor(model), np.log if model.equation.logged else np.asarray
    usual = scale(predict(rows)).mean()
    changes = scale(predict(varied)).reshape(len(places), -1).mean(axis=1) - usual
    order = list(range(len(places))) if column.is_numeric else np.argsort(changes).tolist()
    return Profile([places[i] for i in order], changes[order])


def season_profiles(model: BestModel, column: Column) -> dict[str, Profile]:
    """By period, those of a date's seasons that are clear of the noise."""
    profiles = {}
    for term in model.terms:
        if isinstance(term, Season) and term.column == column.name:
            changes = _changes(model, term)
            thetas = [model.thetas[name] for name in term.names()]
            if np.std(thetas) > CLEAR_SEASON * usual_miss(model):
                shares = dict(zip(model.thetas, model.best.means, strict=True))
                seen = np.flatnonzero([shares[name] for name in term.names()])
                parts = [PERIODS[term.period].parts[i] for i in seen]
                profiles[term.period] = Profile(parts, changes[seen])
    return profiles


def _changes(model: BestModel, term: Term) -> Floats:
    """A term's thetas, in the units of a Profile."""
    thetas = np.array([model.thetas[name] for name in term.names()])
    shift = model.best.shift
    return (model.schema.target_mean + shift) * np.expm1(thetas) if shift else thetas
