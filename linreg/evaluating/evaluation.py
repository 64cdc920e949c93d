"""Score models on a table: as they are, cross-validated, and on the latest rows.

One model is the simplest case of several, which share each pass over the table and its folds.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import permutations
from typing import Any, overload

from linreg.cells.column import Column
from linreg.cells.names import fold
from linreg.errors import MAX_MODELS, LinregError, listing
from linreg.estimating.reading import read_for, wanted_by
from linreg.evaluating import latest
from linreg.evaluating.coverage import LEVEL
from linreg.evaluating.cross_validation import refitting, score, sums_folds_together
from linreg.evaluating.first_pass import Entrant, Findings, ScoringPass
from linreg.evaluating.held_out import material_of
from linreg.evaluating.misses import write_misses
from linreg.evaluating.performance import Contest, Estimator, Performance
from linreg.evaluating.results import Comparison, Evaluation
from linreg.evaluating.shared_rows import View, shared_choice
from linreg.evaluating.training_files import (
    changed_files,
    is_training_table,
    trained_on,
    training_paths,
    training_table,
)
from linreg.extract import Choice, Data, Source, Table, locate, open_sources
from linreg.metrics import bias, scores_of
from linreg.model.folds import MOST_FOLDS, Folds, folds_of
from linreg.model.predict import predictor
from linreg.model.trained import Model, require_model
from linreg.options import Path, Reading, keywords_of, reading_in, validate
from linreg.output.tables import check_destination
from linreg.plain import noise
from linreg.workers import Workers, workers

KEYWORDS = ["cv", "seed", "jobs", "scheduler", "output", "plot", *Reading._fields]


@overload
def evaluate(
    model: Model, data: Data | None = None, cv: int | None = None, seed: int = 0, **keywords: Any
) -> Evaluation: ...
@overload
def evaluate(
    model: Sequence[Model],
    data: Data | None = None,
    cv: int | None = None,
    seed: int = 0,
    **keywords: Any,
) -> Comparison: ...
def evaluate(
    model: Model | Sequence[Model],
    data: Data | None = None,
    cv: int | None = None,
    seed: int = 0,
    *,
    jobs: int | None = None,
    scheduler: str | None = None,
    output: Path | None = None,
    plot: bool = False,
    sep: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    no_header: bool = False,
    sheet: str | int | None = None,
    dates: str | None = None,
    **misspelt: Any,
) -> Evaluation | Comparison:
    """Score a model, or compare several on the same rows and folds.

    Args:
        model: A model from `train` or `load`, or a list of up to eight that have one target.
        data: A DataFrame, a path, or a list of paths. By default it is the training files.
        cv: The number of folds, or 0 for none. By default only the training files have folds.
        seed: The seed for the folds.
        jobs: How many threads to use. By default there is one for each core.
        scheduler: The address of a Dask cluster to run on.
        output: A path to write each row to, with its held-out estimate and its miss.
        plot: Whether to keep the sample of rows that a plot needs.
        sep, decimal, encoding, no_header, sheet, dates: Overrides for what is otherwise found out
            from a file. See docs/reading-files.md.
        misspelt: Any other keyword is an error that lists the right ones.

    Returns:
        For one model, its `scores`, the `cross_validated` ones, those of `guessing_the_mean`, and
        the other fields that `evaluate.py --json` prints. For a list, a comparison whose `models`
        are those evaluations, each with its `mae_difference` from the first.

    Example:
        >>> import linreg
        >>> line = linreg.train("data/data.csv").model
        >>> round(linreg.evaluate(line).cross_validated.mae)
        317
        >>> curve = linreg.train("data/data.csv", degree=2).model
        >>> linreg.evaluate([line, curve]).rows
        30
    """
    given = validate(keywords_of(locals(), "model", "data"), KEYWORDS)
    is_a_list = isinstance(model, list | tuple)
    models: list[Any] = list(model) if isinstance(model, list | tuple) else [model]
    _check_comparable(models, given)
    data = training_table(models) if data is None else data
    if "output" in given:
        check_destination(given["output"], [*locate(data), *training_paths(models[0])])
    with workers(given.get("jobs"), given.get("scheduler")) as pool:
        comparison = Evaluator(models, data, given, pool).run()
    return comparison if is_a_list else comparison.models[0]


def _check_comparable(models: list[Model], given: dict[str, Any]) -> None:
    """Raise LinregError unless these are up to eight models with one target, unit and column of
    groups.
    """
    if not 1 <= len(models) <= MAX_MODELS:
        raise LinregError(f"give from 1 to {MAX_MODELS} models, not {len(models)}")
    for model in models:
        require_model(model)
    targets = {fold(model.target): model.target for model in models}
    units = {model.schema.target_unit for model in models} - {""}
    groups = sorted({model.spec.groups for model in models if model.spec.groups})
    kinds = {"targets": list(targets.values()), "units": sorted(units), "groups": groups}
    for what, names in kinds.items():
        if len(names) > 1:
            raise LinregError(f"models with different {what} cannot be compared: {listing(names)}")
    if len(models) > 1 and "output" in given:
        raise LinregError("-o takes one model: for several, --thetas writes their thetas")


class Evaluator:
    """Scores some models on one table. `given` has the validated keywords of `evaluate`."""

    def __init__(
        self, models: list[Model], data: Data, given: dict[str, Any], pool: Workers
    ) -> None:
        self.models = models
        self.given = given
        self.pool = pool
        self.seed = given.get("seed", 0)
        self.on_training_file = [is_training_table(model, data) for model in models]
        trained_here = [
            m for m, is_own in zip(models, self.on_training_file, strict=True) if is_own
        ]
        reading = trained_here[0].origin.reading if trained_here else Reading()
        overrides = {name: value for name, value in reading_in(given)._asdict().items() if value}
        self.reading = reading._replace(**overrides)
        features = [column.name for model in models for column in model.features]
        self.sources = open_sources(data, self.reading, [*features, models[0].target])

        cv = given.get("cv")
        ways = list(map(refitting, models))
        self.wants_folds = all(self.on_training_file) if cv is None else cv > 0
        usual_folds = min(way.usual_folds for way in ways)
        self.folds = int(min(cv or usual_folds, *(way.most_folds for way in ways)))
        # Longer tables get folds only on request.
        self.most_rows = min(way.most_rows for way in ways)
        if cv or "output" in given:
            self.most_rows = math.inf

    def run(self) -> Comparison:
        """Return the comparison that holds every model's scores, after writing any table that -o
        asks for.
        """
        changed = [
            changed_files(model) if is_own else []
            for model, is_own in zip(self.models, self.on_training_file, strict=True)
        ]
        wanted, views = shared_choice(
            list(map(self._wanted, self.models, self.on_training_file, changed))
        )
        read = partial(read_for, wanted, self.sources, reading=self.reading, pool=self.pool)
        first_pass = self._first_pass(wanted, views)
        table, first = read(first_pass)
        table.account.require(rows=1, majority=len(self.models) == 1)
        results = self._as_they_are(table, first, changed)

        # Each later way of holding rows out is a better basis for the comparison than the last.
        basis = "scores"
        places = list(range(len(results)))
        contest = first.contest
        fits = self._fits(table, first_pass, first, results) if self.wants_folds else {}
        if fits:
            basis = "cross_validated"
            places = list(fits)
            contest = score(table.map, list(fits.values()), first_pass.target, first_pass.cluster)
            for place, found in zip(places, contest.each, strict=True):
                _note_held_out(results[place], found)
                results[place].cross_validated = scores_of(found.residuals, self.models[place].edf)
            draw = partial(Table.scan_for_sample, rows=latest.DATED_ROWS, seed=self.seed)
            read_whole = partial(read, draw, every_column=True)
            on_latest = latest.scores(table, first_pass.entrants, first.sample, read_whole)
            if on_latest:
                basis = "latest"
                places, contest, repeating = on_latest
                for place, found in zip(places, contest.each, strict=True):
                    results[place].latest = scores_of(found.residuals, self.models[place].edf)
                    results[place].latest_repeating = scores_of(repeating.residuals, terms=0)
                    results[place].latest_coverage = found.coverage
        if "output" in self.given:
            [model] = self.models
            write_misses(table, model, fits.get(0) or predictor(model, LEVEL), self.given["output"])
        return _compared(results, basis, places, contest, first_pass.cluster)

    def _wanted(self, model: Model, on_training_file: bool, changed: list[str]) -> Choice:
        """Return the columns that one model needs from the table, and the checks that its rows must
        pass.
        """
        refitted = on_training_file or self.wants_folds
        wanted = wanted_by(model, self.sources, scored=True, refitted=refitted)
        groups = model.group_only_column
        if groups and not refitted and len(self.models) > 1 and _all_have(self.sources, groups):
            wanted = wanted._replace(used=[Column(groups, "text"), *wanted.used])
        if on_training_file and not changed and model.date_limits:
            from linreg.best.stray_dates import Stray

            strays = [Stray(name, *ends) for name, ends in model.origin.date_limits.items()]
            wanted = wanted._replace(row_checks=[*strays, *wanted.row_checks])
        return wanted

    def _first_pass(self, wanted: Choice, views: list[View]) -> ScoringPass:
        """Return a callable that reads a table once to score the models. It is not run here.

        If cross-validation is wanted, it also gathers a sample of rows and, where it can, each
        fold's sufficient statistics.
        """
        names = {fold(column.name): column.name for column in wanted.used}
        named = (fold(model.spec.groups or "") for model in self.models)
        groups = next((names[key] for key in named if key in names), None)
        # A column that a view changes cannot say which fold a row is in.
        viewed = {fold(column.name) for view in views for column in view.numbers}
        is_uneven = any(view.numbers or view.names for view in views)
        hashed = tuple(name for key, name in names.items() if key not in viewed and is_uneven)
        if groups and fold(groups) in viewed:
            raise LinregError(f"{groups} cannot be both one model's groups and another's number")
        split = Folds(self.folds, self.seed, groups, columns=hashed)

        entrants = []
        for model, view, is_own in zip(self.models, views, self.on_training_file, strict=True):
            is_likely = model.equation.rows_used <= self.most_rows and self.folds <= MOST_FOLDS
            sums_folds = self.wants_folds and is_likely and not refitting(model).sample_rows
            sums_folds = sums_folds and sums_folds_together(model, self.folds)
            estimator = view.before(predictor(model, level=None if is_own else LEVEL))
            entrants.append(Entrant(model, view, estimator, sums_folds))
        first_pass = ScoringPass(entrants, wanted.used[-1].name, groups, split)
        if not self.wants_folds:
            return first_pass
        rows = max(refitting(model).sample_rows for model in self.models)
        if latest.date_of(self.models, wanted.used):
            rows = rows or latest.DATED_ROWS
        noise_rows = noise.sample_rows(len(wanted.used))
        return replace(first_pass, sample_rows=rows or noise_rows, may_thin=not rows)

    def _as_they_are(
        self, table: Table, first: Findings, changed: list[list[str]]
    ) -> list[Evaluation]:
        """Return an evaluation of each model as it was trained, without
        any cross-validation yet.
        """
        has_seen = trained_on(self.models, self.sources)
        is_drawn = self.given.get("plot") and len(self.models) == 1
        results = []
        for i, found in enumerate(first.contest.each):
            result = Evaluation(
                table.account,
                scores=scores_of(found.residuals, self.models[i].edf),
                guessing_the_mean=scores_of(first.guessing_the_mean[i], terms=0),
                worst=found.worst,
                on_training_file=self.on_training_file[i],
                trained_on=has_seen[i],
                changed=changed[i],
                sample=table.sample() if is_drawn else None,
            )
            if not result.on_training_file:
                _note_held_out(result, found)
            results.append(result)
        return results

    def _fits(
        self, table: Table, first_pass: ScoringPass, first: Findings, results: list[Evaluation]
    ) -> dict[int, Estimator]:
        """Return, by each model's index, a function that estimates rows from fits without their
        folds.

        A model that cannot be cross-validated is left out, and the reason is written into its
        result.
        """
        split = None
        if table.account.used <= self.most_rows:
            split = self._split(table, first_pass.likely_split)
        is_as_summed = table.rows is None and split == first_pass.likely_split
        fits = {}
        for i, (model, view, *_) in enumerate(first_pass.entrants):
            if model.stopped_short:
                results[i].why_no_folds = "training stopped short of the optimum"
            elif not split:
                results[i].why_no_folds = "over a million rows: ask for it with --cv 10"
            else:
                summaries = first.summaries[i] if is_as_summed else {}
                material = material_of(table, view, first.sample, summaries)
                held_out = refitting(model).held_out
                fit = held_out(material, model, split, split.count) if split.count > 1 else None
                if fit:
                    fits[i] = view.before(fit)
                    results[i].folds = split.count
                else:
                    results[i].why_no_folds = "too few rows to fit the folds"
        return fits

    def _split(self, table: Table, likely: Folds) -> Folds:
        """Return the assignment of rows to folds, now that the table's length and duplicates are
        known.
        """
        first = table.first_block()
        hashed = first[list(likely.columns)] if likely.columns else first
        count = min(likely.count, table.account.used)
        split = folds_of(hashed, table.rows is not None, count, self.seed, likely.groups)
        return replace(split, columns=likely.columns)


def _all_have(sources: list[Source], name: str) -> bool:
    return all(fold(name) in source.keys for source in sources)


def _note_held_out(result: Evaluation, found: Performance) -> None:
    """Set the result's worst rows, coverage and bias from a performance on held-out rows."""
    result.worst = found.worst
    result.coverage = found.coverage
    result.short_fifth = found.hits.short_fifth()
    result.bias = bias(found.residuals)


def _compared(
    results: list[Evaluation], basis: str, places: list[int], contest: Contest, cluster: str | None
) -> Comparison:
    """Return the comparison of the models, with the difference in MAE between each pair.

    `contest` has the errors of the models at these `places` in `results`. `basis` names the kind of
    scores that it measured.
    """
    held_out = [place for place in places if basis != "scores" or not results[place].trained_on]
    differences = {}
    for a, b in permutations(held_out, 2):
        assert contest.pairs
        difference = contest.pairs.difference(places.index(a), places.index(b))
        if difference:
            differences[a, b] = difference
        if difference and b == 0:
            results[a].mae_difference, results[a].mae_difference_error, _ = difference
    return Comparison(results, basis, held_out, differences, cluster)
