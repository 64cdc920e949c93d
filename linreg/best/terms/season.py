"""A theta for each part of a cycle: each month of the year, say, or each hour of the week."""

from collections.abc import Callable
from functools import cache, lru_cache, partial
from math import isnan
from typing import Any, NamedTuple

from linreg.cells.dates import YEAR, as_date
from linreg.cells.months import MONTHS
from linreg.model.terms import Pair, Rows

MONTH = YEAR / 12
WEEKDAYS = ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"]
_MONTH_ENDS = ["last", "second last", "third last", "earlier"]
_LEAP_YEAR = 10_957  # 2000-01-01, in days


class Period(NamedTuple):
    """A cycle, such as a week, and how dates fall into its parts, such as weekdays."""

    cycle: float  # in days
    coarsest_step: float  # Dates must be closer than this many days for its parts to be told apart.
    size: int  # how many parts it has
    name_of: Callable[[int], str]  # gives the name of a part
    part_of: Callable[[float], int]  # gives the part that a whole day is in
    by_hour: bool = False  # whether each day's part is then cut into 24 hours
    is_usual: bool = False  # --best gives it a term without first testing that it matters

    @property
    def parts(self) -> list[str]:
        return list(map(self.name_of, range(self.size)))

    def fits_in(self, span: float) -> bool:
        """Return whether dates `span` days apart cover a whole cycle.

        A year may be only 365 days.
        """
        return span > 0.99 * self.cycle


def hour_of_week(days: Any) -> Any:
    """Return the whole hours since Monday's midnight, for a date or an array of them."""
    return (24 * (days + 3) + 1e-6) // 1 % (7 * 24)  # day 0 was a Thursday


def _weekday(days: float) -> int:
    return as_date(days).weekday()


def _day_of_month(days: float) -> int:
    """Return the day of the month, counted from 0."""
    return as_date(days).day - 1


def _days_to_month_end(days: float) -> int:
    """Return 0 for a month's last day, 1 and 2 for the two before it, and 3 for any other."""
    return next((left for left in range(3) if as_date(days + left + 1).day == 1), 3)


def _month(days: float) -> int:
    """Return the month, counted from 0."""
    return as_date(days).month - 1


def _week(days: float) -> int:
    """Return the number of whole weeks since 1 January."""
    return (as_date(days).timetuple().tm_yday - 1) // 7


def _day_of_year(days: float) -> int:
    """Return the day of the year from 0, counted as in a leap year so that Christmas keeps its
    place.
    """
    return as_date(days).replace(year=2000).timetuple().tm_yday - 1


def _hour_name(hour: int) -> str:
    return f"{hour:02}"


def _weekhour_name(hour: int) -> str:
    return f"{WEEKDAYS[hour // 24]} {_hour_name(hour % 24)}"


def _from_one(part: int) -> str:
    return str(part + 1)


@cache
def _yearday_name(day: int) -> str:
    return as_date(_LEAP_YEAR + day).isoformat().removeprefix("2000-")


PERIODS = {
    "hour": Period(
        cycle=1,
        coarsest_step=0.9,
        size=24,
        name_of=_hour_name,
        part_of=lambda days: 0,
        by_hour=True,
        is_usual=True,
    ),
    "weekday": Period(
        cycle=7,
        coarsest_step=6,
        size=7,
        name_of=WEEKDAYS.__getitem__,
        part_of=_weekday,
        is_usual=True,
    ),
    "weekhour": Period(
        cycle=7,
        coarsest_step=0.9,
        size=7 * 24,
        name_of=_weekhour_name,
        part_of=_weekday,
        by_hour=True,
    ),
    "monthend": Period(
        cycle=MONTH,
        coarsest_step=3,
        size=4,
        name_of=_MONTH_ENDS.__getitem__,
        part_of=_days_to_month_end,
    ),
    "monthday": Period(
        cycle=MONTH, coarsest_step=3, size=31, name_of=_from_one, part_of=_day_of_month
    ),
    "month": Period(
        cycle=YEAR,
        coarsest_step=200,
        size=12,
        name_of=MONTHS.split().__getitem__,
        part_of=_month,
        is_usual=True,
    ),
    "week": Period(cycle=YEAR, coarsest_step=20, size=53, name_of=_from_one, part_of=_week),
    "yearday": Period(
        cycle=YEAR, coarsest_step=3, size=366, name_of=_yearday_name, part_of=_day_of_year
    ),
}


@lru_cache(maxsize=1 << 16)  # Training asks about the same days many times.
def _part_of(period: str, day: float) -> int:
    """Return the part of the named period that a whole day is in, or 0 for a blank."""
    return 0 if isnan(day) else PERIODS[period].part_of(day)


class Season(NamedTuple):
    """A term with an indicator for each part of one of the PERIODS, for a column of dates."""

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
        part = rows.mapped(self.column, partial(_part_of, self.period), whole=True)
        if period.by_hour:
            time = math.where(is_blank, 0.0, rows.number(self.column)) % 1
            hour = math.intp(24 * time + 1e-6) % 24  # rounding can leave it just short of the hour
            part = 24 * part + hour
        return [(math.where(is_blank, period.size, part), 1.0)]
