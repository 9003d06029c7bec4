"""Incremental training with partial_fit."""

import copy
import pickle
from unittest.mock import patch

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn import datasets

from speedmlp import SpeedMLPClassifier, SpeedMLPRegressor
from tests.support.data import X_TEST, Y_TEST, make_nonlinear_regression, make_task
from tests.support.models import assert_same_weights, fit_incrementally, fit_regressor
from tests.support.serialization import round_trip_pickle


@pytest.fixture(scope="module")
def clean_score():
    """The test score of incremental training without outliers."""
    score = fit_incrementally(*make_nonlinear_regression(16_000)).score(X_TEST, Y_TEST)
    assert score > 0.85
    return score


@pytest.mark.parametrize("first_batch_size", [1, 2, 5])
def test_partial_fit_accepts_tiny_first_batch(first_batch_size, clean_score):
    model = fit_incrementally(*make_nonlinear_regression(16_000), first_batch_size)
    assert model.score(X_TEST, Y_TEST) > clean_score - 0.02


@pytest.mark.parametrize("value", [-9999, 1e30])
@pytest.mark.parametrize("row_index", [0, 10, 500, 15_990])
@pytest.mark.parametrize("corrupted_array", ["X", "y"])
def test_partial_fit_recovers_from_outlier(corrupted_array, row_index, value, clean_score):
    X, y = make_nonlinear_regression(16_000)
    (X[:, 0] if corrupted_array == "X" else y)[row_index] = value
    assert fit_incrementally(X, y, first_batch_size=1).score(X_TEST, Y_TEST) > clean_score - 0.03


def test_partial_fit_clips_sentinel_and_tracks_shifted_column(rng):
    X, y = make_nonlinear_regression(30_000)
    X[5000:, 4] += 1000
    X[1000:][rng.random(29_000) < 0.05, 1] = -9999
    model = fit_incrementally(X, y, batch_size=8)
    assert np.isfinite(model.input_bounds_).any(axis=0).tolist() == [0, 1, 0, 0, 0]
    assert model.score(X_TEST + np.array([0, 0, 0, 0, 1000]), Y_TEST) > 0.78


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
def test_partial_fit_saves_then_discards_warmup_buffer(container):
    X, y = make_nonlinear_regression(60)
    model = fit_incrementally(container(X[:10]), y[:10], 1, 1)
    restored = round_trip_pickle(model)
    assert_same_weights(
        *(fit_incrementally(container(X[10:]), y[10:], 1, 1, m) for m in (model, restored))
    )
    assert X[1, 0].tobytes() not in pickle.dumps(model)


def test_partial_fit_uses_weights_assigned_during_warmup():
    X, y = make_nonlinear_regression(2000)
    trained = fit_regressor(X, y, warm_start=True)
    model = SpeedMLPRegressor().partial_fit(X[:2], y[:2])
    model.coefs_, model.intercepts_ = copy.deepcopy((trained.coefs_, trained.intercepts_))
    model.set_params(learning_rate_init=1e-12).partial_fit(X, y)
    assert_allclose(model.predict(X), trained.predict(X), atol=1e-4)


def test_partial_fit_continues_absolute_error_fit_with_outliers():
    X, y = make_nonlinear_regression(2500)
    y[[0, 2100]] = 1e6
    model = SpeedMLPRegressor(loss="absolute_error", random_state=0).fit(X[:2000], y[:2000])
    assert model.partial_fit(X[2000:], y[2000:]).score(X_TEST, Y_TEST) > 0.95


@pytest.mark.parametrize("first_batch", ["zero_weight", "two_weighted_rows", "constant"])
def test_partial_fit_recovers_from_uninformative_first_batch(first_batch):
    X, y = make_nonlinear_regression(200)
    baseline, model = (SpeedMLPRegressor(random_state=0) for _ in range(2))
    if first_batch == "constant":
        model.partial_fit(0 * X, 0 * y)
    else:
        model.partial_fit(X, y, np.arange(200) < (0 if first_batch == "zero_weight" else 2))
    for _ in range(10):
        baseline.partial_fit(X, y)
        model.partial_fit(X, y)
    assert model.score(X_TEST, Y_TEST) > baseline.score(X_TEST, Y_TEST) - 0.1


def test_partial_fit_uses_layer_sizes_mutated_before_refit():
    """A cached training configuration must not outlive an in-place edit of the list."""
    X, y = make_nonlinear_regression(100)
    model = SpeedMLPRegressor(sizes := [8]).partial_fit(X, y)
    sizes[0] = 16
    assert model.fit(X, y).partial_fit(X, y).coefs_[0].shape[1] == 16


def test_partial_fit_uses_target_type_of_latest_fit(rng):
    X, labels = rng.normal(size=(60, 4)), np.arange(60) % 3
    indicators = np.eye(3)[labels]
    reused = SpeedMLPClassifier(random_state=0, scale=False).fit(X, labels).partial_fit(X, labels)
    fresh = SpeedMLPClassifier(random_state=0, scale=False)
    assert_same_weights(
        *(model.fit(X, indicators).partial_fit(X, indicators) for model in (reused, fresh))
    )


def test_partial_fit_does_not_keep_target_type_of_failed_call(rng):
    X, labels = rng.normal(size=(60, 4)), np.arange(60) % 3
    reused, fresh = (SpeedMLPClassifier(random_state=0, scale=False) for _ in range(2))
    interruption = patch("speedmlp._mlp.partial_fit.run_partial_fit", side_effect=KeyboardInterrupt)
    with interruption, pytest.raises(KeyboardInterrupt):
        reused.partial_fit(X, labels, classes=[0, 1, 2])
    indicators = np.eye(3)[labels]
    assert_same_weights(*(m.partial_fit(X, indicators, classes=[0, 1, 2]) for m in (reused, fresh)))


def test_partial_fit_continues_early_stopped_fit():
    _, X, y = make_task("multiclass")
    model = SpeedMLPClassifier(early_stopping=True, random_state=0).fit(X, y)
    n_epochs = model.n_iter_
    assert model.partial_fit(X, y).score(X, y) > 0.9
    assert len(model.loss_curve_) == n_epochs + 1


def test_partial_fit_reshuffles_and_uses_updated_learning_rate():
    """With a learning rate of 1 and batch_size=1, the intercept is the last target presented."""

    def record_last_targets():
        model = SpeedMLPRegressor.classic(
            (), learning_rate_init=1, momentum=0, error_tolerance=0, random_state=0
        )
        return model, [model.partial_fit(X, y).intercepts_[0].round().item() for _ in range(5)]

    X, y = np.zeros((1000, 1)), np.arange(1000.0)
    model, last_targets = record_last_targets()
    assert len(set(last_targets)) == 5
    assert last_targets == record_last_targets()[1]
    model.set_params(learning_rate_init=1e-12).partial_fit(X, y)
    assert model.intercepts_[0].item() == pytest.approx(last_targets[-1], abs=0.01)


def test_partial_fit_running_scaling_matches_prescaled_accuracy():
    """At least ten columns are constant in the first batch, so their scale is initially unknown."""
    X, y = datasets.load_digits(return_X_y=True)
    order = np.random.default_rng(0).permutation(len(X))
    X, y = X[order] * 1000, y[order]
    assert np.sum(np.ptp(X[:32], axis=0) == 0) >= 10

    def score_incremental_fit(X, seed, **params):
        model = SpeedMLPClassifier(random_state=seed, **params)
        for start in list(range(0, 1280, 32)) * 5:
            model.partial_fit(X[start : start + 32], y[start : start + 32], classes=range(10))
        return model.score(X[1280:], y[1280:])

    X_scaled = (X - X.mean(axis=0)) / 8000
    running_score, prescaled_score = np.mean(
        [
            (score_incremental_fit(X, seed), score_incremental_fit(X_scaled, seed, scale=False))
            for seed in range(3)
        ],
        axis=0,
    )
    assert running_score > prescaled_score - 0.01


@pytest.mark.parametrize("scale", [1e-6, 1e6])
def test_partial_fit_on_single_rows_learns_targets_of_any_scale(scale):
    _, X, y = make_task("regression", 2000)
    model = SpeedMLPRegressor(random_state=0)
    for row, target in zip(X, scale * y, strict=True):
        model.partial_fit(row[None], target[None])
    assert model.score(X, scale * y) > 0.7
