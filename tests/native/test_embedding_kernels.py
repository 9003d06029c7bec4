"""The embedding layer's kernels against the NumPy reference."""

from itertools import pairwise

import numpy as np
import pytest
from numpy.testing import assert_allclose

from speedmlp import reference
from speedmlp._native import core
from speedmlp._native.structs import EmbeddingLayout, EpochRates, OptimizerConfig, OptimizerState
from speedmlp._training.network import Network
from tests.support.native import (
    TOLERANCES,
    compute_finite_differences,
    flatten_layers,
    make_raw_dataset,
    parametrize_dtype,
)

# (n_knots, n_categories) of the continuous, the discrete and the sparse (mostly modal) columns.
MIXED_COLUMNS = [(6, 1), (2, 0)], [(4, 0), (1, 1), (0, 5), (0, 1), (3, 2)], [(5, 1), (0, 3)]
COLUMN_LAYOUTS = {
    "mixed": MIXED_COLUMNS,
    "continuous": (MIXED_COLUMNS[0], [], []),
    "discrete": ([], [(0, 70)], []),
    "sparse": ([], [], 9 * MIXED_COLUMNS[2]),
}
ADAM_PARAMS = {"beta_1": 0.9, "beta_2": 0.99, "epsilon": 1e-3}


def make_embedding_problem(
    rng, hidden_sizes, n_rows, column_groups=MIXED_COLUMNS, activation="tanh"
):
    """Return a reference network, fractional indices in multiples of 1/256, and targets."""
    n_continuous, n_dense = len(column_groups[0]), len(column_groups[0]) + len(column_groups[1])
    columns, entries, fractional_indices = [], [], []
    for j, (n_knots, n_categories) in enumerate(
        shape for group in column_groups for shape in group
    ):
        n_entries = n_knots + n_categories
        columns.append([len(entries), n_knots, n_categories, mode_index := rng.integers(n_entries)])
        entries.extend(rng.uniform([0.5, 0, -1], [1.5, 0.5, 1], (n_entries + 1, 3)))
        if n_knots:
            entries[columns[-1][0]][:2] = 0
        indices = rng.integers(n_entries, size=n_rows)
        if not n_continuous <= j < n_dense:
            indices = indices + (indices < n_knots - 1) * rng.integers(256, size=n_rows) / 256
        fractional_indices.append(
            indices if j < n_dense else np.where(rng.random(n_rows) < 0.7, mode_index, indices)
        )
    layout = EmbeddingLayout(
        np.array(columns, "i4"), n_continuous, n_dense, np.array(entries, "f4")
    )
    sizes = [layout.n_rows, *hidden_sizes, 2]
    layers = [rng.normal(size=(n_in + 1, n_out)) / n_in**0.5 for n_in, n_out in pairwise(sizes)]
    layers[0] = rng.normal(scale=0.5, size=layers[0].shape)
    network = reference.EmbeddingNetwork(
        layers, activation, "identity", "squared_error", embedding=layout
    )
    return network, np.array(fractional_indices, "f4").T.copy(), rng.normal(size=(n_rows, 2))


def make_native_network(network, dtype="float64", n_threads=1):
    sizes = [network.embedding.n_rows] + [layer.shape[1] for layer in network.layers]
    settings = network.activation, "identity", dtype, False
    kernels = core.Kernels(sizes, *settings, embedding=network.embedding)
    return Network(
        kernels, sizes, dtype, n_threads, kernels.pack_flat(flatten_layers(network.layers))
    )


def compute_logits(network, fractional_indices):
    logits = np.empty((len(fractional_indices), 2), network.dtype)
    network.kernels.forward(
        network.parameters, core.SamplePass(core.Matrix(fractional_indices)), logits
    )
    return logits


def check_training(rng, dtype, solver, batch_size, *problem_arguments):
    """Assert that two epochs, on float32 and then on uint16 indices, match the reference."""
    expected, fractional_indices, y = make_embedding_problem(rng, *problem_arguments)
    expected.alpha = 0.01
    sample_weight = rng.uniform(0.5, 2, len(y))
    sample_indices = rng.permutation(len(y))
    network = make_native_network(expected, dtype)
    solver_params = ADAM_PARAMS | {"momentum": 0.5, "nesterov": False, "weight_decay": 0.5}
    optimizer = OptimizerConfig(solver, batch_size, expected.alpha, **solver_params)
    state = OptimizerState([network.kernels.allocate_zeros(), network.kernels.allocate_zeros()])
    for stored_indices in (fractional_indices, (256 * fractional_indices).astype(np.uint16)):
        network.train(
            make_raw_dataset(stored_indices, y, sample_weight),
            sample_indices,
            optimizer,
            state,
            EpochRates(0.003, 0.003),
        )
    reference_solver = reference.Solver(solver, 0.003, **solver_params)
    reference.train(
        expected,
        reference_solver,
        fractional_indices[sample_indices],
        y[sample_indices],
        2,
        batch_size,
        sample_weight[sample_indices],
    )

    tolerance = TOLERANCES[dtype]
    assert_allclose(
        network.kernels.unpack(network.parameters), flatten_layers(expected.layers), atol=tolerance
    )
    assert_allclose(
        compute_logits(network, fractional_indices),
        expected.predict(fractional_indices),
        atol=5 * tolerance,
    )


@parametrize_dtype
@pytest.mark.parametrize("width", [1, 3, 8, 17, 33, 48, 65, 130])
def test_training_matches_reference_at_vector_boundaries(isa, dtype, width, rng):
    check_training(rng, dtype, "sgd", 13, [width], 30)


@parametrize_dtype
@pytest.mark.parametrize("column_groups", COLUMN_LAYOUTS.values(), ids=COLUMN_LAYOUTS)
@pytest.mark.parametrize(("batch_size", "n_rows"), [(1, 4), (20, 50), (1100, 1200)])
def test_training_matches_reference_for_each_column_type(
    isa, dtype, column_groups, batch_size, n_rows, rng
):
    check_training(rng, dtype, "adam", batch_size, [19, 5], n_rows, column_groups)


@pytest.mark.parametrize("activation", ["identity", "logistic", "tanh", "relu"])
@pytest.mark.parametrize("hidden_sizes", [(), (3,), (3, 2)])
def test_gradients_match_finite_differences(isa, activation, hidden_sizes, rng):
    initial_network, fractional_indices, y = make_embedding_problem(
        rng, hidden_sizes, 40, activation=activation
    )
    network = make_native_network(initial_network)
    data = make_raw_dataset(fractional_indices, y)
    sample_indices = np.arange(40)

    def compute_loss(flat_parameters):
        return network.evaluate(
            network.kernels.pack_flat(flat_parameters), data, sample_indices
        ).losses.sum()

    expected = compute_finite_differences(compute_loss, flatten_layers(initial_network.layers))
    assert np.abs(expected[: initial_network.layers[0].size]).mean() > 1e-3
    assert_allclose(
        network.compute_gradient(network.parameters, data, sample_indices)[1], expected, atol=1e-6
    )
    assert_allclose(
        40 * flatten_layers(initial_network.backpropagate(fractional_indices, y, np.ones(40))[0]),
        expected,
        atol=1e-6,
    )


@parametrize_dtype
def test_embedding_table_preserves_predictions(isa, dtype, rng):
    expected, fractional_indices, _ = make_embedding_problem(rng, [21], 600, activation="relu")
    trained, logits = make_native_network(expected, dtype), expected.predict(fractional_indices)
    expected.embedding = expected.embedding._replace(basis=None)
    table = make_native_network(expected, dtype)
    table.parameters = trained.kernels.build_embedding_table(trained.parameters)
    assert_allclose(compute_logits(table, fractional_indices), logits, atol=TOLERANCES[dtype])


@parametrize_dtype
def test_out_of_range_indices_are_clamped(isa, dtype, rng):
    expected, fractional_indices, _ = make_embedding_problem(rng, [5], 5)
    fractional_indices[:] = np.c_[[-np.inf, -3, np.nan, 1e9, np.inf]]
    logits = compute_logits(make_native_network(expected, dtype), fractional_indices)
    assert_allclose(
        logits, expected.predict(np.nan_to_num(fractional_indices)), atol=TOLERANCES[dtype]
    )


@parametrize_dtype
@pytest.mark.parametrize("batch_size", [2, 37, 700])
def test_training_is_bitwise_independent_of_thread_count(isa, dtype, batch_size, rng):
    initial_network, fractional_indices, y = make_embedding_problem(
        rng, [67, 19], min(701, 20 * batch_size)
    )
    results = set()
    for n_threads in (1, 2, 3, 11):
        network = make_native_network(initial_network, dtype, n_threads)
        state = OptimizerState([network.kernels.allocate_zeros(), network.kernels.allocate_zeros()])
        optimizer = OptimizerConfig("adam", batch_size, 0.1, **ADAM_PARAMS)
        sample_indices = np.arange(len(y))
        metrics = network.train(
            make_raw_dataset(fractional_indices, y),
            sample_indices,
            optimizer,
            state,
            EpochRates(0.01, 0),
        )
        results.add(network.parameters.tobytes() + metrics.losses.tobytes())
    assert len(results) == 1
