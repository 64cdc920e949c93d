import copy
import json
from pathlib import Path

import pytest
from helpers import listings, write
from hypothesis import given
from hypothesis import strategies as st

import linreg
from linreg import LinregError
from linreg.cli.report import estimates as report

# Written by the first release, and never to be rewritten: every later version must open it.
FORMAT_1 = Path(__file__).parent / "format-1/everything.json"
FIELDS = json.loads(FORMAT_1.read_text("utf-8"))
CAR = {"make": "élan", "year": 2020, "km": "50,000 km", "fuel": "diesel"}


def paths(value, path=()):
    items = value.items() if isinstance(value, dict) else enumerate(value[:1])
    for key, item in items:
        yield (*path, key)
        if isinstance(item, dict | list):
            yield from paths(item, (*path, key))


def changed(path, *value):
    fields = holder = copy.deepcopy(FIELDS)
    for key in path[:-1]:
        holder = holder[key]
    if value:
        holder[path[-1]] = value[0]
    else:
        del holder[path[-1]]
    return write(json.dumps(fields), "m.json")


def within(old, new):
    if isinstance(old, dict):
        return all(within(old[key], new[key]) for key in old)
    return (
        len(old) == len(new) and all(map(within, old, new)) if isinstance(old, list) else old == new
    )


def test_format_1_opens_whole():
    model = linreg.load(FORMAT_1)
    linreg.save(model)
    assert within(FIELDS | {"format": 4}, json.loads(Path("thetas.json").read_text("utf-8")))
    assert linreg.estimate(model, CAR)[:3] == pytest.approx([21691.681, 15653.063, 30174.783])


@pytest.mark.parametrize("options", [{}, {"degree": 3, "ridge": 2}, {"epochs": 1}])
def test_a_saved_model_loads_unchanged(options):
    model = linreg.train(listings(), **options).model
    linreg.save(model, "m.json")
    assert linreg.load("m.json") == model


@pytest.mark.parametrize("path", list(paths(FIELDS)), ids=str)
def test_a_missing_or_mistyped_field_is_refused_by_name(path):
    name = next(key for key in reversed(path) if isinstance(key, str))
    with pytest.raises(LinregError, match=r"m\.json is damaged") as error:
        linreg.load(changed(path, {"a": []} if path[-1] != "thetas" else [1]))
    assert name in str(error.value)
    if isinstance(path[-1], str):
        with pytest.raises(LinregError) as error:
            linreg.load(changed(path))
        assert name in str(error.value)


@pytest.mark.parametrize(
    ("path", "value"),
    [
        (("format",), 0), (("theta0",), float("nan")), (("theta0",), 10**400), (("epochs",), -1),
        (("rows_used",), 1), (("rows_used",), 2.5), (("ridge",), -1), (("solver",), "magic"),
        (("converged",), 1), (("centred",), None), (("features", 1, "degree"), 10**9),
        (("features", 1, "scale"), 0), (("features", 1, "low"), 1e9), (("spread", "freedom"), 0),
        (("spread", "residual_sd"), -1), (("spread", "means"), [1]), (("spread", "factor"), []),
    ],
)  # fmt: skip
def test_a_value_out_of_range_is_refused_by_name(path, value):
    with pytest.raises(LinregError, match=path[-1]):
        linreg.load(changed(path, value))


def test_a_newer_format_asks_for_an_upgrade():
    with pytest.raises(LinregError, match=r"format 5.*upgrade"):
        linreg.load(write('{"format": 5}', "m.json"))


JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=5),
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner, max_size=2)
    ),
    max_leaves=4,
)


@given(st.sampled_from(list(paths(FIELDS))), JSON)
def test_fuzz_any_value_anywhere_estimates_or_is_refused(path, value):
    try:
        model = linreg.load(changed(path, value))
        found = linreg.estimate(model, CAR)
    except LinregError:
        return
    report.one(model, found, 0.95, as_json=False)
    json.dumps(found, allow_nan=False)
    assert found.lower is None or found.lower <= found.estimate <= found.upper


@given(st.binary(max_size=30) | st.just(b"[" * 100_000))
def test_fuzz_any_bytes_are_refused(data):
    with pytest.raises(LinregError, match=r"m\.json"):
        linreg.load(write(data, "m.json"))


def test_sums_that_lack_the_target_are_refused():
    table = listings().assign(twice=lambda table: 2 * table.km)
    linreg.save(linreg.train(table, ridge=1).model, "t.json")
    fields = json.loads(Path("t.json").read_text("utf-8"))
    fields["sums"]["names"][-1] = "another"
    with pytest.raises(LinregError, match=r"sums\.names"):
        linreg.load(write(json.dumps(fields), "t.json"))
