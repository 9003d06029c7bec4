"""The fitted encoder, which maps canonical columns to one fractional index per feature."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from itertools import count
from typing import Any, NamedTuple

import numpy as np

from speedmlp._input.columns import ColumnReader
from speedmlp._input.conversion import factorize_numbers
from speedmlp._input.table.readers import RowReader
from speedmlp._input.values import CATEGORICAL_TYPES, ColumnType
from speedmlp._native import core
from speedmlp._tabular.features.categories import CategoryVocabulary
from speedmlp._tabular.features.derivations import Derivation
from speedmlp._tabular.features.fitted import (
    CategoryMappedFeature,
    Feature,
    PiecewiseLinearFeature,
    TextScoreFeature,
)
from speedmlp._tabular.features.text_model import TextModel
from speedmlp._types import Array, FloatArray, IndexArray

ALL_ROWS = slice(None)


class EncodedCategories(NamedTuple):
    """The results of the work that is done once per distinct value."""

    codes: Array  # (n_vocabularies, n_rows) int32
    text_scores: dict[int, Array]  # by column index, each (n_rows, n_scores)


@dataclass
class TabularEncoder:
    features: list[Feature]
    vocabularies: dict[int, CategoryVocabulary]  # by column index; a number may have one too
    column_types: list[ColumnType]
    text_models: dict[int, TextModel] = field(default_factory=dict)  # by column index

    def encode_categories(self, reader: ColumnReader) -> EncodedCategories:
        """Encode all rows of the columns that have a vocabulary."""
        if isinstance(reader, RowReader):
            codes = np.array([self.encode_row(row) for row in reader.rows], np.int32).T
        else:
            codes = np.empty((len(self.vocabularies), reader.shape[0]), np.int32)
            for j, column_codes in zip(self.vocabularies, codes, strict=True):
                column_codes[:] = self.encode_column(reader, j)
        text_scores = {
            j: model.transform(reader.factorize(j), codes[self.code_rows[j]])
            for j, model in self.text_models.items()
        }
        return EncodedCategories(codes, text_scores)

    def encode_row(self, row: list[Any]) -> list[int]:
        return [
            code if type(row[j]) is str and (code := exact.get(row[j])) is not None else get(row[j])
            for j, exact, get in self.code_lookups
        ]

    def encode_column(self, reader: ColumnReader, j: int) -> Array:
        if self.column_types[j] in CATEGORICAL_TYPES:
            return self.vocabularies[j].transform(reader.factorize(j))
        return self.vocabularies[j].transform(factorize_numbers(reader.read_numbers(j)))

    def transform(
        self, reader: ColumnReader, categories: EncodedCategories, rows: slice = ALL_ROWS
    ) -> Array:
        """Return float32 fractional indices, given the result of `encode_categories`.

        The shape is (n_rows, n_features), with one column of zeros if there are no features.
        """
        codes = categories.codes[:, rows]
        indices = self.kernels.transform(self.read_values(reader, rows), codes)
        for i, feature in self.other_features:
            if isinstance(feature, TextScoreFeature):
                inputs = [categories.text_scores[j][rows] for j in feature.column_indices]
            else:
                inputs = [codes[self.code_rows[j]] for j in feature.column_indices]
            indices[:, i] = feature.transform(*inputs)
        return indices

    def read_values(self, reader: ColumnReader, rows: slice) -> FloatArray:
        """Return a row for each of `numeric_columns`, followed by one for each derived feature."""
        values = reader.read_block(self.numeric_columns, rows)
        if not self.derivations:
            return values
        derived = [derivation.apply(*values[inputs]) for derivation, inputs in self.derivations]
        return np.concatenate([values, derived])

    @cached_property
    def code_lookups(self) -> list[tuple[int, dict[Any, int], Callable[[Any], int]]]:
        return [(j, each.exact_codes, each.get_code) for j, each in self.vocabularies.items()]

    @cached_property
    def code_rows(self) -> dict[int, int]:
        """Each column's row in `EncodedCategories.codes`."""
        return {j: row for row, j in enumerate(self.vocabularies)}

    @cached_property
    def numeric_features(self) -> dict[int, PiecewiseLinearFeature]:
        """The piecewise-linear features, by their index in `features`."""
        return {i: f for i, f in enumerate(self.features) if isinstance(f, PiecewiseLinearFeature)}

    @cached_property
    def numeric_columns(self) -> IndexArray:
        """The columns that piecewise-linear features read, in ascending order."""
        columns = {j for f in self.numeric_features.values() for j in f.column_indices}
        return np.array(sorted(columns), np.int64)

    @cached_property
    def derivations(self) -> list[tuple[Derivation, IndexArray]]:
        """Each derived feature's function, with the indices of its inputs in `numeric_columns`."""
        return [
            (f.derivation, self.numeric_columns.searchsorted(f.column_indices))
            for f in self.numeric_features.values()
            if f.derivation is not None
        ]

    @cached_property
    def other_features(self) -> list[tuple[int, CategoryMappedFeature | TextScoreFeature]]:
        """The features that `kernels` leaves out, text scores and pairs, with their indices."""
        return [
            (i, f)
            for i, f in enumerate(self.features)
            if isinstance(f, TextScoreFeature)
            or (isinstance(f, CategoryMappedFeature) and f.pair_keys is not None)
        ]

    @cached_property
    def kernels(self) -> core.FeatureKernels:
        value_rows = {j: row for row, j in enumerate(self.numeric_columns.tolist())}
        derived_rows = count(len(value_rows))
        numeric = [
            (i, value_rows[j] if derivation is None else next(derived_rows), knots, missing_index)
            for i, ((j, *_), knots, missing_index, derivation) in self.numeric_features.items()
        ]
        mapped = [
            (i, self.code_rows[f.column_indices[0]], f.fractional_indices)
            for i, f in enumerate(self.features)
            if isinstance(f, CategoryMappedFeature) and f.pair_keys is None
        ]
        return core.FeatureKernels(max(1, len(self.features)), numeric, mapped)
