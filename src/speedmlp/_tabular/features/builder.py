"""The state and the steps that the features of all column types share."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from speedmlp._native import core
from speedmlp._native.deadline import Deadline
from speedmlp._tabular.features.derivations import Derivation
from speedmlp._tabular.features.encoding_targets import (
    MAX_ENCODED_TARGETS,
    EncodingTargets,
    TargetStandardizer,
)
from speedmlp._tabular.features.fitted import CategoryMappedFeature, Feature, PiecewiseLinearFeature
from speedmlp._tabular.features.knots import Knots, find_knots
from speedmlp._tabular.features.raw_table import RawTable
from speedmlp._tabular.features.target_encoding import (
    HOLDOUT_FOLD,
    TargetEncoding,
    fit_target_encoding,
)
from speedmlp._tabular.features.text_model import TextModel
from speedmlp._types import Array, FloatArray, IndexArray

NUMERIC_SEGMENTS, TARGET_ENCODING_SEGMENTS, COUNT_ENCODING_SEGMENTS = 16, 5, 4


class FeatureSpec(NamedTuple):
    """A feature, with what training needs to know about it."""

    feature: Feature
    knots: Knots | None
    n_categories: int  # its embedding rows after those of the knots; a missing number is one
    transform_training_rows: Callable[[Any], Array]  # indices or a slice, to cross-fitted values


class FeatureBuilder:
    """Builds the features of a training table.

    Parameters
    ----------
    table : RawTable
    standardizer : TargetStandardizer
        Supplies the targets, and the subsample of training rows that knots and tests use.
    folds : array of shape (n_rows,)
        Each row's cross-fitting fold.
    frequency_weights : array of shape (n_rows,) or None
        How many observations each row stands for.
    deadline : Deadline
        Once it has passed, the remaining columns get no features.
    """

    def __init__(
        self,
        table: RawTable,
        standardizer: TargetStandardizer,
        folds: Array,
        frequency_weights: Array | None,
        deadline: Deadline,
    ) -> None:
        self.table, self.standardizer, self.folds = table, standardizer, folds
        self.subsample, self.frequency_weights = standardizer.subsample, frequency_weights
        self.subsample_folds, self.deadline = folds[self.subsample], deadline
        targets = standardizer.make_main_targets()
        self.subsample_targets = targets.take(self.subsample)
        self.targets = targets._replace(values=targets.values[:MAX_ENCODED_TARGETS])
        self.vocabularies = dict(table.vocabularies)  # category-like numeric columns are added
        self.text_models: dict[int, TextModel] = {}
        self.pair_candidates: dict[int, FloatArray] = {}  # the subsample's first target encoding

    def read_numbers(
        self, column_indices: tuple[int, ...], derivation: Derivation | None, rows: Any
    ) -> FloatArray:
        """Return some rows of a column, or of what `derivation` computes from several."""
        columns = [np.ascontiguousarray(self.table.numbers[j][rows], float) for j in column_indices]
        return columns[0] if derivation is None else derivation.apply(*columns)

    def build_piecewise_linear(
        self,
        column_indices: tuple[int, ...],
        derivation: Derivation | None = None,
        knots: Knots | None = None,
    ) -> Iterator[FeatureSpec]:
        """Yield a feature unless it is constant. By default, the targets guide its `knots`."""
        read_rows = partial(self.read_numbers, column_indices, derivation)
        values = read_rows(self.subsample)
        knots = knots or find_knots(values, NUMERIC_SEGMENTS, self.subsample_targets)
        is_redundant = derivation is not None and len(column_indices) == 1  # as a missing marker
        has_missing = not is_redundant and bool(np.isnan(values).any())
        if knots is None or len(knots.values) + has_missing < 2:
            return
        median_index = float(np.interp(0, knots.z_scores, np.arange(len(knots.values))))
        missing_index = len(knots.values) if has_missing else median_index
        feature = PiecewiseLinearFeature(column_indices, knots.values, missing_index, derivation)
        yield FeatureSpec(feature, knots, has_missing, lambda r: feature.transform(read_rows(r)))

    def build_encoded(
        self,
        column_indices: tuple[int, ...],
        encoding: TargetEncoding,
        values: FloatArray,
        n_segments: int = TARGET_ENCODING_SEGMENTS,
        pair_keys: IndexArray | None = None,
    ) -> Iterator[FeatureSpec]:
        """Yield a piecewise-linear feature of `values`, of shape (n_categories, N_FOLDS + 1)."""
        knots = find_knots(self.gather_subsample(encoding, values), n_segments)
        if knots and len(knots.values) > 1:
            indices = core.compute_fractional_indices(values.ravel(), knots.values)
            final_indices = indices.reshape(values.shape)[:, HOLDOUT_FOLD].copy()
            feature = CategoryMappedFeature(column_indices, final_indices, pair_keys)
            cell_indices = encoding.cell_indices
            yield FeatureSpec(feature, knots, 0, lambda rows: indices[cell_indices[rows]])

    def fit_column_encoding(self, j: int, target: Array) -> TargetEncoding:
        targets = EncodingTargets(target[None], self.targets.sample_weight)
        n_codes = self.vocabularies[j].unknown_code + 1
        encoding = fit_target_encoding(self.table.codes[j], n_codes, self.folds, targets)
        # The unknown code holds an identifier's unique values, which have nothing in common.
        encoding.means[:, -1] = encoding.counts[-1] = 0
        return encoding

    def gather_subsample(self, encoding: TargetEncoding, values: FloatArray) -> FloatArray:
        """Return each subsampled row's entry of `values`, a table by category and fold."""
        return values.ravel()[encoding.cell_indices[self.subsample]]
