"""A packed network in scaled units, and the C core's passes over a Dataset."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from operator import mul
from typing import NamedTuple, Self

import numpy as np

from speedmlp._native import core
from speedmlp._native.deadline import Deadline
from speedmlp._native.structs import EpochRates, OptimizerConfig, OptimizerState
from speedmlp._training.dataset import Dataset
from speedmlp._training.layers import PackedLayers
from speedmlp._types import Array, FloatArray, IndexArray, MatrixLike, PackedArray

GATHER_COST = 4  # dense multiply-adds that one sparse value or one embedding lookup costs
LCG_MULTIPLIER = 6364136223846793005  # Knuth's, for 64 bits


class DeadlineExceededError(Exception):
    """The deadline passed during a computation whose partial result is useless."""


class SampleMetrics(NamedTuple):
    """Results of a pass, with one value per presented sample."""

    losses: FloatArray  # multiplied by the sample weights
    errors: Array  # the largest absolute output error
    is_correct: Array  # whether the predicted labels were right

    @classmethod
    def concatenate(cls, chunks: list[Self]) -> Self:
        if len(chunks) == 1:
            return chunks[0]
        return cls(*map(np.concatenate, zip(*chunks, strict=True)))

    @property
    def total_loss(self) -> float:
        return float(np.add.reduce(self.losses))


def estimate_input_cost(X: MatrixLike) -> float:
    """Return the multiply-adds that one first-layer unit spends on an average row of X."""
    return X.shape[1] if isinstance(X, np.ndarray) else GATHER_COST * X.nnz / X.shape[0]


def estimate_forward_cost(input_cost: float, layer_sizes: Sequence[int]) -> float:
    """Return the multiply-adds of one sample's forward pass."""
    later_layers = map(mul, layer_sizes[1:], layer_sizes[2:], strict=False)
    return input_cost * layer_sizes[1] + sum(later_layers)


class Architecture(NamedTuple):
    """A network without its parameters."""

    kernels: core.Kernels
    layer_sizes: list[int]
    dtype: str
    n_threads: int


@dataclass
class Network:
    """An Architecture and the parameters that are being trained."""

    kernels: core.Kernels
    layer_sizes: list[int]
    dtype: str
    n_threads: int
    parameters: PackedArray

    def copy(self) -> Self:
        return replace(self, parameters=self.kernels.copy(self.parameters))

    def compute_squared_norm(self) -> float:
        """Return the sum of the squared weights, without the biases."""
        return self.kernels.compute_squared_norm(self.parameters)

    def wrap_parameters(self, parameters: PackedArray, data: Dataset) -> PackedLayers:
        """Attach what is needed to unpack `parameters` into the raw units of `data`."""
        return PackedLayers(self.kernels, parameters, self.layer_sizes, data.scalings)

    def train(
        self,
        data: Dataset,
        indices: IndexArray,
        optimizer: OptimizerConfig,
        state: OptimizerState,
        rates: EpochRates,
        importance_weights: Array | None = None,
        deadline: Deadline | None = None,
    ) -> SampleMetrics:
        """Train on the samples in the order of `indices`, updating the parameters and `state`.

        Each sample's metrics are from before its update. They end where the deadline passed.
        """
        slope = (rates.final_rate - rates.initial_rate) / max(1, len(indices))
        chunks: list[SampleMetrics] = []
        for span, samples in data.iter_passes(
            indices, self.n_threads, importance_weights, optimizer.batch_size, deadline
        ):
            metrics = SampleMetrics(samples.losses, samples.errors, samples.is_correct)
            rate = rates.initial_rate + slope * span.start
            chunk_rates = EpochRates(rate, rate + slope * len(metrics.losses), *rates[2:])
            state.seed = (state.seed * LCG_MULTIPLIER + 1) % 2**64
            n_done = self.kernels.train(self.parameters, samples, optimizer, state, chunk_rates)
            if n_done < len(metrics.losses):
                chunks.append(SampleMetrics(*(values[:n_done] for values in metrics)))
                break
            chunks.append(metrics)
            if span.stop < len(indices) and deadline and deadline.has_passed():
                break
        return SampleMetrics.concatenate(chunks)

    def evaluate(
        self,
        parameters: PackedArray,
        data: Dataset,
        indices: IndexArray,
        logits: Array | None = None,
    ) -> SampleMetrics:
        """Return the metrics under `parameters`, and fill `logits` (len(indices), n_outputs)."""
        chunks = []
        for span, samples in data.iter_passes(indices, self.n_threads):
            self.kernels.forward(parameters, samples, None if logits is None else logits[span])
            chunks.append(SampleMetrics(samples.losses, samples.errors, samples.is_correct))
        return SampleMetrics.concatenate(chunks)

    def predict(self, data: Dataset, indices: IndexArray) -> Array:
        """Return the outputs after their activation, of shape (len(indices), n_outputs)."""
        outputs = np.empty((len(indices), self.layer_sizes[-1]), self.dtype)
        for span, samples in data.iter_passes(indices, self.n_threads, with_targets=False):
            self.kernels.forward(self.parameters, samples, outputs[span])
        return outputs

    def compute_gradient(
        self,
        parameters: PackedArray,
        data: Dataset,
        indices: IndexArray,
        deadline: Deadline | None = None,
    ) -> tuple[float, FloatArray]:
        """Return the weighted sum of the losses, and its flat gradient."""
        loss, gradient = 0.0, np.zeros(self.kernels.n_parameters)
        mean_weight = data.sum_weights(indices) / len(indices)
        optimizer = OptimizerConfig("gradient", len(indices), mean_sample_weight=mean_weight)
        for _, samples in data.iter_passes(indices, self.n_threads, None, len(indices), deadline):
            state = OptimizerState([self.kernels.allocate_zeros()])
            n_done = self.kernels.train(parameters, samples, optimizer, state, EpochRates(0, 0))
            if n_done < len(samples.losses) or (deadline and deadline.has_passed()):
                raise DeadlineExceededError
            loss += samples.losses.sum()
            gradient += self.kernels.unpack(state.moments[0]) * (mean_weight * n_done)
        return loss, gradient
