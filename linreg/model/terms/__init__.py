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
    """One row (`row.Row`), or a block of them (`design.FrameRows`)."""

    math: Any  # numpy, or the same few functions for single numbers

    def __init__(self) -> None:
        self._memory: dict[str, list[tuple[object, Any]]] = {}

    def number(self, column: str) -> Any:
        raise NotImplementedError

    def has(self, column: str) -> bool:
        """Whether that column of numbers was given."""
        raise NotImplementedError

    def mapped(self, column: str, function: Callable[[Any], Any], whole: bool = False) -> Any:
        """The function of each cell, worked out once for each distinct one.

        Text is folded. If `whole`, numbers are rounded down, as times are to their day.
        """
        raise NotImplementedError

    def is_blank(self, column: str) -> Any:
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
        """The term's pairs, worked out once however many products it is in."""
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
    @property
    def label(self) -> str:
        """The whole term's name: `km^2`, `fuel`, `fuel*km`."""

    def columns(self) -> list[str]: ...

    def names(self) -> list[str]:
        """One for each theta: `km^2`, `fuel=Petrol`."""

    def pairs(self, rows: Rows) -> list[Pair]: ...


def names_of(terms: Iterable[Term]) -> list[str]:
    names: list[str] = []
    for term in terms:
        names += term.names()
        check_count(len(names))
    if len(set(names)) < len(names):
        clash = Counter(names).most_common(1)[0][0]
        raise LinregError(f"two terms would be named {clash}: rename that column")
    return names


def owners_of(terms: Iterable[Term]) -> Iterator[Sequence[str]]:
    """For each theta, the columns that it depends on."""
    for term in terms:
        own = getattr(term, "owners", None)  # where a term's thetas differ in that
        yield from own() if own else [term.columns()] * len(term.names())


def placed(terms: Iterable[Term], names: Sequence[str]) -> Iterator[tuple[Term, list[int]]]:
    """Each term, and where each of its codes is among `names`: past the end if it has no theta."""
    place = {name: i for i, name in enumerate(names)}
    for term in terms:
        yield term, [*(place.pop(name, len(names)) for name in term.names()), len(names)]
    if place:
        raise LinregError(f"no term gives values for the theta {min(place)}")


def check_count(thetas: int) -> None:
    if thetas > MAX_TERMS:
        raise LinregError(
            f"the model would have over {MAX_TERMS:,} terms, which is the limit: "
            "choose fewer columns with -x or --exclude"
        )
