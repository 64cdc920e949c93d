"""Which column is the target."""

import re

from linreg.cells.names import LOG_OF_A_NAME, fold
from linreg.errors import LinregError, listing
from linreg.extract.columns.tally import Tally
from linreg.extract.columns.usable import is_id
from linreg.extract.files.source import Source
from linreg.extract.files.sources import key_of

_PRICE = re.compile(r"price( ?[(\[].*)?$")  # perhaps with a unit in brackets


class Undecided(Exception):
    """The rows seen so far give no target."""


def find_target(
    sources: list[Source],
    names: dict[str, str],
    tallies: dict[str, Tally],
    asked: str | None,
    taken: list[str | None],
) -> str:
    """Return the target column's name, without case or padding.

    It is the column `asked` for, else the one named as a price, else the last that is not `taken`.
    It raises Undecided if that column does not hold numbers in the rows seen so far, or is merely
    the last and is named like an id.
    """
    file = sources[0].name
    if not any(tally.forms for tally in tallies.values()):
        raise Undecided(f"{file} has no rows of data that match its header")
    free = [key for key in names if key not in taken] or list(names)
    prices = [key for key in free if _PRICE.search(key)]
    if asked is not None:
        _refuse_log(fold(asked), names)
        target = key_of(sources, asked)
    elif "price" in prices:
        target = key_of(sources, "price")
    elif len(prices) == 1:
        target = key_of(sources, prices[0])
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
        return key_of(sources, target)
    if candidates:
        known = listing([names[key] for key in candidates])
        raise Undecided(f"{cause}; choose one with -t/--target: {known}")
    raise Undecided(
        f"{cause}; {file} has no column of numbers (is it a table, or is --sep needed?)"
    )


def _refuse_log(target: str, names: dict[str, str]) -> None:
    """Raise LinregError for a target like `log(price)`, saying how to ask for a log."""
    log = re.fullmatch(LOG_OF_A_NAME, target)
    if log and target not in names and log["name"] in names:
        column = names[log["name"]]
        raise LinregError(f"-t takes a column: for its log, give -t {column} --log-target")
