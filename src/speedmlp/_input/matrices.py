"""Validation of numeric matrices, with errors that name the column and a remedy."""

from typing import Any, NoReturn

import numpy as np
from scipy import sparse
from sklearn.utils import check_array

from speedmlp._input.chunking import iter_chunks
from speedmlp._input.columns import convert_to_array, wrap_frame
from speedmlp._input.sources import make_source
from speedmlp._input.sparse_structure import check_sparse_structure
from speedmlp._input.values import NonNumericError, is_temporal
from speedmlp._types import FloatArray, MatrixLike

TABULAR_ADVICE = "SpeedTabularClassifier and SpeedTabularRegressor accept it as it is."
ENCODE_ADVICE = (
    f"{TABULAR_ADVICE} Or encode it first, as with OneHotEncoder in a ColumnTransformer."
)
IMPUTE_ADVICE = f"{TABULAR_ADVICE} Or impute it first, as with SimpleImputer in a Pipeline."


def check_numeric_matrix(X: Any, input_name: str = "X") -> MatrixLike:
    """Return X as a 2-D numeric array in its own dtype, or as a canonical CSR matrix.

    Finiteness is not checked here: the C core checks it while it reads the values.
    """
    if type(X) is np.ndarray and X.ndim == 2 and X.size > 0 and X.dtype.kind in "fiub":
        return X  # `check_array` takes longer than predicting one row
    if sparse.issparse(X):
        X = check_sparse_structure(X)
    elif (frame := wrap_frame(X, input_name)) is not None:
        if not has_numeric_numpy_dtypes(X) and min(frame.shape):
            X = convert_columns(X, input_name)
    elif (X := convert_to_array(X)).ndim == 2 and X.size and X.dtype.kind not in "fiubc":
        X = convert_columns(X, input_name)
    matrix = check_array(X, accept_sparse="csr", ensure_all_finite=False, input_name=input_name)
    if sparse.issparse(matrix) and not matrix.has_canonical_format:
        matrix = matrix.copy()
        matrix.sum_duplicates()  # also sorts, so that every sparse format gives the same bits
    return matrix


def has_numeric_numpy_dtypes(frame: Any) -> bool:
    """Return whether every column has a numeric NumPy dtype, or pandas' sparse form of one."""
    dtypes = {getattr(dtype, "subtype", dtype) for dtype in set(getattr(frame, "dtypes", [None]))}
    return all(isinstance(dtype, np.dtype) and dtype.kind in "fiub" for dtype in dtypes)


def convert_columns(X: Any, input_name: str) -> FloatArray:
    """Convert a table of mixed dtypes to float64, one column at a time."""
    source = make_source(X, input_name)
    matrix = np.empty(source.shape)
    for j, column_name in enumerate(source.column_names):
        try:
            matrix[:, j] = source.convert_column(j)
        except (NonNumericError, TypeError) as error:
            advice = ENCODE_ADVICE if input_name.startswith("X") else "Convert it first."
            error_class = TypeError if isinstance(error, TypeError) else ValueError
            raise error_class(
                f"Column {column_name!r} of {input_name} is not numeric: {error}. {advice}"
            ) from None
    return matrix


def raise_non_finite_error(
    X: MatrixLike, column_names: list[str] | None, input_name: str = "X"
) -> NoReturn:
    """Raise a ValueError that names the column of the first NaN or infinity in X.

    If X is finite, the error reports an overflow instead.
    """
    for _, chunk in iter_chunks(X):
        values = chunk.data if sparse.issparse(chunk) else chunk.ravel()
        for index in np.flatnonzero(~np.isfinite(values))[:1]:
            j = chunk.indices[index] if sparse.issparse(chunk) else index % chunk.shape[1]
            column = f"column {int(j) if column_names is None else column_names[j]!r}"
            if np.isnan(values[index]):
                advice = IMPUTE_ADVICE if input_name.startswith("X") else "Drop those rows."
                problem = f"NaN (a missing value) in {column}. {advice}"
            else:
                problem = f"infinity in {column}. Clip or drop it."
            raise ValueError(f"Input {input_name} contains {problem}") from None
    raise ValueError(
        f"Input {input_name} contains values too large to compute with: their squares overflow."
    ) from None


def has_temporal_values(X: Any) -> bool:
    """Return whether the first row of X, which has no missing values, has a date or duration."""
    if sparse.issparse(X):
        return False
    if (frame := wrap_frame(X)) is not None:
        return len(frame) > 0 and any(map(is_temporal, frame.row(0)))
    first_row = convert_to_array(X)[:1]
    return first_row.dtype.kind in "MmO" and any(map(is_temporal, first_row.flat))
