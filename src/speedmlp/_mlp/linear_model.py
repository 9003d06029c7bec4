"""A linear model embedded in a ReLU network, for data too small for the network to find it.

Two units per output carry z and -z through every hidden layer, since relu(z) - relu(-z) = z.
Units whose weights are all zero receive no gradient, so they stay free until they are needed.
"""

import numpy as np
from scipy.special import expit

from speedmlp._mlp.dataset import MLPDataset
from speedmlp._preprocessing.ridge import RidgeProblem, find_unique_rows
from speedmlp._training.callbacks import EpochCallback, FinalEpoch
from speedmlp._training.dataset import Dataset
from speedmlp._training.layers import Layers
from speedmlp._training.network import Network
from speedmlp._types import FloatArray, IndexArray, PackedArray

MIN_UNEXPLAINED_VARIANCE = 0.3  # of the class indicators; it limits a discriminant's confidence
MIN_CLASS_FREQUENCY = 1e-3
BLEND_EXPONENT = 4  # above 1, because much of the two models' loss is noise that they share
MAX_CLASSIFICATION_BLEND = 0.8  # the rest keeps a truth table, which no held-out loss can confirm


class LinearBlend(EpochCallback):
    """Averages the trained network with a linear model, weighted by their held-out losses.

    It recovers a linear trend that few samples cannot teach a network, and it tempers a small
    classifier's overconfidence.
    """

    def initialize_network(self, network: Network) -> None:
        n_reserved = count_linear_units(network.layer_sizes[-1])
        flat = network.kernels.unpack(network.parameters)
        layers = Layers.from_flat(flat, network.layer_sizes)
        for i, outgoing in enumerate(layers.coefs[1:]):
            layers.coefs[i][:, :n_reserved] = layers.intercepts[i][:n_reserved] = 0
            outgoing[:n_reserved] = 0
        network.parameters = network.kernels.pack_flat(flat)

    def finish_decay(self, network: Network, data: Dataset, epoch: FinalEpoch) -> None:
        def blend_parameters(indices: IndexArray, weight: float = 1) -> PackedArray:
            flat = network.kernels.unpack(network.parameters)
            layers = Layers.from_flat(flat, network.layer_sizes)
            embed_linear_model(layers, *fit_linear_model(data, indices), weight)
            return network.kernels.pack_flat(flat)

        if not (benchmark := epoch.benchmark):
            return
        linear_loss = benchmark.compute_loss(blend_parameters)
        is_classification = data.target.is_classification
        weight = choose_blend_weight(benchmark.network_loss, linear_loss, is_classification)
        if weight > 0:
            network.parameters = blend_parameters(epoch.training_indices, weight)


def count_linear_units(n_outputs: int) -> int:
    """Return how many of each hidden layer's first units a linear model occupies."""
    return 2 * n_outputs


def choose_blend_weight(network_loss: float, linear_loss: float, is_classification: bool) -> float:
    """Return the linear model's weight, if each model has the weight loss ** -BLEND_EXPONENT."""
    log_ratio = np.log(network_loss + 1e-300) - np.log(linear_loss + 1e-300)
    weight = float(expit(BLEND_EXPONENT * log_ratio))
    return min(weight, MAX_CLASSIFICATION_BLEND) if is_classification else weight


def fit_linear_model(data: Dataset, indices: IndexArray) -> tuple[FloatArray, FloatArray]:
    """Return coefficients (n_features, n_outputs) and intercepts, in scaled units."""
    assert isinstance(data, MLPDataset)
    X, y, sample_weight = data.gather_scaled(indices)
    if X.shape[1] <= 2 * len(X):
        return solve_linear_model(RidgeProblem.from_samples(X, y, sample_weight), data)
    # The solution lies in the row space. Projecting each distinct row once keeps duplicates equal.
    unique_indices, inverse = find_unique_rows(X)
    basis, coordinates = np.linalg.qr(X[unique_indices].T)
    problem = RidgeProblem.from_samples(coordinates.T[inverse], y, sample_weight)
    coefs, intercepts = solve_linear_model(problem, data)
    return basis @ coefs, intercepts


def solve_linear_model(problem: RidgeProblem, data: Dataset) -> tuple[FloatArray, FloatArray]:
    """Solve the ridge regression, and for classes convert it to linear discriminant analysis."""
    coefs = problem.solve()
    if not data.target.is_classification:
        return coefs, problem.y_mean - problem.x_mean @ coefs
    priors = problem.y_mean.clip(min=MIN_CLASS_FREQUENCY)
    explained = (coefs * problem.xy_covariance).sum(axis=0)
    r_squared = explained.sum() / (problem.y_variance.sum() + 1e-300)
    unexplained = max(MIN_UNEXPLAINED_VARIANCE, 1 - r_squared)
    coefs = coefs / (priors * unexplained)
    intercepts = np.log(priors) - explained / (2 * priors**2 * unexplained) - problem.x_mean @ coefs
    if data.target.n_outputs == 1:
        return np.diff(coefs), np.diff(intercepts)
    return coefs, intercepts


def embed_linear_model(
    layers: Layers, coefs: FloatArray, intercepts: FloatArray, weight: float
) -> None:
    """Make the logits (1 - weight) * network + weight * linear model, in the reserved units."""
    units = np.arange(count_linear_units(coefs.shape[1]))
    # Balance the magnitudes of the first and last layers, so that one step size suits both.
    scale = np.maximum(np.sqrt(np.linalg.norm(coefs, axis=0)), 0.1)
    layers.coefs[0][:, units] = np.c_[coefs, -coefs] / np.r_[scale, scale]
    for coef in layers.coefs[1:-1]:
        coef[units, units] = 1
    layers.coefs[-1] *= 1 - weight
    layers.coefs[-1][units] = weight * np.r_[np.diag(scale), -np.diag(scale)]
    layers.intercepts[-1] += weight * (intercepts - layers.intercepts[-1])
