"""Synthetic numeric data sets."""

import numpy as np
from scipy import sparse
from scipy.special import expit
from sklearn.datasets import make_classification

from speedmlp import SpeedMLPClassifier, SpeedMLPRegressor

TASKS = ["binary", "multiclass", "multilabel", "regression", "multioutput"]


def make_task(task, n_samples=300, n_features=6, n_outputs=3, seed=0):
    """Return an estimator class and a learnable X and y. Regression targets are positive."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_samples, n_features))
    signal = X @ rng.normal(size=(n_features, n_outputs)) / n_features**0.5
    if task in ("regression", "multioutput"):
        y = np.logaddexp(0, 2 * signal)
        return SpeedMLPRegressor, X, y[:, 0] if task == "regression" else y
    labels = {"binary": signal[:, 0] > 0, "multiclass": signal.argmax(1), "multilabel": signal > 0}
    y = labels[task].astype(int)
    if task == "multiclass":
        y[:n_outputs] = np.arange(n_outputs)
    return SpeedMLPClassifier, X, y


def make_nonlinear_regression(n_samples, seed=0):
    """Return X and y = x0 + cos(2 x1) + x2 x3 / 2 + noise. x4 is irrelevant; R² can reach 0.99."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_samples, 5))
    signal = X[:, 0] + np.cos(2 * X[:, 1]) + X[:, 2] * X[:, 3] / 2
    return X, signal + rng.normal(scale=0.1, size=n_samples)


# The test set for models that were fitted to make_nonlinear_regression.
X_TEST, Y_TEST = make_nonlinear_regression(2000, seed=99)


def make_imbalanced_classification(n_samples, class_sep):
    """Return X and binary labels of which 2% are positive."""
    return make_classification(
        n_samples, weights=[0.98], flip_y=0, class_sep=class_sep, random_state=0
    )


def make_heteroscedastic_regression(n_samples, seed=0):
    """Return X and y = 3 x0 + noise. The noise is five times as large where x1 is positive."""
    rng = np.random.default_rng(seed)
    X = rng.uniform(-1, 1, (n_samples, 3))
    return X, 3 * X[:, 0] + np.where(X[:, 1] > 0, 1, 0.2) * rng.normal(size=n_samples)


def make_patient_visits(n_patients, n_visits, seed):
    """Return X and y in which a patient's rows are near duplicates with one noisy label."""
    rng = np.random.default_rng(seed)
    patients = rng.normal(size=(n_patients, 10))
    labels = rng.random(n_patients) < expit(patients[:, 0])
    X = patients.repeat(n_visits, axis=0)
    return X + 0.1 * rng.normal(size=X.shape), labels.repeat(n_visits)


def make_hashed_features(n_rows=300, seed=0):
    """Return a sparse count matrix that uses 200 of its 5,000 columns, and binary labels."""
    rng = np.random.default_rng(seed)
    counts = sparse.coo_array(rng.poisson(0.05, (n_rows, 200)).astype(float))
    X = sparse.csr_array((counts.data, (counts.row, 25 * counts.col)), (n_rows, 5000))
    return X, (X[:, :2500].sum(axis=1) > X[:, 2500:].sum(axis=1)).astype(int)


def make_integer_classification():
    """Return X and y for three classes. Every supported dtype represents X exactly.

    Columns 0 to 2 hold integers from 0 to 100, column 3 is binary, and column 4 is constant.
    """
    _, X, y = make_task("multiclass", 200, 4)
    return np.c_[(10 * X[:, :3]).round().clip(-50, 50) + 50, X[:, 3] > 0, np.full(200, 7)], y


# Each maps a generator and a shape to values with a continuous heavy tail.
HEAVY_TAILS = {
    "lognormal_2": lambda rng, shape: rng.lognormal(5, 2, shape),
    "lognormal_3": lambda rng, shape: rng.lognormal(0, 3, shape),
    "pareto": lambda rng, shape: 1 + rng.pareto(1, shape),
    "counts": lambda rng, shape: rng.poisson(rng.lognormal(1, 2, shape)).astype(float),
    "zero_inflated": lambda rng, shape: rng.lognormal(3, 2, shape) * (rng.random(shape) < 0.3),
}
