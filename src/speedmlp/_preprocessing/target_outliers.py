"""Outliers in a regression target, which must not determine its scale."""

import numpy as np

from speedmlp._input.batch import Batch
from speedmlp._input.chunking import gather_dense
from speedmlp._input.sample_weight import find_weighted_indices, subsample_indices
from speedmlp._preprocessing.clipping import make_infinite_bounds
from speedmlp._preprocessing.gaps import MIN_GAP_RATIO, SIGNS, SeenRange, find_gaps
from speedmlp._preprocessing.statistics import compute_column_statistics
from speedmlp._types import Array, FloatArray

SUBSAMPLE_ROWS = 4096
IQR_MULTIPLIER = 3  # Tukey's outer bounds
MIN_Z_SCORE, MIN_OUTLIER_COUNT = 5, 5  # for outliers to count as predictable


def find_target_bounds(batch: Batch, input_bounds: FloatArray | None) -> FloatArray:
    """Return the tightest bounds on y, as (2, n_outputs), whose outliers X does not predict."""
    _, y, sample_weight = batch
    bounds = make_infinite_bounds(y.shape[1])
    for candidate in find_gap_bounds(y, sample_weight), compute_iqr_bounds(y, sample_weight):
        if (is_finite := np.isfinite(candidate).any(axis=0)).any():
            is_noise = is_finite & ~are_outliers_predictable(batch, candidate, input_bounds)
            bounds = np.where(is_noise, candidate.clip(*bounds), bounds)
    return bounds


def clip_first_targets(y: Array, sample_weight: FloatArray | None) -> Array:
    """Clip the isolated values in the first batch of y. Incremental training never recovers."""
    return y.clip(*find_gap_bounds(y, sample_weight))


def clip_later_targets(y: Array, sample_weight: FloatArray | None, seen: SeenRange) -> Array:
    """Clip the values of a further batch that a gap separates from the earlier targets.

    No bound is stored, and each clipped value extends the range by the factor MIN_GAP_RATIO. Large
    targets that recur are therefore soon learned in full.
    """
    bounds = make_infinite_bounds(y.shape[1])
    weighted = y[find_weighted_indices(sample_weight, len(y))]
    for output in np.flatnonzero(seen.n_inliers).tolist():
        for side, sign in enumerate(SIGNS):
            if gap := seen.find_gap(side, output, weighted[:, output]):
                center = seen.center[output]
                distance = max(abs(gap.bound - center), MIN_GAP_RATIO * seen.edges[side, output])
                bounds[side, output] = center + sign * distance
    return y.clip(*bounds)


def compute_iqr_bounds(y: Array, sample_weight: FloatArray | None) -> FloatArray:
    """Return Tukey's bounds for each column of y. They are infinite if the IQR is zero."""
    subsample = y[subsample_indices(len(y), sample_weight, SUBSAMPLE_ROWS)].astype(float)
    low, high = np.quantile(subsample, [0.25, 0.75], axis=0)
    margin = IQR_MULTIPLIER * (high - low)
    return np.where(high > low, [low - margin, high + margin], make_infinite_bounds(1))


def find_gap_bounds(y: Array, sample_weight: FloatArray | None) -> FloatArray:
    """Return the bounds at the innermost gaps of each column of y, as (2, n_outputs)."""
    subsample = y[subsample_indices(len(y), sample_weight, SUBSAMPLE_ROWS)].astype(float)
    extrema = compute_column_statistics(y, sample_weight, input_name="y").extrema
    bounds = make_infinite_bounds(y.shape[1])
    for output, values in enumerate(subsample.T):
        for side, gaps in enumerate(find_gaps(values, extrema[:, output])):
            if gaps:
                bounds[side, output] = gaps[0].bound
    return bounds


def are_outliers_predictable(
    batch: Batch, target_bounds: FloatArray, input_bounds: FloatArray | None
) -> Array:
    """Return a mask of the outputs whose outlier indicator correlates with some x or |x - mean|."""
    n_samples, n_features = batch.X.shape
    n_rows = min(SUBSAMPLE_ROWS, 2**22 // n_features + 1)
    rows = subsample_indices(n_samples, batch.sample_weight, n_rows)
    X, y = gather_dense(batch.X, rows), batch.y[rows]
    X = X if input_bounds is None else X.clip(*input_bounds)
    X = X - X.mean(axis=0)
    X = np.c_[X, np.abs(X) - np.abs(X).mean(axis=0)]
    is_outlier = (y != y.clip(*target_bounds)).astype(float)
    standard_errors = np.sqrt(np.outer(len(X) * X.var(axis=0), is_outlier.var(axis=0))) + 1e-150
    z_scores = (np.abs(np.einsum("ij,ik", X, is_outlier)) / standard_errors).max(axis=0)
    return (z_scores > MIN_Z_SCORE) & (is_outlier.sum(axis=0) >= MIN_OUTLIER_COUNT)
