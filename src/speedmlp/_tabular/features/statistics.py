"""The distribution and the relevance of a feature on the training rows."""

from enum import IntEnum
from typing import NamedTuple, Self

import numpy as np

from speedmlp._tabular.features.builder import FeatureSpec
from speedmlp._tabular.features.encoding_targets import EncodingTargets
from speedmlp._tabular.features.knots import Knots
from speedmlp._types import FloatArray, IndexArray

MIN_SPARSE_MODE_FREQUENCY = 0.8
N_RELEVANCE_BINS = 8
RELEVANCE_MARGIN = 1.5  # standard errors above chance, so that noise usually has no relevance


class FeatureLayout(IntEnum):
    """How the kernels can read a feature. The embedding table lists the features in this order."""

    NUMERIC = 0
    CATEGORICAL = 1
    SPARSE = 2  # usually at its mode, where the kernels skip it


class FeatureStatistics(NamedTuple):
    knots: Knots | None
    frequencies: FloatArray  # of each embedding row: the knots', then the categories'
    mode_index: int
    layout: FeatureLayout
    relevance: float  # the fraction of the targets' variance that the feature explains alone

    @classmethod
    def from_spec(cls, spec: FeatureSpec, subsample: IndexArray, targets: EncodingTargets) -> Self:
        """Measure the feature on the rows `subsample`, whose targets are given."""
        n_knots = len(spec.knots.values) if spec.knots else 0
        n_rows, indices = n_knots + spec.n_categories, spec.transform_training_rows(subsample)
        bins = indices.astype(np.intp)
        histogram, counts = targets.sum_by_bin(bins, n_rows), np.bincount(bins, minlength=n_rows)
        frequencies = histogram[0] / histogram[0].sum()
        layout, exact_counts = FeatureLayout.CATEGORICAL, counts
        if n_knots:  # an index between two knots contributes to both
            fractions = indices - bins
            exact_counts = counts - np.bincount(bins, fractions > 0, n_rows).astype(int)
            carried = frequencies * np.bincount(bins, fractions, n_rows) / np.maximum(1, counts)
            frequencies = frequencies - carried + np.roll(carried, 1)
            layout = FeatureLayout.NUMERIC
        if exact_counts.max() > MIN_SPARSE_MODE_FREQUENCY * len(subsample):
            layout = FeatureLayout.SPARSE
        explained = compute_explained_squares(histogram, -(-n_knots // N_RELEVANCE_BINS))
        mode_index = int(exact_counts.argmax())
        return cls(spec.knots, frequencies, mode_index, layout, explained / len(subsample))

    @property
    def n_knots(self) -> int:
        return len(self.knots.values) if self.knots else 0


def compute_explained_squares(histogram: FloatArray, merge_size: int) -> float:
    """Return the between-bin sum of squares beyond chance, with `merge_size` bins merged."""
    if merge_size > 1:
        histogram = np.add.reduceat(histogram, np.arange(0, histogram.shape[1], merge_size), 1)
    n_bins = np.count_nonzero(histogram[0])
    chance_level = n_bins + RELEVANCE_MARGIN * (2 * n_bins) ** 0.5
    explained = np.sum(histogram[1:] ** 2 / np.maximum(histogram[0], 1e-9))
    return max(0, float(explained - chance_level))
