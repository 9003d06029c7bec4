"""Blending of the network with a linear model on small data sets."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.metrics import log_loss

from speedmlp import SpeedMLPClassifier, SpeedMLPRegressor
from speedmlp._mlp import linear_model


def set_blend_weight(monkeypatch, weight):
    monkeypatch.setattr(linear_model, "choose_blend_weight", lambda *_: weight)


@pytest.mark.parametrize("hidden", [(40,), (40, 32)])
def test_regressor_blends_with_ridge_model(hidden, rng, monkeypatch):
    X, X_test = rng.normal(size=(2, 60, 3))
    y = np.c_[np.sin(2 * X[:, 0]), X[:, 1] * X[:, 2]] + X[:, :2]

    def predict_with_blend(blend_weight):
        set_blend_weight(monkeypatch, blend_weight)
        return SpeedMLPRegressor(hidden, random_state=0).fit(X, y).predict(X_test)

    network, blended, ridge = map(predict_with_blend, (0, 0.25, 1))
    assert_allclose(blended, 0.75 * network + 0.25 * ridge, atol=1e-4)
    inputs = np.c_[X_test, np.ones(60)]
    assert_allclose(inputs @ np.linalg.lstsq(inputs, ridge, rcond=None)[0], ridge, atol=1e-4)
    assert np.abs(network - ridge).max() > 0.1


@pytest.mark.parametrize("n_classes", [2, 3])
def test_classifier_linear_model_matches_discriminant_analysis(n_classes, rng, monkeypatch):
    y = rng.choice(n_classes, 5300, p=np.arange(1, n_classes + 1) / sum(range(n_classes + 1)))
    X = rng.normal(size=(5300, 4)) + np.eye(4)[y]
    set_blend_weight(monkeypatch, 1)
    model = SpeedMLPClassifier((40, 32), random_state=0).fit(X[:300], y[:300])
    discriminant = LinearDiscriminantAnalysis().fit(X[:300], y[:300])
    assert np.abs(model.predict_proba(X) - discriminant.predict_proba(X)).mean() < 0.04


def test_blend_reduces_log_loss_on_small_noisy_data(rng, monkeypatch):
    X = rng.normal(size=(20, 1040, 10))
    y = X[..., 0] + rng.normal(size=(20, 1040)) > 0

    def compute_test_loss(X, y):
        model = SpeedMLPClassifier(random_state=0).fit(X[:40], y[:40])
        return log_loss(y[40:], model.predict_proba(X[40:]))

    blended_loss = np.mean(list(map(compute_test_loss, X, y, strict=True)))
    set_blend_weight(monkeypatch, 0)
    assert blended_loss < 0.72
    assert blended_loss < 0.75 * np.mean(list(map(compute_test_loss, X, y, strict=True)))


@pytest.mark.parametrize("hidden_sizes", [100, (30, 20)], ids=str)
def test_blend_solves_small_linear_problem(hidden_sizes, rng):
    X = rng.normal(size=(1030, 20))
    y = X @ rng.normal(size=(20, 2))
    model = SpeedMLPRegressor(hidden_sizes, random_state=0).fit(X[:30], y[:30])
    assert model.score(X[30:], y[30:]) > 0.98


@pytest.mark.parametrize("has_validation_data", [False, True])
def test_blend_solves_wide_linear_problem_with_validation_set(has_validation_data, rng):
    X = rng.normal(size=(1600, 300))
    y = X @ rng.normal(size=300) + rng.normal(size=1600)
    validation = {"X_val": X[500:600], "y_val": y[500:600]} if has_validation_data else {}
    model = SpeedMLPRegressor(random_state=0).fit(X[:500], y[:500], **validation)
    assert model.score(X[600:], y[600:]) > 0.98


def test_blend_preserves_nonlinear_fit_after_dead_unit_reset(rng):
    X = rng.normal(size=(2000, 2))
    y = np.sin(3 * np.hypot(X[:, 0], X[:, 1])) + X[:, 0]
    model = SpeedMLPRegressor(random_state=0).fit(X[:1000], y[:1000])
    assert model.score(X[1000:], y[1000:]) > 0.95


def test_blend_preserves_truth_table():
    X = (np.arange(32)[:, None] >> np.arange(5)) & 1
    y = X.sum(axis=1) % 2
    assert SpeedMLPClassifier(random_state=0).fit(X, y).score(X, y) == 1
