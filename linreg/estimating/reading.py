"""Read a table by the columns that a trained model needs, to estimate its rows or score them."""

from collections.abc import Callable
from functools import partial
from typing import Any

from linreg.cells.column import Column
from linreg.cells.names import fold
from linreg.extract import Account, Choice, Source, Table, doubting_encodings, extract, for_model
from linreg.model.estimable import Unseen
from linreg.model.terms.log import Log
from linreg.model.trained import Model
from linreg.options import Reading
from linreg.workers import Workers


def wanted_by(
    model: Model, sources: list[Source], scored: bool = False, refitted: bool = False
) -> Choice:
    """Return the columns that a trained model needs, and the checks that a row must pass.

    To be `scored`, it needs the target too; and to be `refitted`, any groups and weights.
    """
    columns = list(model.features)
    optional = [column.name for column in columns if model.takes_blanks]
    positive = [term.column for term in model.terms if isinstance(term, Log)]
    if refitted and model.group_only_column:
        columns.append(Column(model.group_only_column, "text"))
    weights = model.spec.weights if refitted else _weights_in(model, sources)
    if weights:
        columns.append(Column(weights))
        positive.append(weights)
        if not refitted:
            optional.append(weights)
    if scored:
        columns.append(model.target_column)
        if model.spec.log_target:
            positive.append(model.target)
    return Choice(
        columns,
        target=model.target if scored else None,
        weights=weights,
        row_checks=[Unseen(relation, model.terms) for relation in model.relations],
        positive=positive,
        optional=optional,
    )


def read_for(
    wanted: Choice,
    sources: list[Source],
    read: Callable[[Table], tuple[Any, Account]],
    reading: Reading,
    pool: Workers,
    every_column: bool = False,
) -> tuple[Table, Any]:
    """Return the table, read by the `wanted` columns, and what `read` found in it."""
    choose = partial(for_model, wanted=wanted, dates=reading.dates, every_column=every_column)
    with doubting_encodings(sources):
        return extract(sources, choose, read, pool)


def _weights_in(model: Model, sources: list[Source]) -> str | None:
    """Return the name of the column of weights if ranges use it and every file has it, or else
    None.
    """
    weights = model.range_weights
    return weights if weights and all(fold(weights) in source.keys for source in sources) else None
