"""The report of a file of estimates."""

import json
import sys
from collections.abc import Iterator
from typing import BinaryIO

from linreg.cli.report import note, say, teller, wrapped
from linreg.cli.report.estimates import below_zero, caveats, outside, unmeasured
from linreg.cli.report.reading import MOST_NOTES, causes
from linreg.errors import listing
from linreg.estimating.tables import ADDED, Estimated, Remark
from linreg.output.files import pour


def report_rows(
    done: Estimated, path: str | None, held: BinaryIO, as_json: bool, is_ahead: bool
) -> None:
    """Print the result of estimating a table, and then any notes and warnings.

    The rows are copied from `held` to standard output, unless they were written to `path`.
    """
    if is_ahead:  # Its dates are meant to be outside the training range.
        forecast = done.predictor.model.best.forecasts[0]
        del done.remarks[Remark("outside", forecast.column)]
        done = done._replace(unknown=[name for name in done.unknown if name not in forecast.clocks])
    account = done.account
    if done.unknown and done.unused:  # most likely, one column under two names
        note(wrapped(_perhaps_misnamed(done)))
    rows = account.used + account.dropped
    counts: dict[str, object] = {"rows": rows, "estimated": account.used}
    if done.unknown:
        counts["unknown"] = done.unknown

    if path and as_json:
        say(json.dumps(counts))
    elif path:
        teller(as_json, path)(f"Wrote {path}: {rows:,} rows, {account.used:,} with an estimate.")
    elif as_json:
        say(json.dumps(counts).removesuffix("}") + ', "estimates": [', end="")
        pour(held, sys.stdout.buffer)
        say("]}")
    else:
        pour(held, sys.stdout.buffer)
    sys.stdout.flush()
    lines = list(_notes(done))
    if lines:
        note(wrapped(*lines))


def _perhaps_misnamed(done: Estimated) -> str:
    return (
        f"warning: the model takes {listing(done.unknown)}, which the table lacks, and did not "
        f"use its {listing(done.unused)}. If a column is only misnamed, rename it."
    )


def _notes(done: Estimated) -> Iterator[str]:
    """Yield the lines on rows that got no estimate, on missing cells, and on odd estimates."""
    account = done.account
    if account.losses:
        yield "No estimate for:"
        yield from causes(account.explained())
    if account.gaps:
        yield "Estimated with a cell missing:"
        yield from causes(account.explained(gaps=True))
    yield from account.notes[:MOST_NOTES]
    yield from caveats(done.predictor.model, done.unknown, done.has_weights)
    added = done.names[-len(ADDED) :]
    if tuple(added) != ADDED:
        yield f"The usual names were taken, so the new columns are {', '.join(added)}."
    remarks = [_in_words(done, remark, count) for remark, count in done.remarks.most_common()]
    yield from map(str.strip, causes(list(filter(None, remarks))))


def _in_words(done: Estimated, remark: Remark, count: int) -> str:
    """Return a sentence warning that `count` rows have the oddity that `remark` names.

    That is a negative estimate, unfamiliar text, a value outside the training range, or a date too
    far ahead. It is "" if the count is 0, or if the estimates are negative and the target can be
    too.
    """
    model = done.predictor.model
    rows = f"in {count:,} of the rows"
    if not count:
        return ""
    if remark.kind == "negative":
        warning = below_zero(model)
        return f"warning: {rows}, the estimate is {warning}." if warning else ""
    if remark.kind == "unfamiliar":
        return f"warning: {rows}, {remark.column} has text rarely or never seen in training."
    describe = outside if remark.kind == "outside" else unmeasured
    return f"{describe(model, model.feature(remark.column))}, {rows}."
