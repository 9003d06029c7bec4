"""The to_onnx export of the MLP estimators, run in ONNX Runtime."""

import json

import numpy as np
import onnx
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from tests.support.data import TASKS, make_task

onnxruntime = pytest.importorskip("onnxruntime")

CASES = [(task, {}) for task in TASKS] + [("multioutput", {"loss": "poisson"})]
CASES += [("binary", {"activation": name}) for name in ("identity", "logistic", "tanh")]
CASES += [
    ("regression", {"hidden_layer_sizes": ()}),
    ("multiclass", {"hidden_layer_sizes": (9, 5)}),
]


def run_exported(model, X):
    exported = model.to_onnx(X.dtype)
    onnx.checker.check_model(exported, full_check=True)
    return onnxruntime.InferenceSession(exported.SerializeToString()).run(None, {"X": X})


def check_export(model, X):
    """Assert that the ONNX outputs for X match those of the estimator."""
    outputs = run_exported(model, X)
    assert outputs[0].shape == model.predict(X).shape
    if hasattr(model, "classes_"):
        assert_array_equal(outputs[0], model.predict(X))
        assert_allclose(outputs[1], model.predict_proba(X.astype(float)), atol=1e-5, strict=False)
    else:
        assert_allclose(outputs[0], model.predict(X.astype(float)), atol=1e-5, rtol=1e-5)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize(("task", "params"), CASES, ids=str)
def test_to_onnx_matches_predict_with_timestamp_column(task, params, dtype):
    estimator, X, y = make_task(task)
    X[:, 0] = 1.7e9 + 1e4 * X[:, 0]
    check_export(estimator(random_state=0, max_iter=20, **params).fit(X, y), X.astype(dtype))


@pytest.mark.parametrize(
    "labels", [["no", "yes"], ["a", "b", "ü"], [False, True], [1.0, 5.0]], ids=str
)
def test_to_onnx_preserves_label_values(labels):
    estimator, X, y = make_task("multiclass", n_outputs=len(labels))
    check_export(estimator(scale=False, random_state=0, max_iter=20).fit(X, np.array(labels)[y]), X)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("task", TASKS)
def test_to_onnx_returns_nan_and_invalid_label_for_non_finite_row(task, dtype):
    estimator, X, y = make_task(task)
    model = estimator(activation="tanh", random_state=0, max_iter=5).fit(X, y)
    # Clipping, like tanh, maps infinity to a finite value.
    model.input_bounds_ = [[-1] * 6, [1] * 6]
    X = X[:6].astype(dtype)
    X[:3, 2] = np.nan, np.inf, -np.inf
    X[3] = np.finfo(dtype).max
    outputs = run_exported(model, X)
    assert np.isnan(outputs[-1][:3]).all()
    assert_allclose(outputs[0][3:], model.predict(X[3:].astype(float)), atol=1e-5)
    assert np.isfinite(outputs[-1][3:]).all()
    if hasattr(model, "classes_"):
        assert (outputs[0][:3] == -1).all()


def test_to_onnx_returns_invalid_label_on_float32_overflow():
    estimator, X, y = make_task("multiclass")
    model = estimator(random_state=0, max_iter=5).fit(X, y)
    labels, probabilities = run_exported(model, 1e300 * X[:1])
    assert labels == [-1] and np.isnan(probabilities).all()


@pytest.mark.parametrize(
    ("labels", "invalid_label"),
    [
        ([False, True], -1),
        ([-1, 1], -2),
        ([1.0, 5.0], np.nan),
        (["no", "yes"], ""),
        (["", "?"], "??"),
    ],
    ids=str,
)
def test_to_onnx_invalid_label_differs_from_every_class(labels, invalid_label):
    estimator, X, y = make_task("binary")
    model = estimator(random_state=0, max_iter=5).fit(X, np.array(labels)[y])
    assert_array_equal(run_exported(model, np.nan * X[:1])[0], [invalid_label])


def test_to_onnx_exports_edited_weights_without_modifying_them():
    estimator, X, y = make_task("regression")
    model = estimator(random_state=0, max_iter=5).fit(X, y)
    model.coefs_ = [np.arange(12).reshape(6, 2) % 3, np.array([[0.5], [-1.0]])]
    model.intercepts_ = [[0, 1], np.array([2.0])]
    before = model.predict(X)
    check_export(model, X)
    assert_array_equal(model.predict(X), before)


def test_to_onnx_metadata_lists_features_and_classes():
    estimator, X, y = make_task("binary", n_features=2)

    def export_metadata(X):
        exported = estimator(max_iter=1).fit(X, np.array(["no", "yes"])[y]).to_onnx()
        return {entry.key: json.loads(entry.value) for entry in exported.metadata_props}

    names = ['a, "b"', "größe"]
    expected = {"feature_names": names, "classes": ["no", "yes"]}
    assert export_metadata(pd.DataFrame(X, columns=names)) == expected
    assert export_metadata(X)["feature_names"] == ["x0", "x1"]
