"""The final calibration of a classifier's output biases."""

import math

import numpy as np

from speedmlp._training.callbacks import EpochCallback, FinalEpoch
from speedmlp._training.dataset import Dataset
from speedmlp._training.network import Network

MAX_CHUNK_VALUES = 2**20


class InterceptCorrection(EpochCallback):
    """Shifts the output biases so that each class is predicted as often as it occurs.

    Minibatch noise and skipping otherwise bias a rare class's mean probability by several percent.
    """

    def finish_decay(self, network: Network, data: Dataset, epoch: FinalEpoch) -> None:
        if not math.isfinite(epoch.loss):
            return
        indices, factors = epoch.presented_indices, epoch.importance_weights
        weights = np.ones(len(indices)) if factors is None else factors.astype(float)
        if data.sample_weight is not None:
            mean_weight = data.sample_weight.sum() / data.nonzero_weight_count
            weights *= data.sample_weight[indices] / min(1, mean_weight)
        n_outputs = network.layer_sizes[-1]
        correction = data.loss.compute_intercept_correction(
            lambda rows: network.predict(data, indices[rows]),
            data.y[indices],
            weights,
            n_outputs,
            chunk_size=max(1, MAX_CHUNK_VALUES // n_outputs),
        )
        flat = network.kernels.unpack(network.parameters)
        flat[-n_outputs:] += correction
        network.parameters = network.kernels.pack_flat(flat)
