"""evaluate.py -p: what the model leaves unexplained."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from linreg.cli.plot import ACCENT, DATA, against_actual, dots, panels, titled
from linreg.model.predict import predictor
from linreg.model.trained import Model


def draw(figure: Figure, model: Model, sample: pd.DataFrame) -> None:
    estimated = predictor(model)(sample)[0]
    finite = np.isfinite(estimated)
    actual, estimated = sample[model.target].to_numpy()[finite], estimated[finite]
    residuals, residual = actual - estimated, f"actual - estimated {model.target}"
    fit, scatter, histogram = panels(figure, 3)
    against_actual(fit, actual, estimated, model.target)
    dots(scatter, estimated, residuals)
    scatter.axhline(0, color=ACCENT, linewidth=1)
    titled(scatter, "A good fit leaves no pattern", f"estimated {model.target}", residual)
    reach = abs(residuals).max(initial=0) or 1
    bins = 2 * int(np.clip(np.sqrt(len(residuals)), 2, 25)) + 1
    histogram.hist(residuals, bins, range=(-reach, reach), color=DATA)
    title = "Residuals: the range assumes a bell" if model.spread else "Residuals"
    titled(histogram, title, residual, "rows drawn")
