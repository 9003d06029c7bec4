"""Presentation rules and SampleSelector."""

from itertools import product

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy import stats
from sklearn.model_selection import GridSearchCV

from speedmlp import SampleSelector, SpeedMLPClassifier, reference
from speedmlp._training.selection import RULES
from speedmlp.rules import (
    SET,
    AdaptiveSkip,
    AutoNSkip,
    CorrectRatio,
    ErrorBased,
    NSkip,
    RandomSubset,
    Rule,
)
from tests.support.data import TASKS, make_task
from tests.support.models import DETERMINISTIC_RULES, REFERENCE_PARAMS
from tests.support.serialization import round_trip_pickle

STOCHASTIC_RULES = [
    ErrorBased(),
    ErrorBased(scale=2, power=0.5),
    SET(),
    SET(rise=0.03),
    SET(scale=0.5, power=2),
    CorrectRatio(),
    CorrectRatio(alpha=0),
    AdaptiveSkip(),
    AdaptiveSkip(increment=3, decrement=2, growth="exponential"),
]


class HalvingRule(Rule):
    def probability(self, errors, history, epoch):
        return 0.5 ** history["streak"]


def make_selector(n_samples, rule, seed=0):
    """Return a selector without bias correction or shuffling."""
    return SampleSelector(n_samples, rule, safeguard=False, shuffle=False, random_state=seed)


def simulate_presentations(selector, errors):
    """Return the mask of presented samples, given `errors` of shape (n_epochs, n_samples)."""
    presented = np.zeros(errors.shape, bool)
    for epoch, epoch_errors in enumerate(errors):
        selected = selector.select()
        sample_indices = selected[0] if isinstance(selected, tuple) else selected
        presented[epoch, sample_indices] = True
        selector.update(sample_indices, epoch_errors[sample_indices])
    return presented


@pytest.mark.parametrize("rule", DETERMINISTIC_RULES, ids=repr)
def test_deterministic_rules_match_reference(rule, rng):
    errors = rng.exponential(0.04, (80, 203))
    actual = simulate_presentations(make_selector(203, rule), errors)
    assert_array_equal(actual, simulate_presentations(reference.Selector(203, rule), errors))


def test_adaptive_skip_matches_reference_outside_stochastic_band(rng):
    errors = rng.choice([0.01, 0.02, 0.03, 0.04, 0.5], (80, 203))
    actual = simulate_presentations(make_selector(203, AdaptiveSkip()), errors)
    assert_array_equal(
        actual, simulate_presentations(reference.Selector(203, AdaptiveSkip()), errors)
    )


@pytest.mark.parametrize("rule", STOCHASTIC_RULES, ids=repr)
def test_stochastic_rules_match_reference_distribution(rule):
    """All samples have the same errors, so counts of presentation patterns are comparable."""
    n_samples = 40_000
    errors = np.tile(
        [[0.07], [0.03], [0.02], [0.06], [0.2], [0.01], [0.04], [0.05001], [0.03]], n_samples
    )
    selectors = make_selector(n_samples, rule), reference.Selector(n_samples, rule)
    patterns = [
        2 ** np.arange(9) @ simulate_presentations(selector, errors) for selector in selectors
    ]
    counts = np.array([np.bincount(pattern, minlength=512) for pattern in patterns])
    assert stats.chi2_contingency(counts[:, counts.sum(axis=0) >= 10]).pvalue > 0.001


@pytest.mark.parametrize("probability", [1e-5, 0.003, 0.3, 0.9])
def test_mean_skip_interval_is_inverse_probability(probability):
    selector = make_selector(200_000, ErrorBased())
    selector.update(selector.select()[0], np.full(200_000, probability))
    assert np.mean(selector._state.next_epoch - 1) == pytest.approx(1 / probability, rel=0.01)


@pytest.mark.parametrize(("n", "expected"), [(3, 127), (9, 58), (24, 43)])
def test_n_skip_matches_published_presentation_counts(n, expected):
    assert simulate_presentations(make_selector(1, NSkip(n)), np.zeros((500, 1))).sum() == expected


@pytest.mark.parametrize(
    "rule", [*RULES, SET(rise=0.02), HalvingRule(), AutoNSkip(), RandomSubset(0.2)], ids=repr
)
def test_safeguard_weights_are_unbiased_in_every_epoch(rule):
    errors = np.r_[np.full(10_000, 0.5), np.full(90_000, 0.001)]
    selector = SampleSelector(len(errors), rule, random_state=0)
    for _ in range(25):
        sample_indices, importance_weights = selector.select()
        assert importance_weights.mean() == pytest.approx(1, rel=1e-5)
        assert np.average(sample_indices < 10_000, weights=importance_weights) == pytest.approx(
            0.1, rel=0.1
        )
        selector.update(sample_indices, errors[sample_indices])


@pytest.mark.parametrize("rule", [*RULES, HalvingRule()], ids=repr)
def test_sample_with_nan_error_is_never_skipped(rule):
    assert simulate_presentations(make_selector(70, rule), np.full((30, 70), np.nan)).all()


def test_set_skips_zero_error_indefinitely_unless_rise_is_set():
    errors = np.zeros((200, 100))
    assert simulate_presentations(make_selector(100, SET()), errors).sum() == 100
    assert simulate_presentations(make_selector(100, SET(rise=0.1)), errors)[-12:].any(axis=0).all()


def test_winner_criterion_ignores_error_magnitude():
    selector = make_selector(2, NSkip(1, correct="winner"))
    selector.update(selector.select()[0], [0.6, 0.6], correct=[True, False])
    assert selector.select()[0].tolist() == [1]

    _, X, y = make_task("multiclass")
    models = [
        SpeedMLPClassifier(
            presentation=NSkip(2, correct=correct),
            safeguard=False,
            max_iter=20,
            **{k: v for k, v in REFERENCE_PARAMS.items() if k != "presentation"},
        ).fit(X, y)
        for correct in ("winner", "d_max")
    ]
    assert models[0].n_presented_ < 0.9 * models[1].n_presented_


def test_auto_n_skip_halves_n_when_errors_return():
    selector = make_selector(10, AutoNSkip())
    assert simulate_presentations(selector, np.zeros((200, 10))).sum() < 250
    n = selector._state.rule.n_
    simulate_presentations(selector, np.ones((30, 10)))
    assert selector._state.rule.n_ == n // 2


def test_custom_rule_matches_equivalent_builtin_rule():
    class CustomSET(Rule):
        def probability(self, errors, history, epoch):
            return errors / np.float32(self.d_max)

    class CustomNSkip(Rule):
        def skip_count(self, errors, history, epoch):
            return 3 * (history["streak"] >= 3)

    _, X, y = make_task("multiclass")
    for rules in [(CustomSET(), SET()), (CustomNSkip(), NSkip(3))]:
        custom, built_in = (
            SpeedMLPClassifier(presentation=rule, random_state=0).fit(X, y) for rule in rules
        )
        assert_array_equal(custom.coefs_[0], built_in.coefs_[0])


@pytest.mark.parametrize("solver", ["adam", "sgd", "rprop", "quickprop"])
@pytest.mark.parametrize(
    "rule", [*list(RULES)[2:], AutoNSkip(), RandomSubset(), HalvingRule()], ids=repr
)
def test_every_rule_learns_every_task_with_every_solver(rule, solver):
    regression_cases = [
        ("regression", {"loss": loss}) for loss in ("poisson", "absolute_error", "quantile")
    ]
    for task, params in [
        *product(TASKS, [{}]),
        ("multiclass", {"loss": "squared_error"}),
        *regression_cases,
    ]:
        estimator, X, y = make_task(task, 400)
        model = estimator(
            20, presentation=rule, solver=solver, random_state=0, max_iter=60, **params
        )
        assert model.fit(X, y).score(X, y) > 0.8, (task, params)


def test_grid_search_sets_rule_parameters():
    _, X, y = make_task("binary")
    search = GridSearchCV(
        SpeedMLPClassifier(presentation=NSkip()), {"presentation__n": [2, 5]}, cv=2
    )
    assert search.fit(X, y).best_estimator_.presentation.n in (2, 5)


def test_selector_resumes_after_pickling(rng):
    errors = rng.exponential(0.05, (10, 100))
    selector = SampleSelector(100, random_state=0)
    simulate_presentations(selector, errors)
    restored = round_trip_pickle(selector)
    assert_array_equal(
        simulate_presentations(restored, errors), simulate_presentations(selector, errors)
    )


@pytest.mark.parametrize(
    ("indices", "errors", "message"),
    [
        ([5], [0], "below 5"),
        ([-1], [0], "at least 0"),
        ([0, 1], [0], "one error per"),
        ([0], [-1], "absolute"),
        ([0.5], [0], "integers"),
    ],
)
def test_selector_rejects_invalid_update(indices, errors, message):
    with pytest.raises((ValueError, IndexError, TypeError), match=message):
        SampleSelector(5).update(indices, errors)


@pytest.mark.parametrize(
    "rule",
    [SET(0), SET(rise=1e-9), NSkip(0), CorrectRatio(alpha=2), AdaptiveSkip(growth="x")],
    ids=repr,
)
def test_invalid_rule_error_names_parameter(rule):
    with pytest.raises(ValueError, match=r"d_max|rise|n ==|alpha|growth"):
        SampleSelector(5, rule)


def test_correct_ratio_ignores_epochs_before_first_update():
    def get_probability_after(n_missed_epochs):
        selector = SampleSelector(1, "correct_ratio", safeguard=False)
        for _ in range(n_missed_epochs + 1):
            selector.select()
        selector.update([0], [0.9])
        return selector._state.history["probability"][0]

    assert get_probability_after(20) == get_probability_after(0) == 1
