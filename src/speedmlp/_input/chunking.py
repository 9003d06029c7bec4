"""Reading a matrix within bounded memory.

The C core reads the *native layout* in place: C-ordered float32, float64 or uint8 values, with
int32 column indices if the matrix is sparse. Any other layout is converted once if the copy is
small, and chunk by chunk otherwise.
"""

from collections.abc import Callable, Iterator

import numpy as np

from speedmlp._types import Array, FloatArray, IndexArray, MatrixLike

MAX_COPY_BYTES = 900 * 2**20
CHUNK_BYTES = 128 * 2**20  # counted as float64
CHUNK_VALUES = 2**19  # of the intermediate results of a prediction, so that they stay in cache


def can_copy(n_bytes: int) -> bool:
    """Return whether a working copy of this size is within the memory budget."""
    return n_bytes <= MAX_COPY_BYTES


def get_native_dtype(X: MatrixLike) -> type:
    """Return the smallest of uint8, float32 and float64 to which X's dtype casts safely."""
    if X.dtype in (np.uint8, np.bool_):
        return np.uint8
    return np.float32 if np.can_cast(X.dtype, np.float32) else np.float64


def has_native_layout(X: MatrixLike) -> bool:
    if not isinstance(X, np.ndarray):
        is_contiguous = X.indices.flags.c_contiguous and X.indptr.flags.c_contiguous
        return is_contiguous and X.indices.dtype == np.int32 and has_native_layout(X.data)
    flags, dtype = X.flags, X.dtype
    return flags.c_contiguous and flags.aligned and dtype.char in "fdB" and dtype.isnative


def to_native_layout(X: MatrixLike) -> MatrixLike:
    """Return X itself if the core can read it, and otherwise a converted copy."""
    if has_native_layout(X):
        return X
    if isinstance(X, np.ndarray):
        return np.array(X, get_native_dtype(X), order="C")
    indptr = X.indptr.astype(np.int32 if X.nnz < 2**31 else np.int64)
    arrays = X.data.astype(get_native_dtype(X)), X.indices.astype(np.int32), indptr
    return type(X)(arrays, shape=X.shape)


def convert_if_small(X: MatrixLike) -> MatrixLike:
    """Convert X to the native layout, unless the copy would exceed the memory budget."""
    if has_native_layout(X):
        return X
    item_size = np.dtype(get_native_dtype(X)).itemsize + (0 if isinstance(X, np.ndarray) else 4)
    return to_native_layout(X) if can_copy(X.size * item_size) else X


def get_chunk_size(X: MatrixLike) -> int:
    """Return the rows per chunk. It ignores the dtype, which must not change the fitted model."""
    n_rows: int = X.shape[0]
    if can_copy(8 * X.size):
        return n_rows
    return max(1, CHUNK_BYTES * n_rows // (8 * X.size))


def iter_slices(n_rows: int, chunk_size: int) -> Iterator[slice]:
    """Yield consecutive slices of `chunk_size` rows that cover `n_rows`."""
    for start in range(0, n_rows, chunk_size):
        yield slice(start, start + chunk_size)


def iter_chunks(X: MatrixLike) -> Iterator[tuple[slice, MatrixLike]]:
    """Yield consecutive slices of rows, each with those rows of X in the native layout."""
    chunk_size = get_chunk_size(X)
    if chunk_size >= X.shape[0]:
        yield slice(None), to_native_layout(X)
        return
    for rows in iter_slices(X.shape[0], chunk_size):
        yield rows, to_native_layout(X[rows])


def map_chunks(function: Callable[[slice], Array], n_rows: int, chunk_size: int) -> Array:
    """Call `function` on consecutive slices of rows, and concatenate its results on axis 0."""
    first = function(slice(0, chunk_size))
    if n_rows <= chunk_size:
        return first
    results = np.empty((n_rows, *first.shape[1:]), first.dtype)
    for rows in iter_slices(n_rows, chunk_size):
        results[rows] = function(rows) if rows.start else first
    return results


def gather_dense(X: MatrixLike, rows: IndexArray, columns: IndexArray | None = None) -> FloatArray:
    """Return the given rows and columns of a dense or sparse X as a dense float64 array."""
    if not isinstance(X, np.ndarray):
        X = (X[rows] if columns is None else X[rows][:, columns]).toarray()
    elif columns is None or (len(columns) == X.shape[1] and (np.diff(columns) > 0).all()):
        X = X[rows]
    else:
        X = X[rows[:, None], columns]
    return np.asarray(X, float)
