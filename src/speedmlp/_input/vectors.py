"""Validation of the per-sample arguments of `fit`: y, sample weights and groups."""

from collections.abc import Sequence
from typing import Any, NoReturn

import numpy as np
from scipy import sparse
from sklearn.preprocessing import LabelEncoder
from sklearn.utils import assert_all_finite, check_array, column_or_1d

from speedmlp._input.chunking import iter_slices
from speedmlp._input.columns import contains_text, convert_to_array, wrap_frame
from speedmlp._input.matrices import check_numeric_matrix, has_temporal_values
from speedmlp._input.sparse_structure import check_sparse_structure
from speedmlp._input.values import is_missing
from speedmlp._limits import MAX_CELL_LENGTH, MAX_CLASSES, check_limit
from speedmlp._types import Array, FloatArray, IndexArray

MAX_WEIGHT = 1e150  # its square is finite


def check_y(y: Any, n_samples: int, input_name: str = "y") -> Array:
    """Return y as an array of shape (n_samples,) or (n_samples, n_outputs), in its own dtype."""
    if y is None:
        raise ValueError(
            f"This estimator requires {input_name} to be passed, but the target y is None."
        )
    if len(getattr(y, "shape", ())) == 2:
        check_limit(y.shape[1], MAX_CLASSES, f"columns in {input_name}")
    if isinstance(y, list | tuple) and contains_text(y):
        y = convert_text_labels(y, input_name)
    if sparse.issparse(y):
        y = check_sparse_structure(y).toarray()
    if not (type(y) is np.ndarray and y.ndim == 1 and y.dtype.kind in "fiubU"):
        y = convert_to_array(y) if isinstance(y, np.ma.MaskedArray) else y
        if wrap_frame(y, input_name) is not None and y.shape[1] > 1 and has_temporal_values(y):
            raise_temporal_target_error()  # the array would contain numbers of an unknown unit
        y = check_no_missing(y, input_name)
    if len(y) != n_samples:
        raise ValueError(
            f"Found input variables with inconsistent numbers of samples: [{n_samples}, {len(y)}]"
        )
    return column_or_1d(y, warn=True) if y.shape[1:] == (1,) else np.asarray(y)


def convert_text_labels(labels: Sequence[Any], input_name: str) -> Array:
    """Return a string array if every label is text, and otherwise an object array.

    `np.asarray` alone would convert a NaN among the labels to the string "nan".
    """
    objects = np.asarray(labels, object)
    if not all(issubclass(cls, (str, bytes)) for cls in set(map(type, objects.flat))):
        return objects
    max_length = max(map(len, objects.flat))  # to which the array pads every label
    check_limit(max_length, MAX_CELL_LENGTH, f"characters in a label of {input_name}")
    return np.asarray(labels)


def check_class_count(labels: Any) -> None:
    """Raise ValueError as soon as a sequence is seen to have over MAX_CLASSES distinct labels."""
    if len(labels) <= MAX_CLASSES:
        return
    distinct: set[Any] = set()
    for rows in iter_slices(len(labels), MAX_CLASSES):
        chunk = np.asarray(labels[rows])
        distinct.update((np.unique(chunk) if chunk.dtype.kind in "fiub" else chunk).tolist())
        check_limit(len(distinct), MAX_CLASSES, "or more classes in y")


def unbox_labels(labels: Array) -> Array:
    """Give an object array of numbers or booleans their dtype, which metrics require."""
    if labels.dtype != object or not all(
        cls in (int, float, bool) or issubclass(cls, np.number | np.bool_)
        for cls in set(map(type, labels.flat))
    ):
        return labels
    unboxed = np.array(labels.tolist())
    return unboxed if unboxed.tolist() == labels.tolist() else labels  # floats round long integers


def raise_temporal_target_error() -> NoReturn:
    raise ValueError(
        "y contains dates or durations, but predictions and scores need numbers. Convert it "
        "first, as with y.dt.total_seconds() or (y - start).dt.total_seconds()."
    )


def check_no_missing(values: Any, input_name: str) -> Array:
    """Return `values` as an array. Raise for NaN, NaT, NA or infinity, but not for None."""
    array = check_array(values, ensure_2d=False, dtype=None, ensure_all_finite=False)
    if array.dtype == object and set(map(type, array.flat)) <= {str, int, bool}:
        return array
    # For an object array, scikit-learn's error would not name the input.
    if array.dtype == object and any(v is not None and is_missing(v) for v in set(array.flat)):
        raise ValueError(f"Input {input_name} contains NaN (a missing value).")
    assert_all_finite(array, input_name=input_name)
    return array


def check_sample_weight(
    sample_weight: Any, n_samples: int, input_name: str = "sample_weight"
) -> FloatArray | None:
    """Return non-negative float64 weights of shape (n_samples,). A scalar is broadcast."""
    if sample_weight is None:
        return None
    is_scalar = np.isscalar(sample_weight)
    array = np.full(n_samples, sample_weight) if is_scalar else convert_to_array(sample_weight)
    if array.ndim == 1 and array.dtype.kind not in "fiub":
        array = check_numeric_matrix(array[:, None], input_name)[:, 0]
    array = check_array(
        array,
        ensure_2d=False,
        dtype=float,
        order="C",
        ensure_non_negative=True,
        input_name=input_name,
    )
    if array.shape != (n_samples,):
        raise ValueError(f"{input_name}.shape == {array.shape}, expected {(n_samples,)}.")
    return np.require(array, requirements="A")


def check_weight_scale(weights: FloatArray, allow_zero: bool) -> None:
    """Raise ValueError unless the largest weight is between 1 / MAX_WEIGHT and MAX_WEIGHT.

    `allow_zero` removes the lower limit, so all the weights may be zero.
    """
    largest = weights.max()
    if not (allow_zero or largest):
        raise ValueError("Sample weights must contain at least one non-zero number.")
    if largest > MAX_WEIGHT or (not allow_zero and largest < 1 / MAX_WEIGHT):
        raise ValueError(
            f"The largest sample_weight must be between {1 / MAX_WEIGHT:g} and {MAX_WEIGHT:g}, "
            f"not {largest:g}. Rescale the weights."
        )


def encode_groups(groups: Any, n_samples: int) -> IndexArray | None:
    """Validate `groups`, and return consecutive integer ids that start at 0."""
    if groups is None:
        return None
    groups = check_no_missing(convert_to_array(groups), "groups")
    if groups.shape != (n_samples,):
        raise ValueError(f"groups.shape == {groups.shape}, expected {(n_samples,)}.")
    if groups.dtype == object and any(group is None for group in groups):
        raise ValueError("Input groups contains None, a missing value.")
    return LabelEncoder().fit_transform(groups).astype(np.int64)
