"""The work of train.py --best: read the table, keep a sample of it, and fit the model."""

from dataclasses import dataclass
from functools import partial

import pandas as pd

from linreg.best import SAMPLE_ROWS
from linreg.best.fitting import Fitted, fit_best
from linreg.best.leaks import find_leak
from linreg.best.model.trained import BestModel
from linreg.best.stray_dates import Stray, stray_check
from linreg.best.trial import FEWEST_ROWS
from linreg.cells.column import Column
from linreg.cells.names import fold
from linreg.errors import LinregError
from linreg.extract import Account, Choice, Source, Table, Tally, extract, for_training, header_of
from linreg.extract.columns.tally import MOST_CATEGORIES, Extent
from linreg.extract.columns.usable import ID
from linreg.extract.table.doubts import close_calls
from linreg.model.panel import check_series
from linreg.model.records import Coefficient, Origin, Schema, Specification
from linreg.model.summary import check_sizes
from linreg.model.terms.formula import Factor, parse_formulas, terms_of
from linreg.model.timeline import Timeline, timelines
from linreg.model.trained import Draft
from linreg.options import Options
from linreg.workers import Workers


@dataclass(frozen=True, repr=False)
class BestTraining:
    """The result of training with --best: the model, and all that its report needs."""

    model: BestModel
    account: Account  # how many rows were used, and why the others were left out
    skipped: dict[str, str]  # the reason for each column that was not used
    options: Options
    sample: pd.DataFrame
    fitted: Fitted
    rival: Draft | None  # the plain model that the report compares it with
    leak: list[str]  # columns that give the target away
    runs: list[str]  # features that repeat together, as if in groups

    def __repr__(self) -> str:
        return f"<Training on {self.account.used:,} rows: {self.model}>"

    @property
    def coefficients(self) -> list[Coefficient]:
        """Return the name and value of every theta, the intercept first.

        None has a standard error.
        """
        return list(map(Coefficient, ["theta0", *self.model.thetas], self.model.multipliers))


def train_best(sources: list[Source], options: Options, pool: Workers) -> BestTraining:
    """Return the --best model of the table in `sources`, with what its report needs."""
    table, sample, found = _read(sources, options, pool)
    if found and found[0].names:
        check_series(len(sample.drop_duplicates(found[0].names)), found[0])
    table.account.notes = close_calls(table, quotes=False)
    draft = _draft(table, sample, options)
    fitted = fit_best(draft, sample, table.map, found)
    strays = [check for check in table.choice.row_checks if isinstance(check, Stray)]
    limits = {check.column: [check.low, check.high] for check in strays}
    model = fitted.model.replace(origin=Origin(date_limits=limits))
    used = {column.name for column in model.features}
    unused = [column.name for column in draft.features if column.name not in used]
    idle = dict.fromkeys(unused, "constant, or all different")
    sample = sample.drop(fitted.slips, errors="ignore")
    skipped = table.choice.skipped | idle
    leak = find_leak(model, sample)
    runs = [] if any(timeline.names for timeline in found) else table.runs()
    rival = _plain_rival(draft, table)
    return BestTraining(model, table.account, skipped, options, sample, fitted, rival, leak, runs)


def _read(
    sources: list[Source], options: Options, pool: Workers
) -> tuple[Table, pd.DataFrame, list[Timeline]]:
    """Return the table, a random sample of its rows, and a timeline for each date column.

    The table is read again if a column that is named like an id may name series, or if some dates
    look mistyped.
    """
    asked = parse_formulas(options.features, header_of(sources))
    if any(formula != (Factor(formula[0].column),) for formula in asked):
        raise LinregError("--best chooses its own terms: give -x only the names of columns")
    wishes = options._replace(features=[factor.column for (factor,) in asked])

    def read(ids: list[str], checks: list[Stray]) -> tuple[Table, pd.DataFrame, list[Timeline]]:
        def choose(sources: list[Source], tallies: dict[str, Tally]) -> Choice:
            return for_training(sources, tallies, wishes, ids=ids)._replace(row_checks=checks)

        draw = partial(Table.scan_for_sample, rows=SAMPLE_ROWS, seed=options.seed)
        table, sample = extract(sources, choose, draw, pool)
        table.account.require(rows=FEWEST_ROWS)
        return table, sample, timelines(table.choice.features, sample, table.account.used)

    table, sample, found = read([], [])
    if not found:
        return table, sample, found
    ids = [name for name, reason in table.choice.skipped.items() if reason == ID]
    naming_ids = []
    if ids and not found[0].identifies_rows:
        [with_ids, *_] = read(ids, [])[2]
        naming_ids = [name for name in ids if name in with_ids.labels]
    check = stray_check(found[0].date, sample)
    span = table.pooled[fold(check.column)].span or Extent()
    checks = [check] if span.low < check.low or span.high > check.high else []
    return read(naming_ids, checks) if naming_ids or checks else (table, sample, found)


def _draft(table: Table, sample: pd.DataFrame, options: Options) -> Draft:
    """Return a draft of the model that has its specification and columns, but no terms yet."""
    choice = table.choice
    columns = [
        _with_range_or_levels(table, column) for column in (*choice.features, choice.used[-1])
    ]
    check_sizes([column.name for column in columns], [column.size for column in columns])
    target = columns.pop()
    if options.log_target:  # rows without a log have been left out
        target = target._replace(low=float(sample[target.name].min()))
    table.require_variation(target)
    spec = Specification(target.name, options.log_target, seed=options.seed, groups=choice.groups)
    schema = Schema(
        columns,
        [],
        target.unit,
        target_low=target.low,
        target_notation=target.notation,
        target_codes=target.high_codes,
    )
    return Draft(spec, schema)


def _with_range_or_levels(table: Table, column: Column) -> Column:
    """Return the column with its lowest and highest value or, if it is text, with its categories.

    Text with too many values to count gets an empty list of categories.
    """
    tally = table.pooled[fold(column.name)]
    if column.is_numeric:
        span = tally.span or Extent()
        return table.ranged(column, span.low, span.high)
    if column.kind == "category":
        return column
    # The tally of a column with many values stops part-way, at a place that depends on the blocks.
    is_whole = column.name in table.choice.most_values
    return column._replace(levels=sorted(tally.spellings().values()) if is_whole else [])


def _plain_rival(draft: Draft, table: Table) -> Draft | None:
    """Return a draft of the plain model on the columns it can use, or None if there are none."""
    usable = [column for column in draft.features if column.name not in table.choice.beyond_plain]
    usable = [
        column
        for column in usable
        if column.is_numeric or 0 < len(column.categories) <= MOST_CATEGORIES
    ]
    terms = terms_of([(Factor(column.name),) for column in usable], usable)
    return draft.with_schema(features=usable, terms=terms) if usable else None
