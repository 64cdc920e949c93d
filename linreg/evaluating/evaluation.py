"""Score a model: on a table, against guessing the mean, and on rows held out of training."""

import math
import os
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from linreg.cells.arrays import Mask
from linreg.cells.kept import Kept
from linreg.errors import LinregError, listing
from linreg.estimating.tables import ADDED, columns_out, read_for, render_rows, style_of
from linreg.evaluating import latest
from linreg.evaluating.coverage import LEVEL, Fifth
from linreg.evaluating.cross_validation import (
    Estimator,
    refitting,
    score_held_out,
    sums_folds_together,
)
from linreg.evaluating.first_pass import Findings, FirstPass
from linreg.evaluating.performance import Miss, Performance
from linreg.extract import Account, Data, Table, fingerprint, locate, open_sources
from linreg.metrics import Scores, bias, scores_of
from linreg.model.folds import MOST_FOLDS, Folds, folds_of
from linreg.model.predict import predictor
from linreg.model.stray_dates import Stray
from linreg.model.trained import Model, require_model
from linreg.options import Reading, validate
from linreg.output.files import replacing
from linreg.output.tables import Style, check_destination, write
from linreg.plain import noise
from linreg.workers import workers

KEYWORDS = ["cv", "seed", "jobs", "scheduler", "output", "plot", *Reading._fields]


@dataclass(frozen=True, repr=False)
class Evaluation:
    account: Account
    scores: Scores
    guessing_the_mean: Scores
    worst: tuple[Miss, ...]
    on_training_file: bool
    changed: list[str]  # training files, since training
    sample: pd.DataFrame | None
    folds: int = 0
    cross_validated: Scores | None = None
    why_no_folds: str | None = None
    coverage: float | None = None  # of the 95% range, on held-out rows
    short_fifth: Fifth | None = None  # of those rows, if the range clearly fell short in one
    bias: float | None = None  # in percent, likewise
    latest: Scores | None = None  # on the latest rows, from a fit on the earlier ones
    latest_repeating: Scores | None = None  # on those rows, by repeating the last season
    latest_coverage: float | None = None

    def __repr__(self) -> str:
        names = ("scores", "cross_validated", "latest")
        shown = [f"{name}: {getattr(self, name).brief}" for name in names if getattr(self, name)]
        return f"<Evaluation on {self.account.used:,} rows. {'. '.join(shown)}>"


def evaluate(
    model: Model, data: Data | None = None, cv: int | None = None, seed: int = 0, **keywords: Any
) -> Evaluation:
    """Score on `data`, or on the training file. There, or given `cv` folds, cross-validate too."""
    require_model(model)
    given = validate({"cv": cv, "seed": seed, **keywords}, KEYWORDS)
    cv = given.get("cv")
    seed = given.get("seed", 0)
    output = given.get("output")
    data = _training_table(model) if data is None else data
    on_training_file = _is_training_table(model, data)
    if output:
        check_destination(output, [*locate(data), *training_paths(model)])
    overrides = {key: given[key] for key in Reading._fields if given.get(key)}
    reading = model.origin.reading if on_training_file else Reading()
    reading = reading._replace(**overrides)
    likely_names = [*(column.name for column in model.features), model.target]
    sources = open_sources(data, reading, likely_names)

    way = refitting(model)
    wants_folds = on_training_file if cv is None else cv > 0
    count = int(min(cv or way.usual_folds, way.most_folds))
    first_pass = FirstPass(predictor(model, level=None if on_training_file else LEVEL))
    most_rows = math.inf if cv or output else way.most_rows
    if wants_folds:
        first_pass = _gathering_for_folds(first_pass, model, count, seed, most_rows)

    with workers(given.get("jobs"), given.get("scheduler")) as pool:
        refitted = on_training_file or wants_folds
        changed = changed_files(model) if on_training_file else []
        limits = model.origin.date_limits if on_training_file and not changed else {}
        checks = [Stray(name, *ends) for name, ends in limits.items()]
        read = partial(
            read_for,
            model,
            sources,
            reading=reading,
            pool=pool,
            scored=True,
            refitted=refitted,
            checks=checks,
        )
        table, first = read(first_pass)
        table.account.require(rows=1)
        result = Evaluation(
            table.account,
            scores=_scores(first.model, model),
            guessing_the_mean=scores_of(first.guessing_the_mean, terms=0),
            worst=first.model.worst,
            on_training_file=on_training_file,
            changed=changed,
            sample=table.sample() if given.get("plot") else None,
        )
        if not on_training_file:  # then the model never saw these rows
            result = _with_held_out(result, first.model)

        estimator: Estimator | None = None
        if wants_folds and model.stopped_short:
            result = replace(result, why_no_folds="training stopped short of the optimum")
        elif wants_folds and table.account.used > most_rows:
            result = replace(result, why_no_folds="over a million rows: ask for it with --cv 10")
        elif wants_folds:
            result, estimator = _cross_validate(result, table, model, first, count, seed)
        if estimator:
            draw = partial(Table.scan_for_sample, rows=latest.DATED_ROWS, seed=seed)
            on_latest = latest.scores(table, model, first, partial(read, draw, every_column=True))
            result = _with_latest(result, model, *on_latest) if on_latest else result
        if output:
            _write(table, model, estimator or predictor(model, LEVEL), output)
    return result


def training_paths(model: Model) -> list[str]:
    """Where the files were or, if the project has moved, where their typed names now lead."""
    paths = []
    for file in model.origin.files:
        has_moved = os.path.exists(file.name) and not os.path.exists(file.path)
        paths.append(file.name if has_moved else file.path)
    return paths


def changed_files(model: Model) -> list[str]:
    files = zip(model.origin.files, training_paths(model), strict=True)
    return [file.name for file, path in files if fingerprint(path) != file.fingerprint]


def _training_table(model: Model) -> list[str]:
    paths = training_paths(model)
    if not paths or not all(map(os.path.exists, paths)):
        gone = listing(paths, most=3) or "a pipe or a DataFrame"
        raise LinregError(f"the training table ({gone}) cannot be read again: give one with -f")
    return paths


def _is_training_table(model: Model, data: Data) -> bool:
    paths = set(map(os.path.realpath, locate(data)))
    return bool(paths) and paths == set(map(os.path.realpath, training_paths(model)))


def _gathering_for_folds(
    first_pass: FirstPass, model: Model, count: int, seed: int, most_rows: float
) -> FirstPass:
    sample_rows = refitting(model).sample_rows
    split = None
    is_likely = model.equation.rows_used <= most_rows and count <= MOST_FOLDS
    if is_likely and not sample_rows and sums_folds_together(model, count):
        split = Folds(count, seed, model.spec.groups)
    if latest.date_of(model):
        sample_rows = sample_rows or latest.DATED_ROWS
    if sample_rows:
        return FirstPass(first_pass.predictor, sample_rows, split)
    noise_rows = noise.sample_rows(len(model.features))
    return FirstPass(first_pass.predictor, noise_rows, split, may_thin=True)


def _cross_validate(
    result: Evaluation, table: Table, model: Model, first: Findings, count: int, seed: int
) -> tuple[Evaluation, Estimator | None]:
    count = min(count, table.account.used)
    is_whole = table.rows is not None
    split = folds_of(table.first_block(), is_whole, count, seed, model.spec.groups)
    if not is_whole and split == first.split:
        split = first.split  # the same object, which says that its summaries can be used
    held_out = refitting(model).held_out
    estimator = held_out(table, model, first, split, split.count) if split.count > 1 else None
    if not estimator:
        return replace(result, why_no_folds="too few rows to fit the folds"), None

    shuffled = score_held_out(table, model.target, estimator)
    result = _with_held_out(result, shuffled)
    return replace(result, folds=split.count, cross_validated=_scores(shuffled, model)), estimator


def _with_latest(
    result: Evaluation, model: Model, own: Performance, repeating: Performance
) -> Evaluation:
    return replace(
        result,
        latest=_scores(own, model),
        latest_repeating=scores_of(repeating.residuals, terms=0),
        latest_coverage=own.coverage,
    )


def _with_held_out(result: Evaluation, found: Performance) -> Evaluation:
    return replace(
        result,
        worst=found.worst,
        coverage=found.coverage,
        short_fifth=found.hits.short_fifth(),
        bias=bias(found.residuals),
    )


def _scores(found: Performance, model: Model) -> Scores:
    return scores_of(found.residuals, model.edf)


def _write(table: Table, model: Model, estimator: Estimator, path: str) -> None:
    style = style_of(table, model, path)
    names = columns_out(table.sources, [*ADDED, "miss", "miss_percent"])
    work = partial(_with_misses, estimator=estimator, target=model.target, style=style)
    with replacing(path) as out:
        write(out, names, table.map(work, with_cells=True), style)


@np.errstate(all="ignore")  # an estimate of 0 has no percentage
def _with_misses(
    frame: pd.DataFrame,
    cells: list[Kept],
    used: Mask,
    estimator: Estimator,
    target: str,
    style: Style,
) -> Any:
    estimate, lower, upper = estimator(frame)
    miss = frame[target].to_numpy() - estimate
    added = np.array([estimate, lower, upper, miss, 100 * miss / abs(estimate)])
    return render_rows(added, cells, used, style)
