"""From files to a least-squares problem: read, summarise, and leave out what adds nothing."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import partial

import pandas as pd

from linreg.cells.arrays import Floats
from linreg.cells.column import Column
from linreg.cells.names import level_key
from linreg.errors import LinregError, listing
from linreg.extract import Account, Choice, Source, Table, Tally, for_training
from linreg.model.design import design
from linreg.model.folds import check_size, fold_summaries, folds_of, weights_in
from linreg.model.least_squares import without_ridge
from linreg.model.solution import Problem, pose
from linreg.model.summary import EMPTY, Summary, merge, merge_all, perfect_features, summarise
from linreg.model.terms import Term, names_of
from linreg.model.terms.category import Category
from linreg.model.terms.formula import Formula, terms_of
from linreg.model.terms.goal import Goal
from linreg.model.terms.power import Power
from linreg.model.trained import Draft, Schema, Specification
from linreg.options import Options
from linreg.plain.columns import describe_columns, formulas_and_columns, two_valued
from linreg.plain.influence import far_rows
from linreg.plain.ridge import best_ridge
from linreg.workers import all_cores

SHORT_CELLS = 5_000
MOST_FAR_ROWS = 100
RIDGE_FOLDS = 10
_KEEP_THEM = ". --best keeps a row that lacks a feature"
FarRows = list[tuple[float, pd.DataFrame]]  # each after its distance


@dataclass(frozen=True)
class Study:
    """A table, ready to be fitted."""

    table: Table
    draft: Draft  # with its columns and terms, and no thetas yet
    summary: Summary  # of those terms and the target
    problem: Problem
    unshrunk: Problem  # the same without ridge
    skipped: dict[str, str]  # columns and terms, each with its reason
    means: dict[str, float]  # of the numeric columns
    far_rows: list[pd.DataFrame]
    perfect: list[str]  # columns that give a perfect fit alone
    mean_weight: float
    two_valued: list[str]  # columns of numbers

    @property
    def is_short(self) -> bool:
        """Whether descent can run on the table's own rows."""
        cells = self.problem.rows * len(self.problem.moments)
        return self.table.rows is not None and cells <= SHORT_CELLS

    def matrix(self) -> Floats:
        """A short table's terms and, last, its target."""
        assert self.table.rows is not None
        terms = [*self.draft.terms, self.draft.goal]
        return design(self.table.rows, terms, self.problem.columns).matrix()

    def weights(self) -> Floats | None:
        """A short table's weights, with a mean of 1."""
        assert self.table.rows is not None
        weights = weights_in(self.table.rows, self.draft.spec.weights)
        return None if weights is None else weights / weights.mean()


@dataclass(frozen=True)
class Request:
    """What to read a table for."""

    options: Options
    formulas: list[Formula]  # from -x
    idle: dict[str, str] = field(default_factory=dict)  # columns that add nothing, and why

    def choose(self, sources: list[Source], tallies: dict[str, Tally]) -> Choice:
        factors = [factor for formula in self.formulas for factor in formula]
        wishes = self.options._replace(features=[factor.column for factor in factors])
        logged = [factor.column for factor in factors if factor.log]
        return for_training(sources, tallies, wishes, logged, self.idle)

    def without(self, idle: dict[str, str], target: str) -> "Request":
        formulas = [f for f in self.formulas if not any(factor.column in idle for factor in f)]
        return Request(self.options._replace(target=target), formulas, self.idle | idle)


def prepare(table: Table, first: tuple[Summary, FarRows], request: Request) -> Study | Request:
    """The least-squares problem; or a request to read again, without a column that adds nothing."""
    options = request.options
    raw, far = first
    table.account.require(rows=2, most=False, remedy=_KEEP_THEM)
    *columns, target = describe_columns(table, raw, options)
    table.require_variation(target)
    formulas, columns = formulas_and_columns(request.formulas, columns, raw, options)
    means = dict(zip(raw.names, raw.mean.tolist(), strict=True))
    weights = table.choice.weights
    spec = Specification(
        target.name,
        options.log_target,
        options.intercept,
        weights,
        options.robust,
        groups=table.choice.groups,
    )
    schema = Schema(columns, [], target.unit, means[Goal(target.name).label], target.low)
    draft, summary, problem, plain = _pose_problems(
        table, Draft(spec, schema), formulas, raw, options
    )

    kept = set(problem.names)
    terms = [term for term in draft.terms if kept.intersection(term.names())]
    needed = {name for term in terms for name in term.columns()}
    found = {c.name: _why_idle(c, problem) for c in draft.features if c.name not in needed}
    # A column that is left out must not cost rows, or stand in a date's way: read again without.
    costly = found.keys() & {column for _, (column, _) in table.account.losses} if terms else found
    if costly and (terms or not request.formulas):
        return request.without({name: found[name] for name in costly}, target.name)
    table.account.require(rows=2, remedy=_KEEP_THEM)
    skipped = table.choice.skipped | request.idle | found
    if not terms:
        why = listing([f"{name} ({reason})" for name, reason in skipped.items()], most=6)
        raise LinregError(f"no column to learn {target.name} from. Skipped: {why}")
    for term in draft.terms:
        if needed.issuperset(term.columns()):
            skipped |= {name: _why_idle(None, problem) for name in term.names() if name not in kept}
    draft = draft.with_schema(features=[c for c in draft.features if c.name in needed], terms=terms)
    perfect = [name for name in perfect_features(raw, Goal(target.name).label) if name in needed]
    far_out = [row for _, row in far]
    weight = raw.weight / raw.rows
    return Study(
        table,
        draft,
        summary,
        problem,
        plain,
        skipped,
        means,
        far_out,
        perfect,
        weight,
        two_valued(draft.features, raw),
    )


def first_pass(table: Table) -> tuple[tuple[Summary, FarRows], Account]:
    def combine(blocks: Iterable[tuple[tuple[Summary, FarRows], int]]) -> tuple[Summary, FarRows]:
        total, far = EMPTY, []
        for (summary, rows), start in blocks:
            total = merge(total, summary)
            far += [(distance, row.set_axis(row.index + start)) for distance, row in rows]
            far = sorted(far, key=lambda item: -item[0])[:MOST_FAR_ROWS]
        return total, far

    choice = table.choice
    target = choice.used[-1].name
    goals = [Goal(target)]
    if target in choice.positive:
        goals.append(Goal(target, logged=True))
    work = partial(
        _summarise_columns, features=choice.features, goals=goals, weights=choice.weights
    )
    return table.scan(work, combine)


def _summarise_columns(
    frame: pd.DataFrame, features: list[Column], goals: list[Goal], weights: str | None
) -> tuple[Summary, FarRows]:
    """Summarise every number, and every category that this block happens to hold."""
    terms: list[Term] = []
    for column in features:
        if column.is_text:
            terms.append(Category(column.name, frame[column.name].cat.categories.tolist()))
        else:
            terms.append(Power(column.name))
    names = names_of(terms) + names_of(goals)  # the limit is on features
    block = design(frame, [*terms, *goals], names)
    summary = summarise(block, weights_in(frame, weights))
    return summary, [(far, frame.iloc[[row]].copy()) for far, row in far_rows(block, summary)]


def _pose_problems(
    table: Table, draft: Draft, formulas: list[Formula], raw: Summary, options: Options
) -> tuple[Draft, Summary, Problem, Problem]:
    """The model with its terms; its problem as it was asked for; and that without ridge."""
    draft = draft.with_schema(terms=terms_of(formulas, draft.features))
    terms, ridge = [*draft.terms, draft.goal], options.ridge
    names = (*names_of(draft.terms), draft.goal.label)
    if ridge == "auto":
        check_size(RIDGE_FOLDS, len(names))
        split = folds_of(
            table.first_block(),
            table.rows is not None,
            RIDGE_FOLDS,
            options.seed,
            draft.spec.groups,
        )
        folds = fold_summaries(table.map, terms, draft.spec.weights, split, split.count)
        summary, ridge = merge_all(folds), best_ridge(folds, options.intercept)
    elif all(len(f) == 1 and f[0].power == 1 and not f[0].log for f in formulas):
        # The first pass has all that is needed, but it knew categories by their keys.
        keyed = [
            c._replace(levels=c.levels and [*map(level_key, c.categories)]) for c in draft.features
        ]
        summary = replace(raw.of([*names_of(terms_of(formulas, keyed)), names[-1]]), names=names)
    else:
        summary = merge_all(table.map(partial(_summarise_terms, draft=draft, names=names)))
    with all_cores(len(names)):
        problem = pose(summary, options.intercept, float(ridge))
        plain = without_ridge(problem, summary)
    # A centred square holds some of the first power. If that one is left out, do not centre.
    kept = set(plain.names)
    gaps = {
        t.column
        for t in draft.terms
        if isinstance(t, Power) and t.centre and t.power > 1 and t.label in kept
        if t._replace(power=t.power - 1).label not in kept
    }
    if gaps:
        features = [c._replace(centre=0.0) if c.name in gaps else c for c in draft.features]
        return _pose_problems(table, draft.with_schema(features=features), formulas, raw, options)
    return draft, summary, problem, plain


def _summarise_terms(frame: pd.DataFrame, draft: Draft, names: tuple[str, ...]) -> Summary:
    block = design(frame, [*draft.terms, draft.goal], names)
    return summarise(block, weights_in(frame, draft.spec.weights))


def _why_idle(column: Column | None, problem: Problem) -> str:
    if column and (column.low == column.high if column.is_numeric else len(column.categories) < 2):
        return "constant"
    return "depends on earlier terms" if problem.freedom > 0 else "too few rows to tell it apart"
