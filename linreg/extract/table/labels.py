"""Labels like "Total" and "Mean", which may mark a row that sums up the others."""

import re
from typing import NamedTuple

from linreg.cells.names import tidy

_SUM = r"(grand.?|sub.?)?(tota(l[set]?|al|ux)|sum(me|m?a)?|somme|gesamt\w*|razem|итого|合計|合计)"
_KINDS = {  # of label, each with its spellings
    "total": _SUM,
    "total of": rf"{_SUM}[ :(].*",
    "of total": rf".* {_SUM}",
    "mean": r"(\w+ )?(averages?|avg|mean|mittelwert|durchschnitt|moyenne|promedio)",
    "count": r"count|n",
    "least": r"min(imum)?",
    "greatest": r"max(imum)?",
    "median": r"median",
    "sd": r"sd|st(an)?d(ard)?\.? ?(dev(iation)?)?",
    "other": r"sem?|variance|range|mode|(25|50|75)%",
}
LABEL = rf"(?i)^[\s*]*({'|'.join(_KINDS.values())})[\s:.*]*$"  # for pyarrow to search with


class Label(NamedTuple):
    kind: str  # a key of _KINDS
    text: str  # cut short where it names a group, so that all the groups' totals are one label


def label_of(text: str) -> Label:
    """Return a Label with the kind of summary that a cell names, such as "total", and its text.

    The kind is "other" if no kind fits. The text is cut short where it names a group, so that
    "Total North" and "Total South" give one label.
    """
    text = tidy(text).strip("*:. ")
    kinds = (kind for kind, words in _KINDS.items() if re.fullmatch(words, text, re.IGNORECASE))
    kind = next(kinds, "other")
    if kind == "total of":  # three letters still tell "Total North" from "Subtotal North"
        return Label(kind, text[:3].lower())
    if kind == "of total":
        return Label(kind, "")
    return Label(kind, text)
