"""Clip bounds: arrays of shape (2, n_columns) with each column's lower and upper limit."""

import numpy as np
from scipy import sparse

from speedmlp._input.chunking import to_native_layout
from speedmlp._types import FloatArray, MatrixLike


def make_infinite_bounds(n_columns: int) -> FloatArray:
    return np.repeat([[-np.inf], [np.inf]], n_columns, axis=1)


def clip_and_center_sparse(
    X: MatrixLike, bounds: FloatArray | None, offset: FloatArray | None = None
) -> MatrixLike:
    """Return `X.clip(*bounds) - offset` as CSR. Only columns whose zeros change become dense."""
    if bounds is None and offset is None:
        return X
    X, shift = sparse.csr_array(X, dtype=float), 0 if offset is None else -offset
    if bounds is not None:
        clipped_zero = np.clip(0, *bounds)
        values = X.data.clip(*bounds[:, X.indices]) - clipped_zero[X.indices]
        X, shift = sparse.csr_array((values, X.indices, X.indptr), X.shape), shift + clipped_zero
    if np.any(shift):
        X = X + sparse.csr_array(np.ones((X.shape[0], 1))) @ sparse.csr_array(np.atleast_2d(shift))
    return to_native_layout(X)
