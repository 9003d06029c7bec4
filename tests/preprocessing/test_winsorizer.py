"""The gap test, and the clip bounds that the Winsorizer derives from it."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse

from speedmlp._input.batch import Batch
from speedmlp._preprocessing.gaps import find_gaps
from speedmlp._preprocessing.scaler import InputScaler
from speedmlp._preprocessing.statistics import compute_column_statistics
from speedmlp._preprocessing.winsorizer import Winsorizer
from tests.support.data import HEAVY_TAILS


def make_batch(values, y=None, sample_weight=None, container=np.asarray):
    y = np.zeros(len(values)) if y is None else y.astype(float)
    return Batch(container(values[:, None]), y[:, None], sample_weight)


def fit_winsorizer(*args, is_classification=True, **kwargs):
    batch = make_batch(*args, **kwargs)
    statistics = compute_column_statistics(batch.X, batch.sample_weight)
    return Winsorizer.fit(batch, statistics, is_classification)


def fit_bounds_incrementally(values, y=None, batch_size=100):
    """Return the bounds after consecutive batches. InputScaler supplies the running statistics."""
    y = np.zeros(len(values)) if y is None else y
    first, *others = np.split(np.arange(len(y)), len(y) // batch_size)
    scaler = InputScaler.fit(make_batch(values[first], y[first]), True, True)
    for rows in others:
        scaler = scaler.partial_fit(make_batch(values[rows], y[rows]), True, None)
    return scaler.bounds


def make_cluster(rng, fraction, n_rows=5000):
    """Return normal values of which a `fraction` are in a distant cluster, and the two signals."""
    inner, outer = rng.normal(size=n_rows), rng.uniform(-1, 1, n_rows)
    is_distant = rng.random(n_rows) < fraction
    is_distant[:100] = False
    return np.where(is_distant, 3000 + 2000 * outer, inner), inner * ~is_distant, outer * is_distant


@pytest.mark.parametrize("n_rows", [200, 5000])
@pytest.mark.parametrize("tail", HEAVY_TAILS)
def test_find_gaps_rarely_finds_gap_in_continuous_tail(tail, n_rows, rng):
    samples = HEAVY_TAILS[tail](rng, (200, n_rows))
    has_gap = [any(find_gaps(values, np.array([values.min(), values.max()]))) for values in samples]
    assert sum(has_gap) <= 3


def test_find_gaps_lists_nested_gaps_from_innermost(rng):
    values = np.r_[rng.normal(size=500), np.repeat([999, 999_999], 20)]
    lower, upper = find_gaps(values, np.array([-1e9, 999_999]))
    assert [gap.nearest_outlier for gap in lower + upper] == pytest.approx([-1e9, 999, 999_999])


@pytest.mark.parametrize("values", [[7, 7, 7], [0, 0, 1e9], [1, 1000]])
def test_find_gaps_ignores_column_of_at_most_two_values(values):
    assert find_gaps(np.array(values, float), np.array([min(values), max(values)])) == [[], []]


@pytest.mark.parametrize("tail", HEAVY_TAILS)
def test_winsorizer_does_not_clip_continuous_tail(tail, rng):
    values = HEAVY_TAILS[tail](rng, 100_000)
    assert fit_winsorizer(values).bounds is None
    assert fit_bounds_incrementally(values[:10_000]) is None


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("n_sentinels", [1, 40, 600, 1200])
@pytest.mark.parametrize("tail", ["lognormal_3", "pareto", "counts"])
def test_winsorizer_clips_only_sentinel_beside_heavy_tail(tail, n_sentinels, container, rng):
    values = HEAVY_TAILS[tail](rng, 2000)
    values[:n_sentinels] = -9999
    bounds = fit_winsorizer(values, container=container).bounds
    assert -9999 < bounds[0, 0] < values[n_sentinels:].min()
    assert bounds[1, 0] == np.inf


def test_winsorizer_clips_outlier_that_subsample_misses(rng):
    values = rng.normal(size=600_000)
    values[123_456] = 1e6
    assert 4 < fit_winsorizer(values).bounds[1, 0] < 10


@pytest.mark.parametrize(("weight", "is_clipped"), [(0, False), (1e-6, True)])
def test_winsorizer_counts_outlier_unless_its_weight_is_zero(weight, is_clipped, rng):
    values, sample_weight = np.r_[1e6, rng.normal(size=999)], np.r_[weight, np.ones(999)]
    assert (fit_winsorizer(values, None, sample_weight).bounds is not None) == is_clipped


@pytest.mark.parametrize(
    ("fraction", "effect", "is_valid"), [(0.02, 0, False), (0.02, 1, True), (0.1, 0, True)]
)
def test_winsorizer_keeps_cluster_that_is_large_or_predictive(fraction, effect, is_valid, rng):
    values, inner, outer = make_cluster(rng, fraction)
    winsorizer = fit_winsorizer(values, inner + effect * np.sin(4 * outer))
    assert (winsorizer.bounds is None) == is_valid
    assert winsorizer.cluster_columns == ((0,) if is_valid else ())


def test_winsorizer_keeps_outlier_whose_regression_target_is_as_extreme(rng):
    values = np.r_[1e4, rng.normal(size=999)]
    assert fit_winsorizer(values, 2 * values, is_classification=False).bounds is None


@pytest.mark.parametrize(("effect", "is_valid"), [(0, False), (20, True)])
def test_partial_fit_removes_bound_of_cluster_that_explains_target(effect, is_valid, rng):
    values, inner, outer = make_cluster(rng, 0.02)
    assert (fit_bounds_incrementally(values, inner + effect * outer) is None) == is_valid


@pytest.mark.parametrize(("spread", "is_valid"), [(0, False), (10, True)])
def test_partial_fit_follows_new_regime_but_not_repeated_sentinel(spread, is_valid, rng):
    values = np.r_[rng.normal(size=1000), rng.normal(999, spread, 200)]
    assert (fit_bounds_incrementally(values) is None) == is_valid


def test_partial_fit_removes_bound_when_values_fill_gap(rng):
    values = np.r_[rng.normal(size=999), 300, rng.normal(size=96), 10, 30, 100, 200]
    assert fit_bounds_incrementally(values[:1000]) is not None
    assert fit_bounds_incrementally(values) is None


def test_partial_fit_keeps_bound_that_user_has_set(rng):
    bounds, batch = np.array([[-np.inf], [2.5]]), make_batch(rng.normal(size=1000))
    assert_array_equal(Winsorizer(bounds).partial_fit(batch, None, None).bounds, bounds)


@pytest.mark.parametrize("n_rows", [10, 30])
def test_find_gaps_rarely_finds_gap_in_small_sample_with_duplicates(n_rows, rng):
    samples = [rng.random(n_rows).repeat(rng.integers(1, 5, n_rows)) for _ in range(200)]
    assert sum(any(find_gaps(values, np.quantile(values, [0, 1]))) for values in samples) <= 1
