"""The report of a file of estimates."""

import json
import sys
from typing import BinaryIO

from linreg.cli.report import note, say, teller, wrapped
from linreg.cli.report.estimates import below_zero, caveats, outside, unmeasured
from linreg.cli.report.reading import causes
from linreg.estimating.tables import ADDED, Estimated
from linreg.model.trained import Model
from linreg.output.files import pour


def report_rows(done: Estimated, path: str | None, held: BinaryIO, as_json: bool) -> None:
    """`held` has the rows, unless they went to `path`."""
    account, model = done.account, done.predictor.model
    rows = account.used + account.dropped
    if as_json:
        unknown = {"unknown": done.unknown} if done.unknown else {}
        counts = json.dumps({"rows": rows, "estimated": account.used, **unknown})
        say(counts if path else f'{counts[:-1]}, "estimates": [', end="\n" if path else "")
    pour(held, sys.stdout.buffer)
    if as_json and not path:
        say("]}")
    if path and not as_json:
        teller(as_json, path)(f"Wrote {path}: {rows:,} rows, {account.used:,} with an estimate.")
    lines = ["No estimate for:", *causes(account.explained())] if account.losses else []
    if account.gaps:
        lines += ["Estimated with a cell missing:", *causes(account.explained(gaps=True))]
    lines += account.notes[:4] + caveats(model, done.unknown, done.has_weights)
    if tuple(added := done.names[-3:]) != ADDED:
        lines.append(f"The usual names were taken, so the new columns are {', '.join(added)}.")
    if (count := done.remarks["negative", ""]) and (warning := below_zero(model)):
        lines.append(f"warning: in {count:,} of the rows, the estimate is {warning}.")
    by_count = (+done.remarks).most_common()
    remarks = [_remark(model, what, name, count) for (what, name), count in by_count if name]
    if lines or remarks:
        note(wrapped(*lines, *(line.strip() for line in causes(remarks))))


def _remark(model: Model, what: str, name: str, count: int) -> str:
    rows = f"in {count:,} of the rows"
    if what == "unfamiliar":
        return f"warning: {rows}, {name} has text rarely or never seen in training."
    describe = outside if what == "outside" else unmeasured
    return f"{describe(model, model.feature(name))}, {rows}."
