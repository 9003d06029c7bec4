"""The feature_importances_ attribute."""

import numpy as np
import pandas as pd
import pytest
from sklearn.feature_selection import RFE, SelectFromModel

from speedmlp import SpeedTabularClassifier, SpeedTabularRegressor
from tests.support.serialization import round_trip_pickle
from tests.support.tables import fit_tabular


def make_importance_table(n_rows=3000):
    """Return X and a y that depends only on the first four columns."""
    rng = np.random.default_rng(0)
    columns = {
        "metres": 1e-6 * rng.normal(size=n_rows),
        "dollars": 1e9 * rng.lognormal(size=n_rows),
        "city": rng.choice(list("abcde"), n_rows),
        "when": pd.Timestamp("2020") + pd.to_timedelta(rng.integers(0, 10**4, n_rows), "h"),
        "id": [f"row {i}" for i in range(n_rows)],
        "number": np.arange(n_rows),
        "huge": 1e12 * rng.normal(size=n_rows),
        "shop": rng.integers(0, 300, n_rows).astype(str).astype(object) + "th",
        "colour": rng.choice(list("vwxyz"), n_rows),
        "constant": 1,
    }
    X = pd.DataFrame(columns)
    y = 1e6 * X.metres + np.log(X.dollars / 1e9) + 2 * (X.city < "c") + 2 * (X.when.dt.hour < 12)
    return X, y + rng.normal(size=n_rows)


@pytest.mark.parametrize("estimator", [SpeedTabularRegressor, SpeedTabularClassifier])
def test_importances_rank_informative_columns_first_after_pickling(estimator):
    X, y = make_importance_table()
    model = fit_tabular(
        X, y if estimator is SpeedTabularRegressor else y > 2, estimator, n_members=2
    )
    importances = round_trip_pickle(model).feature_importances_
    assert importances.sum() == pytest.approx(1)
    assert importances[:4].min() > 2 * importances[4:].max()
    assert importances[-1] == 0


@pytest.mark.parametrize(
    "selector",
    [
        RFE(SpeedTabularRegressor(1, random_state=0), n_features_to_select=2, step=2),
        SelectFromModel(SpeedTabularRegressor(1, random_state=0)),
    ],
)
def test_sklearn_feature_selectors_use_importances(selector, rng):
    X = rng.normal(size=(1000, 6))
    selector.fit(X * [1e6, 1, 1e-6, 1, 1, 1e3], X[:, 2] * X[:, 3])
    assert selector.get_support(indices=True).tolist() == [2, 3]
