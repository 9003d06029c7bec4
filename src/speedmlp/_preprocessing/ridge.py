"""Bayesian ridge regression, for decisions that must rest on few samples."""

from typing import NamedTuple, Self

import numpy as np
from scipy.special import softmax

from speedmlp._input.sample_weight import compute_effective_sample_size
from speedmlp._types import FloatArray, IndexArray

# The grid of noise-to-signal variance ratios, which are equally probable a priori.
NOISE_RATIOS = np.geomspace(1e-6, 1e2, 25)


def find_unique_rows(matrix: FloatArray) -> tuple[IndexArray, IndexArray]:
    """Return the first index of each distinct row, and each row's position in that list."""
    rows_as_bytes = np.ascontiguousarray(matrix).view(f"V{matrix[0].nbytes}")[:, 0]
    return np.unique(rows_as_bytes, return_index=True, return_inverse=True)[1:]


class RidgeProblem(NamedTuple):
    """The sufficient statistics of a linear regression: weighted means and covariances."""

    x_mean: FloatArray  # (n_features,)
    y_mean: FloatArray  # (n_targets,)
    x_covariance: FloatArray  # (n_features, n_features)
    xy_covariance: FloatArray  # (n_features, n_targets)
    y_variance: FloatArray  # (n_targets,)
    n_samples: float

    @classmethod
    def from_samples(cls, X: FloatArray, y: FloatArray, sample_weight: FloatArray) -> Self:
        """Summarize dense X and 2-D y. Duplicates are merged, or they would imply zero noise."""
        unique_indices, inverse = find_unique_rows(np.c_[X, y])
        X, y = X[unique_indices], y[unique_indices]
        weights = np.bincount(inverse, sample_weight / sample_weight.sum())
        x_mean, y_mean, root_weights = weights @ X, weights @ y, np.sqrt(weights)[:, None]
        X, y = (X - x_mean) * root_weights, (y - y_mean) * root_weights
        n_samples = compute_effective_sample_size(weights)
        return cls(x_mean, y_mean, X.T @ X, X.T @ y, np.square(y).sum(axis=0), n_samples)

    def solve(self) -> FloatArray:
        """Return (n_features, n_targets) coefficients, averaged over the penalty's posterior."""
        eigenvalues, eigenvectors = np.linalg.eigh(self.x_covariance)
        eigenvalues = eigenvalues.clip(min=0)
        projections = eigenvectors.T @ self.xy_covariance
        penalties = NOISE_RATIOS[:, None] * max(eigenvalues.sum(), 1e-30) / self.n_samples
        inverses = 1 / (eigenvalues + penalties)  # (n_penalties, n_features)
        residual_variance = np.maximum(
            self.y_variance - inverses @ projections**2, 1e-12 * self.y_variance + 1e-300
        )
        complexity = np.log1p(eigenvalues / penalties).sum(axis=1) / 2
        log_evidence = -(self.n_samples - 1) / 2 * np.log(residual_variance) - complexity[:, None]
        return eigenvectors @ (inverses.T @ softmax(log_evidence, axis=0) * projections)
