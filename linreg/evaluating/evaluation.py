"""Score a model: on a table, against guessing the mean, and on rows held out of training."""

import os
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from linreg.errors import LinregError, listing
from linreg.estimating.tables import ADDED, columns_out, read_for, rendered, style_of
from linreg.evaluating.cross_validation import LEVEL, Estimator, refitting, score_held_out
from linreg.evaluating.latest import score_latest
from linreg.evaluating.performance import Miss, Performance, performance
from linreg.extract import LINES_IN_SOURCE, Account, Data, Table, fingerprint, locate, open_sources
from linreg.metrics import Residuals, Scores, bias, residuals_of, scores_of
from linreg.model.folds import folds_of
from linreg.model.predict import Predictor, predictor
from linreg.model.trained import Model
from linreg.options import Reading, validate
from linreg.output.files import replacing
from linreg.output.tables import Style, check_destination, write
from linreg.workers import workers


@dataclass(frozen=True)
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
    bias: float | None = None  # in percent, likewise
    latest: Scores | None = None  # on the latest rows, from a fit on the earlier ones
    latest_repeating: Scores | None = None  # on those rows, by repeating the last season
    latest_coverage: float | None = None


def evaluate(
    model: Model, data: Data | None = None, cv: int | None = None, seed: int = 0, **keywords: Any
) -> Evaluation:
    """Score on `data`, or on the training file. There, or given `cv` folds, cross-validate too."""
    known = ["cv", "seed", "jobs", "scheduler", "output", "plot", *Reading._fields]
    given = validate({"cv": cv, "seed": seed, **keywords}, known)
    trained_on, cv, output = training_paths(model), given.get("cv"), given.get("output")
    if data is None and not (trained_on and all(map(os.path.exists, trained_on))):
        gone = listing(trained_on, most=3) or "a pipe or a DataFrame"
        raise LinregError(f"the training table ({gone}) cannot be read again: give one with -f")
    data = trained_on if data is None else data
    paths = sorted(map(os.path.realpath, locate(data)))
    same = bool(paths) and paths == sorted(map(os.path.realpath, trained_on))
    if output:
        check_destination(output, [*locate(data), *trained_on])
    overrides = {key: given[key] for key in Reading._fields if given.get(key)}
    reading = (model.origin.reading if same else Reading())._replace(**overrides)
    sources = open_sources(data, reading, [*(c.name for c in model.features), model.target])

    with workers(given.get("jobs"), given.get("scheduler")) as pool:
        score = partial(_score, model=model, level=None if same else LEVEL)
        refitted = same or bool(cv)
        table, (own, guesses) = read_for(model, sources, score, reading, pool, True, refitted)
        table.account.require(rows=1)
        result = Evaluation(
            table.account,
            _scores(own, model),
            scores_of(guesses, terms=0),
            _worst(own),
            same,
            changed_files(model) if same else [],
            table.sample() if given.get("plot") else None,
        )
        if not same:  # then the model never saw these rows
            result = replace(result, coverage=own.coverage, bias=bias(own.residuals))
        estimator: Estimator | None = None
        if model.stopped_short and (cv or (cv is None and same)):
            result = replace(result, why_no_folds="training stopped short of the optimum")
        elif cv is None and same and table.account.used > refitting(model).most_rows and not output:
            result = replace(result, why_no_folds="over a million rows: ask for it with --cv 10")
        elif cv or (cv is None and same):
            result, estimator = _cross_validated(result, table, model, cv, given.get("seed", 0))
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


def _cross_validated(
    result: Evaluation, table: Table, model: Model, cv: int | None, seed: int
) -> tuple[Evaluation, Estimator | None]:
    way = refitting(model)
    count = int(min(cv or way.usual_folds, way.most_folds, table.account.used))
    split = folds_of(table.first_block(), table.rows is not None, count, seed, model.spec.groups)
    estimator = way.held_out(table, model, split, split.count) if split.count > 1 else None
    if not estimator:
        return replace(result, why_no_folds="too few rows to fit the folds"), None
    own = score_held_out(table, model.target, estimator)
    result = replace(
        result,
        worst=_worst(own),
        folds=split.count,
        cross_validated=_scores(own, model),
        coverage=own.coverage,
        bias=bias(own.residuals),
    )
    latest = score_latest(table, model)
    if latest:
        result = replace(
            result,
            latest=_scores(latest.model, model),
            latest_repeating=scores_of(latest.repeating.residuals, terms=0),
            latest_coverage=latest.model.coverage,
        )
    return result, estimator


def _score(
    table: Table, model: Model, level: float | None
) -> tuple[tuple[Performance, Residuals], Account]:
    def combine(blocks: Iterable[Any]) -> tuple[Performance, Residuals]:
        own, guesses = Performance(), Residuals()
        for (part, guess), start in blocks:
            own, guesses = own + part.shifted(start), guesses + guess
        return own, guesses

    return table.scan(partial(_score_block, predictor=predictor(model, level)), combine)


def _score_block(frame: pd.DataFrame, predictor: Predictor) -> tuple[Performance, Residuals]:
    actual, mean = frame[predictor.model.target], predictor.model.schema.target_mean
    return performance(actual, predictor(frame)), residuals_of(actual.to_numpy(), mean)


def _scores(found: Performance, model: Model) -> Scores:
    return scores_of(found.residuals, model.edf)


def _worst(found: Performance) -> tuple[Miss, ...]:
    return tuple(Miss(*divmod(at, LINES_IN_SOURCE), y, guess) for at, y, guess in found.worst)


def _write(table: Table, model: Model, estimator: Estimator, path: str) -> None:
    style = style_of(table, model, path)
    work = partial(_with_miss, estimator=estimator, target=model.target, style=style)
    with replacing(path) as out:
        write(
            out,
            columns_out(table.sources, [*ADDED, "miss", "miss_percent"]),
            table.map(work, True),
            style,
        )


def _with_miss(
    frame: pd.DataFrame, cells: Any, used: Any, estimator: Estimator, target: str, style: Style
) -> Any:
    found = estimator(frame)
    miss = frame[target].to_numpy() - found[0]
    with np.errstate(all="ignore"):
        percent = 100 * miss / abs(found[0])
    return rendered(np.vstack([found, miss, percent]), cells, used, style)
