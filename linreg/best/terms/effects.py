"""Interactions, in few thetas: products of what columns were found to add on their own."""

from itertools import combinations_with_replacement
from typing import Any, NamedTuple

from linreg.model.terms import Pair, Rows, Term


class Effect(NamedTuple):
    """A fixed function of one column: its main effect in an earlier fit, scaled to a z-score."""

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
    """A term with a theta for the product of each pair of effects, squares included.

    It is one term so that each effect is worked out only once.
    """

    effects: list[Effect]

    @property
    def label(self) -> str:
        return "interactions"

    def columns(self) -> list[str]:
        return [name for effect in self.effects for name in effect.columns()]

    def names(self) -> list[str]:
        return [f"{a.label}*{b.label}" for a, b in combinations_with_replacement(self.effects, 2)]

    def owners(self) -> list[tuple[str, str]]:
        """Return, for each theta, the names of the two columns whose effects it multiplies."""
        return list(combinations_with_replacement(self.columns(), 2))

    def pairs(self, rows: Rows) -> list[Pair]:
        values = [effect.pairs(rows)[0][1] for effect in self.effects]
        return list(enumerate(a * b for a, b in combinations_with_replacement(values, 2)))
