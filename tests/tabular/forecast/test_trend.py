"""The time axis, the estimators of a trend, and the widening of intervals."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from speedmlp._tabular.forecast.backtest import Backtest
from speedmlp._tabular.forecast.time_axis import TimeAxis
from speedmlp._tabular.forecast.trend import Trend
from speedmlp._tabular.forecast.trend_fit import choose_discount, estimate_damping


def test_damping_is_one_for_line_and_zero_for_step():
    times = np.arange(8.0)
    levels = np.c_[-3 * times, times > 4, 0 * times]
    assert_allclose(estimate_damping(levels, times), [1, 0, 0])


def test_discount_is_low_only_if_levels_persist(rng):
    noise = rng.normal(size=(40, 5))
    assert choose_discount(noise.cumsum(axis=0), np.ones(40)) < 0.5
    assert choose_discount(noise, np.ones(40)) > 0.9


def test_spans_break_at_long_gap_only(rng):
    times = np.sort(rng.uniform(0, 100, 300))
    assert len(TimeAxis(0, times).find_spans()) == 1
    regular = np.r_[0:100, 130:200].astype(float)
    assert_array_equal(TimeAxis(0, regular).find_spans(), [[0, 99], [130, 199]])


def test_distance_is_to_nearest_span():
    trend = Trend(0, 0, np.array([[0.0, 4], [8, 10]]), 0, *np.zeros((5, 1)))
    seconds = np.array([-1, 0, 4, 5, 7.5, 10, 30, np.nan])
    assert_allclose(trend.compute_distances(seconds), [0.1, 0, 0, 0.1, 0.05, 0, 2, 0])


def test_widened_limits_cover_backtest(rng, monkeypatch):
    monkeypatch.setattr("speedmlp._tabular.forecast.backtest.GROWTH_RATE_MARGIN", 1)
    horizons = rng.uniform(0.01, 0.3, 2000)
    scores = rng.normal(0, np.sqrt(1 + 50 * horizons))[:, None]
    limits = np.array([-1.645, 1.645])[:, None, None]
    lower, upper = Backtest(scores, horizons, np.ones(2000)).widen_limits(limits, 0.9, horizons)
    assert np.mean((lower <= scores) & (scores <= upper)) == pytest.approx(0.9, abs=0.002)
    assert_allclose(upper[:, 0], 1.645 * np.sqrt(1 + 50 * horizons), rtol=0.1)
