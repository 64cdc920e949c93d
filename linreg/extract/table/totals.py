"""Tell rows of totals from rows of data, even where a brand is called Total or a pupil Max.

A pass gathers the suspects, which are the rows with a label like "Total" and the largest rows. A
suspect is left out only if the other rows confirm it, by adding up or averaging to it. Suspects are
judged once, against the sums of the whole file, so neither their place nor the block size matters.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import reduce
from itertools import combinations
from operator import sub
from typing import Any

import numpy as np

from linreg.arrays import Floats
from linreg.extract.table.column_sums import NO_ROWS, ColumnSums, sums_of
from linreg.extract.table.labels import Label

# These say how far a total may be from the true sum, as a share of that sum.
EXACT = 1e-9
ROUNDED = 1e-3
STALE = 0.15

# A small number may equal a sum by chance.
UNLIKELY_SUM = 50  # from this size, a match counts where there is other evidence
TELLING_SUM = 1000  # from this size, a match in one column is enough

# The largest row of this many columns is a suspect. A total shows in nearly any.
WATCHED_COLUMNS = 20
MOST_LABELS = 14  # At most this many labels are judged, since their combinations are tried.
MOST_GROUP_MEANS = 49  # More rows than this under "Mean" are data, which also average to the mean.
SUSPECT_SHARE = 0.4  # A total is half of its column's sum, or a little less if a mean is there too.
TWIN_SQUARES = 0.95  # This is a little under 1, to allow for rounding.

RowAddress = tuple[int, int]  # the number of a block, and a line in it


class Subtotals(Exception):
    """The rows add up to twice their total, or three times."""


@dataclass
class Suspects:
    """A file's column sums, and the rows that may be totals or other statistics."""

    body: ColumnSums = NO_ROWS  # the sums of the rows with no label
    labelled: dict[Label, ColumnSums] = field(default_factory=dict)
    largest: dict[int, tuple[RowAddress, Floats]] = field(default_factory=dict)  # by column
    last: list[tuple[RowAddress, Floats]] = field(default_factory=list)  # a mean may follow a sum

    def add(self, other: "Suspects") -> None:
        """Add the sums and suspects of a later block to these."""
        self.body += other.body
        for label, sums in other.labelled.items():
            self.labelled[label] = self.labelled.get(label, NO_ROWS) + sums
        for i, (address, row) in other.largest.items():
            if i in self.largest:
                _, held = self.largest[i]
                if abs(row[i]) <= abs(held[i]):
                    continue
            self.largest[i] = address, row
        self.last = (self.last + other.last)[-2:]


@np.errstate(all="ignore")
def judge(found: Suspects) -> set[Label | RowAddress]:
    """Return the set of the suspected rows that really summarise the others, as totals or means do.

    A member is a Label like "Total", for all the rows that have it, or one row's (block number,
    line in the block). It tries each guess at which suspects are data, until those data confirm all
    the other suspects. It raises Subtotals if the data add up to a multiple of their total.
    """
    rarest_first = sorted(found.labelled, key=lambda label: (found.labelled[label].rows, label))
    labelled = {label: found.labelled[label] for label in rarest_first[:MOST_LABELS]}
    body = found.body
    for label in rarest_first[MOST_LABELS:]:  # the commonest are taken for data
        body += found.labelled[label]

    guesses_at_totals = list(_guesses_at_totals(found))
    for real in _guesses_at_data(list(labelled)):
        data = sum((labelled[label] for label in real), start=body)
        accused = {label: sums for label, sums in labelled.items() if label not in real}
        for unlabelled in guesses_at_totals:
            if _guess_holds(data, accused, list(unlabelled.values())):
                return {*accused, *unlabelled}
    return set(_totals_judged_alone(body, labelled))


def _guess_holds(
    data: ColumnSums, accused: dict[Label, ColumnSums], unlabelled: list[ColumnSums]
) -> bool:
    """Return whether the data confirm at least one suspected summary row, and contradict none.

    A row is confirmed if it is the data's total, or the statistic that its label names. `accused`
    has the labelled suspects' sums. The `data` still includes the `unlabelled` ones: a total, and
    perhaps then a mean.
    """
    rest = reduce(sub, unlabelled, data)
    verdicts = [_is_confirmed(label, sums, rest) for label, sums in accused.items()]
    for test, sums in zip((_is_total, _is_mean), unlabelled, strict=False):
        verdicts.append(test(sums, rest))
    return True in verdicts and False not in verdicts


def _totals_judged_alone(body: ColumnSums, labelled: dict[Label, ColumnSums]) -> Iterator[Label]:
    """Yield each "Total" label that says "grand", or whose rows are the sum of the unlabelled
    `body`.

    This is for when no guess explains every suspected summary row. It raises Subtotals if the body
    adds up to two or three times a total.
    """
    for label, sums in labelled.items():
        if "total" in label.kind and _hides_subtotals(body, sums):
            raise Subtotals
        is_grand = "grand" in label.text.lower()
        if label.kind == "total" and (is_grand or _is_confirmed(label, sums, body)):
            yield label


def _guesses_at_data(labels: list[Label]) -> Iterator[tuple[Label, ...]]:
    """Yield subsets of the labels that might be on real rows: none, one, two, all but one, then
    all.
    """
    for size in range(len(labels) + 1):
        if size <= 2 or size >= len(labels) - 1:
            yield from combinations(labels, size)


def _guesses_at_totals(found: Suspects) -> Iterator[dict[RowAddress, ColumnSums]]:
    """Yield guesses at which unlabelled rows are summaries: none, a total, or a total and a mean.

    Each guess is a dict from a row's (block number, line in the block) to the ColumnSums of that
    one row, with the total first.
    """
    yield {}
    largest = dict(found.largest.values())  # a row may be the largest in several columns
    for address, row in largest.items():
        is_large = abs(row) > SUSPECT_SHARE * abs(found.body.total)
        if not is_large.any():
            continue
        total = sums_of(row[:, None])
        yield {address: total}
        for last_address, last_row in found.last:
            if last_address != address:
                yield {address: total, last_address: sums_of(last_row[:, None])}


def _hides_subtotals(body: ColumnSums, total: ColumnSums) -> bool:
    """Return whether the rows add up to two or three times a single row's total."""
    if total.rows != 1 or body.rows <= 3:
        return False
    multiples = (_near(times * total.total, body.total, ROUNDED) for times in (2, 3))
    return any(_in_most(agrees, total) for agrees in multiples)


def _is_confirmed(label: Label, sums: ColumnSums, rest: ColumnSums) -> bool | None:
    """Return whether the rows with these `sums` are the statistic of the `rest` that their label
    names.

    It is None if that cannot be checked. Such a row is left out only if another summary row is.
    """
    kind = label.kind
    if rest.rows < max(2, 1.5 * sums.rows):  # a summary stands for more rows than it takes
        return False
    if "total" in kind:
        return _is_labelled_total(label, sums, rest)
    value = sums.mean
    mean = rest.mean
    if sums.rows > 1:  # the means of groups of one size average to the mean
        if kind != "mean" or sums.rows > MOST_GROUP_MEANS:
            return False
        agrees = _near(value, mean, ROUNDED)
        return bool(agrees.sum() > 1 and agrees.all())

    variance = rest.squares / rest.count - mean**2
    if kind == "median":  # which is never more than a standard deviation from the mean
        return _in_all((value - mean) ** 2 <= variance, sums)
    if kind == "sd":
        sample_variance = variance * rest.count / (rest.count - 1)
        sds = np.sqrt([variance, sample_variance])
        return any(_in_all(_rounds_to(sd, value), sums) for sd in sds) or None
    statistics = {"mean": mean, "count": rest.count, "least": rest.low, "greatest": rest.high}
    exact = statistics.get(kind, np.nan)
    if np.isnan(exact).all():
        return None
    return _in_all(_rounds_to(exact, value), sums)


def _is_labelled_total(label: Label, sums: ColumnSums, rest: ColumnSums) -> bool | None:
    """Return whether rows labelled as totals are the sum of the `rest`, or None if
    that is unclear.
    """
    alone = sums.rows == 1
    levels = (1,) if alone else (1, 2, 3)  # each level of subtotals counts the rows once more
    adds = np.any([_adds_up(sums, rest, ROUNDED, times) for times in levels], axis=0)
    share = _share(adds, sums)
    unlikely = (abs(sums.total[adds]) >= UNLIKELY_SUM).any()
    if share > 0.5 or (unlikely and (alone or share == 0.5)):
        return True

    # A total may be stale, or count rows that were filtered out; a group may lack its subtotal.
    is_about_the_sum = _in_most(abs(sums.total) > (1 - STALE) * abs(rest.total), sums)
    above_average = _in_most(abs(sums.mean) > 2 * abs(rest.mean), sums)
    like_subtotals = above_average and "sub" in label.text.lower()
    are_few = rest.rows > 4 * sums.rows
    if label.kind == "total" and are_few and (is_about_the_sum or like_subtotals):
        return True
    return None if alone and is_about_the_sum else False


def _is_total(sums: ColumnSums, rest: ColumnSums) -> bool:
    """Return whether a row with no label is the sum of the `rest`.

    That needs more proof than a labelled row does, as a few small numbers add up by chance.
    """
    adds = _adds_up(sums, rest, ROUNDED)
    if adds.sum() <= 1:
        adds = _adds_up(sums, rest, EXACT)
    sizes = abs(sums.total[adds])
    enough_rows = rest.rows > 4 or (rest.rows > 2 and (sizes >= UNLIKELY_SUM).all())
    is_telling = _in_most(adds, sums) or (sizes >= TELLING_SUM).any()
    return bool(enough_rows and is_telling)


def _is_mean(sums: ColumnSums, rest: ColumnSums) -> bool:
    """Return whether a row is the rounded mean of the `rest` in every column that it fills."""
    return _in_all(_rounds_to(rest.mean, sums.total), sums)


def _adds_up(sums: ColumnSums, rest: ColumnSums, tolerance: float, times: int = 1) -> Any:
    """Return a flag for each column: whether these `sums` are `times` the total of the `rest`.

    Their squares must also exceed the rest's, as a real sum's do, so that a mere copy does not
    count.
    """
    is_no_twin = rest.squares < TWIN_SQUARES * sums.squares
    return _near(sums.total, times * rest.total, tolerance) & is_no_twin


def _share(agrees: Any, sums: ColumnSums) -> float:
    """Return the share of columns that agree, among those in which these rows have a number."""
    filled = sums.count > 0
    return float((agrees & filled).sum() / filled.sum())


def _in_most(agrees: Any, sums: ColumnSums) -> bool:
    return _share(agrees, sums) > 0.5


def _in_all(agrees: Any, sums: ColumnSums) -> bool:
    return _share(agrees, sums) == 1


def _near(value: Any, wanted: Any, tolerance: float) -> Any:
    """Return a flag for each value: whether it is within a relative tolerance of the one wanted.

    The flag is False wherever the one wanted is 0.
    """
    return (abs(value - wanted) <= tolerance * abs(wanted)) & (wanted != 0)


def _rounds_to(exact: Floats, shown: Floats) -> Any:
    """Return whether each `exact` value rounds to the one `shown`, at five decimals or fewer.

    A relative difference under a millionth also counts.
    """
    rounded = [exact.round(decimals) == shown for decimals in range(6)]
    return _near(exact, shown, 1e-6) | np.any(rounded, axis=0)
