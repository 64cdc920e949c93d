"""Terms: what the thetas multiply. Each kind is one small class, in a file of its own.

A term has a fixed list of thetas, most of which are 0 in any row. So it gives a row as a few
(code, value) pairs: theta number `code` is multiplied by `value`, and the code one past the last
means none. The same lines serve one row, in plain Python, and a block of rows, in arrays.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, Protocol

from linreg.errors import MAX_TERMS, LinregError

Pair = tuple[Any, Any]


class Rows:
    """The cells that terms read: one row (`row.Row`), or a block of rows (`design.FrameRows`).

    Each method returns a plain value for one row, and an array for a block.
    """

    math: Any  # numpy, or the same few functions for single numbers

    def __init__(self) -> None:
        self._memory: dict[str, list[tuple[object, Any]]] = {}

    def number(self, column: str) -> Any:
        """Return a numeric column's values, which are NaN where blank.

        Dates are in days since 1970.
        """
        raise NotImplementedError

    def has(self, column: str) -> bool:
        """Return whether the rows have a numeric column of this name."""
        raise NotImplementedError

    def mapped(self, column: str, function: Callable[[Any], Any], whole: bool = False) -> Any:
        """Return the function's result for each cell of a column, calling it once for each distinct
        cell.

        Text is passed in its folded form, which ignores case and padding. If `whole`, numbers are
        rounded down, as times are to their day.
        """
        raise NotImplementedError

    def is_blank(self, column: str) -> Any:
        """Return whether each row's cell in this column is missing."""
        raise NotImplementedError

    def by_group(
        self, columns: Sequence[str], function: Callable[[list[Any], "Rows"], Sequence[Any]]
    ) -> Sequence[Any]:
        """Return the function's results for each row.

        It is called once for each group of rows that agree in these columns, with their cells in
        the columns and with the group's own `Rows`.
        """
        raise NotImplementedError

    def pairs(self, term: "Term") -> list[Pair]:
        """Return (code, value) pairs, each saying that the term's theta number `code` multiplies
        `value`.

        They are worked out only once, however many products the term is in.
        """
        pairs: list[Pair] = self.remembered(term, term.label, lambda: term.pairs(self))
        return pairs

    def remembered(self, term: object, what: str, work: Callable[[], Any]) -> Any:
        """Return the result of `work`, which is done only once for each term and purpose."""
        known = self._memory.setdefault(what, [])  # terms hold lists, so have no hash
        for other, result in known:
            if other == term:
                return result
        known.append((term, work()))
        return known[-1][1]


class Term(Protocol):
    """A group of the design matrix's columns, each of which has a theta."""

    @property
    def label(self) -> str:
        """Return the whole term's name: `km^2`, `fuel`, `fuel*km`."""

    def columns(self) -> list[str]:
        """Return the names of the table's columns that
        the term reads.
        """

    def names(self) -> list[str]:
        """Return a name for each of the term's thetas, such as `km^2` or `fuel=Petrol`."""

    def pairs(self, rows: Rows) -> list[Pair]:
        """Return (code, value) pairs, each saying that this term's theta `code` multiplies `value`.

        Codes count from 0 in the order of `names`, and the code one past the last means no theta.
        For a block of rows, the code and the value may each be an array with an entry for every
        row.
        """


def names_of(terms: Iterable[Term]) -> list[str]:
    """Return the names of all these terms' thetas, in order. Too many, or a clash, is an error."""
    names: list[str] = []
    for term in terms:
        names += term.names()
        check_count(len(names))
    if len(set(names)) < len(names):
        clash = Counter(names).most_common(1)[0][0]
        raise LinregError(f"two terms would be named {clash}: rename that column")
    return names


def owners_of(terms: Iterable[Term]) -> Iterator[Sequence[str]]:
    """Yield, for each theta of these terms in order, the names of the columns that
    it depends on.
    """
    for term in terms:
        # A term has this method if its thetas depend on different columns.
        own = getattr(term, "owners", None)
        yield from own() if own else [term.columns()] * len(term.names())


def placed(terms: Iterable[Term], names: Sequence[str]) -> Iterator[tuple[Term, list[int]]]:
    """Yield (term, places) for each term, where places[i] is the index in `names` of its theta i.

    A theta that is not in `names` gets `len(names)`. So does one extra, last place, which is for
    rows in which none of the term's thetas applies.
    """
    place = {name: i for i, name in enumerate(names)}
    for term in terms:
        yield term, [*(place.pop(name, len(names)) for name in term.names()), len(names)]
    if place:
        raise LinregError(f"no term gives values for the theta {min(place)}")


def check_count(thetas: int) -> None:
    """Raise LinregError if a model with so many thetas would be over the limit."""
    if thetas > MAX_TERMS:
        raise LinregError(
            f"the model would have over {MAX_TERMS:,} terms, which is the limit: "
            "choose fewer columns with -x or --exclude"
        )
