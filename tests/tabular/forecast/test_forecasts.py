"""Predictions and intervals for dates that the training rows do not cover."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit
from sklearn.metrics import root_mean_squared_error

from speedmlp import SpeedTabularClassifier
from speedmlp._tabular import ensemble_fit
from tests.support.tables import assert_predicts, fit_tabular

DAYS = np.arange(500)


def make_dates(days):
    return pd.DataFrame({"date": pd.Timestamp("2021") + pd.to_timedelta(days, "D")})


def compute_coverage(model, X, y):
    lower, upper = model.predict_interval(X).T
    return np.mean((lower <= y) & (y <= upper))


@pytest.fixture(scope="module")
def trend_model():
    """Return a model of y = day + noise, fitted on the first 400 days."""
    y = DAYS + np.random.default_rng(0).normal(0, 5, 500)
    return fit_tabular(make_dates(DAYS[:400]), y[:400], n_members=2)


def test_linear_trend_continues_and_is_covered(trend_model, rng):
    X = make_dates(DAYS[400:])
    assert_allclose(trend_model.predict(X), DAYS[400:], atol=10)
    assert compute_coverage(trend_model, X, DAYS[400:] + rng.normal(0, 5, 100)) > 0.8


def test_trend_continues_for_at_most_the_training_period(trend_model):
    assert_allclose(trend_model.predict(make_dates([800, 5000, 70_000])), 800, atol=40)


@pytest.mark.parametrize("sentinel", ["1900-01-01", "2035-01-01", "9999-12-31"])
def test_trend_continues_despite_sentinel_dates(sentinel, rng):
    X = make_dates(DAYS).astype("datetime64[s]")
    X.loc[30:390:60, "date"] = pd.Timestamp(sentinel)
    model = fit_tabular(X[:400], DAYS[:400] + rng.normal(0, 5, 400), n_members=2)
    assert_allclose(model.predict(X[400:]), DAYS[400:], atol=20)


@pytest.mark.parametrize("step", [1, -1])
def test_time_axis_is_the_ordered_date_rather_than_a_later_expiry_date(step, rng):
    X = make_dates(DAYS).assign(expiry=make_dates(DAYS + rng.integers(2000, size=500)).date)
    y = DAYS + rng.normal(0, 5, 500)
    model = fit_tabular(X[:400][::step], y[:400][::step], n_members=2)
    assert_allclose(model.predict(X[400:]), DAYS[400:], atol=20)


def test_interval_widens_with_horizon(trend_model):
    widths = np.diff(trend_model.predict_interval(make_dates(400 + 364 * np.arange(5))))[:, 0]
    assert (np.diff(widths) > 0).all()


def test_mixed_batch_equals_separate_rows(trend_model):
    X = make_dates(np.tile([-30, 100, np.nan, 450], 5))
    assert_predicts(trend_model, X, [trend_model.predict(X[i : i + 1])[0] for i in range(20)], 1e-3)
    assert_array_equal(trend_model.predict(X, return_std=True)[0], trend_model.predict(X))


def test_forecaster_survives_pickling(trend_model):
    X, loaded = make_dates(DAYS), pickle.loads(pickle.dumps(trend_model))
    assert_array_equal(loaded.predict_interval(X), trend_model.predict_interval(X))


def test_each_series_keeps_its_own_slope(rng):
    slopes = {"a": 2.0, "b": 0.5, "c": -0.5}
    X = make_dates(DAYS.repeat(3)).assign(shop=list(slopes) * 500)
    expected = X.shop.map(slopes).to_numpy() * DAYS.repeat(3)
    model = fit_tabular(X[:1200], expected[:1200] + rng.normal(0, 5, 1200))
    assert_allclose(
        model.predict(X[-3:]), expected[-3:], atol=30
    )  # the last level would be 200 off


@pytest.mark.parametrize("loss", ["poisson", "absolute_error", "quantile"])
def test_trend_continues_under_other_losses(loss, rng):
    expected = 200 + 2 * DAYS
    params = {"loss": loss, "quantile": 0.9} if loss == "quantile" else {"loss": loss}
    model = fit_tabular(make_dates(DAYS[:400]), rng.poisson(expected[:400]), **params)
    offset = 1.28 * expected[400:] ** 0.5 * (loss == "quantile")
    ratios = model.predict(make_dates(DAYS[400:])) / (expected[400:] + offset)
    assert ratios.mean() == pytest.approx(1, abs=0.06)  # the last level would give 0.91


@pytest.mark.parametrize("n_classes", [2, 3])
def test_class_probability_keeps_drifting(n_classes, rng):
    days = DAYS.repeat(30)
    is_first = rng.random(len(days)) < expit(days / 150 - 2.5)
    y = np.where(is_first, 0, rng.integers(1, n_classes, len(days)))
    model = fit_tabular(make_dates(days[:12_000]), y[:12_000], SpeedTabularClassifier)
    probability = model.predict_proba(make_dates(DAYS[-14:]))[:, 0].mean()
    assert probability == pytest.approx(expit(493 / 150 - 2.5), abs=0.07)  # 0.54 on day 400


@pytest.mark.parametrize("first_unseen", [0, 80, 160], ids=["before", "between", "after"])
def test_daily_offsets_apply_to_seen_days_only(first_unseen, rng):
    days, offsets = np.arange(200).repeat(15), rng.normal(size=200)
    X = make_dates(days).assign(x=rng.normal(size=3000))
    y = X.x + offsets[days] + rng.normal(0, 0.1, 3000)
    is_unseen = (days >= first_unseen) & (days < first_unseen + 40)
    model = fit_tabular(X[~is_unseen], y[~is_unseen])
    assert root_mean_squared_error(y[~is_unseen], model.predict(X[~is_unseen])) < 0.3
    assert root_mean_squared_error(X.x[is_unseen], model.predict(X[is_unseen])) < 0.45
    assert compute_coverage(model, X[is_unseen], y[is_unseen]) > 0.75


def test_difference_of_dates_holds_past_training_range(rng):
    starts, durations = np.sort(rng.uniform(0, 1000, 2000)), rng.uniform(0, 30, 2000)
    X = make_dates(starts).assign(end=make_dates(starts + durations).date)
    model = fit_tabular(X[:1500], durations[:1500] + rng.normal(size=1500))
    assert root_mean_squared_error(durations[1500:], model.predict(X[1500:])) < 1


def test_date_of_birth_is_not_the_time_axis(rng):
    births = rng.uniform(-20_000, -7000, 2000)
    X = make_dates(births).assign(order=make_dates(DAYS.repeat(4)).date)
    y = 100.0 * (births > -12_000) + DAYS.repeat(4) / 2
    assert fit_tabular(X[:1600], y[:1600]).score(X[1600:], y[1600:]) > 0.9


@pytest.mark.parametrize("n_rows", [4, 8, 30, 100])
def test_small_table_with_missing_dates_is_forecast(n_rows):
    X = make_dates([*range(n_rows), np.nan])
    model = fit_tabular(X, [*range(n_rows), 0], n_members=2)
    assert model.predict(make_dates([1.2 * n_rows]))[0] > 0.6 * n_rows


def test_rows_of_zero_weight_do_not_extend_training_range(trend_model):
    y = np.where(DAYS < 400, DAYS, -1e6)
    model = type(trend_model)(1, random_state=0).fit(make_dates(DAYS), y, DAYS < 400)
    assert_allclose(model.predict(make_dates([480])), 480, atol=15)


@pytest.mark.parametrize("label", ["forecaster", "backtest"])
def test_timeout_in_forecaster_keeps_main_model(label, monkeypatch):
    original_fit = ensemble_fit.EnsembleFitter.fit

    def expire_and_fit(fitter, *arguments):
        if fitter.progress_label == label:
            fitter.deadline.expire()
        return original_fit(fitter, *arguments)

    monkeypatch.setattr(ensemble_fit.EnsembleFitter, "fit", expire_and_fit)
    model = fit_tabular(make_dates(DAYS), DAYS)
    assert model.stop_reason_ == "max_time"
    assert model.score(make_dates(DAYS), DAYS) > 0.99


@pytest.mark.parametrize("amplitude", [0, 1])
def test_recent_step_is_not_taken_for_season(amplitude, rng):
    days = np.arange(1700)
    expected = (days > 1300) + amplitude * np.sin(days / 58.13)
    model = fit_tabular(make_dates(days[:1450]), expected[:1450] + rng.normal(0, 0.2, 1450))
    assert root_mean_squared_error(expected[1450:], model.predict(make_dates(days[1450:]))) < 0.25
    assert model.predict(make_dates(np.arange(-365, 0))).mean() == pytest.approx(0, abs=0.15)


def test_class_probability_stays_after_recent_step(rng):
    days = np.arange(1450).repeat(4)
    y = rng.random(len(days)) < np.where(days > 1300, 0.8, 0.2)
    model = fit_tabular(make_dates(days), y, SpeedTabularClassifier)
    assert model.predict_proba(make_dates(np.arange(1450, 1700)))[:, 1].mean() > 0.7


def test_incomplete_last_period_is_not_a_step(rng):
    """Only the smallest series has a row at the last training date."""
    X = pd.DataFrame({"date": pd.date_range("2010", periods=110, freq="MS").repeat(4)})
    X["shop"], expected = list("abcd") * 110, np.tile([10, 200, 300, 400], 110)
    model = fit_tabular(X[:401], expected[:401] + rng.normal(0, 3, 401))
    assert_allclose(model.predict(X[401:]), expected[401:], atol=15)
