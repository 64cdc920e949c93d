"""evaluate.py -o: every row, with its estimate, its range and its miss."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from linreg.arrays import Mask
from linreg.cells.kept import Kept
from linreg.estimating.tables import ADDED, columns_out, render_rows, style_of
from linreg.evaluating.performance import Estimator
from linreg.extract import Table
from linreg.model.trained import Model
from linreg.output.files import replacing
from linreg.output.tables import Style, write


def write_misses(table: Table, model: Model, estimator: Estimator, path: str) -> None:
    """Write every row of the table with its estimate, range and miss, in the format that `path`
    names.
    """
    style = style_of(table, model, path)
    names = columns_out(table.sources, [*ADDED, "miss", "miss_percent"])
    work = partial(_with_misses, estimator=estimator, target=model.target, style=style)
    with replacing(path) as out:
        write(out, names, table.map(work, with_cells=True), style)


@np.errstate(all="ignore")  # an estimate of 0 has no percentage
def _with_misses(
    frame: pd.DataFrame,
    cells: list[Kept],
    used: Mask,
    estimator: Estimator,
    target: str,
    style: Style,
) -> Any:
    """Return a block of rows with five columns added, encoded for `write` in the style's format.

    They are the estimate, the lower and upper ends of its prediction interval, the miss (actual
    less estimate), and the miss as a percentage of the estimate's absolute value. They are empty in
    rows that are not `used`.
    """
    estimate, lower, upper = estimator(frame)
    miss = frame[target].to_numpy() - estimate
    added = np.array([estimate, lower, upper, miss, 100 * miss / abs(estimate)])
    return render_rows(added, cells, used, style)
