"""What a date adds to a --best estimate once it is past the last one of training."""

from typing import Any, NamedTuple

from linreg.model.terms import Rows
from linreg.model.terms.effects import Effect
from linreg.model.trained import Question


class Forecast(NamedTuple):
    """All is on the scale that was fitted, and distances are in days."""

    column: str
    last: float  # the last date of training
    step: float  # the usual distance between its dates
    replaced: list[float]  # multipliers, whose total is what the date adds up to then
    seasons: Effect  # it starts from the level at the last date
    slope: float
    distances: list[float]  # rising from 0, as far as earlier dates could measure
    doubts: list[float]  # the standard deviation that each distance adds to a miss
    growth: float  # of the doubt, for each day further
    most_doubt: float
    history: list[list[float]]  # for plots: the mean date and the mean target of a few stretches

    def ahead(self, rows: Rows) -> Any:
        """How far past the last date each row is. 0 for an earlier date, or a blank."""
        days = rows.number(self.column)
        return rows.math.where(days > self.last, days - self.last, 0.0)

    def replaced_in(self, question: Question) -> Any:
        is_ahead = self.ahead(question.rows) > 0
        return question.rows.math.where(is_ahead, question.total(self.replaced), 0.0)

    def effect(self, rows: Rows) -> Any:
        ahead = self.ahead(rows)
        [(_, seasonal_level)] = self.seasons.pairs(rows)
        return rows.math.where(ahead > 0, seasonal_level + self.slope * ahead, 0.0)

    def doubt(self, rows: Rows) -> Any:
        math = rows.math
        ahead = self.ahead(rows)
        unmeasured = math.maximum(ahead - self.distances[-1], 0.0)
        doubt = math.interp(ahead, self.distances, self.doubts) + self.growth * unmeasured
        return math.minimum(doubt, self.most_doubt)
