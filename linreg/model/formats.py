"""The fields of the thetas file in each format, and conversion between them and a model."""

import math
from importlib import import_module
from typing import Any, NamedTuple

from linreg.cells.column import Column, Kind
from linreg.cells.notations import Notation
from linreg.errors import MAX_DEGREE
from linreg.model.plain_model import PlainModel
from linreg.model.records import (
    Equation,
    Origin,
    Relation,
    Run,
    Schema,
    Specification,
    Spread,
    StdErrors,
    Sums,
    Test,
    TrainingFile,
)
from linreg.model.terms import Term
from linreg.model.trained import Draft, Model
from linreg.options import Reading

FORMAT = 4
# Each kind of term, and its module. One estimate imports only those that it needs.
KINDS = {
    **{kind: f"model.terms.{kind}" for kind in ("power", "log", "category", "product")},
    **{kind: f"best.terms.{kind}" for kind in ("curve", "line", "codes", "words", "season")},
    **dict.fromkeys(("effect", "interactions"), "best.terms.effects"),
}
_WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")


class ThetasFile(NamedTuple):
    """docs/thetas-file.md explains the fields. Those with defaults came after format 1."""

    target: str
    theta0: float
    thetas: dict[str, float]
    solver: str
    epochs: int
    converged: bool
    rows_used: int
    rows_dropped: int
    std_errors: StdErrors | None
    learning_rate: float | None
    ridge: float
    intercept: bool
    log_target: bool
    target_unit: str
    target_mean: float
    features: list[Column]
    dependent: list[str]
    centred: list[float] | None
    files: list[TrainingFile]
    reading: Reading
    spread: Spread | None
    target_low: float | None = None
    weights: str | None = None
    robust: bool = False
    terms: list[Term] = []  # noqa: RUF012
    best: Any = None  # a record of --best's, whose type is imported only if it is there
    log_asked: bool = False
    seed: int = 0
    sums: Sums | None = None
    groups: str | None = None
    tests: dict[str, Test] = {}  # noqa: RUF012
    relations: list[Relation] = []  # noqa: RUF012
    date_limits: dict[str, list[float]] = {}  # noqa: RUF012
    equal_noise: bool = True  # as it was for every file before format 4
    costs: list[list[float]] = []  # noqa: RUF012
    target_notation: Notation = ""
    target_codes: list[float] = []  # noqa: RUF012


# The format that first had each field. The others were there from the start, or `reshaped` makes
# them from older ones.
_SINCE: dict[str, dict[str, int]] = {
    "ThetasFile": {
        "target_low": 2, "weights": 2, "robust": 2, "terms": 2, "best": 2,
        "sums": 3, "groups": 3, "tests": 3, "relations": 3,
        "date_limits": 4, "equal_noise": 4, "costs": 4, "target_notation": 4, "target_codes": 4,
    },
    "Spread": {"mean_weight": 3, "noise": 4},
    "Column": {"dates": 2, "fractions": 2, "kind": 3, "century": 3,
               "language": 4, "notation": 4, "high_codes": 4},
    "Reading": {"dates": 2},
    "Best": {
        "most_smearing": 3, "drift_doubt": 3, "drift_stops": 3, "learnt_blanks": 3,
        "learnt_strangers": 3, "forecasts": 3,
        "bare_forecast": 4,
    },
    "StdErrors": {"freedom": 4},
    "Curve": {"signed": 4},
    "Misses": {"noise": 3, "doubts": 3, "largest": 3, "floor": 3, "ceiling": 3},
}  # fmt: skip


def term_class(kind: str) -> Any:
    """Return the class for a kind of term, as the file names it, importing only its own module."""
    module = import_module(f"linreg.{KINDS[kind]}")
    return getattr(module, kind.title())


def fields_in(record: Any, version: int = FORMAT) -> list[str]:
    """Return the names of the fields that a file of this format `version` has for this type of
    record.
    """
    since = _SINCE.get(record.__name__, {})
    return [name for name in record._fields if since.get(name, 1) <= version]


def to_file(model: Model) -> ThetasFile:
    """Return the model's fields, laid out flat as the file has them."""
    return ThetasFile(*(getattr(model, name) for name in ThetasFile._fields))


def to_model(file: ThetasFile) -> Model:
    """Return the plain or --best model that has this file's fields."""

    def record(kind: Any, **renamed: Any) -> Any:
        """Return a record of this kind, gathered from the file's flat fields."""
        fields = file._asdict() | renamed
        return kind(*(fields[name] for name in kind._fields))

    spec = record(Specification, log_target=file.log_asked)
    draft = Draft(spec, record(Schema))
    equation = record(Equation, logged=file.log_target)
    model: Model
    if file.best:
        from linreg.best.model.trained import BestModel

        model = BestModel(draft, equation, file.best)
    else:
        model = PlainModel(draft, equation).replace(
            spread=file.spread, std_errors=file.std_errors, tests=file.tests
        )
    return model.replace(
        run=record(Run), origin=record(Origin), sums=file.sums, relations=file.relations
    )


def reshaped(fields: dict[str, Any], version: int) -> dict[str, Any]:
    """Return a file's parsed JSON, with each field moved to its place and shape in the latest
    format.
    """
    if version == FORMAT:
        return fields
    best = fields.get("best") if version > 1 else None
    if version == 3:
        if isinstance(best, dict) and isinstance(best.get("forecasts"), list):
            best["forecasts"] = list(map(_forecast_of_format_3, best["forecasts"]))
        return fields
    if not isinstance(best, dict):
        return fields | {"log_asked": fields.get("log_target"), "seed": 0}
    misses = best.get("misses")
    if isinstance(misses, dict) and isinstance(misses.get("estimates"), list):
        for side in ("below", "above"):  # one shape served every estimate
            misses[side] = [misses.get(side)] * len(misses["estimates"])
    return fields | {"log_asked": best.get("log_asked"), "seed": best.get("seed")}


def _forecast_of_format_3(old: Any) -> Any:
    """Return the JSON of a format-3 forecast, converted to a forecast of one series.

    Damaged JSON is returned unchanged, so that the later checks can name the fault.
    """
    try:
        seasons = old["seasons"]
        periods = [term["period"] for term in seasons["terms"]]
        series = old | {"labels": [], "level": seasons["start"], "seasons": seasons["thetas"]}
        series["history_days"] = [day for day, _ in old["history"]]
        series["history_means"] = [mean for _, mean in old["history"]]
    except (LookupError, TypeError, ValueError):
        return old
    unnamed: dict[str, Any] = {"names": [], "attributes": [], "clocks": {}, "hours": []}
    return old | unnamed | {"periods": periods, "series": [series]}


def upgraded(file: ThetasFile, version: int) -> ThetasFile:
    """Return the file with the fields that its older format lacked, set so that its estimates do
    not change.
    """
    if version < 3:
        features = [column._replace(kind=_kind_of(column, file)) for column in file.features]
        best = file.best and _best_of_format_2(file, file.best)
        file = file._replace(features=features, best=best)
    return _from_format_1(file) if version == 1 else file


def _best_of_format_2(file: ThetasFile, best: Any) -> Any:
    """Return a format-2 file's `best` record, set to behave as it did.

    Such a model gave medians, took no cell as unknown, and stopped a range only at 0.
    """
    floor = None
    if not file.log_target and (file.target_low or 0) >= 0:
        shift = best.shift or 0
        floor = math.log(shift) if shift > 0 else 0.0  # a target of 0, on the scale of the fit
    names = [column.name for column in file.features]
    return best._replace(
        misses=best.misses._replace(floor=floor),
        most_smearing=0.0,
        drift_doubt=0.25,
        drift_stops=False,
        learnt_blanks=names,
        learnt_strangers=names,
    )


def _kind_of(column: Column, file: ThetasFile) -> Kind:
    """Return the kind of a column from a file that is too old to record it."""
    if column.levels is None:
        return "date" if column.dates else "number"
    return "text" if file.best else "category"


def _from_format_1(file: ThetasFile) -> ThetasFile:
    """Return a format-1 file with its list of terms rebuilt, and its columns of fractions marked.

    That format had no list of terms, and read a workbook's 12% as 0.12.
    """
    from linreg.model.terms.formula import Factor, terms_of

    from_workbook = any(source.name.lower().endswith(_WORKBOOKS) for source in file.files)
    largest_fraction = 5 if from_workbook else 1  # a workbook's percentages may run to 500%
    features = []
    formulas = []
    for column in file.features:
        small = column.is_numeric and column.size <= largest_fraction
        features.append(column._replace(fractions=small and not column.unit))
        # The degree has not been checked yet, and a damaged one could be huge.
        degree = min(column.degree, MAX_DEGREE) if column.is_numeric else 1
        for power in range(1, degree + 1):
            formulas.append((Factor(column.name, power),))
    return file._replace(features=features, terms=terms_of(formulas, features))
