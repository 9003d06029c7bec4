"""Centering and scaling of the input columns."""

import numpy as np
import pytest
from scipy import sparse
from sklearn import datasets
from sklearn.model_selection import cross_val_score

from speedmlp import SpeedMLPClassifier, SpeedMLPRegressor
from speedmlp._input import chunking
from tests.support.data import make_nonlinear_regression, make_task
from tests.support.models import fit_regressor

ROUNDING_ERROR_COLUMNS = {
    "ratio": lambda a, b: a * 1.2 / a,
    "float32_ratio": lambda a, b: np.float32(a) * np.float32(1.2) / np.float32(a),
    "difference": lambda a, b: a + b - a - b,
    "large_constant": lambda a, b: a * 1e12 / a,
}


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("case", ROUNDING_ERROR_COLUMNS)
def test_scaler_treats_rounding_error_as_constant_column(case, container, rng):
    """Scaling the rounding error to unit variance would amplify any later perturbation."""
    X, y = make_nonlinear_regression(2000)
    column = ROUNDING_ERROR_COLUMNS[case](*rng.uniform(10, 100, (2, 2000)))
    assert np.ptp(column) > 0
    model = fit_regressor(container(np.c_[X, column]), y)
    assert model.score(np.c_[X, column * (1 + 1e-6) + 1e-6], y) > 0.97


@pytest.mark.parametrize("offset", [20240102, 1.7e9, 1.7e15])
def test_scaler_keeps_narrow_range_of_large_integers(offset, rng):
    days = rng.integers(0, 7, 1000) * (100 if offset > 1e10 else 1)
    assert fit_regressor(offset + days[:, None], days).score(offset + days[:, None], days) > 0.99


@pytest.mark.parametrize("n_categories", [30, 400])
@pytest.mark.parametrize(("scale", "offset"), [(1e-3, 0), (1e3, 1.7e9)])
def test_scaler_gives_same_score_for_sparse_and_dense_input(scale, offset, n_categories, rng):
    x = rng.normal(size=6000)
    X = np.c_[offset + scale * x, np.eye(n_categories)[rng.integers(n_categories, size=6000)]]
    y = x + 0.3 * rng.normal(size=6000)
    dense_score, sparse_score = (
        fit_regressor(container(X[:4000]), y[:4000]).score(container(X[4000:]), y[4000:])
        for container in (np.asarray, sparse.csr_array)
    )
    assert dense_score > 0.89
    assert sparse_score == pytest.approx(dense_score, abs=0.01)


@pytest.mark.parametrize("factor", [1e-100, 1e-20, 1e30, 1e100])
def test_scaler_handles_extreme_magnitudes(factor):
    _, X, y = make_task("regression")
    assert fit_regressor(X * factor, y * factor).score(X * factor, y * factor) > 0.99


def test_scaler_makes_manual_scaling_unnecessary():
    X, y = datasets.load_wine(return_X_y=True)
    assert cross_val_score(SpeedMLPClassifier(random_state=0), X, y).mean() > 0.95
    prices = 300_000 + 40 * X[:, -1] + 9000 * X[:, 0]
    model = SpeedMLPRegressor(random_state=0).fit(X[::2], prices[::2])
    assert model.score(X[1::2], prices[1::2]) > 0.97


@pytest.mark.parametrize("max_copy_bytes", [2**30, 2**16])
def test_scaler_centers_sparse_column_with_large_offset(max_copy_bytes, rng, monkeypatch):
    monkeypatch.setattr(chunking, "MAX_COPY_BYTES", max_copy_bytes)
    years = rng.uniform(1990, 2020, 3000)
    X = sparse.csr_array(np.c_[np.eye(50)[rng.integers(50, size=3000)], years, np.full(3000, 0.7)])
    y = years > 2005
    model = SpeedMLPClassifier(random_state=0).fit(
        X[:2000], y[:2000], X_val=X[2000:], y_val=y[2000:]
    )
    assert model.best_validation_score_ == pytest.approx(model.score(X[2000:], y[2000:]))
    assert model.score(X[2000:].astype("f4"), y[2000:]) > 0.97


@pytest.mark.parametrize("method", ["fit", "partial_fit"])
@pytest.mark.parametrize(("name", "x_scale", "y_scale"), [("X", 1e-200, 1), ("y", 1, 1e-200)])
def test_values_too_small_to_scale_raise(name, x_scale, y_scale, method):
    X, y = make_nonlinear_regression(200)
    with pytest.raises(ValueError, match=f"Input {name} contains values too small.*column 0"):
        getattr(SpeedMLPRegressor(), method)(X * x_scale, y * y_scale)


def test_single_narrow_column_raises_in_fit_but_not_in_partial_fit():
    X, y = make_nonlinear_regression(200)
    X[:, 1] *= 1e-200
    SpeedMLPRegressor().partial_fit(X, y)
    with pytest.raises(ValueError, match="column 1 has a range of"):
        SpeedMLPRegressor().fit(X, y)
