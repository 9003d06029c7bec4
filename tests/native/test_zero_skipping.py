"""Kernels that skip zero inputs and inactive ReLU units."""

from itertools import pairwise

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from speedmlp import SpeedMLPClassifier
from speedmlp._mlp import defaults
from speedmlp._native.structs import MixedPrecisionConfig
from tests.support.data import make_task
from tests.support.models import REFERENCE_PARAMS, predict_output_layer
from tests.support.native import append_ones_column, compute_native_gradient

LAYER_SIZES = [[47, 48, 49, 3], [64, 63, 128, 65, 1], [130, 105, 300, 16, 2], [5, 209, 17, 70, 4]]


def make_sparse_activation_layers(sizes, rng):
    """Return random layers whose negative intercepts leave most ReLU units inactive."""
    layers = [rng.normal(size=(m + 1, n)) / m**0.5 for m, n in pairwise(sizes)]
    for layer in layers:
        layer[-1] = -0.15
    layers[0][-1] = -0.7
    return layers


@pytest.mark.parametrize("activation", ["relu", "tanh"])
@pytest.mark.parametrize("n_columns", [1, 15, 64, 131])
def test_skipping_zero_inputs_matches_dense_product(isa, n_columns, activation, rng, monkeypatch):
    _, X, y = make_task("multiclass", 200, n_columns)
    X[X < 1] = 0
    X[:, 0] += 1e6  # too large an offset to center through the intercepts
    params = REFERENCE_PARAMS | {"scale": True, "max_iter": 3, "batch_size": 70, "epsilon": 1e-4}
    models = []
    for should_skip in (False, True):
        monkeypatch.setattr(
            defaults, "should_skip_zeros", lambda *_, should_skip=should_skip: should_skip
        )
        models.append(SpeedMLPClassifier((70, 9), activation, **params).fit(X, y))
    assert_allclose(*(predict_output_layer(model, X) for model in models), atol=1e-8)


@pytest.mark.parametrize("n_rows", [16, 65, 600])
@pytest.mark.parametrize("sizes", LAYER_SIZES)
def test_skipping_inactive_units_gives_exact_gradient(isa, sizes, n_rows, rng):
    layers = make_sparse_activation_layers(sizes, rng)
    X, y = rng.normal(size=(n_rows, sizes[0])), rng.normal(size=(n_rows, sizes[-1]))
    inputs = [append_ones_column(X)]
    for layer in layers[:-1]:
        inputs.append(append_ones_column((inputs[-1] @ layer).clip(min=0)))
    assert all(0.1 < np.mean(values[:, :-1] > 0) < 0.4 for values in inputs[1:3])
    deltas, gradients = inputs[-1] @ layers[-1] - y, []
    for layer, values in zip(layers[::-1], inputs[::-1], strict=True):
        gradients.insert(0, values.T @ deltas / n_rows)
        deltas = (deltas @ layer.T * (values > 0))[:, :-1]
    actual = compute_native_gradient(layers, X, y, MixedPrecisionConfig())
    assert_allclose(actual, np.concatenate(gradients, axis=None), atol=1e-5)


@pytest.mark.parametrize("dropout", [0, 0.3])
@pytest.mark.parametrize("sizes", LAYER_SIZES)
def test_skipping_inactive_units_is_bitwise_equal_to_dense_product(isa, sizes, dropout, rng):
    """With seven threads each partition is too small for skipping, so that run is the baseline."""
    layers = make_sparse_activation_layers(sizes, rng)
    X, y = rng.normal(size=(70, sizes[0])), rng.normal(size=(70, sizes[-1]))
    one_thread, two_threads, seven_threads = (
        compute_native_gradient(layers, X, y, MixedPrecisionConfig(), n, dropout) for n in (1, 2, 7)
    )
    assert_array_equal(one_thread, seven_threads)
    assert_array_equal(two_threads, seven_threads)
