"""Cross-fitted target encoding, and the gain that selects it."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from speedmlp._tabular.features.encoding_targets import EncodingTargets
from speedmlp._tabular.features.gain import has_gain
from speedmlp._tabular.features.target_encoding import (
    HOLDOUT_FOLD,
    N_FOLDS,
    SMOOTHING,
    fit_target_encoding,
)


def test_means_match_naive_computation_from_other_folds(rng):
    codes, folds = rng.integers(7, size=200), rng.integers(N_FOLDS + 1, size=200)
    values, weights = rng.normal(size=(2, 200)), rng.uniform(0, 2, 200)
    encoding = fit_target_encoding(codes, 8, folds, EncodingTargets(values, weights))
    is_used = (codes == codes[:, None]) & (folds != folds[:, None]) & (folds != HOLDOUT_FOLD)
    expected = (is_used * weights) @ values.T / (is_used @ weights + SMOOTHING)[:, None]
    assert_allclose(encoding.means.reshape(2, -1)[:, encoding.cell_indices], expected.T)
    assert not encoding.means[:, 7].any()


def test_counts_have_same_scale_in_training_and_prediction():
    codes, folds = np.repeat([0, 1], [100, 25]), np.arange(125) % N_FOLDS
    encoding = fit_target_encoding(codes, 2, folds, EncodingTargets(np.zeros((1, 125)), None))
    assert_allclose(encoding.counts, np.tile([[100], [25]], N_FOLDS + 1))


@pytest.mark.parametrize("n_categories", [5, 100, 1000])
def test_gain_separates_category_effects_from_noise(n_categories, rng):
    codes, folds = rng.integers(n_categories, size=3000), rng.integers(N_FOLDS, size=3000)
    noise = 10 + rng.normal(size=(40, 3000))
    assert np.mean([has_gain(codes, values, folds) for values in noise]) < 0.25
    assert has_gain(codes, noise[0] + codes % 2, folds)


def test_category_within_one_fold_has_no_gain():
    codes = np.arange(1000) % 50
    assert not has_gain(codes, 1.0 * codes, codes % N_FOLDS)
