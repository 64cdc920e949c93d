"""Choose the target and the features, from the columns' names and tallies."""

import re
from dataclasses import dataclass, field

from linreg.cells import fold, is_unit, words
from linreg.errors import MAX_TERMS, LinregError, listing, quoted
from linreg.extract.sources import Source, header_of
from linreg.extract.tally import Tally
from linreg.settings import Settings
from linreg.terms import Column

MOST_CATEGORIES = 250
_ID = re.compile(
    r"(.* )?(id|uuid|guid)|id .*|index|idx|#|vin|serial|obs|row ?(name|id)?s?|no|nr"
    r"|(s|sr|sl|serial|row|order|item|invoice|listing|ref|stock|lot|customer) ?(no|nr|num|number)"
    r"|unnamed : \d+|index level \d+"
)


class Undecided(LinregError):
    """A refusal that more rows could still overturn."""


@dataclass(frozen=True)
class Choice:
    used: list[Column]  # the features, then any target
    watched: list[Column] = field(default_factory=list)  # skipped, unless later rows differ
    skipped: dict[str, str] = field(default_factory=dict)  # each with its reason
    most_values: dict[str, int] = field(default_factory=dict)
    positive: str | None = None


def for_training(sources: list[Source], tallies: dict[str, Tally], wishes: Settings) -> Choice:
    names = _names(sources)
    features = [_find(sources, name) for name in wishes.features]
    categorical = [_find(sources, name) for name in wishes.categorical]
    exclude = [_find(sources, name, everywhere=False) for name in wishes.exclude]
    target = _target(sources, tallies, wishes.target, exclude)
    if target in features + exclude + categorical:
        raise LinregError(
            f"{names[target]} is the target, so it cannot be given to -x, --exclude or "
            "--categorical: choose another target with -t"
        )
    used, watched, skipped, most_values = [], [], {}, {}
    for key in dict.fromkeys(features or names):
        name, tally, asked = names[key], tallies[key], key in features + categorical
        column = column_for(name, tally, key in categorical)
        if key == target:
            continue
        if key in exclude:
            skipped[name] = "excluded"
        elif lacking := [source.name for source in sources if key not in source.keys]:
            skipped[name] = f"not in {lacking[0]}"
        elif not asked and (reason := _never_usable(name, tally)):
            skipped[name] = reason
        elif len(tally.values) > MAX_TERMS and column.levels is not None:
            raise LinregError(f"{name} has over {MAX_TERMS:,} categories, the limit: leave it out")
        else:
            most_values[name] = MAX_TERMS if asked else MOST_CATEGORIES
            if not asked and (reason := _not_usable_so_far(name, tally)):
                skipped[name] = reason
                watched.append(column)
            else:
                used.append(column)
    if not used:
        reasons = listing([f"{name} ({reason})" for name, reason in skipped.items()], most=6)
        raise Undecided(
            f"no column to learn {names[target]} from. Skipped: {reasons}. Name one with -x"
            if skipped
            else f"{sources[0].name} has one column, {quoted(names[target])}: is --sep needed?"
        )
    used.append(column_for(names[target], tallies[target]))
    return Choice(used, watched, skipped, most_values, names[target] if wishes.log_target else None)


def for_model(
    sources: list[Source], tallies: dict[str, Tally], columns: list[Column], positive: str | None
) -> Choice:
    """The columns that a trained model needs, in the units that it was trained in."""
    used = []
    for column in columns:
        tally = tallies[_find(sources, column.name)]
        says_unit = column.unit or any(map(is_unit, words(column.name)))
        used.append(column if says_unit else column._replace(unit=tally.unit))
    return Choice(used, positive=positive)


def for_survey(sources: list[Source], tallies: dict[str, Tally]) -> Choice:
    """Use nothing, and watch whatever could yet be used."""
    names = _names(sources)
    watched = [
        column_for(names[key], tally)
        for key, tally in tallies.items()
        if tally.numeric or len(tally.values) <= MOST_CATEGORIES
    ]
    return Choice([], watched, most_values={column.name: MOST_CATEGORIES for column in watched})


def column_for(name: str, tally: Tally, categorical: bool = False) -> Column:
    return Column(name, unit=tally.unit) if tally.numeric and not categorical else Column(name, [])


def _names(sources: list[Source]) -> dict[str, str]:
    return {key: name or key for key, name in header_of(sources).items()}


def _find(sources: list[Source], name: str, everywhere: bool = True) -> str:
    lacking = [source for source in sources if fold(name) not in source.keys]
    if lacking and (everywhere or len(lacking) == len(sources)):
        known = listing([name for name in lacking[0].names if name], most=30)
        raise LinregError(f"{lacking[0].name} has no column {quoted(name)}; it has {known}")
    return fold(name)


def _target(
    sources: list[Source], tallies: dict[str, Tally], asked: str | None, exclude: list[str]
) -> str:
    names = _names(sources)
    if not any(tally.forms for tally in tallies.values()):
        raise Undecided(f"{sources[0].name} has no rows of data that match its header")
    numeric = [key for key, tally in tallies.items() if tally.numeric and tally.count("number")]
    candidates = [key for key in numeric if not _is_id(names[key])]
    way_out = f"choose one with -t/--target: {listing([names[key] for key in candidates])}"
    if not candidates:
        way_out = f"{sources[0].name} has no column of numbers (is it a table, or is --sep needed?)"
    keys = [key for key in names if key not in exclude] or list(names)
    prices = [key for key in keys if re.search(r"price( ?[(\[].*)?$", key)]
    if asked is not None:
        key = _find(sources, asked)
    elif "price" in keys or len(prices) == 1:
        key = _find(sources, "price" if "price" in keys else prices[0])
    elif (key := [key for key in keys if key in sources[0].keys][-1]) not in candidates:
        raise Undecided(f"no column is the obvious target; {way_out}")
    if key not in numeric:
        raise Undecided(f"the target {names[key]} is not mostly numbers; {way_out}")
    return _find(sources, key)


def _is_id(name: str) -> bool:
    return name.startswith(("(column ", "...")) or bool(_ID.fullmatch(" ".join(words(name))))


def _never_usable(name: str, tally: Tally) -> str | None:
    if _is_id(name):
        return "no name" if name.startswith("(column ") else "an id"
    if tally.numeric or len(tally.values) <= MOST_CATEGORIES:
        return None
    return _dates(tally) or f"free text: over {MOST_CATEGORIES} values"


def _not_usable_so_far(name: str, tally: Tally) -> str | None:
    rows = tally.forms.total()
    if not tally.numeric and _dates(tally):
        return _dates(tally)
    if tally.numeric and "date" in words(name) and tally.says("whole") == tally.count("number") > 0:
        return "dates"  # as a spreadsheet's day numbers, or as 20240131
    unusable = rows - tally.readable(name) if tally.numeric else tally.count("empty")
    if 4 * unusable > rows:
        return f"{unusable / rows:.0%} empty or unreadable"
    if not tally.numeric and 2 * len(tally.values) > rows:
        return f"free text: {len(tally.values)} values in {rows} rows"
    return None


def _dates(tally: Tally) -> str | None:
    return "dates" if tally.count("date") > tally.count("text") else None
