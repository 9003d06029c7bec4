"""The features that each column gets, and their encoding of the training rows."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from speedmlp._tabular.features import embedded_categories
from speedmlp._tabular.features.fit import QUANTIZATION_STEPS, encode_table, iter_features
from speedmlp._tabular.features.target_encoding import HOLDOUT_FOLD
from tests.support.tables import make_column_frame, make_feature_builder


def build_features(X, y):
    return list(iter_features(make_feature_builder(X, y)))


def test_constant_column_gets_no_feature(rng):
    X = pd.DataFrame({"number": 1, "text": "a", "x": rng.normal(size=100)})
    assert [spec.feature.column_indices for spec in build_features(X, X.x)] == [(2,)]


@pytest.mark.parametrize("n_categories", [20, 64, 300])
def test_embedded_category_is_encoded_alike_in_every_fold(n_categories, rng):
    codes = rng.integers(n_categories, size=4000)
    y = rng.normal(size=n_categories)[codes] + rng.normal(size=4000)
    builder = make_feature_builder(make_column_frame(codes, "category"), y)
    rows = np.flatnonzero(builder.table.codes[0] < embedded_categories.MAX_DEFAULT_EMBEDDINGS)
    specs = list(iter_features(builder))
    assert (len(specs) > 1) == (n_categories > 64)
    for spec in specs:
        expected = spec.feature.transform(builder.table.codes[0][rows])
        assert_allclose(spec.transform_training_rows(rows), expected)


def test_irrelevant_category_gets_no_target_encoding(rng):
    codes = rng.integers(500, size=4000)
    X, noise = make_column_frame(codes, "category"), rng.normal(size=4000)
    assert len(build_features(X, noise)) == len(build_features(X, noise + codes % 2)) - 1


@pytest.mark.parametrize("interaction", [0, 2])
def test_pair_is_encoded_only_if_it_interacts(interaction, rng):
    first, second = rng.integers(40, size=(2, 6000))
    y = first % 2 + interaction * rng.normal(size=(40, 40))[first, second] + rng.normal(size=6000)
    specs = build_features(pd.DataFrame({"a": first, "b": second}, dtype="category"), y)
    assert any(len(spec.feature.column_indices) == 2 for spec in specs) == bool(interaction)


@pytest.mark.parametrize("is_code", [False, True])
def test_irregular_number_is_target_encoded_only_if_values_repeat(is_code, rng):
    codes = rng.integers(40, size=3000)
    values = codes if is_code else rng.permutation(3000)
    y = rng.normal(size=40)[codes] if is_code else np.sin(values / 100)
    assert len(build_features(values[:, None], y)) == 1 + is_code


@pytest.mark.parametrize("effect", [0, 1])
def test_count_is_encoded_only_if_it_predicts_target(effect, rng):
    codes = np.r_[rng.integers(200, size=1000), 200 + np.arange(2000)]
    y = effect * (codes < 200) + rng.normal(size=3000)
    specs = build_features(make_column_frame(codes, "category"), y)
    assert sum(spec.knots is not None for spec in specs) == effect


def test_interaction_tests_are_linear_in_columns(rng, monkeypatch):
    partners = []

    def record_partner(table, j, k, target, fit_rows, test_rows):
        partners.append(k)
        return np.zeros(len(test_rows))

    monkeypatch.setattr(embedded_categories, "make_covariate", record_partner)
    X = pd.DataFrame(rng.integers(70, size=(2000, 40)), dtype="category")
    build_features(X, rng.normal(size=2000))
    assert len(partners) == 40 * embedded_categories.INTERACTION_TESTS_PER_COLUMN


def test_expired_deadline_stops_building(rng):
    builder = make_feature_builder(rng.normal(size=(100, 5)), rng.normal(size=100))
    features = iter_features(builder)
    next(features)
    builder.deadline.expire()
    assert list(features) == []


def test_holdout_rows_are_encoded_as_in_prediction(rng):
    codes = rng.integers(300, size=3000)
    builder = make_feature_builder(make_column_frame(codes, "category"), codes % 7)
    encoded, rows = encode_table(builder), np.flatnonzero(builder.folds == HOLDOUT_FOLD)
    expected = [f.transform(builder.table.codes[0][rows]) for f in encoded.encoder.features]
    assert_allclose(encoded.indices[rows].T / QUANTIZATION_STEPS, expected, atol=0.002)


def test_discrete_number_is_interpolated_but_not_continuous(rng):
    X = np.c_[np.arange(100) % 4, rng.normal(size=100)]
    encoded = encode_table(make_feature_builder(X, X[:, 0]))
    assert (encoded.make_layout().n_continuous, encoded.continuous_columns) == (2, [1])
