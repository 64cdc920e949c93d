"""Choose the target and the features, from the columns' names and tallies."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from types import MappingProxyType

from linreg.cells.column import Column
from linreg.cells.dates import century_of
from linreg.cells.names import fold, words
from linreg.errors import MAX_TERMS, LinregError, listing, quoted
from linreg.extract.columns.tally import MOST_CATEGORIES, Extent, Tally
from linreg.extract.files.source import Source
from linreg.extract.files.sources import header_of
from linreg.extract.table.decoded import RowCheck
from linreg.options import Options

DATES, ID, ROW_NUMBERS = "dates", "an id", "row numbers, unless -x names it"
FEWEST_ROW_NUMBERS = 10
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
    if not categorical and tally.holds_dates(name):
        order = dates or tally.order or "ymd"
        return Column(name, "date", dates=order, century=century_of(tally.short_years))
    blanks = tally.count("empty") > 1
    if blanks and len(tally.values) == 1 and (not tally.numeric or "1" in tally.values):
        return Column(name, "category", ["", *tally.values])  # a tick, or a blank
    ticks = blanks and not tally.values and tally.span and tally.span[:2] == (1, 1)
    if tally.numeric and not (categorical or ticks):
        return as_numbers(name, tally)
    return Column(name, "text")


def as_numbers(name: str, tally: Tally) -> Column:
    return Column(name, unit=tally.unit, low=(tally.span or Extent()).low)


def is_id(name: str) -> bool:
    return name.startswith(("(column ", "...")) or bool(_ID.fullmatch(" ".join(words(name))))


def is_free_text(tally: Tally) -> bool:
    return not tally.mostly_numbers and len(tally.values) > MOST_CATEGORIES


def why_skipped(column: Column, tally: Tally, first: bool) -> str | None:
    rows, name = tally.forms.total(), " ".join(words(column.name))
    if column.is_date or (column.is_text and tally.count("date") > tally.count("text", "number")):
        return DATES
    if column.is_numeric:
        if "date" in name.split() and tally.says("whole") == tally.count("number") > 0:
            return DATES  # as a spreadsheet's day numbers
        if reason := _counts_rows(column, name, tally, first):
            return reason
    elif len(tally.values) > MOST_CATEGORIES:
        return f"free text: over {MOST_CATEGORIES} values"
    unusable = rows - tally.readable(column.name) if column.is_numeric else tally.count("empty")
    if 4 * unusable > rows and column.kind != "category":
        return f"{unusable / rows:.0%} empty or unreadable"
    if column.kind == "text" and 2 * len(tally.values) > rows:
        return f"free text: {len(tally.values)} values in {rows} rows"
    return None


def _counts_rows(column: Column, name: str, tally: Tally, first: bool) -> str | None:
    span, count = tally.span or Extent(), tally.count("number")
    whole = tally.says("small", "whole") == count
    never_repeats = span.rising or span.consecutive or span.high - span.low > count >= 100
    if whole and never_repeats and _MAYBE_ID.fullmatch(name):
        return ID
    from_r = column.name == "X" and whole and span.rising  # with gaps, where rows were filtered
    counts = from_r or (span.consecutive and span.rising and span.low in (0, 1))
    if counts and first and count >= FEWEST_ROW_NUMBERS and not _STEPS.search(name):
        return ROW_NUMBERS
    return None


@dataclass(frozen=True)
class Choice:
    used: list[Column]  # the features, then any groups, weights and target
    watched: list[Column] = field(default_factory=list)  # skipped, unless later rows differ
    skipped: dict[str, str] = field(default_factory=dict)  # each with its reason
    most_values: dict[str, int] = field(default_factory=dict)  # for the text columns to tally
    target: str | None = None
    weights: str | None = None
    groups: str | None = None
    is_group_a_feature: bool = False
    row_checks: Sequence[RowCheck] = ()
    positive: Collection[str] = ()
    optional: Collection[str] = ()  # a fault in these does not cost the row
    beyond_plain: Collection[str] = ()  # what --best can use, and a plain model skips
    for_model: bool = False
    refusal: str | None = None  # which more rows could still overturn

    @property
    def features(self) -> list[Column]:
        others = [self.target, self.weights, None if self.is_group_a_feature else self.groups]
        return [column for column in self.used if column.name not in others]


class _Undecided(Exception):
    pass


def for_training(
    sources: list[Source],
    tallies: dict[str, Tally],
    wishes: Options = NO_WISHES,
    logged: Collection[str] = (),
    idle: Mapping[str, str] = MappingProxyType({}),
) -> Choice:
    """`logged` features must be above 0; `idle` ones were found to add nothing."""
    names = {key: name or key for key, name in header_of(sources).items()}
    weights = [_find(sources, name) for name in [wishes.weights] if name is not None]
    exclude = [_find(sources, name, everywhere=False) for name in wishes.exclude]
    asked = [_find(sources, name) for name in (*wishes.features, *wishes.categorical)]
    groups = [_find(sources, name) for name in [wishes.groups] if name is not None]
    for name in wishes.features:
        if fold(name) in exclude:
            raise LinregError(f"{name} is given to both -x and --exclude: drop one")
    try:
        target = _target(sources, names, tallies, wishes.target, exclude + weights + groups)
    except _Undecided as undecided:
        watched = [Column(names[key]) for key, tally in tallies.items() if not is_free_text(tally)]
        return Choice([], watched, refusal=str(undecided))
    if target in asked + exclude + weights + groups:
        raise LinregError(
            f"{names[target]} is the target, so it cannot be given to -x, --exclude, --weights, "
            "--groups or --categorical: choose another target with -t"
        )
    if set(weights) & set(asked + groups):
        raise LinregError(
            f"{wishes.weights} holds the weights, so it cannot be a feature or groups too"
        )
    keys = [k for k in map(fold, wishes.features or names) if k not in (target, *weights)]
    only_groups = [key for key in groups if key not in map(fold, wishes.features)]
    keys = [key for key in keys if key not in only_groups]
    choice = _features(sources, {key: names[key] for key in keys}, tallies, wishes, idle, target)
    only_groups = [key for key in groups if names[key] not in [c.name for c in choice.used]]
    last = [Column(names[key], "text") for key in only_groups]
    last += [as_numbers(names[key], tallies[key]) for key in (*weights, target)]
    if not choice.used:
        reasons = listing([f"{name} ({why})" for name, why in choice.skipped.items()], most=6)
        hint = ": --best may use them" * bool(choice.beyond_plain)
        refusal = f"no column to learn {names[target]} from. Skipped: {reasons}{hint}"
        if not reasons:
            refusal = f"{sources[0].name} has one column, {quoted(names[target])}: is --sep needed?"
        return replace(choice, watched=choice.watched + last, target=names[target], refusal=refusal)
    return replace(
        choice,
        used=choice.used + last,
        target=names[target],
        weights=names[weights[0]] if weights else None,
        groups=names[groups[0]] if groups else None,
        is_group_a_feature=bool(groups and not only_groups),
        positive=[
            *(c.name for c in choice.used if c.name in logged and c.is_numeric),
            *(names[key] for key in weights + [target] * wishes.log_target),
        ],
        optional=[column.name for column in choice.used if wishes.best],
    )


def for_model(
    sources: list[Source], tallies: dict[str, Tally], wanted: Choice, dates: str | None
) -> Choice:
    """The columns that a trained model needs, in the units that it was trained in."""
    used = []
    for column in wanted.used:
        tally = tallies[_find(sources, column.name)]
        order = dates or tally.order or column.dates
        if column.name == wanted.weights:  # in any unit
            column = as_numbers(column.name, tallies[fold(column.name)])
        used.append(column._replace(dates=order) if column.is_date else column)
    return replace(wanted, used=used, for_model=True)


def _features(
    sources: list[Source],
    names: dict[str, str],
    tallies: dict[str, Tally],
    wishes: Options,
    idle: Mapping[str, str],
    target: str,
) -> Choice:
    exclude, asked = set(map(fold, wishes.exclude)), set(map(fold, wishes.features))
    categorical = set(map(fold, wishes.categorical))
    typed = categorical.union(*(source.categorical for source in sources))
    everywhere = set(names).intersection(*(source.keys for source in sources))
    columns, reasons, most_values = {}, dict[str, str | None](), {}
    for key, name in names.items():
        tally, wanted = tallies[key], key in asked or key in categorical
        if key in exclude or name in idle:
            reasons[name] = idle.get(name, "excluded")
        elif key not in everywhere:
            reasons[name] = f"not in {next(s.name for s in sources if key not in s.keys)}"
        elif not wanted and is_id(name):
            reasons[name] = "no name" if name.startswith("(column ") else ID
        else:
            column = columns[name] = column_for(name, tally, key in typed, wishes.reading.dates)
            first = key == sources[0].keys[0] and target != "y"  # beside y, a first x is meant
            reasons[name] = None if wanted else why_skipped(column, tally, first)
            most = MAX_TERMS if wanted and not wishes.best else MOST_CATEGORIES
            if len(tally.values) <= most:
                most_values[name] = most
            elif most == MAX_TERMS and column.is_text:
                raise LinregError(
                    f"{name} has over {MAX_TERMS:,} categories, the limit: leave it out"
                )
    beyond = [name for name in columns if reasons[name] not in (None, ID, ROW_NUMBERS)]
    reasons |= dict.fromkeys(beyond if wishes.best else [])
    for last_resort in (DATES, ROW_NUMBERS):
        if None not in reasons.values():
            able = [n for n, c in columns.items() if reasons[n] == last_resort and c.is_numeric]
            reasons |= dict.fromkeys(able)
    skipped = {name: why for name, why in reasons.items() if why}
    used = [column for name, column in columns.items() if name not in skipped]
    hopeful = [c for n, c in columns.items() if c.is_numeric or n in most_values]
    watched = [c for c in hopeful if skipped.get(c.name, DATES) != DATES]
    return Choice(used, watched, skipped, most_values, beyond_plain=beyond)


def _find(sources: list[Source], name: str, everywhere: bool = True) -> str:
    lacking = [source for source in sources if fold(name) not in source.keys]
    if lacking and (everywhere or len(lacking) == len(sources)):
        known = listing([name for name in lacking[0].names if name], most=30)
        raise LinregError(f"{lacking[0].name} has no column {quoted(name)}; it has {known}")
    return fold(name)


def _target(
    sources: list[Source],
    names: dict[str, str],
    tallies: dict[str, Tally],
    asked: str | None,
    exclude: list[str],
) -> str:
    if not any(tally.forms for tally in tallies.values()):
        raise _Undecided(f"{sources[0].name} has no rows of data that match its header")
    numeric = [key for key, t in tallies.items() if t.mostly_numbers and t.count("number")]
    candidates = [key for key in numeric if not is_id(names[key])]
    way_out = f"choose one with -t/--target: {listing([names[key] for key in candidates])}"
    if not candidates:
        way_out = f"{sources[0].name} has no column of numbers (is it a table, or is --sep needed?)"
    keys = [key for key in names if key not in exclude] or list(names)
    prices = [key for key in keys if re.search(r"price( ?[(\[].*)?$", key)]
    log = re.fullmatch(r"(?:log|ln) ?\( ?(.*?) ?\)", fold(asked or ""))
    if log and log[0] not in names and log[1] in names:
        raise LinregError(f"-t takes a column: for its log, give -t {names[log[1]]} --log-target")
    if asked is not None:
        key = _find(sources, asked)
    elif "price" in keys or len(prices) == 1:
        key = _find(sources, "price" if "price" in keys else prices[0])
    else:
        key = next((key for key in reversed(keys) if key in sources[0].keys), keys[-1])
    if key not in (numeric if asked or key in prices else candidates) and not tallies[key].count(
        "formula"
    ):
        why = f"the target {names[key]} is not mostly numbers"
        raise _Undecided(
            f"{why if asked or key in prices else 'no column is the obvious target'}; {way_out}"
        )
    return _find(sources, key)
