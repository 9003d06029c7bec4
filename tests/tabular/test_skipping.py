"""Sample skipping in the tabular estimators."""

import pickle

import numpy as np
import pytest
from scipy.special import expit
from sklearn.metrics import log_loss

from speedmlp import SpeedTabularClassifier
from speedmlp._tabular.skipping import estimate_speedup
from speedmlp.rules import SET, NSkip
from tests.support.tables import fit_tabular, make_shop_table


def make_events(rng, offset):
    """Return 60,000 rows and their labels, whose log-odds are linear plus `offset`."""
    X = rng.normal(size=(60_000, 3))
    return X, (rng.random(len(X)) < expit(1.5 * X[:, 0] - X[:, 1] + offset)).astype(int)


@pytest.mark.parametrize("n_classes", [2, 3])
def test_rare_class_is_learned_from_fewer_presentations(n_classes, rng):
    (X, y), (X_test, y_test) = (make_events(rng, -6) for _ in range(2))
    if n_classes == 3:
        y, y_test = y * (1 + (X[:, 2] > 0)), y_test * (1 + (X_test[:, 2] > 0))
    auto, standard = (
        fit_tabular(X, y, SpeedTabularClassifier, presentation=rule)
        for rule in ("auto", "standard")
    )
    assert auto.n_presented_ < standard.n_presented_ / 2
    losses = [log_loss(y_test, model.predict_proba(X_test)) for model in (auto, standard)]
    assert losses[0] < 1.02 * losses[1]
    assert auto.predict_proba(X)[:, 1:].sum() == pytest.approx(np.count_nonzero(y), rel=0.04)


def test_mostly_zero_target_keeps_its_total(rng):
    X, is_event = make_events(rng, -6)
    y = is_event * rng.gamma(2, 500, len(X))
    auto, standard = (
        fit_tabular(X, y, loss="poisson", presentation=p) for p in ("auto", "standard")
    )
    assert auto.n_presented_ < standard.n_presented_
    assert auto.predict(X).sum() == pytest.approx(y.sum(), rel=0.04)


def test_balanced_classes_are_not_skipped(rng):
    X, y = make_events(rng, 0)
    auto, standard = (
        fit_tabular(X, y, SpeedTabularClassifier, presentation=rule)
        for rule in ("auto", "standard")
    )
    assert auto.n_presented_ == standard.n_presented_


@pytest.mark.parametrize(
    "rule", ["set", "error_based", "adaptive_skip", SET(0.3), NSkip(2)], ids=str
)
@pytest.mark.parametrize("n_rows", [50, 1000])
def test_explicit_rule_fits_and_is_saved(rule, n_rows):
    X, y = make_shop_table(n_rows)
    model = pickle.loads(pickle.dumps(fit_tabular(X, y, presentation=rule)))
    assert model.score(X, y) > 0.7
    assert model.n_presented_ > n_rows


@pytest.mark.parametrize(
    ("rule", "message"), [("fast", "presentation"), (NSkip(correct="winner"), "class labels")]
)
def test_regressor_rejects_invalid_rule(rule, message):
    with pytest.raises(ValueError, match=message):
        fit_tabular(*make_shop_table(), presentation=rule)


def test_speedup_of_proportional_sampling_is_ratio_of_moments(rng):
    sizes = rng.lognormal(size=1000)
    probabilities = sizes / sizes.max()
    expected = np.square(sizes).mean() / sizes.mean() ** 2
    assert estimate_speedup(sizes, probabilities, probabilities.mean()) == pytest.approx(expected)
