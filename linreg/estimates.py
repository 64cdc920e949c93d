"""An estimate for every row of a table, as a DataFrame or as CSV."""

import codecs
import json
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any, BinaryIO, TypeVar

import numpy as np
import pandas as pd
import pyarrow as pa

from linreg.arrays import Floats, Mask
from linreg.cells import fold
from linreg.design import design
from linreg.export import csv_lines
from linreg.extract import Table, extract
from linreg.extract.account import Account
from linreg.extract.choose import for_model
from linreg.extract.sources import Data, Source, header_of, open_sources
from linreg.model import Model, Reading, check_level
from linreg.parallel import workers
from linreg.predict import Predictor, predictor_of
from linreg.terms import Column, Term

T = TypeVar("T")
ADDED = ("estimate", "lower", "upper")
Render = Callable[[list[pa.Array], Floats], T]  # from a block's cells, and its (3, m) estimates


@dataclass(frozen=True)
class Written:
    account: Account
    outside: Counter[str]  # rows outside the training range, by feature
    added: list[str]  # the new columns' names
    sample: pd.DataFrame | None


def estimate_table(model: Model, data: Data, level: float = 0.95, **reading: Any) -> pd.DataFrame:
    """Every row with `estimate`, `lower` and `upper` added: NaN where it cannot be estimated."""

    def read(table: Table) -> pd.DataFrame:
        names = [*header_of(table.sources).values(), *_added_names(table.sources)]
        blocks = list(_blocks(table, model, level, _as_frame, Counter()))
        return pd.concat(blocks).set_axis(names, axis=1) if blocks else pd.DataFrame()

    table, frame = _extract(model, data, Reading(**reading), None, read)
    if isinstance(data, pd.DataFrame):
        return data.assign(**{name: frame[name].to_numpy() for name in _added_names(table.sources)})
    return frame.reset_index(drop=True)


def write_estimates(
    model: Model,
    data: Data,
    out: BinaryIO,
    *,
    level: float = 0.95,
    as_json: bool = False,
    saved: bool = False,
    jobs: int | None = None,
    sample: bool = False,
    **reading: Any,
) -> Written:
    """Write CSV in the first file's own dialect, or the items of a JSON list. `out` must seek."""

    def read(table: Table) -> Written:
        out.seek(0)  # a second reading starts afresh
        out.truncate()
        first, added, outside = table.sources[0], _added_names(table.sources), Counter[str]()
        sep = first.layout.sep if first.layout and first.layout.sep in "\t;|" else ","
        marks = {table.mark(0, fold(c.name)) for c in model.features if c.levels is None}
        mark = "," if "," in marks and sep != "," else "."
        render: Render[bytes | bytearray] = (
            _as_json if as_json else partial(csv_lines, sep=sep, mark=mark)
        )
        if not as_json:
            names = [*header_of(table.sources).values(), *added]
            if saved and (first.sheet or first.encoding != "utf_8"):
                out.write(codecs.BOM_UTF8)  # it came from Excel, which needs this to show accents
            out.write(csv_lines([pa.array([name]) for name in names], [], sep, mark))
        for text in _blocks(table, model, level, render, outside):
            out.write(text[1:] if as_json and not out.tell() else text)
        rows = table.sample() if sample and table.account.used else None
        return Written(table.account, outside, added, rows)

    return _extract(model, data, Reading(**reading), jobs, read)[1]


def _extract(
    model: Model, data: Data, how: Reading, jobs: int | None, read: Callable[[Table], T]
) -> tuple[Table, T]:
    sources = open_sources(data, how, [column.name for column in model.features])
    choose = partial(for_model, columns=model.features, positive=None)
    with workers(jobs) as pool:
        table, result = extract(sources, choose, read, how.decimal, pool)
    table.account.require(rows=1, most=False)
    return table, result


def _blocks(
    table: Table, model: Model, level: float, render: Render[T], outside: Counter[str]
) -> Iterator[T]:
    check_level(level)
    predictor = predictor_of(model, level)
    work = partial(_block, features=model.features, terms=model.terms, predictor=predictor)
    header = header_of(table.sources)
    places = [{key: i for i, key in enumerate(source.keys)} for source in table.sources]
    works = [partial(work, render=render, order=[at.get(key) for key in header]) for at in places]
    for rendered, beyond in table.map_each(lambda source, _: works[source], with_cells=True):
        outside += beyond
        yield rendered


def _block(
    frame: pd.DataFrame,
    cells: list[pa.Array],
    used: Mask,
    *,
    features: list[Column],
    terms: list[Term],
    predictor: Predictor,
    render: Render[T],
    order: list[int | None],
) -> tuple[T, Counter[str]]:
    found = np.full((3, len(used)), np.nan)
    for into, values in zip(found, predictor.with_range(design(frame, terms)), strict=True):
        into[used] = values
    numeric = [column for column in features if column.levels is None]
    x = design(frame, [Term(column.name) for column in numeric]).numbers
    beyond = {
        c.name: int(((v < c.low) | (v > c.high)).sum()) for c, v in zip(numeric, x, strict=True)
    }
    aligned = [pa.repeat("", len(used)) if i is None else cells[i] for i in order]
    return render(aligned, found), Counter(beyond)


def _added_names(sources: list[Source]) -> list[str]:
    """Numbered, if the table already has columns of these names."""
    taken, names, number = header_of(sources), list(ADDED), 1
    while taken.keys() & names:
        number += 1
        names = [f"{name}_{number}" for name in ADDED]
    return names


def _as_frame(cells: list[pa.Array], found: Floats) -> pd.DataFrame:
    return pd.DataFrame(dict(enumerate([*(column.to_pandas() for column in cells), *found])))


def _as_json(cells: list[pa.Array], found: Floats) -> bytes:
    rows = np.where(np.isfinite(found), found.astype(object), np.array(None)).T.tolist()
    return "".join("," + json.dumps(dict(zip(ADDED, row, strict=True))) for row in rows).encode()
