"""Default fits on columns with outliers, sentinel values and heavy tails."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.datasets import load_breast_cancer, load_digits
from sklearn.metrics import f1_score

from speedmlp import SpeedMLPClassifier, SpeedMLPRegressor
from tests.support.data import HEAVY_TAILS, X_TEST, Y_TEST, make_nonlinear_regression
from tests.support.models import fit_incrementally, fit_regressor
from tests.support.serialization import round_trip_pickle


def make_order_sizes(rng, n_rows, fraction=0.04):
    """Return X whose column 0 is below 50, except in a `fraction` of rows above 1000."""
    sizes = np.where(rng.random(n_rows) < fraction, rng.uniform(1000, 5000, n_rows), 0)
    return np.c_[sizes + rng.uniform(0, 50, n_rows), rng.normal(size=(n_rows, 3))]


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("n_rows", [300, 3000])
@pytest.mark.parametrize("sentinel", [-99, -9999, 1e30])
def test_winsorizer_clips_row_of_sentinel_values(sentinel, n_rows, container):
    X, y = make_nonlinear_regression(n_rows)
    clean_score = fit_regressor(container(X), y).score(X_TEST, Y_TEST)
    X[0] = sentinel
    assert fit_regressor(container(X), y).score(X_TEST, Y_TEST) > clean_score - 0.03


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("fraction", [0.02, 0.3, 0.6])
def test_winsorizer_clips_frequent_sentinel_value(fraction, container, rng):
    X, y = make_nonlinear_regression(5000)
    X[rng.random(5000) < fraction, 1] = -999
    assert fit_regressor(container(X), y).score(X_TEST, Y_TEST) > 0.95


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
def test_winsorizer_clips_sentinel_in_rare_indicator_columns(container, rng):
    categories, effects = rng.integers(150, size=6000), rng.normal(size=150)
    X = np.eye(150)[categories]
    X[7] = -9999
    assert fit_regressor(container(X), effects[categories]).score(np.eye(150), effects) > 0.95


def test_winsorizer_clips_outliers_in_most_informative_column(rng):
    usage = rng.beta(0.7, 1.5, 20_000)
    y = rng.random(20_000) < usage
    usage[::300] = rng.uniform(100, 50_000, 67)
    model = SpeedMLPClassifier(random_state=0).fit(np.c_[usage, rng.normal(size=20_000)], y)
    assert_allclose(model.predict_proba([[0.1, 0], [0.8, 0]])[:, 1], [0.1, 0.8], atol=0.05)


def test_winsorizer_keeps_extreme_values_that_separate_classes(rng):
    y = rng.choice(3, 8000, p=[0.96, 0.02, 0.02])
    X = np.choose(y, [0, 25, 400])[:, None] + rng.normal(size=(8000, 1))
    assert SpeedMLPClassifier(random_state=0).fit(X, y).score([[0], [25], [400]], [0, 1, 2]) == 1


@pytest.mark.parametrize("n_rows", [100, 5000])
def test_winsorizer_clips_long_tail_unless_target_depends_on_it(n_rows, rng):
    X = rng.lognormal(0, 2, (n_rows, 3))
    noise, X_extreme = 0.1 * rng.normal(size=n_rows), np.array([[1, 1, 1], [5 * X.max(), 1, 1]])
    assert_allclose(
        fit_regressor(X, X @ [1, 2, 3] + noise).predict(X_extreme)[1],
        X_extreme[1] @ [1, 2, 3],
        rtol=0.35,
    )
    assert fit_regressor(X, np.log(X).sum(axis=1) + noise).predict(X_extreme)[1] < 2 * np.log(
        X.max()
    )


@pytest.mark.parametrize("load_dataset", [load_breast_cancer, load_digits])
def test_winsorizer_sets_no_bounds_without_outliers(load_dataset):
    X, y = load_dataset(return_X_y=True)
    bounds = SpeedMLPClassifier(max_iter=2).fit(X, y).input_bounds_
    assert_array_equal(bounds, np.repeat([[-np.inf], [np.inf]], X.shape[1], axis=1))


def test_winsorizer_clips_long_tail_opposite_sentinel(rng):
    X = rng.lognormal(size=(50, 1))
    y = np.sin(np.log(X[:, 0]))
    X[0] = -9999
    model = SpeedMLPRegressor(random_state=0).fit(X, y)
    assert abs(model.predict([[200.0]])[0]) < 1.5


def test_winsorizer_keeps_informative_tail_opposite_sentinel(rng):
    X = rng.lognormal(sigma=2, size=(8000, 2))
    y = X.sum(axis=1) + rng.normal(size=8000)
    X[np.flatnonzero(X[:, 0] < 2)[:40], 0] = -9999e3
    model = SpeedMLPRegressor(random_state=0).fit(X, y)
    assert np.isfinite(model.input_bounds_[0, 0])
    assert model.predict([[500, 1]])[0] == pytest.approx(501, rel=0.1)


def test_winsorizer_keeps_informative_tails_that_cancel_in_extreme_row(rng):
    """Row 0 is the maximum of both columns, but its target, their difference, is near zero."""
    X = rng.lognormal(sigma=2, size=(8000, 2))
    X[0] = 1.05 * X.max()
    model = SpeedMLPRegressor(random_state=0).fit(X, X[:, 0] - X[:, 1] + rng.normal(size=8000))
    assert model.predict([[800, 1]])[0] == pytest.approx(799, rel=0.1)


@pytest.mark.parametrize("multilabel", [False, True])
@pytest.mark.parametrize("sign", [1, -1])
def test_winsorizer_keeps_class_boundary_within_outlier_cluster(sign, multilabel, rng):
    X = make_order_sizes(rng, 6000)
    y = np.c_[X[:, 0] > 3000, X[:, 1] > 0] if multilabel else X[:, 0] > 3000
    model = SpeedMLPClassifier(random_state=0).fit(sign * X[:3000], y[:3000])
    assert f1_score(y[3000:], model.predict(sign * X[3000:]), average="macro") > 0.9


@pytest.mark.parametrize("sentinels", [(998, 999), (999, 9999)])
def test_winsorizer_clips_predictive_sentinels_in_informative_column(sentinels, rng):
    """Unclipped sentinels would dominate the scale and hide the threshold at 5."""
    X = rng.uniform(0, 10, (3000, 2))
    y = X[:, 0] > 5
    X[:100, 0], y[:100] = np.tile(sentinels, 50), np.tile([True, False], 50)
    model = SpeedMLPClassifier(random_state=0).fit(X, y)
    assert model.score(X[100:], y[100:]) > 0.98


@pytest.mark.parametrize("method", ["fit", "partial_fit"])
def test_winsorizer_clips_predictive_sentinels_in_interacting_column(method, rng):
    """Column 0 has no marginal effect, so only its sentinels correlate with y."""
    X, is_sentinel = rng.normal(size=(20_000, 2)), rng.random(20_000) < 0.02
    y = X[:, 0] * X[:, 1] > 0
    X[is_sentinel, 0] = np.where(
        rng.random(is_sentinel.sum()) < 0.3 + 0.4 * y[is_sentinel], 9999, 999
    )
    model = SpeedMLPClassifier(random_state=0).fit(X[:200], y[:200])
    assert getattr(model, method)(X, y).score(X, y) > 0.9


def test_winsorizer_keeps_discrete_large_values_that_determine_class(rng):
    seats = rng.choice([1, 2, 5, 10, 1000, 5000], (3000, 1), p=[0.3, 0.3, 0.2, 0.12, 0.04, 0.04])
    y = seats[:, 0] == 5000
    assert SpeedMLPClassifier(random_state=0).fit(seats, y).score(seats, y) == 1


@pytest.mark.parametrize("is_informative", [True, False])
def test_winsorizer_removes_bound_in_partial_fit_only_for_informative_tail(is_informative, rng):
    X = np.r_[make_order_sizes(rng, 320, fraction=0), make_order_sizes(rng, 12_000, fraction=0.02)]
    y = X[:, 1] + (X[:, 0] / 100 if is_informative else X[:, 0].clip(max=50) / 20)
    model = SpeedMLPRegressor(random_state=0)
    for batch in 2 * np.split(np.arange(len(y)), len(y) // 32):
        model = round_trip_pickle(model) if batch[0] % 3200 == 0 else model
        model.partial_fit(X[batch], y[batch])
    assert np.isinf(model.input_bounds_[1, 0]) == is_informative
    assert model.score(X, y) > 0.97


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("tail", HEAVY_TAILS)
def test_classifier_compares_columns_far_out_in_their_tails(tail, container, rng):
    X = HEAVY_TAILS[tail](rng, (10_000, 2))
    model = SpeedMLPClassifier(random_state=0).fit(container(X), X[:, 0] > X[:, 1])
    amount = np.quantile(X, 0.995)
    rows = [[amount, 5 * amount], [5 * amount, amount]]
    assert model.predict(rows).tolist() == [False, True]


@pytest.mark.parametrize("has_sentinel", [False, True])
def test_classifier_learns_threshold_far_out_in_tail(has_sentinel, rng):
    X = rng.lognormal(0, 2, (10_000, 2))
    X[: 3000 * has_sentinel, 0] = -9999
    model = SpeedMLPClassifier(random_state=0).fit(X, X[:, 0] > 150, rng.uniform(0.5, 2, 10_000))
    assert model.predict([[75, 1], [300, 1]]).tolist() == [False, True]


def test_regressor_resolves_typical_values_beside_unclipped_tail(rng):
    X = rng.lognormal(0, 2, (6000, 2))
    y = X[:, 0] / X.sum(axis=1)
    model = fit_regressor(X[:4000], y[:4000])
    assert_array_equal(X[:4000].clip(*model.input_bounds_), X[:4000])
    assert model.score(X[4000:], y[4000:]) > 0.9


def test_regressor_resolves_both_distant_cluster_and_inliers(rng):
    signal, is_distant = rng.uniform(-1, 1, 6000), rng.random(6000) < 0.03
    X = np.where(is_distant, 3000 + 2000 * signal, 2 * signal)[:, None]
    model = fit_regressor(X, signal)
    assert model.score(X[is_distant], signal[is_distant]) > 0.8
    assert model.score(X[~is_distant], signal[~is_distant]) > 0.95


@pytest.mark.parametrize("method", ["fit", "partial_fit"])
def test_further_training_keeps_heavy_tail_unclipped(method, rng):
    X = rng.lognormal(5, 2, (8000, 2))
    y = X[:, 0] > X[:, 1]
    model = SpeedMLPClassifier(warm_start=True, random_state=0).fit(X[:4000], y[:4000])
    getattr(model, method)(X[4000:], y[4000:])
    assert model.predict([[2e4, 9e4], [9e4, 2e4]]).tolist() == [False, True]
    assert model.score(X, y) > 0.97


def test_partial_fit_learns_sum_of_heavy_tailed_columns(rng):
    X = rng.lognormal(0, 2, (16_000, 2))
    assert fit_incrementally(X, X.sum(axis=1)).score(X, X.sum(axis=1)) > 0.98
