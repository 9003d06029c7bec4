"""Detection of divergence, and the automatic learning rate's response to it."""

import numpy as np
import pytest
from sklearn import datasets
from sklearn.base import clone
from sklearn.metrics import d2_tweedie_score

from speedmlp import SpeedMLPClassifier, SpeedMLPRegressor
from tests.support.data import X_TEST, Y_TEST, make_nonlinear_regression, make_task


@pytest.mark.parametrize("learning_rate", [1, 10, 1000])
def test_partial_fit_raises_in_diverging_call_and_keeps_model(learning_rate):
    model = SpeedMLPRegressor(solver="sgd", random_state=0).fit(*make_nonlinear_regression(2000))
    model.set_params(learning_rate_init=learning_rate)
    with pytest.raises(ValueError, match="diverged"):
        for seed in range(50):
            before = model.score(X_TEST, Y_TEST)
            model.partial_fit(*make_nonlinear_regression(90, seed))
    assert model.score(X_TEST, Y_TEST) == before > -1e6


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("early_stopping", [False, True])
@pytest.mark.parametrize("learning_rate", ["auto", "constant"])
@pytest.mark.parametrize("task", ["binary", "regression"])
def test_divergence_raises_within_two_epochs(task, learning_rate, early_stopping, dtype):
    estimator, X, y = make_task(task)
    epochs = []
    model = estimator(
        solver="sgd",
        scale=False,
        learning_rate=learning_rate,
        learning_rate_init=1,
        early_stopping=early_stopping,
        dtype=dtype,
        callbacks=[epochs.append],
        random_state=0,
    )
    with pytest.raises(ValueError, match="diverged"):
        model.fit(X * 1e6, y)
    assert len(epochs) < 2


@pytest.mark.parametrize(
    "noisy_params", [{"batch_size": 1}, {"batch_size": 2}, {"batch_size": 16, "momentum": 0.99}]
)
def test_auto_learning_rate_is_stable_for_small_sgd_batches(noisy_params):
    X, y = datasets.make_classification(8000, 30, n_informative=15, n_classes=5, random_state=0)
    default_score, noisy_score = (
        SpeedMLPClassifier(solver="sgd", random_state=0, **params)
        .fit(X[::2], y[::2])
        .score(X[1::2], y[1::2])
        for params in ({}, noisy_params)
    )
    assert noisy_score > default_score - 0.05


@pytest.mark.parametrize("seed", range(3))
def test_auto_learning_rate_is_reduced_after_divergence(seed):
    X = np.random.default_rng(seed).lognormal(0, 1.5, (2000, 8))
    y = X[:, 0] * X[:, 1] + X[:, 2]
    model = SpeedMLPRegressor(solver="sgd", loss="poisson", random_state=0)
    default_rate = clone(model).fit(X, np.ones(len(X))).settings_["learning_rate_init"]
    with pytest.raises(ValueError, match="diverged"):
        clone(model).set_params(learning_rate_init=default_rate).fit(X, y)
    assert model.fit(X, y).settings_["learning_rate_init"] < default_rate
    assert d2_tweedie_score(y, model.predict(X), power=1) > 0.7
