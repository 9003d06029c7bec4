"""Equivalent MLP training in each library: a ReLU classifier, Adam and shuffled batches.

Each `make_*_epoch` factory returns a function that runs one epoch. Its `layer_sizes` argument
includes the input and output layers.
"""

from collections.abc import Callable
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np
from sklearn import config_context
from sklearn.neural_network import MLPClassifier

from benchmarks.harness import MeasuredSeconds
from speedmlp import SpeedMLPClassifier, reference

type EpochFunction = Callable[[], Any]
NO_SKIPPING_PARAMETERS = {
    "presentation": "standard",
    "learning_rate": "constant",
    "learning_rate_init": 1e-3,
}


def make_speedmlp_epoch(
    X: Any, y: Any, layer_sizes: list[int], batch_size: int, thread_count: int, dtype: Any = "auto"
) -> EpochFunction:
    """Return a function that reports the time of a fit's second epoch, which excludes setup."""
    model = SpeedMLPClassifier(
        layer_sizes[1:-1],
        batch_size=batch_size,
        n_jobs=thread_count,
        max_iter=2,
        dtype=dtype,
        **NO_SKIPPING_PARAMETERS,
    )
    return lambda: MeasuredSeconds(model.fit(X, y).history_["seconds"][1])


def make_sklearn_epoch(
    X: Any, y: Any, layer_sizes: list[int], batch_size: int, thread_count: int
) -> EpochFunction:
    model = MLPClassifier(layer_sizes[1:-1], batch_size=batch_size)

    def run_epoch() -> None:
        with config_context(assume_finite=True):
            model.partial_fit(X, y, classes=np.arange(layer_sizes[-1]))

    return run_epoch


def initialize_layers(layer_sizes: list[int]) -> list[Any]:
    """Return Glorot-uniform weight matrices, each with the biases as its last row."""
    rng = np.random.default_rng(0)
    return [
        (rng.uniform(-1, 1, (m + 1, n)) * (6 / (m + n)) ** 0.5).astype("f4")
        for m, n in pairwise(layer_sizes)
    ]


def make_numpy_epoch(
    X: Any, y: Any, layer_sizes: list[int], batch_size: int, thread_count: int
) -> EpochFunction:
    network, solver = reference.Network(initialize_layers(layer_sizes)), reference.Solver()
    y_one_hot = np.eye(layer_sizes[-1], dtype="f4")[y]
    return lambda: reference.train(network, solver, X, y_one_hot, 1, batch_size)


def make_torch_epoch(
    X: Any, y: Any, layer_sizes: list[int], batch_size: int, thread_count: int
) -> EpochFunction:
    import torch

    torch.set_num_threads(thread_count)
    layers = [
        layer
        for shape in pairwise(layer_sizes)
        for layer in (torch.nn.Linear(*shape), torch.nn.ReLU())
    ]
    network = torch.nn.Sequential(*layers[:-1])
    optimizer = torch.optim.Adam(network.parameters(), fused=True)
    X, y = torch.from_numpy(X), torch.from_numpy(y)

    def run_epoch() -> None:
        for batch in torch.randperm(len(X)).split(batch_size):
            optimizer.zero_grad()
            torch.nn.functional.cross_entropy(network(X[batch]), y[batch]).backward()
            optimizer.step()

    return run_epoch


def make_jax_epoch(
    X: Any,
    y: Any,
    layer_sizes: list[int],
    batch_size: int,
    thread_count: int,
    dtype: str = "float32",
) -> EpochFunction:
    """Compile the complete epoch with `jit` and `scan`. CPU affinity sets JAX's thread count."""
    import jax
    import jax.numpy as jnp

    def apply_layer(X: Any, coef: Any, intercept: Any) -> Any:
        operands = X.astype(dtype), coef.astype(dtype)
        return jnp.dot(*operands, preferred_element_type="float32") + intercept

    def compute_loss(layers: Any, X: Any, y: Any) -> Any:
        for layer in layers[:-1]:
            X = jax.nn.relu(apply_layer(X, *layer))
        log_probabilities = jax.nn.log_softmax(apply_layer(X, *layers[-1]))
        return -jnp.take_along_axis(log_probabilities, y[:, None], axis=1).mean()

    def train_batches(state: Any, X: Any, y: Any, batches: Any) -> Any:
        def train_batch(state: Any, batch: Any) -> Any:
            layers, first_moments, second_moments, step = state
            gradients = jax.grad(compute_loss)(layers, X[batch], y[batch])
            first_moments = jax.tree.map(lambda m, g: 0.9 * m + 0.1 * g, first_moments, gradients)
            second_moments = jax.tree.map(
                lambda v, g: 0.999 * v + 0.001 * g * g, second_moments, gradients
            )
            step_size = 1e-3 * jnp.sqrt(1 - 0.999**step) / (1 - 0.9**step)
            layers = jax.tree.map(
                lambda w, m, v: w - step_size * m / (jnp.sqrt(v) + 1e-8),
                layers,
                first_moments,
                second_moments,
            )
            return (layers, first_moments, second_moments, step + 1), None

        return jax.lax.scan(train_batch, state, batches)[0]

    layers = [
        (jnp.array(layer[:-1]), jnp.array(layer[-1])) for layer in initialize_layers(layer_sizes)
    ]
    state = layers, *(jax.tree.map(jnp.zeros_like, layers) for _ in range(2)), jnp.float32(1)
    compiled_epoch, X, y = jax.jit(train_batches, donate_argnums=0), jnp.array(X), jnp.array(y)
    rng = np.random.default_rng(0)

    def run_epoch() -> None:
        nonlocal state
        batches = rng.permutation(len(y)).astype("i4").reshape(-1, batch_size)
        state = jax.block_until_ready(compiled_epoch(state, X, y, batches))

    return run_epoch


EPOCH_FACTORIES = {
    "speedmlp": make_speedmlp_epoch,
    "speedmlp-float32": partial(make_speedmlp_epoch, dtype="float32"),
    "numpy": make_numpy_epoch,
    "sklearn": make_sklearn_epoch,
    "torch": make_torch_epoch,
    "jax": make_jax_epoch,
    "jax-bfloat16": partial(make_jax_epoch, dtype="bfloat16"),
}
