"""What a --best model estimates past the last date: each series' level, trend and seasons.

A forecast takes the place of the terms that say only which series a row is in, or when. All its
numbers are on the scale that was fitted, and its dates and distances are in days.
"""

from collections.abc import Sequence
from functools import lru_cache, partial
from typing import Any, NamedTuple

from linreg.best.terms.season import Season
from linreg.cells.dates import END_DAY, FIRST_DAY
from linreg.cells.names import level_key
from linreg.model.terms import Rows

RUNNING_STEPS = 3  # A series is still running if it has a row within so many steps of the end,
RUNNING_DAYS = 14  # or within so many days.
FEWEST_PEERS = 3  # A series that was never seen is estimated from at least this many others.


class Series(NamedTuple):
    """One series, as it is carried forward."""

    labels: list[str]  # its cell in each of the forecast's `labels`
    last: float  # its own last date
    level: float  # at that date
    slope: float
    seasons: list[list[float]]  # for each of the forecast's periods: its thetas, or none
    doubts: list[float]  # the standard deviation of the error, at each of the forecast's distances
    growth: float  # of that standard deviation, for each day past the last distance
    history_days: list[float]  # for plots: the mean date of each of a few stretches
    history_means: list[float]  # and the mean target


class Carried(NamedTuple):
    """What a forecast gives some rows. All is 0 for a row that is not past the last date."""

    ahead: Any = 0.0  # the days past it
    effect: Any = 0.0  # what is added to the estimate
    middle: Any = 0.0  # what is added to the middle of the range. It differs for a mean of series.
    variance: Any = 0.0  # of the error


class Forecast(NamedTuple):
    """The series of one date column. docs/thetas-file.md describes each field."""

    column: str
    last: float
    step: float
    replaced: list[float]
    distances: list[float]
    most_doubt: float
    periods: list[str]
    series: list[Series]
    names: list[str]
    attributes: list[str]
    clocks: dict[str, list[float]]
    hours: list[int]

    @property
    def labels(self) -> list[str]:
        """Return the names of the columns by which a series can be picked out.

        Those that identify a series come first, and then those that only describe it.
        """
        return self.names + self.attributes

    @property
    def columns(self) -> set[str]:
        """Return the columns whose own terms the forecast replaces."""
        return {self.column, *self.clocks, *self.labels}

    def is_running(self, series: Series) -> bool:
        """Return whether the series had rows near the table's last date."""
        return self.last - series.last <= max((RUNNING_STEPS + 0.5) * self.step, RUNNING_DAYS)

    def is_known(self, column: str, rows: Rows) -> Any:
        """Return, for each row, whether its cell in `column` matches that of at least one series.

        The column must be one of those by which a series can be picked out.
        """
        place = self.labels.index(column)
        keys = {label_key(series.labels[place]) for series in self.series}
        return rows.mapped(column, lambda cell: label_key(cell) in keys)

    def dates_in(self, rows: Rows) -> Any:
        """Return each row's date, in days since 1970.

        A blank date is worked out from another column that moves in step with the date, where one
        can supply it, and is otherwise NaN.
        """
        math = rows.math
        days = rows.number(self.column)
        for name, line in self.clocks.items():
            if line:
                intercept, slope = line
                implied = intercept + slope * rows.number(name)
                if self.step >= 1:
                    implied = (implied + 0.5) // 1
                is_a_date = (implied >= FIRST_DAY) & (implied < END_DAY)
                days = math.where(math.isnan(days) & is_a_date, implied, days)
        return days

    def carried(self, rows: Rows, on_a_log: bool) -> Carried:
        """Return a record of each row's days ahead, forecast, middle of range and error variance.

        The forecast is that of the row's series, or the mean of the series that match it, on the
        scale that was fitted. The days count from the last date of those series, and all four are 0
        for a row that is not past it.
        """

        def work() -> Carried:
            matcher = Matcher(self)
            return Carried(*rows.by_group(self.labels, partial(self._carry, matcher, on_a_log)))

        result: Carried = rows.remembered(self, "carried", work)
        return result

    def _carry(
        self, matcher: "Matcher", on_a_log: bool, cells: Sequence[Any], rows: Rows
    ) -> Carried:
        """Return a record of the days ahead, forecast, middle of range and error variance of some
        rows.

        The rows all have these `cells` in the columns that pick out a series. If several series
        match, the forecast is their mean, and their spread is added to its variance. The days count
        from the last date of the matching series, and all four are 0 for a row that is not past it.
        """
        math = rows.math
        members, is_new = matcher.matching(cells)
        days = rows.number(self.column)
        last = max(series.last for series in members)
        is_ahead = days > last
        if not math.any(is_ahead):
            return Carried()
        days = math.where(is_ahead, days, last)
        parts = [rows.pairs(Season(self.column, period))[0][0] for period in self.periods]

        # Effects are summed as offsets from the first, which keeps their digits.
        first = self._effect(members[0], days, parts, math)
        total = squares = in_units = variance = 0.0
        for series in members:
            offset = self._effect(series, days, parts, math) - first if len(members) > 1 else 0.0
            total = total + offset
            squares = squares + offset * offset
            in_units = in_units + (math.exp(offset) if on_a_log else 0.0)
            variance = variance + self._error_sd(series, days, math) ** 2
        count = len(members)
        middle = total / count
        effect = math.log(in_units / count) if on_a_log else middle
        between = math.maximum(squares / count - middle * middle, 0.0)
        if is_new:  # the variance of Student's t, for one more draw like the members
            between = between * (count + 1) / max(count - 3, 1)
        found = days - last, first + effect, first + middle, variance / count + between
        return Carried(*(math.where(is_ahead, value, 0.0) for value in found))

    def _effect(self, series: Series, days: Any, parts: list[Any], math: Any) -> Any:
        """Return one series' forecast on these days: its level, plus its trend and its seasons."""
        effect = series.level + series.slope * (days - series.last)
        for thetas, part in zip(series.seasons, parts, strict=True):
            if thetas:
                effect = effect + math.take([*thetas, 0.0], part)  # a blank date has no part
        return effect

    def _error_sd(self, series: Series, days: Any, math: Any) -> Any:
        """Return the standard deviation of one series' forecast error on these days."""
        ahead = days - series.last
        unmeasured = math.maximum(ahead - self.distances[-1], 0.0)
        sd = math.interp(ahead, self.distances, series.doubts) + series.growth * unmeasured
        return math.minimum(sd, self.most_doubt)


class Matcher:
    """Finds the series that a row asks about."""

    def __init__(self, forecast: Forecast) -> None:
        self.forecast = forecast
        self.keys = [tuple(map(label_key, series.labels)) for series in forecast.series]
        named = (keys[: len(forecast.names)] for keys in self.keys)
        self.by_names = dict(zip(named, forecast.series, strict=True))

    def matching(self, cells: Sequence[Any]) -> tuple[list[Series], bool]:
        """Return the series whose mean forecasts a row, and whether the row's own series is new.

        A blank cell matches any series. A new series is likened to those that share its other
        cells, as long as several do.

        Series that have ended are left out if enough others are still running.
        """
        forecast = self.forecast
        wanted = tuple(map(label_key, cells))
        named = self.by_names.get(wanted[: len(forecast.names)])
        if named:
            return [named], False
        given = [place for place, key in enumerate(wanted) if key]
        everyone = list(range(len(self.keys)))
        members = [i for i in everyone if all(self.keys[i][at] == wanted[at] for at in given)]
        is_new = not members
        if is_new:
            members = everyone
            for place in given:
                peers = [i for i in members if self.keys[i][place] == wanted[place]]
                members = peers if len(peers) >= FEWEST_PEERS else members
        found = [forecast.series[i] for i in members]
        running = list(filter(forecast.is_running, found))
        return (running if len(running) >= (FEWEST_PEERS if is_new else 1) else found), is_new


@lru_cache(maxsize=1 << 14)
def label_key(cell: float | str) -> str:
    """Return the text under which a cell matches a series' label. A blank gives empty text."""
    if isinstance(cell, str):
        return level_key(cell)
    return "" if cell != cell else repr(cell).removesuffix(".0")
