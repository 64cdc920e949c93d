"""Every row of a table, as it was, with an estimate added."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any, BinaryIO, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from linreg.arrays import Floats, Mask
from linreg.cells.kept import Kept
from linreg.cells.names import fold
from linreg.errors import LinregError
from linreg.estimating.ahead import rows_ahead
from linreg.estimating.one import is_unmeasured
from linreg.estimating.reading import read_for, wanted_by
from linreg.extract import (
    Account,
    Data,
    Source,
    Table,
    header_of,
    open_sources,
)
from linreg.model.predict import predictor
from linreg.model.questions import Predictor
from linreg.model.trained import Model, require_model
from linreg.options import Reading, keywords_of, reading_in, validate
from linreg.output.tables import Style, render, style_for, write
from linreg.workers import workers

ADDED = ("estimate", "lower", "upper")
TINY_MISS = 1e-8  # If the typical error is this small, estimates are written with every digit.


class Remark(NamedTuple):
    """Something odd about a row's estimate, which the report counts."""

    kind: str  # outside, unmeasured, unfamiliar or negative
    column: str = ""


class Estimated(NamedTuple):
    """What the report needs to know once a table has been estimated."""

    predictor: Predictor
    unknown: list[str]  # the features that the table lacks
    unused: list[str]  # the table's columns that the model has no use for
    account: Account
    remarks: Counter[Remark]
    names: list[str]  # of the columns, old and new
    sample: pd.DataFrame | None
    has_weights: bool


def estimate_table(
    model: Model,
    data: Data | None = None,
    level: float = 0.95,
    *,
    ahead: int | None = None,
    values: Mapping[str, Any] | None = None,
    jobs: int | None = None,
    sep: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    no_header: bool = False,
    sheet: str | int | None = None,
    dates: str | None = None,
    **misspelt: Any,
) -> pd.DataFrame:
    """Estimate the target for every row of a table, or for the next dates of every series.

    Args:
        model: A model from `train` or `load`.
        data: A DataFrame, a path, or a list of paths. A feature that it lacks is unknown.
        level: How often each range should hold.
        ahead: How many dates to forecast, in place of `data`. It needs a --best model with a date.
        values: With `ahead`, cells that select series, or that apply to every row.
        jobs: How many threads to use. By default there is one for each core.
        sep, decimal, encoding, no_header, sheet, dates: Overrides for what is otherwise found out
            from a file. See docs/reading-files.md.
        misspelt: Any other keyword is an error that lists the right ones.

    Returns:
        The rows, with `estimate`, `lower` and `upper` added. Those are NaN for a row that cannot
        be estimated. A file's own cells come as text.

    Example:
        >>> import linreg, pandas
        >>> model = linreg.train("data/data.csv").model
        >>> linreg.estimate_table(model, pandas.DataFrame({"km": [100_000]})).round()
               km  estimate   lower   upper
        0  100000    6785.0  5952.0  7618.0
    """
    reading = keywords_of(locals(), "model", "data", "level", "ahead", "values")
    require_model(model)
    if (data is None) == (ahead is None) or (values and ahead is None):
        raise LinregError("give either a table, or --ahead with any values")
    if data is None:
        data = rows_ahead(model, validate({"ahead": ahead})["ahead"], values or {})
    batches: list[Any] = []

    def keep(names: list[str], blocks: Iterable[Any], style: Style) -> None:
        batches[:] = blocks

    validate(reading, [*Reading._fields, "jobs"])
    names = estimate_rows(model, data, keep, "batches", level=level, **reading).names
    frame: pd.DataFrame = pa.Table.from_batches(batches).to_pandas().set_axis(names, axis=1)
    if not isinstance(data, pd.DataFrame):
        return frame
    added = {name: frame[name].to_numpy() for name in names[-len(ADDED) :]}
    return data.assign(**added)


def write_estimates(
    model: Model, data: Data, out: BinaryIO, as_json: bool = False, **keywords: Any
) -> Estimated:
    """Write every row with its estimate to `out`, and return an `Estimated` record of the run.

    The record has the missing features, the unused columns, and counts of the rows that were left
    out or need a warning. It does not hold the estimates.

    The format follows the path in the keyword `output`. With `as_json`, only the estimates and the
    ends of their ranges are written, as the items of a JSON list.
    """
    kind = "json" if as_json else "text"
    return estimate_rows(model, data, partial(write, out), kind, **keywords)


def estimate_rows(
    model: Model, data: Data, sink: Callable[..., None], format: str, **keywords: Any
) -> Estimated:
    """Estimate every row, pass the results to `sink`, and return an `Estimated` record of the run.

    The record has the missing features, the unused columns, and counts of the rows that were left
    out or need a warning. It does not hold the estimates.

    `sink` gets the columns' names, the rendered blocks and their style. It is called again from the
    start if the table has to be read again.
    """
    given = validate(keywords)
    reading = reading_in(given)
    features = [column.name for column in model.features]
    sources = open_sources(data, reading, features)
    header = header_of(sources)
    unknown = [name for name in features if fold(name) not in header]
    if unknown == features:
        unknown = []  # so that the reader says which columns there are
    has_a_use = [*features, model.target, model.spec.weights or "", model.spec.groups or ""]
    keys = set(map(fold, has_a_use))
    unused = [name for name in header.values() if fold(name) not in keys]

    estimator = predictor(model, given.get("level", 0.95), absent=unknown)
    known = [column for column in estimator.model.features if column.name not in unknown]
    model = estimator.model.with_schema(features=known)
    names = columns_out(sources, ADDED)

    def read(table: Table) -> tuple[Counter[Remark], Account]:
        style = style_of(table, model, given.get("output"), format)
        remarks = Counter[Remark]()

        def blocks(results: Iterable[Any]) -> Iterator[Any]:
            for (block, own_remarks), _ in results:
                remarks.update(own_remarks)
                yield block

        work = partial(_estimate_block, predictor=estimator, style=style)
        _, account = table.scan(
            work, lambda done: sink(names, blocks(done), style), with_cells=True
        )
        return remarks, account

    with workers(given.get("jobs")) as pool:
        table, remarks = read_for(wanted_by(model, sources), sources, read, reading, pool)
        table.account.require(rows=1, majority=False)
        sample = table.sample() if given.get("plot") else None
    has_weights = bool(table.choice.weights)
    return Estimated(estimator, unknown, unused, table.account, remarks, names, sample, has_weights)


def columns_out(sources: list[Source], added: Sequence[str]) -> list[str]:
    """Return the output's column names: the table's own, a blank for each side note, then those
    `added`.

    The added names get a number, as in estimate_2, if any of them is taken.
    """
    header = header_of(sources)
    new = list(added)
    number = 1
    while header.keys() & new:
        number += 1
        new = [f"{name}_{number}" for name in added]
    notes = [""] * max(source.side_fields for source in sources)
    return [*header.values(), *notes, *new]


def style_of(table: Table, model: Model, path: str | None, format: str = "text") -> Style:
    """Return the `Style` for writing to `path`: its format, separator, decimal mark and decimals.

    The format is the one that the path's ending asks for, or else `format`. The separator and the
    decimal mark follow the first input file, except that a .tsv path gets tabs, and a separator
    other than a tab, semicolon or bar becomes a comma.
    """
    first = table.sources[0]
    used = {fold(column.name): column for column in table.choice.used}
    marks = {table.mark(0, key) for key, column in used.items() if column.is_numeric}
    from_excel = first.sheet or first.encoding != "utf_8"
    sep = first.layout.sep if first.layout else ","
    style = Style(
        format,
        sep=sep if sep in "\t;|" else ",",
        mark="," if "," in marks else ".",
        byte_order_mark=bool(from_excel and path and path != "-"),
        decimals=_decimals(model),
        own_columns=len(columns_out(table.sources, added=())),
    )
    return style_for(path, style)


def _decimals(model: Model) -> int | None:
    """Return how many decimals estimates are written with, or None for every digit.

    There are at least two, and enough to show a ten-thousandth of the residual standard deviation.
    A log model uses its lowest target instead, and any other model without that deviation uses its
    mean.
    """
    size = abs(model.schema.target_mean)
    if model.equation.logged:
        size = model.schema.target_low or size
    elif model.spread:
        size = max(model.spread.residual_sd, size / 1e5)  # a perfect fit has no miss
    if size <= TINY_MISS:
        return None
    return max(2, 4 - math.floor(math.log10(size)))


def render_rows(found: Floats, cells: list[Kept], used: Mask, style: Style) -> Any:
    """Return a block's own `cells` and then the `found` columns, encoded for `write`.

    The style's format decides the form: bytes of CSV lines for text, a list of columns for xlsx or
    Parquet, bytes of JSON objects with only the new columns for json, or else a pyarrow record
    batch.

    `found` has the shape (new columns, used rows). Rows that are not `used` get empty cells there.
    """
    numbers = found
    if not used.all():
        numbers = np.full((len(found), len(used)), np.nan)
        numbers[:, used] = found
    return render(cells, numbers, style)


def _estimate_block(
    frame: pd.DataFrame, cells: list[Kept], used: Mask, predictor: Predictor, style: Style
) -> tuple[Any, Counter[Remark]]:
    """Return a block of rows with estimates and ranges added, and a count of rows for each warning.

    The block is encoded for `write` in the style's format, such as bytes of CSV lines. The warnings
    are of a negative estimate, unfamiliar text, a value outside the training range, and a date
    further ahead than any backtest reached.
    """
    model = predictor.model
    rows = predictor.rows_of(frame)
    found = predictor.estimate(rows)
    odd = {Remark("negative"): found[0] < 0}
    for name, is_new in model.unfamiliar_in(rows).items():
        odd[Remark("unfamiliar", name)] = is_new
    for column in model.features:
        odd[Remark("outside", column.name)] = model.is_outside(column, rows)
        odd[Remark("unmeasured", column.name)] = is_unmeasured(model, column, rows)
    remarks = Counter({remark: int(np.count_nonzero(flags)) for remark, flags in odd.items()})
    return render_rows(found, cells, used, style), remarks
