"""Sample skipping during training, and its bias correction."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit
from sklearn.datasets import make_blobs
from sklearn.metrics import log_loss

from speedmlp import SpeedMLPClassifier, reference
from speedmlp._training.selection import RULES
from tests.support.data import make_task
from tests.support.models import DETERMINISTIC_RULES, REFERENCE_PARAMS, to_reference_network


@pytest.fixture(scope="module")
def rare_events():
    """X and binary labels from a logistic model with logit 2 x0 - 5.5."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(60_000, 5))
    return X, (rng.random(len(X)) < expit(2 * X[:, 0] - 5.5)).astype(int)


def test_shuffling_handles_rows_sorted_by_class():
    _, X, y = make_task("multiclass", 6000)
    order = np.argsort(y[:5000])
    model = SpeedMLPClassifier(random_state=0).fit(X[order], y[order])
    assert model.score(X[5000:], y[5000:]) > 0.98


@pytest.mark.parametrize("rule", RULES)
def test_skipping_keeps_probabilities_and_loss_curve_unbiased(rule, rare_events):
    X, y = rare_events
    model = SpeedMLPClassifier(20, presentation=rule, random_state=0).fit(X, y)
    probabilities = model.predict_proba(X)[:, 1]
    assert probabilities.mean() == pytest.approx(y.mean(), rel=0.05)
    assert log_loss(y, probabilities) < 1.02 * log_loss(y, expit(2 * X[:, 0] - 5.5))
    assert model.loss_curve_[-1] == pytest.approx(log_loss(y, probabilities), rel=0.15)


@pytest.mark.parametrize(("safeguard", "low", "high"), [(True, 0.85, 1.15), (False, 1.5, 9)])
def test_safeguard_removes_skipping_bias(safeguard, low, high, rare_events):
    X, y = rare_events
    params = REFERENCE_PARAMS | {
        "presentation": "set",
        "learning_rate_init": 0.002,
        "shuffle": True,
    }
    model = SpeedMLPClassifier(
        (), safeguard=safeguard, max_iter=150, n_iter_no_change=np.inf, **params
    ).fit(X, y)
    assert low < model.predict_proba(X)[:, 1].mean() / y.mean() < high


def test_probabilities_are_calibrated_to_sample_weight(rare_events):
    X, y = rare_events
    sample_weight = 1 + 9 * y
    probabilities = (
        SpeedMLPClassifier(20, random_state=0).fit(X, y, sample_weight).predict_proba(X)[:, 1]
    )
    assert np.average(probabilities, weights=sample_weight) == pytest.approx(
        np.average(y, weights=sample_weight), rel=0.05
    )


def test_skipping_preserves_rare_class_recall(rng):
    X = rng.normal(size=(20_000, 4))
    y = np.where(np.arange(len(X)) % 1000, X[:, 0] > 0, 2)
    X[y == 2] = X[y == 2] / 2 + [0, 6, 0, 0]
    X_test = rng.normal(size=(1000, 4)) / 2 + [0, 6, 0, 0]
    models = [
        [SpeedMLPClassifier(presentation=rule, random_state=seed).fit(X, y) for seed in range(3)]
        for rule in ("auto", "standard")
    ]
    auto_recall, standard_recall = (
        np.mean([model.predict(X_test) == 2 for model in rule_models]) for rule_models in models
    )
    assert models[0][0].n_presented_ < 0.5 * models[0][0].n_iter_ * 20_000
    assert auto_recall >= max(0.6, standard_recall - 0.1)


def make_rare_cluster(seed):
    """Return X, a mask of its 15 rows in a separable cluster, and test rows from that cluster."""
    rng = np.random.default_rng(seed)
    X, is_rare = rng.normal(size=(150_000, 4)), np.arange(150_000) % 10_000 == 0
    cluster = 0.5 * rng.normal(size=(1015, 4)) + [0, 6, 0, 0]
    X[is_rare] = cluster[:15]
    return X, is_rare, cluster[15:]


def test_skipping_does_not_forget_very_rare_class():
    probabilities, recalls = [], []
    for seed in range(6):  # one seed's recall has a standard deviation of 0.09
        X, is_rare, X_test = make_rare_cluster(seed)
        model = SpeedMLPClassifier(random_state=seed).fit(X, np.where(is_rare, 2, X[:, 0] > 0))
        assert model.n_presented_ < 0.05 * model.n_iter_ * len(X)
        probabilities.append(model.predict_proba(X[is_rare])[:, 2].mean())
        recalls.append(np.mean(model.predict(X_test) == 2))
    assert np.mean(probabilities) > 0.9
    assert np.mean(recalls) > 0.75


def test_skipping_presents_rare_label_in_every_epoch():
    X, is_rare, _ = make_rare_cluster(0)
    model = SpeedMLPClassifier(random_state=0).fit(X, np.c_[X[:, 0] > 0, is_rare])
    assert model.predict_proba(X[is_rare])[:, 1].mean() > 0.9


@pytest.mark.parametrize("presentation", ["auto", "standard"])
def test_stopping_monitors_class_absent_from_validation(presentation):
    recalls = []
    for seed in range(6):
        X, is_rare, X_test = make_rare_cluster(seed)
        model = SpeedMLPClassifier(presentation=presentation, random_state=seed).fit(X, is_rare)
        recalls.append(model.predict(X_test).mean())
    assert np.mean(recalls) > 0.93


def test_skipping_preserves_l2_penalty_strength():
    _, X, y = make_task("binary", 20_000)
    models = [
        SpeedMLPClassifier(
            (), alpha=0.3, presentation=rule, n_iter_no_change=np.inf, max_iter=30, random_state=0
        ).fit(X, y)
        for rule in ("standard", "set")
    ]
    assert models[1].n_presented_ < 0.8 * models[0].n_presented_
    assert np.linalg.norm(models[1].coefs_[0]) == pytest.approx(
        np.linalg.norm(models[0].coefs_[0]), rel=0.03
    )


@pytest.mark.parametrize("rule", DETERMINISTIC_RULES, ids=repr)
def test_skipping_fit_matches_reference_presentations(rule):
    _, X, y = make_task("binary", 60)
    model = SpeedMLPClassifier.classic(
        5, shuffle=False, dtype="float64", random_state=0, max_iter=1
    )
    network = to_reference_network(model.fit(X, y))
    solver = reference.Solver("sgd", 0.2, 0.5, False)
    expected = reference.train(
        network, solver, X, y[:, None], 60, 1, None, reference.Selector(60, rule)
    )
    model.set_params(warm_start=True, presentation=rule, max_iter=60).fit(X, y)
    assert model.history_["presented"][1:].tolist() == list(map(len, expected))
    assert_allclose(model.coefs_[0], network.layers[0][:-1], atol=1e-9)


def test_lbfgs_rejects_rule_and_presents_all_samples():
    _, X, y = make_task("binary")
    with pytest.raises(ValueError, match="fixed objective"):
        SpeedMLPClassifier(solver="lbfgs", presentation="set").fit(X, y)
    model = SpeedMLPClassifier(solver="lbfgs").fit(X, y)
    assert not np.any(model.history_["presented"] % len(X))


def test_weight_decay_in_epoch_of_few_samples_keeps_weights():
    """Without `safeguard`, an epoch can be one step that stands for the decay of a whole pass."""
    X, y = make_blobs(1100, 50, centers=3, cluster_std=4, random_state=0)
    for seed in range(8):
        model = SpeedMLPClassifier(presentation="n_skip", safeguard=False, random_state=seed)
        assert log_loss(y, model.fit(X, y).predict_proba(X)) < 0.02
