"""Reproduction of results from the papers that define the presentation rules."""

from itertools import product

import numpy as np
import pytest
from numpy.testing import assert_allclose

from speedmlp import SpeedMLPClassifier, SpeedMLPRegressor
from speedmlp.rules import AdaptiveSkip, Standard


def test_set_reproduces_published_four_input_and():
    X = np.array(list(product([0, 1], repeat=4)))
    y = X.all(axis=1)
    for rule, fraction_bounds in [("standard", (1, 1)), ("set", (0.47, 0.57))]:
        params = {
            "presentation": rule,
            "shuffle": False,
            "stop_when_learned": True,
            "max_iter": 5000,
        }
        models = [
            SpeedMLPClassifier.classic(4, random_state=seed, **params).fit(X, y)
            for seed in range(9)
        ]
        errors = [np.abs(model.predict_proba(X)[:, 1] - y) for model in models]
        assert np.max(errors) < 0.1
        assert np.median([m.n_iter_ for m in models]) == pytest.approx(1499, rel=0.1)
        assert np.median(np.mean(errors, axis=1)) == pytest.approx(0.031, abs=0.001)
        presented_fraction = np.median([m.n_presented_ / 16 / m.n_iter_ for m in models])
        assert fraction_bounds[0] <= presented_fraction <= fraction_bounds[1]


def test_adaptive_skip_reproduces_published_line_fit():
    def fit_with_rule(rule):
        params = {"momentum": 0, "shuffle": False, "stop_when_learned": True, "random_state": 0}
        model = SpeedMLPRegressor.classic(
            (), presentation=rule, error_tolerance=rule.d_max, **params
        )
        return model.fit(x[:, None], 3 * x - 4)

    x, x_distant = np.array([-2, -0.5, 0, 1, 2]), np.array([-100, 100])
    assert (
        fit_with_rule(AdaptiveSkip(0.01)).n_presented_ < fit_with_rule(Standard(0.01)).n_presented_
    )
    assert_allclose(
        fit_with_rule(AdaptiveSkip(0.01)).predict(x_distant[:, None]),
        3 * x_distant - 4,
        atol=0.51,
        rtol=0,
    )
    assert_allclose(
        fit_with_rule(AdaptiveSkip(5e-5)).predict(x_distant[:, None]),
        3 * x_distant - 4,
        atol=0.005,
        rtol=0,
    )
