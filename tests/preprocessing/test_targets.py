"""Encoding and scaling of classification and regression targets."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from speedmlp._input.batch import Batch
from speedmlp._links import IDENTITY, LOG
from speedmlp._preprocessing.target_outliers import clip_first_targets
from speedmlp._preprocessing.targets import ClassificationTarget, RegressionTarget


def fit_target(X, y, is_robust=False, link=IDENTITY):
    return RegressionTarget(1, link).fit(Batch(X, y[:, None], None), is_robust)


def test_classification_target_encodes_sorted_class_indices():
    labels = np.array(["b", "c", "a", "b"])
    target = ClassificationTarget.from_labels(labels)
    assert_array_equal(target.encode(labels), [[1], [2], [0], [1]])
    with pytest.raises(ValueError, match="such as d"):
        target.encode(np.array(["a", "d"]))


def test_binary_target_keeps_small_probability_of_either_class():
    target, logits = ClassificationTarget.from_labels(np.arange(2)), np.array([[-50.0], [50]])
    assert target.n_outputs == 1
    assert_allclose(target.predict_proba(logits), [[1, np.exp(-50)], [np.exp(-50), 1]])
    assert_array_equal(target.predict_class_indices(logits), [0, 1])


def test_regression_target_scaling_depends_on_link(rng):
    X, y = rng.normal(size=(100, 1)), rng.exponential(5, 100)
    assert_allclose(fit_target(X, y).scaling, [[y.mean()], [1 / y.std()]])
    assert_allclose(fit_target(X, y, link=LOG).scaling, [[0], [1 / y.mean()]])


@pytest.mark.parametrize("fraction", [0.002, 0.3])
@pytest.mark.parametrize("is_predictable", [False, True])
def test_robust_scale_excludes_only_unpredictable_outliers(is_predictable, fraction, rng):
    X, y = rng.normal(size=(4000, 1)), rng.normal(size=4000)
    order = np.argsort(X[:, 0]) if is_predictable else np.arange(4000)
    y[order[: int(4000 * fraction)]] = 1e6
    scale = 1 / fit_target(X, y, is_robust=True).scaling.factor[0]
    assert scale == pytest.approx(y.std()) if is_predictable else scale < 5


def test_robust_scale_excludes_continuous_tail_of_noise(rng):
    X, y = rng.normal(size=(4000, 1)), rng.standard_cauchy(4000)
    assert 1 / fit_target(X, y, is_robust=True).scaling.factor[0] < 5


def test_clip_first_targets_changes_only_isolated_value(rng):
    y = np.r_[-9999, rng.lognormal(0, 2, 199)][:, None]
    clipped = clip_first_targets(y, None)
    assert -100 < clipped[0, 0] < 0
    assert_array_equal(clipped[1:], y[1:])


@pytest.mark.parametrize("clip", [False, True])
def test_partial_fit_clips_isolated_target_on_request(clip, rng):
    y = rng.normal(size=500)
    target, clipped = fit_target(y[:, None], y).partial_fit(np.array([[1.0], [1e9]]), None, clip)
    assert clipped[0, 0] == 1
    assert (clipped[1, 0] < 50) == clip
    assert_allclose(target.statistics.mean, np.r_[y, clipped[:, 0]].mean())


def test_partial_fit_stops_clipping_large_target_that_recurs(rng):
    y = rng.normal(size=500)
    target = fit_target(y[:, None], y)
    for _ in range(8):
        target, clipped = target.partial_fit(np.array([[1e4]]), None, clip=True)
    assert clipped[0, 0] == 1e4
