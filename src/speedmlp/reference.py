"""A NumPy implementation of training: the oracle for the tests and the baseline for benchmarks.

A layer is a matrix of shape (n_inputs + 1, n_units), whose last row is the bias. X has the shape
(n_samples, n_features). y has the shape (n_samples, n_outputs), and is one-hot under softmax.
`weights` holds the sample weights, of shape (n_samples,).
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy.special import expit, log_expit, log_softmax, softmax, xlogy

from speedmlp._native.structs import EmbeddingLayout
from speedmlp._types import Array
from speedmlp.rules import SET, AdaptiveSkip, CorrectRatio, ErrorBased, NSkip, Rule

ACTIVATIONS: dict[str, Callable[[Array], Array]] = {
    "identity": lambda z: z,
    "logistic": expit,
    "tanh": np.tanh,
    "relu": lambda z: np.maximum(z, 0),
    "softmax": lambda z: softmax(z, axis=1),
    "exp": np.exp,
}
# Each activation's derivative, as a function of the activation's value.
ACTIVATION_DERIVATIVES: dict[str, Callable[[Array], Array]] = {
    "identity": np.ones_like,
    "logistic": lambda a: a * (1 - a),
    "tanh": lambda a: 1 - a**2,
    "relu": lambda a: a > 0,
}


@dataclass
class Network:
    """A multilayer perceptron with its loss and L2 penalty."""

    layers: list[Array]
    activation: str = "relu"
    output: str = "softmax"
    loss: str = "log_loss"
    alpha: float = 0.0
    quantile: float = 0.5
    error_tolerance: float = 0.0  # a sample with a smaller error contributes no gradient
    mean_weight: float | None = None  # normalizes the gradient; None uses the batch's mean weight

    def forward(self, X: Array) -> tuple[list[Array], Array]:
        """Return each layer's input, and the logits of shape (n_samples, n_outputs)."""
        inputs, preactivations = [X], self.apply_first_layer(X)
        for layer in self.layers[1:]:
            inputs.append(ACTIVATIONS[self.activation](preactivations))
            preactivations = inputs[-1] @ layer[:-1] + layer[-1]
        return inputs, preactivations

    def apply_first_layer(self, X: Array) -> Array:
        """Return the first layer's preactivations, of shape (n_samples, n_units)."""
        return X @ self.layers[0][:-1] + self.layers[0][-1]

    def compute_first_layer_gradient(self, X: Array, deltas: Array) -> Array:
        """Return the gradient of the first layer without its bias row.

        `deltas` is the gradient with respect to its preactivations, of shape (n_samples, n_units).
        """
        return X.T @ deltas

    def predict(self, X: Array) -> Array:
        """Return the activated outputs, of shape (n_samples, n_outputs)."""
        return ACTIVATIONS[self.output](self.forward(X)[1])

    def score(self, logits: Array, y: Array) -> tuple[Array, Array, Array]:
        """Return each sample's loss, error, and loss gradient with respect to `logits`."""
        outputs = ACTIVATIONS[self.output](logits)
        deltas = residuals = outputs - y
        match self.loss, self.output:
            case "log_loss", "softmax":
                losses = -y * log_softmax(logits, axis=1)
            case "log_loss", _:
                losses = -y * log_expit(logits) - (1 - y) * log_expit(-logits)
            case "squared_error", "softmax":
                losses = residuals**2 / 2
                deltas = outputs * (residuals - np.sum(outputs * residuals, axis=1, keepdims=True))
            case "squared_error", _:
                losses, deltas = (
                    residuals**2 / 2,
                    residuals * ACTIVATION_DERIVATIVES[self.output](outputs),
                )
            case "poisson", _:
                losses = xlogy(y, y / outputs) + residuals
            case "absolute_error", _:
                losses, deltas = np.abs(residuals), np.sign(residuals)
            case _:  # the quantile loss
                deltas = np.where(residuals < 0, -self.quantile, 1 - self.quantile)
                losses = deltas * residuals
        return losses.sum(axis=1), np.abs(residuals).max(axis=1), deltas

    def objective(self, X: Array, y: Array, weights: Array) -> float:
        """Return the weighted sum of the losses plus the L2 penalty, over the total weight."""
        losses, _, _ = self.score(self.forward(X)[1], y)
        penalty = self.alpha / 2 * sum(np.sum(layer[:-1] ** 2) for layer in self.layers)
        return float((weights @ losses + penalty) / weights.sum())

    def backpropagate(self, X: Array, y: Array, weights: Array) -> tuple[list[Array], Array]:
        """Return the objective's gradient for each layer, and each sample's error."""
        inputs, logits = self.forward(X)
        _, errors, deltas = self.score(logits, y)
        deltas = deltas * (weights * (errors >= self.error_tolerance))[:, None]
        total_weight = len(X) * self.mean_weight if self.mean_weight else weights.sum()
        gradients: list[Array] = []
        for layer, layer_input in zip(self.layers[::-1], inputs[::-1], strict=True):
            if layer_input is X:
                coef_gradient = self.compute_first_layer_gradient(X, deltas)
            else:
                coef_gradient = layer_input.T @ deltas
            gradient = np.vstack([coef_gradient + self.alpha * layer[:-1], deltas.sum(axis=0)])
            gradients.insert(0, gradient / total_weight)
            if layer_input is not X:
                deltas = (
                    deltas @ layer[:-1].T * ACTIVATION_DERIVATIVES[self.activation](layer_input)
                )
        return gradients, errors


@dataclass
class EmbeddingNetwork(Network):
    """A network whose first layer is an embedding table, and whose X holds fractional indices.

    The layer is computed as a dense one over each feature's basis functions, times its gate.
    """

    embedding: EmbeddingLayout = field(kw_only=True)

    def expand_features(self, X: Array) -> Iterator[tuple[slice, Array, float]]:
        """Yield each feature's rows of the first layer, its expanded inputs and its gate's scale.

        The rows exclude the gate, which is the next row. The inputs have the shape
        (n_samples, n_knots + n_categories).
        """
        columns, coefficients = self.embedding.columns, self.embedding.basis
        assert coefficients is not None
        for (start, n_knots, n_categories, _), indices in zip(columns, X.T, strict=True):
            rows = slice(start, start + n_knots + n_categories)
            basis = make_embedding_basis(n_knots, *coefficients[rows].astype(float).T)
            inputs = [np.interp(indices, np.arange(len(basis)), function) for function in basis.T]
            yield rows, np.transpose(inputs), float(coefficients[rows.stop, 0])

    def apply_first_layer(self, X: Array) -> Array:
        layer = self.layers[0]
        embeddings = (
            inputs @ layer[rows] * gate_scale * layer[rows.stop]
            for rows, inputs, gate_scale in self.expand_features(X)
        )
        return sum(embeddings, layer[-1])

    def compute_first_layer_gradient(self, X: Array, deltas: Array) -> Array:
        layer, gradients = self.layers[0], []
        for rows, inputs, gate_scale in self.expand_features(X):
            gate_gradient = gate_scale * np.sum(inputs @ layer[rows] * deltas, axis=0)
            gradients += [inputs.T @ deltas * gate_scale * layer[rows.stop], gate_gradient]
        return np.vstack(gradients)


def make_embedding_basis(n_knots: int, scales: Array, means: Array, linear_terms: Array) -> Array:
    """Return the square matrix that maps one feature's parameters to its embedding vectors.

    The three arrays are the columns of `EmbeddingLayout.basis`, with one value per knot and then
    one per category. `smlp_embedding_layout` in the C core has the formula.
    """
    basis = np.zeros((len(scales), len(scales)))
    basis[:, n_knots:] -= means[n_knots:]
    for category in range(n_knots, len(scales)):
        basis[category, category] += scales[category]
    for knot in range(n_knots):
        basis[knot, 0] += linear_terms[knot]
        basis[knot, : knot + 1] += scales[: knot + 1]
        basis[knot, :n_knots] -= means[:n_knots]
    return basis


def compute_fractional_indices(values: Array, knots: Array, missing_index: float) -> Array:
    """Interpolate each value's index among the ascending `knots`. NaN maps to `missing_index`."""
    indices = np.interp(values, knots, np.arange(len(knots)))
    return np.where(np.isnan(values), missing_index, indices)


def find_tree_splits(
    bins: Array, y: Array, weights: Array, min_gain: float, max_splits: int
) -> dict[int, float]:
    """Grow a regression tree on ordered bins, best split first.

    `bins` holds each sample's bin index. The result maps the first bin above each split to the
    split's gain: the reduction in the weighted squared error, which must exceed `min_gain`.
    """

    def compute_squared_error(splits: list[int]) -> float:
        leaves = np.digitize(bins, sorted(splits))
        means = [np.average(y[leaves == leaf], 0, weights[leaves == leaf]) for leaf in leaves]
        return float(weights @ np.square(y - means).sum(axis=1))

    splits: dict[int, float] = {}
    for _ in range(max_splits):
        error = compute_squared_error([*splits])
        gains = {int(b): error - compute_squared_error([*splits, b]) for b in np.unique(bins)}
        best = max(gains, key=gains.__getitem__)
        if gains[best] > min_gain:
            splits[best] = gains[best]
    return splits


@dataclass
class Solver:
    """An optimizer and its state.

    Each `compute_<name>_update` method takes a layer's gradient and two state arrays of the same
    shape. It updates the state in place and returns the change to the layer.
    """

    name: str = "adam"  # or "sgd", "rprop" or "quickprop"
    rate: float = 0.001  # the learning rate
    momentum: float = 0.9
    nesterov: bool = True
    beta_1: float = 0.9
    beta_2: float = 0.999
    epsilon: float = 1e-8
    weight_decay: float = 0.0  # decoupled from the gradient
    n_warmup_steps: int = 0
    n_steps: int = 0
    moments: list[Array] = field(default_factory=list)

    @property
    def effective_rate(self) -> float:
        """The learning rate of the current step, after the linear warm-up."""
        return self.rate * min(1, self.n_steps / max(1, self.n_warmup_steps))

    def step(self, layers: list[Array], gradients: list[Array]) -> None:
        """Update `layers` in place, given one gradient per layer."""
        self.moments = self.moments or [np.zeros_like([layer, layer]) for layer in layers]
        self.n_steps += 1
        for layer, gradient, moments in zip(layers, gradients, self.moments, strict=True):
            if self.weight_decay:
                layer[:-1] *= 1 - self.effective_rate * self.weight_decay
            layer += getattr(self, f"compute_{self.name}_update")(gradient, *moments)

    def compute_adam_update(self, gradient: Array, mean: Array, mean_square: Array) -> Array:
        mean += (1 - self.beta_1) * (gradient - mean)
        mean_square += (1 - self.beta_2) * (gradient**2 - mean_square)
        correction = (1 - self.beta_2**self.n_steps) ** 0.5 / (1 - self.beta_1**self.n_steps)
        return -self.effective_rate * correction * mean / (np.sqrt(mean_square) + self.epsilon)

    def compute_sgd_update(self, gradient: Array, velocity: Array, _: Array) -> Array:
        velocity[:] = self.momentum * velocity - self.effective_rate * gradient
        return (
            self.momentum * velocity - self.effective_rate * gradient if self.nesterov else velocity
        )

    def compute_rprop_update(self, gradient: Array, last_sign: Array, size: Array) -> Array:
        agreement = np.sign(gradient) * last_sign
        growth = np.select([agreement > 0, agreement < 0], [1.2, 0.5], 1)
        size[:] = np.clip(np.where(size > 0, size, 1) * growth, 1e-4, 10)
        last_sign[:] = np.where(agreement < 0, 0, np.sign(gradient))
        return -self.effective_rate * size * last_sign

    def compute_quickprop_update(
        self, gradient: Array, last_gradient: Array, change: Array
    ) -> Array:
        has_minimum = (last_gradient - gradient) * np.sign(change) < 0
        ratio = np.divide(
            gradient, last_gradient - gradient, out=np.full_like(gradient, 1.75), where=has_minimum
        )
        descent = np.where(gradient * np.sign(change) > 0, 0, -self.effective_rate * gradient)
        change[:] = np.clip(
            np.clip(ratio, -1, 1.75) * change + descent, -self.effective_rate, self.effective_rate
        )
        last_gradient[:] = gradient
        return change


@dataclass
class PolyakAverage:
    """An exponential moving average of a network's layers."""

    layers: list[Array]
    interval: int = 1  # steps between two updates
    weight: float = 0.0  # of the current layers in each update

    def update(self, layers: list[Array], n_steps: int) -> None:
        """Move the average toward `layers` if `n_steps` is a multiple of `interval`."""
        if n_steps % self.interval == 0:
            for average, layer in zip(self.layers, layers, strict=True):
                average += self.weight * (layer - average)


class Selector:
    """The rules as the papers state them: a Bernoulli draw or a countdown per sample and epoch."""

    def __init__(self, n_samples: int, rule: Rule, seed: int = 0) -> None:
        self.rule: Any = rule
        self.rng, self.epoch = np.random.default_rng(seed), 0
        self.probability, self.last_error = np.ones(n_samples), np.full(n_samples, np.inf)
        self.countdown, self.skip_count = np.zeros((2, n_samples))
        self.streak, self.n_correct, self.n_skipped = np.zeros((3, n_samples))

    def select(self) -> Array:
        """Begin an epoch, and return the ascending indices of the samples to present."""
        self.epoch += 1
        is_drawn = self.rng.random(len(self.probability)) < self.probability
        is_presented = (self.countdown == 0) & is_drawn
        self.countdown = np.maximum(self.countdown - 1, 0)
        self.n_skipped += ~is_presented
        self.probability[~is_presented] += getattr(self.rule, "rise", 0)
        return np.flatnonzero(is_presented)

    def update(self, samples: Array, errors: Array) -> None:
        """Apply the rule to the presented samples, given their indices and their errors."""
        rule, is_correct = self.rule, errors < self.rule.d_max
        self.streak[samples] = np.where(is_correct, self.streak[samples] + 1, 0)
        self.n_correct[samples] += is_correct
        probability: Any = 1
        match rule:
            case ErrorBased():
                probability = rule.scale * errors**rule.power
            case SET():
                probability = np.where(
                    is_correct, rule.scale * (errors / rule.d_max) ** rule.power, 1
                )
            case CorrectRatio():
                n_credited = self.n_correct[samples] + rule.alpha * self.n_skipped[samples]
                probability = rule.scale * (1 - n_credited / (self.epoch + 1)) ** rule.power
            case NSkip():
                self.countdown[samples] = np.where(self.streak[samples] >= rule.n, rule.n, 0)
            case AdaptiveSkip():
                counts = self.skip_count[samples]
                is_marginal = is_correct & (errors >= rule.d_max / 2) & (not rule.basic)
                is_worse = (errors > self.last_error[samples]) & (not rule.basic)
                increment: Any = rule.increment
                if rule.growth == "exponential":
                    increment = np.maximum(counts, increment)
                conditions = [~is_correct, is_marginal, is_worse]
                choices: list[Any] = [0, counts, np.maximum(counts - rule.decrement, 0)]
                self.skip_count[samples] = np.select(conditions, choices, counts + increment)
                self.countdown[samples] = np.where(is_marginal, 0, self.skip_count[samples])
                probability = np.where(is_marginal, errors / rule.d_max, 1)
        self.probability[samples], self.last_error[samples] = probability, errors


def run_epoch(
    network: Network,
    solver: Solver,
    X: Array,
    y: Array,
    weights: Array,
    batch_size: int,
    last_rate: float | None = None,
    even_batches: bool = False,
    average: PolyakAverage | None = None,
) -> Array:
    """Train on the samples in order, and return each one's error before its update.

    The learning rate moves linearly from `solver.rate` to `last_rate`. With `even_batches`, the
    batch sizes are equalized, and each batch's L2 penalty is proportional to its size.
    """
    n_samples, alpha, first_rate = len(X), network.alpha, solver.rate
    last_rate = first_rate if last_rate is None else last_rate
    boundaries = range(batch_size, n_samples, batch_size)
    sections = len(boundaries) + 1 if even_batches else boundaries
    errors = np.empty(n_samples)
    for batch in np.array_split(np.arange(n_samples), sections) if n_samples else ():
        midpoint = batch[0] + len(batch) / 2
        solver.rate = first_rate + (last_rate - first_rate) * midpoint / n_samples
        network.alpha = alpha * len(batch) / batch_size if even_batches else alpha
        gradients, errors[batch] = network.backpropagate(X[batch], y[batch], weights[batch])
        if errors[batch].max() >= network.error_tolerance:
            solver.step(network.layers, gradients)
            if average:
                average.update(network.layers, solver.n_steps)
    network.alpha, solver.rate = alpha, last_rate
    return errors


def train(
    network: Network,
    solver: Solver,
    X: Array,
    y: Array,
    n_epochs: int,
    batch_size: int,
    sample_weight: Array | None = None,
    selector: Selector | None = None,
) -> list[Array]:
    """Train `network` in place, without shuffling. Return each epoch's presented sample indices."""
    weights = np.ones(len(X), X.dtype) if sample_weight is None else sample_weight
    presented = []
    for _ in range(n_epochs):
        samples = selector.select() if selector else np.arange(len(X))
        errors = run_epoch(network, solver, X[samples], y[samples], weights[samples], batch_size)
        if selector:
            selector.update(samples, errors)
        presented.append(samples)
    return presented
