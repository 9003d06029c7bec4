"""The dense kernels against the NumPy reference, for each instruction set and dtype."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

from speedmlp import SpeedMLPRegressor, reference
from speedmlp._losses import CLASSIFICATION_LOSSES, REGRESSION_LOSSES
from speedmlp._native import core
from speedmlp._native.structs import EpochRates, OptimizerConfig, OptimizerState
from speedmlp._training.network import Network
from tests.support.data import TASKS, make_task
from tests.support.models import (
    REFERENCE_PARAMS,
    encode_targets,
    get_layers,
    predict_output_layer,
    to_reference_network,
)
from tests.support.native import (
    TOLERANCES,
    compute_finite_differences,
    flatten_layers,
    make_raw_dataset,
    parametrize_dtype,
)

LOSSES = [(task, "log_loss") for task in TASKS[:3]] + [(task, "squared_error") for task in TASKS]
LOSSES += [("multioutput", loss) for loss in ("poisson", "absolute_error", "quantile")]
ACTIVATIONS = ["identity", "logistic", "tanh", "relu"]


def check_against_reference(estimator, X, y, sample_weight=None, container=np.asarray, **params):
    """Assert that two epochs from the same weights, and the predictions, match the reference."""
    params = REFERENCE_PARAMS | {"solver": "sgd", "alpha": 0.01, "max_iter": 1} | params
    model = estimator(warm_start=True, **params).fit(container(X), y)
    network = to_reference_network(model)
    solver = reference.Solver(
        model.solver,
        model.learning_rate_init,
        nesterov=model.nesterovs_momentum,
        beta_2=model.beta_2,
        epsilon=model.epsilon,
    )
    reference.train(
        network, solver, X, encode_targets(model, y), 2, model.batch_size, sample_weight
    )
    model.set_params(max_iter=2).fit(container(X), y, sample_weight)

    tolerance = TOLERANCES[model.dtype]
    for actual, expected in zip(get_layers(model), network.layers, strict=True):
        assert_allclose(actual, expected, rtol=tolerance, atol=tolerance)
    for X_batch in (X, X[:1]):
        outputs = predict_output_layer(model, container(X_batch.astype(model.dtype)))
        assert_allclose(outputs, network.predict(X_batch), rtol=5 * tolerance, atol=5 * tolerance)


def make_native_network(network, dtype="float64", n_threads=1, is_sparse=False):
    """Return a native network with the weights, activations and loss of a reference network."""
    sizes = [len(network.layers[0]) - 1] + [layer.shape[1] for layer in network.layers]
    loss_code = (CLASSIFICATION_LOSSES | REGRESSION_LOSSES)[network.loss].native_code
    settings = network.activation, network.output, dtype, is_sparse, loss_code, network.quantile
    kernels = core.Kernels(sizes, *settings)
    flat_parameters = flatten_layers(network.layers)
    return Network(kernels, sizes, dtype, n_threads, kernels.pack_flat(flat_parameters))


@parametrize_dtype
@pytest.mark.parametrize("size", [1, 2, 3, 4, 5, 7, 8, 9, 15, 16, 17, 31, 33, 63, 64, 65, 130])
def test_training_matches_reference_at_vector_boundaries(isa, dtype, size):
    task = "multioutput" if size > 1 else "regression"
    estimator, X, y = make_task(task, 2 * size + 3, size, size)
    for hidden_sizes in [(), (size,), (size, size + 1, 5)]:
        check_against_reference(
            estimator, X, y, hidden_layer_sizes=hidden_sizes, activation="tanh", batch_size=size,
            dtype=dtype, learning_rate_init=0.002,
        )  # fmt: skip


@parametrize_dtype
@pytest.mark.parametrize("batch_size", [1, 17])
@pytest.mark.parametrize("activation", ACTIVATIONS)
@pytest.mark.parametrize(("task", "loss"), LOSSES)
def test_losses_and_activations_match_reference(
    isa, dtype, batch_size, activation, task, loss, rng
):
    estimator, X, y = make_task(task, 40)
    loss_params = {"quantile": 0.8} if loss == "quantile" else {}
    check_against_reference(
        estimator, X, y, rng.uniform(0.5, 2, 40), hidden_layer_sizes=(9, 18), loss=loss,
        activation=activation, batch_size=batch_size, dtype=dtype, learning_rate_init=0.002,
        **loss_params,
    )  # fmt: skip


@parametrize_dtype
@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("batch_size", [1, 50, 1100])
@pytest.mark.parametrize("solver", ["adam", "sgd", "rprop", "quickprop"])
def test_solvers_match_reference(isa, dtype, container, batch_size, solver):
    if solver in ("rprop", "quickprop") and batch_size < 1100:
        dtype = "float64"  # these solvers use the gradient's sign, which rounding can flip
    estimator, X, y = make_task("multiclass", 1200 if batch_size > 50 else 60)
    X[X < 0.3] = 0
    check_against_reference(
        estimator, X, y, container=container, hidden_layer_sizes=(140, 7), activation="tanh",
        solver=solver, batch_size=batch_size, dtype=dtype, nesterovs_momentum=False, epsilon=1e-4,
        learning_rate_init=0.001,
    )  # fmt: skip


@pytest.mark.parametrize("batch_size", [1, 3])
def test_error_tolerance_matches_reference(isa, batch_size):
    estimator, X, y = make_task("regression", 90)
    check_against_reference(
        estimator, X, y, batch_size=batch_size, error_tolerance=0.5, hidden_layer_sizes=5
    )


@pytest.mark.parametrize("dropout", [0, 0.4])
@pytest.mark.parametrize("activation", ACTIVATIONS)
@pytest.mark.parametrize(("task", "loss"), LOSSES)
def test_gradients_match_finite_differences(isa, dropout, activation, task, loss, rng):
    estimator, X, y = make_task(task, 11, 3)
    model = estimator((4, 3), activation, loss=loss, max_iter=1, **REFERENCE_PARAMS).fit(X, y)
    network = make_native_network(to_reference_network(model))
    data = make_raw_dataset(X, y, rng.uniform(0.5, 2, 11))

    def compute_loss_and_gradient(flat_parameters):
        network.parameters = network.kernels.pack_flat(flat_parameters)
        optimizer = OptimizerConfig("gradient", 11, dropout=dropout)
        state = OptimizerState([network.kernels.allocate_zeros()])
        losses = network.train(data, np.arange(11), optimizer, state, EpochRates(0, 0)).losses
        return losses.sum() / data.sample_weight.sum(), network.kernels.unpack(state.moments[0])

    flat_parameters = network.kernels.unpack(network.parameters)
    expected = compute_finite_differences(
        lambda flat_parameters: compute_loss_and_gradient(flat_parameters)[0], flat_parameters
    )
    assert np.abs(expected).max() > 1e-4
    assert_allclose(compute_loss_and_gradient(flat_parameters)[1], expected, atol=1e-7)


@parametrize_dtype
@pytest.mark.parametrize(("task", "loss"), LOSSES)
def test_sample_metrics_match_reference_for_extreme_logits(isa, dtype, task, loss):
    estimator, X, y = make_task(task, 100)
    model = estimator((), loss=loss, max_iter=1, **REFERENCE_PARAMS).fit(X, y)
    X = X * np.geomspace(1e-3, 10 if loss == "poisson" else 1e3, 100)[:, None]
    expected = to_reference_network(model)
    losses, errors, _ = expected.score(expected.forward(X)[1], encode_targets(model, y))
    network, data = make_native_network(expected, dtype), make_raw_dataset(X, y)
    metrics = network.evaluate(network.parameters, data, np.arange(100))
    assert_allclose(metrics.losses, losses, rtol=TOLERANCES[dtype], atol=TOLERANCES[dtype])
    assert_allclose(metrics.errors, errors, rtol=2e-4, atol=2e-4)


@parametrize_dtype
@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("batch_size", [2, 37, 700])
def test_training_is_bitwise_independent_of_thread_count(isa, dtype, container, batch_size):
    estimator, X, y = make_task("multiclass", 701, 70, 5)
    X[X < 0.5] = 0
    initial_network = to_reference_network(
        estimator((67, 19), max_iter=1, **REFERENCE_PARAMS).fit(X, y)
    )
    data = make_raw_dataset(container(X), y)
    results = set()
    for n_threads in (1, 2, 3, 7):
        network = make_native_network(
            initial_network, dtype, n_threads, container is not np.asarray
        )
        state = OptimizerState([network.kernels.allocate_zeros(), network.kernels.allocate_zeros()])
        optimizer = OptimizerConfig(
            "adam",
            batch_size,
            0.1,
            beta_1=0.9,
            beta_2=0.99,
            epsilon=1e-8,
            dropout=0.2,
            lazy=True,
        )
        metrics = network.train(data, np.arange(701), optimizer, state, EpochRates(0.01, 0))
        results.add(network.parameters.tobytes() + metrics.losses.tobytes())
    assert len(results) == 1


def test_dropout_has_expected_mean_and_variance(isa):
    """The output is the mean of 500 constant units, and the loss equals the output."""
    layers = [np.vstack([np.zeros(500), np.ones(500)]), np.r_[np.ones(500) / 500, 0][:, None]]
    network = make_native_network(
        reference.Network(layers, "identity", "identity", "absolute_error")
    )
    optimizer = OptimizerConfig("gradient", 100, dropout=0.3)
    state = OptimizerState([network.kernels.allocate_zeros()])
    data = make_raw_dataset(np.zeros((4000, 1)), np.zeros(4000))
    outputs = network.train(data, np.arange(4000), optimizer, state, EpochRates(0, 0)).losses
    assert outputs.mean() == pytest.approx(1, abs=0.002)
    assert outputs.var() == pytest.approx(0.3 / 0.7 / 500, rel=0.1)


def test_lazy_updates_skip_weights_of_absent_columns():
    X = sparse.csr_array(np.eye(4)[[0, 1, 0, 1]])
    model = SpeedMLPRegressor(alpha=1, **REFERENCE_PARAMS | {"lazy_updates": True}).partial_fit(
        X, np.ones(4)
    )
    before = model.coefs_[0]
    model.partial_fit(X[[0]], [1.0])
    assert (model.coefs_[0] != before).any(axis=1).tolist() == [True, False, False, False]


def test_loss_list_covers_every_registered_loss():
    for registry, tasks in (CLASSIFICATION_LOSSES, TASKS[:3]), (REGRESSION_LOSSES, TASKS[3:]):
        assert {loss for task, loss in LOSSES if task in tasks} == set(registry)
