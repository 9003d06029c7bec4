"""sample_weight and class_weight in the MLP estimators."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.datasets import make_classification
from sklearn.metrics import recall_score
from sklearn.utils.class_weight import compute_sample_weight

from speedmlp import SpeedMLPClassifier, SpeedMLPRegressor
from tests.support.data import (
    X_TEST,
    Y_TEST,
    make_imbalanced_classification,
    make_nonlinear_regression,
    make_task,
)
from tests.support.models import REFERENCE_PARAMS, assert_same_weights
from tests.support.serialization import round_trip_pickle

N_SAMPLES = 100_000
SKEWED_WEIGHTS = {
    "recency": 0.5 ** (np.arange(N_SAMPLES) / 1000),
    "kernel": np.exp(-np.r_[np.zeros(1000), np.linspace(100, 400, N_SAMPLES - 1000)]),
    "two_values": np.where(np.arange(N_SAMPLES) % 100, 1e-4, 1),
}


def test_balanced_class_weight_equals_sample_weight_and_raises_recall():
    X, y = make_imbalanced_classification(20_000, 0.7)
    balanced = SpeedMLPClassifier(class_weight="balanced", random_state=0).fit(X[::2], y[::2])
    weighted = SpeedMLPClassifier(random_state=0).fit(
        X[::2], y[::2], compute_sample_weight("balanced", y[::2])
    )
    unweighted = SpeedMLPClassifier(random_state=0).fit(X[::2], y[::2])
    assert_same_weights(balanced, weighted)
    assert (
        recall_score(y[1::2], balanced.predict(X[1::2]))
        > recall_score(y[1::2], unweighted.predict(X[1::2])) + 0.2
    )


@pytest.mark.parametrize("task", ["multiclass", "regression"])
def test_integer_weights_equal_repeated_rows(task):
    estimator, X, y = make_task(task)
    sample_weight = np.tile([2, 1, 0], 100)
    params = {
        "batch_size": 1000,
        "dtype": "float64",
        "presentation": "standard",
        "early_stopping": False,
        "max_iter": 30,
        "random_state": 0,
    }
    repeated = estimator(**params).fit(X.repeat(sample_weight, axis=0), y.repeat(sample_weight))
    X[sample_weight == 0] = 1e30
    assert_same_weights(estimator(**params).fit(X, y, sample_weight), repeated, atol=1e-7)


def test_zero_weight_batch_does_not_change_model():
    _, X, y = make_task("regression", 40)
    model = SpeedMLPRegressor(batch_size=20, max_iter=3, **REFERENCE_PARAMS)
    padded = round_trip_pickle(model).fit(X, y, np.repeat([0, 1], 20))
    assert_same_weights(padded, model.fit(X[20:], y[20:]))
    before = model.predict(X)
    assert_array_equal(model.partial_fit(X, y, np.zeros(40)).predict(X), before)


def test_tiny_weights_do_not_lower_accuracy():
    _, X, y = make_task("multiclass", 1000)
    assert SpeedMLPClassifier(random_state=0).fit(X, y, np.full(1000, 1e-8)).score(X, y) > 0.97


@pytest.mark.parametrize(("solver", "method"), [("lbfgs", "fit"), ("adam", "partial_fit")])
def test_zero_weight_outlier_is_ignored(solver, method):
    _, X, y = make_task("regression", 100)
    X[0] = 1e30
    models = [
        getattr(SpeedMLPRegressor(solver=solver, max_iter=3, random_state=0), method)(*arguments)
        for arguments in ((X, y, np.arange(100) > 0), (X[1:], y[1:]))
    ]
    assert_same_weights(*models, atol=1e-5)


@pytest.mark.parametrize("distribution", SKEWED_WEIGHTS)
def test_high_weight_rows_are_learned_among_low_weight_rows(distribution):
    X, y = make_nonlinear_regression(N_SAMPLES)
    model = SpeedMLPRegressor(random_state=0).fit(X, y, SKEWED_WEIGHTS[distribution])
    assert model.score(X_TEST, Y_TEST) > 0.95


@pytest.mark.parametrize("weight", [1e-60, 5e-7, 1e9])
@pytest.mark.parametrize(
    "params",
    [{}, {"solver": "lbfgs"}, {"solver": "rprop"}, {"solver": "sgd", "learning_rate": "constant"}],
    ids=str,
)
def test_weight_scale_does_not_lower_score(weight, params):
    unweighted_score, weighted_score = (
        SpeedMLPRegressor(random_state=0, **params)
        .fit(*make_nonlinear_regression(500), sample_weight)
        .score(X_TEST, Y_TEST)
        for sample_weight in (None, np.full(500, weight))
    )
    assert weighted_score > unweighted_score - 0.03


def test_class_weight_applies_with_batch_size_one():
    """Normalizing by the batch's own weight would cancel the weight of a single row."""
    X, y = make_classification(500, weights=[0.9], class_sep=0.5, random_state=0)
    unweighted, balanced = (
        SpeedMLPClassifier.classic(10, max_iter=5, class_weight=class_weight, random_state=0).fit(
            X, y
        )
        for class_weight in (None, "balanced")
    )
    assert balanced.predict_proba(X)[:, 1].mean() > 1.5 * unweighted.predict_proba(X)[:, 1].mean()


def test_weights_apply_in_single_row_partial_fit():
    model = SpeedMLPClassifier((), learning_rate_init=0.02, random_state=0)
    for label in [0, 1] * 400:
        model.partial_fit([[0]], [label], [1 + 8 * label], classes=[0, 1])
    assert model.predict_proba([[0]])[0, 1] == pytest.approx(0.9, abs=0.03)


def test_zero_weight_partial_fit_records_no_loss():
    X, y = make_nonlinear_regression(500)
    model = SpeedMLPRegressor(solver="sgd", learning_rate="adaptive").partial_fit(
        X, y, np.zeros(500)
    )
    assert model.loss_curve_ == [] and np.isnan(model.loss_)
    assert round_trip_pickle(model).settings_["validation_fraction"] == 0
    before = model.partial_fit(X, y).best_loss_
    assert model.partial_fit(X, y, np.zeros(500)).best_loss_ == before > 0
    assert len(model.loss_curve_) == 1


def test_class_weight_rejects_unknown_class():
    _, X, y = make_task("binary")
    with pytest.raises(ValueError, match=r"\[1\], are not in class_weight"):
        SpeedMLPClassifier(class_weight={0: 1, "1": 5}).fit(X, y)
