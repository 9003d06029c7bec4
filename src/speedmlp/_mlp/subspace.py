"""The leading principal components of a wide, correlated, dense X, as inputs for training."""

import math
from dataclasses import replace
from threading import Lock
from typing import NamedTuple, Self

import numpy as np
from sklearn.utils.extmath import randomized_svd
from threadpoolctl import threadpool_limits

from speedmlp._input.chunking import can_copy
from speedmlp._input.memmap import is_large_memmap
from speedmlp._input.sample_weight import subsample_indices
from speedmlp._mlp.dataset import MLPDataset
from speedmlp._mlp.params import FitParams
from speedmlp._native import core
from speedmlp._native.resources import choose_thread_count
from speedmlp._preprocessing.scaler import InputScaler
from speedmlp._preprocessing.statistics import compute_column_statistics
from speedmlp._scaling import Scaling
from speedmlp._training.layers import Layers
from speedmlp._training.network import Network
from speedmlp._types import FloatArray

N_COMPONENTS = 64
# On a smaller problem, the projection and the check on all columns cost more than they save.
MIN_FEATURES, MIN_SAMPLES, MIN_FIRST_LAYER_UNITS = 256, 10_000, 64
MIN_EPOCHS = 50
MAX_FEATURES = 16_384
MIN_EXPLAINED_VARIANCE = 0.8
PCA_SAMPLES, MAX_PCA_VALUES = 2000, 2**23

# Concurrent fits would otherwise restore each other's thread limits.
BLAS_LIMIT_LOCK = Lock()


class Subspace(NamedTuple):
    """A row's components are `scaling.transform(row) @ basis`, with a mean variance of 1."""

    scaling: Scaling
    basis: FloatArray  # (n_features, N_COMPONENTS)

    @classmethod
    def from_dataset(cls, params: FitParams, data: MLPDataset) -> Self | None:
        """Return None unless few components explain most of the variance of the scaled X."""
        scaler, n_features = data.scaler, data.X.shape[1]
        if not (scaler.scaling and scaler.statistics and is_worth_projecting(params, data)):
            return None
        size = min(PCA_SAMPLES, MAX_PCA_VALUES // n_features)
        X = data.gather_scaled(subsample_indices(len(data), data.sample_weight, size))[0]
        X = X.astype(np.float32)
        with BLAS_LIMIT_LOCK, threadpool_limits(1, "blas"):
            _, _, components = randomized_svd(
                X, N_COMPONENTS, n_iter=1, random_state=0, power_iteration_normalizer="none"
            )
            explained = float(np.square(X @ components.T).sum())
        if not explained > MIN_EXPLAINED_VARIANCE * np.square(X).sum():
            return None
        basis = components.T.astype(float) * math.sqrt(N_COMPONENTS * len(X) / explained)
        basis[scaler.statistics.is_constant] = 0
        return cls(scaler.scaling, basis)

    def project_dataset(self, data: MLPDataset, n_jobs: int | None) -> MLPDataset:
        """Return the samples' components, which the core computes as a linear network's outputs."""
        sizes = list(self.basis.shape)
        kernels = core.Kernels(sizes, "identity", "identity", "float32", False)
        parameters = kernels.pack_flat(np.append(self.basis, np.zeros(N_COMPONENTS)))
        n_threads = choose_thread_count(n_jobs, math.inf, self.basis.size * len(data))
        X = Network(kernels, sizes, "float32", n_threads, parameters).predict(
            data, np.arange(len(data))
        )
        identity = Scaling(np.zeros(N_COMPONENTS), np.ones(N_COMPONENTS))
        statistics = compute_column_statistics(X, data.sample_weight)
        return replace(
            data, X=X, scaler=InputScaler(statistics, identity, row_norm=N_COMPONENTS**0.5)
        )

    def restore_columns(self, layers: Layers) -> Layers:
        """Fold the projection into the first layer, which then reads raw rows."""
        offset, factor = self.scaling
        coef = factor[:, None] * np.einsum("ik,kj->ij", self.basis, layers.coefs[0])
        intercept = layers.intercepts[0] - np.einsum("i,ij", offset, coef)
        return Layers([coef, *layers.coefs[1:]], [intercept, *layers.intercepts[1:]])


def is_worth_projecting(params: FitParams, data: MLPDataset) -> bool:
    """Return whether the problem is large, and training is left to the automatic settings."""
    is_automatic = params.uses_decay and params.learning_rate_init == "auto"
    ends_on_plateau = not (params.expects_max_iter or params.stop_when_learned)
    if not (is_automatic and ends_on_plateau and params.max_iter >= MIN_EPOCHS):
        return False
    if params.solver != "adam" or params.dtype in ("float64", np.float64):
        return False
    is_wide = MIN_FEATURES <= data.X.shape[1] <= MAX_FEATURES and not data.is_sparse
    has_units = bool(params.hidden_sizes) and params.hidden_sizes[0] >= MIN_FIRST_LAYER_UNITS
    if not (is_wide and has_units and data.nonzero_weight_count >= MIN_SAMPLES):
        return False
    return can_copy(4 * N_COMPONENTS * len(data)) and not is_large_memmap(data.X)
