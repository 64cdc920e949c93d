"""Whatever the bytes: a right answer or our own error."""

import csv
import io

import numpy as np
import pandas as pd
import pytest
from helpers import fit
from hypothesis import given
from hypothesis import strategies as st

import linreg
from linreg.cli.report import evaluation, training
from linreg.estimating.tables import write_estimates
from linreg.extract.files.records import fields, last_record_end, records

PARTS = [*',,,;\t| ""\n\n\n\r.-#$é\0', *"0123456789", "km", "price", "Total", "1e9", "\r\n", "sep="]
SOUP = st.lists(st.sampled_from(PARTS), max_size=60).map("".join)
CELL = st.sampled_from(
    ["1", "2", "3", "5", "7.5", "0", "-4", "1,5", "", "a", "b", "Total", "9 km", '"']
)
GRID = st.builds(
    lambda rows, width: "\n".join(";".join(row[:width]) for row in rows),
    st.lists(st.lists(CELL, min_size=4, max_size=4), max_size=14),
    st.integers(1, 4),
)
STRAYS = ["", "?", "ask", "n/a", "#DIV/0!", "inf", "1-2", "é"]
OPTIONS = st.sampled_from(
    [{}, {"degree": 3}, {"ridge": "auto"}, {"ridge": 1}, {"log_target": True}, {"intercept": False},
     {"no_header": True}, {"solver": "minibatch", "epochs": 2}]
)  # fmt: skip


@given(
    st.sampled_from(["", "km,price\n", "km;price\n1;2\n2;5\n4;6\n", "a;b;price\n"]),
    SOUP.map(str.encode) | GRID.map(str.encode) | st.binary(max_size=40),
    st.sampled_from([16, 10**6]),
    OPTIONS,
)
def test_any_file_trains_or_is_refused(block_size, start, rest, size, options):
    block_size(size)
    try:
        trained = fit(start.encode() + rest, jobs=1, **options)
    except linreg.LinregError:
        return
    training.report(trained, "thetas.json", None, as_json=False, all_thetas=False)
    linreg.save(trained.model)
    model = linreg.load()
    assert model == trained.model
    assert np.isfinite([model.theta0, *model.thetas.values()]).all()
    try:
        evaluation.report(model, linreg.evaluate(model, jobs=1), None, as_json=False)
        write_estimates(model, "t.csv", io.BytesIO(), jobs=1)
    except linreg.LinregError:
        return


@given(st.data(), st.sampled_from([64, 10**6]), OPTIONS | st.just({"best": True}))
def test_fuzz_a_sound_table_with_stray_cells_always_trains(block_size, data, size, options):
    """Unlike random bytes, every one of these reaches the assertions."""
    block_size(size)
    random = np.random.default_rng(data.draw(st.integers(0, 10**6)))
    rows = [[*map(str, random.integers(1, 9000, 3))] for _ in range(30)]
    strays = st.tuples(st.integers(0, 29), st.integers(0, 2), st.sampled_from(STRAYS))
    for row, column, cell in data.draw(st.lists(strays, max_size=4)):
        rows[row][column] = cell
    text = "a;b;price\n" * ("no_header" not in options) + "\n".join(map(";".join, rows))
    trained = fit(text, jobs=1, **options)
    needed = slice(2, 3) if "best" in options else slice(3)
    whole = sum(all(map(str.isdigit, row[needed])) for row in rows)
    assert (trained.model.rows_used, trained.model.rows_dropped) == (whole, 30 - whole)
    training.report(trained, "thetas.json", None, as_json=False, all_thetas=False)
    linreg.save(trained.model)
    assert linreg.load() == trained.model
    table = linreg.estimate_table(trained.model, "t.csv", no_header="no_header" in options)
    table = table.rename(columns={"col3": "price"})
    assert table.iloc[:, :3].to_numpy().tolist() == rows
    misses = (table.estimate - pd.to_numeric(table.price.where(table.price.str.isdigit()))).dropna()
    assert linreg.evaluate(trained.model, cv=0).scores.mae == pytest.approx(misses.abs().mean())


@given(st.lists(st.sampled_from([*',,"""\n\ra', "\r\n"]), max_size=30).map("".join))
def test_records_and_fields_agree_with_the_standard_library(text):
    want = list(csv.reader(io.StringIO(text + "z", newline="")))
    assert [fields(record, ",") for record in records(text + "z", ",")] == [r or [""] for r in want]


@given(
    st.lists(st.lists(st.text('a,"\n\r', max_size=4), min_size=2, max_size=3), max_size=6),
    st.data(),
)
def test_a_cut_falls_on_the_last_record_end(rows, data):
    csv.writer(text := io.StringIO()).writerows(rows)
    ends = np.cumsum([0, *map(len, records(text.getvalue(), ","))])
    place = data.draw(st.integers(0, int(ends[-1])))
    assert last_record_end(text.getvalue()[:place].encode(), ",") == pytest.approx(
        ends[ends <= place][-1]
    )
