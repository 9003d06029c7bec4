"""Conversion to and from scikit-learn's MLP estimators."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.neural_network import MLPRegressor
from sklearn.utils import estimator_html_repr

from speedmlp import SpeedMLPClassifier, SpeedMLPRegressor
from tests.support.data import TASKS, make_task
from tests.support.models import SKLEARN_CLASSES, predict_output_layer


@pytest.mark.parametrize("task", TASKS)
def test_to_sklearn_and_from_sklearn_round_trip(task):
    estimator, X, y = make_task(task)
    y = np.array(["a", "b", "c"])[y] if task in ("binary", "multiclass") else y
    model = estimator(random_state=0).fit(X * 100 + 5, y)
    sklearn_model = model.to_sklearn()
    assert type(sklearn_model) is SKLEARN_CLASSES[estimator]
    assert sklearn_model.score(X, y) == pytest.approx(model.score(X, y))
    restored = estimator.from_sklearn(sklearn_model)
    assert_array_equal(predict_output_layer(restored, X), predict_output_layer(model, X))
    assert restored.partial_fit(X, y).n_iter_ == 1
    assert sklearn_model.partial_fit(X, y).t_ == model.t_ + len(X)
    assert sklearn_model.set_params(max_iter=2).fit(X, y).n_iter_ == 2


def test_from_sklearn_rejects_wrong_estimator_type():
    with pytest.raises(TypeError, match="takes an MLPClassifier"):
        SpeedMLPClassifier.from_sklearn(MLPRegressor())


@pytest.mark.parametrize("has_bounds", [False, True])
@pytest.mark.parametrize("task", ["regression", "multioutput"])
def test_to_sklearn_preserves_poisson_predictions(task, has_bounds):
    _, X, y = make_task(task)
    model = SpeedMLPRegressor(loss="poisson", max_iter=5, random_state=0).fit(X, y)
    if has_bounds:
        model.input_bounds_ = np.repeat([[-1], [1]], X.shape[1], axis=1)
    assert_allclose(model.to_sklearn().predict(X), model.predict(X), rtol=1e-9, strict=True)


def fit_clipping_model(task, scale=1):
    """Return a model with every type of bound, and rows that exceed each of them."""
    estimator, X, y = make_task(task)
    model = estimator(random_state=0).fit(scale * X, y)
    bounds = [[-np.inf, -1, -np.inf, 0, 0.5, -1e300], [np.inf, np.inf, -0.5, 1, 0.5, 1e9]]
    model.input_bounds_ = scale * np.array(bounds)
    return model, scale * np.r_[X, np.eye(6)[[1]] * -1e12, np.eye(6)[[2]] * 1e12], y


@pytest.mark.parametrize("scale", [1e-30, 1, 1e6])
def test_to_sklearn_pipeline_clips_exactly(scale):
    model, X, _ = fit_clipping_model("regression", scale)
    pipeline = model.to_sklearn()
    assert_allclose(pipeline[:-1].transform(X), X.clip(*model.input_bounds_), atol=1e-12 * scale)
    assert_allclose(pipeline.predict(X), model.predict(X), atol=1e-9)


def test_to_sklearn_pipeline_can_be_refitted():
    model, X, y = fit_clipping_model("regression")
    assert clone(model.to_sklearn()).fit(X[:-2], y).score(X[:-2], y) > 0.8


@pytest.mark.parametrize("task", ["multiclass", "regression"])
def test_to_sklearn_pipeline_converts_with_skl2onnx(task):
    skl2onnx, onnxruntime = map(pytest.importorskip, ("skl2onnx", "onnxruntime"))
    model, X, _ = fit_clipping_model(task)
    options = {"zipmap": False} if task == "multiclass" else None
    graph = skl2onnx.to_onnx(model.to_sklearn(), X[:1].astype("f4"), options=options)
    session = onnxruntime.InferenceSession(graph.SerializeToString())
    outputs = session.run(None, {"X": X.astype("f4")})[-1]
    assert_allclose(outputs, predict_output_layer(model, X), atol=1e-4)


def test_exports_and_html_repr_keep_prediction_cache():
    pytest.importorskip("onnx")
    _, X, y = make_task("regression", 1000)
    X[0, 0] = -9999
    model = SpeedMLPRegressor(max_iter=2, random_state=0).fit(X, y)
    predictor, expected = model._model.get_predictor("relu", "identity"), model.predict(X)
    model.to_sklearn()[-1].coefs_[0][:] = 0
    model.to_c("predict_row"), model.to_onnx(), pickle.dumps(model), estimator_html_repr(model)
    assert model._model.get_predictor("relu", "identity") is predictor
    assert_array_equal(model.predict(X), expected)
