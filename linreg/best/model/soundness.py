"""What must hold of a --best model that was read from a file, so that no estimate can crash."""

from collections.abc import Iterator

from linreg.best.model.forecast import Forecast
from linreg.best.model.records import Best, Misses
from linreg.best.terms.season import PERIODS
from linreg.cells.dates import FIRST_DAY
from linreg.model.formats import ThetasFile
from linreg.model.soundness import Conditions, rises


def best_conditions(file: ThetasFile) -> Conditions:
    """Yield the name of each field that --best adds, and whether it is sound."""
    best: Best = file.best
    count = len(file.thetas)
    yield "best.shift", best.shift is None or best.shift > 0
    yield "best.low or high", best.low <= best.high
    numeric = {column.name for column in file.features if column.is_numeric}
    yield "best.drifts", numeric.issuperset(best.drifts)
    yield "best.means", len(best.means) == count
    for field, sound in _misses(best.misses, count):
        yield f"best.misses.{field}", sound
    yield "best.drift_doubt", best.drift_doubt >= 0
    yield "dependent", not file.dependent
    for i, forecast in enumerate(best.forecasts):
        yield f"best.forecasts[{i}]", all(_forecast(file, forecast, count))
    if best.bare_forecast:
        yield "best.bare_forecast", all(_forecast(file, best.bare_forecast, count))


def _misses(misses: Misses, count: int) -> Conditions:
    """Yield the name of each field of the record of errors, and whether it is sound."""
    yield "estimates", bool(misses.estimates) and rises(misses.estimates)
    yield "scores", bool(misses.scores) and rises(misses.scores)
    yield "sizes", len(misses.sizes) == len(misses.estimates)
    yield "sizes", min(misses.sizes) >= 0
    for field, table in (("below", misses.below), ("above", misses.above)):
        yield field, len(table) == len(misses.estimates)
        for row in table:
            yield field, len(row) == len(misses.scores) and min(row) >= 0
    for field, multipliers in (("noise", misses.noise), ("doubts", misses.doubts)):
        yield field, multipliers is None or len(multipliers) == count + 1


def _forecast(file: ThetasFile, forecast: Forecast, count: int) -> Iterator[bool]:
    """Yield whether each condition on a forecast holds, for a model with `count` thetas."""
    last_dates = {column.name: column.high for column in file.features if column.is_date}
    yield last_dates.get(forecast.column) == forecast.last
    yield forecast.columns <= {column.name for column in file.features}
    yield forecast.step > 0
    numeric = {column.name for column in file.features if column.is_numeric}
    yield all(name in numeric and len(line) in (0, 2) for name, line in forecast.clocks.items())
    yield len(forecast.replaced) == count + 1
    yield set(forecast.periods) <= set(PERIODS)
    yield bool(forecast.distances) and rises(forecast.distances)
    yield forecast.most_doubt >= 0
    yield bool(forecast.series)
    for series in forecast.series:
        yield len(series.labels) == len(forecast.labels)
        yield FIRST_DAY <= series.last <= forecast.last
        yield len(series.seasons) == len(forecast.periods)
        for period, thetas in zip(forecast.periods, series.seasons, strict=True):
            yield len(thetas) in (0, PERIODS[period].size)
        yield len(series.doubts) == len(forecast.distances)
        yield min(*series.doubts, series.growth) >= 0
        yield len(series.history_days) == len(series.history_means)
