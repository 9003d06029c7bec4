"""Samplers choose each epoch's samples, and estimate the loss of all samples from them."""

import numpy as np

from speedmlp._native import core
from speedmlp._training.network import SampleMetrics
from speedmlp._training.selection import NEVER, SelectionState, SkippingConfig
from speedmlp._types import Array, IndexArray


def permute_indices(indices: IndexArray, random_state: Array) -> IndexArray:
    """Return a shuffled copy. `random_state` is one uint64, which is advanced in place."""
    core.shuffle(permuted := indices.copy(), random_state)
    return permuted


class FullSampler:
    """Presents every training sample. It keeps no history, which costs a cache miss per sample."""

    def __init__(self, n_samples: int, indices: IndexArray, shuffle: bool, seed: int) -> None:
        self.training_indices, self.shuffle = indices, shuffle
        self.random_state = np.array([seed], np.uint64)
        self.error_sums = np.zeros(n_samples, np.float32)
        self.total_loss = 0.0  # the latest estimate, over all of `training_indices`

    def add_samples(self, indices: IndexArray) -> None:
        combined = np.concatenate([self.training_indices, indices])
        self.training_indices = np.sort(combined, kind="stable")

    def select(self) -> IndexArray:
        """Return the next epoch's samples, in the order of presentation."""
        indices = self.training_indices
        return permute_indices(indices, self.random_state) if self.shuffle else indices

    def compute_importance_weights(self, indices: IndexArray, soft: bool) -> Array | None:
        return None

    def record(self, indices: IndexArray, metrics: SampleMetrics) -> None:
        """Take in an epoch's metrics, which are fewer than `indices` if the deadline passed."""
        if n_presented := len(metrics.errors):
            core.add_at(self.error_sums, indices[:n_presented], metrics.errors)
            self.total_loss = metrics.total_loss * len(indices) / n_presented


class SkippingSampler(FullSampler):
    """Presents the samples that a rule has scheduled for the epoch."""

    def __init__(
        self,
        n_samples: int,
        indices: IndexArray,
        shuffle: bool,
        seed: int,
        skipping: SkippingConfig,
        has_labels: bool,
    ) -> None:
        self.training_indices, self.has_labels, self.total_loss = indices, has_labels, 0.0
        self.selection = SelectionState(n_samples, skipping, shuffle, seed)
        self.selection.next_epoch[:] = NEVER
        self.selection.epoch = int(skipping.initial_errors is not None)
        self.random_state, self.skipping = self.selection.random_state, skipping
        self.error_sums = self.selection.history["error_sum"]
        self.schedule_first_presentation(indices)

    def add_samples(self, indices: IndexArray) -> None:
        super().add_samples(indices)
        self.schedule_first_presentation(indices)

    def schedule_first_presentation(self, indices: IndexArray) -> None:
        """Schedule these samples for the next epoch, or as their initial errors imply."""
        self.selection.next_epoch[indices] = 0
        if (errors := self.skipping.initial_errors) is not None:
            self.selection.record(indices, errors[indices], None)

    def select(self) -> IndexArray:
        return self.selection.select()

    def compute_importance_weights(self, indices: IndexArray, soft: bool) -> Array | None:
        return self.selection.compute_importance_weights(
            indices, soft and self.skipping.allows_soft_weights
        )

    def record(self, indices: IndexArray, metrics: SampleMetrics) -> None:
        n_presented = len(metrics.errors)
        is_correct = metrics.is_correct if self.has_labels else None
        loss = self.selection.record(
            indices[:n_presented], metrics.errors, is_correct, metrics.losses
        )
        if not self.selection.min_probability:
            self.total_loss += loss
        elif n_presented:
            self.total_loss = loss * len(indices) / n_presented
