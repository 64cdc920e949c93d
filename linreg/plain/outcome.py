"""The result of training a plain model: the model, how sure it is, and what deserves
a second look.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import pandas as pd

from linreg.errors import LinregError
from linreg.extract import Account, join_frames
from linreg.model.least_squares import with_relations, with_sums, with_thetas
from linreg.model.plain_model import PlainModel
from linreg.model.predict import predictor
from linreg.model.records import Coefficient
from linreg.options import Options
from linreg.plain.descent import Descent
from linreg.plain.inference import FTest, Scatter, infer, std_errors
from linreg.plain.influence import decisive_rows
from linreg.plain.noise import with_noise
from linreg.plain.preparing import Study
from linreg.plain.refinement import Optimum, in_units
from linreg.workers import all_cores

# A theta within this many standard errors of its optimum has as good as arrived.
NEAR_ENOUGH = 0.01
# Every row's influence is measured if rows times thetas are at most this.
CHECKED_CELLS = 2 * 10**7


@dataclass(frozen=True, repr=False)
class PlainTraining:
    """A trained plain model, with all that its report and its plot need."""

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
    suspect_rows: list[int] = field(default_factory=list)  # the rows that decide the fit alone
    goes_below_zero: bool = False  # whether it estimates below 0 for a target that never is

    def __repr__(self) -> str:
        return f"<Training on {self.account.used:,} rows, with r2 {self.r2:.4f}: {self.model}>"

    @property
    def account(self) -> Account:
        return self.study.table.account

    @property
    def skipped(self) -> dict[str, str]:
        """Return the reason for each column or term that was not used, by its name."""
        return self.study.skipped

    @property
    def perfect(self) -> list[str]:
        """Return the names of the columns that each give a perfect fit alone."""
        return self.study.perfect


class Diverged(LinregError):
    """The error for a learning rate that is too high.

    It carries the training, so that a plot can show it.
    """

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
    """Return the finished training: the model with its errors and ranges, and any rows that look
    suspect.
    """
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
    """Return the rows whose influence is to be measured, or None if there are none.

    Those are all the rows of a short table, and the rows that lie far out in a long one.
    """
    cells = study.problem.rows * len(study.problem.names)
    if study.table.rows is not None and cells <= CHECKED_CELLS:
        return study.table.rows
    return join_frames(study.far_rows) if study.far_rows else None


def _is_as_good_as_there(model: PlainModel, study: Study, solution: Optimum) -> bool:
    """Return whether every theta is within a hundredth of a standard error of its optimum."""
    if study.unshrunk.freedom <= 0:
        return False
    errors = std_errors(model, study.problem, Scatter(solution.mean_square, study.unshrunk.freedom))
    thetas = [model.equation.theta0, *model.thetas.values()]
    distances = abs(in_units(solution.theta, study.problem, model) - thetas)
    first = 0 if model.spec.intercept else 1
    return bool((distances / NEAR_ENOUGH <= errors)[first:].all())


def _sample(study: Study, options: Options) -> pd.DataFrame | None:
    return study.table.sample() if options.plot else None
