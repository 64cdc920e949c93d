"""Choose the columns that a pass reads, from the columns' names and tallies.

A column's key is its folded name, by which it is matched. docs/reading-files.md has the rules.
"""

from collections.abc import Collection, Mapping, Sequence
from types import MappingProxyType
from typing import NamedTuple

from linreg.cells.column import Column
from linreg.cells.names import fold
from linreg.errors import MAX_SERIES, MAX_TERMS, LinregError, listing, quoted
from linreg.extract.columns.tally import MOST_CATEGORIES, Tally
from linreg.extract.columns.usable import (
    DATES,
    ID,
    ROW_NUMBERS,
    as_numbers,
    as_written_here,
    column_for,
    is_free_text,
    is_id,
    why_skipped,
)
from linreg.extract.files.source import UNNAMED, Source
from linreg.extract.files.sources import header_of, key_of
from linreg.extract.table.decoded import RowCheck
from linreg.extract.table.target import Undecided, find_target
from linreg.options import Options

NO_WISHES = Options()


class Choice(NamedTuple):
    """Which columns a pass reads, and what each is for."""

    used: list[Column]  # the features, then any groups, weights and target
    # These are skipped but still tallied, in case later rows change that.
    watched: list[Column] = []  # noqa: RUF012  skipped, unless later rows differ
    # This has the reason for each column that is skipped.
    skipped: dict[str, str] = {}  # noqa: RUF012  each with its reason
    # Each text column is tallied until it has this many distinct values.
    most_values: dict[str, int] = {}  # noqa: RUF012  for the text columns to tally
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
        """Return the used columns, without the target, the weights and a column that only holds
        groups.
        """
        others = [self.target, self.weights, None if self.is_group_a_feature else self.groups]
        return [column for column in self.used if column.name not in others]


def for_training(
    sources: list[Source],
    tallies: dict[str, Tally],
    wishes: Options = NO_WISHES,
    logged: Collection[str] = (),
    idle: Mapping[str, str] = MappingProxyType({}),
    ids: Collection[str] = (),
) -> Choice:
    """Return the choice of columns to train on, and the reason why each other one is skipped.

    `logged` features must be above 0, and `idle` ones were found to add nothing. The `ids` are
    named like ids, but --best is to read them, since they may name series.
    """
    names = {key: name or key for key, name in header_of(sources).items()}
    weights = None if wishes.weights is None else key_of(sources, wishes.weights)
    exclude = [key_of(sources, name, everywhere=False) for name in wishes.exclude]
    asked = [key_of(sources, name) for name in (*wishes.features, *wishes.categorical)]
    groups = None if wishes.groups is None else key_of(sources, wishes.groups)
    for name in wishes.features:
        if fold(name) in exclude:
            raise LinregError(f"{name} is given to both -x and --exclude: drop one")

    taken = [*exclude, weights, groups]
    try:
        target = find_target(sources, names, tallies, wishes.target, taken)
    except Undecided as undecided:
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
    choice = _choose_features(sources, candidates, tallies, wishes, idle, target, ids)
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
    sources: list[Source],
    tallies: dict[str, Tally],
    wanted: Choice,
    dates: str | None,
    every_column: bool = False,
) -> Choice:
    """Return the choice of the columns that a trained model needs, in its own units.

    With `every_column`, the table's other columns are read too, and no fault in them costs a row.
    """
    used = []
    for column in wanted.used:
        tally = tallies[key_of(sources, column.name)]
        if column.name == wanted.weights:  # in any unit
            column = as_numbers(column.name, tally)
        else:
            column = as_written_here(column, tally, dates)
        used.append(column)
    others = []
    if every_column:
        needed = {fold(column.name) for column in used}
        for key, name in header_of(sources).items():
            if name and key not in needed and all(key in source.keys for source in sources):
                others.append(
                    as_numbers(name, tallies[key]) if tallies[key].numeric else Column(name, "text")
                )
    optional = [*wanted.optional, *(column.name for column in others)]
    return wanted._replace(used=others + used, optional=optional, for_model=True)


def _choose_features(
    sources: list[Source],
    candidates: dict[str, str],
    tallies: dict[str, Tally],
    wishes: Options,
    idle: Mapping[str, str],
    target: str,
    ids: Collection[str],
) -> Choice:
    """Return which of the candidate columns become features, and why the others do not.

    `candidates` maps each column's key to its name. Each is judged by itself.
    """
    exclude = set(map(fold, wishes.exclude))
    categorical = set(map(fold, wishes.categorical))
    asked = categorical.union(map(fold, wishes.features))
    categorical.update(*(source.categorical for source in sources))
    everywhere = set(candidates).intersection(*(source.keys for source in sources))

    columns = []  # those that their names do not rule out
    reasons: dict[str, str | None] = {}  # to skip each candidate, or None to use it
    most_values = {}
    is_dated = any(tallies[key].holds_dates(name) for key, name in candidates.items())
    # A text column's spellings are tallied up to this many values.
    most_categories = MAX_SERIES if wishes.best and is_dated else MOST_CATEGORIES
    for key, name in candidates.items():
        wanted = key in asked
        if key in exclude or name in idle:
            reasons[name] = idle.get(name, "excluded")
        elif key not in everywhere:
            lacking = next(source for source in sources if key not in source.keys)
            reasons[name] = f"not in {lacking.name}"
        elif not wanted and is_id(name) and name not in ids:
            reasons[name] = "no name" if name.startswith(UNNAMED) else ID
        else:
            tally = tallies[key]
            # As text, a time of day gets a curve from --best, and also a theta if it repeats.
            is_text = key in categorical or (wishes.best and tally.notation == "h:mm")
            column = column_for(name, tally, is_text, wishes.reading.dates)
            columns.append(column)
            # Beside a target named y, a first column that counts up is meant as x.
            first = key == sources[0].keys[0] and target != "y"
            reasons[name] = None if wanted else why_skipped(column, tally, first)
            if name in ids:
                reasons[name] = "a series' id"
            most = MAX_TERMS if wanted and not wishes.best else most_categories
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
    """Return the final choice of features, given each column's reason to be skipped, or None.

    A reason is waived if it does not hold for --best, or if nothing would be left to learn from.
    """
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
    """Return the error message for a table that has no usable feature."""
    if not choice.skipped:
        return f"{file} has one column, {quoted(target)}: is --sep needed?"
    reasons = [f"{name} ({why})" for name, why in choice.skipped.items()]
    hint = ": --best may use them" if choice.beyond_plain else ""
    return f"no column to learn {target} from. Skipped: {listing(reasons, most=6)}{hint}"
