"""Interactions, in few thetas: products of what columns were found to add on their own."""

from itertools import combinations_with_replacement
from typing import Any, NamedTuple

from linreg.model.terms import Pair, Rows, Term


class Effect(NamedTuple):
    """A fixed sum of one column's terms: its z-scored effect in an earlier fit, or its seasons."""

    terms: list[Term]
    thetas: list[list[float]]  # for each term
    start: float

    @property
    def label(self) -> str:
        return f"effect({self.columns()[0]})"

    def columns(self) -> list[str]:
        return self.terms[0].columns()

    def names(self) -> list[str]:
        return [self.label]

    def pairs(self, rows: Rows) -> list[Pair]:
        total: Any = self.start
        for term, thetas in zip(self.terms, self.thetas, strict=True):
            for code, value in rows.pairs(term):
                total = total + rows.math.take([*thetas, 0.0], code) * value
        return [(0, total)]


class Interactions(NamedTuple):
    """The product of each two effects. As one term, it works each effect out once."""

    effects: list[Effect]

    @property
    def label(self) -> str:
        return "interactions"

    def columns(self) -> list[str]:
        return [name for effect in self.effects for name in effect.columns()]

    def names(self) -> list[str]:
        return [f"{a.label}*{b.label}" for a, b in combinations_with_replacement(self.effects, 2)]

    def owners(self) -> list[tuple[str, str]]:
        """The two columns of each theta."""
        return list(combinations_with_replacement(self.columns(), 2))

    def pairs(self, rows: Rows) -> list[Pair]:
        values = [effect.pairs(rows)[0][1] for effect in self.effects]
        return list(enumerate(a * b for a, b in combinations_with_replacement(values, 2)))
