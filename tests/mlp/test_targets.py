"""Encoding, scaling and validation of the MLP estimators' targets, for each loss."""

import numpy as np
import pytest

from speedmlp import SpeedMLPClassifier, SpeedMLPRegressor
from tests.support.data import X_TEST, Y_TEST, make_nonlinear_regression, make_task
from tests.support.models import assert_same_weights, fit_regressor


@pytest.mark.parametrize("threshold", [0.9, 1.9])
def test_absolute_error_fits_rare_large_targets(threshold, rng):
    X, _ = make_nonlinear_regression(6000)
    y = np.where(X[:, 0] > threshold, 1000 * X[:, 0], 0) + 1e-3 * rng.normal(size=6000)
    assert fit_regressor(X, y, loss="absolute_error").score(X, y) > 0.85


def test_absolute_error_tolerates_20_percent_outliers(rng):
    X, y = make_nonlinear_regression(4000)
    y[::5] = rng.uniform(1e4, 1e6, 800)
    assert fit_regressor(X, y, loss="absolute_error").score(X_TEST, Y_TEST) > 0.95


def test_string_labels_give_same_weights_as_integers():
    _, X, y = make_task("multiclass")
    models = [
        SpeedMLPClassifier(early_stopping=True, random_state=0).fit(X, labels)
        for labels in (y, np.array(["a", "b", "c"])[y])
    ]
    assert_same_weights(*models)


@pytest.mark.parametrize(
    ("params", "expected"),
    [
        ({"loss": "absolute_error"}, 0),
        ({}, 25),
        ({"loss": "poisson"}, 25),
        ({"loss": "quantile", "quantile": 0.9}, 100),
    ],
)
def test_each_loss_estimates_its_statistic(params, expected):
    model = SpeedMLPRegressor(random_state=0, **params).fit(np.ones((4, 2)), [0, 0, 0, 100])
    assert model.predict([[1, 1]]).item() == pytest.approx(expected, abs=1)


def test_poisson_loss_rejects_negative_target():
    with pytest.raises(ValueError, match="negative"):
        SpeedMLPRegressor(loss="poisson").fit([[0], [1]], [1, -1])


@pytest.mark.parametrize("loss", ["absolute_error", "quantile"])
def test_robust_losses_tolerate_target_outlier(loss):
    _, X, y = make_task("regression", 2000)
    model = SpeedMLPRegressor(loss=loss, random_state=0).fit(X, np.r_[1e6, y[1:]])
    assert model.score(X, y) > 0.98
