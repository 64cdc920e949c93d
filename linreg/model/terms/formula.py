"""What -x asks for: `exper^2`, `log(weight)`, `female*educ`. Nothing is evaluated as code."""

import re
from collections.abc import Callable, Iterable, Mapping
from functools import reduce
from itertools import combinations
from typing import NamedTuple

from linreg.cells.column import Column
from linreg.cells.names import LOG_OF_A_NAME, fold, full_name
from linreg.errors import MAX_DEGREE, LinregError, listing, quoted
from linreg.model.terms import Term
from linreg.model.terms.category import Category
from linreg.model.terms.log import Log
from linreg.model.terms.power import Power
from linreg.model.terms.product import Product

MOST_FACTORS = 5  # each subset of a product's factors is a term too, so these make 31
MOST_LISTED = 30  # columns, in a message


class Factor(NamedTuple):
    """A column, a power of it, or its log."""

    column: str
    power: int = 1
    log: bool = False


Formula = tuple[Factor, ...]  # A formula is the product of its factors.
Finder = Callable[[str], str | None]  # gives the column that a typed name stands for


def parse_formulas(texts: Iterable[str], header: Mapping[str, str]) -> list[Formula]:
    """Return the formulas that these texts ask for, without repeats.

    A product brings every subset of its factors, and they come before it. `header` maps each
    column's folded name to its name.
    """
    formulas: dict[frozenset[Factor], Formula] = {}
    for text in texts:
        factors = _factors(text, lambda name: header.get(fold(name)))  # Full names win.
        factors = factors or _factors(text, lambda name: full_name(name, header.values()))
        if not factors:
            columns = listing(list(header.values()), MOST_LISTED)
            raise LinregError(
                f"there is no column {quoted(text)}; there are {columns}. "
                f"A term is NAME, NAME^2 (up to ^{MAX_DEGREE}), log(NAME), or a product of up to "
                f"{MOST_FACTORS} of those, like a*b"
            )
        if len(set(factors)) < len(factors):
            raise LinregError(f"{quoted(text)} repeats a factor: write a square as NAME^2")
        for size in range(1, len(factors) + 1):
            for formula in combinations(factors, size):
                formulas.setdefault(frozenset(formula), formula)  # a*b is b*a
    return list(formulas.values())


def terms_of(formulas: Iterable[Formula], columns: Iterable[Column]) -> list[Term]:
    """Return a term for each formula, using the categories and scales in `columns`."""
    named = {column.name: column for column in columns}
    terms = []
    for formula in formulas:
        alone = len(formula) == 1
        factors = [_term(factor, named[factor.column], alone) for factor in formula]
        terms.append(reduce(Product, factors))
    return terms


def _term(factor: Factor, column: Column, alone: bool) -> Term:
    """Return the term for one factor.

    A power is centred only if it stands `alone`, outside a product.
    """
    if not column.is_numeric:
        if factor != Factor(column.name):
            raise LinregError(f"{column.name} holds categories, which have no power or log")
        baseline = next(iter(column.categories), None)
        return Category(column.name, column.categories[1:], baseline)
    if factor.log:
        return Log(column.name)
    if alone:  # `raw_powers` cannot undo centring inside a product
        return Power(column.name, factor.power, column.centre, column.scale)
    return Power(column.name, factor.power)


def _factors(text: str, find: Finder, most: int = MOST_FACTORS) -> list[Factor]:
    """Return the factors of a product like `a*b`, or an empty list if the text is not a term.

    A column's name may hold a * of its own, so each * is tried as the place to cut.
    """
    whole = _factor(text, find)
    if whole:
        return [whole]
    if most == 1:
        return []
    for star in re.finditer(r"\*", text):
        first = _factor(text[: star.start()], find)
        if not first:
            continue
        rest = _factors(text[star.end() :], find, most - 1)
        if rest:
            return [first, *rest]
    return []


def _factor(text: str, find: Finder) -> Factor | None:
    """Return the column, log or power that this text stands for, or None."""
    if name := find(text):
        return Factor(name)
    log = re.fullmatch(LOG_OF_A_NAME, fold(text))
    if log and (name := find(log["name"])):
        return Factor(name, log=True)
    power = re.fullmatch(r"(?P<name>.*?) ?\^ ?(?P<degree>[1-9][0-9]?)", fold(text))
    if power and int(power["degree"]) <= MAX_DEGREE and (name := find(power["name"])):
        return Factor(name, int(power["degree"]))
    return None
