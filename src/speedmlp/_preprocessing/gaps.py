"""The test that separates isolated values from a continuous tail, however heavy.

In a tail with the Pareto index 1/g, let d(k) be the k-th largest distance from the center. Then
k * log(d(k) / d(k + 1)) / g is a standard exponential variable (Renyi's representation). A gap is a
ratio of consecutive distances that is too large for that distribution.
"""

from typing import NamedTuple, Self

import numpy as np

from speedmlp._preprocessing.statistics import ColumnStatistics
from speedmlp._scaling import MIN_SCALE, Scaling
from speedmlp._types import Array, FloatArray

MIN_GAP_RATIO = 5  # values beyond a narrower gap do no harm to the scale
SMALL_SAMPLE_RATIO = 400  # divided by the number of rows
CRITICAL_SPACING = 7  # a standard exponential variable exceeds it with a probability of 0.001
MAX_SENTINEL_VALUES = 3  # distinct ones on one side of a column
MAX_QUANTILES = 2048  # from which the center is estimated
SIGNS = np.array([-1, 1])  # of the lower and the upper side, in the order of a bounds array


class Gap(NamedTuple):
    """An empty interval on one side of a column, in raw units."""

    bound: float  # near its inner end; the values beyond the gap are clipped to it
    nearest_outlier: float  # its outer end


def is_gap(
    inner: Array, outer: Array, typical: Array | float, n_inliers: Array, n_outliers: Array
) -> Array:
    """Test, elementwise, whether two consecutive distances from the center enclose a gap.

    `n_inliers` distances of the magnitude `typical` are at most `inner`, and `n_outliers` are at
    least `outer`. The maximum of n Pareto values is about n^g times a typical one, which gives the
    estimate of g. It tends to 1 for few inliers, because they reveal little of their tail.
    """
    tail_index = (1 + np.log(np.maximum(inner / typical, 1))) / (1 + np.log(n_inliers.clip(min=1)))
    is_significant = n_outliers * np.log(outer / inner) > CRITICAL_SPACING * tail_index
    return (outer > MIN_GAP_RATIO * inner) & is_significant


def make_gap(center: float, sign: int, inner: float, outer: float, margin: float) -> Gap:
    """Return the gap between two distances. Its bound leaves a `margin` to the inliers."""
    distance = min(inner + max(margin, inner / 2), outer / 2)
    return Gap(center + sign * distance, center + sign * outer)


def locate_inliers(values: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Return a center and a minimum distance from it, both of shape (n_columns, 1).

    `values` is sorted, of shape (n_columns, n_rows). The center is a median in which k equal values
    count as sqrt(k), so that even a majority of sentinels does not attract it. The distance is the
    lower quartile of the distinct ones. Nearer to the center, large ratios are meaningless.
    """
    indices, columns = np.arange(values.shape[1]), np.arange(len(values))[:, None]
    is_first = np.diff(values, axis=1, prepend=-np.inf) > 0
    n_repeats = indices - np.maximum.accumulate(indices * is_first, axis=1)
    cumulative = np.diff(np.sqrt(np.arange(len(indices) + 1)))[n_repeats].cumsum(axis=1)
    center = values[columns, (cumulative < cumulative[:, -1:] / 2).sum(axis=1, keepdims=True)]
    is_distinct = is_first & (values != center)
    distances = np.sort(np.where(is_distinct, np.abs(values - center), np.inf), axis=1)
    return center, distances[columns, (is_distinct.sum(axis=1, keepdims=True) - 1).clip(0) // 4]


def may_have_gap(values: FloatArray) -> Array:
    """Return a mask of the columns with a wide ratio. `values` is as for `locate_inliers`."""
    center, min_distance = locate_inliers(values)
    distances = np.maximum(np.abs(values - center), min_distance)
    left, right = distances[:, :-1], distances[:, 1:]
    return (np.maximum(left, right) > MIN_GAP_RATIO * np.minimum(left, right)).any(axis=1)


def find_gaps(values: FloatArray, extrema: FloatArray) -> list[list[Gap]]:
    """Return one column's lower gaps and its upper gaps, each from the innermost outward.

    `values` may be a subsample, and `extrema` are those of all rows.
    """
    values = np.sort(values)
    # The extrema are rounded. A near copy of a value would make every other distance look wide.
    is_new = SIGNS * (extrema - values[[0, -1]]) > 4 * np.spacing(np.abs(extrema).max())
    values = np.r_[extrema[:1][is_new[:1]], values, extrema[1:][is_new[1:]]]
    quantiles = values[np.linspace(0, len(values) - 1, min(len(values), MAX_QUANTILES), dtype=int)]
    center, min_distance = (array.item() for array in locate_inliers(quantiles[None]))
    gaps: list[list[Gap]] = [[], []]
    if min_distance == np.inf:  # the column is constant
        return gaps
    offsets = quantiles - center
    below = center - values[: values.searchsorted(center)][::-1]
    above = values[values.searchsorted(center, "right") :] - center
    # The range of a few values says little of their distribution's, so the gap must be wider.
    min_ratio = max(MIN_GAP_RATIO, SMALL_SAMPLE_RATIO / len(values))
    for side, outer in enumerate([below, above]):
        exact_inner = np.r_[0, outer][:-1]
        # Outliers must be far from all inliers, including a typical one on the other side.
        opposite = np.unique(offsets[SIGNS[side] * offsets < 0])
        typical_opposite = abs(np.median(opposite)) if len(opposite) > MAX_SENTINEL_VALUES else 0
        inner = np.maximum(exact_inner, max(min_distance, typical_opposite))
        ranks = np.flatnonzero(outer > min_ratio * inner)
        typical = inner[(ranks + 1) // 2]
        for i in ranks[is_gap(inner[ranks], outer[ranks], typical, ranks, len(outer) - ranks)]:
            distances = np.abs(offsets)
            margin = max(np.quantile(distances[distances < outer[i]], 0.9), min_distance / 2)
            gaps[side].append(make_gap(center, SIGNS[side], exact_inner[i], outer[i], margin))
    return gaps


class SeenRange(NamedTuple):
    """What the test needs to know of earlier rows, of which only statistics remain.

    Each array has one value per column, or per side and column.
    """

    center: FloatArray
    scale: FloatArray
    edges: FloatArray  # (2, n_columns) the distances to the extrema, and at least `scale`
    typical: FloatArray  # a typical distance
    n_inliers: FloatArray  # the nonzero values; 0 for a constant column, whose scale is unknown

    @classmethod
    def from_statistics(
        cls, statistics: ColumnStatistics, scaling: Scaling, row_weight: float
    ) -> Self:
        """Summarize `statistics`. `row_weight` is the mean weight of a row."""
        scale = 1 / scaling.factor
        distances = statistics.distances_to_extrema
        typical = np.minimum(scale, distances.min(axis=0)).clip(min=MIN_SCALE)
        n_inliers = statistics.nonzero_weight / row_weight * ~statistics.is_constant
        return cls(statistics.mean, scale, np.maximum(distances, scale), typical, n_inliers)

    def find_gap(
        self, side: int, column: int, values: FloatArray, known_outlier: float = np.inf
    ) -> Gap | None:
        """Return the innermost gap that new `values` of one column leave on one side, if any.

        `known_outlier` is a value that an earlier test has isolated. It needs only a wide ratio.
        """
        sign, center, edge = SIGNS[side], self.center[column], self.edges[side, column]
        distances, known = sign * (values - center), abs(known_outlier - center)
        outer = np.sort(distances[(edge < distances) & (distances < known)])
        ranks = np.arange(len(outer) + 1)
        inner, n_inliers = np.r_[edge, outer], self.n_inliers[column] + ranks
        found = is_gap(inner[:-1], outer, self.typical[column], n_inliers[:-1], ranks[:0:-1])
        found = np.r_[found, MIN_GAP_RATIO * inner[-1] < known < np.inf]
        if not found.any():
            return None
        i = found.argmax()
        return make_gap(center, sign, inner[i], np.r_[outer, known][i], self.scale[column])
