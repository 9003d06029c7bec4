"""Classes that were oversampled with near-duplicates."""

import numpy as np
import pytest
from scipy.spatial import KDTree
from sklearn.metrics import log_loss

from speedmlp import SpeedTabularClassifier
from speedmlp._tabular.oversampling import compute_margin_variance, find_oversampled_classes
from tests.support.tables import fit_tabular


def interpolate_neighbors(points, n_rows, rng):
    starts = points[rng.integers(len(points), size=n_rows)]
    ends = points[KDTree(points).query(starts, 5)[1][np.arange(n_rows), rng.integers(1, 5, n_rows)]]
    return starts + rng.random((n_rows, 1)) * (ends - starts)


def jitter_copies(points, n_rows, rng):
    return rng.normal(points[rng.integers(len(points), size=n_rows)], 0.1)


@pytest.mark.parametrize("oversample", [interpolate_neighbors, jitter_copies])
def test_oversampled_classifier_is_not_overconfident(oversample, rng):
    X = rng.normal(size=(7500, 12))
    y = rng.logistic(size=7500) < 1.4 * X[:, 0] - 4
    negatives, positives = X[:1500][~y[:1500]], X[:1500][y[:1500]]
    X_train = np.r_[negatives, oversample(positives, len(negatives), rng)]
    y_train = np.arange(len(X_train)) >= len(negatives)
    model = fit_tabular(X_train, y_train, SpeedTabularClassifier, n_members=4)
    assert log_loss(y[1500:], model.predict_proba(X[1500:])) < 0.28


@pytest.mark.parametrize("oversample", [interpolate_neighbors, jitter_copies])
def test_only_oversampled_classes_are_found(oversample, rng):
    classes = [rng.normal(size=(600, 8)), rng.normal(5, 0.01, (900, 8))]
    classes += [oversample(rng.normal(size=(n_rows, 8)), 600, rng) for n_rows in (30, 60)]
    classes.append(rng.normal(size=(200, 8)).repeat(3, axis=0))
    labels = np.repeat(range(5), list(map(len, classes)))
    found = find_oversampled_classes(np.vstack(classes), np.arange(3300), labels, list(range(8)))
    assert found.tolist() == [2, 3]


def test_margin_variance_counts_only_oversampled_classes():
    member_logits = np.array([[[5, 1, -9], [-9, 1, 5]], [[7, 1, -20], [-20, 1, 9]]], float)
    assert compute_margin_variance(member_logits, np.array([True, False, False])) == 1
    assert compute_margin_variance(member_logits, np.array([False, True, False])) == 5
