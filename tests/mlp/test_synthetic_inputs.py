"""Synthetic rows drawn from column statistics."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from speedmlp._mlp.replay import N_LABEL_DRAWS, draw_class_counts
from speedmlp._mlp.synthetic_inputs import draw_inputs
from speedmlp._preprocessing.statistics import compute_column_statistics

N_ROWS = 8192


@pytest.fixture
def X(rng):
    """Normal, skewed, binary, zero-inflated, timestamp and constant columns."""
    normal = rng.normal(size=(N_ROWS, 4))
    skewed, zero_inflated = np.exp(normal[:, 1]), normal[:, 3] * (rng.random(N_ROWS) < 0.1)
    timestamps = rng.uniform(1.7e9, 1.7e9 + 1000, N_ROWS)
    return np.c_[normal[:, 0], skewed, normal[:, 2] > 1, zero_inflated, timestamps, [7] * N_ROWS]


def test_draw_inputs_matches_column_moments(X, rng):
    statistics = compute_column_statistics(X, None)
    drawn = draw_inputs(statistics, np.zeros_like(X), np.ones(N_ROWS), rng)
    assert np.all(np.abs(drawn.mean(axis=0) - X.mean(axis=0)) <= 0.05 * X.std(axis=0))
    assert_allclose(drawn.std(axis=0), X.std(axis=0), rtol=0.1)
    assert_allclose((drawn != 0).mean(axis=0), (X != 0).mean(axis=0), atol=0.02)
    assert_allclose(drawn[:, 2], drawn[:, 2].round(), atol=1e-3)


def test_draw_inputs_clips_templates_to_extrema(X, rng):
    statistics = compute_column_statistics(X, None)
    drawn = draw_inputs(statistics, 2 * X, np.zeros(N_ROWS), rng)
    assert_array_equal(drawn, (2 * X).clip(*statistics.extrema))


def test_draw_inputs_is_same_for_sparse_templates(X):
    statistics, fractions = compute_column_statistics(X, None), np.linspace(0, 1, N_ROWS)
    dense, csr = (
        draw_inputs(statistics, templates, fractions, np.random.default_rng(0))
        for templates in (X, sparse.csr_array(X))
    )
    assert_allclose(csr.toarray(), dense, atol=1e-12)


def test_draw_class_counts_is_unbiased(rng):
    probabilities = np.array([0.7, 0.27, 0.03])
    counts = draw_class_counts(np.tile(probabilities, (10_000, 1)), rng)
    assert_array_equal(counts.sum(axis=1), N_LABEL_DRAWS)
    assert_allclose(counts.mean(axis=0) / N_LABEL_DRAWS, probabilities, atol=0.002)
