"""Weight initialization."""

import numpy as np
import pytest

from speedmlp import SpeedMLPClassifier
from tests.support.data import make_task


@pytest.mark.parametrize(
    ("weight_init", "bound"), [("glorot", (6 / 106) ** 0.5), ("he", 1), (0.3, 0.3)]
)
def test_weight_init_sets_uniform_bound(weight_init, bound):
    _, X, y = make_task("multiclass", 1000)
    model = SpeedMLPClassifier(
        weight_init=weight_init, scale=False, learning_rate_init=1e-12, max_iter=1
    ).fit(X, y)
    assert np.abs(model.coefs_[0]).max() == pytest.approx(bound, rel=0.03)
