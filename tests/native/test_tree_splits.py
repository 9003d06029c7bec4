"""The search for regression tree splits, against the NumPy reference."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from speedmlp import reference
from speedmlp._native import core


@pytest.mark.parametrize(("min_gain", "max_splits"), [(1e-6, 20), (4, 20), (1e-6, 2), (1e9, 5)])
@pytest.mark.parametrize(("n_bins", "n_targets"), [(1, 1), (2, 1), (9, 1), (9, 3)])
def test_tree_splits_match_reference(n_bins, n_targets, min_gain, max_splits, rng):
    bins, sample_weight = np.arange(20) % n_bins, rng.uniform(0.5, 2, 20)
    y = rng.normal(size=(n_bins, n_targets))[bins] + rng.normal(size=(20, n_targets))
    totals = [np.bincount(bins + 1, sample_weight * column) for column in (1, *y.T)]
    gains = core.find_tree_splits(np.cumsum(totals, axis=1).T.copy(), min_gain, max_splits)
    expected = reference.find_tree_splits(bins, y, sample_weight, min_gain, max_splits)
    assert {b: gains[b] for b in np.flatnonzero(gains)} == pytest.approx(expected)


def test_tree_splits_ignore_empty_bins():
    totals = np.cumsum([[0, 0], [0, 0], [2, 0], [0, 0], [2, 6], [0, 0]], axis=0, dtype=float)
    assert_allclose(core.find_tree_splits(totals, 0, 5), [0, 0, 9, 0, 0])
