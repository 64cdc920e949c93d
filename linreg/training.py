"""Training, in five steps: extract, normalise, descend, denormalise, score."""

from typing import Any

from linreg.denormalise import denormalise
from linreg.extract import Data, locate, open_sources
from linreg.gradient_descent import Batch, descend
from linreg.model.design import design
from linreg.model.solution import exact
from linreg.normalise import normalise
from linreg.options import Options, training_options
from linreg.output.tables import check_destination, write_thetas
from linreg.plain.descent import checked, followed, planned, stand_in
from linreg.plain.inference import fitted
from linreg.plain.outcome import Diverged, Training, scored
from linreg.plain.preparing import Study, read
from linreg.plain.refinement import optimum
from linreg.plain.shuffle import descend_by_rows, weighted
from linreg.workers import workers

SHORT = 5_000  # cells, up to which descent runs on the table's own rows


def train(data: Data, **keywords: Any) -> Training:
    """Fit a DataFrame, a path or paths. The keywords are the fields of Options and Reading."""
    options = training_options(keywords)
    if options.output:
        check_destination(options.output, locate(data))
    with workers(options.jobs, options.scheduler) as pool:
        expected = [options.target or "price", *options.features]
        sources = open_sources(data, options.reading, expected)
        if options.best:
            from linreg.best.training import train_best

            training: Training = train_best(sources, options, pool)
        else:
            training = _five_steps(read(sources, options, pool), options)  # 1. Extract.
    if options.output:
        write_thetas(training.coefficients, options.output)
    return training


def _five_steps(study: Study, options: Options) -> Training:
    table, model, problem = study.table, study.model, study.problem

    descent = planned(problem, options)
    if descent.solver == "batch":
        X, y = _normalised(study)  # 2. Normalise.
        rate, most = descent.rate, descent.epochs
        epochs = descend(X, y, rate, most, problem.penalty, not options.epochs)  # 3. Descend.
        descent = followed(descent, epochs)
    elif descent.solver != "normal":
        descent = descend_by_rows(descent, problem, model, table.map, options)

    # The exact solution is the check on descent, and the fallback where it fell short.
    best = optimum(problem, model, table.map)
    descent = checked(descent, best, problem, model, options)
    if descent.diverged:
        raise Diverged(study, descent, best, options)
    theta = best.theta if descent.solver == "normal" else exact(descent.path[-1][1])

    beta = denormalise(theta, problem.exact_scale)  # 4. Denormalise.
    model = fitted(model, problem, beta)
    return scored(model, theta, study, descent, best, options)  # 5. Score.


def _normalised(study: Study) -> Batch:
    """X and y: the rows as z-scores or, for a long table, the few that stand in for them."""
    model, problem, rows = study.model, study.problem, study.table.rows
    if rows is None or problem.rows * len(problem.moments) > SHORT:
        return stand_in(problem.moments)
    terms = design(rows, [*model.terms, model.goal], problem.columns)
    X, y = normalise(terms.matrix(), problem.scale)
    if model.weights:
        return weighted(X, y, (rows[model.weights] / rows[model.weights].mean()).to_numpy())
    return X, y
