"""Accuracy of the default fit on problems that are easy to underfit or overfit."""

from itertools import product

import numpy as np
import pytest
from scipy import sparse
from sklearn.datasets import load_diabetes

from speedmlp import SpeedMLPClassifier, SpeedMLPRegressor
from tests.support.data import make_task
from tests.support.models import assert_same_weights, fit_regressor


@pytest.mark.parametrize("n_columns", [300, 1500])
def test_fit_learns_low_variance_component_of_collinear_features(n_columns, rng):
    bands = np.exp(-(((np.linspace(0, 1, n_columns) - rng.random((8, 1))) / 0.15) ** 2))
    amounts = rng.normal(size=(700, 8))
    X = (amounts * [0.02, *[1] * 7]) @ bands + rng.normal(0, 1e-4, (700, n_columns))
    assert fit_regressor(X[:200], amounts[:200, 0]).score(X[200:], amounts[200:, 0]) > 0.9


@pytest.mark.parametrize("seed", range(3))
def test_fit_learns_checkerboard(seed):
    X = np.random.default_rng(seed).uniform(0, 6, (17_000, 2))
    y = X.astype(int).sum(axis=1) % 2
    model = SpeedMLPClassifier(random_state=seed).fit(X[:15_000], y[:15_000])
    assert model.score(X[15_000:], y[15_000:]) > 0.9


def test_fit_learns_two_spirals():
    angles = np.linspace(0, 6 * np.pi, 200)[:, None]
    arm = (1 + angles) * np.c_[np.cos(angles), np.sin(angles)]
    X, y = np.r_[arm, -arm], np.arange(400) // 200
    model = SpeedMLPClassifier((64, 64, 64), max_iter=2000, random_state=0).fit(X[::2], y[::2])
    assert model.score(X[1:-1:2], y[1:-1:2]) > 0.9


@pytest.mark.parametrize("n_bits", [2, 3, 4])
def test_fit_learns_parity_truth_table(n_bits):
    X = np.array(list(product([0, 1], repeat=n_bits)))
    y = X.sum(axis=1) % 2
    assert SpeedMLPClassifier(random_state=0).fit(X, y).score(X, y) == 1


def test_fit_does_not_overfit_60_noisy_rows():
    X, y = load_diabetes(return_X_y=True)
    splits = [np.split(np.random.default_rng(seed).permutation(442), [60]) for seed in range(9)]
    scores = [
        SpeedMLPRegressor(random_state=0).fit(X[train], y[train]).score(X[test], y[test])
        for train, test in splits
    ]
    assert np.median(scores) > 0.38


@pytest.mark.parametrize("n_rows", [8, 11])
def test_fit_does_not_memorize_tiny_noise_data(n_rows, rng):
    X, y = rng.normal(size=(20, n_rows, 2)), rng.normal(size=(20, n_rows))
    scores = [
        SpeedMLPRegressor(random_state=0).fit(*task).score(*task) for task in zip(X, y, strict=True)
    ]
    assert np.median(scores) < 0.5


def test_fit_on_sparse_input_matches_dense():
    _, X, y = make_task("multiclass", 500, 30)
    X[X < 1] = 0
    params = {
        "scale": False,
        "lazy_updates": False,
        "dtype": "float64",
        "max_iter": 10,
        "random_state": 0,
    }
    models = [SpeedMLPClassifier(**params).fit(matrix, y) for matrix in (X, sparse.csr_array(X))]
    assert_same_weights(*models, atol=1e-9)


def test_fit_does_not_underfit_small_noiseless_data(rng):
    X = rng.uniform(0, 4, (2000, 2))
    y = X.astype(int).sum(axis=1) % 2
    model = SpeedMLPClassifier(random_state=0).fit(X[:1000], y[:1000])
    assert model.score(X[1000:], y[1000:]) > 0.9


def test_fit_with_skipping_learns_class_of_19_rows(rng):
    """Nineteen is the largest class size that gets no validation rows."""
    n_samples = 100_000
    X, y = rng.standard_normal((n_samples, 10), "f4"), (rng.random(n_samples) < 0.1).astype(int)
    X[:, 5] += y
    center = np.repeat([5, 0], [3, 7])
    X[:19], y[:19] = X[:19] + center, 2
    X_rare = rng.normal(size=(500, 10)) + center
    recalls = [
        (SpeedMLPClassifier(random_state=seed).fit(X, y).predict(X_rare) == 2).mean()
        for seed in range(8)
    ]
    assert min(recalls) > 0.5
