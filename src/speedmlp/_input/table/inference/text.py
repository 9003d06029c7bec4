"""Inference of what a text column holds."""

from dataclasses import replace
from itertools import compress
from typing import Any

from speedmlp._input.formats.dates import parse_date
from speedmlp._input.formats.durations import parse_duration
from speedmlp._input.formats.numbers import parse_number
from speedmlp._input.formats.text import are_boolean_words, is_missing_marker, normalize_text
from speedmlp._input.table.errors import warn_of_column
from speedmlp._input.table.inference.cells import (
    MAX_ENUMERATED_VALUES,
    DistinctCells,
    make_category_spec,
    parse_column,
)
from speedmlp._input.table.inference.diagnostics import (
    DIGIT,
    find_csv_separator,
    warn_of_placeholders,
    warn_of_unparsed_text,
)
from speedmlp._input.table.inference.numbers import (
    are_integer_codes,
    are_letter_codes,
    filter_by_common_unit,
    infer_number_spec,
)
from speedmlp._input.table.inference.temporal import make_datetime_spec, make_duration_spec
from speedmlp._input.table.specs.base import ColumnSpec, ParsedSpec, decode_cell
from speedmlp._input.table.specs.categories import BooleanSpec


def infer_text_spec(cells: DistinctCells, column_name: Any, is_only_column: bool) -> ColumnSpec:
    """Return the meaning of a column with text. Raise AmbiguousValueError if it has several."""
    if len(cells.values) <= MAX_ENUMERATED_VALUES:
        words = {normalize_text(str(decode_cell(value))).lower() for value in cells.values}
        if are_boolean_words({word for word in words if not is_missing_marker(word)}):
            return BooleanSpec()
    sample = [value for value in cells.sample if not is_missing_marker(value)]
    if separator := find_csv_separator(sample, column_name, is_only_column):
        problem = f"seems to be several columns. Read the file with the separator {separator!r}."
        warn_of_column(column_name, problem)
        return make_category_spec(cells, "text")
    n_with_digits = sum(not isinstance(v, str) or bool(DIGIT.search(v)) for v in sample)
    if 2 * n_with_digits > len(sample) and (spec := infer_parsed_spec(cells)):
        if isinstance(spec, ParsedSpec):
            warn_of_placeholders(spec, column_name)
        return spec
    warn_of_unparsed_text([v for v in sample if isinstance(v, str)], cells, column_name)
    return make_category_spec(cells, "text")


def infer_parsed_spec(cells: DistinctCells) -> ColumnSpec | None:
    """Return the meaning of text that a format reads, or None if there is no such format."""
    cells = cells._replace(values=list(map(decode_cell, cells.values)))
    is_marker = list(map(is_missing_marker, cells.values))
    has_markers = any(value.strip() for value in compress(cells.values, is_marker))
    cells = cells.select([not flag for flag in is_marker])
    if len(cells.values) < 2:  # a constant column has no effect under any reading
        return None
    if dates := parse_column(cells, parse_date):
        return replace(make_datetime_spec(dates), is_from_text=True)
    if are_integer_codes(cells, has_markers) or are_letter_codes(cells):
        return make_category_spec(cells, "text")
    if numbers := parse_column(cells, parse_number, filter_by_common_unit):
        return infer_number_spec(cells, numbers, has_markers)
    if durations := parse_column(cells, parse_duration):
        if cells.is_enumeration and not any(":" in str(value) for value in durations.values):
            return make_category_spec(cells, "text")
        return make_duration_spec(durations)
    return None
