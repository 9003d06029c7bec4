"""Prediction from coefs_ and intercepts_."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import optimize, sparse

from speedmlp import SpeedMLPClassifier, SpeedMLPRegressor
from tests.support.data import TASKS, make_nonlinear_regression, make_task
from tests.support.models import predict_output_layer, to_reference_network


@pytest.mark.parametrize("method", ["fit", "partial_fit"])
@pytest.mark.parametrize("n_rows", [1, 100])
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_predict_invalidates_packed_weights_after_edit(method, n_rows, dtype):
    X, y = make_nonlinear_regression(200)
    model = getattr(SpeedMLPRegressor(random_state=0), method)(X, y)
    X_batch = X[:n_rows].astype(dtype)
    before, intercepts = model.predict(X_batch), model.intercepts_
    for shift in (1, 2):  # the second edit uses a reference obtained before the last predict
        intercepts[-1] += 1
        assert_allclose(model.predict(X_batch), before + shift, atol=1e-5)
    assert not np.allclose(model.partial_fit(X, y).predict(X_batch), before + 2, atol=1e-3)


@pytest.mark.parametrize("n_rows", [1, 300])
@pytest.mark.parametrize("task", TASKS)
def test_predict_uses_current_coefs_and_intercepts(task, n_rows):
    estimator, X, y = make_task(task)
    X = X * [1e-6, 1, 1e3, 1, 1, 1] + [0, 0, 0, 50, 0, -7]
    model = estimator(random_state=0).fit(X, y)
    assert all(coef.dtype == np.float64 for coef in model.coefs_ + model.intercepts_)
    before = predict_output_layer(model, X[:n_rows])
    assert_allclose(before, to_reference_network(model).predict(X[:n_rows]), rtol=1e-9, atol=1e-12)
    model.coefs_[0][1] *= -1
    model.intercepts_[-1] = model.intercepts_[-1].astype("f4") + 1
    assert not np.array_equal(before, predict_output_layer(model, X[:n_rows]))
    assert_allclose(
        predict_output_layer(model, X[:n_rows]),
        to_reference_network(model).predict(X[:n_rows]),
        rtol=1e-9,
        atol=1e-12,
    )


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("task", ["binary", "regression"])
def test_predict_in_float32_is_accurate_on_timestamps(task, container):
    estimator, X, y = make_task(task)
    X = (X * [1e4, 1, 1, 1, 1, 1] + [1.7e9, 0, 0, 0, 0, 0]).astype("f4")
    model = estimator(random_state=0).fit(X, y + 1.7e9 if task == "regression" else y)
    assert_allclose(
        predict_output_layer(model, container(X)),
        predict_output_layer(model, X.astype(float)),
        atol=2e-5,
        rtol=0,
    )


def test_predict_does_not_apply_dropout():
    _, X, y = make_task("multiclass")
    model = SpeedMLPClassifier(dropout=0.5, random_state=0).fit(X, y)
    assert_array_equal(model.predict_proba(X), model.predict_proba(X))
    assert_allclose(model.predict_proba(X), to_reference_network(model).predict(X), atol=1e-12)
    assert model.score(X, y) > 0.9


@pytest.mark.parametrize("task", ["binary", "multiclass", "multilabel"])
def test_predict_log_proba_is_finite_for_large_logits(task):
    _, X, y = make_task(task)
    model = SpeedMLPClassifier(random_state=0).fit(X, y)
    assert np.isfinite(model.predict_log_proba(X * 1e4)).all()
    assert_allclose(np.exp(model.predict_log_proba(X)), model.predict_proba(X), atol=1e-12)


def test_predict_is_smooth_enough_for_scipy_minimize(rng):
    X = rng.uniform(-2, 2, (3000, 2))
    model = SpeedMLPRegressor(activation="tanh", random_state=0).fit(
        X, np.sum((X - 0.5) ** 2, axis=1)
    )
    result = optimize.minimize(lambda x: model.predict(x[None]).item(), [-1.0, 1.5])
    assert_allclose(result.x, 0.5, atol=0.1)


@pytest.mark.parametrize("n_rows", [1, 100])
def test_predict_raises_if_outputs_overflow(n_rows, rng):
    X = rng.normal(size=(500, 3))
    model = SpeedMLPClassifier(random_state=0).fit(X, X.sum(axis=1) > 0)
    with pytest.raises(ValueError, match="outputs overflow float64"):
        model.predict(np.full((n_rows, 3), 1.7e308))


@pytest.mark.parametrize("n_rows", [1, 100])
@pytest.mark.parametrize("layer", [0, 1])
@pytest.mark.parametrize("name", ["coefs_", "intercepts_"])
def test_nan_in_parameters_raises(name, layer, n_rows, rng):
    X = rng.normal(size=(100, 3))
    y = X[:, 0] > 0
    model = SpeedMLPClassifier(max_iter=2, random_state=0).fit(X, y)
    getattr(model, name)[layer][0] = np.nan
    with pytest.raises(ValueError, match=rf"{name}\[{layer}\] contains NaN"):
        model.predict(X[:n_rows])
    with pytest.raises(ValueError, match=rf"{name}\[{layer}\] contains NaN"):
        model.partial_fit(X, y)
