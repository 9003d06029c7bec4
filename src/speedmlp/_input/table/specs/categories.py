"""Specs of categorical, boolean and text columns."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from speedmlp._input.category_names import format_category, normalize_category
from speedmlp._input.formats.candidates import TypeMismatchError
from speedmlp._input.formats.text import BOOLEAN_WORDS, is_text_only, normalize_text
from speedmlp._input.table.specs.base import Cells, ColumnSpec, decode_cell
from speedmlp._input.values import ColumnType, infer_value_type, is_missing

STRING_CLASSES = {str}


@dataclass(frozen=True)
class CategorySpec(ColumnSpec):
    column_type: ColumnType = "category"
    is_normalized: bool = True  # by `normalize_text`; not in saved format 2
    is_text_only: bool = False  # no category can turn into a number or a date in a file

    description = "text"

    @property
    def column_types(self) -> tuple[ColumnType, ...]:
        return (self.column_type,)

    def convert(self, cells: Cells) -> Sequence[Cells]:
        if self.is_normalized and STRING_CLASSES.issuperset(map(type, cells)):
            return (list(map(normalize_text, cells)),)
        self.check_types(cells := list(map(decode_cell, cells)))
        if self.is_normalized:
            cells = [normalize_text(cell) if isinstance(cell, str) else cell for cell in cells]
        return (cells,)

    def check_types(self, cells: Cells) -> None:
        examples = {type(c): c for c in cells if type(c) is str or not is_missing(c)}.values()
        types = set(map(infer_value_type, examples))
        if "vector" in types:
            raise TypeError("it has lists")
        if self.is_text_only and types and types.isdisjoint(("text", "category")):
            raise TypeMismatchError(next(iter(examples)))


@dataclass(frozen=True)
class BooleanSpec(CategorySpec):
    """Booleans in any spelling. Another value is an unknown category."""

    def convert(self, cells: Cells) -> Sequence[Cells]:
        (cells,) = super().convert(cells)
        return ([BOOLEAN_WORDS.get(c.lower(), c) if isinstance(c, str) else c for c in cells],)


@dataclass(frozen=True)
class OrdinalSpec(ColumnSpec):
    """An ordered categorical, which gives the category and its rank among the declared ones."""

    names: tuple[str, ...]

    description = "text"

    @cached_property
    def category_spec(self) -> CategorySpec:
        return CategorySpec(is_text_only=is_text_only(self.names))

    @property
    def column_types(self) -> tuple[ColumnType, ...]:
        return "category", "number"

    @cached_property
    def ranks(self) -> dict[str, int]:
        """The rank of each name, and of each normalized name."""
        exact = {name: rank for rank, name in enumerate(self.names)}
        return {normalize_category(name): rank for name, rank in reversed(exact.items())} | exact

    def convert(self, cells: Cells) -> Sequence[Cells]:
        (cells,), ranks = self.category_spec.convert(cells), self.ranks
        return cells, [
            ranks[name] if name in ranks else ranks.get(normalize_category(name), math.nan)
            for name in map(format_category, cells)
        ]
