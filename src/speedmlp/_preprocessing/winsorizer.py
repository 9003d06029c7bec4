"""Clip bounds for isolated outliers and sentinel values, which lie beyond a gap.

A continuous tail is never clipped, and neither is a distant cluster that the data show to be valid.
"""

from collections.abc import Callable
from typing import NamedTuple, Self

import numpy as np

from speedmlp._input.batch import Batch
from speedmlp._input.chunking import gather_dense, iter_slices
from speedmlp._input.sample_weight import subsample_indices
from speedmlp._preprocessing.clipping import make_infinite_bounds
from speedmlp._preprocessing.gaps import (
    MIN_GAP_RATIO,
    SIGNS,
    Gap,
    SeenRange,
    find_gaps,
    may_have_gap,
)
from speedmlp._preprocessing.outlier_histograms import OutlierHistograms
from speedmlp._preprocessing.statistics import ColumnStatistics
from speedmlp._types import Array, FloatArray, IndexArray, MatrixLike

SCREENING_ROWS, ESTIMATION_ROWS = 512, 2**14
ESTIMATION_VALUES = 2**18  # a few columns get more rows, so that their tails are complete
BLOCK_COLUMNS = 64
MIN_SCREENED_NONZERO_FRACTION = 0.03  # the subsample has too few nonzeros of a sparser column
MIN_SPARSE_OUTLIER_RATIO = 50  # of such a column's maximum to the median nonzero of them all

type GapsByKey = dict[int, Gap | None]  # the key is 2 * column + side; None removes a bound


class Winsorizer(NamedTuple):
    """The clip bounds of X, with the evidence from which later batches revise them."""

    bounds: FloatArray | None = None  # (2, n_columns); None if all are infinite
    histograms: OutlierHistograms | None = None  # one for each finite bound
    cluster_columns: tuple[int, ...] = ()  # those with valid values beyond a gap

    @classmethod
    def fit(cls, batch: Batch, statistics: ColumnStatistics, is_classification: bool) -> Self:
        """Clip each side of each column at the innermost gap that hides no valid values.

        `statistics` describe the unclipped X.
        """
        X, y, sample_weight = batch
        # An outlier of low weight is as large as any other, so the rows are sampled uniformly.
        is_weighted = None if sample_weight is None else np.sign(sample_weight)
        rows = subsample_indices(len(y), is_weighted, SCREENING_ROWS)
        if not (candidates := screen_columns(X, rows, statistics)).size:
            return cls()
        n_rows = max(ESTIMATION_ROWS, ESTIMATION_VALUES // len(candidates))
        rows = subsample_indices(len(y), is_weighted, n_rows)
        selected: GapsByKey = {}
        y, cluster_columns = y[rows], set()
        for block in iter_slices(len(candidates), BLOCK_COLUMNS):
            block_values = gather_dense(X, rows, candidates[block]).T
            for column, values in zip(candidates[block].tolist(), block_values, strict=True):
                for side, gaps in enumerate(find_gaps(values, statistics.extrema[:, column])):
                    for gap in gaps:
                        if not hides_valid_values(gap, side, values, y, is_classification):
                            selected[2 * column + side] = gap
                            break
                        cluster_columns.add(column)
        return cls(cluster_columns=tuple(sorted(cluster_columns))).apply_gaps(selected, X.shape[1])

    def partial_fit(
        self, batch: Batch, get_seen_range: Callable[[], SeenRange], new_extrema: FloatArray | None
    ) -> Self:
        """Add, move and remove bounds for a further batch. Unchanged `bounds` keep their identity.

        `get_seen_range` describes the earlier rows, and is called only if a gap must be tested.
        `new_extrema` include the batch, clipped to `bounds`. If they are None, no bound is added.
        """
        gaps = {} if new_extrema is None else find_new_gaps(batch, get_seen_range(), new_extrema)
        if gaps or self.has_edited_bounds():
            return self.apply_gaps(gaps, batch.X.shape[1]).update_bounds(batch, get_seen_range)
        return self.update_bounds(batch, get_seen_range)

    def update_bounds(
        self, batch: Batch, get_seen_range: Callable[[], SeenRange] | None = None
    ) -> Self:
        """Add `batch` to the histograms, and remove the bounds that would hide valid values.

        With `get_seen_range`, a gap is first tested again if the batch has a value in its inner
        half, which either extends the tail or is a nearer outlier.
        """
        if self.bounds is None or not self.histograms:
            return self
        X, y, sample_weight = batch
        keys, nearest = self.histograms.keys, self.histograms.nearest_outliers
        columns, sides = np.divmod(keys, 2)
        n_rows = max(SCREENING_ROWS, ESTIMATION_ROWS // len(keys))
        rows = subsample_indices(len(y), sample_weight, n_rows)
        values, limits = gather_dense(X, rows, columns), self.bounds[sides, columns]
        excess = SIGNS[sides] * (values - limits)
        has_outliers = excess.max() > 0
        if has_outliers and get_seen_range:
            is_in_gap = ((excess > 0) & (2 * excess < np.abs(nearest - limits))).any(axis=0)
            if is_in_gap.any():
                seen = get_seen_range()
                gaps = {
                    int(keys[i]): seen.find_gap(sides[i], columns[i], values[:, i], nearest[i])
                    for i in np.flatnonzero(is_in_gap)
                }
                return self.apply_gaps(gaps, X.shape[1]).update_bounds(batch)
        histograms = self.histograms.add_rows(values, limits, y[rows])
        if has_outliers and (is_valid := histograms.find_valid_outliers(is_incremental=True)).any():
            cluster_columns = tuple(sorted({*self.cluster_columns, *columns[is_valid].tolist()}))
            removals = dict.fromkeys(keys[is_valid].tolist())
            return type(self)(self.bounds, histograms, cluster_columns).apply_gaps(
                removals, X.shape[1]
            )
        return type(self)(self.bounds, histograms, self.cluster_columns)

    def has_edited_bounds(self) -> bool:
        """Return whether the user has added or removed a bound since the histograms were made."""
        if self.bounds is None or not self.histograms:
            return self.bounds is not None
        finite_keys = np.isfinite(self.bounds).T.ravel().nonzero()[0]
        return finite_keys.tolist() != self.histograms.keys.tolist()

    def apply_gaps(self, gaps: GapsByKey, n_columns: int) -> Self:
        """Return a copy with the bounds of `gaps`, and a histogram for each finite bound."""
        if self.bounds is None and not gaps:
            return self
        bounds = make_infinite_bounds(n_columns) if self.bounds is None else self.bounds.copy()
        nearest, histograms = bounds.copy(), self.histograms  # a user's bound has a gap of zero
        if histograms:
            nearest[histograms.keys % 2, histograms.keys // 2] = histograms.nearest_outliers
        for key, gap in gaps.items():
            column, side = divmod(key, 2)
            bounds[side, column], nearest[side, column] = gap or (SIGNS[side] * np.inf, np.nan)
        if not (keys := np.flatnonzero(np.isfinite(bounds).T)).size:
            return self._replace(bounds=None, histograms=None)
        reindex = histograms.reindex if histograms else OutlierHistograms.make_empty
        return self._replace(bounds=bounds, histograms=reindex(keys, nearest[keys % 2, keys // 2]))


def screen_columns(X: MatrixLike, rows: IndexArray, statistics: ColumnStatistics) -> IndexArray:
    """Return the indices of the columns that may have a gap, judging by the given rows."""
    is_numeric = ~statistics.is_indicator & ~statistics.is_constant
    is_sparse = statistics.nonzero_fraction < MIN_SCREENED_NONZERO_FRACTION
    dense_columns = np.flatnonzero(is_numeric & ~is_sparse)
    sparse_columns = np.flatnonzero(is_numeric & is_sparse)
    candidates = [sparse_columns[:0]]
    for block in iter_slices(len(dense_columns), BLOCK_COLUMNS):
        columns = dense_columns[block]
        values = np.r_[gather_dense(X, rows, columns), statistics.extrema[:, columns]]
        candidates.append(columns[may_have_gap(np.sort(np.ascontiguousarray(values.T)))])
    if sparse_columns.size:  # such columns, word counts for example, share one typical magnitude
        sample = X[rows][:, is_sparse]
        magnitudes = np.abs(sample[sample != 0] if isinstance(X, np.ndarray) else sample.data)
        typical = np.median(magnitudes) if magnitudes.size else 0
        largest = np.abs(statistics.extrema[:, sparse_columns]).max(axis=0)
        candidates.append(sparse_columns[largest > MIN_SPARSE_OUTLIER_RATIO * typical])
    return np.concatenate(candidates)


def hides_valid_values(
    gap: Gap, side: int, values: FloatArray, y: Array, is_classification: bool
) -> bool:
    """Return whether one column's `values` beyond `gap` must stay as they are."""
    rows = subsample_indices(len(y), None, ESTIMATION_ROWS)
    values, y = values[rows], y[rows]
    is_outlier = SIGNS[side] * values > SIGNS[side] * gap.bound
    if not is_outlier.any():
        return False
    if np.mean(is_outlier & (values == 0)) > 1 - MIN_SCREENED_NONZERO_FRACTION:
        return True  # clipping its zeros would make a sparse column dense
    if not is_classification:  # if y is as far out, clipping would make these rows outliers in y
        inliers, outliers = y[~is_outlier].astype(float), y[is_outlier].astype(float)
        distances = np.abs(outliers - inliers.mean(axis=0)).mean(axis=0)
        if np.any(distances > MIN_GAP_RATIO * inliers.std(axis=0)):
            return True
    histogram = OutlierHistograms.make_empty(np.array([side]), np.array([gap.nearest_outlier]))
    histogram = histogram.add_rows(values[:, None], np.array([gap.bound]), y)
    return bool(histogram.find_valid_outliers(is_incremental=False)[0])


def find_new_gaps(batch: Batch, seen: SeenRange, new_extrema: FloatArray) -> GapsByKey:
    """Return the gaps between the earlier rows and those of `batch`, which has `new_extrema`."""
    is_distant = np.abs(new_extrema - seen.center) > MIN_GAP_RATIO * seen.edges
    sides, columns = np.nonzero(is_distant & (seen.n_inliers > 0))
    rows = subsample_indices(len(batch.y), batch.sample_weight, ESTIMATION_ROWS)
    gaps: GapsByKey = {}
    for block in iter_slices(len(columns), BLOCK_COLUMNS):
        block_values = gather_dense(batch.X, rows, columns[block]).T
        for side, column, values in zip(sides[block], columns[block], block_values, strict=True):
            values[(SIGNS[side] * values).argmax()] = new_extrema[side, column]  # if not sampled
            if gap := seen.find_gap(side, column, values):
                gaps[int(2 * column + side)] = gap
    return gaps
