"""Training, in five steps: extract, normalise, descend, denormalise, score."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

from linreg import metrics
from linreg.cells.names import full_name
from linreg.denormalise import denormalise
from linreg.extract import (
    Data,
    Source,
    doubting_encodings,
    extract,
    fingerprint,
    header_of,
    locate,
    open_sources,
)
from linreg.gradient_descent import descend
from linreg.model.least_squares import with_thetas
from linreg.model.solution import exact
from linreg.model.terms.formula import parse_formulas
from linreg.model.thetas_file import dumps
from linreg.model.trained import Model, Origin, TrainingFile, require_model
from linreg.normalise import normalise
from linreg.options import Options, Path, training_options
from linreg.output.files import replacing
from linreg.plain.descent import check_descent, plan_descent, record_path, stand_in
from linreg.plain.outcome import Diverged, PlainTraining, examine
from linreg.plain.preparing import Request, first_pass, prepare
from linreg.plain.refinement import optimum
from linreg.plain.shuffle import descend_by_rows, weighted
from linreg.workers import Workers, workers

if TYPE_CHECKING:
    from linreg.best.training import BestTraining


def train(data: Data, **keywords: Any) -> "PlainTraining | BestTraining":
    """Fit a DataFrame, a path or paths. The keywords are the fields of Options and Reading."""
    options = training_options(keywords)
    if options.output:
        from linreg.output.tables import check_destination, write_thetas

        check_destination(options.output, locate(data))
    training: PlainTraining | BestTraining
    likely_names = [options.target or "price", *options.features]
    sources = open_sources(data, options.reading, likely_names)
    options = _with_full_names(options, list(header_of(sources).values()))
    if options.best:  # imported before --jobs is applied, since it loads a BLAS of its own
        from linreg.best.training import train_best
    with workers(options.jobs, options.scheduler) as pool, doubting_encodings(sources):
        if options.best:
            training = train_best(sources, options, pool)
        else:
            formulas = parse_formulas(options.features, header_of(sources))
            training = five_steps(sources, Request(options, formulas, idle={}), pool)
    if options.output:
        write_thetas(training.coefficients, options.output)
    model: Any = training.model.replace(origin=_origin(training))
    return replace(training, model=model)


def five_steps(sources: list[Source], request: Request, pool: Workers) -> PlainTraining:
    # 1. Extract the rows, and sum them up.
    table, sums = extract(sources, request.choose, first_pass, pool)
    study = prepare(table, sums, request)
    del sums  # a wide table's are large
    if isinstance(study, Request):  # a column that adds nothing has cost rows: read without it
        return five_steps(sources, study, pool)
    options = request.options
    problem = study.problem
    descent = plan_descent(problem, options)

    if descent.solver == "batch":
        # 2. Normalise. On a long table, a few rows with the same moments stand in for them all.
        if study.is_short:
            X, y = normalise(study.matrix(), problem.scale)
            X, y = weighted(X, y, study.weights())
        else:
            X, y = stand_in(problem.moments)

        # 3. Descend.
        until_settled = options.epochs is None
        steps = descend(X, y, descent.rate, descent.epochs, problem.penalty, until_settled)
        descent = record_path(descent, steps)
    elif descent.solver != "normal":
        descent = descend_by_rows(descent, problem, study.draft, table.map, options)

    # The exact solution is the check on descent, and the fallback where it fell short.
    solution = optimum(problem, study.draft, table.map)
    descent = check_descent(descent, solution, problem, study.draft, options)
    if descent.diverged:
        raise Diverged(study, descent, solution, options)
    theta = solution.theta if descent.solver == "normal" else exact(descent.theta)

    # 4. Denormalise, in fractions, so that each theta is rounded only once.
    beta = denormalise(theta, problem.exact_scale)
    model = with_thetas(study.draft, problem, beta)

    # 5. Score. As z-scores, the target has a variance of 1.
    r2 = metrics.r_squared(problem.mean_square(theta.astype(float)), variation=1)
    return examine(model, r2, study, descent, solution, options)


def save(model: Model, path: Path = "thetas.json") -> None:
    """Write the thetas file, whole or not at all."""
    require_model(model)
    with replacing(path) as file:
        file.write(dumps(model).encode(errors="backslashreplace"))
        file.write(b"\n")


def _with_full_names(options: Options, header: list[str]) -> Options:
    """Return the options with each column that was named by some of its words named in full."""

    def in_full(typed: Any) -> Any:
        return typed and (full_name(typed, header) or typed)

    return options._replace(
        target=in_full(options.target),
        weights=in_full(options.weights),
        groups=in_full(options.groups),
        exclude=list(map(in_full, options.exclude)),
        categorical=list(map(in_full, options.categorical)),
    )


def _origin(training: "PlainTraining | BestTraining") -> Origin:
    """A table with a pipe or a DataFrame among its sources has no files to read again."""
    account = training.account
    sources = account.sources
    slips = account.used - training.model.equation.rows_used  # that --best left out
    files = [TrainingFile(s.name, s.path, fingerprint(s.path)) for s in sources if s.path]
    whole = len(files) == len(sources)
    return training.model.origin._replace(
        files=files if whole else [],
        reading=sources[0].reading,
        rows_dropped=account.dropped + slips,
    )
