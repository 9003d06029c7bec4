"""The input_gradients, hidden_activations and hard_samples methods."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from speedmlp import SpeedMLPClassifier
from tests.support.data import TASKS, make_task
from tests.support.models import to_reference_network


@pytest.mark.parametrize("activation", ["identity", "logistic", "tanh", "relu"])
@pytest.mark.parametrize(
    ("task", "params"), [*((task, {}) for task in TASKS), ("regression", {"loss": "poisson"})]
)
def test_input_gradients_match_finite_differences(task, params, activation):
    estimator, X, y = make_task(task)
    X = 50 * X + 1000
    model = estimator((8, 5), activation, max_iter=5, random_state=0, **params).fit(X, y)
    predict_raw = getattr(model, "decision_function", model.predict)
    differences = [
        (predict_raw(X[:9] + step) - predict_raw(X[:9] - step)) / 2e-4 for step in 1e-4 * np.eye(6)
    ]
    assert_allclose(model.input_gradients(X[:9]), np.stack(differences, axis=-1), atol=1e-8)


def test_input_gradients_reject_nan_for_linear_model():
    """A linear model's gradient is independent of X, so NaN does not propagate to it."""
    estimator, X, y = make_task("regression")
    with pytest.raises(ValueError, match="contains NaN"):
        estimator((), random_state=0).fit(X, y).input_gradients(np.nan * X[:1])


@pytest.mark.parametrize("rule", ["auto", "standard"])
def test_hard_samples_rank_mislabeled_rows_first(rule):
    _, X, y = make_task("multiclass", 8000)
    mislabeled = np.arange(0, 8000, 100)
    y[mislabeled] = (y[mislabeled] + 1) % 3
    sample_indices, errors = (
        SpeedMLPClassifier(presentation=rule, random_state=0).fit(X, y).hard_samples(80)
    )
    assert np.isin(sample_indices, mislabeled).mean() > 0.85
    assert np.all(np.diff(errors) <= 0)


def test_hard_samples_include_validation_rows():
    _, X, y = make_task("binary", 4000)
    mislabeled = np.flatnonzero(np.abs(X).max(axis=1) > 2.9)
    y[mislabeled] ^= 1
    model = SpeedMLPClassifier((), early_stopping=True, validation_fraction=0.5, random_state=0)
    sample_indices, errors = model.fit(X, y).hard_samples()
    assert errors.min() > 0
    assert np.isin(sample_indices[: len(mislabeled)], mislabeled).mean() > 0.7


def test_hidden_activations_match_reference_without_transform_method():
    _, X, y = make_task("binary")
    model = SpeedMLPClassifier((7, 4), "tanh", max_iter=3).fit(X, y)
    inputs, _ = to_reference_network(model).forward(X)
    assert_allclose(model.hidden_activations(X), inputs[2], atol=1e-12)
    assert_allclose(model.hidden_activations(X, layer=0), inputs[1], atol=1e-12)
    assert not hasattr(model, "transform")
