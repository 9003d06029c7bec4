"""From a raw table to the data that the members train on. The split precedes the encoding."""

from typing import NamedTuple

import numpy as np

from speedmlp._input.batch import Batch
from speedmlp._input.columns import ColumnReader
from speedmlp._input.sample_weight import fill_weights, limit_indices, zero_negligible_weights
from speedmlp._losses import Loss
from speedmlp._native.deadline import Deadline
from speedmlp._preprocessing.targets import RegressionTarget, Target
from speedmlp._tabular.dataset import TabularDataset
from speedmlp._tabular.features.builder import FeatureBuilder
from speedmlp._tabular.features.encoding_targets import TargetStandardizer
from speedmlp._tabular.features.fit import ColumnBuilder, EncodedTable, encode_table
from speedmlp._tabular.features.raw_table import RawTable
from speedmlp._tabular.features.target_encoding import HOLDOUT_FOLD, N_FOLDS
from speedmlp._training.split import Splitter
from speedmlp._types import Array, FloatArray, IndexArray

MIN_SAMPLES_TO_SPLIT = 60
MAX_VALIDATION_FRACTION = 0.2
MAX_ROWS_TO_DEDUPLICATE = 128
SUBSAMPLE_ROWS = 100_000  # that the knots and the feature tests use


class TrainingSamples(NamedTuple):
    table: RawTable
    y: Array  # encoded by the Target
    sample_weight: FloatArray | None
    groups: IndexArray | None


class ValidationSamples(NamedTuple):
    """The user's `X_val`, `y_val` and `sample_weight_val`."""

    reader: ColumnReader
    y: Array
    sample_weight: FloatArray | None


class PreparedData(NamedTuple):
    encoded: EncodedTable
    target: Target  # with the scaling of the user's y
    data: TabularDataset
    holdout_indices: IndexArray | None
    validation_data: TabularDataset | None


def prepare_data(
    samples: TrainingSamples,
    validation: ValidationSamples | None,
    target: Target,
    loss: Loss,
    seed: int,
    deadline: Deadline,
    build_instant: ColumnBuilder,
) -> PreparedData:
    """Split the rows, fit the encoder on the training part, and encode all rows."""
    table, y, weights, groups = samples
    weights = zero_negligible_weights(weights)
    frequency_weights: Array | None = None  # fractional weights are not counts of observations
    if weights is not None:
        frequency_weights = weights > 0 if (weights % 1).any() else weights
        weights = weights / weights[weights > 0].mean()

    row_hashes, strata = table.compute_row_hashes(), target.get_strata(y)
    splitter = Splitter(row_hashes, y, strata, weights, groups, table.category_count)
    holdout = None
    if validation is None and splitter.nonzero_weight_count >= MIN_SAMPLES_TO_SPLIT:
        fraction = splitter.choose_validation_fraction(MAX_VALIDATION_FRACTION)
        holdout = splitter.select_holdout(fraction, False, seed)
    folds = assign_encoding_folds(splitter, holdout, seed)
    subsample = limit_indices(np.flatnonzero(folds != HOLDOUT_FOLD), SUBSAMPLE_ROWS)
    standardizer = TargetStandardizer(target, y, weights, subsample, loss.is_robust)
    builder = FeatureBuilder(table, standardizer, folds, frequency_weights, deadline)
    encoded = encode_table(builder, build_instant)

    batch = Batch(encoded.indices, y, weights)
    if isinstance(target, RegressionTarget):
        target = target.fit(batch, loss.is_robust)
    data = TabularDataset.from_batch(batch, target, loss)
    data.groups = groups
    if holdout is None:  # cross-validation will split the rows
        data.row_hashes, data.category_count = row_hashes, table.category_count
    validation_data = None
    if validation:
        reader, encoder = validation.reader, encoded.encoder
        indices = encoder.transform(reader, encoder.encode_categories(reader))
        batch = Batch(indices, validation.y, validation.sample_weight)
        validation_data = TabularDataset.from_batch(batch, target, loss)
    return PreparedData(encoded, target, data, holdout, validation_data)


def deduplicate_rows(samples: TrainingSamples) -> TrainingSamples:
    """Merge and sort equal samples, so that a weight of 2 is exactly a repetition.

    Only a small numeric table is changed: a category would look like one that never recurs.
    """
    table, y, weights, groups = samples
    if len(y) > MAX_ROWS_TO_DEDUPLICATE or table.codes:
        return samples
    weights = fill_weights(weights, len(y))
    matrix = np.column_stack([*table.columns, y, np.zeros(len(y)) if groups is None else groups])
    weighted = np.flatnonzero(weights)
    bits = np.where(matrix == matrix, matrix + 0.0, np.nan).astype(float).view(np.int64)
    _, first, inverse = np.unique(bits[weighted], True, True, axis=0)
    rows, totals = weighted[first], np.bincount(inverse.ravel(), weights[weighted]).astype(float)
    return TrainingSamples(
        table.take(rows), y[rows], totals, None if groups is None else groups[rows]
    )


def assign_encoding_folds(splitter: Splitter, holdout: IndexArray | None, seed: int) -> Array:
    """Return each row's cross-fitting fold: HOLDOUT_FOLD if its target must not be used."""
    is_training = fill_weights(splitter.sample_weight, len(splitter)) > 0
    if holdout is not None:
        is_training[holdout] = False
    folds, indices = np.full(len(splitter), HOLDOUT_FOLD, np.uint8), np.flatnonzero(is_training)
    seed = (seed + 1) % 2**64  # independent of the holdout's keys
    folds[indices] = splitter.assign_folds(indices, N_FOLDS, seed, separates_duplicates=True)
    return folds
