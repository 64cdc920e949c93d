"""One row of cells in plain Python, so that a single estimate does not have to import numpy."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from types import SimpleNamespace
from typing import Any

from linreg.cells.names import fold
from linreg.model.terms import Rows, Term


def _interp(x: float, xs: Sequence[float], ys: Sequence[float]) -> float:
    """Return y at x, interpolated linearly between the points and flat beyond them,
    as numpy does.
    """
    from bisect import bisect  # Most plain models start sooner without it.

    i = bisect(xs, x)
    if not 0 < i < len(xs):
        return ys[min(i, len(xs) - 1)]
    rise = ys[i] - ys[i - 1]
    run = xs[i] - xs[i - 1]
    return ys[i - 1] + rise * (x - xs[i - 1]) / run


class Row(Rows):
    """The `Rows` of one row."""

    math: Any = SimpleNamespace(
        log=math.log,
        exp=math.exp,
        expm1=math.expm1,
        sqrt=math.sqrt,
        hypot=math.hypot,
        isnan=math.isnan,
        any=bool,
        intp=int,
        minimum=min,
        maximum=max,
        interp=_interp,
        take=lambda items, i: items[i],
        where=lambda condition, yes, no: yes if condition else no,
    )

    def __init__(self, values: Mapping[str, float | str]) -> None:
        super().__init__()
        self.values = values

    def number(self, column: str) -> Any:
        return self.values[column]

    def has(self, column: str) -> bool:
        return column in self.values

    def is_blank(self, column: str) -> bool:
        value = self.values[column]
        return not value if isinstance(value, str) else math.isnan(value)

    def mapped(self, column: str, function: Callable[[Any], Any], whole: bool = False) -> Any:
        value = self.values[column]
        if isinstance(value, str):
            return function(fold(value))
        return function(value // 1 if whole else value)

    def by_group(
        self, columns: Sequence[str], function: Callable[[list[Any], Rows], Sequence[Any]]
    ) -> Sequence[Any]:
        return function([self.mapped(name, lambda cell: cell) for name in columns], self)


def terms_in(row: Row, terms: Iterable[Term], thetas: Iterable[str]) -> list[float]:
    """Return one row of the design matrix, as a value for each of the named `thetas`.

    The value is 0 for a theta that none of the terms gives.
    """
    x = dict.fromkeys(thetas, 0.0)
    for term in terms:
        names = term.names()
        for code, value in row.pairs(term):
            if code < len(names) and names[code] in x:
                x[names[code]] += value
    return list(x.values())
