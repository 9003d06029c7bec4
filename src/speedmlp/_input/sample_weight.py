"""Sample counts, means and subsamples under sample weights. None means unit weights."""

import numpy as np

from speedmlp._types import Array, FloatArray, IndexArray

NEGLIGIBLE_WEIGHT_FRACTION = 1e-4
INVERSE_GOLDEN_RATIO = 0.6180339887


def count_nonzero_weights(sample_weight: FloatArray | None, n_samples: int) -> int:
    return n_samples if sample_weight is None else int(np.count_nonzero(sample_weight))


def find_weighted_indices(sample_weight: Array | None, n_samples: int) -> IndexArray:
    """Return the indices of the samples whose weight is not zero."""
    return np.arange(n_samples) if sample_weight is None else np.flatnonzero(sample_weight)


def take_weights(sample_weight: FloatArray | None, indices: Array) -> FloatArray | None:
    """Return `sample_weight[indices]`, or None if there are no weights."""
    return None if sample_weight is None else sample_weight[indices]


def fill_weights(sample_weight: FloatArray | None, n_samples: int) -> FloatArray:
    """Return `sample_weight`, or ones if it is None."""
    return np.ones(n_samples) if sample_weight is None else sample_weight


def compute_weighted_sum(values: Array, sample_weight: FloatArray) -> Array:
    """Return the weighted sum over axis 0. Unlike `@`, this does not wake BLAS's threads."""
    return np.einsum("i,i...", sample_weight, values)


def compute_effective_sample_size(sample_weight: FloatArray) -> float:
    """Return Kish's effective sample size, (sum of w)^2 / (sum of w^2)."""
    sample_weight = sample_weight / sample_weight.max()
    return float(sample_weight.sum() ** 2 / np.square(sample_weight).sum())


def zero_negligible_weights(sample_weight: FloatArray | None) -> FloatArray | None:
    """Zero the smallest weights if they are the majority but a negligible part of the total.

    Training then spends no time on those samples. Boosting produces such weights.
    """
    if sample_weight is None:
        return None
    if compute_effective_sample_size(sample_weight) > np.count_nonzero(sample_weight) / 2:
        return sample_weight
    ascending = np.sort(sample_weight[sample_weight > 0])
    cumulative = np.cumsum(ascending)
    n_negligible = cumulative.searchsorted(NEGLIGIBLE_WEIGHT_FRACTION * cumulative[-1])
    if n_negligible <= len(cumulative) / 2:
        return sample_weight
    return sample_weight * (sample_weight >= ascending[n_negligible])


def subsample_indices(n_samples: int, sample_weight: FloatArray | None, size: int) -> IndexArray:
    """Return a deterministic subsample of at most `size` indices, in ascending order.

    These are all samples of nonzero weight if there are few enough. Otherwise one is drawn from
    each of `size` strata of equal weight, so a heavy sample may repeat. The offsets within the
    strata follow a low-discrepancy sequence, because a fixed stride would alias periodic data.
    """
    indices = find_weighted_indices(sample_weight, min(n_samples, size + 1))
    if len(indices) <= size:
        return indices
    quantiles = (np.arange(size) + np.arange(size) * INVERSE_GOLDEN_RATIO % 1) / size
    if sample_weight is None:
        return (quantiles * n_samples).astype(np.int64)
    cumulative = np.cumsum(sample_weight)
    return cumulative.searchsorted(quantiles * cumulative[-1], side="right")


def limit_indices(indices: IndexArray, size: int) -> IndexArray:
    """Return at most `size` of the `indices`, evenly spread over them."""
    return indices[subsample_indices(len(indices), None, size)]
