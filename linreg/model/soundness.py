"""What must hold of a model that was read from a file, so that no estimate can crash on it."""

import math
from collections.abc import Iterable, Iterator
from itertools import pairwise

from linreg.cells.column import Column
from linreg.cells.dates import END_DAY, FIRST_DAY, ORDERS
from linreg.cells.months import is_language
from linreg.errors import MAX_DEGREE
from linreg.model.formats import ThetasFile
from linreg.model.records import Spread
from linreg.model.terms import Term, names_of
from linreg.model.terms.goal import Goal
from linreg.model.terms.power import Power, centred_powers
from linreg.model.terms.row import Row
from linreg.options import SOLVERS

LARGEST_SD = 1e140  # past anything that training takes, and short of overflowing when squared
TOO_MANY_ROWS = 2**63  # for numpy's integers
Conditions = Iterator[tuple[str, bool]]  # a field's name, and whether it is sound


def conditions(file: ThetasFile) -> Conditions:
    """Yield the name of each field of a thetas file, and whether it is sound.

    Callers must stop at the first that fails, because each check may rely on those before it.
    """
    count = len(file.thetas)
    yield "target", bool(file.target)
    yield "solver", file.solver in SOLVERS
    yield "rows_used", 2 <= file.rows_used < TOO_MANY_ROWS
    for field in ("epochs", "rows_dropped", "ridge"):
        yield field, getattr(file, field) >= 0
    yield "learning_rate", file.learning_rate is None or file.learning_rate > 0

    yield "costs", all(len(pair) == 2 and min(pair) >= 0 for pair in file.costs)

    features = [column.name for column in file.features]
    columns = {file.target, *features}
    yield "features", bool(features) and len(columns) == len(features) + 1  # no name comes twice
    for i, column in enumerate(file.features):
        for field, sound in _column(column):
            yield f"features[{i}].{field}", sound

    row = Row({column.name: "" if column.is_text else column.high for column in file.features})
    for i, term in enumerate(file.terms):
        yield f"terms[{i}]", _works(term, row)
    theta_names = {*file.thetas, *file.dependent}
    unmatched = theta_names.symmetric_difference(names_of(file.terms))
    for name in sorted(unmatched):
        yield f"thetas.{name}", False
    yield "thetas", count > 0
    if file.centred:
        yield "centred", len(file.centred) == count + 1
    else:
        yield "centred", not centred_powers(file.terms)

    for source in file.files:
        yield "files", _could_be_a_path(source.name + source.path)
    yield "reading.decimal", file.reading.decimal in (None, ".", ",")
    dates = {column.name for column in file.features if column.is_date}
    for name, limits in file.date_limits.items():
        yield "date_limits", name in dates and len(limits) == 2
    errors = file.std_errors
    if errors:
        yield "std_errors.freedom", errors.freedom is None or 0 < errors.freedom < file.rows_used
        yield "std_errors.theta0", (errors.theta0 or 0) >= 0
        for name in file.thetas | errors.thetas:
            in_both = name in file.thetas and name in errors.thetas
            yield f"std_errors.thetas.{name}", in_both and (errors.thetas[name] or 0) >= 0
    if file.spread:
        yield from _spread(file, file.spread, count)
    for i, relation in enumerate(file.relations):
        yield f"relations[{i}]", theta_names.issuperset(relation.multipliers)
        yield f"relations[{i}]", set(relation.columns) <= set(features)
    yield "weights", file.weights not in columns
    if file.sums:
        yield "sums.rows", 0 < file.sums.rows < TOO_MANY_ROWS
        if file.best:
            yield "sums.names", set(file.sums.names) <= set(file.thetas)
            yield "sums.means", not file.sums.means
        else:
            yield "sums.names", Goal(file.target, file.log_asked).label in file.sums.names
            yield "sums.means", len(file.sums.means) == len(file.sums.names)


def _column(column: Column) -> Conditions:
    """Yield the name of each field of a feature, and whether it is sound."""
    yield "levels", (column.levels is not None) == column.is_text
    yield "levels", column.kind != "category" or bool(column.levels)
    yield "kind", column.is_date == bool(column.dates)
    yield "decimal", column.decimal in (".", ",")
    yield "low or high", column.low <= column.high
    yield "degree", 1 <= column.degree <= MAX_DEGREE
    yield "language", is_language(column.language)
    yield "scale", column.scale > 0
    if column.dates is not None:
        yield "dates", column.dates in ORDERS and column.low >= FIRST_DAY and column.high < END_DAY


def _works(term: Term, row: Row) -> bool:
    """Return whether a term can be worked out on this row, which a wrong column, length or scale
    prevents.
    """
    try:
        if isinstance(term, Power) and not 1 <= term.power <= MAX_DEGREE:
            return False  # a huge power would take for ever to try
        return all(0 <= code <= len(term.names()) for code, _ in term.pairs(row))
    except (LookupError, ArithmeticError, TypeError, ValueError, AttributeError):
        return False


def rises(values: Iterable[float]) -> bool:
    """Return whether each value is greater than the one before."""
    return all(a < b for a, b in pairwise(values))


def _spread(file: ThetasFile, spread: Spread, count: int) -> Conditions:
    """Yield the name of each field that a plain model's range needs, and whether it is sound."""
    yield "spread.freedom", 0 < spread.freedom < file.rows_used
    yield "spread.residual_sd", 0 <= spread.residual_sd < LARGEST_SD
    yield "spread.mean_weight", spread.mean_weight is None or spread.mean_weight > 0
    if spread.noise:
        estimates, factors = spread.noise
        yield "spread.noise.estimates", len(estimates) == len(factors) > 1 and rises(estimates)
        yield "spread.noise.factors", all(0 < factor < LARGEST_SD for factor in factors)
    middle = spread.least_squares
    yield "spread.least_squares", middle is None or len(middle) == count + 1
    yield "spread.means", len(spread.means) == count
    # The factor is a triangle, and each row ends in a pivot that is divided by.
    for row in spread.factor:
        yield "spread.factor", 0 < len(row) <= count
        yield "spread.factor", 0 < abs(row[-1]) < math.inf
    yield "spread.factor", rises(map(len, spread.factor))
    fitted = file.rows_used - spread.freedom - file.intercept
    yield "spread.factor, spread.freedom or rows_used", len(spread.factor) == fitted


def _could_be_a_path(text: str) -> bool:
    try:
        return b"\0" not in text.encode(errors="surrogateescape")
    except UnicodeEncodeError:
        return False
