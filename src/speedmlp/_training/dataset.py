"""Samples to train or validate on, and the C core's view of them."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from speedmlp._input.chunking import get_chunk_size, iter_slices
from speedmlp._input.sample_weight import (
    compute_effective_sample_size,
    count_nonzero_weights,
    take_weights,
)
from speedmlp._losses import Loss
from speedmlp._native import core
from speedmlp._native.deadline import Deadline
from speedmlp._preprocessing.targets import Target
from speedmlp._training.layers import Scalings
from speedmlp._training.split import Splitter
from speedmlp._types import Array, FloatArray, IndexArray, MatrixLike


@dataclass
class Dataset(ABC):
    """Validated samples. Each estimator family subclasses it to say how the core reads X."""

    X: MatrixLike
    y: Array  # (n_samples, n_target_columns), encoded by `target`
    sample_weight: FloatArray | None
    target: Target
    loss: Loss
    row_hashes: Array | None = None  # present if the samples may be split
    groups: IndexArray | None = None

    def __len__(self) -> int:
        return len(self.y)

    @property
    def is_sparse(self) -> bool:
        return not isinstance(self.X, np.ndarray)

    @cached_property
    def nonzero_weight_count(self) -> int:
        return count_nonzero_weights(self.sample_weight, len(self.y))

    @cached_property
    def effective_sample_size(self) -> float:
        if self.sample_weight is None or not self.nonzero_weight_count:
            return self.nonzero_weight_count
        return compute_effective_sample_size(self.sample_weight)

    @cached_property
    def splitter(self) -> Splitter:
        assert self.row_hashes is not None
        arrays = self.row_hashes, self.y, self.target.get_strata(self.y), self.sample_weight
        return Splitter(*arrays, self.groups, *self.describe_columns())

    @property
    def scalings(self) -> Scalings:
        """The scalings that map raw inputs and logits to the network's."""
        return None, self.target.logit_scaling

    @abstractmethod
    def describe_columns(self) -> tuple[int, bool]:
        """Return the Splitter's `indicator_count` and `has_non_binary_columns`."""

    def can_read_in_place(self) -> bool:
        """Return whether the core can read X. Otherwise it reads chunks made by `take`."""
        return True

    def make_input_matrix(self) -> core.Matrix:
        return core.Matrix(self.X)

    def take_inputs(self, indices: IndexArray) -> MatrixLike:
        return self.X[indices]

    def take(self, indices: IndexArray) -> Self:
        """Return a copy of some samples, which the core can read in place."""
        sample_weight = take_weights(self.sample_weight, indices)
        X, y = self.take_inputs(indices), self.y[indices]
        return replace(self, X=X, y=y, sample_weight=sample_weight, row_hashes=None, groups=None)

    def sum_weights(self, indices: IndexArray) -> float:
        weights = self.sample_weight
        return len(indices) if weights is None else float(weights[indices].sum())

    def to_reported_loss(self, loss: float) -> float:
        """Convert the core's loss, a sum over the outputs, to the scale of `loss_curve_`."""
        return loss / self.target.n_outputs if self.loss.averages_outputs else loss

    def iter_passes(
        self,
        indices: IndexArray,
        n_threads: int,
        importance_weights: Array | None = None,
        batch_size: int = 1,
        deadline: Deadline | None = None,
        with_targets: bool = True,
    ) -> Iterator[tuple[slice, core.SamplePass]]:
        """Yield slices of `indices`, each with the core's view of those samples.

        There is one pass unless X is large. Then each pass has a whole number of batches.
        `importance_weights` has one value per index.
        """
        is_in_place, chunk_size = self.can_read_in_place(), get_chunk_size(self.X)
        if chunk_size < len(indices) and (is_in_place or batch_size < chunk_size):
            chunk_size = max(1, chunk_size // batch_size) * batch_size
        for span in iter_slices(max(1, len(indices)), chunk_size):
            chunk, rows = self, indices[span]
            if not is_in_place:
                ascending, rows = np.unique(rows, return_inverse=True)
                chunk = self.take(ascending if len(rows) else np.zeros(1, np.int64))
            X = chunk.make_input_matrix()
            y = core.Matrix(chunk.y, self.target.scaling) if with_targets else None
            factors = None if importance_weights is None else importance_weights[span]
            yield (
                span,
                core.SamplePass(X, y, chunk.sample_weight, rows, factors, n_threads, deadline),
            )
