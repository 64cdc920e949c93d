"""A theta for each part of a cycle: each month of the year, say, or each hour of the week."""

from collections.abc import Callable
from typing import NamedTuple

from linreg.cells.dates import MONTHS, as_date
from linreg.model.terms import Pair, Rows

YEAR = 365.25  # days
MONTH = YEAR / 12
WEEKDAYS = ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"]
HOURS = [f"{hour:02}" for hour in range(24)]
_LEAP_YEAR = 10_957  # 2000-01-01, in days


class Period(NamedTuple):
    cycle: float  # in days
    coarsest_step: float  # between dates, in days, at which its parts can still be told apart
    parts: list[str]
    part_of: Callable[[float], int]

    def fits_in(self, span: float) -> bool:
        """Whether dates this far apart go round it. A year may be only 365 days."""
        return span > 0.99 * self.cycle


def _hour(days: float) -> int:
    return int(days % 1 * 24 + 1e-6) % 24


def _weekday(days: float) -> int:
    return as_date(days).weekday()


def _week(days: float) -> int:
    return (as_date(days).timetuple().tm_yday - 1) // 7


def _day_of_year(days: float) -> int:
    """As in a leap year, so that Christmas keeps its place."""
    return as_date(days).replace(year=2000).timetuple().tm_yday - 1


PERIODS = {
    "hour": Period(1, 0.9, HOURS, _hour),
    "weekday": Period(7, 6, WEEKDAYS, _weekday),
    "weekhour": Period(
        7,
        0.9,
        [f"{day} {hour}" for day in WEEKDAYS for hour in HOURS],
        lambda days: 24 * _weekday(days) + _hour(days),
    ),
    "monthday": Period(
        MONTH, 3, [str(day) for day in range(1, 32)], lambda days: as_date(days).day - 1
    ),
    "month": Period(YEAR, 200, MONTHS.split(), lambda days: as_date(days).month - 1),
    "week": Period(YEAR, 20, [str(week) for week in range(1, 54)], _week),
    "yearday": Period(
        YEAR, 3, [as_date(_LEAP_YEAR + day).isoformat()[5:] for day in range(366)], _day_of_year
    ),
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
        return [f"{self.label}={part}" for part in PERIODS[self.period].parts]

    def pairs(self, rows: Rows) -> list[Pair]:
        return [(rows.mapped(self.column, self.code), 1.0)]

    def code(self, days: float) -> int:
        period = PERIODS[self.period]
        is_blank = days != days
        return len(period.parts) if is_blank else period.part_of(days)
