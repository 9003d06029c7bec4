"""Features from categorical columns."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from tests.support.tables import (
    assert_predicts,
    fit_category_indices,
    fit_tabular,
    make_column_frame,
)

ROW_INDICES = np.arange(300)


@pytest.mark.parametrize(("n_categories", "n_copies"), [(2, 20), (3, 40), (25, 5)])
def test_small_categorical_table_is_learned(n_categories, n_copies):
    codes = np.arange(n_categories * n_copies) % n_categories
    table = pd.DataFrame({"x": pd.Categorical(codes)})
    assert fit_tabular(table, codes).score(table, codes) > 0.8


@pytest.mark.parametrize(
    ("categories", "dtype", "variants"),
    [
        ([7, 3, 5], "category", [7.0, 3.0, 5.0]),
        ([7.0, 3.0, 5.0], "category", ["7", "3.0", " 5"]),
        (["007", "010", "x"], None, [7, 10, "X"]),
        (["Oslo", "Lima", "Straße"], None, [" oslo", "LIMA\t", "STRASSE"]),
        (["a", "A", "b"], None, ["a", "A", "B"]),
        ([True, False, None], object, ["TRUE", "false", ""]),
        ([True, False], None, [1, 0]),
        (["a", "b", None], None, ["a", "b", "NA"]),
        (["a", "b", "None"], None, ["a", "b", np.nan]),
        (["a", "None", None], None, ["a", "None", pd.NA]),
        ([2**60, 2**60 + 1, 1], "category", [str(2**60), 2**60 + 1, True]),
    ],
)
def test_categories_match_by_normalized_value(categories, dtype, variants):
    predicted = fit_category_indices(categories, dtype).predict(make_column_frame(variants, object))
    assert_allclose(predicted, range(len(categories)), atol=0.25)


def test_categorical_codes_do_not_affect_predictions():
    model = fit_category_indices(["a", "b", "c"], "category")
    recoded = make_column_frame(["a", "b", "c"] * 9, pd.CategoricalDtype(["z", "c", "a", "b"]))
    assert_predicts(model, recoded, np.tile(model.predict(make_column_frame(["a", "b", "c"])), 9))


def test_large_integers_remain_distinct_with_missing_values():
    """A conversion to float64, to represent NaN, would merge 2**60 and 2**60 + 1."""
    table = make_column_frame(pd.Categorical.from_codes(ROW_INDICES % 3 - 1, [2**60, 2**60 + 1]))
    model = fit_tabular(table, ROW_INDICES % 3)
    assert model.score(table, ROW_INDICES % 3) > 0.9
    assert_predicts(model, table, model.predict(table))


def test_unknown_categories_share_intermediate_prediction():
    model = fit_category_indices(["a", "b"])
    unknown = model.predict(make_column_frame(["c", "a b", None]))
    assert np.ptp(unknown) == 0
    assert 0.05 < unknown[0] < 0.95


@pytest.mark.parametrize("n_categories", [2, 17, 70, 300, 3000])
def test_column_of_any_cardinality_is_learned(n_categories, rng):
    effects = rng.normal(size=n_categories)
    codes = rng.integers(n_categories, size=300 + 8 * n_categories)
    names = np.array([f"level {i}" for i in range(n_categories)])
    model = fit_tabular(make_column_frame(names[codes]), effects[codes])
    assert model.score(make_column_frame(names), effects) > 0.7


def test_high_cardinality_noise_is_not_overfitted(rng):
    def make_noisy_table():
        signal = rng.normal(size=2000)
        table = make_column_frame(rng.integers(600, size=2000), "category").assign(signal=signal)
        return table, signal + rng.normal(size=2000)

    model = fit_tabular(*make_noisy_table())
    assert model.score(*make_noisy_table()) > 0.4  # the optimal R² is 0.5


def test_missing_values_in_object_array_form_one_category():
    table = np.where(ROW_INDICES % 3, np.nan, ROW_INDICES % 2).astype(object)[:, None]
    table[:6] = "rare"
    model = fit_tabular(table, (ROW_INDICES % 3 > 0) * 1.0)
    assert sorted(model._model.encoder.vocabularies[0].names) == ["", "0", "1", "rare"]


@pytest.mark.parametrize(("n_rare", "expected"), [(1, 0), (40, 50)])
def test_unknown_category_follows_rare_categories_only_if_many(n_rare, expected, rng):
    categories = [f"rare {i}" for i in range(n_rare)] + list("abc" * 300)
    target = np.r_[np.full(n_rare, 50), rng.normal(size=900)]
    model = fit_tabular(make_column_frame(categories), target, n_members=4)
    assert_allclose(model.predict(make_column_frame(["new"])), expected, atol=10)


@pytest.mark.parametrize(
    "categories",
    [[1 / 7, 2 / 7, 3 / 7], pd.to_timedelta([1, 2, 30], "h"), pd.to_timedelta([1, 2, 3], "D")],
)
def test_float_and_duration_categories_match_their_strings(categories):
    table = make_column_frame(categories, "category")
    model = fit_category_indices(categories, "category")
    assert_array_equal(model.predict(table.astype(str)), model.predict(table))
    assert_allclose(model.predict(table), [0, 1, 2], atol=0.25)
