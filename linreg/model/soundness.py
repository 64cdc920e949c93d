"""What must hold of a model that was read from a file, so that no estimate can crash on it."""

import re
from collections.abc import Iterator
from itertools import pairwise

from linreg.cells.dates import ORDERS
from linreg.errors import MAX_DEGREE
from linreg.model import Best, Model, Spread
from linreg.model.terms import Term, names_of
from linreg.model.terms.power import Power, centred_powers
from linreg.model.terms.row import Row
from linreg.options import SOLVERS

Conditions = Iterator[tuple[str, bool]]  # a field's name, and whether it is sound


def conditions(model: Model) -> Conditions:
    count = len(model.thetas)
    yield "target", bool(model.target)
    yield "solver", model.solver in SOLVERS
    yield "rows_used", 2 <= model.rows_used < 2**63
    for field in ("epochs", "rows_dropped", "ridge"):
        yield field, getattr(model, field) >= 0
    yield "learning_rate", model.learning_rate is None or model.learning_rate > 0
    names = [model.target, *(column.name for column in model.features)]
    yield "features", len(set(names)) == len(names) > 1
    for i, column in enumerate(model.features):
        yield f"features[{i}].levels", column.levels != []
        yield f"features[{i}].decimal", column.decimal in (".", ",")
        yield f"features[{i}].low or high", column.low <= column.high
        yield f"features[{i}].degree", 1 <= column.degree <= MAX_DEGREE
        yield f"features[{i}].scale", column.scale > 0
        days = column.dates in ORDERS and column.size < 7e5
        yield f"features[{i}].dates", column.dates is None or days
    row = Row({c.name: c.levels[0] if c.levels else c.high for c in model.features})
    for i, term in enumerate(model.terms):
        yield f"terms[{i}]", _works(term, row)
    for name in sorted({*names_of(model.terms)} ^ {*model.thetas, *model.dependent}):
        yield f"thetas.{name}", False
    yield "thetas", count > 0
    centred = model.centred
    yield "centred", len(centred) == count + 1 if centred else not centred_powers(model.terms)
    yield "files", not any(re.search("[\0\ud800-\udc7f]", f.name + f.path) for f in model.files)
    yield "reading.decimal", model.reading.decimal in (None, ".", ",")
    if errors := model.std_errors:
        yield "std_errors.theta0", (errors.theta0 or 0) >= 0
        for name in {**model.thetas, **errors.thetas}:
            sound = name in model.thetas and errors.thetas.get(name, -1) >= 0
            yield f"std_errors.thetas.{name}", sound
    if model.spread:
        yield from _spread(model, model.spread, count)
    if model.best:
        yield from _best(model, model.best)


def _works(term: Term, row: Row) -> bool:
    """Trying a term on one row finds any column, length or scale that does not fit."""
    try:
        endless = isinstance(term, Power) and not 1 <= term.power <= MAX_DEGREE
        return not endless and all(0 <= code <= len(term.names()) for code, _ in term.pairs(row))
    except (LookupError, ArithmeticError, TypeError, ValueError, AttributeError):
        return False


def _spread(model: Model, spread: Spread, count: int) -> Conditions:
    yield "spread.freedom", 0 < spread.freedom < model.rows_used
    yield "spread.residual_sd", spread.residual_sd >= 0
    middle = spread.least_squares
    yield "spread.least_squares", middle is None or len(middle) == count + 1
    yield "spread.means", len(spread.means) == count
    yield "spread.factor", all(0 < len(row) <= count for row in spread.factor)
    fitted = model.rows_used - spread.freedom - model.intercept
    yield "spread.factor, spread.freedom or rows_used", len(spread.factor) == fitted


def _best(model: Model, best: Best) -> Conditions:
    misses = best.misses
    yield "best.shift", best.shift is None or best.shift > 0
    yield "best.low or high", best.low <= best.high
    yield "best.drifts", best.drifts.keys() <= {c.name for c in model.features if c.dates}
    yield "best.means", len(best.means) == len(model.thetas)
    for name, rising in (("estimates", misses.estimates), ("scores", misses.scores)):
        yield f"best.misses.{name}", bool(rising) and all(a < b for a, b in pairwise(rising))
    yield "best.misses.sizes", len(misses.sizes) == len(misses.estimates)
    yield "best.misses", len(misses.below) == len(misses.above) == len(misses.scores)
    yield "best.misses", min(misses.sizes + misses.below + misses.above) >= 0
