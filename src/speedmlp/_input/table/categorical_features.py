"""The `categorical_features` parameter."""

from collections.abc import Iterable
from numbers import Integral
from typing import Any

import numpy as np


def resolve_categorical_features(categorical_features: Any, names: list[Any]) -> set[int]:
    """Return the indices of the columns that the parameter lists."""
    if categorical_features is None or isinstance(categorical_features, str):
        return set()
    is_iterable = isinstance(categorical_features, Iterable)
    items: list[Any] = list(categorical_features) if is_iterable else [None]
    if any(isinstance(item, bool | np.bool_) for item in items):
        if len(items) == len(names) and set(items) <= {False, True}:
            return set(np.flatnonzero(items).tolist())
    elif all(isinstance(item, str) for item in items):
        if unknown := [str(item) for item in items if item not in names]:
            raise ValueError(f"categorical_features names {unknown}, which are not columns of X.")
        return set(map(names.index, items))
    elif all(isinstance(item, Integral) and item in range(len(names)) for item in items):
        return set(map(int, items))
    raise ValueError(
        f"categorical_features must list column names, indices below {len(names)}, or a boolean "
        f"for each column, not {categorical_features!r}."
    )
