"""A theta for each month or week of the year, day of the week, or hour of the day."""

from typing import NamedTuple

from linreg.cells.dates import MONTHS, as_date
from linreg.model.terms import Pair, Rows

PERIODS = {
    "month": MONTHS.split(),
    "week": [str(week) for week in range(1, 54)],
    "weekday": ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"],
    "hour": [f"{hour:02}" for hour in range(24)],
}


class Season(NamedTuple):
    column: str
    period: str

    @property
    def label(self) -> str:
        return f"{self.period}({self.column})"

    def columns(self) -> list[str]:
        return [self.column]

    def names(self) -> list[str]:
        return [f"{self.label}={name}" for name in PERIODS[self.period]]

    def pairs(self, rows: Rows) -> list[Pair]:
        return [(rows.mapped(self.column, self.code), 1.0)]

    def code(self, days: float) -> int:
        if days != days:
            return len(PERIODS[self.period])
        if self.period == "hour":
            return int(days % 1 * 24 + 1e-6) % 24
        day = as_date(days)
        if self.period == "week":
            return (day.timetuple().tm_yday - 1) // 7
        return day.month - 1 if self.period == "month" else day.weekday()
