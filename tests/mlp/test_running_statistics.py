"""Running column statistics across partial_fit calls and warm starts."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from speedmlp import SpeedMLPRegressor
from tests.support.data import make_task


@pytest.mark.parametrize("method", ["partial_fit", "fit"])
@pytest.mark.parametrize("loss", ["squared_error", "poisson"])
def test_statistics_update_preserves_predictions(method, loss):
    _, X, y = make_task("multioutput")
    model = SpeedMLPRegressor(loss=loss, dtype="float64", warm_start=True, random_state=0).fit(X, y)
    before, scaling = model.predict(X), model._model.scaler.scaling
    getattr(model.set_params(learning_rate_init=1e-300), method)(3 * X + 2, 10 * y)
    assert np.all(np.array(model._model.scaler.scaling) != scaling)
    assert_allclose(model.predict(X), before, rtol=1e-9, atol=1e-9)


def test_running_statistics_match_batch_statistics(rng):
    X, sample_weight = rng.normal(1.7e9, 3, (100, 3)), rng.uniform(0, 2, 100)
    model = SpeedMLPRegressor()
    for batch in np.split(np.arange(100), 10):
        model.partial_fit(X[batch], X[batch, 0], sample_weight[batch])
    mean = np.average(X - 1.7e9, axis=0, weights=sample_weight)
    std = np.average((X - 1.7e9 - mean) ** 2, axis=0, weights=sample_weight) ** 0.5
    assert_allclose(
        np.array(model._model.scaler.scaling) - [[1.7e9], [0]], [mean, 1 / std], atol=1e-6
    )
    assert model.history_["presented"].tolist() == [10] * 10
