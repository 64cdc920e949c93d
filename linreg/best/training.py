"""train.py --best: read the table, keeping a sample; fit; and say what each column does."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from linreg.best.choosing import Chosen
from linreg.best.fitting import FEWEST_ROWS, SAMPLE_ROWS, Trial, fit_best
from linreg.cells.column import Column
from linreg.cells.names import fold
from linreg.errors import LinregError
from linreg.extract import Account, Source, Table, extract, for_training, header_of, joined, taken
from linreg.extract.columns.tally import Span
from linreg.model.best_model import BestModel
from linreg.model.design import design
from linreg.model.folds import hashes
from linreg.model.summary import check_sizes, perfect_features, summarise
from linreg.model.terms.category import Category
from linreg.model.terms.formula import Factor, parse, terms_of
from linreg.model.terms.power import Power
from linreg.model.trained import Coefficient, Draft, Schema, Specification
from linreg.options import Options
from linreg.workers import Workers

Keyed = tuple[pd.DataFrame, np.ndarray]  # rows, and a random key for each


@dataclass(frozen=True)
class BestTraining:
    model: BestModel
    coefficients: list[Coefficient]
    account: Account  # of the rows
    skipped: dict[str, str]  # columns, each with its reason
    options: Options
    sample: pd.DataFrame
    suspect_rows: list[int]  # those that were found wild
    perfect: list[str]  # columns that give a perfect fit alone
    chosen: Chosen
    trial: Trial | None


def train_best(sources: list[Source], options: Options, pool: Workers) -> BestTraining:
    table, draft, sample = read_best(sources, options, pool, SAMPLE_ROWS)
    usable = [
        c for c in draft.features if c.name not in table.choice.beyond_plain and c.levels != []
    ]
    terms = terms_of([(Factor(column.name),) for column in usable], usable)
    plain = draft.with_schema(features=usable, terms=terms) if usable else None
    chosen, trial, wild = fit_best(draft, sample, table.map, options.seed, plain)
    model = chosen.model
    needed = {name for term in model.terms for name in term.columns()}
    known = {term.column: term.levels for term in model.terms if isinstance(term, Category)}
    features = [
        c if c.is_numeric else c._replace(kind="text", levels=known.get(c.name, [""]))
        for c in draft.features
        if c.name in needed
    ]
    idle = {c.name: "constant, or all different" for c in draft.features if c.name not in needed}
    model = model.with_schema(features=features).replace(
        equation=model.equation._replace(rows_used=table.account.used)
    )
    coefficients = list(map(Coefficient, ["theta0", *model.thetas], model.multipliers))
    numeric = [Power(c.name) for c in [*features, model.target_column] if c.is_numeric]
    summary = summarise(design(sample, numeric, [term.label for term in numeric]))
    perfect, skipped = perfect_features(summary, model.target), table.choice.skipped | idle
    return BestTraining(
        model, coefficients, table.account, skipped, options, sample, wild, perfect, chosen, trial
    )


def read_best(
    sources: list[Source], options: Options, pool: Workers, rows: int
) -> tuple[Table, Draft, pd.DataFrame]:
    """The table, a model with its columns alone, and a seeded sample of at most so many rows."""
    asked = parse(options.features, header_of(sources))
    if any(formula != (Factor(formula[0].column),) for formula in asked):
        raise LinregError("--best chooses its own terms: give -x only the names of columns")
    wishes = options._replace(features=[formula[0].column for formula in asked])
    choose = partial(for_training, wishes=wishes, logged=[], idle={})
    read = partial(_sampled, rows=rows, seed=options.seed)
    table, sample = extract(sources, choose, read, pool)
    table.account.require(rows=FEWEST_ROWS)
    *columns, target = (_described(table, column) for column in table.choice.used)
    sizes = {column.name: column.size for column in (*columns, target)}
    check_sizes(sizes, sizes.values())
    if options.log_target:  # rows without a log have been left out
        target = target._replace(low=float(sample[target.name].min()))
    table.require_variation(target)
    schema = Schema(columns, [], target.unit, float(sample[target.name].mean()), target.low)
    return table, Draft(Specification(target.name, options.log_target), schema), sample


def _described(table: Table, column: Column) -> Column:
    tally = table.pooled[fold(column.name)]
    if column.is_numeric:
        return table.ranged(column, *(tally.span or Span())[:2])
    return column._replace(levels=column.levels or list(tally.spellings().values()))


def _sampled(table: Table, rows: int, seed: int) -> tuple[pd.DataFrame, Account]:
    """The rows with the smallest random keys are a fair sample, however long the table is."""

    def combine(blocks: Iterable[tuple[Keyed | None, int]]) -> pd.DataFrame:
        kept: Keyed | None = None
        for keyed, start in blocks:
            if keyed and kept:
                frame, keys = _smallest(*keyed, rows, kept[1].max() if len(kept[1]) == rows else 1)
                both = joined([kept[0], frame], [0, start])
                kept = _smallest(both, np.append(kept[1], keys), rows)
            elif keyed:
                kept = joined([keyed[0]], [start]), keyed[1]
        return kept[0] if kept else pd.DataFrame()

    return table.scan(partial(_keyed, rows=rows, seed=seed), combine)


def _keyed(frame: pd.DataFrame, rows: int, seed: int) -> Keyed:
    random = np.random.default_rng(hashes(frame.iloc[:20], seed, by_cells=True))
    return _smallest(frame, random.random(len(frame)), rows)


def _smallest(frame: pd.DataFrame, keys: np.ndarray, rows: int, under: float = 1) -> Keyed:
    kept = keys < min(under, np.partition(keys, rows)[rows] if len(keys) > rows else 1)
    return taken(frame, kept), keys[kept]
