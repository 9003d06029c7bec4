"""The training table, with each column read as numbers or as category codes."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np

from speedmlp._input.chunking import CHUNK_VALUES, iter_slices
from speedmlp._input.conversion import Factorization
from speedmlp._input.sample_weight import subsample_indices
from speedmlp._input.table.readers import TableReader
from speedmlp._input.values import CATEGORICAL_TYPES, ColumnType
from speedmlp._preprocessing.statistics import compute_column_statistics
from speedmlp._tabular.features.categories import CategoryVocabulary
from speedmlp._types import Array, FloatArray, IndexArray

CENTERING_ROWS = 1000
HASHED_NAN = 3e38  # stands in for NaN, which the core does not hash


@dataclass
class RawTable:
    """The dictionaries are keyed by column index. A column is in `numbers` or in `codes`."""

    n_rows: int
    column_types: list[ColumnType]
    numbers: dict[int, Array]
    vocabularies: dict[int, CategoryVocabulary]
    codes: dict[int, Array]
    texts: dict[int, Factorization] = field(default_factory=dict)  # of the columns of strings
    # From each "datetime_tz" column to the "datetime" column of its wall-clock times.
    local_time_columns: dict[int, int] = field(default_factory=dict)

    @classmethod
    def from_reader(cls, reader: TableReader, sample_weight: FloatArray | None) -> Self:
        table = cls(reader.shape[0], list(reader.schema.column_types), {}, {}, {})
        for j, column_type in enumerate(table.column_types):
            if column_type in CATEGORICAL_TYPES:
                column = reader.factorize(j)
                vocabulary, codes = CategoryVocabulary.fit_transform(column, sample_weight)
                table.vocabularies[j], table.codes[j] = vocabulary, codes
                if column_type == "text" or any(isinstance(v, str) for v in column.values):
                    table.texts[j] = column
            else:
                table.numbers[j] = reader.read_numbers(j)
            if column_type == "datetime_tz":
                table.local_time_columns[j] = j + 1
        return table

    @property
    def columns(self) -> list[Array]:
        """Each column's numbers or codes, in order."""
        return [values for _, values in sorted((self.numbers | self.codes).items())]

    @cached_property
    def cardinalities(self) -> IndexArray:
        """Each column's number of categories, which is 0 for a numeric one."""
        cardinalities = np.zeros(len(self.column_types), np.int64)
        cardinalities[list(self.vocabularies)] = [len(v.names) for v in self.vocabularies.values()]
        return cardinalities

    @property
    def category_count(self) -> int:
        return int(self.cardinalities.sum())

    def take(self, rows: IndexArray) -> Self:
        numbers, codes = ({j: v[rows] for j, v in d.items()} for d in (self.numbers, self.codes))
        texts = {j: text._replace(codes=text.codes[rows]) for j, text in self.texts.items()}
        return replace(self, n_rows=len(rows), numbers=numbers, codes=codes, texts=texts)

    def compute_row_hashes(self) -> Array:
        """Return a hash of each row that the last-digit errors of a text file do not change.

        Values are rounded to float32 after centering, which keeps timestamps distinct.
        """
        columns, hashes = self.columns, np.empty(self.n_rows, np.uint64)
        centers = list(map(find_central_value, columns))
        for rows in iter_slices(self.n_rows, max(1, CHUNK_VALUES // len(columns))):
            chunk = np.empty((len(hashes[rows]), len(columns)), np.float32)
            with np.errstate(over="ignore"):
                for j, (values, center) in enumerate(zip(columns, centers, strict=True)):
                    chunk[:, j] = values[rows] - center
            np.nan_to_num(chunk, copy=False, nan=HASHED_NAN)
            compute_column_statistics(chunk, None, row_hashes=hashes[rows])
        return hashes


def find_central_value(values: Array) -> np.float64:
    """Return an approximate median that is one of the finite `values`, or 0 if there is none."""
    subsample = values[subsample_indices(len(values), None, CENTERING_ROWS)]
    ascending = np.sort(subsample[np.isfinite(subsample)])
    return np.float64(ascending[len(ascending) // 2] if len(ascending) else 0)
