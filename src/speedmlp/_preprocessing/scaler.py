"""The MLP's input transform: winsorization, then standardization."""

import math
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Self

import numpy as np

from speedmlp._input.batch import Batch
from speedmlp._input.chunking import CHUNK_VALUES, map_chunks
from speedmlp._input.sample_weight import count_nonzero_weights
from speedmlp._preprocessing.extrapolation import find_extrapolation_limits
from speedmlp._preprocessing.gaps import SeenRange
from speedmlp._preprocessing.outlier_histograms import OutlierHistograms
from speedmlp._preprocessing.robust_scale import RobustScale
from speedmlp._preprocessing.statistics import (
    MIN_DENSITY_TO_TRANSFORM,
    ColumnStatistics,
    compute_column_statistics,
    has_range_doubled,
)
from speedmlp._preprocessing.winsorizer import Winsorizer
from speedmlp._scaling import RESCALE_GROWTH, Scaling
from speedmlp._types import Array, FloatArray, IndexArray, MatrixLike

# X is "high-dimensional sparse", like a bag of words, from this width and up to this density.
MIN_SPARSE_COLUMNS, MAX_SPARSE_DENSITY = 200, 0.05
MIN_NEAR_BINARY_RATIO = 0.4  # see `ColumnStatistics.variance_to_bound_ratio`
MAX_SCALE_TO_ROBUST_SCALE = 2  # lighter tails keep their standard deviation
MAX_LEVERAGE = 30  # in scaled units; a row with a larger value is down-weighted


@dataclass
class InputScaler:
    """The column statistics seen so far, and the clipping and scaling derived from them.

    The C core applies both while it reads X. Methods return a new scaler.
    """

    statistics: ColumnStatistics | None = None  # None for a model converted from scikit-learn
    scaling: Scaling | None = None  # None with scale=False
    bounds: FloatArray | None = None  # (2, n_features); None if all are infinite
    outlier_histograms: OutlierHistograms | None = None
    cluster_columns: tuple[int, ...] = ()  # with the previous two, the fields of a Winsorizer
    robust_scale: RobustScale | None = None
    row_norm: float = 1  # the root mean square norm of a scaled row
    is_high_dimensional_sparse: bool = False
    weight_at_scaling: float = 0  # `statistics.total_weight` when `scaling` was computed
    heavy_tailed_columns: tuple[int, ...] = ()  # those whose scale is the robust one

    @classmethod
    def fit(
        cls,
        batch: Batch,
        scale: bool,
        is_classification: bool,
        row_hashes: Array | None = None,
        column_names: list[str] | None = None,
    ) -> Self:
        """Fit a new scaler. The last two arguments go to `compute_column_statistics`."""
        X, _, sample_weight = batch
        statistics = compute_column_statistics(
            X, sample_weight, row_hashes=row_hashes, column_names=column_names
        )
        if not (scale and statistics.total_weight):
            return cls(statistics).rescale(scale, X)
        winsorizer = Winsorizer.fit(batch, statistics, is_classification)
        if (bounds := winsorizer.bounds) is not None:
            statistics = compute_column_statistics(X, sample_weight, bounds=bounds)
        if not is_classification and (
            limits := find_extrapolation_limits(batch, statistics, bounds)
        ):
            winsorizer = winsorizer.apply_gaps(limits, X.shape[1])
        min_density = MIN_DENSITY_TO_TRANSFORM if is_wide_and_sparse(statistics) else 0
        may_have_tail = (statistics.nonzero_fraction >= min_density) & ~statistics.is_indicator
        columns = np.flatnonzero(may_have_tail)
        robust_scale = RobustScale.fit(X, sample_weight, bounds, columns) if columns.size else None
        return cls(statistics, None, *winsorizer, robust_scale).rescale(scale, X)

    def rescale(self, scale: bool, X: MatrixLike) -> Self:
        """Return the scaler with the scaling that its statistics imply for a matrix like X."""
        statistics, scaling = self.statistics, None
        assert statistics
        is_wide_sparse = is_wide_and_sparse(statistics)
        if scale:
            scaling = choose_scaling(statistics, is_wide_sparse, not isinstance(X, np.ndarray))
        # The learning rate suits a typical row, whose norm the robust scale leaves about the same.
        offset, factor = scaling or (0, 1)
        mean = statistics.mean - offset
        row_norm = math.sqrt(np.add.reduce((statistics.variance + mean * mean) * factor * factor))
        heavy_tailed_columns: tuple[int, ...] = ()
        if scaling and self.robust_scale:
            # Only a tail can raise the standard deviation above the limit. A scale that is larger
            # by choice, such as the one that tf-idf columns share, stays.
            limits = self.compute_scale_limits()
            ratios = np.where(statistics.std > limits, 1 / (scaling.factor * limits), 1)
            if heavy_tailed_columns := tuple(np.flatnonzero(ratios > 1).tolist()):
                scaling = reduce_scales(scaling, ratios.clip(min=1), self.robust_scale.median)
        return replace(
            self,
            scaling=scaling,
            row_norm=row_norm,
            is_high_dimensional_sparse=is_wide_sparse,
            weight_at_scaling=statistics.total_weight,
            heavy_tailed_columns=heavy_tailed_columns,
        )

    def compute_scale_limits(self) -> FloatArray:
        """Return the largest scale of each column that still resolves its typical values.

        A valid distant cluster must be resolved too, so its far end is put at MAX_LEVERAGE.
        """
        assert self.statistics and self.robust_scale
        limits = MAX_SCALE_TO_ROBUST_SCALE * self.robust_scale.scale
        if columns := list(self.cluster_columns):
            distances = np.abs(self.statistics.extrema - self.robust_scale.median).max(axis=0)
            limits[columns] = np.nan_to_num(distances[columns] / MAX_LEVERAGE, nan=np.inf)
        return np.where(self.statistics.is_constant, np.inf, limits)

    def partial_fit(self, batch: Batch, scale: bool, column_names: list[str] | None) -> Self:
        """Add a batch. The scaling is refreshed only if the weight or a range has grown enough."""
        X, y, sample_weight = batch
        previous, robust_scale = self.statistics, self.robust_scale
        winsorizer = Winsorizer(self.bounds, self.outlier_histograms, self.cluster_columns)
        statistics = compute_column_statistics(
            X, sample_weight, previous, self.bounds, None, column_names
        )
        batch_weight = statistics.total_weight - (previous.total_weight if previous else 0)
        is_stale = statistics.total_weight > RESCALE_GROWTH * self.weight_at_scaling
        if previous and self.scaling and scale and batch_weight:
            has_grown = has_range_doubled(previous, statistics)
            if has_grown or self.bounds is not None:
                row_weight = batch_weight / count_nonzero_weights(sample_weight, len(y))
                get_seen_range = partial(
                    SeenRange.from_statistics, previous, self.scaling, row_weight
                )
                new_extrema = statistics.extrema if has_grown else None
                winsorizer = winsorizer.partial_fit(batch, get_seen_range, new_extrema)
            if has_new_bounds := winsorizer.bounds is not self.bounds:
                statistics = compute_column_statistics(
                    X, sample_weight, previous, winsorizer.bounds
                )
            is_stale |= has_grown or has_new_bounds
        if not is_stale and scale == (self.scaling is not None):
            return type(self)(
                statistics,
                self.scaling,
                *winsorizer,
                robust_scale,
                self.row_norm,
                self.is_high_dimensional_sparse,
                self.weight_at_scaling,
                self.heavy_tailed_columns,
            )
        if robust_scale and batch_weight:  # the batch stands for all since the last refresh
            fraction = max(batch_weight / statistics.total_weight, RESCALE_GROWTH - 1)
            robust_scale = robust_scale.update(X, sample_weight, winsorizer.bounds, fraction)
        return type(self)(statistics, None, *winsorizer, robust_scale).rescale(scale, X)

    def compute_leverages(self, X: MatrixLike, is_centered: bool = False) -> FloatArray:
        """Return each row's largest absolute scaled value in `heavy_tailed_columns`.

        `is_centered` means that X has already been clipped and centered.
        """
        columns = np.array(self.heavy_tailed_columns)

        def compute_chunk(rows: slice) -> FloatArray:
            chunk = X[rows][:, columns].T
            chunk = chunk if isinstance(chunk, np.ndarray) else chunk.toarray()
            return np.abs(self.scale_heavy_tails(chunk, is_centered)).max(axis=0)

        return map_chunks(compute_chunk, X.shape[0], 1 + CHUNK_VALUES // len(columns))

    def scale_heavy_tails(self, values: Array, is_centered: bool) -> FloatArray:
        """Return `values`, of shape (len(heavy_tailed_columns), n_rows), in scaled units."""
        assert self.scaling
        columns = np.array(self.heavy_tailed_columns)[:, None]
        if not is_centered:
            values = values if self.bounds is None else values.clip(*self.bounds[:, columns])
            values = values - self.scaling.offset[columns]
        return values * self.scaling.factor[columns]

    def select_columns(self, columns: IndexArray) -> Self:
        """Return the transform of `X[:, columns]`, without the state for `partial_fit`."""
        is_heavy_tailed = np.isin(columns, self.heavy_tailed_columns)
        return type(self)(
            statistics=self.statistics and self.statistics.select_columns(columns),
            scaling=self.scaling and Scaling(*(array[columns] for array in self.scaling)),
            bounds=None if self.bounds is None else self.bounds.take(columns, axis=1),
            row_norm=self.row_norm,
            is_high_dimensional_sparse=self.is_high_dimensional_sparse,
            heavy_tailed_columns=tuple(np.flatnonzero(is_heavy_tailed).tolist()),
        )

    def find_unknown_scales(self, is_partial_fit: bool) -> Array:
        """Return a mask of the columns whose later values could be of any magnitude.

        Their initial weights must be zero, or a later value could swamp the other inputs. They are
        the constant columns and, in incremental training, those whose mean is close to an extremum.
        """
        statistics = self.statistics
        assert statistics
        is_skewed = statistics.distances_to_extrema.min(axis=0) <= 0.1 * statistics.range
        return statistics.is_constant | (is_partial_fit & is_skewed)

    @cached_property
    def nonzero_offset(self) -> FloatArray | None:
        """The scaling's offsets, or None if all are zero."""
        return self.scaling.offset if self.scaling and self.scaling.offset.any() else None

    def needs_sparse_transform(self, X: MatrixLike) -> bool:
        """Return whether X is sparse and must be clipped or centered, which the core cannot do."""
        if isinstance(X, np.ndarray):
            return False
        return self.nonzero_offset is not None or self.bounds is not None


def convert_leverages_to_weights(leverages: FloatArray) -> FloatArray:
    """Return a weight for each row: 1, or less if it is far out in a heavy tail.

    A row's gradient is proportional to its scaled values, so without these weights (Mallows's, in
    robust regression) a few rows would drown out the others. They depend on X alone, and therefore
    do not bias the estimate of y given X.
    """
    return MAX_LEVERAGE / np.maximum(leverages, MAX_LEVERAGE)


def reduce_scales(scaling: Scaling, ratios: FloatArray, median: FloatArray) -> Scaling:
    """Divide each scale by its ratio, and likewise a nonzero offset's distance from the median."""
    is_moved = (ratios > 1) & (scaling.offset != 0)
    offset = np.where(is_moved, median + (scaling.offset - median) / ratios, scaling.offset)
    return Scaling(offset, scaling.factor * ratios)


def is_wide_and_sparse(statistics: ColumnStatistics) -> bool:
    densities = statistics.nonzero_fraction
    return len(densities) >= MIN_SPARSE_COLUMNS and bool(densities.mean() <= MAX_SPARSE_DENSITY)


def choose_scaling(
    statistics: ColumnStatistics, is_high_dimensional_sparse: bool, is_sparse: bool
) -> Scaling:
    """Standardize each column, except where its variance is small only because it rarely varies.

    A near-binary column is scaled by its range, or its rare value would be inflated and overfitted.
    A rare column of a high-dimensional sparse X is scaled by its largest magnitude, which needs
    fewer epochs. A constant column is scaled by its magnitude, so that its rounding error stays
    small.
    """
    mean, density = statistics.mean, statistics.nonzero_fraction
    is_near_binary = statistics.variance_to_bound_ratio > MIN_NEAR_BINARY_RATIO
    scale = np.where(is_near_binary, statistics.range / 2, statistics.std)
    scale = np.where(statistics.is_constant, np.maximum(1, np.abs(mean)), scale)
    keeps_zeros = is_high_dimensional_sparse or is_sparse
    is_uncentered = density < (MIN_DENSITY_TO_TRANSFORM if keeps_zeros else 0)
    if is_high_dimensional_sparse:
        max_abs = np.abs(statistics.extrema).max(axis=0)
        scale = np.where(is_uncentered, max_abs, scale)
        # Many non-binary columns below 1, as in TF-IDF, share one scale to keep their ratios.
        is_normalized = is_uncentered & ~statistics.is_indicator & (max_abs <= 1)
        if np.count_nonzero(is_normalized) >= MIN_SPARSE_COLUMNS / 2:
            shared_scale = max_abs[is_normalized].max()
            is_shared = (shared_scale / 100 < max_abs) & (max_abs <= shared_scale)
            is_shared &= statistics.extrema.prod(axis=0) <= 0
            scale = np.where(is_shared, shared_scale, scale)
            is_uncentered = is_uncentered | is_shared
    return Scaling.from_scale(mean * ~is_uncentered, scale)
