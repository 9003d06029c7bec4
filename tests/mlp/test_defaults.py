"""Resolution of automatic parameters into a training configuration."""

import warnings

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import datasets
from sklearn.neural_network import MLPClassifier

from speedmlp import SpeedMLPClassifier, SpeedMLPRegressor
from speedmlp._native import core
from tests.support.data import make_task
from tests.support.serialization import round_trip_pickle

_, X, y = make_task("multiclass", 1000)


def test_decay_phase_trains_on_validation_rows():
    history = SpeedMLPClassifier(presentation="standard", random_state=0).fit(X, y).history_
    assert history["presented"][[0, -1]].tolist() == pytest.approx([800, 1000], abs=2)
    assert history["learning_rate"][-1] < history["learning_rate"][0] / 5


def test_explicit_parameters_override_defaults():
    params = {"learning_rate": "constant", "learning_rate_init": 0.004, "early_stopping": False}
    model = SpeedMLPClassifier(batch_size=10, max_iter=3, presentation="standard", **params).fit(
        X, y
    )
    assert model.history_["learning_rate"].tolist() == [0.004] * 3
    assert model._model.solver_state.n_steps == 300
    model = SpeedMLPClassifier(
        early_stopping=True, validation_fraction=0.4, presentation="standard"
    ).fit(X, y)
    assert_allclose(model.history_["presented"], 600, atol=2)


@pytest.mark.parametrize("max_iter", [1, 2, 3, 7, 60])
def test_learning_rate_decays_within_max_iter(max_iter):
    model = SpeedMLPRegressor(max_iter=max_iter, n_iter_no_change=np.inf).fit(X, y)
    learning_rates = model.history_["learning_rate"]
    assert model.n_iter_ == max_iter
    assert learning_rates[-1] <= 0.018 / 2 / max(1, max_iter // 3)


@pytest.mark.parametrize(
    "dataset_name", ["iris", "wine", "digits", "breast_cancer", "diabetes", "linnerud"]
)
def test_default_fit_emits_no_warning(dataset_name):
    estimator = (
        SpeedMLPRegressor if dataset_name in ("diabetes", "linnerud") else SpeedMLPClassifier
    )
    with warnings.catch_warnings(action="error"):
        for seed in range(3):
            estimator(random_state=seed).fit(
                *getattr(datasets, f"load_{dataset_name}")(return_X_y=True)
            )


@pytest.mark.parametrize("is_faster", [False, True])
def test_auto_dtype_selects_bfloat16_only_when_faster(is_faster, monkeypatch):
    monkeypatch.setattr(core, "is_bfloat16_faster", lambda: is_faster)
    _, X, y = make_task("binary", 500, 20)

    def resolve_dtype(model):
        return model.set_params(max_iter=1).fit(X, y).settings_["dtype"]

    assert resolve_dtype(SpeedMLPClassifier()) == ("bfloat16" if is_faster else "float32")
    assert resolve_dtype(SpeedMLPClassifier(8)) == "float32"
    assert resolve_dtype(SpeedMLPClassifier(batch_size=2)) == "float32"
    assert resolve_dtype(SpeedMLPClassifier.classic(batch_size=50)) == "float32"
    assert resolve_dtype(SpeedMLPClassifier.from_sklearn(MLPClassifier())) == "float32"


def test_cached_partial_fit_config_matches_rebuilt_config(rng):
    """The density crosses every threshold and fit changes the classes; pickling drops the cache."""
    model = SpeedMLPClassifier(64, random_state=0, max_iter=2)
    for call_index, density in enumerate([0.1] * 40 + [0.9] * 40):
        X, y = rng.random((16, 40)) * (rng.random((16, 40)) < density), np.arange(16) % 3
        if call_index < 2:
            model.partial_fit(X, y % 2, classes=[0, 1])
        elif call_index == 2:
            model.fit(X, y)
        else:
            model_copy = round_trip_pickle(model)
            assert_array_equal(*(m.partial_fit(X, y).predict_proba(X) for m in (model, model_copy)))
