"""Validated samples of a numeric matrix."""

from typing import NamedTuple, Self

import numpy as np
from scipy import sparse

from speedmlp._input.sample_weight import fill_weights, find_weighted_indices, take_weights
from speedmlp._types import Array, FloatArray, MatrixLike


class Batch(NamedTuple):
    """The samples of one call, in raw units."""

    X: MatrixLike  # (n_samples, n_features)
    y: Array  # (n_samples, n_target_columns), encoded by the model's Target
    sample_weight: FloatArray | None

    def copy_weighted_samples(self) -> Self:
        """Return a copy of the samples whose weight is not zero."""
        indices = find_weighted_indices(self.sample_weight, len(self.y))
        sample_weight = take_weights(self.sample_weight, indices)
        return type(self)(self.X[indices], self.y[indices], sample_weight)

    def concatenate(self, other: Self) -> Self:
        """Append `other`. The result is float64, and sparse if `other.X` is."""
        weights = [fill_weights(batch.sample_weight, len(batch.y)) for batch in (self, other)]
        if isinstance(other.X, np.ndarray):
            dense = self.X if isinstance(self.X, np.ndarray) else self.X.toarray()
            X = np.concatenate([dense, other.X], dtype=float)
        else:
            X = sparse.vstack([sparse.csr_array(self.X), sparse.csr_array(other.X)], "csr", float)
        return type(self)(X, np.concatenate([self.y, other.y]), np.concatenate(weights))
