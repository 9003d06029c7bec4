"""The interface of a column spec, and what the specs that parse text share."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

from speedmlp._input.category_names import format_bytes
from speedmlp._input.formats.candidates import TypeMismatchError
from speedmlp._input.formats.text import is_missing_marker, normalize_text
from speedmlp._input.values import ColumnType, ValueType, is_missing

type Cells = Sequence[Any]


class ColumnSpec:
    """The meaning of one of the user's columns, which gives one or more canonical columns."""

    description: ClassVar[str] = "categories"  # of its values, for error messages

    @property
    def column_types(self) -> tuple[ColumnType, ...]:
        """The types of its canonical columns."""
        return ("number",)

    @property
    def native_type(self) -> ValueType | None:
        """The type of a column whose numbers, or seconds, need no conversion cell by cell."""
        return None

    def convert(self, cells: Cells) -> Sequence[Cells]:
        """Return the values of `cells` in each canonical column."""
        raise NotImplementedError

    def expand(self, numbers: Any) -> Sequence[Any]:
        """Return the canonical columns of a column of `native_type`, given as numbers."""
        return (numbers,)


@dataclass(frozen=True)
class EmptySpec(ColumnSpec):
    """A column that had no values in `fit`, and so has no type. Its cells are not read."""

    def convert(self, cells: Cells) -> Sequence[Cells]:
        return ([math.nan] * len(cells),)


@dataclass(frozen=True, kw_only=True)
class ParsedSpec(ColumnSpec):
    """A column whose text is parsed."""

    placeholders: tuple[str, ...] = ()  # other text that `fit` took for missing values

    @cached_property
    def placeholder_set(self) -> frozenset[str]:
        return frozenset(self.placeholders)

    def is_placeholder(self, cell: Any) -> bool:
        is_listed = isinstance(cell, str) and normalize_text(cell) in self.placeholder_set
        return is_listed or is_missing_marker(cell)

    def parse_cells[T](self, cells: Cells, parse: Callable[[Any], T | None]) -> list[T | None]:
        """Apply `parse`, with None for missing cells. Raise TypeMismatchError where it fails."""
        results = [None if is_missing(cell) else parse(decode_cell(cell)) for cell in cells]
        for cell, result in zip(cells, results, strict=True):
            if result is None and not self.is_placeholder(cell := decode_cell(cell)):
                raise TypeMismatchError(cell)
        return results


def decode_cell(cell: Any) -> Any:
    return format_bytes(cell) if isinstance(cell, bytes) else cell
