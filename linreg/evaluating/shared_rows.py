"""Read a table once for several models, keeping only the rows that all of them can answer.

Two models may read one column differently: as a number, and with --categorical as categories. Such
a column is read as text, and each model that wants numbers sees the rows through a `View`.
"""

from collections.abc import Callable, Collection
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from linreg.arrays import Mask
from linreg.cells.column import Column
from linreg.cells.names import fold, level_key
from linreg.extract import Choice
from linreg.model.blocks import Blocks
from linreg.model.design import FrameRows


class View(NamedTuple):
    """Turns the shared rows into one model's own."""

    names: dict[str, str]  # from the shared spelling of a name to this model's, where they differ
    numbers: list[Column]  # that were read as text, though this model takes them as numbers

    def __call__(self, frame: pd.DataFrame) -> pd.DataFrame:
        """Return the DataFrame as one model reads it, with its spellings of the columns' names
        added.

        Text columns that the model takes as numbers are converted, and columns of floats stay after
        the others.
        """
        if not (self.names or self.numbers):
            return frame
        own = frame.assign(**{new: frame[old] for old, new in self.names.items()})
        rows = FrameRows(own)
        own = own.assign(
            **{each.name: rows.mapped(each.name, each.number_in) for each in self.numbers}
        )
        return own[sorted(own.columns, key=lambda name: own[name].dtype.kind == "f")]

    def before(self, work: Callable[[pd.DataFrame], Any]) -> Callable[[pd.DataFrame], Any]:
        """Return a function that converts shared rows to this model's own, and then runs `work` on
        them.
        """
        return partial(_viewed, view=self, work=work)

    def of(self, blocks: Blocks) -> Blocks:
        """Return a function that runs some work on each block of rows and yields the results.

        It is like `blocks`, but first converts each block to this model's own column names and
        types.
        """
        return lambda work: blocks(self.before(work))


class Check(NamedTuple):
    """A row check for the reader, which leaves out the rows that one of the
    models cannot answer.
    """

    cause: tuple[str, str]
    fails: Callable[[pd.DataFrame], Mask]

    def __call__(self, frame: pd.DataFrame) -> Mask:
        return self.fails(frame)


def shared_choice(choices: list[Choice]) -> tuple[Choice, list[View]]:
    """Return one choice of columns and row checks that serves all the models, and a `View` for
    each.

    A view is a function that converts the rows so read to one model's own column names and types.
    """
    asked: dict[str, list[Column]] = {}
    for choice in choices:
        for column in choice.used:
            asked.setdefault(fold(column.name), []).append(column)
    target = fold(choices[0].target or "")
    asked[target] = [min(asked.pop(target), key=lambda column: column.low)]  # It comes last.
    shared = {key: _shared_column(columns) for key, columns in asked.items()}

    views = []
    checks = []
    required = set()
    positive = set()
    for choice in choices:
        pairs = [(own, shared[fold(own.name)]) for own in choice.used]
        names = {column.name: own.name for own, column in pairs if column.name != own.name}
        view = View(names, [own for own, column in pairs if own.is_numeric and column.is_text])
        views.append(view)
        checks += [Check(check.cause, view.before(check)) for check in choice.row_checks]
        for own, column in pairs:
            takes_blanks = own.name in choice.optional or "" in own.categories
            if own in view.numbers and own.name not in choice.optional:
                fails = partial(_is_unusable, name=own.name, positive=choice.positive)
                checks.append(Check((own.name, "is not a usable number"), view.before(fails)))
            if not takes_blanks or column.kind == "category":
                required.add(column.name)
            if own.name in choice.positive and column.is_numeric:
                positive.add(column.name)
    merged = Choice(
        list(shared.values()),
        target=shared[target].name,
        weights=next((choice.weights for choice in choices if choice.weights), None),
        row_checks=checks,
        positive=positive,
        optional={column.name for column in shared.values()} - required,
    )
    return merged, views


def _shared_column(columns: list[Column]) -> Column:
    """Return one way to read a column, from which each model's own way can be derived.

    Categories keep only the levels that every model knows. Readings that otherwise differ become
    text.
    """
    categories = [column for column in columns if column.kind == "category"]
    if categories:
        known = set.intersection(*(set(map(level_key, each.categories)) for each in categories))
        levels = [level for level in categories[0].categories if level_key(level) in known]
        return categories[0]._replace(levels=levels)
    first = columns[0]
    if (
        len({(each.kind, each.unit, each.dates, each.fractions, each.notation) for each in columns})
        == 1
    ):
        return first
    return Column(first.name, "text")


def _is_unusable(frame: pd.DataFrame, name: str, positive: Collection[str]) -> Mask:
    """Return a flag for each row: whether its number is missing, or is not above 0 where it must
    be.
    """
    x = frame[name].to_numpy()
    return np.asarray(~(x > 0) if name in positive else np.isnan(x))


def _viewed(frame: pd.DataFrame, view: View, work: Callable[[pd.DataFrame], Any]) -> Any:
    return work(view(frame))
