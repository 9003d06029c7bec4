"""Bitwise reproducibility of the MLP estimators for a fixed random_state."""

import pickle

import pytest
from numpy.testing import assert_array_equal

from speedmlp import SpeedMLPRegressor
from speedmlp._native import resources
from tests.support.data import make_task
from tests.support.models import assert_same_weights, fit_multithreaded


def test_fit_is_bitwise_independent_of_n_jobs(monkeypatch):
    monkeypatch.setattr(resources, "cpu_count", lambda **_: 8)
    expected, X = fit_multithreaded(1)
    for n_jobs in (2, 5, None, -1):
        model, _ = fit_multithreaded(n_jobs)
        assert_same_weights(model, expected)
        assert model.loss_curve_ == expected.loss_curve_
        assert_array_equal(model.predict_proba(X), expected.predict_proba(X))


@pytest.mark.parametrize("solver", ["adam", "sgd", "rprop"])
def test_pickling_between_calls_does_not_change_weights(solver):
    _, X, y = make_task("regression")
    baseline, pickled = (
        SpeedMLPRegressor(solver=solver, random_state=0, dropout=0.1, warm_start=True, max_iter=5)
        for _ in range(2)
    )
    for method in ("partial_fit", "partial_fit", "fit", "partial_fit", "fit"):
        getattr(baseline, method)(X, y)
        pickled = pickle.loads(pickle.dumps(getattr(pickled, method)(X, y)))
    assert_same_weights(baseline, pickled)
