"""Readers of canonical columns. Both convert cells with `ColumnSpec.convert`, and so agree."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np

from speedmlp._input.columns import ColumnReader
from speedmlp._input.conversion import FLOAT_CASTABLE_CLASSES, Factorization
from speedmlp._input.formats.text import normalize_text
from speedmlp._input.sources import Source, are_records, read_records
from speedmlp._input.table.errors import COLUMN_ERRORS, add_column_to_error, check_cell_lengths
from speedmlp._input.table.schema import TableSchema
from speedmlp._input.table.specs.base import ColumnSpec
from speedmlp._input.table.specs.vectors import VectorSpec
from speedmlp._input.values import CATEGORICAL_TYPES, is_missing
from speedmlp._limits import MAX_CELL_LENGTH
from speedmlp._types import Array, FloatArray, IndexArray

MAX_ROWS_AS_OBJECTS = 16  # up to here, a Python loop is faster than a vectorized call


class TableReader(ColumnReader):
    """Converts each column at once: by its dtype where that fits, or else each distinct cell."""

    def __init__(self, schema: TableSchema, source: Source) -> None:
        self.schema, self.source = schema, source
        self.shape = source.shape[0], schema.starts[-1]
        self.numbers: dict[int, Array] = {}
        self.categories: dict[int, Factorization] = {}
        # The numbers of a numeric matrix are read later, in blocks.
        plain_indices = [] if source.is_numeric_matrix else schema.plain_indices
        for j in plain_indices + schema.converted_indices:
            spec = schema.specs[j]
            try:
                columns = self.convert_column(j, spec)
            except COLUMN_ERRORS as error:
                name, input_name = source.column_names[j], source.input_name
                raise add_column_to_error(error, name, input_name, spec.description) from None
            for k, column in enumerate(columns, schema.starts[j]):
                if isinstance(column, Factorization):
                    self.categories[k] = column
                else:
                    self.numbers[k] = column

    def convert_column(self, j: int, spec: ColumnSpec) -> Sequence[Array | Factorization]:
        source = self.source
        if isinstance(spec, VectorSpec):
            return spec.convert(list(source.get_column(j)))
        if (value_type := source.get_type(j)) and value_type == spec.native_type:
            return spec.expand(source.convert_column(j))
        may_be_numbers = not value_type and spec.native_type == "number"
        if may_be_numbers and (numbers := source.cast_objects(j)) is not None:
            return [numbers]
        cells, codes = source.factorize(j)
        check_cell_lengths(cells)
        return [
            merge_equal_text(Factorization(values, codes), cells)
            if column_type in CATEGORICAL_TYPES
            else np.array(values, float)[codes]
            for column_type, values in zip(spec.column_types, spec.convert(cells), strict=True)
        ]

    def read_numbers(self, j: int) -> Array:
        if j in self.numbers:
            return self.numbers[j]
        source_index = self.schema.source_indices[j]
        if self.schema.specs[source_index].native_type == "number":
            return self.source.convert_column(source_index)
        return np.full(self.shape[0], np.nan)

    def read_block(self, indices: IndexArray, rows: slice) -> FloatArray:
        if self.source.is_numeric_matrix and not self.numbers:
            return self.source.read_block(self.schema.source_indices[indices], rows)
        block = np.empty((len(indices), len(range(self.shape[0])[rows])))
        for j, values in zip(indices.tolist(), block, strict=True):
            values[:] = self.read_numbers(j)[rows]
        return block

    def factorize(self, j: int) -> Factorization:
        return self.categories[j]


def merge_equal_text(column: Factorization, cells: Sequence[Any]) -> Factorization:
    """Give one code to the values that became equal when `cells` were converted."""
    values, codes = column
    if all(value == cell for value, cell in zip(values, cells, strict=True) if type(cell) is str):
        return column
    seen: dict[Any, int] = {}
    new_codes = np.array([seen.setdefault(value, len(seen)) for value in values])
    return Factorization(list(seen), new_codes[codes])


class RowReader(ColumnReader):
    """Converts a few rows of Python objects, without the fixed cost of vectorized calls."""

    def __init__(
        self,
        schema: TableSchema,
        rows: Sequence[Sequence[Any]],
        names: Sequence[Any] | None,
        input_name: str,
    ) -> None:
        self.shape = len(rows), schema.starts[-1]
        self.numbers = numbers = schema.missing_row.repeat(len(rows), axis=0)
        self.rows = [[row[j] for j in schema.source_list] for row in rows]  # canonical cells
        indices, column_types = schema.converted_indices, schema.column_types
        if are_canonical_categories([row[j] for row in rows for j in schema.category_indices]):
            indices = schema.parsed_indices
        if not copy_plain_numbers(schema, rows, numbers):
            indices = schema.plain_indices + indices
        for j in indices:
            spec, cells = schema.specs[j], [row[j] for row in rows]
            try:
                check_cell_lengths(cells)
                columns = spec.convert(cells)
            except COLUMN_ERRORS as error:
                name = names[j] if names else j
                raise add_column_to_error(error, name, input_name, spec.description) from None
            if type(spec) is VectorSpec:
                span = slice(*schema.starts[j : j + 2])
                numbers[:, span] = np.transpose(columns)
                for row, vector in zip(self.rows, numbers[:, span].tolist(), strict=True):
                    row[span] = vector
                continue
            for k, values in enumerate(columns, schema.starts[j]):
                for row, value in zip(self.rows, values, strict=True):
                    row[k] = value
                if column_types[k] not in CATEGORICAL_TYPES:
                    numbers[:, k] = values

    def read_numbers(self, j: int) -> Array:
        return self.numbers[:, j]

    def read_block(self, indices: IndexArray, rows: slice) -> FloatArray:
        return self.numbers[rows].T.take(indices, axis=0)

    def factorize(self, j: int) -> Factorization:
        return Factorization([row[j] for row in self.rows], np.arange(len(self.rows)))


def are_canonical_categories(cells: list[Any]) -> bool:
    """Return whether `CategorySpec.convert` would accept and keep each cell, in one test of all."""
    texts = [cell for cell in cells if type(cell) is str]
    if len(texts) < len(cells) and not all(is_missing(c) for c in cells if type(c) is not str):
        return False
    return len(joined := " ".join(texts)) <= MAX_CELL_LENGTH and normalize_text(joined) == joined


def copy_plain_numbers(schema: TableSchema, rows: Sequence[Sequence[Any]], output: Array) -> bool:
    """Fill the plain numeric columns of `output`. Return False if a cell cannot be cast."""
    for i, row in enumerate(rows):
        cells = [row[j] for j in schema.plain_indices]
        if not FLOAT_CASTABLE_CLASSES.issuperset(map(type, cells)):
            return False
        try:
            output[i].put(schema.plain_starts, cells)
        except OverflowError:
            return False
    return True


def extract_rows(
    X: Any, names: list[str] | None, schema: TableSchema, input_name: str
) -> Sequence[Sequence[Any]] | None:
    """Return the rows of X for a RowReader, or None unless it has few and the expected columns."""
    if type(X) is list and len(X) <= MAX_ROWS_AS_OBJECTS:
        if names:
            return read_records(X, names, input_name) if are_records(X) else None
        return X if all(type(row) is list and len(row) == len(schema.specs) for row in X) else None
    if type(X) is np.ndarray:
        if X.dtype.kind != "O" and not (schema.converted_indices and X.dtype.kind in "fiu"):
            return None
        is_expected = not names and X.shape[1:] == (len(schema.specs),)
        return X.tolist() if is_expected and len(X) <= MAX_ROWS_AS_OBJECTS else None
    if nw.dependencies.is_pandas_dataframe(X):
        is_small = 0 < len(X) <= MAX_ROWS_AS_OBJECTS
        is_expected = is_small and list(map(str, X.columns.tolist())) == names
        return extract_pandas_rows(X, schema) if is_expected else None
    if nw.dependencies.is_polars_dataframe(X) and len(X) <= MAX_ROWS_AS_OBJECTS:
        if X.columns != names:
            return None
        # Python's timedelta would lose nanoseconds.
        dtypes = X.dtypes if schema.may_have_durations else ()
        return None if any(getattr(d, "time_unit", "") == "ns" for d in dtypes) else X.rows()
    return None


def extract_pandas_rows(frame: Any, schema: TableSchema) -> Sequence[Sequence[Any]]:
    """Return the cells unchanged. `to_numpy` may round long integers, and fails on Arrow types."""
    if len(schema.plain_indices) == len(schema.specs):
        with suppress(NotImplementedError):
            return frame.to_numpy(object).tolist()
    if len(frame) == 1 and (row := frame.iloc[0]).dtype == object:
        return [row.tolist()]
    if not any(hasattr(dtype, "pyarrow_dtype") for dtype in frame.dtypes):
        return frame.astype(object).to_numpy().tolist()
    return list(zip(*(column.tolist() for _, column in frame.items()), strict=True))
