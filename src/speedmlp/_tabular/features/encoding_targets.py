"""The standardized versions of y from which the encoder learns knots and target encodings."""

from collections.abc import Iterator
from typing import NamedTuple, Self

import numpy as np

from speedmlp._input.sample_weight import take_weights
from speedmlp._preprocessing.statistics import compute_column_statistics
from speedmlp._preprocessing.target_outliers import compute_iqr_bounds
from speedmlp._preprocessing.targets import Target
from speedmlp._tabular.dataset import MAX_SCALED_TARGET
from speedmlp._types import Array, FloatArray, IndexArray

MAX_SPLIT_TARGETS = 8  # that tree splits are fitted to
MAX_ENCODED_TARGETS = 4  # the first of those, which always get a target encoding
MAX_EXTRA_TARGETS = 12  # projections of the remaining outputs


class EncodingTargets(NamedTuple):
    values: FloatArray  # (n_targets, n_rows), centered, with a total variance of about 1
    sample_weight: FloatArray | None  # with mean 1

    def take(self, rows: Array) -> Self:
        return type(self)(self.values[:, rows], take_weights(self.sample_weight, rows))

    def sum_by_bin(self, bins: Array, n_bins: int) -> FloatArray:
        """Return (1 + n_targets, n_bins) sums: of the weights, then of each weighted target."""
        weights = self.sample_weight
        weighted = self.values if weights is None else self.values * weights
        return np.array([np.bincount(bins, row, n_bins) for row in (weights, *weighted)])


class TargetStandardizer(NamedTuple):
    """Standardizes all rows of y by the statistics of `subsample`, which are training rows."""

    target: Target
    y: Array
    sample_weight: FloatArray | None
    subsample: IndexArray
    is_robust: bool  # whether outliers in a regression target are clipped first

    @property
    def subsample_weight(self) -> FloatArray | None:
        return take_weights(self.sample_weight, self.subsample)

    def make_main_targets(self) -> EncodingTargets:
        """Return indicators of the most frequent classes, or the first regression outputs."""
        weights = self.subsample_weight
        if self.target.is_classification:
            classes = self.sort_classes_by_frequency()
            classes = classes[: MAX_SPLIT_TARGETS if len(classes) > 2 else 1]
            values = (self.y[:, 0] == classes[:, None]).astype(np.float32)
        else:
            values = self.standardize_outputs(slice(MAX_SPLIT_TARGETS))
        values -= np.average(values[:, self.subsample], 1, weights)[:, None]
        variance = np.average(np.square(values[:, self.subsample]), 1, weights).sum()
        values /= np.sqrt(variance) + 1e-20
        return EncodingTargets(values, self.sample_weight)

    def iter_extra_targets(self) -> Iterator[Array]:
        """Yield centered projections, of shape (n_rows,), of the outputs past the encoded ones."""
        n_outputs = self.target.n_outputs
        if n_outputs <= MAX_ENCODED_TARGETS:
            return
        if self.target.is_classification:
            classes = self.sort_classes_by_frequency()[MAX_ENCODED_TARGETS:]
            by_class = np.zeros((min(MAX_EXTRA_TARGETS, len(classes)), n_outputs), np.float32)
            by_class[:, classes] = make_projection(len(classes))
            labels = self.y[:, 0].astype(int)
            targets = (values[labels] for values in by_class)
        else:
            y = self.standardize_outputs(slice(MAX_ENCODED_TARGETS, None))
            targets = (np.einsum("i,ik", signs, y) for signs in make_projection(len(y)))
        for values in targets:
            yield values - np.average(values[self.subsample], weights=self.subsample_weight)

    def sort_classes_by_frequency(self) -> IndexArray:
        counts = np.bincount(self.y[self.subsample, 0].astype(int), self.subsample_weight)
        return np.argsort(-counts, kind="stable")

    def standardize_outputs(self, outputs: slice) -> Array:
        """Return z-scores of these regression outputs, as float32 (n_outputs, n_rows)."""
        y, weights = self.y[:, outputs].astype(float), self.subsample_weight
        y = y.clip(*compute_iqr_bounds(y[self.subsample], weights)) if self.is_robust else y
        statistics = compute_column_statistics(y[self.subsample], weights, input_name="y")
        y = (y - statistics.shift - statistics.shifted_mean) / (statistics.std + 1e-150)
        y = y.clip(-MAX_SCALED_TARGET, MAX_SCALED_TARGET)  # rows outside `subsample` may overflow
        return y.T.astype(np.float32, order="C")


def make_projection(n_outputs: int) -> Array:
    """Return the identity, or MAX_EXTRA_TARGETS rows of random signs if that has fewer rows."""
    if n_outputs <= MAX_EXTRA_TARGETS:
        return np.eye(n_outputs)
    return np.random.default_rng(0).choice([-1.0, 1.0], (MAX_EXTRA_TARGETS, n_outputs))
