"""Training, in five steps: extract, normalise, descend, denormalise, score."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Literal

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
from linreg.model.records import Origin, TrainingFile
from linreg.model.solution import exact
from linreg.model.terms.formula import parse_formulas
from linreg.model.thetas_file import dumps
from linreg.model.trained import Model, require_model
from linreg.normalise import normalise
from linreg.options import Options, Path, keywords_of, training_options
from linreg.output.files import replacing
from linreg.plain.descent import check_descent, equivalent_rows, plan_descent, record_path
from linreg.plain.outcome import Diverged, PlainTraining, examine
from linreg.plain.preparing import Request, first_pass, prepare
from linreg.plain.refinement import optimum
from linreg.plain.shuffle import descend_by_rows, weighted
from linreg.workers import Workers, workers

if TYPE_CHECKING:
    from linreg.best.training import BestTraining


def train(
    data: Data,
    *,
    target: str | None = None,
    features: Sequence[str] = (),
    exclude: Sequence[str] = (),
    categorical: Sequence[str] = (),
    best: bool = False,
    log_target: bool = False,
    baseline: Sequence[str] | Mapping[str, str] = (),
    weights: str | None = None,
    robust: bool = False,
    equal_noise: bool = False,
    groups: str | None = None,
    degree: int = 1,
    intercept: bool = True,
    ridge: float | Literal["auto"] = 0.0,
    solver: str = "auto",
    learning_rate: float | None = None,
    epochs: int | None = None,
    batch_size: int | None = None,
    seed: int = 0,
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
) -> "PlainTraining | BestTraining":
    """Learn one column of a table from the others.

    Args:
        data: A DataFrame, a path, or a list of paths that hold one table.
        target: The column to learn. By default it is price, or else the last column.
        features: The columns to learn from, or terms like "km^2", "log(km)" and "fuel*km".
            By default they are all the usable columns.
        exclude: Columns to leave out.
        categorical: Columns of numbers to read as categories.
        best: Whether to choose the terms, for the best estimates. See docs/best.md.
        log_target: Whether to fit ln(target).
        baseline: The categories that get no theta, like {"fuel": "Petrol"}.
        weights: The column that weights each row.
        robust: Whether the standard errors allow for noise of unequal size (HC1).
        equal_noise: Whether ranges are always the textbook's, whatever the residuals show.
        groups: The column that says which rows belong together, like one person's.
        degree: The highest power of each numeric feature.
        intercept: Whether the model has one. Without it, the fit goes through the origin.
        ridge: The penalty λ on the z-scored thetas, or "auto" to choose it by cross-validation.
        solver: "auto", "batch", "minibatch", "sgd" or "normal".
        learning_rate: The size of descent's steps. By default a stable one is worked out.
        epochs: How many epochs to run. By default descent runs until it has converged.
        batch_size: The rows in a mini-batch. By default there are 32.
        seed: The seed for shuffling and for folds.
        jobs: How many threads to use. By default there is one for each core.
        scheduler: The address of a Dask cluster to run on.
        output: A path to write the table of thetas to.
        plot: Whether to keep the sample of rows that a plot needs.
        sep, decimal, encoding, no_header, sheet, dates: Overrides for what is otherwise found out
            from a file. See docs/reading-files.md.
        misspelt: Any other keyword is an error that lists the right ones.

    Returns:
        The training. It has the `model`; its `coefficients`, with their standard errors; the
        `skipped` columns, with their reasons; and the `account` of rows that were left out.

    Example:
        >>> import linreg
        >>> model = linreg.train("data/data.csv", features=["km"]).model
        >>> round(model.theta0), round(model.thetas["km"], 5)
        (9079, -0.02294)
    """
    options = training_options(keywords_of(locals(), "data"))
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
    """Return a `PlainTraining`, which holds a linear model fitted without --best, and its
    diagnostics.

    The five steps are to extract the rows, normalise them, descend, denormalise the thetas and
    score the fit. The normal equation may take the place of descent.
    """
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
        # 2. Normalise. A long table is replaced by a few equivalent rows, which have the same
        # moments.
        if study.is_short:
            X, y = normalise(study.matrix(), problem.scale)
            X, y = weighted(X, y, study.weights())
        else:
            X, y = equivalent_rows(problem.moments)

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
    """Write a model's thetas file, whole or not at all.

    Args:
        model: A model from `train` or `load`.
        path: Where to write it. Any file that is there is replaced.

    Example:
        >>> import linreg
        >>> linreg.save(linreg.train("data/data.csv").model, "cars.json")
        >>> linreg.load("cars.json").target
        'price'
    """
    require_model(model)
    with replacing(path) as file:
        file.write(dumps(model).encode(errors="backslashreplace"))
        file.write(b"\n")


def _with_full_names(options: Options, header: list[str]) -> Options:
    """Return the options with shortened column names replaced by their full names in `header`.

    A shortened name is some of the full name's words. This covers the target, weights, groups, and
    the excluded and categorical columns. A name that matches none is kept.
    """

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
    """Return the record of the training files, how they were read, and how many rows were left out.

    If any source was a pipe or a DataFrame, no file is named.
    """
    account = training.account
    sources = account.sources
    slips = account.used - training.model.equation.rows_used  # the outliers that --best left out
    files = [TrainingFile(s.name, s.path, fingerprint(s.path)) for s in sources if s.path]
    whole = len(files) == len(sources)
    return training.model.origin._replace(
        files=files if whole else [],
        reading=sources[0].reading,
        rows_dropped=account.dropped + slips,
    )
