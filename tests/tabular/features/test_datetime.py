"""Trend and calendar features from date columns."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from tests.support.tables import fit_tabular, make_column_frame

ROW_INDICES = np.arange(300)


def make_date_frame(days):
    """Return a frame of the dates that are `days` after 2021-01-01."""
    return pd.DataFrame({"day": pd.Timestamp("2021") + pd.to_timedelta(days, "D")})


def test_timezone_aware_column_has_daily_cycle(rng):
    times = pd.to_datetime(np.sort(rng.integers(10**8, size=2000)), unit="s", utc=True)
    table, targets = pd.DataFrame({"x": times}), (times.hour >= 12) * 1.0
    assert fit_tabular(table[:1500], targets[:1500]).score(table[1500:], targets[1500:]) > 0.7


@pytest.mark.parametrize("n_days", [450, 700])
def test_level_shift_is_not_extrapolated_as_seasonality(n_days, rng):
    days = rng.integers(n_days, size=4000)
    model = fit_tabular(make_date_frame(days), 3 * (days > 0.9 * n_days) + rng.normal(0, 0.3, 4000))
    assert_allclose(model.predict(make_date_frame(n_days + np.arange(300))), 3, atol=0.2)


def test_seasonality_is_extrapolated_from_under_two_periods(rng):
    days, future_days = rng.integers(700, size=4000), np.arange(700, 1000)
    model = fit_tabular(make_date_frame(days), np.sin(days / 58.13) + rng.normal(0, 0.3, 4000))
    assert model.score(make_date_frame(future_days), np.sin(future_days / 58.13)) > 0.9


@pytest.mark.parametrize(
    "compute_target",
    [lambda t: t.hour >= 12, lambda t: t.day_of_week >= 5, lambda t: t.month > 6],
    ids=["day", "week", "year"],
)
def test_calendar_cycle_is_extrapolated(compute_target, rng):
    times = pd.to_datetime(np.sort(rng.integers(5 * 365 * 86_400, size=2000)), unit="s")
    table, targets = make_column_frame(times), compute_target(times) * 1.0
    assert fit_tabular(table[:1500], targets[:1500]).score(table[1500:], targets[1500:]) > 0.7


def test_date_trend_is_learned():
    table = make_column_frame((5 * ROW_INDICES).astype("datetime64[D]"))
    assert fit_tabular(table, ROW_INDICES).score(table, ROW_INDICES) > 0.95


def test_monthly_and_annual_events_are_forecast(rng):
    dates = pd.date_range("2016", "2021-12-31")
    is_holiday = (dates.month == 12) & (dates.day == 25)
    expected = (dates.day_of_week + 10 * (dates.day == 25) - 30 * is_holiday).to_numpy(float)
    X = make_column_frame(dates)
    model = fit_tabular(X[:-365], expected[:-365] + rng.normal(size=len(X) - 365))
    assert_allclose(model.predict(X[-365:]), expected[-365:], atol=3)


def test_local_hour_holds_across_daylight_saving(rng):
    times = pd.date_range("2023-01-01", "2023-04-30", freq="h", tz="America/Chicago")
    X, expected = make_column_frame(times), 5.0 * (times.hour == 9)
    model = fit_tabular(X[:1500], expected[:1500] + rng.normal(0, 0.3, 1500))
    assert_allclose(model.predict(X[-500:]), expected[-500:], atol=1)
