"""Inactive ReLU units: their reset and their optimizer state."""

import numpy as np
from numpy.testing import assert_allclose

from speedmlp import SpeedMLPRegressor
from speedmlp._mlp import dead_units
from speedmlp._native import core
from speedmlp._native.structs import OptimizerState
from speedmlp._training.layers import Layers
from speedmlp._training.network import Network
from tests.support.data import make_task
from tests.support.models import REFERENCE_PARAMS


def test_reset_reactivates_units_without_changing_outputs(rng):
    sizes, X = [3, 20, 2], rng.normal(size=(200, 3))
    kernels = core.Kernels(sizes, "relu", "identity", "float64", False)
    parameters, second_moments = rng.normal(size=122), np.ones(122)
    Layers.from_flat(parameters, sizes).intercepts[0][:10] = -100
    Layers.from_flat(second_moments, sizes).intercepts[0][:10] = 0
    network = Network(kernels, sizes, "float64", 1, kernels.pack_flat(parameters))
    moments = [kernels.allocate_zeros(), kernels.pack_flat(second_moments)]
    state = OptimizerState(moments, averaged_parameters=kernels.pack_flat(parameters))
    dead_units.reset_dead_units(network, state, 0)

    def run_forward_pass(parameters):
        layers = Layers.from_flat(parameters, sizes)
        hidden = (X @ layers.coefs[0] + layers.intercepts[0]).clip(min=0)
        return hidden.any(axis=0).sum(), hidden @ layers.coefs[1]

    for packed in (network.parameters, state.averaged_parameters):
        n_active, outputs = run_forward_pass(kernels.unpack(packed))
        assert n_active > run_forward_pass(parameters)[0] + 5
        assert_allclose(outputs, run_forward_pass(parameters)[1])


def test_reset_keeps_units_active_in_long_fit(rng, monkeypatch):
    X = rng.normal(size=(60_000, 4))
    y = np.sin(4 * np.hypot(X[:, 0], X[:, 1])) + 0.1 * rng.normal(size=60_000)

    def count_active_units():
        model = SpeedMLPRegressor(learning_rate_init=0.03, random_state=0).fit(X, y)
        return model.hidden_activations(X[:1000]).any(axis=0).sum()

    n_active_with_reset = count_active_units()
    monkeypatch.setattr(dead_units, "MIN_DEAD_FRACTION", 2)  # a fraction above 1 disables the reset
    assert n_active_with_reset > 1.3 * count_active_units()


def test_dead_units_leave_no_subnormal_optimizer_state():
    _, X, y = make_task("regression", 200)
    X[:, 3:] = 0
    params = REFERENCE_PARAMS | {"dtype": "float32", "learning_rate_init": 0.1}
    model = SpeedMLPRegressor(batch_size=2, max_iter=200, n_iter_no_change=np.inf, **params).fit(
        X, y
    )
    state = np.abs(
        np.concatenate([*model._model.solver_state.unpack().moments, model.coefs_[0].ravel()])
    )
    assert state.min() < 1e-30
    assert not np.any((state > 0) & (state < np.finfo("f4").tiny))
