"""evaluate.py -p: what the model leaves unexplained."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from linreg.cli.plot import ACCENT, DATA, against_actual, dots, panels, titled
from linreg.model.predict import predictor
from linreg.model.trained import Model


def draw(figure: Figure, model: Model, sample: pd.DataFrame) -> None:
    """Draw actual against estimated values, residuals against estimates, and the residuals'
    histogram.
    """
    estimated = predictor(model)(sample)[0]
    finite = np.isfinite(estimated)
    estimated = estimated[finite]
    actual = sample[model.target].to_numpy()[finite]
    residuals = actual - estimated
    residual_label = f"actual - estimated {model.target}"
    weights = model.spec.weights
    if weights and weights in sample:  # The fit takes a heavy row's noise to be smaller.
        own = sample[weights].to_numpy()[finite]
        mean = model.spread.mean_weight if model.spread else None
        residuals *= np.sqrt(np.where(own > 0, own / (mean or np.nanmean(own)), 1))
        residual_label = "weighted residual: miss × √(relative weight)"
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
