"""From files to a least-squares problem: read, summarise, and leave out what adds nothing."""

import math
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd

from linreg.cells import fold
from linreg.design import design
from linreg.errors import LinregError, listing
from linreg.extract import Table, extract, pooled
from linreg.extract.choose import for_training
from linreg.extract.sources import Data, open_sources
from linreg.folds import best_ridge, fold_summaries
from linreg.normal_equation import Problem, pose
from linreg.normalise import check_sizes
from linreg.parallel import Workers
from linreg.settings import Settings
from linreg.summary import Summary, merge_all, summarise
from linreg.terms import LOG, Column, Term, check_count, terms_of


@dataclass(frozen=True)
class Prepared:
    table: Table
    features: list[Column]  # those with a term in the problem
    target: Column
    target_mean: float
    problem: Problem
    plain: Problem  # the same without ridge
    skipped: dict[str, str]  # columns and terms, each with its reason


def prepare(data: Data, settings: Settings, workers: Workers) -> Prepared:
    expected = [settings.target or "price", *settings.features]
    sources = open_sources(data, settings.reading, expected)
    skipped: dict[str, str] = {}
    while True:
        choose = partial(for_training, wishes=settings)
        table, raw = extract(sources, choose, _summarised, settings.reading.decimal, workers)
        table.account.require(rows=2, most=False)
        check_sizes(raw)
        *columns, target = _described(table, raw, settings)
        if target.low == target.high:
            table.account.require(rows=2)
            raise LinregError(f"{target.name} is {target.low:g} in every row: nothing to learn")
        goal = Term(target.name, LOG if settings.log_target else 1)
        columns, problem, plain = _posed(table, raw, columns, goal, settings)

        kept = set(problem.scale.terms)
        names = {term.column for term in kept}
        features = [column for column in columns if column.name in names]
        idle = {c.name: _why_idle(c, problem.rows, kept) for c in columns if c.name not in names}
        # A column that is left out must not cost rows: if one has, read again without it.
        costly = idle.keys() & {column for _, (column, _) in table.account.losses}
        if not costly or not features:
            break
        skipped |= {name: idle[name] for name in costly}
        settings = replace(settings, target=target.name, exclude=[*settings.exclude, *costly])
    table.account.require(rows=2)
    skipped = table.choice.skipped | skipped | idle
    if not features:
        why = listing([f"{name} ({reason})" for name, reason in skipped.items()], most=6)
        raise LinregError(f"no column to learn {target.name} from. Skipped: {why}")
    for name, term in terms_of(features).items():
        if term not in kept:
            skipped[name] = _why_idle(None, problem.rows, kept)
    mean = float(raw.of([Term(target.name)]).mean[0])
    return Prepared(table, features, target, mean, problem, plain, skipped)


def _summarised(table: Table) -> Summary:
    return merge_all(table.map(partial(_summarise_columns, logged=table.choice.positive)))


def _summarise_columns(frame: pd.DataFrame, logged: str | None) -> Summary:
    """Summarise every number, and every category that this block happens to hold."""
    terms = []
    for name, kind in zip(frame.columns.tolist(), frame.dtypes.tolist(), strict=True):
        if isinstance(kind, pd.CategoricalDtype):
            terms += [Term(name, level=level) for level in kind.categories.tolist()]
        else:
            terms.append(Term(name))
    check_count(len(terms) - 1)
    return summarise(design(frame, [*terms, Term(logged, LOG)] if logged else terms))


def _described(table: Table, raw: Summary, settings: Settings) -> list[Column]:
    """The columns with what the pass found: categories, ranges and, for powers, centres."""
    place = {term: i for i, term in enumerate(raw.terms)}
    tallies, columns = pooled(table.tallies), []
    for column in table.choice.used:
        name, key = column.name, fold(column.name)
        if column.levels is not None:
            levels = sorted(t.level for t in raw.terms if t.column == name and t.level)
            if len(levels) > 1 and not settings.intercept:
                raise LinregError(
                    f"--no-intercept leaves no baseline for the categories of {name}: "
                    f"drop the option, or --exclude {name}"
                )
            columns.append(column._replace(levels=list(map(tallies[key].spelling, levels))))
            continue
        i = place[Term(name)]
        low, high, mean = float(raw.low[i]), float(raw.high[i]), float(raw.mean[i])
        column = column._replace(decimal=table.mark(0, key) or ".", low=low, high=high)
        # Only a column of two values has the greatest variance that its mean and range allow.
        slack = (mean - low) * (high - mean) - raw.cross[i, i] / raw.rows
        curves = low < high and slack > 1e-14 * (high - low) * max(abs(low), abs(high))
        if settings.degree > 1 and curves and name != table.choice.used[-1].name:
            centre = mean if settings.intercept else 0.0
            exponent = int(np.frexp(max(high - centre, centre - low))[1])
            if settings.degree * max(abs(exponent), math.log2(max(abs(low), abs(high)))) > 900:
                raise LinregError(f"the powers of {name} overflow: lower --degree, or rescale it")
            column = column._replace(degree=settings.degree, centre=centre, scale=2.0**exponent)
        columns.append(column)
    return columns


def _posed(
    table: Table, raw: Summary, columns: list[Column], goal: Term, settings: Settings
) -> tuple[list[Column], Problem, Problem]:
    """The problem as it was asked for, and without ridge."""
    terms = [*terms_of(columns).values(), goal]
    if settings.ridge == "auto":
        folds = fold_summaries(table, terms, min(10, raw.rows), settings.seed)
        summary, ridge = merge_all(folds), best_ridge(folds, settings.intercept)
    elif settings.degree > 1:  # powers are centred on means, which the first pass had to find
        summary = merge_all(table.map(partial(_summarise_terms, terms=terms)))
        ridge = float(settings.ridge)
    else:
        summary, ridge = raw.of(terms), float(settings.ridge)
    problem = pose(summary, settings.intercept, ridge)
    plain = pose(summary.of(problem.scale.terms), settings.intercept, 0) if ridge else problem
    # A centred square holds some of the first power. If that one is left out, do not centre.
    kept = set(plain.scale.terms)
    gaps = {
        t.column
        for t in kept
        if t.centre and t.power > 1 and t._replace(power=t.power - 1) not in kept
    }
    if gaps:
        columns = [c._replace(centre=0.0) if c.name in gaps else c for c in columns]
        return _posed(table, raw, columns, goal, settings)
    return columns, problem, plain


def _summarise_terms(frame: pd.DataFrame, terms: list[Term]) -> Summary:
    return summarise(design(frame, terms))


def _why_idle(column: Column | None, rows: int, kept: set[Term]) -> str:
    if column and (column.low == column.high if column.levels is None else len(column.levels) < 2):
        return "constant"
    return "too few rows to tell it apart" if len(kept) >= rows else "depends on earlier terms"
