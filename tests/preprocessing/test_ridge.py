"""Bayesian ridge regression from sufficient statistics."""

import numpy as np
from numpy.testing import assert_allclose, assert_array_equal

from speedmlp._preprocessing.ridge import RidgeProblem, find_unique_rows


def solve_ridge(X, y, sample_weight=None):
    weights = np.ones(len(X)) if sample_weight is None else sample_weight
    return RidgeProblem.from_samples(X, y, weights).solve()


def test_find_unique_rows_reconstructs_matrix(rng):
    matrix = rng.integers(2, size=(50, 2)).astype(float)
    first_indices, inverse = find_unique_rows(matrix)
    assert len(first_indices) == 4
    assert_array_equal(matrix[first_indices][inverse], matrix)


def test_ridge_recovers_coefficients_of_noise_free_targets(rng):
    X, coefs = rng.normal(3, 1, (30, 5)), rng.normal(size=(5, 2))
    assert_allclose(solve_ridge(X, X @ coefs + 7), coefs, atol=1e-4)


def test_ridge_shrinks_coefficients_of_noise(rng):
    X, y = rng.normal(size=(40, 30)), rng.normal(size=(40, 1))
    assert np.linalg.norm(solve_ridge(X, y)) < np.linalg.norm(np.linalg.lstsq(X, y)[0]) / 3


def test_ridge_treats_duplicates_as_weights(rng):
    X, y, counts = rng.normal(size=(20, 8)), rng.normal(size=(20, 1)), rng.integers(4, size=20)
    repeated = X.repeat(counts, axis=0), y.repeat(counts, axis=0)
    assert_allclose(solve_ridge(*repeated), solve_ridge(X, y, counts.astype(float)))


def test_ridge_gives_zero_coefficients_for_constant_inputs_or_target(rng):
    X, y = rng.normal(size=(16, 3)), rng.normal(size=(16, 1))
    assert_allclose(solve_ridge(0 * X, y), 0)
    assert_allclose(solve_ridge(X, 0 * y), 0)
