"""The spec of a column of numeric lists."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from speedmlp._input.conversion import FLOAT_CASTABLE_CLASSES
from speedmlp._input.formats.candidates import TypeMismatchError
from speedmlp._input.table.specs.base import Cells, ColumnSpec
from speedmlp._input.values import ColumnType, convert_to_number, infer_value_type, is_missing
from speedmlp._types import Array


@dataclass(frozen=True)
class VectorSpec(ColumnSpec):
    """Lists of `length` numbers, each of which is a canonical column."""

    length: int

    @property
    def description(self) -> str:  # type: ignore[override]
        return f"lists of {self.length} numbers"

    @property
    def column_types(self) -> tuple[ColumnType, ...]:
        return super().column_types * self.length

    def convert(self, cells: Cells) -> Any:
        matrix = np.full((self.length, len(cells)), np.nan)
        for i, cell in enumerate(cells):
            if not is_missing(cell):
                if (vector := convert_to_vector(cell)) is None or len(vector) != self.length:
                    raise TypeMismatchError(cell)
                matrix[:, i] = vector
        return matrix


def convert_to_vector(cell: Any) -> Array | None:
    """Return a flat list of numbers as an array, and None for any other cell."""
    if isinstance(cell, np.ndarray) and cell.dtype != object:
        return cell if cell.ndim == 1 and cell.dtype.kind in "fiub" else None
    if not isinstance(cell, list | tuple | np.ndarray):
        return None
    if FLOAT_CASTABLE_CLASSES.issuperset(map(type, cell)):
        return np.array(cell, float)
    if all(is_missing(item) or infer_value_type(item) in ("number", "boolean") for item in cell):
        return np.array([convert_to_number(item) for item in cell])
    return None
