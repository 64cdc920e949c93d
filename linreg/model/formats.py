"""What each format of the thetas file holds. A field that is not listed here is not saved."""

from typing import Any

from linreg.cells.column import Column
from linreg.errors import MAX_DEGREE
from linreg.model import Model
from linreg.model.terms.category import Category
from linreg.model.terms.curve import Curve
from linreg.model.terms.effects import Effect, Interactions
from linreg.model.terms.formula import Factor, terms_of
from linreg.model.terms.log import Log
from linreg.model.terms.power import Power
from linreg.model.terms.product import Product
from linreg.model.terms.season import Season
from linreg.model.terms.words import Words
from linreg.options import Reading

FORMAT = 2
KINDS: dict[str, Any] = {
    kind.__name__.lower(): kind
    for kind in (Power, Log, Category, Product, Curve, Words, Season, Effect, Interactions)
}
_FIRST = {
    Model: "target theta0 thetas solver epochs converged rows_used rows_dropped std_errors "
    "learning_rate ridge intercept log_target target_unit target_mean features dependent "
    "centred files reading spread",
    Column: "name levels unit decimal low high degree centre scale",
    Reading: "sep decimal encoding no_header sheet",
}
_ADDED = {
    Model: "target_low weights robust terms best",
    Column: "dates fractions",
    Reading: "dates",
}
FIELDS: dict[int, dict[Any, list[str]]] = {
    1: {kind: names.split() for kind, names in _FIRST.items()},
    2: {kind: f"{names} {_ADDED[kind]}".split() for kind, names in _FIRST.items()},
}
_WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")


def upgraded(model: Model, version: int) -> Model:
    """Format 1 had no list of terms, and read a workbook's 12% as 0.12."""
    if version == FORMAT:
        return model
    largest = 5 if any(file.name.lower().endswith(_WORKBOOKS) for file in model.files) else 1
    features, formulas = [], []
    for column in model.features:
        small = column.levels is None and column.size <= largest
        features.append(column._replace(fractions=small and not column.unit))
        degree = min(column.degree, MAX_DEGREE) if column.levels is None else 1
        formulas += [(Factor(column.name, power),) for power in range(1, degree + 1)]
    return model._replace(features=features, terms=terms_of(formulas, features))
