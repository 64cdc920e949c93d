"""Whether --best would do clearly better than a plain model, measured on a sample."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import Any, NamedTuple

from linreg.errors import LinregError
from linreg.extract import Table
from linreg.model import Model
from linreg.options import Options
from linreg.validate.best.fitting import tried
from linreg.validate.best.training import read_best

SAMPLE_ROWS = 2500
BLOCKS = 8  # of a long table, that the sample is drawn from
MOST_COLUMNS = 200


class Comparison(NamedTuple):
    rows: int  # held out
    best: float  # MAE
    plain: float
    exclude: list[str]  # what the plain model could have used, and did not


def compared(table: Table, model: Model, seed: int, clearly: float) -> Comparison | None:
    """None unless --best's MAE is under `clearly` times the other, by more than chance."""
    if len(table.sources[0].names) > MOST_COLUMNS:
        return None
    step = 1 + len(table.account.starts) // BLOCKS
    sources = [replace(s, contents=partial(_every, step, s.contents)) for s in table.sources]
    text = [column.name for column in model.features if column.levels]
    options = Options(model.target, categorical=text, best=True, seed=seed, reading=table.reading)
    try:
        whole, draft, sample = read_best(sources, options, table.workers, SAMPLE_ROWS)
    except LinregError:  # in a column that the plain model does not use
        return None
    own = [column.name for column in model.features]
    features = [c for c in draft.features if c.name in own or c.name in whole.choice.beyond_plain]
    if not set(own) <= set(sample.columns):
        return None
    trial = tried(draft._replace(features=features), sample, seed, model._replace(weights=None))
    if not trial or not (misses := trial.misses()).size:
        return None
    best, plain = misses.mean(axis=1).tolist()
    chance = 2 * (misses[1] - misses[0]).std() / misses.shape[1] ** 0.5
    if not best < min(clearly * plain, plain - chance - 1e-6 * abs(model.target_mean)):
        return None
    exclude = [column.name for column in draft.features if column not in features]
    return Comparison(misses.shape[1], best, plain, exclude)


def _every(step: int, contents: Callable[[int], Iterator[Any]], size: int) -> Iterator[Any]:
    return islice(contents(size), 0, None, step)
