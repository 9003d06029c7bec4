"""Fitting of the encoder, and encoding of the training table."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from speedmlp._input.chunking import iter_slices
from speedmlp._input.values import DATETIME_TYPES
from speedmlp._native.structs import EmbeddingLayout
from speedmlp._tabular.features.builder import FeatureBuilder, FeatureSpec
from speedmlp._tabular.features.categorical import build_categorical, build_pairs
from speedmlp._tabular.features.dates import build_calendar, build_date_differences
from speedmlp._tabular.features.encoder import TabularEncoder
from speedmlp._tabular.features.fitted import CategoryMappedFeature, PiecewiseLinearFeature
from speedmlp._tabular.features.numeric import build_numeric
from speedmlp._tabular.features.statistics import FeatureLayout, FeatureStatistics
from speedmlp._types import Array, FloatArray

QUANTIZATION_STEPS = 256  # per unit of a fractional index, which training stores as uint16
CHUNK_ROWS = 2**15

type ColumnBuilder = Callable[[FeatureBuilder, int], Iterator[FeatureSpec]]


class EncodedTable(NamedTuple):
    encoder: TabularEncoder
    indices: Array  # (n_rows, n_features) uint16, cross-fitted
    statistics: list[FeatureStatistics]  # one per column of `indices`

    @property
    def row_frequencies(self) -> FloatArray:
        """The frequency of each row of the embedding table. A gate's is zero."""
        return np.concatenate([np.append(each.frequencies, 0) for each in self.statistics])

    @property
    def continuous_columns(self) -> list[int]:
        """The columns of `indices` that hold numbers with values between their knots."""
        has_fractions = np.bitwise_or.reduce(self.indices, axis=0) % QUANTIZATION_STEPS > 0
        is_number = [isinstance(f, PiecewiseLinearFeature) for f in self.encoder.features]
        numeric = range(self.make_layout().n_continuous)
        return [i for i in numeric if is_number[i] and has_fractions[i]]

    def make_layout(self) -> EmbeddingLayout:
        """Return the layout of the embedding table, which training and prediction share."""
        sizes = np.array(
            [(s.n_knots, len(s.frequencies) - s.n_knots, s.mode_index) for s in self.statistics]
        )
        starts = np.cumsum([0, *(sizes[:-1, :2].sum(axis=1) + 1)])
        layouts = np.array([each.layout for each in self.statistics])
        n_continuous = int(np.count_nonzero(layouts == FeatureLayout.NUMERIC))
        n_dense = int(np.count_nonzero(layouts < FeatureLayout.SPARSE))
        return EmbeddingLayout(np.c_[starts, sizes].astype(np.int32), n_continuous, n_dense)


def iter_features(
    builder: FeatureBuilder, build_instant: ColumnBuilder = build_numeric
) -> Iterator[FeatureSpec]:
    """Yield the features of each column and of pairs. docs/tables.md gives the reasons.

    `build_instant` yields those of a date as a point in time, as opposed to its calendar features.
    """
    table = builder.table
    local_columns = set(table.local_time_columns.values())
    for j, column_type in enumerate(table.column_types):
        if builder.deadline.has_passed():
            return
        if j in table.codes:
            yield from build_categorical(builder, j)
        elif column_type not in DATETIME_TYPES:
            yield from build_numeric(builder, j)
        elif j not in local_columns:
            yield from build_instant(builder, j)
            yield from build_calendar(builder, table.local_time_columns.get(j, j))
    yield from build_date_differences(builder)
    yield from build_pairs(builder)


def encode_table(
    builder: FeatureBuilder, build_instant: ColumnBuilder = build_numeric
) -> EncodedTable:
    """Build the features, order them for the kernels, and encode every training row."""
    table, subsample, targets = builder.table, builder.subsample, builder.subsample_targets
    measured = [
        (spec, FeatureStatistics.from_spec(spec, subsample, targets))
        for spec in iter_features(builder, build_instant)
    ]
    measured.sort(key=lambda item: item[1].layout)
    specs, statistics = [spec for spec, _ in measured], [each for _, each in measured]

    indices = np.zeros((table.n_rows, max(1, len(specs))), np.uint16)
    for rows in iter_slices(table.n_rows if specs else 0, CHUNK_ROWS):
        columns = [quantize_indices(spec.transform_training_rows(rows)) for spec in specs]
        indices[rows] = np.array(columns).T
    features = [spec.feature for spec in specs]
    used = {j for f in features if isinstance(f, CategoryMappedFeature) for j in f.column_indices}
    vocabularies = {j: builder.vocabularies[j] for j in sorted(used.union(builder.text_models))}
    encoder = TabularEncoder(features, vocabularies, table.column_types, builder.text_models)
    # A table without features gets a constant one, so that it needs no special network.
    constant = FeatureStatistics(None, np.ones(1), 0, FeatureLayout.CATEGORICAL, 0)
    return EncodedTable(encoder, indices, statistics or [constant])


def quantize_indices(fractional_indices: Array) -> Array:
    return (fractional_indices * np.float32(QUANTIZATION_STEPS) + np.float32(0.5)).astype(np.uint16)


def dequantize_indices(indices: Array) -> Array:
    """Convert training's uint16 fractional indices to the float32 ones of `predict`."""
    return indices / np.float32(QUANTIZATION_STEPS)
