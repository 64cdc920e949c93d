"""Build the cross-products from which a --best model imputes the effect of unknown features.

They are saved in the thetas file. `linreg/best/model/unknown.py` says how they are used.
"""

import numpy as np
from scipy.sparse import csr_array, hstack, identity

from linreg.arrays import Floats
from linreg.best.model.trained import BestModel
from linreg.best.model.unknown import ThetaGroups
from linreg.best.shrinkage import Shrunk, Smoothed, places_of
from linreg.model.records import Sums
from linreg.model.sums import packed

BASIS_ROOM = 700  # At most this many terms serve as predictors. The file grows with its square.
MOST_ROWS = 25_000  # The sums of a longer table are scaled down to this many rows.
STEP = 2**-8  # The sums are rounded to multiples of this, so that they compress well.
CURVE_STIFFNESS = 0.3  # A curve's starting λs are multiplied by this (tuned).
OTHER_STIFFNESS = 2.0  # Any other term's starting λ is multiplied by this (tuned).
RIDGE = 0.5  # This is added to the diagonal. It is far more than the rounding can take away.


def imputation_sums(model: BestModel, parts: list[Shrunk], gram: Floats) -> Sums:
    """Return a record of the cross-products XᵀX from which unknown features' effects are imputed.

    The columns of this X are ones, the total effect of each feature or pair of features, and some
    single terms that serve as predictors. The matrix is packed as text.

    A multiple of each such term's starting penalty is added, and not its learnt one. A column that
    the others made redundant has been shrunk to nothing, yet it may be the best substitute for
    them.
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
    """Return the sorted places of the thetas whose terms serve as predictors of unknown features.

    The curves' thetas are taken first, and then the commonest of the other single-column terms.
    """
    priority = np.zeros(len(counts))
    for part, at in zip(parts, places_of(parts), strict=True):
        if len(part.term.columns()) == 1:
            priority[at] = np.inf if isinstance(part, Smoothed) else counts[at]
    commonest = np.argsort(-priority, kind="stable")[:BASIS_ROOM]
    return np.sort(commonest[priority[commonest] > 0])
