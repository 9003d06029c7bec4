"""Termination of a fit, and its stop_reason_ and warning."""

import warnings

import numpy as np
import pytest
from sklearn.exceptions import ConvergenceWarning

from speedmlp import SpeedMLPClassifier, SpeedMLPRegressor
from tests.support.data import make_nonlinear_regression, make_task


@pytest.mark.parametrize(
    "params", [{}, {"learning_rate": "constant"}, {"solver": "lbfgs"}], ids=str
)
def test_max_iter_emits_convergence_warning(params):
    _, X, y = make_task("multiclass", 1000)
    with pytest.warns(ConvergenceWarning):
        SpeedMLPClassifier(max_iter=2, **params).fit(X, y)


def test_max_time_stops_fit_within_epoch():
    _, X, y = make_task("binary", 50_000)
    model = SpeedMLPClassifier((300, 300), max_time=1e-9, random_state=0).fit(X, y)
    assert model.n_iter_ == 1
    assert model.n_presented_ < 40_000
    assert model.score(X[:1000], y[:1000]) > 0.9


@pytest.mark.parametrize(
    ("params", "reason", "should_warn"),
    [
        ({}, "converged", False),
        ({"max_iter": 2}, "max_iter", True),
        ({"max_iter": 2, "n_iter_no_change": np.inf}, "max_iter", False),
        ({"max_time": 1e-9}, "max_time", False),
        ({"callbacks": [lambda _: True]}, "callback", False),
    ],
)
def test_stop_reason_and_warning_match_cause(params, reason, should_warn):
    _, X, y = make_task("multiclass", 1000)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        model = SpeedMLPClassifier(random_state=0, **params).fit(X, y)
    assert (model.stop_reason_, bool(caught)) == (reason, should_warn)


def test_max_time_stops_small_network_on_large_data_early(rng):
    X = rng.integers(0, 255, (700_000, 200), np.uint8)
    model = SpeedMLPClassifier(32, max_time=1e-6).fit(X, X[:, 0] > X[:, 1])
    assert model.n_presented_ < 150_000


def test_max_time_stops_lbfgs_within_iteration():
    model = SpeedMLPRegressor(solver="lbfgs", max_time=1e-9).fit(*make_nonlinear_regression(500))
    assert model.n_iter_ == 0
    assert model.predict(np.ones((1, 5))).shape == (1,)
