"""The split into training and validation rows."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.metrics import log_loss

from speedmlp import SpeedMLPClassifier, SpeedMLPRegressor
from speedmlp._mlp.configuration import configure_fit
from speedmlp._mlp.initialization import make_initial_state
from tests.support.data import make_nonlinear_regression, make_patient_visits, make_task


def get_validation_indices(X, y, sample_weight=None):
    model = SpeedMLPClassifier(random_state=0)
    fit_params = model._make_fit_params(is_partial_fit=False)
    data, _ = model._make_dataset(fit_params, None, X, y, sample_weight)
    _, split = configure_fit(fit_params, data, None, make_initial_state(fit_params, data, None))
    return split.refit_indices


def test_split_is_stratified_and_respects_duplicates_and_zero_weights(rng):
    groups = rng.permutation(np.repeat(np.arange(4000), 5))
    X = rng.integers(0, 3, (4000, 30)).astype(float)[groups]
    y = np.select([groups < 3, groups < 400], [2, 1], 0)
    sample_weight = (np.arange(len(y)) % 50 > 0).astype(float)
    validation_indices = get_validation_indices(X, y, sample_weight)
    train_indices = np.setdiff1d(np.flatnonzero(sample_weight), validation_indices)
    assert not np.isin(groups[validation_indices], groups[train_indices]).any()
    assert sample_weight[validation_indices].all()
    assert_allclose(
        np.bincount(y[validation_indices], minlength=3) / np.bincount(y), [0.1, 0.1, 0], atol=0.005
    )
    assert_array_equal(
        get_validation_indices(sparse.csr_array(X), y, sample_weight), validation_indices
    )


@pytest.mark.parametrize(
    "X",
    [np.arange(60.0)[:, None], np.arange(5000.0)[:, None] % 4],
    ids=["few_rows", "few_distinct_rows"],
)
def test_split_is_skipped_for_small_data(X):
    model = SpeedMLPRegressor(random_state=0).fit(X, X[:, 0] ** 2)
    assert model.validation_loss_curve_ is None
    assert model.history_["presented"][0] == len(X)
    assert model.score(X, X[:, 0] ** 2) > 0.99


def test_split_by_groups_prevents_overfitting():
    X, y = make_patient_visits(200, 15, seed=0)
    X_test, y_test = make_patient_visits(3000, 1, seed=1)
    groups = np.char.add("patient ", (np.arange(3000) // 15).astype(str))
    losses = [
        log_loss(
            y_test,
            SpeedMLPClassifier(random_state=0).fit(X, y, groups=fit_groups).predict_proba(X_test),
        )
        for fit_groups in (groups, None)
    ]
    assert losses[0] < 0.7 < 1.5 < losses[1]


@pytest.mark.parametrize(
    "group_sizes",
    [[500, 500], [900, 50, 50], [1] * 1000, [400, *[20] * 30], [333, 333, 334]],
    ids=len,
)
@pytest.mark.parametrize("task", ["multiclass", "regression"])
@pytest.mark.parametrize("is_required", [False, True])
def test_split_keeps_groups_of_any_size_intact(task, group_sizes, is_required, rng):
    estimator, X, y = make_task(task, 1000)
    model = estimator()
    data, _ = model._make_dataset(model._make_fit_params(is_partial_fit=False), None, X, y, None)
    data.groups = rng.permutation(np.repeat(np.arange(len(group_sizes)), group_sizes))
    for seed in range(5):
        validation_indices = data.splitter.select_holdout(0.2, is_required, seed)
        assert 50 <= len(validation_indices) <= 500
        assert not set(data.groups[validation_indices]) & set(
            np.delete(data.groups, validation_indices)
        )


def test_split_never_divides_single_group():
    X, y = make_nonlinear_regression(1000)
    assert SpeedMLPRegressor().fit(X, y, groups=np.zeros(1000)).validation_loss_curve_ is None
    with pytest.raises(ValueError, match="too few groups"):
        SpeedMLPRegressor(early_stopping=True).fit(X, y, groups=np.zeros(1000))


@pytest.mark.parametrize("groups", [[1, 2], [np.nan] * 50, ["a", None] * 25], ids=len)
def test_split_rejects_invalid_groups(groups):
    with pytest.raises(ValueError, match="groups"):
        SpeedMLPRegressor().fit(*make_nonlinear_regression(50), groups=groups)


@pytest.mark.parametrize("target_type", ["noisy", "exact", "labels"])
def test_split_leaves_every_category_in_training_set(target_type, rng):
    categories, effects = rng.integers(500, size=10_000), rng.normal(size=500)
    X, y = sparse.eye_array(500, format="csr"), effects[categories]
    if target_type == "labels":
        model, effects = SpeedMLPClassifier(random_state=0).fit(X[categories], y > 0), effects > 0
    else:
        y += 0.1 * rng.normal(size=10_000) * (target_type == "noisy")
        model = SpeedMLPRegressor(random_state=0).fit(X[categories], y)
    assert model.score(X, effects) > 0.97


@pytest.mark.parametrize("n_rows", [50, 500, 5000])
def test_split_uses_explicit_validation_fraction(n_rows):
    model = SpeedMLPRegressor(8, validation_fraction=0.1, max_iter=3).fit(
        *make_nonlinear_regression(n_rows)
    )
    assert model.history_["presented"][0] == 0.9 * n_rows


def test_split_counts_duplicate_rows_once():
    X, y = make_nonlinear_regression(150)
    model = SpeedMLPRegressor(random_state=0).fit(X.repeat(6, axis=0), y.repeat(6))
    assert model.settings_["early_stopping"] == "rehearsal"
    distinct_model = SpeedMLPRegressor(random_state=0).fit(*make_nonlinear_regression(900))
    assert distinct_model.settings_["early_stopping"] == "validation"
    assert model.settings_["weight_decay"] > 4 * distinct_model.settings_["weight_decay"]


def test_split_keeps_duplicates_together_with_high_cardinality_category(rng):
    X = np.c_[rng.normal(size=(500, 2)), np.eye(200)[rng.integers(200, size=500)]].repeat(4, axis=0)
    y = rng.normal(size=500).repeat(4)
    model = SpeedMLPRegressor(random_state=0).fit(X, y)
    assert model.best_validation_score_ < 0.1  # y is noise, so a higher score means leakage


def test_split_ignores_duplicates_with_zero_weight():
    X, y = make_nonlinear_regression(1000)
    sample_weight = np.repeat([0, 1], 1000)
    model = SpeedMLPRegressor(random_state=0).fit(np.r_[X, X], np.r_[y, y], sample_weight)
    assert model.settings_["early_stopping"] == "validation"


def test_split_handles_two_rows_and_singleton_class():
    assert SpeedMLPClassifier().fit([[0], [1]], ["no", "yes"]).predict([[0], [1]]).tolist() == [
        "no",
        "yes",
    ]
    _, X, y = make_task("binary")
    y[0] = 2
    assert SpeedMLPClassifier(early_stopping=True).fit(X, y).classes_.tolist() == [0, 1, 2]
    with pytest.raises(ValueError, match="too few rows to validate on"):
        SpeedMLPClassifier(early_stopping=True).fit([[0], [1]], [0, 1])


def test_split_supports_early_stopping_on_few_distinct_rows(rng):
    X = rng.integers(0, 2, (2000, 3))
    y = X[:, 0] ^ X[:, 1]
    assert SpeedMLPClassifier(early_stopping=True, random_state=0).fit(X, y).score(X, y) == 1
