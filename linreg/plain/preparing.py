"""Turn a table into a least-squares problem: read it, summarise it, and drop what adds nothing."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import pandas as pd

from linreg.arrays import Floats
from linreg.cells.column import Column
from linreg.cells.names import level_key
from linreg.errors import LinregError, listing
from linreg.extract import Account, Choice, Source, Table, Tally, draw_sample, for_training, thinned
from linreg.model.design import design
from linreg.model.folds import fold_summaries, folds_of, weights_in
from linreg.model.least_squares import without_ridge
from linreg.model.records import Schema, Specification
from linreg.model.solution import Problem, pose
from linreg.model.summary import EMPTY, Summary, merge, merge_all, perfect_features, summarise
from linreg.model.terms import Term, names_of
from linreg.model.terms.category import Category
from linreg.model.terms.formula import Formula, terms_of
from linreg.model.terms.goal import Goal
from linreg.model.terms.power import Power
from linreg.model.trained import Draft
from linreg.options import Options
from linreg.plain.columns import describe_columns, formulas_and_columns, two_valued
from linreg.plain.influence import far_rows
from linreg.plain.noise import sample_rows
from linreg.plain.ridge import best_ridge
from linreg.workers import all_cores

# Up to this many cells, descent runs on the table's own rows, and not on equivalent ones.
SHORT_CELLS = 5_000
# The first pass keeps this many outlying rows, to have their influence measured.
MOST_FAR_ROWS = 100
RIDGE_FOLDS = 10
_KEEP_THEM = ". --best keeps a row that lacks a feature"


class FarRow(NamedTuple):
    distance: float  # from some column's mean, in standard deviations
    row: pd.DataFrame


class FirstPass(NamedTuple):
    """What the first pass gathers, from a block or from the whole table."""

    summary: Summary  # of the columns as they are, before any term is made of them
    far_rows: list[FarRow]
    sample: pd.DataFrame  # rows drawn at random, to measure the noise on


@dataclass(frozen=True)
class Posed:
    """A model's terms, and the least-squares problems that they pose."""

    draft: Draft  # with its columns and terms, and no thetas yet
    summary: Summary  # of those terms and the target
    problem: Problem
    unshrunk: Problem  # the same without ridge


@dataclass(frozen=True)
class Study(Posed):
    """A table, ready to be fitted."""

    table: Table
    skipped: dict[str, str]  # columns and terms, each with its reason
    means: dict[str, float]  # of the columns as they were read
    far_rows: list[pd.DataFrame]
    sample: pd.DataFrame
    perfect: list[str]  # columns that give a perfect fit alone
    mean_weight: float
    two_valued: list[str]  # columns of numbers

    @property
    def is_short(self) -> bool:
        """Return whether the table is small enough for descent to run on its own rows."""
        cells = self.problem.rows * len(self.problem.moments)
        return self.table.rows is not None and cells <= SHORT_CELLS

    def matrix(self) -> Floats:
        """Return a short table as a (rows, terms + 1) array, with the target in the last column."""
        assert self.table.rows is not None
        terms = [*self.draft.terms, self.draft.goal]
        return design(self.table.rows, terms, self.problem.columns).matrix()

    def weights(self) -> Floats | None:
        """Return a short table's weights scaled to a mean of 1, or None if it has none."""
        assert self.table.rows is not None
        weights = weights_in(self.table.rows, self.draft.spec.weights)
        return None if weights is None else weights / weights.mean()


class Request(NamedTuple):
    """What the user asked for, and the columns that an earlier reading found to be useless."""

    options: Options
    formulas: list[Formula]  # from -x
    idle: dict[str, str]  # columns that add nothing, and why

    def choose(self, sources: list[Source], tallies: dict[str, Tally]) -> Choice:
        """Return the choice of columns to read for this request."""
        factors = [factor for formula in self.formulas for factor in formula]
        wishes = self.options._replace(features=[factor.column for factor in factors])
        logged = [factor.column for factor in factors if factor.log]
        return for_training(sources, tallies, wishes, logged, self.idle)

    def without(self, idle: dict[str, str], target: str) -> "Request":
        """Return the request without these idle columns, and without any formula that uses them."""
        formulas = []
        for formula in self.formulas:
            if not any(factor.column in idle for factor in formula):
                formulas.append(formula)
        return Request(self.options._replace(target=target), formulas, self.idle | idle)


def prepare(table: Table, first: FirstPass, request: Request) -> Study | Request:
    """Return the table with its least-squares problem, ready to be fitted.

    If a column that adds nothing has caused rows to be left out, it returns instead a new request,
    to read the table again without that column.
    """
    options = request.options
    raw = first.summary
    # Whether too many rows are lost is judged later: an idle column may be what cost them.
    table.account.require(rows=2, majority=False, remedy=_KEEP_THEM)
    *columns, target = describe_columns(table, raw, options)
    table.require_variation(target)
    formulas, columns = formulas_and_columns(request.formulas, columns, raw, options)
    means = dict(zip(raw.names, raw.mean.tolist(), strict=True))
    target_label = Goal(target.name).label
    spec = Specification(
        target=target.name,
        log_target=options.log_target,
        intercept=options.intercept,
        weights=table.choice.weights,
        robust=options.robust,
        groups=table.choice.groups,
        equal_noise=options.equal_noise,
    )
    schema = Schema(
        features=columns,
        terms=[],
        target_unit=target.unit,
        target_mean=means[target_label],
        target_low=target.low,
        target_notation=target.notation,
        target_codes=target.high_codes,
    )
    posed = _pose_problems(table, Draft(spec, schema), formulas, raw, options)
    draft = posed.draft
    problem = posed.problem

    # The problem has only the thetas that add something. A column with none of them is idle.
    kept = set(problem.names)
    terms = [term for term in draft.terms if kept.intersection(term.names())]
    needed = {name for term in terms for name in term.columns()}
    idle = {c.name: _why_idle(c, problem) for c in draft.features if c.name not in needed}

    in_the_way = _in_the_way(idle, table.account, bool(terms), request)
    if in_the_way:
        return request.without(in_the_way, target.name)
    table.account.require(rows=2, remedy=_KEEP_THEM)

    skipped = table.choice.skipped | request.idle | idle
    if not terms:
        why = listing([f"{name} ({reason})" for name, reason in skipped.items()], most=6)
        raise LinregError(f"no column to learn {target.name} from. Skipped: {why}")
    for term in draft.terms:
        if needed.issuperset(term.columns()):  # otherwise its idle column is named instead
            skipped |= {name: _why_dependent(problem) for name in term.names() if name not in kept}

    features = [column for column in draft.features if column.name in needed]
    return Study(
        table=table,
        draft=draft.with_schema(features=features, terms=terms),
        summary=posed.summary,
        problem=problem,
        unshrunk=posed.unshrunk,
        skipped=skipped,
        means=means,
        far_rows=[far.row for far in first.far_rows],
        sample=first.sample,
        perfect=[name for name in perfect_features(raw, target_label) if name in needed],
        mean_weight=raw.weight / raw.rows,
        two_valued=two_valued(features, raw),
    )


def _in_the_way(
    idle: dict[str, str], account: Account, has_terms: bool, request: Request
) -> dict[str, str]:
    """Return the entries of `idle` for the columns that are worth reading the table again without.

    `idle` maps the name of each column that adds nothing to the reason. If the model `has_terms`,
    the result has those that caused rows to be left out. Otherwise it has them all, or none if
    formulas were asked for.
    """
    if has_terms:  # their blank cells have cost rows for nothing
        return {name: why for name, why in idle.items() if name in account.costly_columns}
    # Once they are gone the reader may turn to dates, which it uses only as a last resort.
    return {} if request.formulas else idle


def first_pass(table: Table) -> tuple[FirstPass, Account]:
    """Return what one pass over the table finds, and a record of the rows that it used and left
    out.

    The findings are the columns' means, cross-products and extremes, the rows that lie furthest
    out, and a random sample of rows.
    """
    choice = table.choice
    target = choice.used[-1].name
    goals = [Goal(target)]
    if target in choice.positive:
        goals.append(Goal(target, logged=True))
    rows = sample_rows(len(choice.used))
    work = partial(
        _summarise_columns,
        features=choice.features,
        goals=goals,
        weights=choice.weights,
        stride=table.stride(rows),
    )
    return table.scan(work, partial(_combine_blocks, rows=rows))


def _summarise_columns(
    frame: pd.DataFrame, features: list[Column], goals: list[Goal], weights: str | None, stride: int
) -> FirstPass:
    """Return one block's summary of every number and category, its outlying rows, and a thinned
    sample.
    """
    terms: list[Term] = []
    for column in features:
        if column.is_text:
            terms.append(Category(column.name, frame[column.name].cat.categories.tolist()))
        else:
            terms.append(Power(column.name))
    # These are named separately, since the limit on thetas is only for features.
    names = names_of(terms) + names_of(goals)
    block = design(frame, [*terms, *goals], names)
    summary = summarise(block, weights_in(frame, weights))
    far = [FarRow(distance, frame.iloc[[i]].copy()) for distance, i in far_rows(block, summary)]
    return FirstPass(summary, far, thinned(frame, stride))


def _combine_blocks(blocks: Iterable[tuple[FirstPass, int]], rows: int) -> FirstPass:
    """Return the blocks' merged summary, their most outlying rows, and a random sample of `rows`.

    Each block comes with the position in the table that its rows' index labels count from.
    """
    total = EMPTY
    furthest: list[FarRow] = []

    def samples() -> Iterator[tuple[pd.DataFrame, int]]:
        nonlocal total
        for block, start in blocks:
            total = merge(total, block.summary)
            for distance, row in block.far_rows:
                furthest.append(FarRow(distance, row.set_axis(row.index + start)))
            furthest.sort(key=lambda far: -far.distance)
            del furthest[MOST_FAR_ROWS:]
            yield block.sample, start

    sample = draw_sample(samples(), rows, seed=0)
    return FirstPass(total, furthest, sample)


def _pose_problems(
    table: Table, draft: Draft, formulas: list[Formula], raw: Summary, options: Options
) -> Posed:
    """Return the model's terms, their summary, and the problems that they pose with and without
    ridge.
    """
    draft = draft.with_schema(terms=terms_of(formulas, draft.features))
    names = (*names_of(draft.terms), draft.goal.label)
    ridge = options.ridge
    if ridge == "auto":
        folds = _summarise_folds(table, draft, options.seed)
        summary = merge_all(folds)
        ridge = best_ridge(folds, options.intercept)
    elif all(map(_is_bare_column, formulas)):
        # The first pass has all that is needed, but it knew categories by their keys.
        keyed = [_with_keys_for_levels(column) for column in draft.features]
        keyed_names = names_of(terms_of(formulas, keyed))
        summary = raw.of([*keyed_names, draft.goal.label])._replace(names=names)
    else:
        summary = merge_all(table.map(partial(_summarise_terms, draft=draft, names=names)))
    with all_cores(len(names)):
        problem = pose(summary, options.intercept, float(ridge))
        unshrunk = without_ridge(problem, summary)

    # A centred square holds some of the first power. If that one is left out, do not centre.
    gapped = _columns_missing_a_power(draft.terms, set(unshrunk.names))
    if gapped:
        features = [c._replace(centre=0.0) if c.name in gapped else c for c in draft.features]
        return _pose_problems(table, draft.with_schema(features=features), formulas, raw, options)
    return Posed(draft, summary, problem, unshrunk)


def _summarise_folds(table: Table, draft: Draft, seed: int) -> list[Summary]:
    is_whole = table.rows is not None
    split = folds_of(table.first_block(), is_whole, RIDGE_FOLDS, seed, draft.spec.groups)
    return fold_summaries(table.map, draft, split, split.count)


def _summarise_terms(frame: pd.DataFrame, draft: Draft, names: tuple[str, ...]) -> Summary:
    block = design(frame, [*draft.terms, draft.goal], names)
    return summarise(block, weights_in(frame, draft.spec.weights))


def _is_bare_column(formula: Formula) -> bool:
    factor = formula[0]
    return len(formula) == 1 and factor.power == 1 and not factor.log


def _with_keys_for_levels(column: Column) -> Column:
    """Return the column with its levels in the normalised spelling that the first pass used."""
    if not column.levels:
        return column
    return column._replace(levels=[level_key(level) for level in column.categories])


def _columns_missing_a_power(terms: list[Term], kept: set[str]) -> set[str]:
    """Return the names of the columns that keep a centred power, though the power below it was
    dropped.
    """
    columns = set()
    for term in terms:
        if isinstance(term, Power) and term.centre and term.power > 1:
            below = term._replace(power=term.power - 1)
            if term.label in kept and below.label not in kept:
                columns.add(term.column)
    return columns


def _why_idle(column: Column, problem: Problem) -> str:
    """Return the reason, in words, why a column adds nothing to the model."""
    is_constant = column.low == column.high if column.is_numeric else len(column.categories) < 2
    return "constant" if is_constant else _why_dependent(problem)


def _why_dependent(problem: Problem) -> str:
    return "depends on earlier terms" if problem.freedom > 0 else "too few rows to tell it apart"
