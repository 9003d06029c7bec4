"""Errors for tables that do not match the tabular estimators' schema."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

from speedmlp import SpeedMLPRegressor, SpeedTabularClassifier, SpeedTabularRegressor
from tests.support.tables import fit_tabular, make_column_frame, make_shop_table

X, y = make_shop_table()
ROW_INDICES = np.arange(300)


@pytest.fixture(scope="module")
def model():
    return fit_tabular(X, y)


@pytest.mark.parametrize("n_rows", [1, 40])
@pytest.mark.parametrize("container", [pd.DataFrame, pl.from_pandas])
@pytest.mark.parametrize(
    ("name", "values", "message"),
    [
        ("price", "cheap", "'cheap'.*of numbers"),
        ("price", "1,234", "'1,234', which may be 1.234 or 1234"),
        ("price", "15 kg", "'15 kg'.*of numbers"),
        ("price", "15%", "'15%'.*of numbers"),
        ("price", X.when - X.when[0], "of numbers"),
        ("city", 2, "2.*of text"),
        ("city", X.when, "of text"),
        ("price", X.when, "of numbers"),
        ("price", "2021-01-01", "of numbers"),
        ("when", "01/02/2021", "'01/02/2021', which may be 2021-01-02 or 2021-02-01"),
        ("when", 1_609_459_200_000, "1609459200000.*of dates"),
        ("when", "44197", "of dates"),
        ("when", X.when.dt.tz_localize("Asia/Tokyo"), "without a time zone"),
    ],
)
def test_predict_rejects_changed_column_type(model, name, values, message, container, n_rows):
    with pytest.raises(ValueError, match=f"Column '{name}' of X contains.*{message}"):
        model.predict(container(X.assign(**{name: values})[:n_rows]))


def test_predict_rejects_missing_time_zone():
    model = fit_tabular(X.assign(when=X.when.dt.tz_localize("Asia/Tokyo")), y)
    with pytest.raises(ValueError, match=r"Column 'when'.*with a time zone"):
        model.predict(X)


@pytest.mark.parametrize(
    "table",
    [
        make_column_frame([[1, 2], [3]] * 150),
        make_column_frame([["a", "b"]] * 300),
        make_column_frame([{"a": 1}] * 300),
        make_column_frame(list(np.ones((300, 2, 2)))),
        make_column_frame(ROW_INDICES * 1j),
        pl.DataFrame({"x": [[1, 2], [3]] * 150}),
        pl.DataFrame({"x": [{"a": 1}] * 300}),
    ],
)
def test_nested_and_complex_values_are_rejected(table):
    with pytest.raises(TypeError, match=r"Column 'x' of X must contain numbers.*Drop it"):
        fit_tabular(table, ROW_INDICES)
    for rows in (table, table[:1]):
        with pytest.raises((TypeError, ValueError), match=r"(?s)Column 'x' of X.* numbers"):
            fit_tabular(make_column_frame(ROW_INDICES), ROW_INDICES).predict(rows)


@pytest.mark.parametrize("n_rows", [1, 40])
@pytest.mark.parametrize(
    ("transform", "message"),
    [
        (lambda X: X.drop(columns="city"), "missing:\n- city"),
        (lambda X: X.assign(extra=1), "unseen at fit time:\n- extra"),
        (lambda X: X[X.columns[::-1]], "same order"),
        (lambda X: X.rename(columns={"count": "price"}), "price"),
        (lambda X: X[:0], "0 sample"),
        (lambda X: X.iloc[0], "Expected 2D array"),
        (lambda X: pl.from_pandas(X).lazy(), r"X\.collect\(\)"),
        (lambda X: X.iloc[0].to_dict(), r"Pass \[X\] for a record"),
        (lambda X: X.drop(columns="city").to_dict("records"), r"Record 0 .*keys \['city'\]"),
    ],
)
def test_predict_rejects_mismatched_table(model, transform, message, n_rows):
    with pytest.raises((ValueError, TypeError), match=message):
        model.predict(transform(X[:n_rows]))


def test_invalid_validation_column_error_names_X_val(model):
    with pytest.raises(ValueError, match="Column 'price' of X_val"):
        model.fit(X, y, X_val=X.assign(price="cheap"), y_val=y)


def test_invalid_label_or_group_error_names_argument():
    labels, with_missing = np.where(y > 5, "high", "low"), np.r_[["a"] * 399, [None]]
    model = SpeedTabularClassifier(n_members=1)
    with pytest.raises(ValueError, match=r"y_val .* such as new"):
        model.fit(X, labels, X_val=X[:2], y_val=["low", "new"])
    with pytest.raises(ValueError, match="Input groups contains NaN"):
        model.fit(X, labels, groups=pd.Series(with_missing))
    with pytest.raises(ValueError, match="Input y contains NaN"):
        model.fit(X, pd.Categorical(with_missing))


@pytest.mark.filterwarnings("ignore:X (has|does not have valid) feature names")
@pytest.mark.parametrize("estimator", [SpeedMLPRegressor, SpeedTabularRegressor])
@pytest.mark.parametrize(
    ("fit_names", "new_names"),
    [
        ([0, 1], [2, 1]),
        ([2020, 2021], [0, 1]),
        ([0.5, 1.5], [0.5, 2.5]),
        ([("a", 1), ("a", 2)], [("a", 1), ("b", 2)]),
        (pd.date_range("2020", periods=2), pd.date_range("2021", periods=2)),
        ([0, 1], ["a", "b"]),
        (["a", "b"], [7, 8]),
    ],
)
def test_changed_non_string_column_names_are_rejected(estimator, fit_names, new_names, rng):
    values = rng.normal(size=(20, 2))
    frame, renamed = (pd.DataFrame(values, columns=names) for names in (fit_names, new_names))
    model = estimator(1, random_state=0).fit(frame, values[:, 0])
    assert model.predict(frame).shape == model.predict(values).shape
    with pytest.raises(ValueError, match="column names must match those in fit"):
        model.predict(renamed)
    with pytest.raises(ValueError, match="column names must match those in fit"):
        model.fit(frame, values[:, 0], X_val=renamed, y_val=values[:, 0])
