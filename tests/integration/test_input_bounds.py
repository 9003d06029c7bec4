"""Consistent application of input_bounds_ by predict, pickle and the exports."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.pipeline import Pipeline

from tests.support.data import make_nonlinear_regression
from tests.support.models import fit_regressor, to_reference_network
from tests.support.serialization import round_trip_pickle


@pytest.fixture(scope="module")
def clipped_fit():
    """A model with two finite input bounds, rows that exceed them, and the reference output."""
    X, y = make_nonlinear_regression(1000)
    X[:, 0] += 500
    X[3, :2] = -9999, 9999
    model = fit_regressor(X, y)
    assert np.isfinite(model.input_bounds_).sum() == 2
    X[4, 0] = 0
    return model, X, to_reference_network(model).predict(X.clip(*model.input_bounds_))[:, 0]


@pytest.mark.parametrize("n_rows", [4, 1000])
@pytest.mark.parametrize("container", [np.asarray, np.float32, sparse.csr_array])
def test_predict_applies_coefs_to_clipped_input(container, n_rows, clipped_fit):
    model, X, expected = clipped_fit
    assert_allclose(model.predict(container(X[1:][:n_rows])), expected[1:][:n_rows], atol=1e-3)
    with pytest.raises(ValueError, match="infinity in column 1"):
        model.predict(container(X[:n_rows] + np.array([0, np.inf, 0, 0, 0])))


def test_exports_and_pickle_apply_input_bounds(clipped_fit):
    model, X, expected = clipped_fit
    assert isinstance(model.to_sklearn(), Pipeline)
    assert b"speedmlp" not in pickle.dumps(model.to_sklearn())
    assert_allclose(model.to_sklearn().predict(X), expected, atol=1e-9)
    assert_array_equal(round_trip_pickle(model).predict(X), model.predict(X))
    assert (model.input_gradients(X[3:4]) == 0).tolist() == [[True, True, False, False, False]]
    onnxruntime = pytest.importorskip("onnxruntime")
    session = onnxruntime.InferenceSession(model.to_onnx().SerializeToString())
    assert_allclose(session.run(None, {"X": X})[0], expected, atol=1e-4)


def test_to_sklearn_pipeline_accepts_frame_and_sparse_matrix(clipped_fit):
    model, X, expected = clipped_fit
    assert_allclose(model.to_sklearn().predict(sparse.csr_array(X)), expected, atol=1e-9)
    frame = pd.DataFrame(X, columns=list("abcde"))
    model = fit_regressor(frame, expected)
    assert_allclose(model.to_sklearn().predict(frame), model.predict(frame), atol=1e-9)


def test_predict_uses_edited_input_bounds():
    X, y = make_nonlinear_regression(500)
    model = fit_regressor(X, y)
    expected = model.predict(X.clip(max=[0.5, 9, 9, 9, 9]))
    model.input_bounds_[1, 0] = 0.5
    assert_allclose(model.predict(X), expected)
