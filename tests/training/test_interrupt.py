"""KeyboardInterrupt during training."""

import _thread
import itertools
import signal

import pytest
from numpy.testing import assert_array_equal
from sklearn.model_selection import GridSearchCV

from speedmlp import SpeedMLPClassifier, SpeedMLPRegressor
from speedmlp._native.deadline import Deadline
from speedmlp._training.network import Network
from tests.support.data import make_nonlinear_regression, make_task


@pytest.mark.parametrize(("solver", "method"), [("lbfgs", "compute_gradient"), ("adam", "train")])
def test_interrupt_in_first_epoch_keeps_previous_model(solver, method, monkeypatch):
    signal.signal(signal.SIGINT, signal.default_int_handler)  # background jobs ignore SIGINT
    X, y = make_nonlinear_regression(2000)
    model = SpeedMLPRegressor(solver=solver, max_iter=5).fit(X, y)
    before, original = model.predict(X), getattr(Network, method)

    def call_and_interrupt(*arguments):
        result = original(*arguments)
        _thread.interrupt_main()
        return result

    monkeypatch.setattr(Network, method, call_and_interrupt)
    with pytest.raises(KeyboardInterrupt):
        model.fit(X, -y)
    assert_array_equal(model.predict(X), before)


def test_interrupt_stops_epoch_and_enclosing_grid_search(monkeypatch):
    polls = itertools.count(1)

    def has_passed(deadline):
        """Send SIGINT on every fifth poll, which is the same step on any machine."""
        if next(polls) % 5 == 0:
            _thread.interrupt_main()
        return False

    monkeypatch.setattr(Deadline, "has_passed", has_passed)
    signal.signal(signal.SIGINT, signal.default_int_handler)  # background jobs ignore SIGINT
    _, X, y = make_task("binary", 40_000)
    model = SpeedMLPClassifier((700, 700), batch_size=8, random_state=0)
    for estimator in (model, GridSearchCV(model, {"alpha": [0, 1]})):
        with pytest.raises(KeyboardInterrupt):
            estimator.fit(X, y)
    assert model.n_iter_ == 0
    assert model.score(X[:1000], y[:1000]) > 0.8
