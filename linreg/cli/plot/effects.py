"""train.py --best -p: a small picture of each column's effect."""

import numpy as np
from matplotlib.figure import Figure

from linreg.best.explaining import profile
from linreg.best.training import BestTraining
from linreg.cli.plot import ACCENT, DATA, dated, label, panels, titled

MOST_PANELS = 12
MOST_BARS = 12


def draw(figure: Figure, training: BestTraining) -> None:
    model = training.model
    columns, shares = model.asking_order[:MOST_PANELS], model.best.shares
    unit = f"{'% ' * model.equation.logged}change in {model.target}"
    for axes, column in zip(panels(figure, len(columns)), columns, strict=True):
        places, changes, of_words = profile(model, training.sample, column)
        changes = 100 * np.expm1(changes) if model.equation.logged else changes
        title = f"{label(column.name, 24)}: {shares.get(column.name, 0):.0%} of the effect"
        if column.is_numeric:
            axes.axhline(0, color="silver", linewidth=1)
            axes.plot(places, changes, color=DATA, marker="." if len(places) < 20 else None)
            dated(axes, column)
            titled(axes, title, column.name, unit)
            continue
        shown = np.sort(np.argsort(-abs(changes))[:MOST_BARS])
        colours = np.where(changes[shown] < 0, ACCENT, DATA)
        axes.barh(range(len(shown)), changes[shown], color=colours)
        axes.set_yticks(range(len(shown)), [label(str(places[i]) or "(blank)", 22) for i in shown])
        titled(axes, title, unit, "words" * of_words)
