"""ColumnStatistics and the robust scale, computed at once and over several batches."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from speedmlp._preprocessing.robust_scale import HUBER_THRESHOLD, RobustScale
from speedmlp._preprocessing.statistics import compute_column_statistics, has_range_doubled


def fit_robust_scale(X, bounds=None):
    return RobustScale.fit(X, None, bounds, np.arange(X.shape[1]))


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("n_batches", [1, 4])
def test_statistics_match_numpy_on_clipped_weighted_rows(n_batches, container, rng):
    X = rng.normal(size=(200, 2)) * (rng.random((200, 2)) < 0.5)
    weights, bounds, statistics = (
        rng.integers(3, size=200) * 0.5,
        np.array([[-1, -9], [1.0, 9]]),
        None,
    )
    for rows in np.split(np.arange(200), n_batches):
        statistics = compute_column_statistics(
            container(X[rows]), weights[rows], statistics, bounds
        )
    X = X.clip(*bounds)
    mean = np.average(X, 0, weights)
    assert_allclose(statistics.mean, mean)
    assert_allclose(statistics.variance, np.average((X - mean) ** 2, 0, weights))
    assert_allclose(statistics.extrema, np.quantile(X[weights > 0], [0, 1], axis=0))
    assert_allclose(statistics.nonzero_fraction, np.average(X != 0, 0, weights))


def test_variance_is_accurate_beside_large_offset(rng):
    values = rng.integers(100, size=(500, 1))
    assert_allclose(compute_column_statistics(1.7e15 + values, None).variance, values.var())


def test_downweight_equals_lower_sample_weights(rng):
    X = rng.normal(size=(100, 3))
    previous = compute_column_statistics(X[:50], None).downweight(0.2)
    actual = compute_column_statistics(X[50:], None, previous)
    expected = compute_column_statistics(X, np.repeat([0.2, 1], 50))
    assert_allclose([actual.mean, actual.variance], [expected.mean, expected.variance])


def test_statistics_classify_constant_and_indicator_columns(rng):
    a, b = rng.uniform(10, 100, (2, 500))
    X = np.c_[a * 1.2 / a, a + b - a - b, 3.0 * (a > 50), 1 + (a > 50), 1e-9 * a, 1.7e9 + (a > 50)]
    statistics = compute_column_statistics(X, None)
    assert_array_equal(statistics.is_constant, [1, 1, 0, 0, 0, 0])
    assert_array_equal(statistics.is_indicator[2:], [1, 0, 0, 0])


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
def test_statistics_reject_infinity_that_bounds_would_hide(container):
    X, bounds = container([[1, 2], [3, np.inf]]), np.array([[0.0, 0], [9, 9]])
    with pytest.raises(ValueError, match="infinity in column 1"):
        compute_column_statistics(X, None, bounds=bounds)


@pytest.mark.parametrize(("value", "expected"), [(1.9, False), (2.1, True)])
def test_has_range_doubled_compares_ranges(value, expected):
    old = compute_column_statistics(np.array([[0.0], [1]]), None)
    assert (
        has_range_doubled(old, compute_column_statistics(np.array([[value]]), None, old))
        == expected
    )


def test_robust_scale_solves_huber_equation(rng):
    X = np.c_[rng.lognormal(0, 3, 500), rng.normal(size=500), rng.random(500) < 0.01]
    estimate = fit_robust_scale(X)
    squares = np.minimum(np.abs(X - estimate.median), HUBER_THRESHOLD * estimate.scale) ** 2
    assert_allclose(estimate.scale**2, np.mean(squares, axis=0, where=squares > 0))
    assert estimate.scale[0] < X[:, 0].std() / 5
    assert_allclose(estimate.scale[1:], 1, rtol=0.1)


def test_robust_scale_ignores_clipped_values(rng):
    X = np.r_[rng.normal(size=400), np.full(100, 9999)][:, None]
    assert_allclose(fit_robust_scale(X, np.array([[-np.inf], [500]])).scale, 1, rtol=0.15)


def test_robust_scale_of_small_batches_approaches_that_of_all_rows(rng):
    X = np.c_[rng.lognormal(0, 2, 3200), np.r_[np.zeros(32), rng.normal(size=3168)]]
    estimate = fit_robust_scale(X[:32])
    assert estimate.scale[1] == np.inf
    for n_batches, batch in enumerate(np.split(X, 100)[1:], start=2):
        estimate = estimate.update(batch, None, None, 1 / n_batches)
    assert_allclose(np.log2(estimate.scale / fit_robust_scale(X).scale), 0, atol=1)
