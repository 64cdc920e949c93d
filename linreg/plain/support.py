"""Find the thetas that rest on too few rows, or groups, to have a robust standard error.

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
from linreg.model.blocks import Blocks
from linreg.model.design import FrameRows
from linreg.model.folds import groups_in
from linreg.model.terms import Term
from linreg.model.terms.category import Category
from linreg.model.terms.product import Product
from linreg.model.trained import Model

ENOUGH = 5  # A cell needs this many rows, or groups.
BASELINE = -1  # the baseline's code. The other levels count from 0, as their thetas do.
Cell = frozenset[tuple[str, int]]  # some columns, each with the code of a level


def thinly_supported(
    model: Model, two_valued: list[str], units: int, blocks: Blocks
) -> tuple[bool, set[str]]:
    """Return whether the intercept rests on too few rows, and the names of other thetas that do.

    Too few means too few for a robust standard error, in some combination of categories that the
    theta compares. With --groups, groups are counted in place of rows. `units` is the total count
    of either.
    """
    factors = {c.name: c for c in model.features if c.is_text or c.name in two_valued}
    thin = _thin_cells(model, factors, units, blocks)
    if not thin:
        return False, set()

    def is_thin(columns: list[str], levels: dict[str, int]) -> bool:
        """Return whether the theta for these levels compares a thin cell, in any term that has its
        columns.
        """
        wider = [term for term in model.terms if set(columns) <= set(term.columns())]
        for term in wider:
            crossed = [name for name in term.columns() if name in factors]
            # Each column is at its baseline, or at the theta's level if that names one.
            sides = [{(name, BASELINE), (name, levels.get(name, BASELINE))} for name in crossed]
            compared = map(frozenset, product(*sides))
            if not thin.isdisjoint(compared):
                return True
        return False

    thetas = set()
    for term in model.terms:
        for name, levels in zip(term.names(), _levels_of(term), strict=True):
            if is_thin(term.columns(), levels):
                thetas.add(name)
    return is_thin(columns=[], levels={}), thetas


def _thin_cells(model: Model, factors: dict[str, Column], units: int, blocks: Blocks) -> set[Cell]:
    """Return the combinations of levels that have some rows, or groups, but under ENOUGH.

    Each is a frozenset of (column name, level's code), for the `factors` that one term crosses. One
    that has over half of all the `units`, which are the rows or groups, is never included.
    """
    crossings = set()  # of factors, as the terms have them
    for term in model.terms:
        crossed = factors.keys() & term.columns()
        if crossed:
            crossings.add(tuple(sorted(crossed)))
    if not crossings:
        return set()  # and the table need not be read

    members: dict[Cell, set[Any]] = defaultdict(set)
    work = partial(_members, factors=factors, crossings=crossings, groups=model.spec.groups)
    for in_block in blocks(work):
        for cell, found in in_block.items():
            if len(members[cell]) < ENOUGH:
                members[cell] |= found
    # Where there are hardly any groups, a cell that has most of them is as good as can be.
    enough = min(ENOUGH, units // 2 + 1)
    return {cell for cell, found in members.items() if len(found) < enough}


def _levels_of(term: Term) -> Iterator[dict[str, int]]:
    """Yield, for each of a term's thetas in order, a dict from each column's name to a code.

    For a categorical column the code is the index of the theta's level, counting from 0 among the
    levels that have a theta. A numeric column has no levels and always gets 0, so a numeric term
    yields {column: 0}.
    """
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
    """Return a dict from each combination of levels in a block to up to ENOUGH of its members.

    A key is a frozenset of (column name, level's code), for the columns of one of the `crossings`.
    The members are the rows' index labels or, if `groups` names a column, the groups.
    """
    rows = FrameRows(frame)
    levels = {name: _codes(rows, column) for name, column in factors.items()}
    # A unit is a group or, without --groups, a row. Its name is the same in every block.
    units, unit_names = groups_in(frame, groups) if groups else (np.arange(len(frame)), frame.index)
    members: dict[Cell, set[Any]] = defaultdict(set)
    for crossing in crossings:
        # Give each cell one number, to group by. A two-valued column has no `categories`.
        shape = [max(2, len(factors[name].categories)) for name in crossing]
        cells = np.ravel_multi_index([levels[name] - BASELINE for name in crossing], shape)
        pairs = pd.DataFrame({"cell": cells, "unit": units})
        if groups:
            pairs = pairs.drop_duplicates()
        few = pairs.groupby("cell").head(ENOUGH)

        by_column = np.unravel_index(few["cell"].to_numpy(), shape)
        by_row = np.transpose(by_column) + BASELINE
        for codes, unit in zip(by_row.tolist(), few["unit"].tolist(), strict=True):
            cell = frozenset(zip(crossing, codes, strict=True))
            members[cell].add(unit_names[unit])
    return members


def _codes(rows: FrameRows, column: Column) -> Any:
    """Return each row's level as its index among the column's other levels, or -1 for the baseline.

    A numeric column gives -1 for its lowest value, and 0 for any higher one.
    """
    if column.is_numeric:
        return np.where(rows.number(column.name) > column.low, 0, BASELINE)
    baseline, *others = column.categories
    category = Category(column.name, others, baseline)
    [(codes, _)] = category.pairs(rows)
    return np.where(codes < len(category.levels), codes, BASELINE)
