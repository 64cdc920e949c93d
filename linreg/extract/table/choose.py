"""Choose the target and the features, from the columns' names and tallies.

A column's key is its folded name, by which it is matched. docs/reading-files.md has the rules.
"""

import re
from collections.abc import Collection, Mapping, Sequence
from types import MappingProxyType
from typing import NamedTuple

from linreg.cells.column import Column
from linreg.cells.dates import century_of
from linreg.cells.names import fold, words
from linreg.errors import MAX_TERMS, LinregError, listing, quoted
from linreg.extract.columns.tally import MOST_CATEGORIES, Extent, Tally
from linreg.extract.files.source import Source
from linreg.extract.files.sources import header_of
from linreg.extract.table.decoded import RowCheck
from linreg.options import Options

# The reasons for skipping a column that later steps tell apart.
DATES = "dates"
ID = "an id"
ROW_NUMBERS = "row numbers, unless -x names it"

FEWEST_ROW_NUMBERS = 10  # a shorter count from 1 may well be a measurement
FEWEST_SCATTERED_IDS = 100  # with fewer rows, a range wider than their count says little
MOST_UNUSABLE = 1 / 4  # of a feature's cells, since each costs its row
MOST_DISTINCT = 1 / 2  # values for each row: with more, few categories are seen twice
_UNNAMED = "(column "  # how the key of a column with no name starts
_UNNAMED_IN_R = "..."
_PRICE = re.compile(r"price( ?[(\[].*)?$")  # perhaps with a unit in brackets
_LOG_OF = re.compile(r"(?:log|ln) ?\( ?(.*?) ?\)")
NO_WISHES = Options()
_ID = re.compile(
    r"(.* )?(id|uuid|guid)|id .*|vin|row ?(name|id)s?|unnamed : \d+|index level \d+"
    r"|(s|sr|sl|serial|row|order|item|invoice|listing|ref|stock|lot|customer) ?(no|nr|num|number)"
)
_MAYBE_ID = re.compile(r"index|idx|#|serial|obs|rows?|no|nr")  # or a gas, or a price index
_STEPS = re.compile(  # what people do measure in steps of one
    r"\b(day|week|month|quarter|year|period|time|t|trend|age|hour|dose|level|size|exper\w*)s?\b"
)


def column_for(name: str, tally: Tally, categorical: bool, dates: str | None) -> Column:
    """The kind of column that these cells make. `dates` is the order that --dates gave."""
    if not categorical and tally.holds_dates(name):
        order = dates or tally.order or "ymd"
        return Column(name, "date", dates=order, century=century_of(tally.short_years))

    # One value beside blanks is a tick.
    has_blanks = tally.count("empty") > 1
    if has_blanks and len(tally.values) == 1 and (not tally.numeric or "1" in tally.values):
        return Column(name, "category", ["", *tally.values])
    # Ones beside blanks may be ticks too, but only a pass that reads them as text finds values.
    all_ones = tally.span and tally.span.low == tally.span.high == 1
    may_be_ticks = has_blanks and all_ones and not tally.values
    if tally.numeric and not (categorical or may_be_ticks):
        return as_numbers(name, tally)
    return Column(name, "text")


def as_numbers(name: str, tally: Tally) -> Column:
    span = tally.span or Extent()
    return Column(name, unit=tally.unit, low=span.low)  # which decides whether -999 is missing


def is_id(name: str) -> bool:
    return name.startswith((_UNNAMED, _UNNAMED_IN_R)) or bool(_ID.fullmatch(_spaced(name)))


def is_free_text(tally: Tally) -> bool:
    return not tally.mostly_numbers and len(tally.values) > MOST_CATEGORIES


def why_skipped(column: Column, tally: Tally, first: bool) -> str | None:
    """Why a plain model would not use the column. Only a `first` one can be row numbers."""
    if _is_dates(column, tally):
        return DATES
    rows = tally.forms.total()
    distinct = len(tally.values)
    if column.is_numeric:
        if _is_index(column, tally):
            return ID
        if first and _is_row_numbers(column, tally):
            return ROW_NUMBERS
        unusable = rows - tally.readable(column.name)
    elif distinct > MOST_CATEGORIES:
        return f"free text: over {MOST_CATEGORIES} values"
    else:
        unusable = tally.count("empty")
    if unusable > MOST_UNUSABLE * rows and column.kind != "category":  # a tick's blank is a value
        return f"{unusable / rows:.0%} empty or unreadable"
    if column.kind == "text" and distinct > MOST_DISTINCT * rows:
        return f"free text: {distinct} values in {rows} rows"
    return None


def _is_dates(column: Column, tally: Tally) -> bool:
    if column.is_date:
        return True
    if column.is_text:
        return tally.count("date") > tally.count("text", "number")
    like_day_numbers = tally.says("whole") == tally.count("number") > 0  # as in a spreadsheet
    return like_day_numbers and "date" in _spaced(column.name).split()


def _is_index(column: Column, tally: Tally) -> bool:
    """Whether it has a name like "No.", over whole numbers that seem never to repeat."""
    if not _MAYBE_ID.fullmatch(_spaced(column.name)) or not _all_whole(tally):
        return False
    span = tally.span or Extent()
    scattered = span.high - span.low > tally.count("number") >= FEWEST_SCATTERED_IDS
    return span.rising or span.consecutive or scattered


def _is_row_numbers(column: Column, tally: Tally) -> bool:
    if tally.count("number") < FEWEST_ROW_NUMBERS or _STEPS.search(_spaced(column.name)):
        return False
    span = tally.span or Extent()
    counts_up = span.consecutive and span.low in (0, 1)
    from_r = column.name == "X" and _all_whole(tally)  # with gaps, where rows were filtered
    return span.rising and (counts_up or from_r)


def _all_whole(tally: Tally) -> bool:
    return tally.says("small", "whole") == tally.count("number")


def _spaced(name: str) -> str:
    """`carId` and `car_id` as "car id"."""
    return " ".join(words(name))


class Choice(NamedTuple):
    """Which columns a pass reads, and what each is for."""

    used: list[Column]  # the features, then any groups, weights and target
    watched: list[Column] = []  # skipped, unless later rows differ
    skipped: dict[str, str] = {}  # each with its reason
    most_values: dict[str, int] = {}  # for the text columns to tally
    target: str | None = None
    weights: str | None = None
    groups: str | None = None
    is_group_a_feature: bool = False
    row_checks: Sequence[RowCheck] = ()
    positive: Collection[str] = ()  # logs and weights, which must be above 0
    optional: Collection[str] = ()  # a fault in these does not cost the row
    beyond_plain: Collection[str] = ()  # what --best can use, and a plain model skips
    for_model: bool = False  # a trained model set the columns, and their units
    refusal: str | None = None  # an error to raise, unless more rows overturn it

    @property
    def features(self) -> list[Column]:
        others = [self.target, self.weights, None if self.is_group_a_feature else self.groups]
        return [column for column in self.used if column.name not in others]


class _Undecided(Exception):
    """The rows seen so far give no target."""


def for_training(
    sources: list[Source],
    tallies: dict[str, Tally],
    wishes: Options = NO_WISHES,
    logged: Collection[str] = (),
    idle: Mapping[str, str] = MappingProxyType({}),
) -> Choice:
    """`logged` features must be above 0; `idle` ones were found to add nothing."""
    names = {key: name or key for key, name in header_of(sources).items()}
    weights = None if wishes.weights is None else _find(sources, wishes.weights)
    exclude = [_find(sources, name, everywhere=False) for name in wishes.exclude]
    asked = [_find(sources, name) for name in (*wishes.features, *wishes.categorical)]
    groups = None if wishes.groups is None else _find(sources, wishes.groups)
    for name in wishes.features:
        if fold(name) in exclude:
            raise LinregError(f"{name} is given to both -x and --exclude: drop one")

    taken = [*exclude, weights, groups]
    try:
        target = _find_target(sources, names, tallies, wishes.target, taken)
    except _Undecided as undecided:
        watched = [Column(names[key]) for key, tally in tallies.items() if not is_free_text(tally)]
        return Choice([], watched, refusal=str(undecided))
    if target in asked or target in taken:
        raise LinregError(
            f"{names[target]} is the target, so it cannot be given to -x, --exclude, --weights, "
            "--groups or --categorical: choose another target with -t"
        )
    if weights and weights in (*asked, groups):
        raise LinregError(
            f"{wishes.weights} holds the weights, so it cannot be a feature or groups too"
        )

    reserved = {target, weights}
    if not wishes.features:  # the groups are a feature only where -x names them
        reserved.add(groups)
    keys = map(fold, wishes.features or names)
    candidates = {key: names[key] for key in keys if key not in reserved}
    choice = _choose_features(sources, candidates, tallies, wishes, idle, target)
    choice = choice._replace(target=names[target])
    feature_names = [column.name for column in choice.used]

    others = []  # the columns that are read after the features
    positive = [
        column.name for column in choice.used if column.is_numeric and column.name in logged
    ]
    if groups and names[groups] not in feature_names:
        others.append(Column(names[groups], "text"))
    if weights:
        others.append(as_numbers(names[weights], tallies[weights]))
        positive.append(names[weights])
    others.append(as_numbers(names[target], tallies[target]))
    if wishes.log_target:
        positive.append(names[target])

    if not feature_names:
        refusal = _why_no_features(choice, sources[0].name, names[target])
        return choice._replace(watched=choice.watched + others, refusal=refusal)
    group_name = names[groups] if groups else None
    return choice._replace(
        used=choice.used + others,
        weights=names[weights] if weights else None,
        groups=group_name,
        is_group_a_feature=group_name in feature_names,
        positive=positive,
        optional=feature_names if wishes.best else [],
    )


def for_model(
    sources: list[Source], tallies: dict[str, Tally], wanted: Choice, dates: str | None
) -> Choice:
    """The columns that a trained model needs, in the units that it was trained in."""
    used = []
    for column in wanted.used:
        tally = tallies[_find(sources, column.name)]
        if column.name == wanted.weights:  # in any unit
            column = as_numbers(column.name, tally)
        elif column.is_date:
            column = column._replace(dates=dates or tally.order or column.dates)
        used.append(column)
    return wanted._replace(used=used, for_model=True)


def _choose_features(
    sources: list[Source],
    candidates: dict[str, str],
    tallies: dict[str, Tally],
    wishes: Options,
    idle: Mapping[str, str],
    target: str,
) -> Choice:
    """Judge each candidate by itself. They come as names, by key."""
    exclude = set(map(fold, wishes.exclude))
    categorical = set(map(fold, wishes.categorical))
    asked = categorical.union(map(fold, wishes.features))
    categorical.update(*(source.categorical for source in sources))
    everywhere = set(candidates).intersection(*(source.keys for source in sources))

    columns = []  # those that their names do not rule out
    reasons: dict[str, str | None] = {}  # to skip each candidate, or None to use it
    most_values = {}
    for key, name in candidates.items():
        wanted = key in asked
        if key in exclude or name in idle:
            reasons[name] = idle.get(name, "excluded")
        elif key not in everywhere:
            lacking = next(source for source in sources if key not in source.keys)
            reasons[name] = f"not in {lacking.name}"
        elif not wanted and is_id(name):
            reasons[name] = "no name" if name.startswith(_UNNAMED) else ID
        else:
            tally = tallies[key]
            column = column_for(name, tally, key in categorical, wishes.reading.dates)
            columns.append(column)
            first = key == sources[0].keys[0] and target != "y"  # beside y, a first x is meant
            reasons[name] = None if wanted else why_skipped(column, tally, first)
            most = MAX_TERMS if wanted and not wishes.best else MOST_CATEGORIES
            if len(tally.values) <= most:
                most_values[name] = most
            elif most == MAX_TERMS and column.is_text:
                raise LinregError(
                    f"{name} has over {MAX_TERMS:,} categories, the limit: leave it out"
                )
    return _settle_features(columns, reasons, most_values, wishes.best)


def _settle_features(
    columns: list[Column], reasons: dict[str, str | None], most_values: dict[str, int], best: bool
) -> Choice:
    """Waive the reasons that do not hold for --best, or that would leave nothing to learn from."""
    names = [column.name for column in columns]
    beyond_plain = [name for name in names if reasons[name] not in (None, ID, ROW_NUMBERS)]
    if best:
        reasons |= dict.fromkeys(beyond_plain, None)
    for last_resort in (DATES, ROW_NUMBERS):
        if None in reasons.values():
            break
        for column in columns:
            if column.is_numeric and reasons[column.name] == last_resort:
                reasons[column.name] = None

    skipped = {name: why for name, why in reasons.items() if why}
    used = []
    watched = []
    for column in columns:
        is_tallied = column.is_numeric or column.name in most_values
        if column.name not in skipped:
            used.append(column)
        elif is_tallied and skipped[column.name] != DATES:
            watched.append(column)
    return Choice(used, watched, skipped, most_values, beyond_plain=beyond_plain)


def _why_no_features(choice: Choice, file: str, target: str) -> str:
    if not choice.skipped:
        return f"{file} has one column, {quoted(target)}: is --sep needed?"
    reasons = [f"{name} ({why})" for name, why in choice.skipped.items()]
    hint = ": --best may use them" if choice.beyond_plain else ""
    return f"no column to learn {target} from. Skipped: {listing(reasons, most=6)}{hint}"


def _find(sources: list[Source], name: str, everywhere: bool = True) -> str:
    """The key of a column that every source must have, or else at least one."""
    key = fold(name)
    lacking = [source for source in sources if key not in source.keys]
    if lacking and (everywhere or len(lacking) == len(sources)):
        known = listing([name for name in lacking[0].names if name], most=30)
        raise LinregError(f"{lacking[0].name} has no column {quoted(name)}; it has {known}")
    return key


def _find_target(
    sources: list[Source],
    names: dict[str, str],
    tallies: dict[str, Tally],
    asked: str | None,
    taken: list[str | None],
) -> str:
    """The key of the column asked for; else of the price; else of the last that is not `taken`."""
    file = sources[0].name
    if not any(tally.forms for tally in tallies.values()):
        raise _Undecided(f"{file} has no rows of data that match its header")
    free = [key for key in names if key not in taken] or list(names)
    prices = [key for key in free if _PRICE.search(key)]
    if asked is not None:
        _refuse_log(fold(asked), names)
        target = _find(sources, asked)
    elif "price" in prices:
        target = _find(sources, "price")
    elif len(prices) == 1:
        target = _find(sources, prices[0])
    else:
        in_first_file = (key for key in reversed(free) if key in sources[0].keys)
        target = next(in_first_file, free[-1])

    numeric = [
        key for key, tally in tallies.items() if tally.mostly_numbers and tally.count("number")
    ]
    candidates = [key for key in numeric if not is_id(names[key])]
    if asked or target in prices:
        fits = target in numeric
        cause = f"the target {names[target]} is not mostly numbers"
    else:
        fits = target in candidates
        cause = "no column is the obvious target"
    if fits or tallies[target].count("formula"):  # uncalculated formulas have an error of their own
        return _find(sources, target)
    if candidates:
        known = listing([names[key] for key in candidates])
        raise _Undecided(f"{cause}; choose one with -t/--target: {known}")
    raise _Undecided(
        f"{cause}; {file} has no column of numbers (is it a table, or is --sep needed?)"
    )


def _refuse_log(target: str, names: dict[str, str]) -> None:
    """`-t log(price)` looks like what -x takes, so say how it is done."""
    log = _LOG_OF.fullmatch(target)
    if log and target not in names and log[1] in names:
        raise LinregError(f"-t takes a column: for its log, give -t {names[log[1]]} --log-target")
