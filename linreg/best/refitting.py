"""Cross-validation of --best, which makes every choice again in each fold."""

from functools import partial

import numpy as np
import pandas as pd

from linreg.arrays import Mask
from linreg.best import SAMPLE_ROWS
from linreg.best.model.trained import BestModel
from linreg.errors import LinregError
from linreg.evaluating.coverage import LEVEL
from linreg.evaluating.held_out import HeldOut, Material, Refitting
from linreg.evaluating.performance import Estimator
from linreg.model.blocks import one_block, some_rows
from linreg.model.folds import Split
from linreg.model.predict import predictor
from linreg.model.timeline import timelines
from linreg.model.trained import Draft


def _best_held_out(table: Material, model: BestModel, split: Split, count: int) -> HeldOut | None:
    """Return a predictor for each fold, trained without it, or None if some fold cannot be fitted.

    Every choice of --best is made again in each. If `count` is 1, the fold is the latest rows: its
    model is fitted on all the earlier rows, and has forecasts. Shuffled folds need no forecasts,
    and are fitted on the sample.
    """
    # These bring scipy with them, which scoring with no folds need not wait for.
    from linreg.best.fitting import fit_best, fit_history, is_only_series
    from linreg.best.scales import TargetScale, scales_for

    folds = split(table.sample)
    own = {model.target, model.spec.groups, *(column.name for column in model.features)}
    sample = table.sample[[name for name in table.sample.columns if name in own]]
    found = timelines(model.features, sample, table.length)
    fits: list[Estimator] = []
    for fold in range(count):
        rows = sample[folds != fold]
        if len(rows) < 2:
            return None
        lowest = float(rows[model.target].min())
        # This fit also meets rows that are not in the sample.
        if count == 1 and len(sample) < table.length:
            lowest = min(lowest, model.schema.target_low or 0)
        draft = Draft(model.spec, model.schema._replace(target_low=lowest))
        scales = scales_for(draft, rows)
        # Backtests chose the model's scale, and shuffled rows cannot repeat that choice.
        if is_only_series(draft, found):
            scales = [TargetScale(model.on_a_log, model.best.shift or 0.0)]
        try:
            if count == 1:
                earlier = some_rows(table.blocks, partial(_is_outside, split=split, fold=fold))
                fitted = fit_best(draft, rows, earlier, found)
            else:
                fitted = fit_history(draft, rows, one_block(rows), found, scales)
        except LinregError:
            return None
        fits.append(predictor(fitted.model, LEVEL))
        del fitted
    return HeldOut(split, fits)


def _is_outside(frame: pd.DataFrame, split: Split, fold: int) -> Mask:
    """Return a flag for each row: whether it lies outside this fold."""
    return np.asarray(split(frame) != fold)


REFITTING = Refitting(_best_held_out, usual_folds=5, most_folds=10, sample_rows=SAMPLE_ROWS)
