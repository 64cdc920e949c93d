"""A number, or a power of it."""

from collections.abc import Iterable, Sequence
from math import comb
from typing import Any, NamedTuple

from linreg.model.terms import Pair, Rows, Term


class Power(NamedTuple):
    """The term ((x - centre) / scale)^power. Thetas are reported for the raw powers of x."""

    column: str
    power: int = 1
    centre: float = 0.0
    scale: float = 1.0

    @property
    def label(self) -> str:
        return self.column if self.power == 1 else f"{self.column}^{self.power}"

    @property
    def is_centred(self) -> bool:
        return self.centre != 0 or self.scale != 1

    def columns(self) -> list[str]:
        return [self.column]

    def names(self) -> list[str]:
        return [self.label]

    def pairs(self, rows: Rows) -> list[Pair]:
        z = rows.number(self.column)
        if self.is_centred:
            z = (z - self.centre) / self.scale
        value = z
        for _ in range(self.power - 1):  # several times faster than ** on arrays
            value = value * z
        return [(0, value)]


def centred_powers(terms: Iterable[Term]) -> list[Power]:
    """Return those of the terms that are centred or scaled powers, by column and rising power."""
    return sorted(term for term in terms if isinstance(term, Power) and term.is_centred)


def raw_powers(beta: Any, terms: Iterable[Term], names: Sequence[str]) -> Any:
    """Return the thetas for raw powers of x, given `beta`, the thetas for centred powers.

    Both have the intercept first. The powers are multiplied out by the binomial theorem. With no
    centred powers, the result is `beta` itself, and not a copy.
    """
    number = type(beta.flat[0])  # a float, or an exact fraction
    place = {name: i for i, name in enumerate(names, start=1)}
    powers = centred_powers(terms)
    raw = beta.copy() if powers else beta  # it can be a large matrix
    for term in powers:  # in rising powers, so each is set before it is added to
        if term.label not in place:
            continue
        i = place[term.label]
        k = term.power
        leading = beta[i] / number(term.scale) ** k  # the theta of (x - centre)^k
        raw[i] = leading
        centre = number(term.centre)
        if not centre:
            continue  # the lower powers gain nothing, and may not be in the model
        for j in range(k):
            lower = place[term._replace(power=j).label] if j else 0  # x^0 is the intercept
            raw[lower] += leading * comb(k, j) * (-centre) ** (k - j)
    return raw
