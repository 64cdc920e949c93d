"""Find out how a table is laid out in time: its date, and the columns that name its series.

A table holds many series when a few columns and the date identify each row, as shop, product and
week do. The test for that is this project's own. Among rows of one date, it counts the pairs that
also agree in those columns, and compares the count with what chance would give. Listings have
about as many such pairs as chance gives, and series have none. A random sample thins both counts
alike, so the test holds on the sample of a long table.
"""

from collections.abc import Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np
import pandas as pd

from linreg.arrays import Ints
from linreg.cells.column import Column
from linreg.model.design import combined

MOST_NAMING_COLUMNS = 4
MOST_CANDIDATES = 12  # Combinations of at most this many columns are tried.
QUICK_ROWS = 1000  # Most combinations fail on so many rows, and are not tried on the rest.
# These four are tuned by eye on real tables of series, flights and listings.
TOLERATED_PAIRS = 0.05  # Series may have this share of the duplicate pairs that chance would give.
FEWEST_EXPECTED_PAIRS = 4
FEWEST_DATES = 5  # The median series has at least this many dates.
LEAST_COVERAGE = 0.2  # the share of the table's dates that the median series has
CLOCK_CORRELATION = 0.999


class Timeline(NamedTuple):
    """The columns that place a row in time, and in a series."""

    date: str
    clocks: Sequence[str] = ()  # columns that only repeat the date, such as a day counter
    names: Sequence[str] = ()  # the naming columns, of which a single series has none
    attributes: Sequence[str] = ()  # columns that never change within a series, such as a region
    identifies_rows: bool = False  # False for listings, where many rows share a date

    @property
    def labels(self) -> list[str]:
        """Return the names of the columns that identify a series, and then of those fixed within
        one.
        """
        return [*self.names, *self.attributes]

    @property
    def columns(self) -> set[str]:
        """Return every column that says only which series a row is in, or when."""
        return {self.date, *self.clocks, *self.labels}


def timelines(features: list[Column], sample: pd.DataFrame, table_rows: int) -> list[Timeline]:
    """Return a `Timeline` for each date column, naming the columns that place a row in time.

    A date that never varies, or only repeats an earlier one, gets none. If a date and some other
    columns, such as a shop, split the table into several time series, the list has only that date's
    timeline. `sample` is a random sample, or all, of a table that has `table_rows` rows.
    """
    found: list[Timeline] = []
    for column in features:
        is_taken = any(column.name in timeline.clocks for timeline in found)
        if not column.is_date or is_taken or sample[column.name].nunique() < 2:
            continue
        rows = sample[sample[column.name].notna()].drop_duplicates()
        timeline = _timeline(column.name, features, rows, thinning=table_rows / len(sample))
        if timeline.names:
            return [timeline]
        found.append(timeline)
    return found


def _timeline(date: str, features: list[Column], rows: pd.DataFrame, thinning: float) -> Timeline:
    """Return a record of the columns that, with this date, place a row in time and in a series.

    It lists those that only repeat the date, those that name a series, and those that are constant
    within one. It also says whether the date and the series identify a row. Each of these `rows`
    stands for `thinning` of the table's.
    """
    rows = rows.sort_values(date, kind="stable")
    others = [column for column in features if column.name != date]
    numeric = [column.name for column in others if column.is_numeric]
    clocks = [name for name in numeric if _is_a_clock(rows[name], rows[date])]
    dates = _codes(rows[date])
    if thinning * _pairs(dates) <= TOLERATED_PAIRS * len(rows):
        return Timeline(date, clocks, identifies_rows=True)

    codes = {}
    for column in sorted(others, key=lambda column: not column.is_text):
        is_whole = column.kind == "number" and not (rows[column.name] % 1 > 0).any()
        if (column.is_text or is_whole) and column.name not in clocks:
            codes[column.name] = _codes(rows[column.name])
    names = _naming_columns(dates, codes, thinning)
    if not names:
        return Timeline(date, clocks)
    series = combined([codes[name] for name in names])
    fixed = [name for name in codes if combined([series, codes[name]]).max() == series.max()]
    attributes = [name for name in fixed if name not in names]
    return Timeline(date, clocks, names, attributes, identifies_rows=True)


def _naming_columns(dates: Ints, codes: dict[str, Ints], thinning: float) -> list[str]:
    """Return the fewest columns that, with the date, identify each row; or an empty list if none
    do.
    """
    fewest_rows = max(FEWEST_DATES, LEAST_COVERAGE * (dates.max() + 1)) / thinning

    def has_long_series(series: Ints) -> bool:
        return bool(np.median(np.bincount(series)) >= fewest_rows)

    def names_series(names: Sequence[str]) -> bool:
        latest = combined([codes[name][-QUICK_ROWS:] for name in names])
        observed, expected = _clashes(latest, dates[-QUICK_ROWS:])
        if observed > FEWEST_EXPECTED_PAIRS + expected / 4:
            return False
        series = combined([codes[name] for name in names])
        observed, expected = _clashes(series, dates)
        is_clear = expected >= FEWEST_EXPECTED_PAIRS and observed <= TOLERATED_PAIRS * expected
        return is_clear and has_long_series(series)

    candidates = [name for name, own in codes.items() if own.any() and has_long_series(own)]
    for size in range(1, MOST_NAMING_COLUMNS + 1):
        for names in combinations(candidates[:MOST_CANDIDATES], size):
            if names_series(names):
                return list(names)
    return []


def _clashes(series: Ints, dates: Ints) -> tuple[int, float]:
    """Return how many pairs of rows share a series and a date, and how many would by chance."""
    chance_of_one_series = _pairs(series) / _pairs(np.zeros_like(series))
    return _pairs(combined([series, dates])), _pairs(dates) * chance_of_one_series


def _is_a_clock(values: "pd.Series[float]", days: "pd.Series[float]") -> bool:
    """Return whether a column is a straight line in the date, or is the date's year."""
    filled = values.notna()
    if values.nunique() < 2 or days[filled].nunique() < 2:
        return False
    years = np.floor(days[filled].to_numpy()).astype("M8[D]").astype("M8[Y]").astype(int) + 1970
    is_the_year = abs(values[filled] - years).max() <= 1  # a financial year may be one off
    return bool(is_the_year or abs(values.corr(days)) > CLOCK_CORRELATION)


def _codes(cells: "pd.Series[float]") -> Ints:
    """Return an integer code for each row, from 0 up, which equal cells share."""
    return pd.factorize(cells, use_na_sentinel=False)[0]


def _pairs(codes: Ints) -> int:
    """Return how many pairs of rows have the same code."""
    counts = np.bincount(codes)
    return int(counts @ (counts - 1)) // 2
