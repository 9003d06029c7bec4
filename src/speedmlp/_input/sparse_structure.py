"""Validation of the indices of a sparse matrix."""

from typing import Any

import numpy as np
from scipy import sparse


def check_sparse_structure(X: Any) -> Any:
    """Validate the indices of a sparse matrix, and return a new matrix on the same arrays.

    SciPy's format conversions trust the indices, and crash the process on invalid ones.
    """
    try:
        if X.format == "coo":
            return sparse.coo_array((X.data, (X.row, X.col)), shape=X.shape) if X.ndim == 2 else X
        if X.format in ("csr", "csc", "bsr"):
            X = type(X)((X.data, X.indices, X.indptr), shape=X.shape)
            X.check_format(full_check=True)
            if np.any(np.diff(X.indptr) < 0):
                raise ValueError("indptr must not decrease")
    except ValueError as error:
        raise ValueError(f"The sparse matrix is malformed: {error}.") from None
    return X
