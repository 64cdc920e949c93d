"""What -x asks for: `exper^2`, `log(weight)`, `female*educ`. Nothing is evaluated as code."""

import re
from collections.abc import Iterable, Mapping
from functools import reduce
from itertools import combinations
from typing import NamedTuple

from linreg.cells.column import Column
from linreg.cells.names import fold
from linreg.errors import MAX_DEGREE, LinregError, listing, quoted
from linreg.model.terms import Term
from linreg.model.terms.category import Category
from linreg.model.terms.log import Log
from linreg.model.terms.power import Power
from linreg.model.terms.product import Product

MOST_FACTORS = 5


class Factor(NamedTuple):
    column: str
    power: int = 1
    log: bool = False


Formula = tuple[Factor, ...]  # their product


def parse_formulas(texts: Iterable[str], header: Mapping[str, str]) -> list[Formula]:
    """Each product after its factors, and nothing twice. `header` has the names by folded name."""
    formulas: dict[frozenset[Factor], Formula] = {}
    for text in texts:
        factors = _factors(text, header)
        if not factors:
            raise LinregError(
                f"there is no column {quoted(text)}; there are {listing([*header.values()], 30)}. "
                f"A term is NAME, NAME^2 (up to ^{MAX_DEGREE}), log(NAME), or a product of up to "
                f"{MOST_FACTORS} of those, like a*b"
            )
        for size in range(1, len(factors) + 1):
            for formula in combinations(factors, size):
                formulas.setdefault(frozenset(formula), formula)
        if len(set(factors)) < len(factors):
            raise LinregError(f"{quoted(text)} repeats a factor: write a square as NAME^2")
    return list(formulas.values())


def terms_of(formulas: Iterable[Formula], columns: Iterable[Column]) -> list[Term]:
    """The terms, from what has been learnt of the columns."""
    named = {column.name: column for column in columns}

    def term(factor: Factor, alone: bool) -> Term:
        column = named[factor.column]
        if column.is_numeric:
            centring = (column.centre, column.scale) if alone else ()
            return Log(column.name) if factor.log else Power(column.name, factor.power, *centring)
        if factor != Factor(column.name):
            raise LinregError(f"{column.name} holds categories, which have no power or log")
        return Category(column.name, column.categories[1:], next(iter(column.categories), None))

    return [reduce(Product, [term(f, len(formula) == 1) for f in formula]) for formula in formulas]


def _factors(text: str, header: Mapping[str, str], most: int = MOST_FACTORS) -> list[Factor]:
    """Empty if it is no term. A name may hold a * of its own, so each one is tried as the cut."""
    if factor := _factor(text, header):
        return [factor]
    for star in re.finditer(r"\*", text) if most > 1 else ():
        first = _factor(text[: star.start()], header)
        if first and (rest := _factors(text[star.end() :], header, most - 1)):
            return [first, *rest]
    return []


def _factor(text: str, header: Mapping[str, str]) -> Factor | None:
    key = fold(text)
    if key in header:
        return Factor(header[key])
    if (log := re.fullmatch(r"(?:log|ln) ?\( ?(.*?) ?\)", key)) and log[1] in header:
        return Factor(header[log[1]], log=True)
    power = re.fullmatch(r"(.*?) ?\^ ?([1-9][0-9]?)", key)
    if power and power[1] in header and int(power[2]) <= MAX_DEGREE:
        return Factor(header[power[1]], int(power[2]))
    return None
