"""Errors and warnings that name a column."""

import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from speedmlp._input.formats.candidates import AmbiguousValueError, TypeMismatchError
from speedmlp._limits import MAX_CELL_LENGTH

PACKAGE_DIRECTORY = str(Path(__file__).parents[2])
COLUMN_ERRORS = ValueError, TypeError, OverflowError, NotImplementedError


def check_cell_lengths(cells: Sequence[Any]) -> None:
    for cell in cells:
        if isinstance(cell, (str, bytes)) and len(cell) > MAX_CELL_LENGTH:
            raise CellLengthError(len(cell))


class CellLengthError(ValueError):
    """A text cell is too long. The argument is its length."""


def add_column_to_error(
    error: Exception, column_name: Any, input_name: str, description: str = "another type"
) -> Exception:
    """Return `error` with the column's name and a remedy. `description` is its type in `fit`."""
    column = f"Column {column_name!r} of {input_name}"
    match error:
        case TypeMismatchError():
            return ValueError(
                f"{column} contains {error.args[0]!r:.80}, but in fit it was a column of "
                f"{description}. Convert it to the type, unit and format that it had there."
            )
        case AmbiguousValueError():
            return ValueError(f"{column} contains {error}. Convert it to the intended value first.")
        case CellLengthError():
            return ValueError(
                f"{column} has a cell of length {error.args[0]:,}, but the limit is "
                f"{MAX_CELL_LENGTH:,}. Truncate or drop it."
            )
        case TypeError():
            return TypeError(
                f"{column} must contain numbers, dates, text or equally long lists of numbers: "
                f"{error}. Drop it, or expand it into columns of those types."
            )
    return ValueError(f"{column} cannot be read: {error}.")


def warn_of_column(column_name: Any, problem: str) -> None:
    message = f"Column {column_name!r} of X {problem}"
    warnings.warn(message, stacklevel=2, skip_file_prefixes=(PACKAGE_DIRECTORY,))
