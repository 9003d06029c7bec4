"""Inference of the format, time zone and sentinel values of dates and durations."""

import re
from dataclasses import replace
from itertools import takewhile
from typing import Any

import numpy as np

from speedmlp._input.category_names import format_category
from speedmlp._input.formats.candidates import AmbiguousValueError
from speedmlp._input.formats.dates import (
    FIELD_ORDERS,
    PLAUSIBLE_YEARS,
    ParsedDate,
    find_century_pivot,
    parse_date,
    resolve_date,
    select_field_orders,
)
from speedmlp._input.formats.durations import HOURS_FIRST, MINUTES_FIRST
from speedmlp._input.formats.time_zones import TimeZone
from speedmlp._input.table.inference.cells import DistinctCells, ParsedCells
from speedmlp._input.table.specs.temporal import DatetimeSpec, DurationSpec
from speedmlp._types import Array

MAX_SENTINELS = 5  # distinct values at each end of a column
MIN_INTEGER_DATES = 8  # distinct values; fewer may be valid dates by chance


def make_duration_spec(column: ParsedCells[tuple[float, float]]) -> DurationSpec:
    """Two fields are hours and minutes, as on a clock, unless the first runs from 24 to 59."""
    unclear = [(hours, minutes) for hours, minutes in column.results if hours != minutes]
    largest = max((abs(minutes) for _, minutes in unclear), default=0) / 60
    orders: tuple[int, ...] = (MINUTES_FIRST,) if 24 <= largest < 60 else (HOURS_FIRST,)
    if largest < 24 and any(re.fullmatch(r"\s*\d:\d\d:\d\d\s*", str(v)) for v in column.values):
        orders = (HOURS_FIRST, MINUTES_FIRST) if unclear else orders  # 12:30 beside 1:02:10
    spec = DurationSpec(placeholders=column.placeholders, field_orders=orders, is_from_text=True)
    if len(orders) > 1:
        spec.convert(column.values)  # raises
    return spec


def infer_datetime_spec(cells: DistinctCells) -> DatetimeSpec:
    """Return the meaning of a column of date objects."""
    dates = list(map(parse_date, cells.values))
    if None in dates:
        raise AmbiguousValueError(f"dates, but also {cells.values[dates.index(None)]!r:.80}")
    return make_datetime_spec(ParsedCells(cells.values, list(filter(None, dates)), ()))


def parse_integer_date(number: Any) -> ParsedDate | None:
    """Return the date that a number such as 20240131 spells, if there is one."""
    is_in_range = 10_000 * PLAUSIBLE_YEARS.start < float(number) < 10_000 * PLAUSIBLE_YEARS.stop
    return parse_date(format_category(number)) if is_in_range else None


def infer_integer_date_spec(cells: DistinctCells) -> DatetimeSpec | None:
    """Return the meaning of numbers that all spell dates, or None if they may be other numbers.

    Within one month, they may be serial numbers.
    """
    dates = list(takewhile(bool, map(parse_integer_date, cells.values)))
    if len(dates) < max(MIN_INTEGER_DATES, len(cells.values)):
        return None
    if min(cells.values) // 100 == max(cells.values) // 100:
        return None
    spec = make_datetime_spec(ParsedCells(cells.values, list(filter(None, dates)), ()))
    return replace(spec, accepts_integers=True)


def make_datetime_spec(column: ParsedCells[ParsedDate]) -> DatetimeSpec:
    dates = column.results
    orders = select_field_orders(dates, FIELD_ORDERS)
    pivot = find_century_pivot(dates, orders[0])
    pairs = list(zip(column.values, dates, strict=True))
    instants = np.array([resolve_date(value, date, orders, pivot) for value, date in pairs])
    examples = {date.utc_offset is not None: value for value, date in pairs}
    if len(examples) > 1:
        raise AmbiguousValueError(
            f"{examples[True]!r:.80} with a time zone, and {examples[False]!r:.80} without one"
        )
    zone = None
    if True in examples:
        tzinfo = getattr(column.values[0], "tzinfo", None)
        if tzinfo and all(getattr(value, "tzinfo", None) == tzinfo for value in column.values):
            zone = TimeZone.from_tzinfo(tzinfo)
        else:
            offsets = np.array([date.utc_offset for date in dates], float)
            zone = TimeZone.from_observations(instants, offsets)
    return DatetimeSpec(
        placeholders=column.placeholders,
        has_utc_offset=zone is not None,
        zone=zone,
        field_orders=orders,
        separators=tuple(sorted({date.separator for date in dates} - {""})),
        century_pivot=pivot,
        accepts_integers=all(str(value).strip().isdecimal() for value in column.values),
        sentinels=find_sentinel_dates(instants),
    )


def find_sentinel_dates(seconds: Array) -> tuple[float, ...]:
    """Return the few extreme values that lie beyond a gap longer than the range of the others.

    Dates such as 1900-01-01 and 9999-12-31 stand for "unknown" or "never". They would stretch the
    training period, and with it every trend and forecast horizon.
    """
    times = np.unique(seconds[np.isfinite(seconds)])
    n_candidates = min(MAX_SENTINELS, (len(times) - 2) // 4)
    if n_candidates < 1:
        return ()
    inner_range = times[-1 - n_candidates] - times[n_candidates]
    run_ids = np.r_[0, np.cumsum(np.diff(times) > inner_range)]
    return tuple(times[run_ids != run_ids[n_candidates]].tolist())
