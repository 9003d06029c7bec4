"""Mixed-precision training with bfloat16 matrix products."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from speedmlp import SpeedMLPClassifier, SpeedMLPRegressor
from speedmlp._native.structs import MixedPrecisionConfig
from tests.support.data import make_hashed_features, make_nonlinear_regression
from tests.support.native import append_ones_column, compute_native_gradient


def round_to_bfloat16(values):
    """Round to the nearest bfloat16, with ties to even."""
    bits = values.astype(np.float32).view(np.uint32)
    return ((bits + 0x7FFF + (bits >> 16 & 1)) >> 16 << 16).view(np.float32).astype(float)


@pytest.mark.parametrize("rounds_forward", [False, True])
@pytest.mark.parametrize("size", [1, 2, 7, 16, 17, 33, 70])
def test_bfloat16_rounds_operands_and_accumulates_in_float32(isa, size, rounds_forward, rng):
    X, y = rng.normal(size=(size + 4, size)), rng.normal(size=(size + 4, size + 2))
    hidden_layer = rng.normal(size=(size + 1, size + 1))
    output_layer = rng.normal(size=(size + 2, size + 2))
    round_forward = round_to_bfloat16 if rounds_forward else np.asarray
    hidden = (round_forward(append_ones_column(X)) @ round_forward(hidden_layer)).clip(min=0)
    deltas = round_to_bfloat16(append_ones_column(hidden) @ output_layer - y)
    hidden_deltas = round_to_bfloat16(
        deltas @ round_to_bfloat16(output_layer[:-1]).T * (hidden > 0)
    )
    gradients = (
        round_to_bfloat16(append_ones_column(X)).T @ hidden_deltas,
        round_to_bfloat16(append_ones_column(hidden)).T @ deltas,
    )
    expected = np.concatenate(gradients, axis=None) / len(X)

    actual, unrounded = (
        compute_native_gradient(
            [hidden_layer, output_layer], X, y, MixedPrecisionConfig(n, rounds_forward)
        )
        for n in (1, 0)
    )
    assert np.median(np.abs(actual - expected)) <= np.median(np.abs(unrounded - expected)) / 50
    assert_allclose(actual, expected, atol=np.abs(expected).max() / 200)
    assert_array_equal(
        actual,
        compute_native_gradient(
            [hidden_layer, output_layer], X, y, MixedPrecisionConfig(1, rounds_forward), 3
        ),
    )


def test_bfloat16_buffers_fit_every_layer_width(isa, rng):
    for width in range(16, 300):
        layers = [rng.normal(size=(width + 1, 16)), rng.normal(size=(17, 1))]
        X, y = rng.normal(size=(96, width)), rng.normal(size=(96, 1))
        actual, unrounded = (
            compute_native_gradient(layers, X, y, MixedPrecisionConfig(n)) for n in (16, 0)
        )
        assert np.linalg.norm(actual - unrounded) < np.linalg.norm(unrounded) / 100, width


def test_bfloat16_score_matches_float32():
    X, y = make_nonlinear_regression(3000)
    float32_model, bfloat16_model = (
        SpeedMLPRegressor(dtype=dtype, max_iter=20, random_state=0).fit(X[:2000], y[:2000])
        for dtype in ("float32", "bfloat16")
    )
    assert bfloat16_model.settings_["dtype"] == "bfloat16"
    difference = bfloat16_model.score(X[2000:], y[2000:]) - float32_model.score(X[2000:], y[2000:])
    assert 0 < abs(difference) < 0.005


def test_bfloat16_requires_dense_layer():
    with pytest.raises(ValueError, match="needs a dense layer"):
        SpeedMLPClassifier((), dtype="bfloat16").fit(*make_hashed_features())
