"""Score a model: on a table, against guessing the mean, and on rows held out of training."""

import os
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import pandas as pd

from linreg.cross_validation import cross_validate
from linreg.design import design
from linreg.errors import LinregError
from linreg.extract import Table, extract
from linreg.extract.account import Account
from linreg.extract.choose import for_model
from linreg.extract.sources import Data, fingerprint, locate, open_sources
from linreg.marks import Marks, Miss, added, marked
from linreg.metrics import Errors, Scores, errors_of, scores_of
from linreg.model import Model, Reading
from linreg.parallel import workers
from linreg.predict import Predictor, predictor_of
from linreg.summary import EMPTY, Summary, merge, summarise
from linreg.terms import Column, Term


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
    with_log_target: Scores | None = None  # cross-validated, where that is clearly better


def evaluate(
    model: Model,
    data: Data | None = None,
    *,
    cv: int | None = None,
    seed: int = 0,
    jobs: int | None = None,
    scheduler: str | None = None,
    sample: bool = False,
    **reading: Any,
) -> Evaluation:
    """Score on `data`, or on the training file. There, or given `cv` folds, cross-validate too."""
    if cv is not None and (cv < 0 or cv == 1):
        raise LinregError(f"--cv must be 2 or more folds, or 0 for none, not {cv}")
    if not 0 <= seed < 2**64:
        raise LinregError(f"--seed must be a whole number from 0 up, not {seed}")
    trained_on = training_paths(model)
    if data is None and not (trained_on and all(map(os.path.isfile, trained_on))):
        gone = ", ".join(trained_on) or "a pipe or a DataFrame"
        raise LinregError(f"the training table ({gone}) cannot be read again: give one with -f")
    data = trained_on if data is None else data
    given = [] if isinstance(data, pd.DataFrame) else sorted(map(os.path.realpath, locate(data)))
    same = bool(given) and given == sorted(map(os.path.realpath, trained_on))
    overrides = {key: value for key, value in reading.items() if value}
    how = (model.reading if same else Reading())._replace(**overrides)

    columns = [*model.features, Column(model.target, unit=model.target_unit)]
    sources = open_sources(data, how, [column.name for column in columns])
    positive = model.target if model.log_target else None
    choose = partial(for_model, columns=columns, positive=positive)
    with workers(jobs, scheduler) as pool:
        table, (target, marks, guesses) = extract(
            sources, choose, partial(_score, model=model), how.decimal, pool
        )
        table.account.require(rows=1)
        variation = float(target.cross[0, 0]) if target.low[0] < target.high[0] else 0.0
        scores = partial(scores_of, variation=variation, terms=len(model.thetas))
        files = zip(model.files, trained_on, strict=True)
        changed = [
            file.name for file, path in files if same and fingerprint(path) != file.fingerprint
        ]
        result = Evaluation(
            table.account,
            scores(marks.errors),
            scores_of(guesses, variation, terms=0),
            marks.worst,
            same,
            changed,
            table.sample() if sample else None,
        )
        if cv is None and same and target.rows > 1_000_000:
            return replace(result, why_no_folds="over a million rows: ask for it with --cv 10")
        folds = min(target.rows, 10 * same if cv is None else cv)
        if not folds:
            return result
        try_log = not model.log_target and float(target.low[0]) > 0
        held_out = cross_validate(table, model, folds, seed, try_log)
    if not held_out:
        return replace(result, why_no_folds="too few rows to fit the folds")
    own, logged = held_out[0], held_out[-1].errors
    better = logged.absolute < 0.9 * own.errors.absolute and logged.squared < own.errors.squared
    return replace(
        result,
        worst=own.worst,
        folds=folds,
        cross_validated=scores(own.errors),
        coverage=own.inside / own.ranged if own.ranged else None,
        with_log_target=scores(logged) if better else None,
    )


def training_paths(model: Model) -> list[str]:
    """Where the files were or, if the project has moved, where their typed names now lead."""
    moved = [os.path.isfile(file.name) and not os.path.isfile(file.path) for file in model.files]
    return [file.name if gone else file.path for file, gone in zip(model.files, moved, strict=True)]


def _score(table: Table, model: Model) -> tuple[Summary, Marks, Errors]:
    predictor = predictor_of(model)
    work = partial(
        _score_block,
        terms=model.terms,
        predictor=predictor,
        target=model.target,
        mean=model.target_mean,
    )
    target, marks, guesses = EMPTY, Marks(), Errors()
    for summary, block_marks, block_guesses in table.map(work):
        target, guesses = merge(target, summary), guesses + block_guesses
        marks = added(marks, block_marks, table.account)
    return target, marks, guesses


def _score_block(
    frame: pd.DataFrame, terms: list[Term], predictor: Predictor, target: str, mean: float
) -> tuple[Summary, Marks, Errors]:
    actual = design(frame, [Term(target)])
    marks = marked(frame, actual.numbers[0], predictor.estimates(design(frame, terms)))
    return summarise(actual), marks, errors_of(actual.numbers[0], mean)
