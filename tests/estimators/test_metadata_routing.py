"""scikit-learn's metadata routing."""

import numpy as np
import pytest
import sklearn
from numpy.testing import assert_array_equal
from sklearn.base import clone
from sklearn.pipeline import make_pipeline

from speedmlp import SpeedMLPClassifier, SpeedMLPRegressor, SpeedTabularRegressor
from tests.support.data import make_task

_, X, y = make_task("regression", 500)
METADATA = [
    {"sample_weight": np.arange(500) % 3},
    {"groups": np.arange(500) // 5},
    {"X_val": X[:50], "y_val": -y[:50], "sample_weight_val": np.arange(50)},
]


def test_pipeline_routes_requested_metadata():
    _, X, y = make_task("multiclass", 1000)
    with sklearn.config_context(enable_metadata_routing=True):
        model = SpeedMLPClassifier(max_iter=3).set_fit_request(
            X_val=True, y_val=True, sample_weight=True
        )
        make_pipeline(model).fit(X, y, X_val=X, y_val=y, sample_weight=np.arange(1000) < 400)
    assert model.history_["presented"][0] == 400
    assert len(model.validation_loss_curve_) == 3


@pytest.mark.parametrize("metadata", METADATA, ids=lambda metadata: next(iter(metadata)))
@pytest.mark.parametrize("estimator", [SpeedMLPRegressor, SpeedTabularRegressor])
def test_pipeline_routes_metadata_by_default(estimator, metadata):
    model = estimator(random_state=0)
    with sklearn.config_context(enable_metadata_routing=True):
        routed = make_pipeline(clone(model)).fit(X, y, **metadata).predict(X)
    assert_array_equal(routed, model.fit(X, y, **metadata).predict(X))


def test_pipeline_does_not_route_declined_metadata():
    with sklearn.config_context(enable_metadata_routing=True):
        model = SpeedMLPRegressor().set_fit_request(sample_weight=False, groups=False)
        routing = make_pipeline(model).get_metadata_routing()
        assert routing.consumes("fit", ["sample_weight", "groups", "X_val"]) == {"X_val"}
