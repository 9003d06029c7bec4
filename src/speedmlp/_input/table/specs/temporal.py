"""Specs of dates and durations, which both become seconds."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from numbers import Real
from typing import Any, Literal

import numpy as np

from speedmlp._input.category_names import format_category
from speedmlp._input.formats.candidates import AmbiguousValueError, Candidates, collect_readings
from speedmlp._input.formats.dates import (
    FIELD_ORDERS,
    POSIX_PIVOT,
    ParsedDate,
    parse_date,
    resolve_date,
    select_field_orders,
)
from speedmlp._input.formats.durations import HOURS_FIRST, parse_duration
from speedmlp._input.formats.time_zones import TimeZone
from speedmlp._input.table.specs.base import Cells, ParsedSpec
from speedmlp._input.values import (
    ColumnType,
    ValueType,
    convert_to_number,
    infer_value_type,
    is_missing,
)


@dataclass(frozen=True, kw_only=True)
class DurationSpec(ParsedSpec):
    """Durations or times of day, which become seconds."""

    field_orders: Candidates = (HOURS_FIRST,)
    is_from_text: bool = False

    description = "durations"

    @property
    def native_type(self) -> ValueType | None:
        return "duration"

    def convert(self, cells: Cells) -> Sequence[Cells]:
        values = []
        for cell, readings in zip(cells, self.parse_cells(cells, parse_duration), strict=True):
            seconds = collect_readings(readings, self.field_orders) if readings else {math.nan}
            if len(seconds) > 1:
                raise AmbiguousValueError.from_readings(cell, ["hours:minutes", "minutes:seconds"])
            values.append(seconds.pop())
        return (values,)


@dataclass(frozen=True, kw_only=True)
class DatetimeSpec(ParsedSpec):
    """Dates, which become seconds since 1970. With a zone, the wall-clock time follows UTC."""

    has_utc_offset: bool = False
    zone: TimeZone | None = None
    field_orders: Candidates = FIELD_ORDERS
    separators: tuple[str, ...] = ()  # of the dates to which `field_orders` applies
    century_pivot: int = POSIX_PIVOT
    accepts_integers: bool = False  # such as 20240131
    is_from_text: bool = False
    sentinels: tuple[float, ...] = ()  # instants such as 9999-12-31, which are read as missing

    @property
    def description(self) -> str:  # type: ignore[override]
        return f"dates {'with' if self.has_utc_offset else 'without'} a time zone"

    @property
    def native_type(self) -> Literal["datetime", "datetime_tz"]:
        return "datetime_tz" if self.has_utc_offset else "datetime"

    @property
    def column_types(self) -> tuple[ColumnType, ...]:
        return (self.native_type, "datetime") if self.zone else (self.native_type,)

    def expand(self, numbers: Any) -> Sequence[Any]:
        if self.sentinels:
            numbers = np.where(np.isin(numbers, self.sentinels), np.nan, numbers)
        return (numbers, self.zone.convert_to_local(numbers)) if self.zone else (numbers,)

    def convert(self, cells: Cells) -> Sequence[Cells]:
        native_type = self.native_type
        if all(is_missing(cell) or infer_value_type(cell) == native_type for cell in cells):
            return self.expand([convert_to_number(cell) for cell in cells])
        dates = self.parse_cells(cells, self.parse_cell)
        # The order of 01/02/2024 in `fit` says nothing about 01.02.2024.
        unfamiliar = [date for date in dates if date and date.separator not in self.separators]
        other_orders = select_field_orders(unfamiliar, FIELD_ORDERS)
        familiar = [date for date in dates if date and date.separator in self.separators]
        own_orders = select_field_orders(familiar, self.field_orders)
        values = [math.nan] * len(cells)
        for i, date in enumerate(dates):
            if date:
                orders = own_orders if date.separator in self.separators else other_orders
                values[i] = resolve_date(cells[i], date, orders, self.century_pivot)
        return self.expand(values)

    def parse_cell(self, cell: Any) -> ParsedDate | None:
        """Apply `parse_date`, but return None unless the cell agrees on having a UTC offset."""
        if self.accepts_integers and isinstance(cell, Real | Decimal):
            cell = format_category(cell)
        date = parse_date(cell)
        return date if date and (date.utc_offset is not None) == self.has_utc_offset else None
