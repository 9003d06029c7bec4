"""class_weight, which must agree with scikit-learn's compute_class_weight."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.utils.class_weight import compute_class_weight

from speedmlp import SpeedMLPClassifier, SpeedTabularClassifier
from tests.support.data import make_task

_, X, y = make_task("multiclass", 300)
LABELS = np.array(["a", "b", "c"])
parametrize_classifier = pytest.mark.parametrize(
    "estimator", [SpeedMLPClassifier, SpeedTabularClassifier]
)


@parametrize_classifier
@pytest.mark.parametrize("class_weight", ["balanced", {"b": 4}, {"a": 1, "b": 2, "c": 3, "d": 9}])
def test_class_weight_equals_library_weights(estimator, class_weight):
    sample_weight = np.array([8.0, 1, 2])[y]
    by_class = compute_class_weight(
        class_weight, classes=LABELS, y=LABELS[y], sample_weight=sample_weight
    )
    actual = estimator(1, class_weight=class_weight, random_state=0).fit(
        X, LABELS[y], sample_weight
    )
    expected = estimator(1, random_state=0).fit(X, LABELS[y], sample_weight * by_class[y])
    assert_array_equal(actual.predict_proba(X), expected.predict_proba(X))


@parametrize_classifier
def test_balanced_class_weight_ignores_class_of_zero_weight(estimator):
    labels = np.arange(3000) % 3
    model = estimator(class_weight="balanced", random_state=0)
    model.fit(np.ones((3000, 1)), labels, np.array([0, 1, 9])[labels])
    assert_allclose(model.predict_proba([[1]]), [[0, 0.5, 0.5]], atol=0.05)
    with pytest.raises(ValueError, match="at least one non-zero"):
        model.fit(X, y, np.zeros(len(y)))


def test_balanced_class_weight_balances_validation_data():
    model = SpeedMLPClassifier(class_weight="balanced", max_iter=1, random_state=0)
    model.fit(X, y, np.array([8.0, 1, 2])[y], X_val=X[:100], y_val=y[:100])
    recalls = [np.mean(model.predict(X[:100][y[:100] == label]) == label) for label in range(3)]
    assert model.validation_scores_[-1] == pytest.approx(np.mean(recalls))


def test_partial_fit_applies_class_weight_to_batch_without_some_classes():
    X_batch, y_batch = X[y > 0], y[y > 0]
    actual = SpeedMLPClassifier(class_weight={0: 2, 1: 4}, random_state=0)
    actual.partial_fit(X_batch, y_batch, classes=[0, 1, 2])
    expected = SpeedMLPClassifier(random_state=0)
    expected.partial_fit(X_batch, y_batch, np.where(y_batch == 1, 4, 1), classes=[0, 1, 2])
    assert_array_equal(actual.predict_proba(X), expected.predict_proba(X))


@parametrize_classifier
@pytest.mark.parametrize("weight", [1e-310, 1e307])
def test_extreme_weight_scale_is_rejected(estimator, weight):
    with pytest.raises(ValueError, match="largest sample_weight must be between"):
        estimator().fit(X, y, np.full(len(y), weight))
