"""Networks that read the same features, and whose logits are averaged."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from speedmlp._input.chunking import CHUNK_VALUES
from speedmlp._native import core
from speedmlp._native.resources import choose_thread_count
from speedmlp._native.structs import EmbeddingLayout
from speedmlp._training.layers import Layers
from speedmlp._training.network import GATHER_COST, estimate_forward_cost
from speedmlp._types import Array, FloatArray


@dataclass
class Member:
    """A ReLU network in scaled units, whose first layer is an embedding table."""

    layer_sizes: list[int]
    parameters: Array  # flat float32

    def divide_logits(self, temperature: float) -> Member:
        """Return a copy whose logits are divided by `temperature`."""
        parameters = self.parameters.copy()
        layers = Layers.from_flat(parameters, self.layer_sizes)
        layers.coefs[-1] /= temperature
        layers.intercepts[-1] /= temperature
        return Member(self.layer_sizes, parameters)


class EnsembleOutputs(NamedTuple):
    """What an ensemble computed for some rows. Only a forecast has the last two."""

    indices: Array  # (n_samples, n_features), fractional
    member_logits: Array  # (n_members, n_samples, n_outputs)
    logits: FloatArray  # (n_samples, n_outputs): their mean, with the intercept correction
    distances: FloatArray | None = None  # (n_samples,); see `Trend.compute_distances`
    trend_changes: FloatArray | None = None  # (n_samples, n_outputs), included in the logits


def make_member_kernels(layer_sizes: list[int], embedding: EmbeddingLayout) -> core.Kernels:
    """Return kernels that compute a member's logits."""
    return core.Kernels(layer_sizes, "relu", "identity", "float32", False, embedding=embedding)


@dataclass
class Ensemble:
    embedding: EmbeddingLayout
    members: list[Member]
    intercept_correction: FloatArray  # (n_outputs,), added to the mean logits

    @property
    def n_outputs(self) -> int:
        return len(self.intercept_correction)

    @cached_property
    def kernels(self) -> core.EnsembleKernels:
        packed = []
        for member in self.members:
            kernels = make_member_kernels(member.layer_sizes, self.embedding)
            packed.append((kernels, kernels.pack_flat(member.parameters.astype(float))))
        return core.EnsembleKernels(packed, np.ascontiguousarray(self.intercept_correction, float))

    @cached_property
    def chunk_size(self) -> int:
        """The number of samples to predict at once."""
        values_per_row = len(self.embedding.columns) + len(self.members) * self.n_outputs
        return max(1, CHUNK_VALUES // values_per_row)

    @cached_property
    def row_cost(self) -> float:
        """One member's work per sample, on the scale of training, which does three times more."""
        input_cost = GATHER_COST * len(self.embedding.columns)
        return estimate_forward_cost(input_cost, self.members[0].layer_sizes) / 3

    def predict(self, indices: Array, n_jobs: int | None) -> EnsembleOutputs:
        """Run the members on fractional indices of shape (n_samples, n_features)."""
        n_threads = choose_thread_count(n_jobs, 1000 * self.row_cost, len(indices) * self.row_cost)
        return EnsembleOutputs(indices, *self.kernels.predict(indices, n_threads))
