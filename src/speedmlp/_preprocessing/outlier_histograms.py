"""Evidence that the values beyond a gap are valid, and must not be clipped."""

from typing import NamedTuple, Self

import numpy as np
from scipy.special import chdtrc

from speedmlp._preprocessing.gaps import MAX_SENTINEL_VALUES, SIGNS
from speedmlp._types import Array, FloatArray, IndexArray

# Bins are logarithmic in the distance from the nearest outlier. Bin 0 holds the inliers.
N_BINS, BINS_PER_LOG_UNIT = 64, 4
RESOLUTION = 1e-3  # the width of the first bins, relative to that of the gap
MIN_CLUSTER_ROWS = 16
MAX_TEST_GROUPS = 8
SIGNIFICANCE_LEVEL = 1e-4
MIN_CLUSTER_FRACTION, MIN_REGIME_FRACTION = 0.05, 0.25  # of the rows
MIN_EXPLAINED_FRACTION = 0.1  # of the variance of y
RECENT_ROWS = 256


class OutlierHistograms(NamedTuple):
    """For each of n finite bounds, a histogram of the values beyond it with the moments of y.

    It is additive over batches, and holds no row.
    """

    keys: IndexArray  # (n,) ascending; 2 * column + side
    nearest_outliers: FloatArray  # (n,) infinite if there is none
    recent_fractions: FloatArray  # (n,) the outliers' fraction of about RECENT_ROWS last rows
    sums: FloatArray  # (3, n, N_BINS): of 1, y and y^2
    y_shift: float | None = None  # subtracted from y, to avoid cancellation

    @classmethod
    def make_empty(cls, keys: IndexArray, nearest_outliers: FloatArray) -> Self:
        return cls(keys, nearest_outliers, np.zeros(len(keys)), np.zeros((3, len(keys), N_BINS)))

    def reindex(self, keys: IndexArray, nearest_outliers: FloatArray) -> Self:
        """Return histograms for `keys`. One is empty if its key or its nearest outlier is new."""
        new = self.make_empty(keys, nearest_outliers)
        _, source, target = np.intersect1d(self.keys, keys, return_indices=True)
        is_same = self.nearest_outliers[source] == nearest_outliers[target]
        source, target = source[is_same], target[is_same]
        new.recent_fractions[target] = self.recent_fractions[source]
        new.sums[:, target] = self.sums[:, source]
        return new._replace(y_shift=self.y_shift)

    def add_rows(self, values: FloatArray, bounds: FloatArray, y: Array) -> Self:
        """Add `values` of shape (n_rows, n), given `bounds` (n,) and y (n_rows, n_targets)."""
        signs, n_rows = SIGNS[self.keys % 2], len(values)
        is_outlier = signs * values > signs * bounds
        bins = np.zeros(values.shape, np.int64)
        if is_outlier.any():
            nearest = np.where(np.isinf(self.nearest_outliers), bounds, self.nearest_outliers)
            widths = RESOLUTION * np.abs(np.where(nearest == bounds, bounds, nearest - bounds))
            with np.errstate(over="ignore"):
                offsets = (signs * (values - nearest)).clip(min=0) / (widths + 1e-300)
            bins += 1 + (BINS_PER_LOG_UNIT * np.log1p(offsets)).clip(max=N_BINS - 2).astype(int)
        flat_bins = (bins * is_outlier + N_BINS * np.arange(len(signs))).ravel()
        # One projection of the outputs, with distinct coefficients, stands for them all.
        projected = np.einsum("ij,j", y, np.sqrt(np.arange(y.shape[1]) + 1))
        y_shift = float(np.median(projected)) if self.y_shift is None else self.y_shift
        shifted = (projected - y_shift).repeat(len(signs))
        terms = [np.bincount(flat_bins, w, self.sums[0].size) for w in (None, shifted, shifted**2)]
        sums = self.sums + np.reshape(terms, self.sums.shape)
        rate = n_rows / np.clip(sums[0].sum(axis=1), n_rows, max(n_rows, RECENT_ROWS))
        fractions = (1 - rate) * self.recent_fractions + rate * is_outlier.mean(axis=0)
        return type(self)(self.keys, self.nearest_outliers, fractions, sums, y_shift)

    def find_valid_outliers(self, is_incremental: bool) -> Array:
        """Return a mask of the bounds that would hide valid values.

        Any outliers are valid if their differences explain a relevant fraction of the variance of
        y. For a few distinct values nothing less suffices: they may be sentinels that merely
        correlate with y, such as 998 and 999. A cluster of many values is also valid if it is
        large, or if y varies significantly along it.

        Incremental training accepts only a new regime on those weaker grounds. It learns too slowly
        to resolve both a cluster and the inliers, and repeated rows make any noise significant.
        """
        counts = self.sums[0, :, 1:]
        is_valid = counts.sum(axis=1) >= MIN_CLUSTER_ROWS
        n_values = np.count_nonzero(counts, axis=1)
        is_valid &= n_values > 1
        if not is_valid.any():
            return is_valid
        sums, is_cluster = self.sums[:, is_valid], n_values[is_valid] > MAX_SENTINEL_VALUES
        explained, p_values = analyze_variance(sums[..., 1:], is_cluster)
        fractions, is_significant = self.recent_fractions[is_valid], p_values < SIGNIFICANCE_LEVEL
        is_relevant = explained > MIN_EXPLAINED_FRACTION * compute_sum_of_squares(sums)
        if is_incremental:
            is_cluster &= fractions > MIN_REGIME_FRACTION
        else:
            is_cluster &= is_significant | (fractions > MIN_CLUSTER_FRACTION)
        is_valid[is_valid] = is_cluster | (is_significant & is_relevant)
        return is_valid


def analyze_variance(sums: FloatArray, merges_bins: Array) -> tuple[FloatArray, FloatArray]:
    """Return the sum of squares of y that the bins explain, and its p-value, for n histograms.

    `sums` has the shape (3, n, n_bins). Where `merges_bins` is set, adjacent bins first form groups
    of similar size, because the chi-squared distribution does not hold for bins of a few rows.
    """
    counts, totals, _ = sums
    n_rows = counts.sum(axis=1, keepdims=True)
    n_groups = (n_rows // MIN_CLUSTER_ROWS).clip(2, MAX_TEST_GROUPS)
    quantiles = (counts.cumsum(axis=1) - counts / 2) / n_rows
    groups = np.where(merges_bins[:, None], n_groups * quantiles, np.arange(counts.shape[1]))
    flat_groups = (groups.astype(np.int64) + N_BINS * np.arange(len(counts))[:, None]).ravel()
    counts, totals = (
        np.bincount(flat_groups, array.ravel(), N_BINS * len(array)).reshape(-1, N_BINS)
        for array in (counts, totals)
    )
    explained = (totals**2 / counts.clip(min=1)).sum(axis=1)
    explained -= totals.sum(axis=1) ** 2 / n_rows[:, 0]
    # The last term exceeds the rounding error of both sums of squares, in case y is constant.
    total = compute_sum_of_squares(sums) + 1e-9 * sums[2].sum(axis=1) + 1e-300
    degrees_of_freedom = (np.count_nonzero(counts, axis=1) - 1).clip(min=1)
    return explained, chdtrc(degrees_of_freedom, n_rows[:, 0] * explained.clip(min=0) / total)


def compute_sum_of_squares(sums: FloatArray) -> FloatArray:
    """Return the sum of the squared deviations of y from its mean, over each histogram's bins."""
    count, total, squares = sums.sum(axis=2)
    return squares - total**2 / count
