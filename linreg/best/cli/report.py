"""The report of a --best training: what was chosen, what each column does, and how well."""

from functools import partial

from linreg.best.explaining import Profile, importances, profiles, season_profiles, usual_miss
from linreg.best.model.trained import BestModel
from linreg.best.terms.season import Season
from linreg.best.training import BestTraining
from linreg.cells.column import Column
from linreg.cli.report import WIDTH, aligned, amount, duration, value_of, wrapped
from linreg.cli.report.effects import change
from linreg.cli.report.reading import causes
from linreg.errors import listing, shortened
from linreg.model.terms.product import Product
from linreg.model.trained import Model

MOST_COLUMNS = 10
LEAST_SHARE = 0.005  # A smaller share would be shown as 0%.
LONGEST_NAME = 20  # characters
ROOM_FOR_CHANGES = 20  # characters
CLEAR = 0.2  # A pair of columns is named if it adds over this share of the typical error.
CLEARLY_BETTER = 0.8  # The plain model is recommended if its error is under this share of --best's.
NEGLIGIBLE = 0.001  # A change under this share of the typical error is shown as none.
FLAT = 0.15  # A turn under this share of a curve's rise is not mentioned.


def text(training: BestTraining) -> str:
    """Return the body of the report: what was chosen, a table of the columns' effects, and the
    errors.
    """
    model = training.model
    gaps = training.account.explained(gaps=True, quotes=False)
    before = ["Kept, though a cell is missing:", *causes(gaps, most=2)] if gaps else []
    before += _slips(training)
    before.append(_scale(training))
    before += _series(model)
    if model.group_only_column:
        before.append(
            f"Estimates are for a new {model.group_only_column}, and so is the miss below."
        )
    pairs = _pairs(model)
    if pairs:
        before.append(f"Columns that matter together: {listing(pairs, most=3)}.")
    names = {column.name for column in model.features}
    is_only_series = any(names <= forecast.columns for forecast in model.best.forecasts)
    after = [] if is_only_series and training.fitted.forward else _trial(training)
    after += _forward(training)
    return "\n\n".join([wrapped(*before), _effects(training), wrapped(*after)])


def warnings(training: BestTraining) -> list[str]:
    """Return a list with one warning if some columns give the target away, and otherwise an empty
    list.
    """
    names = " and ".join(training.leak)
    target = training.model.target
    if len(training.leak) > 1:
        return [f"{names} give {target} away. If one is worked out from it, --exclude that."]
    if training.leak:
        return [f"{names} gives {target} away. If it is worked out from it, --exclude it."]
    return []


def _slips(training: BestTraining) -> list[str]:
    """Return a list with one sentence on the rows left out as outliers, or an empty list."""
    slips = training.fitted.slips
    if not slips:
        return []
    what = "slips" if len(slips) > 1 else "a slip"
    return [f"Left out as {what}, far from any like row: {training.account.cite_positions(slips)}."]


def _pairs(model: BestModel) -> list[str]:
    """Return a phrase like "product with month" for each pair of columns with
    a clear interaction.
    """
    noise = usual_miss(model)
    products = [term for term in model.terms if isinstance(term, Product)]
    strong = [term for term in products if importances(model, term).sum() > (CLEAR * noise) ** 2]
    return list(dict.fromkeys(" with ".join(term.columns()) for term in strong))


def _trial(training: BestTraining) -> list[str]:
    """Return a list with one line on the held-out error, beside the plain model's; or an empty
    list.
    """
    rows = training.fitted.trial.misses(training.rival, training.fitted.slips)
    if rows is None:
        return []
    shown = partial(amount, notation=training.model.schema.target_notation)
    ours = rows["best"]
    plain = rows["plain"].dropna()
    line = f"On {len(rows):,} held-out rows, the average miss is {shown(ours.mean())}."
    if plain.empty:
        return [line]
    ours = ours[plain.index]
    line += f" The plain model's is {shown(plain.mean())}"
    if len(plain) < len(rows):
        line += f" on the {len(plain):,} that it can answer, and --best's {shown(ours.mean())}"
    if plain.mean() < CLEARLY_BETTER * ours.mean():
        line += ". The plain model does better here: leave out --best"
    return [line + "."]


def _series(model: BestModel) -> list[str]:
    """Return a line on the series that were found, and one on any columns that repeat a date."""
    lines = []
    for forecast in model.best.forecasts:
        if forecast.names:
            count = len(forecast.series)
            line = f"The table holds {count:,} series, named by {' and '.join(forecast.names)}."
            stopped = count - sum(map(forecast.is_running, forecast.series))
            if stopped:
                line += f" {stopped:,} of them ended before the last date."
            lines.append(f"{line} Each has its own forecast.")
        if forecast.clocks:
            lines.append(
                f"Forecasts take {listing(list(forecast.clocks))} as repeating {forecast.column}."
            )
    return lines


def _forward(training: BestTraining) -> list[str]:
    """Return the lines that give each forecast's miss in its backtests."""
    model = training.model
    shown = partial(amount, notation=model.schema.target_notation)
    lines = []
    for forecast in model.best.forecasts:
        name = forecast.column
        misses = [forward for forward in training.fitted.forward if forward.column == name]
        if not misses:
            lines.append(f"{name} has too little history to try forwards: later ranges are wide.")
            continue
        first, *bare = misses
        ahead = f"up to {duration(first.days)} ahead"
        others = [each.name for each in model.features if each.name not in forecast.columns]
        if others and not bare:  # listings, whose other columns flatter the backtests' own miss
            more = shown(max(0.0, first.miss - first.in_sample))
            lines.append(f"Past the last date in {name}, {ahead}, add {more} to the miss.")
            continue
        line = f"Fitted on earlier dates, its average miss {ahead} is {shown(first.miss)}"
        if bare:
            line += f", or {shown(bare[0].miss)} with {listing(others, most=4)} unknown"
        whose = "each series'" if forecast.names else "the"
        lines += [f"{line}.", f"Repeating {whose} last season misses by {shown(first.repeating)}."]
    return lines


def _scale(training: BestTraining) -> str:
    """Return the sentence that says whether the target itself or its log was fitted."""
    target = training.model.target
    scale = training.fitted.scale
    if not scale.is_log:
        return f"Learning the mean of {target}."
    logged = f"{target} + {scale.shift:,.6g}" if scale.shift else target
    return f"Learning the mean of {target}, by way of ln({logged}): effects multiply."


def _effects(training: BestTraining) -> str:
    """Return the table, as text, of each important column's share and its effect in words."""
    model = training.model
    shares = model.best.shares
    leading = model.asking_order[:MOST_COLUMNS]
    shown = [column for column in leading if shares.get(column.name, 0) >= LEAST_SHARE]
    if not shown:
        return "  No column has a clear effect."
    names = [shortened(column.name, LONGEST_NAME) for column in shown]
    room = WIDTH - max(map(len, names)) - len("    share  ")
    rows = [["column", "share", f"effect on {model.target}"]]
    effects = profiles(model, training.sample, shown)
    for name, column, found in zip(names, shown, effects, strict=True):
        words = _of_text(model, found, room) if column.is_text else _of_number(model, column, found)
        if season_profiles(model, column) or _has_own_seasons(model, column):
            words += "; seasons"
        rows.append([name, f"{shares[column.name]:.0%}", words])
    table = aligned(rows, left=(0, 2))
    rest = [column.name for column in model.asking_order if column not in shown]
    if rest:
        share = sum(shares.get(name, 0) for name in rest)
        table += "\n" + wrapped(f"  The other {share:.0%}: {listing(rest, most=5)}.")
    return table


def _has_own_seasons(model: Model, column: Column) -> bool:
    """Return whether some category has seasons of its own in this column of dates."""
    factors = [term.right for term in model.terms if isinstance(term, Product)]
    return any(isinstance(term, Season) and term.column == column.name for term in factors)


def _of_text(model: Model, found: Profile, room: int) -> str:
    """Return a text column's highest and lowest value with their effects, fitted into `room`
    characters.
    """
    start = "the words " if found.of_words else ""
    longest = (room - len(start) - ROOM_FOR_CHANGES) // 2
    ends = []
    for end in (-1, 0):
        text = shortened(str(found.places[end]) or "blank", longest)
        ends.append(f"{text} {change(model, found.changes[end])}")
    return start + ", ".join(ends)


def _of_number(model: BestModel, column: Column, found: Profile) -> str:
    """Return a numeric column's effect in words: its rise from end to end, or else its peak and
    trough.
    """
    places = [value_of(column, float(place)) for place in found.places]
    changes = found.changes
    rise = changes[-1] - changes[0]
    reach = changes.max() - changes.min()
    if reach < NEGLIGIBLE * usual_miss(model):
        return "no common trend" if column.is_date else "none on average"
    if reach <= (1 + FLAT) * abs(rise):
        return f"{change(model, rise)} from {places[0]} to {places[-1]}"
    if column.is_date:  # Any date that was named might be one row's own.
        return f"up and down, by {change(model, reach)}"
    lowest = places[changes.argmin()]
    highest = places[changes.argmax()]
    return f"{change(model, reach)} at {highest}, lowest at {lowest}"
