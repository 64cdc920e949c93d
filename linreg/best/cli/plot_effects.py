"""train.py --best -p: a small picture of each column's effect, and of each season's."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from linreg.best.explaining import Profile, profiles, season_profiles
from linreg.best.training import BestTraining
from linreg.cells.column import Column
from linreg.cli.plot import ACCENT, DATA, dated, label, panels, titled

MOST_PANELS = 12
MOST_BARS = 12
MOST_TICKS = 7
MARGIN = 0.05  # of the scale, at each end
FEW_POINTS = 20  # up to which a line marks each
SEASONS = {
    "hour": "hour of the day",
    "weekday": "day of the week",
    "weekhour": "hour of the week",
    "monthend": "day, from the end of the month",
    "monthday": "day of the month",
    "month": "month",
    "week": "week of the year",
    "yearday": "day of the year",
}


class Panel(NamedTuple):
    title: str
    column: Column
    profile: Profile
    season: str = ""


def draw(figure: Figure, training: BestTraining) -> None:
    """Draw a panel for each important column and each clear season, all on one scale."""
    model = training.model
    shown = list(_panels(training))[:MOST_PANELS]
    unit = f"change in {model.target}"
    if model.equation.logged:
        unit = f"% {unit}"
        shown = list(map(_in_percent, shown))

    # One scale for all, so that a small effect looks small.
    changes = np.concatenate([[0], *(panel.profile.changes for panel in shown)])
    margin = MARGIN * (np.ptp(changes) or 1)
    limits = changes.min() - margin, changes.max() + margin
    for axes, panel in zip(panels(figure, len(shown)), shown, strict=True):
        if panel.column.is_text:
            _bars(axes, panel, unit)
            axes.set_xlim(limits)
        else:
            _line(axes, panel, unit)
            axes.set_ylim(limits)


def _in_percent(panel: Panel) -> Panel:
    percent = 100 * np.expm1(panel.profile.changes)
    return panel._replace(profile=panel.profile._replace(changes=percent))


def _panels(training: BestTraining) -> Iterator[Panel]:
    """Yield a panel for each of the most important columns, followed by one for each of its
    seasons.
    """
    model = training.model
    columns = model.asking_order[:MOST_PANELS]
    for column, profile in zip(columns, profiles(model, training.sample, columns), strict=True):
        name = label(column.name, 24)
        share = model.best.shares.get(column.name, 0)
        seasons = season_profiles(model, column)
        title = f"{name}: the trend" if seasons else f"{name}: {share:.0%} of the effect"
        yield Panel(title, column, profile)
        for period, season in seasons.items():
            yield Panel(f"{name}: a season", column, season, SEASONS[period])


def _line(axes: Axes, panel: Panel, unit: str) -> None:
    places, changes, _ = panel.profile
    x = np.arange(len(places)) if panel.season else places
    axes.axhline(0, color="silver", linewidth=1)
    axes.plot(x, changes, color=DATA, marker="." if len(places) < FEW_POINTS else None)
    titled(axes, panel.title, panel.season or panel.column.name, unit)
    if panel.season:
        ticks = range(0, len(places), math.ceil(len(places) / MOST_TICKS))
        axes.set_xticks(ticks, [str(places[i]) for i in ticks], rotation=30, ha="right")
    else:
        dated(axes, panel.column)


def _bars(axes: Axes, panel: Panel, unit: str) -> None:
    places, changes, of_words = panel.profile
    shown = np.sort(np.argsort(-abs(changes))[:MOST_BARS])
    colours = np.where(changes[shown] < 0, ACCENT, DATA)
    axes.barh(range(len(shown)), changes[shown], color=colours)
    axes.set_yticks(range(len(shown)), [label(str(places[i]) or "(blank)", 22) for i in shown])
    what = "words" if of_words else ""
    if len(shown) < len(places):
        what = f"the strongest {what or 'values'}"
    titled(axes, panel.title, unit, what)
