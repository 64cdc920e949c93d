"""A theta for each part of a cycle: each month of the year, say, or each hour of the week."""

from collections.abc import Callable
from math import isnan
from typing import NamedTuple

from linreg.cells.dates import MONTHS, as_date
from linreg.model.terms import Pair, Rows

YEAR = 365.25  # days
MONTH = YEAR / 12
WEEKDAYS = ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"]
HOURS = [f"{hour:02}" for hour in range(24)]
_LEAP_YEAR = 10_957  # 2000-01-01, in days
_WEEK_HOURS = [f"{day} {hour}" for day in WEEKDAYS for hour in HOURS]
_MONTH_DAYS = [str(day) for day in range(1, 32)]
_WEEKS = [str(week) for week in range(1, 54)]
_YEAR_DAYS = [as_date(_LEAP_YEAR + day).isoformat()[5:] for day in range(366)]  # 01-01 to 12-31


class Period(NamedTuple):
    cycle: float  # in days
    coarsest_step: float  # between dates, in days, at which its parts can still be told apart
    parts: list[str]
    part_of: Callable[[float], int]  # a whole day's place among the parts
    by_hour: bool = False  # each of those is then cut into 24

    def fits_in(self, span: float) -> bool:
        """Whether dates this far apart go round it. A year may be only 365 days."""
        return span > 0.99 * self.cycle


def _weekday(days: float) -> int:
    return as_date(days).weekday()


def _day_of_month(days: float) -> int:
    return as_date(days).day - 1


def _month(days: float) -> int:
    return as_date(days).month - 1


def _week(days: float) -> int:
    return (as_date(days).timetuple().tm_yday - 1) // 7


def _day_of_year(days: float) -> int:
    """As in a leap year, so that Christmas keeps its place."""
    return as_date(days).replace(year=2000).timetuple().tm_yday - 1


PERIODS = {
    "hour": Period(cycle=1, coarsest_step=0.9, parts=HOURS, part_of=lambda days: 0, by_hour=True),
    "weekday": Period(cycle=7, coarsest_step=6, parts=WEEKDAYS, part_of=_weekday),
    "weekhour": Period(
        cycle=7, coarsest_step=0.9, parts=_WEEK_HOURS, part_of=_weekday, by_hour=True
    ),
    "monthday": Period(cycle=MONTH, coarsest_step=3, parts=_MONTH_DAYS, part_of=_day_of_month),
    "month": Period(cycle=YEAR, coarsest_step=200, parts=MONTHS.split(), part_of=_month),
    "week": Period(cycle=YEAR, coarsest_step=20, parts=_WEEKS, part_of=_week),
    "yearday": Period(cycle=YEAR, coarsest_step=3, parts=_YEAR_DAYS, part_of=_day_of_year),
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
        math = rows.math
        period = PERIODS[self.period]
        is_blank = rows.is_blank(self.column)

        def part_of(day: float) -> int:
            return 0 if isnan(day) else period.part_of(day)

        part = rows.mapped(self.column, part_of, whole=True)
        if period.by_hour:
            time = math.where(is_blank, 0.0, rows.number(self.column)) % 1
            hour = math.intp(24 * time + 1e-6) % 24  # rounding can leave it just short of the hour
            part = 24 * part + hour
        return [(math.where(is_blank, len(period.parts), part), 1.0)]
