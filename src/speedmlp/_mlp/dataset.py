"""The Dataset of the MLP estimators: raw X, which the C core clips and scales as it reads."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from speedmlp._input.chunking import can_copy, gather_dense, has_native_layout, to_native_layout
from speedmlp._input.sample_weight import fill_weights
from speedmlp._mlp.seen_samples import SeenSamples
from speedmlp._native import core
from speedmlp._preprocessing.clipping import clip_and_center_sparse
from speedmlp._preprocessing.scaler import MAX_LEVERAGE, InputScaler, convert_leverages_to_weights
from speedmlp._training.dataset import Dataset
from speedmlp._training.layers import Scalings
from speedmlp._types import FloatArray, IndexArray, MatrixLike

SPARSE_TRANSFORM_BYTES = 48  # per stored value, at the peak of `clip_and_center_sparse`


@dataclass(kw_only=True)
class MLPDataset(Dataset):
    scaler: InputScaler
    seen: SeenSamples  # including these samples
    supersedes_previous: bool = False  # a warm start on every row that the model has seen
    n_replayed: int = 0  # the last samples, which are synthetic; see `replay`
    appended_rows: FloatArray | None = None  # their rows of X, if a dense X is too large to extend
    leverages: FloatArray | None = None  # set by `limit_leverage`, if a column is heavy-tailed
    is_transformed: bool = False  # X is dense, or is sparse and needs no clipping or centering

    def __post_init__(self) -> None:
        """Clip and center a sparse X now if a copy fits in memory. Otherwise `take` does so."""
        if self.is_transformed or not self.scaler.needs_sparse_transform(self.X):
            self.is_transformed = True
        elif can_copy(SPARSE_TRANSFORM_BYTES * self.X.nnz):
            self.clip_and_center_inputs()

    def clip_and_center_inputs(self) -> None:
        """Replace a sparse X with a clipped, centered copy. The core applies only the factors."""
        self.X = clip_and_center_sparse(self.X, self.scaler.bounds, self.scaler.nonzero_offset)
        self.is_transformed = True

    def limit_leverage(self) -> Self:
        """Return the dataset with lower weights for the rows that are far out in a heavy tail."""
        if not self.scaler.heavy_tailed_columns:
            return self
        leverages = self.scaler.compute_leverages(self.X, self.is_centered)
        if self.appended_rows is not None:
            leverages = np.r_[leverages, self.scaler.compute_leverages(self.appended_rows)]
        data = replace(self, leverages=leverages)
        if data.has_high_leverage:
            factors = convert_leverages_to_weights(leverages)
            data.sample_weight = factors * fill_weights(self.sample_weight, len(self))
        return data

    @cached_property
    def has_high_leverage(self) -> bool:
        """Whether `limit_leverage` lowers any weight."""
        return self.leverages is not None and bool(self.leverages.max() > MAX_LEVERAGE)

    @property
    def is_centered(self) -> bool:
        """Whether `X` holds clipped and centered values instead of raw ones."""
        return self.is_sparse and self.is_transformed

    @property
    def scalings(self) -> Scalings:
        return self.scaler.scaling, self.target.logit_scaling

    @property
    def new_sample_fraction(self) -> float:
        """This call's count of real samples, divided by the count of all the samples seen."""
        n_new = self.nonzero_weight_count - self.n_replayed
        return n_new / max(1, n_new, self.seen.n_samples)

    def get_layer_sizes(self, hidden_sizes: list[int]) -> list[int]:
        return [self.X.shape[1], *hidden_sizes, self.target.n_outputs]

    def describe_columns(self) -> tuple[int, bool]:
        """Return the number of indicator columns, and whether any column is non-binary."""
        statistics = self.scaler.statistics
        assert statistics
        are_all_binary = np.all(statistics.is_indicator | statistics.is_constant)
        return int(np.count_nonzero(statistics.is_indicator)), not are_all_binary

    def can_read_in_place(self) -> bool:
        return self.is_transformed and self.appended_rows is None and has_native_layout(self.X)

    def make_input_matrix(self) -> core.Matrix:
        return core.Matrix(self.X, self.scaler.scaling, self.scaler.bounds)

    def take_inputs(self, indices: IndexArray) -> MatrixLike:
        """Return these rows of X. An index from `len(X)` on refers to `appended_rows`."""
        if self.appended_rows is None:
            return self.X[indices]
        X, is_appended = np.empty((len(indices), self.X.shape[1])), indices >= len(self.X)
        X[~is_appended] = self.X[indices[~is_appended]]
        X[is_appended] = self.appended_rows[indices[is_appended] - len(self.X)]
        return X

    def take(self, indices: IndexArray) -> Self:
        subset = super().take(indices)
        subset.appended_rows = subset.leverages = None
        if not subset.is_transformed:
            subset.clip_and_center_inputs()
        subset.X = to_native_layout(subset.X)
        return subset

    def gather_scaled(self, indices: IndexArray) -> tuple[FloatArray, FloatArray, FloatArray]:
        """Return dense X, y and sample weights in scaled units. Classes are one-hot encoded."""
        assert self.scaler.scaling
        subset, (offset, factor), bounds = (
            self.take(indices),
            self.scaler.scaling,
            self.scaler.bounds,
        )
        X = gather_dense(subset.X, np.arange(len(indices)))
        if not self.is_sparse:
            X = (X if bounds is None else X.clip(*bounds)) - offset
        return (
            X * factor,
            self.target.to_dense_targets(subset.y),
            fill_weights(subset.sample_weight, len(indices)),
        )
