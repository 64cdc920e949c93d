"""What must hold of a model that was read from a file, so that no estimate can crash on it."""

import math
import re
from collections.abc import Iterator
from itertools import pairwise

from linreg.cells.dates import END_DAY, FIRST_DAY, ORDERS
from linreg.errors import MAX_DEGREE
from linreg.model.best_model import Best
from linreg.model.forecast import Forecast
from linreg.model.formats import ThetasFile
from linreg.model.terms import Term, names_of
from linreg.model.terms.power import Power, centred_powers
from linreg.model.terms.row import Row
from linreg.model.trained import Spread
from linreg.options import SOLVERS

LARGEST_SD = 1e140  # past anything that training takes, and short of overflowing when squared
Conditions = Iterator[tuple[str, bool]]  # a field's name, and whether it is sound


def conditions(file: ThetasFile) -> Conditions:
    count = len(file.thetas)
    yield "target", bool(file.target)
    yield "solver", file.solver in SOLVERS
    yield "rows_used", 2 <= file.rows_used < 2**63
    for field in ("epochs", "rows_dropped", "ridge"):
        yield field, getattr(file, field) >= 0
    yield "learning_rate", file.learning_rate is None or file.learning_rate > 0
    names = [file.target, *(column.name for column in file.features)]
    yield "features", len(set(names)) == len(names) > 1
    for i, column in enumerate(file.features):
        yield f"features[{i}].levels", (column.levels is not None) == column.is_text
        yield f"features[{i}].levels", column.kind != "category" or bool(column.levels)
        yield f"features[{i}].kind", column.is_date == bool(column.dates)
        yield f"features[{i}].decimal", column.decimal in (".", ",")
        yield f"features[{i}].low or high", column.low <= column.high
        yield f"features[{i}].degree", 1 <= column.degree <= MAX_DEGREE
        yield f"features[{i}].scale", column.scale > 0
        days = column.dates in ORDERS and column.low >= FIRST_DAY and column.high < END_DAY
        yield f"features[{i}].dates", column.dates is None or days
    row = Row({c.name: "" if c.is_text else c.high for c in file.features})
    for i, term in enumerate(file.terms):
        yield f"terms[{i}]", _works(term, row)
    for name in sorted({*names_of(file.terms)} ^ {*file.thetas, *file.dependent}):
        yield f"thetas.{name}", False
    yield "thetas", count > 0
    centred = file.centred
    yield "centred", len(centred) == count + 1 if centred else not centred_powers(file.terms)
    yield "files", not any(re.search("[\0\ud800-\udc7f]", f.name + f.path) for f in file.files)
    yield "reading.decimal", file.reading.decimal in (None, ".", ",")
    if errors := file.std_errors:
        yield "std_errors.theta0", (errors.theta0 or 0) >= 0
        for name in {**file.thetas, **errors.thetas}:
            sound = name in file.thetas and (errors.thetas.get(name, -1) or 0) >= 0
            yield f"std_errors.thetas.{name}", sound
    if file.spread:
        yield from _spread(file, file.spread, count)
    for i, relation in enumerate(file.relations):
        known = set(relation.multipliers) <= {*file.thetas, *file.dependent}
        yield f"relations[{i}]", known and set(relation.columns) <= set(names[1:])
    yield "weights", file.weights not in names
    if file.sums:
        yield "sums.rows", 0 < file.sums.rows < 2**63
        yield "sums.names", not file.best or set(file.sums.names) <= set(file.thetas)
        yield "sums.means", len(file.sums.means) == (0 if file.best else len(file.sums.names))
    if file.best:
        yield from _best(file, file.best)


def _works(term: Term, row: Row) -> bool:
    """Trying a term on one row finds any column, length or scale that does not fit."""
    try:
        endless = isinstance(term, Power) and not 1 <= term.power <= MAX_DEGREE
        return not endless and all(0 <= code <= len(term.names()) for code, _ in term.pairs(row))
    except (LookupError, ArithmeticError, TypeError, ValueError, AttributeError):
        return False


def _spread(file: ThetasFile, spread: Spread, count: int) -> Conditions:
    yield "spread.freedom", 0 < spread.freedom < file.rows_used
    yield "spread.residual_sd", 0 <= spread.residual_sd < LARGEST_SD
    yield "spread.mean_weight", spread.mean_weight is None or spread.mean_weight > 0
    middle = spread.least_squares
    yield "spread.least_squares", middle is None or len(middle) == count + 1
    yield "spread.means", len(spread.means) == count
    yield "spread.factor", all(0 < len(row) <= count for row in spread.factor)
    yield "spread.factor", all(0 < abs(row[-1]) < math.inf for row in spread.factor)
    yield "spread.factor", all(len(a) < len(b) for a, b in pairwise(spread.factor))
    fitted = file.rows_used - spread.freedom - file.intercept
    yield "spread.factor, spread.freedom or rows_used", len(spread.factor) == fitted


def _best(file: ThetasFile, best: Best) -> Conditions:
    misses = best.misses
    yield "best.shift", best.shift is None or best.shift > 0
    yield "best.low or high", best.low <= best.high
    yield "best.drifts", best.drifts.keys() <= {c.name for c in file.features if c.is_numeric}
    yield "best.means", len(best.means) == len(file.thetas)
    for name, rising in (("estimates", misses.estimates), ("scores", misses.scores)):
        yield f"best.misses.{name}", bool(rising) and all(a < b for a, b in pairwise(rising))
    yield "best.misses.sizes", len(misses.sizes) == len(misses.estimates)
    yield "best.misses.sizes", min(misses.sizes) >= 0
    for name, table in (("below", misses.below), ("above", misses.above)):
        whole = all(len(row) == len(misses.scores) and min(row) >= 0 for row in table)
        yield f"best.misses.{name}", whole and len(table) == len(misses.estimates)
    for name, multipliers in (("noise", misses.noise), ("doubts", misses.doubts)):
        yield f"best.misses.{name}", multipliers is None or len(multipliers) == len(file.thetas) + 1
    yield "best.drift_doubt", best.drift_doubt >= 0
    yield "dependent", not file.dependent
    for i, forecast in enumerate(best.forecasts):
        yield f"best.forecasts[{i}]", _is_sound(forecast, file)


def _is_sound(forecast: Forecast, file: ThetasFile) -> bool:
    dates = {column.name: column.high for column in file.features if column.is_date}
    row = Row(dates)
    seasons = zip(forecast.seasons.terms, forecast.seasons.thetas, strict=False)
    return (
        dates.get(forecast.column) == forecast.last
        and forecast.step > 0
        and len(forecast.replaced) == len(file.thetas) + 1
        and len(forecast.seasons.terms) == len(forecast.seasons.thetas)
        and all(_works(term, row) and len(term.names()) == len(own) for term, own in seasons)
        and len(forecast.distances) == len(forecast.doubts) > 0
        and all(a < b for a, b in pairwise(forecast.distances))
        and min(*forecast.doubts, forecast.growth, forecast.most_doubt) >= 0
        and all(len(point) == 2 for point in forecast.history)
    )
