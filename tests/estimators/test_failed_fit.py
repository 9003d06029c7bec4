"""Exceptions from fit and partial_fit, and the model's state after them."""

import pickle

import numpy as np
import pytest

from speedmlp import SpeedMLPClassifier, SpeedMLPRegressor
from tests.support.data import make_task


def test_oversized_network_raises_memory_error():
    with pytest.raises(MemoryError):
        SpeedMLPClassifier((10**6, 10**6)).fit([[0], [1]], [0, 1])


@pytest.mark.parametrize("method", ["fit", "partial_fit"])
@pytest.mark.parametrize("failure", ["nan", "divergence", "width"])
def test_failed_call_leaves_model_unchanged(method, failure):
    _, X, y = make_task("regression", 2000)
    model = SpeedMLPRegressor(solver="sgd", warm_start=True, random_state=0, max_iter=2).fit(X, y)
    model.set_params(learning_rate_init=1e6 if failure == "divergence" else 0.01)
    before = pickle.dumps(model)
    with pytest.raises(ValueError, match=r"NaN|diverged|features"):
        getattr(model, method)(
            {"nan": X * np.nan, "divergence": X + 3, "width": X[:, 1:]}[failure], y
        )
    assert pickle.dumps(model) == before
