"""Class labels, regression targets and losses in the tabular estimators."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from speedmlp import SpeedTabularClassifier
from tests.support.tables import fit_tabular, make_shop_table

X, y = make_shop_table(600)
X_TEST, Y_TEST = make_shop_table(seed=1)


@pytest.mark.parametrize("container", [np.array, list, pd.Series, pd.Categorical, pl.Series])
@pytest.mark.parametrize("labels", [[False, True], ["no", "yes"], [-1, 7, 3], ["c", "a", "b"]])
def test_classifier_learns_labels_of_any_type(labels, container):
    thresholds = [1, 3][: len(labels) - 1]
    targets, expected = (
        np.array(labels)[np.digitize(values, thresholds)] for values in (y, Y_TEST)
    )
    model = fit_tabular(X, container(targets.tolist()), SpeedTabularClassifier)
    assert model.classes_.tolist() == sorted(labels)
    assert model.score(X_TEST, expected) > 0.75
    probabilities = model.predict_proba(X_TEST)
    assert_allclose(probabilities.sum(axis=1), 1)
    assert_allclose(np.exp(model.predict_log_proba(X_TEST)), probabilities)
    assert_array_equal(model.classes_[probabilities.argmax(axis=1)], model.predict(X_TEST))
    frequencies = np.mean(targets[:, None] == model.classes_, axis=0)
    assert_allclose(model.predict_proba(X).mean(axis=0), frequencies, atol=0.02)


def test_classifier_learns_rare_classes():
    targets, table = (y > 2).astype(int), X.copy()
    targets[:10], targets[10], table.loc[:9, "city"] = 2, 3, "Rare"
    model = fit_tabular(table, targets, SpeedTabularClassifier)
    assert model.classes_.tolist() == [0, 1, 2, 3]
    assert model.predict_proba(table[:10])[:, 2].mean() > 0.3  # the class frequency is 0.017


def test_classifier_supports_more_than_256_classes():
    targets = np.arange(1500) % 300
    table = pd.DataFrame({"high": targets // 20, "low": targets % 20}, dtype="category")
    assert fit_tabular(table, targets, SpeedTabularClassifier).score(table, targets) > 0.8


def test_constant_target_is_predicted_exactly():
    model = fit_tabular(X, ["only"] * len(X), SpeedTabularClassifier)
    assert set(model.predict(X_TEST)) == {"only"}
    assert_array_equal(model.predict_proba(X_TEST), np.ones((len(X_TEST), 1)))
    assert_allclose(fit_tabular(X, np.full(len(X), 7.5)).predict(X_TEST), 7.5)


def test_regressor_learns_outputs_of_different_scales():
    def make_targets(table, values):
        return np.c_[1e9 + values, 1e-9 * table["count"], np.full(len(table), 3)]

    predicted = fit_tabular(X, make_targets(X, y)).predict(X_TEST)
    expected = make_targets(X_TEST, Y_TEST)
    assert np.all((predicted - expected).std(axis=0)[:2] < 0.5 * expected.std(axis=0)[:2])
    assert_allclose(predicted.mean(axis=0), expected.mean(axis=0), rtol=0.1)
    assert_allclose(predicted[:, 2], 3)


@pytest.mark.parametrize(
    ("params", "expected"),
    [
        ({"loss": "squared_error"}, 1),
        ({"loss": "poisson"}, 1),
        ({"loss": "absolute_error"}, np.log(2)),
        ({"loss": "quantile", "quantile": 0.9}, np.log(10)),
    ],
    ids=str,
)
def test_each_loss_estimates_its_statistic(params, expected, rng):
    scales = rng.choice([100, 300], 6000)
    model = fit_tabular(scales[:, None], rng.exponential(scales), **params)
    assert_allclose(model.predict([[100], [300]]), expected * np.array([100, 300]), rtol=0.15)


def test_absolute_error_tolerates_target_outlier():
    assert fit_tabular(X, np.r_[1e12, y[1:]], loss="absolute_error").score(X_TEST, Y_TEST) > 0.7
