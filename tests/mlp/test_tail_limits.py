"""Prediction bounds in a continuous tail, which are adopted only if they lower the loss."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse

from speedmlp import SpeedMLPClassifier, SpeedMLPRegressor
from speedmlp._mlp.tail_limits import TailLimits
from tests.support.serialization import round_trip_pickle

TARGETS = {
    "log": lambda X: np.log1p(X[:, :2]).sum(axis=1),
    "ratio": lambda X: (X[:, 0] + 1) / (X[:, 0] + X[:, 1] + 2),
    "sum": lambda X: X[:, 0] + 2 * X[:, 1],
}


def make_heavy_tails(seed, n_rows=6400):
    return np.random.default_rng(seed).lognormal(0, 3, (n_rows, 3))


def train_in_batches(model, X, y, n_epochs=3):
    for start in n_epochs * list(range(0, len(y), 64)):
        model.partial_fit(X[start : start + 64], y[start : start + 64])
    return model


@pytest.mark.parametrize("seed", [1, 2])
@pytest.mark.parametrize(("target", "min_score"), [("log", 0.75), ("ratio", 0.6), ("sum", 0.98)])
def test_partial_fit_scores_well_on_very_heavy_tails(target, min_score, seed):
    X, X_test = make_heavy_tails(seed), make_heavy_tails(100)
    model = train_in_batches(SpeedMLPRegressor(random_state=seed), X, TARGETS[target](X))
    assert model.score(X_test, TARGETS[target](X_test)) > min_score
    assert np.isfinite(model.input_bounds_[1, :2]).any() == (target != "sum")


@pytest.mark.parametrize("n_empty_columns", [0, 3000])
def test_partial_fit_limits_tails_of_sparse_input(n_empty_columns):
    X = make_heavy_tails(1)
    y = TARGETS["log"](X)
    X = sparse.hstack([sparse.csr_array(X), sparse.csr_array((len(X), n_empty_columns))], "csr")
    model = train_in_batches(SpeedMLPRegressor(random_state=1), X, y)
    assert np.isfinite(model.input_bounds_[1, :2]).all()
    assert model.score(X, y) > 0.6


def test_tail_limits_never_apply_to_training(monkeypatch):
    X = make_heavy_tails(1)
    y = TARGETS["log"](X)
    limited = train_in_batches(SpeedMLPRegressor(random_state=1), X, y, n_epochs=1)
    monkeypatch.setattr(TailLimits, "apply", lambda self, scaler: (self, scaler))
    unlimited = train_in_batches(SpeedMLPRegressor(random_state=1), X, y, n_epochs=1)
    assert np.any(limited.input_bounds_ != unlimited.input_bounds_)
    assert_array_equal(limited.coefs_[0], unlimited.coefs_[0])


def test_saved_model_continues_with_same_tail_limits():
    X = make_heavy_tails(1)
    y = TARGETS["log"](X)
    model = train_in_batches(SpeedMLPRegressor(random_state=1), X, y, n_epochs=1)
    restored = train_in_batches(round_trip_pickle(model), X[:640], y[:640])
    assert_array_equal(restored.predict(X), train_in_batches(model, X[:640], y[:640]).predict(X))


def test_edited_bound_replaces_tail_limit():
    X = make_heavy_tails(1)
    y = TARGETS["log"](X)
    model = train_in_batches(SpeedMLPRegressor(random_state=1), X, y, n_epochs=1)
    model.input_bounds_[1, 0] = 500
    assert model.partial_fit(X[:8].clip(max=9), y[:8]).input_bounds_[1, 0] == 500


def test_fit_limits_irrelevant_tail_but_not_compared_tails_despite_label_noise():
    rng = np.random.default_rng(2)
    X = 1 + rng.pareto(1, (10_000, 3))
    y = (X[:, 0] > X[:, 1]) ^ (rng.random(10_000) < 0.05)
    model = SpeedMLPClassifier(random_state=2).fit(X, y)
    assert np.isfinite(model.input_bounds_[1]).tolist() == [False, False, True]


def test_best_validation_score_is_that_of_predict():
    X, X_val = make_heavy_tails(1), make_heavy_tails(2)
    y, y_val = TARGETS["log"](X), TARGETS["log"](X_val)
    model = SpeedMLPRegressor(random_state=0).fit(X, y, X_val=X_val, y_val=y_val)
    assert model.best_validation_score_ == pytest.approx(model.score(X_val, y_val), abs=1e-4)


@pytest.mark.parametrize(
    ("gains", "expected"), [([50], False), ([0.1] * 9, False), ([1] * 4, True)]
)
def test_margin_requires_several_rows_and_relevant_gain(gains, expected):
    sums = np.reshape([sum(gains), sum(gains), np.square(gains).sum()], (3, 1, 1, 1))
    assert (TailLimits((0,), sums, 100).compute_margins().item() > 0) == expected


def test_earlier_evidence_decays_and_follows_its_column():
    earlier = TailLimits((2, 5), np.ones((3, 3, 2, 2)) * [1, 8], n_samples=100)
    merged = TailLimits((5, 7), np.zeros((3, 1, 2, 2)), n_samples=200).add_earlier(earlier)
    assert_array_equal(merged.sums[:, 0, 1], [[4, 0], [4, 0], [2, 0]])
