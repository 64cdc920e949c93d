"""Every row of a table, as it was, with an estimate added."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any, BinaryIO

import numpy as np
import pandas as pd
import pyarrow as pa

from linreg.cells.arrays import Floats, Mask
from linreg.cells.column import Column
from linreg.cells.kept import Kept
from linreg.cells.names import fold
from linreg.estimating.one import is_outside, is_unmeasured
from linreg.extract import (
    Account,
    Choice,
    Data,
    Source,
    Table,
    doubting_encodings,
    extract,
    for_model,
    header_of,
    open_sources,
)
from linreg.model.estimable import Unseen
from linreg.model.predict import Predictor, predictor
from linreg.model.terms.log import Log
from linreg.model.trained import Model
from linreg.options import Reading, validate
from linreg.output.tables import Style, render, style_for, write
from linreg.workers import Workers, workers

ADDED = ("estimate", "lower", "upper")
Remarks = Counter[tuple[str, str]]  # rows, by what is odd about them and in which column


@dataclass(frozen=True)
class Estimated:
    predictor: Predictor
    unknown: list[str]  # the features that the table lacks
    account: Account
    remarks: Remarks
    names: list[str]  # of the columns, old and new
    sample: pd.DataFrame | None
    has_weights: bool


def estimate_table(model: Model, data: Data, level: float = 0.95, **reading: Any) -> pd.DataFrame:
    """Every row with `estimate`, `lower` and `upper` added: NaN where it cannot be estimated."""
    batches: list[Any] = []

    def keep(names: list[str], blocks: Iterable[Any], style: Style) -> None:
        batches[:] = blocks

    validate(reading, [*Reading._fields, "jobs"])
    names = estimate_rows(model, data, keep, "batches", level=level, **reading).names
    frame: pd.DataFrame = pa.Table.from_batches(batches).to_pandas().set_axis(names, axis=1)
    if isinstance(data, pd.DataFrame):
        return data.assign(**{name: frame[name].to_numpy() for name in names[-3:]})
    return frame


def write_estimates(
    model: Model, data: Data, out: BinaryIO, as_json: bool = False, **keywords: Any
) -> Estimated:
    """In the format of the path `output`; or as the items of a JSON list."""
    kind = "json" if as_json else "text"
    return estimate_rows(model, data, partial(write, out), kind, **keywords)


def estimate_rows(
    model: Model, data: Data, sink: Callable[..., None], format: str, **keywords: Any
) -> Estimated:
    given = validate(keywords)
    reading = Reading(**{key: given[key] for key in Reading._fields if key in given})
    sources = open_sources(data, reading, [column.name for column in model.features])
    header = header_of(sources)
    unknown = [column.name for column in model.features if fold(column.name) not in header]
    if len(unknown) == len(model.features):
        unknown = []  # so that the reader says which columns there are
    estimator = predictor(model, given.get("level", 0.95), absent=unknown)
    model = estimator.model
    known = [column for column in model.features if column.name not in unknown]
    names = columns_out(sources, ADDED)

    def read(table: Table) -> tuple[Remarks, Account]:
        style = style_of(table, model, given.get("output"), format)
        work = partial(_estimated, predictor=estimator, style=style)
        remarks = Remarks()

        def noted(results: Iterable[tuple[tuple[Any, Remarks], int]]) -> Iterator[Any]:
            for (block, own), _ in results:
                remarks.update(own)
                yield block

        account = table.scan(work, lambda blocks: sink(names, noted(blocks), style), True)[1]
        return remarks, account

    with workers(given.get("jobs")) as pool:
        table, remarks = read_for(model.with_schema(features=known), sources, read, reading, pool)
        table.account.require(rows=1, most=False)
        sample = table.sample() if given.get("plot") else None
    return Estimated(
        estimator, unknown, table.account, remarks, names, sample, bool(table.choice.weights)
    )


def read_for(
    model: Model,
    sources: list[Source],
    read: Callable[[Table], tuple[Any, Account]],
    reading: Reading,
    pool: Workers,
    scored: bool = False,
    refitted: bool = False,
) -> tuple[Table, Any]:
    """Read a table by a trained model's columns.

    To be `scored`, it needs the target too; and to be `refitted`, any groups and weights.
    """
    columns = list(model.features)
    optional = [column.name for column in columns if model.takes_blanks]
    positive = [term.column for term in model.terms if isinstance(term, Log)]
    if refitted and model.unseen_groups:
        columns.append(Column(model.unseen_groups, "text"))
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
    wanted = Choice(
        columns,
        target=model.target if scored else None,
        weights=weights,
        row_checks=[Unseen(relation, model.terms) for relation in model.relations],
        positive=positive,
        optional=optional,
    )
    choose = partial(for_model, wanted=wanted, dates=reading.dates)
    with doubting_encodings(sources):
        return extract(sources, choose, read, pool)


def _weights_in(model: Model, sources: list[Source]) -> str | None:
    """The column that sizes each row's range, if every file has it."""
    weights = model.range_weights
    return weights if weights and all(fold(weights) in source.keys for source in sources) else None


def columns_out(sources: list[Source], added: Iterable[str]) -> list[str]:
    """The table's columns, those of any side notes, and the new ones: numbered, if need be."""
    taken, names, number = header_of(sources), list(added), 1
    while taken.keys() & names:
        number += 1
        names = [f"{name}_{number}" for name in added]
    return [*taken.values(), *[""] * max(source.notes for source in sources), *names]


def style_of(table: Table, model: Model, path: str | None, format: str = "text") -> Style:
    """The first file's own dialect, and decimals down to a ten-thousandth of the usual miss."""
    first = table.sources[0]
    sep = first.layout.sep if first.layout and first.layout.sep in "\t;|" else ","
    marks = {table.mark(0, fold(c.name)) for c in table.choice.used if c.is_numeric}
    from_excel = bool(path and path != "-" and (first.sheet or first.encoding != "utf_8"))
    size = abs((model.equation.logged and model.schema.target_low) or model.schema.target_mean)
    if model.spread and not model.equation.logged:
        size = max(model.spread.residual_sd, size / 1e5)
    decimals = max(2, 4 - math.floor(math.log10(size))) if size > 1e-8 else None
    mark = "," if "," in marks else "."
    units = {fold(column.name): column.unit for column in table.choice.used}
    shown_units = [units.get(key, "") for key in header_of(table.sources)]
    shown_units += [""] * max(source.notes for source in table.sources)
    return style_for(path, Style(format, sep, mark, from_excel, decimals, shown_units))


def render_rows(found: Floats, cells: list[Kept], used: Mask, style: Style) -> Any:
    """A block's rows, with these numbers for the ones that were used."""
    numbers = found
    if not used.all():
        numbers = np.full((len(found), len(used)), np.nan)
        numbers[:, used] = found
    return render(cells, numbers, style)


def _estimated(
    frame: pd.DataFrame, cells: list[Kept], used: Mask, predictor: Predictor, style: Style
) -> tuple[Any, Remarks]:
    model = predictor.model
    rows = predictor.rows_of(frame)
    found = predictor.estimate(rows)
    odd = {("unfamiliar", name): is_new for name, is_new in model.unfamiliar_in(rows).items()}
    for column in model.features:
        odd["outside", column.name] = is_outside(column, rows)
        odd["unmeasured", column.name] = is_unmeasured(model, column, rows)
    odd["negative", ""] = found[0] < 0
    remarks = Remarks({remark: int(np.count_nonzero(flags)) for remark, flags in odd.items()})
    return render_rows(found, cells, used, style), remarks
