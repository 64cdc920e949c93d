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
    estimated = estimated[finite]
    actual = sample[model.target].to_numpy()[finite]
    residuals = actual - estimated
    residual_label = f"actual - estimated {model.target}"
    fit, scatter, histogram = panels(figure, 3)
    against_actual(fit, actual, estimated, model.target)

    dots(scatter, estimated, residuals)
    scatter.axhline(0, color=ACCENT, linewidth=1)
    titled(scatter, "A good fit leaves no pattern", f"estimated {model.target}", residual_label)

    reach = abs(residuals).max(initial=0) or 1
    bins_a_side = int(np.clip(np.sqrt(len(residuals)), 2, 25))
    bins = 2 * bins_a_side + 1  # and one centred on 0
    histogram.hist(residuals, bins, range=(-reach, reach), color=DATA)
    title = "Residuals: the range assumes a bell" if model.spread else "Residuals"
    titled(histogram, title, residual_label, "rows drawn")
