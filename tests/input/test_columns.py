"""Conversion of data frame columns to numbers for the MLP estimators."""

from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import sparse

from speedmlp import SpeedMLPRegressor
from tests.support.data import make_integer_classification
from tests.support.models import assert_same_weights, fit_small_classifier

X, y = make_integer_classification()

ZIP_CODES = [98101, 98052, 98004, 98199] * 50
NON_NUMERIC_COLUMNS = {
    "text": pd.Series(ZIP_CODES).astype(str),
    "objects": pd.Series(map(str, ZIP_CODES), dtype=object),
    "one_string_among_numbers": pd.Series([*ZIP_CODES[1:], "98101"]),
    "category": pd.Categorical(ZIP_CODES),
    "ordered_with_missing_value": pd.Categorical([None, *ZIP_CODES[1:]], ordered=True),
    "Polars_string": pl.Series(ZIP_CODES).cast(pl.String),
    "Polars_categorical": pl.Series(ZIP_CODES).cast(pl.String).cast(pl.Categorical),
}

DAYS = pd.Timestamp("2024-01-01") + pd.to_timedelta(X[:, 0], "D")
PYTHON_VALUES = {
    "dates": DAYS.date,
    "datetimes": DAYS.to_pydatetime(),
    "timezone_aware": DAYS.tz_localize("UTC").tz_convert("Asia/Tokyo").to_pydatetime(),
    "durations": (DAYS - pd.Timestamp(0)).to_pytimedelta(),
    "decimals": [Decimal(day.value // 10**9) for day in DAYS],
}


def fit_classifier(X, y=y):
    """Fit a small classifier, by default to the module's labels."""
    return fit_small_classifier(X, y)


@pytest.mark.parametrize("container", ["pandas", "time_zone", "Polars", "NumPy"])
def test_dates_convert_to_unix_seconds(container):
    seconds = 1_700_000_000 + 3600 * X[:, :2].astype(int)
    dates = seconds.astype("datetime64[s]").astype("datetime64[ms]")
    frame = pd.DataFrame({"when": dates[:, 0], "other": seconds[:, 1]})
    containers = {
        "pandas": frame,
        "time_zone": frame.assign(
            when=frame["when"].dt.tz_localize("UTC").dt.tz_convert("Etc/GMT+5")
        ),
        "Polars": pl.DataFrame({"when": dates[:, 0], "other": seconds[:, 1]}),
        "NumPy": dates,
    }
    assert_same_weights(fit_classifier(containers[container]), fit_classifier(seconds))


@pytest.mark.parametrize("frame_type", [pd.DataFrame, pl.DataFrame])
@pytest.mark.parametrize(
    ("column", "message"),
    [
        ([1, None], "NaN.*'age'.*SimpleImputer"),
        ([True, None], "NaN.*'age'"),
        (["a", "b"], "'age'.*OneHotEncoder"),
    ],
)
def test_invalid_column_error_names_column(frame_type, column, message):
    table = frame_type({"height": [1.5, 2.0], "age": column})
    with pytest.raises(ValueError, match=message):
        fit_classifier(table.convert_dtypes() if frame_type is pd.DataFrame else table, [0, 1])


@pytest.mark.parametrize("frame_type", [pd.DataFrame, pl.DataFrame])
@pytest.mark.parametrize("unit", ["ms", "ns"])
def test_durations_convert_to_seconds_and_nat_is_rejected(frame_type, unit):
    durations = X[:, 0].astype(int).astype("timedelta64[s]").astype(f"timedelta64[{unit}]")
    assert_same_weights(
        fit_classifier(frame_type({"wait": durations, "other": X[:, 1]})), fit_classifier(X[:, :2])
    )
    durations[0] = np.timedelta64("NaT", "s")
    with pytest.raises(ValueError, match=r"NaN.*'wait'"):
        fit_classifier(frame_type({"wait": durations, "other": X[:, 1]}))


@pytest.mark.parametrize("column_type", NON_NUMERIC_COLUMNS)
def test_digit_strings_and_categoricals_are_rejected(column_type):
    frame_type = pl.DataFrame if "Polars" in column_type else pd.DataFrame
    model = fit_classifier(frame_type({"size": X[:, 0], "zip": ZIP_CODES}))
    for method in (fit_classifier, model.predict):
        with pytest.raises(ValueError, match=r"'zip' of X is not numeric"):
            method(frame_type({"size": X[:, 0], "zip": NON_NUMERIC_COLUMNS[column_type]}))


@pytest.mark.parametrize("value_type", PYTHON_VALUES)
@pytest.mark.parametrize("frame_type", [pd.DataFrame, pl.DataFrame, pa.table])
def test_python_dates_and_decimals_convert_to_numbers(value_type, frame_type):
    values = list(PYTHON_VALUES[value_type])
    column = pd.Series(values, dtype=object) if frame_type is pd.DataFrame else values
    seconds = np.c_[[day.value // 10**9 for day in DAYS], X[:, 1]]
    assert_same_weights(
        fit_classifier(frame_type({"day": column, "other": X[:, 1]})), fit_classifier(seconds)
    )


def test_reordered_integer_column_names_are_rejected():
    with pytest.raises(ValueError, match="order"):
        fit_classifier(pd.DataFrame(X)).predict(pd.DataFrame(X)[[4, 3, 2, 1, 0]])


@pytest.mark.parametrize("dtype", ["datetime64[D]", "timedelta64[s]"])
@pytest.mark.parametrize("container", [np.asarray, pd.Series, np.ndarray.tolist])
def test_temporal_target_is_rejected(container, dtype):
    with pytest.raises(ValueError, match="y contains dates or durations"):
        SpeedMLPRegressor().fit(X, container(np.arange(200).astype(dtype)))


@pytest.mark.parametrize("frame_type", [pd.DataFrame, pl.DataFrame])
def test_temporal_column_is_not_interchangeable_with_numbers(frame_type):
    """A number does not state its time unit, so reading it as seconds could be silently wrong."""
    table = frame_type({"day": np.arange(200).astype("datetime64[D]"), "x": X[:, 0]})
    model = SpeedMLPRegressor(max_iter=2, n_iter_no_change=np.inf).fit(table, y)
    for container in (np.asarray, np.ndarray.tolist, sparse.csr_array):
        with pytest.raises(ValueError, match="their unit here is unknown"):
            model.predict(container(X[:, :2]))
    with pytest.raises(ValueError, match="y contains dates or durations"):
        SpeedMLPRegressor().fit(X, table)
    with pytest.raises(ValueError, match="does not read as seconds"):
        model.to_sklearn()
