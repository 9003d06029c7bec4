"""Pruning of empty columns from wide sparse input."""

import copy
import pickle

import joblib
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.neural_network import MLPClassifier

from speedmlp import SpeedMLPClassifier, SpeedMLPRegressor
from speedmlp._mlp import column_pruning
from tests.support.data import make_hashed_features
from tests.support.models import assert_same_weights
from tests.support.serialization import round_trip_pickle


def test_empty_columns_get_zero_weights_and_keep_score():
    X, y = make_hashed_features(2000)
    X_val, y_val = make_hashed_features(200, 1)
    test_data = make_hashed_features(1000, 2)
    model = SpeedMLPClassifier(16, random_state=0, warm_start=True)
    assert model.fit(X, y, X_val=X_val, y_val=y_val).score(*test_data) > 0.9
    assert_array_equal(np.flatnonzero(model.coefs_[0].any(axis=1)), np.unique(X.indices))
    assert model.fit(*make_hashed_features(30, 3)).score(*test_data) > 0.9


def test_pruned_partial_fit_matches_unpruned(monkeypatch):
    def train_batches(model, round_trip=lambda model: model):
        for seed in range(1, 5):
            model = round_trip(model).partial_fit(*make_hashed_features(20, seed))
        return model

    saved = pickle.dumps(
        SpeedMLPClassifier(8, dtype="float64", random_state=0).fit(*make_hashed_features(2000))
    )
    pruned = train_batches(pickle.loads(saved))
    assert_same_weights(pruned, train_batches(pickle.loads(saved), round_trip_pickle))
    monkeypatch.setattr(column_pruning, "MIN_EMPTY_COLUMNS", 10**6)
    assert_same_weights(pruned, train_batches(pickle.loads(saved)), atol=1e-9)


def test_partial_fit_learns_hashed_features():
    model = SpeedMLPClassifier(16, random_state=0)
    for seed in range(1, 120):
        model.partial_fit(*make_hashed_features(32, seed), classes=[0, 1])
    assert model.score(*make_hashed_features(1000)) > 0.85


def test_pruned_partial_fit_does_not_modify_copies_or_exposed_coefs():
    X, y = make_hashed_features()
    model = SpeedMLPClassifier(8, random_state=0).partial_fit(X, y, classes=[0, 1])
    model_copy, before = copy.copy(model), model.predict_proba(X)
    exposed_coefs = model.partial_fit(X, y).coefs_[0]
    snapshot = exposed_coefs.copy()
    assert (model.partial_fit(X, y).coefs_[0] != snapshot).any()
    assert_array_equal(exposed_coefs, snapshot)
    assert_array_equal(model_copy.predict_proba(X), before)


def test_pruned_partial_fit_does_not_modify_memory_mapped_file(tmp_path):
    X, y = make_hashed_features()
    model = SpeedMLPClassifier((8,)).partial_fit(X, y, classes=np.unique(y))
    joblib.dump(model, file := tmp_path / "model")
    joblib.load(file, mmap_mode="r+").partial_fit(X, y)
    assert_same_weights(joblib.load(file), model)


def test_pruned_partial_fit_does_not_modify_shared_pickle_buffers():
    X, y = make_hashed_features()
    model, buffers = SpeedMLPClassifier((8,)).partial_fit(X, y, classes=np.unique(y)), []
    model_copy = pickle.loads(pickle.dumps(model, buffer_callback=buffers.append), buffers=buffers)
    before = model_copy.coefs_[0].copy()
    model.partial_fit(X, y)
    assert_array_equal(model_copy.coefs_[0], before)


def test_pruned_partial_fit_on_single_rows_matches_unpruned(monkeypatch):
    X, y = make_hashed_features(60)
    predictions = []
    for min_empty_columns in (2000, 10**6):
        monkeypatch.setattr(column_pruning, "MIN_EMPTY_COLUMNS", min_empty_columns)
        model = SpeedMLPRegressor(8, random_state=0, dtype="float64")
        for i in range(30):
            model.partial_fit(X[[i]], 5e4 + 1e3 * y[[i]])
        predictions.append(model.predict(X))
    assert_allclose(*predictions)


def test_pruning_keeps_columns_used_only_by_X_val():
    (X, y), (X_other, y_other) = make_hashed_features(1000), make_hashed_features(300, 1)
    X_shifted = sparse.csr_array((X_other.data, X_other.indices + 1, X_other.indptr), X_other.shape)
    mlp = MLPClassifier((8,), max_iter=30, random_state=0).fit(X, y)
    params = {"scale": True, "lazy_updates": True, "validation_fraction": "auto"}
    model = SpeedMLPClassifier.from_sklearn(mlp, warm_start=True, early_stopping=True, **params)
    model.fit(X_shifted, y_other, X_val=X, y_val=y)
    assert model.best_validation_score_ == pytest.approx(model.score(X, y))
