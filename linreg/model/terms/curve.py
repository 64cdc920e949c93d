"""A curve: straight between its knots, and flat beyond them. Each theta is its height at a knot."""

import math
import re
from functools import lru_cache
from typing import Any, NamedTuple

from linreg.model.terms import Pair, Rows


class Curve(NamedTuple):
    column: str
    knots: list[float]  # two or more, rising
    usual: float  # stands in for a blank
    blanks: bool = False  # which also has a theta of its own, last
    of_text: bool = False  # the curve is of the first number in a text, like 2 in "2 BHK"

    @property
    def label(self) -> str:
        return f"number({self.column})" if self.of_text else self.column

    def columns(self) -> list[str]:
        return [self.column]

    def names(self) -> list[str]:
        places = [repr(knot).removesuffix(".0") for knot in self.knots] + ["blank"] * self.blanks
        return [f"{self.label}@{place}" for place in places]

    def number(self, rows: Rows) -> Any:
        return rows.mapped(self.column, first_number) if self.of_text else rows.number(self.column)

    def pairs(self, rows: Rows) -> list[Pair]:
        x, count, xp = self.number(rows), len(self.knots), rows.math
        place = xp.interp(xp.where(x != x, self.usual, x), self.knots, range(count))
        left = xp.minimum(xp.intp(place), count - 2)
        pairs = [(left, left + 1 - place), (left + 1, place - left)]
        return [*pairs, (xp.where(x != x, count, count + 1), 1.0)] if self.blanks else pairs


@lru_cache(maxsize=1 << 14)
def first_number(text: str) -> float:
    """22:45 and 22h 45m are 22.75."""
    found = re.search(r"\b(\d{1,12}(?:,\d{3})*(?:\.\d+)?)(?:(?::|h ?)(\d\d?))?", text)
    return float(found[1].replace(",", "")) + int(found[2] or 0) / 60 if found else math.nan
