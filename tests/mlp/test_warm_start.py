"""Continued training with warm_start=True."""

import copy

import numpy as np
import pytest
from scipy import sparse
from sklearn.datasets import load_digits, make_classification
from sklearn.metrics import log_loss
from sklearn.utils import shuffle

from speedmlp import SpeedMLPClassifier, SpeedMLPRegressor
from speedmlp._input import chunking
from tests.support.data import X_TEST, Y_TEST, make_nonlinear_regression, make_task
from tests.support.models import fit_incrementally


def fit_warm_regressor(X, y, **params):
    return SpeedMLPRegressor(warm_start=True, random_state=0, **params).fit(X, y)


def compute_warm_to_cold_loss_ratio(rng):
    """Return the test loss after 30 warm starts on a growing data set, relative to one fit."""
    X = rng.normal(size=(6000, 25))
    y = (X[:, 0] * X[:, 1] + X[:, 2] + rng.normal(size=6000) > 0).astype(int)
    model = SpeedMLPClassifier(warm_start=True, random_state=0)
    for n_rows in range(550, 2001, 50):
        sample_indices = rng.permutation(n_rows)
        model.fit(X[sample_indices], y[sample_indices])
    cold_model = SpeedMLPClassifier(random_state=0).fit(X[:2000], y[:2000])
    warm_loss, cold_loss = (
        log_loss(y[2000:], m.predict_proba(X[2000:])) for m in (model, cold_model)
    )
    return warm_loss / cold_loss


@pytest.fixture(scope="module", params=[2, 5])
def trained_classifier(request):
    """A fitted classifier with warm_start=True, and an X and y that it was not trained on."""
    X, y = make_classification(30_000, n_informative=10, n_classes=request.param, random_state=0)
    model = SpeedMLPClassifier(warm_start=True, random_state=0).fit(X[:5000], y[:5000])
    return model, X[5000:], y[5000:]


@pytest.mark.parametrize("n_rows", [1, 5, 20, 100, 600])
@pytest.mark.parametrize("noise", [0, 1])
def test_warm_start_on_few_new_rows_keeps_score(n_rows, noise, rng):
    X, y = make_nonlinear_regression(4000 + n_rows)
    y += noise * rng.normal(size=len(y))
    model = fit_warm_regressor(X[:4000], y[:4000])
    before = model.score(X_TEST, Y_TEST)
    assert model.fit(X[4000:], y[4000:]).score(X_TEST, Y_TEST) > before - 0.015


def test_warm_start_learns_from_single_rows(rng):
    X, model = rng.uniform(-1, 1, (1000, 2)), SpeedMLPRegressor(warm_start=True, max_iter=1)
    for row in X[:, None]:
        model.set_params(random_state=0).fit(row, row @ [3, -1])
    assert model.score(X, X @ [3, -1]) > 0.95


def test_warm_start_keeps_scale_of_column_constant_in_new_rows():
    (X, y), scales = make_nonlinear_regression(3300), np.array([1e6, 1, 1, 1, 1])
    model = fit_warm_regressor(X[:3000] * scales, y[:3000])
    y, X[:, 0] = y - X[:, 0] + 1, 1
    assert model.fit(X[3000:] * scales, y[3000:]).score(X_TEST * scales, Y_TEST) > 0.95


def test_warm_start_on_growing_data_matches_cold_fit(rng):
    """Rounding alone changes one data set's ratio by 2%, so eight ratios are averaged."""
    assert np.mean([compute_warm_to_cold_loss_ratio(rng) for _ in range(8)]) < 1.03


def test_warm_start_with_one_epoch_on_grown_data_keeps_score():
    X, y = make_nonlinear_regression(3000)
    model = fit_warm_regressor(X[:2900], y[:2900]).set_params(max_iter=1).fit(X, y)
    assert model.score(X_TEST, Y_TEST) > 0.97


@pytest.mark.parametrize("class_weight", [None, "balanced"])
def test_warm_start_accepts_missing_class_and_rejects_new_class(class_weight):
    _, X, y = make_task("multiclass", 2000)
    model = SpeedMLPClassifier(warm_start=True, class_weight=class_weight, random_state=0).fit(X, y)
    assert model.fit(X[y > 0][:100], y[y > 0][:100]).score(X, y) > 0.9
    with pytest.raises(ValueError, match="not in classes_"):
        model.fit(X, y + 1)


@pytest.mark.parametrize("n_rows", [100, 600])
def test_warm_start_continues_from_partial_fit_warmup(n_rows):
    estimator, X, y = make_task("binary", n_rows)
    model = estimator(warm_start=True, random_state=0).partial_fit(X[:10], y[:10], classes=[0, 1])
    assert model.fit(X, y).score(X, y) > 0.9


@pytest.mark.parametrize("seed", range(10))
def test_warm_start_keeps_score_despite_validation_noise(seed):
    X, y = make_nonlinear_regression(4600)
    y += np.random.default_rng(seed).normal(size=len(y))
    model = fit_warm_regressor(X[:4000], y[:4000])
    before = model.score(X_TEST, Y_TEST)
    assert model.fit(X[4000:], y[4000:]).score(X_TEST, Y_TEST) > before - 0.01


def test_warm_start_keeps_score_despite_few_mislabeled_rows(rng):
    """The three labels farthest from the decision boundary are flipped."""
    X = rng.normal(size=(4020, 4))
    y = X[:, 0] > X[:, 1]
    model = SpeedMLPClassifier(warm_start=True, random_state=0).fit(X[:2000], y[:2000])
    labels = y[-20:] ^ (np.argsort(np.argsort(-np.abs(X[-20:, 0] - X[-20:, 1]))) < 3)
    assert model.fit(X[-20:], labels).score(X[2000:], y[2000:]) > 0.98


def test_warm_start_keeps_score_despite_target_outlier():
    model = fit_warm_regressor(*make_nonlinear_regression(3000))
    X, y = make_nonlinear_regression(20, seed=1)
    X[0, 0], y[0] = 12, -2
    assert model.fit(X, y).score(X_TEST, Y_TEST) > 0.95


def test_warm_start_on_small_noisy_batches_rarely_lowers_score(rng):
    X = rng.normal(size=(5000, 10))
    y = X[:, 0] + rng.normal(size=5000)
    model = fit_warm_regressor(X[:1000], y[:1000])
    before = model.score(X, y)
    batches = np.split(np.arange(1000, 5000), 200)
    score_drops = [
        before - copy.copy(model).fit(X[batch], y[batch]).score(X, y) for batch in batches
    ]
    assert np.count_nonzero(np.array(score_drops) > 0.02) <= 2


@pytest.mark.parametrize("n_rows", [20, 100, 800])
def test_warm_start_on_misclassified_rows_keeps_score(trained_classifier, n_rows):
    model, X, y = trained_classifier
    misclassified = np.flatnonzero(model.predict(X) != y)[:n_rows]
    updated = copy.deepcopy(model).fit(X[misclassified], y[misclassified])
    assert updated.score(X, y) > model.score(X, y) - 0.015
    true_class_probabilities = [
        m.predict_proba(X)[misclassified, y[misclassified]].mean() for m in (model, updated)
    ]
    assert true_class_probabilities[1] > true_class_probabilities[0]


@pytest.mark.parametrize("n_rows", [100, 3000])
def test_warm_start_keeps_classes_missing_from_new_rows(trained_classifier, n_rows):
    model, X, y = trained_classifier
    sample_indices = np.flatnonzero(y < len(model.classes_) / 2)[:n_rows]
    updated = copy.deepcopy(model).fit(X[sample_indices], y[sample_indices])
    assert updated.score(X, y) > model.score(X, y) - 0.02


@pytest.mark.parametrize("learning_rate", ["auto", "constant"])
def test_warm_start_learns_negated_targets(learning_rate):
    _, X, y = make_task("regression", 1000)
    model = SpeedMLPRegressor(
        warm_start=True, early_stopping=True, learning_rate=learning_rate, random_state=0
    )
    assert model.fit(X, y).fit(X, -y).score(X, -y) > 0.95


def test_warm_start_resets_n_iter_and_extends_loss_curve():
    _, X, y = make_task("multiclass")
    model = SpeedMLPClassifier(max_iter=10, n_iter_no_change=np.inf, warm_start=True).fit(X, y)
    model.set_params(max_iter=20).fit(X, y)
    assert (model.n_iter_, len(model.loss_curve_)) == (20, 30)


def test_warm_start_learns_shifted_inputs():
    _, X, y = make_task("regression", 2000)
    model = fit_warm_regressor(X, y).fit(X + 100, y)
    assert min(model.score(X + 100, y), model.score(X, y)) > 0.9


def make_branch_sales(branches, seed):
    """Return X with a one-hot column for each of four branches, and y with an offset for each."""
    rng = np.random.default_rng(seed)
    X = np.c_[rng.normal(size=(len(branches), 2)), np.eye(4)[branches]]
    return X, X[:, 0] - X[:, 1] + 1.5 * branches + rng.normal(0, 0.2, len(branches))


@pytest.mark.parametrize("n_rows", [100, 2000])
@pytest.mark.parametrize(
    "params",
    [{}, {"solver": "lbfgs", "max_iter": 60}, {"learning_rate": "constant"}, {"scale": False}],
    ids=str,
)
def test_warm_start_learns_new_category_and_keeps_earlier_ones(params, n_rows):
    X, y = make_branch_sales(np.arange(3000) % 3, seed=0)
    model = fit_warm_regressor(X, y, **params).fit(*make_branch_sales(np.full(n_rows, 3), seed=1))
    assert model.score(X, y) > 0.97
    assert model.score(*make_branch_sales(np.full(500, 3), seed=2)) > 0.9


@pytest.mark.parametrize("layout", ["sparse", "too_large_to_copy", "groups", "X_val", "one_epoch"])
def test_warm_start_replays_earlier_rows_for_every_input(layout, monkeypatch):
    convert = sparse.csr_array if layout == "sparse" else np.asarray
    X, y = make_branch_sales(np.arange(3000) % 3, seed=0)
    X_new, y_new = make_branch_sales(np.full(1000, 3), seed=1)
    model, fit_params = fit_warm_regressor(convert(X), y), {}
    if layout == "too_large_to_copy":
        monkeypatch.setattr(chunking, "MAX_COPY_BYTES", 0)
    elif layout == "groups":
        fit_params = {"groups": np.arange(1000) // 10}
    elif layout == "X_val":
        fit_params = {"X_val": X_new[:100], "y_val": y_new[:100]}
    elif layout == "one_epoch":
        model.set_params(max_iter=1)
    model.fit(convert(X_new), y_new, **fit_params)
    assert min(model.score(convert(X), y), model.score(convert(X_new), y_new)) > 0.9
    assert len(model.hard_samples()[0]) == len(y_new)


def test_warm_start_learns_new_input_range_and_keeps_earlier_one(rng):
    X = np.sort(rng.uniform(-3, 3, (3000, 1)), axis=0)
    y = np.sin(2 * X[:, 0]) + rng.normal(0, 0.1, 3000)
    assert fit_warm_regressor(X[:2000], y[:2000]).fit(X[2000:], y[2000:]).score(X, y) > 0.95


@pytest.mark.parametrize(("weight", "expected_shift"), [(1, 0.25), (3, 0.5), (300, 1)])
def test_warm_start_averages_conflicting_targets_by_weight(weight, expected_shift):
    X, y = make_nonlinear_regression(4000)
    model = fit_warm_regressor(X[:3000], y[:3000])
    model.fit(X[3000:], y[3000:] + 1, sample_weight=np.full(1000, weight))
    assert np.mean(model.predict(X_TEST) - Y_TEST) == pytest.approx(expected_shift, abs=0.12)


@pytest.mark.parametrize(("y_scale", "y_offset"), [(1e-3, 0), (1e4, 0), (-1, 0), (1, 1e5)])
def test_warm_start_on_same_rows_learns_new_targets(y_scale, y_offset):
    X, y = make_nonlinear_regression(2000)
    model = fit_warm_regressor(X, y).fit(X, y_scale * y + y_offset)
    assert model.score(X_TEST, y_scale * Y_TEST + y_offset) > 0.95


@pytest.mark.parametrize("solver", ["adam", "lbfgs"])
def test_warm_start_on_hard_samples_keeps_score(solver, rng):
    X = rng.normal(size=(6000, 6))
    y = X[:, 0] + X[:, 1] * X[:, 2] + 0.7 * rng.normal(size=6000) > 0
    model = SpeedMLPClassifier(warm_start=True, random_state=0).fit(X[:3000], y[:3000])
    before, (hard, _) = model.score(X[3000:], y[3000:]), model.hard_samples(40)
    model.set_params(solver=solver).fit(X[hard], y[hard])
    assert model.score(X[3000:], y[3000:]) > before - 0.02


def test_warm_start_learns_classes_absent_from_earlier_rows():
    X, y = shuffle(*load_digits(return_X_y=True), random_state=0)
    model = SpeedMLPClassifier(warm_start=True, random_state=0)
    model.partial_fit(X[:1], y[:1], classes=range(10))
    model = fit_incrementally(X[y < 8], y[y < 8], model=model).fit(X[y >= 8][:200], y[y >= 8][:200])
    assert model.score(X[y >= 8][200:], y[y >= 8][200:]) > 0.85
    assert model.score(X[y < 8], y[y < 8]) > 0.8


def test_repeated_warm_starts_do_not_accumulate_error():
    X, y = shuffle(*load_digits(return_X_y=True), random_state=0)
    model = SpeedMLPClassifier(warm_start=True, random_state=0).fit(X[:300], y[:300])
    before = model.score(X[1300:], y[1300:])
    for rows in np.split(np.arange(300, 1300), 10):
        model.fit(X[rows], y[rows])
    assert model.score(X[1300:], y[1300:]) >= before


def test_warm_start_treats_rows_of_zero_weight_as_unseen():
    branches = np.arange(4000) % 4
    X, y = make_branch_sales(branches, seed=0)
    model = SpeedMLPRegressor(warm_start=True, random_state=0).fit(X, y, branches < 2)
    assert model.fit(X, y, branches >= 2).score(X, y) > 0.97


def test_warm_start_keeps_categories_despite_repeated_inputs(rng):
    """X has only four distinct rows, and the new ones repeat one of the earlier three."""
    for repeated in range(3):
        old, new = np.arange(1500) % 3, np.where(np.arange(3000) % 2, 3, repeated)
        model = fit_warm_regressor(np.eye(4)[old], old + rng.normal(0, 0.1, len(old)))
        model.fit(np.eye(4)[new], new + rng.normal(0, 0.1, len(new)))
        np.testing.assert_allclose(model.predict(np.eye(4)), np.arange(4), atol=0.15)


def test_warm_start_on_uncopied_heavy_tailed_input_keeps_score(rng, monkeypatch):
    X = rng.lognormal(0, 2.5, (6000, 2))
    y = X[:, 0] > X[:, 1]
    model = SpeedMLPClassifier(warm_start=True, random_state=0).fit(X[:3000], y[:3000])
    monkeypatch.setattr(chunking, "MAX_COPY_BYTES", 0)
    assert model.fit(X[3000:], y[3000:]).score(X, y) > 0.95
