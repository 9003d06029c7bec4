"""The Gregorian calendar as a lookup table.

A date's *calendar code* identifies its month, its day, its weekday and whether its year is a leap
year. Any calendar feature is therefore an array with one value per code.
"""

from functools import cache
from typing import NamedTuple

import numpy as np

from speedmlp._types import Array, FloatArray, IndexArray

DAY, WEEK, YEAR = 86_400, 7 * 86_400, 31_556_952  # in seconds; the year is the Gregorian mean
DAYS_PER_ERA = 146_097  # 400 years, after which dates and weekdays repeat
N_CALENDAR_CODES = (365 + 366) * 7  # the code after these marks a missing date
EPOCH_WEEKDAY = 3  # 1970-01-01 was a Thursday


class CalendarFields(NamedTuple):
    """Each field counts from 0, and has one entry per calendar code."""

    month: IndexArray
    day_of_month: IndexArray
    days_to_month_end: IndexArray
    day_of_year: IndexArray  # as in a leap year, so that a date has the same value in every year
    weekday: IndexArray


@cache
def get_era_codes() -> Array:
    """Return the calendar code of each day of the 400 years from 1970-01-01."""
    days = np.arange(DAYS_PER_ERA)
    year_starts = np.arange(401).astype("datetime64[Y]").astype("datetime64[D]").astype(int)
    year_lengths = np.diff(year_starts)
    offsets = np.repeat(365 * (year_lengths == 366) - year_starts[:-1], year_lengths)
    return (7 * (days + offsets) + (days + EPOCH_WEEKDAY) % 7).astype(np.int16)


@cache
def get_calendar_fields() -> CalendarFields:
    day_indices, weekday = np.divmod(np.arange(N_CALENDAR_CODES), 7)
    dates = np.datetime64("1971-01-01") + day_indices.astype("timedelta64[D]")  # 1972 is leap
    months = dates.astype("datetime64[M]")
    month, day_of_month = months.astype(int) % 12, (dates - months).astype(int)
    days_to_month_end = (months + np.timedelta64(1, "M") - dates).astype(int) - 1
    day_of_year = day_indices % 365 + (month > 1)
    day_of_year = np.where(day_indices < 365, day_of_year, day_indices - 365)
    return CalendarFields(month, day_of_month, days_to_month_end, day_of_year, weekday)


def compute_calendar_codes(seconds: FloatArray) -> Array:
    """Return the calendar code of each local time, given in seconds since 1970."""
    is_finite = np.isfinite(seconds)
    era_days = np.floor(np.where(is_finite, seconds, 0) / DAY) % DAYS_PER_ERA
    return np.where(is_finite, get_era_codes()[era_days.astype(np.intp)], N_CALENDAR_CODES)
