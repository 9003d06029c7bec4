"""Specs of numeric columns."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

from speedmlp._input.conversion import FLOAT_CASTABLE_CLASSES
from speedmlp._input.formats.candidates import AmbiguousValueError, Candidates
from speedmlp._input.formats.durations import HOURS_FIRST, UNIT_SECONDS, parse_duration
from speedmlp._input.formats.numbers import (
    DECIMAL_MARKS,
    DECIMAL_POINT,
    MAGNITUDES,
    NO_AFFIXES,
    ParsedNumber,
    is_plain_number,
    parse_number,
    resolve_number,
    select_decimal_marks,
)
from speedmlp._input.table.specs.base import Cells, ParsedSpec
from speedmlp._input.table.specs.categories import CategorySpec
from speedmlp._input.values import ColumnType, ValueType, is_missing

# How numbers were written in `fit`: not as text, as text that a CSV reader converts, or otherwise.
type Notation = Literal["dtype", "integer", "decimal", "formatted"]


@dataclass(frozen=True, kw_only=True)
class NumberSpec(ParsedSpec):
    notation: Notation = "dtype"
    decimal_marks: Candidates = DECIMAL_MARKS
    unit: str = ""
    max_fraction: float = 0  # of percentages: plain numbers up to here may be fractions instead

    description = "numbers"

    @property
    def native_type(self) -> ValueType | None:
        return None if self.max_fraction else "number"

    def convert(self, cells: Cells) -> Sequence[Cells]:
        if not self.max_fraction and FLOAT_CASTABLE_CLASSES.issuperset(map(type, cells)):
            return ([math.nan if cell is None else float(cell) for cell in cells],)
        numbers = self.parse_cells(cells, self.parse_cell)
        parsed = [number for number in numbers if number]
        marks = select_decimal_marks(parsed, self.decimal_marks)
        if any(number.readings[marks[0]] is None for number in parsed):
            marks = DECIMAL_MARKS  # usable unless the marks disagree on some value
        elif len(marks) > 1 and all(map(is_plain_number, select_parsed(cells, numbers))):
            marks = (DECIMAL_POINT,)
        values = [
            resolve_number(cell, number, marks) if number else math.nan
            for cell, number in zip(cells, numbers, strict=True)
        ]
        if self.max_fraction and not any(number.affixes.unit for number in parsed):
            self.check_percentages(values)
        return (values,)

    def parse_cell(self, cell: Any) -> ParsedNumber | None:
        """Apply `parse_number`, but return None unless the cell can have the column's unit."""
        if (number := parse_number(cell)) and self.accepts_unit(number):
            return number
        if self.unit in UNIT_SECONDS and self.unit != "m" and (duration := parse_duration(cell)):
            count = duration[HOURS_FIRST] / UNIT_SECONDS[self.unit]
            return ParsedNumber((count, count), NO_AFFIXES._replace(unit=self.unit))
        return None

    def accepts_unit(self, number: ParsedNumber) -> bool:
        """A cell may omit the unit, except the k of 1.2k, or add a currency to a numeric dtype."""
        if not (unit := number.affixes.unit):
            return self.unit not in MAGNITUDES or self.unit == "m"
        return unit == self.unit or (self.notation == "dtype" and number.affixes.is_currency)

    def check_percentages(self, values: list[float]) -> None:
        """Raise AmbiguousValueError if `values`, which have no % sign, may all be fractions."""
        largest = max((value for value in values if value == value), key=abs, default=0)
        if 0 < abs(largest) <= self.max_fraction:
            readings = f"{largest:g}%", f"{100 * largest:g}%"
            raise AmbiguousValueError.from_readings(largest, readings)


def select_parsed(cells: Cells, results: Sequence[Any]) -> list[Any]:
    return [cell for cell, result in zip(cells, results, strict=True) if result]


@dataclass(frozen=True, kw_only=True)
class CodeOrNumberSpec(NumberSpec):
    """Text that may be codes or quantities, which gives a category and a number.

    The category is the number, or the text of a cell that a number does not fully represent.
    """

    @property
    def native_type(self) -> None:
        return None

    @property
    def column_types(self) -> tuple[ColumnType, ...]:
        return "category", "number"

    def convert(self, cells: Cells) -> Sequence[Cells]:
        (cells,) = CategorySpec().convert(cells)
        parsed = [None if is_missing(cell) else self.parse_cell(cell) for cell in cells]
        (values,) = super().convert([c if n else None for c, n in zip(cells, parsed, strict=True)])
        categories = [
            value if number and not number.affixes.is_bound else cell
            for cell, number, value in zip(cells, parsed, values, strict=True)
        ]
        return categories, values


@dataclass(frozen=True)
class NumberOrDurationSpec(NumberSpec):
    """A numeric column of saved format 2, which does not record whether it held durations."""

    def parse_cell(self, cell: Any) -> ParsedNumber | None:
        duration = None if (number := super().parse_cell(cell)) else parse_duration(cell)
        return ParsedNumber((duration[HOURS_FIRST],) * 2) if duration else number
