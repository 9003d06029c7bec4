"""Loss objects and their registries. tests/native checks their values and gradients."""

from typing import get_args

import numpy as np
import pytest
from numpy.testing import assert_allclose

from speedmlp import SpeedMLPRegressor
from speedmlp._links import IDENTITY, LOG, LOGIT, MULTINOMIAL
from speedmlp._losses import (
    CLASSIFICATION_LOSSES,
    REGRESSION_LOSSES,
    ClassificationLossName,
    HalfPoissonDeviance,
    HalfSquaredError,
    LogLoss,
    RegressionLossName,
)


def test_literal_types_list_every_registered_loss():
    assert set(get_args(ClassificationLossName)) == set(CLASSIFICATION_LOSSES)
    assert set(get_args(RegressionLossName)) == set(REGRESSION_LOSSES)


@pytest.mark.parametrize("name", REGRESSION_LOSSES)
def test_constant_model_predicts_declared_statistic(name, rng):
    loss_class, y = REGRESSION_LOSSES[name], rng.exponential(size=4000)
    params = {"quantile": 0.8} if loss_class.parameter_name == "quantile" else {}
    model = SpeedMLPRegressor((), loss=name, random_state=0, **params).fit(np.ones((4000, 1)), y)
    expected = {"mean": y.mean(), "median": np.median(y), "quantile": np.quantile(y, 0.8)}
    assert model.predict([[1]])[0] == pytest.approx(expected[loss_class.statistic], rel=0.08)


def test_only_quantile_losses_are_robust():
    names = {name for name, cls in REGRESSION_LOSSES.items() if cls(cls.default_link).is_robust}
    assert names == {"absolute_error", "quantile"}


def test_poisson_loss_rejects_negative_targets():
    HalfPoissonDeviance(LOG).check_targets(np.array([[0.0], [2.5]]))
    with pytest.raises(ValueError, match=r"non-negative y, but y contains -0\.5"):
        HalfPoissonDeviance(LOG).check_targets(np.array([[1.0], [-0.5]]))


@pytest.mark.parametrize("chunk_size", [7, 300])
@pytest.mark.parametrize(
    ("loss", "n_outputs"),
    [
        (HalfSquaredError(IDENTITY), 1),
        (HalfPoissonDeviance(LOG), 1),
        (LogLoss(LOGIT), 1),
        (LogLoss(MULTINOMIAL), 2),
    ],
)
def test_intercept_correction_matches_weighted_mean(loss, n_outputs, chunk_size, rng):
    logits, y = rng.normal(0, 0.1, (300, n_outputs)), (rng.random((300, 1)) < 0.2).astype(float)
    sample_weight = rng.uniform(100, 200, 300) * (1 + y[:, 0])
    shift = loss.compute_intercept_correction(
        lambda rows: loss.link.apply_inverse(logits[rows]), y, sample_weight, n_outputs, chunk_size
    )
    predictions = loss.link.apply_inverse(logits + shift)[:, -1]
    assert_allclose(sample_weight @ predictions, sample_weight @ y, rtol=0.01)
