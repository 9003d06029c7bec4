"""The interface through which an estimator family adds steps to gradient training."""

from collections.abc import Callable
from typing import NamedTuple

from speedmlp._native.structs import OptimizerState
from speedmlp._training.dataset import Dataset
from speedmlp._training.network import Network
from speedmlp._types import Array, IndexArray, PackedArray

type ParameterFitter = Callable[[IndexArray], PackedArray]  # fits a model to these samples


class ValidationBenchmark(NamedTuple):
    """The network's loss on held-out samples, and a way to score another model alike."""

    network_loss: float
    compute_loss: Callable[[ParameterFitter], float]


class FinalEpoch(NamedTuple):
    """The epoch that completed the learning-rate decay."""

    training_indices: IndexArray
    presented_indices: IndexArray
    importance_weights: Array | None  # one per presented sample
    loss: float
    benchmark: ValidationBenchmark | None  # None if no samples were held out


class EpochCallback:
    """Hooks that may modify `network.parameters`. An instance serves one fit."""

    def initialize_network(self, network: Network) -> None:
        """Run before any training, including that of the cross-validation folds."""

    def begin_constant_rate_epoch(
        self, network: Network, optimizer_state: OptimizerState, n_steps: int
    ) -> None:
        """Run before each epoch of the constant-rate phase. `n_steps` counts this fit's steps."""

    def finish_decay(self, network: Network, data: Dataset, epoch: FinalEpoch) -> None:
        """Run after the last step, unless training was stopped before the rate reached zero."""
