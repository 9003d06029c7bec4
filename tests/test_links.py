"""Link functions: inverses, baselines, shifts and scalings."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from speedmlp._links import IDENTITY, LOG, LOGIT, MULTINOMIAL, REGRESSION_LINKS

LOGITS = np.array([[-2.0, 0.0, 1.0], [0.5, 3.0, -1.0]])
parametrize_regression_link = pytest.mark.parametrize(
    "link", REGRESSION_LINKS.values(), ids=REGRESSION_LINKS
)


@pytest.mark.parametrize(
    ("link", "expected"),
    [
        (IDENTITY, LOGITS),
        (LOG, np.exp(LOGITS)),
        (LOGIT, 1 / (1 + np.exp(-LOGITS))),
        (MULTINOMIAL, np.exp(LOGITS) / np.exp(LOGITS).sum(axis=1, keepdims=True)),
    ],
)
def test_inverse_matches_formula_and_does_not_overflow(link, expected):
    assert_allclose(link.apply_inverse(LOGITS), expected)
    assert np.isfinite(link.apply_inverse(1e4 * LOGITS) ** 2).all()


@parametrize_regression_link
def test_inverse_derivative_matches_finite_differences(link):
    expected = (link.apply_inverse(LOGITS + 1e-6) - link.apply_inverse(LOGITS - 1e-6)) / 2e-6
    assert_allclose(link.compute_inverse_derivative(LOGITS), expected, rtol=1e-6)


@parametrize_regression_link
def test_logit_scaling_corresponds_to_target_scaling(link):
    scaling = link.choose_target_scaling(np.array([2.0, 50, 0.1]), np.array([1.0, 9, 3]))
    scaled_logits = link.convert_scaling(scaling).transform(LOGITS)
    assert_allclose(
        link.apply_inverse(scaled_logits), scaling.transform(link.apply_inverse(LOGITS))
    )


@parametrize_regression_link
def test_regression_baseline_predicts_mean(link, rng):
    y = rng.exponential(7, (50, 2))
    scaling = link.choose_target_scaling(y.mean(axis=0), y.std(axis=0))
    baseline = link.compute_baseline(scaling.transform(y), None, 2)
    assert_allclose(scaling.inverse_transform(link.apply_inverse(baseline)), y.mean(axis=0))


@pytest.mark.parametrize("sample_weight", [None, np.full(6, 1e-9)], ids=["none", "tiny"])
def test_class_baseline_predicts_smoothed_frequencies(sample_weight):
    y = np.array([[0], [0], [0], [0], [1], [1]])
    assert_allclose(LOGIT.apply_inverse(LOGIT.compute_baseline(y, sample_weight, 1)), 3 / 8)
    logits = MULTINOMIAL.compute_baseline(y, sample_weight, 3)
    assert_allclose(MULTINOMIAL.apply_inverse(logits[None]), [[5 / 9, 3 / 9, 1 / 9]])


@pytest.mark.parametrize("link", [IDENTITY, LOG, LOGIT, MULTINOMIAL])
def test_shift_moves_constant_prediction_to_observed_mean(link):
    logits, expected, total = LOGITS[:1], np.array([0.2, 0.5, 0.3]), 1e9
    shift = link.compute_shift(total * link.apply_inverse(logits)[0], total * expected, total)
    assert_allclose(link.apply_inverse(logits + shift)[0], expected, rtol=1e-6)


@pytest.mark.parametrize("link", [IDENTITY, LOG, LOGIT, MULTINOMIAL])
def test_shift_is_finite_for_zero_totals(link):
    assert np.isfinite(link.compute_shift(np.array([0.0, 5]), np.array([5.0, 0]), 5)).all()
