"""Type aliases for the arrays that the package passes around."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

type Array = NDArray[Any]
type FloatArray = NDArray[np.float64]
type IndexArray = NDArray[np.int64]
type MatrixLike = Any  # a two-dimensional array or a CSR matrix; SciPy has no annotations
type PackedArray = NDArray[np.uint8]  # one value per network parameter, in the C core's layout
