"""Thetas that rest on a handful of rows, or of groups.

A robust error is measured from the residuals of the rows behind a theta. The fit passes close to a
few rows whatever their noise, so their residuals are small, and the error far too small.

A theta of categories is a contrast between cells: its own levels and the baselines. A number with
only two values counts as categories here, with the lower as its baseline.
"""

from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from linreg.cells.column import Column
from linreg.model.design import FrameRows
from linreg.model.folds import groups_in
from linreg.model.summary import Blocks
from linreg.model.terms import Term
from linreg.model.terms.category import Category
from linreg.model.terms.product import Product
from linreg.model.trained import Model

ENOUGH = 5  # rows or groups in a cell
BASELINE = -1
Cell = frozenset[tuple[str, int]]  # some columns, each with the code of a level


def thinly_supported(
    model: Model, two_valued: list[str], units: int, blocks: Blocks
) -> tuple[bool, set[str]]:
    """Whether the intercept is, and the thetas that are. `units` counts all the rows, or groups."""
    factors = {c.name: c for c in model.features if c.is_text or c.name in two_valued}
    crossings = {tuple(sorted(factors.keys() & set(term.columns()))) for term in model.terms}
    crossings.discard(())
    members: dict[Cell, set[Any]] = defaultdict(set)
    work = partial(_members, factors=factors, crossings=crossings, groups=model.spec.groups)
    for found in blocks(work) if crossings else ():
        for cell, own in found.items():
            if len(members[cell]) < ENOUGH:
                members[cell] |= own
    # Where there are hardly any groups, a cell that has most of them is as good as can be.
    thin = {cell for cell, own in members.items() if len(own) < min(ENOUGH, units / 2 + 0.5)}
    if not thin:
        return False, set()

    def is_thin(columns: list[str], levels: dict[str, int]) -> bool:
        wider = [term for term in model.terms if set(columns) <= set(term.columns())]
        for term in wider:
            crossed = [name for name in term.columns() if name in factors]
            sides = [{(name, BASELINE), (name, levels.get(name, BASELINE))} for name in crossed]
            if not thin.isdisjoint(map(frozenset, product(*sides))):
                return True
        return False

    thetas = set()
    for term in model.terms:
        for name, levels in zip(term.names(), _levels_of(term), strict=True):
            if is_thin(term.columns(), levels):
                thetas.add(name)
    return is_thin([], {}), thetas


def _levels_of(term: Term) -> Iterator[dict[str, int]]:
    """For each of its thetas, the code of each column's level."""
    if isinstance(term, Product):
        for left, right in product(_levels_of(term.left), _levels_of(term.right)):
            yield left | right
    else:
        for code in range(len(term.names())):
            yield {term.columns()[0]: code}


def _members(
    frame: pd.DataFrame,
    factors: dict[str, Column],
    crossings: set[tuple[str, ...]],
    groups: str | None,
) -> dict[Cell, set[Any]]:
    """Up to ENOUGH of the rows, or of the groups, in each cell of a block."""
    rows = FrameRows(frame)
    levels = {name: _codes(rows, column) for name, column in factors.items()}
    units, names = groups_in(frame, groups) if groups else (np.arange(len(frame)), frame.index)
    members: dict[Cell, set[Any]] = defaultdict(set)
    for crossing in crossings:
        shape = [max(2, len(factors[name].categories)) for name in crossing]
        cells = np.ravel_multi_index([levels[name] - BASELINE for name in crossing], shape)
        pairs = pd.DataFrame({"cell": cells, "unit": units})
        few = (pairs.drop_duplicates() if groups else pairs).groupby("cell").head(ENOUGH)
        codes = np.transpose(np.unravel_index(few["cell"].to_numpy(), shape)) + BASELINE
        for own, unit in zip(codes.tolist(), few["unit"].tolist(), strict=True):
            members[frozenset(zip(crossing, own, strict=True))].add(names[unit])
    return members


def _codes(rows: FrameRows, column: Column) -> Any:
    """Numbered as the thetas are."""
    if column.is_numeric:
        return np.where(rows.number(column.name) > column.low, 0, BASELINE)
    category = Category(column.name, column.categories[1:], column.categories[0])
    [(codes, _)] = category.pairs(rows)
    return np.where(codes < len(category.levels), codes, BASELINE)
