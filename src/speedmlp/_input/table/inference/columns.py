"""Inference of each column's spec from its dtype and, where that is not enough, its cells."""

from typing import Any

import numpy as np

from speedmlp._input.category_names import format_category
from speedmlp._input.formats.candidates import AmbiguousValueError
from speedmlp._input.formats.text import normalize_text
from speedmlp._input.formats.time_zones import TimeZone
from speedmlp._input.sources import Source
from speedmlp._input.table.categorical_features import resolve_categorical_features
from speedmlp._input.table.errors import COLUMN_ERRORS, add_column_to_error, check_cell_lengths
from speedmlp._input.table.inference.cells import DistinctCells, make_category_spec
from speedmlp._input.table.inference.temporal import (
    find_sentinel_dates,
    infer_datetime_spec,
    infer_integer_date_spec,
    parse_integer_date,
)
from speedmlp._input.table.inference.text import infer_text_spec
from speedmlp._input.table.readers import TableReader
from speedmlp._input.table.schema import TableSchema
from speedmlp._input.table.specs.base import ColumnSpec, EmptySpec
from speedmlp._input.table.specs.categories import BooleanSpec, OrdinalSpec
from speedmlp._input.table.specs.numbers import NumberSpec
from speedmlp._input.table.specs.temporal import DatetimeSpec, DurationSpec
from speedmlp._input.table.specs.vectors import VectorSpec, convert_to_vector
from speedmlp._input.values import CATEGORICAL_TYPES, infer_common_type, is_missing
from speedmlp._limits import MAX_TABULAR_COLUMNS, check_limit
from speedmlp._types import Array

MISSING_RATE_ROWS = 1000
PLAIN_NUMBER_SPEC = NumberSpec()


def read_training_table(source: Source, categorical_features: Any) -> TableReader:
    """Infer the schema of `source`, and return a reader with it.

    One ValueError lists every column whose text has several readings.
    """
    source.check_dense_size()
    declared = resolve_categorical_features(categorical_features, list(source.column_names))
    specs, ambiguities = [], []
    for j, name in enumerate(source.column_names):
        try:
            specs.append(infer_spec(source, j, j in declared, categorical_features is not None))
        except AmbiguousValueError as error:
            ambiguities.append(f"\n- Column {name!r} contains {error}.")
        except COLUMN_ERRORS as error:
            raise add_column_to_error(error, name, source.input_name) from None
    if ambiguities:
        raise ValueError(
            f"{source.input_name} has text with more than one reading. Convert each of these "
            f"columns, or list it in categorical_features:{''.join(ambiguities)}"
        )
    schema = TableSchema(specs, np.ones(len(specs)))
    check_limit(schema.starts[-1], MAX_TABULAR_COLUMNS, "columns in X, counting each list element")
    reader = TableReader(schema, source)
    schema.unknown_rates[:] = [estimate_unknown_rate(reader, end - 1) for end in schema.starts[1:]]
    return reader


def infer_spec(source: Source, j: int, is_declared: bool, keeps_categoricals: bool) -> ColumnSpec:
    """Return a column's meaning. It `is_declared` if `categorical_features` lists it."""
    value_type = dtype_type = source.get_type(j)
    if dtype_type == "category":
        is_ordered = (categories := source.get_ordered_categories(j)) is not None
        if not keeps_categoricals:
            value_type = infer_common_type(source.factorize(j).values)
            value_type = "category" if value_type == "text" else value_type
        if is_ordered and categories and value_type == "category":
            return OrdinalSpec(tuple(normalize_text(format_category(c)) for c in categories))
    value_type = value_type or infer_common_type(source.get_column(j))
    if value_type == "vector" and not is_declared:
        return infer_vector_spec(source.get_column(j))
    if value_type == "boolean":
        return BooleanSpec()
    if is_declared or value_type in CATEGORICAL_TYPES:
        check_cell_lengths((column := source.factorize(j)).values)
        cells = DistinctCells.from_factorization(column)
        if is_declared or value_type == "category":
            return make_category_spec(cells, "category")
        return infer_text_spec(cells, source.column_names[j], source.shape[1] == 1)
    if value_type == "duration":
        return DurationSpec()
    if value_type == "number":
        return infer_numeric_spec(source, j, value_type == dtype_type)
    if value_type != dtype_type:
        return infer_datetime_spec(DistinctCells.from_factorization(source.factorize(j)))
    if np.isnan(seconds := source.convert_column(j)).all():
        return EmptySpec()
    has_zone = value_type == "datetime_tz"
    zone = TimeZone.from_tzinfo(source.get_first_value(j).tzinfo) if has_zone else None
    return DatetimeSpec(has_utc_offset=has_zone, zone=zone, sentinels=find_sentinel_dates(seconds))


def infer_numeric_spec(source: Source, j: int, has_numeric_dtype: bool) -> ColumnSpec:
    """Return the meaning of a column of numbers, which may be dates such as 20240131."""
    if has_numeric_dtype:
        numbers = source.convert_column(j)
        first = numbers[0] if numbers[0] == numbers[0] else np.fmax.reduce(numbers)
    else:
        first = next((cell for cell in source.get_column(j) if not is_missing(cell)), np.nan)
    if first != first:
        return EmptySpec()
    if not parse_integer_date(first):
        return PLAIN_NUMBER_SPEC
    cells = DistinctCells.from_factorization(source.factorize(j))
    return infer_integer_date_spec(cells) or PLAIN_NUMBER_SPEC


def infer_vector_spec(cells: Array) -> ColumnSpec:
    vectors = (convert_to_vector(cell) for cell in cells if not is_missing(cell))
    lengths = {None if vector is None else len(vector) for vector in vectors}
    if None in lengths:
        raise TypeError("it has lists, but not every cell is a flat list of numbers")
    if len(lengths) > 1:
        raise TypeError(f"it has lists of the lengths {sorted(lengths)[:5]}")  # type: ignore[type-var]
    return VectorSpec(length) if lengths and (length := lengths.pop()) else EmptySpec()


def estimate_unknown_rate(reader: TableReader, j: int) -> float:
    """Estimate how often a new cell of a canonical column is missing or an unseen category."""
    column_type = reader.schema.column_types[j]
    if column_type in CATEGORICAL_TYPES:
        cells = DistinctCells.from_factorization(reader.factorize(j))
        n_unknown = reader.shape[0] - cells.counts[cells.counts > 1].sum()
        return (n_unknown + 1) / (reader.shape[0] + 1)
    sample = reader.read_numbers(j)[:: 1 + reader.shape[0] // MISSING_RATE_ROWS]
    return (np.count_nonzero(sample != sample) + 1) / (len(sample) + 1)
