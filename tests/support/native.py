"""Adapters that call the native kernels without an estimator."""

import numpy as np
import pytest

from speedmlp._links import IDENTITY
from speedmlp._losses import HalfSquaredError
from speedmlp._native import core
from speedmlp._native.structs import EpochRates, OptimizerConfig, OptimizerState
from speedmlp._preprocessing.targets import RegressionTarget
from speedmlp._training.dataset import Dataset
from speedmlp._training.network import Network

TOLERANCES = {"float32": 2e-4, "float64": 1e-10}

parametrize_dtype = pytest.mark.parametrize("dtype", TOLERANCES)


class RawDataset(Dataset):
    def describe_columns(self):
        return 0, True


def make_raw_dataset(X, y, sample_weight=None):
    """Return a Dataset that passes X and y to the kernels without scaling."""
    y = np.reshape(y, (X.shape[0], -1)).astype(float)
    target = RegressionTarget(y.shape[1], IDENTITY)
    return RawDataset(X, y, sample_weight, target, HalfSquaredError(IDENTITY))


def flatten_layers(layers):
    return np.concatenate([layer.ravel() for layer in layers])


def append_ones_column(matrix):
    return np.c_[matrix, np.ones(len(matrix))]


def compute_finite_differences(function, parameters, step=1e-6):
    """Return the central-difference gradient of `function` at the vector `parameters`."""
    steps = step * np.eye(len(parameters))
    differences = [function(parameters + h) - function(parameters - h) for h in steps]
    return np.array(differences) / (2 * step)


def compute_native_gradient(layers, X, y, mixed_precision, n_threads=1, dropout=0):
    """Return the flat float32 gradient of the mean squared error loss of a ReLU network.

    Each of `layers` has shape (n_inputs + 1, n_outputs), with the intercepts in the last row.
    """
    sizes = [X.shape[1], *(layer.shape[1] for layer in layers)]
    kernels = core.Kernels(
        sizes, "relu", "identity", "float32", False, HalfSquaredError.native_code
    )
    parameters = kernels.pack_flat(flatten_layers(layers))
    state, optimizer = (
        OptimizerState([kernels.allocate_zeros()]),
        OptimizerConfig("gradient", len(X)),
    )
    network = Network(kernels, sizes, "float32", n_threads, parameters)
    network.train(
        make_raw_dataset(X, y),
        np.arange(len(X)),
        optimizer._replace(mixed_precision=mixed_precision, dropout=dropout),
        state,
        EpochRates(0, 0),
    )
    return kernels.unpack(state.moments[0])
