"""The history_ and settings_ attributes."""

import numpy as np
import pandas as pd
import pytest
from sklearn.exceptions import NotFittedError

from speedmlp import SpeedMLPClassifier, SpeedMLPRegressor
from tests.support.data import make_task
from tests.support.serialization import round_trip_pickle

_, X, y = make_task("multiclass", 1000)


def test_history_has_one_row_per_epoch():
    model = SpeedMLPClassifier(random_state=0).fit(X, y)
    history = pd.DataFrame(model.history_)
    assert len(history) == model.n_iter_
    assert history["presented"].sum() == model.n_presented_ == model.t_
    assert history["loss"].tolist() == model.loss_curve_
    assert (history["seconds"] > 0).all()


def test_settings_describe_default_fit():
    model = SpeedMLPClassifier(random_state=0).fit(X, y)
    settings, history = model.settings_, model.history_
    assert settings["learning_rate_init"] == history["learning_rate"][0]
    assert settings["validation_fraction"] == pytest.approx(1 - history["presented"][0] / len(X))
    assert settings["batch_size"] == 48 and settings["weight_decay"] > 0
    assert all(f"`{name}`" in SpeedMLPClassifier.__doc__ for name in settings)
    restored = round_trip_pickle(model)
    assert (restored.settings_, restored.stop_reason_) == (settings, "converged")


@pytest.mark.parametrize(
    ("params", "n_rows", "expected"),
    [
        ({}, 1000, {"learning_rate": "decay", "early_stopping": "validation"}),
        ({}, 100, {"weight_init": "by_layer", "early_stopping": "rehearsal"}),
        ({"early_stopping": False}, 100, {"early_stopping": "training_loss"}),
        ({"learning_rate": "adaptive"}, 1000, {"learning_rate": "constant", "batch_size": 200}),
        ({"solver": "sgd", "learning_rate": "adaptive"}, 99, {"learning_rate": "adaptive"}),
        ({"solver": "lbfgs"}, 99, {"learning_rate_init": None, "weight_init": "by_layer"}),
        ({"presentation": "n_skip", "scale": False}, 99, {"presentation": "NSkip"}),
        ({"weight_init": 0.1, "dtype": np.float64}, 99, {"weight_init": 0.1, "dtype": "float64"}),
    ],
)
def test_settings_depend_on_data_and_parameters(params, n_rows, expected):
    model = SpeedMLPRegressor(max_iter=3, **params).fit(X[:n_rows], y[:n_rows])
    assert {name: model.settings_[name] for name in expected} == expected


def test_settings_describe_last_call_despite_set_params():
    callback_settings = []
    model = SpeedMLPClassifier(
        max_iter=1, callbacks=[lambda m: callback_settings.append(m.settings_)]
    )
    with pytest.raises(NotFittedError):
        model.settings_  # noqa: B018
    assert callback_settings == [model.fit(X, y).settings_]
    model.partial_fit(X[:32], y[:32]).set_params(solver="lbfgs", batch_size=5)
    assert (model.settings_["batch_size"], model.settings_["learning_rate"]) == (32, "constant")
    assert model.stop_reason_ == "one_pass"
