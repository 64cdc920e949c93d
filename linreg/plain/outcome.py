"""What a training hands back: the model, how sure it is, and what deserves a second look."""

import math
from dataclasses import dataclass

import pandas as pd

from linreg.cells.arrays import Exact
from linreg.errors import LinregError
from linreg.extract import Account, joined
from linreg.model import Model
from linreg.model.predict import Predictor
from linreg.options import Options
from linreg.plain.descent import Descent
from linreg.plain.inference import Coefficient, FTest, infer
from linreg.plain.influence import decisive_rows
from linreg.plain.preparing import Study
from linreg.plain.refinement import Optimum
from linreg.workers import all_cores

CHECKED_CELLS = 2 * 10**7  # rows times thetas, up to which every row's influence is measured


@dataclass(frozen=True)
class Training:
    model: Model
    coefficients: list[Coefficient]
    account: Account  # of the rows
    skipped: dict[str, str]  # columns and terms, each with its reason
    options: Options
    sample: pd.DataFrame | None  # for a plot
    suspect_rows: list[int]  # those that decide a plain fit alone, or that --best found wild
    perfect: list[str]  # columns that give a perfect fit alone


@dataclass(frozen=True)
class PlainTraining(Training):
    study: Study
    descent: Descent
    optimum: Optimum
    r2: float = math.nan  # on the scale that was fitted
    f_test: FTest | None = None
    goes_below_zero: bool = False  # on rows of a target that never does


class Diverged(LinregError):
    """It carries the training, so that the plot can show what went wrong."""

    def __init__(self, study: Study, descent: Descent, best: Optimum, options: Options) -> None:
        super().__init__(
            f"a learning rate of {descent.rate:g} cannot converge on this table: the limit is "
            f"{descent.limit:.4g}. Give a lower -l, or none. No model was saved"
        )
        account, sample = study.table.account, _sample(study, options)
        self.training = PlainTraining(
            study.model, [], account, study.skipped, options, sample, [], [], study, descent, best
        )


def scored(
    model: Model, theta: Exact, study: Study, descent: Descent, best: Optimum, options: Options
) -> PlainTraining:
    table, problem, normal = study.table, study.problem, descent.solver == "normal"
    model = model._replace(
        solver=descent.solver,
        epochs=0 if normal else math.ceil(descent.path[-1][0]),
        learning_rate=None if normal else descent.rate,
        converged=descent.converged,
    )
    with all_cores(len(problem.names)):
        model, coefficients, f_test = infer(model, problem, study.plain, best, table.map)
    short = table.rows is not None and problem.rows * len(problem.names) <= CHECKED_CELLS
    rows = table.rows if short else joined(study.far_rows) if study.far_rows else None
    return PlainTraining(
        model,
        coefficients,
        table.account,
        study.skipped,
        options,
        _sample(study, options),
        [] if rows is None else decisive_rows(model, rows, study.mean_weight),
        study.perfect,
        study,
        descent,
        best,
        r2=1 - problem.mean_square(theta.astype(float)),
        f_test=f_test,
        goes_below_zero=rows is not None
        and (model.target_low or 0) > 0 > float(Predictor(model)(rows).min()),
    )


def _sample(study: Study, options: Options) -> pd.DataFrame | None:
    return study.table.sample() if options.plot else None
