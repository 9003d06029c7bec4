"""InputScaler: the scaling of each type of column, leverage weights and extrapolation limits."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from speedmlp._input.batch import Batch
from speedmlp._preprocessing.clipping import clip_and_center_sparse
from speedmlp._preprocessing.scaler import MAX_LEVERAGE, InputScaler, convert_leverages_to_weights


def make_batch(X):
    return Batch(X, np.zeros((X.shape[0], 1), np.uint8), None)


def fit_scaler(X, scale=True):
    return InputScaler.fit(make_batch(X), scale, is_classification=True)


def test_scaler_standardizes_light_tailed_columns(rng):
    X = rng.normal([5, -1e9], [1e-3, 40], (1000, 2))
    scaler = fit_scaler(X)
    assert_allclose(scaler.scaling, [X.mean(axis=0), 1 / X.std(axis=0)])
    assert scaler.row_norm == pytest.approx(2**0.5)
    assert scaler.bounds is None
    assert scaler.heavy_tailed_columns == ()


def test_scaler_neither_scales_nor_clips_if_disabled(rng):
    scaler = fit_scaler(np.r_[-9999, rng.normal(size=999)][:, None], scale=False)
    assert scaler.scaling is None
    assert scaler.bounds is None


def test_scaler_does_not_inflate_rare_indicator():
    assert_allclose(fit_scaler(np.r_[5.0, np.zeros(999)][:, None]).scaling.factor, 2 / 5, rtol=0.01)


def test_scaler_centers_only_frequently_nonzero_columns_of_sparse_matrix(rng):
    X = np.c_[rng.normal(2000, 10, 1000), rng.random(1000) < 0.1]
    assert_allclose(fit_scaler(sparse.csr_array(X)).scaling.offset, [X[:, 0].mean(), 0])


def test_scaler_shares_scale_between_normalized_sparse_columns(rng):
    X = sparse.random_array((500, 300), density=0.02, format="csr", rng=rng)
    scaler = fit_scaler(X)
    assert scaler.is_high_dimensional_sparse
    assert scaler.nonzero_offset is None
    assert np.median(scaler.scaling.factor) == pytest.approx(1 / X.max())


@pytest.mark.parametrize("n_batches", [1, 50])
def test_scaler_statistics_describe_clipped_rows(n_batches, rng):
    X = rng.normal(size=(5000, 2))
    X[4990, 0] = -9999
    first, *others = np.split(X, n_batches)
    scaler = fit_scaler(first)
    for batch in others:
        scaler = scaler.partial_fit(make_batch(batch), True, None)
    clipped, statistics = X.clip(*scaler.bounds), scaler.statistics
    assert -10 < clipped.min() < -4
    assert_allclose([statistics.mean, statistics.std], [clipped.mean(axis=0), clipped.std(axis=0)])
    assert_allclose(statistics.extrema, [clipped.min(axis=0), clipped.max(axis=0)])


@pytest.mark.parametrize("n_batches", [1, 200])
def test_scaler_limits_scale_of_heavy_tail(n_batches, rng):
    X = np.c_[rng.lognormal(0, 3, 20_000), rng.normal(size=20_000)]
    first, *others = np.split(X, n_batches)
    scaler = fit_scaler(first)
    for batch in others:
        scaler = scaler.partial_fit(make_batch(batch), True, None)
    assert scaler.heavy_tailed_columns == (0,)
    assert 1 / scaler.scaling.factor[0] < X[:, 0].std() / 5


def test_partial_fit_keeps_scaling_until_weight_has_grown(rng):
    X = rng.normal(size=(1000, 2))
    scaler = fit_scaler(X)
    assert scaler.partial_fit(make_batch(X[:5]), True, None).scaling is scaler.scaling
    assert scaler.partial_fit(make_batch(X[:50]), True, None).scaling is not scaler.scaling
    assert scaler.statistics.total_weight == 1000


def test_leverage_weights_bound_weighted_scaled_values(rng):
    X = rng.lognormal(0, 3, (5000, 2))
    X[0, 0] = -9999
    scaler = fit_scaler(X)
    weights = convert_leverages_to_weights(scaler.compute_leverages(X))
    leverages = np.abs(scaler.scaling.transform(X.clip(*scaler.bounds))).max(axis=1)
    assert_allclose(weights * leverages, np.minimum(leverages, MAX_LEVERAGE))
    assert 0.95 < np.mean(weights == 1) < 1
    assert_allclose(scaler.compute_leverages(sparse.csr_array(X)), leverages)
    centered = clip_and_center_sparse(sparse.csr_array(X), scaler.bounds, scaler.nonzero_offset)
    assert_allclose(scaler.compute_leverages(centered, is_centered=True), leverages)


def test_regression_scaler_limits_extrapolation_unless_target_is_linear(rng):
    X = rng.lognormal(0, 1.5, (2000, 3))
    y = X[:, :1] + np.log(X[:, 1:2]) + rng.normal(size=(2000, 1))
    bounds = InputScaler.fit(Batch(X, y, None), True, is_classification=False).bounds
    assert_allclose(bounds, [[-np.inf] * 3, [np.inf, *X[:, 1:].max(axis=0)]])


@pytest.mark.parametrize(("is_partial_fit", "expected"), [(False, [1, 0, 0]), (True, [1, 1, 0])])
def test_find_unknown_scales_marks_columns_that_have_hardly_varied(is_partial_fit, expected, rng):
    X = np.c_[np.full(32, 7), np.arange(32) == 0, rng.normal(size=32)]
    assert_array_equal(fit_scaler(X).find_unknown_scales(is_partial_fit), expected)


def test_frequent_tfidf_columns_keep_the_shared_scale(rng):
    density = np.r_[np.full(5, 0.6), np.full(495, 0.01)]
    X = rng.uniform(0.2, 0.9, (2000, 500)) * (rng.random((2000, 500)) < density)
    X[:, :5] *= 0.05  # a frequent word has a low inverse document frequency
    scaler = fit_scaler(sparse.csr_array(X))
    assert_allclose(scaler.scaling.factor, 1 / X.max())
    assert scaler.heavy_tailed_columns == ()
