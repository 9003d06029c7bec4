"""Conformal limits from calibration scores."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from speedmlp._conformal import (
    ConformalCalibration,
    compute_score_limits,
    estimate_independent_count,
)


def compute_limits(scores, coverage, sample_weight=None):
    """Return the limits of one output, from `scores` of shape (n_samples[, n_versions])."""
    weights = np.ones(len(scores)) if sample_weight is None else sample_weight
    calibration = ConformalCalibration(scores.reshape(len(scores), -1, 1), weights, len(scores))
    return compute_score_limits(calibration, coverage)[:, 0]


@pytest.mark.parametrize(
    ("n_samples", "coverage", "expected"),
    [(19, 0.9, [1, 19]), (99, 0.9, [5, 95]), (7, 0.5, [2, 6])],
)
def test_limits_are_finite_sample_order_statistics(n_samples, coverage, expected, rng):
    assert_array_equal(compute_limits(1.0 + rng.permutation(n_samples), coverage), expected)


def test_limits_cover_exchangeable_score(rng):
    is_covered = []
    for scores in rng.exponential(size=(2000, 20)):
        low, high = compute_limits(scores[1:], 0.8)
        is_covered.append(low <= scores[0] <= high)
    assert np.mean(is_covered) == pytest.approx(0.8, abs=0.025)


def test_each_tail_takes_most_conservative_version():
    scores = np.arange(1.0, 100)
    assert_array_equal(compute_limits(np.c_[scores, scores + 10], 0.9), [5, 105])


def test_limits_follow_sample_weights():
    scores = np.arange(1000.0)
    assert compute_limits(scores, 0.9, 1.0 * (scores < 500)) == pytest.approx([25, 475], abs=2)


def test_too_few_samples_are_rejected():
    with pytest.raises(ValueError, match=r"at least 19 calibration samples; .* size is 18"):
        compute_limits(np.arange(18.0), 0.9)


def test_group_of_equal_signs_counts_as_one_sample():
    groups, weights = np.arange(100) // 10, np.ones(100)
    correlated, alternating = ((-1.0) ** ids[:, None] for ids in (groups, np.arange(100)))
    assert estimate_independent_count(correlated, weights, groups) == pytest.approx(10)
    assert estimate_independent_count(alternating, weights, groups) == pytest.approx(100)
    assert estimate_independent_count(correlated, weights, None) == pytest.approx(100)
