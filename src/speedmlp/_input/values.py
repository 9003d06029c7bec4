"""Types of single cell values, and their conversion to numbers."""

import datetime
from collections.abc import Collection, Iterable
from decimal import Decimal
from enum import Enum
from numbers import Real
from typing import Any, Literal

import numpy as np

from speedmlp._types import Array, FloatArray

# Of a canonical column, which a tabular model reads. Durations are numbers there, in seconds.
type ColumnType = Literal["text", "datetime_tz", "datetime", "number", "category"]
# Of a cell or a column of X. Times of day are durations.
type ValueType = ColumnType | Literal["duration", "boolean", "vector"]
CATEGORICAL_TYPES = "text", "category"
DATETIME_TYPES = "datetime", "datetime_tz"
# A column of mixed values takes the first of these types that any value has.
TYPE_PRECEDENCE: tuple[ValueType, ...] = (
    *("vector", "text", "datetime_tz", "datetime"),
    *("duration", "number", "category", "boolean"),
)
NAN_CLASSES = float, np.floating, np.datetime64, np.timedelta64, Decimal
EPOCH = datetime.datetime(1970, 1, 1)
UTC_EPOCH = EPOCH.replace(tzinfo=datetime.UTC)
TEMPORAL_CLASSES = datetime.date, datetime.time, datetime.timedelta, np.datetime64, np.timedelta64


class NonNumericError(ValueError):
    """A column is not numeric. The message says what it contains; the caller adds its name."""


def is_missing(value: Any) -> bool:
    """Return whether `value` is None, NaN, NaT or pandas' NA."""
    if type(value) is str:
        return False
    if isinstance(value, NAN_CLASSES):
        return bool(value != value)
    return value is None or type(value).__name__ in ("NAType", "NaTType")


def is_temporal(value: Any) -> bool:
    """Return whether `value` is a date, a time, a duration or a pandas Period."""
    return isinstance(value, TEMPORAL_CLASSES) or type(value).__name__ == "Period"


def infer_value_type(value: Any) -> ValueType:
    """Return the type of a column of such values. Raise TypeError if there is none."""
    match value:
        case Enum():
            return "category"
        case bool() | np.bool_():
            return "boolean"
        case str() | bytes():
            return "text"
        case datetime.datetime() if value.tzinfo:
            return "datetime_tz"
        case datetime.date() | np.datetime64():
            return "datetime"
        case datetime.time() | datetime.timedelta() | np.timedelta64():
            return "duration"
        case list() | tuple() | np.ndarray():
            return "vector"
        case complex() | np.complexfloating() | Collection():
            raise TypeError(f"it has values of the type {type(value).__name__}")
    if type(value).__name__ == "Period":
        return "datetime"
    return "number" if hasattr(value, "__float__") else "category"  # such as a UUID or an interval


def infer_common_type(values: Iterable[Any]) -> ValueType:
    """Return the column type of Python objects, from one non-missing value of each class."""
    examples: dict[type, Any] = {}
    for value in values:
        if type(value) not in examples and not is_missing(value):
            examples[type(value)] = value
    types = map(infer_value_type, examples.values())
    return min(types, key=TYPE_PRECEDENCE.index, default="number")


def convert_to_seconds(times: Array) -> FloatArray:
    """Convert timedelta64 to seconds, or datetime64 to seconds since 1970, from any unit."""
    if times.dtype.kind == "m" and np.datetime_data(times.dtype)[0] == "ns":
        return times / np.timedelta64(1, "s")
    dtype = "datetime64[us]" if times.dtype.kind == "M" else "timedelta64[us]"
    return (times.astype(dtype) - np.zeros((), dtype)) / np.timedelta64(1, "s")


def convert_to_number(value: Any) -> float:
    """Convert one cell: missing values become NaN, and temporal values seconds.

    A datetime without a time zone is read as UTC. Text raises NonNumericError.
    """
    match value:
        case datetime.datetime() if value == value:  # NaT is a datetime too
            epoch = UTC_EPOCH if value.tzinfo else EPOCH
            return datetime.datetime.__sub__(value, epoch).total_seconds()  # pandas' is slow
        case np.datetime64() | np.timedelta64():
            return float(convert_to_seconds(np.asarray(value)))
        case Real() | Decimal() | np.bool_():
            return float(value)
        case str() | bytes():
            raise NonNumericError(f"it contains text, such as {value!r:.80}")
        case _ if is_missing(value):
            return np.nan
        case datetime.date():
            return (value - EPOCH.date()).total_seconds()
        case datetime.time():
            return convert_to_number(datetime.datetime.combine(datetime.date(1970, 1, 1), value))
        case datetime.timedelta() if hasattr(value, "to_timedelta64"):  # it may have nanoseconds
            return convert_to_number(value.to_timedelta64())
        case datetime.timedelta():
            return value.total_seconds()
    return convert_to_number(value.start_time) if type(value).__name__ == "Period" else float(value)
