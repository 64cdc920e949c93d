"""Short names for the arrays that the modules pass around."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.intp]
Mask = NDArray[np.bool_]
Exact = NDArray[np.object_]  # of Fractions
