"""The interface through which a tabular model reads columns, and helpers for any table."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from itertools import chain
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from narwhals.exceptions import DuplicateError

from speedmlp._input.conversion import Factorization
from speedmlp._limits import check_limit
from speedmlp._types import Array, FloatArray, IndexArray


class ColumnReader(ABC):
    """The canonical columns of a table. `j` is a canonical column's index."""

    shape: tuple[int, int]

    @abstractmethod
    def read_numbers(self, j: int) -> Array:
        """Return a column of numbers, or of datetimes as seconds since 1970."""

    @abstractmethod
    def read_block(self, indices: IndexArray, rows: slice) -> FloatArray:
        """Apply `read_numbers` to several columns. The result has the shape (n_columns, n_rows)."""

    @abstractmethod
    def factorize(self, j: int) -> Factorization:
        """Return a column of text or categories."""


def wrap_frame(X: Any, input_name: str = "X") -> nw.DataFrame[Any] | None:
    """Return X as a Narwhals data frame, or None if it is not a data frame."""
    if not nw.dependencies.is_into_dataframe(X):
        return None
    try:
        return nw.from_native(X, eager_only=True)
    except DuplicateError as error:
        raise ValueError(f"{input_name} has duplicate column names. {error}") from None


def convert_to_array(values: Any) -> Array:
    """Apply `np.asarray`, but turn masked values into NaN and keep a mixed list's numbers."""
    if np.ma.is_masked(values):
        return values.astype(float if values.dtype.kind in "fiub" else object).filled(np.nan)
    if isinstance(values, list | tuple) and contains_text(values):
        # A string dtype would also pad every cell to the length of the longest.
        array = np.asarray(values, object)
        if array.ndim == 1 and any(isinstance(row, list | tuple) for row in values):
            raise ValueError("The rows of a nested list must have equal lengths.")
        return array
    return np.asarray(values)


def contains_text(values: Sequence[Any]) -> bool:
    """Return whether a list of cells, or of rows, has a str or bytes value."""
    classes = set(map(type, values))
    if classes <= {list, tuple}:
        classes = set(map(type, chain.from_iterable(values)))
    elif not classes.isdisjoint((list, tuple, np.ndarray)):
        return any(np.asarray(row).dtype.kind in "US" for row in values)
    return any(issubclass(cls, (str, bytes)) for cls in classes)


def check_column_count(X: Any, limit: int) -> None:
    """Raise ValueError if the unconverted table X has more than `limit` columns."""
    shape: tuple[int, ...] = getattr(X, "shape", ())
    if isinstance(X, list | tuple) and X and isinstance(X[0], list | tuple):
        shape = len(X), len(X[0])
    if len(shape) == 2:
        check_limit(shape[1], limit, "columns in X")
