"""The sums that a --best model keeps, so that known features can stand in for unknown ones.

`model/unknown.py` says how they are used.
"""

import numpy as np
from scipy.sparse import csr_array, hstack, identity

from linreg.arrays import Floats
from linreg.best.model.trained import BestModel
from linreg.best.model.unknown import ThetaGroups
from linreg.best.shrinkage import Shrunk, Smoothed, places_of
from linreg.model.sums import packed
from linreg.model.trained import Sums

BASIS_ROOM = 700  # thetas: the file grows with their square
MOST_ROWS = 25_000  # the sums of a longer table are scaled down to so many
STEP = 2**-8  # that sums are rounded to, so that they compress
CURVE_STIFFNESS = 0.3  # times the first λs
OTHER_STIFFNESS = 2.0
RIDGE = 0.5  # on every column. It is far more than that rounding can take away


def stand_in_sums(model: BestModel, parts: list[Shrunk], gram: Floats) -> Sums:
    """The cross-products have each term's first λs added, and not the learnt ones.

    A column that the others made needless has been shrunk to nothing, yet it may stand in best.
    """
    rows = min(round(gram[0, 0]), MOST_ROWS)
    basis = _basis(parts, gram.diagonal())
    groups = ThetaGroups(model)
    thetas = np.arange(len(gram))
    to_groups = csr_array((groups.shapes, (thetas, groups.of_theta)))
    to_basis = identity(len(gram), format="csc")[:, basis]
    columns = hstack([to_groups, to_basis]).T.tocsr()
    products = columns @ (columns @ gram).T * (rows / gram[0, 0])

    first = len(groups.features)
    for part, at in zip(parts, places_of(parts), strict=True):
        inside = np.flatnonzero((at.start <= basis) & (basis < at.stop))
        if len(inside):
            penalty = np.zeros((part.size, part.size))
            stiffer = CURVE_STIFFNESS if isinstance(part, Smoothed) else OTHER_STIFFNESS
            part.restarted(stiffer).penalise(penalty)
            own = basis[inside] - at.start
            products[np.ix_(first + inside, first + inside)] += penalty[np.ix_(own, own)]
    penalised = np.arange(1, len(products))
    products[penalised, penalised] += RIDGE

    names = list(model.thetas)
    rounded = np.round(products / STEP) * STEP
    return Sums([names[i - 1] for i in basis], rows, [], packed(rounded))


def _basis(parts: list[Shrunk], counts: Floats) -> np.ndarray:
    """The places of the curves' thetas, and of the other single columns' commonest."""
    priority = np.zeros(len(counts))
    for part, at in zip(parts, places_of(parts), strict=True):
        if len(part.term.columns()) == 1:
            priority[at] = np.inf if isinstance(part, Smoothed) else counts[at]
    commonest = np.argsort(-priority, kind="stable")[:BASIS_ROOM]
    return np.sort(commonest[priority[commonest] > 0])
