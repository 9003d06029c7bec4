"""Prediction intervals and the members' standard deviation."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import spearmanr
from sklearn.base import clone

from speedmlp import SpeedTabularRegressor
from tests.support.data import make_heteroscedastic_regression
from tests.support.serialization import round_trip_pickle
from tests.support.tables import fit_tabular

X_TEST, Y_TEST = make_heteroscedastic_regression(10_000, 1)


def is_covered(intervals, y):
    return (intervals[..., 0] <= y) & (y <= intervals[..., 1])


@pytest.fixture(scope="module")
def model():
    return fit_tabular(*make_heteroscedastic_regression(10_000), n_members=2)


@pytest.mark.parametrize("coverage", [0.5, 0.9, 0.98])
def test_predict_interval_attains_requested_coverage(model, coverage):
    fraction = is_covered(model.predict_interval(X_TEST, coverage), Y_TEST).mean()
    assert fraction == pytest.approx(coverage, abs=3 * (coverage * (1 - coverage) / 1000) ** 0.5)


def test_predict_interval_widens_with_noise(model):
    intervals, is_noisy = model.predict_interval(X_TEST), X_TEST[:, 1] > 0
    assert (
        np.ptp(intervals[is_noisy], axis=1).mean() > 3 * np.ptp(intervals[~is_noisy], axis=1).mean()
    )
    assert 0.84 < is_covered(intervals, Y_TEST)[is_noisy].mean() < 0.94


def test_predict_interval_survives_pickling(model):
    restored = round_trip_pickle(model)
    assert_array_equal(restored.predict_interval(X_TEST), model.predict_interval(X_TEST))


@pytest.mark.parametrize("loss", ["squared_error", "poisson", "absolute_error"])
def test_predict_interval_covers_skewed_positive_targets(loss):
    X, y = make_heteroscedastic_regression(5000)
    targets, test_targets = (np.c_[np.exp(v / 3), 1e6 * np.exp(-v / 4)] for v in (y, Y_TEST))
    intervals = fit_tabular(X, targets, loss=loss).predict_interval(X_TEST)
    assert intervals.shape == (len(X_TEST), 2, 2)
    assert intervals.min() >= 0
    assert_allclose(is_covered(intervals, test_targets).mean(axis=0), 0.9, atol=0.04)


def test_predict_interval_is_calibrated_on_X_val(rng):
    X_val, y_val = make_heteroscedastic_regression(2000, 2)
    model = SpeedTabularRegressor(1, random_state=0)
    model.fit(
        *make_heteroscedastic_regression(2000), X_val=X_val, y_val=y_val + rng.normal(size=2000)
    )
    fraction = is_covered(model.predict_interval(X_TEST), Y_TEST + rng.normal(size=10_000)).mean()
    assert fraction == pytest.approx(0.9, abs=0.03)


@pytest.mark.parametrize(("n_rows", "coverage", "n_required"), [(30, 0.9, 19), (300, 0.99, 199)])
def test_predict_interval_error_states_required_sample_count(n_rows, coverage, n_required):
    with pytest.raises(ValueError, match=f"at least {n_required} calibration samples"):
        fit_tabular(*make_heteroscedastic_regression(n_rows)).predict_interval(X_TEST, coverage)


@pytest.mark.parametrize("coverage", [0, 1, 90, "high"])
def test_predict_interval_rejects_invalid_coverage(model, coverage):
    with pytest.raises((ValueError, TypeError), match="coverage"):
        model.predict_interval(X_TEST, coverage)


def test_return_std_correlates_with_error(rng):
    X = rng.random((2200, 2))
    y = 1000 * np.exp(-25 * np.square(X - 0.4).sum(axis=1))
    model = fit_tabular(X[:200], y[:200], n_members=4)
    predicted, stds = model.predict(X[200:], return_std=True)
    errors = np.abs(predicted - y[200:])
    assert_array_equal(predicted, model.predict(X[200:]))
    assert spearmanr(stds, errors).statistic > 0.5
    assert 0.2 < stds.mean() / errors.mean() < 5


def test_return_std_requires_two_members():
    with pytest.raises(ValueError, match="needs two members"):
        fit_tabular(*make_heteroscedastic_regression(100)).predict(X_TEST, return_std=True)


@pytest.mark.parametrize(
    ("n_groups", "group_effect", "has_enough_samples"),
    [(20, 3, False), (200, 3, True), (20, 0, True)],
)
def test_predict_interval_counts_correlated_group_as_one_sample(
    n_groups, group_effect, has_enough_samples, rng
):
    (X, y), groups = make_heteroscedastic_regression(2000), np.arange(2000) % n_groups
    y = y + group_effect * rng.normal(size=n_groups)[groups]
    model = SpeedTabularRegressor(1, random_state=0).fit(X, y, groups=groups)
    if has_enough_samples:
        y_test = Y_TEST + group_effect * rng.normal(size=len(Y_TEST))
        models = [
            model,
            *(
                clone(model).set_params(random_state=seed).fit(X, y, groups=groups)
                for seed in range(1, 5)
            ),
        ]
        assert np.mean([is_covered(m.predict_interval(X_TEST), y_test) for m in models]) > 0.86
    else:
        with pytest.raises(ValueError, match="more rows or groups"):
            model.predict_interval(X_TEST)


@pytest.mark.parametrize("params", [{"loss": "poisson"}, {"loss": "quantile", "quantile": 0.9}])
def test_predict_interval_covers_zero_inflated_target(params, rng):
    y = (rng.random(10_000) < 0.1 + 0.08 * X_TEST[:, 0]) * rng.gamma(2, 100, 10_000)
    models = [
        fit_tabular(X_TEST[:3000], y[:3000], random_state=seed, **params) for seed in range(5)
    ]
    assert np.mean([is_covered(m.predict_interval(X_TEST[3000:]), y[3000:]) for m in models]) > 0.88


def test_predict_interval_has_zero_width_for_constant_target():
    model = fit_tabular(X_TEST[:500], np.full(500, 3.0), loss="absolute_error")
    assert_array_equal(model.predict_interval(X_TEST[:5]), 3)


def test_predict_interval_keeps_coverage_when_members_overfit(rng):
    X = rng.normal(size=(4400, 60))
    y = X @ rng.normal(size=60) / 8 + np.sin(2 * X[:, 0]) + 0.3 * rng.normal(size=len(X))
    coverage_masks = []
    for seed, sample_indices in enumerate(np.split(np.arange(4000), 4) * 2):
        model = SpeedTabularRegressor(random_state=seed).fit(X[sample_indices], y[sample_indices])
        low, high = model.predict_interval(X[4000:]).T
        coverage_masks.append((low <= y[4000:]) & (y[4000:] <= high))
    assert 0.87 < np.mean(coverage_masks) < 0.94
