"""Knots of a piecewise-linear feature: at quantiles, and at the splits of a regression tree."""

from typing import NamedTuple

import numpy as np

from speedmlp._native import core
from speedmlp._tabular.features.encoding_targets import EncodingTargets
from speedmlp._types import Array, FloatArray, IndexArray

N_HISTOGRAM_BINS = 255
MAX_SPLITS = 24
MIN_SPLIT_GAIN = 8  # the reduction in squared error, in variances of the target
MIN_DIRECTION_CHANGES = 6  # of the target along an irregular column
MAX_SEGMENTS, MIN_ROWS_PER_SEGMENT = 128, 40
NORMAL_IQR = 1.35


class Knots(NamedTuple):
    """Each array has the shape (n_knots,)."""

    values: FloatArray
    is_split: Array  # whether the segment that ends at the knot contains a tree split
    z_scores: FloatArray  # robustly standardized and smoothly clipped `values`
    is_irregular: bool = False  # whether the target changes direction often along the column


def find_knots(
    values: FloatArray, n_segments: int, targets: EncodingTargets | None = None
) -> Knots | None:
    """Place knots among `values`, or return None if none is finite.

    They are `n_segments` + 1 quantiles and, if `targets` for the same rows are given, the two
    sides of each tree split, which make a threshold easy to learn. An irregular column, such as
    a coordinate, gets more quantiles.
    """
    if not (is_finite := np.isfinite(values)).all():
        values, targets = values[is_finite], targets and targets.take(is_finite)
    if not len(values):
        return None
    ascending = np.sort(values)
    distinct, counts = count_distinct_values(ascending)
    indices, is_split = select_quantile_indices(counts, n_segments), np.zeros(len(distinct), bool)
    is_irregular = False
    if targets and len(distinct) > 2:
        edges = select_quantile_indices(counts, N_HISTOGRAM_BINS)
        bins = core.compute_fractional_indices(values, distinct[edges]).astype(np.intp)
        split_bins, n_direction_changes = find_tree_splits(targets.sum_by_bin(bins, len(edges)))
        is_split[splits := edges[split_bins]] = True
        if is_irregular := n_direction_changes >= MIN_DIRECTION_CHANGES:
            n_segments = max(n_segments, min(MAX_SEGMENTS, len(values) // MIN_ROWS_PER_SEGMENT))
            indices = select_quantile_indices(counts, n_segments)
        indices = np.unique(np.concatenate([indices, splits, splits - 1]))
    z_scores = compute_z_scores(distinct[indices], ascending)
    return Knots(distinct[indices], is_split[indices], z_scores, is_irregular)


def count_distinct_values(ascending: FloatArray) -> tuple[FloatArray, IndexArray]:
    """Return the distinct values and their counts, ignoring differences that a CSV file loses."""
    is_new = ascending[1:] - ascending[:-1] > 2**-46 * np.abs(ascending[1:])
    edges = np.concatenate([[0], is_new.nonzero()[0] + 1, [len(ascending)]])
    return ascending[edges[:-1]], edges[1:] - edges[:-1]


def select_quantile_indices(counts: IndexArray, n_intervals: int) -> IndexArray:
    """Return the indices of the distinct values at even quantiles, given their `counts`.

    The counts are capped, so that a dominant value takes up only one quantile and leaves the
    others to resolve the rest of the column.
    """
    if len(counts) <= n_intervals + 1:
        return np.arange(len(counts))
    cumulative = np.minimum(counts, counts.sum() / n_intervals).cumsum()
    indices = cumulative.searchsorted(np.arange(n_intervals + 1) * (cumulative[-1] / n_intervals))
    indices[-1] = len(counts) - 1
    return np.unique(indices)


def find_tree_splits(histogram: FloatArray) -> tuple[IndexArray, int]:
    """Fit a regression tree to a histogram from `EncodingTargets.sum_by_bin`.

    Return the first bin above each split, and how often the first target's leaf means change
    direction (or 0 if the splits are too few for that to matter).
    """
    cumulative = np.zeros((histogram.shape[1] + 1, len(histogram)))
    np.cumsum(histogram.T, axis=0, out=cumulative[1:])
    splits = core.find_tree_splits(cumulative, MIN_SPLIT_GAIN, MAX_SPLITS).nonzero()[0]
    if len(splits) < MIN_DIRECTION_CHANGES:
        return splits, 0
    leaves = np.diff(cumulative[np.concatenate([[0], splits, [-1]])], axis=0)
    differences = np.diff(leaves[:, 1] / leaves[:, 0])
    return splits, int(np.count_nonzero(differences[1:] * differences[:-1] < 0))


def compute_z_scores(knots: FloatArray, ascending: FloatArray) -> FloatArray:
    """Standardize `knots` by the median and IQR of `ascending`, and squash them into (-3, 3)."""
    n = len(ascending)
    low, median, high = ascending[n // 4], ascending[n // 2], ascending[3 * n // 4]
    scale = (high - low) / NORMAL_IQR
    if not scale:  # one value dominates: use the geometric mean of the deviation and the range
        scale = np.abs(ascending - median).mean() ** 0.5 * (knots[-1] - knots[0]) ** 0.5 / 2
    with np.errstate(over="ignore"):  # the lowest double may be a sentinel value
        z = ((knots - median) / (scale or 1)).clip(-1e9, 1e9)
    return z / np.hypot(1, z / 3)
