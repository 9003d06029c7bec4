"""Column type inference, missing values and uninformative columns."""

import uuid

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from tests.support.tables import assert_predicts, fit_tabular, make_column_frame, make_shop_table

X, y = make_shop_table()
ROW_INDICES = np.arange(300)


@pytest.fixture(scope="module")
def model():
    return fit_tabular(X, y)


def test_mixed_column_types_are_learned(model):
    assert model.score(*make_shop_table(seed=1)) > 0.75
    assert list(model.feature_names_in_) == list(X)


@pytest.mark.parametrize(
    "values",
    [
        ROW_INDICES / 7,
        np.ones(300),
        ROW_INDICES.astype("datetime64[D]"),
        np.array(["a", "b"])[ROW_INDICES % 2],
    ],
    ids=["number", "constant", "date", "text"],
)
def test_missingness_is_learned_for_each_column_type(values):
    is_missing = ROW_INDICES % 3 == 0
    table = make_column_frame(pd.Series(values).mask(is_missing))
    assert fit_tabular(table, is_missing * 1.0).score(table, is_missing) > 0.9


@pytest.mark.parametrize(
    "constant",
    [3.5, "same", "2024-01-31", "2.5", True, None, np.nan, pd.NaT, "", pd.Timestamp("2020")],
    ids=repr,
)
@pytest.mark.filterwarnings("ignore:Column 'constant' of X has only")
def test_constant_or_empty_column_is_ignored(constant):
    model, (X_test, y_test) = fit_tabular(X.assign(constant=constant), y), make_shop_table(seed=1)
    assert model.score(X_test.assign(constant=constant), y_test) > 0.75
    other = {3.5: 7, pd.Timestamp("2020"): pd.Timestamp("2021")}.get(constant, "other")
    assert_predicts(
        model, X_test.assign(constant=other), model.predict(X_test.assign(constant=constant))
    )


@pytest.mark.parametrize(
    "make_identifier", [int, str, "id-{}".format, lambda i: uuid.UUID(int=int(i))]
)
def test_identifier_column_does_not_lower_score(make_identifier, rng):
    identifiers = list(map(make_identifier, rng.permutation(800)))
    X_test, y_test = make_shop_table(seed=1)
    model = fit_tabular(X.assign(id=identifiers[:400]), y)
    assert model.score(X_test.assign(id=identifiers[400:]), y_test) > 0.75


def test_uninformative_table_predicts_mean():
    table = pd.DataFrame({"empty": None, "same": 1, "id": [f"id-{i}" for i in ROW_INDICES]})
    assert_allclose(fit_tabular(table, ROW_INDICES).predict(table), 150, atol=20)


@pytest.mark.parametrize(
    "selection",
    [
        ["count"],
        ("count", "city"),
        {"count"},
        X.columns[1:2],
        [1],
        range(1, 3),
        np.array([1], np.uint8),
        X.columns == "count",
        (X.dtypes == "int64").astype(object),
    ],
    ids=lambda selection: type(selection).__name__,
)
def test_categorical_features_accepts_names_indices_and_masks(selection):
    expected = fit_tabular(X.astype({"count": "category"}), y).predict(X)
    assert_array_equal(fit_tabular(X, y, categorical_features=selection).predict(X), expected)


@pytest.mark.parametrize("selection", [[], ["city"]])
def test_unlisted_categorical_dtypes_stay_categories(selection):
    table = X.astype({"count": "category"})
    model = fit_tabular(table, y, categorical_features=selection)
    assert_array_equal(model.predict(table), fit_tabular(table, y).predict(table))


def test_categorical_features_none_infers_types_from_values():
    table = X.assign(band=pd.cut(X.price, 3))
    categorical_table = table.astype(dict.fromkeys(["count", "city", "when"], "category"))
    model = fit_tabular(categorical_table, y, categorical_features=None)
    assert_predicts(model, categorical_table, fit_tabular(table, y).predict(table))


@pytest.mark.parametrize(
    "selection", ["city", ["town"], [5], [-1], [True, False], 1, [1.5], ["city", 1], [[1]], len]
)
def test_invalid_categorical_features_is_rejected(selection):
    with pytest.raises(ValueError, match=r"categorical_features (must|names \['town'\])"):
        fit_tabular(X, y, categorical_features=selection)
