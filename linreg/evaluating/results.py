"""What an evaluation hands back, for one model or for several side by side."""

from dataclasses import dataclass

import pandas as pd

from linreg.evaluating.coverage import Fifth
from linreg.evaluating.paired import Difference
from linreg.evaluating.performance import Miss
from linreg.extract import Account
from linreg.metrics import Scores


@dataclass(repr=False)
class Evaluation:
    """One model's scores."""

    account: Account
    scores: Scores
    guessing_the_mean: Scores
    worst: tuple[Miss, ...]
    on_training_file: bool  # whether the table is exactly its training files
    trained_on: bool  # whether any of the table's files is among those
    changed: list[str]  # the training files that have changed since training
    sample: pd.DataFrame | None
    folds: int = 0
    cross_validated: Scores | None = None
    why_no_folds: str | None = None
    coverage: float | None = None  # of the 95% range, on held-out rows
    short_fifth: Fifth | None = None  # of those rows, if the range clearly fell short in one
    bias: float | None = None  # the percentage by which the held-out estimates' total is too high
    latest: Scores | None = None  # on the latest rows, from a fit on the earlier ones
    latest_repeating: Scores | None = None  # on those rows, by repeating the last season
    latest_coverage: float | None = None
    mae_difference: float | None = None  # its held-out MAE less the first model's
    mae_difference_error: float | None = None  # the standard error of that

    @property
    def is_flattered(self) -> bool:
        """Return whether the scores include training rows, with no cross-validated scores beside
        them.
        """
        return self.trained_on and not (self.on_training_file and self.folds)

    def __repr__(self) -> str:
        names = ("scores", "cross_validated", "latest")
        shown = [f"{name}: {getattr(self, name).brief}" for name in names if getattr(self, name)]
        return f"<Evaluation on {self.account.used:,} rows. {'. '.join(shown)}>"


@dataclass(repr=False)
class Comparison:
    """Several models' scores, on the same rows and folds."""

    models: list[Evaluation]  # in the order given
    basis: str  # the field of each that has the held-out scores: latest, cross_validated or scores
    held_out: list[int]  # the places of the models that have such scores
    differences: dict[tuple[int, int], Difference]  # the first's MAE less the second's, by places
    cluster: str | None  # the column of groups, if rows were held out and compared by it

    def __repr__(self) -> str:
        return f"<Comparison of {len(self.models)} models on {self.rows:,} rows>"

    @property
    def rows(self) -> int:
        """Return how many rows every model could answer."""
        return self.models[0].account.used

    def held_out_scores(self, place: int) -> Scores | None:
        """Return the held-out scores by which the model at this index is compared, or None if it
        has none.
        """
        return getattr(self.models[place], self.basis) if place in self.held_out else None

    @property
    def ranking(self) -> list[int]:
        """Return the indices of the models that can be compared, from the least held-out MAE up."""
        comparable = sorted({place for place, _ in self.differences})
        return sorted(comparable, key=lambda place: getattr(self.models[place], self.basis).mae)
