"""What a training hands back: the model, how sure it is, and what deserves a second look."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import pandas as pd

from linreg.errors import LinregError
from linreg.extract import Account, join_frames
from linreg.model.least_squares import with_relations, with_sums, with_thetas
from linreg.model.plain_model import PlainModel
from linreg.model.predict import predictor
from linreg.model.trained import Coefficient
from linreg.options import Options
from linreg.plain.descent import Descent
from linreg.plain.inference import FTest, Scatter, infer, std_errors
from linreg.plain.influence import decisive_rows
from linreg.plain.noise import with_noise
from linreg.plain.preparing import Study
from linreg.plain.refinement import Optimum, in_units
from linreg.workers import all_cores

NEAR_ENOUGH = 0.01  # standard errors
CHECKED_CELLS = 2 * 10**7  # rows times thetas, up to which every row's influence is measured


@dataclass(frozen=True, repr=False)
class PlainTraining:
    model: PlainModel
    study: Study
    descent: Descent
    optimum: Optimum
    options: Options
    sample: pd.DataFrame | None  # for a plot
    coefficients: list[Coefficient] = field(default_factory=list)
    r2: float = math.nan  # on the scale that was fitted
    f_test: FTest | None = None
    thin: Sequence[str] = ()  # the thetas with too few rows, or groups, for an error
    groups: int | None = None
    runs: Sequence[str] = ()  # features that repeat together, as if in groups
    suspect_rows: list[int] = field(default_factory=list)  # those that decide the fit alone
    goes_below_zero: bool = False  # on rows of a target that never does

    def __repr__(self) -> str:
        return f"<Training on {self.account.used:,} rows, with r2 {self.r2:.4f}: {self.model}>"

    @property
    def account(self) -> Account:
        return self.study.table.account

    @property
    def skipped(self) -> dict[str, str]:
        return self.study.skipped

    @property
    def perfect(self) -> list[str]:
        return self.study.perfect


class Diverged(LinregError):
    """It carries the training, so that the plot can show what went wrong."""

    def __init__(self, study: Study, descent: Descent, solution: Optimum, options: Options) -> None:
        super().__init__(
            f"a learning rate of {descent.rate:g} cannot converge on this table: the limit is "
            f"{descent.limit:.4g}. Give a lower -l, or none. No model was saved"
        )
        model = with_thetas(study.draft, study.problem, study.problem.denormalised(solution.theta))
        sample = _sample(study, options)
        self.training = PlainTraining(model, study, descent, solution, options, sample)


def examine(
    model: PlainModel,
    r2: float,
    study: Study,
    descent: Descent,
    solution: Optimum,
    options: Options,
) -> PlainTraining:
    """Add standard errors and ranges, and look for rows that deserve a second look."""
    model = model.replace(run=descent.run(study.problem))
    with all_cores(len(study.problem.names)):
        has_arrived = descent.converged or _is_as_good_as_there(model, study, solution)
        inference = infer(model, study, solution, has_arrived)
    model = with_sums(inference.model, study.summary)
    model = with_relations(model, study.summary, study.two_valued, study.unshrunk)
    model = with_noise(model, study.sample)
    training = PlainTraining(
        model,
        study,
        descent,
        solution,
        options,
        sample=_sample(study, options),
        coefficients=inference.coefficients,
        r2=r2,
        f_test=inference.f_test,
        thin=inference.thin,
        groups=inference.groups,
        runs=study.table.runs(),
    )
    rows = _rows_to_check(study)
    if rows is None:
        return training
    never_negative = (model.schema.target_low or 0) >= 0
    return replace(
        training,
        suspect_rows=decisive_rows(model, rows, study.problem.scale),
        goes_below_zero=never_negative and bool(predictor(model)(rows).min() < 0),
    )


def _rows_to_check(study: Study) -> pd.DataFrame | None:
    """All of a short table's. Of a long one, those that lie far out."""
    cells = study.problem.rows * len(study.problem.names)
    if study.table.rows is not None and cells <= CHECKED_CELLS:
        return study.table.rows
    return join_frames(study.far_rows) if study.far_rows else None


def _is_as_good_as_there(model: PlainModel, study: Study, solution: Optimum) -> bool:
    """Whether every theta is so near its optimum that no test or range could tell."""
    if study.unshrunk.freedom <= 0:
        return False
    errors = std_errors(model, study.problem, Scatter(solution.mean_square, study.unshrunk.freedom))
    thetas = [model.equation.theta0, *model.thetas.values()]
    distances = abs(in_units(solution.theta, study.problem, model) - thetas)
    first = 0 if model.spec.intercept else 1
    return bool((distances / NEAR_ENOUGH <= errors)[first:].all())


def _sample(study: Study, options: Options) -> pd.DataFrame | None:
    return study.table.sample() if options.plot else None
