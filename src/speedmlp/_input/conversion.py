"""Conversion of one column, a NumPy array or a Narwhals series, to numbers or to integer codes."""

from collections.abc import Sequence
from itertools import compress
from typing import Any, NamedTuple

import narwhals.stable.v2 as nw
import numpy as np

from speedmlp._input.values import (
    NonNumericError,
    convert_to_number,
    convert_to_seconds,
    is_missing,
)
from speedmlp._types import Array

FLOAT_CASTABLE_CLASSES = {int, float, bool, type(None), np.int32, np.int64, np.float32, np.float64}


class Factorization(NamedTuple):
    """A column as `values[codes]`. `values` may have duplicates and missing values.

    The code -1 marks a missing value, and then `values[-1]` is None.
    """

    values: Sequence[Any]
    codes: Array  # (n_samples,)

    def count_values(self, sample_weight: Array | None = None) -> Array:
        """Return the number of rows, or their total weight, for each of `values`."""
        totals = np.bincount(self.codes + 1, sample_weight, len(self.values) + 1)
        totals[-1] += totals[0]
        return totals[1:]


def can_cast_to_float(values: Array) -> bool:
    """Return whether `values.astype(float)` is correct. It would also parse text, silently."""
    if values.dtype == object:
        return FLOAT_CASTABLE_CLASSES.issuperset(map(type, values.flat))
    return values.dtype.kind in "fiub"


def convert_array_to_numbers(values: Array) -> Array:
    """Convert a 1-D array as `convert_to_number` does. A numeric array keeps its dtype."""
    if values.dtype.kind in "fiub":
        return values
    if values.dtype.kind in "Mm":
        return convert_to_seconds(values)
    if values.dtype.kind == "c":
        raise NonNumericError("Complex data not supported")
    if values.dtype != object:
        raise NonNumericError(f"it contains {'text' if values.dtype.kind in 'UST' else 'records'}")
    if can_cast_to_float(values):
        return values.astype(float)
    return np.fromiter(map(convert_to_number, values), float, len(values))


def convert_series_to_numbers(series: nw.Series[Any]) -> Array:
    """Convert a series as `convert_to_number` does. A NumPy-backed one keeps its dtype."""
    dtype = series.dtype
    if dtype in (nw.Categorical, nw.Enum):
        raise NonNumericError("it contains categories")
    if dtype == nw.String:
        raise NonNumericError("it contains text")
    native_dtype = getattr(series.to_native(), "dtype", None)
    if isinstance(native_dtype, np.dtype) and native_dtype.kind in "fiub":
        return series.to_native().to_numpy()
    if dtype.is_numeric() or dtype == nw.Boolean:
        if dtype.is_integer():  # Arrow refuses a cast that rounds
            numbers = series.fill_null(0).to_numpy().astype(float)
            numbers[series.is_null().to_numpy()] = np.nan
            return numbers
        return series.cast(nw.Float64).to_numpy()
    if dtype == nw.Datetime and dtype.time_zone:  # type: ignore[attr-defined]
        series = series.dt.convert_time_zone("UTC").dt.replace_time_zone(None)
    values = series.to_numpy()
    if values.dtype == object:
        values = np.where(series.is_null().to_numpy(), np.nan, values)
    return convert_array_to_numbers(values)


def get_arrow_array(series: nw.Series[Any]) -> Any:
    """Return the ChunkedArray of an Arrow table's column or of pandas' ArrowDtype, or else None."""
    native = series.to_native()
    if series.implementation.is_pyarrow():
        return native
    return native.array.__arrow_array__() if hasattr(native.dtype, "pyarrow_dtype") else None


def convert_series_to_objects(series: nw.Series[Any]) -> Array:
    if (arrow_array := get_arrow_array(series)) is not None:
        return np.fromiter(arrow_array.to_pylist(), object)
    if series.implementation.is_pandas_like():
        return series.to_native().to_numpy(object)
    return np.fromiter(series.to_list(), object)


def factorize_array(values: Array) -> Factorization:
    if values.dtype.kind not in "OT":
        uniques, codes = np.unique(values, return_inverse=True)
        return Factorization(list(uniques), codes)
    seen: dict[Any, int] = {}
    codes = np.fromiter((seen.setdefault(value, len(seen)) for value in values), int, len(values))
    # NaN != NaN, so every NaN got a code of its own. Merge them into the code -1.
    is_present = np.array([not is_missing(value) for value in seen])
    new_codes = np.where(is_present, is_present.cumsum() - 1, -1)
    return Factorization([*compress(seen, is_present), None], new_codes[codes])


def factorize_series(series: nw.Series[Any]) -> Factorization:
    # Arrow has few kernels for its views, and for types that Narwhals lacks, such as the UUID.
    if series.dtype == nw.Unknown or "_view" in str(getattr(get_arrow_array(series), "type", "")):
        return factorize_array(convert_series_to_objects(series))
    if series.implementation.is_pandas_like():  # Narwhals has no fast equivalent
        codes, uniques = series.to_native().factorize()
        return Factorization([*uniques.tolist(), None], codes)
    if series.dtype in (nw.Categorical, nw.Enum):
        series = series.cast(nw.String)
    if series.dtype == nw.Boolean:
        return Factorization([False, True, None], series.cast(nw.Int8).fill_null(-1).to_numpy())
    if series.dtype != nw.String and not series.dtype.is_integer():
        return factorize_array(convert_series_to_objects(series))
    uniques = series.drop_nulls().unique(maintain_order=True).to_list()
    if not uniques:
        return Factorization([None], np.zeros(len(series), int))
    codes = series.replace_strict(uniques, list(range(len(uniques))), return_dtype=nw.Int32)
    return Factorization([*uniques, None], codes.fill_null(-1).to_numpy())


def factorize_numbers(numbers: Array) -> Factorization:
    """Factorize a numeric array into Python scalars, in ascending order."""
    uniques, codes = np.unique(numbers, return_inverse=True)
    return Factorization(uniques.tolist(), codes)
