"""Calendar codes, and the detection of recurring events."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from speedmlp._tabular.features.calendar import (
    N_CALENDAR_CODES,
    compute_calendar_codes,
    get_calendar_fields,
)
from speedmlp._tabular.features.calendar_events import estimate_event_effects
from speedmlp._tabular.features.encoding_targets import EncodingTargets

DATES = pd.date_range("2012", "2019-12-31")


def to_seconds(dates):
    return dates.as_unit("s").astype("int64").to_numpy(float)


def estimate_daily_effects(y):
    """Return the detected effect on each of DATES, or None if there is no event."""
    tables = estimate_event_effects(to_seconds(DATES), EncodingTargets(np.array([y]), None))
    return tables[0][compute_calendar_codes(to_seconds(DATES))] if tables else None


def test_calendar_fields_match_pandas(rng):
    dates = pd.DatetimeIndex(rng.integers(-(10**10), 3 * 10**10, 5000).astype("datetime64[s]"))
    fields = np.array(get_calendar_fields())[:, compute_calendar_codes(to_seconds(dates))]
    leap_day_of_year = dates.day_of_year + ((dates.month > 2) & ~dates.is_leap_year)
    days_to_end = dates.days_in_month - dates.day
    expected = dates.month - 1, dates.day - 1, days_to_end, leap_day_of_year - 1, dates.day_of_week
    assert_array_equal(fields, expected)


def test_non_finite_time_has_missing_code():
    codes = compute_calendar_codes(np.array([np.nan, np.inf, -np.inf, 1e300]))
    assert (codes == N_CALENDAR_CODES).tolist() == [True, True, True, False]


@pytest.mark.parametrize(
    "is_event",
    [
        DATES.day == 15,
        DATES.is_month_end,
        (DATES.month == 7) & (DATES.day == 4),
        (DATES.month == 11) & (DATES.day_of_week == 3) & ((DATES.day - 1) // 7 == 3),
        (DATES.month == 5) & (DATES.day_of_week == 0) & (DATES.day > 24),
    ],
    ids=["payday", "month_end", "fixed_date", "fourth_thursday", "last_monday"],
)
def test_event_is_found_beside_trend_and_weekdays(is_event, rng):
    background = np.arange(len(DATES)) / 50 + 10 * (DATES.day_of_week > 4)
    effects = estimate_daily_effects(background + 5 * is_event + rng.normal(0, 0.5, len(DATES)))
    assert_allclose(effects, 5 * is_event, atol=1.2)


def test_single_outlier_is_no_event(rng):
    y = rng.normal(size=len(DATES))
    y[1000] = 100
    assert estimate_daily_effects(y) is None
