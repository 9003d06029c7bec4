"""Warnings for text columns that may not be read as the user expects."""

import re
from typing import Any

from speedmlp._input.formats.dates import parse_date
from speedmlp._input.formats.numbers import parse_number
from speedmlp._input.formats.text import MAX_PARSED_LENGTH
from speedmlp._input.table.errors import warn_of_column
from speedmlp._input.table.inference.cells import MAX_PLACEHOLDERS, MIN_SPARSE_RATE, DistinctCells
from speedmlp._input.table.specs.base import ParsedSpec
from speedmlp._input.table.specs.numbers import CodeOrNumberSpec

DIGIT = re.compile(r"\d")
# A decimal, a date, a time, a range, or an integer with any unit: not an identifier.
QUANTITY = re.compile(r"\d[.,:/]\d|^\W{0,3}\d+( ?[^\W\d]{1,12}|\W{1,4}\d{1,4}(\W\d{1,4})?)?\W?$")
# A serial number such as #1042 or INV/24/7, or three or more integers, as in a phone number.
IDENTIFIER = re.compile(r"(#|[^\W\d]+[-/_])[\d/-]+|\D*\d+(([-/() ]+\d+){2,}|(\.\d+){2,})")
CSV_SEPARATORS = ";\t|,"


def warn_of_placeholders(spec: ParsedSpec, column_name: Any) -> None:
    """Warn of the cells that are read as missing, unless a category keeps their meaning."""
    placeholders = spec.placeholders
    is_kept = isinstance(spec, CodeOrNumberSpec) and not any(map(DIGIT.search, placeholders))
    if placeholders and not is_kept:
        warn_of_column(
            column_name,
            f"holds {spec.description}, but also {list(placeholders[:MAX_PLACEHOLDERS])}"
            f"{' and more' * (len(placeholders) > MAX_PLACEHOLDERS)}, which are read as missing "
            "values. Correct them, or list the column in categorical_features.",
        )


def find_csv_separator(sample: list[Any], column_name: Any, is_only_column: bool) -> str | None:
    """Return a separator that is in the column's name and in most cells, if there is one."""
    for separator in CSV_SEPARATORS if is_only_column else CSV_SEPARATORS[:-1]:
        if separator in str(column_name):
            n_cells = sum(separator in str(value) for value in sample)
            if 2 * n_cells > len(sample) and (separator != "," or ", " not in str(column_name)):
                return separator
    return None


def warn_of_unparsed_text(sample: list[str], cells: DistinctCells, column_name: Any) -> None:
    """Warn if a column that is read as text seems to hold quantities, many of which are unique."""
    quantities = list(filter(is_quantity_like, sample))
    if 2 * len(quantities) > len(sample) and cells.unseen_rate >= MIN_SPARSE_RATE:
        warn_of_column(
            column_name,
            f"seems to hold numbers or dates, such as {quantities[0]!r:.80} and "
            f"{quantities[-1]!r:.80}, but no single format and unit fits them, so it is read as "
            "text. Convert it, or list it in categorical_features.",
        )


def is_quantity_like(text: str) -> bool:
    prefix = text[:MAX_PARSED_LENGTH]
    if IDENTIFIER.fullmatch(prefix):
        return bool(parse_date(text) or parse_number(text))
    return bool(QUANTITY.search(prefix)) and not is_prose(text)


def is_prose(text: str) -> bool:
    return sum(word.isalpha() for word in text[: 4 * MAX_PARSED_LENGTH].split()) > 4
