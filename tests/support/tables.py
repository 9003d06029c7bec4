"""Data frames, factories and assertions for the tabular estimators."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from speedmlp import SpeedTabularClassifier, SpeedTabularRegressor
from speedmlp._input.sources import make_source
from speedmlp._input.table.inference.columns import read_training_table
from speedmlp._links import IDENTITY
from speedmlp._native.deadline import Deadline
from speedmlp._preprocessing.targets import RegressionTarget
from speedmlp._tabular.features.builder import FeatureBuilder
from speedmlp._tabular.features.encoding_targets import TargetStandardizer
from speedmlp._tabular.features.raw_table import RawTable
from speedmlp._tabular.features.target_encoding import HOLDOUT_FOLD

CITY_EFFECTS = {"Oslo": 2.0, "Lima": -2.0, "Pune": 0.0}


def make_shop_table(n_rows=400, seed=0):
    """Return a frame of mixed column types with missing values, and a y that depends on each."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "price": rng.normal(size=n_rows).round(2),
            "count": rng.integers(0, 9, n_rows),
            "city": rng.choice(list(CITY_EFFECTS), n_rows),
            "member": rng.random(n_rows) < 0.5,
            "when": pd.Timestamp("2021-01-01")
            + pd.to_timedelta(rng.integers(0, 2000, n_rows), "h"),
        }
    )
    y = X.price + X["count"] / 4 + X.city.map(CITY_EFFECTS) + X.member + X.when.dt.month / 2
    X.loc[::7, "price"] = np.nan
    X.loc[3::11, "city"] = None
    return X, y.to_numpy(float) + rng.normal(scale=0.1, size=n_rows)


def make_parsed_table(n_rows=300):
    """Return a frame with one column of each kind that needs conversion, and a y."""
    rng = np.random.default_rng(0)
    levels = rng.integers(3, size=(8, n_rows))
    times = pd.Timestamp("2021-01-13") + pd.to_timedelta(rng.integers(20_000, size=n_rows), "h")
    X = pd.DataFrame(
        {
            "amount": np.array(["1.234,50 €", "(7,25 €)", "n/a"])[levels[0]],
            "day": np.array(["13/01/2024", "01/02/2024", "14/03/2024"])[levels[1]],
            "clock": np.array(["9:30 AM", "1:00 PM", "6:15 PM"])[levels[2]],
            "zoned": times.tz_localize("UTC").tz_convert("America/New_York"),
            "size": pd.Categorical.from_codes(levels[3], ["S", "M", "L"], ordered=True),
            "paid": np.array(["no", "Yes", "YES"])[levels[4]],
            "ratio": np.array(["0.5", "-2.25", "?"])[levels[5]],
            "code": (100 * levels[6] + rng.integers(40, size=n_rows)).astype(str),
            "vector": list(levels[6:].T * 1.0),
            "empty": np.nan,
        }
    )
    return X, levels.sum(axis=0) + X.zoned.dt.hour.to_numpy() / 6


def make_column_frame(values, dtype=None):
    """Return a frame whose only column, "x", holds `values`."""
    return pd.DataFrame({"x": pd.Series(values, dtype=dtype)})


def make_column_reader(X):
    """Return the reader of X's canonical columns that `fit` would use."""
    return read_training_table(make_source(X), "from_dtype")


def read_raw_table(X):
    return RawTable.from_reader(make_column_reader(X), None)


def make_feature_builder(X, y):
    """Return a builder for a regression on `y`. Rows cycle through the folds and the holdout."""
    folds = np.arange(len(y)) % (HOLDOUT_FOLD + 1)
    target, subsample = RegressionTarget(1, IDENTITY), np.flatnonzero(folds != HOLDOUT_FOLD)
    standardizer = TargetStandardizer(target, np.c_[y], None, subsample, False)
    return FeatureBuilder(read_raw_table(X), standardizer, folds, None, Deadline())


def parametrize_tabular_estimators(y):
    """Parametrize `estimator` and `targets`: y for the regressor, binned y for the classifier."""
    return pytest.mark.parametrize(
        ("estimator", "targets"),
        [(SpeedTabularClassifier, np.digitize(y, [1, 3])), (SpeedTabularRegressor, y)],
        ids=["classifier", "regressor"],
    )


def fit_tabular(X, y, estimator=SpeedTabularRegressor, **params):
    """Fit `estimator` with n_members=1 and random_state=0, unless `params` overrides them."""
    return estimator(**{"n_members": 1, "random_state": 0} | params).fit(X, y)


def fit_category_indices(categories, dtype=None):
    """Fit a regressor that maps each of `categories` to its index in the list."""
    indices = np.arange(300) % len(categories)
    return fit_tabular(make_column_frame([categories[i] for i in indices], dtype), indices)


def assert_predicts(model, X, expected, atol=1e-4):
    """Assert the predictions on both input paths: up to 16 rows, and more than 16."""
    for n_rows in (len(X), 17, 16, 1):
        assert_allclose(model.predict(X[:n_rows]), expected[:n_rows], atol=atol)
