"""A curve: straight between its knots, and flat beyond them. Each theta is its height at a knot.

This is a linear spline, in the basis of "tent" functions.
"""

import math
import re
from functools import lru_cache
from typing import Any, NamedTuple

from linreg.model.terms import Pair, Rows

_SIGN = r"((?<![^\s(])[-\u2212])?"  # The dash of "A-15" or "10-15" is none.
_NUMBER_AND_MINUTES = r"\b(\d{1,12}(?:,\d{3})*(?:\.\d+)?)(?:(?::|h ?)(\d\d?))?"


class Curve(NamedTuple):
    """A piecewise-linear function of one column, with a theta for its height at each knot."""

    column: str
    knots: list[float]  # two or more, rising
    usual: float  # the number that is used for a blank cell
    blanks: bool = False  # whether a blank cell also has a theta of its own, which comes last
    of_text: bool = False  # the curve is of the first number in a text, like 2 in "2 BHK"
    signed: bool = False  # whether that number keeps a minus sign. Before format 4, none did.

    @property
    def label(self) -> str:
        return f"number({self.column})" if self.of_text else self.column

    def columns(self) -> list[str]:
        return [self.column]

    def names(self) -> list[str]:
        places = [repr(knot).removesuffix(".0") for knot in self.knots]
        if self.blanks:
            places.append("blank")
        return [f"{self.label}@{place}" for place in places]

    def number(self, rows: Rows) -> Any:
        """Return each row's number in the curve's column, or NaN where it has none.

        For text it is the first number in the cell, without its minus sign unless the curve is
        `signed`.
        """
        if not self.of_text:
            return rows.number(self.column)
        x = rows.remembered(self.column, "numbers", lambda: rows.mapped(self.column, first_number))
        return x if self.signed else abs(x)

    def lacks_leading_number(self, text: str) -> bool:
        """Return whether a text starts with something other than its number."""
        start = text.lstrip("-\u2212") if self.signed else text
        return not start[:1].isdigit()

    def pairs(self, rows: Rows) -> list[Pair]:
        math = rows.math
        count = len(self.knots)
        x = self.number(rows)
        is_blank = math.isnan(x)
        x = math.where(is_blank, self.usual, x)
        place = math.interp(x, self.knots, range(count))  # 2.5 is halfway from knot 2 to knot 3
        left = math.minimum(math.intp(place), count - 2)
        pairs = [(left, left + 1 - place), (left + 1, place - left)]
        if self.blanks:
            pairs.append((math.where(is_blank, count, count + 1), 1.0))
        return pairs


@lru_cache(maxsize=1 << 14)
def first_number(text: str) -> float:
    """Return the first number in a text, or NaN. Both 22:45 and 22h 45m are 22.75."""
    found = re.search(_SIGN + _NUMBER_AND_MINUTES, text)
    if not found:
        return math.nan
    minus, digits, minutes = found.groups()
    size = float(digits.replace(",", "")) + int(minutes or 0) / 60
    return -size if minus else size
