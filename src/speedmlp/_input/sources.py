"""One interface to the user's columns, whether X is an array, a frame, sparse or records."""

import sys
from collections.abc import Mapping, Sequence
from functools import cached_property
from itertools import chain
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from scipy import sparse
from sklearn.utils import check_array

from speedmlp._input.columns import convert_to_array, wrap_frame
from speedmlp._input.conversion import (
    Factorization,
    can_cast_to_float,
    convert_array_to_numbers,
    convert_series_to_numbers,
    convert_series_to_objects,
    factorize_array,
    factorize_series,
    get_arrow_array,
)
from speedmlp._input.sparse_structure import check_sparse_structure
from speedmlp._input.values import ValueType
from speedmlp._limits import MAX_TABULAR_COLUMNS, check_limit
from speedmlp._native.resources import CGROUP_MEMBERSHIP, CGROUP_ROOT, get_memory_limit
from speedmlp._types import Array, FloatArray, IndexArray

TYPE_BY_DTYPE_KIND: dict[str, ValueType] = {
    "b": "boolean",
    "M": "datetime",
    "m": "duration",
    **dict.fromkeys("fiu", "number"),
    **dict.fromkeys("UST", "text"),
}
TYPE_BY_NARWHALS_DTYPE: dict[Any, ValueType] = {
    nw.Duration: "duration",
    nw.Boolean: "boolean",
    nw.String: "text",
    **dict.fromkeys((nw.Categorical, nw.Enum), "category"),
    **dict.fromkeys((nw.List, nw.Array), "vector"),
}
DENSE_BYTES_PER_CELL = 16  # in a tabular fit: a number, its fractional index and a working copy


class Source:
    """The columns of a 2-D array, which may contain Python objects. `j` is a column's index."""

    def __init__(self, array: Any, input_name: str, names: list[Any] | None = None) -> None:
        self.array, self.input_name, self.shape = array, input_name, array.shape
        self.has_names = names is not None
        self.column_names: Sequence[Any] = names or range(self.shape[1])
        self.is_numeric_matrix = array.dtype.kind in "fiu"
        self.factorizations: dict[int, Factorization] = {}

    def get_type(self, j: int) -> ValueType | None:
        """Return the type that the column's dtype implies, or None if it depends on the values."""
        return TYPE_BY_DTYPE_KIND.get(self.array.dtype.kind)

    def get_ordered_categories(self, j: int) -> list[Any] | None:
        """Return the declared categories of an ordered categorical, and None for other columns."""
        return None

    def get_column(self, j: int) -> Array:
        """Return the column's cells, as Python objects unless X is an array of another dtype."""
        return self.array[:, j]

    def get_first_value(self, j: int) -> Any:
        """Return the first non-missing cell of a frame's column that has one."""
        raise NotImplementedError

    def convert_column(self, j: int) -> Array:
        """Return a numeric or temporal column as numbers. Raise NonNumericError for any other."""
        return convert_array_to_numbers(self.get_column(j))

    def cast_objects(self, j: int) -> FloatArray | None:
        """Return a column of Python numbers as floats, or None if it has other objects."""
        cells = self.get_column(j)
        return cells.astype(float) if can_cast_to_float(cells) else None

    def read_block(self, indices: IndexArray, rows: slice) -> FloatArray:
        """Return columns of a numeric matrix, in the shape (n_columns, n_rows)."""
        return self.array[rows].T[indices].astype(float, order="C", copy=False)

    def factorize(self, j: int) -> Factorization:
        if j not in self.factorizations:
            self.factorizations[j] = self.compute_factorization(j)
        return self.factorizations[j]

    def compute_factorization(self, j: int) -> Factorization:
        return factorize_array(self.get_column(j))

    def check_dense_size(self) -> None:
        """Raise MemoryError if X is sparse, and too large for a fit that makes it dense."""


class SparseSource(Source):
    """The columns of a CSR matrix. Only the requested part is made dense."""

    @cached_property
    def csc_array(self) -> Any:
        return self.array.tocsc()

    def get_column(self, j: int) -> Array:
        matrix, column = self.csc_array, np.zeros(self.shape[0], self.array.dtype)
        entries = slice(*matrix.indptr[j : j + 2])
        np.add.at(column, matrix.indices[entries], matrix.data[entries])  # there may be duplicates
        return column

    def read_block(self, indices: IndexArray, rows: slice) -> FloatArray:
        return self.array[rows][:, indices].T.toarray(order="C").astype(float, copy=False)

    def check_dense_size(self) -> None:
        required = DENSE_BYTES_PER_CELL * self.shape[0] * self.shape[1]
        if sys.platform != "win32" and required > get_memory_limit(CGROUP_ROOT, CGROUP_MEMBERSHIP):
            raise MemoryError(
                f"{self.input_name} is sparse with the shape {self.shape}, and a tabular fit would "
                f"need about {required / 2**30:,.1f} GB to make it dense. Use SpeedMLPClassifier "
                "or SpeedMLPRegressor, which keep it sparse."
            )


class FrameSource(Source):
    """The columns of a pandas, Polars or Arrow data frame."""

    def __init__(self, frame: nw.DataFrame[Any], input_name: str) -> None:
        self.frame, self.input_name, self.shape = frame, input_name, frame.shape
        self.column_names, self.has_names, self.is_numeric_matrix = frame.columns, True, False
        self.series: list[Any] = list(frame.iter_columns())
        self.factorizations = {}

    def get_type(self, j: int) -> ValueType | None:
        native_dtype = getattr(self.series[j].to_native(), "dtype", None)
        if isinstance(native_dtype, np.dtype):
            return TYPE_BY_DTYPE_KIND.get(native_dtype.kind)
        if (dtype := self.series[j].dtype).is_numeric():
            return "number"
        if dtype in (nw.Datetime, nw.Date):
            return "datetime_tz" if getattr(dtype, "time_zone", None) else "datetime"
        return TYPE_BY_NARWHALS_DTYPE.get(dtype.base_type())

    def get_ordered_categories(self, j: int) -> list[Any] | None:
        series = self.series[j]
        if (arrow_array := get_arrow_array(series)) is not None:
            is_ordered = arrow_array.type.ordered
            return arrow_array.combine_chunks().dictionary.to_pylist() if is_ordered else None
        return series.cat.get_categories().to_list() if nw.is_ordered_categorical(series) else None

    def get_column(self, j: int) -> Array:
        return convert_series_to_objects(self.series[j])

    def get_first_value(self, j: int) -> Any:
        return self.series[j].drop_nulls()[:1].to_list()[0]

    def convert_column(self, j: int) -> Array:
        return convert_series_to_numbers(self.series[j])

    def compute_factorization(self, j: int) -> Factorization:
        return factorize_series(self.series[j])


def make_source(X: Any, input_name: str = "X", keys: list[str] | None = None) -> Source:
    """Return the source of a non-empty table. Raise TypeError or ValueError for any other X.

    Records are read by `keys` or, without them, by all the keys that they have.
    """
    if type(X) is np.ndarray and X.ndim == 2 and X.size and X.dtype.kind != "c":
        return Source(X, input_name)
    if are_records(X):
        keys = keys or list(dict.fromkeys(chain.from_iterable(X)))
        check_limit(len(keys), MAX_TABULAR_COLUMNS, f"columns in {input_name}")
        cells = np.fromiter(chain.from_iterable(read_records(X, keys, input_name)), object)
        if keys:
            return Source(cells.reshape(len(X), -1), input_name, keys)
        X = cells.reshape(len(X), 0)
    if sparse.issparse(X):
        X = check_sparse_structure(X)
        X = check_array(X, accept_sparse="csr", ensure_all_finite=False, input_name=input_name)
        return SparseSource(X.astype(np.uint8) if X.dtype == bool else X, input_name)
    if (frame := wrap_frame(X, input_name)) is not None and min(frame.shape):
        return FrameSource(frame, input_name)
    if nw.dependencies.is_polars_lazyframe(X):
        raise TypeError(f"{input_name} is a lazy frame. Pass {input_name}.collect().")
    if isinstance(X, Mapping):
        raise TypeError(
            f"{input_name} is a dict, which may be one record or a dict of columns. Pass "
            f"[{input_name}] for a record, or a data frame of the columns."
        )
    array = convert_to_array(X)
    if array.ndim != 2 or not array.size or array.dtype.kind == "c":
        check_array(array, dtype=None, ensure_all_finite=False, input_name=input_name)  # raises
    return Source(array, input_name)


def are_records(X: Any) -> bool:
    return isinstance(X, (list, tuple)) and bool(X) and isinstance(X[0], (dict, Mapping))


def read_records(records: Sequence[Any], keys: list[Any], input_name: str) -> list[list[Any]]:
    """Return each record's values of `keys`. A key such as 0 also matches the name "0"."""
    rows = []
    for i, record in enumerate(records):
        if not isinstance(record, (dict, Mapping)):
            raise TypeError(
                f"Row {i} of {input_name} is a {type(record).__name__}, but row 0 is a dict."
            )
        try:
            rows.append([record[key] for key in keys])
        except KeyError:
            by_name = {str(key): value for key, value in record.items()}
            if missing := [key for key in keys if str(key) not in by_name]:
                raise ValueError(
                    f"Record {i} of {input_name} lacks the keys {missing}. Every column needs a "
                    "key, with the value None if it is missing."
                ) from None
            rows.append([by_name[str(key)] for key in keys])
    return rows


def has_mixed_names(names: Sequence[Any]) -> bool:
    """Return whether only some of `names` are of the class str, which scikit-learn rejects."""
    return len({type(name) is str for name in names}) > 1
