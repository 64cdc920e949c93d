"""Which combinations of categories least squares can estimate.

Where some never met in training, a term is left out as dependent: in every row it was a sum of
others. A new row that breaks such a relation is not estimable. Its estimate would depend on which
term happened to be left out.
"""

from collections.abc import Collection, Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from linreg.arrays import Floats, Mask
from linreg.model.design import design
from linreg.model.records import Relation
from linreg.model.solution import Problem
from linreg.model.summary import Summary
from linreg.model.terms import Term
from linreg.model.trained import Draft

ROUNDING = 1e-7  # A smaller standardised multiplier is only rounding.


class Unseen(NamedTuple):
    """A row check for the reader, which leaves out rows whose categories were
    never seen together.
    """

    relation: Relation
    terms: list[Term]

    @property
    def cause(self) -> tuple[str, str]:
        """Return the columns' names and the reason, as the report of rows left out words them."""
        return " and ".join(self.relation.columns), "were not seen together in training"

    def __call__(self, frame: pd.DataFrame) -> Mask:
        """Return a flag for each row: whether it breaks the relation."""
        multipliers = self.relation.multipliers
        X = design(frame, self.terms, list(multipliers))
        return np.asarray(self.relation.is_broken(X.times(np.array([*multipliers.values()]))))


def relations(
    draft: Draft, problem: Problem, summary: Summary, two_valued: Collection[str]
) -> Iterator[Relation]:
    """Yield a linear relation that all training rows obey, for each categorical term with dropped
    thetas.

    The `problem` must have no ridge. The `two_valued` columns of numbers count as categories.
    """
    categorical = {column.name for column in draft.features if column.is_text}.union(two_valued)
    owners = {name: term.columns() for term in draft.terms for name in term.names()}
    kept = set(problem.names)
    for term in draft.terms:
        lost = [name for name in term.names() if name not in kept]
        if not lost or not categorical.issuperset(term.columns()):
            continue
        # A random mix of the relations stands for them all: breaking any one breaks the mix.
        mix = np.random.default_rng(0).uniform(1, 2, len(lost))
        constant, slopes = _regression(problem, summary.of([*problem.names, *lost]), mix)
        multipliers = dict(zip(lost, mix.tolist(), strict=True))
        for name, slope, sd in zip(problem.names, slopes.tolist(), problem.scale.sd, strict=False):
            if abs(slope) * sd > ROUNDING:
                multipliers[name] = -slope
        columns = {column for name in multipliers for column in owners.get(name, [""])}
        if columns <= categorical:
            names = [column.name for column in draft.features if column.name in columns]
            yield Relation(names, multipliers, constant)


def _regression(problem: Problem, summary: Summary, mix: Floats) -> tuple[float, Floats]:
    """Return the intercept and slopes of a regression on the problem's terms.

    Its response is the sum of the summary's remaining, later terms, weighted by `mix`.
    """
    p = len(problem.names)
    sd = problem.scale.sd[:-1]
    moment = summary.cross[:p, p:] @ mix / summary.weight / sd
    factor = problem.factor[1:, 1:]
    slopes = factor.T @ (factor @ moment) / sd
    return float(summary.mean[p:] @ mix - summary.mean[:p] @ slopes), slopes
